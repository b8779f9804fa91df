"""What a release does to the table's columns: each value's share, and its class rates.

Transactions have one column, whose values are the items.
"""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulehide.problem.records import Drift, ValueChange
from rulehide.problem.result import Evaluation
from rulehide.reports.text import counted, percent
from rulehide.reports.vocabulary import vocabulary

LARGE_DRIFT = 0.05
MOST_CLASS_RATES = 3


class ClassRate(NamedTuple):
    """The share of a value's rows that have this class, before and after."""

    label: str
    move: str
    is_large: bool


@dataclass(frozen=True)
class ValueLine:
    change: ValueChange
    shares: str
    drift: str
    rates: list[ClassRate]

    @property
    def is_large(self) -> bool:
        return self.change.size > LARGE_DRIFT


@dataclass(frozen=True)
class ColumnDamage:
    """`values` are those that drifted most, worst first."""

    name: str
    is_class: bool
    values: list[ValueLine]
    left_out: int

    @property
    def largest_share(self) -> float:
        return max(max(line.change.before, line.change.after) for line in self.values) or 1.0


def edited_rows(evaluation: Evaluation) -> int:
    return len(np.unique(evaluation.removed_pairs[:, 0]))


def item_losses(evaluation: Evaluation) -> list[tuple[str, int, int]]:
    """Each item that was removed, from how many transactions, and how many held it. The most come first."""
    table = evaluation.problem.table
    items, losses = np.unique(evaluation.removed_pairs[:, 1], return_counts=True)
    held = table.tally(0, table.counts)[items] if len(items) else losses
    lines = zip(map(table.item_text, items.tolist()), losses.tolist(), held.tolist(), strict=True)
    return sorted(lines, key=lambda line: -line[1])


def loss_sentence(evaluation: Evaluation) -> str | None:
    pattern, lost = vocabulary(evaluation.problem).pattern, len(evaluation.lost)
    if not (unavoidable := sum(change.unavoidable for change in evaluation.lost)):
        return None
    advice = " --hide-longer leaves such losses out of the cost." * (pattern == "itemset")
    return (
        f"Unavoidable: {unavoidable:,} of {counted(lost, f'lost {pattern}')}, since whatever contains a "
        f"sensitive {pattern} falls with it.{advice}"
    )


def drift_text(drift: Drift, evaluation: Evaluation) -> str:
    table = evaluation.problem.table
    return f"{table.condition_text(drift.column, drift.value)}, {shares_of(drift, evaluation)}"


def points(size: float) -> str:
    """Percentage points, rounded up, so that a drift over a limit never reads as on it."""
    scale = 10 if size >= 0.01 else 100
    return f"{math.ceil(round(size * 100 * scale, 10)) / scale:g}"


def shares_of(drift: Drift, evaluation: Evaluation) -> str:
    return rate_move(drift.before, evaluation.problem.table.rows, drift.after, evaluation.rows_released)


def damaged_columns(
    evaluation: Evaluation, most_columns: int, most_values: int
) -> tuple[list[ColumnDamage], int]:
    """The columns by their largest drift, and how many are left out. The class is never left out."""
    by_column: dict[str, list[ValueChange]] = defaultdict(list)
    for change in evaluation.value_changes:
        by_column[change.column].append(change)
    class_column = evaluation.problem.table.encoding.class_column if evaluation.class_counts else None
    ranked = sorted(by_column, key=lambda name: -max(change.size for change in by_column[name]))
    shown = [name for place, name in enumerate(ranked) if place < most_columns or name == class_column]

    def column(name: str) -> ColumnDamage:
        worst = heapq.nlargest(most_values, by_column[name], key=lambda change: change.size)
        lines = [_line(change, evaluation) for change in worst]
        return ColumnDamage(name, name == class_column, lines, len(by_column[name]) - len(worst))

    return list(map(column, shown)), len(ranked) - len(shown)


def _line(change: ValueChange, evaluation: Evaluation) -> ValueLine:
    sign = "" if not change.size else "+" if change.after > change.before else "-"
    rates = [_class_rate(change, label) for label in _telling_classes(change, evaluation)]
    return ValueLine(change, shares_of(change, evaluation), sign + points(change.size), rates)


def _class_rate(change: ValueChange, label: str) -> ClassRate:
    before, after = change.class_rates_before.get(label, 0), change.class_rates_after.get(label, 0)
    move = rate_move(before, change.rows_before, after, change.rows_after)
    return ClassRate(label, move, round(abs(after - before), 14) > LARGE_DRIFT)


def _telling_classes(change: ValueChange, evaluation: Evaluation) -> list[str]:
    """Of two classes the rarer, which implies the other. Of more, those whose rates moved most."""
    counts, before, after = evaluation.class_counts, change.class_rates_before, change.class_rates_after
    if change.column == evaluation.problem.table.encoding.class_column:
        return []
    if len(counts) == 2:
        return [min(counts, key=lambda label: counts[label][0])]
    return heapq.nlargest(
        MOST_CLASS_RATES,
        {**before, **after},
        key=lambda label: abs(after.get(label, 0) - before.get(label, 0)),
    )


def rate_move(before: float, rows_before: int, after: float, rows_after: int) -> str:
    """Shares go back to counts, so that they are rounded as every other share is."""
    pairs = ((before, rows_before), (after, rows_after))
    return " → ".join(percent(round(share * rows), rows) for share, rows in pairs)
