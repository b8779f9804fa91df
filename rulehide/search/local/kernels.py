"""The local search's inner loops: counting, annealing, restoring rows, and smoothed descent.

They see only the pool of patterns, so a cost here leaves out the ghosts that no mining has met yet. A *move*
makes the deletion `out`, undoes the deletion `back`, or both. A deletion's *siblings* are the others that are
made in its transaction. To *mend* a lost or ghost rule is to bring it back to what it was in D.

The kernels take the required clauses as data, but not a family's clauses (5) to (7). They have one test built
in: a pattern is present when its `spare` support and its `lead` in confidence are not negative, and no
interesting pattern `covers` it. Itemsets fit because a confidence of 0 always holds, and only general rules
have covers.

A new family that fits this test needs nothing here. If it has covers, `Pool._linked` must list them. A family
that tests anything else, such as lift or closedness, must add that test in each of these places:

- `_distance`, which must be 0 exactly when the pattern is neither lost nor a ghost;
- `recount` and `_move`, which decide whether a pattern is interesting, and skip those that stay as in D;
- `_mark_critical`, which must mark every pattern whose distance one move could change;
- `_differentiate`, which has the same test as a product of sigmoids;
- `Landscape` and `Pool._laid_out`, for any numbers that the test needs.

Without that the search follows the wrong cost, and finds poor answers. Their costs are still true, since
`Model.assess` mines each before it is offered.
"""

import math
from typing import Any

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
    square_root,
)

NO_DELETION = NO_RULE = -1
EVERY_BIT = ~np.uint64(0)
STEP_OF_A_CHANGE = 0.4
"""A lost or ghost rule scores this share of its weight at once, and the rest as it gets harder to mend."""
MOVES_BETWEEN_WEIGHINGS = 1_000
MOVES_BETWEEN_LISTINGS = 3
"""How often the rules' urgency is updated, and how often the taut clauses are listed."""
FURTHEST_NEIGHBOUR = 48
CAN_GO, CAN_RETURN = range(2)
"""The two states of a deletion: it can be made, or it can be undone."""
NEIGHBOURS = 6
"""A similar row is one of the first few that can move, within FURTHEST_NEIGHBOUR places."""


class Landscape(Fields):
    """The problem as the kernels see it. `Edit` and `Incidence` explain the first fields."""

    size: int
    capacity: Ints
    row_starts: Ints
    room: Ints
    owners: Ints
    """Each deletion's transaction, as a place in `row_starts` and `room`. Empty when rows are removed."""
    supports: WordMatrix
    bodies: WordMatrix
    sides: WordCube
    orders: IntMatrix
    """Each order lists the deletions so that similar ones are near. `places` are their inverses."""
    places: IntMatrix
    counts: IntMatrix
    weights: Ints
    was_mined: Ints
    """1 for a pattern of D, and else 0."""
    below: Ints
    """The patterns that rule r can cover are `below[below_start[r] : below_start[r + 1]]`."""
    below_start: Ints
    ghosts_start: Ints
    """Where, in each such list, the patterns of D end and the ghosts begin."""
    per_supporter: int
    per_opponent: int
    """A rule's lead is per_supporter P - per_opponent N. It is confident when that is not negative."""
    share_above: int
    share_below: int
    fixed_count: int
    """The support threshold is fixed_count + ceil(T share_above / share_below)."""
    ways: IntMatrix
    """The alternatives of the required clauses. Each is a rule, the factors of P, N and T, and the least sum.
    """
    way_scales: Floats
    """The most slack of each alternative that one deletion can use."""
    clause_start: Ints
    """Where each required clause starts in `ways`."""


class Standing(Fields):
    """A removal, with the counts that follow from it."""

    removal: Ints
    support: Ints
    opponents: Ints
    covers: Ints
    """How many interesting generalisations each rule has."""
    excess: Ints
    """For a rule of D: the lead that its interesting generalisations must lose between them."""
    critical: Words
    """The rules whose score one move could change. Only they are looked at to try a move."""
    movable: WordMatrix
    """The deletions that can be made, and those that can be undone."""
    urgency: Floats
    """Each rule's weight in the score."""
    changed: Ints
    """Lists the rules that are lost or ghosts."""
    taut: Ints
    """Lists the required clauses that the next few moves could break."""
    siblings: IntMatrix
    """For the two deletions of a move: how many others are made in the same transaction, and then those."""
    totals: Ints
    more_covers: Ints
    more_excess: Ints
    touched: Ints
    is_touched: Ints
    """These four are room in which `_move` gathers the changes to the rules that are covered."""


