"""CP-SAT. It computes in whole numbers, and so takes every variable as one."""

from collections.abc import Callable
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from rulehide.backends.program import INFEASIBLE, Outcome, Program
from rulehide.backends.run import Run, until_deadline, whole_bound
from rulehide.base.arrays import Floats
from rulehide.base.errors import InternalError

NODES_PER_DETERMINISTIC_SECOND = 1_000
MAX_WORKERS = 32
"""Each worker copies the model, so thousands would only exhaust memory."""


class _Listener(cp_model.CpSolverSolutionCallback):  # type: ignore[misc]
    def __init__(self, listener: Callable[[Floats], None]) -> None:
        super().__init__()
        self._listener = listener

    def on_solution_callback(self) -> None:
        self._listener(np.array(self.response_proto.solution, dtype=float))


def solve(program: Program, run: Run) -> Outcome:
    model, solver = _model(program, run), _solver(run)
    listener = _Listener(run.on_solution) if run.on_solution else None
    status = until_deadline(lambda: solver.solve(model, listener), solver.stop_search, run.deadline)
    if status == cp_model.INFEASIBLE:
        return INFEASIBLE
    if status == cp_model.MODEL_INVALID:
        raise InternalError(f"CP-SAT refused the model: {model.validate() or solver.solution_info()}")
    if status == cp_model.UNKNOWN:
        # Stopped in presolve, it reports a bound of 0 that it has not proved.
        return Outcome(None)
    values = np.array(solver.response_proto.solution, dtype=float)
    return Outcome(values, whole_bound(solver.best_objective_bound), finished=status == cp_model.OPTIMAL)


def _solver(run: Run) -> Any:
    solver = cp_model.CpSolver()
    parameters = solver.parameters
    parameters.num_workers = min(run.threads, MAX_WORKERS)
    parameters.random_seed = run.seed
    parameters.max_time_in_seconds = run.deadline.remaining
    parameters.catch_sigint_signal = False
    parameters.stop_after_first_solution = run.any_solution
    parameters.linearization_level = 2
    # With this step on, version 9.15 is reported to give a wrong optimum (google/or-tools#5293).
    parameters.presolve_inclusion_work_limit = 0
    if run.max_nodes is not None:
        parameters.max_deterministic_time = run.max_nodes / NODES_PER_DETERMINISTIC_SECOND
    return solver


def _model(program: Program, run: Run) -> Any:
    model = cp_model.CpModel()
    proto = model.proto
    for bounds in zip(program.lower, program.upper, strict=True):
        proto.variables.add().domain.extend(bounds)
    for row in program.rows:
        run.deadline.check()
        constraint = proto.constraints.add()
        constraint.linear.vars.extend(row.variables.tolist())
        constraint.linear.coeffs.extend(row.coefficients.tolist())
        constraint.linear.domain.extend([row.least, row.least if row.exactly else cp_model.INT_MAX])
        if row.switch is not None:
            constraint.enforcement_literal.append(
                row.switch.variable if row.switch.on else ~row.switch.variable
            )
    if program.objective:
        proto.objective.vars.extend(list(program.objective))
        proto.objective.coeffs.extend(list(program.objective.values()))
    if run.start is not None:
        proto.solution_hint.vars.extend(range(len(run.start)))
        proto.solution_hint.values.extend(np.rint(run.start).astype(np.int64).tolist())
    return model
