"""Reads the conditions with which a limit names a group of rows."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache

from rulehide.base.errors import InputError
from rulehide.data.data import Data
from rulehide.data.encoding import values_of
from rulehide.data.sheet import cell_text
from rulehide.notation import items
from rulehide.notation.pattern_text import naming, resolve_items, sides_of
from rulehide.notation.words import Words

SHAPE = "Write it as: column=value & column=value"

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
        self._lexicon = items.Conditions(
            self._columns, cache(lambda name: Words(values_of(table, name), typed=True))
        )

    def column(self, name: object) -> str:
        names = self._lexicon.names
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
        if self._items is not None and isinstance(given, Collection):
            pairs = {item: (self._items.name, item) for item in self._items.values}
            for name in (name for name in self._columns[1:] if name.casefold() in str(given).casefold()):
                pairs |= {f"{name}={value}": (name, value) for value in values_of(self._table, name)}
            return self.exact(key, map(pairs.__getitem__, resolve_items(given, items.Items(tuple(pairs)))))
        if isinstance(given, str):
            with naming(key, given):
                if "=" not in given:  # A column's bare name may have been meant for `each`.
                    raise InputError(f"it is no condition. {SHAPE}")
                sides = sides_of(given, self._lexicon, 1, f"it is a rule. {SHAPE}")
            return self.exact(key, sides[0])
        raise InputError(f'{key} must be conditions, such as "race=Black & sex=Female", not {given!r:.80}.')

    def exact(self, key: str, pairs: Iterable[tuple[object, object]]) -> Conditions:
        """In the data's spelling and order."""
        found = {self._lexicon.condition(self.column(name), cell_text(value)) for name, value in pairs}
        named = [name for name, _ in found if self._items is None or name != self._items.name]
        if twice := [name for name in named if named.count(name) > 1]:
            raise InputError(f"{key} gives {twice[0]!r} two values, so no row could match it.")
        return tuple(sorted(found, key=lambda pair: (self._columns.index(pair[0]), pair[1])))

    def text(self, conditions: Conditions) -> str | None:
        return " & ".join(self._table.condition_text(*condition) for condition in conditions) or None
