"""Reads a large block of regular delimited text with pyarrow."""

import csv
import re
from typing import Any, NamedTuple

import numpy as np

from rulehide.base.arrays import Ints

_IRREGULAR = re.compile('[\r\n]|\0 +"|\0\ufeff')


class Block(NamedTuple):
    columns: list[tuple[list[str], Ints]]
    starts: Ints
    ends: Ints


def read_block(data: bytes, start: int, end: int, separator: str, width: int) -> Block | None:
    """The whole lines in `data[start:end]`. None unless each is one row, as the csv module reads it."""
    columns = _parse(memoryview(data)[start:end], separator, width)
    if columns is None or data.startswith(b"\xef\xbb\xbf", start) or any(_irregular(c[0]) for c in columns):
        return None
    block = np.frombuffer(data, dtype=np.uint8, count=end - start, offset=start)
    ends = np.flatnonzero(block == ord("\n")) + 1
    starts = np.append(0, ends[:-1])
    has_text = (block[starts] != ord("\n")) & (block[starts] != ord("\r"))
    has_lone_return = data.find(b"\r", start, end) >= 0 and (
        data.count(b"\r", start, end) != np.count_nonzero(block[ends - 2] == ord("\r"))
    )
    if has_lone_return or np.count_nonzero(has_text) != len(columns[0][1]) or _has_blank_row(columns):
        return None
    return Block(columns, starts[has_text] + start, ends[has_text] + start)


def _parse(data: memoryview, separator: str, width: int) -> list[tuple[list[str], Ints]] | None:
    import pyarrow as pa
    import pyarrow.csv

    names = [str(at) for at in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**22),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows == 0:
        return None
    arrays = [column.chunk(0) for column in table.unify_dictionaries().combine_chunks().columns]
    return [(array.dictionary.to_pylist(), numbers_in(array.indices)) for array in arrays]


def numbers_in(array: Any, null: int = 0) -> Ints:
    """An Arrow array of integers, with a number for its nulls. Unlike to_numpy, this imports no pandas."""
    array = array.fill_null(null) if array.null_count else array
    width = array.type.bit_width // 8
    return np.frombuffer(array.buffers()[1] or b"", f"i{width}", len(array), width * array.offset)


def _irregular(texts: list[str]) -> bool:
    """Whether a cell spans lines, has a space before its quote, or is too long."""
    joined = "\0" + "\0".join(texts)
    suspect = any(sign in joined for sign in '\r\n"\ufeff')
    return bool(suspect and _IRREGULAR.search(joined)) or max(map(len, texts)) > csv.field_size_limit()


def _has_blank_row(columns: list[tuple[list[str], Ints]]) -> bool:
    blank = np.ones(len(columns[0][1]), dtype=bool)
    for texts, codes in sorted(columns, key=lambda column: len(column[0])):
        blank &= np.array([not text.strip() for text in texts])[codes]
        if not blank.any():
            return False
    return True
