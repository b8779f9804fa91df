"""SIF-IDF of Hong, Lin, Yang and Wang: the transaction most like the sensitive itemsets loses an item."""

import numpy as np

from rulehide.base.arrays import Floats, Ints
from rulehide.base.deadline import Deadline
from rulehide.formulation.model import Model
from rulehide.heuristics.holdings import Holdings

DIGITS = 12
"""Scores are rounded, so that those that are equal tie."""


def hide(model: Model, _: np.random.Generator, deadline: Deadline) -> Ints:
    problem, table, data = model.problem, model.problem.table, Holdings(model, deadline)
    least = np.array([problem.hiding_count(table.name(one), table.rows) for one in model.must_hide])
    item_support = table.tally(0, table.counts)[data.items]
    itemsets_with_item = data.secrets.sum(axis=0)
    sif = _frequencies(data, slice(None))
    while (candidates := data.supports[:, data.exposed].any(axis=1) & (data.room > 0)).any():
        deadline.check()
        # An item's maximum reduced count is the most supporters that an itemset with it has yet to lose.
        reduced = (data.secrets * (data.support - least + 1)[:, None]).max(axis=0, initial=0)
        idf = np.log10(table.rows / np.maximum(1, item_support - reduced))
        scores = np.einsum("ri,i->r", sif, idf).round(DIGITS)
        row = int(np.where(candidates, scores, -np.inf).argmax())
        helps = data.secrets[data.supports[row] & data.exposed].any(axis=0)
        item = int((itemsets_with_item * helps).argmax())
        data.take(row, item)
        item_support[item] -= 1
        sif[row] = _frequencies(data, slice(row, row + 1))
    return data.removal()


def _frequencies(data: Holdings, rows: slice) -> Floats:
    """For each item of these rows, the summed SIF of the itemsets with it, which is the factor of its IDF.

    An itemset's SIF, its sensitive items frequency, is the share of the transaction's items that are in it.
    """
    holds, secrets = data.holds[rows], data.secrets.astype(float)
    sif = (holds @ secrets.T) / np.maximum(1, data.lengths[rows, None])
    factors: Floats = (sif @ secrets) * holds
    return factors
