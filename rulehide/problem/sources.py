"""From what a caller gives to the data D, in the form that its family of patterns needs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from rulehide.base.errors import InputError, require_choice
from rulehide.base.settings import CLASS_FAMILIES, FAMILIES, LAYOUTS
from rulehide.data.data import Encoding
from rulehide.data.encoding import encode, encode_without_class, listed
from rulehide.data.layouts import layout_of
from rulehide.data.layouts.baskets import are_baskets
from rulehide.data.layouts.encoding import encode_transactions
from rulehide.data.python_forms import as_sheet
from rulehide.data.sheet import Sheet
from rulehide.data.table import Table
from rulehide.data.transactions import Transactions
from rulehide.notation.rule_text import predicted_column

if TYPE_CHECKING:
    import pandas as pd

Dataset = Table | Transactions
Source: TypeAlias = "pd.DataFrame | Iterable[Iterable[Any]] | Sheet | Dataset"


def as_data(data: Source, encoding: Encoding, rules: Sequence[Any], family: str | None) -> Dataset:
    """A table is encoded again if the family needs a class and it has none, or the reverse."""
    has_class = family is None or require_choice("patterns", family, FAMILIES) in CLASS_FAMILIES
    if isinstance(data, Dataset):
        if not data.is_table or isinstance(data, Table) == has_class:
            return data
        encoding, data = data.given_encoding, data.sheet
    layout = encoding.layout or ("baskets" if are_baskets(data) else "table")
    encoding = replace(encoding, layout=require_choice("layout", layout, LAYOUTS))
    if not layout_of(encoding).is_table:
        return encode_transactions(as_sheet(data, encoding), encoding)
    if encoding.id_columns or encoding.item_column is not None:
        raise InputError("id and item name the columns of transactions. Give their layout too.")
    return (
        as_table(data, encoding, rules)
        if has_class
        else encode_without_class(as_sheet(data, encoding), encoding)
    )


def encoded_again(table: Dataset, changes: Mapping[str, Any], family: str | None) -> Dataset:
    """The same source, with other values for some keys of `Encoding`."""
    encoding = replace(table.given_encoding, **changes)
    if table.sheet.given is not None:
        anew = as_data(table.sheet.given, encoding, (), family)
        return replace(anew, sheet=replace(anew.sheet, arrow_type=table.sheet.arrow_type))
    # The layout decides how a file is read and, among baskets, so do the columns' roles.
    old, has_lists = table.encoding, any(column.lists is not None for column in table.sheet.columns)
    carried = {
        str(name) for names in (encoding.id_columns, encoding.ignore, encoding.drop) for name in listed(names)
    }
    moves_items = has_lists and encoding.item_column is None and carried != {*old.ignore, *old.drop}
    if layout_of(encoding) is not layout_of(old) or moves_items:
        raise InputError(
            f"{', '.join(changes)} would change how {table.sheet.name} is read. Use read_instance."
        )
    return as_data(table.sheet, encoding, (), family)


def as_table(data: Source, encoding: Encoding, rules: Sequence[Any] = ()) -> Table:
    """Without a class column, it is the one that `rules` predict, else the last."""
    if isinstance(data, Table):
        return data
    sheet = as_sheet(data, Encoding())
    if encoding.class_column is None:
        encoding = replace(encoding, class_column=predicted_column(rules, sheet))
    return encode(sheet, replace(encoding, layout="table"))
