"""Column generation, for the kinds of transaction that have too many sets of items to list.

A ray refutes the columns in hand. Pricing seeks, for each such *wide* kind, the set that does best against
that ray. If the ray refutes those too, it is a conflict (I4). Otherwise they become columns.

A wide kind's first columns each take one item, and a set breaks a pattern where one of its items does. So the
bits of those columns say all that pricing needs.
"""

import math

import numpy as np

from rulehide.compiling import ONE, Fields, Floats, IntMatrix, Ints, WordCube, WordMatrix, lowest_bit
from rulehide.search.cores.simplex import (
    PER_KEPT,
    PER_OPPONENT,
    PER_SUPPORTER,
    SUBJECT,
    WORK,
    Basis,
    System,
)

REFUTED, FOUND_COLUMNS, GAVE_UP = range(3)
NODES = 20, 2_000, 200_000
"""For each kind, in each pass. A short search mostly finds columns, and a whole one proves a conflict."""
UNDECIDED, TAKEN, TAKEN_FREELY, LEFT = range(4)
ROUNDING = 1e-9
"""A bound is lowered by this share of the weights, which is far more than its rounding error."""


class Pricer(Fields):
    """The wide kinds, and from `weights` on, room for the search in one of them.

    An *effect* is that a count falls by one, or that an item goes. The ray gives each a weight, and a set of
    items costs the weights of the effects that any of its items has.
    """

    wide: Ints
    room: Ints
    """How many items each wide kind may lose together."""
    generated: WordCube
    """The sets in each wide kind's last columns, as a bit for each of its first."""
    oldest: Ints
    """For each wide kind, the place in `generated` that is filled next."""
    found: WordMatrix
    """For each wide kind, a set that beats its columns, or no bits."""
    is_done: Ints
    least: Floats
    """For each wide kind: whether the least price has been proved, and the least that is known."""
    weights: Floats
    holders: IntMatrix
    sizes: Ints
    """For each effect: its weight, the items that have it, and their number."""
    hits: Ints
    """For each effect, how many of the taken items have it."""
    states: Ints
    gains: Floats
    costs: Floats
    """For each item: whether it is taken; and what it could still gain, and at least cost."""
    path: Ints
    """The items that have been decided, in order."""


def price(system: System, basis: Basis, pricer: Pricer, size: int, margin: float, work_limit: int) -> int:
    """After `simplex.margin` has found that the ray refutes the columns in hand by so much."""
    for at in range(len(pricer.wide)):
        kind, pricer.is_done[at], pricer.least[at] = pricer.wide[at], False, 0.0
        for column in range(system.kind_starts[kind], system.kind_starts[kind + 1]):
            pricer.least[at] = min(pricer.least[at], basis.prices[column])
        for word in range(pricer.found.shape[1]):
            pricer.found[at, word] = 0
    left = len(pricer.wide)
    for nodes in NODES:
        for at in range(len(pricer.wide)):
            if not pricer.is_done[at] and basis.state[WORK] < work_limit:
                before, effects = pricer.least[at], _list_effects(system, basis, pricer, at, size)
                pricer.is_done[at] = _cheapest_set(system, basis, pricer, at, effects, nodes)
                left -= pricer.is_done[at]
                margin -= (before - pricer.least[at]) * system.capacity[system.kind_starts[pricer.wide[at]]]
        if margin <= 0:
            return FOUND_COLUMNS
    return GAVE_UP if left else REFUTED


def _items(system: System, pricer: Pricer, at: int) -> int:
    """How many items the wide kind may lose."""
    kind = pricer.wide[at]
    return int(system.kind_starts[kind + 1] - system.kind_starts[kind] - pricer.generated.shape[1])


