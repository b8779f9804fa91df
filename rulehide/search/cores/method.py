"""The core search: implicit hitting sets, after Davies and Bacchus.

models/cores.md says why its bound holds.
"""

from __future__ import annotations

import logging
import math
import time
from collections import Counter, deque
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations

import numpy as np

from rulehide.backends import EXACT_BACKEND, Run
from rulehide.backends.maxsat import cheapest_hitting_set
from rulehide.base.arrays import Floats
from rulehide.base.deadline import Deadline
from rulehide.base.errors import ProgramTooLarge, Stopped
from rulehide.formulation.clauses import Core
from rulehide.formulation.model import Model
from rulehide.search.cores.oracle import Effort, Oracle, Refuted, Undecided
from rulehide.search.cores.whole_rows import solve_in_whole_rows
from rulehide.search.hitting_sets import cheapest_allowed
from rulehide.search.incumbents import Goal, Incumbents
from rulehide.search.local.method import LocalSearch
from rulehide.search.options import Options
from rulehide.search.workers import Until

_log = logging.getLogger(__name__)

NAME = "cores"
MOST_PATIENCE = 2**20
WORK_PER_NODE = 10**6
WORK_PER_ALLOWED_SET = 3 * 10**7
WORK_PER_PATTERN = 5_000


@dataclass(frozen=True)
class Parameters:
    """Work is counted in the oracle's units, of a nanosecond or two. No setting here changes an optimum."""

    cost_spread: float = 1.0
    """Rows differ at random by up to this much in the linear program's objective, against degeneracy."""
    deciding: Effort = Effort(conflicts=100, work=10**9, choices_at_once=8)
    """For the cheapest hitting set, this effort and the next double with each round that finds no core."""
    whole_rows: Effort = Effort(conflicts=100, work=3 * 10**7, whole_rows=True, choices_at_once=8)
    shrinking: Effort = Effort(conflicts=3, work=5 * 10**7, afresh=True)
    solver_nodes: int = 150
    """For CP-SAT's first call. Later ones get more, since it is slow and seldom needed."""
    many_cores: int = 100
    terms_beyond: int = 5
    """Once cores are many, hitting sets are slow, so a dive pays this many terms more than could help."""
    points_remembered: int = 2_000
    many_pairs: int = 40
    easy_work: int = 3 * 10**8
    near_share: float = 0.2
    """If a problem with a large budget is not easy, one dive may remove only this share of the rows."""
    near_growth: tuple[float, float] = 1.05, 1.5
    """After a round with no core, one dive may remove only this many times the best answer's rows."""
    near_work: int = 3 * 10**9
    work_before_turns: int = 10**8
    """On one thread, the local search gets as much work as the core search does beyond this."""
    fruitless_work: int = 10**9
    """Beyond this, each round that finds no core earns a local search a turn on this thread."""
    most_literals: int = 4 * 10**7
    """Past this, the oracle forgets its log, to bound the memory."""


@dataclass
class Statistics:
    dives: int = 0
    cores: int = 0
    terms_found: int = 0
    terms_kept: int = 0
    """In the cores, before and after shrinking."""
    points: int = 0
    undecided: int = 0
    shrinking_work: int = 0
    whole_rows_work: int = 0
    solver_calls: int = 0
    hitting_milliseconds: int = 0


class Dive(Enum):
    """How a dive ended."""

    FOUND_CORES = auto()
    FOUND_POINT = auto()
    """In fractions of rows, a release pays only the terms that the dive began with."""
    GAVE_UP = auto()
    STUCK = auto()
    """Floating point failed."""


DEFAULTS = Parameters()


