"""Writes the tree of the hitting sets as steps that the checker can follow.

The duals at each leaf become a "cost" step, and resolution joins the leaves.
"""

from itertools import combinations

from rulehide.base.deadline import Deadline
from rulehide.base.errors import InternalError
from rulehide.checker.certificate import Step
from rulehide.search.cores.hitting_program import Duals, Fixed, finest_scale
from rulehide.search.cores.hitting_tree import HittingTree, Node
from rulehide.search.cores.proof_log import ProofLog

COARSE_SCALES = (12, 2**10, 2**16)
"""The coarsest rounding of the duals that works gives a small file."""


class HittingProof:
    def __init__(self, log: ProofLog, tree: HittingTree, cores: dict[frozenset[int], int]) -> None:
        """`cores` has the step of each of the tree's cores."""
        self._log, self._tree, self._cores = log, tree, cores
        self._step_of_row: dict[int, int] = {}

    def refute_below(self, target: int, deadline: Deadline) -> int:
        """A step with the empty clause, if no cost is to reach `target`. The tree must prove that much."""
        nodes = [self._tree.root]
        for node in nodes:
            if node.proved < target and node.children:
                nodes += node.children
        steps: dict[Node, int] = {}
        for node in reversed(nodes):
            deadline.check()
            if node.proved < target and node.children:
                steps[node] = self._joined(node.term, *map(steps.pop, node.children))
            else:
                steps[node] = self._cost_step(node.duals, node.fixed, target)
        return steps[self._tree.root]

    def _joined(self, term: int, when_spared: int, when_paid: int) -> int:
        """Resolves the two sides of a branch. A side that does not use the branch is enough alone."""
        log, paid = self._log, self._log.paying(term)
        if paid not in log.clause(when_spared):
            return when_spared
        if -paid not in log.clause(when_paid):
            return when_paid
        clause = {*log.clause(when_spared), *log.clause(when_paid)} - {paid, -paid}
        return log.add(Step("chain", sorted(clause), [when_paid, when_spared], []))

    def _cost_step(self, duals: Duals, fixed: Fixed, target: int) -> int:
        """Denies enough of `fixed` for the duals to show a cost of `target`."""
        program = self._tree.program
        if duals.is_ray:
            # Each multiple of a ray adds the same to the cost, so some multiple shows any cost.
            rows, multipliers = duals.rounded(finest_scale(duals))
            total, gains = program.weigh(rows, multipliers, 0, fixed)
            duals = Duals(rows, multipliers.astype(float) * -(-target // (total + sum(gains))))
        finest = finest_scale(duals)
        for scale in (*(scale for scale in COARSE_SCALES if scale < finest), finest):
            rows, multipliers = duals.rounded(scale)
            total, gains = program.weigh(rows, multipliers, scale, fixed)
            clause = []
            # The earliest branches come first, so that the later ones may not be needed.
            for (term, paid), gain in zip(fixed.items(), gains, strict=True):
                if total <= scale * (target - 1) and gain:
                    total += gain
                    clause.append(self._log.paying(term) * (-1 if paid else 1))
            if total > scale * (target - 1):
                premises = list(map(self._row_step, rows.tolist()))
                return self._log.add(Step("cost", clause, premises, multipliers.tolist(), scale))
        raise InternalError("The duals of a hitting set's bound do not prove it.")

    def _row_step(self, at: int) -> int:
        if at not in self._step_of_row:
            row = self._tree.program.rows[at]
            clause = [
                factor * self._log.paying(term) for term, factor in zip(row.terms, row.factors, strict=True)
            ]
            if row.kind == "core":
                self._step_of_row[at] = self._cores[frozenset(row.terms)]
            elif row.kind == "clique":
                pairs = sorted(self._cores[frozenset(pair)] for pair in combinations(row.terms, 2))
                self._step_of_row[at] = self._log.add(Step("clique", clause, pairs, []))
            else:
                self._step_of_row[at] = self._log.add(Step("given", clause, [], []))
        return self._step_of_row[at]