KEPT, COST, RANDOM, WORK, BEST_COST, TAUT = range(6)
"""The places in `Standing.totals`."""


class Heat(Fields):
    """The settings of one slice of annealing. `moves.Annealing` explains the last six."""

    temperature: float
    exponentials: Floats
    """A sample of the exponential distribution."""
    softness: float
    """A rule this many rows from mending scores half of what it can add."""
    per_breach: float
    """The score of each row by which a requirement or the budget is missed."""
    per_removed: float
    budget: int
    enough: int
    """Below this cost, only fewer rows make a release better."""
    urgency_gain: float
    urgency_decay: float
    focus: float
    swaps: float
    similar_swaps: float
    infeasible_moves: float


def _uniform(totals: Ints) -> float:
    """Marsaglia's xorshift, in 32 bits so that it runs alike compiled or not."""
    state = totals[RANDOM]
    state ^= (state << 13) & 0xFFFFFFFF
    state ^= state >> 17
    state ^= (state << 5) & 0xFFFFFFFF
    totals[RANDOM] = state
    return float(state) / (1 << 32)


def _threshold(land: Landscape, kept: int) -> int:
    return land.fixed_count + (kept * land.share_above + land.share_below - 1) // land.share_below


def _distance(land: Landscape, rule: int, spare: int, lead: int, covers: int, excess: int) -> int:
    """How far a lost or ghost rule is from mending, in units of lead. 0 for any other rule.

    This is clauses (5) to (7) of every family: a lost rule must make up all that it lacks, and a ghost need
    only fail its nearer threshold. The head of this file says what a new family must add.
    """
    per_row = max(land.per_supporter, land.per_opponent)
    if land.was_mined[rule]:
        return max(0, -spare) * per_row + max(0, -lead) + excess
    if spare < 0 or lead < 0 or covers > 0:
        return 0
    return min((spare + 1) * per_row, lead + 1)


def _score(distance: int, softness: float) -> float:
    if distance == 0:
        return 0.0
    return STEP_OF_A_CHANGE + (1 - STEP_OF_A_CHANGE) * distance / (distance + softness)


def _list_siblings(land: Landscape, standing: Standing, state: int, deletion: int, back: int) -> int:
    """Lists the siblings of the move's deletion in this state, apart from `back`, and counts them."""
    siblings, count = standing.siblings, 0
    if len(land.owners) and deletion != NO_DELETION:
        for other in range(
            land.row_starts[land.owners[deletion]], land.row_starts[land.owners[deletion] + 1]
        ):
            if standing.removal[other] and other != deletion and other != back:
                count += 1
                siblings[state, count] = other
    siblings[state, 0] = count
    return count


def _prepare(land: Landscape, standing: Standing, out: int, back: int) -> bool:
    """Lists a move's siblings, which all else about it reads. False if it would empty a transaction."""
    _list_siblings(land, standing, CAN_RETURN, back, back)
    others = _list_siblings(land, standing, CAN_GO, out, back)
    return bool(others == 0 or others < land.room[land.owners[out]])


def _alone(land: Landscape, standing: Standing, state: int, deletion: int, word: int) -> tuple[Any, Any]:
    """The patterns that lose a supporter, and a row with their body, by this deletion and by no sibling."""
    mask = EVERY_BIT if deletion != NO_DELETION else np.uint64(0)
    supports, bodies = land.supports[deletion, word] & mask, land.bodies[deletion, word] & mask
    for at in range(standing.siblings[state, 0] if len(land.owners) else 0):
        sibling = standing.siblings[state, at + 1]
        supports, bodies = supports & ~land.supports[sibling, word], bodies & ~land.bodies[sibling, word]
    return supports, bodies


