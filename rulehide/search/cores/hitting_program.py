"""The linear program of the hitting sets: pay shares of the terms, as cheaply as the known cores allow.

HiGHS solves it, and is not trusted: a bound comes from the duals, added up in whole numbers (C6).
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rulehide.backends.highs import Status, new_highs
from rulehide.base.arrays import Floats, Ints, ranges
from rulehide.base.deadline import Deadline
from rulehide.formulation.model import Model
from rulehide.search.parameters import PARAMETERS

TOLERANCE = 1e-6
FINEST_SCALE = 2**30
"""Duals are rounded to whole multiples of one over a scale."""
PIVOTS_BETWEEN_CHECKS = 1_000
CLIQUE_SEEDS = 10
"""How many terms each round of separation grows into cliques."""

Fixed = dict[int, bool]
"""Whether each of some terms is paid, in the order of the branching."""
Shares = dict[int, float]
"""The share that is paid of each term that is paid at all."""


class Row(NamedTuple):
    """The shares of `terms`, times `factors`, add up to at least `least`.

    `kind` is "core", "clique" (C4), "entailment" (C5) or "allowance".
    """

    kind: str
    terms: Sequence[int]
    factors: Sequence[int]
    least: int


class Duals(NamedTuple):
    """A multiplier for each of some rows. A *ray* shows that the rows cannot be met at any cost."""

    rows: Ints
    values: Floats
    is_ray: bool = False

    def rounded(self, scale: int) -> tuple[Ints, Ints]:
        """The rows, and their multipliers as whole multiples of one over the scale."""
        whole = np.rint(self.values * scale).astype(np.int64)
        return self.rows[whole > 0], whole[whole > 0]


NO_DUALS = Duals(np.zeros(0, dtype=np.int64), np.zeros(0))


class Solution(NamedTuple):
    """`value` is HiGHS's, and only guides the search. `bound` is exact, and `duals` prove it."""

    value: float
    shares: Shares
    bound: float
    duals: Duals


