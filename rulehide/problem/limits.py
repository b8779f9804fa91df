"""Limits on the damage: how many rows of some group must stay, and at what rate they meet a condition."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rulehide.base.errors import InputError, nearest
from rulehide.base.thresholds import Amount, Number, as_points, read_budget, read_share
from rulehide.data.data import Data
from rulehide.data.encoding import listed
from rulehide.data.patterns import CodedPattern
from rulehide.notation.groups import ConditionReader, Conditions
from rulehide.problem.inequality import Inequality, small_ratio

MAX_GROUPS = 200_000


@dataclass(frozen=True)
class Limit:
    """A requirement on a group of rows, for the `limits` of a `Problem`.

    Name the group with `where`, `each` or both, and give at least one bound. `Problem` checks the limit
    against the data, and raises `InputError` if it is wrong.

    Args:
        where: The group's conditions, as "race=Black & sex=Female" or as a dict; or its items.
        each: A column. Each of its values makes one group.
        max_removed: The most rows of the group that may go: a count, or a share of the group rounded down.
        min_share: The least share of the release that the group may have.
        max_share: The greatest share of the release that the group may have.
        rate_of: Conditions, written like `where`. The group's rate is the share of its rows that meet them.
        min_rate: The least rate in the release.
        max_rate: The greatest rate in the release.
        max_rate_drift: How far the rate may move from the original's.
    """

    where: str | Mapping[str, object] | Collection[str] | None = None
    each: str | None = None
    max_removed: Number | None = None
    min_share: Number | None = None
    max_share: Number | None = None
    rate_of: str | Mapping[str, object] | Collection[str] | None = None
    min_rate: Number | None = None
    max_rate: Number | None = None
    max_rate_drift: Number | None = None


LIMIT_KEYS = tuple(key.name for key in fields(Limit))
_RATE_KEYS = ("min_rate", "max_rate", "max_rate_drift")


@dataclass(frozen=True)
class ResolvedLimit(Limit):
    """A limit with exact numbers, and with names and values as its data spells them."""

    where: str | None = None
    max_removed: Amount | None = None
    min_share: Fraction | None = None
    max_share: Fraction | None = None
    rate_of: str | None = None
    min_rate: Fraction | None = None
    max_rate: Fraction | None = None
    max_rate_drift: Fraction | None = None
    conditions: Conditions = field(default=(), repr=False)
    rate_conditions: Conditions = field(default=(), repr=False)
    """`where` and `rate_of`, as pairs of a column and a value."""

    @property
    def columns(self) -> list[str]:
        named = [name for name, _ in (*self.conditions, *self.rate_conditions)]
        return named if self.each is None else [*named, self.each]

    @property
    def text(self) -> str:
        if self.each is None:
            return self.text_for(str(self.where))
        return self.text_for(f"each value of {self.each}" + (f" among {self.where}" if self.where else ""))

    def text_for(self, group: str) -> str:
        demands = []
        if self.max_removed is not None:
            most = self.max_removed
            amount = _percent(most) if isinstance(most, Fraction) else f"{most:,}"
            demands.append(f"remove at most {amount} of the rows with {group}")
        if shares := _ends(self.min_share, self.max_share):
            demands.append(f"keep {'them' if demands else group} {' and '.join(shares)} of the release")
        drift = [] if self.max_rate_drift is None else [f"within {as_points(self.max_rate_drift)}"]
        if rates := _ends(self.min_rate, self.max_rate) + drift:
            demands.append(f"keep the rate of {self.rate_of} among {group} {' and '.join(rates)}")
        return ", and ".join(demands)


class Demand(NamedTuple):
    """What is asked of one group, without the parts that cannot fail."""

    fewest: int = 0
    """How many of its rows must stay."""
    min_share: Fraction | None = None
    max_share: Fraction | None = None
    min_rate: Fraction | None = None
    max_rate: Fraction | None = None
    needs_rate: bool = False
    """A group with no row has no rate, so one must stay."""


class GroupLimit(NamedTuple):
    """What the rows that hold `items` must meet. Their rate is the share of them that hold `rate_of`."""

    items: tuple[int, ...]
    rate_of: tuple[int, ...]
    rows: int
    """The group's size in D."""
    demand: Demand
    setting: str
    """Either "max_drift" or "limits"."""
    text: str

    def forms(self, rows: int, rows_go: bool) -> Iterator[Inequality]:
        """The demand as inequalities (11) to (15), for so many `rows`, of which some may go or none."""
        group, rated = CodedPattern(self.items), CodedPattern(self.items, self.rate_of)
        fewest, min_share, max_share, min_rate, max_rate, needs_rate = self.demand

        def against_rows(per_member: int, per_row: int) -> Inequality:
            return Inequality(group, per_member, 0, *((per_row, 0) if rows_go else (0, -per_row * rows)))

        if fewest or needs_rate:
            yield Inequality(group, 1, 0, 0, max(1, fewest))
        if min_share is not None:
            part, whole = small_ratio(min_share, rows)
            yield against_rows(whole, -part)
        if max_share is not None:
            rest, whole = small_ratio(1 - max_share, rows)
            yield against_rows(-whole, whole - rest)
        if min_rate is not None:
            part, whole = small_ratio(min_rate, rows)
            yield Inequality(rated, whole - part, -part, 0, 0)
        if max_rate is not None:
            rest, whole = small_ratio(1 - max_rate, rows)
            yield Inequality(rated, -rest, whole - rest, 0, 0)

    @property
    def hashed(self) -> list[object]:
        """Stored hashes fix the first four entries, and leave out `needs_rate` and a group with only that."""
        if self.demand == Demand(needs_rate=True):
            return []
        fewest, min_share, max_share, *more, _ = self.demand
        later = [self.rate_of, *map(str, more)] if any(part is not None for part in more) else []
        return [self.items, fewest, str(min_share), str(max_share), *later]


