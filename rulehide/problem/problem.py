"""A validated hiding problem."""

from __future__ import annotations

import copy
import math
import reprlib
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from fractions import Fraction
from functools import cached_property
from inspect import signature
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.errors import InputError, nearest
from rulehide.base.settings import PROBLEM_SETTINGS, settings_in
from rulehide.base.thresholds import (
    NO_BUDGET,
    Amount,
    Mining,
    Number,
    Threshold,
    lowest,
    read_support,
    read_weight,
)
from rulehide.base.wording import errors_for_python
from rulehide.data.data import Encoding
from rulehide.data.encoding import listed, split_by
from rulehide.data.layouts import kept_lines, layout_of
from rulehide.data.patterns import ComparedRule, MinedRule, Pattern, RuleSet
from rulehide.data.python_forms import in_own_form
from rulehide.data.table import Table
from rulehide.data.transactions import Transactions
from rulehide.notation.arguments import keyed_patterns, listed_rules, one_pattern, with_thresholds_apart
from rulehide.notation.groups import ConditionReader
from rulehide.notation.items import Items
from rulehide.notation.pattern_text import resolve_pattern
from rulehide.notation.rule_text import resolve_rule
from rulehide.problem.crowds import Crowd, Shape, drawn_thresholds, shape_of
from rulehide.problem.fingerprint import fingerprint
from rulehide.problem.limits import GroupLimit, Limit, expand, resolve_limits
from rulehide.problem.literals import literal
from rulehide.problem.sources import Dataset, Source, as_data, encoded_again

if TYPE_CHECKING:
    import pandas as pd

RuleLike = str | Pattern | MinedRule | ComparedRule | Set[Any]

MAX_WEIGHT_UNITS = 10**6
_HASHED_BY_MEANING = (
    "min_support support_of hide_below hide_by min_confidence max_length sensitive scope max_removed "
    "lost_weight ghost_weight rule_weights keep_rules keep_rows max_drift drift_columns limits patterns "
    "thresholds hide_among"
)
"""Two ways to write one of these give one hash. Any other setting is hashed as text, where it is given."""


