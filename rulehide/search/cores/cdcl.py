"""The oracle's kernel: conflict-driven clause learning over a linear program, under assumptions.

It branches only on what the program's point violates: on an inequality of a *choice*, which is a clause that
has several, or on a count that is fractional. Every clause that it learns stays in `Clauses` with its
evidence, so the list of clauses is the proof log.
"""

import math

from rulehide.compiling import Fields, Floats, IntMatrix, Ints, square_root
from rulehide.search.cores.merging import WORK_DONE, Merger, forget, include, merge
from rulehide.search.cores.pricing import FOUND_COLUMNS, REFUTED, Pricer, add_found, price, write_all
from rulehide.search.cores.simplex import (
    FAILED,
    FIRST_COLUMN,
    INFEASIBLE,
    IS_NEW_SEARCH,
    LEAST,
    LISTED,
    NOT_LINEAR,
    PAUSED,
    PER_KEPT,
    PER_OPPONENT,
    PER_SUPPORTER,
    PER_THRESHOLD,
    RAY_SIZE,
    SIZE,
    SUBJECT,
    TOLERANCE,
    WORK,
    Basis,
    System,
    count,
    follow,
    is_followed,
    margin,
    reset,
    slack,
    solve,
    threshold_column,
)

NONE = -1
GIVEN, ROWS, CHAIN, UNLOGGED = range(4)
"""Why a clause holds: it is the model's, a dual ray's, a resolvent, or CP-SAT's, which cannot be replayed."""
FOUND_POINT, FOUND_CORE, OUT_OF_WORK, OUT_OF_CONFLICTS, OUT_OF_ROOM, STUCK, NEEDS_COLUMNS = range(7)
VARIABLES, CLAUSES, UNITS, CHOICES = range(4)
"""The first places in `Trail.state`, which count what `System` and `Clauses` hold."""
ASSERTED, PROPAGATED, LEVEL, CONFLICTS, CONFLICT, HASTY, ANSWER = range(4, 11)
"""The other places. CONFLICTS is a count, and CONFLICT the clause that is false.

HASTY is how many more choices may be decided before the linear program is solved again. ANSWER is the clause
of the core that was found.
"""
WHOLE_TABLE = 0
"""The number of the rule with no conditions."""
LITERALS_MEASURED = 48
"""Past so many literals of a choice, only those that are cheap or likely to win are measured."""
CONFLICTS_TO_FORGET = 4_000
"""A long learned clause that goes unused for so long stops propagating. It stays in the log."""
GUIDANCE = 30
"""In branching, a literal that fails in the best answer counts as this many times as far."""
DECAY = 0.97
"""The decay of the variables' activities at each conflict, as in VSIDS."""
FRACTIONAL = 1e-4
PRICING_WORK = 10**8
"""Pricing cannot pause, so it may pass the limit on work by this much before it gives up."""


class Clauses(Fields):
    """Clause c has `literals[start[c] : start[c + 1]]`, and its evidence is laid out in the same way."""

    literals: Ints
    start: Ints
    kinds: Ints
    evidence: Ints
    """Multipliers for a ROWS clause, and premises for a CHAIN."""
    evidence_start: Ints
    last_used: Ints
    """The conflict at which each clause was last used, or NONE once it has stopped propagating."""
    watched: Ints
    next_watch: Ints
    first_watch: Ints
    """Clause c has the watches 2c and 2c + 1. Those of each literal are a linked list."""
    units: Ints
    """The clauses with fewer than two literals, which cannot be watched."""
    choices: IntMatrix
    """For each choice: its clause, and the literal that pays its term or NONE."""


class Trail(Fields):
    """The literals that are asserted, in order. Level 0 holds the assumptions and all that they force."""

    asserted: Ints
    levels: Ints
    reasons: Ints
    state: Ints
    seen: Ints
    activity: Floats
    bump: Floats
    """What a conflict adds to a variable's activity, as an array of one."""
    chosen_for: Ints
    """For each literal, the choice for which it was last decided."""
    guide: Ints
    """For each variable: 1 if it holds in the best answer, -1 if not, and 0 if that is unknown."""
    first_split: Ints
    next_split: Ints
    """Lists, by subject, of the variables made for branching on a count."""
    weights: Floats
    """Room for a ray's multipliers while they are rounded."""


