"""The oracle's clauses as the steps of a certificate."""

import json
import lzma
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import compress
from typing import NamedTuple

from rulehide.base.deadline import Deadline
from rulehide.checker.certificate import FORMAT, VERSION, Atom, Certificate, Step
from rulehide.data.data import Data
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.model import Model
from rulehide.problem.problem import Problem
from rulehide.search.cores.cdcl import CHAIN, GIVEN, KIND, ROWS
from rulehide.search.cores.oracle import Oracle
from rulehide.search.cores.simplex import FIRST_COLUMN, SUBJECT

KINDS = {GIVEN: "given", ROWS: "rows", CHAIN: "chain"}


class StoredProof(NamedTuple):
    """A checked certificate, the term that each of some literals pays, and the steps that are cores."""

    certificate: Certificate
    terms: dict[int, int]
    cores: list[int]


class ProofLog:
    def __init__(self, model: Model, oracle: Oracle | None, stored: StoredProof | None = None) -> None:
        self._model, self._oracle = model, oracle
        self.atoms: list[Atom] = []
        self.steps: list[Step] = []
        self.prices: dict[int, int] = {}
        """The weight of each literal that says that a rule is lost, or is a ghost."""
        self._literals: dict[int, int] = {}
        self._paid: dict[int, int] = {}
        self._step_of: dict[int, int | None] = {}
        if stored:
            self.atoms, self.steps = stored.certificate.atoms[:], stored.certificate.steps[:]
            self._paid = {term: literal for literal, term in stored.terms.items()}
            self.prices = {literal: model.weights[term] for literal, term in stored.terms.items()}

    def add(self, step: Step) -> int:
        self.steps.append(step)
        return len(self.steps) - 1

    def clause(self, step: int) -> list[int]:
        return self.steps[step].clause

    def derive(self, cores: Iterable[int], deadline: Deadline) -> list[int | None]:
        """The step of each of the oracle's clauses, or None if it rests on one that cannot be replayed."""
        oracle, cores = self._oracle, list(cores)
        if oracle is None:
            return []
        clauses = oracle.clauses

        def evidence(clause: int) -> list[int]:
            found: list[int] = clauses.evidence[
                clauses.evidence_start[clause] : clauses.evidence_start[clause + 1]
            ].tolist()
            return found

        needed, unread = set(cores), list(cores)
        while unread:
            if clauses.kinds[clause := unread.pop()] == CHAIN:
                unread += (new := set(evidence(clause)) - needed)
                needed |= new
        for clause in sorted(needed - self._step_of.keys()):
            deadline.check()
            kind = int(clauses.kinds[clause])
            used = evidence(clause)[::-1] if kind == CHAIN else []
            premises = [self._step_of[premise] for premise in used if clauses.kinds[premise] != KIND]
            self._step_of[clause] = None
            if kind in KINDS and None not in premises:
                literals = clauses.literals[clauses.start[clause] : clauses.start[clause + 1]]
                # The checker never lets a kind use more than its copies, so that goes unsaid.
                is_said = FIRST_COLUMN - oracle.system.forms[literals >> 1, SUBJECT] < len(
                    oracle.system.sizes
                )
                said = [
                    self._literals.get(one) or self._new_literal(one, oracle)
                    for one in literals[is_said].tolist()
                ]
                known = [premise for premise in premises if premise is not None]
                multipliers = list(compress(evidence(clause), is_said)) if kind == ROWS else []
                self._step_of[clause] = self.add(Step(KINDS[kind], said, known, multipliers))
        return [self._step_of[core] for core in cores]

    def entailments(self, cores: list[int]) -> list[int]:
        """(C5) A step for each term that the terms of these cores entail."""
        model, term_of = self._model, {literal: term for term, literal in self._paid.items()}
        pairs = model.entailments(term_of[literal] for core in cores for literal in self.clause(core))
        return [self.add(Step("given", [-self._paying(a), self._paying(b)], [], [])) for a, b in pairs]

    def certificate(self, last: int, bound: Fraction, spare: Sequence[int] = ()) -> Certificate:
        """What step `last` and the `spare` ones rest on. If none uses the bound, nothing is feasible."""
        if max(spare, default=0) > last:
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
        if term not in self._paid:
            rule = self._model.term_rules[term]
            self.atoms.append(Atom("present", rule))
            self._paid[term] = len(self.atoms) * (-1 if rule in self._model.mined else 1)
            self.prices[self._paid[term]] = self._model.weights[term]
        return self._paid[term]

    def _new_literal(self, literal: int, oracle: Oracle) -> int:
        positive = literal & ~1
        subject, *factors = oracle.system.forms[literal >> 1].tolist()
        if positive in oracle.term_of:
            said = self._paying(oracle.term_of[positive])
        elif subject >= 0:
            self.atoms.append(Atom("linear", oracle.incidence.rules[subject], 0, tuple(factors)))
            said = len(self.atoms)
        else:
            rows, items = oracle.columns.subject(FIRST_COLUMN - subject)
            losing = Atom("losing", CodedPattern(items), 0, tuple(factors), rows)
            self.atoms.append(losing if items else Atom("equal", losing.rule, rows[0], losing.factors))
            said = len(self.atoms)
        self._literals[positive], self._literals[positive + 1] = said, -said
        return self._literals[literal]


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
    # A dictionary no larger than the text saves more time than most proofs take.
    options = {"preset": 6 if len(text) < 2**21 else 0, "dict_size": min(max(len(text), 2**12), 2**21)}
    return lzma.compress(text, filters=[{"id": lzma.FILTER_LZMA2, **options}])


def _atom_json(atom: Atom, table: Data) -> list[object]:
    body, head = (list(map(table.condition, side)) for side in atom.rule)
    subjects: dict[str, list[object]] = {"equal": [atom.number], "losing": [atom.rows, body]}
    return [atom.kind, *subjects.get(atom.kind, [body, head]), *([atom.factors] if atom.factors else [])]


def _step_json(step: Step) -> list[object]:
    evidence: dict[str, list[object]] = {
        "given": [],
        "rows": [step.multipliers],
        "chain": [step.premises],
        "clique": [step.premises],
        "cost": [step.premises, step.multipliers, step.scale],
    }
    return [step.kind, step.clause, *evidence[step.kind]]
