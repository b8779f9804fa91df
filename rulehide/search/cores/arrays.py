"""Makes the records of arrays on which the oracle's kernels work, since a kernel allocates nothing."""

from dataclasses import replace
from typing import Any

import numpy as np

from rulehide.base.arrays import Floats
from rulehide.compiling.loading import call
from rulehide.formulation.edit import Columns
from rulehide.formulation.model import Model
from rulehide.search.cores import cdcl
from rulehide.search.cores.cdcl import ANSWER, Clauses, Trail
from rulehide.search.cores.merging import MOST_PATTERNS, Merger
from rulehide.search.cores.pricing import Pricer
from rulehide.search.cores.simplex import ENTRIES_FOLLOWED, Basis, System
from rulehide.search.incidence import Incidence, grown

MAIN, SCRATCH = range(2)
"""The two bases. The questions of `refute` use the second, so that the first keeps its point."""
CANDIDATES = 7
"""The violated inequalities among which the simplex method picks its next row."""
MAX_BASIS = 1_500
"""The most tight inequalities. The basis is a dense matrix with so many rows and columns."""
MOST_MERGED = 2**15
"""The most columns of a merged program."""
SPLIT_LISTS = 4_099
"""The size of the hash table of the variables that are made for branching."""


def grown_fields(arrays: Any, **lengths: int) -> Any:
    """A copy of a kernel's record, in which the named arrays have at least these lengths."""
    return replace(arrays, **{name: grown(getattr(arrays, name), size) for name, size in lengths.items()})


def padded(array: Any, length: int) -> Any:
    """The array with zeros added, to exactly this length."""
    return array if len(array) == length else np.append(array, np.zeros(length - len(array), array.dtype))


def empty_arrays(
    model: Model, edit: Columns, incidence: Incidence, costs: Floats
) -> tuple[System, Clauses, Trail, list[Basis]]:
    """The kernels' records, with no variables or clauses yet."""

    problem = model.problem
    widths = np.diff(edit.kind_starts)
    kinds = np.arange(len(widths))
    nothing = np.zeros(len(kinds))
    copies_of_kind = np.where(widths > 0, np.append(edit.copies, 0)[edit.kind_starts[:-1]], 0)
    count = problem.support_threshold.at(problem.size) if problem.support_threshold.is_share else 1
    # The last column is how far the threshold's count has fallen (C3).
    columns = len(edit.capacity) + len(kinds) + 1
    most = min(columns + 2, MAX_BASIS)
    system = System(
        size=problem.size,
        bulk=max(problem.size, int(edit.capacity @ edit.sizes)),
        threshold=count,
        shape=np.array([len(edit.capacity), len(kinds)]),
        capacity=np.concatenate((edit.capacity, copies_of_kind, [count - 1]), dtype=float),
        costs=np.concatenate((costs * edit.sizes, nothing, [1e-3])),
        sizes=np.append(edit.sizes, nothing),
        copies=edit.copies.astype(float),
        kinds=np.append(np.repeat(kinds, widths), kinds),
        kind_starts=edit.kind_starts,
        supports=incidence.supports,
        bodies=incidence.bodies,
        sides=incidence.sides,
        counts=incidence.counts,
        forms=_ints(0, 6),
        scales=np.zeros((0, 2)),
        truth=_ints(0),
    )
    clauses = Clauses(
        **{name: _ints(0, 2) if name == "choices" else _ints(1) for name in Clauses.__annotations__}
    )
    empty = ("asserted", "levels", "reasons", "seen", "chosen_for", "next_split", "guide")
    trail = Trail(
        **{name: _ints(0) for name in empty},
        state=_ints(ANSWER + 1),
        activity=np.zeros(0),
        bump=np.ones(1),
        first_split=_ints(SPLIT_LISTS),
        weights=np.zeros(most + 1),
    )
    bases = [
        Basis(
            **{name: np.zeros(columns) for name in ("point", "ratios")},
            # A vector instruction may pass over a whole word of columns, past the last.
            prices=np.zeros(columns + 64),
            flipped=np.zeros((2, columns // 64 + 1), dtype=np.uint64),
            **{name: np.zeros(most + 1) for name in ("duals", "row", "column", "ray")},
            **{name: _ints(most) for name in ("tight", "columns", "ray_literals")},
            reduced_costs=system.costs.copy(),
            direction=np.ones(columns),
            inverse=np.zeros((most, most)),
            counts=np.zeros((0, 2)),
            followed=np.zeros(0, dtype=np.uint64),
            removed=np.zeros(1),
            keys=_ints(len(kinds)),
            reached=_ints(len(kinds)),
            state=_ints(ENTRIES_FOLLOWED + 1),
            candidates=_ints(CANDIDATES),
            distances=np.zeros(CANDIDATES),
            breakpoints=_ints(columns + 1),
        )
        for _ in (MAIN, SCRATCH)
    ]
    for basis in bases:
        call(cdcl.restart, system, basis)
    return system, clauses, trail, bases


def empty_merger(whole: System) -> tuple[Merger, System]:
    """The room for a small copy of the program. Merging is given up if it does not halve the columns."""
    listed, sides = len(whole.copies), whole.sides.shape[1]
    most = max(1, min(listed // 2, MOST_MERGED))
    # Each merged column may be a kind of its own, with an empty column.
    columns = 2 * most + 1
    merger = Merger(
        state=_ints(2),
        patterns=_ints(MOST_PATTERNS),
        places=_ints(0),
        salts=np.random.default_rng(0).integers(2**63, size=(MOST_PATTERNS, sides)),
        signatures=_ints(listed + 64),
        examples=_ints(most),
        hashes=_ints(2, most),
        tables=_ints(2, 2 << most.bit_length()),
    )
    small: dict[str, Any] = {
        **{name: np.zeros(columns) for name in ("capacity", "costs", "sizes")},
        **{name: _ints(columns) for name in ("kinds", "kind_starts")},
        **{name: np.zeros((most, MOST_PATTERNS // 64), dtype=np.uint64) for name in ("supports", "bodies")},
        "sides": np.zeros((MOST_PATTERNS, sides, -(-most // 64)), dtype=np.uint64),
    }
    return merger, replace(whole, shape=_ints(2), counts=_ints(MOST_PATTERNS, 2), **small)


def empty_pricer(columns: Columns) -> Pricer:
    wide, places, words = columns.generated.shape
    items = int(np.diff(columns.kind_starts)[columns.wide].max(initial=places)) - places
    # Each row of a ray has two effects, and each item one.
    effects = 2 * MAX_BASIS + items + 1 if wide else 0
    return Pricer(
        wide=columns.wide,
        room=columns.wide_room,
        generated=columns.generated,
        oldest=_ints(wide),
        found=np.zeros((wide, words), dtype=np.uint64),
        is_done=_ints(wide),
        least=np.zeros(wide),
        weights=np.zeros(effects),
        holders=_ints(effects, items + 1),
        sizes=_ints(effects),
        hits=_ints(effects),
        states=_ints(items),
        gains=np.zeros(items),
        costs=np.zeros(items),
        path=_ints(items),
    )


def _ints(*shape: int) -> Any:
    return np.zeros(shape, dtype=np.int64)
