"""Resolves class rules against a table's own names and values."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from weakref import WeakKeyDictionary

from rulehide.base.errors import InputError
from rulehide.data.patterns import Pattern, Rule
from rulehide.data.sheet import Sheet
from rulehide.data.table import Table
from rulehide.notation.items import ARROW, RULE_SHAPE, Condition, Conditions, Match, Sides, Span, value_at
from rulehide.notation.parser import MAX_PATTERN_CHARACTERS
from rulehide.notation.pattern_text import naming, sides_of
from rulehide.notation.words import Words

_BEFORE_ITEM = re.compile(r"""(?:frozenset)?[({\['"]*""")


class _ClassConditions(Conditions):
    """A class rule's head is one value of the class, which may stand without the column's name."""

    def __init__(self, table: Table) -> None:
        known = {column.name: column.values for column in table.used_columns}
        super().__init__(table.sheet.names, cache(lambda name: Words(known.get(name, ()), typed=True)))
        words = " ".join(" ".join(own) for own in (table.sheet.names, *known.values()))
        self._has_plain_words = "&" not in words and "->" not in words and "=" not in "".join(self.names)
        # The table itself is not kept, since it is the weak key of this object.
        self._target, self._encoding, self._index = table.classes.name, table.encoding, table.sheet.row_labels

    def split(self, text: str) -> Sides[Condition] | None:
        """A rule in rulehide's own spelling needs no parser, unless the table's words hold its signs."""
        left, _, right = text.partition(" -> ")
        *conditions, head = (item.partition("=")[::2] for item in (*left.split(" & "), right))
        is_known = all(value in self.values(name) for name, value in (*conditions, head))
        if self._has_plain_words and is_known and Rule(tuple(conditions), *head).text == text:
            return tuple(conditions), (head,)
        return None

    def find(self, span: Span, is_exact: bool) -> Iterator[Match[Condition]]:
        yield from super().find(span, is_exact)
        if not span.is_head:
            return
        for label in self.values(self._target).find(span.text, span.start, span.ends):
            if label.is_exact or not is_exact:
                yield Match((self._target, label.word), label.end, respelt=1)

    def fault(self, sides: Sides[Condition]) -> str | None:
        conditions, head = sides
        if len(set(head)) > 1:
            return "a class rule predicts one value. Other rules need --patterns rules."
        if head[0][0] != self._target:
            return f"it predicts {head[0][0]!r}, but the class column is {self._target!r}."
        chosen: dict[str, str] = {}
        for name, value in conditions:
            if name == self._target:
                return f"{name!r} is the class column, so it cannot be in a condition."
            if chosen.setdefault(name, value) != value:
                return f"it gives {name!r} two values, so no row could match it."
        return None

    def explain(self, text: str, at: int, is_head: bool) -> InputError:
        if is_head and not re.match(r"[^<>=(]+=|.*\.\.\.", text[at:]):
            return self.no_value(self._target, value_at(text, at))
        return super().explain(text, at, is_head)

    def no_value(self, name: str, value: str) -> InputError:
        encoding = self._encoding
        if name in self._index and name in encoding.ignore:
            return InputError(f"{name!r} is the table's index, so no rule can use it. Save it as a column.")
        if name in (*encoding.ignore, *encoding.drop):
            fate = "dropped" if name in encoding.drop else "ignored"
            return InputError(f"the column {name!r} is {fate}, so no rule can use it.")
        if value in self.values(name):
            return super().no_value(name, value)
        if value in encoding.missing_values and name != self._target and encoding.missing != "value":
            return InputError(
                f'{value!r} marks a missing cell in {name!r}. To name it, set missing to "value".'
            )
        if name in encoding.bins:
            return InputError(f"the column {name!r} has no bin {value!r}. {self.values(name).advice(value)}")
        return super().no_value(name, value)


_lexicons: WeakKeyDictionary[Table, _ClassConditions] = WeakKeyDictionary()


def resolve_rule(rule: str | Pattern, table: Table) -> Rule:
    """The table's rule that `rule` names. An unknown name or value is an InputError."""
    if not isinstance(rule, str | Pattern):
        raise InputError(f"A rule must be text, not {rule!r}. {RULE_SHAPE}")
    if table not in _lexicons:
        _lexicons[table] = _ClassConditions(table)
    lexicon = _lexicons[table]
    with naming("Rule", rule):
        if isinstance(rule, str) and not ARROW.search(rule):
            raise InputError(f"it has no arrow. {RULE_SHAPE} (in a shell, between quotes).")
        own = lexicon.split(rule) if isinstance(rule, str) else None
        sides = own or sides_of(
            rule, lexicon, 2, f"it is an itemset, and those need --patterns itemsets. {RULE_SHAPE}"
        )
        if fault := lexicon.fault(sides):
            raise InputError(fault)
    chosen = dict(sides[0])
    return Rule(tuple((a.name, chosen[a.name]) for a in table.attributes if a.name in chosen), *sides[1][0])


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
