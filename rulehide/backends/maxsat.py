"""PySAT's RC2, for hitting sets. It is exact, and here several times quicker than a MIP solver."""

from collections.abc import Collection, Sequence

from pysat.examples.rc2 import RC2, RC2Stratified
from pysat.formula import WCNF

from rulehide.backends.run import until_deadline
from rulehide.base.deadline import Deadline


def cheapest_hitting_set(
    sets: Collection[frozenset[int]],
    weights: Sequence[int],
    deadline: Deadline,
    pairs: Collection[tuple[int, int]] = (),
) -> set[int]:
    """Members of least total weight, with one from each of these non-empty sets.

    Of each of `pairs`, the second is chosen if the first is.
    """
    members = sorted(set().union(*sets, *pairs))
    formula = WCNF()
    for one in sets:
        formula.append([member + 1 for member in sorted(one)])
    for first, second in pairs:
        formula.append([-first - 1, second + 1])
    for member in members:
        formula.append([-member - 1], weight=weights[member])
    kind = RC2Stratified if len({weights[member] for member in members}) > 1 else RC2
    # Core exhaustion stays off, since it cannot be interrupted.
    with kind(formula, adapt=True, minz=True) as solver:
        assignment = until_deadline(lambda: solver.compute(expect_interrupt=True), solver.interrupt, deadline)
    deadline.check()
    return {literal - 1 for literal in assignment if literal > 0}.intersection(members)
