"""How far a release moves the common groups of one or two conditions, and how much of that hiding demands.

Hiding takes supporters of the sensitive patterns away, and that alone moves the groups that they are in. So
each group is also counted in the *even* release, which takes as many, spread evenly, and no other row.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulehide.base.arrays import Bools, Floats, Ints
from rulehide.data.data import Data
from rulehide.data.table import Table
from rulehide.problem.problem import Problem
from rulehide.problem.records import Excess, GroupChange, GroupMoves, RuleChange
from rulehide.verifier.damage import Census

FEWEST_ROWS = 20
ONE_IN = 100
"""A group is common if it has that many rows of D, and one in so many."""
MOST_SHARE_MOVE = 0.05
MOST_RATE_MOVE = 0.10
MOST_EXCESSES = 6
MOST_PAIRED = 1_000
"""Where more conditions are common, those that move most by themselves are paired."""
MOST_CLASSES = 100
"""The commonest have their rates compared."""
FITTING_ROUNDS = 10
CELLS_AT_ONCE = 2**21
SECONDS_PER_DISTINCT_ROW = 4e-6


class _Side(NamedTuple):
    """D, the release or the even release: `weights[i]` rows of each distinct row of `table`."""

    table: Data
    weights: Floats
    items: Ints
    """The common conditions in that table's numbering, or -1."""


class _Counts(NamedTuple):
    """Of D, the release and the even release: numbers, or arrays of them."""

    before: Any
    after: Any
    even: Any


def seconds_to_compare(table: Data) -> float:
    """An estimate of the time that `group_moves` takes, which a search leaves for it."""
    return SECONDS_PER_DISTINCT_ROW * len(table.counts)


def group_moves(problem: Problem, released: Census, hidden: Sequence[RuleChange]) -> GroupMoves:
    table = problem.table
    tallies = [table.tally(column, table.counts) for column in range(len(table.used_columns))]
    supports = np.concatenate(tallies)
    items = np.flatnonzero((supports >= FEWEST_ROWS) & (supports * ONE_IN >= table.rows))
    even = _even_release(table, hidden)
    # Where items go, every transaction stays.
    rows = _Counts(table.rows, max(1, released.rows), even.sum() if problem.remove == "rows" else table.rows)
    comparison = _Comparison(table, released, even, rows)
    excesses = list(comparison.moved_shares(supports))
    conditions = items[items < table.first_items[len(table.attributes)]]
    if not len(conditions):
        return GroupMoves(None, excesses[:MOST_EXCESSES])
    if len(conditions) > MOST_PAIRED:
        moves = comparison.moves(conditions, in_pairs=False)[0]
        conditions = np.sort(conditions[np.argsort(-moves, kind="stable")[:MOST_PAIRED]])
    worst, beyond = comparison.worst_groups(conditions)
    return GroupMoves(worst, sorted([*beyond, *excesses], key=lambda one: one.kind)[:MOST_EXCESSES])


def _even_release(table: Data, hidden: Sequence[RuleChange]) -> Floats:
    """By iterative proportional fitting of each hidden pattern's support."""
    weights = table.counts.astype(np.float64)
    supporters = [np.flatnonzero(table.supporting(table.code(change.rule))) for change in hidden]
    for _ in range(FITTING_ROUNDS):
        for change, own in zip(hidden, supporters, strict=True):
            if (support := weights[own].sum()) > 0:
                weights[own] = np.minimum(table.counts[own], weights[own] * change.after.support / support)
    return weights