def _list_effects(system: System, basis: Basis, pricer: Pricer, at: int, size: int) -> int:
    """Lists the ray's effects that the kind's items can have, and gives their number."""
    first, items = system.kind_starts[pricer.wide[at]], _items(system, pricer, at)
    effects, per_kept = 0, 0.0
    for place in range(size):
        variable, amount = basis.ray_literals[place] >> 1, basis.ray[place]
        amount *= 1 - 2 * (basis.ray_literals[place] & 1)
        rule, per_opponent = system.forms[variable, SUBJECT], system.forms[variable, PER_OPPONENT]
        per_kept += amount * system.forms[variable, PER_KEPT]
        # N is the count of the body less P, so the effects are on P and on the count of the body.
        for is_body in range(2):
            factor = per_opponent if is_body else system.forms[variable, PER_SUPPORTER] - per_opponent
            matrix, holders = system.bodies if is_body else system.supports, 0
            for item in range(items if amount * factor else 0):
                pricer.holders[effects, holders] = item
                holders += bool(matrix[first + item, rule >> 6] >> np.uint64(rule & 63) & ONE)
            pricer.weights[effects], pricer.sizes[effects] = amount * factor, holders
            effects += holders > 0
    for item in range(items if per_kept else 0):
        pricer.weights[effects], pricer.sizes[effects], pricer.holders[effects, 0] = per_kept, 1, item
        effects += 1
    basis.state[WORK] += 2 * size * items
    return effects


def _bounds(pricer: Pricer, items: int, effects: int) -> tuple[float, float]:
    """The price of the taken items, and a lower bound on that of any set that adds undecided ones.

    Each cost is split among the items that could cause it, and each item's part among the gains that it has.
    """
    weights, holders, gains, costs = pricer.weights, pricer.holders, pricer.gains, pricer.costs
    for item in range(items):
        gains[item] = costs[item] = 0.0
    taken = magnitude = 0.0
    for effect in range(effects):
        magnitude += abs(weights[effect])
        if pricer.hits[effect]:
            taken += weights[effect]
        elif weights[effect] < 0:
            for item in holders[effect, : pricer.sizes[effect]]:
                gains[item] -= weights[effect] * (pricer.states[item] == UNDECIDED)
    for effect in range(effects):
        if not pricer.hits[effect] and weights[effect] > 0:
            causes = 0
            for item in holders[effect, : pricer.sizes[effect]]:
                causes += gains[item] > 0
            for item in holders[effect, : pricer.sizes[effect] if causes else 0]:
                costs[item] += weights[effect] / causes
    bound = taken - ROUNDING * magnitude
    for effect in range(effects):
        if not pricer.hits[effect] and weights[effect] < 0:
            share_paid = 1.0
            for item in holders[effect, : pricer.sizes[effect]]:
                if gains[item] > 0:
                    share_paid = min(share_paid, costs[item] / gains[item])
            bound += weights[effect] * (1 - share_paid)
    return taken, bound


def _hit(pricer: Pricer, item: int, effects: int, change: int) -> None:
    for effect in range(effects):
        for other in pricer.holders[effect, : pricer.sizes[effect]]:
            pricer.hits[effect] += change * (other == item)


def _cheapest_set(system: System, basis: Basis, pricer: Pricer, at: int, effects: int, nodes: int) -> bool:
    """Branch and bound, depth first, for a set below `least`. False if it has run out of nodes."""
    items, states, depth, taken = _items(system, pricer, at), pricer.states, 0, 0
    for item in range(items):
        states[item] = UNDECIDED
    for effect in range(effects):
        pricer.hits[effect] = 0
    for _ in range(nodes):
        basis.state[WORK] += 20 * effects + 4 * items
        value, bound = _bounds(pricer, items, effects)
        if value < pricer.least[at]:
            pricer.least[at] = value
            _note_set(pricer, at, items)
        best, most = -1, -math.inf
        # Prices are whole, so a better one is lower by at least one.
        for item in range(items if bound <= pricer.least[at] - 1 and taken < pricer.room[at] else 0):
            worth = pricer.gains[item] - pricer.costs[item] if pricer.costs[item] else math.inf
            if pricer.gains[item] > 0 and worth > most:
                best, most = item, worth
        if best >= 0:
            # An item that costs nothing need not be tried as left, unless the room may run out.
            states[best] = TAKEN_FREELY if most == math.inf and pricer.room[at] >= items else TAKEN
            _hit(pricer, best, effects, 1)
            pricer.path[depth], depth, taken = best, depth + 1, taken + 1
            continue
        while depth:
            item = pricer.path[depth - 1]
            if states[item] != LEFT:
                _hit(pricer, item, effects, -1)
                taken -= 1
            if states[item] == TAKEN:
                states[item] = LEFT
                break
            states[item], depth = UNDECIDED, depth - 1
        if not depth:
            return True
    return False


