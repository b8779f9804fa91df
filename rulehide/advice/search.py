"""Seeks flags under which a release passes more checks, and solves them.

Not every check follows from settings alone, and another run may end at another answer. So each attempt has a
limit on its work and not on its time, and that limit is one of the flags. The user's run then repeats it.
"""

import logging
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from rulehide.advice.demands import Demands, can_draw_a_crowd
from rulehide.base.choices import OWN_SOLVERS
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.base.thresholds import NO_BUDGET
from rulehide.goals.optimum import find_optimum
from rulehide.problem.records import Advice, Progress
from rulehide.problem.result import Evaluation, Result
from rulehide.reports.checks import checks_of
from rulehide.search.options import Options
from rulehide.search.session import Listener, Session

_log = logging.getLogger(__name__)

SHARE_KEPT_FOR_ADVICE = 0.15
"""Of the time limit. A search that ends sooner leaves more."""
MOST_SHARE, MOST_SECONDS = 0.5, 12.0
WORK_LIMITS = (0.3, 2.0)
"""The second is for a problem that has no answer within the first, or only one that may be too costly."""
ROUNDS = 5
MOST_SIMILAR = 100
"""To hide more patterns than this beside the user's own would be poor advice, and slow to solve."""
MOST_ROWS_UNASKED = 500_000
"""Each attempt mines, draws and verifies again. On more rows that takes over half as long as the run."""
AIMS = ("association", "crowd", "groups", "size", "file")


def can_advise(options: Options) -> bool:
    return options.solver in OWN_SOLVERS and options.uses("cores")


def seconds_to_advise(limit: Deadline) -> float:
    return min(MOST_SECONDS, SHARE_KEPT_FOR_ADVICE * limit.remaining)


def without_advice(result: Result) -> Result:
    """For data too large to seek it unasked."""
    if result.evaluation is None or not _failed(AIMS, result.evaluation):
        return result
    why = f"On over {MOST_ROWS_UNASKED:,} rows, flags that pass more checks are sought only with --advice."
    return replace(result, why_no_advice=why)


def with_advice(
    result: Result,
    options: Options,
    initial: Iterable[Any] | None,
    deadline: Deadline,
    listener: Listener | None,
) -> Result:
    if result.evaluation is None or deadline.interrupted:
        return result
    began, passed = time.monotonic(), _passed(result.evaluation)
    if not (failed := _failed(AIMS, result.evaluation)):
        return result
    wanted = list(AIMS)
    if "crowd" in failed and not can_draw_a_crowd(result.problem):
        wanted.remove("crowd")
        if not (failed := _failed(wanted, result.evaluation)):
            return replace(
                result, why_no_advice="No flags were found that pass crowd: the peers are too few."
            )
    # The user's run must reach the same point within the same limit, whatever it keeps for its own advice.
    seconds = min(MOST_SECONDS, MOST_SHARE * (deadline.remaining + result.seconds["total"]))
    search = _Search(result, options, initial, deadline.within(seconds), listener)
    search.pursue(wanted)
    # If no flags pass every check, the failed ones are added one at a time to those that can be passed.
    for name in reversed(failed) if len(failed) > 1 else ():
        if name not in (passes := search.best.passes if search.best else passed):
            aims = [aim for aim in wanted if aim in (*passes, name, "file")]
            if aims != wanted:
                search.pursue(aims)
    search.cheapen()
    spent = time.monotonic() - began
    times = {**result.seconds, "advice": spent, "total": result.seconds["total"] + spent}
    return replace(result, advice=search.best, why_no_advice=search.obstacle(failed), seconds=times)


def _passed(evaluation: Evaluation) -> tuple[str, ...]:
    return tuple(check.name for check in checks_of(evaluation) if check.passed)


def _failed(names: Iterable[str], evaluation: Evaluation) -> list[str]:
    passed = _passed(evaluation)
    return [name for name in names if name not in passed]


