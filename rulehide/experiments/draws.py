"""Draws the sensitive patterns of a grid from those that are mined."""

import math
import random
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from rulehide.base.thresholds import read_share
from rulehide.data.patterns import AssociationRule, Pattern
from rulehide.reports.text import exact_percent

STEP = Fraction(1, 100)

Range = tuple[Fraction, Fraction]


class Size(NamedTuple):
    """How many patterns a draw takes, and the share of the mined ones that was asked for, if one was."""

    patterns: int
    share: str | None = None

    @classmethod
    def of(cls, asked: int | float | str, mined: int) -> "Size":
        if isinstance(asked, int):
            return cls(asked)
        share = read_share("sensitive", asked)
        return cls(max(1, math.ceil(share * mined)), exact_percent(share))

    @property
    def label(self) -> str:
        return f"{self.share} ({self.patterns})" if self.share else str(self.patterns)


def length_of(pattern: Pattern) -> int:
    """The items of an itemset or of an association rule, or the conditions of a class rule."""
    return len(pattern.body) + (len(pattern.head) if isinstance(pattern, AssociationRule) else 0)


def candidates(shares: Mapping[str, Fraction], wanted: Range, needed: int) -> tuple[list[str], Range]:
    """The rules in the range, which grows by 0.01 on each side until it holds enough."""
    low, high = wanted
    while len(inside := sorted(rule for rule, share in shares.items() if low <= share <= high)) < needed:
        low, high = max(low - STEP, Fraction(0)), min(high + STEP, Fraction(1))
    return inside, (low, high)


def draw(rules: Sequence[str], size: int, times: int, seed: str) -> list[tuple[str, ...]]:
    """No set is drawn again until every set has been. Asking for more draws keeps the earlier ones."""
    generator, possible = random.Random(seed), math.comb(len(rules), size)
    drawn: dict[tuple[int, tuple[str, ...]], None] = {}
    while len(drawn) < times:
        drawn[len(drawn) // possible, tuple(sorted(generator.sample(rules, size)))] = None
    return [chosen for _, chosen in drawn]


def range_text(shares: Range) -> str:
    return "-".join(f"{float(end):.2f}" if end % STEP == 0 else str(float(end)) for end in shares)
