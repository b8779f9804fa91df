"""Checks each step of a certificate.

The proof is by contradiction. Each step shows that its clause holds in every sanitization that is cheaper
than the bound, and the last clause is empty.
"""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import combinations
from pathlib import Path

from rulehide.base.deadline import Deadline
from rulehide.checker.certificate import Atom, Certificate, Rejected, Step, read_certificate
from rulehide.checker.edits import ItemRemovals, RowRemovals, Sum, TooMuchToCheck, union, visits
from rulehide.checker.meaning import Linear, Meaning, Statement, require_covered
from rulehide.checker.peers import check_crowds
from rulehide.checker.pricing import PricedRemovals
from rulehide.problem.problem import Problem
from rulehide.problem.records import CertifiedBound

MAX_WORK = 2 * 10**11
"""A limit on checking, in visits to a distinct row. Other work counts as the visits that take as long."""
WORK_PER_PASS = 10_000
WORK_PER_LITERAL = 200
MAX_GENERALISATIONS = 2**20


def check_certificate(problem: Problem, path: str | Path, deadline: Deadline | None = None) -> CertifiedBound:
    """What the file proves. Raises Rejected if it is no proof, and InputError if it cannot be read."""
    require_covered(problem := problem.as_stated)
    certificate = read_certificate(Path(path), problem)
    if certificate.budget is not None:
        problem = problem.within(certificate.budget)
    proof = Proof(certificate, Meaning(problem, certificate.version), deadline or Deadline())
    if proof.is_too_large():
        raise TooMuchToCheck
    check_crowds(problem, proof.deadline)
    proof.check()
    return CertifiedBound(certificate.bound, budget=certificate.budget)


def _canonical(clause: Iterable[Statement]) -> frozenset[Statement]:
    return frozenset(said.canonical() for said in clause)


