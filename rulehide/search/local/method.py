"""The local search: episodes of annealing and descent from varied starts, ever longer."""

from __future__ import annotations

import logging
import math
import time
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
    episodes: int = 0
    wins: int = 0
    work: int = 0
    promise: float = 1.0
    """How near its recent answers came to the best, from 0 to 1."""


class LocalSearch:
    """A `Method` that proves nothing. It works in steps, so that it can also take turns on one thread."""

    def __init__(self, model: Model, incumbents: Incumbents, seed: int) -> None:
        self._model, self._incumbents = model, incumbents
        self._rng = np.random.default_rng(seed)
        self.is_alone = False
        """Whether no other method will end the search."""
        self._mover: Mover | None = None
        self._elder: LocalSearch | None = None
        self._suggestions: deque[tuple[Floats, int]] = deque(maxlen=2)
        self._steps: Iterator[None] | None = None
        self._aim_at(Goal(model.problem.budget))

    @property
    def work(self) -> int:
        return self._mover.work if self._mover else 0

    def sibling(self, seed: int) -> LocalSearch:
        """A search for another thread, which starts with the ghosts that this one has met by then."""
        younger = LocalSearch(self._model, self._incumbents, seed)
        younger._elder = self
        return younger

    def suggest(self, point: Floats, budget: int, paid: Collection[int] = ()) -> None:
        """A removal in fractions of rows that is worth rounding, and what it pays. Any thread may call."""
        self._suggestions.append((point, budget))

    def least_cost(self, budget: int, deadline: Deadline) -> None:
        self.pursue(Goal(budget), deadline)

    def fewest_rows(self, max_cost: int, deadline: Deadline) -> None:
        self.pursue(Goal(self._model.problem.budget, max_cost), deadline)

    def pursue(self, goal: Goal, deadline: Deadline) -> None:
        patterns = len(self._model.edit.capacity)
        pause = deadline.within(0 if self.is_alone or self._mover else PARAMETERS.seconds_before_local_search)
        while not pause.passed:
            time.sleep(0.002)
        patience = min(PARAMETERS.most_stall_work, PARAMETERS.stall_work_per_pair * (patterns + 5) ** 2)
        best, improved_at = None, self.work
        try:
            while not goal.is_met(self._incumbents) and self.step(goal, deadline):
                if self._best() is not best:
                    best, improved_at = self._best(), self.work
                elif self.is_alone and self.work > improved_at + patience:
                    return
        finally:
            for start, record in self._records.items():
                if record.episodes:
                    _log.info("local search from %s: %s", start.name.lower(), record)

    def step(self, goal: Goal, deadline: Deadline) -> bool:
        """Does one slice of work. False if there can be none."""
        deadline.check()
        if (mover := self._ready(deadline)) is None:
            return False
        if goal != self._goal:
            self._aim_at(goal)
        # A generator that is stopped cannot go on, so it is put back only after its step.
        steps, self._steps = self._steps or self._run(mover), None
        next(steps)
        self._steps = steps
        return True

    def tidy(self, answer: Answer, deadline: Deadline, enough: int = 0) -> None:
        """Puts back the rows that can return at no cost. It never waits for the compiler."""
        is_ready = is_compiled(kernels) and is_compiled(mining_kernels)
        if is_ready and (mover := self._ready(deadline)) and answer not in mover.tidy:
            mover.offer(answer.removal, enough, tries=math.inf)

    def _aim_at(self, goal: Goal) -> None:
        self._goal, self._work_before_goal = goal, self.work
        self._steps = None
        self._elite: list[Answer] = []
        self._annealed_cost = math.inf
        """The cost of the best answer when an episode last began from it."""
        self._records = {start: Record() for start in Start}

    def _ready(self, deadline: Deadline) -> Mover | None:
        can_move = self._mover is None and len(self._model.edit.capacity)
        if can_move and all(wait_until_compiled(module, deadline) for module in (mining_kernels, kernels)):
            self._mover = Mover(self._model, self._incumbents, self._rng, deadline)
            if self._elder and self._elder._mover:
                self._mover.pool.add(self._elder._mover.pool.rules, deadline)
        if self._mover:
            self._mover.deadline = deadline
        return self._mover

    def _best(self) -> Answer | None:
        budget, max_cost = self._goal
        return self._incumbents.best(budget) if max_cost is None else self._incumbents.smallest(max_cost)

    def _rank(self, answer: Answer) -> tuple[int, int]:
        return max(answer.cost, self._goal.max_cost or 0), answer.rows

    def _run(self, mover: Mover) -> Iterator[None]:
        while True:
            if len(mover.pool) > len(self._model.mined) * 3 + PARAMETERS.pool_size:
                mover.forget_ghosts()
            if before := self._best():
                self.tidy(before, mover.deadline, self._goal.max_cost or 0)
            start, began = self._next_start(mover), mover.work
            found = yield from self._episode(start, mover)
            record, nearness = self._records[start], 0.0
            if before and start is Start.BEST:
                self._annealed_cost = before.cost
            if found:
                self._remember(found)
                record.wins += before is None or self._rank(found) < self._rank(before)
                nearness = min(1, (self._rank(before or found)[0] + 1) / (self._rank(found)[0] + 1))
                _log.debug("episode from %s: cost %d, %d rows", start.name.lower(), found.cost, found.rows)
            record.episodes, record.work = record.episodes + 1, record.work + mover.work - began
            record.promise = round(0.6 * record.promise + 0.4 * nearness**2, 3)
            yield

    def _remember(self, found: Answer) -> None:
        # Answers of much the same size are likely to share a basin.
        rivals = [old for old in self._elite if abs(old.rows - found.rows) <= 0.01 * found.rows]
        others = [old for old in self._elite if old not in rivals]
        elite = sorted([min([found, *rivals], key=self._rank), *others], key=self._rank)
        self._elite = elite[: PARAMETERS.elite_size]

    def _next_start(self, mover: Mover) -> Start:
        """The one that will have had least work for its promise. The quickest gains are taken first."""
        best, descents = self._best(), self._records[Start.DESCENT].episodes
        if best and not descents and self._goal.max_cost is None and not mover.is_near_the_bound(best.cost):
            return Start.DESCENT
        leap = 1 if descents else PARAMETERS.gain_to_anneal
        if best and best.cost < leap * self._annealed_cost < math.inf:
            return Start.BEST
        possible = {
            Start.SUGGESTED: bool(self._suggestions),
            Start.BEST: self._best() is not None,
            Start.WARM: self._goal.max_cost is None,
            Start.DESCENT: True,
            Start.ELITE: len(self._elite) > 1,
        }

        def claim(start: Start) -> float:
            record = self._records[start]
            is_quick = start in (Start.SUGGESTED, Start.BEST) or (
                start is Start.WARM and not possible[Start.BEST]
            )
            if is_quick and not record.episodes:
                return 0
            return (record.work + self._episode_work(mover)) / (start.value * (0.05 + record.promise))

        return min((start for start in possible if possible[start]), key=claim)

    def _episode_work(self, mover: Mover) -> int:
        spent = mover.work - self._work_before_goal
        first = min(
            PARAMETERS.first_episode, 2 * PARAMETERS.stall_work_per_pair * len(self._model.edit.capacity)
        )
        return int(
            min(PARAMETERS.longest_episode, first + 3 * mover.mining_work + PARAMETERS.episode_growth * spent)
        )

    def _episode(self, start: Start, mover: Mover) -> Episode:
        plan, best = self._plan(mover), self._best()
        if start is Start.DESCENT:
            return self._descend(mover, plan)
        if start is Start.SUGGESTED:
            point, budget = self._suggestions.pop()
            return mover.anneal(mover.rounded(point), _cooler(replace(plan, budget=min(budget, plan.budget))))
        if start is Start.BEST and best:
            return mover.anneal(best.removal, plan)
        if start is Start.ELITE:
            return mover.anneal(self._elite[int(len(self._elite) * self._rng.random() ** 2)].removal, plan)
        if broken := self._incumbents.to_repair[self._records[start].episodes :]:
            return mover.anneal(broken[0], plan)
        removal = removal_by("nlsa", self._model, self._rng, mover.deadline)
        hot = replace(
            plan, temperature=2 * plan.temperature, cooling=0.2, budget=self._some_budget(plan.budget)
        )
        return mover.anneal(0 * self._model.edit.capacity if removal is None else removal, hot)

    def _descend(self, mover: Mover, plan: Annealing) -> Episode:
        best, earlier = self._best(), self._records[Start.DESCENT].episodes
        point, budget = np.zeros(len(self._model.edit.capacity)), self._some_budget(plan.budget)
        usual = min(PARAMETERS.longest_descent, PARAMETERS.descent_per_row * (len(point) + len(mover.pool)))
        # The first ones mostly meet ghosts, and a short run needs their answers soon.
        work, width = int(usual * (self._drawn((0.6, 1.6)) if earlier else 0.35)), PARAMETERS.first_width
        work = min(work, PARAMETERS.first_descent * 4**earlier)
        if best and earlier > 1 and self._rng.random() < 0.3:
            point, width = best.removal.astype(float), PARAMETERS.width_from_best
            budget = min(plan.budget, max(budget, best.rows))
        removal = yield from mover.descend(point, Descent(budget, work, first_width=self._drawn(width)))
        return (yield from mover.anneal(removal, _cooler(replace(plan, work=max(plan.work, work // 2)))))

    def _plan(self, mover: Mover) -> Annealing:
        """No one setting suits all tables, so each episode draws its own."""
        budget, max_cost = self._goal
        temperature = self._drawn(PARAMETERS.temperature) / max(PARAMETERS.least_threshold, mover.threshold)
        patterns, (few, many) = len(self._model.edit.capacity), PARAMETERS.urgency_rows
        plan = Annealing(
            budget,
            self._episode_work(mover),
            temperature,
            urgency_gain=self._drawn(PARAMETERS.urgency_gain) * min(max(patterns, few), many) / few,
            urgency_decay=self._drawn(PARAMETERS.urgency_decay),
        )
        if max_cost is None:
            return plan
        rows = self._incumbents.smallest(max_cost).rows - int(self._rng.integers(2))
        return replace(plan, budget=rows, enough=max_cost, per_removed=temperature * self._drawn((0.5, 4)))

    def _some_budget(self, most: int) -> int:
        """Growing budgets: a search that may go anywhere wanders off, and ends with worse answers."""
        problem, best = self._model.problem, self._best()
        least = max(1, self._model.slack_bounds(problem.budget).fewest_removed)
        reach = max(0.25 * problem.table.rows, 2 * least, 1.3 * best.rows if best else most)
        return min(most, int(max(1.2 * least, reach * self._drawn(PARAMETERS.budget_growth))))

    def _drawn(self, limits: Range) -> float:
        return math.exp(self._rng.uniform(math.log(limits[0]), math.log(limits[1])))


def _cooler(plan: Annealing) -> Annealing:
    """For a start that lies in a good basin already."""
    return replace(plan, temperature=0.7 * plan.temperature)
