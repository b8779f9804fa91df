"""Patterns, by name for people and by number for algorithms.

A pattern is a body and a head. A class rule's head is its class, and an itemset has none. Its supporters hold
both, and its opponents hold the body alone.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, combinations_with_replacement
from typing import Any, NamedTuple

MAX_RULES = 500_000
"""The most patterns that mining holds at once, whether or not they count."""


class _Named:
    @property
    def body(self) -> tuple[Any, ...]:
        raise NotImplementedError

    @property
    def head(self) -> tuple[Any, ...]:
        return ()

    @property
    def text(self) -> str:
        sides = (self.body, self.head) if self.head else (self.body,)
        return " => ".join("{" + ", ".join(side) + "}" for side in sides)

    def __str__(self) -> str:
        return self.text

    def specialises(self, other: "_Named") -> bool:
        """Whether it has the same head as the other, and more in its body."""
        return self.head == other.head and set(other.body) < set(self.body)


@dataclass(frozen=True)
class Rule(_Named):
    """A class rule, such as `overtime=yes & department=sales -> left=yes`.

    Args:
        conditions: The left side, as (column, value) pairs in the table's order of columns.
        class_column: The column that the rule predicts.
        label: The class that it predicts.

    Attributes:
        text (str): The rule as `mine` prints it.
    """

    conditions: tuple[tuple[str, str], ...]
    class_column: str
    label: str

    @property
    def body(self) -> tuple[tuple[str, str], ...]:
        return self.conditions

    @property
    def head(self) -> tuple[tuple[str, str], ...]:
        return ((self.class_column, self.label),)

    @property
    def text(self) -> str:
        conditions = " & ".join(f"{column}={value}" for column, value in self.conditions)
        return f"{conditions} -> {self.class_column}={self.label}"


@dataclass(frozen=True)
class Itemset(_Named):
    """A set of items that occur together, such as `{beer, nappies}`.

    Args:
        items: The items, in the data's own order of items.
        stated_share: The support that another miner printed beside it, if any. Where the data gives another,
            its items may have been misread.

    Attributes:
        text (str): The itemset as `mine` prints it.
    """

    items: tuple[str, ...]
    stated_share: float | None = field(default=None, compare=False, repr=False)

    @property
    def body(self) -> tuple[str, ...]:
        return self.items


@dataclass(frozen=True)
class AssociationRule(_Named):
    """A rule between items, such as `{beer, crisps} => {nappies}`.

    Args:
        antecedent: The items on the left side, in the data's own order of items.
        consequent: The items on the right side, in the same order.
        stated_share: The support that another miner printed beside it, if any. Where the data gives another,
            its items may have been misread.

    Attributes:
        text (str): The rule as `mine` prints it.
    """

    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]
    stated_share: float | None = field(default=None, compare=False, repr=False)

    @property
    def body(self) -> tuple[str, ...]:
        return self.antecedent

    @property
    def head(self) -> tuple[str, ...]:
        return self.consequent


Pattern = Rule | Itemset | AssociationRule


class RuleSet:
    """Finds the patterns that another specialises, without a pass over them all."""

    def __init__(self, rules: Iterable[Pattern]) -> None:
        self._by_ends: dict[object, list[Pattern]] = {}
        for rule in rules:
            self._by_ends.setdefault((rule.head, min(rule.body), max(rule.body)), []).append(rule)

    def generalising(self, rule: Pattern) -> Iterator[Pattern]:
        for first, last in combinations_with_replacement(sorted(rule.body), 2):
            yield from filter(rule.specialises, self._by_ends.get((rule.head, first, last), ()))


class CodedPattern(NamedTuple):
    """A pattern in one table's numbering of items, each side ascending. A group of rows is a body alone."""

    body: tuple[int, ...]
    head: tuple[int, ...] = ()

    def generalisations(self) -> Iterator["CodedPattern"]:
        for length in range(1, len(self.body)):
            for body in combinations(self.body, length):
                yield CodedPattern(body, self.head)

    def parents(self) -> Iterator["CodedPattern"]:
        """The generalisations that lack one item."""
        return (CodedPattern(body, self.head) for body in combinations(self.body, len(self.body) - 1) if body)

    def specialises(self, other: "CodedPattern") -> bool:
        return self.head == other.head and set(other.body) < set(self.body)


class Counts(NamedTuple):
    """How many rows support and oppose a pattern.

    Attributes:
        support (int): The rows that hold the whole pattern.
        opponents (int): The rows that hold its left side, but not its right side.
        confidence (float | None): The supporters' share of both. None when no row holds the left side.
    """

    support: int
    opponents: int

    @property
    def confidence(self) -> float | None:
        """None when no row matches the conditions."""
        matches = self.support + self.opponents
        return self.support / matches if matches else None


@dataclass(frozen=True)
class _AboutRule:
    rule: Pattern

    @property
    def text(self) -> str:
        return self.rule.text

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class MinedRule(_AboutRule):
    """A pattern that was mined, with its statistics.

    Attributes:
        rule: The `Rule`, `Itemset` or `AssociationRule`.
        text (str): The pattern as `mine` prints it.
        support (int): The number of rows that hold it.
        confidence (float): Their share of the rows that hold its left side.
        lift (float | None): The confidence, over the right side's share of the rows. None for an itemset.
    """

    support: int
    confidence: float
    lift: float | None = field(default=None, compare=False)


@dataclass(frozen=True)
class ComparedRule(_AboutRule):
    """One rule, counted in the original table and in the released one."""

    before: Counts
    after: Counts