def _note_set(pricer: Pricer, at: int, items: int) -> None:
    for word in range(pricer.found.shape[1]):
        pricer.found[at, word] = 0
    for item in range(items):
        if pricer.states[item] in (TAKEN, TAKEN_FREELY):
            pricer.found[at, item >> 6] |= ONE << np.uint64(item & 63)


def add_found(system: System, pricer: Pricer, basis: Basis) -> None:
    """Each set that was found replaces its kind's oldest column that is not in use in this basis."""
    places = pricer.generated.shape[1]
    for at in range(len(pricer.wide)):
        first = system.kind_starts[pricer.wide[at] + 1] - places
        for _ in range(places if _is_any(pricer.found, at) else 0):
            place, pricer.oldest[at] = pricer.oldest[at], (pricer.oldest[at] + 1) % places
            if basis.direction[first + place]:
                for word in range(pricer.found.shape[1]):
                    pricer.generated[at, place, word] = pricer.found[at, word]
                _write_column(system, pricer, at, place)
                break


def write_all(system: System, pricer: Pricer) -> None:
    """Writes the generated columns again, as is needed for new patterns."""
    for at in range(len(pricer.wide)):
        for place in range(pricer.generated.shape[1]):
            if _is_any(pricer.generated[at], place):
                _write_column(system, pricer, at, place)


def _is_any(sets: WordMatrix, at: int) -> bool:
    bits = np.uint64(0)
    for word in range(sets.shape[1]):
        bits |= sets[at, word]
    return bool(bits)


def _write_column(system: System, pricer: Pricer, at: int, place: int) -> None:
    """Gives a generated column the bits of all its items, as `Incidence` lays them out."""
    first = system.kind_starts[pricer.wide[at]]
    column = first + _items(system, pricer, at) + place
    for word in range(system.supports.shape[1]):
        supports = bodies = np.uint64(0)
        system.sizes[column] = system.costs[column] = 0.0
        for lot in range(pricer.generated.shape[2]):
            bits = pricer.generated[at, place, lot]
            while bits:
                single = first + lot * 64 + lowest_bit(bits)
                bits &= bits - ONE
                supports, bodies = (
                    supports | system.supports[single, word],
                    bodies | system.bodies[single, word],
                )
                system.sizes[column] += 1
                system.costs[column] += system.costs[single]
        for side in range(system.sides.shape[1]):
            old = _on_side(system.supports[column, word], system.bodies[column, word], side)
            changed = old ^ _on_side(supports, bodies, side)
            while changed:
                system.sides[word * 64 + lowest_bit(changed), side, column >> 6] ^= ONE << np.uint64(
                    column & 63
                )
                changed &= changed - ONE
        system.supports[column, word], system.bodies[column, word] = supports, bodies


def _on_side(supports: np.uint64, bodies: np.uint64, side: int) -> np.uint64:
    """The patterns that lose a supporter, lose an opponent, or gain one."""
    if side == 0:
        return supports
    return bodies & ~supports if side == 1 else supports & ~bodies


INLINED = (_items, _is_any, _on_side, _hit)
