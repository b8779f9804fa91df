"""The core search's oracle, which decides whether a release can spare some terms.

It is a small SMT solver: clause learning (cdcl.py) over a linear program (simplex.py). This file numbers the
model's inequalities and terms as literals, and grows the arrays that arrays.py has made. Variable v
has the literals 2v and, negated, 2v + 1.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rulehide.base.arrays import Floats, Ints
from rulehide.base.deadline import Deadline
from rulehide.base.errors import ProgramTooLarge
from rulehide.compiling.loading import call, is_compiled
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.clauses import EVERY_ROW, REQUIRED, Clause, Core
from rulehide.formulation.edit import Columns
from rulehide.formulation.model import Model
from rulehide.problem.inequality import Inequality
from rulehide.search.cores import cdcl
from rulehide.search.cores.arrays import (
    MAIN,
    SCRATCH,
    empty_arrays,
    empty_merger,
    empty_pricer,
    grown_fields,
    padded,
)
from rulehide.search.cores.cdcl import (
    ANSWER,
    ASSERTED,
    CHOICES,
    CLAUSES,
    CONFLICTS,
    GIVEN,
    NONE,
    UNLOGGED,
    VARIABLES,
)
from rulehide.search.cores.simplex import NOT_LINEAR, SIZE, WORK
from rulehide.search.incidence import MAX_CELLS, Incidence, grown
from rulehide.search.parameters import PARAMETERS, Effort


class Form(NamedTuple):
    """A variable's inequality: per_supporter P + per_opponent N + per_kept T + per_threshold m >= least.

    `rule` is a pattern, or a subject as simplex.py numbers them. The default is a variable with no
    inequality.
    """

    rule: CodedPattern | int = NOT_LINEAR
    per_supporter: int = 0
    per_opponent: int = 0
    per_kept: int = 0
    per_threshold: int = 0
    least: int = 0


class ModelTooLarge(ProgramTooLarge):
    def __str__(self) -> str:
        return (
            f"The core search holds about {MAX_CELLS:,} patterns times ways to remove. "
            "Raise min_support, or set max_length."
        )


@dataclass(frozen=True)
class Refuted:
    """The terms of `core` cannot all be spared. `clause` is where the log has the clause that says so."""

    core: Core
    clause: int


@dataclass(frozen=True, eq=False)
class Satisfied:
    """These amounts of the columns, perhaps in fractions, meet all known clauses of the spared terms."""

    point: Floats


@dataclass(frozen=True, eq=False)
class Undecided:
    """The effort ran out near `point` or, if `is_stuck`, floating point failed."""

    point: Floats
    is_stuck: bool


Verdict = Refuted | Satisfied | Undecided


class Oracle:
    """Keeps all that it learns. Terms and budgets are only assumed, so each clause holds in any question."""

    def __init__(
        self, model: Model, columns: Columns, costs: Floats, pause: Callable[[Deadline], None]
    ) -> None:
        """The linear program minimises `costs`, which are per row or item that a column removes.

        `pause` is called between slices of work, so that another method can take a turn.
        """
        self._model, self._pause = model, pause
        self.columns = columns
        self.incidence = Incidence(model, self.columns)
        self.incidence.add([EVERY_ROW], Deadline())
        self.term_of: dict[int, int] = {}
        """For each literal that says that a term is paid, that term."""
        self._literals: dict[Inequality, int] = {}
        self._inequalities: dict[int, Inequality] = {}
        self._spared = np.zeros(0, dtype=np.int64)
        """The literal that says that each term is spared, or 0 while none of its clauses has been read."""
        self._entailments = np.zeros((0, 2), dtype=np.int64)
        """Each pair of a term and one that it entails, among those that have been read."""
        self._partial: dict[int, tuple[Clause, int]] = {}
        """Each partial clause and its place in `choices`, by the literal for its unlisted alternatives."""
        self._new_forms: list[Form] = []
        """The variables that have numbers, but that the kernels have yet to be given."""
        self._guide: Ints | None = None
        self._literals_guided = 0
        self._clauses_read = self._python_work = self._patterns_generated = 0
        self.system, self.clauses, self._trail, self._bases = empty_arrays(
            model, self.columns, self.incidence, costs
        )
        self._merger, self._small = empty_merger(self.system)
        self._pricer = empty_pricer(columns)
        self._frequent = None
        """The coefficients of "frequent", if the support threshold is a share of the release."""
        given = [[self._literal(model.facts.admissible(model.problem.budget))]]
        if model.problem.support_threshold.is_share:
            self._frequent = model.facts.frequent(EVERY_ROW)[1:]
            whole, _, minus_part, _ = self._frequent
            # (C3) These two make the threshold's count m the share of T, rounded up.
            given.append([self._new(Form(EVERY_ROW, 0, 0, minus_part, whole, 0))])
            given.append([self._new(Form(EVERY_ROW, 0, 0, -minus_part, -whole, 1 - whole))])
        self._add(given, GIVEN, Deadline())

    @property
    def work(self) -> int:
        """All the work so far, in the units of parameters.py."""
        return self._python_work + sum(int(basis.state[WORK]) for basis in self._bases)

    @property
    def conflicts(self) -> int:
        return int(self._trail.state[CONFLICTS])

    @property
    def logged_literals(self) -> int:
        return int(self.clauses.start[self._trail.state[CLAUSES]])

    def read_new_clauses(self, deadline: Deadline) -> None:
        """Takes in the clauses that the model has gained. A question may name only terms that were read."""
        if new := self._model.clauses[self._clauses_read :]:
            self._read(new, deadline)
            terms = dict.fromkeys(clause.term for clause in new)
            pairs = [(term, other) for term in terms for other in self._model.entails.get(term, ())]
            pairs = [pair for pair in pairs if self.has_read(pair[1])]
            self._entailments = np.append(self._entailments, np.array(pairs, np.int64).reshape(-1, 2), axis=0)
            self._clauses_read += len(new)

    def has_read(self, term: int) -> bool:
        return term < len(self._spared) and bool(self._spared[term])

    def terms_outside(self, paid: Collection[int], deadline: Deadline) -> Ints:
        """All of the model's terms but these."""
        self.read_new_clauses(deadline)
        known = self._spared > 0
        known[[term for term in paid if term < len(known)]] = False
        return np.flatnonzero(known)

    def decide(self, terms: Sequence[int] | Ints, budget: int, effort: Effort, deadline: Deadline) -> Verdict:
        """Whether some release within the budget spares all of these terms. It starts from the last point."""
        # (C5) A term is spared with any that it entails, so its own inequality would only slow each pivot.
        is_assumed = np.zeros(len(self._spared), dtype=bool)
        is_assumed[np.asarray(terms, dtype=np.int64)] = True
        entailing, entailed = self._entailments.T
        is_assumed[entailing[is_assumed[entailed]]] = False
        status = self._search(np.flatnonzero(is_assumed), budget, effort, MAIN, deadline)
        if status == cdcl.FOUND_CORE:
            return self._refuted(budget)
        listed = len(self.columns.capacity)
        point = self._bases[MAIN].point[:listed]
        if status == cdcl.FOUND_POINT:
            return Satisfied(point.clip(0, self.system.capacity[:listed]))
        return Undecided(point.copy(), status == cdcl.STUCK)

    def refute(self, terms: Sequence[int], budget: int, deadline: Deadline) -> Refuted | None:
        """A core among a few terms, if one is found quickly.

        It starts from the whole table, which gives smaller conflicts, and merges the columns that are alike.
        """
        status = self._search(terms, budget, PARAMETERS.shrinking, SCRATCH, deadline)
        return self._refuted(budget) if status == cdcl.FOUND_CORE else None

    def _search(
        self, terms: Sequence[int] | Ints, budget: int, effort: Effort, which: int, deadline: Deadline
    ) -> int:
        """Runs the kernel on one of the bases, in slices, and gives its last status."""
        assumptions = np.append(self._spared[np.asarray(terms, dtype=np.int64)], self._within(budget))
        # A stop may have left some literals waiting, and a branch would take their numbers.
        if self._new_forms:
            self._add([], GIVEN, deadline)
        conflict_limit = self.conflicts + effort.conflicts
        work_limit = self._bases[which].state[WORK] + effort.work
        is_merged = self._begin(assumptions, which)
        was_stuck, pricings = False, 0
        while True:
            deadline.check()
            self._pause(deadline)
            basis = self._bases[which]
            slowness = 1 if is_compiled(cdcl) else PARAMETERS.slowness_of_python
            end_of_slice = basis.state[WORK] + PARAMETERS.work_between_checks // slowness
            arrays = (
                self.system,
                self._pricer,
                self._small if is_merged else self.system,
                self.clauses,
                self._trail,
                basis,
            )
            limits = conflict_limit, min(work_limit, end_of_slice)
            status = call(cdcl.search, *arrays, effort.whole_rows, effort.choices_at_once, *limits)
            if status == cdcl.FOUND_POINT and self._complete_clauses(deadline):
                is_merged = self._begin(assumptions, which)
            elif status == cdcl.NEEDS_COLUMNS:
                call(cdcl.add_columns, self.system, self._pricer, self._bases[MAIN])
                pricings += 1
                if pricings > PARAMETERS.most_pricings:
                    return cdcl.STUCK
                if basis.state[WORK] >= work_limit:
                    return cdcl.OUT_OF_WORK
                if which == SCRATCH:
                    is_merged = self._begin(assumptions, which)
            elif status == cdcl.OUT_OF_ROOM:
                self._make_room(0, 0, 0)
            elif status == cdcl.STUCK and not was_stuck:
                # The kernel resets a basis that has failed, so it is worth one more try.
                was_stuck = True
            elif status != cdcl.OUT_OF_WORK or basis.state[WORK] >= work_limit:
                return status

    def restart(self) -> None:
        """Makes the next question start from the whole table, and not from the last point."""
        call(cdcl.restart, self.system, self._bases[MAIN])

    def guide_by(self, removal: Ints) -> None:
        """Makes branching prefer the alternatives that hold after this removal."""
        problem = self._model.problem
        is_stale = removal is not self._guide or len(self._literals) > self._literals_guided
        if is_stale and self._trail.state[CHOICES]:
            if removal is not self._guide:
                self._amounts = self.columns.amounts(removal)
            self._guide, self._literals_guided = removal, len(self._literals)
            threshold = problem.support_threshold.at(problem.table.rows - int(removal.sum()))
            count = threshold if self._frequent else 1
            call(cdcl.guide_by, self.system, self._trail, self._bases[SCRATCH], self._amounts, count)

    def asserted(self) -> list[Inequality]:
        """The model's inequalities that the last question ended with, the tight ones first."""
        basis = self._bases[MAIN]
        literals = [
            *basis.tight[: basis.state[SIZE]].tolist(),
            *self._trail.asserted[: self._trail.state[ASSERTED]].tolist(),
        ]
        return [
            self._inequalities[literal]
            for literal in dict.fromkeys(literals)
            if literal in self._inequalities and self.system.truth[literal] > 0
        ]

    def learn(self, conflict: Iterable[Inequality], deadline: Deadline) -> None:
        """Adds that no sanitization meets all of these. It has no proof that the checker could replay."""
        self._add([[self._literal(~inequality) for inequality in conflict]], UNLOGGED, deadline)

    def _within(self, budget: int) -> Ints:
        """The assumption that holds a release to this budget. The problem's own is a clause already."""
        if budget >= self._model.problem.budget:
            return np.zeros(0, dtype=np.int64)
        return np.array([self._literal(self._model.facts.admissible(budget))])

    def _begin(self, assumptions: Ints, which: int) -> bool:
        """Starts a question, and says whether it is to be decided on the merged program."""
        self._python_work += PARAMETERS.work_per_oracle_call
        arrays = self.system, self.clauses, self._trail, self._bases[which]
        call(cdcl.assume, *arrays, assumptions)
        return which == SCRATCH and bool(call(cdcl.narrow, *arrays, self._merger, self._small))

    def _refuted(self, budget: int) -> Refuted:
        clause = int(self._trail.state[ANSWER])
        literals = self.clauses.literals[self.clauses.start[clause] : self.clauses.start[clause + 1]].tolist()
        terms = frozenset(self.term_of[literal] for literal in literals if literal in self.term_of)
        # The only other literal that the clause can have is that of the assumed budget.
        needs_budget = len(terms) < len(literals)
        return Refuted(Core(terms, budget if needs_budget else self._model.problem.budget), clause)

    def _read(self, new: list[Clause], deadline: Deadline) -> None:
        """Gives the kernels these clauses. One with several inequalities is also a *choice* to branch on."""
        clauses: list[list[int]] = []
        choices = []
        state = self._trail.state
        self._spared = grown(self._spared, 1 + max(clause.term for clause in new))
        for clause in new:
            deadline.check()
            # An empty clause (R5) has no proof. The linear program finds the same fact again, and logs one.
            if not clause.alternatives:
                continue
            literals = list(dict.fromkeys(map(self._literal, clause.alternatives)))
            paid = [] if clause.term == REQUIRED else [self._paid(clause.term)]
            if len(literals) > 1:
                choices.append([state[CLAUSES] + len(clauses), paid[0] if paid else NONE])
            if clause.partial:
                literals.append(self._new(Form()))
                self._partial[literals[-1]] = clause, int(state[CHOICES]) + len(choices) - 1
            clauses.append(literals + paid)
        self._add(clauses, GIVEN, deadline)
        self.clauses = grown_fields(self.clauses, choices=state[CHOICES] + len(choices))
        self.clauses.choices[state[CHOICES] :][: len(choices)] = np.reshape(choices, (-1, 2))
        state[CHOICES] += len(choices)

    def _complete_clauses(self, deadline: Deadline) -> bool:
        """Writes out the partial clauses whose listed alternatives have all failed. False if none has."""
        needed = [rest for rest in self._partial if self.system.truth[rest] > 0]
        for rest in needed:
            clause, choice = self._partial[rest]
            self._read([self._model.complete(clause)], deadline)
            self.clauses.choices[choice, 0] = NONE
            del self._partial[rest]
        return bool(needed)

    def _new(self, form: Form) -> int:
        """The positive literal of a new variable."""
        self._new_forms.append(form)
        return 2 * (int(self._trail.state[VARIABLES]) + len(self._new_forms) - 1)

    def _paid(self, term: int) -> int:
        """The literal that says that the term is paid."""
        if not self._spared[term]:
            literal = self._new(Form())
            self._spared[term], self.term_of[literal] = literal + 1, term
        return int(self._spared[term]) - 1

    def _literal(self, inequality: Inequality) -> int:
        """The literal that says that the inequality holds. Its negation shares the variable."""
        if inequality not in self._literals:
            atom = max(inequality, ~inequality)
            if atom[1:] == self._frequent:
                # (C3) Written as P >= m, so that a frequent rule is a whole row above a rare one.
                literal = self._new(Form(atom.rule, per_supporter=1, per_threshold=-1))
            else:
                literal = self._new(Form(*atom[:4], least=atom.least))
            self._literals[atom], self._literals[~atom] = literal, literal + 1
            self._inequalities[literal], self._inequalities[literal + 1] = atom, ~atom
        return self._literals[inequality]

    def _add(self, clauses: list[list[int]], kind: int, deadline: Deadline) -> None:
        """Gives the kernels the new variables, and then these clauses. `kind` says why they hold."""
        incidence, forms = self.incidence, self._new_forms
        rules = dict.fromkeys(form.rule for form in forms if isinstance(form.rule, CodedPattern))
        if len(incidence) + len(rules) > incidence.most_rules:
            raise ModelTooLarge
        incidence.add(rules, deadline)
        literals = np.array([literal for clause in clauses for literal in clause], dtype=np.int64)
        self._make_room(len(forms), len(clauses), len(literals))
        if len(incidence) > self._patterns_generated and len(self.columns.wide):
            call(cdcl.extend_columns, self.system, self._pricer)
            self._patterns_generated = len(incidence)
        numbered = [
            (rule if isinstance(rule, int) else incidence.number[rule], *rest) for rule, *rest in forms
        ]
        call(cdcl.add_variables, self.system, self._trail, np.array(numbered, dtype=np.int64).reshape(-1, 6))
        sizes = np.array(list(map(len, clauses)), dtype=np.int64)
        call(cdcl.add_clauses, self.system, self.clauses, self._trail, kind, literals, sizes)
        self._new_forms = []
        self._python_work += PARAMETERS.work_per_literal * len(literals)
        self._python_work += 2 * len(forms) * len(self.system.capacity)

    def _make_room(self, variables: int, clauses: int, literals: int) -> None:
        """Grows the arrays to hold so many more, and some to spare.

        The kernels take their room from the lengths of `levels`, `kinds`, `literals` and `evidence`, so no
        other array may fill before those.
        """
        state, incidence, old = self._trail.state, self.incidence, self.clauses
        variables = len(grown(self._trail.levels, state[VARIABLES] + variables + 8))
        clauses = len(grown(old.kinds, state[CLAUSES] + clauses + 8))
        self.system = replace(
            grown_fields(self.system, forms=variables, scales=variables, truth=2 * variables),
            **{name: getattr(incidence, name) for name in ("supports", "bodies", "sides", "counts")},
        )
        by_variable = ("asserted", "reasons", "seen", "activity", "next_split", "guide")
        trail = grown_fields(self._trail, **dict.fromkeys(by_variable, variables), chosen_for=2 * variables)
        self._trail = replace(trail, levels=padded(trail.levels, variables))
        self.clauses = replace(
            grown_fields(
                old,
                **dict.fromkeys(("start", "evidence_start", "last_used", "units"), clauses + 1),
                **dict.fromkeys(("watched", "next_watch"), 2 * clauses),
                first_watch=2 * variables,
                literals=old.start[state[CLAUSES]] + literals + 4 * variables,
                evidence=old.evidence_start[state[CLAUSES]] + 4 * variables,
            ),
            kinds=padded(old.kinds, clauses),
        )
        self._merger = grown_fields(self._merger, places=len(incidence))
        self._small = replace(
            grown_fields(self._small, forms=variables), scales=self.system.scales, truth=self.system.truth
        )
        words = -(-len(incidence) // 64)
        self._bases = [
            replace(grown_fields(basis, counts=len(incidence)), followed=padded(basis.followed, words))
            for basis in self._bases
        ]
