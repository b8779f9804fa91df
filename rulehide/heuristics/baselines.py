"""The published methods that are compared with the optimum, by name, and the problems that each takes."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.formulation.model import Model
from rulehide.heuristics import bba, fhsar, max_accuracy, max_min, pso2dt, sga2dt, sif_idf
from rulehide.heuristics.baskets import Baskets, TooMuchWork
from rulehide.problem.problem import Problem

ON_MINIMAL_ITEMSETS = {"max-accuracy": max_accuracy.hide, "max-min": max_min.hide, "bba": bba.hide}
ON_EVERY_PATTERN: dict[str, Callable[[Model, np.random.Generator, Deadline], Ints]] = {
    "sif-idf": sif_idf.hide,
    "fhsar": fhsar.hide,
    "sga2dt": sga2dt.hide,
    "pso2dt": pso2dt.hide,
}
FAMILY_OF = {**dict.fromkeys((*ON_MINIMAL_ITEMSETS, "sif-idf"), "itemsets"), "fhsar": "rules"}
"""What each method that removes items hides. The others remove rows, and take any family."""


def suits(name: str, problem: Problem) -> bool:
    if name in FAMILY_OF:
        return (problem.patterns, problem.remove) == (FAMILY_OF[name], "items")
    return name not in ON_EVERY_PATTERN or problem.remove == "rows"


def require_suited(name: str, problem: Problem) -> None:
    if suits(name, problem):
        return
    if name not in FAMILY_OF:
        raise InputError(f'{name} removes rows, so it cannot be used with remove = "items".')
    raise InputError(
        f"{name} hides {FAMILY_OF[name]} by removing items from transactions. It needs patterns = "
        f'"{FAMILY_OF[name]}" and remove = "items", but this problem has "{problem.patterns}" and '
        f'"{problem.remove}".'
    )


def baseline_removal(
    name: str, model: Model, rng: np.random.Generator, deadline: Deadline, most_work: float = math.inf
) -> Ints | None:
    """The method's answer, which may leave a secret or break a requirement. None past `most_work`."""
    if name in ON_EVERY_PATTERN:
        return ON_EVERY_PATTERN[name](model, rng, deadline)
    with suppress(TooMuchWork):
        ON_MINIMAL_ITEMSETS[name](baskets := Baskets(model, deadline, most_work), rng)
        return baskets.removal()
    return None
