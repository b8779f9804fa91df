"""Finds rows of totals that nothing marks as such. In a release, subtraction would give the removed rows."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulehide.base.arrays import Bools, Floats, Ints
from rulehide.data.bins import read_number
from rulehide.data.sheet import MISSING, Column, Sheet

LAST_ROWS = 5
FEWEST_TERMS = 3
LARGE_SUM = 20
SAMPLE_ROWS = 30
MOST_VALUES_TO_SEARCH = 100_000

_TOTAL = (
    r"((grand|sub)[ -]?)?tota+l[est]?|sum|summ[ae]|suma|somm[ae]|soma|zwischensumme"
    r"|gesamt(summe|ergebnis)?|insgesamt|ergebnis|razem|celkem|összesen|yhteensä|toplam|jumlah"
    r"|итого?|всего|σύνολο|المجموع|合計|合计|総計|總計|总计|小計|小计|합계|총계"
)
_PLAIN_LABEL = re.compile(rf"({_TOTAL})\W*", re.IGNORECASE)
_LABEL = re.compile(rf"\b({_TOTAL}|all|overall|mean|average|mittelwert|moyenne)\b", re.IGNORECASE)
"""These words can be data too, so they count only beside another sign."""


class Total(NamedTuple):
    line: int
    """Its 0-based place in the sheet."""
    sign: str
    is_sure: bool
    is_set_aside: bool = False

    @property
    def text(self) -> str:
        return f"Row {self.line + 1:,} {self.sign}"


def find_totals(sheet: Sheet, is_data: Bools, policy: str, codes: Collection[str] = ()) -> tuple[Total, ...]:
    """Among the lines that `is_data` marks. `policy`, the setting `totals`, says which are set aside.

    `codes` names the columns whose numbers are no amounts.
    """
    subtotals = {total.line: total for column in sheet.columns for total in _subtotals(sheet, column)}
    edges = {0, *range(max(0, sheet.rows - LAST_ROWS), sheet.rows), *sheet.derived_rows} - subtotals.keys()
    lines = np.flatnonzero(is_data)
    ends = lines[[0, -1]].tolist() if len(lines) > FEWEST_TERMS + 1 else []
    found = [
        *subtotals.values(),
        *filter(None, (_total_at(sheet, at, at in ends, codes) for at in edges if is_data[at])),
    ]
    return tuple(
        total._replace(is_set_aside=policy == "drop" or (policy == "auto" and total.is_sure))
        for total in sorted(found)
        if is_data[total.line]
    )


def lines_set_aside(totals: tuple[Total, ...]) -> Ints:
    return np.array([total.line for total in totals if total.is_set_aside], dtype=np.int64)


def blanked(column: Column, lines: Ints) -> Column:
    """The column with these lines emptied, so that a label such as Total is none of its values."""
    if not len(lines):
        return column
    if column.lists is not None:
        kept = column.lists.only(~np.isin(column.lists.owners, lines))
        return Column.of_lists(column.name, column.values, kept)
    codes = column.codes.copy()
    codes[lines] = MISSING
    return replace(Column.of(column.name, column.values, codes, column.null), literal=column.literal)


def _total_at(sheet: Sheet, at: int, is_at_an_end: bool, codes: Collection[str]) -> Total | None:
    """A strong sign leaves a doubt, and any further one settles it. Weak signs count only together.

    A number can equal a sum by chance, so it is strong only if it is large, and in the first or the last row.
    """
    strong = ["has a formula that draws on other rows"] if at in sheet.derived_rows else []
    labels, numbers, has_gap = list[str](), list[str](), False
    for column in sheet.columns:
        text = _own_text(column, at)
        if text is None:
            continue
        if not text:
            has_gap = True
        elif _LABEL.search(text):
            (strong if _PLAIN_LABEL.fullmatch(text) else labels).append(f"is labelled {text[:40]!r}")
        elif (
            column.lists is None
            and column.name not in codes
            and (sign := _sign_of_number(column, at, bool(strong or labels)))
        ):
            is_strong = is_at_an_end and (
                abs(_digits_or_number(text)) >= LARGE_SUM or "number of rows" in sign
            )
            (strong if is_strong else numbers).append(sign)
    signs = [*strong, *labels, *numbers]
    if not (strong or (numbers and (labels or has_gap)) or len(numbers) >= FEWEST_TERMS):
        return None
    return Total(at, " and ".join(signs[:2]), len(signs) > 1 or has_gap)


def _own_text(column: Column, at: int) -> str | None:
    """The cell, or a basket's first item, if no other row has it. Up to a few rows may share a gap."""
    codes = column.codes if column.lists is None else column.lists.members
    own = codes[at : at + 1] if column.lists is None else column.lists.at(at)[:1]
    if not len(own) or np.count_nonzero(codes[:: len(codes) // SAMPLE_ROWS + 1] == own[0]) > LAST_ROWS:
        return None
    text = column.values[own[0]] if own[0] != MISSING else ""
    most = 1 if text else min(LAST_ROWS, len(codes) // 4)
    return text if np.count_nonzero(codes == own[0]) <= most else None


def _sign_of_number(column: Column, at: int, is_labelled: bool) -> str | None:
    codes, text = column.codes, column.values[column.codes[at]]
    if not re.search(r"\d", text):
        return None
    spread = codes[:: len(codes) // SAMPLE_ROWS + 1].tolist()
    sample = [column.values[code] for code in spread if code >= 0 and code != codes[at]]
    is_count = text in (str(at), str(len(codes) - 1)) and at >= FEWEST_TERMS
    if is_count and len(sample) > FEWEST_TERMS and not re.search(r"\d", "".join(sample)):
        return f"has the number of rows in {column.name!r}"
    if any(_is_sum(column, at, sample, read) for read in (_number, _digits)):
        return f"has the sum of {column.name!r}"
    if is_labelled and _is_mean(column, at):
        return f"has the mean of {column.name!r}"
    return None


def _is_sum(column: Column, at: int, sample: list[str], read: Callable[[str], float]) -> bool:
    total = read(column.values[column.codes[at]])
    # Reading every number of a long column is slow, and a sample's sum is seldom past the whole one.
    if not total or (len(column.codes) > SAMPLE_ROWS and abs(sum(map(read, sample))) > 2 * abs(total)):
        return False
    numbers = _numbers(column, read)
    terms = numbers[:at] if at else numbers[1:]
    if np.count_nonzero(terms) < FEWEST_TERMS:
        return False
    # With subtotals, the rows above hold the sum twice.
    times = (1, 2) if len(terms) >= 3 * FEWEST_TERMS and terms.max() < total else (1,)
    return any(math.isclose(terms.sum(), total * each, rel_tol=1e-6) for each in times)


def _is_mean(column: Column, at: int) -> bool:
    """To the digits that the cell shows. A whole number is near the mean too often to tell."""
    shown = re.fullmatch(r"-?\d+[.,](\d+)", column.values[column.codes[at]])
    if shown is None:
        return False
    numbers, margin = _numbers(column, _number), 0.51 * 10.0 ** -min(9, len(shown[1]))
    # A row of sums may stand between the data and its means.
    choices = [numbers[:at], numbers[: at - 1]] if at else [numbers[1:]]
    return any(len(terms) >= FEWEST_TERMS and abs(terms.mean() - numbers[at]) < margin for terms in choices)


def _subtotals(sheet: Sheet, labels: Column) -> Iterator[Total]:
    """Rows that are labelled like "North total", and nearly all add up the rows since the last one."""
    if labels.lists is not None or len(labels.values) > MOST_VALUES_TO_SEARCH:
        return
    words = "\n".join(value for value in labels.values if not value[-1:].isdigit())
    if not _LABEL.search(words):
        return
    is_labelled = np.array([*(bool(_LABEL.search(value)) for value in labels.values), False])[labels.codes]
    lines = np.flatnonzero(is_labelled)
    if not 1 < len(lines) < sheet.rows / 2:
        return
    for column in sheet.columns:
        if column.lists is not None or not _digits_or_number(column.cells(lines[:1])[0] or ""):
            continue
        for read in (_number, _digits):
            numbers = _numbers(column, read)
            so_far = np.cumsum(np.where(is_labelled, 0, numbers))[lines]
            is_sum = np.isclose(numbers[lines], np.diff(so_far, prepend=0), rtol=1e-6)
            is_sum = (is_sum | np.isclose(numbers[lines], so_far, rtol=1e-6)) & (numbers[lines] != 0)
            if is_sum.mean() >= 0.75 and len(set(numbers[~is_labelled][:1000])) > 1:
                sign = f"is labelled in {labels.name!r} and has a subtotal of {column.name!r}"
                yield from (Total(line, sign, True) for line in lines[is_sum].tolist())
                return


def _numbers(column: Column, read: Callable[[str], float]) -> Floats:
    return np.array([*map(read, column.values), 0.0])[column.codes]


def _digits_or_number(text: str) -> float:
    return _number(text) or _digits(text)


def _number(text: str) -> float:
    number = float(read_number(text) or 0)
    return number if abs(number) < 1e100 else 0


def _digits(text: str) -> float:
    """An amount such as $1,045.50 in its smallest unit, whatever its separators mean."""
    amount = re.fullmatch(r"[$€£¥]? ?(\d[\d.,'\s]{0,30})[$€£¥%]?", text)
    return float(re.sub(r"\D", "", amount[1])) if amount else 0