def _add_variable(system: System, trail: Trail, subject: int, form: tuple[int, int, int, int, int]) -> int:
    at = trail.state[VARIABLES]
    trail.state[VARIABLES] += 1
    per_supporter, per_opponent, per_kept, per_threshold, least = form
    system.forms[at, SUBJECT], system.forms[at, LEAST] = subject, least
    system.forms[at, PER_SUPPORTER], system.forms[at, PER_OPPONENT] = per_supporter, per_opponent
    system.forms[at, PER_KEPT], system.forms[at, PER_THRESHOLD] = per_kept, per_threshold
    largest = max(
        1, abs(per_supporter + per_kept), abs(per_opponent + per_kept), abs(per_kept), abs(per_threshold)
    )
    length = float(per_kept * per_kept) * system.size + per_threshold * per_threshold + largest * largest
    if subject >= 0:
        length += float(per_supporter * per_supporter) * system.counts[subject, 0]
        length += float(per_opponent * per_opponent) * system.counts[subject, 1]
    system.scales[at, 0], system.scales[at, 1] = 1 / largest, 1 / square_root(length)
    trail.chosen_for[2 * at] = trail.chosen_for[2 * at + 1] = NONE
    return int(at)


def _close_clause(system: System, clauses: Clauses, trail: Trail, kind: int, size: int, evidence: int) -> int:
    """Takes the next `size` literals as a clause. It watches the two that backtracking frees first."""
    clause = trail.state[CLAUSES]
    trail.state[CLAUSES] += 1
    start = clauses.start[clause]
    clauses.start[clause + 1] = start + size
    clauses.evidence_start[clause + 1] = clauses.evidence_start[clause] + evidence
    clauses.kinds[clause], clauses.last_used[clause] = kind, trail.state[CONFLICTS]
    if size < 2:
        clauses.units[trail.state[UNITS]] = clause
        trail.state[UNITS] += 1
        return int(clause)
    other = NONE
    for slot in range(2):
        best, highest = NONE, -1
        for at in range(start, start + size):
            literal = clauses.literals[at]
            level = trail.levels[literal >> 1] if system.truth[literal] < 0 else len(trail.levels)
            if level > highest and literal != other:
                best, highest = literal, level
        other = clauses.watched[2 * clause + slot] = best
        clauses.next_watch[2 * clause + slot] = clauses.first_watch[best]
        clauses.first_watch[best] = 2 * clause + slot + 1
    return int(clause)


def add_variables(system: System, trail: Trail, forms: IntMatrix) -> None:
    for at in range(len(forms)):
        form = forms[at, 1], forms[at, 2], forms[at, 3], forms[at, 4], forms[at, 5]
        _add_variable(system, trail, forms[at, SUBJECT], form)


def guide_by(system: System, trail: Trail, basis: Basis, amounts: Ints, threshold: int) -> None:
    """Notes which variables hold at these amounts and this threshold. It overwrites the basis."""
    reset(system, basis)
    for column in range(len(amounts)):
        basis.point[column] = amounts[column]
        basis.removed[0] += amounts[column] * system.sizes[column]
    basis.point[threshold_column(system)] = system.threshold - threshold
    for at in range(trail.state[VARIABLES]):
        subject = system.forms[at, SUBJECT]
        if subject != NOT_LINEAR:
            if not is_followed(basis, subject):
                follow(system, basis, subject)
            trail.guide[at] = 1 if slack(system, basis, 2 * at) >= 0 else -1


def add_clauses(
    system: System, clauses: Clauses, trail: Trail, kind: int, literals: Ints, sizes: Ints
) -> None:
    """Ends the search in hand, and adds clauses that are listed end to end."""
    _backtrack(system, trail, -1)
    start = clauses.start[trail.state[CLAUSES]]
    for at in range(len(literals)):
        clauses.literals[start + at] = literals[at]
    for size in sizes:
        _close_clause(system, clauses, trail, kind, size, 0)


def _assign(system: System, trail: Trail, literal: int, reason: int) -> None:
    system.truth[literal], system.truth[literal ^ 1] = 1, -1
    trail.levels[literal >> 1], trail.reasons[literal >> 1] = trail.state[LEVEL], reason
    trail.asserted[trail.state[ASSERTED]] = literal
    trail.state[ASSERTED] += 1


