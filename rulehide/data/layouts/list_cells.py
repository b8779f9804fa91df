"""A basket as the text of one cell: `a,b`, `a b`, `{a, b}` or `['a', 'b']`."""

import ast
import re
import warnings
from collections.abc import Collection, Sequence
from itertools import islice

SAMPLE_CELLS = 10_000

_BRACKETS = re.compile(
    r"\[(.*)\]|\{(.*)\}|frozenset\(\{(.*)\}\)|(?:frozen)?set\(()\)|c?\((['\"\d].*|)\)", re.S
)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""


def is_bracketed(text: str) -> bool:
    return _BRACKETS.fullmatch(text) is not None


def are_spaced_lists(texts: Collection[str]) -> bool:
    """Whether nothing but spaces can part these cells' items, and some word comes again in another cell."""
    sample = [re.sub(rf"(?<!\w)(?:{_QUOTED})", "", text) for text in islice(texts, SAMPLE_CELLS)]
    words = [word for text in sample for word in set(text.strip("[]{} ").split())]
    return len(set(words)) < len(words) and not any(re.search(r"[;|,\n]", text) for text in sample)


class ListCells:
    """Reads and edits the cells of one column, which all have the same separator."""

    def __init__(self, texts: Sequence[str], is_spaced: bool | None) -> None:
        sample = [re.sub(rf"(?<!\w)(?:{_QUOTED})", "0", text) for text in islice(texts, SAMPLE_CELLS)]
        sign = max(";|,\n", key=lambda sign: sum(sign in text for text in sample))
        if not any(sign in text for text in sample):
            are_numbers = all(re.fullmatch(r"[\d\s\[\]{}?]*", text) for text in sample)
            sign = r"\s" if is_spaced or are_numbers else ","
        self._item = re.compile(rf"({_QUOTED})(?=\s*(?:[{sign}'\"]|$))|[^{sign}\s](?:[^{sign}]*[^{sign}\s])?")

    def items(self, text: str) -> list[str]:
        return [_unquoted(match) for match in self._matches(text)]

    def without(self, text: str, places: Collection[int]) -> str:
        """The items that stay move up into the first places, so the brackets and the spacing are kept."""
        matches = self._matches(text)
        kept = [match[0] for at, match in enumerate(matches) if at not in places]
        starts = [0, *(match.end() for match in matches)]
        pieces = (text[starts[at] : matches[at].start()] + item for at, item in enumerate(kept))
        opening = "" if kept else text[: matches[0].start()]
        is_single_tuple = len(kept) == 1 and text.startswith("(") and is_bracketed(text)
        return opening + "".join(pieces) + "," * is_single_tuple + text[starts[-1] :]

    def _matches(self, text: str) -> list[re.Match[str]]:
        brackets = _BRACKETS.fullmatch(text)
        span = brackets.span(brackets.lastindex or 0) if brackets else (0, len(text))
        return list(self._item.finditer(text, *span))


def _unquoted(match: re.Match[str]) -> str:
    if match[1] and "\\" in match[1]:
        with warnings.catch_warnings(action="ignore"):
            try:
                return str(ast.literal_eval(match[1])).encode("utf-16", "surrogatepass").decode("utf-16")
            except (SyntaxError, ValueError):
                pass  # The backslash is no escape.
    return match[1][1:-1] if match[1] else match[0]
