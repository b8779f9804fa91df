"""From a session's core search to a checked certificate file."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rulehide.base.atomic import atomic_path
from rulehide.base.deadline import Deadline, Grace
from rulehide.base.errors import InternalError, Stopped
from rulehide.checker import Rejected, check_certificate
from rulehide.checker.certificate import MAX_BYTES, Step
from rulehide.checker.proof import too_large
from rulehide.problem.records import CertifiedBound
from rulehide.search.cores.hitting_proof import Conclusion, HittingProof
from rulehide.search.cores.method import CoreMethod
from rulehide.search.cores.proof_log import ProofLog, StoredProof, certificate_text, packed
from rulehide.search.incumbents import PrivateBounds
from rulehide.search.parameters import PARAMETERS
from rulehide.search.session import Session
from rulehide.search.workers import Until

OUT_OF_TIME = "The time limit passed before the rest was proved."
INTERRUPTED = "The search was interrupted."
NOT_REPLAYABLE = "The rest of the bound rests on steps of CP-SAT, which the checker cannot replay."
ENDED_EARLY = "The search reached one of its own limits before the rest was proved."
TOO_LARGE = "The proof of a higher bound is past the checker's limits."


class Certifier:
    """Writes the log of the session's core search. Where another solver found the bound, it runs one."""

    def __init__(self, session: Session, path: Path, stored: StoredProof | None = None) -> None:
        self._session, self._path, self._seconds = session, path, session.deadline.remaining
        self._search, self._stored = session.core_search, stored

    def leaving_time(self, deadline: Deadline) -> Deadline:
        """Ends early enough for the proof to be written and checked."""
        if self._search is None:
            return deadline.within(deadline.remaining * PARAMETERS.share_before_certifying)
        return Until(lambda: self._session.deadline.remaining < self._reserve(), deadline)

    def run(self) -> CertifiedBound | None:
        """What the file proves. With None, a note says why there is no file."""
        session, budget = self._session, self._session.problem.budget
        if not session.mined:
            return None
        # A search that was slow to stop may still be running, so it cannot be given more work.
        is_lost = session.core_search is None and not self.leaving_time(session.deadline).passed
        if self._search is None or is_lost:
            options = replace(session.options, without=frozenset())
            self._search = CoreMethod(session.model, session.incumbents, options)
        search, own = self._search, PrivateBounds(session.incumbents)
        searching = self.leaving_time(session.deadline)
        session.run(
            "certificate",
            [lambda deadline: search.prove_on(own, deadline)],
            lambda: own.has_least_cost(budget),
            searching,
        )
        was_stopped = searching.passed and not own.has_least_cost(budget)
        session.incumbents.prove(budget, own.bound(budget))
        bound, cost = session.incumbents.bound(budget), session.incumbents.best_cost(budget)
        with session.phase("certificate"):
            try:
                return self._write(search, bound, cost, was_stopped)
            except Stopped:
                session.notes.append(
                    "There is no certificate, since the search stopped before one was checked."
                )
        return None

    def _reserve(self) -> float:
        if self._search is None or math.isinf(self._seconds):
            return 0
        to_conclude = min(
            PARAMETERS.most_seconds_to_conclude, PARAMETERS.least_share_to_certify * self._seconds
        )
        return min(
            PARAMETERS.most_share_to_certify * self._seconds,
            to_conclude + PARAMETERS.seconds_per_logged_literal * self._search.logged_literals,
        )

    def _write(self, search: CoreMethod, bound: float, cost: float, was_stopped: bool) -> CertifiedBound:
        session = self._session
        problem, grace = session.problem, Grace(session.deadline, PARAMETERS.seconds_to_check_late)
        log = ProofLog(session.model, search.oracle, stored := self._stored)
        found = search.clause_of.copy()
        logged = [at for core, at in found.items() if core.budget == problem.budget and at is not None]
        cores = [*(stored.cores if stored else ()), *log.derive(logged, grace)]
        proved = [core for core in cores if core is not None]
        concluding = session.deadline.within(session.deadline.remaining * PARAMETERS.share_to_conclude)
        conclusions = _conclusions(log, proved, bound, concluding)
        may_be_feasible = all(map(log.clause, proved))
        if stored and may_be_feasible:
            earlier = math.ceil((stored.certificate.bound or 0) / problem.cost_unit)
            conclusions += [Conclusion(len(stored.certificate.steps) - 1, earlier)] * (
                earlier > conclusions[-1].cost
            )
        # While the search is open the file keeps every core, so that another run can go on from it.
        is_open = may_be_feasible and conclusions[-1].cost < cost
        choices = [(conclusions[-1], proved)] * is_open + [(one, []) for one in reversed(conclusions)]
        for conclusion, spare in choices:
            certificate = log.certificate(conclusion.step, conclusion.cost * problem.cost_unit, spare)
            text = certificate_text(certificate, problem)
            if len(text) <= MAX_BYTES and not too_large(certificate, problem):
                break
        with atomic_path(self._path) as temporary:
            temporary.write_bytes(packed(text))
            try:
                certified = check_certificate(problem, temporary, grace)
            except Rejected as error:
                raise InternalError(f"The checker rejected a new certificate. {error}") from error
        if certified.bound is None or conclusion.cost == cost:
            return certified
        if conclusion is not conclusions[-1]:
            return replace(certified, shortfall=TOO_LARGE)
        if was_stopped or concluding.passed:
            return replace(certified, shortfall=INTERRUPTED if session.deadline.interrupted else OUT_OF_TIME)
        return replace(certified, shortfall=NOT_REPLAYABLE if None in cores else ENDED_EARLY)


def _conclusions(log: ProofLog, cores: list[int], bound: float, deadline: Deadline) -> list[Conclusion]:
    """Proofs of rising bounds. The last may be one that no sanitization exists."""
    conclusions = [Conclusion(log.add(Step("cost", [], [], [])), 0)]
    if empty := [core for core in cores if not log.clause(core)]:
        return [*conclusions, Conclusion(empty[0], 0)]
    if cores and bound > 0:
        with suppress(Stopped):
            for conclusion in HittingProof(log, cores).conclusions(
                int(min(bound, sum(log.prices.values()))), deadline
            ):
                conclusions.append(conclusion)
    return conclusions
