"""Reads rules from text, against a table's own names and values."""

from collections.abc import Iterable

from rulehide.core.rule import Rule
from rulehide.core.sheet import Sheet
from rulehide.core.table import Table


def resolve_rule(rule: str | Rule, table: Table) -> Rule:
    """The table's rule that `rule` names. An unknown name or value is an InputError."""
    left, right = str(rule).split(" -> ")
    conditions = tuple(tuple(part.split("=", 1)) for part in left.split(" & "))
    return table.name(table.code(Rule(conditions, *right.split("=", 1))))


def predicted_column(rules: Iterable[str | Rule], sheet: Sheet) -> str | None:
    """The column that the rules predict, or None when there is no rule."""
    return next((str(rule).split(" -> ")[1].split("=")[0] for rule in rules), None)
