"""Takes supporters from the sensitive patterns until all are hidden, in one of four orders."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from rulehide.base.arrays import Bools, Floats, Ints, Words
from rulehide.base.deadline import Deadline
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.clauses import EVERY_ROW
from rulehide.formulation.edit import LOSES_SUPPORTER, supporters_to_meet
from rulehide.formulation.model import Model

WORK_PER_RULE = 20_000_000
"""Cells read to rank one rule's supporters again after each drop. Past this, rows go several at a time."""
MAX_RANKINGS = 2_000
RULES_IN_FULL = 6
"""More rules than this share the work of so many. So do the later rounds that a falling threshold needs."""
RULES_AT_ONCE = 16


def removal_by(
    name: str, model: Model, rng: np.random.Generator, deadline: Deadline, in_haste: bool = False
) -> Ints | None:
    """None when supporters alone cannot hide every pattern. No other requirement is looked at.

    `in_haste`, all the rules and rounds share MAX_RANKINGS. Otherwise each has as many.
    """
    dropper, rules = _Dropper(model, deadline, in_haste), model.must_hide
    if name == "nlsa":
        dropper.worth *= rng.uniform(0.3, 1, len(dropper.worth))
    if name == "tr-a":
        for rule in rules:
            dropper.left[dropper.candidates(rule)] = 0
        return dropper.removal
    blocks = [rules[at : at + RULES_AT_ONCE] for at in range(0, len(rules), RULES_AT_ONCE)]
    # A threshold that is a share falls as rows go, which can expose a rule again.
    while any(map(dropper.exposed, blocks)):
        for block in blocks:
            while exposed := dropper.exposed(block):
                rule, needed = next(iter(exposed.items()))
                candidates = dropper.candidates(rule)
                needed = min(needed, int(dropper.left[candidates].sum()))
                if needed == 0:
                    return None
                if name == "nlsa":
                    dropper.left[candidates] -= rng.multivariate_hypergeometric(
                        dropper.left[candidates], needed
                    )
                else:
                    ranking = {"lsa": _by_value_counters, "tr-s": _by_spare_support}[name]
                    dropper.drop_in_order(candidates, needed, list(exposed), *ranking(dropper, candidates))
    return dropper.removal


Ranking = tuple[Callable[[Ints, Ints], Floats], int]
"""A function that hears the places and counts just dropped and scores the candidates; and its work."""


