"""Applies the problem's definitions, word for word, to one release."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np

from rulehide.base.arrays import Bools, Ints, Lists
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InternalError
from rulehide.data.patterns import Counts, Itemset, Pattern, RuleSet
from rulehide.data.sheet import Sheet
from rulehide.data.transactions import Transactions
from rulehide.problem.problem import Problem
from rulehide.problem.records import Reason, RuleChange
from rulehide.problem.result import Evaluation
from rulehide.verifier.damage import Census, Damage
from rulehide.verifier.edits import are_listed, checked_pairs, removable_items, without_items
from rulehide.verifier.groups import group_moves
from rulehide.verifier.matching import encode_release, match_items, match_rows
from rulehide.verifier.overlap import overlapping, proxies
from rulehide.verifier.peers import confirm_crowds, count_peers
from rulehide.verifier.recount import Recount, counts_of, recount_of
from rulehide.verifier.rematching import rematched

LARGEST_LIFT = Fraction(10**300)
"""That of a long itemset of rare items can be more than a float holds."""


class _Edit(NamedTuple):
    """A removal of rows or of items, and what it leaves of D."""

    removal: Ints
    kept: Census
    out_of_scope: list[str]
    faults: list[str]


class Verifier:
    """Mines D once, and each release again. Raises Stopped when a deadline passes."""

    def __init__(self, problem: Problem, deadline: Deadline | None = None) -> None:
        self._problem = problem
        self._deadline = deadline or Deadline()
        self._original = recount_of(problem.table, problem.table.counts)
        self._census = Census(problem.table, problem.table.counts)
        self.mined = self._original.mined(problem, self._deadline)
        self._is_general = problem.patterns == "general-rules"
        self._covering_before = RuleSet(self.mined if self._is_general else ())
        if problem.hide_similar is not None:
            found = overlapping(
                self._original, problem.named, self.mined, problem.hide_similar, self._deadline
            )
            if disputed := {*found, *problem.named} ^ set(problem.sensitive):
                first = min(map(str, disputed))
                raise InternalError(f"The two miners disagree on whether hide_similar covers {first}.")
            # A similar pattern inherits a threshold from each named one that brings it in.
            for secret in problem.named if problem.own_thresholds else ():
                found = overlapping(
                    self._original, [secret], problem.similar, problem.hide_similar, self._deadline
                )
                if set(found) != {rule for rule, secrets in problem.similar.items() if secret in secrets}:
                    raise InternalError(f"The two miners disagree on which patterns resemble {secret}.")
        confirm_crowds(problem, self._deadline)

    def evaluate(self, removal: Iterable[int] | Ints) -> Evaluation:
        """Takes row numbers or, where items are removed, an array of (row number, item number)."""
        table = self._problem.table
        if self._problem.remove == "items":
            edit = self._without_items(checked_pairs(cast(Transactions, table), removal))
        else:
            removed = np.zeros(table.rows, dtype=bool)
            removed[table.positions(removal)] = True
            edit = self._without_rows(removed)
        return self._score(edit.kept, edit, foreign_rows=0)

    def evaluate_released(self, sheet: Sheet, unmatched: Collection[str] = ()) -> Evaluation:
        """`unmatched` names the columns that a release leaves out or numbers again."""
        problem, table = self._problem, self._problem.table
        release = encode_release(table, sheet, unmatched)
        lacking = [column.name for column in table.group_columns if column.name not in release.column_index]
        if problem.remove == "items":
            pairs, matched = match_items(cast(Transactions, table), cast(Transactions, release))
            edit, lacking = self._without_items(pairs), []
        else:
            removed, keys = match_rows(table, release, self._required_rows, unmatched)
            if lacking:
                removed = rematched(problem, keys, removed, self._required_rows, self._deadline)
            edit, matched = self._without_rows(removed), int((~removed).sum())
        released, foreign = Census(release, release.counts), release.numbered_rows - matched
        lacks_emptied = problem.may_empty and bool(release.encoding.id_columns)
        if not foreign and (lacks_emptied or len(release.attributes) < len(table.attributes)):
            released = edit.kept  # These are the same rows, with the empty ones and every column.
        evaluation = replace(self._score(released, edit, foreign), file=sheet)
        if problem.remove == "items" and release.rows < table.rows and not release.encoding.id_columns:
            # Rows are matched by their places, so the other faults would blame every one after a gap.
            return replace(evaluation, faults=tuple(self._row_faults(release.rows, 0)))
        if not lacking:
            return evaluation
        note = (
            f"The release lacks the column {lacking[0]!r}, so its values are taken from the rows of "
            "the table that match. Where equal rows leave a choice, one that meets the limits is sought. "
            "To check the rows that were really removed, give their numbers."
        )
        return replace(evaluation, notes=(*evaluation.notes, note))

    def _without_rows(self, removed: Bools) -> _Edit:
        table = self._problem.table
        kept = Census(table, np.bincount(table.distinct_of_row[~removed], minlength=len(table.counts)))
        strays = []
        if self._problem.scope == "supporting" and (removed & ~self._sensitive_supporters).any():
            strays.append('A removed row supports no sensitive rule, but the scope is "supporting".')
        required = table.row_numbers[removed & self._required_rows]
        faults = [f"Row {row} must stay, and is removed." for row in required[:1]]
        return _Edit(table.row_numbers[removed], kept, strays, faults)

    def _without_items(self, pairs: Ints) -> _Edit:
        table = cast(Transactions, self._problem.table)
        release, places = without_items(table, pairs), np.searchsorted(table.row_numbers, pairs[:, 0])
        is_stray = ~are_listed(self._removable_items, table.distinct_of_row[places], pairs[:, 1])
        strays = [
            f"Transaction {row} loses {table.item_names[item]!r}, but supports no sensitive pattern with it."
            for row, item in pairs[is_stray][:1]
        ]
        emptied = pairs[release.distinct.sizes[release.distinct_of_row[places]] == 0, 0]
        required = pairs[self._required_rows[places], 0]
        faults = [
            *([] if self._problem.may_empty or not len(emptied) else [_emptied(np.unique(emptied))]),
            *(f"Transaction {row} must stay whole, and loses an item." for row in required[:1]),
        ]
        return _Edit(pairs, Census(release, release.counts), strays, faults)

    def _score(self, released: Census, edit: _Edit, foreign_rows: int) -> Evaluation:
        problem, release = self._problem, recount_of(released.table, released.copies)
        before, after = self.mined, release.mined(problem, self._deadline)
        sensitive = [self._sensitive(rule, release) for rule in problem.sensitive]
        hidden = [change for change in sensitive if change.reason != "not_hidden"]
        disclosed = [change for change in sensitive if change.reason == "not_hidden"]
        gone = [rule for rule in before if rule not in after and not problem.is_exempt(rule)]
        lost = list(self._lost(gone, release, RuleSet(after if self._is_general else ()), hidden))
        ghost = [self._ghost(r, after[r]) for r in after if r not in before and not problem.is_exempt(r)]
        damage = Damage(problem, self._census, released, edit.kept)
        broken_limits, must_hide = list(damage.broken_limits(self._deadline)), set(problem.must_hide)
        stay = "stay general, and does not" if self._is_general else "still be mined, and is not"
        within_budget = problem.max_removed is None or len(edit.removal) <= problem.budget
        overspent = (
            f"{len(edit.removal)} {problem.remove} are removed, but max_removed allows {problem.budget}."
        )
        faults = [
            *(self._not_hidden(change) for change in disclosed if change.rule in must_hide),
            *(f"{rule} must {stay}." for rule in problem.keep_rules if rule not in after),
            *self._row_faults(release.rows, foreign_rows),
            *([] if within_budget else [overspent]),
            *edit.out_of_scope,
            *edit.faults,
            *broken_limits,
        ]
        removes_rows = problem.remove == "rows"
        side_effects = self._weight(lost, problem.lost_weight) + self._weight(ghost, problem.ghost_weight)
        return Evaluation(
            problem=problem,
            exact_cost=side_effects + len(disclosed) * (problem.disclosed_weight or 0),
            lost=lost,
            ghost=ghost,
            hidden=hidden,
            disclosed=disclosed,
            leaks=[change for change in ghost if problem.specialises_sensitive(change.rule)],
            preserved=[RuleChange(r, before[r], after[r], "still_general") for r in before if r in after],
            removed=edit.removal if removes_rows else np.zeros(0, dtype=np.int64),
            removed_pairs=np.zeros((0, 2), dtype=np.int64) if removes_rows else edit.removal,
            rows_released=release.rows,
            class_counts={
                label: (self._original.class_rows.get(label, 0), release.class_rows.get(label, 0))
                for label in self._original.class_rows | release.class_rows
            },
            is_subset=foreign_rows == 0,
            within_scope=not edit.out_of_scope,
            within_budget=within_budget,
            faults=tuple(faults),
            notes=tuple(self._notes(sensitive)),
            within_limits=not broken_limits,
            drift=damage.largest_drift(),
            metrics={
                "hiding_failure": len(disclosed) / max(1, len(sensitive)),
                "misses_cost": len(lost) / max(1, self.losable),
                "artificial_patterns": len(ghost) / max(1, len(after)),
                "dissimilarity": damage.dissimilarity(),
            },
            non_sensitive_patterns=self.non_sensitive,
            compare_groups=partial(group_moves, problem, released, hidden),
            count_value_changes=damage.value_changes,
            find_proxies=partial(proxies, problem, after),
            count_peers=partial(count_peers, problem, released.table, released.copies),
        )

    def _shortfall(self, counts: Counts, table: Recount) -> Reason | None:
        if counts.support < self._problem.support_threshold.at(table.rows):
            return "too_rare"
        return "too_weak" if _is_below(counts, self._problem.min_confidence) else None

    def _sensitive(self, rule: Pattern, release: Recount) -> RuleChange:
        self._deadline.check()
        before, after = counts_of(rule, self._original), counts_of(rule, release)
        exposed = self._problem.hiding_count(rule, release.rows)
        reason, longer = self._hiding(rule, after, exposed, release)
        threshold = None if self._problem.hide_by == "confidence" else exposed
        lifts = _lift(rule, before, self._original), _lift(rule, after, release)
        return RuleChange(
            rule,
            before,
            after,
            reason,
            longer,
            lift_before=lifts[0],
            lift_after=lifts[1],
            threshold=threshold,
        )

    def _hiding(
        self, rule: Pattern, after: Counts, exposed: int, release: Recount
    ) -> tuple[Reason, Pattern | None]:
        """How a sensitive rule is hidden, if it is; and any specialisation that keeps it from being so."""
        problem, way = self._problem, self._problem.hide_by
        # Below this support a rule is hidden at any confidence. So are its specialisations, with no more.
        least = exposed if way in ("support", "either") else 1
        if after.support < least:
            return "too_rare", None
        is_too_frequent = way in ("support", "both") and after.support >= exposed
        if is_too_frequent or not _is_below(after, problem.hiding_confidence):
            return "not_hidden", None
        if problem.hide_longer:
            longer = release.interesting_specialisation(
                rule, least, problem.hiding_confidence, problem.max_length, self._deadline
            )
            if longer:
                return "not_hidden", longer
        return "too_rare" if way == "both" else "too_weak", None

    def _lost(
        self, rules: list[Pattern], release: Recount, covering: RuleSet, hidden: list[RuleChange]
    ) -> Iterator[RuleChange]:
        by_support = self._problem.hide_by in ("support", "both")
        rare = {_items_of(change.rule) for change in hidden if by_support}
        index = RuleSet(rare)
        for rule in rules:
            self._deadline.check()
            before, after, items = self.mined[rule], counts_of(rule, release), _items_of(rule)
            if reason := self._shortfall(after, release):
                unavoidable = items in rare or any(index.generalising(items))
                yield RuleChange(rule, before, after, reason, unavoidable=unavoidable)
            else:
                yield RuleChange(rule, before, after, "generalised", next(covering.generalising(rule)))

    def _ghost(self, rule: Pattern, after: Counts) -> RuleChange:
        self._deadline.check()
        before = counts_of(rule, self._original)
        if reason := self._shortfall(before, self._original):
            return RuleChange(
                rule, before, after, "now_frequent" if reason == "too_rare" else "now_confident"
            )
        return RuleChange(rule, before, after, "uncovered", next(self._covering_before.generalising(rule)))

    def _weight(self, changes: list[RuleChange], default: Fraction) -> Fraction:
        weights = self._problem.rule_weights
        own = [weights[change.rule] for change in changes if change.rule in weights]
        return sum(own, default * (len(changes) - len(own)))

    @cached_property
    def non_sensitive(self) -> int:
        """How many patterns of D are not sensitive."""
        return len(self.mined.keys() - set(self._problem.sensitive))

    @cached_property
    def losable(self) -> int:
        """How many patterns of D can count as lost."""
        return sum(not self._problem.is_exempt(rule) for rule in self.mined)

    @cached_property
    def _required_rows(self) -> Bools:
        table = self._problem.table
        required = np.zeros(table.rows, dtype=bool)
        required[table.positions(self._problem.keep_rows)] = True
        return required

    @cached_property
    def _sensitive_supporters(self) -> Bools:
        table = self._problem.table
        supporting = np.zeros(len(table.counts), dtype=bool)
        for rule in self._problem.sensitive:
            self._deadline.check()
            body, head = table.code(rule)
            supporting[self._census.holding(body + head)] = True
        return supporting[table.distinct_of_row]

    @cached_property
    def _removable_items(self) -> Lists:
        return removable_items(self._problem, self._deadline)

    def _row_faults(self, rows: int, foreign_rows: int) -> Iterator[str]:
        problem = self._problem
        if problem.remove == "items":
            if foreign_rows:
                yield f"{foreign_rows} released transactions are added, or hold an item that theirs did not."
            if rows < problem.table.rows:
                yield f"The release has {rows} of the {problem.table.rows} transactions, but all must stay."
        elif foreign_rows:
            yield f"{foreign_rows} released rows are not in the table: edited, added or set aside."
        elif not rows:
            yield "No row is left."

    def _notes(self, sensitive: list[RuleChange]) -> Iterator[str]:
        for change in sensitive:
            if change.rule not in self.mined:
                kind = "mined from the data"
                if self._is_general:
                    is_short = self._shortfall(change.before, self._original)
                    kind = "interesting in the table" if is_short else "general in the table"
                yield f"{change} is not {kind}. It is held below the threshold all the same."

    def _not_hidden(self, change: RuleChange) -> str:
        if change.related:
            return (
                f"{change} is not hidden: its specialisation {change.related} is not, and hide_longer is set."
            )
        by_confidence = self._problem.hide_by in ("confidence", "both")
        confidence = f", at a confidence of {change.after.confidence:.2%}" if by_confidence else ""
        return f"{change} is not hidden: {change.after.support} rows support it{confidence}."


def _emptied(rows: Ints) -> str:
    more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
    return f"Transaction {rows[0]} is emptied{more}, but must keep at least one item unless may_empty is set."


def _is_below(counts: Counts, confidence: Fraction) -> bool:
    return counts.support * confidence.denominator < confidence.numerator * (
        counts.support + counts.opponents
    )


def _lift(rule: Pattern, counts: Counts, table: Recount) -> float | None:
    """Its support, over what that would be if its sides, or an itemset's items, were independent."""
    parts: list[Any] = [rule.body, rule.head] if rule.head else [[item] for item in rule.body]
    by_chance = math.prod(map(table.holding, parts))
    if len(parts) < 2 or not by_chance:
        return None
    lift = Fraction(counts.support * table.rows ** (len(parts) - 1), by_chance)
    return float(min(lift, LARGEST_LIFT))


def _items_of(rule: Pattern) -> Itemset:
    return Itemset(tuple(sorted((*rule.body, *rule.head))))
