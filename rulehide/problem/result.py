"""What verifying and solving give back, as plain records. `api.results` shows and writes them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.errors import InputError
from rulehide.base.thresholds import plain
from rulehide.data.layouts import kept_lines
from rulehide.data.python_forms import line_labels, released_form
from rulehide.data.sheet import Sheet
from rulehide.problem.crowds import Shape
from rulehide.problem.problem import Problem
from rulehide.problem.records import (
    Advice,
    CertifiedBound,
    Drift,
    Goal,
    GroupChange,
    GroupMoves,
    Optimality,
    Proxy,
    Remedy,
    RuleChange,
    SmallerRelease,
    Status,
    StopReason,
    ValueChange,
)

if TYPE_CHECKING:
    import pandas as pd

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The verifier's account of one released table."""

    problem: Problem = field(repr=False)
    exact_cost: Fraction
    lost: list[RuleChange]
    ghost: list[RuleChange]
    hidden: list[RuleChange]
    disclosed: list[RuleChange]
    leaks: list[RuleChange]
    """The ghosts that specialise a sensitive rule."""
    preserved: list[RuleChange] = field(repr=False)
    """The rules that are general both before and after."""
    removed: Ints = field(repr=False)
    """Row numbers, ascending."""
    rows_released: int
    class_counts: Mapping[str, tuple[int, int]] = field(repr=False)
    """Each class's rows before and after."""
    is_subset: bool
    within_scope: bool
    within_budget: bool
    faults: tuple[str, ...] = ()
    """A sentence for each reason that this is no sanitization, or that a claim about it is wrong."""
    notes: tuple[str, ...] = ()
    optimality: Optimality = "unchecked"
    certified_bound: CertifiedBound | None = None
    goal: Goal = "cost"
    """What `optimality` is about."""
    budget: int | None = None
    """If it is given, `optimality` is among the answers that remove at most so much."""
    file: Sheet | None = field(default=None, repr=False)
    """The release, if it was given as data and not as a removal."""
    compare_groups: Callable[[], GroupMoves] = field(kw_only=True, repr=False)
    within_limits: bool = field(kw_only=True)
    drift: Drift = field(kw_only=True)
    """The largest drift, over the class and the columns that rules use."""
    metrics: Mapping[str, float] = field(kw_only=True)
    """`hiding_failure`, `misses_cost`, `artificial_patterns` and `dissimilarity`."""
    non_sensitive_patterns: int = field(kw_only=True, repr=False)
    """How many are mined from D, with the longer forms that `hide_longer` exempts."""
    count_value_changes: Callable[[], tuple[ValueChange, ...]] = field(kw_only=True, repr=False)
    removed_pairs: Ints = field(default_factory=lambda: np.zeros((0, 2), np.int64), kw_only=True, repr=False)
    """A line for each item removed, ascending: its row's number, and its own number in `problem.table`."""
    find_proxies: Callable[[], list[Proxy]] = field(kw_only=True, repr=False, default=list)
    count_peers: Callable[[Shape, int, int], int | None] = field(kw_only=True, repr=False)
    """Takes a shape, a least support, and how many peers in the release are enough."""

    @cached_property
    def proxies(self) -> list[Proxy]:
        """The patterns still mined that overlap a named sensitive one by at least half, largest first."""
        return self.find_proxies()

    @cached_property
    def group_moves(self) -> GroupMoves:
        return self.compare_groups()

    @property
    def worst_group(self) -> GroupChange | None:
        """Among the common groups of one or two conditions, the one whose rate moves most."""
        return self.group_moves.worst

    @cached_property
    def value_changes(self) -> tuple[ValueChange, ...]:
        """Each value of the attributes, the class and the columns that limits name, column by column."""
        return self.count_value_changes()

    @property
    def valid(self) -> bool:
        return not self.faults

    @property
    def cost(self) -> int | float:
        return plain(self.exact_cost)

    @cached_property
    def removed_rows(self) -> list[int]:
        rows: list[int] = self.removed.tolist()
        return rows

    @cached_property
    def removed_items(self) -> list[dict[str, Any]]:
        """For each transaction that loses some: its `row` number, and those `items`."""
        text, by_row = self.problem.table.item_text, groupby(self.removed_pairs.tolist(), itemgetter(0))
        return [{"row": row, "items": [text(item) for _, item in pairs]} for row, pairs in by_row]

    @property
    def removal(self) -> Ints:
        """`removed` or `removed_pairs`, whichever the problem removes. Its length is what a budget counts."""
        return self.removed if self.problem.remove == "rows" else self.removed_pairs

    @property
    def removed_index(self) -> pd.Index:
        """The labels in `problem.to_frame()` of the lines that go. In a list, their places from 0."""
        table = self.problem.table
        labels, lines = line_labels(table.sheet), self.removed - 1
        if table.number_of_line is not None:
            lines = np.delete(np.arange(len(labels)), self.kept_positions)
        removed = labels[lines]
        if labels.isin(removed).sum() > len(removed):
            raise InputError(
                "The index gives a removed row's label to other rows too, and dropping it would take them "
                "all. Use `released`, or reset_index() before making the Problem."
            )
        return removed

    @property
    def kept_positions(self) -> Ints:
        """The 0-based places in the sheet of the lines that stay."""
        return kept_lines(self.problem.table, self.removed, self.removed_pairs)

    @property
    def released(self) -> Any:
        """A DataFrame, or baskets in the form that was given."""
        return released_form(self.problem.table, self.kept_positions, self.removed_pairs)