def _backtrack(system: System, trail: Trail, level: int) -> None:
    length = trail.state[ASSERTED]
    while length and trail.levels[trail.asserted[length - 1] >> 1] > level:
        length -= 1
        system.truth[trail.asserted[length]] = system.truth[trail.asserted[length] ^ 1] = 0
    trail.state[ASSERTED], trail.state[LEVEL], trail.state[HASTY] = length, max(0, level), 0
    trail.state[PROPAGATED], trail.state[CONFLICT] = min(length, trail.state[PROPAGATED]), NONE


def add_columns(system: System, pricer: Pricer, basis: Basis) -> None:
    add_found(system, pricer, basis)


def extend_columns(system: System, pricer: Pricer) -> None:
    write_all(system, pricer)


def restart(system: System, basis: Basis) -> None:
    reset(system, basis)


def assume(system: System, clauses: Clauses, trail: Trail, basis: Basis, assumptions: Ints) -> None:
    """Starts a search from these literals, and from the last point."""
    basis.state[IS_NEW_SEARCH] = 1
    _backtrack(system, trail, -1)
    for literal in assumptions:
        _assign(system, trail, literal, NONE)
    for at in range(trail.state[UNITS]):
        clause = clauses.units[at]
        literal = clauses.literals[clauses.start[clause]]
        if clauses.start[clause] == clauses.start[clause + 1] or system.truth[literal] < 0:
            trail.state[CONFLICT] = clause
            return
        if system.truth[literal] == 0:
            _assign(system, trail, literal, clause)


def _propagate(system: System, clauses: Clauses, trail: Trail, basis: Basis) -> int:
    """Unit propagation with two watched literals. Gives a clause that has become false, or NONE."""
    truth, state = system.truth, trail.state
    while state[PROPAGATED] < state[ASSERTED]:
        false = trail.asserted[state[PROPAGATED]] ^ 1
        state[PROPAGATED] += 1
        # Watches are linked from 1, so that 0 ends a list.
        previous, watch = NONE, clauses.first_watch[false] - 1
        while watch != NONE:
            basis.state[WORK] += 8
            following, clause, other = clauses.next_watch[watch] - 1, watch >> 1, clauses.watched[watch ^ 1]
            start, end = clauses.start[clause], clauses.start[clause + 1]
            is_stale = state[CONFLICTS] - clauses.last_used[clause] > CONFLICTS_TO_FORGET
            leaves = clauses.last_used[clause] < 0 or (
                is_stale and end - start > 6 and clauses.kinds[clause] in (ROWS, CHAIN)
            )
            if leaves:
                clauses.last_used[clause] = NONE
            elif truth[other] <= 0:
                for at in range(start, end):
                    literal = clauses.literals[at]
                    if truth[literal] >= 0 and literal != other:
                        clauses.watched[watch] = literal
                        clauses.next_watch[watch] = clauses.first_watch[literal]
                        clauses.first_watch[literal], leaves = watch + 1, True
                        break
                if not leaves:
                    if truth[other] < 0:
                        return int(clause)
                    _assign(system, trail, other, clause)
            if not leaves:
                previous = watch
            elif previous == NONE:
                clauses.first_watch[false] = following + 1
            else:
                clauses.next_watch[previous] = following + 1
            watch = following
    return NONE


def _resolve(system: System, clauses: Clauses, trail: Trail, conflict: int, level: int) -> int:
    """Resolves back to one literal of this level or, at level 0, to assumptions alone. Gives the clause."""
    new = trail.state[CLAUSES]
    start, first_premise = clauses.start[new], clauses.evidence_start[new]
    size = premises = pending = 0
    clause, place = conflict, trail.state[ASSERTED]
    while clause != NONE:
        clauses.evidence[first_premise + premises] = clause
        premises += 1
        if clauses.last_used[clause] >= 0:
            clauses.last_used[clause] = trail.state[CONFLICTS]
        for at in range(clauses.start[clause], clauses.start[clause + 1]):
            literal = clauses.literals[at]
            variable = literal >> 1
            if system.truth[literal] > 0 or trail.seen[variable]:
                continue
            trail.seen[variable] = True
            trail.activity[variable] += trail.bump[0]
            if trail.levels[variable] == level and (level > 0 or trail.reasons[variable] != NONE):
                pending += 1
            else:
                clauses.literals[start + size] = literal
                size += 1
        clause = NONE
        while pending:
            place -= 1
            variable = trail.asserted[place] >> 1
            if trail.seen[variable] and (level > 0 or trail.reasons[variable] != NONE):
                pending -= 1
                if level > 0 and pending == 0:
                    clauses.literals[start + size] = trail.asserted[place] ^ 1
                    size += 1
                else:
                    clause, trail.seen[variable] = trail.reasons[variable], False
                break
    for at in range(start, start + size):
        trail.seen[clauses.literals[at] >> 1] = False
    if premises == 1:
        return conflict
    return _close_clause(system, clauses, trail, CHAIN, size, premises)


