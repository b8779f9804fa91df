"""Lines 9 to 11 of Algorithm 1: edits a row until it supports no sensitive rule."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.data.table import Table

Held = frozenset[int]
"""The items of a row that some sensitive rule names. No other item affects which edits are valid."""


class Option(NamedTuple):
    """An item that may go, and the items that may take its place."""

    item: int
    replacements: Ints


class Editor:
    """Edits the supporters of one non-sensitive rule, and leaves that rule's own items, `locked`, alone.

    `sensitive` has the item sets of the sensitive rules of their class. `values` has, by attribute, the
    items that may be written. An edit is valid when it makes the row support no further sensitive rule,
    and the rules that the row still supports can be edited away after it.
    """

    def __init__(
        self,
        table: Table,
        sensitive: Sequence[Held],
        locked: Held,
        values: Sequence[Ints],
        deadline: Deadline,
    ) -> None:
        self._items = table.items
        self._sensitive = sensitive
        self._named: Held = frozenset().union(*sensitive)
        self._locked = locked
        self._values = values
        self._deadline = deadline
        self._editable: dict[Held, bool] = {}
        self._options: dict[Held, list[Option]] = {}

    def can_edit(self, held: Held) -> bool:
        if held not in self._editable:
            self._deadline.check()
            supported = self._supported(held)
            self._editable[held] = not supported or (
                not any(rule <= self._locked for rule in supported)
                and any(True for item in supported[0] - self._locked for _ in self._replacements(held, item))
            )
        return self._editable[held]

    def edit(self, held: Held, counters: Ints, rng: Random | None = None) -> list[int]:
        """The items to write into an editable row; updates `counters`. With `rng` it is NLSA, else LSA."""
        written = []
        while options := self._options_of(held):
            old, replacements = rng.choice(options) if rng else min(options, key=lambda o: counters[o.item])
            new = int(replacements[counters[replacements].argmin()])
            counters[old] -= 1
            counters[new] += 1
            written.append(new)
            held = self._after(held, old, new)
        return written

    def _options_of(self, held: Held) -> list[Option]:
        if held not in self._options:
            items = [item for rule in self._supported(held)[:1] for item in sorted(rule - self._locked)]
            found = ((item, list(self._replacements(held, item))) for item in items)
            self._options[held] = [Option(item, np.array(new)) for item, new in found if new]
        return self._options[held]

    def _replacements(self, held: Held, old: int) -> Iterator[int]:
        for new in self._values[self._items[old][0]].tolist():
            after = self._after(held, old, new)
            completes_a_rule = new in after and any(new in rule for rule in self._supported(after))
            if not completes_a_rule and self.can_edit(after):
                yield new

    def _after(self, held: Held, old: int, new: int) -> Held:
        return held - {old} | {new} if new in self._named else held - {old}

    def _supported(self, held: Held) -> list[Held]:
        return [rule for rule in self._sensitive if rule <= held]