class _Comparison:
    def __init__(self, table: Data, released: Census, even: Floats, rows: _Counts) -> None:
        self._table, self._released, self._even, self._rows = table, released, even, rows
        self.labels: list[str | None] = [None]
        if isinstance(table, Table):
            # The rarest class comes first, so that of two it is the one named.
            sizes = np.bincount(table.labels, table.counts, len(table.classes.values))
            order = np.argsort(sizes, kind="stable")[-MOST_CLASSES:].tolist()
            self.labels = [table.classes.values[at] for at in order if sizes[at]]

    def moved_shares(self, supports: Ints) -> Iterator[Excess]:
        """The values, common or not, whose shares move too far. The furthest come first."""
        rows, every = self._rows, np.arange(len(supports))
        table, release = self._table, self._released
        even = np.concatenate([_tally(table, at, self._even) for at in range(len(table.used_columns))])
        # No other share can move that far unless it rises, which the release's own tally shows.
        columns = range(len(release.table.used_columns))
        tally = np.concatenate([release.table.tally(at, release.copies) for at in columns])
        large = np.flatnonzero(tally > MOST_SHARE_MOVE * rows.after)
        risen = _renumbered(large, release.table, table)
        items = np.union1d(every[supports > MOST_SHARE_MOVE * rows.before], risen[risen >= 0])
        after = np.append(tally, 0)[_renumbered(items, table, release.table)]
        shares = _Counts(supports[items] / rows.before, after / rows.after, even[items] / max(1, rows.even))
        least, most = _allowed(shares, MOST_SHARE_MOVE)
        beyond = np.maximum(least - shares.after, shares.after - most).round(9)
        for at in np.argsort(-beyond, kind="stable")[: np.count_nonzero(beyond > 0)].tolist():
            sizes, moved = (int(supports[items[at]]), int(after[at])), (shares.before[at], shares.after[at])
            group = GroupChange(self._text(items[[at]]), *sizes, float(moved[0]), float(moved[1]), None)
            yield Excess("share", group, float(least[at]), float(most[at]))

    def moves(self, conditions: Ints, in_pairs: bool) -> tuple[Floats, Floats, _Counts]:
        """For each group: how far its rate moves, how far that is beyond what would pass, and its rows.

        An emptied group moves further than any other. One that is not common gets -1.
        """
        rows = self._count(conditions, in_pairs, None)
        if self.labels == [None]:
            move = 1 - _ratio(rows.after * self._rows.before, rows.before * self._rows.after)
            beyond = np.zeros_like(move)
        else:
            move, beyond = np.zeros((2, *rows.before.shape))
            for label in self.labels[:1] if len(self.labels) == 2 else self.labels:
                rates = _Counts(*map(_ratio, self._count(conditions, in_pairs, label), rows))
                least, most = _allowed(rates, MOST_RATE_MOVE)
                move = np.maximum(move, abs(rates.after - rates.before))
                beyond = np.maximum.reduce([beyond, least - rates.after, rates.after - most])
        is_emptied = rows.after == 0
        move = np.where(is_emptied, 2 + rows.before, move)
        beyond = np.where(is_emptied, np.where(rows.even >= 1, move, 0), beyond)
        is_common = (rows.before >= FEWEST_ROWS) & (rows.before * ONE_IN >= self._rows.before)
        return np.where(is_common, move.round(9), -1), np.where(is_common, beyond.round(9), -1), rows

    def worst_groups(self, conditions: Ints) -> tuple[GroupChange, list[Excess]]:
        move, beyond, _ = self.moves(conditions, in_pairs=True)
        # Among equal moves, a single condition comes before a pair.
        singles = np.arange(len(conditions))
        first, second = (np.append(singles, side) for side in np.triu_indices(len(conditions), 1))

        def change(at: int, by_excess: bool) -> Excess:
            return self._described(conditions[np.unique([first[at], second[at]])], by_excess)

        move, beyond = move[first, second], beyond[first, second]
        failing = np.flatnonzero(beyond > 0)
        furthest = failing[np.argsort(-beyond[failing], kind="stable")[:MOST_EXCESSES]]
        return change(int(move.argmax()), False).group, [change(at, True) for at in furthest.tolist()]

    def _described(self, items: Ints, by_excess: bool) -> Excess:
        """With the class whose rate moves most or, `by_excess`, furthest beyond what would pass."""
        members = [(side, _holding(side)) for side in self._sides(items)]
        rows = _Counts(*(side.weights[holding].sum() for side, holding in members))
        sizes, text = (round(rows.before), round(rows.after)), self._text(items)
        half_of_even = float(rows.even / max(1, self._rows.even) / 2)
        if self.labels == [None]:
            before, after = float(sizes[0] / self._rows.before), float(sizes[1] / self._rows.after)
            return Excess("emptied", GroupChange(text, *sizes, before, after, None), half_of_even, 1)
        hits = (
            [side.weights[holding & _of_class(side.table, label)].sum() for label in self.labels]
            for side, holding in members
        )
        rates = _Counts(*(_ratio(np.array(own), total) for own, total in zip(hits, rows, strict=True)))
        least, most = _allowed(rates, MOST_RATE_MOVE)
        beyond = np.maximum(least - rates.after, rates.after - most)
        at = (
            int((beyond if by_excess else abs(rates.after - rates.before)).round(9).argmax())
            if sizes[1]
            else 0
        )
        rate_of = f"{self._table.used_columns[-1].name}={self.labels[at]}"
        group = GroupChange(text, *sizes, float(rates.before[at]), float(rates.after[at]), rate_of)
        if not group.rows_after:
            return Excess("emptied", replace(group, rate_after=None), half_of_even, 1)
        return Excess("rate", group, float(least[at]), float(most[at]))

    def _count(self, conditions: Ints, in_pairs: bool, label: str | None) -> _Counts:
        """The rows, or those of one class, that meet each condition or each two."""
        original, release, even = (
            side._replace(weights=side.weights * _of_class(side.table, label))
            for side in self._sides(conditions)
        )
        before = _together(original, in_pairs)

        def by_difference(side: _Side) -> Floats:
            """Few rows differ from D's, so counting those is quicker."""
            shared = len(original.weights)
            gone = np.append(original.weights, np.zeros(len(side.weights) - shared)) - side.weights
            return before - _together(side._replace(weights=gone), in_pairs)

        # A verified removal keeps D's distinct rows, and may add edited ones after them.
        is_of_d = release.table.attributes is original.table.attributes
        after = by_difference(release) if is_of_d else _together(release, in_pairs)
        return _Counts(before, after, by_difference(even).round(2).clip(0))

    def _sides(self, items: Ints) -> tuple[_Side, _Side, _Side]:
        table, release = self._table, self._released
        return (
            _Side(table, table.counts.astype(np.float64), items),
            _Side(release.table, release.copies.astype(np.float64), _renumbered(items, table, release.table)),
            _Side(table, self._even, items),
        )

    def _text(self, items: Ints) -> str:
        return " & ".join(map(self._table.item_text, items.tolist()))


