"""Transactions that a method returns, in any form: as a removal where they are one, or else as baskets."""

import copy
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any, cast

import numpy as np

from rulehide.data.data import Encoding
from rulehide.data.layouts.baskets import list_column
from rulehide.data.layouts.encoding import encode_transactions
from rulehide.data.layouts.layout import ITEM
from rulehide.data.sheet import Sheet, free_name
from rulehide.data.transactions import Transactions
from rulehide.experiments.functions import Answer, Baskets
from rulehide.problem.problem import Problem
from rulehide.verifier.matching import encode_release, match_items, match_rows


def simplified(problem: Problem, answer: Baskets | Sheet) -> Answer:
    """A sheet is in the layout of D, and may name its transactions. Baskets have only their places."""
    table = cast(Transactions, problem.table)
    if isinstance(answer, Sheet):
        release = cast(Transactions, encode_release(table, answer))
    else:
        encoding = Encoding(layout="baskets", missing_values=table.encoding.missing_values)
        release = encode_transactions(sheet_of(problem, answer), encoding, may_be_empty=True)
    if problem.remove == "items":
        pairs, subsets = match_items(table, release)
        if subsets == release.rows == table.rows:
            by_row: Any = groupby(pairs.tolist(), itemgetter(0))
            return [{"row": row, "items": [table.item_names[i] for _, i in own]} for row, own in by_row]
    else:
        gone = match_rows(table, release, np.isin(table.row_numbers, problem.keep_rows))[0]
        if table.rows - gone.sum() == release.rows:
            return cast(list[int], table.row_numbers[gone].tolist())
    distinct = [[release.item_names[item] for item in items] for items in release.distinct.tolist()]
    return Baskets(distinct[at] for at in release.distinct_of_row.tolist())


def sheet_of(problem: Problem, baskets: Baskets) -> Sheet:
    name = free_name(ITEM, {*problem.table.encoding.ignore, *problem.table.encoding.drop})
    return Sheet((list_column(name, baskets),), "The returned data")


def for_baskets(problem: Problem) -> Problem:
    """The same problem, for a release that is baskets alone, whatever the layout of D."""
    table, relaxed = problem.table, copy.copy(problem)
    carried = (*table.encoding.ignore, *table.encoding.drop)
    encoding = replace(table.encoding, layout="baskets", item_column=None, ignore=(), drop=carried)
    relaxed.table = replace(table, encoding=encoding)
    return relaxed
