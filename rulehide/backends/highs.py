"""HiGHS as a MIP solver. Every use of HiGHS in the package starts from `new_highs`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import highspy
import numpy as np

from rulehide.backends.program import INFEASIBLE, Outcome, Program
from rulehide.backends.run import Run, whole_bound
from rulehide.base.errors import InternalError

Status = highspy.HighsModelStatus
_STOPPED = (Status.kTimeLimit, Status.kInterrupt, Status.kSolutionLimit, Status.kIterationLimit)


@contextmanager
def _own_scheduler() -> Iterator[None]:
    """HiGHS keeps a scheduler for each calling thread, and refuses to run with another thread count.

    So ours neither finds one nor leaves one. The caller's next run makes its own again.
    """
    highspy.Highs.resetThreadScheduler(True)
    try:
        yield
    finally:
        highspy.Highs.resetThreadScheduler(True)


class _Highs(highspy.Highs):
    """Safe beside the caller's own use of HiGHS."""

    def run(self) -> Any:
        with _own_scheduler():
            return super().run()


def new_highs(**options: Any) -> Any:
    """A silent HiGHS on one thread. Solve with its `run`."""
    highs = _Highs()  # type: ignore[no-untyped-call]
    for name, value in {"output_flag": False, "threads": 1, **options}.items():
        if highs.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            raise InternalError(f"HiGHS refused the option {name}={value}.")
    return highs


def solve(program: Program, run: Run) -> Outcome:
    model = _model(program)
    highs = new_highs(mip_rel_gap=0.0, random_seed=run.seed, time_limit=run.deadline.remaining)
    highs.passModel(model)
    if run.max_nodes is not None:
        highs.setOptionValue("mip_max_nodes", min(run.max_nodes, 2**31 - 1))
    if run.any_solution:
        highs.setOptionValue("mip_max_improving_sols", 1)
    if run.start is not None:
        highs.setSolution(len(run.start), np.arange(len(run.start), dtype=np.int32), run.start)
    if (listener := run.on_solution) is not None:
        highs.cbMipImprovingSolution.subscribe(lambda event: listener(np.array(event.data_out.mip_solution)))
    for callback in (highs.cbMipInterrupt, highs.cbSimplexInterrupt, highs.cbIpmInterrupt):
        callback.subscribe(lambda event: event.interrupt(run.deadline.passed))
    highs.run()
    highs.clearCallbacks()
    status, info = highs.getModelStatus(), highs.getInfo()
    # Every variable is bounded, so "unbounded or infeasible" is infeasible.
    if status in (Status.kInfeasible, Status.kUnboundedOrInfeasible):
        return INFEASIBLE
    if status != Status.kOptimal and status not in _STOPPED:
        raise InternalError(f"HiGHS failed: {highs.modelStatusToString(status)}.")
    found = info.primal_solution_status == highspy.kSolutionStatusFeasible
    values = np.array(highs.getSolution().col_value) if found else None
    if status == Status.kOptimal:
        return Outcome(values, whole_bound(info.objective_function_value), finished=True)
    return Outcome(values, whole_bound(info.mip_dual_bound)) if any(program.integer) else Outcome(values)


def _model(program: Program) -> Any:
    rows = list(program.linear_rows())
    model: Any = highspy.HighsLp()
    model.num_col_, model.num_row_ = len(program.names), len(rows)
    model.col_cost_ = [program.objective.get(variable, 0) for variable in range(model.num_col_)]
    model.col_lower_, model.col_upper_ = program.lower, program.upper
    kinds = highspy.HighsVarType.kContinuous, highspy.HighsVarType.kInteger
    model.integrality_ = [kinds[integer] for integer in program.integer]
    model.row_lower_ = [row.least for row in rows]
    model.row_upper_ = [row.least if row.exactly else highspy.kHighsInf for row in rows]
    matrix = model.a_matrix_
    matrix.format_ = highspy.MatrixFormat.kRowwise
    matrix.start_ = np.cumsum([0, *(len(row.variables) for row in rows)]).tolist()
    matrix.index_ = [variable for row in rows for variable in row.variables.tolist()]
    matrix.value_ = [factor for row in rows for factor in row.coefficients.tolist()]
    return model
