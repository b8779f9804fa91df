"""Finds the data's names and values inside the text of a pattern."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from rulehide.base.errors import nearest
from rulehide.data.bins import read_number

MOST_COMPARED = 5_000

QUOTED = re.compile(r"""(["'`])((?:(?!\1)[^\\]|\\.)*+)\1""", re.DOTALL)
_ESCAPE = re.compile(r"""\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}|[nrt\\"'`])""")
_NAMED_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
PRESENT = ("true", "1", "1.0", "yes", "y", "t")
_FLAGS = {*PRESENT, "false", "0", "0.0", "no", "n", "f", "", "?"}


class Found(NamedTuple):
    word: str
    end: int
    is_exact: bool


class Words:
    """With `typed`, the words came from numbers, so 1 and 1.0 name the same one."""

    def __init__(self, words: Iterable[str], typed: bool = False) -> None:
        self._words = dict.fromkeys(words)
        self._typed = typed
        # Escapes and spaces make a spelling longer than its word.
        self.reach = 6 * max(map(len, self._words), default=0) + 8

    def __iter__(self) -> Iterator[str]:
        return iter(self._words)

    def __contains__(self, word: str) -> bool:
        return word in self._words

    def lookup(self, text: str) -> str | None:
        """Exactly, or else ignoring escapes, case and spacing where that is unambiguous."""
        matches = self.matches(text)
        return matches[0] if len(matches) == 1 else None

    def matches(self, text: str) -> list[str]:
        """The words that `text` may name: itself if it is one, or else all that are like it."""
        for spelling in (text, unescaped(text)):
            if spelling in self._words:
                return [spelling]
        alike = self._alike.get(_folded(text), [])
        if not alike and self._typed and "," not in text and (number := read_number(text)) is not None:
            return self._numbers.get(number, [])
        return alike

    @cached_property
    def present(self) -> str | None:
        """If these are the values of a column of flags, the one that says yes: TRUE, or 1."""
        if (true := self.lookup("TRUE")) is not None:
            return true
        found = [word for word in self._words if word.lower() in PRESENT]
        return found[0] if len(found) == 1 and all(word.lower() in _FLAGS for word in self._words) else None

    def find(self, text: str, start: int, ends: Sequence[int]) -> Iterator[Found]:
        """Each word that is spelt from `start` to one of the ascending `ends`, or in quotes."""
        for end in ends[bisect_left(ends, start) : bisect_left(ends, start + self.reach)]:
            spelling = text[start:end]
            if not spelling[-1:].isspace() and (word := self.lookup(spelling)) is not None:
                yield Found(word, end, word == spelling)
        if quoted := QUOTED.match(text, start):
            spelling = unescaped(quoted[2])
            if (word := spelling if spelling in self else self.lookup(quoted[2])) is not None:
                yield Found(word, quoted.end(), False)

    def advice(self, text: str) -> str:
        if len(alike := self._alike.get(_folded(text), [])) > 1:
            return f"Did you mean {' or '.join(map(repr, alike))}?"
        words = (word[:200] for word in islice(self._words, MOST_COMPARED))
        return nearest(text[:200], words) if self._words else "All its cells are missing."

    @cached_property
    def _numbers(self) -> dict[Decimal | None, list[str]]:
        numbers: dict[Decimal | None, list[str]] = {}
        for word in self._words:
            # A code such as 007 is text, and not the number 7.
            if not re.match(r"0\d", word):
                numbers.setdefault(read_number(word), []).append(word)
        return numbers

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        alike: dict[str, list[str]] = {}
        for word in self._words:
            alike.setdefault(_folded(word), []).append(word)
        return alike


def in_quotes(word: str, mark: str = '"') -> str:
    return mark + word.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def _folded(text: str) -> str:
    spaced = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    # R closes the last bin with a bracket, and pandas adds decimals: (40.0, inf].
    if spaced.startswith(("(", "[")):
        spaced = re.sub(r"(?<=\d)\.0(?=[,\])])", "", spaced)
    return spaced.replace(", ", ",").replace(",inf]", ",inf)")


def unescaped(text: str) -> str:
    def sign(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _NAMED_ESCAPES.get(code, code)

    return _ESCAPE.sub(sign, text) if "\\" in text else text
