"""A small copy of the linear program, for a question that is about few patterns.

Columns that those patterns cannot tell apart become one, and so do kinds that are left with the same columns.
They are compared by a hash, which need not be right: a conflict counts only once it is checked on the whole
program (C1).
"""

import numpy as np

from rulehide.compiling import ONE, Fields, IntMatrix, Ints, bit_count, lowest_bit
from rulehide.search.cores.simplex import (
    DENSE_WORD,
    KINDS,
    LEAST,
    LISTED,
    NOT_LINEAR,
    SUBJECT,
    System,
    threshold_column,
    words,
)

MOST_PATTERNS = 256
"""More patterns than these tell nearly all columns apart."""
PATTERNS, WORK_DONE = range(2)
"""The places in `Merger.state`."""


class Merger(Fields):
    """The patterns of one question, and room for the working."""

    state: Ints
    patterns: Ints
    """The number in the whole program of each pattern in the small one."""
    places: Ints
    """The inverse of `patterns`, plus one, so that 0 means that a pattern is left out."""
    salts: IntMatrix
    """A random number for each side of each pattern."""
    signatures: Ints
    """For each column, the exclusive or of the salts of the sides that it is on."""
    examples: Ints
    """For each merged column, the column that stands for it."""
    hashes: IntMatrix
    tables: IntMatrix
    """The hash of each merged column and an open hash table of those; and the same for merged kinds."""


def forget(merger: Merger) -> None:
    """Starts a new question."""
    for at in range(min(merger.state[PATTERNS], MOST_PATTERNS)):
        merger.places[merger.patterns[at]] = 0
    merger.state[PATTERNS] = merger.state[WORK_DONE] = 0


def include(merger: Merger, subject: int) -> None:
    """Adds a subject to the question, if it is a pattern."""
    if subject >= 0 and not merger.places[subject]:
        merger.state[PATTERNS] += 1
        if merger.state[PATTERNS] <= MOST_PATTERNS:
            merger.patterns[merger.state[PATTERNS] - 1] = subject
            merger.places[subject] = merger.state[PATTERNS]


def merge(whole: System, merger: Merger, small: System, variables: int) -> bool:
    """Fills `small`, in which no other pattern has an inequality. False if too few columns merge."""
    if merger.state[PATTERNS] > MOST_PATTERNS:
        return False
    _sign(whole, merger)
    if not (_merge_kinds(whole, merger, small) if whole.shape[KINDS] else _merge_rows(whole, merger, small)):
        return False
    for column in range(small.shape[LISTED]):
        example = merger.examples[column]
        small.costs[column], small.sizes[column] = whole.costs[example], whole.sizes[example]
    last, example = threshold_column(small), threshold_column(whole)
    small.costs[last], small.capacity[last] = whole.costs[example], whole.capacity[example]
    _copy_patterns(whole, merger, small)
    for at in range(variables):
        subject = whole.forms[at, SUBJECT]
        small.forms[at, SUBJECT] = NOT_LINEAR
        if subject >= 0 and merger.places[subject]:
            for field in range(LEAST + 1):
                small.forms[at, field] = whole.forms[at, field]
            small.forms[at, SUBJECT] = merger.places[subject] - 1
    merger.state[WORK_DONE] += 2 * variables
    return True


def _sign(whole: System, merger: Merger) -> None:
    signatures, work = merger.signatures, 4 * whole.shape[LISTED]
    for column in range(whole.shape[LISTED]):
        signatures[column] = 0
    # The first pattern has no conditions, so it tells no two columns apart.
    for at in range(1, merger.state[PATTERNS]):
        for side in range(whole.sides.shape[1]):
            salt = merger.salts[at, side]
            for word in range(words(whole)):
                bits = whole.sides[merger.patterns[at], side, word]
                if bit_count(bits) > DENSE_WORD:
                    for bit in range(64):
                        signatures[np.uint64(word * 64 + bit)] ^= salt if bits >> np.uint64(bit) & ONE else 0
                    work += DENSE_WORD
                    continue
                while bits:
                    signatures[word * 64 + lowest_bit(bits)] ^= salt
                    bits &= bits - ONE
                    work += 1
            work += words(whole)
    merger.state[WORK_DONE] += work


