"""The patterns that the data holds, before anything is removed."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any

from rulehide.api.arguments import limited
from rulehide.api.results import MinedRules
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, nearest
from rulehide.base.wording import errors_for_python
from rulehide.data.encoding import listed
from rulehide.data.patterns import CodedPattern, Counts, MinedRule
from rulehide.data.sheet import cell_text
from rulehide.data.table import Table
from rulehide.data.transactions import Transactions
from rulehide.mining.families import mine_patterns
from rulehide.notation.items import Items
from rulehide.notation.words import Words
from rulehide.problem.problem import Problem
from rulehide.problem.sources import Dataset, Source
from rulehide.search.options import default_threads


@errors_for_python()
def mine(
    data: Problem | Source,
    *,
    predicts: object = (),
    uses: object = (),
    time_limit: float | None = None,
    deadline: Deadline | None = None,
    **settings: Any,
) -> MinedRules:
    """Lists the rules or itemsets that a recipient would find in the data.

    Args:
        data: A `Problem`, or any data that `Problem` takes.
        predicts: Keep only the rules that predict this class or item, or one of a list.
        uses: Keep only the patterns whose left side has this item or column, or one of a list.
        time_limit: Seconds of wall time, or None for no limit.
        deadline: For the commands, which share one time limit among their steps. Leave it out.
        **settings: Arguments of `Problem`, such as `min_support` and `min_confidence`.

    Returns:
        `MinedRules`, a list of the patterns by falling support. Any of them can be given as `sensitive`.

    Raises:
        InputError: The data or a setting is wrong, or mining meets more than 500,000 patterns.
        Stopped: Time ran out.
    """
    problem = data.replace(**settings) if isinstance(data, Problem) else Problem(data, **settings)
    table, limit = problem.table, limited(time_limit, deadline)
    if (predicted := listed(predicts)) and problem.patterns == "itemsets":
        raise InputError("An itemset predicts nothing. Use --uses, or give --min-confidence to mine rules.")
    heads = {item for name in predicted for item in _predicted(name, table)}
    bodies = {item for name in listed(uses) for item in _used(name, table)}
    support = problem.support_threshold.at(table.rows)
    mined = mine_patterns(table, problem.mining, support, limit, default_threads())
    head_rows = cache(lambda head: int(table.counts @ table.matching(head)))

    def lift(rule: CodedPattern, counts: Counts) -> float | None:
        return counts.support * table.rows / (sum(counts) * head_rows(rule.head)) if rule.head else None

    rules = (
        MinedRule(table.name(rule), counts.support, counts.confidence or 0.0, lift(rule, counts))
        for rule, counts in mined.items()
        if not heads or not heads.isdisjoint(rule.head)
        if not bodies or not bodies.isdisjoint(rule.body)
    )
    return MinedRules(sorted(rules, key=lambda rule: -rule.support))


def _predicted(name: object, table: Dataset) -> Iterable[int]:
    """The class may be written as in a rule, with its column. Letter case counts only where it must."""
    if not isinstance(table, Table):
        return _items(name, table)
    values, column, text = table.classes.values, table.classes.name, cell_text(name).strip()
    for spell in (str, str.casefold):
        for form in ("", f"{column}="):
            matches = [at for at, value in enumerate(values) if spell(form + value) == spell(text)]
            if len(matches) == 1:
                return table.head(matches[0])
    raise InputError(f"The class column {column!r} has no value {text!r}. {nearest(text, values)}")


def _used(name: object, table: Dataset) -> Iterable[int]:
    if not isinstance(table, Table):
        return _items(name, table)
    column, names = table.sheet.column(name).name, [attribute.name for attribute in table.attributes]
    if column not in names:
        raise InputError(f"No rule has a condition on {column!r}: it is the class, or ignored, or dropped.")
    return table.items_named(column)


def _items(name: object, table: Transactions) -> Iterable[int]:
    """A table's column stands for all its items."""
    text = cell_text(name).strip()
    if table.is_table and (column := Words([a.name for a in table.attributes]).lookup(text)):
        return table.items_named(column)
    return [table.item_numbers[Items(table.item_names).only(text)]]