def _highest_level(clauses: Clauses, trail: Trail, clause: int, below: int) -> tuple[int, int]:
    """The highest level under `below` of a false clause's literals, and a literal of that level."""
    highest, found = 0, NONE
    for at in range(clauses.start[clause], clauses.start[clause + 1]):
        level = trail.levels[clauses.literals[at] >> 1]
        if highest < level < below:
            highest, found = level, clauses.literals[at]
    return highest, found


def _round_ray(system: System, trail: Trail, basis: Basis) -> float:
    """Gives the ray the coarsest whole multipliers that still refute, and says by how much. 0 if none do."""
    size, largest = basis.state[RAY_SIZE], 0.0
    for place in range(size):
        trail.weights[place] = max(0.0, basis.ray[place])
        largest = max(largest, basis.ray[place])
    # Coarse multipliers drop literals, and pack well.
    for bits in (5, 10, 16, 24, 36, 48):
        for place in range(size):
            basis.ray[place] = math.floor(trail.weights[place] / largest * (1 << bits) + 0.5)
        by = margin(system, basis, size)
        if by > 0:
            return by
    return 0.0


def _log_ray(system: System, clauses: Clauses, trail: Trail, basis: Basis) -> int:
    """The rounded ray as a clause."""
    new, used = trail.state[CLAUSES], 0
    for place in range(basis.state[RAY_SIZE]):
        if basis.ray[place] > 0:
            clauses.literals[clauses.start[new] + used] = basis.ray_literals[place] ^ 1
            clauses.evidence[clauses.evidence_start[new] + used] = int(basis.ray[place])
            used += 1
    return _close_clause(system, clauses, trail, ROWS, used, used)


def _is_needed(system: System, clauses: Clauses, choice: int) -> bool:
    """Whether the choice must be met: it is still in use, and it is required or its term is spared."""
    term = clauses.choices[choice, 1]
    return bool(clauses.choices[choice, 0] != NONE and (term == NONE or system.truth[term] < 0))


def _earlier_choice(system: System, clauses: Clauses, trail: Trail, basis: Basis) -> int:
    """A literal that the basis relies on, and that a choice still needs. Deciding it again saves pivots."""
    for place in range(basis.state[SIZE]):
        literal = basis.tight[place]
        choice = trail.chosen_for[literal]
        if system.truth[literal] == 0 and choice != NONE and _is_needed(system, clauses, choice):
            return int(literal)
    return NONE


def _broken_choice(system: System, clauses: Clauses, trail: Trail, basis: Basis) -> int:
    """The literal to branch on, or NONE if the point meets every choice.

    It prefers a choice that is far from met, has few literals left, and is often in conflicts, and takes its
    nearest literal.
    """
    best, best_choice, best_score, work = NONE, NONE, 0.0, 0
    for choice in range(trail.state[CHOICES]):
        if not _is_needed(system, clauses, choice):
            continue
        clause, nearest, least, width, activity = clauses.choices[choice, 0], NONE, math.inf, 0, 0.0
        shortest = math.inf
        for at in range(clauses.start[clause], clauses.start[clause + 1]):
            literal = clauses.literals[at]
            subject = system.forms[literal >> 1, SUBJECT]
            work += 4
            if system.truth[literal] > 0:
                nearest = NONE
                break
            if system.truth[literal] < 0 or subject == NOT_LINEAR:
                continue
            width += 1
            activity += trail.activity[literal >> 1]
            if not is_followed(basis, subject):
                if width > LITERALS_MEASURED and trail.guide[literal >> 1] != 1 - 2 * (literal & 1):
                    continue
                follow(system, basis, subject)
            short = -slack(system, basis, literal)
            if short * system.scales[literal >> 1, 0] <= TOLERANCE:
                nearest = NONE
                break
            distance = short * system.scales[literal >> 1, 1]
            detour = distance * (1 if trail.guide[literal >> 1] == 1 - 2 * (literal & 1) else GUIDANCE)
            least = min(least, distance)
            if detour < shortest:
                nearest, shortest = literal, detour
        if nearest != NONE:
            score = (0.1 + least) * (1 + activity / trail.bump[0] / width) / width
            if score > best_score:
                best, best_choice, best_score = nearest, choice, score
    basis.state[WORK] += work
    if best != NONE:
        trail.chosen_for[best] = best_choice
    return best


