"""A rule as the learners and editors number it."""

from __future__ import annotations

from typing import NamedTuple

from rulehide.data.patterns import CodedPattern, Rule
from rulehide.data.table import Table


class ClassRule(NamedTuple):
    """Ascending item numbers, and the index of a class."""

    items: tuple[int, ...]
    label: int

    @classmethod
    def of(cls, table: Table, rule: Rule) -> ClassRule:
        coded = table.code(rule)
        return cls(coded.body, table.label(coded.head))

    def coded(self, table: Table) -> CodedPattern:
        return CodedPattern(self.items, table.head(self.label))

    def named(self, table: Table) -> Rule:
        return table.name(self.coded(table))