def _change(goes: Any, comes: Any, bit: int) -> int:
    return int(np.int64(comes >> np.uint64(bit) & ONE) - np.int64(goes >> np.uint64(bit) & ONE))


def _moved(land: Landscape, standing: Standing, rule: int, out: int, back: int) -> tuple[int, int]:
    """The change in a rule's supporters and opponents when one deletion is made and another undone."""
    goes, body_goes = _alone(land, standing, CAN_GO, out, rule >> 6)
    comes, body_comes = _alone(land, standing, CAN_RETURN, back, rule >> 6)
    supporters = _change(goes, comes, rule & 63)
    return supporters, _change(body_goes, body_comes, rule & 63) - supporters


def _mark_critical(land: Landscape, standing: Standing, rule: int, spare: int, lead: int) -> None:
    """Notes whether one move could change the rule's score, or that of a rule that it covers."""
    swing = land.per_supporter + land.per_opponent
    firm = spare >= 1 and lead >= swing
    if land.was_mined[rule]:
        critical = not firm
    else:
        shielded = standing.covers[rule] > 0 and land.ghosts_start[rule] == land.below_start[rule]
        critical = spare >= -1 and lead >= -swing and not (firm and shielded)
    bit = np.uint64(rule & 63)
    standing.critical[rule >> 6] = standing.critical[rule >> 6] & ~(ONE << bit) | np.uint64(critical) << bit


def _mark_movable(land: Landscape, standing: Standing, deletion: int) -> None:
    word, bit = deletion >> 6, np.uint64(deletion & 63)
    for state in range(2):
        can = (
            standing.removal[deletion] < land.capacity[deletion]
            if state == CAN_GO
            else standing.removal[deletion] > 0
        )
        standing.movable[state, word] = standing.movable[state, word] & ~(ONE << bit) | np.uint64(can) << bit


def _lead(land: Landscape, support: int, opponents: int) -> int:
    return land.per_supporter * support - land.per_opponent * opponents


def _list_taut(land: Landscape, standing: Standing) -> None:
    """Lists the required clauses that could break before the next listing. `_breach` reads only those."""
    totals, listed = standing.totals, 0
    for clause in range(len(land.clause_start) - 1):
        is_taut = True
        for way in range(land.clause_start[clause], land.clause_start[clause + 1]):
            rule = land.ways[way, 0]
            total = land.ways[way, 1] * standing.support[rule] + land.ways[way, 2] * standing.opponents[rule]
            spare = total + land.ways[way, 3] * totals[KEPT] - land.ways[way, 4]
            is_taut &= spare < 2 * MOVES_BETWEEN_LISTINGS * land.way_scales[way]
        standing.taut[listed] = clause
        listed += is_taut
    totals[TAUT] = listed
    totals[WORK] += 4 * len(land.ways)


def recount(land: Landscape, standing: Standing) -> None:
    """Works out every count from the removal."""
    rules, kept = len(land.weights), land.size
    for rule in range(rules):
        standing.support[rule], standing.opponents[rule] = land.counts[rule, 0], land.counts[rule, 1]
        standing.covers[rule] = standing.excess[rule] = 0
    standing.siblings[CAN_GO, 0] = 0
    for deletion in range(len(land.capacity)):
        gone = standing.removal[deletion]
        kept -= gone
        _mark_movable(land, standing, deletion)
        if len(land.owners) and deletion == land.row_starts[land.owners[deletion]]:
            standing.siblings[CAN_GO, 0] = 0
        for word in range(len(standing.critical) if gone else 0):
            supports, bodies = _alone(land, standing, CAN_GO, deletion, word)
            bits = supports | bodies
            while bits:
                bit = lowest_bit(bits)
                bits &= bits - ONE
                standing.support[word * 64 + bit] -= gone * np.int64(supports >> np.uint64(bit) & ONE)
                standing.opponents[word * 64 + bit] += gone * _change(bodies, supports, bit)
        if gone and len(land.owners):
            standing.siblings[CAN_GO, 0] += 1
            standing.siblings[CAN_GO, standing.siblings[CAN_GO, 0]] = deletion
    threshold = _threshold(land, kept)
    for rule in range(rules):
        lead = _lead(land, standing.support[rule], standing.opponents[rule])
        if standing.support[rule] >= threshold and lead >= 0:
            for at in range(land.below_start[rule], land.below_start[rule + 1]):
                standing.covers[land.below[at]] += 1
                standing.excess[land.below[at]] += (lead + 1) * (at < land.ghosts_start[rule])
    standing.totals[KEPT], standing.totals[COST] = kept, 0
    _list_taut(land, standing)
    for rule in range(rules):
        spare = standing.support[rule] - threshold
        lead = _lead(land, standing.support[rule], standing.opponents[rule])
        if _distance(land, rule, spare, lead, standing.covers[rule], standing.excess[rule]):
            standing.totals[COST] += land.weights[rule]
        _mark_critical(land, standing, rule, spare, lead)


