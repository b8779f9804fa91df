"""The hash that ties a solution or a certificate to its table and problem. Stored files depend on it."""

import hashlib
import json
from collections.abc import Mapping

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.data.sheet import MISSING, Column
from rulehide.data.table import Table
from rulehide.problem.sources import Dataset


def fingerprint(description: Mapping[str, object], table: Dataset) -> str:
    encoding = table.encoding
    data: dict[str, object] = {"attributes": [[column.name, column.values] for column in table.attributes]}
    if isinstance(table, Table):
        data |= {
            "class": table.classes.name,
            "missing": [encoding.missing, sorted(set(encoding.missing_values))],
        }
        columns = table.sheet.hashed_columns(encoding.drop, (*encoding.bins, *encoding.ignore))
        parts = map(_column_digest, columns)
    else:
        if not table.is_table:
            # The name of the items' column is left out, so that every layout gives one hash.
            data["attributes"] = [["item", table.item_names]]
        arrays = (table.row_numbers, table.distinct_of_row, *table.holdings)
        parts = map(_array_digest, arrays)
    digest = hashlib.sha256(json.dumps({**description, **data}, sort_keys=True).encode())
    digest.update(b"".join(parts))
    for group, cells in zip(table.group_columns, table.group_cells, strict=True):
        digest.update(_column_digest(Column(group.name, group.values, cells[table.distinct_of_row])))
    return digest.hexdigest()


def _array_digest(numbers: Ints) -> bytes:
    return hashlib.sha256(numbers.astype("<u4").data).digest()


def _column_digest(column: Column) -> bytes:
    """The same for the same cells, however a reader numbered the values."""
    used = np.zeros(len(column.values) + 1, dtype=bool)
    used[column.codes] = True
    values = sorted(column.values[code] for code in np.flatnonzero(used[:MISSING]))
    rank = {value: at for at, value in enumerate(values, start=1)}
    width = "<u1" if len(values) < 2**8 else "<u4"
    recode = np.array([*(rank.get(value, 0) for value in column.values), 0], dtype=width)
    digest = hashlib.sha256(json.dumps([column.name, values]).encode())
    digest.update(recode[column.codes].data)
    return digest.digest()
