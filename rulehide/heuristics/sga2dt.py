"""sGA2DT of Lin and others: a genetic algorithm whose chromosomes are sets of rows to remove, of one size."""

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.formulation.model import Model
from rulehide.heuristics.fitness import Fitness

# These are PPSF's parameters.
POPULATION = 10
GENERATIONS = 10
DELETION_MULTIPLE = 4
WEIGHT_RATIO = 1998
"""The weights of a disclosed pattern and of a side effect are 0.999 and 0.0005."""


def hide(model: Model, rng: np.random.Generator, deadline: Deadline) -> Ints:
    fitness = Fitness(model, deadline, WEIGHT_RATIO)
    pool = fitness.supporters
    size = min(DELETION_MULTIPLE * (fitness.quota + 1), len(pool), model.problem.budget)
    if not fitness.quota or not size:
        return fitness.removal(())
    population = [filled(pool[:0], size, pool, rng) for _ in range(POPULATION)]
    scores = [fitness(chromosome) for chromosome in population]
    least, best = min(scores), population[int(np.argmin(scores))]
    for _ in range(GENERATIONS - 1):
        # Selection keeps the fitter half, and replaces the rest at random.
        parents = [population[at] for at in np.argsort(scores, kind="stable")[: POPULATION // 2]]
        parents += [filled(pool[:0], size, pool, rng) for _ in range(POPULATION // 2)]
        population = []
        for one, other in rng.permutation(POPULATION).reshape(-1, 2):
            point = 1 + int(rng.integers(max(1, size - 1)))
            for child in crossed(parents[one], parents[other], point):
                # Every child mutates: one row gives way to one drawn at random.
                mutant = np.delete(filled(child, size, pool, rng), rng.integers(size))
                population.append(filled(mutant, size, pool, rng))
        scores = [fitness(chromosome) for chromosome in population]
        if min(scores) < least:
            least, best = min(scores), population[int(np.argmin(scores))]
    return fitness.removal(best)


def crossed(one: Ints, other: Ints, point: int) -> tuple[Ints, Ints]:
    """Swaps the parents' ascending rows from `point` on. A row that a child gets twice counts once."""
    return np.union1d(one[:point], other[point:]), np.union1d(other[:point], one[point:])


def filled(rows: Ints, size: int, pool: Ints, rng: np.random.Generator) -> Ints:
    """The rows, with as many others from the pool as make up the size, ascending."""
    others = rng.choice(np.setdiff1d(pool, rows, assume_unique=True), size - len(rows), replace=False)
    return np.union1d(rows, others)
