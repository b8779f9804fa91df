"""Scores many removals at once, for the exhaustive search. Every count is linear in the moves made."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulehide.base.arrays import Bools, Floats, Ints
from rulehide.base.deadline import Deadline
from rulehide.base.thresholds import Threshold, least_fraction_from
from rulehide.data.patterns import MAX_RULES, CodedPattern
from rulehide.problem.problem import Problem
from rulehide.verifier.listing import CountedRule, RuleLister
from rulehide.verifier.removals import Removals, TooManyRemovals, refuse_if_too_many

MAX_WORK = 2 * 10**10
"""Removals times rules and moves."""
MAX_CELLS = 5 * 10**7
"""Rules times moves, which are held in memory."""
CELLS_PER_BATCH = 2**18
RULE_COUNTS_PER_BATCH = 2**24
"""About a twentieth of a second, so that a search can stop between batches."""


class _RuleCounter:
    """Recounts some rules after many removals at once. Results have a row a rule and a column a removal."""

    def __init__(self, rules: list[CountedRule], confidence: Fraction, table_rows: int, moves: int) -> None:
        # No sum exceeds the rows squared, so these floats hold every one exactly.
        self._type: Any = np.float32 if table_rows**2 < 2**24 else np.float64
        totals = np.array([(rule.support, rule.matches) for rule in rules]).reshape(-1, 2, 1)
        # The last column is the count in D, and the others what one move takes from it.
        counts: Floats = np.concatenate([_lowering(rules, moves), totals], axis=2, dtype=self._type)
        share = least_fraction_from(confidence, table_rows)
        self._support = counts[:, 0].copy()
        self._margin = self._support * share.denominator - counts[:, 1] * share.numerator

    def support_and_confident(self, removals: Ints) -> tuple[Floats, Bools]:
        change: Floats = np.concatenate([-removals.T, np.ones((1, len(removals)))], dtype=self._type)
        return self._support @ change, self._margin @ change >= 0


class Scorer:
    """The costs of many removals at once. `batch` is a good number to give it."""

    def __init__(
        self, problem: Problem, rows: Removals, solver: str, removals: int, deadline: Deadline
    ) -> None:
        refuse_if_too_many(solver, removals)
        self._problem, table, moves = problem, problem.table, len(rows.patterns)
        refuse_if_too_many(solver, removals, MAX_WORK // (moves + 1))
        most_rules = min(MAX_RULES, MAX_WORK // max(1, removals), MAX_CELLS // (moves + 1))
        lister, self._sizes = RuleLister(problem, rows, most_rules, deadline), rows.sizes
        candidates, families = lister.candidates(), lister.secrets()

        members = [member for family in families for member in family]
        self._sensitive = _RuleCounter(members, problem.hiding_confidence, table.rows, moves)
        self._family_sizes = list(map(len, families))
        self._family_starts = np.cumsum([0, *self._family_sizes])[:-1]
        must_hide = set(problem.must_hide)
        self._must_hide = np.array([rule in must_hide for rule in problem.sensitive], dtype=bool)
        self._limits = list(_limits(problem, rows, lister))
        by_memory = CELLS_PER_BATCH // (len(members) + moves + 1)
        self.batch = max(
            1, min(by_memory, RULE_COUNTS_PER_BATCH // (len(candidates) + len(self._limits) + 1))
        )

        self._candidates = _RuleCounter(candidates, problem.min_confidence, table.rows, moves)
        self._mined_together = max(8, CELLS_PER_BATCH // (len(candidates) + 1))
        rules = [counted.rule for counted in candidates]
        place = {rule: at for at, rule in enumerate(rules)}
        self._levels = []
        for length, group in groupby(rules, key=lambda rule: len(rule.body)):
            level = list(group)
            if length > 1 and problem.patterns == "general-rules":
                parents = np.array([[place[parent] for parent in rule.parents()] for rule in level])
                self._levels.append((slice(place[level[0]], place[level[-1]] + 1), parents.T))
        kept = [table.code(rule) for rule in problem.keep_rules]
        self._kept = [place[rule] for rule in kept if rule in place]
        self._can_keep = len(self._kept) == len(kept)
        self._before = self._mined(np.zeros((1, moves), dtype=np.int64))
        self._weights = np.array(list(self._units(rules)), dtype=float)

    def score(self, removals: Ints, deadline: Deadline) -> tuple[Floats, Ints]:
        """The cost of each removal's side effects, infinite for no sanitization; and how many it hides."""
        deadline.check()
        hidden = self._hidden(removals)
        allowed = hidden[self._must_hide].all(axis=0) & (removals @ self._sizes <= self._problem.budget)
        left = np.flatnonzero(allowed & self._can_keep)
        for usage, slack in self._limits:
            deadline.check()
            left = left[removals[left] @ usage <= slack]
        costs = np.full(len(removals), np.inf)
        for first in range(0, len(left), self._mined_together):
            deadline.check()
            some = left[first : first + self._mined_together]
            mined = self._mined(removals[some])
            changes = self._weights @ (mined != self._before).astype(float)
            costs[some] = np.where(mined[self._kept].all(axis=0), changes, np.inf)
        return costs, hidden.sum(axis=0)

    def _units(self, rules: list[CodedPattern]) -> Iterator[int]:
        """What it costs for each rule to be lost, if it is mined from D, or else to be a ghost."""
        problem = self._problem
        lost, ghost = (
            int(weight / problem.cost_unit) for weight in (problem.lost_weight, problem.ghost_weight)
        )
        for rule, was_mined in zip(map(problem.table.name, rules), self._before[:, 0], strict=True):
            if problem.is_exempt(rule):
                yield 0
            elif rule in problem.rule_weights:
                yield int(problem.rule_weights[rule] / problem.cost_unit)
            else:
                yield lost if was_mined else ghost

    def _hidden(self, removals: Ints) -> Bools:
        least = self._hiding_counts(self._problem.hiding_thresholds, removals)
        if self._problem.own_thresholds:
            own = map(self._problem.thresholds_of, self._problem.sensitive)
            least = np.repeat(
                [self._hiding_counts(some, removals) for some in own], self._family_sizes, axis=0
            )
        support, confident = self._sensitive.support_and_confident(removals)
        way = self._problem.hide_by
        shown: Bools = support >= least.astype(support.dtype)
        if way == "either":
            shown &= confident
        elif way != "support":
            shown = confident & (support > 0) | shown & (way == "both")
        if len(shown) > len(self._family_starts):
            shown = np.logical_or.reduceat(shown, self._family_starts, axis=0)
        return ~shown

    def _hiding_counts(self, thresholds: tuple[Threshold, ...], removals: Ints) -> Ints:
        least: Ints = np.min([self._least_support(threshold, removals) for threshold in thresholds], axis=0)
        return least

    def _mined(self, removals: Ints) -> Bools:
        least = self._least_support(self._problem.support_threshold, removals)
        support, confident = self._candidates.support_and_confident(removals)
        mined = np.packbits((support >= least.astype(support.dtype)) & confident, axis=1)
        # Where only general rules count, one is covered when it, or any generalisation of it, is interesting.
        covered = mined.copy()
        for level, parents in self._levels:
            above = np.bitwise_or.reduce(covered[parents], axis=0)
            mined[level] &= ~above
            covered[level] |= above
        return np.unpackbits(mined, axis=1, count=len(removals)).view(bool)

    def _least_support(self, threshold: Threshold, removals: Ints) -> Ints:
        rows = self._problem.table.rows
        if not threshold.is_share:
            return np.full(len(removals), min(threshold.at(rows), rows + 1))
        return _share_rounded_up(Fraction(threshold.amount), rows - removals.sum(axis=1))


