"""When there is no sanitization: which requirements conflict, and how far one of them would have to give.

The first is a minimal unsatisfiable subset, found by deletion. models/goals.md has the argument.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, Stopped
from rulehide.base.thresholds import plain
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.model import Model
from rulehide.goals.decision import Decision, decide
from rulehide.problem.inequality import Inequality
from rulehide.problem.problem import Problem
from rulehide.problem.records import Remedy
from rulehide.search.options import Options
from rulehide.search.parameters import PARAMETERS
from rulehide.search.session import Session
from rulehide.search.subsets import minimal_conflict

MAX_SEPARATE_ROWS = 100
"""More rows than this that must stay count as one requirement."""
DRIFT_STEP = Fraction(1, 10**5)
"""Bisection narrows a drift to this, and then asks for anything below the best release's."""


class Requirement(NamedTuple):
    """One thing that the user asked for. A tuple `value` is part of its setting, and any other is all."""

    text: str
    setting: str
    value: Any


class ConflictSearch:
    """Explains a problem that has no sanitization, or none that costs at most `max_cost`.

    It may be stopped at any time: `conflict` always conflicts, and each of `remedies` is always true. They
    only get sharper as `run` goes on.
    """

    def __init__(
        self, problem: Problem, options: Options | None = None, max_cost: Fraction | None = None
    ) -> None:
        # What hide_similar adds, and hide_among draws, must stay the same while other settings change.
        frozen: dict[str, Any] = {"sensitive": problem.sensitive}
        frozen |= dict.fromkeys(("hide_similar", "hide_among", "thresholds"))
        self._thresholds = {}
        if problem.own_thresholds:
            # A pattern's own threshold may be above hide_below, so the two are dropped only together.
            frozen["hide_below"] = None
            self._thresholds = {rule: problem.thresholds_of(rule) for rule in problem.sensitive}
        if problem.remove == "items":  # The threshold is the same, and may_empty needs it to be a count.
            frozen["support_of"] = "original"
        self._problem = problem.replace(**frozen).requiring(problem.must_hide)
        self._max_cost = max_cost
        # Trying every warm start would take longer than most of the decisions.
        self._options = (options or Options()).with_quickest_start()
        self.conflict = list(_requirements(problem, max_cost))
        self.is_minimal = False
        self.remedies: dict[str, Remedy] = {}
        self._all_decided = True

    @property
    def texts(self) -> tuple[str, ...]:
        """One line for each requirement, but one for all the columns that may not drift."""
        lines = [text for text, setting, _ in self.conflict if setting != "drift_columns"]
        if columns := [text for text, setting, _ in self.conflict if setting == "drift_columns"]:
            points = f"{float((self._problem.max_drift or 0) * 100):.10g} points"
            lines.append(f"keep the share of each value of {', '.join(columns)} within {points} (max_drift)")
        return tuple(lines)

    def run(self, deadline: Deadline) -> None:
        remedies = {
            "max_removed": self._least_budget,
            "drift_columns": self._least_drift,
            "max_cost": self._least_cost,
        }
        self._shrink(deadline.within(deadline.remaining * PARAMETERS.share_for_conflict))
        # Easing a setting that is not in the conflict would leave the conflict as it is.
        to_blame = [name for name in remedies if any(one.setting == name for one in self.conflict)]
        for done, name in enumerate(to_blame):
            # An eased problem may be past a limit on size, and then what is known stands.
            with suppress(Stopped, InputError):
                remedies[name](deadline.within(deadline.remaining / (len(to_blame) - done)))
        if not self.is_minimal:
            self._shrink(deadline)

    def _shrink(self, deadline: Deadline) -> None:
        self._all_decided = True
        with suppress(Stopped):
            minimal_conflict(self.conflict, lambda some: self._conflicts(some, deadline))
            self.is_minimal = self._all_decided

    def _conflicts(self, requirements: list[Requirement], deadline: Deadline) -> bool:
        """Whether these alone are proved infeasible. If so, they become the conflict."""
        settings = _no_requirement(self._problem)
        for _, setting, value in requirements:
            settings[setting] = settings[setting] + value if isinstance(value, tuple) else value
        if not settings["drift_columns"]:
            settings |= {"drift_columns": None, "max_drift": None}
        rules, max_cost = settings.pop("sensitive"), settings.pop("max_cost")
        decision = Decision.OPEN
        with suppress(InputError):
            # The scope stays that of all sensitive rules: else dropping one would also forbid rows.
            session, units = self._session(self._problem.requiring(rules), settings, max_cost, deadline)
            decision = decide(session, units, session.problem.budget, _for_one_decision(deadline))
        if decision is Decision.REFUTED:
            self.conflict = requirements
        elif decision is Decision.OPEN:
            self._all_decided = False
        return decision is Decision.REFUTED

    def _session(
        self, problem: Problem, changes: dict[str, Any], max_cost: Fraction | None, deadline: Deadline
    ) -> tuple[Session, int]:
        """A started search of the changed problem, and the most that an answer may cost, in its units."""
        deadline.check()
        if max_cost is None:
            changes = {**changes, "lost_weight": 0, "ghost_weight": 0, "rule_weights": None}
            changes["disclosed_weight"] = None if problem.disclosed_weight is None else 0
            if not changes.get("hide_longer", problem.hide_longer):
                # No rule costs anything, so only those that must stay general need mining.
                kept = changes.get("keep_rules", problem.keep_rules)
                changes["max_length"] = max((len(rule.body) for rule in kept), default=1)
        changed = problem.replace(**{**changes, "thresholds": None})
        if changes.get("thresholds", True):
            changed.own_thresholds = self._thresholds
        session = Session(changed, self._options, deadline, None)
        session.start()
        return session, math.floor((max_cost or 0) / session.problem.cost_unit)

    def _least_budget(self, deadline: Deadline) -> None:
        """The remedy for `max_removed`: the fewest rows that would do, with no budget."""
        too_few = self._problem.budget
        self.remedies["max_removed"] = Remedy("max_removed", too_few + 1, None)
        session, units = self._session(self._problem, {"max_removed": None}, self._max_cost, deadline)
        session.incumbents.prove(too_few, units + 1)
        decision = decide(session, units, session.problem.budget, deadline)
        if decision is Decision.REFUTED:
            del self.remedies["max_removed"]
            return
        if decision is Decision.FOUND:
            session.fewest_rows_at(units)
            session.verify(session.incumbents.smallest(units))
        enough = min((answer.rows for answer in session.verified if answer.cost <= units), default=None)
        self.remedies["max_removed"] = Remedy("max_removed", session.incumbents.rows_bound(units), enough)

    def _least_cost(self, deadline: Deadline) -> None:
        """The remedy for `max_cost`: the least cost."""
        unit, budget = self._problem.cost_unit, self._problem.budget
        session, units = self._session(self._problem, {}, self._max_cost, deadline)
        session.incumbents.prove(budget, units + 1)
        session.least_cost(budget)
        if (bound := session.incumbents.bound(budget)) < math.inf:
            answer = session.best_verified(budget)
            enough = answer.cost * unit if answer else None
            self.remedies["max_cost"] = Remedy("max_cost", int(bound) * unit, enough)

    def _least_drift(self, deadline: Deadline) -> None:
        """The remedy for `max_drift`. Bisects between a refuted drift and the best release's."""
        refuted = self._problem.max_drift or Fraction(0)
        enough = None
        # Two releases' drifts are equal, or further apart than this.
        epsilon = Fraction(1, 2 * self._problem.table.rows**3)
        undecided: list[Fraction] = []
        drift = Fraction(1)
        turn = deadline.within(deadline.remaining * PARAMETERS.share_for_any_drift)
        self.remedies["max_drift"] = Remedy("max_drift", refuted, None)
        while True:
            session, units = self._session(self._problem, {"max_drift": drift}, self._max_cost, deadline)
            decision = decide(session, units, session.problem.budget, turn)
            if decision is Decision.FOUND:
                found = (answer for answer in session.verified if answer.cost <= units)
                enough = min(_exact_drift(session.model, answer.removal) for answer in found)
            elif decision is Decision.REFUTED:
                refuted = drift
            elif session.cut_short:
                undecided.append(drift)
            else:
                return
            if refuted == 1:
                del self.remedies["max_drift"]
                return
            is_least = enough is not None and refuted >= enough - epsilon
            at_least = enough if enough and is_least else refuted
            self.remedies["max_drift"] = Remedy("max_drift", at_least, enough)
            if is_least:
                return
            drift = _next_drift(refuted, Fraction(1) if enough is None else enough - epsilon, undecided)
            turn = _for_one_decision(deadline)