def _move(
    land: Landscape, standing: Standing, out: int, back: int, softness: float, commit: bool
) -> tuple[float, int]:
    """The change in score and in cost from the move. With `commit`, the move is also made.

    Either of `out` and `back` may be NO_DELETION.
    """
    kept = standing.totals[KEPT] - (out != NO_DELETION) + (back != NO_DELETION)
    old_threshold, threshold = _threshold(land, standing.totals[KEPT]), _threshold(land, kept)
    score, cost, touched, visited = 0.0, 0, 0, 0
    for word in range(len(standing.critical)):
        goes, body_goes = _alone(land, standing, CAN_GO, out, word)
        comes, body_comes = _alone(land, standing, CAN_RETURN, back, word)
        bits = (goes ^ comes) | (body_goes ^ body_comes)
        if threshold != old_threshold:
            bits = EVERY_BIT
        if not commit:
            bits &= standing.critical[word]
        while bits:
            bit = lowest_bit(bits)
            rule = word * 64 + bit
            bits &= bits - ONE
            if rule >= len(land.weights):
                break
            visited += 1
            support, opponents = standing.support[rule], standing.opponents[rule]
            old_spare, old_lead = support - old_threshold, _lead(land, support, opponents)
            more_support = _change(goes, comes, bit)
            support += more_support
            opponents += _change(body_goes, body_comes, bit) - more_support
            spare, lead = support - threshold, _lead(land, support, opponents)
            was, now = int(old_spare | old_lead >= 0), int(spare | lead >= 0)
            if commit:
                standing.support[rule], standing.opponents[rule] = support, opponents
                _mark_critical(land, standing, rule, spare, lead)
            if was + now == 2 * land.was_mined[rule]:
                continue
            covers, excess = standing.covers[rule], standing.excess[rule]
            before = _distance(land, rule, old_spare, old_lead, covers, excess)
            after = _distance(land, rule, spare, lead, covers, excess)
            if before != after:
                score += standing.urgency[rule] * (_score(after, softness) - _score(before, softness))
                cost += land.weights[rule] * (int(after > 0) - int(before > 0))
            if was or now:
                end = land.ghosts_start[rule] if was == now else land.below_start[rule + 1]
                for at in range(land.below_start[rule], end):
                    longer = land.below[at]
                    standing.more_covers[longer] += now - was
                    if at < land.ghosts_start[rule]:
                        standing.more_excess[longer] += now * (lead + 1) - was * (old_lead + 1)
                    standing.touched[touched] = longer
                    touched += not standing.is_touched[longer]
                    standing.is_touched[longer] = True
    for at in range(touched):
        rule = standing.touched[at]
        more_support, more_opponents = (0, 0) if commit else _moved(land, standing, rule, out, back)
        support = standing.support[rule] + more_support
        spare, lead = support - threshold, _lead(land, support, standing.opponents[rule] + more_opponents)
        covers, excess = standing.covers[rule], standing.excess[rule]
        before = _distance(land, rule, spare, lead, covers, excess)
        covers, excess = covers + standing.more_covers[rule], excess + standing.more_excess[rule]
        after = _distance(land, rule, spare, lead, covers, excess)
        score += standing.urgency[rule] * (_score(after, softness) - _score(before, softness))
        cost += land.weights[rule] * (int(after > 0) - int(before > 0))
        standing.more_covers[rule] = standing.more_excess[rule] = 0
        standing.is_touched[rule] = False
        if commit:
            standing.covers[rule], standing.excess[rule] = covers, excess
            _mark_critical(land, standing, rule, spare, lead)
    if commit:
        standing.totals[KEPT] = kept
        standing.totals[COST] += cost
        if out != NO_DELETION:
            standing.removal[out] += 1
            _mark_movable(land, standing, out)
        if back != NO_DELETION:
            standing.removal[back] -= 1
            _mark_movable(land, standing, back)
    standing.totals[WORK] += 3 * len(standing.critical) + 10 * (visited + touched)
    return score, cost


