"""Recognises a column that numbers its lines."""

import re
from contextlib import suppress

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.data.data import Data
from rulehide.data.sheet import Column

FEWEST_IN_SEQUENCE = 5
FEWEST_WITH_HOLES = 20
"""Fewer different numbers can lie close together by chance."""
SAMPLE_LINES = 40
USUAL = 0.9
"""The share of the values, or of the transactions, that must fit a pattern."""

ORDER_NAME = re.compile(
    r"(?<![a-z])(order|invoice|transaction|receipt|basket|ticket|bill|session|tid\b)", re.IGNORECASE
)
ID_NAME = re.compile(r"(?i:(\b|_)id)$|[a-z]I[dD]$")

_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?")
_SERIAL = re.compile(r"(?:.*[^\d.,\n])?(\d{1,18})(?:\.0+)?[^\d\n]*")


def is_consecutive(column: Column, lines: Ints | None = None, strictly: bool = False) -> bool:
    """Whether it numbers these lines, in any order: 1, 2, 3, or P01, P02, P03, or day after day.

    Unless `strictly`, a long column may have any step, and many holes. A quantity can look like that too.
    """
    codes = column.codes if lines is None else column.codes[lines]
    if not FEWEST_IN_SEQUENCE <= len(codes) <= len(column.values) / USUAL:
        return False
    numbers = _serial_numbers(column, codes)
    if numbers is None:
        return False
    steps = np.diff(np.sort(numbers))
    if strictly or len(numbers) < FEWEST_WITH_HOLES:
        return bool(steps.min() > 0 and steps.sum() < 1.1 * len(numbers))
    return _are_regular(steps.astype(np.int64))


def is_id(column: Column) -> bool:
    """Whether each line has a value of its own, and the name or the numbers show that this is no chance."""
    if column.lists is not None or not len(column.values) == len(column.codes) > 2:
        return False
    is_named = ORDER_NAME.search(column.name) or ID_NAME.search(column.name)
    return bool(is_named or len(column.codes) >= FEWEST_WITH_HOLES or is_consecutive(column))


def numbers_transactions(column: Column, table: Data, firsts: Ints) -> bool:
    """One of several id columns may count within the others, as each till does its own receipts."""
    if is_consecutive(column, firsts):
        return True
    others = [
        table.sheet.column(name).codes[firsts] for name in table.encoding.id_columns if name != column.name
    ]
    if (
        not others
        or _DATE.fullmatch(column.values[0])
        or (numbers := _serial_numbers(column, column.codes[firsts], 1)) is None
    ):
        return False
    order = np.lexsort((numbers, *others))
    is_within = np.all([np.diff(codes[order]) == 0 for codes in others], axis=0)
    steps = np.diff(numbers[order])[is_within]
    return len(steps) >= FEWEST_WITH_HOLES and bool(np.mean(steps == 1) >= USUAL)


def _are_regular(steps: Ints) -> bool:
    """Whether few numbers repeat, and at least half are the least step from the next."""
    rising = steps[steps > 0]
    return len(rising) >= USUAL * len(steps) and bool(np.mean(rising == rising.min()) >= 0.5)


def _serial_numbers(column: Column, codes: Ints, least_share: float = USUAL) -> Ints | None:
    """The last whole number in each of these cells that has one, or its time. None if too few have."""
    sample = column.values[:: len(column.values) // SAMPLE_LINES + 1]
    if column.lists is not None or 2 * sum(bool(_SERIAL.fullmatch(text)) for text in sample) <= len(sample):
        return None
    if all(map(_DATE.fullmatch, filter(None, sample))):
        with suppress(ValueError):
            times = np.array([*column.values, ""], dtype="datetime64")[codes]
            return (
                times[~np.isnat(times)].astype(np.int64)
                if np.isnat(times).mean() <= 1 - least_share
                else None
            )
    matches = map(_SERIAL.fullmatch, (text[-40:] for text in column.values))
    numbers = np.array([*(int(match[1]) if match else -1 for match in matches), -1])[codes]
    return numbers[numbers >= 0] if np.mean(numbers >= 0) >= least_share else None
