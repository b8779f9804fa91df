"""The local search's three procedures: annealing, smoothed descent, and restoring rows."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from statistics import median

import numpy as np

from rulehide.base.arrays import Floats, Ints
from rulehide.base.deadline import Deadline
from rulehide.compiling.loading import call
from rulehide.formulation.model import Model
from rulehide.search.incumbents import Answer, Incumbents
from rulehide.search.local import kernels
from rulehide.search.local.kernels import BEST_COST, COST, WORK, Heat, Landscape, Pace, Slope, Standing
from rulehide.search.local.pool import Pool, similarity_orders, standing_in
from rulehide.search.parameters import PARAMETERS

JOURNAL_LENGTH = 200_000
"""The most moves in one slice. They are recorded, so that the best release met can be rebuilt."""


@dataclass(frozen=True)
class Annealing:
    """The plan of one run. Scores are in units of the median weight. `kernels.Heat` has the other fields."""

    budget: int
    work: int
    temperature: float
    cooling: float = 0.4
    """The last temperature over the first."""
    enough: int = 0
    per_removed: float = 0.0
    per_breach: float = 3.0
    softness: float = 0.03
    """Given as a share of the support threshold, but never less than two rows."""
    urgency_gain: float = 0.1
    urgency_decay: float = 0.02
    """How fast a nearly mended rule grows more urgent, and how fast that fades."""
    focus: float = 0.5
    """The share of moves that begin with a row that helps a lost or ghost rule."""
    swaps: float = 0.75
    similar_swaps: float = 0.55
    """The shares of moves that swap two rows, and that swap two similar rows."""
    infeasible_moves: float = 0.2
    """The share that is tried of the moves that would break a requirement."""


@dataclass(frozen=True)
class Descent:
    """The plan of one run. The sigmoids narrow by stages, while fractions are pushed ever harder to whole
    rows.
    """

    budget: int
    work: int
    first_width: float = 0.5
    last_width: float = 0.06
    rate: float = 4.0
    per_removed: float = 0.001
    stiffness: float = 0.5
    """The weight of the penalty for breaking a requirement."""
    polarising: float = 0.6
    stages: int = 20


class Mover:
    """Runs the kernels on one pool. `anneal` and `descend` yield after each slice, so that turns can be
    taken.
    """

    def __init__(
        self, model: Model, incumbents: Incumbents, rng: np.random.Generator, deadline: Deadline
    ) -> None:
        self._model, self._incumbents, self._rng = model, incumbents, rng
        self.deadline = deadline
        self.work = 0
        """In the units of parameters.py. The figures that add to it here estimate the time in Python."""
        self._orders = similarity_orders(model.edit, rng)
        self.pool = Pool(model, self._orders, deadline)
        self.tidied: set[Answer] = set()
        """The incumbents to which no row can return at no cost."""
        self.threshold = model.problem.support_threshold.at(model.problem.table.rows)
        weights = [weight for weight in map(model.weight, model.mined) if weight]
        self._unit = float(median(weights or [1]))
        self._exponentials = rng.exponential(size=4_096)
        self._journal = np.empty((JOURNAL_LENGTH, 2), dtype=np.int64)
        self._mining_gap = PARAMETERS.mining_gap[0]
        self._last_mined = model.edit.capacity
        self.mining_work = model.mined_after(model.edit.no_removal(), deadline).work

    def is_near_the_bound(self, cost: float) -> bool:
        bound = self._incumbents.bound(self._model.problem.budget)
        return cost <= bound + PARAMETERS.near_the_bound * self._unit

    def forget_ghosts(self) -> None:
        self.pool = Pool(self._model, self._orders, self.deadline)

    def rounded(self, point: Floats) -> Ints:
        """Rounds to whole rows. Each remainder goes to a similar row, which disturbs the counts least."""
        order = self._orders[self._rng.integers(len(self._orders))]
        removal = np.empty(len(point), dtype=np.int64)
        removal[order] = np.diff(np.floor(np.cumsum(point[order]) + self._rng.uniform(0.01, 0.99)), prepend=0)
        return self._model.edit.trimmed(removal.clip(0, self._model.edit.capacity))

    def anneal(self, removal: Ints, plan: Annealing) -> Generator[None, None, Answer | None]:
        """Gives the best sanitization met, and offers those that beat the incumbents."""

        def rank(answer: Answer | None) -> tuple[float, int]:
            return (math.inf, 0) if answer is None else (max(answer.cost, plan.enough), answer.rows)

        self._add_ghosts(removal)
        land, standing = self._counted(removal)
        # `unmined` is the best since the last mining. Its cost may lack ghosts that the pool does not know.
        best = unmined = None
        done = mined_at = 0
        per_breach = plan.per_breach
        work = max(PARAMETERS.least_slice, plan.work // PARAMETERS.slices_per_annealing)
        work = min(work, PARAMETERS.longest_slice)
        at_first = self._incumbents.best_cost(plan.budget)
        while done < plan.work:
            if land is not self.pool.landscape(self.deadline):
                land, standing = self._counted(standing.removal, standing)
            found, spent = self._slice(land, standing, self._heat(plan, done / plan.work, per_breach), work)
            done += spent
            unmined = min(unmined, found, key=rank)
            # Breaking a requirement can score better than hiding, so its penalty rises until none is broken.
            per_breach = max(plan.per_breach, per_breach / 1.2) if found else min(1e9, 3 * per_breach)
            if done >= min(plan.work, mined_at + self._mining_gap * self.mining_work):
                known = len(self.pool)
                mined_at = done
                if unmined and unmined.cost < self._incumbents.best_cost(unmined.rows):
                    offered = self.offer(unmined.removal, plan.enough, PARAMETERS.restoring_tries)
                    best = min(best, offered, key=rank)
                elif unmined and rank(unmined) < rank(best):
                    best = min(best, self._recounted(unmined), key=rank)
                else:
                    self._add_ghosts(standing.removal)
                unmined = None
                # New ghosts mean that the pool's cost is off, so the next mining comes sooner.
                factor = 0.6 if len(self.pool) > known else 1.5
                self._mining_gap = np.clip(self._mining_gap * factor, *PARAMETERS.mining_gap)
            yield
            # If another method has meanwhile halved the cost, the work is better spent on its answer.
            if 2 * self._incumbents.best_cost(plan.budget) < min(at_first, rank(best)[0], rank(unmined)[0]):
                break
        return best

    def _slice(self, land: Landscape, standing: Standing, heat: Heat, work: int) -> tuple[Answer | None, int]:
        """Anneals at one temperature. Gives the best sanitization met, at the pool's cost, and the work."""
        removal = standing.removal.copy()
        before = int(standing.totals[WORK])
        moves = call(kernels.anneal, land, standing, heat, self._journal, before + work)
        spent = int(standing.totals[WORK]) - before
        self.work += spent
        if moves < 0:
            return None, spent
        # Replays the journal up to the best release. NO_DELETION is -1, and its bin is dropped.
        out, back = (
            np.bincount(rows + 1, minlength=len(removal) + 1)[1:] for rows in self._journal[:moves].T
        )
        removal += out - back
        return Answer(int(standing.totals[BEST_COST]), int(removal.sum()), removal), spent

    def descend(self, point: Floats, plan: Descent) -> Generator[None, None, Ints]:
        """Follows a smoothed cost downhill in fractions of rows, and rounds."""
        point = point.astype(float)
        totals = np.array([0, 0, self._seed(), 0])  # Laid out like `Standing.totals`.
        velocity, energy = np.zeros(len(point)), np.zeros(len(point))
        multipliers = np.zeros(0)
        mined_at = 0
        stages = max(plan.stages, plan.work // PARAMETERS.longest_slice)
        for stage in range(1, stages + 1):
            progress = stage / stages
            land = self.pool.landscape(self.deadline)
            rules = len(land.weights)
            multipliers = np.pad(multipliers, (0, len(land.clause_start) - len(multipliers)))
            slope = Slope(
                removal=point,
                velocity=velocity,
                energy=energy,
                counts=np.zeros((rules, 2)),
                factors=np.zeros((rules, 6)),
                gradient=np.zeros((rules, 2)),
                active=np.zeros(-(-rules // 64), dtype=np.uint64),
                multipliers=multipliers,
                resting=np.zeros(len(point), dtype=np.int64),
            )
            pace = Pace(
                width=plan.first_width * (plan.last_width / plan.first_width) ** progress,
                rate=plan.rate,
                per_removed=plan.per_removed * self._unit,
                budget=plan.budget,
                stiffness=plan.stiffness * self._unit,
                polarising=plan.polarising * max(0, 2 * progress - 1),
            )
            before = int(totals[WORK])
            call(kernels.descend, land, slope, pace, totals, before + plan.work // stages)
            self.work += int(totals[WORK]) - before
            if totals[WORK] > mined_at + PARAMETERS.mining_gap[0] * self.mining_work and stage < stages:
                mined_at = int(totals[WORK])
                self._add_ghosts(self.rounded(point))
            yield
        return self.rounded(point)

    def offer(self, removal: Ints, enough: int, tries: float) -> Answer | None:
        """Puts back the rows that can return at no cost, and offers the result if it is a sanitization.

        Restoring may bring in ghosts that the pool did not know, and is then tried again.
        """
        is_tidy = False
        while tries and not is_tidy:
            tries -= 1
            land, standing = self._counted(removal)
            while call(kernels.restore, land, standing, enough):
                self.deadline.check()
            required = len(self._model.required)
            is_tidy = not self._add_ghosts(standing.removal)
            if (cost := self._model.assess(standing.removal, self.deadline, learn=False)) is None:
                # The release may break a lazy requirement. If the model learns one, restoring is tried again.
                self._model.assess(standing.removal, self.deadline)
                is_tidy = is_tidy and len(self._model.required) == required
            self._incumbents.offer(standing.removal, cost)
        # Near the bound, the ghosts that are left are what the core search must know of.
        if cost == self._incumbents.best_cost(self._model.problem.budget) and self.is_near_the_bound(cost):
            self._model.assess(standing.removal, self.deadline)
        answers = self._incumbents.answers
        self.tidied = self.tidied.intersection(answers)
        if is_tidy:
            self.tidied.update(answer for answer in answers if answer.removal is standing.removal)
        return None if cost is None else Answer(cost, int(standing.removal.sum()), standing.removal)

    def _recounted(self, answer: Answer) -> Answer:
        """The answer at its cost once the pool has its ghosts."""
        if not self._add_ghosts(answer.removal):
            return answer
        return Answer(int(self._counted(answer.removal)[1].totals[COST]), answer.rows, answer.removal)

    def _add_ghosts(self, removal: Ints) -> int:
        """Mines the release, and gives how many of its rules are new to the pool."""
        is_repeat = np.array_equal(removal, self._last_mined)
        self._last_mined = removal.copy()
        mined = self._model.mined_after(removal, self.deadline)
        new = self.pool.add(mined.rules, self.deadline)
        if not is_repeat:  # The model remembers the last releases that it mined.
            self.work += mined.work
        if new:
            self.work += new * (50_000 + 3 * len(removal)) + 1_000 * len(self.pool)
        return new

    def _counted(self, removal: Ints, earlier: Standing | None = None) -> tuple[Landscape, Standing]:
        """The landscape and the removal's counts, together, since another thread may add a requirement."""
        self.work += 50_000 + 5 * len(removal) + (20 + int(np.count_nonzero(removal)) // 8) * len(self.pool)
        land = self.pool.landscape(self.deadline)
        return land, standing_in(land, removal, self._seed(), earlier)

    def _seed(self) -> int:
        return int(self._rng.integers(1, 2**32))

    def _heat(self, plan: Annealing, progress: float, per_breach: float) -> Heat:
        return Heat(
            temperature=plan.temperature * plan.cooling**progress * self._unit,
            exponentials=self._exponentials,
            softness=max(2.0, plan.softness * self.threshold),
            per_breach=per_breach * self._unit,
            per_removed=plan.per_removed * self._unit,
            budget=plan.budget,
            enough=plan.enough,
            urgency_gain=plan.urgency_gain,
            urgency_decay=plan.urgency_decay,
            focus=plan.focus,
            swaps=plan.swaps,
            similar_swaps=plan.similar_swaps,
            infeasible_moves=plan.infeasible_moves,
        )
