"""Kernels: the inner loops, written as plain Python over numpy arrays, and compiled to machine code.

A module of kernels runs as it stands, slowly, and gives the same results bit for bit when compiled. So it
allocates nothing and calls no mathematical library. It lists in `ENTRIES` the functions that Python calls,
which take whole numbers, the arrays named here and `Fields`, and return a whole number or nothing.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Any, dataclass_transform

import numpy as np
from numpy.typing import NDArray

Ints = Annotated[NDArray[Any], np.int64, 1]
IntMatrix = Annotated[NDArray[Any], np.int64, 2]
SmallInts = Annotated[NDArray[Any], np.int32, 1]
SmallMatrix = Annotated[NDArray[Any], np.int32, 2]
ShortMatrix = Annotated[NDArray[Any], np.int16, 2]
Floats = Annotated[NDArray[Any], np.float64, 1]
FloatMatrix = Annotated[NDArray[Any], np.float64, 2]
Words = Annotated[NDArray[Any], np.uint64, 1]
WordMatrix = Annotated[NDArray[Any], np.uint64, 2]
WordCube = Annotated[NDArray[Any], np.uint64, 3]

ONE = np.uint64(1)
MODULES = (
    "rulehide.search.cores.cdcl",
    "rulehide.search.local.kernels",
    "rulehide.search.swap_kernels",
    "rulehide.mining.general_kernels",
    "rulehide.mining.itemset_kernels",
)


@dataclass_transform(frozen_default=True, eq_default=False)
class Fields:
    """A frozen dataclass of numbers and arrays, which compiled code receives as one pointer."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, eq=False)


def lowest_bit(word: Any) -> int:
    """The place of the lowest set bit. Compiled, it is one instruction."""
    return (int(word) & -int(word)).bit_length() - 1


def square_root(number: float) -> float:
    """Compiled, it is one instruction, and no call to a library."""
    return math.sqrt(number)


def bit_count(word: Any) -> int:
    """The number of set bits. Compiled, it is one instruction."""
    return int(word).bit_count()
