"""Reads a text as an itemset, or as the two sides of an association rule.

Names hold spaces, commas and brackets, so the text cannot be split. As the rule parser does, this one
walks through it, and at each place tries whichever of the data's own items stand there.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from rulehide.base.errors import InputError
from rulehide.notation.rule_parser import ARROW, MEASURES, MOST_READINGS, STATISTICS
from rulehide.notation.words import QUOTED, Items, in_quotes, unescaped

MAX_PATTERN_CHARACTERS = 10_000

Sides = tuple[tuple[str, ...], ...]

_BRACKETS = {"": "", "{": "}", "(": ")", "[": "]", "frozenset({": "})", "frozenset([": "])"}
_NUMBERS = r"""(?:"?-?\d[\d.]*(?:e[+-]?\d+)?%?"?[\s,;]+)++"""
# Whole numbers before a pattern may be items, so they are passed over only before a bracket.
_LEADS = [
    re.compile(rf"(?:{lead})\s*{quote}", re.IGNORECASE)
    for lead in (
        "",
        "[,;]*",
        r"(?:\[\d+\]\s|\d+[.:)]\s|CAR\s(?=\{)|[-*•]\s)?\s*(?:if\s)?",
        rf"""(?:\[\d+\]\s+)?{_NUMBERS}(?="?(?:[{{\[]|frozenset\(|(?<=\s\s)\(|\((?![\d.,\s]+\))))""",
        r"(?:-?\d+\.\d+\s+)++",
    )
    for quote in ("", '"')
]
_COMMA = re.compile(r"\s*[,;\t]\s*")
_COMMAS = re.compile(r"(?:\s*[,;]){2,}\s*")  # a spreadsheet's empty cells
_AND = re.compile(r"\s*(?:&&?|∧|,?\s(?i:and)\s)\s*")
_SPACE = re.compile(r"\s+(?:-1\s+)?")  # SPMF may put -1 between items
_ARROW = re.compile(rf"\s*(?:(?P<reversed><-+\s)\s*|{ARROW.pattern})", re.IGNORECASE)
_WEKA = re.compile(r"(?:\d+\.\s+)?([^{].*?):?\s+\d+\s+==>\s+(.*?):?\s+\d+\s+<?conf:\(.*")
_PLAIN_END = re.compile(r"(?:\s+-1)?(?:\s+-2)?[\s,;]*(?:(?<=\s)#(?:\s|[A-Z]+:).*)?")
_MARKED_STATISTICS = re.compile(rf"\s+(?:\([\d.]|[<(]?(?:{MEASURES})\s*:|\((?:{MEASURES}))", re.IGNORECASE)
_ITEM_END = re.compile(r"""[,;\t}]|\s(?:&|#|[-=]+>|→|<-)|[)\]](?:\s+[-=]+>|\s\s|$)""")


class UnknownItem(InputError):
    def __init__(self, item: str, items: Items) -> None:
        super().__init__(_no_item(item, items))
        self.item = item


class Misshapen(InputError):
    """The items are known, as far as they go, but the text is not the pattern that is wanted."""


class WrongKind(Misshapen):
    """The text is a rule where an itemset is wanted, or the reverse."""


class _Reading(NamedTuple):
    """The fields before `sides` rank it: the less of each, the likelier."""

    unread: int = 0
    loose_joints: int = 0
    quoted: int = 0
    sides: Sides = ()

    @property
    def rank(self) -> tuple[int, int, int]:
        return self.unread, self.loose_joints, self.quoted


def read_sides(text: str, items: Items, wanted: int) -> Sides:
    """The one side of an itemset, or the two of a rule. Names spelt exactly are tried first."""
    if len(text) > MAX_PATTERN_CHARACTERS:
        raise InputError(f"it has more than {MAX_PATTERN_CHARACTERS:,} characters, which is the limit.")
    if weka := _WEKA.fullmatch(text):
        text = f"{weka[1]} ==> {weka[2]}"
    other_kind = False
    for is_exact in (True, False):
        parser = _Parser(text, items, is_exact)
        readings = sorted(parser.readings())
        fitting = [reading for reading in readings if len(reading.sides) == wanted]
        if fitting:
            return _only([reading.sides for reading in fitting if reading.rank == fitting[0].rank], items)
        other_kind |= bool(readings)
    if other_kind:
        raise WrongKind("it is of another kind.")
    raise _explain(text, parser.furthest, items)


def _no_item(item: str, items: Items) -> str:
    if item.endswith(("...", "…")):
        return "it is cut short with '...', as pandas prints a long cell. Save the patterns with to_csv."
    hint = " If it is a column's position, give mlxtend use_colnames=True."
    is_position = (
        item.isdigit() and int(item[:9]) < len(items.names) and not any(map(str.isdigit, items.names))
    )
    advice = items.advice(item) if items.names else "The data has none."
    return f"there is no item {item!r:.200}. {advice}{hint if is_position else ''}"


