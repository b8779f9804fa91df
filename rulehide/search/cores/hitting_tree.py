"""Branch and bound over the hitting sets, best first. One tree lasts while cores are added to it.

A new core cannot lower the bound of any node, so the least bound among the leaves holds at every moment (C6).
"""

from __future__ import annotations

import heapq
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import count, filterfalse
from typing import NamedTuple

from rulehide.base.deadline import Deadline
from rulehide.formulation.model import Model
from rulehide.search.cores.hitting_program import NO_DUALS, TOLERANCE, Duals, Fixed, HittingProgram, Shares
from rulehide.search.parameters import PARAMETERS

LEAST_GAIN = 1e-3
"""A branch that gains nothing counts as this much, so that its other side still decides between terms."""


@dataclass(eq=False, slots=True)
class Node:
    """The hitting sets that agree with the branches on the way from the root."""

    parent: Node | None = None
    value: float | None = None
    """That of the node's linear program, once it has been solved."""
    proved: float = 0
    duals: Duals = NO_DUALS
    """The bound that a certificate can show at this node, and how."""
    term: int = -1
    share: float = 0
    """The term on which the node has branched, and its share at that time."""
    children: tuple[Node, Node] | None = None
    """Where that term is spared, and where it is paid."""

    @property
    def fixed(self) -> Fixed:
        path, node = [], self
        while (parent := node.parent) and parent.children:
            path.append((parent.term, node is parent.children[True]))
            node = parent
        return dict(reversed(path))


class Leaf(NamedTuple):
    """The leaf with the least bound, as one step left it."""

    node: Node
    bound: float
    """No hitting set costs less."""
    shares: Shares | None
    """The leaf's solution, or None if it has yet to be solved."""
    is_whole: bool
    """Whether the terms of `shares` are a cheapest hitting set."""
    work: int
    """What the step took."""


class HittingTree:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.program = HittingProgram(model)
        self.cores: set[frozenset[int]] = set()
        self.root = Node()
        self.provable: float = 0
        """The bound that the nodes' duals show. It stops rising once they take too much memory."""
        self.multipliers = 0
        """How many the nodes hold in all."""
        self._shares: Shares | None = None
        self._order = count(1)
        self._leaves: list[tuple[float, int, Node]] = [(0, 0, self.root)]
        """A heap by bound. The newest of equals is first, so that the search dives for a whole solution."""
        self._appearances = Counter[int]()
        self._gains: dict[tuple[int, bool], float] = defaultdict(float)
        self._trials = Counter[tuple[int, bool]]()
        """Pseudocosts: the sum of the gains per share from fixing a term one way, and their number."""

    def add_core(self, terms: frozenset[int]) -> None:
        if terms not in self.cores:
            self.cores.add(terms)
            self._appearances.update(terms)
            self.program.add_core(terms)
            if self._shares is not None and not is_hit(terms, self._shares):
                self._shares = None

    def step(self, deadline: Deadline, branch_on: Leaf | None = None) -> Leaf:
        """Solves the best leaf if it needs that. Else it branches, if `branch_on` is still the best leaf."""
        before = self.program.work
        if self._shares is None:
            self._solve(deadline)
        elif branch_on and branch_on.shares is self._shares:
            self._branch(self._shares, deadline)
        (bound, _, node), shares = self._leaves[0], self._shares
        is_whole = (
            shares is not None
            and all(share > 1 - TOLERANCE for share in shares.values())
            and self._model.weight_of(shares) <= bound
        )
        return Leaf(node, bound, shares, is_whole, self.program.work - before)

    def _solve(self, deadline: Deadline) -> None:
        bound, _, node = self._leaves[0]
        solution = self.program.solve(node.fixed, deadline)
        if node.value is None and (parent := node.parent) and parent.children:
            self._learn(parent, parent.term, parent.share, node is parent.children[True], solution.value)
        node.value = solution.value
        if solution.bound > bound:
            heapq.heapreplace(self._leaves, (solution.bound, -next(self._order), node))
            if self.multipliers <= PARAMETERS.most_multipliers:
                self.multipliers += len(solution.duals.rows) - len(node.duals.rows)
                node.proved, node.duals, self.provable = solution.bound, solution.duals, self._leaves[0][0]
        if self._leaves[0][2] is node:
            self._shares = solution.shares

    def _branch(self, shares: Shares, deadline: Deadline) -> None:
        bound, _, node = self._leaves[0]
        node.term = self._term_to_branch_on(node, shares, deadline)
        node.share, node.children = shares.get(node.term, 0), (Node(node), Node(node))
        heapq.heappop(self._leaves)
        for child in node.children:
            heapq.heappush(self._leaves, (bound, -next(self._order), child))
        self._shares = None

    def _term_to_branch_on(self, node: Node, shares: Shares, deadline: Deadline) -> int:
        """By pseudocosts. Strong branching gives a term its first ones."""
        fixed = node.fixed
        fractional = [term for term, share in shares.items() if share < 1 - TOLERANCE]
        if not fractional:
            # Floating point has failed. Once every term is fixed, the bound needs none.
            return next(term for term in (*shares, *self.program.column) if term not in fixed)

        def promise(term: int) -> float:
            doubt = shares[term] * (1 - shares[term])
            return doubt * (self._appearances[term] + 0.1) * self._model.entailed_weight(term)

        def is_tried(term: int) -> bool:
            return bool(self._trials[term, False] and self._trials[term, True])

        for term in heapq.nlargest(PARAMETERS.branches_tried, filterfalse(is_tried, fractional), key=promise):
            for paid in (False, True):
                value = self.program.estimate({**fixed, term: paid}, deadline)
                self._learn(node, term, shares[term], paid, value)

        def score(term: int) -> float:
            moves = ((False, shares[term]), (True, 1 - shares[term]))
            gains = (move * self._gains[term, paid] / self._trials[term, paid] for paid, move in moves)
            return math.prod(max(gain, LEAST_GAIN) for gain in gains)

        return max(filter(is_tried, fractional), key=score)

    def _learn(self, node: Node, term: int, share: float, paid: bool, value: float) -> None:
        """Notes what fixing the term gained. Leaving no hitting set counts as doubling the value."""
        before = node.value or 0
        gain = min(max(0, value - before), before + 1)
        self._gains[term, paid] += gain / max(TOLERANCE, 1 - share if paid else share)
        self._trials[term, paid] += 1


def is_hit(core: frozenset[int], shares: Shares) -> bool:
    """Whether the shares of the core's terms add up to one. If not, the core cuts them off."""
    return sum(shares.get(term, 0) for term in core) > 1 - TOLERANCE
