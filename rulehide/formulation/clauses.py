"""Clauses over inequalities, and the inequalities that one problem's thresholds give."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from rulehide.base.thresholds import Threshold
from rulehide.data.patterns import CodedPattern
from rulehide.problem.inequality import Inequality, small_ratio
from rulehide.problem.problem import Problem

REQUIRED = -1
"""The term of a clause that no payment excuses."""
EVERY_ROW = CodedPattern(())

Alternatives = tuple[Inequality, ...]
"""At least one must hold."""
Coefficients = tuple[int, int, int, int]


class Clause(NamedTuple):
    """One of `alternatives` holds, or the cost of `term` is paid. A partial clause has more of them."""

    term: int
    alternatives: Alternatives
    partial: bool = False


class Core(NamedTuple):
    """(8) Every sanitization that removes at most `budget` pays for one of `terms`."""

    terms: frozenset[int]
    budget: int


class Facts:
    """The inequalities of one problem, with the smallest coefficients that are exact on its data."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self._rows = problem, problem.table.rows
        self._frequent = self._support_reaches(problem.support_threshold)
        self._confident = self._confidence_reaches(problem.min_confidence)
        self._exposed = [self._support_reaches(threshold) for threshold in problem.hiding_thresholds]
        self._convincing = self._confidence_reaches(problem.hiding_confidence)

    def frequent(self, rule: CodedPattern) -> Inequality:
        """The pattern reaches the support threshold: inequality (1)."""
        return Inequality(rule, *self._frequent)

    def confident(self, rule: CodedPattern) -> Inequality:
        """The rule reaches the confidence threshold: inequality (2)."""
        return Inequality(rule, *self._confident)

    def hidden(self, rule: CodedPattern) -> list[Alternatives]:
        """The pattern is hidden: clauses (3). The first alternative of each is about its support."""
        way, weak = self.problem.hide_by, ~Inequality(rule, *self._convincing)
        rare = [~Inequality(rule, *exposed) for exposed in self._exposed]
        if way == "either":
            return [(one, weak) for one in rare]
        by_support: list[Alternatives] = [(one,) for one in rare if way != "confidence"]
        return by_support if way == "support" else [*by_support, (Inequality(rule, -1, 0, 0, 0), weak)]

    def admissible(self, budget: int) -> Inequality:
        """At most `budget` rows, or items, are removed: inequality (4)."""
        return Inequality(EVERY_ROW, 0, 0, 1, self.problem.size - budget)

    def _support_reaches(self, threshold: Threshold) -> Coefficients:
        if not threshold.is_share:
            return 1, 0, 0, min(int(threshold.amount), self._rows + 1)
        part, whole = small_ratio(Fraction(threshold.amount), self._rows)
        return whole, 0, -part, 0

    def _confidence_reaches(self, confidence: Fraction) -> Coefficients:
        part, whole = small_ratio(confidence, self._rows)
        return whole - part, -part, 0, 0
