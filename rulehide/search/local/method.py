"""The local search's outer loop, which chooses where to search next.

An *episode* is one run of annealing from one start, perhaps after a smoothed descent. Episodes grow longer as
the search goes on, and each kind of start gets more of the work the better it has done.
"""

from __future__ import annotations

import logging
import math
from collections import deque
from collections.abc import Collection, Generator, Iterator
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from rulehide.base.arrays import Floats
from rulehide.base.deadline import Deadline
from rulehide.compiling.loading import is_compiled, wait_until_compiled
from rulehide.formulation.model import Model
from rulehide.heuristics.removal import removal_by
from rulehide.mining import general_kernels as mining_kernels
from rulehide.search.incumbents import Answer, Goal, Incumbents
from rulehide.search.local import kernels
from rulehide.search.local.moves import Annealing, Descent, Mover
from rulehide.search.parameters import PARAMETERS, Range

_log = logging.getLogger(__name__)

Episode = Generator[None, None, Answer | None]


class Start(Enum):
    """Where an episode starts, and its share of the work if all do equally well."""

    SUGGESTED = 2.5
    BEST = 1.0
    DESCENT = 2.0
    WARM = 0.4
    ELITE = 0.3


@dataclass
class Record:
    """How the episodes from one kind of start have done."""

    episodes: int = 0
    wins: int = 0
    work: int = 0
    promise: float = 1.0
    """A running mean of how near their answers came to the best, from 0 to 1."""


