"""What the parser looks for in a text: the named items of baskets, or a table's conditions."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from rulehide.base.errors import InputError
from rulehide.notation.words import PRESENT, QUOTED, Words, in_quotes, unescaped

ARROW = re.compile(r"(?:--?>|==?>|[→⇒⟶]|(?<!\w)then(?!\w))\s*", re.IGNORECASE)
USE_COLNAMES = "If a number is a column's position, give mlxtend use_colnames=True."
RULE_SHAPE = "Write it as: column=value & column=value -> class=value"

_SHAPES = "Write an itemset as {a, b}, and a rule as {a, b} => {c}."
_SYNTAX = re.compile(r"""[{}"|<>\u2500-\u257f]|^[(\['#@]|\w[(\[]|:[ \d]|^\W+$|(?:^|\s|=)0?\.\d+$""")
"""Text with these is another tool's notation, and no misspelt item."""
_MEASURE_NAME = re.compile(
    r"(?<![a-z])(?:supp?(?:ort)?|conf(?:idence)?|lift|freq\w*)(?![a-z])", re.IGNORECASE
)
_ITEM_END = re.compile(r"""[,;\t}]|\s(?:&|#|[-=]+>|→|<-)|[)\]](?:\s+[-=]+>|\s\s|$)""")
_NAME_END = re.compile(r"\s*(?:[=<>!≤≥≠}]|$)")
_VALUE_END = re.compile(
    r"\)?\s+(?:&|and\s|then\s|[-=]+>|→|\(supp|#SUP|\([\d.]+/)|\s\d+\s+(?:==>|<?conf:)|,\s*[^\s,=]+=|[-=]+>\s|}|$",
    re.IGNORECASE,
)
_BEFORE_SIGN = re.compile(r"(?<!\s)(?=\s*=|_)")
# pandas' get_dummies joins a column and its value with _. An empty value ends before the space after =.
# A sign with a space before it is taken whole, or `flag ==> b=c` would hold an empty value and an arrow =>.
_SIGNS = [re.compile(sign) for sign in (r"=\s*", "=", r"\s*==?+\s*", r"\s*==?+(?!\s+-?\d)", "_")]
_OPENING, _CLOSING = re.compile(r"\(\s*"), re.compile(r"\s*\)")

Condition = tuple[str, str]
"""A column and a value."""
Item = TypeVar("Item", str, Condition)
Sides = tuple[tuple[Item, ...], ...]


class Span(NamedTuple):
    """Where an item may stand: from `start` to one of the ascending `ends`."""

    text: str
    start: int
    ends: Sequence[int]
    is_head: bool = False


class Match(NamedTuple, Generic[Item]):
    item: Item
    end: int
    respelt: int = 0
    """How many of its words are in quotes, or are spelt in another way than the data's."""


class Lexicon(ABC, Generic[Item]):
    """The items that a pattern may name."""

    @abstractmethod
    def find(self, span: Span, is_exact: bool) -> Iterator[Match[Item]]:
        """Each item that stands there. Unless `is_exact`, it may be spelt as another tool spells it."""

    @abstractmethod
    def text(self, item: Item) -> str: ...

    @abstractmethod
    def quoted(self, sides: Sides[Item]) -> str:
        """The pattern in a form that has only one reading."""

    @abstractmethod
    def explain(self, text: str, at: int, is_head: bool) -> InputError:
        """Why no pattern can be read past the item that should start at this place."""

    @abstractmethod
    def unknown(self, spelling: str) -> InputError: ...

    def fault(self, sides: Sides[Item]) -> str | None:
        """Why these items make no pattern, if they make none."""
        return None

    def matches(self, spelling: str, is_exact: bool = False) -> list[Item]:
        """The items that a whole spelling may name."""
        found = self.find(Span(spelling, 0, [len(spelling)]), is_exact)
        return list(dict.fromkeys(match.item for match in found if match.end == len(spelling)))

    def condition(self, name: str, value: str) -> Item:
        return self.only(f"{name}={value}")

    def only(self, spelling: object) -> Item:
        """The one item that a whole spelling names."""
        text = str(spelling).strip()
        matches = self.matches(text, is_exact=True) or self.matches(text)
        if not matches:
            raise self.unknown(str(spelling))
        if len(matches) > 1:
            choices = " or ".join(repr(self.text(match)) for match in matches)
            raise InputError(f"{spelling!r} may be {choices}. Write the one you mean.")
        return matches[0]


