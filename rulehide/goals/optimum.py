"""The least cost, the fewest rows within a cost, and whether a claim holds."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from rulehide.base.errors import Stopped
from rulehide.goals.cross_check import CrossCheckRecord
from rulehide.goals.decision import Decision, decide
from rulehide.goals.results import (
    infeasible,
    leaving_time_to_cross_check,
    leaving_time_to_verify,
    result_of,
    status_of,
    with_cross_check,
)
from rulehide.goals.trade_off import TradeOff, smaller_releases_of
from rulehide.problem.result import ClaimVerdict, Result
from rulehide.search.parameters import PARAMETERS
from rulehide.search.session import Session
from rulehide.search.workers import Until


def find_optimum(
    session: Session,
    initial: Iterable[int] | None,
    tie_break: bool,
    cross_check: bool,
    certificate: Path | None = None,
    resume_from: Sequence[Path] = (),
    may_give_up: bool = False,
) -> Result | None:
    """The least cost, and then the fewest rows. `certificate` is where to write a proof of the bound.

    With `may_give_up` it is None if there is no answer, or none is found in a share of the time.
    """
    budget, incumbents = session.problem.budget, session.incumbents
    stored, certifier = [], None
    if resume_from and session.mined:
        # The checker and the writer of proofs are imported late, since most runs need neither.
        from rulehide.goals.resuming import resume

        with session.phase("resume"), suppress(Stopped):
            for path in resume_from:
                if proof := resume(session, path):
                    stored.append(proof)
    session.start(initial)
    trade_off = TradeOff(session)
    # Each deadline ends early enough for the stages after it: `costing` first, and `until_verifying` last.
    until_verifying = leaving_time_to_verify(session, draws=tie_break)
    searching = trade_off.leaving_time(until_verifying) if tie_break else until_verifying
    costing = leaving_time_to_cross_check(searching, cross_check)
    if certificate is not None:
        from rulehide.goals.certifying import Certifier

        certifier = Certifier(session, certificate, stored)
        costing = certifier.leaving_time(costing)
    if may_give_up:
        for_first_answer = session.deadline.within(session.deadline.remaining * PARAMETERS.share_per_budget)
        costing = Until(lambda: for_first_answer.passed and not incumbents.answers, costing)
    session.least_cost(budget, costing)
    is_refuted = incumbents.bound(budget) == math.inf
    if may_give_up and not incumbents.answers and (is_refuted or not session.deadline.passed):
        return None
    record = CrossCheckRecord(session, budget) if cross_check and session.mined else None
    bound = record.check.confirmed if record else incumbents.bound(budget)
    certified = certifier.run() if certifier else None
    if certified:
        units = math.inf if certified.bound is None else int(certified.bound / session.problem.cost_unit)
        bound = max(bound, units)
    if tie_break:
        session.fewest_rows(budget, searching)
        trade_off.explore(until_verifying)
    if bound == math.inf:
        result = replace(infeasible(session, None), certified_bound=certified)
        return with_cross_check(result, record, "the cost")
    answer = session.best_verified(budget)
    if tie_break and answer:
        answer = session.typical(answer)
    smaller = smaller_releases_of(session, answer)
    result = replace(result_of(session, answer, bound), smaller_releases=smaller, certified_bound=certified)
    if certified and (evaluation := result.evaluation):
        evaluation = replace(evaluation, certified_bound=certified)
        if certified.bound == evaluation.exact_cost:
            evaluation = replace(evaluation, optimality="certified")
        result = replace(result, evaluation=evaluation)
    return with_cross_check(result, record, "the cost")


def find_fewest_rows(
    session: Session, max_cost: Fraction, initial: Iterable[int] | None, tie_break: bool, cross_check: bool
) -> Result:
    """The fewest rows at a cost of at most `max_cost`, and then the least cost."""
    budget, incumbents = session.problem.budget, session.incumbents
    units = math.floor(max_cost / session.problem.cost_unit)
    session.start(initial)
    searching = leaving_time_to_cross_check(leaving_time_to_verify(session, draws=tie_break), cross_check)
    if decide(session, units, budget, searching) is Decision.FOUND:
        session.fewest_rows_at(units, searching)
    fewest = incumbents.rows_bound(units)
    record = None
    if cross_check and session.mined:
        record = CrossCheckRecord(session, min(budget, fewest - 1), units + 1)
        fewest = record.check.confirmed_rows(units)
    if fewest > budget:
        result = infeasible(session, max_cost)
    else:
        if incumbents.best_cost(budget) <= units:
            if session.cut_short:
                session.tidy(incumbents.smallest(units))
            session.verify(incumbents.smallest(units))
        # The tie-break: once the rows are proved fewest, the least cost with so many.
        if tie_break and incumbents.best_cost(fewest) <= units and not incumbents.has_least_cost(fewest):
            session.least_cost(fewest, leaving_time_to_verify(session, draws=True))
            session.verify(incumbents.smallest(units))
        allowed = (answer for answer in session.verified if answer.cost <= units)
        answer = min(allowed, key=lambda answer: answer.rows, default=None)
        if tie_break and answer:
            answer = session.typical(answer)
        smaller = smaller_releases_of(session, answer)
        result = result_of(session, answer, min(units, incumbents.bound(answer.rows if answer else budget)))
        status = status_of(answer, answer is not None and answer.rows == fewest)
        evaluation = result.evaluation and replace(result.evaluation, goal="rows")
        result = replace(
            result, status=status, evaluation=evaluation, removed_bound=fewest, smaller_releases=smaller
        )
    result = replace(result, goal="rows", max_cost=max_cost)
    return with_cross_check(result, record, f"the {session.problem.remove} removed")


def judge_claim(session: Session, claimed: Fraction) -> ClaimVerdict:
    """Whether `claimed` is the least cost. The search ends as soon as an answer or a bound passes it."""
    incumbents, budget = session.incumbents, session.problem.budget
    units = claimed / session.problem.cost_unit
    session.start()
    session.least_cost(
        budget, enough=lambda: incumbents.best_cost(budget) < units or incumbents.bound(budget) > units
    )
    answer, bound = session.best_verified(budget), incumbents.bound(budget)
    result = result_of(session, answer, bound)
    if answer and answer.cost < units:
        return ClaimVerdict(claimed, "refuted", result)
    if bound > units:
        return ClaimVerdict(claimed, "unattainable", result)
    return ClaimVerdict(claimed, "confirmed" if result.status == "optimal" else "undecided", result)