def _split(system: System, trail: Trail, subject: int, factor: int, value: float) -> int:
    """The literal that rounds a count to the nearer whole. `factor` is the count's column in `forms`."""
    least, key = math.ceil(value), subject % len(trail.first_split)
    at = trail.first_split[key] - 1
    while at != NONE and not (
        system.forms[at, SUBJECT] == subject and system.forms[at, factor] and system.forms[at, LEAST] == least
    ):
        at = trail.next_split[at] - 1
    if at == NONE:
        form = (
            int(factor == PER_SUPPORTER),
            int(factor == PER_OPPONENT),
            int(factor == PER_KEPT),
            int(factor == PER_THRESHOLD),
            least,
        )
        at = _add_variable(system, trail, subject, form)
        trail.next_split[at], trail.first_split[key] = trail.first_split[key], at + 1
    return int(2 * at + (least - value > 0.5))


def _fraction(value: float) -> float:
    return abs(value - math.floor(value + 0.5))


def _fractional_count(
    whole: System, system: System, trail: Trail, basis: Basis, whole_rows: bool, are_listed: bool
) -> int:
    """A literal that splits a fractional count, or NONE.

    The threshold's count comes first. With `whole_rows`, a count in a tight inequality is next, and last a
    basic column, if all `are_listed`, since pricing knows nothing of a branch on a column.
    """
    last = threshold_column(system)
    subject, factor, value = WHOLE_TABLE, PER_THRESHOLD, system.threshold - basis.point[last]
    best_score = math.inf if _fraction(value) > FRACTIONAL else 0.0
    for place in range(basis.state[SIZE] if whole_rows else 0):
        at = basis.tight[place] >> 1
        for side in range(3):
            rule = system.forms[at, SUBJECT] if side < 2 else WHOLE_TABLE
            amount = count(system, basis, rule, side) if side < 2 else system.size - basis.removed[0]
            pull = abs(system.forms[at, PER_SUPPORTER + side]) * system.scales[at, 0]
            score = pull * _fraction(amount) * (0.01 + trail.activity[at] / trail.bump[0])
            if _fraction(amount) > FRACTIONAL and score > best_score:
                subject, factor, value, best_score = rule, PER_SUPPORTER + side, amount, score
    for at in range(basis.state[SIZE] if whole_rows and are_listed and best_score == 0 else 0):
        column = basis.columns[at]
        if system.shape[LISTED] <= column < last:
            # A kind's empty column has no atom, and is whole once all the others are.
            column = basis.keys[system.kinds[column]]
        amount = system.copies[column] - basis.point[column] if column != last else 0.0
        if _fraction(amount) > max(best_score, FRACTIONAL):
            subject, factor, value = FIRST_COLUMN - column, PER_SUPPORTER, amount
            best_score = _fraction(amount)
    if not best_score:
        return NONE
    literal = _split(whole, trail, subject, factor, value)
    for field in range(LEAST + 1):
        system.forms[literal >> 1, field] = whole.forms[literal >> 1, field]
    return literal


def _lacks_room(clauses: Clauses, trail: Trail) -> bool:
    clause, most = trail.state[CLAUSES], 2 * trail.state[VARIABLES] + 4
    return bool(
        clause + 4 > len(clauses.kinds)
        or trail.state[VARIABLES] + 2 > len(trail.levels)
        or clauses.start[clause] + most > len(clauses.literals)
        or clauses.evidence_start[clause] + most > len(clauses.evidence)
    )