def _breach(land: Landscape, standing: Standing, out: int, back: int, budget: int) -> float:
    """About how many rows the release would be from meeting the requirements and the budget, after a move."""
    kept = standing.totals[KEPT] - (out != NO_DELETION) + (back != NO_DELETION)
    breach = float(max(0, land.size - kept - budget))
    for at in range(standing.totals[TAUT]):
        clause, nearest = standing.taut[at], float(land.size)
        for way in range(land.clause_start[clause], land.clause_start[clause + 1]):
            rule = land.ways[way, 0]
            more_support, more_opponents = _moved(land, standing, rule, out, back)
            short = (
                land.ways[way, 4]
                - land.ways[way, 1] * (standing.support[rule] + more_support)
                - land.ways[way, 2] * (standing.opponents[rule] + more_opponents)
                - land.ways[way, 3] * kept
            )
            nearest = min(nearest, STEP_OF_A_CHANGE + short / land.way_scales[way] if short > 0 else 0.0)
        breach += nearest
    return breach


def _any_deletion(land: Landscape, standing: Standing, rule: int, side: int, state: int) -> int:
    """A random deletion in that state, on that side of the rule if there is one. Else NO_DELETION."""
    words, turn = standing.movable.shape[1], np.uint64(int(_uniform(standing.totals) * 63) + 1)
    word = int(_uniform(standing.totals) * words)
    for _ in range(words):
        bits = standing.movable[state, word]
        if rule != NO_RULE:
            bits &= land.sides[rule, side, word]
        if bits:
            turned = bits >> turn | bits << (np.uint64(64) - turn)
            return int(word * 64 + (lowest_bit(turned) + np.int64(turn)) % 64)
        word = word + 1 if word + 1 < words else 0
    return NO_DELETION


def _similar_deletion(land: Landscape, standing: Standing, deletion: int, state: int) -> int:
    """A deletion in that state that is near this one, in one of the orders of similarity."""
    order = int(_uniform(standing.totals) * len(land.orders))
    step = 1 if _uniform(standing.totals) < 0.5 else -1
    place = land.places[order, deletion]
    passed = int(_uniform(standing.totals) * NEIGHBOURS) if state == CAN_GO else 0
    for _ in range(FURTHEST_NEIGHBOUR):
        place += step
        if not 0 <= place < len(land.capacity):
            break
        other = land.orders[order, place]
        if standing.movable[state, other >> 6] >> np.uint64(other & 63) & ONE:
            if passed == 0:
                return int(other)
            passed -= 1
    return NO_DELETION


def _reweigh(land: Landscape, standing: Standing, heat: Heat) -> int:
    """Raises the urgency of rules that stay nearly mended. Lists and counts the lost and ghost rules."""
    threshold, changed = _threshold(land, standing.totals[KEPT]), 0
    softness = heat.softness * max(land.per_supporter, land.per_opponent)
    for rule in range(len(land.weights)):
        spare = standing.support[rule] - threshold
        lead = _lead(land, standing.support[rule], standing.opponents[rule])
        distance = _distance(land, rule, spare, lead, standing.covers[rule], standing.excess[rule])
        standing.urgency[rule] += heat.urgency_decay * (land.weights[rule] - standing.urgency[rule])
        if distance and land.weights[rule]:
            standing.urgency[rule] += (
                heat.urgency_gain * land.weights[rule] * softness / (distance + softness)
            )
            standing.changed[changed] = rule
            changed += 1
    standing.totals[WORK] += 3 * len(land.weights)
    return changed


