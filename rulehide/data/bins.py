"""Numeric columns as intervals. Numbers are compared as exact decimals."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from numbers import Integral

import numpy as np

from rulehide.base.arrays import Bools
from rulehide.base.errors import InputError
from rulehide.base.thresholds import Number
from rulehide.data.sheet import MISSING, Column, Sheet

MAX_BINS = 10_000

_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,400}(?:[.,][0-9]{0,400})?|[.,][0-9]{1,400})(?:[eE][+-]?[0-9]{1,3})?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def read_number(text: str) -> Decimal | None:
    """A number with a decimal point or comma, or None for anything else."""
    text = text.replace("\u2212", "-")
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def as_numbers(column: Column, spellings: Iterable[str] = ()) -> Column:
    """Makes 1, 1.0 and 1.00 one value, spelt as in `spellings` or else in its shortest way."""
    numbers = list(map(read_number, column.values))
    shortest = sorted(zip(column.values, numbers, strict=True), key=lambda pair: (len(pair[0]), pair[0]))
    spelling = {number: text for text, number in reversed(shortest)}
    spelling |= {read_number(text): text for text in spellings}
    texts = tuple(
        text if number is None else spelling[number]
        for text, number in zip(column.values, numbers, strict=True)
    )
    merged = column if texts == column.values else Column.of(column.name, texts, column.codes, column.null)
    return replace(merged, literal=column.literal, as_written=column)


def binned(
    column: Column, bins: object, markers: Collection[str], sheet: Sheet, in_table: Bools | None = None
) -> tuple[Column, list[Number]]:
    """The column as bin labels in order and then its markers, and the cut points in a form fit for JSON.

    `bins` is cut points, or a number of equal-frequency bins over the rows `in_table`.
    A cell that already holds one of the labels keeps it.
    """
    numbers = [None if value in markers else read_number(value) for value in column.values]
    _require_unambiguous(column, sheet)
    is_count = isinstance(bins, Integral) and not isinstance(bins, bool)
    cuts = (
        _quantiles(column, numbers, int(str(bins)), in_table) if is_count else _given_cuts(column.name, bins)
    )
    values = (*_labels(cuts), *sorted(set(markers).intersection(column.values)))
    index = {value: at for at, value in enumerate(values)}
    recode = []
    for code, (text, number) in enumerate(zip(column.values, numbers, strict=True)):
        if number is None and text not in index:
            raise InputError(
                f"{_place(column, code, sheet)}: {text[:60]!r} is not a number, and the column has bins. "
                "Correct it, or list it under missing_values."
            )
        recode.append(index[text] if number is None else bisect_left(cuts, number))
    if not cuts:
        raise InputError(f"{sheet.name}: the column {column.name!r} has bins, but holds no number.")
    codes = np.array([*recode, MISSING], dtype=np.int32)[column.codes]
    return Column(column.name, values, codes, column.null), [_stored(cut) for cut in cuts]


def _given_cuts(name: str, bins: object) -> list[Decimal]:
    if isinstance(bins, str) or not isinstance(bins, Iterable):
        raise InputError(
            f"The bins of {name!r} must be a whole number of bins or a list of cut points, not {bins!r}."
        )
    cuts = set()
    for cut in bins:
        text = str(Decimal(cut.numerator) / cut.denominator if isinstance(cut, Fraction) else cut).strip()
        number = read_number(text)
        if number is None:
            raise InputError(f"A cut point of {name!r} must be a finite number, not {cut!r}.")
        cuts.add(number)
    if not 0 < len(cuts) < MAX_BINS:
        raise InputError(f"The bins of {name!r} need from 1 to {MAX_BINS - 1:,} cut points.")
    return sorted(cuts)


def _quantiles(
    column: Column, numbers: list[Decimal | None], bins: int, in_table: Bools | None
) -> list[Decimal]:
    if not 2 <= bins <= MAX_BINS:
        raise InputError(
            f"{column.name!r} cannot have {bins} bins: choose from 2 to {MAX_BINS:,}, "
            f"or write [{bins}] to cut there."
        )
    ordered = sorted({number for number in numbers if number is not None})
    rank = {number: at for at, number in enumerate(ordered)}
    rank_of_code = np.array([*(MISSING if number is None else rank[number] for number in numbers), MISSING])
    ranks = rank_of_code[column.codes if in_table is None else column.codes[in_table]]
    ranks = ranks[ranks != MISSING]
    if ranks.size == 0:
        return []
    chosen = np.quantile(ranks, np.arange(1, bins) / bins, method="inverted_cdf")
    return [ordered[int(at)] for at in np.unique(chosen)]


def _require_unambiguous(column: Column, sheet: Sheet) -> None:
    """Refuses 1,234 unless the comma is known to be decimal, and 1.234 beside a decimal comma."""
    with_comma = [value for value in column.values if "," in value and _NUMBER.fullmatch(value)]
    if not with_comma:
        return
    with_point = [value for value in column.values if "." in value and _NUMBER.fullmatch(value)]
    doubtful = [value for value in with_point if _THOUSANDS.fullmatch(value)]
    if all(map(_THOUSANDS.fullmatch, with_comma)) and (with_point or not sheet.decimal_comma):
        doubtful = with_comma
    if doubtful:
        text = doubtful[0]
        decimal = text.translate(str.maketrans(",.", ".,"))
        raise InputError(
            f"{_place(column, column.values.index(text), sheet)}: {text!r} is ambiguous. "
            f"Write {re.sub('[.,]', '', text)} or {decimal}."
        )


def _labels(cuts: list[Decimal]) -> list[str]:
    edges = ["-inf", *map(_text, cuts)]
    return [*(f"({low},{high}]" for low, high in pairwise(edges)), f"({edges[-1]},inf)"]


def _text(number: Decimal) -> str:
    text = format(number, "f") if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _stored(cut: Decimal) -> Number:
    """An int or a float where that loses nothing, and otherwise the digits."""
    if cut == int(cut) and abs(cut) < 2**53:
        return int(cut)
    return float(cut) if Decimal(repr(float(cut))) == cut else str(cut)


def _place(column: Column, code: int, sheet: Sheet) -> str:
    return f"{sheet.name}, row {np.argmax(column.codes == code) + 1}, column {column.name!r}"
