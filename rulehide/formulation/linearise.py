"""Writes clauses as an integer program."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from rulehide.backends.program import Program, Switch
from rulehide.base.arrays import Floats, Ints
from rulehide.base.deadline import Deadline
from rulehide.base.errors import MAX_NONZEROS, ProgramTooLarge
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.clauses import REQUIRED, Clause, Core
from rulehide.formulation.edit import GAINS_OPPONENT, LOSES_OPPONENT, LOSES_SUPPORTER
from rulehide.formulation.model import Model
from rulehide.problem.inequality import Inequality

MAX_ALTERNATIVES = MAX_NONZEROS // 10


class Linearised:
    """`clauses` as a program with no objective yet. The edit gives its first variables."""

    def __init__(
        self,
        model: Model,
        clauses: Iterable[Clause],
        budget: int,
        deadline: Deadline,
        *,
        merge: bool = True,
        tight: bool = True,
        whole_counts: bool = True,
    ) -> None:
        self.program = Program()
        self._model, self._edit, self._budget = model, model.edit, budget
        self._columns = model.edit.columns(deadline)
        self._bounds = (
            model.slack_bounds(budget) if tight else model.edit.slack_bounds(model.problem.size, ())
        )
        self.clauses = self._undecided(clauses, deadline)
        self._sums: dict[tuple[CodedPattern, int], int] = {}
        self._sum_of_rows: dict[tuple[int, int, bytes], int] = {}
        self._indicators: dict[Inequality, int] = {}
        self._literals: dict[Inequality, tuple[int, bool]] = {}
        self._paid: dict[int, int] = {}
        self._add_columns(merge, whole_counts, deadline)
        self._add_inequality(model.facts.admissible(budget))
        for clause in self.clauses:
            deadline.check()
            self._add_clause(clause)
            if self.program.nonzeros > MAX_NONZEROS:
                raise ProgramTooLarge

    def minimise_cost(self) -> None:
        """The objective is the cost: (9)."""
        add_allowance(self.program, self._model, self._paid)
        self.program.objective = {paid: self._model.weights[term] for term, paid in self._paid.items()}

    def minimise_rows(self, max_cost: int | None = None) -> None:
        """The objective is the amount removed, at no more than a cost: (10)."""
        add_allowance(self.program, self._model, self._paid)
        if max_cost is not None and self._paid:
            weights = [-self._model.weights[term] for term in self._paid]
            self.program.add_row(list(self._paid.values()), weights, -max_cost)
        self.program.objective = {self._removed: 1}

    def add_core(self, terms: frozenset[int]) -> None:
        """One of these terms is paid: cut (8). Add cuts before the objective."""
        self._add_disjunction([(self._term_variable(term), True) for term in sorted(terms)])

    def add_cores(self, cores: Iterable[Core]) -> None:
        """Those that were proved for this program's budget, or a larger one."""
        within = dict.fromkeys(core.terms for core in cores if core.budget >= self._budget)
        for terms in within:
            self.add_core(terms)
        for term, other in self._model.entailments(set().union(*within)):
            self._add_disjunction([(self._term_variable(term), False), (self._term_variable(other), True)])

    @property
    def term_patterns(self) -> dict[str, CodedPattern]:
        """The rule behind each lost or ghost variable, by the variable's name."""
        return {self.program.names[paid]: self._model.term_rules[term] for term, paid in self._paid.items()}

    def legend(self) -> Iterator[str]:
        return self._variables.legend()

    def removal(self, values: Floats) -> Ints:
        capacity = self._variables.capacity
        whole = np.rint(values[: len(capacity)]).astype(np.int64).clip(0, capacity)
        return self._columns.removal(self._variables.to_columns(self._used(whole)))

    def choices(self, values: Floats) -> list[Clause]:
        """For each clause that the solution does not pay for, the alternative that it relies on."""
        chosen: dict[Clause, None] = {}
        for clause in self.clauses:
            if clause.term == REQUIRED or values[self._paid[clause.term]] < 0.5:
                relied_on = [way for way in clause.alternatives if self._is_chosen(way, clause, values)]
                chosen[Clause(REQUIRED, tuple(relied_on[:1]))] = None
        return list(chosen)

    def values(self, removal: Ints) -> Floats | None:
        """Every variable's value at a removal, if the columns can express it."""
        amounts, values = self._columns.amounts(removal), np.zeros(len(self.program.names))
        if amounts @ self._columns.sizes < removal.sum():
            return None
        values[: len(self._variables.names)] = self._used(self._variables.from_columns(amounts))
        values[self._removed] = removal.sum()
        slack = self._edit.slack_after(removal)
        for (rule, side), variable in self._sums.items():
            values[variable] = slack(Inequality(rule, side == LOSES_SUPPORTER, side == LOSES_OPPONENT, 0, 0))
        for inequality, variable in self._indicators.items():
            values[variable] = slack(inequality) >= 0
        for clause in self.clauses:
            if clause.term != REQUIRED and not any(
                self._is_chosen(w, clause, values) for w in clause.alternatives
            ):
                values[self._paid[clause.term]] = 1
        return values

    def _undecided(self, clauses: Iterable[Clause], deadline: Deadline) -> list[Clause]:
        undecided, size = [], 0
        can_fail = cache(lambda way: self._bounds.most(~way) >= 0)
        can_hold = cache(lambda way: self._bounds.most(way) >= 0)
        for clause in map(self._model.complete, clauses):
            deadline.check()
            if (size := size + len(clause.alternatives)) > MAX_ALTERNATIVES:
                raise ProgramTooLarge
            # The bounds assume the hiding clauses, so they cannot excuse a required clause.
            if clause.term == REQUIRED or all(map(can_fail, clause.alternatives)):
                undecided.append(Clause(clause.term, tuple(filter(can_hold, clause.alternatives))))
        return undecided

    def _add_columns(self, merge: bool, whole_counts: bool, deadline: Deadline) -> None:
        columns, program = self._columns, self.program
        rules = dict.fromkeys(way.rule for clause in self.clauses for way in clause.alternatives)
        self._variables = variables = columns.variables(rules, merge, deadline)
        for name, capacity in zip(variables.names, variables.capacity.tolist(), strict=True):
            program.add_variable(name, capacity, integer=whole_counts)
        for start, end in pairwise(columns.kind_starts.tolist()):
            if end - start > 1:
                program.add_row(np.arange(start, end), np.full(end - start, -1), -int(columns.copies[start]))
        self._removed = program.add_variable("removed", int(self._edit.capacity.sum()))
        self._equate(self._removed, 0, np.arange(len(variables.names)), -columns.sizes[variables.column])

    def _used(self, values: Ints) -> Ints:
        """From the variables' values to how much of each is used, and back."""
        return self._variables.capacity - values if self._variables.count_kept else values

    def _equate(self, total: int, at_first: int, variables: Ints, falls: Ints) -> None:
        """The variable `total` starts `at_first`, and falls by so much with each use of these."""
        if self._variables.count_kept:
            at_first, falls = at_first - int(falls @ self._variables.capacity[variables]), -falls
        self.program.add_row(np.append(variables, total), np.append(falls, 1), at_first, exactly=True)

    def _sum(self, rule: CodedPattern, side: int) -> int:
        """The variable for a pattern's supporters or opponents. Patterns with the same ones share it."""
        if (rule, side) not in self._sums:
            sides, counts = self._columns.sides(rule), self._edit.counts(rule)
            sides = (
                sides[:LOSES_OPPONENT]
                if side == LOSES_SUPPORTER
                else sides[LOSES_OPPONENT : GAINS_OPPONENT + 1]
            )
            key = side, counts[side], sides.tobytes()
            if key not in self._sum_of_rows:
                falling, *rising = self._columns.sets.members(sides)[:, self._variables.column].view(np.int8)
                falls = falling - sum(rising)
                (variables,) = falls.nonzero()
                least = max(0, counts[side] - int(self._variables.capacity[falls > 0].sum()))
                most = sum(counts) if (falls < 0).any() else counts[side]
                name = f"{('support', 'opponents')[side]}{len(self._sum_of_rows)}"
                self._sum_of_rows[key] = self.program.add_variable(name, most, least, integer=False)
                self._equate(
                    self._sum_of_rows[key], counts[side], variables, falls[variables].astype(np.int64)
                )
            self._sums[rule, side] = self._sum_of_rows[key]
        return self._sums[rule, side]

    def _add_inequality(self, inequality: Inequality, switch: Switch | None = None) -> None:
        sides = ((LOSES_SUPPORTER, inequality.per_supporter), (LOSES_OPPONENT, inequality.per_opponent))
        factors = {self._sum(inequality.rule, side): factor for side, factor in sides if factor}
        if inequality.per_kept:
            factors[self._removed] = -inequality.per_kept
        least = inequality.least - inequality.per_kept * self._model.problem.size
        self.program.add_row(list(factors), list(factors.values()), least, switch=switch)

    def _indicator(self, inequality: Inequality) -> tuple[int, bool]:
        """The 0/1 variable, and its value, that enforce an inequality. Its negation shares the variable."""
        if inequality not in self._literals:
            atom = max(inequality, ~inequality)
            if atom not in self._indicators:
                self._indicators[atom] = self.program.add_variable(f"holds{len(self._indicators)}")
            literal = self._literals[inequality] = self._indicators[atom], atom == inequality
            self._add_inequality(inequality, Switch(*literal, max(0, 1 + self._bounds.most(~inequality))))
        return self._literals[inequality]

    def _is_chosen(self, inequality: Inequality, clause: Clause, values: Floats) -> bool:
        if _is_plain(clause):
            return True
        variable, on = self._indicator(inequality)
        return bool(values[variable] > 0.5) == on

    def _add_clause(self, clause: Clause) -> None:
        if _is_plain(clause):
            self._add_inequality(clause.alternatives[0])
            return
        literals = [self._literals.get(way) or self._indicator(way) for way in clause.alternatives]
        if clause.term != REQUIRED:
            literals.append((self._term_variable(clause.term), True))
        self._add_disjunction(literals)

    def _term_variable(self, term: int) -> int:
        if term not in self._paid:
            model, rule = self._model, self._model.term_rules[term]
            kind = "shown" if rule in model.showing else "lost" if rule in model.mined else "ghost"
            self._paid[term] = self.program.add_variable(f"{kind}{term}")
        return self._paid[term]

    def _add_disjunction(self, literals: Sequence[tuple[int, bool]]) -> None:
        if not literals:
            self.program.add_row([self._removed], [-1], 1)
            return
        negated = sum(not on for _, on in literals)
        self.program.add_row([v for v, _ in literals], [1 if on else -1 for _, on in literals], 1 - negated)


def add_allowance(program: Program, model: Model, paid: dict[int, int]) -> None:
    """Lost patterns and ghosts cost no more than the allowance, if there is one. `paid` is by term."""
    terms = [term for term in paid if model.term_rules[term] not in model.showing]
    if model.allowance is not None and not model.allows(terms):
        program.add_row([paid[t] for t in terms], [-model.weights[t] for t in terms], -model.allowance)


def _is_plain(clause: Clause) -> bool:
    return clause.term == REQUIRED and len(clause.alternatives) == 1
