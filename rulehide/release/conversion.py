"""Gives baskets the form that another format has for them: a list, or a list's text."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from rulehide.base.arrays import Lists
from rulehide.base.errors import InputError
from rulehide.data.data import Encoding
from rulehide.data.layouts import layout_of
from rulehide.data.layouts.layout import ITEM
from rulehide.data.sheet import Column, Sheet, free_name
from rulehide.formats.table_format import Output, TableFormat


def in_form_for(kind: TableFormat[Any], output: Output) -> Output:
    sheet, encoding = output.like, output.encoding
    if kind.own(sheet) or not layout_of(encoding).is_ragged:
        return output
    if encoding.item_column is not None:
        columns = (c if c.lists is None or kind.holds_lists else _as_texts(c) for c in output.columns)
        return replace(output, columns=tuple(columns))
    if not kind.holds_lists:
        raise InputError(
            f"Cannot write {output.path}: baskets with no column of their own go into text or Parquet, "
            f"and not into {kind.name}."
        )
    carried = [column for column in output.columns if column.name in encoding.ignore]
    held = [column for column in output.columns if column.name not in encoding.ignore]
    lists = held[0] if held[0].lists is not None else _as_lists(held, encoding, sheet)
    return replace(output, columns=(*carried, lists))


def _as_texts(column: Column) -> Column:
    lines = np.arange(len(column.codes))
    return Column.of(
        column.name, (str([item for item in items if item]) for items in column.cells(lines)), lines, ""
    )


def _as_lists(columns: Sequence[Column], encoding: Encoding, sheet: Sheet) -> Column:
    found = [layout_of(encoding).mentions(column, encoding, sheet) for column in columns]
    firsts = np.cumsum([0, *(len(each.names) for each in found)])
    lines = np.concatenate([each.lines for each in found])
    codes = np.concatenate([each.codes + first for each, first in zip(found, firsts, strict=False)])
    order = lines.argsort(kind="stable")
    names = chain.from_iterable(each.names for each in found)
    name = free_name(ITEM, {*encoding.ignore, *encoding.drop})
    return Column.of_lists(name, names, Lists.of(lines[order], codes[order], sheet.rows))
