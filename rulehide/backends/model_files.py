"""A program as the lines of an LP or a free MPS file, in the forms that CBC, GLPK, HiGHS and SCIP all read.

HiGHS's own writer does not report a failed write, and abbreviates sections in a way that CBC misreads.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache
from operator import add

import numpy as np

from rulehide.backends.program import Program
from rulehide.base.deadline import Deadline
from rulehide.base.thresholds import plain

TERMS_PER_LINE = 6
"""Some readers refuse a line of more than 255 characters."""


def lp_lines(program: Program, deadline: Deadline, unit: Fraction = Fraction(1)) -> Iterator[str]:
    """The objective is multiplied by `unit`."""
    names, signed = program.names, cache("{:+} ".format)

    def total(variables: Iterable[int], factors: Iterable[float]) -> str:
        terms = list(map(add, map(signed, factors), map(names.__getitem__, variables)))
        return _wrapped(terms or [f"0 {names[0]}"])

    costs = _costs(program, unit)
    yield f"Minimize\n cost: {total(costs, costs.values())}\nSubject To\n"
    for number, row in enumerate(program.linear_rows(), 1):
        deadline.check()
        left = total(row.variables.tolist(), row.coefficients.tolist())
        yield f" c{number}: {left} {'=' if row.exactly else '>='} {row.least}\n"
    yield "Bounds\n"
    for name, lower, upper in zip(names, program.lower, program.upper, strict=True):
        yield f" {lower} <= {name} <= {upper}\n"
    if integers := [name for name, integer in zip(names, program.integer, strict=True) if integer]:
        yield f"Generals\n {_wrapped(integers)}\n"
    yield "End\n"


def mps_lines(program: Program, deadline: Deadline, unit: Fraction = Fraction(1)) -> Iterator[str]:
    """The objective is multiplied by `unit`."""
    rows, costs = list(program.linear_rows()), _costs(program, unit)
    # Without the word FREE, CBC takes some short lines for the fixed format.
    yield "NAME rulehide FREE\nROWS\n N cost\n"
    yield "".join(f" {'E' if row.exactly else 'G'} c{number}\n" for number, row in enumerate(rows, 1))
    deadline.check()
    variables = np.concatenate([row.variables for row in rows])
    by_column = np.argsort(variables, kind="stable")
    factors = np.concatenate([row.coefficients for row in rows])[by_column]
    numbers = np.repeat(np.arange(1, len(rows) + 1), [len(row.variables) for row in rows])[by_column]
    starts = [0, *np.cumsum(np.bincount(variables, minlength=len(program.names))).tolist()]
    yield "COLUMNS\n"
    among_integers = False
    for variable, name in enumerate(program.names):
        deadline.check()
        if program.integer[variable] != among_integers:
            among_integers = not among_integers
            yield _marker(among_integers)
        column = slice(starts[variable], starts[variable + 1])
        if variable in costs or column.start == column.stop:
            yield f" {name} cost {costs.get(variable, 0)}\n"
        entries = zip(numbers[column].tolist(), factors[column].tolist(), strict=True)
        yield "".join([f" {name} c{number} {factor}\n" for number, factor in entries])
    if among_integers:
        yield _marker(False)
    yield "RHS\n" + "".join(
        f" rhs c{number} {row.least}\n" for number, row in enumerate(rows, 1) if row.least
    )
    yield "BOUNDS\n"
    for name, lower, upper in zip(program.names, program.lower, program.upper, strict=True):
        yield (f" LO bound {name} {lower}\n" if lower else "") + f" UP bound {name} {upper}\n"
    yield "ENDATA\n"


def _costs(program: Program, unit: Fraction) -> dict[int, float]:
    return {variable: plain(weight * unit) for variable, weight in program.objective.items()}


def _wrapped(words: list[str]) -> str:
    if len(words) <= TERMS_PER_LINE:
        return " ".join(words)
    return "\n  ".join(
        " ".join(words[at : at + TERMS_PER_LINE]) for at in range(0, len(words), TERMS_PER_LINE)
    )


def _marker(begins: bool) -> str:
    return f" marker 'MARKER' '{'INTORG' if begins else 'INTEND'}'\n"
