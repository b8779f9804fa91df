"""The general rules of a table, and the rules that could become general."""

from fractions import Fraction
from typing import Any

import numpy as np

from rulehide.core.arrays import Ints
from rulehide.core.deadline import Deadline
from rulehide.core.errors import TooManyRules
from rulehide.core.rule import MAX_RULES, CodedRule, Counts
from rulehide.core.table import Table
from rulehide.core.thresholds import least_fraction_from
from rulehide.mining.walk import Walk


def mine_general(
    table: Table,
    support: int,
    confidence: Fraction,
    max_length: int | None = None,
    deadline: Deadline | None = None,
    counts: Ints | None = None,
) -> dict[CodedRule, Counts]:
    """The general rules, shortest first. `counts` says how many rows of each pattern there are."""
    deadline = deadline or Deadline()
    confidence = least_fraction_from(confidence, table.rows)
    walk = Walk(support, confidence, max_length or len(table.attributes), deadline)
    general = {}
    tries: dict[int, dict[int, Any]] = {}
    for rule, rule_counts in _walked(walk, table, table.counts if counts is None else counts, support):
        deadline.check()
        node = tries.setdefault(rule.label, {})
        if not _holds_subset(node, rule.items):
            general[rule] = rule_counts
            for item in rule.items:
                node = node.setdefault(item, {})
    return general


def mine_candidates(
    table: Table, support: int, max_length: int | None = None, deadline: Deadline | None = None
) -> dict[CodedRule, Counts]:
    """The frequent rules in which every condition keeps out an opponent. No removal makes another general."""
    deadline = deadline or Deadline()
    walk = Walk(support, None, max_length or len(table.attributes), deadline)
    candidates: dict[CodedRule, Counts] = {}
    for rule, counts in _walked(walk, table, table.counts, support):
        deadline.check()
        parent_counts = map(candidates.get, rule.parents())
        if all(parent is not None and parent.opponents > counts.opponents for parent in parent_counts):
            candidates[rule] = counts
    return candidates


def _walked(walk: Walk, table: Table, counts: Ints, support: int) -> list[tuple[CodedRule, Counts]]:
    found = []
    for label in np.flatnonzero(np.bincount(table.labels, weights=counts) >= support).tolist():
        for entry in walk.rules(table, counts, label):
            found.append(entry)
            if len(found) > MAX_RULES:
                raise TooManyRules(MAX_RULES)
    return sorted(found, key=lambda entry: (len(entry[0].items), entry[0]))


def _holds_subset(node: dict[int, Any], items: tuple[int, ...]) -> bool:
    """Whether a path from `node` to a leaf of the trie uses only these items."""
    for at, item in enumerate(items):
        child = node.get(item)
        if child is not None and (not child or _holds_subset(child, items[at + 1 :])):
            return True
    return False
