"""Writes clauses as an integer program, with an indicator for each inequality. models/README.md has the
model.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, pairwise

import numpy as np

from rulehide.backends.program import Program, Switch
from rulehide.base.arrays import Floats, Ints
from rulehide.base.deadline import Deadline
from rulehide.base.errors import MAX_NONZEROS, ProgramTooLarge
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.clauses import REQUIRED, Clause
from rulehide.formulation.edit import GAINS_OPPONENT, LOSES_OPPONENT, LOSES_SUPPORTER
from rulehide.formulation.model import Model
from rulehide.problem.inequality import Inequality

MAX_ALTERNATIVES = MAX_NONZEROS // 10


class Linearised:
    """Some clauses as a program with no objective yet. Its first variables are the edit's."""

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
        """`merge` gives like rows one variable (R3), and `tight` takes big-M from the slack bounds (R4).

        Without `whole_counts`, the rows removed may be fractions (R6).
        """
        self.program = Program()
        self._model, self._edit, self._budget = model, model.edit, budget
        self._columns = model.edit.columns(deadline)
        self._bounds = model.slack_bounds(budget) if tight else model.edit.slack_bounds(model.problem.size)
        self.clauses = self._undecided(clauses, deadline)
        self._sums: dict[tuple[CodedPattern, int], int] = {}
        """The variable for each pattern's supporters, and for its opponents."""
        self._distinct_sums: dict[tuple[int, int, bytes], int] = {}
        """The same variables, by the columns that change them."""
        self._indicators: dict[Inequality, int] = {}
        """The 0/1 variable that an inequality shares with its negation."""
        self._literals: dict[Inequality, tuple[int, bool]] = {}
        """For each inequality that is enforced: its indicator, and the value that enforces it."""
        self._term_variables: dict[int, int] = {}
        """The 0/1 variable that says that each term is paid."""
        self._add_columns(merge, whole_counts, deadline)
        self._add_inequality(model.facts.admissible(budget))
        for clause in self.clauses:
            deadline.check()
            self._add_clause(clause)
            if self.program.nonzeros > MAX_NONZEROS:
                raise ProgramTooLarge

    def minimise_cost(self) -> None:
        """The objective is the cost: (9)."""
        add_allowance(self.program, self._model, self._term_variables)
        self.program.objective = {at: self._model.weights[term] for term, at in self._term_variables.items()}

    def minimise_rows(self, max_cost: int | None = None) -> None:
        """The objective is the amount removed, at no more than a cost: (10)."""
        add_allowance(self.program, self._model, self._term_variables)
        if max_cost is not None and self._term_variables:
            weights = [-self._model.weights[term] for term in self._term_variables]
            self.program.add_row(list(self._term_variables.values()), weights, -max_cost)
        self.program.objective = {self._removed: 1}

    def add_cores(self) -> None:
        """The model's cores that hold at this budget, as cuts (8). Call this before setting the objective."""
        cores = self._model.cores_within(self._budget)
        for terms in cores:
            self._add_disjunction([(self._term_variable(term), True) for term in sorted(terms)])
        for term, other in self._model.entailments(set().union(*cores)):
            self._add_disjunction([(self._term_variable(term), False), (self._term_variable(other), True)])

    @property
    def term_patterns(self) -> dict[str, CodedPattern]:
        """The pattern behind each term's variable, by the variable's name."""
        names, rules = self.program.names, self._model.term_rules
        return {names[at]: rules[term] for term, at in self._term_variables.items()}

    def legend(self) -> Iterator[str]:
        return self._variables.legend()

    def removal(self, values: Floats) -> Ints:
        """The removal that a solution of the program stands for, after rounding."""
        capacity = self._variables.capacity
        whole = np.rint(values[: len(capacity)]).astype(np.int64).clip(0, capacity)
        return self._columns.removal(self._variables.to_columns(self._used(whole)))

    def choices(self, values: Floats) -> list[Clause]:
        """For each clause whose term the solution spares, the alternative that it relies on."""
        chosen: dict[Clause, None] = {}
        for clause in self.clauses:
            if clause.term == REQUIRED or values[self._term_variables[clause.term]] < 0.5:
                chosen[Clause(REQUIRED, tuple(islice(self._enforced(clause, values), 1)))] = None
        return list(chosen)

    def values(self, removal: Ints) -> Floats | None:
        """Every variable's value at a removal, if the columns can express it."""
        amounts = self._columns.amounts(removal)
        if amounts @ self._columns.sizes < removal.sum():
            return None
        values = np.zeros(len(self.program.names))
        values[: len(self._variables.names)] = self._used(self._variables.from_columns(amounts))
        values[self._removed] = removal.sum()
        slack = self._edit.slack_after(removal)
        for (rule, side), variable in self._sums.items():
            # The slack of "this count is at least 0" is the count.
            factors = (1, 0) if side == LOSES_SUPPORTER else (0, 1)
            values[variable] = slack(Inequality(rule, *factors, 0, 0))
        for inequality, variable in self._indicators.items():
            values[variable] = slack(inequality) >= 0
        for clause in self.clauses:
            if clause.term != REQUIRED and not any(self._enforced(clause, values)):
                values[self._term_variables[clause.term]] = 1
        return values

    def _undecided(self, clauses: Iterable[Clause], deadline: Deadline) -> list[Clause]:
        """(R4) Drops the alternatives that cannot hold, and the soft clauses that cannot fail."""
        undecided, size = [], 0
        can_fail = cache(lambda inequality: self._bounds.most(~inequality) >= 0)
        can_hold = cache(lambda inequality: self._bounds.most(inequality) >= 0)
        for clause in map(self._model.complete, clauses):
            deadline.check()
            size += len(clause.alternatives)
            if size > MAX_ALTERNATIVES:
                raise ProgramTooLarge
            # The bounds assume the hiding clauses, so they cannot excuse a required clause.
            if clause.term == REQUIRED or all(map(can_fail, clause.alternatives)):
                undecided.append(Clause(clause.term, tuple(filter(can_hold, clause.alternatives))))
        return undecided

    def _add_columns(self, merge: bool, whole_counts: bool, deadline: Deadline) -> None:
        columns, program = self._columns, self.program
        rules = dict.fromkeys(one.rule for clause in self.clauses for one in clause.alternatives)
        self._variables = variables = columns.variables(rules, merge, deadline)
        for name, capacity in zip(variables.names, variables.capacity.tolist(), strict=True):
            program.add_variable(name, capacity, integer=whole_counts)
        # (16) The columns of one kind share its transactions.
        for start, end in pairwise(columns.kind_starts.tolist()):
            if end - start > 1:
                program.add_row(np.arange(start, end), np.full(end - start, -1), -int(columns.copies[start]))
        self._removed = program.add_variable("removed", int(self._edit.capacity.sum()))
        self._equate(self._removed, 0, np.arange(len(variables.names)), -columns.sizes[variables.column])

    def _used(self, values: Ints) -> Ints:
        """Turns the edit's variables into how much of each is used. It is its own inverse."""
        return self._variables.capacity - values if self._variables.count_kept else values

    def _equate(self, total: int, at_first: int, variables: Ints, falls: Ints) -> None:
        """Defines the variable `total`: it is `at_first` in D, and `falls` with each use of `variables`."""
        if self._variables.count_kept:
            at_first -= int(falls @ self._variables.capacity[variables])
            falls = -falls
        self.program.add_row(np.append(variables, total), np.append(falls, 1), at_first, exactly=True)

    def _sum(self, rule: CodedPattern, side: int) -> int:
        """The variable for a pattern's supporters or opponents. Patterns with the same ones share it."""
        if (rule, side) in self._sums:
            return self._sums[rule, side]
        sides, counts = self._columns.sides(rule), self._edit.counts(rule)
        if side == LOSES_SUPPORTER:
            name, count, sides = "support", counts.support, sides[:LOSES_OPPONENT]
        else:
            name, count, sides = "opponents", counts.opponents, sides[LOSES_OPPONENT : GAINS_OPPONENT + 1]
        key = side, count, sides.tobytes()
        if key not in self._distinct_sums:
            falling, *rising = self._columns.sets.members(sides)[:, self._variables.column].view(np.int8)
            falls = falling - sum(rising)
            (variables,) = falls.nonzero()
            least = max(0, count - int(self._variables.capacity[falls > 0].sum()))
            most = sum(counts) if (falls < 0).any() else count
            total = self.program.add_variable(f"{name}{len(self._distinct_sums)}", most, least, integer=False)
            self._equate(total, count, variables, falls[variables].astype(np.int64))
            self._distinct_sums[key] = total
        self._sums[rule, side] = self._distinct_sums[key]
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
            # Big-M is the most by which the inequality can fall short: its negation's slack, plus one.
            self._add_inequality(inequality, Switch(*literal, max(0, 1 + self._bounds.most(~inequality))))
        return self._literals[inequality]

    def _enforced(self, clause: Clause, values: Floats) -> Iterator[Inequality]:
        """The clause's alternatives whose indicators are on in this solution."""
        if _is_plain(clause):
            return iter(clause.alternatives)
        literals = zip(clause.alternatives, map(self._indicator, clause.alternatives), strict=True)
        return (inequality for inequality, (at, on) in literals if (values[at] > 0.5) == on)

    def _add_clause(self, clause: Clause) -> None:
        if _is_plain(clause):
            self._add_inequality(clause.alternatives[0])
            return
        # Most inequalities recur, and the look-up spares a call for each of what can be millions.
        literals = [self._literals.get(one) or self._indicator(one) for one in clause.alternatives]
        if clause.term != REQUIRED:
            literals.append((self._term_variable(clause.term), True))
        self._add_disjunction(literals)

    def _term_variable(self, term: int) -> int:
        if term not in self._term_variables:
            rule = self._model.term_rules[term]
            kind = "lost" if rule in self._model.mined else "ghost"
            if rule in self._model.showing:
                kind = "shown"
            self._term_variables[term] = self.program.add_variable(f"{kind}{term}")
        return self._term_variables[term]

    def _add_disjunction(self, literals: Sequence[tuple[int, bool]]) -> None:
        """At least one of these 0/1 variables has the value beside it."""
        if not literals:
            # A row needs a variable, so the empty clause is written as "removed <= -1".
            self.program.add_row([self._removed], [-1], 1)
            return
        factors = [1 if on else -1 for _, on in literals]
        self.program.add_row([variable for variable, _ in literals], factors, 1 - factors.count(-1))


def add_allowance(program: Program, model: Model, paid: dict[int, int]) -> None:
    """Holds lost patterns and ghosts to the allowance, if any. `paid` has each term's variable."""
    terms = [term for term in paid if model.term_rules[term] not in model.showing]
    if model.allowance is not None and not model.allows(terms):
        program.add_row([paid[t] for t in terms], [-model.weights[t] for t in terms], -model.allowance)


def _is_plain(clause: Clause) -> bool:
    """Whether the clause is one hard inequality, which needs no indicator."""
    return clause.term == REQUIRED and len(clause.alternatives) == 1
