"""Chooses among equal rows, when a limit names a column that the released table lacks.

Rows that differ only in a dropped column give the same release, whichever of them stay. This looks for a
choice that meets the limits. It only proposes one: `Damage` then checks it like any other.
"""

import random
from collections import Counter, defaultdict

import numpy as np

from rulehide.base.arrays import Bools, Ints, Lists
from rulehide.base.deadline import Deadline
from rulehide.problem.problem import Problem
from rulehide.verifier.damage import Census

STEPS_WITHOUT_GAIN = 1_000
SWAPS_COMPARED = 20
PARTS_OF_A_ROW = 1_000
"""A breach is measured in these, so that inequalities with unlike coefficients can be compared."""


def rematched(problem: Problem, keys: Ints, removed: Bools, must_stay: Bools, deadline: Deadline) -> Bools:
    """`removed`, after swaps between rows with equal `keys`, by the min-conflicts heuristic."""
    table, rng, released = problem.table, random.Random(0), int((~removed).sum())
    free = ~must_stay & np.isin(keys, keys[removed]) & np.isin(keys, keys[~removed])
    removed, twins = removed.copy(), defaultdict(list)
    for row in np.flatnonzero(free).tolist():
        twins[keys[row]].append(row)
    census = Census(table, table.counts)
    copies = Lists(np.arange(table.rows + 1), table.distinct_of_row).inverse(len(table.counts))
    members, scale = [], []
    slack: list[int] = []
    worth: dict[int, dict[int, int]] = defaultdict(dict)  # What a row adds to each slack, if it stays.
    for form in (form for limit in problem.group_limits for form in limit.forms(table.rows, rows_go=True)):
        deadline.check()
        body, head = form.rule
        rows, supporters = (copies.take(census.holding(items)).members for items in (body, body + head))
        support = int((~removed[supporters]).sum())
        members.append(rows[free[rows]].tolist())
        for some, amount in ((rows, form.per_opponent), (supporters, form.per_supporter)):
            for row in some[free[some]].tolist():
                worth[row][len(slack)] = amount
        slack.append(form.slack(support, int((~removed[rows]).sum()) - support, released))
        scale.append(max(abs(form.per_supporter), abs(form.per_opponent)))

    def breach(at: int, change: int = 0) -> int:
        return max(0, -((slack[at] + change) * PARTS_OF_A_ROW // scale[at]))

    def changes(restored: int, taken: int) -> Counter[int]:
        counts = Counter(worth[restored])
        counts.subtract(worth[taken])
        return counts

    broken = {at for at in range(len(members)) if breach(at)}
    total = least_total = sum(map(breach, broken))
    idle = 0
    while broken and idle < STEPS_WITHOUT_GAIN and members[at := rng.choice(sorted(broken))]:
        deadline.check()
        swaps = []
        for row in rng.choices(members[at], k=SWAPS_COMPARED):
            twin = rng.choice(twins[keys[row]])
            if removed[row] != removed[twin]:
                swap = (row, twin) if removed[row] else (twin, row)
                if (change := changes(*swap))[at] > 0:
                    swaps.append((sum(breach(g, by) - breach(g) for g, by in change.items()), swap))
        if swaps:
            worsening, (restored, taken) = min(swaps, key=lambda option: option[0])
            removed[restored], removed[taken] = False, True
            total += worsening
            for changed, by in changes(restored, taken).items():
                slack[changed] += by
                (broken.add if breach(changed) else broken.discard)(changed)
        idle, least_total = (0, total) if total < least_total else (idle + 1, least_total)
    return removed