def _together(side: _Side, in_pairs: bool) -> Floats:
    """The weight of the rows that hold each of the side's items, or each two of them."""
    table, weights, items = side
    total = np.zeros((len(items),) * (2 if in_pairs else 1))
    # Single precision is twice as quick, and holds whole numbers exactly up to this sum.
    kind = np.float32 if abs(weights).sum() < 2**24 else np.float64
    used = np.flatnonzero(weights)
    place = np.full(table.used_items + 1, len(items))  # The last takes every other item.
    place[items] = np.arange(len(items))
    for rows in np.array_split(used, len(used) * len(items) // CELLS_AT_ONCE + 1):
        held, holds = table.attribute_items(rows), np.zeros((len(rows), len(items) + 1), dtype=kind)
        holds[held.owners, place[held.members]] = 1
        own = weights[rows].astype(kind)
        total += ((holds.T * own) @ holds)[:-1, :-1] if in_pairs else (own @ holds)[:-1]
    return total


def _tally(table: Data, column: int, weights: Floats) -> Floats:
    """`Data.tally` takes whole numbers, so fractions of rows are scaled up."""
    return table.tally(column, np.rint(weights * 2**16).astype(np.int64)) / 2**16


def _holding(side: _Side) -> Bools:
    if (side.items < 0).any():
        return np.zeros(len(side.weights), dtype=bool)
    return side.table.matching(side.items.tolist())


def _of_class(table: Data, label: str | None) -> Bools:
    if label is None or not isinstance(table, Table):
        return np.ones(len(table.counts), dtype=bool)
    values = table.classes.values
    members: Bools = table.labels == (values.index(label) if label in values else -1)
    return members


def _renumbered(items: Ints, source: Data, target: Data) -> Ints:
    """A release that was read from a file numbers its items anew. -1 stands for one that `target` lacks."""
    if source.attributes is target.attributes:
        return items

    def number(item: int) -> int:
        try:
            found = target.item(*source.condition(item))
        except KeyError:
            return -1
        return found if found < target.used_items else -1

    return np.array([number(item) for item in items.tolist()], dtype=np.int64)


def _allowed(rates: _Counts, margin: float) -> tuple[Floats, Floats]:
    """Anything between D's and the even release's passes, and so does a margin on either side."""
    return np.minimum(rates.before, rates.even) - margin, np.maximum(rates.before, rates.even) + margin


def _ratio(parts: Floats, wholes: Floats) -> Floats:
    return np.divide(parts, wholes, out=np.zeros(np.shape(parts)), where=wholes > 0)