class LocalSearch:
    """A `Method` that proves nothing. It works in steps, so that it can also take turns on one thread."""

    def __init__(self, model: Model, incumbents: Incumbents, seed: int) -> None:
        self._model, self._incumbents = model, incumbents
        self._rng = np.random.default_rng(seed)
        self.is_alone = False
        """Whether no other method will end the search, so that it must give up by itself."""
        self._mover: Mover | None = None
        self.pool_source: LocalSearch | None = None
        """Another search, with whose ghosts this one's pool starts."""
        self._suggestions: deque[tuple[Floats, int]] = deque(maxlen=2)
        self._steps: Iterator[None] | None = None
        self._aim_at(Goal(model.problem.budget))

    @property
    def work(self) -> int:
        return self._mover.work if self._mover else 0

    def sibling(self, seed: int) -> LocalSearch:
        """A search for another thread, which starts with the ghosts that this one has met by then."""
        other = LocalSearch(self._model, self._incumbents, seed)
        other.pool_source = self
        return other

    def suggest(self, point: Floats, budget: int, paid: Collection[int] = ()) -> None:
        """Takes a point of the core search as a start, with the terms that it pays. Any thread may call."""
        self._suggestions.append((point, budget))

    def pursue(self, goal: Goal, deadline: Deadline) -> None:
        """Takes steps until the goal is met or, if the search is alone, until it has long stalled."""
        if not self.is_alone and self._mover is None:
            deadline.within(PARAMETERS.seconds_before_local_search).wait()
        pairs = (len(self._model.edit.capacity) + 5) ** 2
        stall_work = min(PARAMETERS.most_stall_work, PARAMETERS.stall_work_per_pair * pairs)
        best, improved_at = None, self.work
        try:
            while not goal.is_met(self._incumbents) and self.step(goal, deadline):
                if self._best() is not best:
                    best, improved_at = self._best(), self.work
                elif self.is_alone and self.work > improved_at + stall_work:
                    return
        finally:
            for start, record in self._records.items():
                if record.episodes:
                    _log.info("local search from %s: %s", start.name.lower(), record)

    def step(self, goal: Goal, deadline: Deadline) -> bool:
        """Does one slice of work. False if nothing can be removed, or the kernels cannot be compiled."""
        deadline.check()
        if (mover := self._ready(deadline)) is None:
            return False
        if goal != self._goal:
            self._aim_at(goal)
        steps = self._steps or self._run(mover)
        # A generator that raises Stopped cannot go on, so it is put back only after its step.
        self._steps = None
        next(steps)
        self._steps = steps
        return True

    def tidy(self, answer: Answer, deadline: Deadline, enough: int = 0) -> None:
        """Puts back each row that can return at no cost beyond `enough`. It never waits for the compiler."""
        is_ready = is_compiled(kernels) and is_compiled(mining_kernels)
        if is_ready and (mover := self._ready(deadline)) and answer not in mover.tidied:
            mover.offer(answer.removal, enough, tries=math.inf)

    def _aim_at(self, goal: Goal) -> None:
        """Starts afresh, since what did well for one goal says little about the next."""
        self._goal = goal
        self._work_before_goal = self.work
        self._steps = None
        self._elite: list[Answer] = []
        self._annealed_cost = math.inf
        """The cost of the best answer when an episode last began from it."""
        self._do_more_rows_pay = False
        """Whether the last descent beat the best answer with a larger removal."""
        self._records = {start: Record() for start in Start}

    def _ready(self, deadline: Deadline) -> Mover | None:
        """The mover, which is made once the kernels are compiled. None if there can be none."""
        can_move = self._mover is None and len(self._model.edit.capacity)
        if can_move and all(wait_until_compiled(module, deadline) for module in (mining_kernels, kernels)):
            self._mover = Mover(self._model, self._incumbents, self._rng, deadline)
            if self.pool_source and self.pool_source._mover:
                self._mover.pool.add(self.pool_source._mover.pool.rules, deadline)
        if self._mover:
            self._mover.deadline = deadline
        return self._mover

    def _best(self) -> Answer | None:
        return self._goal.best(self._incumbents)

    def _rank(self, answer: Answer) -> tuple[int, int]:
        """Lower is better. Within the goal's `max_cost`, only the rows count."""
        return max(answer.cost, self._goal.max_cost or 0), answer.rows

    def _run(self, mover: Mover) -> Iterator[None]:
        """Runs episodes for ever, and yields after each slice."""
        while True:
            if len(mover.pool) > len(self._model.mined) * 3 + PARAMETERS.pool_size:
                mover.forget_ghosts()
            if before := self._best():
                self.tidy(before, mover.deadline, self._goal.max_cost or 0)
            start = self._next_start(mover)
            began = mover.work
            found = yield from self._episode(start, mover)
            record = self._records[start]
            nearness = 0.0
            if before and start is Start.BEST:
                self._annealed_cost = before.cost
            if start is Start.DESCENT:
                self._do_more_rows_pay = bool(
                    before and found and found.cost < before.cost and found.rows > before.rows
                )
            if found:
                self._remember(found)
                if before is None or self._rank(found) < self._rank(before):
                    record.wins += 1
                nearness = min(1, (self._rank(before or found)[0] + 1) / (self._rank(found)[0] + 1))
                _log.debug("episode from %s: cost %d, %d rows", start.name.lower(), found.cost, found.rows)
            record.episodes += 1
            record.work += mover.work - began
            record.promise = round(0.6 * record.promise + 0.4 * nearness**2, 3)
            yield

    def _remember(self, found: Answer) -> None:
        """Adds to the elite. Answers of much the same size likely share a basin, so only one stays."""
        rivals = [old for old in self._elite if abs(old.rows - found.rows) <= 0.01 * found.rows]
        others = [old for old in self._elite if old not in rivals]
        elite = sorted([min([found, *rivals], key=self._rank), *others], key=self._rank)
        self._elite = elite[: PARAMETERS.elite_size]

    def _next_start(self, mover: Mover) -> Start:
        """The start that will have had least work for its promise, once the quick gains are taken."""
        best = self._best()
        descents = self._records[Start.DESCENT].episodes
        if best and not descents and self._goal.max_cost is None and not mover.is_near_the_bound(best.cost):
            return Start.DESCENT
        share = 1 if descents else PARAMETERS.gain_to_anneal
        if best and best.cost < share * self._annealed_cost < math.inf:
            return Start.BEST
        possible = {
            Start.SUGGESTED: bool(self._suggestions),
            Start.BEST: self._best() is not None,
            Start.WARM: self._goal.max_cost is None,
            Start.DESCENT: True,
            Start.ELITE: len(self._elite) > 1,
        }
        untried_first = (Start.SUGGESTED, Start.BEST if possible[Start.BEST] else Start.WARM)

        def work_for_promise(start: Start) -> float:
            record = self._records[start]
            if start in untried_first and not record.episodes:
                return 0
            return (record.work + self._episode_work(mover)) / (start.value * (0.05 + record.promise))

        return min((start for start in possible if possible[start]), key=work_for_promise)

    def _episode_work(self, mover: Mover) -> int:
        """Short on a tiny table, and always long enough to mine a few releases."""
        tiny = 2 * PARAMETERS.stall_work_per_pair * len(self._model.edit.capacity)
        first = min(PARAMETERS.first_episode, tiny) + 3 * mover.mining_work
        spent = mover.work - self._work_before_goal
        return int(min(PARAMETERS.longest_episode, first + PARAMETERS.episode_growth * spent))

    def _episode(self, start: Start, mover: Mover) -> Episode:
        plan = self._plan(mover)
        if start is Start.DESCENT:
            return self._descend(mover, plan)
        if start is Start.SUGGESTED:
            point, budget = self._suggestions.pop()
            return mover.anneal(mover.rounded(point), _cooler(replace(plan, budget=min(budget, plan.budget))))
        if start is Start.BEST and (best := self._best()):
            return mover.anneal(best.removal, plan)
        if start is Start.ELITE:
            # The square favours the better ones.
            return mover.anneal(self._elite[int(len(self._elite) * self._rng.random() ** 2)].removal, plan)
        # Each warm start that broke a requirement gets one episode, before any new one is made.
        if broken := self._incumbents.to_repair[self._records[start].episodes :]:
            return mover.anneal(broken[0], plan)
        removal = removal_by("nlsa", self._model, self._rng, mover.deadline)
        budget = self._some_budget(plan.budget)
        hot = replace(plan, temperature=2 * plan.temperature, cooling=0.2, budget=budget)
        return mover.anneal(self._model.edit.no_removal() if removal is None else removal, hot)

    def _descend(self, mover: Mover, plan: Annealing) -> Episode:
        """Descends from the whole table, or sometimes from the best answer, and anneals the result."""
        earlier = self._records[Start.DESCENT].episodes
        point = np.zeros(len(self._model.edit.capacity))
        budget = self._some_budget(plan.budget)
        usual = min(PARAMETERS.longest_descent, PARAMETERS.descent_per_row * (len(point) + len(mover.pool)))
        # The first descents mostly meet ghosts, and a short run needs their answers soon.
        length = self._drawn(PARAMETERS.descent_length) if earlier else PARAMETERS.first_descent_length
        work = min(int(usual * length), PARAMETERS.first_descent * 4**earlier)
        width = PARAMETERS.first_width
        if (best := self._best()) and earlier > 1 and self._rng.random() < PARAMETERS.descents_from_best:
            point = best.removal.astype(float)
            width = PARAMETERS.width_from_best
            budget = min(plan.budget, max(budget, best.rows))
        removal = yield from mover.descend(point, Descent(budget, work, first_width=self._drawn(width)))
        return (yield from mover.anneal(removal, _cooler(replace(plan, work=max(plan.work, work // 2)))))

    def _plan(self, mover: Mover) -> Annealing:
        """No one setting suits all tables, so each episode draws its own."""
        budget, max_cost = self._goal
        temperature = self._drawn(PARAMETERS.temperature) / max(PARAMETERS.least_threshold, mover.threshold)
        few, many = PARAMETERS.urgency_rows
        distinct = min(max(len(self._model.edit.capacity), few), many)
        plan = Annealing(
            budget,
            self._episode_work(mover),
            temperature,
            urgency_gain=self._drawn(PARAMETERS.urgency_gain) * distinct / few,
            urgency_decay=self._drawn(PARAMETERS.urgency_decay),
        )
        if max_cost is None:
            return plan
        # For the fewest rows, half the episodes must remove fewer than the best, and each row is scored.
        rows = self._incumbents.smallest(max_cost).rows - int(self._rng.integers(2))
        return replace(plan, budget=rows, enough=max_cost, per_removed=temperature * self._drawn((0.5, 4)))

    def _some_budget(self, most: int) -> int:
        """A random budget of at most `most`, near the size of the best answer and above what hiding alone
        needs.

        A search that may remove any number of rows wanders far from the table, and ends with worse answers.
        """
        problem, best = self._model.problem, self._best()
        least = max(1, self._model.slack_bounds(problem.budget).fewest_removed)
        reach = max(0.25 * problem.table.rows, 2 * least, 1.3 * best.rows if best else most)
        growth = PARAMETERS.quick_growth if self._do_more_rows_pay else PARAMETERS.budget_growth
        return min(most, int(max(1.2 * least, reach * self._drawn(growth))))

    def _drawn(self, limits: Range) -> float:
        """A random value within the limits, uniform on a log scale."""
        return math.exp(self._rng.uniform(math.log(limits[0]), math.log(limits[1])))


def _cooler(plan: Annealing) -> Annealing:
    """A lower temperature, for a start that already lies in a good basin."""
    return replace(plan, temperature=0.7 * plan.temperature)