class Problem:
    """The data, the thresholds at which the recipient will mine it, and what must be hidden.

    The arguments are the settings of an instance file. Most problems need only `data`, `min_support` and
    `sensitive`, and for rules `min_confidence`. A count is an int. A share is a float, or a text such as
    "5%".

    Args:
        data: A pandas DataFrame, an Arrow table such as polars', or a list of baskets. It is copied.
        min_support: The recipient's support threshold: a count of rows, or a share.
        min_confidence: The recipient's confidence threshold, a share. Itemsets have none.
        sensitive: The patterns to hide: texts, sets of items, patterns that `mine` gave, or a DataFrame of
            patterns. A dict gives each pattern its own threshold.
        class_column: The column that class rules predict. The default is the one that the sensitive rules
            predict, or else the last that is not ignored or dropped.
        support_of: Whether a share as `min_support` is of the "released" data or of the "original".
        max_length: The most items in an itemset, or on the left side of a rule.
        scope: Whether "any" row may be removed, or only a row "supporting" a sensitive pattern.
        max_removed: The budget: the most rows or items that may be removed, as a count, a share or "all".
            Without it, `solve` uses the default budget.
        lost_weight: The cost of each lost pattern.
        ghost_weight: The cost of each ghost.
        rule_weights: A dict that gives some patterns their own cost.
        keep_rules: Patterns that must be mined from the release, given like `sensitive`.
        keep_rows: Rows that must stay: numbers from 1, a pandas Index or a boolean mask.
        hide_below: A lower support threshold, which the sensitive patterns must fall below.
        hide_by: What must fall below its threshold: "support", "confidence", "either" or "both".
        hide_confidence_below: A lower confidence threshold, which the sensitive rules must fall below.
        hide_longer: Also hide each longer form of a sensitive pattern, and do not count it as lost.
        max_drift: How far the share of any value or item may move.
        drift_columns: The columns or items that `max_drift` covers. The default is the class, and every
            column that rules use.
        limits: A `Limit` on a group of rows, or several.
        ignore: Columns that are released as they are, but never used in a pattern.
        drop: Columns that are neither used nor released.
        missing: What a missing cell does: "no-item" matches no condition, "drop-row" sets its row aside, and
            "value" is a value like any other.
        missing_values: The texts that mark a missing cell.
        bins: For each numeric column, a list of cut points or a number of equal-frequency bins.
        layout: "table", or for transactions "baskets", "pairs" or "flags". The default is "baskets" for a
            list, and "table" for a DataFrame.
        id_columns: The columns that name a transaction.
        item_column: The column that holds a transaction's items.
        patterns: What the recipient mines: "general-rules", "class-rules", "itemsets" or "rules". The default
            is general rules on a table. On transactions it is rules with `min_confidence`, and else itemsets.
        max_consequent: The most items on the right side of an association rule.
        remove: "rows", or for transactions "items".
        hide_similar: Also hide each mined pattern whose supporters overlap a sensitive one's by this share.
        totals: What becomes of a row that may hold totals: "auto", "ask", "drop" or "keep".
        quantity: In pairs, the column that marks a return by a quantity that is negative or 0. By default it
            is found by its name, and "" means none.
        may_empty: Let a transaction lose all its items.
        thresholds: A dict that makes each of its patterns sensitive, with a support threshold of its own.
        hide_among: Leave each sensitive pattern among so many others under the threshold.
        disclosed_weight: Let a sensitive pattern stay, at this cost.

    Attributes:
        sensitive (tuple): The patterns to hide, with those that `hide_similar` adds. Each is a `Rule`, an
            `Itemset` or an `AssociationRule`.
        support_threshold: Its `at(rows)` gives the threshold as a count, in a release of so many rows.
        sha256 (str): A hash of the data's values and the settings. Solutions and certificates carry it.

    Raises:
        InputError: The data or a setting is wrong, or past a limit of size.

    Warns:
        UserWarning: Some rows are set aside, such as a row of totals or one with no class.
    """

    # The table of settings reads these.
    patterns: str
    min_support: Amount
    min_confidence: Fraction
    """0 for itemsets."""
    max_consequent: int
    remove: str
    may_empty: bool
    hide_similar: Fraction | None
    support_of: str
    max_length: int | None
    scope: str
    max_removed: Amount | None
    """None if it is "all", or is not given."""
    hide_below: Amount | None
    hide_among: int | None
    hide_by: str
    hide_confidence_below: Fraction | None
    hide_longer: bool
    max_drift: Fraction | None
    lost_weight: Fraction
    ghost_weight: Fraction
    disclosed_weight: Fraction | None
    """None if every sensitive pattern must be hidden."""

    @errors_for_python()
    def __init__(
        self,
        data: Source,
        *,
        min_support: Number,
        min_confidence: Number | None = None,
        sensitive: RuleLike | Iterable[RuleLike] | Mapping[Any, Number] | pd.DataFrame = (),
        class_column: str | None = None,
        support_of: str = "released",
        max_length: int | None = None,
        scope: str = "any",
        max_removed: Number | None = None,
        lost_weight: Number = 1,
        ghost_weight: Number = 1,
        rule_weights: Mapping[Any, Number] | None = None,
        keep_rules: RuleLike | Iterable[RuleLike] | pd.DataFrame = (),
        keep_rows: Iterable[int] | pd.Index | pd.Series = (),
        hide_below: Number | None = None,
        hide_by: str = "support",
        hide_confidence_below: Number | None = None,
        hide_longer: bool = False,
        max_drift: Number | None = None,
        drift_columns: str | Sequence[str] | None = None,
        limits: Limit | Iterable[Limit | Mapping[str, Any]] = (),
        ignore: Sequence[str] = (),
        drop: Sequence[str] = (),
        missing: str = "no-item",
        missing_values: Sequence[str] = ("", "?"),
        bins: Mapping[str, int | Sequence[Number]] | None = None,
        layout: str | None = None,
        id_columns: str | Sequence[str] = (),
        item_column: str | None = None,
        patterns: str | None = None,
        max_consequent: int = 1,
        remove: str = "rows",
        hide_similar: Number | None = None,
        totals: str = "auto",
        quantity: str | None = None,
        may_empty: bool = False,
        thresholds: Mapping[Any, Number] | None = None,
        hide_among: Number | None = None,
        disclosed_weight: Number | None = None,
    ) -> None:
        arguments = with_thresholds_apart(locals())
        for setting in PROBLEM_SETTINGS:
            if setting.read is not None:
                value = arguments[setting.name]
                is_unset = value is None and DEFAULTS[setting.name] is None
                setattr(self, setting.name, None if is_unset else setting.read(setting.name, value))
        self._is_budget_given = max_removed is not None
        self._stated: Problem | None = None
        given_thresholds = keyed_patterns("thresholds", arguments["thresholds"])
        hidden = [*listed_rules(arguments["sensitive"]), *(rule for rule, _ in given_thresholds)]
        encoding = {setting.name: arguments[setting.name] for setting in settings_in("columns")}
        encoding["bins"] = {} if bins is None else bins
        if isinstance(data, Dataset):
            given = {name: value for name, value in encoding.items() if arguments[name] is not DEFAULTS[name]}
            data = encoded_again(data, given, self.patterns) if given else data
        table = as_data(data, Encoding(**encoding), hidden, self.patterns)
        self.patterns = self.patterns or layout_of(table.encoding).default_family(min_confidence is not None)
        self._check_family(table, min_confidence is not None)
        self.min_confidence = self.min_confidence or Fraction(0)
        self.drift_columns = None if drift_columns is None else _column_names(drift_columns, table)
        self.limits = resolve_limits(limits, table)
        drifting = self.drift_columns or [column.name for column in table.used_columns]
        drifting = [] if self.max_drift is None else drifting
        self.table: Dataset = split_by(
            table, [*drifting, *(c for limit in self.limits for c in limit.columns)]
        )
        self.group_limits: tuple[GroupLimit, ...] = expand(self.table, self.limits, self.max_drift, drifting)
        self.named = self._resolved(hidden)
        """The sensitive patterns that the user named."""
        self.similar = self._similar()
        """The patterns that `hide_similar` adds, each with the named ones that bring it in."""
        self.sensitive = (*self.named, *self.similar)
        self.must_hide = self.sensitive if self.disclosed_weight is None else ()
        self.thresholds = self._thresholds(given_thresholds)
        self.keep_rules = self._resolved(listed_rules(keep_rules))
        self.keep_rows = self._rows_to_keep(keep_rows)
        self.rule_weights = self._rule_weights(rule_weights)
        self._check_consistency()
        self.crowds = self._crowds()
        self.own_thresholds = self._own_thresholds()
        """For each sensitive pattern to which `hiding_thresholds` do not apply, those that do."""
        if table.sheet.given is not None and not isinstance(data, Dataset):
            for warning in _rows_set_aside(table):
                warnings.warn(warning, stacklevel=3)

    @errors_for_python()
    def replace(self, **changes: Any) -> Problem:
        """Makes a problem with the same data and other settings.

        Args:
            **changes: Any arguments of `Problem` but `data`.

        Returns:
            A new `Problem`.

        Raises:
            InputError: A setting is wrong, or says how to read a file, as `separator` does.
        """
        for name in changes.keys() - (DEFAULTS.keys() - {"data"}):
            if name in (setting.name for setting in settings_in("reader")):
                raise InputError(f"{name} says how to read a file, so give it to read_instance.")
            raise InputError(f"There is no setting {name!r}. {nearest(name, DEFAULTS)}")
        table, settings = self.table, {**self.settings, **with_thresholds_apart(changes)}
        if columns := {s.name: settings.pop(s.name) for s in settings_in("columns") if s.name in changes}:
            columns |= {"bins": {}} if columns.get("bins", ()) is None else {}
            table = encoded_again(table, columns, settings["patterns"])
        changed = Problem(table, **settings)
        is_priced_alike = (changed.disclosed_weight is None) == (self.disclosed_weight is None)
        if changed.sensitive == self.sensitive and is_priced_alike:
            changed.must_hide = self.must_hide
        return changed

    def requiring(self, rules: Iterable[Pattern]) -> Problem:
        """A copy that must hide only these sensitive rules. The scope and the cost still go by them all."""
        wanted, narrowed = set(rules), copy.copy(self)
        if unknown := wanted - self._sensitive_set:
            raise InputError(f"{min(map(str, unknown))} is not a sensitive rule.")
        narrowed.must_hide = tuple(rule for rule in self.sensitive if rule in wanted)
        vars(narrowed).pop("sha256", None)
        return narrowed

    def within(self, budget: int) -> Problem:
        """A copy that may remove only so much. The budget belongs to an answer, so the hash is the same."""
        narrowed = copy.copy(self)
        narrowed.max_removed = narrowed.budget = min(budget, self.budget)
        narrowed._is_budget_given = True
        narrowed._stated = self.as_stated
        return narrowed

    @property
    def as_stated(self) -> Problem:
        """The problem without the budget that `within` gave it."""
        return self._stated or self

    @errors_for_python()
    def supporters(self, rule: RuleLike) -> Ints:
        """Finds the rows that hold a whole pattern.

        Args:
            rule: One pattern, given as for `sensitive`.

        Returns:
            A numpy array of row numbers from 1, ascending.

        Raises:
            InputError: The pattern cannot be read, or names something that the data lacks.
        """
        table = self.table
        supporting = table.supporting(table.code(self._resolved([one_pattern(rule)])[0]))
        return table.row_numbers[supporting[table.distinct_of_row]]

    def to_frame(self) -> Any:
        """Gives the data, without the dropped columns and the rows that are set aside.

        Returns:
            A DataFrame, or baskets in the form that was given. A file's cells are text, indexed by row
            number.
        """
        return in_own_form(self.table, kept_lines(self.table))

    def baskets(self) -> list[set[str]]:
        """Gives each row as a set of items. A table's items read `column=value`.

        Returns:
            A list of new sets of texts, in the order of the rows.
        """
        table = self.table
        distinct = [list(map(table.item_text, items)) for items in table.holdings.tolist()]
        return [set(distinct[at]) for at in table.distinct_of_row.tolist()]

    def is_exempt(self, rule: Pattern) -> bool:
        """Whether the rule never counts as lost or as a ghost."""
        return rule in self._sensitive_set or (self.hide_longer and self.specialises_sensitive(rule))

    def specialises_sensitive(self, rule: Pattern) -> bool:
        return any(self._sensitive_index.generalising(rule))

    @cached_property
    def _sensitive_set(self) -> frozenset[Pattern]:
        return frozenset(self.sensitive)

    @cached_property
    def _sensitive_index(self) -> RuleSet:
        return RuleSet(self.sensitive)

    @property
    def hiding_confidence(self) -> Fraction:
        """A rule hidden by confidence is below this."""
        return self.min_confidence if self.hide_confidence_below is None else self.hide_confidence_below

    @property
    def settings(self) -> dict[str, Any]:
        """Every argument but those that describe the table."""
        has_confidence = self.patterns != "itemsets"
        is_lifted = self._is_budget_given and self.max_removed is None
        return {setting.name: getattr(self, setting.name) for setting in PROBLEM_SETTINGS} | {
            "max_removed": NO_BUDGET if is_lifted else self.max_removed,
            "sensitive": self.named,
            "min_confidence": self.min_confidence if has_confidence else None,
            "patterns": None
            if self.patterns == layout_of(self.table.encoding).default_family(has_confidence)
            else self.patterns,
        }

    @property
    def given_settings(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return {name: value for name, value in self.settings.items() if value not in ({}, DEFAULTS.get(name))}

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments that state this problem again, given its sheet. Defaults are left out."""
        table = self.table
        grouping = {name: bins for name, bins in table.dropped_bins.items() if name in table.column_index}
        encoding = {**vars(table.given_encoding), "bins": {**table.encoding.bins, **grouping} or None}
        encoding["layout"] = None if table.is_table else table.encoding.layout
        given = {name: value for name, value in encoding.items() if value != DEFAULTS.get(name)}
        return given | self.given_settings

    @property
    def mining(self) -> Mining:
        return Mining(self.patterns, self.min_confidence, self.max_length, self.max_consequent)

    @cached_property
    def support_threshold(self) -> Threshold:
        return self._threshold(self.min_support)

    @cached_property
    def hiding_thresholds(self) -> tuple[Threshold, ...]:
        """A rule hidden by support is below every one of these, unless it has its own."""
        if self.hide_below is None:
            return (self.support_threshold,)
        lower = self._threshold(self.hide_below)
        # A count and a share can cross as the release shrinks, so then both apply.
        return (
            (lower,) if lower.is_share == self.support_threshold.is_share else (lower, self.support_threshold)
        )

    def thresholds_of(self, rule: Pattern) -> tuple[Threshold, ...]:
        """A sensitive pattern that is hidden by support is below every one of these."""
        return self.own_thresholds.get(rule, self.hiding_thresholds)

    def hiding_count(self, rule: Pattern, rows: int) -> int:
        """Gives the support that a sensitive pattern must fall below.

        Args:
            rule: A pattern of `Problem.sensitive`.
            rows: The number of rows in the release, since a threshold may be a share of it.

        Returns:
            A count of rows.
        """
        return min(threshold.at(rows) for threshold in self.thresholds_of(rule))

    @cached_property
    def budget(self) -> int:
        """The most rows, or items, that may go. One always stays."""
        most = max(0, self.size - 1)
        if self.max_removed is None:
            return most
        share = isinstance(self.max_removed, Fraction)
        return min(most, math.floor(self.max_removed * (self.size if share else 1)))

    @property
    def default_budgets(self) -> tuple[int, ...]:
        """Those that `solve` tries in turn, if any: a quarter of the rows, a half, three quarters, and all.

        Where the threshold shrinks with the release, the cheapest release can be a small, distorted rest.
        """
        if self._is_budget_given or not self.support_threshold.is_share:
            return ()
        return tuple(dict.fromkeys((*(self.size * quarters // 4 for quarters in (1, 2, 3)), self.budget)))

    @cached_property
    def size(self) -> int:
        """How many D has of what is removed: rows, or items."""
        table = self.table
        return table.rows if self.remove == "rows" else int(table.counts @ table.holdings.sizes)

    @property
    def items_kept(self) -> int:
        """The fewest items that a transaction keeps, if it loses any."""
        return 0 if self.may_empty else 1

    @cached_property
    def cost_unit(self) -> Fraction:
        """The largest number of which every weight, and so every cost, is a whole multiple."""
        weights = self._weights()
        numerator = math.gcd(*(weight.numerator for weight in weights))
        return Fraction(numerator or 1, math.lcm(*(weight.denominator for weight in weights)))

    @cached_property
    def sha256(self) -> str:
        """Covers the table's values and the problem, but no path or line ending."""
        optional = {
            "patterns": None if self.patterns == "general-rules" else self.patterns,
            "limits": [group.hashed for group in self.group_limits if group.hashed],
            "need_not_hide": sorted(rule.text for rule in set(self.sensitive) - set(self.must_hide)),
            "hide_among": self.crowds and self.hide_among,
            "thresholds": {rule.text: list(map(str, own)) for rule, own in self.own_thresholds.items()},
            **{
                n: str(value)
                for n, value in self.given_settings.items()
                if n not in _HASHED_BY_MEANING.split()
            },
        }
        description = {
            "support": str(self.support_threshold),
            "hiding": [str(threshold) for threshold in self.hiding_thresholds],
            "hide_by": self.hide_by,
            "confidence": str(self.min_confidence),
            "max_length": self.max_length,
            "sensitive": sorted(rule.text for rule in self.sensitive),
            "scope": self.scope,
            "budget": self.as_stated.budget,
            "weights": [str(self.lost_weight), str(self.ghost_weight)],
            "rule_weights": {rule.text: str(weight) for rule, weight in self.rule_weights.items()},
            "keep_rules": sorted(rule.text for rule in self.keep_rules),
            "keep_rows": self.keep_rows,
            **{name: value for name, value in optional.items() if value},
        }
        return fingerprint(description, self.table)

    def __repr__(self) -> str:
        brief, table = reprlib.Repr(), self.table
        brief.maxstring, brief.maxlist, brief.maxdict = 120, 3, 3
        aside = f" ({table.rows_set_aside:,} more set aside)" if table.rows_set_aside else ""
        lines = "".join(f"\n  {name}={brief.repr(literal(value))}" for name, value in self.arguments.items())
        sizes = f"rows: {table.rows:,}{aside}, attributes: {len(table.attributes):,}"
        if not table.is_table:
            sizes = f"transactions: {table.rows:,}, items: {table.used_items:,}"
        return f"<Problem with {sizes}, sensitive rules: {len(self.sensitive):,}{lines}>"

    def _threshold(self, amount: Amount) -> Threshold:
        threshold = Threshold(amount)
        is_fixed = self.support_of == "original" or self.remove == "items"
        return Threshold(threshold.at(self.table.rows)) if is_fixed else threshold

    def _weights(self) -> list[Fraction]:
        disclosed = self.disclosed_weight or Fraction(0)
        return [self.lost_weight, self.ghost_weight, disclosed, *self.rule_weights.values()]

    def _resolved(self, rules: Sequence[Any]) -> tuple[Pattern, ...]:
        table = self.table
        if isinstance(table, Table):
            return tuple(dict.fromkeys(resolve_rule(rule, table) for rule in rules))
        return tuple(dict.fromkeys(resolve_pattern(rule, self._items, self.patterns) for rule in rules))

    @cached_property
    def _items(self) -> Items:
        return Items(cast(Transactions, self.table).item_names, self.table.sheet.origin.item_labels)

    def _similar(self) -> dict[Pattern, set[Pattern]]:
        """It takes the miner, so the verifier finds these again with its own."""
        if self.hide_similar is None or not self.named:
            return {}
        from rulehide.mining import similar

        table = self.table
        support, named = self.support_threshold.at(table.rows), tuple(map(table.code, self.named))
        found = similar.similar_patterns(table, self.mining, support, named, self.hide_similar)
        return {table.name(rule): set(map(table.name, secrets)) for rule, secrets in found.items()}

    def _crowds(self) -> dict[Shape, Crowd]:
        """It takes the miner too, and the verifier confirms it. Confidence alone has no support to draw."""
        if self.hide_among is None or self.hide_by == "confidence":
            return {}
        from rulehide.mining import peers

        table, coded = self.table, [self.table.code(rule) for rule in self.sensitive]
        example = dict(zip(map(shape_of, self.sensitive), coded, strict=True))
        crowds = {}
        for shape, secrets in Counter(map(shape_of, self.sensitive)).items():
            wanted = self.hide_among * secrets
            search = peers.PeerSearch(table, example[shape], coded, self.min_confidence)
            crowds[shape] = Crowd(
                wanted, search.highest_supports(self.support_threshold.at(table.rows), wanted)
            )
        return crowds

    def _thresholds(self, given: list[tuple[str | Pattern, Number]]) -> dict[Pattern, Amount]:
        thresholds: dict[Pattern, Amount] = {}
        for spelling, number in given:
            rule = self._resolved([spelling])[0]
            amount = read_support(f"The threshold of {rule}", number)
            if str(Threshold(thresholds.setdefault(rule, amount))) != str(Threshold(amount)):
                raise InputError(f"{rule} is given two thresholds, under two spellings. Give it one.")
        return thresholds

    def _own_thresholds(self) -> dict[Pattern, tuple[Threshold, ...]]:
        """A pattern is held below the lowest of what it is given, what it draws, and what it inherits."""
        if not self.thresholds and not self.crowds:
            return {}
        own = {rule: [] if rule in self.similar else list(self.hiding_thresholds) for rule in self.sensitive}
        for rule, amount in self.thresholds.items():
            own[rule] = [self._threshold(amount), self.support_threshold]
        if self.crowds:
            for rule, drawn in drawn_thresholds(
                self.table, self.sensitive, self.crowds, self.support_threshold
            ):
                own[rule].append(drawn)
        for rule, secrets in self.similar.items():
            own[rule] += [threshold for secret in secrets for threshold in own[secret]]
        usual = list(map(str, lowest(self.hiding_thresholds)))
        return {rule: lowest(some) for rule, some in own.items() if list(map(str, lowest(some))) != usual}

    def _rule_weights(self, weights: Mapping[Any, Number] | None) -> dict[Pattern, Fraction]:
        return {
            self._resolved([rule])[0]: read_weight(f"The weight of {rule}", weight)
            for rule, weight in keyed_patterns("rule_weights", weights)
        }

    def _rows_to_keep(self, rows: Iterable[int]) -> tuple[int, ...]:
        wanted = self.table.numbers_of(rows)
        found = self.table.row_numbers[self.table.positions(wanted)]
        if (set_aside := wanted[~np.isin(wanted, found, kind="table")]).size:
            raise InputError(f"Row {set_aside.min()} cannot be kept: it is set aside.")
        return tuple(found.tolist())

    def _check_family(self, table: Dataset, has_confidence: bool) -> None:
        family, layout = self.patterns, layout_of(table.encoding)
        if family not in layout.families:
            raise InputError(f"{family} need a table with a class. Transactions have itemsets or rules.")
        if family == "itemsets" and has_confidence:
            raise InputError('Itemsets take no min_confidence. Leave it out, or set patterns to "rules".')
        if family != "itemsets" and not has_confidence:
            raise InputError('min_confidence is not given. Only patterns = "itemsets" needs none.')
        if family == "itemsets" and self.hide_by != "support":
            raise InputError(f'An itemset has no confidence, so hide_by cannot be "{self.hide_by}".')
        if family != "rules" and self.max_consequent != 1:
            raise InputError(f'max_consequent applies only to patterns = "rules", and not to {family}.')
        if self.remove not in layout.removable:
            raise InputError(
                'remove = "items" is for transactions, and not for a table, where a blank cell would point '
                "at the secret. Remove rows, or name the data's layout."
            )

    def _check_consistency(self) -> None:
        rows = self.table.rows
        mining = self.support_threshold
        lowered = {f"The threshold of {rule}": self._threshold(own) for rule, own in self.thresholds.items()}
        for name, hiding in {"hide_below": self.hiding_thresholds[0], **lowered}.items():
            both_shares = hiding.is_share and mining.is_share
            if hiding.amount > mining.amount if both_shares else hiding.at(rows) > mining.at(rows):
                raise InputError(
                    f"{name} ({hiding.at(rows)} rows) is above min_support ({mining.at(rows)} rows), "
                    "so a sensitive rule could still be mined. Lower it."
                )
        is_share = isinstance(self.min_support, Fraction) and self.support_of == "released"
        if self.may_empty and (is_share or self.remove != "items"):
            raise InputError(
                'may_empty needs --remove items, and a count as min_support or support_of = "original". '
                "Most readers skip an empty line, and a share of the rest is a lower count."
            )
        if self.hide_confidence_below is not None and self.hide_by == "support":
            raise InputError(
                'hide_confidence_below applies only with --hide-by confidence, "both" or "either", since '
                "otherwise confidence hides no rule."
            )
        if (self.hide_below is not None or self.thresholds) and self.hide_by == "confidence":
            name = "A pattern's own threshold" if self.thresholds else "hide_below"
            raise InputError(
                f'{name} does not apply with hide_by = "confidence", where support hides no rule. '
                "To require both, use --hide-by both."
            )
        if self.hiding_confidence > self.min_confidence:
            raise InputError(
                f"hide_confidence_below ({float(self.hiding_confidence)}) is above min_confidence "
                f"({float(self.min_confidence)}), so a sensitive rule could still be mined. Lower it."
            )
        if max(self._weights()) / self.cost_unit > MAX_WEIGHT_UNITS:
            raise InputError(
                "The weights are too fine to compare exactly: the largest may be at most "
                f"{MAX_WEIGHT_UNITS:,} times their greatest common divisor. Round them to fewer digits."
            )


DEFAULTS = {name: argument.default for name, argument in signature(Problem).parameters.items()}


def _rows_set_aside(table: Dataset) -> Iterator[str]:
    totals = [total for total in table.totals if total.is_set_aside]
    if totals:
        yield f'{totals[0].text}, so it is set aside as a row of totals. If it is data, use totals="keep".'
    if len(table.returns):
        yield f"{len(table.returns):,} lines are returns by their quantity: not mined, and not released."
    elif (classless := table.rows_set_aside - len(totals)) > 0 and table.encoding.missing != "drop-row":
        yield (
            f"The class column {table.encoding.class_column!r} is missing in {classless:,} of "
            f"{table.sheet.rows:,} rows. Those are set aside: neither mined nor released."
        )


def _column_names(names: str | Sequence[str], table: Dataset) -> tuple[str, ...]:
    if not (wanted := ConditionReader(table).columns_or_items(listed(names))):
        raise InputError(
            "drift_columns names no column. Leave it out to cover the class and every attribute."
        )
    return wanted
