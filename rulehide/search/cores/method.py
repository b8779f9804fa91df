"""The core search: implicit hitting sets for MaxSAT, after Davies and Bacchus (CP 2011), by branch and cut.

A *term* is one pattern's part of the cost. A release *pays* the term if the pattern is lost or a ghost, and
else *spares* it. A *core* is a set of terms that no sanitization spares all of. Each *round* has four steps:

1. Find the cheapest *shares* of the terms that hit the known cores. Their weight is a lower bound. If some
   are fractions, either branch on one, or go on and seek cores that cut them off.
2. Ask the oracle whether a release can spare the terms that are not paid. If the shares are whole, and whole
   rows can, those rows are optimal.
3. If not, the oracle gives a new core. Shrink it.
4. Pay for one of its terms and ask again, to extract more cores before the next round.

`CoreMethod.solve` is that loop, and schedule.py decides how much effort goes where. models/cores.md says why
the bound holds.
"""

import logging
import math
from collections import Counter
from contextlib import suppress
from itertools import combinations

import numpy as np

from rulehide.backends import EXACT_BACKEND, Run
from rulehide.base.arrays import Floats
from rulehide.base.deadline import Deadline
from rulehide.base.errors import ProgramTooLarge, Stopped
from rulehide.formulation.model import Model
from rulehide.search.cores.hitting_program import TOLERANCE, Shares
from rulehide.search.cores.hitting_tree import Leaf, is_hit
from rulehide.search.cores.known_cores import KnownCores, Source
from rulehide.search.cores.oracle import Oracle, Refuted, Satisfied, Undecided, Verdict
from rulehide.search.cores.schedule import Schedule
from rulehide.search.cores.shrinking import Shrinker
from rulehide.search.cores.whole_rows import solve_in_whole_rows
from rulehide.search.incumbents import Goal, Incumbents
from rulehide.search.local.method import LocalSearch
from rulehide.search.options import Options
from rulehide.search.parameters import PARAMETERS, Effort
from rulehide.search.workers import Until

_log = logging.getLogger(__name__)

CORE_SEARCH = "cores"
"""The core search's name among the solvers that prove a bound."""
NEARLY_WHOLE = 0.01


