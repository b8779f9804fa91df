"""A dual simplex method for a few dense inequalities over very many bounded columns.

The columns are the edit's, and last how far the support threshold's count has fallen. The basis holds only
the tight inequalities, and the ratio test passes every bound that it can (the long-step rule). No
coefficient is stored: they all follow from the bit sets of the patterns.

When items are removed, each kind of transaction also gets a column that takes nothing, so that its columns
add up to its copies. That equation is a generalised upper bound, and stays out of the basis: one *key*
column of each kind takes whatever the others leave. A column's coefficients, price and reduced cost then
count from those of its key, and the long step changes keys.

Nothing here has to be exact. A conflict counts only once `margin` has checked it (C1).
"""

import math

import numpy as np

from rulehide.compiling import (
    ONE,
    Fields,
    FloatMatrix,
    Floats,
    IntMatrix,
    Ints,
    WordCube,
    WordMatrix,
    Words,
    bit_count,
    lowest_bit,
)

TOLERANCE = 1e-6
LEAST_PIVOT = 1e-8
PIVOTS_BETWEEN_RESETS = 20_000
EXACT_FLOATS = 2.0**52
EPSILON = float(np.finfo(float).eps)

FEASIBLE, INFEASIBLE, PAUSED, FAILED = range(4)
SUBJECT, PER_SUPPORTER, PER_OPPONENT, PER_KEPT, PER_THRESHOLD, LEAST = range(6)
"""The columns of `forms`. A *subject* is what an inequality counts.

It is a pattern's number, NOT_LINEAR, or FIRST_COLUMN minus a column. The supporters of a column are its
copies that are left unused.
"""
NOT_LINEAR, FIRST_COLUMN = -1, -2
LISTED, KINDS = range(2)
"""The places in `System.shape`: the edit's columns, and the kinds. The kinds' empty columns come next."""
SHARED = -1
"""In `Basis.reached`, a kind that has a basic column beside its key, and so cannot change its key."""
SIZE, PIVOTS, WORK, RAY_SIZE, IS_NEW_SEARCH, FOLLOWED, ENTRIES_FOLLOWED = range(7)
"""The places in `Basis.state`. SIZE is the number of tight inequalities, and so of basic columns.

The last two count the patterns that are followed, and their coefficients.
"""
DENSE_WORD = 12
"""With more bits set, vector instructions pass over a whole word sooner than a loop over its bits."""


class System(Fields):
    """The linear program. `Columns` and `Incidence` explain the fields that they share with it.

    Literal 2v says that the inequality of variable v holds, and 2v + 1 that it fails.
    """

    size: int
    """The rows, or items, of D."""
    bulk: int
    """The larger of `size` and what all columns at once would remove. It bounds the size of any sum."""
    threshold: int
    """The support threshold's count in D if it is a share, and else 1."""
    shape: Ints
    """How much of the arrays is in use, since merging.py fills the same arrays for many systems."""
    capacity: Floats
    costs: Floats
    sizes: Floats
    copies: Floats
    kinds: Ints
    kind_starts: Ints
    """Each column's kind, and where each kind's listed columns start. There are no kinds when rows go."""
    supports: WordMatrix
    bodies: WordMatrix
    sides: WordCube
    counts: IntMatrix
    forms: IntMatrix
    scales: FloatMatrix
    """For each variable: one over its largest coefficient, and one over the norm of its coefficients."""
    truth: Ints
    """For each literal: 1 when it is asserted, -1 when its negation is, and else 0."""


class Basis(Fields):
    """A point, the basis that defines it, and from `prices` on, room for the working of one pivot."""

    point: Floats
    reduced_costs: Floats
    direction: Floats
    """1 for a column at zero, -1 for one at its capacity, and 0 for a basic one or a key."""
    tight: Ints
    """The literals whose inequalities are the rows of the basis."""
    duals: Floats
    columns: Ints
    """The basic columns."""
    inverse: FloatMatrix
    counts: FloatMatrix
    """The supporters and opponents, at the point, of the rules in `followed`."""
    followed: Words
    """A bit for each rule whose counts are kept up to date. Most rules are never asked about."""
    removed: Floats
    """The amount removed, as an array of one."""
    keys: Ints
    """The key column of each kind."""
    state: Ints
    prices: Floats
    row: Floats
    column: Floats
    ray: Floats
    ray_literals: Ints
    breakpoints: Ints
    ratios: Floats
    flipped: WordMatrix
    """Bit sets of the columns that rise by one, and of those that fall by one."""
    reached: Ints
    """For each kind, the column that is cheapest at the length that the dual step has reached."""
    candidates: Ints
    distances: Floats


