"""Reads the conditions with which a limit names a group of rows."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache

from rulehide.base.errors import InputError
from rulehide.data.data import Data
from rulehide.data.encoding import values_of
from rulehide.data.sheet import cell_text
from rulehide.notation.pattern_text import resolve_items
from rulehide.notation.rule_parser import RuleParser
from rulehide.notation.words import Words

MAX_CHARACTERS = 10_000

Conditions = tuple[tuple[str, str], ...]
"""Pairs of a column and a value. An item of baskets is a value of the one column of items."""


class ConditionReader:
    def __init__(self, table: Data) -> None:
        self._table = table
        self._items = None if table.is_table else table.attributes[0]
        carried = [
            name for name in table.sheet.names if name in {*table.encoding.ignore, *table.encoding.drop}
        ]
        self._columns = table.sheet.names if self._items is None else [self._items.name, *carried]
        self._words = cache(self._values)

    def column(self, name: object) -> str:
        if self._items is None:
            return self._table.sheet.column(name).name
        names = Words(self._columns)
        if (found := names.lookup(str(name).strip())) is None:
            raise InputError(f"there is no column {name!r} to group by. {names.advice(str(name))}")
        return found

    def columns_or_items(self, names: Iterable[object]) -> tuple[str, ...]:
        """For `drift_columns`, where single items of baskets may stand beside columns."""
        items = () if self._items is None else self._items.values
        wanted = {Words(items).lookup(cell_text(name)) or self.column(name) for name in names}
        return tuple(name for name in dict.fromkeys((*self._columns, *items)) if name in wanted)

    def read(self, key: str, given: object) -> Conditions:
        if given is None:
            return ()
        if isinstance(given, Mapping):
            return self.exact(key, given.items())
        if isinstance(given, str) and len(given) > MAX_CHARACTERS:
            raise InputError(f"{key} has more than {MAX_CHARACTERS:,} characters, which is the limit.")
        if self._items is not None and isinstance(given, Collection):
            pairs = {item: (self._items.name, item) for item in self._items.values}
            for name in (name for name in self._columns[1:] if name.casefold() in str(given).casefold()):
                pairs |= {f"{name}={value}": (name, value) for value in values_of(self._table, name)}
            return self.exact(key, map(pairs.__getitem__, resolve_items(given, tuple(pairs))))
        if isinstance(given, str):
            return self.exact(key, _parsed(key, given.strip(), Words(self._columns), self._words))
        raise InputError(f'{key} must be conditions, such as "race=Black & sex=Female", not {given!r:.80}.')

    def exact(self, key: str, pairs: Iterable[tuple[object, object]]) -> Conditions:
        """In the data's spelling and order."""
        found = {_exact(self.column(name), cell_text(value), self._words) for name, value in pairs}
        named = [name for name, _ in found if self._items is None or name != self._items.name]
        if twice := [name for name in named if named.count(name) > 1]:
            raise InputError(f"{key} gives {twice[0]!r} two values, so no row could match it.")
        return tuple(sorted(found, key=lambda pair: (self._columns.index(pair[0]), pair[1])))

    def text(self, conditions: Conditions) -> str | None:
        bare = self._items and self._items.name
        return " & ".join(value if name == bare else f"{name}={value}" for name, value in conditions) or None

    def _values(self, name: str) -> Words:
        sheet = self._table.sheet
        return Words(
            values_of(self._table, name), typed=name in sheet.names and sheet.column(name).null == ""
        )


def _parsed(key: str, text: str, names: Words, words: Callable[[str], Words]) -> Conditions:
    """The rule parser reads the conditions, as those of a rule that predicts a made-up column."""
    made_up = " "  # No real name has spaces round it.
    parser = RuleParser(
        f"{text} -> \0", names, lambda name: Words(["\0"]) if name == made_up else words(name), made_up
    )
    readings = [reading for reading in parser.readings() if reading.pairs[-1][0] == made_up]
    if len(readings) > 1 and readings[0].rank == readings[1].rank:
        raise InputError(f"{key} can be read in two ways: {text!r}. Put its names and values in quotes.")
    if readings:
        return readings[0].pairs[:-1]
    rest, column = text[parser.obstacle.at :], parser.obstacle.column
    if column is not None and column != made_up:
        _exact(column, re.split(r"\s+(?:&|and\s|[-=]+>)", rest)[0].strip(), words)
    elif "=" in rest and names.lookup(name := re.split(r"\s*[=<>!]", rest)[0]) is None:
        raise InputError(f"there is no column {name!r}. {names.advice(name)}")
    raise InputError(f"{key} cannot be {text!r:.300}. Write it as: column=value & column=value")


def _exact(name: str, value: str, words: Callable[[str], Words]) -> tuple[str, str]:
    if (found := words(name).lookup(value)) is None:
        raise InputError(f"the column {name!r} has no value {value!r:.200}. {words(name).advice(value)}")
    return name, found