def _no_requirement(problem: Problem) -> dict[str, Any]:
    """The value of each setting at which it asks least."""
    return {
        **dict.fromkeys(("sensitive", "keep_rules", "keep_rows", "limits", "drift_columns"), ()),
        **dict.fromkeys(("max_removed", "hide_below", "thresholds", "hide_confidence_below", "max_cost")),
        "scope": "any" if problem.remove == "rows" else problem.scope,
        "hide_by": "support" if problem.hide_by == "support" else "either",
        "hide_longer": False,
        "may_empty": problem.remove == "items",
    }


def _for_one_decision(deadline: Deadline) -> Deadline:
    return deadline.within(deadline.remaining * PARAMETERS.share_per_decision)


def _next_drift(refuted: Fraction, top: Fraction, undecided: list[Fraction]) -> Fraction:
    """The drift to ask about next, between `refuted` and `top`.

    It halves the wider of the two stretches outside the drifts that were too hard to decide.
    """
    hard = [drift for drift in undecided if refuted < drift < top]
    stretches = (refuted, min(hard, default=top)), (max(hard, default=refuted), top)
    low, high = max(stretches, key=lambda ends: ends[1] - ends[0])
    return top if high - low <= 2 * DRIFT_STEP else round((low + high) / 2 / DRIFT_STEP) * DRIFT_STEP