def _proposal(land: Landscape, standing: Standing, heat: Heat, changed: int) -> tuple[int, int]:
    """A random move, as `out` and `back`. Often the first that is picked helps a lost or ghost rule."""
    totals, rule = standing.totals, NO_RULE
    state = side = int(_uniform(totals) < 0.5)
    if changed and _uniform(totals) < heat.focus:
        rule = standing.changed[int(_uniform(totals) * changed)]
        side = state ^ land.was_mined[rule]
    if side >= land.sides.shape[1] and rule != NO_RULE:
        # With no opponents, only a supporter can help.
        state, side = 1 - state, 0
    deletion, other, kind = _any_deletion(land, standing, rule, side, state), NO_DELETION, _uniform(totals)
    if deletion != NO_DELETION and kind < heat.similar_swaps:
        other = _similar_deletion(land, standing, deletion, 1 - state)
    elif deletion != NO_DELETION and kind < heat.swaps:
        other = _any_deletion(land, standing, NO_RULE, side, 1 - state)
    return (deletion, other) if state == CAN_GO else (other, deletion)


def anneal(land: Landscape, standing: Standing, heat: Heat, journal: IntMatrix, work_limit: int) -> int:
    """Simulated annealing at one temperature, until the work is done or the journal of moves is full.

    Gives how many of those moves led to the best sanitization met, or -1 if it met none.
    """
    totals = standing.totals
    _list_taut(land, standing)
    softness = heat.softness * max(land.per_supporter, land.per_opponent)
    _prepare(land, standing, NO_DELETION, NO_DELETION)
    breach = _breach(land, standing, NO_DELETION, NO_DELETION, heat.budget)
    best = 0 if breach == 0 else -1
    best_cost, best_kept = max(heat.enough, totals[COST]), totals[KEPT]
    made = tried = changed = 0
    while totals[WORK] < work_limit and made < len(journal):
        if tried % MOVES_BETWEEN_WEIGHINGS == 0:
            changed = _reweigh(land, standing, heat)
        tried += 1
        totals[WORK] += 100 + 6 * totals[TAUT]
        out, back = _proposal(land, standing, heat, changed)
        if out == back or not _prepare(land, standing, out, back):
            continue
        new_breach = _breach(land, standing, out, back, heat.budget)
        if new_breach > 0 and breach == 0 and _uniform(totals) > heat.infeasible_moves:
            continue
        allowed = heat.temperature * heat.exponentials[int(_uniform(totals) * len(heat.exponentials))]
        allowed -= heat.per_breach * (new_breach - breach)
        allowed -= heat.per_removed * (int(out != NO_DELETION) - int(back != NO_DELETION))
        if _move(land, standing, out, back, softness, False)[0] > allowed:
            continue
        _move(land, standing, out, back, softness, True)
        breach, journal[made, 0], journal[made, 1] = new_breach, out, back
        made += 1
        if made % MOVES_BETWEEN_LISTINGS == 0:
            _list_taut(land, standing)
        cost = max(heat.enough, totals[COST])
        if breach == 0 and (best < 0 or cost < best_cost or (cost == best_cost and totals[KEPT] > best_kept)):
            best, best_cost, best_kept = made, cost, totals[KEPT]
    totals[BEST_COST] = best_cost
    return best


def restore(land: Landscape, standing: Standing, enough: int) -> int:
    """Puts back each row that breaks no requirement and adds no cost beyond `enough`. Counts them."""
    restored = 0
    for deletion in range(len(land.capacity)):
        while standing.removal[deletion] and _prepare(land, standing, NO_DELETION, deletion):
            if _breach(land, standing, NO_DELETION, deletion, land.size) > 0:
                break
            if _move(land, standing, NO_DELETION, deletion, 1.0, False)[1] > max(
                0, enough - standing.totals[COST]
            ):
                break
            _move(land, standing, NO_DELETION, deletion, 1.0, True)
            _list_taut(land, standing)
            restored += 1
    return restored


