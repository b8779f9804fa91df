"""Proves a lower bound on the cheapest hitting set, in steps that the checker can follow.

RC2 gives no proof. So this is branch and bound over the linear program of the hitting sets, with cliques (C4)
as cutting planes. The duals at each leaf become a "cost" step, and resolution joins the leaves.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations
from operator import mul
from typing import NamedTuple

import numpy as np

from rulehide.backends.highs import Status, new_highs
from rulehide.base.deadline import Deadline
from rulehide.base.errors import Stopped
from rulehide.checker.certificate import Step
from rulehide.search.cores.proof_log import ProofLog
from rulehide.search.parameters import PARAMETERS

SCALES = (1, 2, 12, 120, 2**10, 2**14, 2**20, 2**30)
"""Duals are rounded to whole multiples of one over a scale. The coarsest that works gives a small file."""
TOLERANCE = 1e-6
CLIQUE_SEEDS = 30
"""How many terms each round of separation grows into cliques."""
DEAR = 100
"""A term that must be spared costs this many times all the terms together, in place of a bound of 0."""

Fixed = dict[int, bool]
"""Whether each of some terms is paid, in the order of the branching."""


class Conclusion(NamedTuple):
    """A step with the empty clause, and the cost that it proves, in cost units."""

    step: int
    cost: int


class HittingProof:
    """Here a term is known by its literal in the log, and a core by its step."""

    def __init__(self, log: ProofLog, cores: list[int]) -> None:
        self._log = log
        self._holding: dict[int, list[int]] = defaultdict(list)
        """The cores that hold each term."""
        for core in cores:
            for term in log.clause(core):
                self._holding[term].append(core)
        entailments = log.entailments(cores)
        self._terms = list(dict.fromkeys([*self._holding, *(log.clause(step)[1] for step in entailments)]))
        self._column = {term: at for at, term in enumerate(self._terms)}
        self._prices = np.array([log.prices[term] for term in self._terms], dtype=float)
        self._program = new_highs(presolve="off")
        count = len(self._terms)
        self._program.addVars(count, np.zeros(count), np.ones(count))
        self._program.changeColsCost(count, np.arange(count, dtype=np.int32), self._prices)
        self._pairs = {frozenset(log.clause(core)): core for core in cores if len(log.clause(core)) == 2}
        self._neighbours: dict[int, set[int]] = defaultdict(set)
        """For each term, those with which it makes a core of two."""
        for first, second in self._pairs:
            self._neighbours[first].add(second)
            self._neighbours[second].add(first)
        self._rows: list[int] = []
        """The step behind each row of the program."""
        for step in [*entailments, *(core for core in cores if len(log.clause(core)) != 2)]:
            self._add_row(step)
        # The cores of two terms enter through cliques that cover them all, which are fewer and stronger.
        uncovered = set(self._pairs)

        def newly_covered(term: int, members: list[int]) -> int:
            return sum(frozenset((term, member)) in uncovered for member in members)

        for pair in self._pairs:
            if pair in uncovered:
                uncovered.difference_update(self._add_clique(self._clique(sorted(pair), newly_covered)))

    def _clique(self, members: list[int], worth: Callable[[int, list[int]], float]) -> list[int]:
        """Grows a set of terms of which every two are a core, greedily."""
        candidates = set.intersection(*(self._neighbours[member] for member in members))
        while candidates:
            members.append(max(sorted(candidates), key=lambda term: worth(term, members)))
            candidates &= self._neighbours[members[-1]]
        return members

    def _add_clique(self, members: list[int]) -> set[frozenset[int]]:
        """(C4) Adds the row that all of the clique's terms but one are paid. Gives its pairs."""
        pairs = set(map(frozenset, combinations(members, 2)))
        premises = sorted(self._pairs[pair] for pair in pairs)
        step = self._log.add(Step("clique", members, premises, [])) if len(members) > 2 else premises[0]
        self._add_row(step)
        return pairs

    def _inequality(self, step: int) -> tuple[list[int], list[int], int]:
        """The step's clause as a row: its terms, their factors of 1 or -1, and the least sum."""
        signs = [1 if literal in self._column else -1 for literal in self._log.clause(step)]
        terms = list(map(mul, self._log.clause(step), signs))
        return terms, signs, self._log.steps[step].at_least - signs.count(-1)

    def _add_row(self, step: int) -> None:
        terms, signs, least = self._inequality(step)
        columns = np.array([self._column[term] for term in terms], dtype=np.int32)
        self._program.addRow(least, np.inf, len(columns), columns, np.array(signs, dtype=float))
        self._rows.append(step)

    def _separate(self, shares: dict[int, float]) -> bool:
        """Adds cliques of which clearly more than one whole term is spared. False if it finds none."""
        spared = {term: 1 - shares.get(term, 0) for term in self._neighbours}
        fractional = (term for term in spared if TOLERANCE < spared[term] < 1 - TOLERANCE)
        seeds = sorted(fractional, key=spared.__getitem__)[-CLIQUE_SEEDS:]
        cliques = {frozenset(self._clique([seed], lambda term, _: spared[term])) for seed in seeds}
        broken = sorted(sorted(clique) for clique in cliques if sum(map(spared.__getitem__, clique)) > 1.1)
        for clique in broken:
            self._add_clique(clique)
        return bool(broken)

    def conclusions(self, most: int, deadline: Deadline) -> Iterator[Conclusion]:
        """Yields proofs of rising bounds up to `most`. The first is the root's, and needs no time."""
        cost, shares = self._solve({})
        while not deadline.passed and self._separate(shares):
            cost, shares = self._solve({})
        proved = min(most, math.ceil(cost * (1 - TOLERANCE / 10) - 10 * TOLERANCE))
        if (step := self._cost_step({}, proved)) is not None:
            yield Conclusion(step, proved)
        attempt = deadline.within(deadline.remaining * PARAMETERS.share_for_whole_bound)
        with suppress(Stopped):
            if proved < most and (step := self._branch_and_bound(most, attempt)) is not None:
                yield Conclusion(step, most)
                return
        # The whole bound is out of reach, so the time that is left raises the root's by small steps.
        while proved < most:
            proved = min(most, proved + int(self._prices.min()))
            if (step := self._branch_and_bound(proved, deadline)) is None:
                return
            yield Conclusion(step, proved)

    def _branch_and_bound(self, target: int, deadline: Deadline) -> int | None:
        """A step that refutes a cost below `target`, or None if some hitting set is that cheap.

        The search is depth first, and takes each term first as paid and then as spared.
        """
        fixed: Fixed = {}
        when_paid: dict[int, int] = {}  # For a term that is fixed as spared, the step that refuted paying it.
        while True:
            deadline.check()
            if (step := self._spared_core(fixed)) is None:
                cost, shares = self._solve(fixed)
                step = self._cost_step(fixed, target) if cost > target - 1 + TOLERANCE else None
            if step is None:
                if (term := self._term_to_branch_on(shares, fixed)) is None:
                    return None
                fixed[term] = True
                continue
            # Jumps back past the decisions that the step does not use, and joins the branches that are done.
            while fixed:
                term, paid = fixed.popitem()
                if (-term if paid else term) not in self._log.clause(step):
                    continue
                if paid:
                    when_paid[term] = step
                    fixed[term] = False
                    break
                clause = {*self._log.clause(step), *self._log.clause(when_paid[term])} - {term, -term}
                step = self._log.add(Step("chain", sorted(clause), [when_paid[term], step], []))
            else:
                return step

    def _term_to_branch_on(self, shares: dict[int, float], fixed: Fixed) -> int | None:
        """A term that is near to half paid, heavy, and in many cores. None if every term is whole."""

        def score(term: int) -> float:
            cores = len(self._holding[term]) or 1
            return shares[term] * (1 - shares[term]) * self._log.prices[term] * cores

        fractional = (term for term, share in shares.items() if share < 1 - TOLERANCE and term not in fixed)
        return max(fractional, key=score, default=None)

    def _spared_core(self, fixed: Fixed) -> int | None:
        """A core whose terms are all fixed as spared, if there is one."""
        spared = Counter(core for term, paid in fixed.items() if not paid for core in self._holding[term])
        return next((core for core, count in spared.items() if count == len(self._log.clause(core))), None)

    def _solve(self, fixed: Fixed) -> tuple[float, dict[int, float]]:
        """The least fractional cost, and the share paid of each term that is paid at all."""
        lower, upper = np.zeros(len(self._terms)), np.ones(len(self._terms))
        for term, paid in fixed.items():
            lower[self._column[term]] = upper[self._column[term]] = 1 if paid else 0
        self._program.changeColsBounds(len(lower), np.arange(len(lower), dtype=np.int32), lower, upper)
        self._program.run()
        if self._program.getModelStatus() == Status.kInfeasible:
            # An infeasible program has no duals. With the spared terms dear instead, its duals refute them.
            dear = np.flatnonzero(upper == 0).astype(np.int32)
            self._program.changeColsBounds(len(dear), dear, lower[dear], lower[dear] + 1)
            self._program.changeColsCost(len(dear), dear, np.full(len(dear), DEAR * self._prices.sum()))
            self._program.run()
            solved = self._solution()
            self._program.changeColsCost(len(dear), dear, self._prices[dear])
            return solved
        return self._solution()

    def _solution(self) -> tuple[float, dict[int, float]]:
        self._duals = np.array(self._program.getSolution().row_dual)
        if self._program.getModelStatus() != Status.kOptimal:
            return 0, {}
        shares = zip(self._terms, self._program.getSolution().col_value, strict=True)
        return self._program.getObjectiveValue(), {term: share for term, share in shares if share > TOLERANCE}

    def _cost_step(self, fixed: Fixed, target: int) -> int | None:
        """After `_solve`, a step that refutes `fixed`, if the duals show a cost of `target`."""
        for scale in SCALES:
            whole = np.rint(self._duals * scale).astype(np.int64)
            used = np.flatnonzero(whole > 0)
            step = Step("cost", [], [self._rows[at] for at in used], whole[used].tolist(), scale)
            if (clause := self._denied(step, fixed, target)) is not None:
                return self._log.add(step._replace(clause=clause))
        return None

    def _denied(self, step: Step, fixed: Fixed, target: int) -> list[int] | None:
        """The clause for a "cost" step: the negations of enough of `fixed` to show a cost of `target`. None
        if all are too few.

        This is the checker's own sum, in whole numbers, so a step that passes here passes there.
        """
        load = Counter[int]()
        needed = 0
        for core, multiplier in zip(step.premises, step.multipliers, strict=True):
            terms, signs, least = self._inequality(core)
            needed += multiplier * least
            for term, sign in zip(terms, signs, strict=True):
                load[term] += multiplier * sign
        net = {term: step.scale * self._log.prices[term] - load[term] for term in [*load, *fixed]}
        missing = step.scale * (target - 1) + 1 - needed - sum(min(0, n) for n in net.values())
        clause = []
        # The earliest decisions come first, so that the search can jump back past the later ones.
        for term, paid in fixed.items():
            gain = net[term] if paid else -net[term]
            if missing > 0 and gain > 0:
                missing -= gain
                clause.append(-term if paid else term)
        return clause if missing <= 0 else None
