"""The cheapest hitting set as an integer program, which unlike RC2 can hold it to an allowance."""

from collections.abc import Collection

from rulehide import backends
from rulehide.backends import EXACT_BACKEND, Run
from rulehide.backends.program import Program
from rulehide.base.errors import Stopped
from rulehide.formulation.linearise import add_allowance
from rulehide.formulation.model import Model


def hitting_set_program(model: Model, cores: Collection[frozenset[int]]) -> tuple[Program, dict[int, int]]:
    """The program for these cores, none of which may be empty, and each term's variable."""
    program = Program()
    paid = {term: program.add_variable(f"paid{term}") for term in sorted(model.entailed(set().union(*cores)))}
    program.objective = {variable: model.weights[term] for term, variable in paid.items()}
    for core in cores:
        program.add_row([paid[term] for term in sorted(core)], [1] * len(core), 1)
    for term, other in model.entailments(paid):
        program.add_row([paid[other], paid[term]], [1, -1], 0)
    add_allowance(program, model, paid)
    return program, paid


def cheapest_allowed(model: Model, cores: Collection[frozenset[int]], run: Run) -> set[int] | None:
    """A cheapest hitting set within the model's allowance, or None if there is none."""
    program, paid = hitting_set_program(model, cores)
    outcome = backends.solve(EXACT_BACKEND, program, run)
    if not outcome.finished:
        raise Stopped("the cheapest terms were not found in time")
    values = outcome.values
    return None if values is None else {term for term, variable in paid.items() if values[variable] > 0.5}