def threshold_column(system: System) -> int:
    """The last column."""
    return int(system.shape[LISTED] + system.shape[KINDS])


def words(system: System) -> int:
    """The words in a bit set of the listed columns."""
    return int(system.shape[LISTED] + 63 >> 6)


def reset(system: System, basis: Basis) -> None:
    """Back to the whole table."""
    for column in range(threshold_column(system) + 1):
        basis.point[column], basis.direction[column] = 0.0, 1.0
        basis.reduced_costs[column] = system.costs[column]
    _follow_none(basis)
    for kind in range(system.shape[KINDS]):
        empty = basis.keys[kind] = system.shape[LISTED] + kind
        basis.point[empty], basis.direction[empty] = system.capacity[empty], 0.0
    basis.removed[0] = basis.state[SIZE] = basis.state[PIVOTS] = 0
    basis.state[WORK] += threshold_column(system)


def _follow_none(basis: Basis) -> None:
    for word in range(len(basis.followed)):
        basis.followed[word] = 0
    basis.state[FOLLOWED] = basis.state[ENTRIES_FOLLOWED] = 0


def is_followed(basis: Basis, subject: int) -> bool:
    return subject < 0 or bool(basis.followed[subject >> 6] >> np.uint64(subject & 63) & ONE)


def _entries(system: System, rule: int, side: int) -> int:
    """About the work of a pass over the columns on one side of a pattern."""
    return int(
        words(system)
        + min(system.shape[LISTED], system.counts[rule, side] * system.bulk // max(1, system.size))
    )


def follow(system: System, basis: Basis, rule: int) -> None:
    """Counts the rule at the point, and keeps its counts up to date from now on."""
    basis.followed[rule >> 6] |= ONE << np.uint64(rule & 63)
    basis.state[FOLLOWED] += 1
    basis.state[ENTRIES_FOLLOWED] += _entries(system, rule, 0) + _entries(system, rule, 1)
    basis.counts[rule, 0], basis.counts[rule, 1] = system.counts[rule, 0], system.counts[rule, 1]
    for side in range(system.sides.shape[1]):
        gone = 0.0
        for word in range(words(system) if basis.removed[0] else 0):
            bits = system.sides[rule, side, word]
            while bits:
                gone += basis.point[word * 64 + lowest_bit(bits)]
                bits &= bits - ONE
        basis.counts[rule, min(side, 1)] -= gone if side < 2 else -gone
    basis.state[WORK] += _entries(system, rule, 0) if basis.removed[0] else 5


def count(system: System, basis: Basis, subject: int, side: int) -> float:
    """The subject's supporters at the point for side 0, and its opponents for side 1."""
    if subject >= 0:
        return float(basis.counts[subject, side])
    column = FIRST_COLUMN - subject
    return float((system.copies[column] - basis.point[column]) * (1 - side))


def slack(system: System, basis: Basis, literal: int) -> float:
    """By how much the literal's inequality holds at the point, unscaled."""
    at, forms = literal >> 1, system.forms
    total = (
        forms[at, PER_SUPPORTER] * count(system, basis, forms[at, SUBJECT], 0)
        + forms[at, PER_OPPONENT] * count(system, basis, forms[at, SUBJECT], 1)
        + forms[at, PER_KEPT] * (system.size - basis.removed[0])
        + forms[at, PER_THRESHOLD] * (system.threshold - basis.point[threshold_column(system)])
        - forms[at, LEAST]
    )
    return float(-total - 1 if literal & 1 else total)


def _factor(system: System, at: int, side: int) -> int:
    """The slack that a variable's inequality loses by a column on this side of its pattern."""
    return int(system.forms[at, PER_SUPPORTER + side] if side < 2 else -system.forms[at, PER_OPPONENT])


def _usage(system: System, at: int, column: int) -> float:
    """The slack that a variable's inequality loses when the column alone rises by one."""
    forms, subject = system.forms, system.forms[at, SUBJECT]
    if column >= system.shape[LISTED]:
        return float(forms[at, PER_THRESHOLD] * (column == threshold_column(system)))
    usage = forms[at, PER_KEPT] * system.sizes[column]
    if subject < 0:
        return float(usage + forms[at, PER_SUPPORTER] * (column == FIRST_COLUMN - subject))
    word, bit = column >> 6, np.uint64(column & 63)
    for side in range(system.sides.shape[1]):
        usage += _factor(system, at, side) * np.int64(system.sides[subject, side, word] >> bit & ONE)
    return float(usage)


def _coefficient(system: System, basis: Basis, literal: int, column: int) -> float:
    """The scaled slack that the literal loses when the column rises by one, and its key falls by one."""
    usage = _usage(system, literal >> 1, column)
    if system.shape[KINDS]:
        usage -= _usage(system, literal >> 1, basis.keys[system.kinds[column]])
    return float(usage * system.scales[literal >> 1, 0] * (1 - 2 * (literal & 1)))


def _price(system: System, basis: Basis, size: int) -> None:
    """Sets `prices` to the sum of the unscaled coefficients of `ray_literals`, weighted by `ray`."""
    forms, prices, last = system.forms, basis.prices, threshold_column(system)
    per_kept = per_threshold = 0.0
    for place in range(size):
        literal = basis.ray_literals[place]
        per_kept += basis.ray[place] * (1 - 2 * (literal & 1)) * forms[literal >> 1, PER_KEPT]
        per_threshold += basis.ray[place] * (1 - 2 * (literal & 1)) * forms[literal >> 1, PER_THRESHOLD]
    for column in range(last):
        prices[column] = per_kept * system.sizes[column]
    prices[last] = per_threshold
    work = last
    for place in range(size):
        literal = basis.ray_literals[place]
        subject = forms[literal >> 1, SUBJECT]
        for side in range(system.sides.shape[1]):
            amount = basis.ray[place] * (1 - 2 * (literal & 1)) * _factor(system, literal >> 1, side)
            if amount == 0:
                continue
            if subject < 0:
                prices[FIRST_COLUMN - subject] += amount
                continue
            work += min(_entries(system, subject, side & 1), DENSE_WORD * words(system))
            for word in range(words(system)):
                bits = system.sides[subject, side, word]
                if bit_count(bits) > DENSE_WORD:
                    for bit in range(64):
                        prices[np.uint64(word * 64 + bit)] += amount if bits >> np.uint64(bit) & ONE else 0.0
                    continue
                while bits:
                    prices[word * 64 + lowest_bit(bits)] += amount
                    bits &= bits - ONE
    basis.state[WORK] += work


def _shift(system: System, basis: Basis, column: int, amount: float) -> None:
    """Raises one column by `amount`, and updates the counts that are followed."""
    basis.point[column] += amount
    if column >= system.shape[LISTED] or amount == 0:
        return
    basis.removed[0] += amount * system.sizes[column]
    work = length = min(len(basis.followed), system.supports.shape[1])
    for word in range(length):
        supports = system.supports[column, word] & basis.followed[word]
        bodies = system.bodies[column, word] & basis.followed[word]
        bits, turned = supports | bodies, supports & ~bodies
        while bits:
            bit = lowest_bit(bits)
            bits &= bits - ONE
            basis.counts[word * 64 + bit, np.int64(~supports >> np.uint64(bit) & ONE)] -= amount
            work += 2
        while turned:
            basis.counts[word * 64 + lowest_bit(turned), 1] += amount
            turned &= turned - ONE
    basis.state[WORK] += work


def _move(system: System, basis: Basis, column: int, amount: float) -> None:
    """Raises one column by `amount`, which its key gives up."""
    _shift(system, basis, column, amount)
    if system.shape[KINDS]:
        _shift(system, basis, basis.keys[system.kinds[column]], -amount)


def _flip(system: System, basis: Basis) -> None:
    """Puts each column at the bound that its reduced cost asks for.

    When many single rows change, it is quicker to count them in each pattern's bit sets than to shift each.
    """
    flips = 0
    for column in range(threshold_column(system) + 1):
        if basis.direction[column] * basis.reduced_costs[column] < 0:
            basis.direction[column] = -basis.direction[column]
            basis.breakpoints[flips] = column
            flips += 1
    basis.state[WORK] += threshold_column(system)
    listed, counting = system.shape[LISTED], basis.state[FOLLOWED] * system.sides.shape[1] * words(system)
    is_counted = flips * (2 * basis.state[ENTRIES_FOLLOWED] // (listed + 1) + len(basis.followed)) > counting
    for word in range(words(system) if is_counted else 0):
        basis.flipped[0, word] = basis.flipped[1, word] = 0
    for at in range(flips):
        column = basis.breakpoints[at]
        amount = -basis.direction[column] * system.capacity[column]
        if is_counted and column < listed and system.capacity[column] == 1:
            basis.point[column] += amount
            basis.removed[0] += amount
            basis.flipped[np.int64(amount < 0), column >> 6] |= ONE << np.uint64(column & 63)
        else:
            _shift(system, basis, column, amount)
    if is_counted:
        _count_flipped(system, basis)
        basis.state[WORK] += counting // 2


def _count_flipped(system: System, basis: Basis) -> None:
    for lot in range(len(basis.followed)):
        rules = basis.followed[lot]
        while rules:
            rule = lot * 64 + lowest_bit(rules)
            rules &= rules - ONE
            for side in range(system.sides.shape[1]):
                gone = 0
                for word in range(words(system)):
                    bits = system.sides[rule, side, word]
                    gone += bit_count(bits & basis.flipped[0, word]) - bit_count(
                        bits & basis.flipped[1, word]
                    )
                basis.counts[rule, side] -= gone


def _settle(system: System, basis: Basis) -> None:
    """After a dual step, puts the columns at their bounds, and makes the tight rows tight again."""
    size = basis.state[SIZE]
    if not system.shape[KINDS]:
        _flip(system, basis)
    for place in range(size):
        basis.row[place] = (
            slack(system, basis, basis.tight[place]) * system.scales[basis.tight[place] >> 1, 0]
        )
    for at in range(size):
        _move(system, basis, basis.columns[at], _dot(basis.inverse[at], basis.row, size))
    basis.state[WORK] += size * size


def _subtract_outer(basis: Basis, size: int, factor: float) -> None:
    """The rank-one update of the inverse, by `basis.column` times `basis.row` times `factor`."""
    for at in range(size):
        amount = basis.column[at] * factor
        for place in range(size):
            basis.inverse[at, place] -= amount * basis.row[place]


def _solve_for_column(system: System, basis: Basis, column: int) -> None:
    """Sets `basis.column` to the inverse times that column's coefficients in the tight rows."""
    size = basis.state[SIZE]
    for place in range(size):
        basis.ray[place] = _coefficient(system, basis, basis.tight[place], column)
    for at in range(size):
        basis.column[at] = _dot(basis.inverse[at], basis.ray, size)


def _shrink(basis: Basis, at: int, place: int) -> None:
    """Takes one column and one tight row out of the basis."""
    size, inverse = basis.state[SIZE], basis.inverse
    for other in range(size):
        basis.column[other], basis.row[other] = inverse[other, place], inverse[at, other]
    _subtract_outer(basis, size, 1 / inverse[at, place])
    last = basis.state[SIZE] = size - 1
    for other in range(size):
        inverse[at, other] = inverse[last, other]
    for other in range(size):
        inverse[other, place] = inverse[other, last]
    basis.columns[at] = basis.columns[last]
    basis.tight[place], basis.duals[place] = basis.tight[last], basis.duals[last]


def _put_at_bound(system: System, basis: Basis, column: int, is_full: bool) -> None:
    basis.direction[column] = -1.0 if is_full else 1.0
    _move(system, basis, column, system.capacity[column] * is_full - basis.point[column])
    basis.point[column] = system.capacity[column] * is_full


def _count_from(system: System, values: Floats, kind: int, key: int) -> None:
    """Subtracts the value of `key` from those of all the kind's columns."""
    value = values[key]
    for column in range(system.kind_starts[kind], system.kind_starts[kind + 1]):
        values[column] -= value
    values[system.shape[LISTED] + kind] -= value


def _change_key(system: System, basis: Basis, kind: int, column: int) -> None:
    """Gives all the copies of a kind to this column. The kind must have no basic column."""
    old = basis.keys[kind]
    _move(system, basis, column, basis.point[old])
    basis.keys[kind], basis.direction[old], basis.direction[column] = column, 1.0, 0.0
    _count_from(system, basis.reduced_costs, kind, column)
    _count_from(system, basis.prices, kind, column)


def _swap_key(system: System, basis: Basis, at: int) -> None:
    """Makes a basic column the key of its kind, and the key a basic column. The point stays."""
    size, inverse, kind = basis.state[SIZE], basis.inverse, system.kinds[basis.columns[at]]
    for place in range(size):
        inverse[at, place] = -inverse[at, place]
    for other in range(size):
        if other != at and system.kinds[basis.columns[other]] == kind:
            for place in range(size):
                inverse[at, place] -= inverse[other, place]
    basis.columns[at], basis.keys[kind] = basis.keys[kind], basis.columns[at]


def _reach_keys(system: System, basis: Basis) -> None:
    """Sets `reached` for a step of no length."""
    for kind in range(system.shape[KINDS]):
        basis.reached[kind] = basis.keys[kind]
    for at in range(basis.state[SIZE]):
        basis.reached[system.kinds[basis.columns[at]]] = SHARED


def _choose_keys(system: System, basis: Basis) -> None:
    """Makes each kind's cheapest column its key or, where the key must stay, raises that column's cost."""
    _reach_keys(system, basis)
    for column in range(threshold_column(system)):
        kind, cost = system.kinds[column], basis.reduced_costs[column]
        if basis.reached[kind] == SHARED:
            basis.reduced_costs[column] = max(cost, -cost / 10)
        elif cost < basis.reduced_costs[basis.reached[kind]]:
            basis.reached[kind] = column
    _take_reached(system, basis)


def _take_reached(system: System, basis: Basis) -> None:
    for kind in range(system.shape[KINDS]):
        if basis.reached[kind] != SHARED and basis.reached[kind] != basis.keys[kind]:
            _change_key(system, basis, kind, basis.reached[kind])


def _release(system: System, basis: Basis) -> None:
    """Drops the tight rows that are no longer asserted.

    Only feasibility matters, so within one question the costs shift to keep the point where it is. A new
    question takes up the true costs again, which leads back towards the table.
    """
    before, place = basis.state[SIZE], 0
    while place < basis.state[SIZE]:
        if system.truth[basis.tight[place]] > 0:
            place += 1
            continue
        at = 0
        for other in range(basis.state[SIZE]):
            if abs(basis.inverse[other, place]) > abs(basis.inverse[at, place]):
                at = other
        column = basis.columns[at]
        is_full = not system.shape[KINDS] and 2 * basis.point[column] > system.capacity[column]
        _put_at_bound(system, basis, column, is_full)
        basis.reduced_costs[column] = basis.direction[column] * system.costs[column] / 10
        _shrink(basis, at, place)
    size = basis.state[SIZE]
    if size == before:
        return
    if not basis.state[IS_NEW_SEARCH]:
        _settle(system, basis)
        return
    for place in range(size):
        basis.ray_literals[place] = basis.tight[place]
        basis.ray[place] = basis.duals[place] * system.scales[basis.tight[place] >> 1, 0]
    _price(system, basis, size)
    for column in range(threshold_column(system) + 1):
        basis.reduced_costs[column] = system.costs[column] + basis.prices[column]
    for kind in range(system.shape[KINDS]):
        _count_from(system, basis.reduced_costs, kind, basis.keys[kind])
    for at in range(size):
        basis.reduced_costs[basis.columns[at]] = 0.0
    if system.shape[KINDS]:
        _choose_keys(system, basis)
    _settle(system, basis)


def _list_violated(system: System, basis: Basis, asserted: Ints, length: int) -> None:
    """Partial pricing: splits the literals into lots, and puts each lot's most violated in `candidates`."""
    lots = len(basis.candidates)
    for lot in range(lots):
        basis.candidates[lot], basis.distances[lot] = -1, 0.0
    for place in range(length):
        literal = asserted[place]
        at, subject = literal >> 1, system.forms[literal >> 1, SUBJECT]
        if subject == NOT_LINEAR:
            continue
        if not is_followed(basis, subject):
            follow(system, basis, subject)
        short = -slack(system, basis, literal)
        if (
            short * system.scales[at, 0] > TOLERANCE
            and short * system.scales[at, 1] > basis.distances[at % lots]
        ):
            basis.candidates[at % lots], basis.distances[at % lots] = literal, short * system.scales[at, 1]
    basis.state[WORK] += 4 * length


def _crossing(system: System, basis: Basis, violation: float, longest: float) -> int:
    """The long-step ratio test: the column at which a dual step stops gaining, or -1 if none precedes
    `longest`.
    """
    breakpoints, ratios, prices = basis.breakpoints, basis.ratios, basis.prices
    end = 0
    for column in range(threshold_column(system) + 1):
        rate, cost = -basis.direction[column] * prices[column], abs(basis.reduced_costs[column])
        breakpoints[end] = column
        end += (rate > LEAST_PIVOT) & (cost < longest * rate)
    total = 0.0
    for at in range(end):
        column = breakpoints[at]
        ratios[at] = abs(basis.reduced_costs[column] / prices[column])
        total += abs(prices[column]) * system.capacity[column]
    basis.state[WORK] += threshold_column(system) + 6 * end
    if total < violation - TOLERANCE / 2 or end == 0:
        return -1
    # A weighted quickselect. Most steps are short, so the pivot is a low one of several.
    start = 0
    while True:
        chosen = start
        for at in range(start, end, 1 + (end - start) // 6):
            if ratios[at] < ratios[chosen] and violation < total / 4:
                chosen = at
        pivot, column = ratios[chosen], breakpoints[chosen]
        ratios[chosen], breakpoints[chosen] = ratios[start], breakpoints[start]
        start += 1
        middle, passed = start, 0.0
        for at in range(start, end):
            ratio, other = ratios[at], breakpoints[at]
            if ratio < pivot or (ratio == pivot and at & 1):
                ratios[at], breakpoints[at] = ratios[middle], breakpoints[middle]
                ratios[middle], breakpoints[middle] = ratio, other
                passed += abs(prices[other]) * system.capacity[other]
                middle += 1
        if passed >= violation and middle > start:
            end, total = middle, passed
            continue
        passed += abs(prices[column]) * system.capacity[column]
        if passed >= violation or middle == end:
            return int(column)
        start, violation, total = middle, violation - passed, total - passed


def _next_key(system: System, basis: Basis, kind: int, key: int) -> tuple[float, int]:
    """The length of the dual step at which another column becomes as cheap as `key`, and that column."""
    start, end = system.kind_starts[kind], system.kind_starts[kind + 1]
    price, cost = basis.prices[key], basis.reduced_costs[key]
    found, least, steepest = -1, 1.0, 0.0
    for at in range(start, end + 1):
        column = at if at < end else system.shape[LISTED] + kind
        rate, dearer = price - basis.prices[column], max(0.0, basis.reduced_costs[column] - cost)
        # The ratios are compared without a division, which would take most of the time.
        if (dearer * steepest < least * rate) & (rate > LEAST_PIVOT) and basis.direction[column]:
            found, least, steepest = column, dearer, rate
    basis.state[WORK] += 2 * (end - start) + 10
    return (least / steepest if found >= 0 else math.inf), found


def _sift_down(basis: Basis, at: int, end: int) -> None:
    """Restores the heap of `breakpoints`, which has the least of `ratios` first."""
    ratios, breakpoints = basis.ratios, basis.breakpoints
    ratio, column = ratios[at], breakpoints[at]
    while 2 * at + 1 < end:
        child = 2 * at + 1
        if child + 1 < end and ratios[child + 1] < ratios[child]:
            child += 1
        if ratio <= ratios[child]:
            break
        ratios[at], breakpoints[at] = ratios[child], breakpoints[child]
        at = child
    ratios[at], breakpoints[at] = ratio, column


def _crossing_of_kinds(system: System, basis: Basis, violation: float, longest: float) -> int:
    """Like `_crossing`, but where the step passes a breakpoint, that kind changes its key."""
    ratios, breakpoints, end = basis.ratios, basis.breakpoints, 0
    for kind in range(system.shape[KINDS]):
        _count_from(system, basis.prices, kind, basis.keys[kind])
        ratios[end], breakpoints[end] = _next_key(system, basis, kind, basis.keys[kind])
        end += ratios[end] < longest
    for at in range(end // 2 - 1, -1, -1):
        _sift_down(basis, at, end)
    _reach_keys(system, basis)
    while end and ratios[0] < longest:
        column = breakpoints[0]
        kind = system.kinds[column]
        if basis.reached[kind] != SHARED:
            violation -= (basis.prices[basis.reached[kind]] - basis.prices[column]) * system.capacity[column]
        if basis.reached[kind] == SHARED or violation < TOLERANCE / 2:
            _take_reached(system, basis)
            return int(column)
        basis.reached[kind] = column
        ratios[0], breakpoints[0] = _next_key(system, basis, kind, column)
        _sift_down(basis, 0, end)
    if longest < math.inf:
        _take_reached(system, basis)
    return -1


def _step_duals(system: System, basis: Basis, step: float) -> None:
    for column in range(threshold_column(system) + 1):
        basis.reduced_costs[column] += step * basis.prices[column] * abs(basis.direction[column])


def _express(system: System, basis: Basis, literal: int) -> None:
    """Sets `basis.row` to the weights on the tight rows that match the literal on the basic columns."""
    size = basis.state[SIZE]
    for place in range(size):
        basis.row[place] = 0.0
    for at in range(size):
        coefficient = _coefficient(system, basis, literal, basis.columns[at])
        for place in range(size if coefficient else 0):
            basis.row[place] += coefficient * basis.inverse[at, place]
        basis.state[WORK] += 4 + (size // 3 if coefficient else 0)


def _excess(system: System, basis: Basis, column: int) -> float:
    """By how much the column passes its capacity, or the columns of its kind pass their copies."""
    if system.shape[KINDS]:
        return float(-basis.point[basis.keys[system.kinds[column]]])
    return float(basis.point[column] - system.capacity[column])


def _steepest(system: System, basis: Basis) -> tuple[int, int]:
    """Dual steepest edge: a violated literal, or else the place of a basic column that is out of bounds."""
    size, literal, leaving, steepest, expressed = basis.state[SIZE], -1, -1, 0.0, -1
    for candidate in basis.candidates:
        violation = (
            slack(system, basis, candidate) * system.scales[candidate >> 1, 0] if candidate >= 0 else 0.0
        )
        if violation * violation > steepest:
            _express(system, basis, candidate)
            steepness, expressed = violation * violation / (1 + _dot(basis.row, basis.row, size)), candidate
            # The first is taken in any case, since an inverse that has overflowed gives it no steepness.
            if steepness > steepest or literal < 0:
                literal, steepest = candidate, steepness
    for at in range(size):
        value = basis.point[basis.columns[at]]
        outside = max(-value, _excess(system, basis, basis.columns[at]))
        if outside > TOLERANCE:
            steepness = outside * outside / _dot(basis.inverse[at], basis.inverse[at], size)
            if steepness > steepest or (literal < 0 and leaving < 0):
                literal, leaving, steepest = -1, at, steepness
    if literal >= 0 and literal != expressed:
        _express(system, basis, literal)
    if leaving >= 0 and system.shape[KINDS]:
        column = basis.columns[leaving]
        if _excess(system, basis, column) > -basis.point[column]:
            _swap_key(system, basis, leaving)
    return literal, leaving


def _dot(left: Floats, right: Floats, size: int) -> float:
    """The dot product, in four sums that the processor can work on at once."""
    first = second = third = fourth = 0.0
    for quarter in range(size >> 2):
        first += left[4 * quarter] * right[4 * quarter]
        second += left[4 * quarter + 1] * right[4 * quarter + 1]
        third += left[4 * quarter + 2] * right[4 * quarter + 2]
        fourth += left[4 * quarter + 3] * right[4 * quarter + 3]
    for at in range(size & ~3, size):
        first += left[at] * right[at]
    return (first + second) + (third + fourth)


def _pivot(system: System, basis: Basis, literal: int, leaving: int) -> int:
    """One iteration, for a violated literal or else for the basic column at `leaving`. PAUSED means go on."""
    size, inverse, row = basis.state[SIZE], basis.inverse, basis.row
    gone = basis.columns[leaving]
    is_full = literal < 0 and basis.point[gone] > 0
    if literal >= 0:
        violation = -slack(system, basis, literal) * system.scales[literal >> 1, 0]
        basis.ray_literals[size], basis.ray[size] = literal, system.scales[literal >> 1, 0]
    else:
        violation = basis.point[gone] - system.capacity[gone] if is_full else -basis.point[gone]
        for place in range(size):
            row[place] = inverse[leaving, place] if is_full else -inverse[leaving, place]
    loosened, step = -1, math.inf
    for place in range(size):
        basis.ray_literals[place] = basis.tight[place]
        basis.ray[place] = -row[place] * system.scales[basis.tight[place] >> 1, 0]
        if row[place] > LEAST_PIVOT and basis.duals[place] < step * row[place]:
            loosened, step = place, basis.duals[place] / row[place]
    basis.state[RAY_SIZE] = size + (literal >= 0)
    _price(system, basis, basis.state[RAY_SIZE])
    if system.shape[KINDS]:
        entering = _crossing_of_kinds(system, basis, violation, step)
    else:
        entering = _crossing(system, basis, violation, step)
    if entering >= 0:
        step = abs(basis.reduced_costs[entering] / basis.prices[entering])
    elif loosened < 0:
        return INFEASIBLE
    _step_duals(system, basis, step)
    for place in range(size):
        basis.duals[place] = max(0.0, basis.duals[place] - step * row[place])
    if entering >= 0:
        basis.direction[entering] = basis.reduced_costs[entering] = 0.0
        _solve_for_column(system, basis, entering)
    if literal < 0:
        _put_at_bound(system, basis, gone, is_full)
        basis.reduced_costs[gone] = -step if is_full else step
    # The basis gains a row and a column, swaps a row, swaps a column, or loses one of each.
    if literal >= 0 and entering >= 0:
        pivot = basis.prices[entering]
        for other in range(size + 1):
            inverse[other, size] = inverse[size, other] = 0.0
        basis.column[size] = row[size] = -1.0
        _subtract_outer(basis, size + 1, -1 / pivot)
        basis.columns[size], basis.tight[size], basis.duals[size] = entering, literal, step
        basis.state[SIZE] += 1
    elif literal >= 0:
        for at in range(size):
            basis.column[at] = inverse[at, loosened]
        pivot = row[loosened]
        row[loosened] -= 1
        _subtract_outer(basis, size, 1 / pivot)
        basis.tight[loosened], basis.duals[loosened] = literal, step
    elif entering >= 0:
        for place in range(size):
            row[place] = inverse[leaving, place]
        pivot = basis.column[leaving]
        basis.column[leaving] -= 1
        _subtract_outer(basis, size, 1 / pivot)
        basis.columns[leaving] = entering
    else:
        _shrink(basis, leaving, loosened)
    _settle(system, basis)
    return PAUSED


def _follow_only_tight(system: System, basis: Basis) -> None:
    """Forgets the patterns of earlier questions, since each one that is followed slows every pivot."""
    _follow_none(basis)
    for place in range(basis.state[SIZE]):
        subject = system.forms[basis.tight[place] >> 1, SUBJECT]
        if not is_followed(basis, subject):
            follow(system, basis, subject)


def _is_ruined(system: System, basis: Basis) -> bool:
    """Whether rounding errors have blown the point up. A NaN would pass every test of feasibility."""
    total = abs(basis.removed[0]) + abs(basis.point[threshold_column(system)])
    for at in range(basis.state[SIZE]):
        total += abs(basis.point[basis.columns[at]])
    return not total < EXACT_FLOATS


def solve(system: System, basis: Basis, asserted: Ints, length: int, work_limit: int) -> int:
    """Seeks a point that meets the first `length` asserted literals. When INFEASIBLE, `ray` is set."""
    if basis.state[PIVOTS] > PIVOTS_BETWEEN_RESETS:
        reset(system, basis)
    _release(system, basis)
    if basis.state[IS_NEW_SEARCH] and basis.state[FOLLOWED] > length:
        _follow_only_tight(system, basis)
    basis.state[IS_NEW_SEARCH] = 0
    while not _is_ruined(system, basis):
        if basis.state[WORK] >= work_limit:
            return PAUSED
        _list_violated(system, basis, asserted, length)
        literal, leaving = _steepest(system, basis)
        if literal < 0 and leaving < 0:
            return FEASIBLE
        basis.state[PIVOTS] += 1
        if basis.state[SIZE] + 1 >= len(basis.tight) or basis.state[PIVOTS] > 2 * PIVOTS_BETWEEN_RESETS:
            return FAILED
        if _pivot(system, basis, literal, leaving) == INFEASIBLE:
            return INFEASIBLE
    return FAILED


def _most_gained(system: System, basis: Basis) -> float:
    """The most slack that any point can gain at `prices`."""
    gained, last = 0.0, threshold_column(system)
    for column in range(last if system.shape[KINDS] else 0, last + 1):
        gained += max(0.0, -basis.prices[column]) * system.capacity[column]
    for kind in range(system.shape[KINDS]):
        least = 0.0
        for column in range(system.kind_starts[kind], system.kind_starts[kind + 1]):
            least = min(least, basis.prices[column])
        gained -= least * system.capacity[system.shape[LISTED] + kind]
    return gained


def margin(system: System, basis: Basis, size: int) -> float:
    """(C1) By how much `ray_literals`, added up with the whole weights in `ray`, fail at every point."""
    _price(system, basis, size)
    forms, room, magnitude = system.forms, 0.0, 0.0
    for place in range(size):
        literal = basis.ray_literals[place]
        if not 0 <= basis.ray[place] <= EXACT_FLOATS:
            return 0.0
        at, subject = literal >> 1, forms[literal >> 1, SUBJECT]
        total = (
            forms[at, PER_KEPT] * system.size + forms[at, PER_THRESHOLD] * system.threshold - forms[at, LEAST]
        )
        if subject >= 0:
            total += forms[at, PER_SUPPORTER] * system.counts[subject, 0]
            total += forms[at, PER_OPPONENT] * system.counts[subject, 1]
        else:
            total += forms[at, PER_SUPPORTER] * int(system.copies[FIRST_COLUMN - subject])
        room += basis.ray[place] * (-total - 1 if literal & 1 else total)
        factors = abs(forms[at, 1]) + abs(forms[at, 2]) + abs(forms[at, 3]) + abs(forms[at, 4])
        magnitude += basis.ray[place] * (abs(total) + 1 + factors * float(system.bulk))
    # A bound on the rounding error of the sums, so that the verdict is exact.
    error = 2 * (3 * size + len(basis.prices) + 4) * EPSILON * magnitude if magnitude >= EXACT_FLOATS else 0.0
    return -(room + _most_gained(system, basis)) - error


INLINED = (
    threshold_column,
    words,
    _usage,
    _excess,
    _count_from,
    _next_key,
    _dot,
    is_followed,
    count,
    slack,
    _entries,
    _factor,
    _coefficient,
    _shift,
    _subtract_outer,
    _put_at_bound,
    _step_duals,
    _most_gained,
)
