"""The verifier's own count of peers: in D, to confirm the draw of `hide_among`, and in a release."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InternalError, TooManyRules
from rulehide.data.patterns import MAX_RULES, CodedPattern
from rulehide.data.table import Table
from rulehide.problem.crowds import Shape
from rulehide.problem.problem import Problem
from rulehide.problem.sources import Dataset
from rulehide.verifier.basket_recount import frequent_itemsets
from rulehide.verifier.recount import recount_of


def confirm_crowds(problem: Problem, deadline: Deadline) -> None:
    """Raises InternalError unless the thresholds were drawn from the true peers of highest support."""
    table = problem.table
    for shape, crowd in problem.crowds.items():
        if not crowd.agrees_with(
            partial(_peer_supports, problem, table, table.counts, shape, deadline, None)
        ):
            raise InternalError("The two miners disagree on the peers from which hide_among draws.")


def count_peers(
    problem: Problem, release: Dataset, copies: Ints, shape: Shape, least: int, enough: int
) -> int | None:
    """The peers in a release that have at least this support, up to `enough`. None if it is too much work.

    It has no deadline, since a report asks when the search's time is up.
    """
    supports = _peer_supports(problem, release, copies, shape, Deadline(), MAX_RULES, least)
    try:
        return len(list(islice(supports, enough)))
    except TooManyRules:
        return None


def _peer_supports(
    problem: Problem,
    table: Dataset,
    copies: Ints,
    shape: Shape,
    deadline: Deadline,
    most_itemsets: int | None,
    least: int,
) -> Iterator[int]:
    """The support of each peer that has at least `least`, among so many copies of each distinct row."""
    rows = recount_of(table, copies)
    threshold = problem.support_threshold.at(rows.rows)
    if least >= threshold or (shape.head and not rows.holding(shape.head)):
        return
    head = tuple(table.item(*i) if isinstance(table, Table) else table.item_numbers[i] for i in shape.head)
    holders = np.flatnonzero(table.matching(head) & (copies > 0))
    baskets, copies = table.attribute_items(holders), copies[holders]
    if head:
        baskets = baskets.only(~np.isin(baskets.members, head))
    secrets = sorted(({*rule.body, *rule.head} for rule in problem.sensitive), key=len)
    for items, support in frequent_itemsets(baskets, copies, least, shape.length, deadline, most_itemsets):
        if len(items) == shape.length and support < threshold:
            body = table.name(CodedPattern(items, head)).body
            is_confident = not head or support >= problem.min_confidence * rows.holding(body)
            if is_confident and not any(map({*body, *shape.head}.issuperset, secrets)):
                yield support
