"""The removals that meet a changing set of inequalities."""

from collections.abc import Collection, Container
from typing import NamedTuple

import numpy as np

from rulehide.backends.simplex import Simplex
from rulehide.core.arrays import Floats, Ints
from rulehide.core.deadline import Deadline
from rulehide.formulation.groups import Groups
from rulehide.formulation.inequalities import Inequality
from rulehide.formulation.removable import Removable, usage
from rulehide.search.cores.farkas import System, refuted_rows, shrink_conflict
from rulehide.search.cores.rounding import round_by_steps
from rulehide.search.options import Options

Conflict = list[Inequality]

SPARE_ROWS = 12
ROOM_TO_SPARE = 2
ROUNDING_STEPS = 60


class Rounded(NamedTuple):
    removal: Ints
    meets_all: bool
    hardest_first: list[Inequality]


class Polytope:
    """A linear program with a column for each group of rows that its own inequalities cannot tell apart."""

    def __init__(self, removable: Removable, options: Options) -> None:
        self._removable = removable
        self._options = options
        self._start_afresh([])

    def require(self, inequalities: Collection[Inequality]) -> None:
        """From now on, these and no others."""
        if sum(old not in inequalities for old in self._rows) > SPARE_ROWS + len(inequalities) // 2:
            self._start_afresh(list(inequalities))
        self._add([new for new in inequalities if new not in self._rows])
        for inequality, row in self._rows.items():
            if (required := inequality in inequalities) != self._active[row]:
                self._active[row] = required
                self._simplex.set_limit(row, self._limits[row] / self._scale[row] if required else np.inf)

    def solve(self, free: Container[Inequality], deadline: Deadline) -> Ints | Conflict | None:
        """A removal that meets them all but for rounding, or some that conflict, or None if the LP fails.

        A conflict is made small, though not in inequalities that are `free`.
        """
        self._point = self._simplex.solve(deadline)
        capacity = self._groups.capacity
        if self._point is not None:
            return self._groups.spread(np.rint(self._point).astype(np.int64).clip(0, capacity))
        multipliers = self._simplex.multipliers() / self._scale * self._active
        rows = refuted_rows(self._matrix, self._limits, capacity, multipliers)
        if rows is None:
            return None
        inequalities = list(self._rows)
        costly = np.array([at for at, row in enumerate(rows) if inequalities[row] not in free], dtype=int)
        if len(costly) > 1 and self._options.uses("small-lemmas"):
            weakest_first = costly[np.argsort((multipliers * self._scale)[rows[costly]], kind="stable")]
            part = System(self._matrix, self._limits, capacity).merged(rows)[0]
            rows = rows[shrink_conflict(part, weakest_first, deadline)]
        return [inequalities[row] for row in rows]

    def idle(self) -> set[Inequality]:
        """After `solve`: those that its point meets with room to spare."""
        if self._point is None:
            return set()
        room = (self._limits - self._matrix @ self._point) / self._scale
        return {inequality for inequality, row in self._rows.items() if room[row] > ROOM_TO_SPARE}

    def rounded(self, firm: Container[Inequality]) -> Rounded:
        """After `solve`: a removal near its point that meets most inequalities, the `firm` ones first."""
        system = System(self._matrix[self._active], self._limits[self._active], self._groups.capacity)
        inequalities = [inequality for inequality, row in self._rows.items() if self._active[row]]
        steps = ROUNDING_STEPS if self._options.uses("rounding") else 0
        point = np.zeros(len(self._groups)) if self._point is None else self._point
        counts, strain = round_by_steps(system, point, np.array([way in firm for way in inequalities]), steps)
        by_strain = [inequalities[row] for row in np.argsort(-strain, kind="stable")]
        return Rounded(self._groups.spread(counts), system.holds_at(counts), by_strain)

    def _start_afresh(self, inequalities: list[Inequality]) -> None:
        capacity = self._removable.capacity
        roles = (self._removable.roles(inequality.rule) for inequality in inequalities)
        self._groups = (
            Groups.merged(capacity, roles) if self._options.uses("merging") else Groups.unmerged(capacity)
        )
        self._simplex = Simplex(self._groups.capacity.astype(float))
        self._rows: dict[Inequality, int] = {}
        self._matrix = np.zeros((0, len(self._groups)))
        self._limits, self._scale = np.zeros(0), np.zeros(0)
        self._active = np.zeros(0, dtype=bool)
        self._point: Floats | None = None
        self._append(inequalities)

    def _add(self, inequalities: list[Inequality]) -> None:
        if not inequalities:
            return
        old_capacity = self._groups.capacity
        self._groups, parents = self._groups.split(self._removable.roles(new.rule) for new in inequalities)
        if len(parents):
            capacity = self._groups.capacity.astype(float)
            shrunk = np.flatnonzero(capacity[: len(old_capacity)] < old_capacity)
            self._simplex.set_capacity(shrunk, capacity[shrunk])
            self._simplex.add_columns(
                self._matrix[:, parents] / self._scale[:, None], capacity[len(old_capacity) :]
            )
            self._matrix = np.hstack((self._matrix, self._matrix[:, parents]))
        self._append(inequalities)

    def _append(self, inequalities: list[Inequality]) -> None:
        if not inequalities:
            return
        removable, examples = self._removable, self._groups.examples
        matrix = np.array(
            [usage(new)[removable.roles(new.rule)[examples]] for new in inequalities], dtype=float
        )
        limits = np.array([removable.slack(new) for new in inequalities], dtype=float)
        scale = np.array([np.abs(usage(new)).max(initial=1) for new in inequalities], dtype=float)
        self._simplex.add_rows(matrix / scale[:, None], limits / scale)
        self._rows.update((new, row) for row, new in enumerate(inequalities, start=len(self._rows)))
        self._matrix = np.vstack((self._matrix, matrix))
        self._limits, self._scale = np.append(self._limits, limits), np.append(self._scale, scale)
        self._active = np.append(self._active, np.ones(len(inequalities), dtype=bool))
