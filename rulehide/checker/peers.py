"""Confirms from the data that `hide_among` drew its thresholds from the right peers."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rulehide.base.arrays import Ints, Lists
from rulehide.base.deadline import Deadline
from rulehide.checker.certificate import Rejected
from rulehide.checker.edits import Items, holders, union
from rulehide.data.patterns import CodedPattern
from rulehide.problem.crowds import shape_of
from rulehide.problem.problem import Problem


def check_crowds(problem: Problem, deadline: Deadline) -> None:
    examples = {shape_of(rule): rule for rule in problem.sensitive}
    for shape, crowd in problem.crowds.items():
        if not crowd.agrees_with(partial(_peers, problem, problem.table.code(examples[shape]), deadline)):
            raise Rejected(f"The threshold of {examples[shape]} is not drawn from its peers in the data.")


def _peers(problem: Problem, secret: CodedPattern, deadline: Deadline, least: int) -> Iterator[int]:
    """The support of each of the secret's peers that has at least `least`."""
    table, threshold = problem.table, problem.support_threshold.at(problem.table.rows)
    sensitive = sorted((set(union(*table.code(rule))) for rule in problem.sensitive), key=len)

    def is_peer(body: Items, support: int) -> bool:
        matches = int(table.counts[holders(table, union(body))].sum()) if secret.head else support
        holds_secret = any(items <= {*body, *secret.head} for items in sensitive)
        return support >= problem.min_confidence * matches and not holds_secret

    def extend(body: Items, rows: Lists, copies: Ints) -> Iterator[int]:
        """`rows` support the pattern so far, and list the items that may still be added."""
        deadline.check()
        supports = np.bincount(rows.members, copies[rows.owners]).astype(np.int64)
        items = np.flatnonzero(supports >= least)
        if len(body) + 1 == len(secret.body):
            rare = items[supports[items] < threshold].tolist()
            yield from (int(supports[item]) for item in rare if is_peer((*body, item), int(supports[item])))
            return
        rows_of, may_follow = rows.inverse(len(supports)), supports >= least
        for item in sorted(items.tolist(), key=supports.__getitem__):
            may_follow[item] = False
            own = rows.take(rows_of.at(item))
            yield from extend((*body, item), own.only(may_follow[own.members]), copies[rows_of.at(item)])

    if least < threshold:
        with_head = holders(table, secret.head)
        rows = table.attribute_items(with_head)
        yield from extend((), rows.only(~np.isin(rows.members, secret.head)), table.counts[with_head])
