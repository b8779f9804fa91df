"""Asks CP-SAT, which is exact, whether whole rows can meet some inequalities."""

from dataclasses import replace

from rulehide import backends
from rulehide.backends import EXACT_BACKEND, Run
from rulehide.backends.program import Outcome
from rulehide.base.arrays import Ints
from rulehide.base.errors import InternalError, ProgramTooLarge
from rulehide.formulation.clauses import REQUIRED, Clause
from rulehide.formulation.linearise import Linearised
from rulehide.formulation.model import Model
from rulehide.problem.inequality import Inequality
from rulehide.search.parameters import PARAMETERS
from rulehide.search.subsets import minimal_conflict


def solve_in_whole_rows(
    model: Model, likeliest_first: list[Inequality], run: Run
) -> Ints | list[Inequality] | None:
    """A removal that meets all the inequalities; or a conflict among them; or None if the effort runs out.

    A conflict is shrunk from the end of the list, so those likeliest to be in it should come first.
    """
    try:
        linear, outcome = _attempt(model, likeliest_first, run)
    except ProgramTooLarge:
        return None
    if outcome.infeasible:
        brief = replace(run, max_nodes=PARAMETERS.nodes_to_shrink)
        return minimal_conflict(likeliest_first, lambda some: _attempt(model, some, brief)[1].infeasible)
    if outcome.values is None:
        return None
    removal = linear.removal(outcome.values)
    if min(map(model.edit.slack_after(removal), likeliest_first), default=0) < 0:
        raise InternalError("CP-SAT gave a solution that breaks a constraint.")
    return removal


def _attempt(model: Model, inequalities: list[Inequality], run: Run) -> tuple[Linearised, Outcome]:
    clauses = [Clause(REQUIRED, (inequality,)) for inequality in inequalities]
    linear = Linearised(model, clauses, model.problem.budget, run.deadline, tight=False)
    linear.minimise_rows()
    outcome = backends.solve(EXACT_BACKEND, linear.program, run)
    run.deadline.check()
    return linear, outcome