class _Search:
    def __init__(
        self,
        result: Result,
        options: Options,
        initial: Iterable[Any] | None,
        deadline: Deadline,
        listener: Listener | None,
    ) -> None:
        assert result.evaluation is not None
        self._result, self._first, self._passed = result, result.evaluation, _passed(result.evaluation)
        self._options, self._initial, self._deadline, self._listener = options, initial, deadline, listener
        self._work_limit, self._began = WORK_LIMITS[0], time.monotonic()
        self._pulling: list[str] = []
        self._is_refuted = self._ran_out = False
        """Whether the last attempt was proved to have no answer; and whether any found none in time."""
        self.best: Advice | None = None
        self._best_demands = Demands(result.problem)

    def pursue(self, aims: list[str]) -> None:
        """Solves, and adds limits against what is still wrong, until these checks pass."""
        problem, evaluation = self._result.problem, self._first
        demands, engaged = Demands(problem), set[str]()
        self._is_refuted = False
        if "size" in aims and problem.budget > problem.size // 4:
            demands.settings["max_removed"] = "25%"
        elif problem.default_budgets:
            demands.settings["max_removed"] = str(self._result.budget)
        # The budget alone is worth an attempt only where the size is what fails.
        tried = demands.arguments if "size" in self._passed or "size" not in aims else {}
        for _ in range(ROUNDS):
            if not (wrong := _failed(aims, evaluation)):
                return
            for name in wrong:
                demands.mend(name, evaluation)
            engaged.update(wrong)
            if demands.arguments == tried or not (found := self._solve(demands)):
                break
            evaluation, tried = found, demands.arguments
        if self._is_refuted and "size" in aims:
            demands.settings["max_removed"] = NO_BUDGET
            if self._solve(demands, may_advise=False):
                engaged.add("size")
        self._pulling = [name for name in AIMS if name in engaged - {"file"}] or self._pulling

    def cheapen(self) -> None:
        """A short search can end far above the least cost, so the time left goes on a longer one."""
        if not self.best or self.best.is_optimal or self._work_limit == WORK_LIMITS[-1]:
            return
        self._work_limit, demands, aims = WORK_LIMITS[-1], self._best_demands.copy(), self.best.passes
        for _ in range(ROUNDS):
            found = self._solve(demands)
            if not found or not (wrong := _failed(aims, found)):
                return
            for name in wrong:
                demands.mend(name, found)

    def obstacle(self, failed: list[str]) -> str:
        if self.best:
            return ""
        if self._deadline.passed or self._ran_out:
            return f"No flags that pass {' or '.join(failed)} were found in the time that was left."
        if len(self._pulling) > 1:
            return (
                f"No flags were found that pass more: {' and '.join(self._pulling)} pull against each other."
            )
        return f"No flags were found that pass {' or '.join(failed)}, given the other requirements."

    def _solve(self, demands: Demands, may_advise: bool = True) -> Evaluation | None:
        """None if there is no answer, or if the clock had a part in it."""
        self._is_refuted = False
        if self._deadline.passed:
            return None
        try:
            # The crowds come last, since drawing them for very many similar patterns would overrun the time.
            problem = demands.problem.replace(**demands.arguments | {"hide_among": None})
            if len(problem.sensitive) > len(demands.problem.sensitive) + MOST_SIMILAR:
                return None
            if hide_among := demands.arguments.get("hide_among", demands.problem.hide_among):
                problem = problem.replace(hide_among=hide_among)
            while not self._deadline.passed:
                options = replace(self._options, solver="auto").limited_to(self._work_limit)
                session = Session(problem, options, self._deadline, self._listener and self._report)
                result = find_optimum(session, self._initial, True, False, may_give_up=True)
                _log.info("advice: %s gives %s", list(demands.flags), result and result.status)
                if result and result.evaluation and session.is_repeatable:
                    if may_advise:
                        self._consider(result.evaluation, result.status == "optimal", demands)
                    return result.evaluation
                self._is_refuted = not session.cut_short
                if self._is_refuted:
                    break
                if self._work_limit == WORK_LIMITS[-1]:
                    self._ran_out = True
                    break
                self._work_limit = WORK_LIMITS[-1]
        except InputError as error:  # A name may have no unambiguous text, or the problem may grow too large.
            _log.info("advice: %s", error)
        return None

    def _consider(self, evaluation: Evaluation, is_optimal: bool, demands: Demands) -> None:
        passes = _passed(evaluation)
        is_better = set(passes) > set(self._passed)
        if self.best:
            is_better &= (len(passes), -evaluation.cost) > (len(self.best.passes), -self.best.cost)
        if is_better and _emptied(evaluation) <= _emptied(self._first):
            options: dict[str, Any] = {} if self._options.solver == "auto" else {"solver": "auto"}
            options["work_limit"] = self._work_limit
            flags = list(demands.flags)
            for name, value in options.items():
                flags += [f"--{name.replace('_', '-')}", str(value)]
            figures = evaluation.cost, len(evaluation.removal), passes, is_optimal
            self.best = Advice(tuple(flags), *figures, demands.arguments, options)
            self._best_demands = demands.copy()

    def _report(self, _: Progress) -> None:
        """The figures shown stay those of the answer, which an attempt does not replace."""
        assert self._listener is not None
        result, removed = self._result, len(self._first.removal)
        seconds = result.seconds["total"] + time.monotonic() - self._began
        self._listener(
            Progress(
                "advice", result.cost, result.cost_bound or 0, removed, result.removed_bound or 0, seconds
            )
        )


def _emptied(evaluation: Evaluation) -> set[str]:
    """The hidden patterns whose bodies no released row holds."""
    return {change.text for change in evaluation.hidden if not sum(change.after)}