def _limits(problem: Problem, rows: Removals, lister: RuleLister) -> Iterator[tuple[Ints, int]]:
    """For each inequality of the limits: how much of its slack each move uses, and its slack in D."""
    forms = [
        form
        for limit in problem.group_limits
        for form in limit.forms(problem.table.rows, problem.remove == "rows")
    ]
    if len(forms) * len(rows.patterns) > MAX_CELLS:
        raise TooManyRemovals(
            "The search is too large: its limits cover too many groups. Use another solver."
        )
    for form in forms:
        counted = lister.counted(form.rule)
        support, matches = _lowering([counted], len(rows.patterns))[0].astype(np.int64)
        usage = (
            form.per_supporter * support
            + form.per_opponent * (matches - support)
            + form.per_kept * rows.sizes
        )
        yield usage, form.slack(counted.support, counted.matches - counted.support, problem.size)


def _lowering(rules: list[CountedRule], moves: int) -> NDArray[np.uint8]:
    """rules x 2 x moves: whether the move lowers the support, and the matches."""
    width = (moves + 7) // 8
    packed = b"".join(side.to_bytes(width, "little") for rule in rules for side in rule.lowered_by)
    bits = np.frombuffer(packed, dtype=np.uint8).reshape(len(rules), 2, width)
    return np.unpackbits(bits, axis=2, count=moves, bitorder="little")


def _share_rounded_up(share: Fraction, rows: Ints) -> Ints:
    """In Python's integers, since a share may have any number of digits."""
    sizes, which = np.unique(rows, return_inverse=True)
    rounded: Ints = (-(-sizes.astype(object) * share.numerator // share.denominator)).astype(np.int64)
    return rounded[which]