class Conditions(Lexicon[Condition]):
    """`values` gives a column's words, and is asked only about the columns that a text names."""

    def __init__(self, names: Sequence[str], values: Callable[[str], Words]) -> None:
        self._columns, self.names, self.values = names, Words(names), values

    def find(self, span: Span, is_exact: bool) -> Iterator[Match[Condition]]:
        matches = list(self._spelt(span))
        if opening := _OPENING.match(span.text, span.start):  # JRip puts each condition in brackets.
            for match in self._spelt(span._replace(start=opening.end())):
                if closing := _CLOSING.match(span.text, match.end):
                    matches.append(match._replace(end=closing.end()))
        return (match for match in matches if not (is_exact and match.respelt))

    def _spelt(self, span: Span) -> Iterator[Match[Condition]]:
        text, start, ends, is_head = span
        name_ends = [sign.start() for sign in _BEFORE_SIGN.finditer(text, start, start + self.names.reach)]
        for name in self.names.find(text, start, name_ends):
            signs = {found[0] for pattern in _SIGNS if (found := pattern.match(text, name.end))}
            for sign in sorted(signs):
                for value in self.values(name.word).find(text, name.end + len(sign), ends):
                    respelt = [name.is_exact, sign != "_", value.is_exact].count(False)
                    yield Match((name.word, value.word), value.end, respelt)
        # Miners print a column of flags that is set as its bare name.
        for name in self.names.find(text, start, ends):
            # After a rule, `= 0` would pass for statistics. Before one, `if` is the keyword.
            has_value = is_head and re.match(r"\s*[\d=<>:]", text[name.end :])
            if has_value or text[start : name.end + 1].lower() == "if ":
                continue
            if (present := self.values(name.word).present) is not None:
                yield Match((name.word, present), name.end, respelt=2)

    def condition(self, name: str, value: str) -> Condition:
        if (column := self.names.lookup(name.strip())) is None:
            raise InputError(f"there is no column {name!r}. {self.names.advice(name)}")
        if (found := self.values(column).lookup(value)) is None:
            raise self.no_value(column, value)
        return column, found

    def text(self, item: Condition) -> str:
        return "=".join(item)

    def quoted(self, sides: Sides[Condition]) -> str:
        return " -> ".join(" & ".join("=".join(map(in_quotes, item)) for item in side) for side in sides)

    def explain(self, text: str, at: int, is_head: bool) -> InputError:
        rest, item = text[at:], _item_at(text, at)
        if item.endswith("..."):
            return self.unknown(item)
        if not item or ARROW.match(item):
            return InputError(f"a condition is missing before the arrow. {RULE_SHAPE}")
        if (quoted := QUOTED.match(rest)) and "=" in item:
            rest = item
        for name in self.names.find(rest, 0, [sign.start() for sign in _BEFORE_SIGN.finditer(rest)]):
            if sign := re.compile(r"\s*==?\s*").match(rest, name.end):
                return self.no_value(name.word, value_at(rest, sign.end()))
        if not re.search("[=<>≤≥≠]", item) and self.names.lookup(item) is None:
            return self.unknown(item)
        column = item if quoted and "=" not in item else _NAME_END.split(rest, maxsplit=1)[0]
        if self.names.lookup(column) is None:
            return InputError(f"there is no column {column!r}. {self.names.advice(column)}")
        if re.match(r"\s*(?:!=|≠|<>)", rest[len(column) :]):
            return InputError(
                f"a condition names one value of {column!r}, and cannot exclude one. Write a rule for each."
            )
        return InputError(
            f"{column!r} must be followed by = and a value. To use a range of numbers, give the column bins "
            f"and name one, as in {column}=(30,inf)."
        )

    def unknown(self, spelling: str) -> InputError:
        every = [self.text((name, value)) for name in self._columns for value in self.values(name)]
        return Items(every).unknown(spelling)

    def no_value(self, name: str, value: str) -> InputError:
        if value in self.values(name):
            return InputError(f"the text after {name}={value} is not understood. {RULE_SHAPE}")
        return InputError(
            f"the column {name!r} has no value {value!r:.200}. {self.values(name).advice(value)}"
        )


