"""Reads a text as an itemset, or as the two sides of a rule. A class rule has a head of one condition.

Names hold spaces, commas, brackets and arrows, so the text cannot be split on them. The parser instead walks
through it, and at each place tries whichever of the data's own items stand there. It ranks every reading
that it finds, and refuses a text whose best readings differ.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Generic, NamedTuple

from rulehide.base.errors import InputError
from rulehide.notation.items import ARROW, Conditions, Item, Lexicon, Match, Sides, Span
from rulehide.notation.words import QUOTED, unescaped

MAX_PATTERN_CHARACTERS = 10_000
MOST_READINGS = 8
"""Of the text up to one place. Only the best ranked go on."""
MEASURES = (
    r"supp?(?:ort)?|conf(?:idence)?|lift|lev(?:erage)?|conv(?:iction)?|acc|len|id|count|freq|coverage"
    r"|nan?|inf"
)
_STATISTICS = re.compile(
    rf"""(?:[)}}]|(?=[\s(;"]|$))(?:\s\#\s.*|\#?(?:{MEASURES})|\de[+-]?\d|[\d\s.,:;=%/()<>\[\]"+-])*+""",
    re.IGNORECASE,
)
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
# Before a condition there may be any numbers, and a bracket that opens the whole rule.
_LEADS_OF_CONDITIONS = [
    re.compile(rf'{lead}\s*"?{word}{bracket}\s*', re.IGNORECASE)
    for lead in (r"(?:\[\d+\]|\d+[.:)]\s|CAR\s|[-*•]\s)?", _NUMBERS)
    for word in ("", r"if\s+")
    for bracket in ("", "[{(]")
]
_COMMA = re.compile(r"\s*[,;\t]\s*")
_COMMAS = re.compile(r"(?:\s*[,;]){2,}\s*")  # a spreadsheet's empty cells
_AND = re.compile(r"\s*(?:&&?|∧|,?\s*(?<=[\s)])(?i:and)(?=[\s(]))\s*")
_SPACE = re.compile(r"\s+(?:-1\s+)?")  # SPMF may put -1 between items
_ARROW = re.compile(rf"\s*(?:(?P<reversed><-+\s)\s*|{ARROW.pattern})", re.IGNORECASE)
_WEKA = re.compile(r"(?:\d+\.\s+)?([^{].*?):?\s+\d+\s+==>\s+(.*?):?\s+\d+\s+<?conf:\(.*")
_PLAIN_END = re.compile(r"(?:\s+-1)?(?:\s+-2)?[\s,;]*(?:(?<=\s)#(?:\s|[A-Z]+:).*)?")
_PAMI_END = re.compile(r"(?:\s*:\s*\d[\d.]*)+\s*")
_MARKED_STATISTICS = re.compile(rf"\s+(?:\([\d.]|[<(]?(?:{MEASURES})\s*:|\((?:{MEASURES}))", re.IGNORECASE)
_COUNTED_ARROW = re.compile(r"\s+\d+\s+(?P<reversed>)==>\s*")
_LIKE_A_CONDITION = re.compile(r"[^\s&,=<>-][^&,=<>]*=(?!=?>\s)")


class WrongKind(InputError):
    """The text is a rule where an itemset is wanted, or the reverse."""


class _Reading(NamedTuple, Generic[Item]):
    """The fields before `sides` rank it: the less of each, the likelier."""

    unread: int
    loose_joints: int
    respelt: int
    is_foreign: bool
    """Whether conditions have other punctuation than rulehide's own. Its own is never ambiguous to it."""
    sides: Sides[Item]

    @property
    def rank(self) -> tuple[int, int, int, bool]:
        return self.unread, self.loose_joints, self.respelt, self.is_foreign

    def then(self, item: Item, respelt: int) -> "_Reading[Item]":
        sides: Any = self.sides
        return self._replace(respelt=self.respelt + respelt, sides=(*sides[:-1], (*sides[-1], item)))


def read_sides(text: str, lexicon: Lexicon[Item], wanted: int) -> Sides[Item]:
    """The one side of an itemset, or the two of a rule. Names spelt exactly are tried first."""
    if len(text) > MAX_PATTERN_CHARACTERS:
        raise InputError(f"it has more than {MAX_PATTERN_CHARACTERS:,} characters, which is the limit.")
    if " -> " not in text and (weka := _WEKA.fullmatch(text)):
        text = f"{weka[1]} ==> {weka[2]}"
    refused: list[_Reading[Item]] = []
    for is_exact in (True, False):
        parser = _Parser(text, lexicon, is_exact)
        readings = sorted(set(parser.readings()))
        if fitting := [r for r in readings if len(r.sides) == wanted and not lexicon.fault(r.sides)]:
            return _only([reading.sides for reading in fitting if reading.rank == fitting[0].rank], lexicon)
        refused += readings
    if faults := [lexicon.fault(reading.sides) for reading in refused if len(reading.sides) == wanted]:
        raise InputError(faults[0])
    if refused:
        raise WrongKind("it is of another kind.")
    raise lexicon.explain(text, *parser.furthest)


class _Parser(Generic[Item]):
    def __init__(self, text: str, lexicon: Lexicon[Item], is_exact: bool) -> None:
        self._text, self._is_exact = text, is_exact
        self._lexicon: Lexicon[Item] = lexicon
        self._has_conditions = isinstance(lexicon, Conditions)
        """A condition cannot be taken for a number or a note, so the text around it may be looser."""
        self._ends = [match.start() for match in re.finditer(r"(?<!\s)(?!\w)", text)]
        self._found: Callable[[int, bool], list[Match[Item]]] = cache(self._find)
        self.furthest = 0, False
        """The last place where an item should start, and whether it begins the head."""

    def readings(self) -> Iterator[_Reading[Item]]:
        arrows = (_ARROW, _COUNTED_ARROW) if self._has_conditions else (_ARROW,)
        for start in self._starts():
            for left, end, closer in self._sides(_Reading(start, 0, 0, False, ()), start):
                yield from self._finished(left, end, closer)
                for arrow in filter(None, (pattern.match(self._text, end) for pattern in arrows)):
                    so_far = self._after(left, arrow[0], " -> ")
                    for rule, rule_end, rule_closer in self._sides(so_far, arrow.end()):
                        sides = rule.sides[::-1] if arrow["reversed"] else rule.sides
                        yield from self._finished(rule._replace(sides=sides), rule_end, rule_closer, arrow[0])

    def _starts(self) -> set[int]:
        """Where the pattern may begin, after a number, a bullet or some statistics."""
        starts = {match.end() for lead in _LEADS if (match := lead.match(self._text))}
        if isinstance(self._lexicon, Conditions):
            for match in filter(None, (lead.match(self._text) for lead in _LEADS_OF_CONDITIONS)):
                # In `4103, size=big -> buy=yes` the number is no statistic if a column has that name.
                is_named = any(word in self._lexicon.names for word in re.split(r"[\s,;]+", match[0]))
                if not is_named or re.search("[{(]", match[0]):
                    starts.add(match.end())
        return starts

    def _sides(self, before: _Reading[Item], start: int) -> Iterator[tuple[_Reading[Item], int, str]]:
        """Each way to read one more side, with where it ends and the bracket that closes it."""
        for opener, closer in _BRACKETS.items():
            is_row_number = start == 0 and opener == "[" and re.match(r"\[\d+\]\s+[^-=→<\s]", self._text)
            if is_row_number or not self._text.startswith(opener, start):
                continue
            sides: Any = (*before.sides, ())
            opened = self._after(before, opener, "")._replace(sides=sides)
            first = len(self._text) - len(self._text[start + len(opener) :].lstrip())
            closing = re.compile(rf"\s*,?\s*{re.escape(closer)}" if closer else "")
            for is_spaced in (False, True):
                for reading, end in self._lists(opened, first, bool(closer), is_spaced):
                    if closed := closing.match(self._text, end):
                        yield reading, closed.end(), closer

    def _lists(
        self, opened: _Reading[Item], first: int, is_bracketed: bool, is_spaced: bool
    ) -> Iterator[tuple[_Reading[Item], int]]:
        """Spaces part items only where nothing else does: `green tea, jam` never holds the item `tea`."""
        text, waiting, is_head = self._text, {first: [opened]}, len(opened.sides) > 1
        while waiting:
            start = min(waiting)
            so_far = sorted(set(waiting.pop(start)))[:MOST_READINGS]
            if not is_spaced or self._may_follow_a_space(start):
                self.furthest = max(self.furthest, (start, is_head and start == first))
            for item, end, respelt in self._found(start, is_head):
                name = self._lexicon.text(item)
                longer = [self._after(r, text[start:end], name).then(item, respelt) for r in so_far]
                yield from ((reading, end) for reading in longer)
                if is_spaced:
                    is_plain = not is_bracketed or respelt or name.isdigit() or "=" in name
                    joints = [(_SPACE, 1)] if is_plain and not _ARROW.match(text, end) else []
                else:
                    joints = [(_COMMA, 0), (_COMMAS, 1), (_AND, int(is_bracketed))]
                for joint, looseness in joints:
                    if (match := joint.match(text, end)) and match.end() < len(text):
                        waiting.setdefault(match.end(), []).extend(
                            self._after(r, match[0], " & ")._replace(loose_joints=r.loose_joints + looseness)
                            for r in longer
                        )

    def _find(self, start: int, is_head: bool) -> list[Match[Item]]:
        found = list(self._lexicon.find(Span(self._text, start, self._ends, is_head), self._is_exact))
        if quoted := QUOTED.match(self._text, start):
            items = self._lexicon.matches(unescaped(quoted[2]), self._is_exact)
            found += [Match(item, quoted.end(), respelt=1) for item in items]
        return found

    def _may_follow_a_space(self, start: int) -> bool:
        """Whether an unknown word here is likelier a new item than the rest of a misspelt one."""
        if self._has_conditions:
            return _LIKE_A_CONDITION.match(self._text, start) is not None
        return "," not in self._text

    def _after(self, reading: _Reading[Item], written: str, own: str) -> _Reading[Item]:
        return reading._replace(is_foreign=True) if self._has_conditions and written != own else reading

    def _finished(
        self, reading: _Reading[Item], end: int, closer: str, arrow: str = ""
    ) -> Iterator[_Reading[Item]]:
        """What follows must be plainly no item. After a bare list of names, even a number may be one."""
        rest = self._text[end:]
        if closer:
            may_be_statistics = not re.match(r"[\s,;]*[(\[]", rest) or closer == "}"
        else:
            may_be_statistics = _MARKED_STATISTICS.match(rest) is not None
        is_over = _PLAIN_END.fullmatch(rest) or (may_be_statistics and _STATISTICS.fullmatch(" " + rest))
        if self._has_conditions and not arrow:
            is_over = _PLAIN_END.fullmatch(rest)  # In a group, `id=3` is a condition and no statistic.
        elif self._has_conditions and not is_over:
            # One word is more likely the end of a misspelt class, unless it is Weka's count.
            is_one_word = re.fullmatch(r"\s+[\w.+-]+", rest) and "==>" not in arrow
            is_over = not is_one_word and _STATISTICS.fullmatch(rest)
        if is_over or (not self._has_conditions and _PAMI_END.fullmatch(rest)):
            yield reading._replace(unread=reading.unread + len(rest))


def _only(best: list[Sides[Item]], lexicon: Lexicon[Item]) -> Sides[Item]:
    distinct = list({tuple(map(frozenset, sides)): sides for sides in best}.values())
    if len(distinct) > 1:
        raise InputError(
            f"it can be read in more than one way. Use quotes: {', or '.join(map(lexicon.quoted, distinct))}"
        )
    return distinct[0]
