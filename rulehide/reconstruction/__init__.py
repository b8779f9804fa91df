"""Hiding by rebuilding the table, after Katsarou, Gkoulalas-Divanis and Verykios."""

from rulehide.data.patterns import ComparedRule
from rulehide.reconstruction.result import Comparison, Reconstruction
from rulehide.reconstruction.rule_list import RuleList, accuracy_of_release
from rulehide.reconstruction.run import METHODS, compare_output, reconstruct
from rulehide.reconstruction.sources import LEARNERS, learn_rules

__all__ = [
    "LEARNERS",
    "METHODS",
    "ComparedRule",
    "Comparison",
    "Reconstruction",
    "RuleList",
    "accuracy_of_release",
    "compare_output",
    "learn_rules",
    "reconstruct",
]
