"""Everything that can be said of one pattern or group in a release is a linear inequality in its counts."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from rulehide.base.thresholds import least_fraction_from
from rulehide.data.patterns import CodedPattern


class Inequality(NamedTuple):
    """per_supporter P + per_opponent N + per_kept T >= least. `~` gives its negation.

    T counts what is kept of the things that can be removed: rows, or items.
    """

    rule: CodedPattern
    per_supporter: int
    per_opponent: int
    per_kept: int
    least: int

    def __invert__(self) -> Inequality:
        return Inequality(self.rule, -self.per_supporter, -self.per_opponent, -self.per_kept, 1 - self.least)

    def slack(self, support: int, opponents: int, kept: int) -> int:
        return (
            self.per_supporter * support + self.per_opponent * opponents + self.per_kept * kept - self.least
        )

    @property
    def usage(self) -> tuple[int, int, int]:
        """The slack that is used up by one removal that takes away no row of it, a supporter, an opponent."""
        return self.per_kept, self.per_kept + self.per_supporter, self.per_kept + self.per_opponent


def small_ratio(share: Fraction, rows: int) -> tuple[int, int]:
    """The smallest numbers that stand for this least share exactly, in data of so many rows."""
    return least_fraction_from(share, rows).as_integer_ratio()
