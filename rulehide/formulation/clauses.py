"""Clauses over inequalities, and the inequalities that one problem's thresholds give.

The model is weighted MaxSAT whose atoms are linear inequalities. A hard clause is *required*. A soft clause
belongs to a *term*, which is one pattern's part of the cost: a release meets all of a term's clauses, or
*pays* its weight.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from rulehide.base.thresholds import Threshold
from rulehide.data.patterns import CodedPattern
from rulehide.problem.inequality import Inequality, small_ratio
from rulehide.problem.problem import Problem

REQUIRED = -1
"""Stands for the term of a hard clause."""
EVERY_ROW = CodedPattern(())
"""The pattern with no conditions, whose supporters are all the rows."""

Alternatives = tuple[Inequality, ...]
"""The inequalities of a clause, of which at least one must hold."""
Coefficients = tuple[int, int, int, int]
"""An `Inequality` without its pattern."""


class Clause(NamedTuple):
    """One of `alternatives` holds, or `term` is paid. A partial clause has more, which are not yet listed."""

    term: int
    alternatives: Alternatives
    partial: bool = False


class Core(NamedTuple):
    """(8) Every sanitization that removes at most `budget` pays for one of `terms`."""

    terms: frozenset[int]
    budget: int


def is_broken(clause: Alternatives, slack: Callable[[Inequality], int]) -> bool:
    """Whether every alternative fails, in the release for which `slack` counts."""
    return all(slack(inequality) < 0 for inequality in clause)


class Facts:
    """The inequalities of one problem, with the smallest coefficients that are exact on its data."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self._rows = problem, problem.table.rows
        self._frequent = self._support_reaches(problem.support_threshold)
        self._confident = self._confidence_reaches(problem.min_confidence)
        self._exposed_by_support = list(map(self._support_reaches, problem.hiding_thresholds))
        self._exposed_by_own_support = {
            problem.table.code(rule): list(map(self._support_reaches, own))
            for rule, own in problem.own_thresholds.items()
        }
        self._exposed_by_confidence = self._confidence_reaches(problem.hiding_confidence)

    def frequent(self, rule: CodedPattern) -> Inequality:
        """The pattern reaches the support threshold: inequality (1)."""
        return Inequality(rule, *self._frequent)

    def confident(self, rule: CodedPattern) -> Inequality:
        """The rule reaches the confidence threshold: inequality (2)."""
        return Inequality(rule, *self._confident)

    def hidden(self, rule: CodedPattern, secret: CodedPattern | None = None) -> list[Alternatives]:
        """The pattern is hidden: clauses (3). The first alternative of each is about its support.

        A longer form has the thresholds of the sensitive pattern, `secret`, that it specialises.
        """
        by_threshold = self._exposed_by_own_support.get(secret or rule, self._exposed_by_support)
        weak = ~Inequality(rule, *self._exposed_by_confidence)
        rare = [~Inequality(rule, *exposed) for exposed in by_threshold]
        if self.problem.hide_by == "either":
            return [(one, weak) for one in rare]
        by_support: list[Alternatives] = [(one,) for one in rare]
        # A rule that no row matches counts as confident, so having no supporter hides it too.
        by_confidence: list[Alternatives] = [(Inequality(rule, -1, 0, 0, 0), weak)]
        clauses = {"support": by_support, "confidence": by_confidence, "both": by_support + by_confidence}
        return clauses[self.problem.hide_by]

    def admissible(self, budget: int) -> Inequality:
        """At most `budget` rows, or items, are removed: inequality (4)."""
        return Inequality(EVERY_ROW, 0, 0, 1, self.problem.size - budget)

    def _support_reaches(self, threshold: Threshold) -> Coefficients:
        if not threshold.is_share:
            # No support exceeds the rows, so capping the count changes nothing and keeps big-M small.
            return 1, 0, 0, min(int(threshold.amount), self._rows + 1)
        part, whole = small_ratio(Fraction(threshold.amount), self._rows)
        return whole, 0, -part, 0

    def _confidence_reaches(self, confidence: Fraction) -> Coefficients:
        part, whole = small_ratio(confidence, self._rows)
        return whole - part, -part, 0, 0
