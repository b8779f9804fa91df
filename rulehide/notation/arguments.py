"""Patterns as Python holds them: texts, collections of items, and the DataFrames of miners.

What comes out is not yet resolved: its items are spelt as the caller spelt them.
"""

import ast
import re
import warnings
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from numbers import Real
from typing import Any

from rulehide.base.errors import InputError
from rulehide.data.bins import read_number
from rulehide.data.patterns import AssociationRule, ComparedRule, Itemset, MinedRule, Pattern
from rulehide.data.python_forms import from_arrow
from rulehide.data.sheet import cell_text
from rulehide.notation.items import ARROW

PATTERN_COLUMNS = (
    ("rules",),
    ("rule",),
    ("lhs", "rhs"),
    ("antecedent", "consequent"),
    ("antecedents", "consequents"),
    ("items_base", "items_add"),
    ("base_item", "append_item"),
    ("left_hand_side", "right_hand_side"),
    ("left hand side", "right hand side"),
    ("if conditions", "then class"),
    ("itemsets",),
    ("itemset",),
    ("items",),
    ("patterns",),
)
"""The columns in which miners keep their patterns. The first that a table has is used."""
MAX_LITERAL_CHARACTERS = 10_000_000

_WHOLE_PATTERN = re.compile(rf"\s*\{{|.*(?:=.*|\s(?=[^\w\s]+\s)){ARROW.pattern}", re.IGNORECASE)
_WRAPPER = re.compile(r"frozenset|set|array|(?:np|numpy)\.\w+")


def listed_rules(rules: Any) -> list[str | Pattern]:
    """One pattern, several, or the rows of a DataFrame. A set of items is one itemset."""
    if rules is None:
        return []
    if hasattr(rules := from_arrow(rules), "columns"):
        names = _columns(rules.columns)
        if names is None:
            raise InputError(
                "A DataFrame of rules needs the column 'rule', as mine(...).to_frame() has, or mlxtend's "
                "'antecedents' and 'consequents', or 'itemsets'."
            )
        rules = rules[names + ["support"] * ("support" in rules.columns)].to_dict("records")
    if _maps_patterns(rules):
        raise InputError(
            f"Give patterns as a list, and not as the dictionary {rules!r:.80}, whose values would not be "
            "used. Give a pattern's own threshold with --threshold."
        )
    is_itemset = isinstance(rules, Set) and len(rules) > 0 and all(map(_is_item, rules))
    if is_itemset or not _is_collection(rules) or _record(rules) is not None:
        return [one_pattern(rules)]
    patterns = list(map(one_pattern, rules))
    # pyfim lists rules with no body. If there is no other, they stay, and are refused.
    return [pattern for pattern in patterns if not is_default_rule(pattern)] or patterns