def narrow(
    system: System, clauses: Clauses, trail: Trail, basis: Basis, merger: Merger, small: System
) -> bool:
    """After `assume`, starts afresh on the patterns of the assumed terms and of the requirements.

    Says whether the search is to use `small`, which then holds the merged program.
    """
    state = trail.state
    if state[CONFLICT] == NONE:
        state[CONFLICT] = _propagate(system, clauses, trail, basis)
    if state[CONFLICT] != NONE:
        return False
    forget(merger)
    include(merger, WHOLE_TABLE)
    for at in range(state[ASSERTED]):
        literal = trail.asserted[at]
        # What only learned clauses assert follows from the rest, and would keep columns apart.
        reason = trail.reasons[literal >> 1]
        if reason == NONE or clauses.kinds[reason] == GIVEN:
            include(merger, system.forms[literal >> 1, SUBJECT])
    for choice in range(state[CHOICES]):
        if _is_needed(system, clauses, choice):
            clause = clauses.choices[choice, 0]
            for at in range(clauses.start[clause], clauses.start[clause + 1]):
                include(merger, system.forms[clauses.literals[at] >> 1, SUBJECT])
    is_merged = merge(system, merger, small, state[VARIABLES])
    basis.state[WORK] += merger.state[WORK_DONE]
    reset(small if is_merged else system, basis)
    return is_merged


def search(
    whole: System,
    pricer: Pricer,
    system: System,
    clauses: Clauses,
    trail: Trail,
    basis: Basis,
    whole_rows: bool,
    choices_at_once: int,
    conflict_limit: int,
    work_limit: int,
) -> int:
    """Goes on with the search that `assume` began. With FOUND_CORE, `state[ANSWER]` is the core's clause.

    `system` is `whole`, or else the small copy that `narrow` has made, in which `whole_rows` has no meaning.
    """
    state = trail.state
    while not _lacks_room(clauses, trail):
        if state[CONFLICT] == NONE:
            state[CONFLICT] = _propagate(system, clauses, trail, basis)
        if state[CONFLICT] != NONE:
            conflict = state[CONFLICT]
            level = _highest_level(clauses, trail, conflict, state[LEVEL] + 1)[0]
            _backtrack(system, trail, level)
            learned = _resolve(system, clauses, trail, conflict, level)
            state[CONFLICTS] += 1
            if level == 0:
                state[ANSWER] = learned
                return FOUND_CORE
            forced = _highest_level(clauses, trail, learned, level + 1)[1]
            _backtrack(system, trail, _highest_level(clauses, trail, learned, level)[0])
            _assign(system, trail, forced, learned)
            trail.bump[0] /= DECAY
            if trail.bump[0] > 1e50:
                for variable in range(state[VARIABLES]):
                    trail.activity[variable] /= trail.bump[0]
                trail.bump[0] = 1.0
            continue
        if state[CONFLICTS] > conflict_limit:
            return OUT_OF_CONFLICTS
        literal = _earlier_choice(system, clauses, trail, basis)
        if literal == NONE and state[HASTY] > 0:
            # The point breaks many choices at first, and deciding several at once saves pivots.
            literal = _broken_choice(system, clauses, trail, basis)
            state[HASTY] = 0 if literal == NONE else state[HASTY] - 1
        if literal == NONE:
            status = solve(system, basis, trail.asserted, state[ASSERTED], work_limit)
            if status == PAUSED:
                return OUT_OF_WORK
            if status == INFEASIBLE:
                by = _round_ray(whole, trail, basis)
                if by > 0:
                    priced = price(whole, basis, pricer, basis.state[RAY_SIZE], by, work_limit + PRICING_WORK)
                    if priced != REFUTED:
                        return NEEDS_COLUMNS if priced == FOUND_COLUMNS else OUT_OF_CONFLICTS
                    state[CONFLICT] = _log_ray(whole, clauses, trail, basis)
                    continue
            if status in (INFEASIBLE, FAILED):
                reset(system, basis)
                return STUCK
            literal = _broken_choice(system, clauses, trail, basis)
            state[HASTY] = 0 if literal == NONE else choices_at_once - 1
        if literal == NONE:
            literal = _fractional_count(whole, system, trail, basis, whole_rows, not len(pricer.wide))
        if literal == NONE:
            return FOUND_POINT
        if system.truth[literal] != 0:
            return STUCK
        state[LEVEL] += 1
        _assign(system, trail, literal, NONE)
    return OUT_OF_ROOM


INLINED = (_assign, _is_needed, _fraction, _lacks_room, _highest_level, _earlier_choice, _backtrack)
ENTRIES = (add_columns, extend_columns, restart, assume, narrow, guide_by, search, add_clauses, add_variables)
