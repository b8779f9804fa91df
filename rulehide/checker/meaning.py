"""What atoms mean, and what holds of them in every sanitization.

All of it is stated again from the problem alone, so that a fault in the formulation cannot confirm itself.
Labels such as (G1) refer to models/certificates.md.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from rulehide.base.errors import InputError
from rulehide.base.thresholds import Threshold
from rulehide.checker.certificate import Atom, Rejected
from rulehide.checker.edits import holders, union
from rulehide.data.patterns import CodedPattern
from rulehide.data.table import Table
from rulehide.problem.limits import GroupLimit
from rulehide.problem.problem import Problem

COVERED = """min_support min_confidence support_of max_length sensitive scope max_removed lost_weight
    ghost_weight disclosed_weight rule_weights keep_rules keep_rows hide_below hide_by hide_confidence_below
    hide_longer max_drift drift_columns limits patterns max_consequent remove hide_similar may_empty
    thresholds hide_among"""
"""The settings whose meaning this module knows."""
EVERY_ROW = CodedPattern(())


class Linear(NamedTuple):
    """In the release: per_supporter P + per_opponent N + per_kept T + per_threshold m >= least."""

    rule: CodedPattern
    per_supporter: int
    per_opponent: int
    per_kept: int
    per_threshold: int
    least: int
    rows: tuple[int, ...] | None = None
    """The rows of an "equal" or "losing" atom, whose P counts among those alone."""

    def __invert__(self) -> "Linear":
        """Both sides are whole numbers, so "less than" is "at least one less"."""
        rule, per_supporter, per_opponent, per_kept, per_threshold, least, rows = self
        return Linear(rule, -per_supporter, -per_opponent, -per_kept, -per_threshold, 1 - least, rows)

    def canonical(self) -> "Linear":
        """Drops the parts of the pattern that make no difference, so that equal statements compare equal."""
        body, head = self.rule
        if self.rows is not None or (head and self.per_supporter != self.per_opponent):
            return self
        return self._replace(rule=CodedPattern(body if self.per_supporter else ()), per_opponent=0)


class Present(NamedTuple):
    """Whether the pattern is mined from the release or, with the `kind` "disclosed", is not hidden."""

    rule: CodedPattern
    truth: bool = True
    kind: str = "present"

    def __invert__(self) -> "Present":
        return self._replace(truth=not self.truth)

    def canonical(self) -> "Present":
        return self


Statement = Linear | Present


def require_covered(problem: Problem) -> None:
    """Refuses, by name, any setting whose meaning this module does not know."""
    if unknown := [name for name in problem.given_settings if name not in COVERED.split()]:
        raise InputError(f"Certificates do not cover the option {unknown[0]}.")


class Meaning:
    """The problem's definitions, as statements. `version` is that of the certificate's format."""

    def __init__(self, problem: Problem, version: int) -> None:
        self.problem, self._version = problem, version
        self.table = table = problem.table
        self.sensitive = {table.code(rule) for rule in problem.sensitive}
        self.weights = {table.code(rule): weight for rule, weight in problem.rule_weights.items()}
        self._was_interesting = lru_cache(2**18)(self._interesting_in_table)
        self._body_items = table.first_items[len(table.attributes)]
        """The items below this number may be in a body."""
        self.thresholds = problem.support_threshold.at(1), problem.support_threshold.at(table.rows)
        """The least and the most that m, the support threshold's count in the release, can be."""

    def statement(self, atom: Atom) -> Statement:
        problem, table = self.problem, self.table
        match atom.kind:
            case "present" | "disclosed":
                return Present(atom.rule, kind=atom.kind)
            case "linear":
                return Linear._make((atom.rule, *atom.factors, None))
            case "losing":
                return Linear._make((atom.rule, *atom.factors, atom.rows))
            case "equal":
                # Version 2 names a class. If it is not the row's, then the row's equals are opponents.
                distinct = table.distinct_of_row[table.row_numbers.searchsorted(atom.number)]
                per_supporter, per_opponent, *rest = atom.factors
                opposes = atom.rule.head and not table.matching(atom.rule.head)[distinct]
                per_equal = per_opponent if opposes else per_supporter
                return Linear._make((EVERY_ROW, per_equal, 0, *rest, (atom.number,)))
            case "admissible":
                return Linear(EVERY_ROW, 0, 0, 1, 0, problem.size - problem.budget)
            case "count":
                return Linear(atom.rule, 1, 0, 0, 0, atom.number)
            case "frequent":
                return self._reaches(atom.rule, problem.support_threshold)
            case "exposed" if atom.number < len(problem.hiding_thresholds):
                return self._reaches(atom.rule, problem.hiding_thresholds[atom.number])
            case "confident":
                return self._confident(atom.rule, problem.min_confidence)
        raise Rejected(f"An atom of kind {atom.kind} names a threshold that the problem does not have.")

    def requirements(self, rules: set[CodedPattern]) -> Iterator[list[Statement]]:
        """The clauses that say what a sanitization is: (G1) to (G3), and (G7) to (G10).

        Specialisations and generalisations can be very many, so only those among `rules` get their clauses.
        """
        problem = self.problem
        yield [self.statement(Atom("admissible"))]
        if problem.support_threshold.is_share:
            part, whole = self._ratio(Fraction(problem.support_threshold.amount)).as_integer_ratio()
            yield [Linear(EVERY_ROW, 0, 0, -part, whole, 0)]
            yield [Linear(EVERY_ROW, 0, 0, part, -whole, 1 - whole)]
        named = [rule for rule in rules if problem.hide_longer and self._body_can_be_mined(rule)]
        required = set(problem.must_hide)
        for secret in problem.sensitive:
            coded = self.table.code(secret)
            unless = [] if secret in required else [Present(coded, kind="disclosed")]
            for rule in (coded, *(rule for rule in named if rule.specialises(coded))):
                yield from ([*unless, *one] for one in self._hidden(rule, problem.thresholds_of(secret)))
        for rule in map(self.table.code, problem.keep_rules):
            yield [Present(rule)]
            yield from ([need] for need in self._needs(rule, rules))
        for group in problem.group_limits:
            yield from ([demand] for demand in self._demands(group))

    def definition(self, rule: CodedPattern) -> Iterator[list[Statement]]:
        """The clauses that say when a pattern is present: (G4), or else (G5) and (G6)."""
        if not self._can_be_mined(rule):
            yield [~Present(rule)]
            return
        needs = self._needs(rule, None)
        for need in needs:
            yield [~Present(rule), need]
        yield [Present(rule), *(~need for need in needs)]

    def is_about_a_subset(self, clause: frozenset[Statement]) -> bool:
        """(G11) Whether the clause says that if an itemset is present, then so is a subset."""
        # Sorting puts the negative literal first.
        match sorted(clause, key=lambda said: isinstance(said, Present) and said.truth):
            case [Present(longer, False, "present"), Present(shorter, True, "present")]:
                is_subset = self._can_be_mined(shorter) and longer.specialises(shorter)
                return is_subset and self.problem.patterns == "itemsets"
        return False

    def charge(self, rule: CodedPattern) -> tuple[bool, int]:
        """The truth value of "this pattern is present" that costs something, and its price in cost units."""
        covering = rule.generalisations() if self.problem.patterns == "general-rules" else ()
        was_present = (
            self._can_be_mined(rule)
            and self._was_interesting(rule)
            and not any(map(self._was_interesting, covering))
        )
        usual = self.problem.lost_weight if was_present else self.problem.ghost_weight
        is_longer = self.problem.hide_longer and any(map(rule.specialises, self.sensitive))
        weight = 0 if rule in self.sensitive or is_longer else self.weights.get(rule, usual)
        return not was_present, weight // self.problem.cost_unit

    def _hidden(self, rule: CodedPattern, thresholds: tuple[Threshold, ...]) -> Iterator[list[Statement]]:
        """(G2) The clauses of `hide_by`."""
        hide_by = self.problem.hide_by
        weak = ~self._confident(rule, self.problem.hiding_confidence)
        if hide_by != "confidence":
            for threshold in thresholds:
                rare = ~self._reaches(rule, threshold)
                yield [rare, weak] if hide_by == "either" else [rare]
        if hide_by in ("confidence", "both"):
            yield [weak, Linear(rule, -1, 0, 0, 0, 0)]

    def _demands(self, group: GroupLimit) -> Iterator[Statement]:
        """(G9) and (G10): the inequalities of one group's limits."""
        fewest, min_share, max_share, min_rate, max_rate, needs_rate = group.demand
        members, rated = CodedPattern(group.items), CodedPattern(group.items, group.rate_of)

        def against_rows(per_member: int, per_row: int) -> Linear:
            """per_member P + per_row R >= 0, for the release's rows R. Removing items leaves R as in D."""
            if self.problem.remove == "rows":
                return Linear(members, per_member, 0, per_row, 0, 0)
            return Linear(members, per_member, 0, 0, 0, -per_row * self.table.rows)

        yield Linear(members, 1, 0, 0, 0, fewest)
        if needs_rate:
            yield Linear(members, 1, 0, 0, 0, 1)
        part, whole = self._ratio(min_share or Fraction(0)).as_integer_ratio()
        yield against_rows(whole, -part)
        if min_share is not None and self.problem.support_threshold.is_share:
            yield self._reaches(members, Threshold(min_share))  # P >= m, where the shares are the same.
        if max_share is not None:
            rest, whole = self._ratio(1 - max_share).as_integer_ratio()
            yield against_rows(-whole, whole - rest)
        if min_rate is not None:
            yield self._confident(rated, min_rate)
        if max_rate is not None:
            rest, whole = self._ratio(1 - max_rate).as_integer_ratio()
            yield Linear(rated, -rest, whole - rest, 0, 0, 0)

    def _needs(self, rule: CodedPattern, among: set[CodedPattern] | None) -> list[Statement]:
        """N(r): the statements that all hold exactly when the rule is present. `among` limits the
        generalisations.

        A generalisation of a frequent rule is frequent too, so it is uninteresting exactly when it is not
        confident.
        """
        family, confidence = self.problem.patterns, self.problem.min_confidence
        needs: list[Statement] = [self._reaches(rule, self.problem.support_threshold)]
        if family != "itemsets":
            needs.append(self._confident(rule, confidence))
        if family == "general-rules":
            above = rule.generalisations() if among is None else filter(rule.specialises, among)
            needs += (~self._confident(shorter, confidence) for shorter in above if shorter.body)
        return needs

    def _body_can_be_mined(self, rule: CodedPattern) -> bool:
        body, head = rule
        is_short = self.problem.max_length is None or len(body) <= self.problem.max_length
        return bool(body) and is_short and body[-1] < self._body_items and set(body).isdisjoint(head)

    def _can_be_mined(self, rule: CodedPattern) -> bool:
        head_items = range(self._body_items if isinstance(self.table, Table) else 0, self.table.used_items)
        lengths = [0] if self.problem.patterns == "itemsets" else range(1, self.problem.max_consequent + 1)
        head_fits = len(rule.head) in lengths and all(item in head_items for item in rule.head)
        return head_fits and self._body_can_be_mined(rule)

    def _interesting_in_table(self, rule: CodedPattern) -> bool:
        table = self.table
        support = int(table.counts[holders(table, union(*rule))].sum())
        if support < self.problem.support_threshold.at(table.rows):
            return False
        matches = int(table.counts[holders(table, rule.body)].sum()) if rule.head else support
        return support >= self.problem.min_confidence * matches

    def _reaches(self, rule: CodedPattern, threshold: Threshold) -> Linear:
        """The rule's support reaches the threshold. For the mining threshold's share, that is P >= m."""
        if not threshold.is_share:
            return Linear(rule, 1, 0, 0, 0, min(int(threshold.amount), self.table.rows + 1))
        share = self._ratio(Fraction(threshold.amount))
        mined_at = self.problem.support_threshold
        if self._version > 1 and mined_at.is_share and share == self._ratio(Fraction(mined_at.amount)):
            return Linear(rule, 1, 0, 0, -1, 0)
        return Linear(rule, share.denominator, 0, -share.numerator, 0, 0)

    def _confident(self, rule: CodedPattern, confidence: Fraction) -> Linear:
        part, whole = self._ratio(confidence).as_integer_ratio()
        return Linear(rule, whole - part, -part, 0, 0, 0)

    def _ratio(self, share: Fraction) -> Fraction:
        """The least ratio of two row counts that reaches `share`. A ratio reaches both, or neither."""
        rows = self.table.rows
        if (nearest := share.limit_denominator(rows)) >= share:
            return nearest
        # The next such ratio above a/b is the c/d with b c - a d = 1 that has the largest d.
        a, b = nearest.as_integer_ratio()
        d = rows - (rows + pow(a, -1, b)) % b
        return Fraction((1 + a * d) // b, d)
