"""The decision tree of the baselines GR and LC, built from the non-sensitive rules alone."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import log2
from typing import NamedTuple

from rulehide.base.deadline import Deadline

MAX_TREE_SIZE = 200_000
"""The rules in play, summed over the nodes. A tree can be exponentially larger than its rule list."""

Path = tuple[tuple[int, tuple[int, ...]], ...]
"""For each attribute tested on the way down, the value indexes of the branch taken."""


class TreeRule(NamedTuple):
    """`untested` maps attribute to value. `weight` is the part of the rule's support that gets here."""

    number: int
    label: int
    weight: float
    untested: Mapping[int, int]
    is_default: bool


class Tree:
    """`paths[number]` lead to a rule's leaves. `values` has the value indexes of each attribute."""

    def __init__(
        self, rules: list[TreeRule], values: Sequence[Sequence[int]], method: str, deadline: Deadline
    ) -> None:
        self._values = values
        self._merit = self._gain_ratio if method == "gr" else self._rarity
        self.paths: dict[int, list[Path]] = defaultdict(list)
        self.is_cut_short = False
        size = len(rules)
        nodes: deque[tuple[Path, list[TreeRule]]] = deque([((), rules)] if rules else [])
        while nodes:
            deadline.check()
            path, in_play = nodes.popleft()
            if not in_play[0].untested or size > MAX_TREE_SIZE:
                self._add_leaf(path, in_play)
                continue
            tested = sorted({at for rule in in_play for at in rule.untested})
            at = max(tested, key=lambda at: round(self._merit(in_play, at), 9))
            for branch, below in self._branches(in_play, at):
                if below:
                    nodes.append(((*path, (at, branch)), _until_one_applies(below)))
                    size += len(nodes[-1][1])

    def _add_leaf(self, path: Path, rules: list[TreeRule]) -> None:
        self.is_cut_short |= bool(rules[0].untested)
        for rule in rules:
            self.paths[rule.number].append(path)

    def _branches(self, rules: list[TreeRule], at: int) -> Iterator[tuple[tuple[int, ...], list[TreeRule]]]:
        """One branch for each value that a rule names, and one for all other values."""
        named = {rule.untested[at] for rule in rules if at in rule.untested}
        others = tuple(value for value in self._values[at] if value not in named)
        for branch in [(value,) for value in sorted(named)] + ([others] if others else []):
            share = len(branch) / len(self._values[at])
            yield (
                branch,
                [_descend(r, at, share) for r in rules if r.untested.get(at, branch[0]) == branch[0]],
            )

    def _gain_ratio(self, rules: list[TreeRule], at: int) -> float:
        by_branch: dict[int | None, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for rule in rules:
            by_branch[rule.untested.get(at)][rule.label] += rule.weight
        indifferent = by_branch.pop(None, {})
        share = 1 / len(self._values[at])
        shares = [*[share] * len(by_branch), 1 - share * len(by_branch)]
        labels = {rule.label for rule in rules}
        branches = [
            [own.get(label, 0) + part * indifferent.get(label, 0) for label in labels]
            for own, part in zip([*by_branch.values(), {}], shares, strict=True)
        ]
        split = _information(map(sum, branches))
        gain = _information(map(sum, zip(*branches, strict=True))) - sum(map(_information, branches))
        return gain / split if split > 0 else 0

    def _rarity(self, rules: list[TreeRule], at: int) -> float:
        return -sum(at in rule.untested for rule in rules)


def _descend(rule: TreeRule, at: int, share: float) -> TreeRule:
    if at in rule.untested:
        return rule._replace(untested={other: v for other, v in rule.untested.items() if other != at})
    return rule._replace(weight=rule.weight * share)


def _until_one_applies(rules: list[TreeRule]) -> list[TreeRule]:
    """The first rule that applies decides, so those after it are out of play."""
    for position, rule in enumerate(rules):
        if not rule.untested and not rule.is_default:
            return rules[: position + 1]
    return rules


def _information(weights: Iterable[float]) -> float:
    """Entropy times total weight."""
    present = [weight for weight in weights if weight > 0]
    total = sum(present)
    return sum(weight * log2(total / weight) for weight in present)
