"""One search of one problem: runs the methods towards goals, and verifies what they find."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.choices import BASELINES, OWN_SOLVERS
from rulehide.base.deadline import Deadline, Grace
from rulehide.base.errors import InternalError, ProgramTooLarge, Stopped, TooManyRules
from rulehide.base.thresholds import plain
from rulehide.formulation.model import Model
from rulehide.heuristics.baselines import require_suited
from rulehide.problem.problem import Problem
from rulehide.problem.records import Progress
from rulehide.problem.result import Evaluation
from rulehide.search.cores.helpers import Helper
from rulehide.search.cores.method import CoreMethod
from rulehide.search.hide_most import local_search
from rulehide.search.incumbents import Answer, Goal, Incumbents, Method
from rulehide.search.local.method import LocalSearch
from rulehide.search.options import Options
from rulehide.search.parameters import PARAMETERS
from rulehide.search.portfolio import improves_answers, methods_for
from rulehide.search.starts import prove_plain_bounds, warm_start
from rulehide.search.typical import typical_answer
from rulehide.search.workers import Until, Work, run_all
from rulehide.verifier import Verifier

Listener = Callable[[Progress], None]

_log = logging.getLogger(__name__)


class Session:
    """Mines the data, and then runs the solver's methods towards one goal after another.

    Every step returns early once the deadline has passed, and `cut_short` then says so.
    """

    def __init__(
        self,
        problem: Problem,
        options: Options,
        deadline: Deadline,
        listener: Listener | None,
        allowance: int | None = None,
        seconds_to_spare: float = 0.0,
    ) -> None:
        """`allowance` is as for `Model`.

        Once there is an answer, the session leaves `seconds_to_spare` of the time for what its caller does
        next.
        """
        for name in (options.solver, options.warm_start):
            require_suited(name, problem)
        deadline = deadline.within()
        self.problem, self.options, self.deadline = problem, options, deadline
        self._seconds_to_spare = seconds_to_spare
        self.incumbents = Incumbents()
        self.verified: dict[Answer, Evaluation] = {}
        """The verifier's account of each answer that it has confirmed, and that no later one beats."""
        self.seconds: dict[str, float] = defaultdict(float)
        """The time spent in each phase."""
        self.notes: list[str] = []
        self.cut_short = False
        self.is_repeatable = True
        """False once the clock has ended some step."""
        self.started = time.monotonic()
        self.mined = False
        """Whether the data was mined in time. If not, there is no `model`."""
        self.seconds_to_verify = 0.0
        """How long the last answer took to verify."""
        self._listener, self._allowance = listener, allowance
        self._logged: object = None
        self._methods: list[Method] = []
        self._next_verification = 0.0
        self._goal = Goal(problem.budget)
        """The goal in hand, whose best answer is verified and reported as it changes."""
        with self.phase("mine"), suppress(Stopped):
            self.model = Model(problem, deadline, options.threads, allowance)
            self._methods = methods_for(self.model, self.incumbents, options, deadline)
            self._grace = Grace(deadline, PARAMETERS.seconds_to_verify_late)
            self.mined = True
        if not self.mined:
            self.cut_short = True
            self.notes.append(
                "The search stopped while mining the table. Raise min_support, or set max_length."
            )

    @cached_property
    def _verifier(self) -> Verifier:
        """Made when first needed, so that the search need not wait while it mines the data again."""
        began = time.monotonic()
        verifier = Verifier(self.problem, self._grace)
        if set(verifier.mined) != set(map(self.problem.table.name, self.model.mined)):
            raise InternalError("The miner and the verifier disagree on the patterns of the table.")
        self.seconds["verify"] += time.monotonic() - began
        return verifier

    @property
    def core_search(self) -> CoreMethod | None:
        """The core search that runs on the shared incumbents, if there is one."""
        return next((method for method in self._methods if isinstance(method, CoreMethod)), None)

    def start(self, initial: Iterable[int] | None = None) -> None:
        """Proves the bounds that need no search, and offers the `initial` answer and the warm starts."""
        if not self.mined:
            return
        if self.options.solver != "exhaustive":
            prove_plain_bounds(self.model, self.incumbents)
        if initial is not None:
            with suppress(Stopped):
                self._start_from(self._verifier.evaluate(initial))
        self.run("warm_start", [partial(warm_start, self.model, self.incumbents, self.options)])

    def least_cost(
        self,
        budget: int,
        deadline: Deadline | None = None,
        enough: Callable[[], bool] = lambda: False,
        phase: str = "cost",
    ) -> None:
        """Searches until the least cost within the budget is proved, or `enough` says to stop."""
        self._goal = Goal(budget)
        if self.mined:
            work = [partial(method.pursue, self._goal) for method in self._methods]
            self.run(phase, work, lambda: self.incumbents.has_least_cost(budget) or enough(), deadline)

    def fewest_rows(self, budget: int, deadline: Deadline | None = None) -> None:
        """The tie-break: the fewest rows at the least cost within the budget, if that cost is proved."""
        if (best := self.incumbents.best(budget)) and self.incumbents.has_least_cost(budget):
            self.fewest_rows_at(best.cost, deadline, "tie_break")

    def fewest_rows_at(self, max_cost: int, deadline: Deadline | None = None, phase: str = "rows") -> None:
        """Seeks the fewest rows at no more than this cost. The incumbents must hold such an answer."""
        self._goal = Goal(self._goal.budget, max_cost)
        work = [partial(method.pursue, Goal(self.problem.budget, max_cost)) for method in self._methods]
        self.run(phase, work, lambda: self.incumbents.has_fewest_rows(max_cost), deadline)

    def run(
        self,
        phase: str,
        work: Sequence[Work],
        done: Callable[[], bool] = lambda: False,
        deadline: Deadline | None = None,
    ) -> None:
        """Runs each piece of `work` in a thread of its own, until `done` holds or the deadline passes."""
        if done() or not work:
            return
        timed = deadline or self.deadline
        deadline = self._within_work_limit(timed)
        if not deadline.passed:
            with self.phase(phase):
                self._run_workers(work, deadline, partial(self._tick, phase, done))
        if deadline.passed and not done():
            self.cut_short = True
        self.is_repeatable = self.is_repeatable and not timed.passed

    def best_verified(self, budget: int) -> Answer | None:
        """Verifies the best answer if there is time, and gives the best that has been verified."""
        if (best := self.incumbents.best(budget)) and self.cut_short:
            self.tidy(best)
        if best := self.incumbents.best(budget):
            self.verify(best)
        within = (answer for answer in self.verified if answer.rows <= budget)
        return min(within, key=lambda answer: (answer.cost, answer.rows), default=None)

    def rejected(self) -> Evaluation | None:
        """The verifier's account of a baseline's answer, if that is no sanitization."""
        if self.options.solver in BASELINES and self.incumbents.to_repair and not self.incumbents.answers:
            with suppress(Stopped, TooManyRules):
                verifier = self._verifier  # Its own mining of the data is timed apart.
                with self.phase("verify"):
                    return verifier.evaluate(self.model.edit.named(self.incumbents.to_repair[0]))
        return None

    def tidy(self, answer: Answer) -> None:
        """Puts back the rows that can return at no cost, so that a search cut short removes none in vain."""
        if improves_answers(self.options):
            methods = (m.local if isinstance(m, Helper) else m for m in self._methods)
            local = next((m for m in methods if isinstance(m, LocalSearch)), None)
            with suppress(Stopped, TooManyRules):
                local = local or local_search(self.model, self.incumbents, self.options.seed)
                local.tidy(answer, Grace(self.deadline, PARAMETERS.seconds_to_tidy_late))

    def typical(self, answer: Answer) -> Answer:
        """Draws a verified answer that is as good as this one. Short of time, it gives this one back."""
        if self.options.solver not in OWN_SOLVERS or not answer.rows:
            return answer
        late = Grace(self.deadline, PARAMETERS.seconds_to_draw_late)
        drawn = None
        with self.phase("typical"), suppress(Stopped, TooManyRules):
            drawn = self._drawn(answer, late)
        self.is_repeatable = self.is_repeatable and not late.passed
        if drawn is not None and drawn in self.verified:
            return drawn
        self.notes.append("There was no time or room to draw a typical answer among the equal ones.")
        return answer

    def _drawn(self, answer: Answer, deadline: Deadline) -> Answer | None:
        rng = np.random.default_rng(self.options.seed)
        # A run that must repeat waits for the compiler, since the walks are shorter without it.
        drawn = typical_answer(self.model, answer, rng, deadline, self.options.work_limit is not None)
        if drawn is None:
            return None
        self.incumbents.offer(drawn.removal, drawn.cost)
        if self.cut_short:
            # The draw can leave rows that need not go, since the size is not proved least.
            self.tidy(drawn)
            as_cheap = (other for other in self.incumbents.answers if other.cost <= drawn.cost)
            drawn = next((other for other in as_cheap if other.rows < drawn.rows), drawn)
        columns = self.model.edit.columns(deadline)
        named = columns.named_at_random(columns.amounts(drawn.removal), rng)
        drawn = Answer(drawn.cost, len(named), self.model.edit.removal_of(named))
        self.verify(drawn, named)
        return drawn

    def verify(self, answer: Answer, named: Ints | None = None) -> None:
        """Has the verifier mine the release, and raises InternalError unless it agrees with the search.

        `named` says which of equal rows go. By default the first do.
        """
        if answer in self.verified:
            return
        try:
            self._grace.check()
            verifier = self._verifier  # Its own mining of the data is timed apart.
            began = time.monotonic()
            evaluation = verifier.evaluate(self.model.edit.named(answer.removal) if named is None else named)
        except Stopped:
            self.cut_short = True
            return
        shown, units = self._split(answer.cost)
        cost = units * self.problem.cost_unit
        disclosed = 0 if self._allowance is None else len(evaluation.disclosed)
        found = evaluation.exact_cost, disclosed, len(evaluation.removal)
        if not evaluation.valid or found != (cost, shown, answer.rows):
            raise InternalError(
                f"The verifier rejects an answer of cost {plain(cost)}, which it scores {evaluation.cost}. "
                + " ".join(evaluation.faults)
            )
        beaten = [old for old in self.verified if old.cost >= answer.cost and old.rows >= answer.rows]
        self.verified = {old: kept for old, kept in self.verified.items() if old not in beaten}
        self.verified[answer] = evaluation
        now = time.monotonic()
        self.seconds_to_verify = now - began
        self.seconds["verify"] += now - began
        if "first_answer" not in self.seconds:
            self.seconds["first_answer"] = now - self.started
            self.deadline.bring_forward(self._seconds_to_spare)
        self._next_verification = now + PARAMETERS.search_per_verifying * (now - began)

    def _within_work_limit(self, deadline: Deadline) -> Deadline:
        if self.options.work_limit is None or (search := self.core_search) is None:
            return deadline
        most = self.options.work_limit * PARAMETERS.work_per_second
        return Until(lambda: search.schedule.total_work > most, deadline)

    def _run_workers(self, work: Sequence[Work], deadline: Deadline, tick: Callable[[], bool]) -> None:
        try:
            if not run_all(work, deadline, self.incumbents.changed, tick):
                # A method that is still running cannot be given another goal.
                self._methods = []
        except (ProgramTooLarge, TooManyRules) as limit:
            if self.options.textbook or not self.incumbents.answers:
                raise
            self.notes.append(f"The search ended early. {limit}")
            self._methods = []

    def _start_from(self, initial: Evaluation) -> None:
        if self._allowance is not None and initial.exact_cost > self._allowance * self.problem.cost_unit:
            self.notes.append("The initial rows were not used, as they cost too much.")
        elif initial.valid:
            removal = self.model.edit.removal_of(initial.removal)
            self.incumbents.offer(removal, self.model.assess(removal, self._grace))
        else:
            self.notes.append(
                f"The initial rows were not used, as they are no sanitization: {initial.faults[0]}"
            )

    def _split(self, total: int) -> tuple[int, int]:
        """The two parts of `Model.total`: how many sensitive patterns show, and the cost."""
        return (0, total) if self._allowance is None else divmod(total, self._allowance + 1)

    def _tick(self, phase: str, done: Callable[[], bool]) -> bool:
        """The calling thread's part while the methods run: verifies and reports. Says whether to stop."""
        now, left = time.monotonic(), self.deadline.remaining
        # Verifying a warm start would hold up the search that follows it.
        is_early = now <= self.started + PARAMETERS.seconds_to_start and left >= PARAMETERS.seconds_to_hurry
        best = self._goal.best(self.incumbents)
        if best and not done() and not (phase == "warm_start" and is_early):
            is_last_chance = left < PARAMETERS.verifications_to_spare * self.seconds_to_verify
            if now >= self._next_verification or is_last_chance:
                self.verify(best)
        self._report(phase)
        return done()

    def _report(self, phase: str) -> None:
        best, bound = self._goal.best(self.incumbents), self.incumbents.bound(self._goal.budget)
        unit = self.problem.cost_unit
        shown, cost = self._split(best.cost) if best else (len(self.problem.sensitive), 0)
        if math.isfinite(bound):
            fewest_shown, least = self._split(int(bound))
            # The bound on the total bounds the cost only among answers that show the fewest patterns.
            bound = plain(least * unit) if fewest_shown == shown or self._allowance is None else 0
            if self._allowance is not None:
                rules = len(self.problem.sensitive)
                phase = f"hide most: {rules - shown} of at most {rules - fewest_shown}"
        progress = Progress(
            phase=phase.replace("_", " "),
            cost=plain(cost * unit) if best else None,
            cost_bound=bound,
            removed=best.rows if best else None,
            removed_bound=self.incumbents.rows_bound(best.cost) if best else 0,
            seconds=time.monotonic() - self.started,
        )
        if (standing := (progress.cost, progress.cost_bound)) != self._logged and best:
            self._logged = standing
            _log.info("best cost %s, bound %s, %d %s removed", *standing, best.rows, self.problem.remove)
        if self._listener is not None:
            self._listener(progress)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Reports the phase as it begins, and adds up its time."""
        self._report(name)
        began = time.monotonic()
        yield
        self.seconds[name] += time.monotonic() - began
