"""The kernel of a random walk over the removals of one size that meet some inequalities.

A *slot* is one column used on one row. A step proposes to give up a chosen slot for another, and is taken if
every inequality still holds. The proposals are symmetric, so the walk tends to the uniform distribution.
"""

from rulehide.compiling import ONE, Fields, IntMatrix, Ints, SmallInts, WordCube, lowest_bit

FREE = -1


class Swaps(Fields):
    """The slots are sorted so that those with like effects are near each other."""

    column: SmallInts
    row: SmallInts
    """The column and the row of each slot."""
    chosen: Ints
    """The slots that make up the removal."""
    slot_of_row: SmallInts
    """The chosen slot on each row, or FREE."""
    sizes: Ints
    """How much each column removes. Only columns of equal size are swapped."""
    strata: IntMatrix
    """For each column: the first of the slots that hide the same patterns as its own, and their number."""
    sides: WordCube
    """For each column, two bits for each inequality. As a number, they index that one's line of `usage`."""
    usage: IntMatrix
    """For each inequality, the slack that a column uses, by the sides that it is on."""
    slack: Ints


def walk(swaps: Swaps, draws: Ints, first: int, digits: int) -> None:
    """Takes a step for each of `draws`, which are 62 random bits. A slot's number has `digits` bits."""
    at = first
    for step in range(len(draws)):
        draw, old = draws[step], swaps.chosen[at]
        leaving = swaps.column[old]
        # Half the steps propose any slot that hides the same patterns, and the others a slot nearby.
        if draw & 1:
            new = swaps.strata[leaving, 0] + (((draw >> 31) * swaps.strata[leaving, 1]) >> 31)
        else:
            # Every scale of distance is as likely, since tight inequalities allow only near slots.
            new = old ^ ((draw >> 31) & ((2 << ((((draw >> 1) & 1023) * digits) >> 10)) - 1))
        if new < len(swaps.column):
            entering, holder = swaps.column[new], swaps.slot_of_row[swaps.row[new]]
            is_taken = holder > FREE and holder != old
            is_alike = swaps.sizes[entering] == swaps.sizes[leaving]
            if is_alike and not is_taken and _fits(swaps, leaving, entering, 0):
                _fits(swaps, leaving, entering, 1)
                swaps.slot_of_row[swaps.row[old]] = FREE
                swaps.slot_of_row[swaps.row[new]] = new
                swaps.chosen[at] = new
        at = at + 1 if at + 1 < len(swaps.chosen) else 0


def _fits(swaps: Swaps, leaving: int, entering: int, times: int) -> bool:
    """Whether every inequality has the slack for the swap. With `times` 1 it also takes that slack."""
    sides = swaps.sides
    for word in range(sides.shape[1]):
        low_out, high_out = sides[leaving, word, 0], sides[leaving, word, 1]
        low_in, high_in = sides[entering, word, 0], sides[entering, word, 1]
        differing = (low_out ^ low_in) | (high_out ^ high_in)
        while differing:
            at = 64 * word + lowest_bit(differing)
            bit = differing & ~(differing - ONE)
            differing ^= bit
            used = swaps.usage[at, (1 if low_in & bit else 0) + (2 if high_in & bit else 0)]
            used -= swaps.usage[at, (1 if low_out & bit else 0) + (2 if high_out & bit else 0)]
            if used > swaps.slack[at]:
                return False
            swaps.slack[at] -= times * used
    return True


ENTRIES = (walk,)
INLINED = (_fits,)
