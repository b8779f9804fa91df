"""PSO2DT of Lin and others: a swarm whose particles are sets of rows to remove, of at most one size."""

from typing import NamedTuple

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.formulation.model import Model
from rulehide.heuristics.fitness import Fitness, Rows

# These are PPSF's parameters.
PARTICLES = 5
ITERATIONS = 15
DELETION_MULTIPLE = 4
WEIGHT_RATIO = 98
"""The weights of a disclosed pattern and of a side effect are 0.98 and 0.01."""
NO_ROW = 0
"""Fills a place in a particle without removing a row, so that removals can shrink."""


class Plan(NamedTuple):
    """Every particle removes the `fixed` rows, and has `size` places for rows of the `pool`."""

    fixed: Rows
    pool: Ints
    size: int


class Particle(NamedTuple):
    score: tuple[int, int, int]
    """The fitness, and then the rows and the items removed. Lower is better."""
    position: Rows


def hide(model: Model, rng: np.random.Generator, deadline: Deadline) -> Ints:
    fitness, table = Fitness(model, deadline, WEIGHT_RATIO), model.problem.table
    fixed, pool, size = plan(fitness, len(model.must_hide))
    size = max(0, min(size, model.problem.budget - len(fixed)))

    def scored(position: Rows) -> Particle:
        rows = fixed | position - {NO_ROW}
        items = table.holdings.sizes[table.distinct_of_row[table.positions(sorted(rows))]]
        return Particle((fitness(rows), len(rows), int(items.sum())), position)

    def fittest(*particles: Particle) -> Particle:
        return min(particles, key=lambda particle: particle.score)

    starts = rng.choice(np.append(pool, NO_ROW), (PARTICLES, size)).tolist()
    swarm = own_bests = [scored(frozenset(start)) for start in starts]
    best = fittest(*swarm)
    for _ in range(ITERATIONS):
        leader = fittest(*swarm).position
        swarm = [
            scored(moved(now.position, own.position | leader, size, rng))
            for now, own in zip(swarm, own_bests, strict=True)
        ]
        own_bests = list(map(fittest, own_bests, swarm))
        best = fittest(best, *swarm)
    return fitness.removal(fixed | best.position - {NO_ROW})


def plan(fitness: Fitness, secrets: int) -> Plan:
    """Prefers the rows that support every sensitive pattern, and then those that support over half."""
    rows, supported = fitness.supporters, fitness.secrets
    of_all = rows[supported == secrets]
    if len(of_all) > fitness.quota:
        return Plan(frozenset(), of_all, fitness.quota)
    size = DELETION_MULTIPLE * (fitness.quota - len(of_all))
    of_most = rows[2 * supported > secrets]
    if len(of_most) > size:
        return Plan(frozenset(of_all.tolist()), np.setdiff1d(of_most, of_all), size)
    return Plan(frozenset(), rows, size)


def moved(position: Rows, attractors: Rows, size: int, rng: np.random.Generator) -> Rows:
    """The attractors' rows that the particle lacks, cut to size at random or filled up from its own."""
    velocity = sorted(attractors - position)
    if len(velocity) >= size:
        return frozenset(rng.permutation(velocity)[:size].tolist())
    own = rng.permutation(sorted(position - {NO_ROW})).tolist()
    for chance in rng.random(size - len(velocity)).tolist():
        # NO_ROW is as likely as each row that is left, and may be drawn again.
        velocity.append(NO_ROW if chance * (len(own) + 1) < 1 else own.pop())
    return frozenset(velocity)
