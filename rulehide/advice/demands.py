"""Turns what a release got wrong into settings, written as a user would type them."""

import csv
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from rulehide.base.errors import InputError
from rulehide.base.settings import SETTINGS
from rulehide.problem.limits import LIMIT_KEYS
from rulehide.problem.problem import Problem
from rulehide.problem.records import Excess, RuleChange
from rulehide.problem.result import Evaluation
from rulehide.release.contents import Release
from rulehide.reports.checks import LEAST_CROWD
from rulehide.reports.recipient import LEAST_TELLING_LIFT, lift_fault
from rulehide.reports.text import exact_percent, round_share

MOST_LIMITS = 24
"""More would make a command that nobody can check."""
SHARE_MARGIN, RATE_MARGIN = 0.005, 0.02
"""What hiding demands differs a little from one release to the next, so a limit asks for this much more."""
LIFT_LEFT = 0.4
"""The share of a lift's distance from 1 that a limit lets stay. The check allows a half."""
LIFT_OVERSHOT = 0.04

Limit = dict[str, str]


@dataclass
class Demands:
    """Settings to add to a problem. They only ever ask for more."""

    problem: Problem
    settings: dict[str, Any] = field(default_factory=dict)
    limits: dict[tuple[str, str], Limit] = field(default_factory=dict)
    """By `where` and `rate_of`."""

    @property
    def arguments(self) -> dict[str, Any]:
        """For `Problem.replace`. A list replaces the problem's own, so that is given again."""
        if not self.limits:
            return dict(self.settings)
        own = [
            {key: _typed(value) for key in LIMIT_KEYS if (value := getattr(limit, key)) is not None}
            for limit in self.problem.limits
        ]
        return {**self.settings, "limits": [*own, *self.limits.values()]}

    @property
    def flags(self) -> Iterator[str]:
        flag_of = {setting.name: setting.flag for setting in SETTINGS}
        for name, value in self.arguments.items():
            if name == "limits":
                for limit in value:
                    yield from (flag_of[name], *(f"{key}={text}" for key, text in limit.items()))
            elif name == "drop":
                csv.writer(line := io.StringIO(), lineterminator="\n").writerow(value)
                yield from (flag_of[name], line.getvalue().removesuffix("\n"))
            else:
                yield from (flag_of[name],) if value is True else (flag_of[name], value)

    def copy(self) -> "Demands":
        return Demands(self.problem, dict(self.settings), dict(self.limits))

    def mend(self, check: str, evaluation: Evaluation) -> None:
        """Asks for what this release lacks to pass the check."""
        if check == "file":
            encoding = self.problem.table.encoding
            columns = [
                trace.column for trace in Release.of(evaluation).traces if trace.column in encoding.ignore
            ]
            if columns := [name for name in columns if name not in encoding.id_columns]:
                self.settings["drop"] = list(dict.fromkeys((*encoding.drop, *columns)))
        elif check == "groups":
            for excess in evaluation.group_moves.excesses:
                self._hold_group(excess)
        elif check == "association":
            for change in filter(lift_fault, evaluation.hidden):
                self._bound_lift(change, evaluation)
            self._hide_proxies(evaluation)
        elif check == "crowd" and self.problem.hide_among is None:
            self.settings["hide_among"] = str(LEAST_CROWD)

    def _hold_group(self, excess: Excess) -> None:
        kind, group, least, most = excess
        if kind == "emptied":
            self._limit(group.text, "", least, 1)
        elif kind == "share":
            self._limit(group.text, "", least + SHARE_MARGIN, most - SHARE_MARGIN)
        else:
            self._limit(group.text, str(group.rate_of), least + RATE_MARGIN, most - RATE_MARGIN)

    def _bound_lift(self, change: RuleChange, evaluation: Evaluation) -> None:
        """A lift is in proportion to a rate: a rule's confidence, or that of one item among the others.

        A limit on a rate also keeps the group from being emptied.
        """
        table, before = self.problem.table, change.lift_before or 1
        body, head = table.code(change.rule)
        if not head:
            body, head = body[:-1], body[-1:]
        if change.lift_after:
            rate_per_lift = change.after.support / _holders(evaluation, body) / change.lift_after
        else:
            rate_per_lift = change.before.support / int(table.counts @ table.matching(body)) / before
        near = 1 - LIFT_OVERSHOT if before >= 1 else 1 + LIFT_OVERSHOT
        far = 1 + LIFT_LEFT * (before - 1)
        if 1 / LEAST_TELLING_LIFT < before < LEAST_TELLING_LIFT:
            far = math.inf if before >= 1 else 0  # So weak a lift may stay whole.
        least, most = sorted((near, far))
        where, rate_of = (" & ".join(map(table.item_text, items)) for items in (body, head))
        self._limit(where, rate_of, rate_per_lift * least, rate_per_lift * most)

    def _hide_proxies(self, evaluation: Evaluation) -> None:
        """`hide_similar` covers the patterns of D. A ghost is held under the threshold by a limit."""
        problem, ghosts = self.problem, {change.rule for change in evaluation.ghost}
        for proxy in evaluation.proxies:
            if proxy.rule not in ghosts:
                self.settings["hide_similar"] = exact_percent(round_share(proxy.overlap, up=False))
            elif problem.specialises_sensitive(proxy.rule):
                self.settings["hide_longer"] = True
            else:
                body, head = problem.table.code(proxy.rule)
                least = evaluation.problem.support_threshold.at(evaluation.rows_released)
                where = " & ".join(map(problem.table.item_text, body + head))
                self._limit(where, "", 0, (least - 1) / evaluation.rows_released)

    def _limit(self, where: str, rate_of: str, least: float, most: float) -> None:
        """On a group's share or, with `rate_of`, on its rate."""
        measure, limit = (
            ("rate", {"where": where, "rate_of": rate_of}) if rate_of else ("share", {"where": where})
        )
        if least > 0:
            limit[f"min_{measure}"] = exact_percent(round_share(min(1, least), up=True, digits=3))
        if most < 1:
            limit[f"max_{measure}"] = exact_percent(round_share(max(0, most), up=False, digits=3))
        if len(self.limits) < MOST_LIMITS or (where, rate_of) in self.limits:
            self.limits[where, rate_of] = limit


def can_draw_a_crowd(problem: Problem) -> bool:
    """Whether adding `hide_among` would find enough peers."""
    if problem.hide_among is not None:
        return False
    try:
        crowds = problem.replace(hide_among=LEAST_CROWD).crowds.values()
    except InputError:
        return False
    return bool(crowds) and all(crowd.is_full for crowd in crowds)


def _holders(evaluation: Evaluation, items: tuple[int, ...]) -> int:
    """How many released rows hold these items."""
    table, pairs = evaluation.problem.table, evaluation.removed_pairs
    holds = table.matching(items)[table.distinct_of_row]
    holds[table.positions(evaluation.removed)] = False
    holds[table.positions(pairs[np.isin(pairs[:, 1], items), 0])] = False
    return int(holds.sum())


def _typed(value: object) -> str:
    return exact_percent(value) if isinstance(value, Fraction) else str(value)