class OfAnswer(Generic[Value]):
    """A property of a result: that of the same name of its evaluation, or None if it has no answer."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: Result | None, owner: type) -> Value | None:
        return getattr(result.evaluation, self._name) if result and result.evaluation else None


@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of a search. With no answer, the properties that describe one are None."""

    problem: Problem = field(repr=False)
    status: Status
    stop_reason: StopReason
    evaluation: Evaluation | None = field(repr=False)
    exact_bound: Fraction | None
    """A proved lower bound on the cost; None when infeasible."""
    removed_bound: int | None
    """A proved lower bound on the rows removed at this cost."""
    solver: Mapping[str, object] = field(repr=False)
    """`name`, `versions`, `seed`, `threads` and `warm_start`."""
    seconds: Mapping[str, float] = field(repr=False)
    notes: tuple[str, ...] = ()
    conflict: tuple[str, ...] = ()
    """When infeasible: requirements that cannot hold together."""
    certified_bound: CertifiedBound | None = None
    budget: int | None = None
    """The default budget, or a frontier's: the status and bounds are among answers that remove no more."""
    goal: Goal = "cost"
    """What is optimised first: the least cost, the fewest rows removed, or the most rules hidden."""
    max_cost: Fraction | None = None
    """The most that an answer may cost, under the goals "rows" and "hidden"."""
    hidden_bound: int | None = None
    """Under the goal "hidden": a proved upper bound on the sensitive rules that can be hidden."""
    smaller_releases: tuple[SmallerRelease, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    advice: Advice | None = None
    """Where a check fails: settings that were solved, and pass more."""
    why_no_advice: str = field(default="", repr=False)
    rejected: Evaluation | None = field(default=None, repr=False)
    """A baseline's answer, where it is no sanitization. An experiment still scores it."""
    is_frontier_point: bool = field(default=False, repr=False)

    cost = OfAnswer[int | float]()
    removed_rows = OfAnswer[list[int]]()
    removed_index = OfAnswer["pd.Index"]()
    removed_items = OfAnswer[list[dict[str, Any]]]()
    lost = OfAnswer[list[RuleChange]]()
    ghost = OfAnswer[list[RuleChange]]()
    hidden = OfAnswer[list[RuleChange]]()
    disclosed = OfAnswer[list[RuleChange]]()
    proxies = OfAnswer[list[Proxy]]()
    drift = OfAnswer[Drift]()
    worst_group = OfAnswer[GroupChange]()
    metrics = OfAnswer[Mapping[str, float]]()
    released = OfAnswer[Any]()

    @property
    def cost_bound(self) -> int | float | None:
        return None if self.exact_bound is None else plain(self.exact_bound)

    @property
    def fewest_rows_proved(self) -> bool:
        return self.evaluation is not None and self.removed_bound == len(self.evaluation.removal)


@dataclass(frozen=True)
class Frontier:
    """Non-dominated answers by ascending rows removed. A proved point is `optimal`, at fewest rows."""

    problem: Problem = field(repr=False)
    points: list[Result]
    complete: bool
    """Whether it is proved that no point is missing. Complete with no points means infeasible."""
    stop_reason: StopReason


@dataclass(frozen=True)
class ClaimVerdict:
    """Whether the least cost is `claimed`. `result` holds the cheapest answer found, and the bound."""

    claimed: Fraction
    verdict: Literal["confirmed", "refuted", "unattainable", "undecided"]
    result: Result
