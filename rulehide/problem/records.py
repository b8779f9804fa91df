"""The plain records that results are made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from rulehide.data.patterns import ComparedRule, Pattern

Status = Literal["optimal", "feasible", "infeasible", "unknown"]
StopReason = Literal["completed", "time_limit", "interrupted"]
Goal = Literal["cost", "rows", "hidden"]
Optimality = Literal["unchecked", "exhaustive", "certified"]
Reason = Literal[
    "too_rare",  # hidden or lost: its support is below the threshold
    "too_weak",  # hidden or lost: its confidence is below the threshold
    "generalised",  # lost: still interesting, but so is the `related` generalisation
    "now_frequent",  # ghost: it was too rare
    "now_confident",  # ghost: it was too weak
    "uncovered",  # ghost: it was interesting, behind the `related` generalisation
    "not_hidden",  # disclosed
    "still_general",  # preserved: still mined
]


@dataclass(frozen=True)
class RuleChange(ComparedRule):
    """A hidden rule comes back at a threshold of `after.support`."""

    reason: Reason
    related: Pattern | None = None
    unavoidable: bool = False
    """Lost, as in any sanitization, since its items include those of a pattern that is hidden by support."""
    lift_before: float | None = field(default=None, compare=False)
    lift_after: float | None = field(default=None, compare=False)
    """Of a sensitive pattern, where it is defined. A rule's is its confidence over its head's share of the
    rows, and an itemset's is its share over the product of its items' shares."""
    threshold: int | None = field(default=None, compare=False)
    """Of a sensitive pattern, the count in the release that hides it by support. None if no count does."""


@dataclass(frozen=True)
class Proxy(ComparedRule):
    """A pattern mined from the release, which has much the same supporters in D as a named sensitive one."""

    of: Pattern
    overlap: float
    """The rows of D that support both, over those that support either."""


@dataclass(frozen=True)
class CertifiedBound:
    """A certificate proves that no sanitization costs less than `bound` or, with None, that none exists."""

    bound: Fraction | None
    shortfall: str = field(default="", compare=False)
    """Why the certificate proves less than was asked, if it does."""
    budget: int | None = None
    """If it is given, the proof covers only the sanitizations that remove at most so much."""

    @property
    def infeasible(self) -> bool:
        return self.bound is None


@dataclass(frozen=True)
class Drift:
    """A value's share of the rows, from 0 to 1, in the table and in the release."""

    column: str
    value: str
    before: float
    after: float

    @property
    def size(self) -> float:
        # Rounded, so that a drift of exactly five points equals 0.05.
        return round(abs(self.after - self.before), 14)


@dataclass(frozen=True)
class ValueChange(Drift):
    """The class rates give the share of the value's rows in each class, and omit classes with none."""

    rows_before: int
    rows_after: int
    class_rates_before: Mapping[str, float]
    class_rates_after: Mapping[str, float]


@dataclass(frozen=True)
class GroupChange:
    """The rows that meet one or two conditions, in D and in the release.

    Their rate is the share of them that meet `rate_of`, and None if there are none. Without a class,
    `rate_of` is None, and the rates are the group's shares of the rows.
    """

    text: str
    rows_before: int
    rows_after: int
    rate_before: float
    rate_after: float | None
    rate_of: str | None


class Excess(NamedTuple):
    """A group that is emptied, or whose share or rate moves too far beyond what hiding demands."""

    kind: Literal["emptied", "share", "rate"]
    group: GroupChange
    least: float
    most: float
    """The shares, or the rates, that would pass."""


class GroupMoves(NamedTuple):
    worst: GroupChange | None
    excesses: list[Excess]
    """The worst few."""


class Check(NamedTuple):
    """One line of the list with which every report opens."""

    name: str
    passed: bool
    text: str


class Advice(NamedTuple):
    """Words to add to the same command, and the release that they were seen to give."""

    flags: tuple[str, ...]
    cost: int | float
    removed: int
    passes: tuple[str, ...]
    """The names of the checks that it passes."""
    is_optimal: bool
    """Whether no release that meets these settings costs less."""
    settings: Mapping[str, Any]
    options: Mapping[str, Any]
    """The same flags in Python, as arguments of `Problem.replace` and of `solve`."""


class SmallerRelease(NamedTuple):
    """A verified answer that removes fewer rows, or items, at a higher cost."""

    rows_removed: int
    cost: int | float


class Remedy(NamedTuple):
    """What `max_removed`, `max_drift` or `max_cost` would make an infeasible problem feasible.

    Anything below `at_least` is proved too little. `enough`, if known, is sufficient.
    """

    setting: str
    at_least: int | float | Fraction
    enough: int | float | Fraction | None


@dataclass(frozen=True)
class Progress:
    """A snapshot of a running search."""

    phase: str
    cost: int | float | None
    cost_bound: int | float
    removed: int | None
    removed_bound: int
    seconds: float
