"""Finds the patterns that have much the same supporters in D as a named sensitive one."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction

from rulehide.base.deadline import Deadline
from rulehide.data.patterns import Counts, Pattern
from rulehide.problem.problem import Problem
from rulehide.problem.records import Proxy
from rulehide.verifier.recount import Recount, counts_of, recount_of

PROXY_OVERLAP = Fraction(1, 2)


def overlapping(
    original: Recount, named: Iterable[Pattern], rules: Iterable[Pattern], least: Fraction, deadline: Deadline
) -> dict[Pattern, tuple[Fraction, Pattern]]:
    """Those of `rules` whose largest overlap is at least this, with that overlap and its named pattern."""
    by_head = defaultdict(list)
    for rule in rules:
        by_head[rule.head].append(rule)
    found: dict[Pattern, tuple[Fraction, Pattern]] = {}
    for secret in named:
        deadline.check()
        items = (*secret.body, *secret.head)
        support = original.holding(items)
        common = original.common_items(secret, math.ceil(least * support))
        for rule in by_head[secret.head]:
            if common.issuperset(rule.body):
                deadline.check()
                both = original.holding((*rule.body, *items))
                either = support + original.holding((*rule.body, *rule.head)) - both
                overlap = Fraction(both, max(1, either))
                if overlap >= least and (rule not in found or overlap > found[rule][0]):
                    found[rule] = overlap, secret
    return found


def proxies(problem: Problem, after: Mapping[Pattern, Counts]) -> list[Proxy]:
    """It has no deadline, since a report asks for them when the search's time is up."""
    original = recount_of(problem.table, problem.table.counts)
    found = overlapping(original, problem.named, after, PROXY_OVERLAP, Deadline())
    return [
        Proxy(rule, counts_of(rule, original), after[rule], secret, float(overlap))
        for rule, (overlap, secret) in sorted(found.items(), key=lambda pair: (-pair[1][0], pair[0].text))
    ]
