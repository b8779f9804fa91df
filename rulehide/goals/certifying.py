"""From a session's core search to a checked certificate file."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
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

# The reasons why a certificate may prove less than the answer's cost.
OUT_OF_TIME = "The time limit passed before the rest was proved."
INTERRUPTED = "The search was interrupted."
NOT_REPLAYABLE = "The rest of the bound rests on steps of CP-SAT, which the checker cannot replay."
ENDED_EARLY = "The search reached one of its own limits before the rest was proved."
TOO_LARGE = "The proof of a higher bound is past the checker's limits."


class Certifier:
    """Writes the log of the session's core search. If another solver found the bound, it first runs one."""

    def __init__(self, session: Session, path: Path, stored: StoredProof | None = None) -> None:
        self._session, self._path, self._stored = session, path, stored
        self._search = session.core_search
        self._seconds = session.deadline.remaining

    def leaving_time(self, deadline: Deadline) -> Deadline:
        """Ends early enough for the proof to be written and checked."""
        if self._search is None:
            return deadline.within(deadline.remaining * PARAMETERS.share_before_certifying)
        return Until(lambda: self._session.deadline.remaining < self._reserve(), deadline)

    def run(self) -> CertifiedBound | None:
        """Writes and checks the file, and gives what it proves. If there is no file, a note says why."""
        session, budget = self._session, self._session.problem.budget
        if not session.mined:
            return None
        # A search that was slow to stop may still be running, so it cannot be given more work.
        is_lost = session.core_search is None and not self.leaving_time(session.deadline).passed
        if self._search is None or is_lost:
            options = replace(session.options, without=frozenset())
            self._search = CoreMethod(session.model, session.incumbents, options)
        search = self._search
        # Bounds from elsewhere have no proof in the log, so they must not end this search.
        own = PrivateBounds(session.incumbents)
        searching = self.leaving_time(session.deadline)
        session.run(
            "certificate", [partial(search.prove_on, own)], lambda: own.has_least_cost(budget), searching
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
        """The seconds to set aside, which grow with the log."""
        if self._search is None or math.isinf(self._seconds):
            return 0
        share = PARAMETERS.least_share_to_certify * self._seconds
        to_conclude = min(PARAMETERS.most_seconds_to_conclude, share)
        to_write = PARAMETERS.seconds_per_logged_literal * self._search.logged_literals
        return min(PARAMETERS.most_share_to_certify * self._seconds, to_conclude + to_write)

    def _write(self, search: CoreMethod, bound: float, cost: float, was_stopped: bool) -> CertifiedBound:
        """Writes the highest bound that can be proved in time, and that is within the checker's limits."""
        session, problem, stored = self._session, self._session.problem, self._stored
        grace = Grace(session.deadline, PARAMETERS.seconds_to_check_late)
        log = ProofLog(session.model, search.oracle, stored)
        found = search.clause_of.copy()
        logged = [at for core, at in found.items() if core.budget == problem.budget and at is not None]
        cores = [*(stored.cores if stored else ()), *log.derive(logged, grace)]
        proved = [core for core in cores if core is not None]
        concluding = session.deadline.within(session.deadline.remaining * PARAMETERS.share_to_conclude)
        conclusions = _conclusions(log, proved, bound, concluding)
        may_be_feasible = all(log.clause(core) for core in proved)
        if stored and may_be_feasible:
            earlier = math.ceil((stored.certificate.bound or 0) / problem.cost_unit)
            if earlier > conclusions[-1].cost:
                conclusions.append(Conclusion(len(stored.certificate.steps) - 1, earlier))
        choices: list[tuple[Conclusion, list[int]]] = [(one, []) for one in reversed(conclusions)]
        if may_be_feasible and conclusions[-1].cost < cost:
            # While a gap remains the file keeps every core, so that another run can go on from it.
            choices.insert(0, (conclusions[-1], proved))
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
    """Proofs of rising bounds, from 0. If a core is empty, the last proves that there is no sanitization."""
    conclusions = [Conclusion(log.add(Step("cost", [], [], [])), 0)]
    if empty := [core for core in cores if not log.clause(core)]:
        return [*conclusions, Conclusion(empty[0], 0)]
    if cores and bound > 0:
        proof = HittingProof(log, cores)
        # The bound may be infinite, but no hitting set costs more than all the terms.
        most = int(min(bound, sum(log.prices.values())))
        with suppress(Stopped):
            for conclusion in proof.conclusions(most, deadline):
                conclusions.append(conclusion)
    return conclusions
