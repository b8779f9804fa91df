"""Decides whether every cost term outside a given set can be zero."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from rulehide.backends import Run
from rulehide.core.arrays import Ints
from rulehide.core.deadline import Deadline
from rulehide.formulation.inequalities import Inequality
from rulehide.formulation.model import REQUIRED, Clause, Model
from rulehide.search.board import Board
from rulehide.search.cores.breaches import Breaches
from rulehide.search.cores.logic import Logic
from rulehide.search.cores.polytope import Polytope
from rulehide.search.options import Options

CLAUSES_PER_STEP = 6
ALTERNATIVES_TRIED = 4
NODES_PER_EFFORT = 20


class Refuted(NamedTuple):
    """These terms cannot all be zero."""

    terms: list[int]


class Undecided(NamedTuple):
    """The effort ran out. Paying for `troublemaker` would help most."""

    troublemaker: int | None


class Oracle:
    """Meets broken clauses one alternative at a time. What conflicts is learned, and never tried again."""

    def __init__(self, model: Model, board: Board, options: Options) -> None:
        self._model, self._board, self._seed = model, board, options.seed
        self._logic = Logic(model.reach(model.problem.budget))
        self._polytope = Polytope(model.removable, options)
        self._breaches = Breaches(model.removable)
        self._clauses_read = 0
        self._chosen: dict[int, Inequality] = {}
        """By clause number, oldest first."""
        self._certain: dict[Inequality, None] = dict.fromkeys(c[0] for c in model.hiding if len(c) == 1)
        self._trouble: Counter[int] = Counter()
        self._admissible: Inequality | None = None
        for alternatives in model.hiding:
            self._logic.tell(Clause(REQUIRED, alternatives))

    def restrict(self, budget: int) -> None:
        """The budget may only fall, since what is learned assumes it."""
        self._certain.pop(self._admissible, None)  # type: ignore[arg-type]
        self._admissible = self._model.facts.admissible(budget)
        self._certain[self._admissible] = None
        self._logic.tell(Clause(REQUIRED, (self._admissible,)))

    def check(
        self, paid: set[int], to_beat: float, effort: int, deadline: Deadline
    ) -> Refuted | Undecided | None:
        """None when they can be zero. If that would cost less than `to_beat`, the board has such an answer."""
        terms = self._breaches.terms
        self._chosen = {number: way for number, way in self._chosen.items() if terms[number] not in paid}
        self._trouble.clear()
        run = Run(deadline, self._seed, max_nodes=effort * NODES_PER_EFFORT, any_solution=True)
        conflicts = 0
        while conflicts <= effort:
            if refuted := self._back_off(paid, deadline):
                return refuted
            self._polytope.require({**self._certain, **dict.fromkeys(self._chosen.values())})
            found = self._polytope.solve(self._certain, deadline)
            if isinstance(found, np.ndarray):
                if self._mend(found, paid, deadline):
                    continue
                if self._known_cost >= to_beat:
                    return None
            if not isinstance(found, list):
                found = self._polytope.solve_exactly(run)
            if found is None:
                break
            if isinstance(found, list):
                self._logic.learn(found)
                conflicts += 1
            elif not self._mend(found, paid, deadline):
                self._board.offer(found, cost := self._model.assess(found, deadline))
                if (cost is not None and cost < to_beat) or not self._mend(found, paid, deadline):
                    return None
        return Undecided(next((term for term, _ in self._trouble.most_common() if term != REQUIRED), None))

    def _back_off(self, paid: set[int], deadline: Deadline) -> Refuted | None:
        """Gives up the latest choices that contradict what is known."""
        logic, clauses = self._logic, self._breaches.clauses
        unpaid = logic.unpaid_terms(paid)
        while not logic.allows(unpaid, self._chosen.values(), deadline):
            blamed = [number for number, way in self._chosen.items() if logic.blames(way)]
            if not blamed:
                return Refuted(self._shrink(logic.blamed_terms(unpaid), deadline))
            del self._chosen[blamed[-1]]
            self._trouble[clauses[blamed[-1]].term] += 1
        return None

    def _shrink(self, core: list[int], deadline: Deadline) -> list[int]:
        for term in reversed(core):
            rest = [other for other in core if other != term]
            if len(rest) < len(core) and not self._logic.allows(rest, (), deadline):
                core = self._logic.blamed_terms(rest)
        return core

    def _mend(self, removal: Ints, paid: set[int], deadline: Deadline) -> bool:
        """Chooses an alternative for the clauses that this removal breaks most. False if it breaks none."""
        breaches, new = self._breaches, self._model.clauses[self._clauses_read :]
        self._clauses_read += len(new)
        breaches.extend(new)
        breach = breaches.measure(removal)
        breach[list(self._chosen)] = 0
        broken = np.flatnonzero(breach)
        broken = broken[np.argsort(-breach[broken], kind="stable")]
        terms: list[int] = breaches.terms[broken].tolist()
        self._known_cost = sum(self._model.weights[term] for term in paid.intersection(terms))
        mended: dict[int, int] = {}
        for number, term in zip(broken.tolist(), terms, strict=True):
            if term not in paid and len(mended) < CLAUSES_PER_STEP:
                mended.setdefault(term, number)
        for number in mended.values():
            if not self._choose(number, paid, deadline):
                break
        return bool(mended)

    def _choose(self, number: int, paid: set[int], deadline: Deadline) -> bool:
        """False when the clause contradicts earlier choices, which must then be given up first."""
        logic, clause = self._logic, self._breaches.clauses[number]
        logic.tell(clause)
        unpaid, chosen = logic.unpaid_terms(paid), list(self._chosen.values())
        alternatives = self._breaches.nearest_first(number)
        allowed = (
            way for way in alternatives[:ALTERNATIVES_TRIED] if logic.allows(unpaid, [*chosen, way], deadline)
        )
        way = next(allowed, None)
        if way is None:
            if not logic.allows(unpaid, chosen, deadline):
                return False
            way = next(iter(logic.true_ones(alternatives)), None)
        if way is None:
            self._breaches.replace(number, self._model.complete(clause))
            return False
        self._chosen[number] = way
        return True
