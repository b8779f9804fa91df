"""A minimising integer program that belongs to no solver. All of its data are whole numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rulehide.base.arrays import Floats, Ints

FLOAT_SAFE_SIZE = 2_000_000
"""Solvers' tolerances are about 1e-7. Past this size they could hide half a row."""


class Switch(NamedTuple):
    """A row holds only while the 0/1 `variable` is `on`. Otherwise it falls short by at most `big_m`."""

    variable: int
    on: bool
    big_m: int


class Row(NamedTuple):
    """The sum of `coefficients` times `variables` is at least `least`, or exactly that."""

    variables: Ints
    coefficients: Ints
    least: int
    exactly: bool = False
    switch: Switch | None = None

    def linear(self) -> Row:
        """The same row with its switch written as a big-M term."""
        if self.switch is None:
            return self
        variable, on, big_m = self.switch
        coefficients = np.array([*self.coefficients.tolist(), -big_m if on else big_m])
        return Row(np.array([*self.variables.tolist(), variable]), coefficients, self.least - big_m * on)


@dataclass
class Program:
    names: list[str] = field(default_factory=list)
    lower: list[int] = field(default_factory=list)
    upper: list[int] = field(default_factory=list)
    integer: list[bool] = field(default_factory=list)
    objective: dict[int, int] = field(default_factory=dict)
    """Only integer variables, and no constant: CBC may assume whole steps, and omits a constant."""
    rows: list[Row] = field(default_factory=list)
    nonzeros: int = 0

    def add_variable(self, name: str, upper: int = 1, lower: int = 0, *, integer: bool = True) -> int:
        self.names.append(name)
        self.lower.append(lower)
        self.upper.append(upper)
        self.integer.append(integer)
        return len(self.names) - 1

    def add_row(
        self,
        variables: Sequence[int] | Ints,
        coefficients: Sequence[int] | Ints,
        least: int,
        *,
        exactly: bool = False,
        switch: Switch | None = None,
    ) -> None:
        indices, factors = np.asarray(variables, dtype=np.int32), np.asarray(coefficients, dtype=np.int64)
        if 0 in coefficients:
            indices, factors = indices[factors != 0], factors[factors != 0]
        self.rows.append(Row(indices, factors, least, exactly, switch))
        self.nonzeros += len(indices)

    def linear_rows(self) -> Iterator[Row]:
        return (row.linear() for row in self.rows)

    def suits_floats(self) -> bool:
        """Whether a floating-point solver's bound on this program can be rounded to a whole number."""
        reach = np.maximum(np.abs(self.lower), np.abs(self.upper)).astype(float)
        sizes = (np.abs(row.coefficients) @ reach[row.variables] for row in self.linear_rows())
        objective_size = sum(abs(weight) * reach[variable] for variable, weight in self.objective.items())
        return bool(max([objective_size, *sizes]) <= FLOAT_SAFE_SIZE)


@dataclass(frozen=True)
class Outcome:
    """`bound` is a proved lower bound on the objective: infinite when there is no solution."""

    values: Floats | None
    bound: float = -math.inf
    finished: bool = False

    @property
    def infeasible(self) -> bool:
        return self.bound == math.inf


INFEASIBLE = Outcome(None, math.inf, finished=True)
