"""The published methods that hide itemsets by removing items, by name."""

import math
from contextlib import suppress

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.formulation.model import Model
from rulehide.heuristics import bba, max_accuracy, max_min
from rulehide.heuristics.baskets import Baskets, TooMuchWork
from rulehide.problem.problem import Problem

METHODS = {"max-accuracy": max_accuracy.hide, "max-min": max_min.hide, "bba": bba.hide}


def suits_baselines(problem: Problem) -> bool:
    return (problem.patterns, problem.remove) == ("itemsets", "items")


def require_suited(name: str, problem: Problem) -> None:
    if name in METHODS and not suits_baselines(problem):
        raise InputError(
            f'{name} hides itemsets by removing items from transactions. It needs patterns = "itemsets" and '
            f'remove = "items", but this problem has "{problem.patterns}" and "{problem.remove}".'
        )


def baseline_removal(
    name: str, model: Model, rng: np.random.Generator, deadline: Deadline, most_work: float = math.inf
) -> Ints | None:
    """None when the method cannot hide every itemset. No other requirement is looked at."""
    with suppress(TooMuchWork):
        METHODS[name](baskets := Baskets(model, deadline, most_work), rng)
        return baskets.removal()
    return None
