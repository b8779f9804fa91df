"""FHSAR of Weng, Chen and Lo: short transactions that support many sensitive rules are edited first."""

import heapq
import math

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.formulation.model import Model
from rulehide.heuristics.holdings import Holdings


def hide(model: Model, _: np.random.Generator, deadline: Deadline) -> Ints:
    data, queue = Holdings(model, deadline), list[tuple[float, int, int]]()

    def enqueue(row: int) -> None:
        """As in SPMF, a transaction's weight and item stay as they are while it waits."""
        deadline.check()
        rules_with_item = data.secrets[data.supports[row] & data.exposed].sum(axis=0)
        if rules_with_item.any() and data.room[row]:
            weight = math.ldexp(int(rules_with_item.max()), 1 - int(data.lengths[row]))
            heapq.heappush(queue, (-weight, row, int(rules_with_item.argmax())))

    while data.exposed.any():
        # The queue is filled at the start, and again if it runs out after a rule has come back.
        if not queue:
            for row in range(len(data.room)):
                enqueue(row)
        if not queue:
            break
        row, item = heapq.heappop(queue)[1:]
        data.take(row, item)
        enqueue(row)
    return data.removal()
