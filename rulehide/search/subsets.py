"""Shrinks a set that conflicts to one in which every member is needed."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Member = TypeVar("Member")


def minimal_conflict(members: Sequence[Member], conflicts: Callable[[list[Member]], bool]) -> list[Member]:
    """A part of `members` that still conflicts, and from which none can be dropped. Earlier ones are
    preferred.

    Members are dropped from the end, in blocks that double while the rest conflict, and halve when they do
    not.
    """
    untested, needed = list(members), list[Member]()
    block = max(1, len(untested) // 2)
    while untested:
        block = min(block, len(untested))
        if conflicts(untested[:-block] + needed):
            del untested[-block:]
            block *= 2
        elif block > 1:
            block //= 2
        else:
            needed.insert(0, untested.pop())
    return needed
