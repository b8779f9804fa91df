"""Gives the integer program to one solver, and adds the ghosts' clauses lazily (R2).

The program's linear relaxation is weak, so a core search takes turns with the solver. The solver gets its
answers, and its cores as cuts (8), but not its bounds: the solver that the user named proves the one that is
reported.
"""

import math
from contextlib import suppress
from dataclasses import replace

from rulehide import backends
from rulehide.backends import EXACT_BACKEND, Run
from rulehide.backends.program import Outcome
from rulehide.base.arrays import Floats
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InternalError, ProgramTooLarge, Stopped
from rulehide.formulation.clauses import Clause
from rulehide.formulation.linearise import Linearised
from rulehide.formulation.model import Model
from rulehide.search.cores.method import CoreMethod
from rulehide.search.hide_most import local_search
from rulehide.search.incumbents import Goal, Incumbents, PrivateBounds
from rulehide.search.options import Options
from rulehide.search.parameters import PARAMETERS


class ProgramMethod:
    """The `Method` of one solver. Without the technique `cores` it uses no core, whoever proved it."""

    def __init__(self, model: Model, incumbents: Incumbents, options: Options, backend: str) -> None:
        self._model, self._incumbents, self._options, self._backend = model, incumbents, options, backend
        self._core_search = _CoreSearch(model, incumbents, options) if options.uses("cores") else None

    def pursue(self, goal: Goal, deadline: Deadline) -> None:
        """Solves one program after another, each with the clauses that the last one's answer broke."""
        model, backend = self._model, self._backend
        scale = 1
        whole_counts = backend == EXACT_BACKEND or not self._options.uses("relaxed-counts")
        for_cores = deadline.within(deadline.remaining * PARAMETERS.share_for_cores)

        def done() -> bool:
            return goal.is_met(self._incumbents)

        if not self._options.uses("lazy-ghosts") and not done():
            model.add_every_ghost(deadline)
        if not self._core_search and self._options.uses("local-search"):
            self._improve_start(self._narrowed(goal), for_cores)
        while not done():
            max_nodes = None
            if self._core_search and not for_cores.passed:
                is_over = self._core_search.take_turn(goal, PARAMETERS.first_turn_work * scale, for_cores)
                # The solver is limited only while the core search has more to give.
                if not is_over and not for_cores.passed:
                    max_nodes = PARAMETERS.first_turn_nodes * scale
                if not done():
                    self._bound_by_cuts(self._narrowed(goal), max_nodes, deadline)
                if done():
                    return
            clauses = model.clauses[:]
            if not self._round(clauses, self._narrowed(goal), backend, whole_counts, max_nodes, deadline):
                scale *= 2
            elif done() or len(model.clauses) > len(clauses):
                continue
            # Nothing is missing from the model, so only fractions of rows or tolerances leave a gap.
            elif not whole_counts:
                whole_counts = True
            elif backend != EXACT_BACKEND:
                backend = EXACT_BACKEND
            else:
                raise InternalError("The integer program's optimum is not the cost of its answer.")

    def take_turn(self, goal: Goal, max_nodes: int, deadline: Deadline) -> None:
        """Solves the program once, in whole rows, within a limit on nodes."""
        self._round(self._model.clauses[:], self._narrowed(goal), self._backend, True, max_nodes, deadline)

    def _narrowed(self, goal: Goal) -> Goal:
        """For the fewest rows, the budget follows the best answer down."""
        if goal.max_cost is None:
            return goal
        rows = self._incumbents.smallest(goal.max_cost).rows
        # The core search proves its cores for one row fewer, and they are cuts only within that (R8).
        return Goal(rows - 1 if self._core_search else rows, goal.max_cost)

    def _improve_start(self, goal: Goal, deadline: Deadline) -> None:
        """One run of the local search, for when no core search is there to give it turns."""
        local = local_search(self._model, self._incumbents, self._options.seed)
        work = min(PARAMETERS.most_start_work, PARAMETERS.start_work_per_row * self._model.problem.table.rows)
        with suppress(Stopped):
            while local.work < work and not goal.is_met(self._incumbents) and local.step(goal, deadline):
                pass

    def _bound_by_cuts(self, goal: Goal, max_nodes: int | None, deadline: Deadline) -> None:
        """The cuts alone are a relaxation (R2), and far smaller than the whole program."""
        if self._model.cores:
            linear = self._program([], goal, True, deadline)
            run = Run(deadline, self._options.seed, max_nodes=max_nodes)
            outcome = backends.solve(self._backend, linear.program, run)
            self._record_bound(linear, goal, self._backend, outcome)
        deadline.check()

    def _round(
        self,
        clauses: list[Clause],
        goal: Goal,
        backend: str,
        whole_counts: bool,
        max_nodes: int | None,
        deadline: Deadline,
    ) -> bool:
        """Solves the program of these clauses once. Returns whether the solver finished."""
        linear = self._program(clauses, goal, whole_counts, deadline)
        start = goal.best(self._incumbents)
        early = PARAMETERS.seconds_to_collect
        seconds = max(deadline.remaining - early, min(deadline.remaining, early))
        run = Run(
            deadline.within(seconds),
            self._options.seed,
            self._options.threads,
            start=linear.values(start.removal) if start and start.rows <= goal.budget else None,
            max_nodes=max_nodes,
            on_solution=lambda values: self._offer_interim(linear, values, deadline),
        )
        outcome = backends.solve(backend, linear.program, run)
        self._record_bound(linear, goal, backend, outcome)
        if outcome.values is not None:
            self._offer_final(linear, outcome.values, goal.budget, backend, deadline)
        deadline.check()
        return outcome.finished

    def _program(
        self, clauses: list[Clause], goal: Goal, whole_counts: bool, deadline: Deadline
    ) -> Linearised:
        linear = self._linearised(clauses, goal.budget, whole_counts, deadline)
        if self._core_search:
            linear.add_cores()
        if goal.max_cost is None:
            linear.minimise_cost()
        else:
            linear.minimise_rows(goal.max_cost)
        return linear

    def _record_bound(self, linear: Linearised, goal: Goal, backend: str, outcome: Outcome) -> None:
        """A floating-point solver's bound counts only where its tolerances cannot matter."""
        if outcome.bound == -math.inf or not (backend == EXACT_BACKEND or linear.program.suits_floats()):
            return
        if goal.max_cost is None:
            self._incumbents.prove(goal.budget, outcome.bound, by=backend)
        else:
            # The objective was the rows, so any removal of fewer than its bound costs more than `max_cost`.
            self._incumbents.prove(int(min(outcome.bound - 1, goal.budget)), goal.max_cost + 1, by=backend)

    def _linearised(
        self, clauses: list[Clause], budget: int, whole_counts: bool, deadline: Deadline
    ) -> Linearised:
        merge, tight = self._options.uses("merging"), self._options.uses("tight-bounds")
        return Linearised(
            self._model, clauses, budget, deadline, merge=merge, tight=tight, whole_counts=whole_counts
        )

    def _offer_interim(self, linear: Linearised, values: Floats, deadline: Deadline) -> None:
        """Offers a solution that is not the solver's last. Its ghosts would swell the model."""
        with suppress(Stopped):
            removal = linear.removal(values)
            self._incumbents.offer(removal, self._model.assess(removal, deadline, learn=False))

    def _offer_final(
        self, linear: Linearised, values: Floats, budget: int, backend: str, deadline: Deadline
    ) -> None:
        """Offers the solution, and first the fewest whole rows that make the same choices (R6).

        Nothing holds the solution near the table, so it can have very many ghosts. They are learned only if
        the nearer removal has none to learn.
        """
        known = len(self._model.clauses)
        if not self._options.textbook:
            near = self._linearised(linear.choices(values), budget, True, deadline)
            near.minimise_rows()
            run = Run(deadline, self._options.seed, max_nodes=PARAMETERS.nodes_to_stay_near)
            if (found := backends.solve(backend, near.program, run).values) is not None:
                nearer = near.removal(found)
                self._incumbents.offer(nearer, self._model.assess(nearer, deadline))
        removal = linear.removal(values)
        cost = self._model.assess(removal, deadline, learn=len(self._model.clauses) == known)
        self._incumbents.offer(removal, cost)


