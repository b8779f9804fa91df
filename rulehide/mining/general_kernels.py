"""The walk of `mining.general`, one rule at a time, for compiling. Searches mine thousands of releases."""

import numpy as np

from rulehide.compiling import ONE, Fields, IntMatrix, Ints, ShortMatrix, WordMatrix, Words, bit_count

FINISHED, PAUSED, OUT_OF_ROOM = range(3)
LABEL, DEPTH, FOUND, WORK = range(4)
ITEM, SUPPORT, OPPONENTS, SET = range(4)
FIRST, END, NEXT = range(3)


class Walk(Fields):
    """A distinct row has a bit for each binary digit of its count. A word has one class and one digit."""

    support: int
    per_supporter: int
    per_opponent: int
    max_length: int
    items: Ints
    """The conditions that could be frequent. `sets` begins with their rows."""
    sets: WordMatrix
    digits: Ints
    class_start: Ints
    """The first word of each class, and last the number of words."""
    options: IntMatrix
    """A stack of families: the rules that add one condition to a stem, and may be extended."""
    families: IntMatrix
    unavoidable: WordMatrix
    """For each family, the rows that meet all of the options visited so far."""
    found: IntMatrix
    """Each general rule's class, length and conditions, as places in `items`."""
    found_counts: IntMatrix
    signatures: Words
    marks: Ints
    state: Ints


def lay_out(walk: Walk, cells: ShortMatrix, labels: Ints, counts: Ints, next_bit: IntMatrix) -> None:
    """Fills in the conditions' sets. `cells` are places in `items` or -1. `next_bit` is by class, digit."""
    for distinct_row in range(len(counts)):
        digit = 0
        while counts[distinct_row] >> digit:
            if counts[distinct_row] >> digit & 1:
                bit = next_bit[labels[distinct_row], digit]
                next_bit[labels[distinct_row], digit] += 1
                for column in range(cells.shape[1]):
                    if cells[distinct_row, column] >= 0:
                        walk.sets[cells[distinct_row, column], bit >> 6] |= ONE << np.uint64(bit & 63)
            digit += 1


def _intersect(walk: Walk, left: Words, right: Words, both: Words, start: int, end: int) -> int:
    rows = 0
    for word in range(np.uint64(start), np.uint64(end)):
        both[word] = left[word] & right[word]
        rows += bit_count(both[word]) << walk.digits[word]
    walk.state[WORK] += 4 + (end - start) // 2
    return rows


def _opponents(walk: Walk, left: Words, right: Words, both: Words) -> int:
    start, label = walk.class_start, walk.state[LABEL]
    before = _intersect(walk, left, right, both, start[0], start[label])
    return before + _intersect(walk, left, right, both, start[label + 1], start[len(start) - 1])


def _report(walk: Walk, depth: int, last: int) -> None:
    """Keeps the interesting rule in hand unless it contains another. Its subsets have all been visited."""
    new, found = walk.state[FOUND], walk.found
    found[new, 0], found[new, 1], signature = walk.state[LABEL], depth + 1, np.uint64(0)
    for at in range(depth + 1):
        item = last if at == depth else walk.options[walk.families[at, NEXT] - 1, ITEM]
        found[new, 2 + at], walk.marks[item] = item, 1
        signature |= ONE << np.uint64(item & 63)
    is_general, old = True, new - 1
    while is_general and old >= 0 and found[old, 0] == found[new, 0]:
        if not walk.signatures[old] & ~signature:
            shared = 0
            for at in range(found[old, 1]):
                shared += walk.marks[found[old, 2 + at]]
            is_general = shared < found[old, 1]
        old -= 1
    for at in range(depth + 1):
        walk.marks[found[new, 2 + at]] = 0
    walk.signatures[new] = signature
    walk.state[FOUND] += is_general
    walk.state[WORK] += new - old


def _consider(walk: Walk, depth: int, item: int, support: int, opponents: int, place: int) -> None:
    """Reports a frequent rule, or files it in the family at `depth`, by falling opponents."""
    if support * walk.per_supporter >= opponents * walk.per_opponent:
        walk.found_counts[walk.state[FOUND], 0], walk.found_counts[walk.state[FOUND], 1] = support, opponents
        _report(walk, depth, item)
        return
    options, at = walk.options, walk.families[depth, END]
    walk.families[depth, END] += 1
    while at > walk.families[depth, FIRST] and options[at - 1, OPPONENTS] < opponents:
        for field in range(4):
            options[at, field] = options[at - 1, field]
        at -= 1
    options[at, ITEM], options[at, SUPPORT], options[at, OPPONENTS], options[at, SET] = (
        item,
        support,
        opponents,
        place,
    )


def _open_family(walk: Walk, depth: int, first: int) -> None:
    walk.families[depth, FIRST] = walk.families[depth, END] = walk.families[depth, NEXT] = first
    walk.state[DEPTH] = depth
    for word in range(walk.unavoidable.shape[1]):
        walk.unavoidable[depth, word] = ~np.uint64(0)


def advance(walk: Walk, work_limit: int) -> int:
    """Walks on from `state`. The prunings are (M1) to (M3) in models/reductions.md."""
    state, families, options, sets, singles = (
        walk.state,
        walk.families,
        walk.options,
        walk.sets,
        len(walk.items),
    )
    while state[WORK] < work_limit:
        depth = state[DEPTH]
        if state[FOUND] + singles >= len(walk.found) or depth + 2 >= len(families):
            return OUT_OF_ROOM
        if depth < 0:
            state[LABEL] += 1
            if state[LABEL] == len(walk.class_start) - 1:
                return FINISHED
        start, end = walk.class_start[state[LABEL]], walk.class_start[state[LABEL] + 1]
        if depth < 0:
            _open_family(walk, depth + 1, 0)
            for item in range(singles):
                support = _intersect(walk, sets[item], sets[item], sets[item], start, end)
                if support >= walk.support:
                    opponents = _opponents(walk, sets[item], sets[item], sets[item])
                    _consider(walk, depth + 1, item, support, opponents, item)
            continue
        at = families[depth, NEXT]
        if at == families[depth, END] or depth + 1 == walk.max_length:
            state[DEPTH] -= 1
            continue
        families[depth, NEXT] += 1
        own, unavoidable = sets[options[at, SET]], walk.unavoidable[depth]
        fewest = _opponents(walk, own, unavoidable, unavoidable)
        if options[at, SUPPORT] * walk.per_supporter < fewest * walk.per_opponent:
            continue
        if 2 * singles + families[depth, END] >= len(sets):
            return OUT_OF_ROOM
        _open_family(walk, depth + 1, families[depth, END])
        for sibling in range(families[depth, FIRST], at):
            place, other = singles + families[depth + 1, END], sets[options[sibling, SET]]
            support = _intersect(walk, own, other, sets[place], start, end)
            if support >= walk.support:
                opponents = _opponents(walk, own, other, sets[place])
                if opponents < options[at, OPPONENTS]:
                    _consider(walk, depth + 1, options[sibling, ITEM], support, opponents, place)
    return PAUSED


ENTRIES = (lay_out, advance)
INLINED = (_intersect, _opponents, _open_family)