class CoreMethod:
    """The core search as a `Method`. It keeps its cores from one goal to the next."""

    def __init__(
        self,
        model: Model,
        incumbents: Incumbents,
        options: Options,
        local: LocalSearch | None = None,
        cores: KnownCores | None = None,
    ) -> None:
        """`local` gets the search's points as starts, and turns on its thread. `cores` may be shared."""
        self.model, self.incumbents, self._options = model, incumbents, options
        self.rng = np.random.default_rng(options.seed)
        self.cores = KnownCores(model) if cores is None else cores
        self.schedule = Schedule(self, options, local)
        self.statistics = Counter[str]()
        """What the search has done. Only the log reads it."""
        self.questions = 0
        """How many the oracle was asked in steps 2 and 4."""
        self.oracle: Oracle | None = None
        """None until it is first needed, and again after its log is dropped."""
        self.least_offered = math.inf
        """The cost of the best answer that a point has rounded to, since the schedule last reset this."""
        self._shrinker = Shrinker(model, self.cores.appearances)
        self._tried_alone: set[int] = set()
        self._paired: set[int] = set()
        """The terms of which every pair has been asked about."""
        self._work_outside_oracle = self._work_on_singles = self._cp_sat_calls = 0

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
            counts = {"terms": len(self.model.weights), "questions": self.questions, "conflicts": conflicts}
            _log.info("core search: work %.1e; %s", self.work, {**counts, **self.statistics})

    def _least_cost(self, budget: int, deadline: Deadline) -> None:
        self.cores.inherit()
        if not self.questions and not self.cores:
            self.schedule.before_first_round(budget, deadline)
        self.solve(budget, math.inf, deadline)

    def _fewest_rows(self, max_cost: int, deadline: Deadline) -> None:
        """Asks for that cost with one row fewer than the best answer removes, until that is refuted."""
        while not self.incumbents.has_fewest_rows(max_cost):
            self.solve(self.incumbents.smallest(max_cost).rows - 1, max_cost + 1, deadline)

    def prove_on(self, incumbents: Incumbents, deadline: Deadline) -> None:
        """For a certificate: searches until the cores with proofs give the least cost in `incumbents`."""
        self.cores.keep_only_proved()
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
                # Short cuts to many cores at once, where most are of one term or of two.
                small = {core for core in self.cores.within(budget) if len(core) <= 2}
                small |= self._try_singles(small, budget, deadline)
                self._try_pairs(small, budget, deadline)
                # Step 1: the cheapest shares, whose weight is a lower bound.
                leaf, shares = self._cheapest_shares(budget, deadline)
                if leaf.is_whole:
                    self._try_hitting_set(set(shares), budget, ceiling, deadline)
                else:
                    with schedule.cutting(leaf):
                        self._cut_off(shares, budget, deadline)
                if ceiling == math.inf:
                    schedule.improve(shares, budget, deadline)
                self._bound_the_memory()
        if not is_settled():
            outer.check()

    def _try_hitting_set(self, paid: set[int], budget: int, ceiling: float, deadline: Deadline) -> None:
        """Steps 2 to 4, for a cheapest hitting set."""
        schedule = self.schedule
        self.statistics["hitting sets"] += 1
        # While rounds fail to find cores, asking about the same set again would most likely fail too.
        if schedule.scale > 1 and not self.model.entails:
            paid = self._another_as_cheap(paid, budget)
        schedule.before_round(paid, budget, ceiling, deadline)
        verdict = self._decide(paid, budget, deadline)
        self._extract_cores(verdict, paid, {}, budget, ceiling, PARAMETERS.cores_per_round, deadline)
        schedule.after_round(budget, found_cores=isinstance(verdict, Refuted))

    def _cut_off(self, shares: Shares, budget: int, deadline: Deadline) -> None:
        """Steps 2 to 4, for fractions: seeks cores among the terms that are paid least."""
        self.statistics["rounds of cuts"] += 1
        asked = None
        for level in PARAMETERS.cut_levels:
            paid = {term for term, share in shares.items() if share > level + TOLERANCE}
            if paid != asked:
                asked, verdict = paid, self.ask(paid, budget, PARAMETERS.in_fractions, deadline)
                if isinstance(verdict, Refuted):
                    most = PARAMETERS.cores_per_cut
                    return self._extract_cores(verdict, paid, shares, budget, math.inf, most, deadline)

    def probe(self, paid: set[int], budget: int, ceiling: float, effort: Effort, turn: Deadline) -> None:
        """Steps 2 to 4 alone, in fractions of rows. The schedule calls this with smaller budgets."""
        oracle = self.ready_oracle(turn)
        try:
            verdict = self.ask(paid, budget, effort, turn)
            self._extract_cores(verdict, paid, {}, budget, ceiling, math.inf, turn)
        finally:
            # A question that starts from the probe's last point keeps its branches, and wanders far off.
            oracle.restart()

    # Step 1: the shares.

    def _cheapest_shares(self, budget: int, deadline: Deadline) -> tuple[Leaf, Shares]:
        """(C6) Branches until the best leaf is whole or is to be cut, and proves each bound on the way."""
        leaf = None
        while True:
            # Only one search at a time can work on the tree, so the others seek cores meanwhile.
            if (spare := self.cores.leaf_to_spare(budget)) and spare.shares is not None:
                return spare, spare.shares
            leaf = self.cores.step(budget, deadline, branch_on=leaf)
            self.incumbents.prove(budget, leaf.bound, by=CORE_SEARCH)
            self._work_outside_oracle += leaf.work
            self.statistics["work on the tree"] += leaf.work
            # The bound may have settled the question, as an infinite one always does.
            deadline.check()
            self.schedule.give_way(deadline)
            wants_cuts = self.schedule.wants_cuts(leaf)
            if leaf.shares is not None and (leaf.is_whole or wants_cuts):
                return leaf, leaf.shares

    def _another_as_cheap(self, hitting_set: set[int], budget: int) -> set[int]:
        """Swaps terms at random for others of the same weight, since another set may be easier to decide."""
        # Another search may have found cores that the set does not hit.
        cores = [core for core in self.cores.within(budget) if core & hitting_set]
        chosen, weights = set(hitting_set), self.model.weights
        for term in self.rng.permutation(sorted(chosen)).tolist():
            chosen.discard(term)
            if unmet := [core for core in cores if chosen.isdisjoint(core)]:
                able = sorted(t for t in frozenset.intersection(*unmet) if weights[t] == weights[term])
                chosen.add(able[self.rng.integers(len(able))])
        return chosen

    # Step 2: the question.

    def _decide(self, hitting_set: set[int], budget: int, deadline: Deadline) -> Verdict:
        """Asks in fractions of rows, which is quick, and only if those can do it, in whole rows."""
        scale = self.schedule.scale
        verdict = self.ask(hitting_set, budget, PARAMETERS.in_fractions.times(scale), deadline)
        if isinstance(verdict, Satisfied):
            before = self.work
            verdict = self.ask(hitting_set, budget, PARAMETERS.in_whole_rows.times(scale), deadline)
            self.statistics["work on whole rows"] += self.work - before
        # A whole point gives an optimal answer, and so ends the search, unless it only seemed whole.
        if isinstance(verdict, Satisfied) or (isinstance(verdict, Undecided) and verdict.is_stuck):
            self._ask_cp_sat(deadline)
        return verdict

    def ask(self, paid: set[int], budget: int, effort: Effort, deadline: Deadline) -> Verdict:
        """Whether a release can spare all other terms. A point counts only once it shows no new ghost."""
        oracle = self.ready_oracle(deadline)
        self.questions += 1
        while True:
            spared = oracle.terms_outside(paid, deadline)
            if best := self.incumbents.best(budget) or self.incumbents.best(self.model.problem.budget):
                oracle.guide_by(best.removal)
            verdict = oracle.decide(spared, budget, effort, deadline)
            if isinstance(verdict, Refuted):
                return verdict
            if isinstance(verdict, Undecided):
                self.statistics["undecided"] += 1
                break
            if not self._learn_ghosts(verdict.point, paid, deadline):
                self.statistics["points"] += 1
                self._shrinker.note_point(spared.tolist(), budget)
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
        self.least_offered = min(self.least_offered, math.inf if cost is None else cost)
        return len(model.clauses) > known

    def _ask_cp_sat(self, deadline: Deadline) -> None:
        """Where floating point fails, CP-SAT decides the inequalities that the oracle ended with."""
        deadline.check()
        oracle = self.ready_oracle(deadline)
        nodes = PARAMETERS.cp_sat_nodes * min(self.schedule.scale, 2**self._cp_sat_calls)
        self._cp_sat_calls += 1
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
        self,
        verdict: Verdict,
        paid: set[int],
        shares: Shares,
        budget: int,
        ceiling: float,
        most: float,
        deadline: Deadline,
    ) -> None:
        """Goes on from the verdict on `paid`, for at most so many cores.

        With `shares`, it ends at a core that does not cut them off. Else it ends once `paid` costs too much.
        """
        model, is_cutting = self.model, bool(shares)
        while isinstance(verdict, Refuted):
            # Step 3.
            core = self._record(self._shrunk(verdict, shares, budget, deadline))
            # Step 4.
            payable = [term for term in sorted(core) if model.allows([term, *paid])]
            most -= 1
            if not payable or not most or is_hit(core, shares):
                break
            paid = paid | model.entailed([self._term_to_pay(payable, paid)], paid)
            if not is_cutting:
                self._prove_by_disjoint_cores(budget)
                if model.weight_of(paid) >= min(ceiling, self.incumbents.best_cost(budget)):
                    most = min(most, PARAMETERS.extra_cores if len(self.cores) > PARAMETERS.many_cores else 0)
                    if not most:
                        break
            verdict = self.ask(paid, budget, PARAMETERS.in_fractions, deadline)
        _log.debug("extraction: %d terms paid, %s, work %.1e", len(paid), type(verdict).__name__, self.work)

    def _shrunk(self, found: Refuted, shares: Shares, budget: int, deadline: Deadline) -> Refuted:
        before = self.work
        self.statistics["terms found"] += len(found.core.terms)
        if self._options.uses("small-lemmas"):
            found = self._shrinker.shrunk(found, shares, self.ready_oracle(deadline), budget, deadline)
        self.statistics["terms kept"] += len(found.core.terms)
        self.statistics["work on shrinking"] += self.work - before
        return found

    def _term_to_pay(self, terms: list[int], paid: set[int]) -> int:
        """The greedy choice for a hitting set: the most cores for the weight added. Ties fall at random."""

        def cores_per_weight(term: int) -> float:
            added = self.model.weight_of(self.model.entailed([term], paid))
            return (self.cores.appearances[term] + self.rng.random()) / added

        return max(terms, key=cores_per_weight)

    def _record(self, found: Refuted) -> frozenset[int]:
        """Keeps the core, and gives its terms."""
        assert self.oracle is not None
        self.cores.add(found.core, Source(self.oracle, found.clause))
        self.statistics["cores"] += 1
        return found.core.terms

    def _prove_by_disjoint_cores(self, budget: int) -> None:
        """(C2) A bound that need not wait for the next round: each disjoint core costs its lightest term."""
        # Among many cores, this takes long and cannot match the last hitting set.
        has_tree_a_bound = self.cores.multipliers > 0
        if has_tree_a_bound and len(self.cores) > PARAMETERS.many_cores:
            return
        for within in {budget, self.model.problem.budget}:
            used: set[int] = set()
            bound = 0
            for terms in sorted(self.cores.within(within), key=len):
                if terms and used.isdisjoint(terms):
                    used |= terms
                    bound += min(self.model.weights[term] for term in terms)
            self.incumbents.prove(within, bound, by=CORE_SEARCH)

    def _try_singles(
        self, known: set[frozenset[int]], budget: int, deadline: Deadline
    ) -> set[frozenset[int]]:
        """Where many cores are of one term, asks about every term alone, and gives the new cores."""
        model, oracle = self.model, self.ready_oracle(deadline)
        singles = [term for core in known if len(core) == 1 for term in core]
        if len(singles) < PARAMETERS.many_singles or 2 * self._work_on_singles > self.work:
            return set()
        paid, before, found = model.entailed(singles), self.work, set()
        for term in oracle.terms_outside(paid | self._tried_alone, deadline).tolist():
            if term not in paid and (verdict := oracle.refute([term], budget, deadline)):
                found.add(self._record(verdict))
                paid |= model.entailed(verdict.core.terms, paid)
            self._tried_alone.add(term)
            if self.work > before + PARAMETERS.singles_work:
                break
        self._work_on_singles += self.work - before
        return found

    def _try_pairs(self, known: set[frozenset[int]], budget: int, deadline: Deadline) -> None:
        """Where many cores are pairs, asks about every other pair of their terms, which saves many rounds."""
        oracle = self.ready_oracle(deadline)
        pairs = [core for core in known if len(core) == 2]
        terms = {term for pair in pairs for term in pair if frozenset([term]) not in known}
        if len(pairs) < max(PARAMETERS.many_pairs, len(terms)):
            return
        oracle.read_new_clauses(deadline)
        for pair in combinations(sorted(terms), 2):
            is_new = not self._paired.issuperset(pair) and frozenset(pair) not in known
            if is_new and (verdict := oracle.refute(pair, budget, deadline)):
                self._record(verdict)
        self._paired |= terms

    # The oracle.

    def ready_oracle(self, deadline: Deadline) -> Oracle:
        """The oracle, which is made first if there is none."""
        if self.oracle is None:
            columns = self.model.edit.columns_to_price(deadline)
            costs = 1 + PARAMETERS.cost_spread * self.rng.random(len(columns.capacity))
            self.oracle = Oracle(self.model, columns, costs, self.schedule.give_way)
        return self.oracle

    def _bound_the_memory(self) -> None:
        """Drops an oracle whose log has grown too long. The cores stay true, but lose their proofs."""
        if self.oracle and self.logged_literals > PARAMETERS.most_logged_literals:
            self._work_outside_oracle = self.work
            self.cores.forget_proofs(self.oracle)
            self.oracle = None
