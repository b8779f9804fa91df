"""How a release changes the shares of values, and whether it keeps within the limits.

The limits are restated from `max_drift` and `limits`, and not taken from the search's `group_limits`.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from rulehide.base.arrays import Bools, Ints
from rulehide.base.deadline import Deadline
from rulehide.base.thresholds import as_points
from rulehide.data.table import Table
from rulehide.notation.groups import Conditions
from rulehide.problem.limits import ResolvedLimit
from rulehide.problem.problem import Problem
from rulehide.problem.records import Drift, ValueChange
from rulehide.problem.sources import Dataset
from rulehide.verifier.rows import Rows


class Census:
    """Counts the values in data that has `copies[p]` rows of each distinct row p."""

    def __init__(self, table: Dataset, copies: Ints) -> None:
        self.table, self.copies = table, copies
        self._all = Rows.of(table, copies) if isinstance(table, Table) else None
        self._tallies: dict[str, Ints] = {}
        self.rows = int(copies.sum())

    def values(self, name: str) -> tuple[str, ...]:
        return self.table.columns[self.table.column_index[name]].values

    def holding(self, items: Sequence[int]) -> Ints:
        """The distinct rows that hold these items. Those with no copy may be left out."""
        if self._all is None:
            return np.flatnonzero(self.table.matching(items))
        return self._all.where(map(self.table.place, items)).patterns

    def where(self, conditions: Conditions) -> Ints:
        try:
            return self.holding([self.table.item(*pair) for pair in conditions])
        except KeyError:  # A release need not have every value of D.
            return np.arange(0)

    def tally(self, name: str, where: Conditions = ()) -> Ints:
        """The rows with each value of a column, among those that meet the conditions."""
        column = self.table.column_index[name]
        if where:
            members, copies = self.where(where), np.zeros_like(self.copies)
            copies[members] = self.copies[members]
            return self.table.tally(column, copies)
        if name not in self._tallies:
            self._tallies[name] = self.table.tally(column, self.copies)
        return self._tallies[name]

    def class_rates(self, name: str) -> dict[str, dict[str, float]]:
        """For each value, the share of its rows in each class that has any."""
        if not isinstance(self.table, Table):
            return {}
        cells = self.table.cells(self.table.column_index[name])
        values, labels, rows = self.values(name), self.table.classes.values, self.tally(name).tolist()
        present = (self.copies > 0) & (cells >= 0)
        keys = cells[present].astype(np.int64) * len(labels) + self.table.labels[present]
        pairs, pair_of_pattern = np.unique(keys, return_inverse=True)
        counts = np.bincount(pair_of_pattern, self.copies[present])
        rates: dict[str, dict[str, float]] = {}
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            value, label = divmod(pair, len(labels))
            rates.setdefault(values[value], {})[labels[label]] = count / rows[value]
        return rates


class Damage:
    """Compares a release with D. `kept` is the rows of D that it holds, which differ only if it was edited.

    An edited release is counted as it stands, except in the dropped columns, which it lacks.
    """

    def __init__(self, problem: Problem, original: Census, release: Census, kept: Census) -> None:
        self._problem, self._original, self._release, self._kept = problem, original, release, kept
        self._default_columns = [column.name for column in problem.table.used_columns]

    def largest_drift(self) -> Drift:
        """Among equal drifts it is the first in the table."""
        worst: list[tuple[int, Drift]] = []
        rows, released = self._original.rows, max(1, self._release.rows)
        for name in self._default_columns:
            values, before, after = self._tallies(name)
            if values:
                sizes = abs(after * rows - before * released)
                at = int(sizes.argmax())
                drift = Drift(name, values[at], int(before[at]) / rows, int(after[at]) / released)
                worst.append((int(sizes[at]), drift))
        return max(worst, key=lambda pair: pair[0])[1] if worst else Drift(name, "", 0, 0)

    def dissimilarity(self) -> float:
        tallies = [self._tallies(name)[1:] for name in self._default_columns]
        changed = sum(int(abs(after - before).sum()) for before, after in tallies)
        return changed / max(1, sum(int(before.sum()) for before, _ in tallies))

    def value_changes(self) -> tuple[ValueChange, ...]:
        changes = []
        for name in (column.name for column in self._problem.table.columns):
            values, before, after = self._tallies(name)
            original, release = self._original, self._counted_in([name])
            rates_before, rates_after = original.class_rates(name), release.class_rates(name)
            changes += [
                ValueChange(
                    column=name,
                    value=value,
                    before=old / original.rows,
                    after=new / max(1, release.rows),
                    rows_before=old,
                    rows_after=new,
                    class_rates_before=rates_before.get(value, {}),
                    class_rates_after=rates_after.get(value, {}),
                )
                for value, old, new in zip(values, before.tolist(), after.tolist(), strict=True)
                if old or new
            ]
        return tuple(changes)

    def broken_limits(self, deadline: Deadline) -> Iterator[str]:
        """A sentence for each column that drifts too far, and for each limit that some group breaks."""
        problem = self._problem
        if problem.max_drift is not None:
            names = problem.drift_columns or self._default_columns
            for name in (name for name in names if name in problem.table.column_index):
                yield from self._drifted(name, problem.max_drift)
            if items := set(names) - problem.table.column_index.keys():
                yield from self._drifted(self._default_columns[0], problem.max_drift, items)
        for limit in problem.limits:
            deadline.check()
            yield from self._broken(limit)

    def _drifted(self, name: str, max_drift: Fraction, only: set[str] | None = None) -> Iterator[str]:
        values, before, after = self._tallies(name)
        rows, released = self._original.rows, self._counted_in([name]).rows
        sizes = abs(after * rows - before * released)
        if only is not None:
            sizes *= [value in only for value in values]
        if sizes.max(initial=0) > math.floor(max_drift * rows * released):
            at = int(sizes.argmax())
            value = self._problem.table.condition_text(name, values[at])
            yield (
                f"{value} goes from {before[at] / rows:.2%} of the rows to "
                f"{after[at] / released:.2%}, but max_drift allows {as_points(max_drift)}."
            )

    def _broken(self, limit: ResolvedLimit) -> Iterator[str]:
        release = self._counted_in(limit.columns)

        def sizes(where: Conditions) -> tuple[tuple[str, ...], Any, Any]:
            """As Python's integers, since a share may have any number of digits."""
            values: tuple[str, ...] = ()
            if limit.each is None:
                old, new = (
                    side.copies[side.where(where)].sum(keepdims=True) for side in (self._original, release)
                )
            else:
                values, old, new = self._tallies(limit.each, where, release)
            return values, old.astype(object), new.astype(object)

        values, before, after = sizes(limit.conditions)
        broken = np.zeros(len(before), dtype=bool)
        if isinstance(limit.max_removed, Fraction):
            broken |= _is_above(before - after, before, limit.max_removed)
        elif limit.max_removed is not None:
            broken |= before - after > limit.max_removed
        if limit.min_share is not None:
            broken |= after < math.ceil(limit.min_share * release.rows)
        if limit.max_share is not None:
            broken |= after > math.floor(limit.max_share * release.rows)
        if limit.rate_conditions:
            _, rated_before, rated = sizes((*limit.conditions, *limit.rate_conditions))
            broken |= (before > 0) & (after == 0)  # A group with no row has no rate.
            if limit.min_rate is not None:
                broken |= _is_above(after - rated, after, 1 - limit.min_rate)
            if limit.max_rate is not None:
                broken |= _is_above(rated, after, limit.max_rate)
            if limit.max_rate_drift is not None:
                moved = abs(rated * before - rated_before * after)
                broken |= _is_above(moved, before * after, limit.max_rate_drift)
        if limit.each is not None:
            broken &= before > 0  # The groups are the values that occur in D.
        if broken.any():
            at = int(broken.argmax())
            pairs = (*limit.conditions, *([] if limit.each is None else [(limit.each, values[at])]))
            rate = ""
            if limit.rate_conditions:
                rate = f", at a rate of {rated[at] / after[at]:.2%}" if after[at] else ", and so has no rate"
            group = " & ".join(self._problem.table.condition_text(*pair) for pair in pairs)
            yield (
                f"{group} keeps {after[at]:,} of its {before[at]:,} rows, "
                f"{after[at] / max(1, release.rows):.2%} of the release{rate}, "
                f"but a limit says: {limit.text}."
            )

    def _counted_in(self, names: list[str]) -> Census:
        return (
            self._release if all(name in self._release.table.column_index for name in names) else self._kept
        )

    def _tallies(
        self, name: str, where: Conditions = (), release: Census | None = None
    ) -> tuple[tuple[str, ...], Ints, Ints]:
        """A column's values in either table, and the rows with each, before and after."""
        release = release or self._counted_in([name])
        values, before = self._original.values(name), self._original.tally(name, where)
        if release.values(name) is values:
            return values, before, release.tally(name, where)
        place = {value: at for at, value in enumerate(values)}
        places = [place.setdefault(value, len(place)) for value in release.values(name)]
        after = np.zeros(len(place), dtype=np.int64)
        after[places] = release.tally(name, where)
        return tuple(place), np.pad(before, (0, len(place) - len(values))), after


def _is_above(parts: Ints, wholes: Ints, share: Fraction) -> Bools:
    return parts * share.denominator > wholes * share.numerator
