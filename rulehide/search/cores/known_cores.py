"""The cores that have been found, and the tree of their hitting sets. Core searches may share them."""

from collections import Counter, deque
from threading import Lock
from typing import NamedTuple

from rulehide.base.deadline import Deadline
from rulehide.formulation.clauses import Core
from rulehide.formulation.model import Model
from rulehide.search.cores.hitting_tree import HittingTree, Leaf
from rulehide.search.cores.oracle import Oracle


class Source(NamedTuple):
    """Where a core's proof is: in this oracle's log, at this clause."""

    oracle: Oracle
    clause: int


class KnownCores:
    """Any thread may call. The tree has a lock of its own, so that adding a core never waits for it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.sources: dict[Core, Source | None] = {}
        """Each core, and its proof, or None if no oracle's log has one."""
        self.appearances = Counter[int]()
        """How many cores each term is in."""
        self._oracles: set[Oracle] = set()
        self._has_inherited = False
        self._tree: HittingTree | None = None
        self._tree_budget = -1
        self._not_in_tree = deque[Core]()
        self._last_solved: tuple[int, Leaf] | None = None
        """The last leaf that had a solution, and its budget."""
        self._lock, self._tree_lock = Lock(), Lock()

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def multipliers(self) -> int:
        """The size of the tree's proof."""
        tree = self._tree
        return tree.multipliers if tree else 0

    @property
    def logged_literals(self) -> int:
        """The size of the logs that hold the cores' proofs."""
        return sum(oracle.logged_literals for oracle in self._oracles.copy())

    def within(self, budget: int) -> list[frozenset[int]]:
        """A core holds for its own budget and smaller ones only. The bound's soundness rests on this."""
        return [self._model.affordable(core.terms) for core in self.sources.copy() if core.budget >= budget]

    def add(self, core: Core, source: Source) -> None:
        """Keeps the core, also for the other methods."""
        with self._lock:
            if core not in self.sources:
                self._model.cores.append(core)
                self._oracles.add(source.oracle)
                self._keep(core, source)

    def inherit(self) -> None:
        """Takes up the cores of stored certificates, once."""
        with self._lock:
            for core in () if self._has_inherited else self._model.inherited:
                self._keep(core, None)
            self._has_inherited = True

    def forget_proofs(self, oracle: Oracle) -> None:
        with self._lock:
            self._oracles.discard(oracle)
            for core, source in self.sources.items():
                if source and source.oracle is oracle:
                    self.sources[core] = None

    def keep_only_proved(self) -> None:
        """For a certificate: drops each core that has no proof in a log, or in a stored certificate."""
        self.inherit()
        with self._tree_lock, self._lock:
            has_stored_proof = self._model.inherited.get
            proved = {core: at for core, at in self.sources.items() if at or has_stored_proof(core)}
            if len(proved) < len(self.sources):
                self.sources, self._tree = proved, None

    def step(self, budget: int, deadline: Deadline, branch_on: Leaf | None = None) -> Leaf:
        """Solves the tree's best leaf or branches on it, and gives the leaf that is best after that."""
        with self._tree_lock:
            leaf = self._tree_at(budget).step(deadline, branch_on)
            if leaf.shares is not None:
                self._last_solved = budget, leaf
            return leaf

    def leaf_to_spare(self, budget: int) -> Leaf | None:
        """While another search works on the tree, the leaf that was last solved. It is given only once."""
        with self._lock:
            if not self._tree_lock.locked() or self._last_solved is None:
                return None
            (within, leaf), self._last_solved = self._last_solved, None
        return leaf if within == budget else None

    def take_tree(self, budget: int) -> HittingTree:
        """Hands over the tree, which no search can then change."""
        with self._tree_lock:
            tree, self._tree = self._tree_at(budget), None
        return tree

    def _keep(self, core: Core, source: Source | None) -> None:
        self.sources[core] = source
        self.appearances.update(core.terms)
        self._not_in_tree.append(core)

    def _tree_at(self, budget: int) -> HittingTree:
        """A smaller budget only adds cores, so the tree goes on. A larger one needs a new tree."""
        if self._tree is None or budget > self._tree_budget:
            self._tree, self._tree_budget = HittingTree(self._model), -1
        if budget != self._tree_budget:
            with self._lock:
                self._not_in_tree, self._tree_budget = deque(self.sources), budget
        while self._not_in_tree:
            if (core := self._not_in_tree.popleft()).budget >= budget:
                self._tree.add_core(self._model.affordable(core.terms))
        return self._tree
