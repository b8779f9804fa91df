"""The patterns that the local search counts: those of D, and the ghosts met so far."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.base.thresholds import least_fraction_from
from rulehide.compiling.loading import call
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.edit import Edit
from rulehide.formulation.model import Model
from rulehide.search.incidence import Incidence
from rulehide.search.local.kernels import RANDOM, TAUT, Landscape, Standing, recount

MAX_ORDERS = 24
MAX_ORDER_CELLS = 1_000_000
"""The orders of similarity are fewer on large data, to bound their memory."""
RULE_HERE = -1
"""In a node of a trie, the key of the rule that ends there. Every other key is an item."""


class Pool:
    """Where rules cover others, each is linked only to those of its generalisations that are in the pool.

    The cost is still exact once the pool holds a release's ghosts, since an interesting generalisation is
    either general itself, or covered by a general rule.
    """

    def __init__(self, model: Model, orders: Ints, deadline: Deadline) -> None:
        self._model = model
        self._incidence = Incidence(model, model.edit)
        self._weights: dict[CodedPattern, int] = {}
        self._holders: dict[tuple[tuple[int, ...], int], int] = {}
        """For a class and a condition, the rules that have both, as the bits of an integer."""
        self._tries: dict[tuple[int, ...], dict[int, Any]] = {}
        """For each class, a trie of the rules' bodies."""
        self._links = np.zeros((0, 2), dtype=np.int64)
        """The numbers of each pair of a generalisation and a specialisation."""
        self._orders, self._places = orders, np.empty_like(orders)
        np.put_along_axis(self._places, orders, np.arange(orders.shape[1]), axis=1)
        self._landscape: Landscape | None = None
        self.add(model.mined, deadline)

    def __len__(self) -> int:
        return len(self._incidence)

    @property
    def rules(self) -> list[CodedPattern]:
        """The patterns that can be lost or be ghosts. Any thread may ask, so the dict is copied first."""
        return list(self._weights.copy())

    def add(self, rules: Iterable[CodedPattern], deadline: Deadline) -> int:
        """Adds as many of the rules as memory allows, and gives how many were new."""
        room = max(0, self._incidence.most_rules - len(self))
        new = [rule for rule in rules if rule not in self._weights][:room]
        if new:
            # Dropped first: a stop in `add` can leave bits for rules that the old landscape has no room for.
            self._landscape = None
            self._incidence.add(new, deadline)
            self._weights.update((rule, self._model.weight(rule)) for rule in new)
            if self._model.family.covers:
                links = [link for rule in new for link in self._linked(rule)]
                self._links = np.concatenate((self._links, np.array(links, dtype=np.int64).reshape(-1, 2)))
        return len(new)

    def landscape(self, deadline: Deadline) -> Landscape:
        """The pool and the requirements, for the kernels. Earlier ones share its matrices, and are void."""
        if self._landscape is None or len(self._landscape.clause_start) <= len(self._model.required):
            self._landscape = self._laid_out(deadline)
        return self._landscape

    def _linked(self, rule: CodedPattern) -> Iterable[tuple[int, int]]:
        """Indexes the rule, and yields each pair of a generalisation and a specialisation that it is in."""
        at = self._incidence.number[rule]
        # Its specialisations are the rules that hold all of its conditions. -1 has every bit set.
        longer = -1
        for item in rule.body:
            holders = self._holders.get((rule.head, item), 0)
            longer &= holders
            self._holders[rule.head, item] = holders | 1 << at
        while longer:
            yield at, longer.bit_length() - 1
            longer ^= 1 << longer.bit_length() - 1
        # Its generalisations lie on the trie's paths that use only its conditions.
        node = self._tries.setdefault(rule.head, {})
        stack = [(node, 0)]
        while stack:
            here, start = stack.pop()
            if RULE_HERE in here:
                yield here[RULE_HERE], at
            stack += [
                (here[item], after) for after, item in enumerate(rule.body[start:], start + 1) if item in here
            ]
        for item in rule.body:
            node = node.setdefault(item, {})
        node[RULE_HERE] = at

    def _laid_out(self, deadline: Deadline) -> Landscape:
        model, incidence, problem, edit = self._model, self._incidence, self._model.problem, self._model.edit
        required = model.required[:]  # Another thread may add to it.
        ways = [way for clause in required for way in clause]
        incidence.add((way.rule for way in ways), deadline)
        weights = np.array([self._weights.get(rule, 0) for rule in incidence.rules], dtype=np.int64)
        was_mined = np.zeros(len(incidence), dtype=np.int64)
        was_mined[[incidence.number[rule] for rule in model.mined if rule in self._weights]] = 1
        # The patterns of D have the lowest numbers, so sorting puts them before the ghosts in each list.
        above, below = self._links[np.argsort(self._links @ [len(incidence), 1])].T
        start = np.searchsorted(above, np.arange(len(incidence) + 1))
        rows, threshold = problem.table.rows, problem.support_threshold
        confidence = least_fraction_from(problem.min_confidence, rows)
        share = least_fraction_from(Fraction(threshold.amount), rows) if threshold.is_share else Fraction(0)
        return Landscape(
            size=problem.size,
            capacity=edit.capacity.astype(np.int64),
            row_starts=edit.row_starts,
            room=edit.room,
            owners=np.repeat(np.arange(len(edit.room)), np.diff(edit.row_starts)),
            supports=incidence.supports,
            bodies=incidence.bodies,
            sides=incidence.sides,
            orders=self._orders,
            places=self._places,
            counts=incidence.counts,
            weights=weights,
            was_mined=was_mined,
            below=below.copy(),
            below_start=start,
            ghosts_start=start[:-1] + np.bincount(above[was_mined[below] > 0], minlength=len(incidence)),
            per_supporter=confidence.denominator - confidence.numerator,
            per_opponent=confidence.numerator,
            share_above=share.numerator,
            share_below=share.denominator,
            fixed_count=0 if threshold.is_share else min(int(threshold.amount), rows + 1),
            ways=np.array([(incidence.number[w.rule], *w[1:]) for w in ways], dtype=np.int64).reshape(-1, 5),
            way_scales=np.array([max(1, *map(abs, way.usage)) for way in ways], dtype=float),
            clause_start=np.cumsum([0, *map(len, required)]),
        )


