"""The rules R of a table, in the order in which they classify."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rulehide.base.arrays import Bools
from rulehide.data.patterns import Counts, MinedRule, Rule
from rulehide.data.table import Table
from rulehide.problem.result import Evaluation
from rulehide.reconstruction.class_rule import ClassRule


@dataclass(frozen=True, eq=False)
class RuleList:
    """The rules of a table, in the order in which they classify.

    Iterating or indexing gives a `MinedRule` for each rule that has conditions, counted over the whole table.

    Attributes:
        default (str | None): The class that the default rule predicts, if the list has one.
        source (str): Where the rules came from.
        sampled_rows (int | None): The size of the sample that they were learned from, if not the whole table.
    """

    table: Table = field(repr=False)
    coded: tuple[ClassRule, ...] = field(repr=False)
    default_label: int | None = field(repr=False)
    source: str
    sampled_rows: int | None = None

    def __iter__(self) -> Iterator[MinedRule]:
        return iter(self.rules)

    def __len__(self) -> int:
        return len(self.coded)

    def __getitem__(self, position: int) -> MinedRule:
        return self.rules[position]

    @cached_property
    def rules(self) -> list[MinedRule]:
        counted = ((rule, count_rule(self.table, rule)) for rule in self.coded)
        return [MinedRule(rule.named(self.table), c.support, c.confidence or 0.0) for rule, c in counted]

    @property
    def default(self) -> str | None:
        """The class that the default rule predicts, if the list has one."""
        return None if self.default_label is None else self.table.classes.values[self.default_label]

    @property
    def default_counts(self) -> Counts:
        """The uncovered rows of the default class, and of the others."""
        return _counts(self.table, self.uncovered, self.default_label)

    @cached_property
    def uncovered(self) -> Bools:
        """The distinct rows that meet the conditions of no rule."""
        uncovered = np.ones(len(self.table.counts), dtype=bool)
        for rule in self.coded:
            uncovered &= ~self.table.matching(rule.items)
        return uncovered

    def classifies_rightly(self, table: Table) -> Bools:
        """By distinct row. The first matching rule decides; then the default, or the largest class."""
        largest = int(np.bincount(self.table.labels, self.table.counts).argmax())
        fallback = self.table.classes.values[largest] if self.default is None else self.default
        predicted = np.full(len(table.counts), table.classes.values.index(fallback))
        for rule in reversed(self.named):
            items, label = ClassRule.of(table, rule)
            predicted[table.matching(items)] = label
        right: Bools = predicted == table.labels
        return right

    @cached_property
    def named(self) -> list[Rule]:
        return [rule.named(self.table) for rule in self.coded]


def ranked(rules: Mapping[ClassRule, Counts]) -> tuple[ClassRule, ...]:
    """The order of associative classifiers: by confidence, then support, then brevity."""
    return tuple(
        sorted(rules, key=lambda r: (-(rules[r].confidence or 0), -rules[r].support, len(r.items), r))
    )


def accuracy_of_release(evaluation: Evaluation) -> float:
    """The accuracy on D of a release's general rules, with its largest class as the default."""
    table = evaluation.problem.table
    assert isinstance(table, Table)
    known = {(column.name, value) for column in (*table.attributes, table.classes) for value in column.values}
    counts = {  # without the rules on values that an edit invented, which D does not have
        ClassRule.of(table, rule): change.after
        for change in (*evaluation.preserved, *evaluation.ghost)
        if isinstance(rule := change.rule, Rule)
        and known.issuperset((*rule.conditions, (table.classes.name, rule.label)))
    }
    sizes = [evaluation.class_counts.get(label, (0, 0))[1] for label in table.classes.values]
    order = ranked(counts)
    right = RuleList(table, order, int(np.argmax(sizes)), "general").classifies_rightly(table)
    return int(table.counts @ right) / table.rows


def count_rule(table: Table, rule: ClassRule) -> Counts:
    return _counts(table, table.matching(rule.items), rule.label)


def _counts(table: Table, matching: Bools, label: int | None) -> Counts:
    distinct = np.flatnonzero(matching)
    counts = table.counts[distinct]
    support = int(counts[table.labels[distinct] == label].sum())
    return Counts(support, int(counts.sum()) - support)