class _Dropper:
    def __init__(self, model: Model, deadline: Deadline, in_haste: bool) -> None:
        self.model, self.edit, self.deadline, self._in_haste = model, model.edit, deadline, in_haste
        self.left = self.edit.capacity.copy()
        self._rounds, sensitive = 0, set(model.sensitive)
        self.others = [rule for rule in model.mined if rule not in sensitive]
        others_with, sensitive_with = map(self._appearances, (self.others, sensitive))
        self.worth = (1 + others_with) / (0.01 + sensitive_with)
        """Where single items can go: the patterns that each is in, for each sensitive one that it breaks."""

    def _appearances(self, rules: Iterable[CodedPattern]) -> Ints:
        items = np.array([item for body, head in rules for item in body + head], dtype=np.int64)
        return np.bincount(items, minlength=self.edit.table.used_items)

    @property
    def effort(self) -> float:
        return min(1, RULES_IN_FULL / len(self.model.must_hide), (RULES_IN_FULL / max(1, self._rounds)) ** 2)

    @cached_property
    def counters(self) -> Ints:
        """The rows of D that hold each value of the attributes."""
        return self.edit.table.item_counts(self.edit.table.counts)

    @cached_property
    def at_risk(self) -> tuple[Ints, Words]:
        """The other patterns of least support, and the deletions that take supporters from each."""
        rules = sorted(self.others, key=lambda rule: self.model.mined[rule].support)
        rules = rules[: int(WORK_PER_RULE * 8 * self.effort) // max(1, len(self.left))]
        sets = np.array([self.edit.sides(rule)[LOSES_SUPPORTER] for rule in rules], dtype=np.uint64)
        support = np.array([self.model.mined[rule].support for rule in rules], dtype=np.int64)
        return support, sets.reshape(len(rules), self.edit.sets.words)

    @property
    def removal(self) -> Ints:
        return self.edit.capacity - self.left

    def candidates(self, rule: CodedPattern) -> Ints:
        self.deadline.check()
        return self.edit.hiding_deletions(rule, self.removal, self.worth)

    def supporters(self, rule: CodedPattern) -> Bools:
        self.deadline.check()
        return self.edit.sets.members(self.edit.sides(rule)[LOSES_SUPPORTER])

    def exposed(self, rules: Sequence[CodedPattern]) -> dict[CodedPattern, int]:
        """Those not yet hidden, and how many more supporters of each must go."""
        self.deadline.check()
        slack, every_row = self.edit.slack_after(self.removal), self.edit.table.rows
        # Only hiding by support is sure to hide the longer rules too.
        ways = slice(1 if self.model.problem.hide_longer else None)

        def needed(rule: CodedPattern) -> int:
            clauses = (clause[ways] for clause in self.model.facts.hidden(rule))
            return supporters_to_meet(clauses, slack, every_row)

        return {rule: rows for rule in rules if (rows := needed(rule))}

    def drop_in_order(
        self,
        candidates: Ints,
        needed: int,
        exposed: list[CodedPattern],
        scores: Callable[[Ints, Ints], Floats],
        work: int,
    ) -> None:
        """Rows that serve several exposed rules go first; then those that score highest."""
        served = np.sum([self.supporters(rule)[candidates] for rule in exposed], axis=0)
        batch = -(-needed // max(1, int(self.effort * min(MAX_RANKINGS, WORK_PER_RULE / max(1, work)))))
        if self._in_haste:
            batch = max(batch, int(self.removal.sum()) // MAX_RANKINGS)
        places = counts = np.zeros(0, dtype=np.int64)
        left = self.left[candidates]
        while needed:
            self.deadline.check()
            places = _highest(np.where(left > 0, served + scores(places, counts) / 2, -1), batch)
            counts = np.diff(np.minimum(np.cumsum(left[places]), min(batch, needed)), prepend=0)
            left[places] -= counts
            needed -= int(counts.sum())
        self.left[candidates] = left
        self._rounds += 1


def _highest(scores: Floats, count: int) -> Ints:
    """The places of the highest scores, best first. Among equals, the earlier comes first."""
    if count == 1:
        return np.array([scores.argmax()])
    places = np.flatnonzero(scores >= np.sort(scores)[-min(count, len(scores))])
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def _by_value_counters(dropper: _Dropper, candidates: Ints) -> Ranking:
    """First the row whose least supported value has the highest counter, so that rare values last."""
    edit, table = dropper.edit, dropper.edit.table
    counters, made = dropper.counters.copy(), np.flatnonzero(removal := dropper.removal)
    gone = table.attribute_items(edit.distinct[made])
    np.subtract.at(counters, gone.members, removal[made][gone.owners])
    held = table.attribute_items(edit.distinct[candidates])
    holding, least = held.sizes > 0, np.full(len(candidates), table.rows)

    def scores(places: Ints, counts: Ints) -> Floats:
        gone = held.take(places)
        np.subtract.at(counters, gone.members, counts[gone.owners])
        least[holding] = np.minimum.reduceat(counters[held.members], held.starts[:-1][holding])
        shares: Floats = least / table.rows
        return shares

    return scores, len(held.members)


def _by_spare_support(dropper: _Dropper, candidates: Ints) -> Ranking:
    """First the row whose other patterns have the most support to spare."""
    edit, (support, sets), removal = dropper.edit, dropper.at_risk, dropper.removal
    count = int(WORK_PER_RULE * dropper.effort) // max(len(candidates), edit.sets.words)
    support, sets = support[:count], sets[:count]
    supports = (sets.view(np.uint8)[:, candidates >> 3] >> (candidates & 7).astype(np.uint8) & 1).astype(
        np.float32
    )
    frequent, kept = dropper.model.facts.frequent(EVERY_ROW), edit.problem.size - int(removal.sum())
    spare = (
        support
        - edit.sets.count(sets & edit.sets.subset(removal))
        + frequent.slack(0, 0, kept) / frequent.per_supporter
    )

    def scores(places: Ints, counts: Ints) -> Floats:
        spare[:] -= supports[:, places] @ counts
        # A rule that has already fallen has nothing more to lose.
        strain = np.where(spare >= 0, 1 / (np.abs(spare) + 1), 0).astype(np.float32)
        # A matrix product would wake the BLAS threads, which costs more than it saves.
        score: Floats = 1 / (1 + np.einsum("i,ij->j", strain, supports).astype(np.float64))
        return score

    return scores, supports.size // 8
