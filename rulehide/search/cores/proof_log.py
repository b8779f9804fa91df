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
    """A checked certificate to build on: the term that each literal pays, and the steps that are cores."""

    certificate: Certificate
    terms: dict[int, int]
    cores: list[int]


class ProofLog:
    """A certificate that is being written, from which `certificate` takes the steps that are needed.

    The oracle numbers its literals 2v and 2v + 1. Those of a certificate are n and -n, for atom n.
    """

    def __init__(self, model: Model, oracle: Oracle | None, stored: StoredProof | None = None) -> None:
        self._model, self._oracle = model, oracle
        self.atoms: list[Atom] = []
        self.steps: list[Step] = []
        self.prices: dict[int, int] = {}
        """The weight of each literal that says that a rule is lost, or is a ghost."""
        self._literals: dict[int, int] = {}
        """The certificate's literal for each of the oracle's."""
        self._paid: dict[int, int] = {}
        """The certificate's literal that says that each term is paid."""
        self._step_of: dict[int, int | None] = {}
        """The step for each of the oracle's clauses that has been translated."""
        if stored:
            self.atoms, self.steps = stored.certificate.atoms[:], stored.certificate.steps[:]
            self._paid = {term: literal for literal, term in stored.terms.items()}
            self.prices = {literal: model.weights[term] for literal, term in stored.terms.items()}

    def add(self, step: Step) -> int:
        self.steps.append(step)
        return len(self.steps) - 1

    def clause(self, step: int) -> list[int]:
        return self.steps[step].clause

    def derive(self, cores: list[int], deadline: Deadline) -> list[int | None]:
        """The step for each of these clauses of the oracle, or None if it rests on one of CP-SAT's."""
        if self._oracle is None:
            return []
        clauses = self._oracle.clauses
        needed, unread = set(cores), list(cores)
        while unread:
            new = set(_premises(clauses, unread.pop())) - needed
            unread += new
            needed |= new
        # A clause comes after its premises in the log.
        for clause in sorted(needed - self._step_of.keys()):
            deadline.check()
            self._step_of[clause] = self._translate(clause, self._oracle)
        return [self._step_of[core] for core in cores]

    def _translate(self, clause: int, oracle: Oracle) -> int | None:
        """Adds the step for one clause, whose premises have theirs. None if the checker cannot replay it."""
        clauses = oracle.clauses
        kind = int(clauses.kinds[clause])
        premises = [self._step_of[at] for at in _premises(clauses, clause)]
        if kind not in KINDS or None in premises:
            return None
        literals = clauses.literals[clauses.start[clause] : clauses.start[clause + 1]]
        said = [self._literal(literal, oracle) for literal in literals.tolist()]
        multipliers = _evidence(clauses, clause) if kind == ROWS else []
        return self.add(Step(KINDS[kind], said, [at for at in premises if at is not None], multipliers))

    def entailments(self, cores: list[int]) -> list[int]:
        """(C5) A step for each term that the terms of these cores entail."""
        term_of = {literal: term for term, literal in self._paid.items()}
        pairs = self._model.entailments(term_of[literal] for core in cores for literal in self.clause(core))
        return [self.add(Step("given", [-self._paying(a), self._paying(b)], [], [])) for a, b in pairs]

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
        number: dict[Atom, int] = {}
        renamed: dict[int, int] = {}
        for old in sorted({abs(literal) for at in place for literal in self.clause(at)}):
            renamed[old] = number.setdefault(self.atoms[old - 1], len(number) + 1)
            renamed[-old] = -renamed[old]
        steps = [
            step._replace(
                clause=[renamed[literal] for literal in step.clause],
                premises=[place[premise] for premise in step.premises],
            )
            for step in map(self.steps.__getitem__, place)
        ]
        return Certificate(bound if any(step.kind == "cost" for step in steps) else None, list(number), steps)

    def _paying(self, term: int) -> int:
        """The literal that pays the term: a pattern of D is not present, or another is."""
        if term not in self._paid:
            rule = self._model.term_rules[term]
            self.atoms.append(Atom("present", rule))
            self._paid[term] = len(self.atoms) * (-1 if rule in self._model.mined else 1)
            self.prices[self._paid[term]] = self._model.weights[term]
        return self._paid[term]

    def _literal(self, literal: int, oracle: Oracle) -> int:
        """The certificate's literal for one of the oracle's. Its atom is added if it is new."""
        if literal not in self._literals:
            positive = literal & ~1
            if positive in oracle.term_of:
                said = self._paying(oracle.term_of[positive])
            else:
                self.atoms.append(_linear_atom(literal >> 1, oracle))
                said = len(self.atoms)
            self._literals[positive], self._literals[positive + 1] = said, -said
        return self._literals[literal]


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
        "chain": [step.premises],
        "clique": [step.premises],
        "cost": [step.premises, step.multipliers, step.scale],
    }
    return [step.kind, step.clause, *evidence[step.kind]]
