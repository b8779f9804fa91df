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
    """A pattern, counted in the original data and in the release.

    Attributes:
        rule: The `Rule`, `Itemset` or `AssociationRule`.
        text (str): The pattern as `mine` prints it.
        before (Counts): Its counts in the original.
        after (Counts): Its counts in the release. A hidden pattern comes back at a threshold of that support.
        reason (str): Why it is hidden or lost: "too_rare", "too_weak", or "generalised" by a shorter rule.
            Why it is a ghost: "now_frequent", "now_confident", or "uncovered" by the loss of a shorter rule.
            A disclosed pattern is "not_hidden".
        related: The shorter rule that the reason speaks of, or None.
        unavoidable (bool): Whether every sanitization loses it, since it contains a pattern that is hidden by
            support.
        lift_before (float | None): A sensitive pattern's lift in the original, where that is defined.
        lift_after (float | None): Its lift in the release.
        threshold (int | None): The count in the release that a sensitive pattern's support must be below.
            None if it is hidden by confidence alone.
    """

    reason: Reason
    related: Pattern | None = None
    unavoidable: bool = False
    lift_before: float | None = field(default=None, compare=False)
    lift_after: float | None = field(default=None, compare=False)
    threshold: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Proxy(ComparedRule):
    """A pattern that is mined from the release, and has much the same supporters as a sensitive one.

    Attributes:
        rule: The `Rule`, `Itemset` or `AssociationRule`.
        text (str): The pattern as `mine` prints it.
        of: The sensitive pattern.
        overlap (float): The rows of the original that support both, over those that support either.
    """

    of: Pattern
    overlap: float


@dataclass(frozen=True)
class CertifiedBound:
    """What a certificate proves.

    Attributes:
        bound (Fraction | None): No sanitization costs less than this. None means that none exists.
        shortfall (str): Why the certificate proves less than was asked, if it does.
        budget (int | None): If it is given, the proof covers only the sanitizations that remove no more.
    """

    bound: Fraction | None
    shortfall: str = field(default="", compare=False)
    budget: int | None = None

    @property
    def infeasible(self) -> bool:
        return self.bound is None


@dataclass(frozen=True)
class Drift:
    """How far one value's share of the rows has moved.

    Attributes:
        column (str): The value's column.
        value (str): The value.
        before (float): Its share of the original, from 0 to 1.
        after (float): Its share of the release.
        size (float): The distance between the two.
    """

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
    """A `Drift`, with the value's rows and class rates.

    Attributes:
        rows_before (int): The rows of the original that have the value.
        rows_after (int): Those of the release.
        class_rates_before (dict): Each class's share of those rows in the original. A class with none is left
            out.
        class_rates_after (dict): The same in the release.
    """

    rows_before: int
    rows_after: int
    class_rates_before: Mapping[str, float]
    class_rates_after: Mapping[str, float]


@dataclass(frozen=True)
class GroupChange:
    """The rows that meet one or two conditions, in the original and in the release.

    Attributes:
        text (str): The conditions.
        rows_before (int): The group's rows in the original.
        rows_after (int): Its rows in the release.
        rate_of (str | None): The class whose rate is given. If it is None, the rates are the group's shares
            of all the rows.
        rate_before (float): The share of the group's rows that have that class, in the original.
        rate_after (float | None): The same in the release, or None if the group is emptied.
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
    """One of the six checks that say whether a release is fit to send.

    Attributes:
        name (str): "hidden", "file", "size", "groups", "association" or "crowd".
        passed (bool): Whether the release passes it.
        text (str): The finding, as the report words it.
    """

    name: str
    passed: bool
    text: str


class Advice(NamedTuple):
    """Settings that pass more checks, and the release that they gave when they were solved.

    To follow it, call `solve(problem.replace(**advice.settings), **advice.options)` with your other
    arguments.

    Attributes:
        flags (tuple): The words to add to the same command.
        cost (int | float): The cost of that release.
        removed (int): The rows or items that it removes.
        passes (tuple): The names of the checks that it passes.
        is_optimal (bool): Whether no release that meets these settings costs less.
        settings (dict): The flags that change the problem, as arguments of `Problem.replace`.
        options (dict): The other flags, as arguments of `solve`.
    """

    flags: tuple[str, ...]
    cost: int | float
    removed: int
    passes: tuple[str, ...]
    is_optimal: bool
    settings: Mapping[str, Any]
    options: Mapping[str, Any]


class SmallerRelease(NamedTuple):
    """A verified answer that removes less, at a higher cost.

    Attributes:
        rows_removed (int): The rows or items that it removes.
        cost (int | float): Its cost.
    """

    rows_removed: int
    cost: int | float


class Remedy(NamedTuple):
    """A change to one setting that would make an infeasible problem feasible.

    Attributes:
        setting (str): "max_removed", "max_drift" or "max_cost".
        at_least: Any value below this is proved too little.
        enough: A value that is sufficient, or None if none was found.
    """

    setting: str
    at_least: int | float | Fraction
    enough: int | float | Fraction | None


@dataclass(frozen=True)
class Progress:
    """The state of a running search, as `on_progress` gets it.

    Attributes:
        phase (str): What the search is doing.
        cost (int | float | None): The cost of the best answer so far, or None before the first.
        cost_bound (int | float): The proved lower bound on the cost.
        removed (int | None): The rows or items that the best answer removes.
        removed_bound (int): A proved lower bound on those, at that cost.
        seconds (float): The time since the search began.
    """

    phase: str
    cost: int | float | None
    cost_bound: int | float
    removed: int | None
    removed_bound: int
    seconds: float
