"""The non-sensitive rules that the output is built from, and how many rows each gives."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rulehide.base.arrays import Bools, Ints
from rulehide.data.table import Table
from rulehide.reconstruction.class_rule import ClassRule
from rulehide.reconstruction.rule_list import RuleList

GENERATED = -1


class Group(NamedTuple):
    """A rule with its supporters. A default rule has no items, and lists its distinct rows."""

    rule: ClassRule
    listed: Ints | None = None

    def distinct(self, table: Table) -> Ints:
        return (
            np.flatnonzero(table.supporting(self.rule.coded(table))) if self.listed is None else self.listed
        )

    def support(self, table: Table) -> int:
        return int(table.counts[self.distinct(table)].sum())


class Batch(NamedTuple):
    """Output rows: value indexes by attribute, the class, and the place in D that each came from."""

    cells: Ints
    labels: Ints
    sources: Ints


def listed_groups(rules: RuleList, sensitive: Collection[ClassRule]) -> list[Group]:
    groups = [Group(rule) for rule in rules.coded if rule not in sensitive]
    if rules.default_label is not None:
        uncovered = rules.uncovered & (rules.table.labels == rules.default_label)
        groups.append(Group(ClassRule((), rules.default_label), np.flatnonzero(uncovered)))
    return groups


def stand_ins(rules: RuleList, label: int) -> Iterator[Group]:
    """Default rules for a class that no rule supplies: over its uncovered rows, failing that over all."""
    of_class = rules.table.labels == label
    for distinct in (of_class & rules.uncovered, of_class):
        yield Group(ClassRule((), label), np.flatnonzero(distinct))


def supporting_any(table: Table, cells: Ints, labels: Ints, rules: Collection[ClassRule]) -> Bools:
    """Which of these rows support at least one of the rules."""
    found = np.zeros(len(cells), dtype=bool)
    for rule in rules:
        supports = labels == rule.label
        for item in rule.items:
            at, value = table.items[item]
            supports &= cells[:, at] == value
        found |= supports
    return found


def apportion(rows: int, weights: Sequence[int], labels: Sequence[int]) -> list[int]:
    """Line 14 of Algorithm 1: whole shares of `rows` by largest remainder. Each class gets a row."""
    total = sum(weights)
    quotas = [rows * weight // total for weight in weights]
    rules = range(len(weights))
    for at in sorted(rules, key=lambda at: -(rows * weights[at] % total))[: rows - sum(quotas)]:
        quotas[at] += 1
    class_rows = dict.fromkeys(labels, 0)
    for label, quota in zip(labels, quotas, strict=True):
        class_rows[label] += quota
    for label in [label for label, count in class_rows.items() if not count]:
        giver = max((at for at in rules if class_rows[labels[at]] > 1), key=quotas.__getitem__)
        quotas[giver] -= 1
        class_rows[labels[giver]] -= 1
        quotas[max((at for at in rules if labels[at] == label), key=weights.__getitem__)] += 1
    return quotas


def spread(size: int, count: int) -> Ints:
    """`count` distinct places among `size`, evenly spaced."""
    return (2 * np.arange(count) + 1) * size // max(1, 2 * count)


def round_robin(size: int, count: int) -> Ints:
    """Full rounds over `size` places, then a partial one that is spread out, so as not to favour the top."""
    return np.concatenate([np.tile(np.arange(size), count // size), spread(size, count % size)])
