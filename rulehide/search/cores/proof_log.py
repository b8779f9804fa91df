"""Translates the oracle's clauses into the atoms and steps of a certificate (models/certificates.md)."""

import json
import lzma
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from rulehide.base.deadline import Deadline
from rulehide.checker.certificate import FORMAT, VERSION, Atom, Certificate, Step
from rulehide.data.data import Data
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.model import Model
from rulehide.problem.problem import Problem
from rulehide.search.cores.cdcl import CHAIN, GIVEN, ROWS, Clauses
from rulehide.search.cores.oracle import Oracle
from rulehide.search.cores.simplex import FIRST_COLUMN

KINDS = {GIVEN: "given", ROWS: "rows", CHAIN: "chain"}


class StoredProof(NamedTuple):
    """A checked certificate to build on, and the step of each core in it."""

    certificate: Certificate
    cores: dict[frozenset[int], int]


class ProofLog:
    """A certificate that is being written, from which `certificate` takes the steps that are needed.

    An oracle numbers its literals 2v and 2v + 1. Those of a certificate are n and -n, for atom n.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self.steps: list[Step] = []
        self._atoms: dict[Atom, int] = {}
        self._literals: dict[tuple[Oracle, int], int] = {}
        """The certificate's literal for each of an oracle's."""

    def take_over(self, certificate: Certificate) -> int:
        """Adds all of its steps, and gives the number of the first."""
        first, numbers = len(self.steps), list(map(self._number, certificate.atoms))
        for step in certificate.steps:
            clause = [numbers[abs(literal) - 1] * (1 if literal > 0 else -1) for literal in step.clause]
            self.add(step._replace(clause=clause, premises=[first + premise for premise in step.premises]))
        return first

    def add(self, step: Step) -> int:
        self.steps.append(step)
        return len(self.steps) - 1

    def clause(self, step: int) -> list[int]:
        return self.steps[step].clause

    def derive(self, oracle: Oracle, cores: list[int], deadline: Deadline) -> list[int | None]:
        """The step for each of these clauses of the oracle, or None if it rests on one of CP-SAT's."""
        clauses = oracle.clauses
        needed, unread = set(cores), list(cores)
        while unread:
            new = set(_premises(clauses, unread.pop())) - needed
            unread += new
            needed |= new
        step_of: dict[int, int | None] = {}
        # A clause comes after its premises in the log.
        for clause in sorted(needed):
            deadline.check()
            premises = [step_of[at] for at in _premises(clauses, clause)]
            step_of[clause] = self._translate(clause, premises, oracle)
        return [step_of[core] for core in cores]

    def _translate(self, clause: int, premises: list[int | None], oracle: Oracle) -> int | None:
        """Adds the step for one clause, given its premises' steps. None if the checker cannot replay it."""
        clauses = oracle.clauses
        kind = int(clauses.kinds[clause])
        if kind not in KINDS or None in premises:
            return None
        literals = clauses.literals[clauses.start[clause] : clauses.start[clause + 1]]
        said = [self._literal(literal, oracle) for literal in literals.tolist()]
        multipliers = _evidence(clauses, clause) if kind == ROWS else []
        name = "priced" if kind == ROWS and len(oracle.columns.wide) else KINDS[kind]
        return self.add(Step(name, said, [at for at in premises if at is not None], multipliers))

    def certificate(self, last: int, bound: Fraction, spare: Sequence[int] = ()) -> Certificate:
        """The steps on which `last` and those in `spare` rest, renumbered. `last` has the empty clause.

        If no step uses the bound, the certificate says that there is no sanitization.
        """
        if max(spare, default=0) > last:
            # The checker wants the empty clause at the end, so it is stated again there.
            last = self.add(Step("chain", [], [last], []))
        needed = {last, *spare}
        for at in range(last, -1, -1):
            if at in needed:
                needed.update(self.steps[at].premises)
        place = {old: new for new, old in enumerate(sorted(needed))}
        atoms = list(self._atoms)
        used = sorted({abs(literal) for at in place for literal in self.clause(at)})
        renamed = {old * sign: new * sign for new, old in enumerate(used, 1) for sign in (1, -1)}
        steps = [
            step._replace(
                clause=[renamed[literal] for literal in step.clause],
                premises=[place[premise] for premise in step.premises],
            )
            for step in map(self.steps.__getitem__, place)
        ]
        uses_bound = any(step.kind == "cost" for step in steps)
        return Certificate(bound if uses_bound else None, [atoms[old - 1] for old in used], steps)

    def paying(self, term: int) -> int:
        """The literal that pays the term, by which its pattern is disclosed, lost or a ghost."""
        rule = self._model.term_rules[term]
        if rule in self._model.showing:
            return self._number(Atom("disclosed", rule))
        return self._number(Atom("present", rule)) * (-1 if rule in self._model.mined else 1)

    def _number(self, atom: Atom) -> int:
        return self._atoms.setdefault(atom, len(self._atoms) + 1)

    def _literal(self, literal: int, oracle: Oracle) -> int:
        """The certificate's literal for one of the oracle's. Its atom is added if it is new."""
        positive = literal & ~1
        if (oracle, positive) not in self._literals:
            if positive in oracle.term_of:
                self._literals[oracle, positive] = self.paying(oracle.term_of[positive])
            else:
                self._literals[oracle, positive] = self._number(_linear_atom(literal >> 1, oracle))
        return self._literals[oracle, positive] * (-1 if literal & 1 else 1)