def _cleared(table: Ints, entries: int) -> int:
    """Clears enough of a hash table for so many entries, and gives the mask of its places."""
    size = 2
    while size < 2 * entries and size < len(table):
        size *= 2
    for place in range(size):
        table[place] = 0
    return size - 1


def _number(table: Ints, mask: int, hashes: Ints, hashed: int, new: int) -> int:
    """The number that the table has for this hash. If it has none, the hash gets the number `new`."""
    place = hashed >> 32 & mask
    while table[place]:
        if hashes[table[place] - 1] == hashed:
            return int(table[place] - 1)
        place = place + 1 & mask
    table[place], hashes[new] = new + 1, hashed
    return new


def _merge_rows(whole: System, merger: Merger, small: System) -> bool:
    table, hashes, count = merger.tables[0], merger.hashes[0], 0
    mask = _cleared(table, len(merger.examples))
    for column in range(whole.shape[LISTED]):
        if count == len(merger.examples):
            return False
        merged = _number(table, mask, hashes, merger.signatures[column], count)
        if merged == count:
            merger.examples[count], small.capacity[count] = column, 0.0
            count += 1
        small.capacity[merged] += whole.capacity[column]
    small.shape[LISTED] = count
    return True


def _merge_kinds(whole: System, merger: Merger, small: System) -> bool:
    """Of a kind's columns with the same effects, the one that removes least stays."""
    table, hashes, examples = merger.tables[0], merger.hashes[0], merger.examples
    count = kinds = 0
    kind_mask = _cleared(merger.tables[1], whole.shape[KINDS])
    for kind in range(whole.shape[KINDS]):
        start, end, first = whole.kind_starts[kind], whole.kind_starts[kind + 1], count
        mask = _cleared(table, end - start)
        for column in range(start, end):
            if count == len(examples):
                return False
            merged = _number(table, mask, hashes, merger.signatures[column], count)
            if merged == count or whole.sizes[column] < whole.sizes[examples[merged]]:
                examples[merged] = column
                count += merged == count
        hashed = 0
        for merged in range(first, count):
            hashed += (hashes[merged] + np.int64(whole.sizes[examples[merged]])) * (hashes[merged] >> 7 | 1)
        if count > first:
            same = _number(merger.tables[1], kind_mask, merger.hashes[1], hashed, kinds)
            if same == kinds:
                small.kind_starts[kinds], small.capacity[first] = first, 0.0
                kinds += 1
            else:
                count = first
            small.capacity[small.kind_starts[same]] += whole.capacity[start]
    small.shape[LISTED], small.shape[KINDS], small.kind_starts[kinds] = count, kinds, count
    for kind in range(kinds):
        copies, empty = small.capacity[small.kind_starts[kind]], count + kind
        for column in range(small.kind_starts[kind], small.kind_starts[kind + 1]):
            small.kinds[column], small.capacity[column] = kind, copies
        small.kinds[empty], small.capacity[empty] = kind, copies
        small.costs[empty] = small.sizes[empty] = 0.0
    return True


def _copy_patterns(whole: System, merger: Merger, small: System) -> None:
    """Writes the bit matrices, as `Incidence` lays them out."""
    patterns, sides = merger.state[PATTERNS], whole.sides.shape[1]
    for column in range(small.shape[LISTED]):
        for word in range(small.supports.shape[1]):
            small.supports[column, word] = small.bodies[column, word] = 0
    for at in range(patterns):
        pattern, own_bit = merger.patterns[at], np.uint64(at & 63)
        small.counts[at, 0], small.counts[at, 1] = whole.counts[pattern, 0], whole.counts[pattern, 1]
        for side in range(sides):
            for word in range(words(small)):
                small.sides[at, side, word] = 0
            for column in range(small.shape[LISTED]):
                example = merger.examples[column]
                bit = whole.sides[pattern, side, example >> 6] >> np.uint64(example & 63) & ONE
                small.sides[at, side, column >> 6] |= bit << np.uint64(column & 63)
                small.bodies[column, at >> 6] ^= bit << own_bit
                if side == 0:
                    small.supports[column, at >> 6] |= bit << own_bit
    merger.state[WORK_DONE] += 3 * patterns * sides * small.shape[LISTED]


INLINED = (include, _number)
