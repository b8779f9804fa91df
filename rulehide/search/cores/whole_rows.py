"""From a solution in fractions of rows to one in whole rows, or to a proof that there is none."""

import numpy as np

from rulehide import backends
from rulehide.backends import EXACT_BACKEND, Run
from rulehide.core.arrays import Floats, Ints
from rulehide.core.program import Outcome, Program
from rulehide.search.cores.farkas import System
from rulehide.search.subsets import minimal_conflict

ROUNDING_STEPS = 120


def round_by_steps(system: System, point: Floats) -> Ints | None:
    """Rounds, then moves one row at a time to mend what that broke. Inequalities that stay broken weigh more."""
    counts = np.rint(point).astype(np.int64).clip(0, system.capacity)
    excess = system.matrix @ counts - system.limits
    weights = 1 / system.scale
    for _ in range(ROUNDING_STEPS):
        if (excess <= 0).all():
            return counts
        near = np.flatnonzero(excess > -system.scale)
        matrix, over = system.matrix[near], excess[near, None]
        fewer = np.where(counts > 0, weights[near] @ np.maximum(over - matrix, 0), np.inf)
        more = np.where(counts < system.capacity, weights[near] @ np.maximum(over + matrix, 0), np.inf)
        step, harm = (-1, fewer) if fewer.min() <= more.min() else (1, more)
        column = int(harm.argmin())
        if harm[column] >= weights @ np.maximum(excess, 0):
            weights[excess > 0] *= 1.6
            continue
        counts[column] += step
        excess += step * system.matrix[:, column]
    return None


def solve_in_whole_rows(system: System, point: Floats | None, run: Run) -> Ints | list[int] | None:
    """Counts that meet the system; or a list of its rows that no counts meet; or None when effort runs out."""
    slack = (system.limits - system.matrix @ point) / system.scale if point is not None else system.limits
    tightest_first: list[int] = np.argsort(slack, kind="stable").tolist()
    for backend in ("highs", EXACT_BACKEND):
        counts, outcome = _attempt(backend, system, tightest_first, run)
        if counts is not None or not (outcome.infeasible or outcome.values is not None):
            return counts
        if outcome.infeasible:
            conflict = minimal_conflict(
                tightest_first, lambda rows: _attempt("highs", system, rows, run)[1].infeasible
            )
            if _attempt(EXACT_BACKEND, system, conflict, run)[1].infeasible:
                return conflict
            if backend == EXACT_BACKEND:
                return tightest_first
    return None


def _attempt(backend: str, system: System, rows: list[int], run: Run) -> tuple[Ints | None, Outcome]:
    """The counts are given only if they meet these rows exactly."""
    if not rows:
        return np.zeros_like(system.capacity), Outcome(None)
    part, groups = system.merged(np.array(rows))
    program = Program()
    columns = [program.add_variable(f"x{at}", most) for at, most in enumerate(part.capacity.tolist())]
    program.objective = dict.fromkeys(columns, 1)
    for factors, limit in zip(part.matrix, part.limits, strict=True):
        program.add_row(columns, -factors.astype(np.int64), -int(limit))
    outcome = backends.solve(backend, program, run)
    run.deadline.check()
    if outcome.values is None:
        return None, outcome
    counts = np.rint(outcome.values).astype(np.int64).clip(0, part.capacity)
    return (groups.spread(counts) if (part.matrix @ counts <= part.limits).all() else None), outcome
