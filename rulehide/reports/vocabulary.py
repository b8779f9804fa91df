"""What a problem's patterns, rows and values are called. It imports nothing slow."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rulehide.problem.problem import Problem

_OF_FAMILY = {
    "general-rules": ("rule", "general rule", "general", "condition"),
    "class-rules": ("rule", "class rule", "interesting", "condition"),
    "itemsets": ("itemset", "frequent itemset", "frequent", "item"),
    "rules": ("rule", "association rule", "mined", "item"),
}


class Vocabulary(NamedTuple):
    """Every noun is singular, and takes an s."""

    pattern: str
    family: str
    """The pattern's full name."""
    mined: str
    """The adjective for a pattern that the miner finds."""
    part: str
    """Of a pattern."""
    row: str
    value: str
    data: str
    removed: str
    """What the problem removes."""

    @property
    def has_confidence(self) -> bool:
        return self.pattern != "itemset"


def vocabulary(problem: Problem) -> Vocabulary:
    is_table = problem.table.is_table
    row, value, data = ("row", "value", "table") if is_table else ("transaction", "item", "data")
    removed = row if problem.remove == "rows" else "item"
    return Vocabulary(*_OF_FAMILY[problem.patterns], row, value, data, removed)
