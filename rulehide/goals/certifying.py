"""From a session's core search to a checked certificate file."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rulehide.base.atomic import atomic_path
from rulehide.base.deadline import Deadline, Grace
from rulehide.base.errors import InternalError, Stopped
from rulehide.checker import Rejected, check_certificate
from rulehide.checker.certificate import MAX_BYTES, Step
from rulehide.checker.edits import TooMuchToCheck
from rulehide.problem.records import CertifiedBound
from rulehide.search.cores.hitting_proof import HittingProof
from rulehide.search.cores.hitting_tree import HittingTree
from rulehide.search.cores.method import CoreMethod
from rulehide.search.cores.oracle import Oracle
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


class Conclusion(NamedTuple):
    """A step with the empty clause, and the cost that it proves, in cost units."""

    step: int
    cost: int


class Certifier:
    """Writes the log of the session's core search. If another solver found the bound, it first runs one."""

    def __init__(self, session: Session, path: Path, stored: Sequence[StoredProof] = ()) -> None:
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
        to_write = PARAMETERS.seconds_per_logged_literal * self._search.cores.logged_literals
        to_write += PARAMETERS.seconds_per_multiplier * self._search.cores.multipliers
        if (oracle := self._search.oracle) and len(oracle.columns.wide):
            to_write += PARAMETERS.seconds_per_priced_core * len(self._search.cores)
        return min(PARAMETERS.most_share_to_certify * self._seconds, to_conclude + to_write)

    def _write(self, search: CoreMethod, bound: float, cost: float, was_stopped: bool) -> CertifiedBound:
        """Writes the highest bound that can be proved in time, and that is within the checker's limits."""
        session = self._session
        grace = Grace(session.deadline, PARAMETERS.seconds_to_check_late)
        log = ProofLog(session.model)
        cores, earlier = self._taken_over(log)
        found = _derived(log, search, grace)
        cores |= {core: step for core, step in found.items() if step is not None}
        concluding = session.deadline.within(session.deadline.remaining * PARAMETERS.share_to_conclude)
        was_too_large = False
        with atomic_path(self._path) as temporary:
            for conclusion in _conclusions(log, search, cores, earlier, bound, concluding, grace):
                check = partial(self._checked, log, conclusion, temporary, grace)
                # While a gap remains the file keeps every core, so that another run can go on from it.
                keeps_all = conclusion.cost < cost and frozenset() not in cores
                if certified := (keeps_all and check(list(cores.values()))) or check([]):
                    break
                was_too_large = True
            else:
                raise InternalError("The checker refuses even a bound of 0 for its size.")
        if certified.bound is None or conclusion.cost == cost:
            return certified
        if was_too_large:
            return replace(certified, shortfall=TOO_LARGE)
        if was_stopped or concluding.passed:
            return replace(certified, shortfall=INTERRUPTED if session.deadline.interrupted else OUT_OF_TIME)
        return replace(certified, shortfall=NOT_REPLAYABLE if None in found.values() else ENDED_EARLY)

    def _taken_over(self, log: ProofLog) -> tuple[dict[frozenset[int], int], Conclusion]:
        """Puts the stored certificates in the log. Gives the step of each core, and the best conclusion."""
        cores: dict[frozenset[int], int] = {}
        best = Conclusion(log.add(Step("cost", [], [], [])), 0)
        for stored in self._stored:
            first = log.take_over(stored.certificate)
            cores |= {core: first + step for core, step in stored.cores.items()}
            cost = math.ceil((stored.certificate.bound or 0) / self._session.problem.cost_unit)
            if cost > best.cost:
                best = Conclusion(len(log.steps) - 1, cost)
        return cores, best

    def _checked(
        self, log: ProofLog, conclusion: Conclusion, path: Path, deadline: Deadline, spare: list[int]
    ) -> CertifiedBound | None:
        """Writes the certificate, with the steps in `spare`. None if the checker refuses it for its size."""
        problem = self._session.problem
        certificate = log.certificate(conclusion.step, conclusion.cost * problem.cost_unit, spare)
        if len(text := certificate_text(certificate, problem)) > MAX_BYTES:
            return None
        path.write_bytes(packed(text))
        try:
            return check_certificate(problem, path, deadline)
        except TooMuchToCheck:
            return None
        except Rejected as error:
            raise InternalError(f"The checker rejected a new certificate. {error}") from error


def _derived(log: ProofLog, search: CoreMethod, deadline: Deadline) -> dict[frozenset[int], int | None]:
    """The step of each core that an oracle has logged, or None where the checker could not replay it."""
    logged: dict[Oracle, dict[frozenset[int], int]] = defaultdict(dict)
    for core, source in search.cores.sources.copy().items():
        if source and core.budget == search.model.problem.budget:
            logged[source.oracle][core.terms] = source.clause
    steps: dict[frozenset[int], int | None] = {}
    for oracle, clauses in logged.items():
        steps.update(zip(clauses, log.derive(oracle, list(clauses.values()), deadline), strict=True))
    return steps


def _conclusions(
    log: ProofLog,
    search: CoreMethod,
    cores: dict[frozenset[int], int],
    earlier: Conclusion,
    bound: float,
    concluding: Deadline,
    grace: Deadline,
) -> Iterator[Conclusion]:
    """Proofs of falling bounds, down to 0. An empty core comes first, and shows infeasibility."""
    if frozenset() in cores:
        yield Conclusion(cores[frozenset()], 0)
    elif cores:
        tree = _tree_of(search, cores, bound, concluding)
        proof, target = HittingProof(log, tree, cores), int(tree.provable)
        while target > earlier.cost:
            yield Conclusion(proof.refute_below(target, grace), target)
            # A lower bound needs less of the tree, and the root's needs one step.
            target = int(target + tree.root.proved) // 2 if target > tree.root.proved else 0
    yield earlier
    yield Conclusion(log.add(Step("cost", [], [], [])), 0)


def _tree_of(
    search: CoreMethod, cores: Collection[frozenset[int]], bound: float, deadline: Deadline
) -> HittingTree:
    """The search's tree if it rests on these cores alone, or else a new one, grown towards the bound."""
    tree = search.cores.take_tree(search.model.problem.budget)
    if not tree.cores.issubset(cores):
        tree = HittingTree(search.model)
    for core in cores:
        tree.add_core(core)
    # The first step is taken even when the time is up, so that a new tree has a root.
    leaf = tree.step(Deadline())
    with suppress(Stopped):
        while leaf.bound < bound and not leaf.is_whole:
            deadline.check()
            leaf = tree.step(deadline, branch_on=leaf)
    return tree