class Items(Lexicon[str]):
    """Items with names of their own. Those of a table with no class are named column=value."""

    def __init__(self, names: Sequence[str], labels: Mapping[str, str] | None = None) -> None:
        """`labels` has the name for each of SPMF's numbers, by which its miners print the items."""
        self.names, self._labels = names, labels or {}
        self.places = {name: place for place, name in enumerate(names)}
        self._longest = max(map(len, names), default=0)

    def find(self, span: Span, is_exact: bool) -> Iterator[Match[str]]:
        text, start, ends, _ = span
        # Escapes, spaces and Weka's =t make a spelling longer than its item.
        reach = self._longest if is_exact else 2 * self._longest + 16
        for end in ends[bisect_right(ends, start) : bisect_right(ends, start + reach)]:
            yield from (Match(item, end) for item in self.matches(text[start:end], is_exact))

    def matches(self, spelling: str, is_exact: bool = False) -> list[str]:
        if spelling in self.places:
            return [spelling]
        if is_exact:
            return []
        if self._labels.get(spelling) in self.places:
            return [self._labels[spelling]]
        return self._words.matches(spelling) or list(dict.fromkeys(self._renamed(spelling)))

    def text(self, item: str) -> str:
        return item

    def quoted(self, sides: Sides[str]) -> str:
        # A mark that starts some name would be read as part of that name.
        mark = min("\"'`", key=lambda mark: any(name.startswith(mark) for name in self.names))
        return " => ".join("{" + ", ".join(in_quotes(item, mark) for item in side) + "}" for side in sides)

    def explain(self, text: str, at: int, is_head: bool) -> InputError:
        item = _item_at(text, at)
        if not item or ARROW.match(item) or item.startswith("<- "):
            return InputError("an item is missing: neither an itemset nor a side of a rule may be empty.")
        if self.matches(item):
            return InputError(f"the text after {item!r} is not understood. {_SHAPES}")
        is_heading = at == 0 and _MEASURE_NAME.search(text)
        if (is_heading or _SYNTAX.search(item)) and not item.endswith("..."):
            return InputError(f"its form is not understood, at {item!r:.80}. {_SHAPES} Put one on each line.")
        return self.unknown(item)

    def unknown(self, spelling: str) -> InputError:
        if spelling.endswith(("...", "…")):
            return InputError(
                "it is cut short with '...', as pandas prints a long cell. Save the patterns with to_csv."
            )
        # Among many items, those that start alike are compared first.
        start = spelling[:2].casefold()
        words = Words(sorted(self.names, key=lambda name: name[:2].casefold() != start))
        advice = words.advice(spelling) if self.names else "The data has none."
        if is_position(spelling, len(self.names)):
            advice += f" {USE_COLNAMES}"
        return InputError(f"there is no item {spelling!r:.200}. {advice}")

    def _renamed(self, spelling: str) -> Iterator[str]:
        name, _, value = spelling.rpartition("=")
        if value.strip().lower() in PRESENT:  # Weka calls an item of a basket butter=t.
            yield from self._words.matches(name.strip())
        yield from map(self._conditions.text, self._conditions.matches(spelling))

    @cached_property
    def _words(self) -> Words:
        return Words(self.names, typed=True)

    @cached_property
    def _conditions(self) -> Conditions:
        """A column's name may itself hold =, so an item is filed under every place that it could be cut."""
        values: dict[str, list[str]] = {}
        for name in self.names:
            for sign in re.finditer("=", name):
                values.setdefault(name[: sign.start()], []).append(name[sign.end() :])
        words = {column: Words(own, typed=True) for column, own in values.items()}
        return Conditions(list(words), words.__getitem__)


def is_position(spelling: str, items: int) -> bool:
    """Whether it may be what mlxtend gives by default in place of an item."""
    return spelling.isdecimal() and int(spelling[:9]) < items


def value_at(text: str, at: int) -> str:
    """The text that was likely meant as one value, for a message."""
    return _VALUE_END.split(text[at:], maxsplit=1)[0].strip()


def _item_at(text: str, at: int) -> str:
    """The text that was likely meant as one item, for a message."""
    quoted = QUOTED.match(text, at)
    item = unescaped(quoted[2]) if quoted else _ITEM_END.split(text[at:], maxsplit=1)[0].strip()
    return item[:-1] if item.endswith((")", "]")) and not re.search(r"[(\[]", item) else item
