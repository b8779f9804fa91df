"""The border-based approach of Sun and Yu: each removal is the one that weighs least on the border."""

import numpy as np

from rulehide.base.arrays import Floats, Ints
from rulehide.heuristics.baskets import Baskets, Border, Itemset

WEIGHT_STEP = 2.0**-20
"""Weights are multiples of this, so that their sums are exact and equal impacts tie."""
CELLS_PER_STEP = 50_000
"""About as many as could be read in the time that a step takes on no rows at all."""


def hide(baskets: Baskets, _: np.random.Generator) -> None:
    border = Border(baskets)
    for itemset in sorted(baskets.excess, key=lambda one: (-len(one), baskets.excess[one], one)):
        if baskets.excess[itemset] > 0:
            _hide_one(itemset, baskets, border)


def _hide_one(itemset: Itemset, baskets: Baskets, border: Border) -> None:
    rows, problem = baskets.candidates(itemset), baskets.model.problem
    near, with_item, supported = border.around(itemset, rows)
    threshold = problem.support_threshold.at(problem.table.rows)
    needed, victims = min(baskets.excess[itemset], len(rows)), np.full(len(rows), -1)
    if not len(near):
        victims[:needed], needed = 0, 0
    impact, weights = np.zeros((len(itemset), len(rows))), np.zeros(len(near))
    changed = np.arange(len(near))
    for _ in range(needed):
        baskets.spend(CELLS_PER_STEP + len(rows) * (len(itemset) + int(with_item[:, changed].sum())))
        rise = _weights(border, near[changed], threshold) - weights[changed]
        weights[changed] += rise
        # A matrix product would wake the BLAS threads, which costs more than it saves.
        for own, holds in zip(impact, with_item[:, changed], strict=True):
            own += np.einsum("i,ij->j", rise[holds], supported[changed[holds]])
        row = impact.min(axis=0).argmin()
        victims[row] = impact[:, row].argmin()
        impact[:, row] = np.inf
        changed = np.flatnonzero(with_item[victims[row]] & supported[:, row])
        border.support[near[changed]] -= 1
    for at, item in enumerate(itemset):
        baskets.take(item, rows[victims == at])


def _weights(border: Border, places: Ints, threshold: int) -> Floats:
    """Up to 1 while an itemset has support to spare. After that, more than all of those together."""
    original, support = border.original[places], border.support[places]
    spent = (original - support + 1) / np.maximum(1, original - threshold)
    endangered = 2 * len(border.itemsets) + threshold - support
    return np.where(support > threshold, np.ceil(spent / WEIGHT_STEP) * WEIGHT_STEP, endangered)
