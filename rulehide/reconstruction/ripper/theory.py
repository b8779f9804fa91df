"""One class's rules, and their description length with the rows that they misclassify."""

from __future__ import annotations

from math import log2
from typing import NamedTuple

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.reconstruction.ripper.examples import Conditions, Examples

REDUNDANCY = 0.5
"""Cohen halves a rule's bits, as many attributes say the same thing."""


class Covering(NamedTuple):
    conditions: Conditions
    places: Ints


class Theory:
    """The totals are kept current, so a change costs no more than the changed rule covers."""

    def __init__(self, examples: Examples, possible_conditions: int, class_share: float) -> None:
        self.examples = examples
        self.rules: list[Covering] = []
        self.times_covered = np.zeros(len(examples.distinct), dtype=np.int32)
        self._possible_conditions = possible_conditions
        self._class_share = class_share
        self._positives, self._negatives = examples.totals()
        self._true_positives = self._false_positives = 0
        self._rule_bits = 0.0

    def covering(self, conditions: Conditions) -> Covering:
        return Covering(conditions, self.examples.meeting(conditions))

    def insert(self, position: int, rule: Covering) -> None:
        self._account(rule, 1)
        self.times_covered[rule.places] += 1
        self.rules.insert(position, rule)

    def pop(self, position: int) -> Covering:
        rule = self.rules.pop(position)
        self.times_covered[rule.places] -= 1
        self._account(rule, -1)
        return rule

    def compress(self, start: int, stop: int) -> list[tuple[int, Covering]]:
        """Deletes, last first, the rules in this range that cost more bits than they save."""
        deleted = []
        for position in reversed(range(start, min(stop, len(self.rules)))):
            with_rule = self.bits
            rule = self.pop(position)
            if self.bits > with_rule:
                self.insert(position, rule)
            else:
                deleted.append((position, rule))
        return deleted

    @property
    def bits(self) -> float:
        return self._rule_bits + self._exception_bits()

    def _account(self, rule: Covering, sign: int) -> None:
        positives, negatives = self.examples.totals(rule.places[self.times_covered[rule.places] == 0])
        self._true_positives += sign * positives
        self._false_positives += sign * negatives
        self._rule_bits += sign * _rule_bits(len(rule.conditions), self._possible_conditions)

    def _exception_bits(self) -> float:
        """The description length of the misclassified rows, in bits, by Quinlan's coding."""
        rows = self._positives + self._negatives
        covered = self._true_positives + self._false_positives
        wrong, missed = self._false_positives, self._positives - self._true_positives
        expected_wrong, expected_missed = float(wrong), float(missed)
        if 2 * covered > rows:
            expected_wrong = self._class_share * (wrong + missed)
        else:
            expected_missed = (1 - self._class_share) * (wrong + missed)
        return (
            log2(rows + 1)
            + _subset_bits(covered, wrong, expected_wrong)
            + _subset_bits(rows - covered, missed, expected_missed)
        )


def _rule_bits(length: int, possible: int) -> float:
    length_bits = log2(length) + 2 * log2(log2(length)) if length > 1 else 0
    return REDUNDANCY * (length_bits + _subset_bits(possible, length, length))


def _subset_bits(size: int, chosen: int, expected: float) -> float:
    """The bits needed to identify `chosen` of `size` things, when `expected` of them are expected."""
    if not size:
        return 0
    chance = min(max(expected / size, 1e-12), 1 - 1e-12)
    return -chosen * log2(chance) - (size - chosen) * log2(1 - chance)
