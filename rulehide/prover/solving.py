"""The prover as a solver: the search that builds a proof also finds answers."""

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction

from rulehide.checker import Rejected
from rulehide.checker.meaning import Meaning
from rulehide.checker.proof import Proof
from rulehide.core.arrays import Ints
from rulehide.core.deadline import Deadline
from rulehide.core.errors import InternalError, Stopped, TooManyRules
from rulehide.core.problem import Problem
from rulehide.prover.cores import Cores
from rulehide.prover.cover import Cover
from rulehide.prover.highs import Stuck
from rulehide.prover.hitting import Hitting
from rulehide.prover.log import Log
from rulehide.prover.terms import Terms

BEYOND_ANY_COST = 2**50


def search_by_cores(
    problem: Problem,
    *,
    upper: Fraction | None,
    deadline: Deadline,
    on_answer: Callable[[Ints], None],
    on_bound: Callable[[Fraction | None], None],
) -> None:
    """Seeks answers cheaper than `upper`, until they meet the bound or the deadline comes.

    An answer is the rows kept of each pattern, and still needs verifying. A bound of None means infeasible.
    The bound that ends the search has been through the checker.
    """
    log, unit = Log(), problem.cost_unit
    with suppress(Stopped, Stuck, TooManyRules):
        terms = Terms(Meaning(problem), log, deadline)
        terms.add_costs(None)
        target = BEYOND_ANY_COST if upper is None else math.ceil(upper / unit)
        hitting = Hitting(terms, Cover(log, terms.prices), Cores(terms, deadline), target, deadline)
        hitting.on_answer = on_answer
        hitting.on_bound = lambda units: on_bound(units * unit)
        certificate = log.certificate(hitting.prove(), hitting.target * unit)
        try:
            Proof(certificate, terms.meaning, deadline).check()
        except Rejected as error:
            raise InternalError(f"The checker rejected a new proof. {error}") from error
        on_bound(certificate.bound)
