"""Which deletions or columns change the counts of which patterns, as bit matrices for the kernels."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulehide.base.arrays import Ints, Words
from rulehide.base.deadline import Deadline
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.clauses import EVERY_ROW
from rulehide.formulation.edit import LOSES_SUPPORTER, Effects
from rulehide.formulation.model import Model

WORD = 64
MAX_CELLS = 2**30
"""Patterns times columns. Each takes four or five bits, and more for room to spare."""


def grown(array: NDArray[Any], length: int, axis: int = 0) -> NDArray[Any]:
    """The array itself if it is long enough, or else a copy padded with zeros, with room to spare."""
    if array.shape[axis] >= length:
        return array
    shape = list(array.shape)
    shape[axis] = length + length // 2
    longer = np.zeros(shape, array.dtype)
    longer[tuple(map(slice, array.shape))] = array
    return longer


class Incidence:
    """A growing, numbered list of patterns. A *column* here is any of `effects`. Spare room holds zeros."""

    def __init__(self, model: Model, effects: Effects) -> None:
        self._model, self._effects = model, effects
        columns = len(effects.capacity)
        self.rules: list[CodedPattern] = []
        self.number: dict[CodedPattern, int] = {}
        self.supports = self.bodies = np.zeros((columns, 1), dtype=np.uint64)
        """Bit r of `supports[c]` says that column c takes a supporter from pattern r.

        In `bodies` it says that c takes a row that holds r's body. Without heads the two are one array.
        """
        if model.has_heads:
            self.bodies = self.supports.copy()
        sides = len(effects.sides(EVERY_ROW)) if model.has_heads else 1
        self.sides: Words = np.zeros((WORD, sides, -(-columns // WORD)), dtype=np.uint64)
        """Bit c of `sides[r, s]` says that c is on side s of pattern r."""
        self.counts: Ints = np.zeros((WORD, 2), dtype=np.int64)
        """Each pattern's supporters and opponents in D."""

    def __len__(self) -> int:
        return len(self.rules)

    @property
    def most_rules(self) -> int:
        """How many patterns fit in the memory that the matrices may take."""
        # Without heads, a cell takes only two bits.
        return MAX_CELLS * (1 if self._model.has_heads else 2) // (len(self.supports) + 1)

    def add(self, rules: Iterable[CodedPattern], deadline: Deadline) -> None:
        new = [rule for rule in dict.fromkeys(rules) if rule not in self.number]
        total = len(self.rules) + len(new)
        _, sides, words = self.sides.shape
        self.supports = grown(self.supports, -(-total // WORD), axis=1)
        self.bodies = grown(self.bodies, -(-total // WORD), axis=1) if sides > 1 else self.supports
        self.counts, self.sides = grown(self.counts, total), grown(self.sides, total)
        while new:
            deadline.check()
            first = len(self.rules)
            # A batch ends with a word of `supports`, so that it is transposed in one piece.
            batch, new = new[: WORD - first % WORD], new[WORD - first % WORD :]
            places = slice(first, first + len(batch))
            self.number.update(zip(batch, range(first, places.stop), strict=True))
            self.rules += batch
            self.counts[places] = [self._model.edit.counts(rule) for rule in batch]
            self.sides[places] = [self._effects.sides(rule)[:sides, :words] for rule in batch]
            self._transpose(self.sides[places, LOSES_SUPPORTER], first, self.supports)
            if sides > 1:
                # A supporter that becomes an opponent keeps the body. It is on two sides, which cancel.
                self._transpose(np.bitwise_xor.reduce(self.sides[places], axis=1), first, self.bodies)

    def _transpose(self, sets: Words, first: int, matrix: Words) -> None:
        """Writes the bit sets of patterns `first` onwards into `matrix`, which has a line for each column.

        Each square of 64 by 64 bits is transposed by swapping ever smaller blocks.
        """
        squares = np.zeros((WORD, sets.shape[1]), dtype=np.uint64)
        squares[first % WORD :][: len(sets)] = sets
        for width in (32, 16, 8, 4, 2, 1):
            low, high = squares.reshape(WORD // width // 2, 2, width, sets.shape[1]).swapaxes(0, 1)
            differing = (low >> np.uint64(width) ^ high) & np.uint64((2**WORD - 1) // (2**width + 1))
            high ^= differing
            low ^= differing << np.uint64(width)
        matrix[:, first // WORD] |= squares.T.ravel()[: len(matrix)]
