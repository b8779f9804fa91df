"""Proofs that some inequalities have no common solution, even in fractions of rows."""

import numpy as np

from rulehide.backends.simplex import Simplex
from rulehide.core.arrays import Floats, Ints
from rulehide.core.deadline import Deadline
from rulehide.formulation.groups import Groups

NEGLIGIBLE = 1e-9


class System:
    """`matrix @ x <= limits` for `0 <= x <= capacity`, in whole numbers that floats hold exactly."""

    def __init__(self, matrix: Floats, limits: Floats, capacity: Ints) -> None:
        self.matrix, self.limits, self.capacity = matrix, limits, capacity

    @property
    def scale(self) -> Floats:
        """What each row is divided by before a floating-point solver sees it."""
        scale: Floats = np.abs(self.matrix).max(axis=1, initial=1)
        return scale

    def holds_at(self, counts: Ints) -> bool:
        return bool((self.matrix @ counts <= self.limits).all())

    def merged(self, rows: Ints) -> tuple["System", Groups]:
        """These rows alone, with the columns that they cannot tell apart merged."""
        # A row has at most three different entries.
        matrix = self.matrix[rows]
        ranks = (matrix > matrix.min(axis=1, keepdims=True)) * (
            1 + (matrix == matrix.max(axis=1, keepdims=True))
        )
        groups = Groups.merged(self.capacity, ranks)
        return System(matrix[:, groups.examples], self.limits[rows], groups.capacity), groups


def refuted_rows(matrix: Floats, limits: Floats, capacity: Ints, multipliers: Floats) -> Ints | None:
    """(C1) The rows that these multipliers prove to conflict, or None when they prove nothing."""
    rows = np.flatnonzero(multipliers > NEGLIGIBLE * multipliers.max(initial=0))
    weights, matrix, limits = multipliers[rows], matrix[rows], limits[rows]
    gap = np.minimum(weights @ matrix, 0) @ capacity - weights @ limits
    # A bound on the rounding error of the line above, so that the verdict is exact.
    size = weights @ (np.abs(matrix) @ capacity + np.abs(limits))
    error = 2 * (len(rows) + len(capacity) + 4) * np.finfo(float).eps * size
    return rows if gap > error else None


def shrink_conflict(system: System, removable_first: Ints, deadline: Deadline) -> Ints:
    """Of a system that has no solution, rows that have none either. Tries to do without the given ones."""
    scale = system.scale
    simplex = Simplex(system.capacity.astype(float))
    simplex.add_rows(system.matrix / scale[:, None], system.limits / scale)
    needed = np.ones(len(scale), dtype=bool)
    for row in removable_first.tolist():
        if not needed[row]:
            continue
        simplex.set_limit(row, np.inf)
        smaller = None
        if simplex.solve(deadline) is None:
            multipliers = simplex.multipliers() / scale * needed
            multipliers[row] = 0
            smaller = refuted_rows(system.matrix, system.limits, system.capacity, multipliers)
        if smaller is None:
            simplex.set_limit(row, system.limits[row] / scale[row])
            continue
        for spare in set(np.flatnonzero(needed).tolist()) - set(smaller.tolist()):
            simplex.set_limit(spare, np.inf)
            needed[spare] = False
    return np.flatnonzero(needed)
