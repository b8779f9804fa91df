"""Further core searches, each with an oracle of its own, that work on the cores and the tree of the first."""

import math
from contextlib import suppress
from dataclasses import replace

from rulehide.base.deadline import Deadline
from rulehide.base.errors import ProgramTooLarge, Stopped
from rulehide.search.cores.method import CoreMethod
from rulehide.search.incumbents import Goal
from rulehide.search.local.method import LocalSearch
from rulehide.search.options import MAX_SEED, Options
from rulehide.search.parameters import PARAMETERS
from rulehide.search.workers import Until


class Helper:
    """A `Method`. Given a local search, it runs that, and helps only in turns while a proof is near."""

    def __init__(
        self, first: CoreMethod, options: Options, number: int, local: LocalSearch | None = None
    ) -> None:
        self._first, self._incumbents, self.local = first, first.incumbents, local
        self._cost, self._work_to_reach_cost = math.inf, 0
        """The best cost, and the local search's work when that was first seen."""
        own = replace(options, seed=(options.seed + number) % MAX_SEED)
        self._search = CoreMethod(first.model, first.incumbents, own, cores=first.cores)

    def pursue(self, goal: Goal, deadline: Deadline) -> None:
        try:
            self._help(goal, deadline)
        except ProgramTooLarge:
            # What is too large for a helper is so for the first search too, which then decides what to do.
            if self.local:
                self.local.pursue(goal, deadline)

    def _help(self, goal: Goal, deadline: Deadline) -> None:
        if self.local is None:
            if self._search.oracle is None:
                deadline.within(PARAMETERS.seconds_before_helpers).wait()
            deadline.check()
            return self._search.pursue(goal, deadline)
        while not self._run_local(self.local, goal, deadline):
            turn = self._search.schedule.turn(PARAMETERS.helper_turn, deadline)
            with suppress(Stopped):
                self._search.pursue(goal, Until(lambda: self._first.schedule.scale > 2, turn))

    def _run_local(self, local: LocalSearch, goal: Goal, deadline: Deadline) -> bool:
        """Runs until the cores need the thread more. True if the local search has ended by itself."""
        end_of_turn = local.work + PARAMETERS.local_turn

        def is_time_to_help() -> bool:
            if (cost := self._incumbents.best_cost(goal.budget)) != self._cost:
                self._cost, self._work_to_reach_cost = cost, local.work
            if (
                local.work < max(end_of_turn, PARAMETERS.stall_ratio * self._work_to_reach_cost)
                or goal.max_cost is not None
            ):
                return False
            near = PARAMETERS.near_ratio * self._incumbents.bound(goal.budget) + PARAMETERS.near_margin
            # While the first search finds no cores, a second would find none either.
            return self._first.schedule.scale == 1 and cost <= near

        with suppress(Stopped):
            local.pursue(goal, Until(is_time_to_help, deadline))
            return True
        deadline.check()
        return False
