"""What the goals share: the time to leave for checks, and a session's findings as a `Result`."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cache
from importlib.metadata import version

from rulehide.base.deadline import Deadline, Grace
from rulehide.base.version import __version__
from rulehide.goals.conflict import ConflictSearch
from rulehide.goals.cross_check import CrossCheckRecord
from rulehide.problem.records import Status, StopReason
from rulehide.problem.result import Result
from rulehide.search.incumbents import Answer
from rulehide.search.options import Options
from rulehide.search.parameters import PARAMETERS
from rulehide.search.session import Session
from rulehide.search.workers import Until

LARGE_REMOVAL = 0.25
"""An answer that removes more than this share of the data comes with a few smaller releases."""
SMALLER_RELEASES = 3

PACKAGES = {
    "auto": ("highspy", "ortools"),
    "cpsat": ("ortools", "highspy"),
    "cbc": ("pulp", "ortools", "highspy"),
    "highs": ("highspy", "ortools"),
}
"""For each solver, the libraries whose versions a solution records."""


def leaving_time_to_cross_check(deadline: Deadline, is_wanted: bool) -> Deadline:
    if not is_wanted:
        return deadline
    return deadline.within(deadline.remaining * PARAMETERS.share_before_cross_check)


def with_cross_check(result: Result, record: CrossCheckRecord | None, subject: str) -> Result:
    """The result, with who confirmed its bound on `subject`, if there was a cross-check."""
    if record is None:
        return result
    solver = {**result.solver, "cross_check": {"proved_by": record.first, "confirmed_by": record.second}}
    return replace(result, solver=solver, notes=(*result.notes, record.note(subject)))


def is_large(session: Session, answer: Answer) -> bool:
    return answer.rows > LARGE_REMOVAL * session.problem.size


def leaving_time_to_verify(session: Session, draws: bool = False) -> Deadline:
    """Ends early enough to verify the answer and any smaller releases and, if it `draws`, a typical one."""
    deadline = session.deadline
    most = deadline.remaining * PARAMETERS.most_share_to_verify

    def due() -> bool:
        answers = session.incumbents.answers
        has_smaller = len(answers) > 1 and is_large(session, answers[0])
        verifications = 1 + SMALLER_RELEASES if has_smaller else 1
        needed = verifications * session.seconds_to_verify - PARAMETERS.seconds_to_verify_extras
        if draws and answers:
            needed += (
                PARAMETERS.seconds_to_draw + PARAMETERS.verifications_to_draw * session.seconds_to_verify
            )
        return deadline.remaining < min(most, needed)

    return Until(due, deadline)


def verify_extras(session: Session, answers: Iterable[Answer]) -> None:
    """Verifies as many of these answers, which are not the best, as the time and a short grace allow."""
    grace = Grace(session.deadline, PARAMETERS.seconds_to_verify_extras)
    for answer in answers:
        if session.seconds_to_verify < grace.remaining:
            session.verify(answer)


def infeasible(session: Session, max_cost: Fraction | None) -> Result:
    """The result for a problem that is proved infeasible, with its conflict and the remedies."""
    options = session.options
    # Whichever solver proved it, `auto` explains it, since that takes many searches.
    without = options.without if options.solver == "auto" and not options.textbook else frozenset()
    by_auto = Options(threads=options.threads, seed=options.seed, without=without)
    search = ConflictSearch(session.problem, by_auto, max_cost)
    share = session.deadline.remaining * PARAMETERS.share_to_explain
    seconds = max(PARAMETERS.least_seconds_to_explain, share)
    session.run("conflict", [lambda deadline: search.run(deadline.within(seconds))])
    remedies = tuple(search.remedies.values())
    if not search.is_minimal:
        session.notes.append("Time ran out, so fewer of these requirements may already conflict.")
    if any(remedy.at_least != remedy.enough for remedy in remedies):
        session.notes.append("A longer time limit may narrow down what would be enough.")
    return replace(result_of(session, None, math.inf), conflict=search.texts, remedies=remedies)


def status_of(answer: Answer | None, is_proved: bool) -> Status:
    if answer is None:
        return "unknown"
    return "optimal" if is_proved else "feasible"


def result_of(session: Session, answer: Answer | None, bound: float) -> Result:
    """The result for the least cost. `answer` is verified, and `bound` is in units."""
    options = session.options
    status = status_of(answer, answer is not None and answer.cost == bound)
    notes = list(session.notes)
    if rejected := session.rejected():
        notes.append(f"The answer of {options.solver} is no sanitization. {' '.join(rejected.faults[:1])}")
        if rejected.disclosed and session.problem.must_hide:
            notes[-1] += " With --disclosed-weight, a secret may stay at a cost."
    return Result(
        problem=session.problem,
        status="infeasible" if bound == math.inf else status,
        stop_reason=stop_reason_of(session),
        evaluation=session.verified[answer] if answer else None,
        exact_bound=None if bound == math.inf else int(bound) * session.problem.cost_unit,
        removed_bound=session.incumbents.rows_bound(answer.cost) if answer else None,
        solver={"name": options.solver, "versions": dict(_versions(options.solver)), **options.recorded},
        seconds={**session.seconds, "total": time.monotonic() - session.started},
        notes=tuple(notes),
        rejected=rejected,
    )


@cache
def _versions(solver: str) -> dict[str, str]:
    return {"rulehide": __version__, **{name: version(name) for name in PACKAGES.get(solver, ())}}


def stop_reason_of(session: Session) -> StopReason:
    if not session.cut_short:
        return "completed"
    return "interrupted" if session.deadline.interrupted else "time_limit"
