"""The core search: implicit hitting sets for MaxSAT, after Davies and Bacchus (CP 2011).

A *term* is one pattern's part of the cost. A release *pays* the term if the pattern is lost or a ghost, and
else *spares* it. A *core* is a set of terms that no sanitization spares all of. Each *round* has four steps:

1. Find a cheapest hitting set of the known cores. Its weight is a lower bound.
2. Ask the oracle whether a release can spare every other term. If whole rows can, they are optimal.
3. If not, the oracle gives a new core. Shrink it.
4. Pay for one of its terms and ask again, to extract more cores before the next hitting set.

`CoreMethod.solve` is that loop, and schedule.py decides how much effort goes where. models/cores.md says why
the bound holds.
"""

import logging
import math
import time
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rulehide.backends import EXACT_BACKEND, Run
from rulehide.backends.maxsat import cheapest_hitting_set
from rulehide.base.arrays import Floats
from rulehide.base.deadline import Deadline
from rulehide.base.errors import ProgramTooLarge, Stopped
from rulehide.formulation.clauses import Core
from rulehide.formulation.model import Model
from rulehide.search.cores.oracle import Oracle, Refuted, Satisfied, Undecided, Verdict
from rulehide.search.cores.schedule import Schedule
from rulehide.search.cores.whole_rows import solve_in_whole_rows
from rulehide.search.hitting_sets import cheapest_allowed
from rulehide.search.incumbents import Goal, Incumbents
from rulehide.search.local.method import LocalSearch
from rulehide.search.options import Options
from rulehide.search.parameters import PARAMETERS, Effort
from rulehide.search.workers import Until

_log = logging.getLogger(__name__)

CORE_SEARCH = "cores"
"""The core search's name among the solvers that prove a bound."""
NEARLY_WHOLE = 0.01


@dataclass
class Statistics:
    """What the search has done, for the log."""

    questions: int = 0
    """The questions of steps 2 and 4. Those that shrink a core are not counted."""
    cores: int = 0
    terms_found: int = 0
    terms_kept: int = 0
    """The terms in the cores, before and after shrinking."""
    points: int = 0
    undecided: int = 0
    shrinking_work: int = 0
    whole_rows_work: int = 0
    cp_sat_calls: int = 0
    hitting_milliseconds: int = 0