class CoresThenProgram(CoreMethod):
    """The core search for `--hide-most`, which takes turns with the whole program on CP-SAT.

    Very many choices of patterns to hide may do equally well. Each needs a core of its own, while one program
    refutes them all at once.
    """

    def pursue(self, goal: Goal, deadline: Deadline) -> None:
        program = ProgramMethod(self.model, self.incumbents, replace(self._options, threads=1), EXACT_BACKEND)
        scale = 1
        while not goal.is_met(self.incumbents):
            with suppress(Stopped):
                super().pursue(goal, self.schedule.turn(PARAMETERS.hide_most_turn_work * scale, deadline))
                return
            deadline.check()
            with suppress(ProgramTooLarge):
                program.take_turn(goal, PARAMETERS.hide_most_turn_nodes * scale, deadline)
            scale *= 2


class _CoreSearch:
    """The core search as a source of cuts and answers."""

    def __init__(self, model: Model, shared: Incumbents, options: Options) -> None:
        self._shared, self._private = shared, PrivateBounds(shared)
        local = local_search(model, self._private, options.seed) if options.uses("local-search") else None
        self._method = CoreMethod(model, self._private, replace(options, threads=1), local)

    def take_turn(self, goal: Goal, work: int, deadline: Deadline) -> bool:
        """Searches for so much work. Says whether it has met the goal, and so has no more to give."""
        for answer in self._shared.answers:
            self._private.offer(answer.removal, answer.cost)
        for bound in self._shared.bounds:
            self._private.prove(bound.budget, bound.cost)
        with suppress(Stopped):
            self._method.pursue(goal, self._method.schedule.turn(work, deadline))
        return goal.is_met(self._private)
