"""Has a solver that took no part in a bound prove it again. It gets the first one's answers, but no proof."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from rulehide import backends
from rulehide.backends import EXACT_BACKEND, Run
from rulehide.backends.program import Program
from rulehide.base.choices import BACKENDS
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InternalError, ProgramTooLarge, Stopped
from rulehide.formulation.clauses import REQUIRED
from rulehide.formulation.linearise import Linearised, add_allowance
from rulehide.formulation.model import Model
from rulehide.search.cores.method import CORE_SEARCH, CoreMethod
from rulehide.search.incumbents import Goal, Incumbents
from rulehide.search.options import Options
from rulehide.search.programs import ProgramMethod
from rulehide.search.session import Session
from rulehide.search.workers import Until

SECOND_SOLVERS = (EXACT_BACKEND, "highs", CORE_SEARCH)


class CrossCheck:
    """The check of one bound: that on the cost within `budget`, as far as `ceiling`."""

    def __init__(
        self,
        model: Model,
        first: Incumbents,
        options: Options,
        budget: int | None = None,
        ceiling: float = math.inf,
    ) -> None:
        self._model, self._first = model, first
        self._options = replace(options, textbook=False, without=frozenset())
        self._budget = model.problem.budget if budget is None else budget
        self.claim = min(ceiling, first.bound(self._budget))
        """The bound to confirm."""
        self.first_solvers = set(first.provers)
        own = options.solver if options.solver in BACKENDS else CORE_SEARCH
        self._excluded = self.first_solvers | {own}
        self.second_solvers: set[str] = set()
        """The solvers that confirmed some of the bound."""
        self._confirmed = Incumbents()
        self._attempt = Incumbents()
        """What the solver in hand has found. Its bound counts only if no excluded solver helped."""

    @property
    def confirmed(self) -> float:
        return min(self.claim, self._confirmed.bound(self._budget))

    def confirmed_rows(self, max_cost: int) -> int:
        """The confirmed lower bound on the rows that a sanitization of at most this cost removes."""
        return self._confirmed.rows_bound(max_cost)

    def is_settled(self) -> bool:
        """Takes in what the second solver has found, and says whether the whole claim is confirmed.

        Raises InternalError if that solver has an answer below the first one's bound.
        """
        attempt = self._attempt
        for answer in attempt.answers:
            self._first.offer(answer.removal, answer.cost)
        bound = attempt.bound(self._budget)
        # A solver may hand a hard part to another, and that one may be the first again.
        if bound > self._confirmed.bound(self._budget) and attempt.provers.isdisjoint(self._excluded):
            self.second_solvers |= attempt.provers
            self._confirmed.prove(self._budget, bound)
        return self.confirmed == self.claim

    def run(self, deadline: Deadline) -> None:
        for solver in SECOND_SOLVERS:
            if solver not in self._excluded and not self.is_settled():
                with suppress(Stopped, ProgramTooLarge):
                    self._try(solver, deadline)
                self.is_settled()
                deadline.check()

    def _try(self, solver: str, deadline: Deadline) -> None:
        budget = self._budget
        attempt = Incumbents()
        for answer in self._first.answers:
            attempt.offer(answer.removal, answer.cost)
        self._attempt = attempt
        deadline = Until(
            lambda: attempt.bound(budget) >= self.claim or not attempt.provers.isdisjoint(self._excluded),
            deadline,
        )
        if solver == CORE_SEARCH:
            # The first solver had the core search's cores as cuts. Once it has refuted each one
            # itself, the two proofs have nothing in common.
            for _ in self._confirmed_cores(EXACT_BACKEND, Run(deadline, self._options.seed)):
                pass
            attempt.provers.add(CORE_SEARCH)
            afresh = Model(self._model.problem, deadline, allowance=self._model.allowance)
            CoreMethod(afresh, attempt, self._options).pursue(Goal(budget), deadline)
        elif solver == EXACT_BACKEND or self._program(frozenset(), deadline).suits_floats():
            self._prove_from_cores(solver, Run(deadline, self._options.seed, self._options.threads))
            deadline.check()
            without_cores = replace(self._options, without=frozenset({"cores", "local-search"}))
            ProgramMethod(self._model, attempt, without_cores, solver).pursue(Goal(budget), deadline)

    def _prove_from_cores(self, backend: str, run: Run) -> None:
        """Confirms the first solver's cores, and proves the cost of hitting them."""
        cores: list[frozenset[int]] = []
        for core in self._confirmed_cores(backend, run):
            cores.append(core)
            # At each power of two, so that a check which runs out of time has still confirmed something.
            if len(cores).bit_count() == 1:
                self._prove_hitting_set(cores, backend, run)
        if len(cores).bit_count() > 1:
            self._prove_hitting_set(cores, backend, run)

    def _confirmed_cores(self, backend: str, run: Run) -> Iterator[frozenset[int]]:
        """The first solver's cores, each once `backend` has proved it again."""
        deadline = run.deadline
        confirmed: list[frozenset[int]] = []
        for terms in sorted(self._model.cores_within(self._budget), key=len):
            deadline.check()
            # A core that holds a confirmed one says nothing more.
            if any(core <= terms for core in confirmed):
                continue
            program = self._program(terms, deadline)
            if backend != EXACT_BACKEND and not program.suits_floats():
                continue
            outcome = backends.solve(backend, program, run)
            deadline.check()
            if not outcome.infeasible:
                model = self._model
                rules = "; ".join(str(model.problem.table.name(model.term_rules[term])) for term in terms)
                raise InternalError(f"The solvers disagree on whether these rules can all be spared: {rules}")
            confirmed.append(terms)
            yield terms

    def _program(self, spared: frozenset[int], deadline: Deadline) -> Program:
        """The program that meets the requirements and spares these terms. A core makes it infeasible."""
        model = self._model
        terms = {REQUIRED, *spared}
        clauses = [model.complete(c)._replace(term=REQUIRED) for c in model.clauses if c.term in terms]
        return Linearised(model, clauses, self._budget, deadline).program

    def _prove_hitting_set(self, cores: list[frozenset[int]], backend: str, run: Run) -> None:
        """Has `backend` bound the weight of a cheapest hitting set of the cores."""
        if not all(cores):
            self._attempt.prove(self._budget, math.inf, by=backend)
            return
        model, program = self._model, Program()
        terms = sorted(model.entailed(set().union(*cores)))
        paid = {term: program.add_variable(f"paid{term}") for term in terms}
        program.objective = {variable: model.weights[term] for term, variable in paid.items()}
        for core in cores:
            program.add_row([paid[term] for term in sorted(core)], [1] * len(core), 1)
        for term, other in model.entailments(paid):
            program.add_row([paid[other], paid[term]], [1, -1], 0)
        add_allowance(program, model, paid)
        if backend == EXACT_BACKEND or program.suits_floats():
            self._attempt.prove(self._budget, backends.solve(backend, program, run).bound, by=backend)


class CrossCheckRecord:
    """Runs a session's cross-check when it is made, and says who took part and how it ended."""

    def __init__(self, session: Session, budget: int, ceiling: float = math.inf) -> None:
        self.check = check = CrossCheck(session.model, session.incumbents, session.options, budget, ceiling)
        session.run("cross_check", [check.run], check.is_settled)
        self.first, self.second = sorted(check.first_solvers), sorted(check.second_solvers)
        self._all_confirmed = check.is_settled()
        self._out_of_time = session.deadline.passed

    def note(self, subject: str) -> str:
        first, second = " and ".join(self.first), " and ".join(self.second)
        if self._all_confirmed and not second:
            return f"The bound on {subject} holds for any release, so there was nothing to cross-check."
        if self._all_confirmed:
            proved = f", which {first} proved" if first else ""
            return f"A second solver ({second}) confirmed the bound on {subject}{proved}."
        if second:
            in_time = " in time" if self._out_of_time else ""
            return f"The bound is only what a second solver ({second}) confirmed{in_time}."
        if self._out_of_time:
            return "No second solver confirmed the bound in time, so it is not reported."
        return "No other solver is exact on a problem of this size, so the bound is not reported."