class CoreMethod:
    """The core search as a `Method`. It keeps its cores from one goal to the next."""

    def __init__(
        self, model: Model, incumbents: Incumbents, options: Options, local: LocalSearch | None = None
    ) -> None:
        """`local` gets the search's points as starts, and turns on its thread."""
        self.model, self.incumbents, self._options = model, incumbents, options
        self.rng = np.random.default_rng(options.seed)
        self.schedule = Schedule(self, options, local)
        self.statistics = Statistics()
        self.oracle: Oracle | None = None
        """None until it is first needed, and again after its log is dropped."""
        self.clause_of: dict[Core, int | None] = {}
        """Each known core, and its place in the oracle's log, or None if it has none there."""
        self._has_inherited = False
        """Whether the cores of a stored certificate have been taken up."""
        self._appearances = Counter[int]()
        """How many cores each term is in."""
        self._paired: set[int] = set()
        """The terms of which every pair has been asked about."""
        self._last_cores: list[frozenset[int]] = []
        self._last_hitting_set: set[int] = set()
        self._paid_by_points: deque[tuple[int, int]] = deque(maxlen=PARAMETERS.points_remembered)
        """For each recent point: its budget, and the terms that it may pay, as the bits of an integer."""
        self._work_outside_oracle = 0

    @property
    def work(self) -> int:
        return self._work_outside_oracle + (self.oracle.work if self.oracle else 0)

    @property
    def logged_literals(self) -> int:
        return self.oracle.logged_literals if self.oracle else 0

    # The goals.

    def pursue(self, goal: Goal, deadline: Deadline) -> None:
        """Works towards the goal. If the model outgrows the oracle's memory, the local search takes over."""
        self.schedule.goal = goal
        try:
            if goal.max_cost is None:
                self._least_cost(goal.budget, deadline)
            else:
                self._fewest_rows(goal.max_cost, deadline)
        except ProgramTooLarge:
            if not self.schedule.leave_to_local_search(deadline):
                raise
        finally:
            conflicts = self.oracle.conflicts if self.oracle else 0
            message = "core search: work %.1e, %d conflicts, %d terms; %s"
            _log.info(message, self.work, conflicts, len(self.model.weights), self.statistics)

    def _least_cost(self, budget: int, deadline: Deadline) -> None:
        if not self._has_inherited:
            self.clause_of = self.clause_of | dict.fromkeys(self.model.inherited)
            self._has_inherited = True
        if not self.statistics.questions and not self.model.inherited:
            self.schedule.before_first_round(budget, deadline)
        self.solve(budget, math.inf, deadline)

    def _fewest_rows(self, max_cost: int, deadline: Deadline) -> None:
        """Asks for that cost with one row fewer than the best answer removes, until that is refuted."""
        while not self.incumbents.has_fewest_rows(max_cost):
            self.solve(self.incumbents.smallest(max_cost).rows - 1, max_cost + 1, deadline)

    def prove_on(self, incumbents: Incumbents, deadline: Deadline) -> None:
        """For a certificate: searches until the cores with proofs give the least cost in `incumbents`."""
        self.clause_of = {core: at for core, at in self.clause_of.items() if at is not None}
        self.clause_of |= {core: None for core, has_proof in self.model.inherited.items() if has_proof}
        self._has_inherited = True
        shared = self.incumbents
        self.incumbents = incumbents
        try:
            self.pursue(Goal(self.model.problem.budget), deadline)
        finally:
            self.incumbents = shared

    # The main loop.

    def solve(self, budget: int, ceiling: float, outer: Deadline) -> None:
        """Proves the least cost within the budget or, if `ceiling` is finite, whether it is below that."""
        incumbents, schedule = self.incumbents, self.schedule

        def is_settled() -> bool:
            best = incumbents.best_cost(budget)
            return incumbents.bound(budget) >= min(ceiling, best) or best < ceiling < math.inf

        # Another thread can settle the question at any moment, so the loop ends through its deadline.
        deadline = Until(is_settled, outer)
        schedule.scale = 1
        with suppress(Stopped):
            if not self._options.uses("lazy-ghosts"):
                self.model.add_every_ghost(deadline)
            while True:
                # A short cut to many cores at once, where most are pairs.
                self._try_pairs(budget, deadline)
                # Step 1: a cheapest hitting set, whose weight is a lower bound.
                hitting_set = self._cheapest_hitting_set(budget, deadline)
                schedule.before_round(hitting_set, budget, ceiling, deadline)
                # Step 2: can a release spare every other term?
                verdict = self._decide(hitting_set, budget, deadline)
                # Steps 3 and 4: if not, shrink the new core, pay for one of its terms, and ask again.
                self._extract_cores(verdict, hitting_set, budget, ceiling, deadline)
                schedule.after_round(budget, found_cores=isinstance(verdict, Refuted))
                self._bound_the_memory()
        if not is_settled():
            outer.check()

    def probe(self, paid: set[int], budget: int, ceiling: float, effort: Effort, turn: Deadline) -> None:
        """Steps 2 to 4 alone, in fractions of rows. The schedule calls this with smaller budgets."""
        self._extract_cores(self._ask(paid, budget, effort, turn), paid, budget, ceiling, turn)

    # Step 1: the hitting set.

    def _cheapest_hitting_set(self, budget: int, deadline: Deadline) -> set[int]:
        """(C2) Finds one, with all that its terms entail (C5), and proves its weight as a bound."""
        began = time.monotonic()
        cores = self._cores_within(budget)
        hitting_set = self._last_hitting_set if cores == self._last_cores else self._hit(cores, deadline)
        weight = math.inf if hitting_set is None else self.model.weight_of(hitting_set)
        self.incumbents.prove(budget, weight, by=CORE_SEARCH)
        self.statistics.hitting_milliseconds += round(1_000 * (time.monotonic() - began))
        # The bound may have settled the question, as an infinite one always does.
        deadline.check()
        assert hitting_set is not None
        # While rounds fail to find cores, asking about the same set again would most likely fail too.
        if self.schedule.scale > 1 and not self.model.entails:
            return self._another_as_cheap(hitting_set, budget)
        return hitting_set

    def _hit(self, cores: list[frozenset[int]], deadline: Deadline) -> set[int] | None:
        """A cheapest hitting set. None if a core is empty, or the allowance is too small for any."""
        if not all(cores):
            return None
        entailments = self.model.entailments(set().union(*cores))
        found: set[int] | None
        found = cheapest_hitting_set(cores, self.model.weights, deadline, entailments) if cores else set()
        if not self.model.allows(found):
            # RC2 knows nothing of the allowance, so CP-SAT takes over where that binds.
            self.incumbents.provers.add(EXACT_BACKEND)
            self._work_outside_oracle += PARAMETERS.work_per_allowed_hitting_set
            found = cheapest_allowed(self.model, cores, Run(deadline, self._options.seed))
        if found is not None:
            self._last_cores, self._last_hitting_set = cores, found
        return found

    def _another_as_cheap(self, hitting_set: set[int], budget: int) -> set[int]:
        """Swaps terms at random for others of the same weight, since another set may be easier to decide."""
        cores, weights = self._cores_within(budget), self.model.weights
        chosen = set(hitting_set)
        for term in self.rng.permutation(sorted(chosen)).tolist():
            chosen.discard(term)
            if unmet := [core for core in cores if chosen.isdisjoint(core)]:
                able = sorted(t for t in frozenset.intersection(*unmet) if weights[t] == weights[term])
                chosen.add(able[self.rng.integers(len(able))])
        return chosen

    def _cores_within(self, budget: int) -> list[frozenset[int]]:
        """A core holds for its own budget and smaller ones only. The bound's soundness rests on this."""
        return [self.model.affordable(core.terms) for core in self.clause_of if core.budget >= budget]

    # Step 2: the question.

    def _decide(self, hitting_set: set[int], budget: int, deadline: Deadline) -> Verdict:
        """Asks in fractions of rows, which is quick, and only if those can do it, in whole rows."""
        scale = self.schedule.scale
        verdict = self._ask(hitting_set, budget, PARAMETERS.in_fractions.times(scale), deadline)
        if isinstance(verdict, Satisfied):
            before = self.work
            verdict = self._ask(hitting_set, budget, PARAMETERS.in_whole_rows.times(scale), deadline)
            self.statistics.whole_rows_work += self.work - before
        # A whole point gives an optimal answer, and so ends the search, unless it only seemed whole.
        if isinstance(verdict, Satisfied) or (isinstance(verdict, Undecided) and verdict.is_stuck):
            self._ask_cp_sat(deadline)
        return verdict

    def _ask(self, paid: set[int], budget: int, effort: Effort, deadline: Deadline) -> Verdict:
        """Whether a release can spare all other terms. A point counts only once it shows no new ghost."""
        oracle = self.ready_oracle(deadline)
        self.statistics.questions += 1
        while True:
            spared = oracle.terms_outside(paid, deadline)
            if best := self.incumbents.best(budget) or self.incumbents.best(self.model.problem.budget):
                oracle.guide_by(best.removal)
            verdict = oracle.decide(spared, budget, effort, deadline)
            if isinstance(verdict, Refuted):
                return verdict
            if isinstance(verdict, Undecided):
                self.statistics.undecided += 1
                break
            if not self._learn_ghosts(verdict.point, paid, deadline):
                self.statistics.points += 1
                self._paid_by_points.append((budget, ~_bits(spared.tolist())))
                break
        self.schedule.suggest(oracle, verdict.point, budget, paid)
        return verdict

    def _learn_ghosts(self, point: Floats, paid: set[int], deadline: Deadline) -> bool:
        """Mines the rounded point, and offers it as an answer. Says whether the model gained a clause."""
        model = self.model
        known = len(model.clauses)
        amounts = np.rint(point).astype(np.int64)
        removal = self.ready_oracle(deadline).columns.removal(amounts)
        mined = model.mined_after(removal, deadline)
        self._work_outside_oracle += mined.work + PARAMETERS.work_per_mined_pattern * len(mined.rules)
        model.learn_ghosts(model.nearest_ghosts(mined.rules, paid), deadline)
        # What else a rounded point breaks may be the rounding's fault. Only a whole point must be ruled out.
        is_whole = np.abs(point - amounts).max(initial=0) < NEARLY_WHOLE
        cost = model.assess(removal, deadline, learn=is_whole and len(model.clauses) == known)
        self.incumbents.offer(removal, cost)
        return len(model.clauses) > known

    def _ask_cp_sat(self, deadline: Deadline) -> None:
        """Where floating point fails, CP-SAT decides the inequalities that the oracle ended with."""
        deadline.check()
        oracle = self.ready_oracle(deadline)
        nodes = PARAMETERS.cp_sat_nodes * min(self.schedule.scale, 2**self.statistics.cp_sat_calls)
        self.statistics.cp_sat_calls += 1
        run = Run(deadline, self._options.seed, max_nodes=nodes, any_solution=True)
        found = solve_in_whole_rows(self.model, oracle.asserted(), run)
        self._work_outside_oracle += PARAMETERS.work_per_cp_sat_node * nodes
        if isinstance(found, list):
            self.incumbents.provers.add(EXACT_BACKEND)
            oracle.learn(found, deadline)
        elif found is not None:
            self.incumbents.offer(found, self.model.assess(found, deadline))

    # Steps 3 and 4: the cores.

    def _extract_cores(
        self, verdict: Verdict, paid: set[int], budget: int, ceiling: float, deadline: Deadline
    ) -> None:
        """Goes on from the verdict on `paid`, until there is no new core or the terms paid cost too much."""
        model = self.model
        extra_terms = PARAMETERS.extra_terms if len(self.clause_of) > PARAMETERS.many_cores else 0
        while isinstance(verdict, Refuted):
            # Step 3.
            core = self._record(self._shrunk(verdict, budget, deadline))
            # Step 4.
            payable = [term for term in sorted(core) if model.allows([term, *paid])]
            if not payable:
                break
            self._prove_by_disjoint_cores(budget)
            paid = paid | model.entailed([self._term_to_pay(payable, paid)], paid)
            if model.weight_of(paid) >= min(ceiling, self.incumbents.best_cost(budget)):
                if extra_terms == 0:
                    break
                extra_terms -= 1
            verdict = self._ask(paid, budget, PARAMETERS.in_fractions, deadline)
        _log.debug("extraction: %d terms paid, %s, work %.1e", len(paid), type(verdict).__name__, self.work)

    def _shrunk(self, found: Refuted, budget: int, deadline: Deadline) -> Refuted:
        """Asks again without each term in turn, first those that entail least and are in most cores."""
        before = self.work
        self.statistics.terms_found += len(found.core.terms)
        if self._options.uses("small-lemmas"):
            needed = self._needed_terms(found.core.terms, budget)
            for term in sorted(
                self.model.affordable(found.core.terms),
                key=lambda term: (len(self.model.entailed([term])), -self._appearances[term], -term),
            ):
                if term in found.core.terms and len(found.core.terms) > 1 and term not in needed:
                    rest = sorted(found.core.terms - {term})
                    if verdict := self.ready_oracle(deadline).refute(rest, budget, deadline):
                        found = verdict
                        needed = self._needed_terms(found.core.terms, budget)
        self.statistics.terms_kept += len(found.core.terms)
        self.statistics.shrinking_work += self.work - before
        return found

    def _needed_terms(self, core: frozenset[int], budget: int) -> set[int]:
        """The terms that cannot leave the core, because a known point spares all the others."""
        bits = _bits(core)
        paid = (bits & terms for within, terms in self._paid_by_points if within <= budget)
        return {terms.bit_length() - 1 for terms in paid if terms.bit_count() == 1}

    def _term_to_pay(self, terms: list[int], paid: set[int]) -> int:
        """The greedy choice for a hitting set: the most cores for the weight added. Ties fall at random."""

        def cores_per_weight(term: int) -> float:
            added = self.model.weight_of(self.model.entailed([term], paid))
            return (self._appearances[term] + self.rng.random()) / added

        return max(terms, key=cores_per_weight)

    def _record(self, found: Refuted) -> frozenset[int]:
        """Keeps the core, also for the other methods, and gives its terms."""
        if found.core not in self.clause_of:
            self.clause_of[found.core] = found.clause
            self.model.cores.append(found.core)
            self._appearances.update(found.core.terms)
            self.statistics.cores += 1
        return found.core.terms

    def _prove_by_disjoint_cores(self, budget: int) -> None:
        """(C2) A bound that need not wait for the next round: each disjoint core costs its lightest term."""
        # Among many cores, this takes long and cannot match the last hitting set.
        if self._last_cores and len(self.clause_of) > PARAMETERS.many_cores:
            return
        for within in {budget, self.model.problem.budget}:
            used: set[int] = set()
            bound = 0
            for terms in sorted(self._cores_within(within), key=len):
                if terms and used.isdisjoint(terms):
                    used |= terms
                    bound += min(self.model.weights[term] for term in terms)
            self.incumbents.prove(within, bound, by=CORE_SEARCH)

    def _try_pairs(self, budget: int, deadline: Deadline) -> None:
        """Where many cores are pairs, asks about every other pair of their terms, which saves many rounds."""
        oracle = self.ready_oracle(deadline)
        known = {core for core in self._cores_within(budget) if len(core) <= 2}
        pairs = [core for core in known if len(core) == 2]
        terms = {term for pair in pairs for term in pair if frozenset([term]) not in known}
        if len(pairs) < max(PARAMETERS.many_pairs, len(terms)):
            return
        oracle.read_new_clauses(deadline)
        for pair in combinations(sorted(terms), 2):
            if not self._paired.issuperset(pair) and frozenset(pair) not in known:
                if verdict := oracle.refute(pair, budget, deadline):
                    self._record(verdict)
        self._paired |= terms

    # The oracle.

    def ready_oracle(self, deadline: Deadline) -> Oracle:
        """The oracle, which is made first if there is none."""
        if self.oracle is None:
            columns = len(self.model.edit.columns(deadline).capacity)
            costs = 1 + PARAMETERS.cost_spread * self.rng.random(columns)
            self.oracle = Oracle(self.model, costs, self.schedule.give_way, deadline)
        return self.oracle

    def _bound_the_memory(self) -> None:
        """Drops an oracle whose log has grown too long. The cores stay true, but lose their proofs."""
        if self.logged_literals > PARAMETERS.most_logged_literals:
            self._work_outside_oracle = self.work
            self.oracle = None
            self.clause_of = dict.fromkeys(self.clause_of)


def _bits(terms: Iterable[int]) -> int:
    """The terms as the bits of an integer."""
    return sum(1 << term for term in terms)
