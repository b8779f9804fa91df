"""What SPMF, Orange and PAMI add to lines of baskets: comments, counts, and data that is no set of items."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from rulehide.base.errors import InputError
from rulehide.formats.heading import SAMPLE_ROWS
from rulehide.formats.table_format import TableFile, extension_of
from rulehide.formats.text import Text

SPMF_MARKS = ("-1", "-2")
"""They end an itemset and a sequence."""
SPMF_LABEL = re.compile(r"@ITEM=(-?\d{1,18})=(.*)")
SPMF_NUMBERS = re.compile(r"[-\d\s]*")
ORANGE_EXTENSION = ".basket"

_NUMBER = r"-?(?:\d++(?:\.\d++)?|\.\d++)"
_COUNTED = re.compile(rf"(.*\S)\s*=\s*({_NUMBER})")
_WEIGHED_ITEM = (
    rf"[^():\[\],;\t]++(?<!\s)[(\[]{_NUMBER}[)\]]"  # 1(0.7) or 1[3], but not Heat (1995)
    rf"|\d+:{_NUMBER}|[^:,;\t]++:0?\.\d+|\([^,()]++, ?{_NUMBER}\)"
)
_WEIGHED_ITEMS = re.compile(rf"(?:(?:{_WEIGHED_ITEM})[\s,;]*)++|(?:\d+,{_NUMBER}\s+)++\d+,{_NUMBER}")
_LONGER_STEP = re.compile(rb"-1[ \t]++(?!-[12]\s)\S++[ \t]++(?!-[12](?!\S))\S")
_LONGER_FIRST_STEP = re.compile(rb"(?<![^\r\n]) *+(?:(?!-1\s)\S++[ \t]++){2,}+-1[ \t]++(?!-2(?!\S))\S")


class OtherData(InputError):
    """The file holds sequences, utilities or probabilities."""


def top_lines(text: Text) -> Iterator[str]:
    return filter(None, (match[0].decode().strip() for match in text.lines()))


def without_comments(file: TableFile) -> tuple[Text, list[str], bool]:
    """The text with spaces in place of its comments; those; and whether they are SPMF's or Orange's own.

    Among numbers, SPMF skips a line that starts with @, # or %. Among names, an item may start with any.
    """
    text, comments = file.text, []
    lines = list(islice((line for line in top_lines(text) if line[0] not in "@#%"), SAMPLE_ROWS))
    numbers = r"[-\d\s,;|]*" if file.options.has_bare_baskets else SPMF_NUMBERS
    is_spmf = bool(lines) and all(re.fullmatch(numbers, line) for line in lines)
    is_own = is_spmf or extension_of(file.path) == ORANGE_EXTENSION
    signs = b"@#%" if is_spmf else b"#"
    if not any(sign in text.data for sign in signs):
        return text, [], is_own

    def blank(match: re.Match[bytes]) -> bytes:
        comments.append(match[0].decode().strip())
        return b" " * len(match[0])

    comment = rb"[%b][^\r\n]*" % signs if is_own else rb"# [^,;|\t\r\n]*+[,;|\t ]*(?![^\r\n])"
    return replace(text, data=re.sub(rb"(?<![^\r\n])[ \t]*+" + comment, blank, text.data)), comments, is_own


def counted_items(cells: Collection[str], file: TableFile) -> dict[str, str]:
    """The item in each of Orange's cells like `beer=2`, or "" where the count is not positive.

    `age=3` can be an item too, so it takes Orange's extension, or an item that also stands without a count.
    """
    found = {cell: _COUNTED.fullmatch(cell) for cell in cells if "=" in cell}
    counted = {cell: match for cell, match in found.items() if match}
    has_counts = file.options.has_counts
    if has_counts is None and counted:
        is_orange = extension_of(file.path) == ORANGE_EXTENSION and len(counted) == len(found)
        has_counts = is_orange or not {match[1] for match in counted.values()}.isdisjoint(cells)
    return {cell: match[1] if float(match[2]) > 0 else "" for cell, match in counted.items() if has_counts}


def require_sets_of_items(text: Text, file: TableFile) -> None:
    """Mined as baskets, such data would give other patterns than its recipient finds."""
    lines = list(islice(top_lines(text), SAMPLE_ROWS))
    _require_no_sequences(text, lines, file)
    _require_no_weights(lines, file)


def _require_no_sequences(text: Text, lines: list[str], file: TableFile) -> None:
    is_ragged = all(map(SPMF_NUMBERS.fullmatch, lines)) and len({len(line.split()) for line in lines}) > 2
    may_have_marks = is_ragged or _most(re.search(r"\s-[12]\s+(-2$|SUtility)", line) for line in lines)
    if not may_have_marks or file.options.carried or b"-1" not in text.data:
        return
    if step := _LONGER_STEP.search(text.data) or _LONGER_FIRST_STEP.search(text.data):
        raise OtherData(
            f"{file.name} holds sequences of itemsets, as line {text.line_number(step.start()):,} shows. "
            "rulehide hides patterns in sets of items, and cannot hide those of their order."
        )


def _require_no_weights(lines: list[str], file: TableFile) -> None:
    sizes = list(map(_items_with_numbers, lines))
    # A table with a time in its middle column has such lines too, but all of one length.
    is_no_table = len(set(sizes) - {0}) > 1 or _most(re.match(r"(\d+\s+){2,}\d+:", line) for line in lines)
    if (_most(sizes) and is_no_table) or _most(map(_WEIGHED_ITEMS.fullmatch, lines)):
        are_shares = _most(re.search(r"(?<!\d)(0?\.\d|1\.0)", line) for line in lines)
        raise OtherData(
            f"{file.name} gives each item {'probabilities' if are_shares else 'utilities or quantities'}, as "
            f"in {lines[-1][:40]!r}. rulehide hides patterns by their support, and not by these numbers. If "
            "support is what your recipient mines, give a file of the items alone."
        )


def _most(matches: Iterable[object]) -> bool:
    found = list(map(bool, matches))
    return 2 * sum(found) > len(found)


def _items_with_numbers(line: str) -> int:
    """How many items the line has, if a colon and as many numbers follow them. Otherwise 0."""
    items, *fields = line.split(":")
    if not all(re.fullmatch(r"[-\d\s.,]+", field) for field in fields):
        return 0
    sign = next((sign for sign in "\t," if sign in line), None)
    size = len(items.strip().split(sign))
    return size if any(len(field.strip().split(sign)) == size for field in fields) else 0