def resolve_limits(given: object, table: Data) -> tuple[ResolvedLimit, ...]:
    """`given` is a Limit, a dictionary of its arguments, or a list of those."""
    reader, limits = ConditionReader(table), []
    for number, limit in enumerate([given] if isinstance(given, Mapping) else listed(given), start=1):
        try:
            limits.append(_resolved(_as_limit(limit), reader))
        except InputError as error:
            raise InputError(f"Limit {number}: {error}") from None
    return tuple(dict.fromkeys(limits))


def expand(
    table: Data, limits: Iterable[ResolvedLimit], max_drift: Fraction | None, drift_columns: Sequence[str]
) -> tuple[GroupLimit, ...]:
    """One limit for each group, without those that every release meets, in an order that the hash fixes."""
    expanded: list[GroupLimit] = []

    def add(group: GroupLimit, text: Callable[[str], str]) -> None:
        if group.demand != Demand():
            expanded.append(group._replace(text=text(" & ".join(map(table.item_text, group.items)))))
        if len(expanded) > MAX_GROUPS:
            raise InputError(
                f"max_drift and limits cover more than {MAX_GROUPS:,} groups, which is the limit. "
                "Name fewer columns in drift_columns or each, or give them bins."
            )

    if max_drift is not None:
        drift, wording = max_drift, f"keep the share of {{}} within {as_points(max_drift)}"

        @cache
        def near(rows: int) -> Demand:
            share = Fraction(rows, table.rows)
            return _demand(ResolvedLimit(min_share=share - drift, max_share=share + drift), rows, 0)

        for items, rows, _ in (group for name in drift_columns for group in _groups(table, (), (), name)):
            add(GroupLimit(items, (), rows, near(rows), "max_drift", ""), wording.format)
    for limit in limits:
        where, rate_of = (
            tuple(sorted(table.item(*pair) for pair in pairs))
            for pairs in (limit.conditions, limit.rate_conditions)
        )
        for items, rows, rated in _groups(table, where, rate_of, limit.each):
            add(GroupLimit(items, rate_of, rows, _demand(limit, rows, rated), "limits", ""), limit.text_for)
    return tuple(sorted(expanded, key=_place_in_hash))


def _place_in_hash(group: GroupLimit) -> tuple[Any, ...]:
    *hashed, _ = group.demand
    return group.items, *(part or 0 for part in hashed), group.text