class Proof:
    """A certificate under check. Slow parts are cached properties, so that its size can be judged first."""

    def __init__(self, certificate: Certificate, meaning: Meaning, deadline: Deadline) -> None:
        self.atoms, self.steps, self.bound = certificate.atoms, certificate.steps, certificate.bound
        self.meaning, self._version, self.deadline = meaning, certificate.version, deadline
        self._patterns = {at: atom.rule for at, atom in enumerate(self.atoms, 1) if atom.kind == "present"}

    def is_too_large(self) -> bool:
        problem, atoms, steps = self.meaning.problem, self.atoms, self.steps
        rules = self._patterns.values() if problem.patterns == "general-rules" else ()
        generalisations = sum(2 ** len(rule.body) for rule in rules)
        passes = [visits(problem.table, atom.rule.body) + len(atom.rows) + WORK_PER_PASS for atom in atoms]
        literals = sum(len(steps[premise].clause) for step in steps for premise in step.premises)
        work = generalisations * (len(problem.table.counts) + WORK_PER_PASS)
        work += sum(passes) + literals * WORK_PER_LITERAL
        if work > MAX_WORK or generalisations > MAX_GENERALISATIONS:
            return True
        try:
            for clause in (step.clause for step in steps if step.kind == "rows"):
                work += max(self.edit.work(len(clause)), sum(passes[abs(literal) - 1] for literal in clause))
        except TooMuchToCheck:
            return True
        return work > MAX_WORK

    @cached_property
    def edit(self) -> RowRemovals | ItemRemovals:
        if self.meaning.problem.remove == "rows":
            return RowRemovals(self.meaning.problem)
        return ItemRemovals(self.meaning.problem, self.atoms, self.deadline)

    @cached_property
    def priced(self) -> PricedRemovals:
        return PricedRemovals(self.meaning.problem, self.deadline)

    @cached_property
    def says(self) -> dict[int, Statement]:
        """What each literal says."""
        says = {at: self.meaning.statement(atom).canonical() for at, atom in enumerate(self.atoms, start=1)}
        return says | {-at: ~said for at, said in says.items()}

    @cached_property
    def given(self) -> set[frozenset[Statement]]:
        """The clauses (G1) to (G10) that follow from the problem, for the patterns that the atoms name."""
        given = set(map(_canonical, self.meaning.requirements({atom.rule for atom in self.atoms})))
        for rule in self._patterns.values():
            self.deadline.check()
            given.update(map(_canonical, self.meaning.definition(rule)))
        return given

    @cached_property
    def prices(self) -> dict[int, int]:
        """The weight, in cost units, of each literal by which a pattern is disclosed, lost or a ghost."""
        problem, secrets = self.meaning.problem, {Atom("disclosed", rule) for rule in self.meaning.sensitive}
        price = (problem.disclosed_weight or 0) // problem.cost_unit
        prices = {at: price for at, atom in enumerate(self.atoms, 1) if atom in secrets}
        for at, rule in self._patterns.items():
            self.deadline.check()
            truth, price = self.meaning.charge(rule)
            prices[at if truth else -at] = price
        return prices

    def check(self) -> None:
        if len(set(self.atoms)) < len(self.atoms):
            raise Rejected("An atom is listed twice, so a pattern could be paid for twice.")
        for at, step in enumerate(self.steps):
            self.deadline.check()
            if not self.follows(step):
                raise Rejected(f"Step {at} of the certificate ({step.kind}) does not follow.")
        if not self.steps or self.steps[-1].clause:
            raise Rejected("The certificate does not end in a contradiction.")

    def follows(self, step: Step) -> bool:
        checks = {"given": self._given, "chain": self._chain, "clique": self._clique, "cost": self._cost}
        return self._rows(step) if step.kind in ("rows", "priced") else checks[step.kind](step)

    def _given(self, step: Step) -> bool:
        """The clause restates the problem, or a definition."""
        clause = frozenset(self.says[literal] for literal in step.clause)
        return clause in self.given or self.meaning.is_about_a_subset(clause)

    def _rows(self, step: Step) -> bool:
        """Were every literal false, a sum of inequalities would hold that no release can meet."""
        total, per_threshold, least = Sum(), 0, 0
        for literal, multiplier in zip(step.clause, step.multipliers, strict=True):
            denial = self.says[-literal]
            if not isinstance(denial, Linear):
                raise Rejected("An atom that says a pattern is present is used as an inequality.")
            if denial.rows is None:
                # N is the support of the body, less P.
                per_whole_pattern = denial.per_supporter - denial.per_opponent
                total.supports[union(*denial.rule)] += multiplier * per_whole_pattern
                total.supports[denial.rule.body] += multiplier * denial.per_opponent
            else:
                total.singled_out[denial.rows, denial.rule.body] += multiplier * denial.per_supporter
            total.per_kept += multiplier * denial.per_kept
            per_threshold += multiplier * denial.per_threshold
            least += multiplier * denial.least
        edit = self.priced if step.kind == "priced" and self.meaning.problem.remove == "items" else self.edit
        return edit.greatest(total) + max(per_threshold * m for m in self.meaning.thresholds) < least

    def _chain(self, step: Step) -> bool:
        """Were every literal false, each premise in turn would force one more, until one has none left."""
        false = set(step.clause)
        for premise in step.premises:
            left = set(self.steps[premise].clause) - false
            if len(left) != 1:
                return not left
            false.add(-left.pop())
        return False

    def _clique(self, step: Step) -> bool:
        """Every two of the literals are a premise, so at most one of them is false."""
        if not 2 <= len(set(step.clause)) == len(step.clause) <= len(step.premises):
            return False
        pairs = {frozenset(self.steps[premise].clause) for premise in step.premises}
        return self._version > 1 and all(frozenset(pair) in pairs for pair in combinations(step.clause, 2))

    def _cost(self, step: Step) -> bool:
        """Were every literal false, satisfying the premises would cost as much as the bound.

        This is weak duality. A literal's *load* is the sum of the multipliers of the premises that have it.
        """
        if self.bound is None:
            return False
        load = Counter[int]()
        least = 0
        for premise, multiplier in zip(step.premises, step.multipliers, strict=True):
            least += multiplier * self.steps[premise].at_least
            for literal in self.steps[premise].clause:
                load[literal] += multiplier
        false = set(step.clause)
        # Each atom takes the cheaper of the truth values that are left to it.
        for atom in set(map(abs, [*load, *false])):
            values = [literal for literal in (atom, -atom) if literal not in false]
            net = (step.scale * self.prices.get(literal, 0) - load[literal] for literal in values)
            least += min(net, default=0)
        dearest_below_bound = math.ceil(self.bound / self.meaning.problem.cost_unit) - 1
        return least > step.scale * dearest_below_bound
