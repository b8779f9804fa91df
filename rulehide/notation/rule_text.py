"""Reads rules from text, against a table's own names and values."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

from rulehide.base.errors import InputError
from rulehide.data.patterns import AssociationRule, Itemset, Pattern, Rule
from rulehide.data.sheet import Sheet
from rulehide.data.table import Table
from rulehide.notation.parser import MAX_PATTERN_CHARACTERS, Misshapen, Sides, UnknownItem, read_sides
from rulehide.notation.pattern_text import matched_items, naming
from rulehide.notation.rule_parser import ARROW, Obstacle, RuleParser
from rulehide.notation.words import Items, Words, in_quotes

SHAPE = "Write it as: column=value & column=value -> class=value"

_NAME_END = re.compile(r"\s*(?:[=<>!≤≥≠}]|$)")
_VALUE_END = re.compile(
    r"\)?\s+(?:&|and\s|then\s|[-=]+>|→|\(supp|#SUP|\([\d.]+/)|\s\d+\s+(?:==>|<?conf:)|,\s*[^\s,=]+=|[-=]+>\s|}|$",
    re.IGNORECASE,
)
_BEFORE_ITEM = re.compile(r"""(?:frozenset)?[({\['"]*""")

Pairs = Sequence[tuple[str, str]]


class _Vocabulary:
    """A table's words. The values of a column are indexed when a rule first names it."""

    def __init__(self, table: Table) -> None:
        self.names = Words(table.sheet.names)
        self._known = {attribute.name: attribute.values for attribute in (*table.attributes, table.classes)}
        self._typed = {
            column.name for column in table.sheet.columns if column.null == "" or column.as_written
        }
        self._values: dict[str, Words] = {}

    def values(self, name: str) -> Words:
        if name not in self._values:
            self._values[name] = Words(self._known.get(name, ()), typed=name in self._typed)
        return self._values[name]

    @cached_property
    def items(self) -> Items:
        """The conditions as miners of baskets see them."""
        return Items([f"{name}={value}" for name, values in self._known.items() for value in values])

    def pair(self, item: str) -> tuple[str, str]:
        cuts = [(item[: sign.start()], item[sign.end() :]) for sign in re.finditer("=", item)]
        pairs = [(name, value) for name, value in cuts if value in self.values(name)]
        if len(pairs) > 1:
            raise InputError(f"{item!r} may be a value of {pairs[0][0]!r} or of {pairs[1][0]!r}. {SHAPE}")
        return pairs[0]


_vocabularies: WeakKeyDictionary[Table, _Vocabulary] = WeakKeyDictionary()


def resolve_rule(rule: str | Pattern, table: Table) -> Rule:
    """The table's rule that `rule` names. An unknown name or value is an InputError."""
    if not isinstance(rule, str | Pattern):
        raise InputError(f"A rule must be text, not {rule!r}. {SHAPE}")
    if table not in _vocabularies:
        _vocabularies[table] = _Vocabulary(table)
    words = _vocabularies[table]
    with naming("Rule", rule):
        if isinstance(rule, str):
            return _parse(rule.strip(), table, words)
        if isinstance(rule, Itemset):
            raise InputError(f"it is an itemset, and those need --patterns itemsets. {SHAPE}")
        if isinstance(rule, AssociationRule):
            sides = [matched_items(side, words.items) for side in (rule.antecedent, rule.consequent)]
            return _rule_of_items(sides, table, words)
        pairs = (*rule.conditions, (rule.class_column, rule.label))
        return _rule([_exact(str(name), str(value), table, words) for name, value in pairs], table)


def predicted_column(rules: Iterable[str | Pattern], sheet: Sheet) -> str | None:
    """The column that the rules predict, or None when they do not show it."""
    names = Words(sheet.names)
    texts = []
    for rule in rules:
        if isinstance(rule, Rule):
            return rule.class_column
        texts.append(str(rule).strip()[:MAX_PATTERN_CHARACTERS])
        if (column := _column_named(texts[-1], names, _consequents(texts[-1]), "[=}]")) is not None:
            return column
    if not texts:
        return None
    text = texts[0]
    # The consequent may be an item, as in frozenset({'buy_yes'}).
    starts = [match.end() for at in _consequents(text) if (match := _BEFORE_ITEM.match(text, at))]
    return _column_of_label(text, sheet) or _column_named(text, names, starts, r"""[=_})\]'"#]|$""")


def _column_named(text: str, names: Words, starts: list[int], follower: str) -> str | None:
    ends = [match.start() for match in re.finditer(rf"(?<!\s)(?=\s*(?:{follower}))", text)]
    for start in starts:
        if found := [name for name in names.find(text, start, ends) if name.end in ends]:
            return max(found, key=lambda name: (name.is_exact, name.end)).word
    return None


def _consequents(text: str) -> list[int]:
    """Where the class may start. Arrows with spaces round them come first, and then later ones."""
    arrows = sorted(
        ARROW.finditer(text), key=lambda arrow: (arrow[0] == "-> ", arrow[0][-1].isspace(), arrow.end())
    )
    starts = [arrow.end() for arrow in reversed(arrows)]
    return [at for start in starts for at in (start, start + text.startswith(("{", "("), start))]


def _column_of_label(text: str, sheet: Sheet) -> str | None:
    """For `a=1 => no`: the last column if it has that value, else the only other one that does."""
    starts = _consequents(text)
    if not starts:
        return None
    label, conditions = text[starts[0] :].casefold(), text[: starts[0]].casefold()
    having = [
        column.name
        for column in sheet.columns
        if label in map(str.casefold, column.values)
        and not re.search(rf"(?<!\w){re.escape(column.name.casefold())}\s*=", conditions)
    ]
    return having[0] if len(having) == 1 else None


def _parse(text: str, table: Table, words: _Vocabulary) -> Rule:
    if len(text) > MAX_PATTERN_CHARACTERS:
        raise InputError(f"it has more than {MAX_PATTERN_CHARACTERS:,} characters, which is the limit.")
    if not ARROW.search(text):
        raise InputError(f"it has no arrow. {SHAPE} (in a shell, between quotes).")
    parser = RuleParser(text, words.names, words.values, table.classes.name)
    ranks: dict[Rule, tuple[int, bool, int]] = {}
    faults = []
    for reading in parser.readings():
        try:
            ranks.setdefault(_rule(reading.pairs, table), reading.rank)
        except InputError as error:
            faults.append(error)
    if not ranks and faults:
        raise faults[0]
    if not ranks:
        return _rule_of_items(_as_items(text, parser.obstacle, table, words), table, words)
    best = [rule for rule, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) > 1:
        raise InputError(f"it can be read in two ways. Use quotes: {_quoted(best[0])}, or {_quoted(best[1])}")
    return best[0]


def _as_items(text: str, obstacle: Obstacle, table: Table, words: _Vocabulary) -> Sides:
    """Reads the rule as a miner of baskets prints it. If that fails too, the likelier cause is given."""
    try:
        return read_sides(text, words.items, 2)
    except InputError as error:
        item = error.item if isinstance(error, UnknownItem) else ""
        is_condition = re.search("[=<>≤≥≠]", item) or words.names.lookup(item) is not None
        is_cause = not is_condition and obstacle.column is None and not isinstance(error, Misshapen)
        if is_cause or item.endswith("..."):
            raise
        raise _explain(text, obstacle, table, words) from None


def _rule_of_items(sides: Sequence[Sequence[str]], table: Table, words: _Vocabulary) -> Rule:
    if len(set(sides[-1])) != 1:
        raise InputError("a class rule predicts one value. Other rules need --patterns rules.")
    return _rule([words.pair(item) for item in (*sides[0], sides[-1][0])], table)


def _rule(pairs: Pairs, table: Table) -> Rule:
    *conditions, (target, label) = pairs
    if target != table.classes.name:
        raise InputError(f"it predicts {target!r}, but the class column is {table.classes.name!r}.")
    if not conditions:
        raise InputError("it has no condition.")
    chosen: dict[str, str] = {}
    for name, value in conditions:
        if name == target:
            raise InputError(f"{name!r} is the class column, so it cannot be in a condition.")
        if chosen.setdefault(name, value) != value:
            raise InputError(f"it gives {name!r} two values, so no row could match it.")
    return Rule(tuple((a.name, chosen[a.name]) for a in table.attributes if a.name in chosen), target, label)


def _exact(name: str, value: str, table: Table, words: _Vocabulary) -> tuple[str, str]:
    column = table.sheet.column(name).name
    found = words.values(column).lookup(value)
    if found is None:
        raise _no_value(column, value, table, words)
    return column, found


def _explain(text: str, obstacle: Obstacle, table: Table, words: _Vocabulary) -> InputError:
    rest = text[obstacle.at :]
    if obstacle.column is not None:
        return _no_value(obstacle.column, _VALUE_END.split(rest, maxsplit=1)[0].strip(), table, words)
    if ARROW.match(rest.lstrip("} ")):
        return InputError(f"a condition is missing before the arrow. {SHAPE}")
    name = _NAME_END.split(rest, maxsplit=1)[0]
    if words.names.lookup(name) is None:
        return InputError(f"there is no column {name!r}. {words.names.advice(name)}")
    if re.match(r"\s*(?:!=|≠|<>)", rest[len(name) :]):
        return InputError(
            f"a condition names one value of {name!r}, and cannot exclude one. Write a rule for each."
        )
    return InputError(
        f"{name!r} must be followed by = and a value. To use a range of numbers, give the column bins "
        f"and name one, as in {name}=(30,inf)."
    )


def _no_value(name: str, value: str, table: Table, words: _Vocabulary) -> InputError:
    encoding = table.encoding
    if name in table.sheet.row_labels and name in encoding.ignore:
        return InputError(f"{name!r} is the table's index, so no rule can use it. Save it as a column.")
    if name in (*encoding.ignore, *encoding.drop):
        fate = "dropped" if name in encoding.drop else "ignored"
        return InputError(f"the column {name!r} is {fate}, so no rule can use it.")
    if value in words.values(name):
        return InputError(f"the text after {name}={value} is not understood. {SHAPE}")
    if value in encoding.missing_values and name != table.classes.name and encoding.missing != "value":
        return InputError(f'{value!r} marks a missing cell in {name!r}. To name it, set missing to "value".')
    kind = "bin" if name in encoding.bins else "value"
    return InputError(f"the column {name!r} has no {kind} {value!r}. {words.values(name).advice(value)}")


def _quoted(rule: Rule) -> str:
    def pair(name: str, value: str) -> str:
        return f"{in_quotes(name)}={in_quotes(value)}"

    return f"{' & '.join(pair(*c) for c in rule.conditions)} -> {pair(rule.class_column, rule.label)}"
