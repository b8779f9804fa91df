"""The cheapest set of terms that meets every core. Its weight is a lower bound on the cost (C2)."""

from collections.abc import Collection, Sequence

from rulehide import backends
from rulehide.backends import EXACT_BACKEND, Run
from rulehide.core.errors import InternalError
from rulehide.core.program import Program


def cheapest_hitting_set(
    cores: Collection[frozenset[int]], weights: Sequence[int], run: Run, backend: str = "highs"
) -> set[int]:
    program = Program()
    variables = {term: program.add_variable(f"paid{term}") for term in sorted(set().union(*cores))}
    if not variables:
        return set()
    program.objective = {variable: weights[term] for term, variable in variables.items()}
    for core in cores:
        program.add_row([variables[term] for term in sorted(core)], [1] * len(core), 1)
    outcome = backends.solve(backend if program.suits_floats() else EXACT_BACKEND, program, run)
    run.deadline.check()
    if outcome.values is None or not outcome.finished:
        raise InternalError("No cheapest hitting set was found.")
    return {term for term, variable in variables.items() if outcome.values[variable] > 0.5}