def standing_in(land: Landscape, removal: Ints, seed: int, earlier: Standing | None = None) -> Standing:
    """A copy of the removal, with its counts. The rules keep the urgency that they had `earlier`."""
    rules = len(land.weights)
    by_rule = ("support", "opponents", "covers", "excess", "changed", "more_covers", "more_excess")
    standing = Standing(
        removal=removal.astype(np.int64),
        critical=np.zeros(-(-rules // 64), dtype=np.uint64),
        movable=np.zeros((2, land.sides.shape[2]), dtype=np.uint64),
        urgency=land.weights.astype(float),
        siblings=np.zeros((2, 1 + np.diff(land.row_starts).max(initial=0)), dtype=np.int64),
        totals=np.zeros(TAUT + 1, dtype=np.int64),
        taut=np.zeros(len(land.clause_start), dtype=np.int64),
        **{name: np.zeros(rules + 1, dtype=np.int64) for name in (*by_rule, "touched", "is_touched")},
    )
    standing.totals[RANDOM] = seed
    if earlier is not None:
        standing.urgency[: len(earlier.urgency)] = earlier.urgency
    call(recount, land, standing)
    return standing


def similarity_orders(edit: Edit, rng: np.random.Generator) -> Ints:
    """Several orders of the deletions, in each of which similar ones are near."""
    count = min(MAX_ORDERS, 1 + MAX_ORDER_CELLS // (len(edit.capacity) + 1))
    return np.array(
        [np.argsort(edit.likeness_keys(rng), kind="stable") for _ in range(count)], dtype=np.int64
    )
