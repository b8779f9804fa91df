"""Names for the array types in use, and what numpy lacks for them."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Words = NDArray[np.uint64]


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """The numbers from each start, as many as its size, in one array."""
    return np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())


class Lists(NamedTuple):
    """Lists of numbers, end to end. List i is `members[starts[i] : starts[i + 1]]`."""

    starts: Ints
    members: Ints

    @classmethod
    def of(cls, owners: Ints, members: Ints, lists: int) -> Lists:
        """`owners` ascend, and say which list each member is in."""
        return cls(np.append(0, np.cumsum(np.bincount(owners, minlength=lists))), members.astype(np.int64))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.starts) - 1), self.sizes)

    def at(self, place: int) -> Ints:
        return self.members[self.starts[place] : self.starts[place + 1]]

    def tolist(self) -> list[list[int]]:
        members = self.members.tolist()
        return [members[start:end] for start, end in pairwise(self.starts.tolist())]

    def take(self, places: Ints) -> Lists:
        sizes = self.starts[places + 1] - self.starts[places]
        return Lists(np.append(0, np.cumsum(sizes)), self.members[ranges(self.starts[places], sizes)])

    def then(self, more: Lists) -> Lists:
        starts = np.append(self.starts, more.starts[1:] + self.starts[-1])
        return Lists(starts, np.append(self.members, more.members))

    def only(self, chosen: Bools) -> Lists:
        """With just the members that are marked."""
        return Lists(np.append(0, np.cumsum(chosen))[self.starts], self.members[chosen])

    def inverse(self, lists: int) -> Lists:
        """For each number, the lists that have it, ascending."""
        order = np.argsort(self.members.astype(np.min_scalar_type(lists)), kind="stable")
        return Lists.of(self.members[order], self.owners[order], lists)

    def distinct(self) -> tuple[Ints, Ints]:
        """A number for each list, the same for equal ones; and the first list with each number."""
        rng = np.random.default_rng(0)
        while True:
            words = rng.integers(2**64, size=self.members.max(initial=0) + 1, dtype=np.uint64)
            keys = np.diff(np.append(np.uint64(0), np.cumsum(words[self.members]))[self.starts])
            _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
            # Equal sums of random words only suggest equal lists.
            if all(map(np.array_equal, self.take(firsts[numbers]), self)):
                order = np.argsort(firsts)
                return np.argsort(order)[numbers], firsts[order]
