"""Every way to read a text as a rule of one table.

Signs such as =, & and => occur inside names and values, so the text cannot be split on them. The parser
instead walks through it, and at each place tries whichever of the table's own words stand there.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from rulehide.notation.words import Words

ARROW = re.compile(r"(?:--?>|==?>|[→⇒⟶]|(?<!\w)then(?!\w))\s*", re.IGNORECASE)
MOST_READINGS = 8

# Before the conditions there may be a number or a bullet, or a table's row name and statistics.
_LEADS = (r"(?:\[\d+\]|\d+[.:)]\s|CAR\s|[-*•]\s)?", r'(?:"?-?\d[\d.]*(?:e[+-]?\d+)?%?"?[\s,;]+)++')
_OPENINGS = [
    re.compile(rf'{lead}\s*"?{word}{sign}\s*', re.IGNORECASE)
    for lead in _LEADS
    for word in ("", r"if\s+")
    for sign in ("", "[{(]")
]
_END_OF_ITEM = re.compile(r"(?<!\s)(?=\s*[,}])")
_EQUALS = [re.compile(r"\s*=\s*"), re.compile(r"\s*==\s*")]
_JOINTS = [
    re.compile(rf"{joint}{opening}", re.IGNORECASE)
    for joint in (r"\s*\)?\s*(?:[&,∧]|&&|(?<!\w)and(?!\w))\s*", r"\s+")
    for opening in ("", r"\(\s*")
]
_TO_CLASS = re.compile(rf"\s*[)}}]?\s*{ARROW.pattern}", re.IGNORECASE)
_WEKA_TO_CLASS = re.compile(r"\s+\d+\s+==>\s*")
MEASURES = (
    r"supp?(?:ort)?|conf(?:idence)?|lift|lev(?:erage)?|conv(?:iction)?|acc|len|id|count|coverage|nan?|inf"
)
STATISTICS = re.compile(
    rf"""(?:[)}}]|(?=[\s(;"]|$))(?:\s\#\s.*|\#?(?:{MEASURES})|\de[+-]?\d|[\d\s.,:;=%/()<>\[\]"+-])*+""",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Reading:
    """`pairs` are (column, value). In a finished reading the last is the class."""

    pairs: tuple[tuple[str, str], ...] = ()
    inexact: int = 0
    is_foreign: bool = False
    """Whether the punctuation is other than rulehide's own."""
    unread: int = 0

    @property
    def rank(self) -> tuple[int, bool, int]:
        return self.inexact, self.is_foreign, self.unread

    def after(self, sign: str, own_sign: str) -> "Reading":
        return self if sign == own_sign else replace(self, is_foreign=True)


class Obstacle(NamedTuple):
    """Where a value of `column` was expected, or with no column, a name."""

    at: int
    column: str | None


class RuleParser:
    def __init__(self, text: str, names: Words, values: Callable[[str], Words], class_column: str) -> None:
        self._text, self._names, self._values, self._class_column = text, names, values, class_column
        self._name_ends = [match.start() for match in re.finditer(r"(?<!\s)(?=\s*=)", text)]
        self._value_ends = [match.start() for match in re.finditer(r"(?!\w)", text)]
        self._item_ends = [match.start() for match in _END_OF_ITEM.finditer(text)] if "{" in text else []
        self._is_weka = re.search(r"\s\d+\s+==>.*\s\d+\s+<?conf:\(", text) is not None and " -> " not in text
        self.obstacle = Obstacle(0, None)
        """The furthest place reached, which explains why there is no reading."""

    def readings(self) -> list[Reading]:
        """The best come first."""
        waiting = {0: [Reading()]}
        for match in self._matches(_OPENINGS, 0):
            if self._names_an_item(match[0]):
                continue
            waiting.setdefault(match.end(), [Reading(is_foreign=True)])
            self._reached(match.end(), None)
        finished: list[Reading] = []
        while waiting:
            start = min(waiting)
            for so_far in _best(waiting.pop(start)):
                for reading, end in self._pairs(so_far, start):
                    finished += self._endings(reading, end)
                    for joint in self._matches(_JOINTS, end):
                        waiting.setdefault(joint.end(), []).append(reading.after(joint[0], " & "))
                        if joint[0].strip() or re.match(
                            r"[^\s&,=<>-][^&,=<>]*=(?!=?>\s)", self._text[joint.end() :]
                        ):
                            self._reached(joint.end(), None)
        return _best(finished)

    def _names_an_item(self, opening: str) -> bool:
        """In `4103, size=big -> buy=yes` the number is no statistic if a column has that name."""
        return not re.search("[{(]", opening) and any(w in self._names for w in re.split(r"[\s,;]+", opening))

    def _pairs(self, reading: Reading, start: int) -> Iterator[tuple[Reading, int]]:
        for name in self._names.find(self._text, start, self._name_ends):
            for equals in self._matches(_EQUALS, name.end):
                named = replace(reading, inexact=reading.inexact + (not name.is_exact))
                is_empty = self._text.startswith(("= & ", "= -> "), name.end)
                if is_empty:
                    yield from self._valued(named, name.word, name.end + 1, [name.end + 1])
                yield from self._valued(
                    named.after(equals[0], "="), name.word, equals.end(), self._value_ends
                )
        if self._item_ends and self._text.rfind("{", 0, start) > self._text.rfind("}", 0, start):
            yield from self._true_items(reading, start)

    def _true_items(self, reading: Reading, start: int) -> Iterator[tuple[Reading, int]]:
        """Miners print a column of flags that is set as its bare name: {member}."""
        for name in self._names.find(self._text, start, self._item_ends):
            if (true := self._values(name.word).present) is not None:
                pairs = (*reading.pairs, (name.word, true))
                yield replace(reading, pairs=pairs, inexact=reading.inexact + 1), name.end

    def _valued(
        self, reading: Reading, name: str, start: int, ends: list[int]
    ) -> Iterator[tuple[Reading, int]]:
        self._reached(start, name)
        for value in self._values(name).find(self._text, start, ends):
            pairs = (*reading.pairs, (name, value.word))
            yield replace(reading, pairs=pairs, inexact=reading.inexact + (not value.is_exact)), value.end

    def _endings(self, conditions: Reading, start: int) -> Iterator[Reading]:
        for arrow in self._matches([_WEKA_TO_CLASS] if self._is_weka else [_TO_CLASS, _WEKA_TO_CLASS], start):
            so_far = conditions.after(arrow[0], " -> ")
            for reading, end in self._classes(so_far, arrow.end()):
                if self._is_statistics(self._text[end:], is_after_count="==>" in arrow[0]):
                    yield replace(reading.after(self._text[end:], ""), unread=len(self._text) - end)

    def _classes(self, reading: Reading, start: int) -> Iterator[tuple[Reading, int]]:
        places = [(start, reading)]
        if opening := re.compile(r"[{(]\s*").match(self._text, start):
            places.append((opening.end(), replace(reading, is_foreign=True)))
        for at, so_far in places:
            if re.compile(r"[^<>=(]+=").match(self._text, at):
                self._reached(at, None)
            yield from self._pairs(so_far, at)
            yield from self._valued(
                replace(so_far, is_foreign=True), self._class_column, at, self._value_ends
            )

    def _is_statistics(self, rest: str, is_after_count: bool) -> bool:
        if self._is_weka and not re.match(r"\s+\d+\s", rest):
            return False
        # Outside Weka, one word is more likely the end of a misspelt class.
        is_one_word = re.fullmatch(r"\s+[\w.+-]+", rest) is not None and not is_after_count
        return STATISTICS.fullmatch(rest) is not None and not is_one_word

    def _matches(self, patterns: list[re.Pattern[str]], start: int) -> list[re.Match[str]]:
        return [match for pattern in patterns if (match := pattern.match(self._text, start))]

    def _reached(self, at: int, column: str | None) -> None:
        if at > self.obstacle.at:
            self.obstacle = Obstacle(at, column)


def _best(readings: list[Reading]) -> list[Reading]:
    distinct: dict[tuple[tuple[str, str], ...], Reading] = {}
    for reading in sorted(readings, key=lambda reading: reading.rank):
        distinct.setdefault(reading.pairs, reading)
    return list(distinct.values())[:MOST_READINGS]
