"""The core search's schedule: cuts or branches, the effort of each question, the probes, and the turns.

Nothing here bears on whether a bound is true. "The schedule" in models/cores.md describes it.
"""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from rulehide.base.arrays import Floats
from rulehide.base.deadline import Deadline
from rulehide.base.errors import Stopped
from rulehide.search.cores.hitting_program import TOLERANCE, Shares
from rulehide.search.cores.hitting_tree import Leaf, Node
from rulehide.search.cores.improving import Asker, Improver
from rulehide.search.cores.oracle import Oracle
from rulehide.search.incumbents import Goal, Incumbents
from rulehide.search.local.method import LocalSearch
from rulehide.search.options import Options
from rulehide.search.parameters import PARAMETERS, Effort
from rulehide.search.workers import Until

_log = logging.getLogger(__name__)


class Search(Asker, Protocol):
    """What the schedule needs of `CoreMethod`, which explains each."""

    incumbents: Incumbents
    least_offered: float
    statistics: Counter[str]

    @property
    def work(self) -> int: ...

    def solve(self, budget: int, ceiling: float, outer: Deadline) -> None: ...

    def probe(self, paid: set[int], budget: int, ceiling: float, effort: Effort, turn: Deadline) -> None: ...


class Schedule:
    def __init__(self, search: Search, options: Options, local: LocalSearch | None) -> None:
        self._search, self._options, self._local = search, options, local
        self.goal = Goal(search.model.problem.budget)
        """What the local search works towards in its turns."""
        self.scale = 1
        """Multiplies the efforts of step 2. It is above 1 while rounds fail to find cores."""
        self._work_before_round = 0
        self._work_earned = 0
        """The work that rounds with no core have earned the local search."""
        self._owed_to_branching = 0.0
        """The work that the tree does before cuts are sought again."""
        self._last_cut: tuple[Node, float] | None = None
        """The node that was last cut, and its value before that."""
        self._improver = Improver(search)
        self._next_try = PARAMETERS.easy_work
        self._patience = 1
        """The work at which the improver next tries; and how many times its own work it waits if it fails."""
        self._partner = local
        """The local search that takes turns on this thread. With more threads, `local` has its own."""
        if local and options.threads > 1:
            self._partner = local.sibling(options.seed + options.threads)

    @property
    def total_work(self) -> int:
        """The work of the core search, and of the local search on the same thread."""
        return self._search.work + (self._partner.work if self._partner else 0)

    def turn(self, work: int, deadline: Deadline) -> Deadline:
        """A deadline that also ends once the core search has done so much more work."""
        limit = self._search.work + work
        return Until(lambda: self._search.work > limit, deadline)

    @contextmanager
    def cutting(self, leaf: Leaf) -> Iterator[None]:
        """A round of cuts. Branching gets work in proportion, unless they turn out to raise the leaf well."""
        before = self._search.work
        yield
        ratio = PARAMETERS.branching_per_cutting
        if not self._search.model.entails:
            ratio = PARAMETERS.branching_without_entailments
        self._owed_to_branching = ratio * (self._search.work - before)
        self._last_cut = leaf.node, leaf.node.value or 0

    def wants_cuts(self, leaf: Leaf) -> bool:
        """Whether to cut the best leaf and not to branch on it. It must hear of each step of the tree."""
        self._owed_to_branching -= leaf.work
        if self._last_cut:
            (node, before), self._last_cut = self._last_cut, None
            has_risen = (node.value or 0) > before * (1 + PARAMETERS.gain_to_cut_again) + TOLERANCE
            if has_risen and node is leaf.node:
                self._owed_to_branching = 0
        return self._owed_to_branching <= 0

    def improve(self, shares: Shares, budget: int, deadline: Deadline) -> None:
        """Gives the improver a try when one is due. It waits longer while its tries gain nothing."""
        search, best = self._search, self._search.incumbents.best(budget)
        # Where no term entails another, it was measured to find nothing that the local search does not.
        is_of_use = search.model.entails and self._options.uses("rounding")
        if not is_of_use or best is None or search.work < self._next_try:
            return
        before, search.least_offered = search.work, math.inf
        with suppress(Stopped):
            self._improver.improve(best, shares, budget, self.turn(PARAMETERS.improving_work, deadline))
        # The local search's gains on another thread do not count.
        is_better = best.cost > search.least_offered == search.incumbents.best_cost(budget)
        self._patience = 1 if is_better else min(2 * self._patience, PARAMETERS.most_patience)
        spent = max(search.work - before, PARAMETERS.least_improving_work)
        self._next_try = search.work + (self._patience - 1) * spent
        search.statistics.update({"work on improving": search.work - before, "improvements": is_better})

    def before_first_round(self, budget: int, deadline: Deadline) -> None:
        """Under a large budget, probes near the table for a good first answer, unless the problem is easy."""
        search, model = self._search, self._search.model
        smaller = int(PARAMETERS.first_probe_budget * model.problem.size)
        quota = model.slack_bounds(budget).fewest_removed
        if not PARAMETERS.probe_above_quota * quota < smaller < PARAMETERS.probe_below_budget * budget:
            return
        with suppress(Stopped):
            search.solve(budget, math.inf, Until(lambda: search.work > PARAMETERS.easy_work, deadline))
        turn = Until(
            lambda: search.work > PARAMETERS.probe_work or search.incumbents.has_least_cost(budget), deadline
        )
        with suppress(Stopped):
            turn.check()
            search.ready_oracle(deadline)
            search.probe(set(), smaller, math.inf, PARAMETERS.in_fractions, turn)

    def before_round(self, hitting_set: set[int], budget: int, ceiling: float, deadline: Deadline) -> None:
        """While rounds fail to find cores, probes under a budget a little above the best answer's rows."""
        search = self._search
        self._work_before_round = search.work
        if self.scale == 1 or (best := search.incumbents.best(budget)) is None:
            return
        smaller = int(best.rows * search.rng.uniform(*PARAMETERS.probe_growth))
        if smaller < PARAMETERS.probe_below_budget * budget:
            turn = self.turn(PARAMETERS.probe_work * self.scale // 2, deadline)
            search.ready_oracle(deadline).restart()
            with suppress(Stopped):
                effort = PARAMETERS.in_fractions.times(2 * self.scale)
                search.probe(hitting_set, smaller, ceiling, effort, turn)

    def after_round(self, budget: int, found_cores: bool) -> None:
        """A round with no core doubles the efforts, and earns the local search a turn."""
        if found_cores:
            self.scale = max(1, self.scale // 2)
            return
        self.scale = min(2 * self.scale, PARAMETERS.most_effort_scale)
        incumbents = self._search.incumbents
        narrow = PARAMETERS.wide_gap_ratio * incumbents.bound(budget) + PARAMETERS.wide_gap_margin
        is_wide = incumbents.best_cost(budget) > narrow
        rate = PARAMETERS.turn_in_wide_gap if is_wide else PARAMETERS.turn_in_narrow_gap
        self._work_earned += int(rate * (self._search.work - self._work_before_round))

    def give_way(self, deadline: Deadline) -> None:
        """Runs the local search for the work that it is owed. The oracle calls this between its slices."""
        owed = max(0, self._work_earned - PARAMETERS.fruitless_work)
        if self._options.threads == 1:
            owed += self._search.work - PARAMETERS.work_before_turns
        while self._partner and self._partner.work < owed and self._partner.step(self.goal, deadline):
            pass

    def suggest(self, oracle: Oracle, point: Floats, budget: int, paid: set[int]) -> None:
        """Gives the local search one of the oracle's points as a start."""
        if self._local and self._options.uses("rounding"):
            self._local.suggest(oracle.columns.point(point), budget, paid)

    def leave_to_local_search(self, deadline: Deadline) -> bool:
        """Gives the local search all the time that is left. False if there is no local search."""
        if self._local is None or self._partner is None:
            return False
        _log.info("core search: the model is past its memory limit, so only the local search goes on")
        self._local.is_alone = self._partner.is_alone = True
        self._partner.pursue(self.goal, deadline)
        return True
