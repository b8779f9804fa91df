"""GR and LC: the output is generated along the paths of a tree."""

from collections.abc import Sequence

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.data.table import Table
from rulehide.reconstruction.class_rule import ClassRule
from rulehide.reconstruction.groups import GENERATED, Batch, Group, round_robin, supporting_any
from rulehide.reconstruction.tree import Path, Tree, TreeRule

PROBE_ROWS = 1000
MAX_REDRAWS = 20


class Generator:
    """Generates each rule's rows. Call `plant` first, with the rules that can supply some."""

    def __init__(self, table: Table, sensitive: Sequence[ClassRule], seed: int, deadline: Deadline) -> None:
        self._table, self._sensitive, self._deadline = table, sensitive, deadline
        self._rng = np.random.default_rng(seed)
        self._values = [np.flatnonzero(table.tally(at, table.counts)) for at in range(len(table.attributes))]
        self._spares: dict[ClassRule, Ints] = {}
        self._paths: dict[ClassRule, list[Path]] = {}

    def can_supply(self, group: Group) -> bool:
        if not group.support(self._table):
            return False
        self._spares[group.rule] = self._harmless(group.rule, [()], PROBE_ROWS)[:1].copy()
        return len(self._spares[group.rule]) > 0

    def plant(self, groups: Sequence[Group], method: str) -> Tree:
        table = self._table
        rules = [
            TreeRule(number, label, group.support(table), dict(table.items[i] for i in items), not items)
            for number, group in enumerate(groups)
            for items, label in [group.rule]
        ]
        tree = Tree(rules, [values.tolist() for values in self._values], method, self._deadline)
        self._paths = {group.rule: tree.paths[number] for number, group in enumerate(groups)}
        return tree

    def rows(self, group: Group, quota: int) -> Batch:
        rule = group.rule
        cells = self._spares[rule][:0]
        # The empty path serves a rule whose own paths are missing, or lead only to sensitive rows.
        own_paths: list[Path] = self._paths[rule] or [()]
        for paths in [own_paths] * MAX_REDRAWS + [[()]]:
            if len(cells) < quota:
                cells = np.concatenate([cells, self._harmless(rule, paths, quota - len(cells))])
        cells = cells if len(cells) else self._spares[rule]
        turns = round_robin(len(cells), quota)
        return Batch(cells[turns], np.full(quota, rule.label), np.full(quota, GENERATED))

    def _harmless(self, rule: ClassRule, paths: list[Path], count: int) -> Ints:
        """Of `count` rows shared evenly among the paths, those that support no sensitive rule."""
        self._deadline.check()
        cells = np.full((count, len(self._values)), -1, dtype=np.int32, order="F")
        for at, values in enumerate(self._values):
            if len(values):
                cells[:, at] = values[self._rng.integers(len(values), size=count)]
        for turn, path in enumerate(self._rng.permutation(len(paths))[:count]):
            rows = cells[turn :: len(paths)]
            for at, branch in paths[path]:
                rows[:, at] = branch[0] if len(branch) == 1 else self._rng.choice(branch, len(rows))
        for item in rule.items:
            at, value = self._table.items[item]
            cells[:, at] = value
        return cells[~supporting_any(self._table, cells, np.full(count, rule.label), self._sensitive)]