def _drift_columns(problem: Problem) -> tuple[str, ...]:
    table = problem.table
    return problem.drift_columns or tuple(column.name for column in table.used_columns)


def _exact_drift(model: Model, removal: Ints) -> Fraction:
    """The least `max_drift` that allows this release."""
    table, edit = model.problem.table, model.edit
    after = edit.slack_after(removal)
    rows = edit.contents(removal).rows
    widest = 0
    for item in (item for name in _drift_columns(model.problem) for item in table.items_named(name)):
        # The slack of "P >= 0" is the support.
        support = Inequality(CodedPattern((item,)), 1, 0, 0, 0)
        widest = max(widest, abs(after(support) * table.rows - edit.slack(support) * rows))
    return Fraction(widest, table.rows * rows)


def _requirements(problem: Problem, max_cost: Fraction | None) -> Iterator[Requirement]:
    for rule in problem.must_hide:
        source = "" if rule in problem.named else " (hide_similar)"
        yield Requirement(f"hide {rule}{source}", "sensitive", (rule,))
    general = " general" if problem.patterns == "general-rules" else ""
    for rule in problem.keep_rules:
        yield Requirement(f"keep {rule}{general} (keep_rules)", "keep_rules", (rule,))
    whole_settings = {
        "max_removed": f"remove at most {problem.budget} {problem.remove}",
        "scope": "remove only supporters of sensitive rules",
        "hide_by": "hide by confidence" + (" as well as by support" if problem.hide_by == "both" else ""),
        "hide_below": "hide below the lower threshold",
        "hide_confidence_below": f"hide by confidence only below {plain(problem.hiding_confidence)}",
        "hide_longer": "hide every specialisation too",
        "may_empty": "leave each transaction at least one item",
    }
    if problem.own_thresholds:
        del whole_settings["hide_below"]
        names = [name for name in ("thresholds", "hide_among", "hide_below") if getattr(problem, name)]
        yield Requirement(
            f"hide each pattern below its own threshold ({', '.join(names)})", "thresholds", True
        )
    for setting, text in whole_settings.items():
        if (value := getattr(problem, setting)) != _no_requirement(problem)[setting]:
            yield Requirement(f"{text} ({setting})", setting, value)
    if problem.max_drift is not None:
        yield from (Requirement(name, "drift_columns", (name,)) for name in _drift_columns(problem))
    for limit in problem.limits:
        yield Requirement(f"{limit.text} (limits)", "limits", (limit,))
    setting = " whole (keep_rows)" if problem.remove == "items" else " (keep_rows)"
    if len(problem.keep_rows) > MAX_SEPARATE_ROWS:
        yield Requirement(f"keep {len(problem.keep_rows)} rows{setting}", "keep_rows", problem.keep_rows)
    else:
        yield from (Requirement(f"keep row {row}{setting}", "keep_rows", (row,)) for row in problem.keep_rows)
    if max_cost is not None:
        yield Requirement(f"cost at most {plain(max_cost)} (max_cost)", "max_cost", max_cost)