class Slope(Fields):
    """A removal in fractions of rows, and the room that descending from it needs."""

    removal: Floats
    velocity: Floats
    energy: Floats
    """Adam's two running means of each row's gradient."""
    counts: FloatMatrix
    factors: FloatMatrix
    """For each rule, six numbers. The first three are how frequent, confident and uncovered it is, from 0 to
    1.

    The third is then multiplied by its signed weight. The slopes of the first two follow, and last the
    product of the three.
    """
    gradient: FloatMatrix
    """The objective's gradient by each rule's supporters and opponents."""
    active: Words
    """A bit for each rule whose gradient is large enough to matter."""
    multipliers: Floats
    """The Lagrange multiplier of each required clause, and last that of the budget."""
    resting: Ints
    """For each deletion, how many more steps pass it over."""


class Pace(Fields):
    """The settings of one stage of a descent."""

    width: float
    """The width of the sigmoids, in standard deviations of a count."""
    rate: float
    per_removed: float
    budget: int
    stiffness: float
    polarising: float
    """How hard each fraction is pushed to the nearer whole."""


def _sigmoid(slack: float, width: float) -> tuple[float, float]:
    """A smooth step and its slope. Its tails are heavy, so that a rule far from its threshold has a slope."""
    inverse = 1 / square_root(slack * slack + width * width)
    return 0.5 + 0.5 * slack * inverse, 0.5 * width * width * inverse * inverse * inverse


def _shift(land: Landscape, slope: Slope, deletion: int, amount: float) -> None:
    """Makes a fraction of a deletion, as if effects added up. That overstates those of siblings."""
    for word in range(len(slope.active)):
        supports, bodies = land.supports[deletion, word], land.bodies[deletion, word]
        bits, turned = supports | bodies, supports & ~bodies
        while bits:
            bit = lowest_bit(bits)
            bits &= bits - ONE
            slope.counts[word * 64 + bit, np.int64(~supports >> np.uint64(bit) & ONE)] -= amount
        while turned:
            slope.counts[word * 64 + lowest_bit(turned), 1] += amount
            turned &= turned - ONE


def _differentiate(land: Landscape, slope: Slope, kept: float, pace: Pace) -> float:
    """Fills in the gradient by each count, and gives that by the rows kept."""
    rules, counts, factors, gradient = len(land.weights), slope.counts, slope.factors, slope.gradient
    share, width = land.share_above / land.share_below, pace.width
    threshold = land.fixed_count - 0.5 if land.fixed_count else share * kept
    spread = square_root(land.per_supporter * (land.per_supporter + land.per_opponent) + 0.25)
    support_width = width * square_root(threshold + 1)
    for rule in range(rules):
        lead = land.per_supporter * counts[rule, 0] - land.per_opponent * counts[rule, 1] + 0.5
        factors[rule, 0], factors[rule, 3] = _sigmoid(counts[rule, 0] - threshold, support_width)
        factors[rule, 1], factors[rule, 4] = _sigmoid(
            lead, width * spread * square_root(land.counts[rule, 0] + 1)
        )
        factors[rule, 2] = 1.0
    for rule in range(rules):
        clear = 1 - factors[rule, 0] * factors[rule, 1]
        for at in range(land.below_start[rule], land.below_start[rule + 1]):
            factors[land.below[at], 2] *= clear
    for rule in range(rules):
        factors[rule, 2] *= -land.weights[rule] if land.was_mined[rule] else land.weights[rule]
        factors[rule, 5] = factors[rule, 0] * factors[rule, 1] * factors[rule, 2]
    by_kept = -pace.per_removed / support_width
    for rule in range(rules):
        shaded = 0.0
        for at in range(land.below_start[rule], land.below_start[rule + 1]):
            shaded += factors[land.below[at], 5]
        worth = factors[rule, 2] - shaded / max(1e-12, 1 - factors[rule, 0] * factors[rule, 1])
        by_spare = worth * factors[rule, 1] * factors[rule, 3]
        by_lead = worth * factors[rule, 0] * factors[rule, 4]
        gradient[rule, 0] = by_spare + by_lead * land.per_supporter
        gradient[rule, 1] = -by_lead * land.per_opponent
        by_kept -= by_spare * share
    # An augmented Lagrangian holds the requirements.
    clauses = len(land.clause_start) - 1
    for clause in range(clauses + 1):
        nearest, least = -1, land.size - kept - pace.budget if clause == clauses else math.inf
        for way in range(land.clause_start[clause], land.clause_start[min(clause + 1, clauses)]):
            rule = land.ways[way, 0]
            total = land.ways[way, 1] * counts[rule, 0] + land.ways[way, 2] * counts[rule, 1]
            short = (land.ways[way, 4] - total - land.ways[way, 3] * kept) / land.way_scales[way]
            if short < least:
                nearest, least = way, short
        if least == math.inf:
            continue
        scale = square_root(threshold + 1) * (1 if nearest >= 0 else 4)
        push = pace.stiffness * least / (scale * scale * width)
        force = max(0.0, slope.multipliers[clause] + push)
        slope.multipliers[clause] = max(0.0, slope.multipliers[clause] + 0.05 * push)
        if nearest < 0:
            by_kept -= force
        else:
            force /= land.way_scales[nearest]
            gradient[land.ways[nearest, 0], 0] -= force * land.ways[nearest, 1]
            gradient[land.ways[nearest, 0], 1] -= force * land.ways[nearest, 2]
            by_kept -= force * land.ways[nearest, 3]
    for word in range(len(slope.active)):
        slope.active[word] = 0
    for rule in range(rules):
        matters = (abs(gradient[rule, 0]) + abs(gradient[rule, 1])) * support_width > 2e-4
        slope.active[rule >> 6] |= np.uint64(matters) << np.uint64(rule & 63)
    return by_kept


