"""What the verifier asks of its two miners."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any, Protocol

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.data.patterns import Counts, Pattern
from rulehide.data.table import Table
from rulehide.problem.problem import Problem
from rulehide.problem.sources import Dataset
from rulehide.verifier.basket_recount import BasketRecount
from rulehide.verifier.table_recount import TableRecount


class Recount(Protocol):
    """Some rows, counted afresh. Items go by name, as in a pattern, so that any release can be counted."""

    rows: int
    class_rows: dict[str, int]

    def holding(self, items: Iterable[Any]) -> int:
        """How many rows hold all of these items, which are at least one."""

    def common_items(self, rule: Pattern, support: int) -> set[Any]:
        """The items that at least so many of the rule's supporters hold."""

    def mined(self, problem: Problem, deadline: Deadline) -> dict[Pattern, Counts]: ...

    def interesting_specialisation(
        self, rule: Pattern, support: int, confidence: Fraction, max_length: int | None, deadline: Deadline
    ) -> Pattern | None:
        """A specialisation of `rule` that reaches both thresholds, though `rule` itself is too weak."""


def recount_of(table: Dataset, copies: Ints) -> Recount:
    """`copies` says how many rows there are of each distinct row."""
    return TableRecount(table, copies) if isinstance(table, Table) else BasketRecount(table, copies)


def counts_of(rule: Pattern, rows: Recount) -> Counts:
    matches = rows.holding(rule.body)
    support = rows.holding((*rule.body, *rule.head)) if rule.head else matches
    return Counts(support, matches - support)