class CoreMethod:
    """Alternates between finding cores and paying for the cheapest terms that meet them all (C2)."""

    def __init__(
        self,
        model: Model,
        incumbents: Incumbents,
        options: Options,
        local: LocalSearch | None = None,
        parameters: Parameters = DEFAULTS,
    ) -> None:
        """It suggests its points to `local` and, on one thread, takes turns with it."""
        self._model, self._incumbents, self._options, self._local = model, incumbents, options, local
        self._parameters, self.statistics = parameters, Statistics()
        self._rng = np.random.default_rng(options.seed)
        self._goal = Goal(model.problem.budget)
        self._oracle: Oracle | None = None
        self.clause_of: dict[Core, int | None] = {}
        """Each core, and its place in the oracle's log unless that has been forgotten."""
        self._appearances, self._has_inherited = Counter[int](), False
        self._paired: set[int] = set()
        self._cheapest: tuple[list[frozenset[int]], set[int]] = [], set()
        self._paid_by_points: deque[tuple[int, int]] = deque(maxlen=parameters.points_remembered)
        """For each recent point: its budget, and the terms that it may pay, as the bits of an integer."""
        self._other_work = self._turns_earned = 0
        self._taking_turns = local
        if local and options.threads > 1:
            self._taking_turns = local.sibling(options.seed + options.threads)

    @property
    def oracle(self) -> Oracle:
        """There is one from the first search on."""
        assert self._oracle is not None
        return self._oracle

    @property
    def has_log(self) -> bool:
        return self._oracle is not None

    def _set_up(self, deadline: Deadline) -> None:
        if self._oracle is None:
            columns = len(self._model.edit.columns(deadline).capacity)
            costs = 1 + self._parameters.cost_spread * self._rng.random(columns)
            self._oracle = Oracle(self._model, costs, self._give_way, deadline)

    @property
    def work(self) -> int:
        return self._other_work + (self._oracle.work if self._oracle else 0)

    @property
    def work_with_turns(self) -> int:
        """With that of the local search on the same thread."""
        return self.work + (self._taking_turns.work if self._taking_turns else 0)

    @property
    def logged_literals(self) -> int:
        return self._oracle.logged_literals if self._oracle else 0

    def least_cost(self, budget: int, deadline: Deadline) -> None:
        self._goal = Goal(budget)
        if not self._has_inherited:
            self.clause_of, self._has_inherited = self.clause_of | dict.fromkeys(self._model.inherited), True
        with self._pursuing(deadline):
            if not self.statistics.dives and not self._model.inherited:
                self._begin_near_the_table(budget, deadline)
            self._settle(budget, math.inf, deadline)

    def fewest_rows(self, max_cost: int, deadline: Deadline) -> None:
        self._goal = Goal(self._model.problem.budget, max_cost)
        with self._pursuing(deadline):
            while not self._incumbents.has_fewest_rows(max_cost):
                self._settle(self._incumbents.smallest(max_cost).rows - 1, max_cost + 1, deadline)

    def prove_on(self, incumbents: Incumbents, deadline: Deadline) -> None:
        """Searches until its own cores prove the least cost, whatever other methods have proved."""
        self.clause_of = {core: at for core, at in self.clause_of.items() if at is not None}
        self.clause_of |= {core: None for core, has_proof in self._model.inherited.items() if has_proof}
        shared, self._incumbents, self._has_inherited = self._incumbents, incumbents, True
        try:
            self.least_cost(self._model.problem.budget, deadline)
        finally:
            self._incumbents = shared

    @contextmanager
    def _pursuing(self, deadline: Deadline) -> Iterator[None]:
        try:
            yield
        except ProgramTooLarge:
            if self._taking_turns is None or self._local is None:
                raise
            _log.info("core search: the model is past its memory limit, so only the local search goes on")
            self._local.is_alone = self._taking_turns.is_alone = True
            self._taking_turns.pursue(self._goal, deadline)
        finally:
            conflicts, terms = self._oracle.conflicts if self._oracle else 0, len(self._model.weights)
            _log.info(
                "core search: work %.1e, %d conflicts, %d terms; %s",
                self.work,
                conflicts,
                terms,
                self.statistics,
            )

    def _settle(self, budget: int, ceiling: float, outer: Deadline) -> None:
        """Until the least cost within the budget is proved, or is known to be below `ceiling` or not."""
        incumbents, patience = self._incumbents, 1

        def is_settled() -> bool:
            best = incumbents.best_cost(budget)
            return incumbents.bound(budget) >= min(ceiling, best) or best < ceiling < math.inf

        deadline = Until(is_settled, outer)
        with suppress(Stopped):
            if not self._options.uses("lazy-ghosts"):
                self._model.add_every_ghost(deadline)
            while True:
                self._set_up(deadline)
                self._try_pairs(budget, deadline)
                paid = self._cheapest_terms(budget, deadline)
                deadline.check()
                found_cores = self._decide(paid, budget, ceiling, patience, deadline)
                patience = max(1, patience // 2) if found_cores else min(2 * patience, MOST_PATIENCE)
                self._bound_the_memory()
        if not is_settled():
            outer.check()

    def _cheapest_terms(self, budget: int, deadline: Deadline) -> set[int]:
        """A cheapest hitting set of the cores. Its weight is a lower bound."""
        began, weights, cores = time.monotonic(), self._model.weights, self._cores_within(budget)
        paid = self._cheapest[1] if all(cores) else None
        if paid is not None and cores != self._cheapest[0]:
            entailments = self._model.entailments(set().union(*cores))
            paid = cheapest_hitting_set(cores, weights, deadline, entailments) if cores else set()
            if not self._model.allows(paid):
                self._incumbents.provers.add(EXACT_BACKEND)
                self._other_work += WORK_PER_ALLOWED_SET
                paid = cheapest_allowed(self._model, cores, Run(deadline, self._options.seed))
        if paid is not None:
            self._cheapest = cores, paid
        self._incumbents.prove(budget, math.inf if paid is None else sum(weights[t] for t in paid), by=NAME)
        self.statistics.hitting_milliseconds += round(1_000 * (time.monotonic() - began))
        return paid or set()

    def _decide(self, paid: set[int], budget: int, ceiling: float, patience: int, deadline: Deadline) -> bool:
        """Seeks a release that pays only these terms, or else new cores. Says whether it found cores."""
        parameters, before = self._parameters, self.work
        if patience > 1:
            paid = self._another_as_cheap(paid, budget)
            self._dive_near_the_best(paid, budget, ceiling, patience, deadline)
        outcome = self._dive(paid, budget, ceiling, parameters.deciding.times(patience), deadline)
        if outcome is Dive.FOUND_POINT:
            fractional = self.work
            outcome = self._dive(paid, budget, ceiling, parameters.whole_rows.times(patience), deadline)
            self.statistics.whole_rows_work += self.work - fractional
        if outcome in (Dive.STUCK, Dive.FOUND_POINT):
            self._ask_the_solver(min(patience, 2**self.statistics.solver_calls), deadline)
        if outcome is not Dive.FOUND_CORES:
            # The further a proof is, the more the answer is worth.
            is_far = self._incumbents.best_cost(budget) > 2 * self._incumbents.bound(budget) + 3
            self._turns_earned += 2 * (self.work - before) if is_far else (self.work - before) // 2
        return outcome is Dive.FOUND_CORES

    def _dive(self, paid: set[int], budget: int, ceiling: float, effort: Effort, deadline: Deadline) -> Dive:
        """Pays for one term of each new core, until the rest can be zero or the terms paid cost too much."""
        incumbents, weights, parameters = self._incumbents, self._model.weights, self._parameters
        paid, found_cores, outcome = self._model.entailed(paid), False, Dive.GAVE_UP
        beyond = parameters.terms_beyond if len(self.clause_of) > parameters.many_cores else 0
        self.statistics.dives += 1
        while beyond >= 0:
            unpaid = self.oracle.terms_outside(paid, deadline)
            if best := incumbents.best(budget) or incumbents.best(self._model.problem.budget):
                self.oracle.guide_by(best.removal)
            verdict = self.oracle.decide(unpaid, budget, effort, deadline)
            if isinstance(verdict, Refuted):
                terms = sorted(self._record(self._shrunk(verdict, budget, deadline)))
                found_cores, effort = True, parameters.deciding
                if not (terms := [t for t in terms if self._model.allows([t], paid)]):
                    break
                self._prove_by_disjoint_cores(budget)
                chosen = max(
                    terms, key=lambda t: (self._appearances[t] + self._rng.random()) / self._price(t, paid)
                )
                paid |= self._model.entailed([chosen], paid)
                beyond -= sum(weights[term] for term in paid) >= min(ceiling, incumbents.best_cost(budget))
            elif isinstance(verdict, Undecided):
                self.statistics.undecided += 1
                self._suggest(verdict.point, budget, paid)
                outcome = Dive.STUCK if verdict.is_stuck else Dive.GAVE_UP
                break
            elif not self._learn_ghosts(verdict.point, paid, deadline):
                self.statistics.points += 1
                self._paid_by_points.append((budget, ~_bits(unpaid.tolist())))
                self._suggest(verdict.point, budget, paid)
                outcome = Dive.FOUND_POINT
                break
        _log.debug("dive: %d terms paid, %s, work %.1e", len(paid), outcome.name, self.work)
        return Dive.FOUND_CORES if found_cores else outcome

    def _begin_near_the_table(self, budget: int, deadline: Deadline) -> None:
        """A dive that may go anywhere wanders off. One under a smaller budget gives a better answer."""
        parameters, incumbents = self._parameters, self._incumbents
        smaller = int(parameters.near_share * self._model.problem.size)
        if 1.3 * self._model.slack_bounds(budget).fewest_removed < smaller < 0.8 * budget:
            with suppress(Stopped):
                self._settle(budget, math.inf, Until(lambda: self.work > parameters.easy_work, deadline))
            turn = Until(
                lambda: self.work > parameters.near_work or incumbents.has_least_cost(budget), deadline
            )
            with suppress(Stopped):
                turn.check()
                self._set_up(deadline)
                self._dive(set(), smaller, math.inf, parameters.deciding, turn)

    def _dive_near_the_best(
        self, paid: set[int], budget: int, ceiling: float, patience: int, deadline: Deadline
    ) -> None:
        """Points that remove few more rows than the best answer round to better answers than distant ones."""
        if (best := self._incumbents.best(budget)) is None:
            return
        near = int(best.rows * self._rng.uniform(*self._parameters.near_growth))
        if near < 0.8 * budget:
            limit = self.work + self._parameters.near_work * patience // 2
            self.oracle.restart()
            with suppress(Stopped):
                turn = Until(lambda: self.work > limit, deadline)
                self._dive(paid, near, ceiling, self._parameters.deciding.times(2 * patience), turn)

    def _ask_the_solver(self, patience: int, deadline: Deadline) -> None:
        """Where floating point fails, CP-SAT decides the inequalities that the oracle ended with."""
        deadline.check()
        self.statistics.solver_calls += 1
        nodes = self._parameters.solver_nodes * patience
        run = Run(deadline, self._options.seed, max_nodes=nodes, any_solution=True)
        found = solve_in_whole_rows(self._model, self.oracle.asserted(), run)
        self._other_work += WORK_PER_NODE * nodes
        if isinstance(found, list):
            self._incumbents.provers.add(EXACT_BACKEND)
            self.oracle.learn(found, deadline)
        elif found is not None:
            self._incumbents.offer(found, self._model.assess(found, deadline))

    def _shrunk(self, found: Refuted, budget: int, deadline: Deadline) -> Refuted:
        """Tries the core without each term in turn, first those that entail least and are in most cores."""
        before = self.work
        self.statistics.terms_found += len(found.core.terms)
        order = sorted(
            self._model.affordable(found.core.terms),
            key=lambda term: (len(self._model.entailed([term])), -self._appearances[term], -term),
        )
        needed = self._needed_terms(found.core.terms, budget)
        for term in order if self._options.uses("small-lemmas") else ():
            if term in found.core.terms and len(found.core.terms) > 1 and term not in needed:
                rest = sorted(found.core.terms - {term})
                verdict = self.oracle.decide(rest, budget, self._parameters.shrinking, deadline)
                if isinstance(verdict, Refuted):
                    found, needed = verdict, self._needed_terms(verdict.core.terms, budget)
        self.statistics.terms_kept += len(found.core.terms)
        self.statistics.shrinking_work += self.work - before
        return found

    def _needed_terms(self, core: frozenset[int], budget: int) -> set[int]:
        """Where a known point spares all of a core but one term, trying it without that term is in vain."""
        bits = _bits(core)
        paid = (bits & terms for within, terms in self._paid_by_points if within <= budget)
        return {terms.bit_length() - 1 for terms in paid if terms.bit_count() == 1}

    def _try_pairs(self, budget: int, deadline: Deadline) -> None:
        """Where many cores are pairs, tries all pairs of their terms. Hitting sets then come far sooner."""
        known = {core for core in self._cores_within(budget) if len(core) <= 2}
        terms = {term for core in known for term in core if frozenset([term]) not in known}
        if sum(len(core) == 2 for core in known) < max(self._parameters.many_pairs, len(terms)):
            return
        self.oracle.terms_outside((), deadline)
        for pair in combinations(sorted(terms), 2):
            if not self._paired.issuperset(pair) and frozenset(pair) not in known:
                verdict = self.oracle.decide(pair, budget, self._parameters.shrinking, deadline)
                if isinstance(verdict, Refuted):
                    self._record(verdict)
        self._paired |= terms

    def _price(self, term: int, paid: Container[int]) -> int:
        return sum(self._model.weights[other] for other in self._model.entailed([term], paid))

    def _another_as_cheap(self, paid: set[int], budget: int) -> set[int]:
        """A hitting set of the same weight, by random swaps. It may be easier to decide."""
        paid, cores, weights = set(paid), self._cores_within(budget), self._model.weights
        for term in () if self._model.entails else self._rng.permutation(sorted(paid)).tolist():
            paid.discard(term)
            if unmet := [core for core in cores if paid.isdisjoint(core)]:
                able = sorted(t for t in frozenset.intersection(*unmet) if weights[t] == weights[term])
                paid.add(able[self._rng.integers(len(able))])
        return paid

    def _cores_within(self, budget: int) -> list[frozenset[int]]:
        """A core holds for its own budget and smaller ones only. The bound's soundness rests on this."""
        return [self._model.affordable(core.terms) for core in self.clause_of if core.budget >= budget]

    def _record(self, found: Refuted) -> frozenset[int]:
        if found.core not in self.clause_of:
            self.clause_of[found.core] = found.clause
            self._model.cores.append(found.core)
            self._appearances.update(found.core.terms)
            self.statistics.cores += 1
        return found.core.terms

    def _prove_by_disjoint_cores(self, budget: int) -> None:
        """A bound that need not wait for the dive's end: cores with no common term are paid separately."""
        if self._cheapest[0] and len(self.clause_of) > self._parameters.many_cores:
            return
        for within in {budget, self._model.problem.budget}:
            used, bound = set[int](), 0
            for terms in sorted(self._cores_within(within), key=len):
                if terms and used.isdisjoint(terms):
                    used |= terms
                    bound += min(self._model.weights[term] for term in terms)
            self._incumbents.prove(within, bound, by=NAME)

    def _learn_ghosts(self, point: Floats, paid: set[int], deadline: Deadline) -> bool:
        """Mines the rounded point, and offers it. Says whether the model has gained a clause."""
        model, amounts, known = self._model, np.rint(point).astype(np.int64), len(self._model.clauses)
        removal = self.oracle.columns.removal(amounts)
        mined = model.mined_after(removal, deadline)
        self._other_work += mined.work + WORK_PER_PATTERN * len(mined.rules)
        model.learn_ghosts(model.nearest_ghosts(mined.rules, paid), deadline)
        is_last_word = len(model.clauses) == known and np.abs(point - amounts).max(initial=0) < 0.01
        self._incumbents.offer(removal, model.assess(removal, deadline, learn=is_last_word))
        return len(model.clauses) > known

    def _bound_the_memory(self) -> None:
        if self.logged_literals > self._parameters.most_literals:
            self._other_work, self._oracle, self.clause_of = self.work, None, dict.fromkeys(self.clause_of)

    def _suggest(self, point: Floats, budget: int, paid: set[int]) -> None:
        if self._local and self._options.uses("rounding"):
            self._local.suggest(self.oracle.columns.point(point), budget, paid)

    def _give_way(self, deadline: Deadline) -> None:
        """Turns go by work done, not by the clock, so that a run on one thread repeats."""
        owed = max(0, self._turns_earned - self._parameters.fruitless_work)
        if self._options.threads == 1:
            owed += self.work - self._parameters.work_before_turns
        while (local := self._taking_turns) and local.work < owed and local.step(self._goal, deadline):
            pass


def _bits(terms: Iterable[int]) -> int:
    return sum(1 << term for term in terms)
