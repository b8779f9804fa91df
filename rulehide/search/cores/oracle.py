"""Holds the model as clauses for the kernels, and decides whether some terms can all be zero."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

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
from rulehide.search.cores.cdcl import (
    ANSWER,
    ASSERTED,
    CHOICES,
    CLAUSES,
    CONFLICTS,
    GIVEN,
    KIND,
    NONE,
    UNLOGGED,
    VARIABLES,
    Clauses,
    Trail,
)
from rulehide.search.cores.simplex import FIRST_COLUMN, NOT_LINEAR, SIZE, WORK, Basis, System
from rulehide.search.incidence import MAX_CELLS, Incidence, grown
from rulehide.search.parameters import PARAMETERS, Effort

CANDIDATES = 7
MAX_BASIS = 1_500
SPLIT_LISTS = 4_099


class Form(NamedTuple):
    """per_supporter P + per_opponent N + per_kept T + per_threshold m >= least, of any subject."""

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
    """The terms of `core` cannot all be zero. `clause` is the number of the clause that says so."""

    core: Core
    clause: int


@dataclass(frozen=True, eq=False)
class Satisfied:
    """These amounts of the columns, perhaps in fractions, meet all known clauses of those terms."""

    point: Floats


@dataclass(frozen=True, eq=False)
class Undecided:
    """The effort ran out near `point` or, if `is_stuck`, floating point failed."""

    point: Floats
    is_stuck: bool


Verdict = Refuted | Satisfied | Undecided


class Oracle:
    """A budget is an assumption like a term, so all that is learned holds for every budget."""

    def __init__(
        self, model: Model, costs: Floats, pause: Callable[[Deadline], None], deadline: Deadline
    ) -> None:
        """The linear program minimises `costs` for each row or item removed.

        `pause` is called between spells of work.
        """
        self._model, self._pause = model, pause
        self.columns = model.edit.columns(deadline)
        self.incidence = Incidence(model, self.columns)
        self.incidence.add([EVERY_ROW], Deadline())
        self.term_of: dict[int, int] = {}
        """The term that each of these literals pays."""
        self._literals: dict[Inequality, int] = {}
        self._inequalities: dict[int, Inequality] = {}
        self._unpaid = np.zeros(0, dtype=np.int64)
        """The literal that says that each term is zero, or 0 while the oracle has not heard of the term."""
        self._partial: dict[int, tuple[Clause, int]] = {}
        """By the literal that stands for its unlisted alternatives: a partial clause, and its choice."""
        self._new_forms: list[Form] = []
        self._guide: Ints | None = None
        self._literals_guided = 0
        self._clauses_read = self._python_work = 0
        self.system, self.clauses, self._trail, self._bases = _empty_arrays(
            model, self.columns, self.incidence, costs
        )
        self._frequent = None
        given = [[self._literal(model.facts.admissible(model.problem.budget))]]
        if model.problem.support_threshold.is_share:
            self._frequent = whole, _, minus_part, _ = model.facts.frequent(EVERY_ROW)[1:]
            given.append([self._new(Form(EVERY_ROW, 0, 0, minus_part, whole, 0))])
            given.append([self._new(Form(EVERY_ROW, 0, 0, -minus_part, -whole, 1 - whole))])
        self._add(given, GIVEN, Deadline())
        shared = len(self.columns.capacity) + np.flatnonzero(np.diff(self.columns.kind_starts) > 1)
        self._add([[self._new(Form(FIRST_COLUMN - kind, 1))] for kind in shared.tolist()], KIND, Deadline())

    @property
    def work(self) -> int:
        """About a nanosecond or two each, and the same in every run."""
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
            self._clauses_read += len(new)

    def terms_outside(self, paid: Collection[int], deadline: Deadline) -> Ints:
        """All of the model's terms but these."""
        self.read_new_clauses(deadline)
        known = self._unpaid > 0
        known[[term for term in paid if term < len(known)]] = False
        return np.flatnonzero(known)

    def decide(self, terms: Sequence[int] | Ints, budget: int, effort: Effort, deadline: Deadline) -> Verdict:
        """Whether some release within the budget pays none of these terms."""
        assumptions = np.append(self._unpaid[np.asarray(terms, dtype=np.int64)], self._within(budget))
        # A stop may have left some literals waiting, and a branch would take their numbers.
        if self._new_forms:
            self._add([], GIVEN, deadline)
        self._assume(assumptions, effort.afresh, effort.afresh)
        conflict_limit, was_stuck = self.conflicts + effort.conflicts, False
        work_limit = self._bases[effort.afresh].state[WORK] + effort.work
        while True:
            deadline.check()
            self._pause(deadline)
            basis = self._bases[effort.afresh]
            slowness = 1 if is_compiled(cdcl) else PARAMETERS.slowness_of_python
            end_of_slice = basis.state[WORK] + PARAMETERS.work_between_checks // slowness
            limits = conflict_limit, min(work_limit, end_of_slice)
            status = call(
                cdcl.search,
                self.system,
                self.clauses,
                self._trail,
                basis,
                effort.whole_rows,
                effort.choices_at_once,
                *limits,
            )
            if status == cdcl.FOUND_CORE:
                return self._refuted(int(self._trail.state[ANSWER]), budget)
            if status == cdcl.FOUND_POINT:
                if not self._complete_clauses(deadline):
                    return Satisfied(basis.point.clip(0, self.system.capacity)[:-1])
                self._assume(assumptions, effort.afresh, False)
            elif status == cdcl.OUT_OF_ROOM:
                self._make_room(0, 0, 0)
            elif status == cdcl.STUCK and not was_stuck:
                was_stuck = True
            elif status != cdcl.OUT_OF_WORK or basis.state[WORK] >= work_limit:
                return Undecided(basis.point[:-1].copy(), status == cdcl.STUCK)

    def restart(self) -> None:
        """The next search starts from the whole table."""
        self._assume(np.zeros(0, dtype=np.int64), False, True)

    def guide_by(self, removal: Ints) -> None:
        """From now on, it prefers the alternatives that hold after this removal."""
        problem = self._model.problem
        if removal is not self._guide or len(self._literals) > self._literals_guided:
            if removal is not self._guide:
                self._amounts = self.columns.amounts(removal)
            self._guide, self._literals_guided = removal, len(self._literals)
            threshold = problem.support_threshold.at(problem.table.rows - int(removal.sum()))
            count = threshold if self._frequent else 1
            call(cdcl.guide_by, self.system, self._trail, self._bases[True], self._amounts, count)

    def asserted(self) -> list[Inequality]:
        """The model's inequalities that the last search ended with, the tight ones first."""
        basis = self._bases[False]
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
        """No sanitization meets all of these. The checker could not replay that."""
        self._add([[self._literal(~inequality) for inequality in conflict]], UNLOGGED, deadline)

    def _within(self, budget: int) -> Ints:
        if budget >= self._model.problem.budget:
            return np.zeros(0, dtype=np.int64)
        return np.array([self._literal(self._model.facts.admissible(budget))])

    def _assume(self, assumptions: Ints, basis: bool, afresh: bool) -> None:
        self._python_work += PARAMETERS.work_per_oracle_call
        call(cdcl.assume, self.system, self.clauses, self._trail, self._bases[basis], assumptions, afresh)

    def _refuted(self, clause: int, budget: int) -> Refuted:
        literals = self.clauses.literals[self.clauses.start[clause] : self.clauses.start[clause + 1]].tolist()
        terms = frozenset(self.term_of[literal] for literal in literals if literal in self.term_of)
        needs_budget = len(terms) < len(literals)
        return Refuted(Core(terms, budget if needs_budget else self._model.problem.budget), clause)

    def _read(self, new: list[Clause], deadline: Deadline) -> None:
        clauses: list[list[int]] = []
        choices, state = [], self._trail.state
        self._unpaid = grown(self._unpaid, 1 + max(clause.term for clause in new))
        for clause in new:
            deadline.check()
            # The linear program finds again what an empty clause says (R5), and so logs its proof.
            if not clause.alternatives:
                continue
            literals = list(dict.fromkeys(map(self._literal, clause.alternatives)))
            paid = [] if clause.term == REQUIRED else [self._paid(clause.term)]
            if len(literals) > 1:
                choices.append([state[CLAUSES] + len(clauses), *(paid or [NONE])])
            if clause.partial:
                literals.append(self._new(Form()))
                self._partial[literals[-1]] = clause, int(state[CHOICES]) + len(choices) - 1
            clauses.append(literals + paid)
        self._add(clauses, GIVEN, deadline)
        self.clauses = _grown(self.clauses, choices=state[CHOICES] + len(choices))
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
        self._new_forms.append(form)
        return 2 * (int(self._trail.state[VARIABLES]) + len(self._new_forms) - 1)

    def _paid(self, term: int) -> int:
        if not self._unpaid[term]:
            literal = self._new(Form())
            self._unpaid[term], self.term_of[literal] = literal + 1, term
        return int(self._unpaid[term]) - 1

    def _literal(self, inequality: Inequality) -> int:
        if inequality not in self._literals:
            atom = max(inequality, ~inequality)
            # Against the threshold's own count, a frequent rule is a whole row above a rare one (C3).
            is_frequent = atom[1:] == self._frequent
            literal = self._new(
                Form(atom.rule, 1, 0, 0, -1) if is_frequent else Form(*atom[:4], 0, atom.least)
            )
            self._literals[atom], self._literals[~atom] = literal, literal + 1
            self._inequalities[literal], self._inequalities[literal + 1] = atom, ~atom
        return self._literals[inequality]

    def _add(self, clauses: list[list[int]], kind: int, deadline: Deadline) -> None:
        incidence, forms = self.incidence, self._new_forms
        rules = dict.fromkeys(form.rule for form in forms if isinstance(form.rule, CodedPattern))
        if len(incidence) + len(rules) > incidence.most_rules:
            raise ModelTooLarge
        incidence.add(rules, deadline)
        literals = np.array([literal for clause in clauses for literal in clause], dtype=np.int64)
        self._make_room(len(forms), len(clauses), len(literals))
        numbered = [
            (rule if isinstance(rule, int) else incidence.number[rule], *rest) for rule, *rest in forms
        ]
        call(
            cdcl.add_variables,
            self.system,
            self._trail,
            np.array(numbered, dtype=np.int64).reshape(-1, 6),
        )
        sizes = np.array(list(map(len, clauses)), dtype=np.int64)
        call(cdcl.add_clauses, self.system, self.clauses, self._trail, kind, literals, sizes)
        self._new_forms = []
        self._python_work += PARAMETERS.work_per_literal * len(literals) + 2 * len(forms) * len(
            self.system.capacity
        )

    def _make_room(self, variables: int, clauses: int, literals: int) -> None:
        """The kernels measure their room by `levels`, `kinds`, `literals` and `evidence`."""
        state, incidence, old = self._trail.state, self.incidence, self.clauses
        variables = len(grown(self._trail.levels, state[VARIABLES] + variables + 8))
        clauses = len(grown(old.kinds, state[CLAUSES] + clauses + 8))
        self.system = replace(
            _grown(self.system, forms=variables, scales=variables, truth=2 * variables),
            **{name: getattr(incidence, name) for name in ("supports", "bodies", "sides", "counts")},
        )
        self._trail = replace(
            _grown(
                self._trail,
                **dict.fromkeys(
                    ("asserted", "reasons", "seen", "activity", "next_split", "guide"), variables
                ),
                chosen_for=2 * variables,
            ),
            levels=_padded(self._trail.levels, variables),
        )
        self.clauses = replace(
            _grown(
                old,
                **dict.fromkeys(("start", "evidence_start", "last_used", "units"), clauses + 1),
                **dict.fromkeys(("watched", "next_watch"), 2 * clauses),
                first_watch=2 * variables,
                literals=old.start[state[CLAUSES]] + literals + 4 * variables,
                evidence=old.evidence_start[state[CLAUSES]] + 4 * variables,
            ),
            kinds=_padded(old.kinds, clauses),
        )
        words = -(-len(incidence) // 64)
        self._bases = [
            replace(_grown(basis, counts=len(incidence)), followed=_padded(basis.followed, words))
            for basis in self._bases
        ]


def _grown(arrays: Any, **lengths: int) -> Any:
    return replace(arrays, **{name: grown(getattr(arrays, name), size) for name, size in lengths.items()})


def _padded(array: Any, length: int) -> Any:
    return array if len(array) == length else np.append(array, np.zeros(length - len(array), array.dtype))


def _empty_arrays(
    model: Model, edit: Columns, incidence: Incidence, costs: Floats
) -> tuple[System, Clauses, Trail, list[Basis]]:
    def whole(*shape: int) -> Any:
        return np.zeros(shape, dtype=np.int64)

    problem, kinds = model.problem, np.diff(edit.kind_starts)
    count = problem.support_threshold.at(problem.size) if problem.support_threshold.is_share else 1
    columns = len(edit.capacity) + 1
    most = min(columns + 2, MAX_BASIS)
    system = System(
        size=problem.size,
        bulk=max(problem.size, int(edit.capacity @ edit.sizes)),
        threshold=count,
        capacity=np.append(edit.capacity, count - 1).astype(float),
        costs=np.append(costs * edit.sizes, 1e-3),
        sizes=edit.sizes.astype(float),
        copies=np.append(edit.copies, np.append(edit.copies, 0)[edit.kind_starts[:-1]]).astype(float),
        kinds=np.repeat(np.arange(len(kinds)), kinds),
        kind_starts=edit.kind_starts,
        supports=incidence.supports,
        bodies=incidence.bodies,
        sides=incidence.sides,
        counts=incidence.counts,
        forms=whole(0, 6),
        scales=np.zeros((0, 2)),
        truth=whole(0),
    )
    clauses = Clauses(
        **{name: whole(0, 2) if name == "choices" else whole(1) for name in Clauses.__annotations__}
    )
    trail = Trail(
        **{
            name: whole(0)
            for name in ("asserted", "levels", "reasons", "seen", "chosen_for", "next_split", "guide")
        },
        state=whole(ANSWER + 1),
        activity=np.zeros(0),
        bump=np.ones(1),
        first_split=whole(SPLIT_LISTS),
        weights=np.zeros(most + 1),
    )
    bases = [
        Basis(
            **{name: np.zeros(columns) for name in ("point", "prices", "ratios")},
            **{name: np.zeros(most + 1) for name in ("duals", "row", "column", "ray")},
            **{name: whole(most) for name in ("tight", "columns", "ray_literals")},
            reduced_costs=system.costs.copy(),
            direction=np.ones(columns),
            inverse=np.zeros((most, most)),
            counts=np.zeros((0, 2)),
            followed=np.zeros(0, dtype=np.uint64),
            removed=np.zeros(1),
            spent=np.zeros(len(kinds)),
            state=whole(5),
            candidates=whole(CANDIDATES),
            distances=np.zeros(CANDIDATES),
            breakpoints=whole(columns + 1),
        )
        for _ in range(2)
    ]
    return system, clauses, trail, bases