class _Parser:
    def __init__(self, text: str, items: Items, is_exact: bool) -> None:
        self._text, self._items, self._is_exact = text, items, is_exact
        self._ends = [match.start() for match in re.finditer(r"(?<!\s)(?!\w)", text)]
        self.furthest = 0

    def readings(self) -> Iterator[_Reading]:
        starts = {match.end() for lead in _LEADS if (match := lead.match(self._text))}
        for start in starts:
            for left, end, closer in self._sides(_Reading(unread=start), start):
                yield from self._finished(left, end, closer)
                if arrow := _ARROW.match(self._text, end):
                    for rule, rule_end, rule_closer in self._sides(left, arrow.end()):
                        sides = rule.sides[::-1] if arrow["reversed"] else rule.sides
                        yield from self._finished(rule._replace(sides=sides), rule_end, rule_closer)

    def _sides(self, before: _Reading, start: int) -> Iterator[tuple[_Reading, int, str]]:
        """Each way to read one more side, with where it ends and the bracket that closes it."""
        opened = before._replace(sides=(*before.sides, ()))
        for opener, closer in _BRACKETS.items():
            # R's row number is no itemset.
            is_row_number = start == 0 and opener == "[" and re.match(r"\[\d+\]\s+[^-=→<\s]", self._text)
            if opening := not is_row_number and re.compile(rf"{re.escape(opener)}\s*").match(
                self._text, start
            ):
                closing = re.compile(rf"\s*,?\s*{re.escape(closer)}" if closer else "")
                for is_spaced in (False, True):
                    for reading, end in self._lists(opened, opening.end(), bool(closer), is_spaced):
                        if closed := closing.match(self._text, end):
                            yield reading, closed.end(), closer

    def _lists(
        self, opened: _Reading, first: int, is_bracketed: bool, is_spaced: bool
    ) -> Iterator[tuple[_Reading, int]]:
        """Spaces part items only where nothing else does: `green tea, jam` never holds the item `tea`."""
        waiting = {first: [opened]}
        while waiting:
            start = min(waiting)
            so_far = sorted(set(waiting.pop(start)))[:MOST_READINGS]
            if not is_spaced or "," not in self._text:
                self.furthest = max(self.furthest, start)
            for item, end, is_quoted in self._found(start):
                longer = [
                    r._replace(quoted=r.quoted + is_quoted, sides=(*r.sides[:-1], (*r.sides[-1], item)))
                    for r in so_far
                ]
                yield from ((reading, end) for reading in longer)
                if is_spaced:
                    is_plain = not is_bracketed or is_quoted or item.isdigit() or "=" in item
                    joints = [(_SPACE, 1)] if is_plain and not _ARROW.match(self._text, end) else []
                else:
                    joints = [(_COMMA, 0), (_COMMAS, 1), (_AND, int(is_bracketed))]
                for joint, looseness in joints:
                    if (match := joint.match(self._text, end)) and match.end() < len(self._text):
                        waiting.setdefault(match.end(), []).extend(
                            r._replace(loose_joints=r.loose_joints + looseness) for r in longer
                        )

    def _found(self, start: int) -> Iterator[tuple[str, int, bool]]:
        # Escapes, spaces and Weka's =t make a spelling longer than its item.
        reach = self._items.longest if self._is_exact else 2 * self._items.longest + 16
        for end in self._ends[bisect_right(self._ends, start) : bisect_right(self._ends, start + reach)]:
            yield from ((item, end, False) for item in self._named(self._text[start:end]))
        if quoted := QUOTED.match(self._text, start):
            yield from ((item, quoted.end(), True) for item in self._named(unescaped(quoted[2])))

    def _named(self, spelling: str) -> list[str]:
        if self._is_exact:
            return [spelling] if spelling in self._items.places else []
        return self._items.matches(spelling)

    def _finished(self, reading: _Reading, end: int, closer: str) -> Iterator[_Reading]:
        """What follows must be plainly no item. After a bare list, even a number may be one."""
        rest = self._text[end:]
        if closer:
            may_be_statistics = not re.match(r"[\s,;]*[(\[]", rest) or closer == "}"
        else:
            may_be_statistics = _MARKED_STATISTICS.match(rest) is not None
        if _PLAIN_END.fullmatch(rest) or (may_be_statistics and STATISTICS.fullmatch(" " + rest)):
            yield reading._replace(unread=reading.unread + len(rest))


def _only(best: list[Sides], items: Items) -> Sides:
    distinct = list({tuple(map(frozenset, sides)): sides for sides in best}.values())
    if len(distinct) == 1:
        return distinct[0]
    # A mark that starts some name would be read as part of that name.
    mark = min("\"'`", key=lambda mark: any(name.startswith(mark) for name in items.names))
    forms = [
        " => ".join("{" + ", ".join(in_quotes(item, mark) for item in side) + "}" for side in sides)
        for sides in distinct
    ]
    raise InputError(f"it can be read in more than one way. Use quotes: {', or '.join(forms)}")


def _explain(text: str, at: int, items: Items) -> InputError:
    quoted = QUOTED.match(text, at)
    item = unescaped(quoted[2]) if quoted else _ITEM_END.split(text[at:], maxsplit=1)[0].strip()
    if item.endswith((")", "]")) and not re.search(r"[(\[]", item):
        item = item[:-1]
    if not item or _ARROW.match(item):
        return Misshapen("an item is missing: neither an itemset nor a side of a rule may be empty.")
    if items.matches(item):
        shapes = "Write an itemset as {a, b}, and a rule as {a, b} => {c}."
        return Misshapen(f"the text after {item!r} is not understood. {shapes}")
    return UnknownItem(item, items)