def _linear_atom(variable: int, oracle: Oracle) -> Atom:
    """The atom for an inequality on a pattern's counts, or on the use of one column."""
    subject, *factors = oracle.system.forms[variable].tolist()
    if subject >= 0:
        return Atom("linear", oracle.incidence.rules[subject], factors=tuple(factors))
    rows, items = oracle.columns.subject(FIRST_COLUMN - subject)
    if items:
        return Atom("losing", CodedPattern(items), factors=tuple(factors), rows=rows)
    return Atom("equal", number=rows[0], factors=tuple(factors))


def _evidence(clauses: Clauses, clause: int) -> list[int]:
    start, end = clauses.evidence_start[clause : clause + 2]
    evidence: list[int] = clauses.evidence[start:end].tolist()
    return evidence


def _premises(clauses: Clauses, clause: int) -> list[int]:
    """In the order in which they propagate, which is the reverse of that in which they were resolved."""
    return _evidence(clauses, clause)[::-1] if clauses.kinds[clause] == CHAIN else []


def certificate_text(certificate: Certificate, problem: Problem) -> bytes:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "instance_sha256": problem.sha256,
        "budget": problem.budget,
        "bound": None if certificate.bound is None else certificate.bound.as_integer_ratio(),
        "atoms": [_atom_json(atom, problem.table) for atom in certificate.atoms],
        "steps": [_step_json(step) for step in certificate.steps],
    }
    return json.dumps(document, separators=(",", ":")).encode()


def packed(text: bytes) -> bytes:
    """The certificate's text as an xz stream."""
    # Setting up xz's usual dictionary takes longer than most proofs, so it is no larger than the text.
    options = {"preset": 6 if len(text) < 2**21 else 0, "dict_size": min(max(len(text), 2**12), 2**21)}
    return lzma.compress(text, filters=[{"id": lzma.FILTER_LZMA2, **options}])


def _atom_json(atom: Atom, table: Data) -> list[object]:
    body, head = (list(map(table.condition, side)) for side in atom.rule)
    subjects: dict[str, list[object]] = {"equal": [atom.number], "losing": [atom.rows, body]}
    named = [atom.kind, *subjects.get(atom.kind, [body, head])]
    return [*named, atom.factors] if atom.factors else named


def _step_json(step: Step) -> list[object]:
    evidence: dict[str, list[object]] = {
        "given": [],
        "rows": [step.multipliers],
        "priced": [step.multipliers],
        "chain": [step.premises],
        "clique": [step.premises],
        "cost": [step.premises, step.multipliers, step.scale],
    }
    return [step.kind, step.clause, *evidence[step.kind]]
