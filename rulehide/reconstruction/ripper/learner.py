"""RIPPER's loops: over the classes, over a class's rules, and over the rules again to optimise them."""

from dataclasses import dataclass

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.data.table import Table
from rulehide.reconstruction.class_rule import ClassRule
from rulehide.reconstruction.ripper.examples import Cells, Conditions, Examples
from rulehide.reconstruction.ripper.growing import errors_saved, grow, precision, prune
from rulehide.reconstruction.ripper.theory import Covering, Theory

OPTIMISATIONS = 2
MAX_SURPLUS_BITS = 64
LOOKAHEAD = 12
"""When variants of a rule are compared, only this many later rules are checked for having become needless."""


def learn_ripper(
    table: Table, counts: Ints, class_order: list[int], *, pruned: bool, seed: int, deadline: Deadline
) -> list[ClassRule]:
    """Rules for each class of `class_order` but the last, from `counts` rows of each distinct row."""
    cells, rng = Cells(table), np.random.default_rng(seed)
    possible_conditions = int(np.count_nonzero(table.item_counts(table.counts)))
    class_rows = np.bincount(table.labels, table.counts)[class_order]
    left = np.flatnonzero(counts)
    rules: list[ClassRule] = []
    for rank, label in enumerate(class_order[:-1]):
        examples = Examples(cells, left, counts[left], table.labels[left] == label)
        theory = Theory(examples, possible_conditions, class_rows[rank] / class_rows[rank:].sum())
        _ClassLearner(theory, pruned, rng, deadline).learn()
        rules += [ClassRule(tuple(sorted(rule.conditions)), label) for rule in theory.rules]
        left = left[theory.times_covered == 0]
    return rules


@dataclass
class _ClassLearner:
    theory: Theory
    pruned: bool
    rng: np.random.Generator
    deadline: Deadline

    def learn(self) -> None:
        self._cover_the_rest()
        for _ in range(OPTIMISATIONS if self.pruned else 0):
            self._optimise()
            self._cover_the_rest()
            self.theory.compress(0, len(self.theory.rules))

    def _cover_the_rest(self) -> None:
        theory = self.theory
        least_bits = theory.bits
        while True:
            self.deadline.check()
            uncovered = theory.examples[theory.times_covered == 0]
            conditions = self._new_rule(uncovered)
            positives, negatives = uncovered.totals(uncovered.meeting(conditions))
            if not conditions or positives <= negatives:
                return
            theory.insert(len(theory.rules), theory.covering(conditions))
            least_bits = min(least_bits, theory.bits)
            if theory.bits > least_bits + MAX_SURPLUS_BITS:
                theory.pop(-1)
                return

    def _new_rule(self, examples: Examples) -> Conditions:
        if not self.pruned:
            return grow(examples)
        growing, pruning = map(examples.recounted, examples.split(self.rng))
        return prune(grow(growing), pruning, precision)

    def _optimise(self) -> None:
        """Sets each rule against a replacement, grown afresh, and a revision, grown further."""
        theory = self.theory
        reached = np.ones(len(theory.examples.distinct), dtype=bool)
        for position in range(len(theory.rules)):
            self.deadline.check()
            original = theory.pop(position)
            examples = theory.examples[reached]
            grow_counts, prune_counts = examples.split(self.rng)
            growing = examples.recounted(grow_counts)
            # Rows that a later rule covers get the same class under every variant, so they are left out.
            pruning = examples.recounted(prune_counts * (theory.times_covered[reached] == 0))
            grown = (grow(growing, start) for start in ((), original.conditions))
            rivals = dict.fromkeys(prune(conditions, pruning, errors_saved) for conditions in grown)
            variants = [theory.covering(c) for c in rivals if c and set(c) != set(original.conditions)]
            best = original
            if variants:
                best = min([original, *variants], key=lambda rule: self._bits_with(position, rule))
            theory.insert(position, best)
            reached[best.places] = False

    def _bits_with(self, position: int, rule: Covering) -> float:
        theory = self.theory
        theory.insert(position, rule)
        deleted = theory.compress(position + 1, position + 1 + LOOKAHEAD)
        bits = theory.bits
        for place, other in reversed(deleted):
            theory.insert(place, other)
        theory.pop(position)
        return round(bits, 6)