def with_thresholds_apart(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The same arguments of a problem, where a dictionary as `sensitive` has moved to `thresholds`."""
    sensitive, thresholds = arguments.get("sensitive"), arguments.get("thresholds")
    if not _maps_patterns(sensitive):
        return dict(arguments)
    merged = dict(keyed_patterns("sensitive", sensitive))
    for rule, threshold in keyed_patterns("thresholds", thresholds):
        if merged.setdefault(rule, threshold) != threshold:
            raise InputError(f"{rule} is given two thresholds. Give it one.")
    return {**arguments, "sensitive": (), "thresholds": merged}


def keyed_patterns(name: str, numbers: Any) -> list[tuple[str | Pattern, Any]]:
    """The entries of a setting that gives patterns a number each."""
    if numbers is not None and not hasattr(numbers, "items"):
        raise InputError(f"{name} must map rules to numbers, not be {numbers!r:.80}.")
    return [] if numbers is None else [(one_pattern(rule), number) for rule, number in numbers.items()]


def _maps_patterns(given: Any) -> bool:
    return isinstance(given, Mapping) and len(given) > 0 and _record(given) is None


def is_default_rule(pattern: object) -> bool:
    return isinstance(pattern, AssociationRule) and not pattern.body


def with_share(pattern: str | Pattern, support: object) -> str | Pattern:
    """The pattern with the support that a miner's table gives it, if that is a share."""
    share = read_number(cell_text(support))
    if isinstance(pattern, Itemset | AssociationRule) and share is not None and 0 < share < 1:
        return replace(pattern, stated_share=float(share))
    return pattern


def one_pattern(given: Any) -> str | Pattern:
    """Here any collection of items is an itemset, and a pair of collections is a rule."""
    if isinstance(given, MinedRule | ComparedRule):
        return given.rule
    if isinstance(given, str | Pattern):
        return given
    if (record := _record(given)) is not None:
        return with_share(from_cells(*record[0]), record[1])
    if not _is_collection(given) or isinstance(given, Mapping):
        raise InputError(f"A pattern must be text or a set of items, not {given!r:.80}.")
    parts = list(given)
    if not any(map(_is_collection, parts)):
        return Itemset(_items(given if isinstance(given, Set) else parts))
    shape = "".join("c" if _is_collection(part) else "n" if isinstance(part, Real) else "s" for part in parts)
    if not isinstance(given, Set):
        if re.fullmatch("cn*", shape):  # pyfim's items, then their measures
            return Itemset(_items(parts[0]))
        if re.fullmatch("ccn*", shape):
            return AssociationRule(_items(parts[0]), _items(parts[1]))
        if re.fullmatch("[sn]cn+", shape):  # pyfim puts the consequent first
            return AssociationRule(_items(parts[1]), _items(parts[:1]))
    raise InputError(f"{given!r:.80} is neither a set of items, nor a pair of them that makes a rule.")


def _items(collection: Iterable[Any]) -> tuple[str, ...]:
    """Each item as a cell would hold it, so 4103, '4103' and 4103.0 are one."""
    members = list(collection)
    items = [cell_text(member).strip() for member in members]
    if "" in items or any(_is_collection(member) or member is ... for member in members):
        raise InputError(f"{collection!r:.80} is cut short, or holds something that is no item.")
    return tuple(sorted(items) if isinstance(collection, Set) else items)


def from_cells(*cells: Any) -> str | Pattern:
    """The pattern in one cell of a table, or the rule whose sides are in two."""
    values = [(python_literal(cell) or cell) if isinstance(cell, str) else cell for cell in cells]
    values = [cell_text(value) if isinstance(value, Real | None) else value for value in values]
    if any(isinstance(value, str) and not value.strip() for value in values):
        raise InputError(f"A row of patterns has an empty cell: {list(cells)!r:.120}.")
    if len(values) == 1:
        return one_pattern(values[0])
    if all(map(_is_collection, values)):
        return AssociationRule(_items(values[0]), _items(values[1]))
    return " => ".join(str(list(_items(side))) if _is_collection(side) else str(side) for side in values)


def python_literal(text: str) -> list[Any] | None:
    """The members of a collection as `repr` writes it, or None for any other text."""
    # Bare numbers, as in {1.50}, are left as they are spelt. Python would join numpy's ['a' 'b'] into 'ab'.
    is_python = re.match(r"""\s*(?:(?:frozenset|array)\(|[\[({].*['"(\[])""", text, re.DOTALL)
    if not is_python or len(text) > MAX_LITERAL_CHARACTERS or re.search(r"""['"]\s+['"]""", text):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(_Unwrapper().visit(ast.parse(text.strip(), mode="eval")))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
    return list(value) if isinstance(value, list | tuple) else None


class _Unwrapper(ast.NodeTransformer):
    """Makes literals of frozenset({1}) and np.int64(1). Sets become tuples, to keep the written order."""

    def visit_Call(self, node: ast.Call) -> Any:
        is_wrapper = len(node.args) == 1 and _WRAPPER.fullmatch(ast.unparse(node.func))
        return self.visit(node.args[0]) if is_wrapper else node

    def visit_Set(self, node: ast.Set) -> ast.Tuple:
        return ast.Tuple([self.visit(member) for member in node.elts], ast.Load())


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _is_item(value: object) -> bool:
    if isinstance(value, str):
        return not _WHOLE_PATTERN.match(value)
    return not _is_collection(value) and not isinstance(value, Pattern | MinedRule | ComparedRule)


def _columns(names: Iterable[Any]) -> list[Any] | None:
    known = {name.strip().lower(): name for name in names if isinstance(name, str)}
    wanted = next((some for some in (*PATTERN_COLUMNS, ("text",)) if known.keys() >= set(some)), None)
    return None if wanted is None else [known[name] for name in wanted]


def _record(given: Any) -> tuple[list[Any], Any] | None:
    """The cells that hold the pattern, and its support, if this is a row: a Series, named tuple or dict."""
    row = given._asdict() if hasattr(given, "_asdict") else given
    if hasattr(given, "lhs") and not _is_collection(given):  # efficient-apriori's Rule
        row = {"lhs": given.lhs, "rhs": given.rhs}
    names = _columns(row.keys()) if hasattr(row, "keys") else None
    return None if names is None else ([row[name] for name in names], row.get("support"))