def _demand(limit: ResolvedLimit, rows: int, rated: int) -> Demand:
    """Of a group of so many `rows`, of which `rated` meet `rate_of`."""
    most = (
        math.floor(limit.max_removed * rows) if isinstance(limit.max_removed, Fraction) else limit.max_removed
    )
    least_rates, most_rates = [limit.min_rate], [limit.max_rate]
    if rows and limit.max_rate_drift is not None:
        least_rates.append(Fraction(rated, rows) - limit.max_rate_drift)
        most_rates.append(Fraction(rated, rows) + limit.max_rate_drift)

    def floor(*shares: Fraction | None) -> Fraction | None:
        return max((share for share in shares if share is not None and share > 0), default=None)

    def ceiling(*shares: Fraction | None) -> Fraction | None:
        return min((share for share in shares if share is not None and share < 1 and rows), default=None)

    return Demand(
        0 if most is None else max(0, rows - most),
        floor(limit.min_share),
        ceiling(limit.max_share),
        floor(*least_rates) if rows else None,
        ceiling(*most_rates),
        needs_rate=bool(rows and limit.rate_conditions),
    )


def _groups(
    table: Data, where: tuple[int, ...], rate_of: tuple[int, ...], each: str | None
) -> Iterator[tuple[tuple[int, ...], int, int]]:
    """Each group's items, its size, and how many of its rows hold `rate_of`."""
    members = table.counts * table.matching(where)
    rated = members * table.matching(rate_of)
    if each is None:
        yield where, int(members.sum()), int(rated.sum())
    elif items := table.items_named(each):
        column, first = table.place(items[0])
        sizes = table.tally(column, members)[first : first + len(items)]
        hits = table.tally(column, rated)[first:] if rate_of else sizes
        for at in np.flatnonzero(sizes).tolist():
            yield tuple(sorted({*where, items[at]})), int(sizes[at]), int(hits[at])


def _as_limit(given: Any) -> Limit:
    if isinstance(given, Limit):
        return given
    if not isinstance(given, Mapping):
        raise InputError(f'it must be like Limit(each="region", max_removed="5%"), not {given!r:.80}.')
    for key in given:
        if key not in LIMIT_KEYS:
            raise InputError(f"unknown key {key!r}. {nearest(str(key), LIMIT_KEYS)}")
    return Limit(**given)


def _resolved(limit: Limit, reader: ConditionReader) -> ResolvedLimit:
    shares: dict[str, Any] = {
        key: None if (value := getattr(limit, key)) is None else read_share(key, value)
        for key in ("min_share", "max_share", *_RATE_KEYS)
    }
    if limit.max_removed is None and all(share is None for share in shares.values()):
        raise InputError("it requires nothing. Give max_removed, min_share, max_share, or a bound on a rate.")
    for least, most in (("min_share", "max_share"), ("min_rate", "max_rate")):
        if None not in (shares[least], shares[most]) and shares[least] > shares[most]:
            raise InputError(
                f"{least} ({_percent(shares[least])}) is above {most} ({_percent(shares[most])})."
            )
    if isinstance(limit, ResolvedLimit):
        where, rate_of = (
            reader.exact("where", limit.conditions),
            reader.exact("rate_of", limit.rate_conditions),
        )
    else:
        where, rate_of = reader.read("where", limit.where), reader.read("rate_of", limit.rate_of)
    if not where and limit.each is None:
        raise InputError("it names no group. Give where, each, or both.")
    if bool(rate_of) == all(shares[key] is None for key in _RATE_KEYS):
        raise InputError("a limit on a rate needs rate_of, and min_rate, max_rate or max_rate_drift.")
    return ResolvedLimit(
        where=reader.text(where),
        each=None if limit.each is None else reader.column(limit.each),
        max_removed=None if limit.max_removed is None else read_budget("max_removed", limit.max_removed),
        rate_of=reader.text(rate_of),
        conditions=where,
        rate_conditions=rate_of,
        **shares,
    )


def _ends(least: Fraction | None, most: Fraction | None) -> list[str]:
    ends = (("at least", least), ("at most", most))
    return [f"{end} {_percent(share)}" for end, share in ends if share is not None]


def _percent(share: Fraction) -> str:
    return f"{float(share * 100):.10g}%"