def descend(land: Landscape, slope: Slope, pace: Pace, totals: Ints, work_limit: int) -> None:
    """Follows the gradient of the smoothed cost by Adam, until the work is done."""
    kept = float(land.size)
    for rule in range(len(land.weights)):
        slope.counts[rule, 0], slope.counts[rule, 1] = land.counts[rule, 0], land.counts[rule, 1]
    for deletion in range(len(land.capacity)):
        if slope.removal[deletion]:
            _shift(land, slope, deletion, slope.removal[deletion])
            kept -= slope.removal[deletion]
    while totals[WORK] < work_limit:
        by_kept = _differentiate(land, slope, kept, pace)
        totals[WORK] += 40 * len(land.weights) + 4 * len(land.below) + 2 * len(land.capacity)
        rate = pace.rate * pace.width / square_root(_threshold(land, land.size))
        for deletion in range(len(land.capacity)):
            if slope.resting[deletion]:
                slope.resting[deletion] -= 1
                continue
            gain, visited = by_kept, 0
            for word in range(len(slope.active)):
                supports = land.supports[deletion, word] & slope.active[word]
                bodies = land.bodies[deletion, word] & slope.active[word]
                bits, turned = supports | bodies, supports & ~bodies
                visited += bit_count(bits)
                while bits:
                    bit = lowest_bit(bits)
                    bits &= bits - ONE
                    gain += slope.gradient[word * 64 + bit, np.int64(~supports >> np.uint64(bit) & ONE)]
                while turned:
                    gain -= slope.gradient[word * 64 + lowest_bit(turned), 1]
                    turned &= turned - ONE
            totals[WORK] += 30 + len(slope.active) + 2 * visited
            slope.velocity[deletion] += 0.1 * (gain - slope.velocity[deletion])
            slope.energy[deletion] += (0.01 if slope.energy[deletion] else 1.0) * (
                gain * gain - slope.energy[deletion]
            )
            direction = slope.velocity[deletion] / square_root(slope.energy[deletion] + 1e-30)
            old, most = slope.removal[deletion], float(land.capacity[deletion])
            direction += pace.polarising * (2 * old / most - 1)
            new = min(most, max(0.0, old + rate * direction * most))
            if new != old:
                _shift(land, slope, deletion, new - old)
                slope.removal[deletion] = new
                kept -= new - old
                totals[WORK] += 3 * visited
            elif abs(direction) > 0.3:
                # A row that is pressed against a bound is likely to stay there.
                slope.resting[deletion] = int(_uniform(totals) * 12)


INLINED = (
    _uniform,
    _threshold,
    _distance,
    _score,
    _list_siblings,
    _prepare,
    _alone,
    _change,
    _moved,
    _mark_critical,
    _lead,
    _sigmoid,
    _mark_movable,
    _shift,
)
ENTRIES = (recount, anneal, restore, descend)
