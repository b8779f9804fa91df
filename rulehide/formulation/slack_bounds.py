"""(R4) How far an inequality's slack can move as rows go, given that the sensitive rules must be hidden.

A sensitive rule's *quota* is how many of its supporters must go, and its *pool* is those that may. A row's
*price* is the slack that removing it uses up, which depends only on its role for the inequality's pattern.
"""

from collections.abc import Iterable

import numpy as np

from rulehide.data.patterns import CodedPattern
from rulehide.formulation.edit import LOSES_SUPPORTER, Edit, supporters_to_remove
from rulehide.problem.inequality import Inequality

MAX_QUOTAS = 8
"""Each quota gives a bound by itself, so the largest few are enough."""

_ByRole = tuple[int, int, int]
"""A number for each role: the rows that lack a rule's body, its supporters, and its opponents."""
_Pools = tuple[_ByRole, ...]
"""The rows in each role among all that may go, and then in each quota's pool."""


class QuotaBounds:
    """The `SlackBounds` for removing rows."""

    def __init__(self, edit: Edit, budget: int, hiding: Iterable[Inequality]) -> None:
        self._edit, self._budget = edit, budget
        quotas = [(supporters_to_remove(hidden, edit.slack(hidden)) or 0, hidden.rule) for hidden in hiding]
        largest = [(quota, rule) for quota, rule in sorted(quotas, reverse=True)[:MAX_QUOTAS] if quota]
        self._quotas = [quota for quota, _ in largest]
        self.fewest_removed = max(self._quotas, default=0)
        everything = edit.sets.everything
        self._pools = np.array([everything & edit.sides(rule)[LOSES_SUPPORTER] for _, rule in largest])
        """The supporters from which each quota comes."""
        sizes = (self._removable_rows(rule)[0] for _, rule in largest)
        self._sizes = [int(edit.capacity.sum()), *sizes]
        self._by_role: dict[CodedPattern, _Pools] = {}
        self._least_used: dict[tuple[_ByRole, _Pools], int] = {}

    def most(self, inequality: Inequality) -> int:
        """No sanitization within the budget leaves the inequality more slack."""
        key = inequality.usage, self._pools_by_role(inequality.rule)
        if (used := self._least_used.get(key)) is None:
            used = self._least_used[key] = self._cheapest_removal(*key)
        return self._edit.slack(inequality) - used

    def _cheapest_removal(self, prices: _ByRole, by_role: _Pools) -> int:
        """A lower bound on the slack used: all that the budget can gain, and the dearest quota."""
        anywhere, *pools = by_role
        gained = _cheapest([min(price, 0) for price in prices], anywhere, self._budget)
        losses = [max(price, 0) for price in prices]
        forced = (_cheapest(losses, pool, quota) for pool, quota in zip(pools, self._quotas, strict=True))
        return gained + max(forced, default=0)

    def _removable_rows(self, rule: CodedPattern) -> list[int]:
        """The rule's supporters and opponents among the rows that may go."""
        edit = self._edit
        if edit.sets.size == edit.table.rows:
            return list(edit.counts(rule))
        counts: list[int] = edit.sets.count(edit.sides(rule) & edit.sets.everything).tolist()
        return counts

    def _pools_by_role(self, rule: CodedPattern) -> _Pools:
        if rule not in self._by_role:
            edit = self._edit
            sides = [self._removable_rows(rule)]
            if self._quotas:
                sides += edit.sets.count(self._pools[:, None] & edit.sides(rule)).tolist()
            self._by_role[rule] = tuple(
                (size - supporters - opponents, supporters, opponents)
                for size, (supporters, opponents) in zip(self._sizes, sides, strict=True)
            )
        return self._by_role[rule]


def _cheapest(prices: Iterable[int], available: Iterable[int], count: int) -> int:
    """The price of the `count` cheapest rows, or of all of them."""
    total = 0
    for price, rows in sorted(zip(prices, available, strict=True)):
        total += price * min(rows, count)
        count -= min(rows, count)
    return total
