"""The table of settings. The instance file's keys, the flags, the reports and the hash all follow from it.

`--help` reads it, so it imports nothing slow.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from rulehide.base.errors import require_choice
from rulehide.base.thresholds import (
    read_crowd,
    read_max_removed,
    read_share,
    read_support,
    read_truth,
    read_weight,
    read_whole,
)

MISSING_POLICIES = ("no-item", "drop-row", "value")
TOTALS_POLICIES = ("auto", "ask", "drop", "keep")
SUPPORT_BASES = ("released", "original")
SCOPES = ("any", "supporting")
HIDING_WAYS = ("support", "either", "confidence", "both")
LAYOUTS = ("table", "baskets", "pairs", "flags")
CLASS_FAMILIES = ("general-rules", "class-rules")
FAMILIES = (*CLASS_FAMILIES, "itemsets", "rules")
EDITS = ("rows", "items")


class Kind(NamedTuple):
    """The values that a key of a TOML file may have. With `is_list`, one value stands for a list of one."""

    description: str
    accepts: Callable[[Any], bool]
    is_list: bool = False


def one_of(*types: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in types


def list_of(*types: type) -> Callable[[Any], bool]:
    return lambda value: all(map(one_of(*types), value if isinstance(value, list) else [value]))


def table_of(accepts: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(accepts, value.values()))


TEXT = Kind("text in quotes", one_of(str))
NAME = Kind("a name in quotes", one_of(str, int))
NUMBER = Kind("a number", one_of(int, float, str))
TRUTH = Kind("true or false", one_of(bool))
TEXTS = Kind('a list of texts, such as ["a", "b"]', list_of(str), is_list=True)
RULES = Kind('a list of texts, such as ["a=1 -> c=x"]', list_of(str), is_list=True)
ROWS = Kind("a list of row numbers", list_of(int), is_list=True)
LIMITS = Kind("a list of tables, each headed [[hiding.limits]]", list_of(dict), is_list=True)
BINS = Kind("a table of cut points or bin counts, such as age = [30, 60]", table_of(list_of(int, float, str)))
WEIGHTS = Kind('a table such as "a=1 -> c=x" = 2', table_of(NUMBER.accepts))


class Setting(NamedTuple):
    name: str
    """The Python argument. `Problem` or `read_sheet` gives its default."""
    group: Literal["reader", "columns", "mining", "hiding", "cost"]
    kind: Kind
    metavar: str
    help: str
    read: Callable[[str, Any], Any] | None = None
    """Checks a value and makes it exact. A setting that names parts of the table is resolved by `Problem`."""
    own_key: str = ""
    own_flag: str = ""

    @property
    def section(self) -> str:
        return "data" if self.group in ("reader", "columns") else self.group

    @property
    def key(self) -> str:
        return self.own_key or self.name

    @property
    def flag(self) -> str:
        return self.own_flag or f"--{self.key.replace('_', '-')}"


def _choice(name: str, group: Any, choices: tuple[str, ...], help: str) -> Setting:
    return Setting(name, group, TEXT, "|".join(choices), help, partial(require_choice, choices=choices))


SETTINGS = (
    Setting("columns", "reader", TEXTS, "NAMES", "the columns' names, for a file with no header"),
    Setting("header", "reader", TRUTH, "", "whether the first line is a header"),
    Setting("separator", "reader", TEXT, "CHAR", "what separates the cells (default: detected)"),
    Setting("encoding", "reader", TEXT, "NAME", "the text encoding, such as cp1252 (default: detected)"),
    Setting("worksheet", "reader", NAME, "NAME", "the worksheet to read, in a workbook"),
    _choice(
        "layout",
        "columns",
        LAYOUTS,
        "a table (default); or transactions, with a line for each basket, a line for each item sold (pairs), "
        "or a column for each item (flags)",
    ),
    Setting("id_columns", "columns", TEXTS, "NAMES", "the columns that name a transaction", own_key="id"),
    Setting("item_column", "columns", NAME, "NAME", "the column that holds the items", own_key="item"),
    Setting(
        "quantity",
        "columns",
        NAME,
        "NAME",
        "in pairs, the column of quantities; a line with 0 or less is a return (default: found by its name)",
    ),
    Setting(
        "class_column",
        "columns",
        NAME,
        "NAME",
        "the column that rules predict (default: that of the sensitive rules, or else the last)",
        own_key="class",
    ),
    Setting("ignore", "columns", TEXTS, "NAMES", "columns to release as they are, but never use in a rule"),
    Setting("drop", "columns", TEXTS, "NAMES", "columns to neither use nor release"),
    Setting(
        "bins",
        "columns",
        BINS,
        "NAME=BINS",
        "cut a column of numbers into ranges: age=4 for four ranges, age=30,50 for two cut points, or "
        "'age=40,' for one; repeatable",
    ),
    _choice(
        "missing",
        "columns",
        MISSING_POLICIES,
        "a missing cell matches no condition (no-item, the default), sets its row aside, or is a value",
    ),
    Setting(
        "missing_values",
        "columns",
        TEXTS,
        "TEXTS",
        "the texts that mark a missing cell (default: an empty cell, and ?)",
    ),
    _choice(
        "totals",
        "columns",
        TOTALS_POLICIES,
        "a row that looks like totals is set aside if that is sure (auto, the default), stops the release "
        "(ask), is always set aside (drop), or is data (keep)",
    ),
    _choice(
        "patterns",
        "mining",
        FAMILIES,
        "the shortest class rules (the default on a table), all class rules, frequent itemsets, or "
        "association rules",
    ),
    Setting(
        "min_support",
        "mining",
        NUMBER,
        "N",
        "the fewest rows that must hold a pattern for it to be mined: a count (93) or a share (0.4 or 40%)",
        read_support,
    ),
    Setting(
        "min_confidence",
        "mining",
        NUMBER,
        "SHARE",
        "how often a rule must be right for it to be mined (0.8 or 80%)",
        read_share,
    ),
    _choice(
        "support_of",
        "mining",
        SUPPORT_BASES,
        "whether a share as --min-support is of the release (default) or of the original data",
    ),
    Setting(
        "max_length",
        "mining",
        NUMBER,
        "N",
        "the most items in an itemset, or before the arrow of a rule (default: no limit)",
        partial(read_whole, least=1),
    ),
    Setting(
        "max_consequent",
        "mining",
        NUMBER,
        "N",
        "the most items after the arrow of an association rule (default: 1)",
        partial(read_whole, least=1),
    ),
    Setting(
        "sensitive",
        "hiding",
        RULES,
        "RULE",
        "a sensitive pattern, as 'a=1 & b=2 -> c=x', '{a, b}' or '{a, b} => {c}'; repeatable",
        own_key="rules",
        own_flag="--hide",
    ),
    _choice("remove", "hiding", EDITS, "remove whole rows (default), or items from transactions"),
    Setting("may_empty", "hiding", TRUTH, "", "let a transaction lose all its items", read_truth),
    _choice(
        "scope", "hiding", SCOPES, "any row may go (default), or only one that holds a sensitive pattern"
    ),
    Setting(
        "max_removed",
        "hiding",
        NUMBER,
        "N",
        "the budget, which is the most rows or items that may go: a count, a share or all. By default, "
        "where the support is a share of the release, solve removes at most a quarter if that is enough",
        read_max_removed,
    ),
    Setting(
        "hide_below",
        "hiding",
        NUMBER,
        "N",
        "push the sensitive patterns below this support, to leave a margin",
        read_support,
    ),
    Setting(
        "thresholds",
        "hiding",
        WEIGHTS,
        "PATTERN N",
        "a sensitive pattern, and its own support threshold; repeatable",
        own_flag="--threshold",
    ),
    Setting(
        "hide_among",
        "hiding",
        NUMBER,
        "K",
        "leave each sensitive pattern among K others under the threshold, so that it does not stand out: "
        "a number such as 10, or none",
        read_crowd,
    ),
    _choice(
        "hide_by",
        "hiding",
        HIDING_WAYS,
        "what must fall below its threshold for a rule to be hidden (default: support)",
    ),
    Setting(
        "hide_confidence_below",
        "hiding",
        NUMBER,
        "SHARE",
        "push the sensitive rules below this confidence, where --hide-by uses the confidence",
        read_share,
    ),
    Setting(
        "hide_longer",
        "hiding",
        TRUTH,
        "",
        "also hide each longer form of a sensitive pattern, and do not count it as lost",
        read_truth,
    ),
    Setting(
        "hide_similar",
        "hiding",
        NUMBER,
        "SHARE",
        "also hide each mined pattern that holds in nearly the same rows as a sensitive one: an overlap of "
        "at least this, such as 0.8",
        read_share,
    ),
    Setting(
        "keep_rules",
        "hiding",
        RULES,
        "RULE",
        "a pattern that must still be mined; repeatable",
        own_flag="--keep-rule",
    ),
    Setting("keep_rows", "hiding", ROWS, "ROWS", "rows that must stay: 3,17,20 or a file"),
    Setting(
        "max_drift",
        "hiding",
        NUMBER,
        "SHARE",
        "how far any value's share of the rows may move, such as 2%",
        read_share,
    ),
    Setting(
        "drift_columns",
        "hiding",
        TEXTS,
        "NAMES",
        "what --max-drift covers (default: the class and the columns that rules use)",
    ),
    Setting(
        "limits",
        "hiding",
        LIMITS,
        "KEY=VALUE",
        "protect a group of rows, as in each=region max_removed=5%, or 'where=a=1 & b=2' min_share=3%; "
        "repeatable",
        own_flag="--limit",
    ),
    Setting(
        "lost_weight",
        "cost",
        NUMBER,
        "W",
        "the cost of each pattern that can no longer be mined (default: 1)",
        read_weight,
    ),
    Setting(
        "ghost_weight",
        "cost",
        NUMBER,
        "W",
        "the cost of each ghost, a pattern that is mined only from the release (default: 1)",
        read_weight,
    ),
    Setting(
        "disclosed_weight",
        "cost",
        NUMBER,
        "W",
        "let a sensitive pattern stay, at this cost each (default: all must be hidden)",
        read_weight,
    ),
    Setting(
        "rule_weights",
        "cost",
        WEIGHTS,
        "RULE W",
        "the cost of one pattern, if it is lost or a ghost; repeatable",
        own_key="rules",
        own_flag="--rule-weight",
    ),
)


def settings_in(*groups: str) -> tuple[Setting, ...]:
    return tuple(setting for setting in SETTINGS if setting.group in groups)


PROBLEM_SETTINGS = settings_in("mining", "hiding", "cost")
"""Those that do not describe the table."""