class HittingProgram:
    """All rows wait in a pool, and HiGHS holds only those that a recent solution broke or rested on."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.rows: list[Row] = []
        self.column: dict[int, int] = {}
        """The column of each term that is in a core, or that one of those entails."""
        self.work = 0
        self._terms = self._weights = np.zeros(0, dtype=np.int64)
        self._known: set[tuple[frozenset[int], int]] = set()
        self._neighbours: dict[int, set[int]] = defaultdict(set)
        """For each term, those with which it makes a core of two."""
        self._starts, self._least = np.zeros(1, dtype=np.int64), np.zeros(0, dtype=np.int64)
        self._owners = self._columns = self._factors = np.zeros(0, dtype=np.int64)
        """The pool as a sparse matrix, row by row."""
        self._held = self._idle = np.zeros(0, dtype=np.int64)
        """The rows that HiGHS holds, and for how many solutions each has had no dual."""
        self._highs = new_highs(presolve="off", simplex_iteration_limit=PIVOTS_BETWEEN_CHECKS)

    def add_core(self, terms: frozenset[int]) -> None:
        """Adds the core, and all that its terms entail."""
        new = sorted(self._model.entailed(terms, self.column))
        for term in new:
            self.column[term] = len(self.column)
            entailed = self._model.entails.get(term, ())
            self.rows += [Row("entailment", (term, other), (-1, 1), 0) for other in entailed]
        self._add_cover("core", terms, 1)
        if len(terms) == 2:
            first, second = terms
            self._neighbours[first].add(second)
            self._neighbours[second].add(first)

    def solve(self, fixed: Fixed, deadline: Deadline) -> Solution:
        """The cheapest shares that agree with `fixed`. If HiGHS fails, every other term is half paid."""
        self._lay_out()
        lower, upper = self._limits(fixed)
        # A row that no shares can meet is its own ray, so a full set of fixed terms never needs HiGHS.
        most = self._sums(np.where(self._factors > 0, upper[self._columns], lower[self._columns]))
        if len(unmet := np.flatnonzero(most < self._least)):
            return Solution(math.inf, {}, math.inf, Duals(unmet[:1], np.ones(1), is_ray=True))
        shares, duals = self._optimum(lower, upper, deadline) if self.column else (lower, NO_DUALS)
        bound = self._bound(duals, fixed)
        paid = np.flatnonzero(shares > TOLERANCE)
        by_term = dict(zip(self._terms[paid].tolist(), shares[paid].tolist(), strict=True))
        return Solution(float(shares @ self._weights), by_term, bound, duals)

    def estimate(self, fixed: Fixed, deadline: Deadline) -> float:
        """A quick guess at the value of `solve`, from the rows that HiGHS holds."""
        self._set_limits(*self._limits(fixed))
        return float(self._highs.getObjectiveValue()) if self._run(deadline) == Status.kOptimal else math.inf

    def weigh(self, rows: Ints, multipliers: Ints, scale: int, fixed: Fixed) -> tuple[int, list[int]]:
        """(C6) The least that a hitting set costs, times the scale; and what each of `fixed` adds."""
        sizes = self._starts[rows + 1] - self._starts[rows]
        entries = ranges(self._starts[rows], sizes)
        factors, least, repeated = self._factors[entries], self._least[rows], np.repeat(multipliers, sizes)
        magnitude = scale * self._weights.sum(dtype=float)
        magnitude += np.abs(factors) @ repeated.astype(float) + np.abs(least) @ multipliers.astype(float)
        exact: Any = np.int64 if magnitude < 2**62 else object
        net = self._weights.astype(exact) * scale
        np.subtract.at(net, self._columns[entries], factors.astype(exact) * repeated.astype(exact))
        total = least.astype(exact) @ multipliers.astype(exact) + np.minimum(net, 0).sum()
        gains = [max(0, int(net[self.column[term]]) * (1 if paid else -1)) for term, paid in fixed.items()]
        return int(total), gains

    def _bound(self, duals: Duals, fixed: Fixed) -> float:
        """The least whole cost that the duals allow."""
        rows, multipliers = duals.rounded(scale := finest_scale(duals))
        total, gains = self.weigh(rows, multipliers, 0 if duals.is_ray else scale, fixed)
        if duals.is_ray:
            return math.inf if total + sum(gains) > 0 else 0
        return -(-(total + sum(gains)) // scale)

    def _optimum(self, lower: Floats, upper: Floats, deadline: Deadline) -> tuple[Floats, Duals]:
        """Solves again and again, with the rows that the last solution broke."""
        self._drop_idle_rows()
        self._set_limits(lower, upper)
        while (status := self._run(deadline)) == Status.kOptimal:
            solution = self._highs.getSolution()
            shares = np.array(solution.col_value)
            if not (self._hold_broken_rows(shares) or self._add_cliques(shares)):
                values = np.array(solution.row_dual)
                self._idle = np.where(values > 0, 0, self._idle + 1)
                return shares, Duals(self._held[values > 0], values[values > 0])
        _, has_ray, ray = self._highs.getDualRay()
        if status == Status.kInfeasible and has_ray and ray.max() > 0:
            return (lower + upper) / 2, Duals(self._held[ray > 0], ray[ray > 0] / ray.max(), is_ray=True)
        self._highs.clearSolver()
        return (lower + upper) / 2, NO_DUALS

    def _run(self, deadline: Deadline) -> Any:
        """HiGHS goes on from its basis after each limit on pivots, so the deadline is noticed."""
        size = len(self._held) + len(self.column)
        while True:
            deadline.check()
            self._highs.run()
            pivots = PARAMETERS.pivots_per_start + self._highs.getInfoValue("simplex_iteration_count")[1]
            self.work += PARAMETERS.work_per_hitting_program + PARAMETERS.work_per_hitting_row * size * pivots
            if (status := self._highs.getModelStatus()) != Status.kIterationLimit:
                return status

    def _limits(self, fixed: Fixed) -> tuple[Floats, Floats]:
        lower, upper = np.zeros(len(self.column)), np.ones(len(self.column))
        columns = [self.column[term] for term in fixed]
        lower[columns] = upper[columns] = list(fixed.values())
        return lower, upper

    def _set_limits(self, lower: Floats, upper: Floats) -> None:
        self._highs.changeColsBounds(len(lower), np.arange(len(lower), dtype=np.int32), lower, upper)

    def _sums(self, entries: Floats) -> Floats:
        """The left side of each row, from a share for each entry of the matrix."""
        self.work += 5 * len(entries)
        return np.bincount(self._owners, entries * self._factors, len(self._least)).astype(float)

    def _hold_broken_rows(self, shares: Floats) -> bool:
        """Gives HiGHS the rows that the shares break most. False if they break none."""
        short = self._least - self._sums(shares[self._columns])
        short[self._held] = 0
        broken = np.flatnonzero(short > TOLERANCE)
        if not len(broken):
            return False
        broken = broken[np.argsort(-short[broken], kind="stable")[: len(self.column)]]
        sizes = self._starts[broken + 1] - self._starts[broken]
        entries = ranges(self._starts[broken], sizes)
        starts, columns = (np.cumsum(sizes) - sizes).astype(np.int32), self._columns[entries].astype(np.int32)
        limits = self._least[broken].astype(float), np.full(len(broken), np.inf)
        self._highs.addRows(len(broken), *limits, len(entries), starts, columns, self._factors[entries] * 1.0)
        self._held, self._idle = np.append(self._held, broken), np.append(self._idle, 0 * broken)
        return True

    def _drop_idle_rows(self) -> None:
        if 4 * (self._idle > 2 * PARAMETERS.idle_solutions).sum() > len(self._idle) + 50:
            # Only a row that is basic can go without spoiling the basis.
            _, basic = self._highs.getBasicVariables()
            is_basic = np.isin(np.arange(len(self._held)), -1 - basic)
            idle = np.flatnonzero(is_basic & (self._idle > PARAMETERS.idle_solutions))
            self._highs.deleteRows(len(idle), idle.astype(np.int32))
            self._held, self._idle = np.delete(self._held, idle), np.delete(self._idle, idle) // 2

    def _add_allowance(self, allowance: int) -> None:
        """Holds the lost patterns and ghosts among the terms so far to the allowance."""
        model = self._model
        terms = [term for term in self.column if model.term_rules[term] not in model.showing]
        if not model.allows(terms):
            self.rows.append(Row("allowance", terms, [-model.weights[term] for term in terms], -allowance))

    def _add_cliques(self, shares: Floats) -> bool:
        """(C4) Adds cliques of which clearly more than one whole term is spared. False if it finds none."""
        known = len(self.rows)
        spared = {term: 1 - shares.item(self.column[term]) for term in self._neighbours}
        fractional = (term for term in spared if TOLERANCE < spared[term] < 1 - TOLERANCE)
        for seed in sorted(fractional, key=spared.__getitem__)[-CLIQUE_SEEDS:]:
            clique, candidates = [seed], self._neighbours[seed]
            while candidates:
                self.work += 100 * len(candidates)
                clique.append(max(candidates, key=spared.__getitem__))
                candidates = candidates & self._neighbours[clique[-1]]
            if sum(map(spared.__getitem__, clique)) > 1.05:
                self._add_cover("clique", clique, len(clique) - 1)
        self._lay_out()
        return len(self.rows) > known and self._hold_broken_rows(shares)

    def _add_cover(self, kind: str, terms: Iterable[int], least: int) -> None:
        """Adds the row that so many of the terms are paid, if it is new."""
        if (key := (frozenset(terms), least)) not in self._known:
            self._known.add(key)
            self.rows.append(Row(kind, sorted(key[0]), [1] * len(key[0]), least))

    def _lay_out(self) -> None:
        """Gives HiGHS the new columns, and puts the new rows in the matrix."""
        if terms := list(self.column)[len(self._terms) :]:
            weights = np.array([self._model.weights[term] for term in terms])
            columns = np.arange(len(self._terms), len(self.column), dtype=np.int32)
            self._highs.addVars(len(terms), np.zeros(len(terms)), np.ones(len(terms)))
            self._highs.changeColsCost(len(terms), columns, weights.astype(float))
            self._terms, self._weights = np.append(self._terms, terms), np.append(self._weights, weights)
            if self._model.allowance is not None:
                self._add_allowance(self._model.allowance)
        if rows := self.rows[len(self._least) :]:
            columns = np.array([self.column[term] for row in rows for term in row.terms], dtype=np.int64)
            factors = np.array([factor for row in rows for factor in row.factors], dtype=np.int64)
            self._columns, self._factors = (
                np.append(self._columns, columns),
                np.append(self._factors, factors),
            )
            ends = self._starts[-1] + np.cumsum([len(row.terms) for row in rows])
            self._starts = np.append(self._starts, ends)
            self._least = np.append(self._least, [row.least for row in rows])
            self._owners = np.repeat(np.arange(len(self.rows)), np.diff(self._starts))


def finest_scale(duals: Duals) -> int:
    """The largest scale at which the multipliers stay well within 64 bits."""
    return max(1, min(FINEST_SCALE, 2**50 >> int(duals.values.max(initial=0)).bit_length()))
