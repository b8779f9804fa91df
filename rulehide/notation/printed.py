"""Finds the patterns among the lines that people type, and that miners print or save as a table."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from rulehide.base.errors import InputError
from rulehide.data.patterns import Pattern
from rulehide.notation.arguments import (
    PATTERN_COLUMNS,
    from_cells,
    is_default_rule,
    one_pattern,
    python_literal,
    with_share,
)
from rulehide.notation.items import ARROW
from rulehide.notation.parser import MEASURES

_SAVE_THEM = "Save the patterns with to_csv."

_KNITR = re.compile(r"(?:##(?!#)|#>)\s*")
_COMMENT = re.compile(r"#|%\s|%$|//|>\s|>>>\s|={3}|-{3}|```|sep=.$")
_DEFAULT_RULE = re.compile(
    r"""(?:(?:[\d\s.,;:"\[\]]*(?:\{\s*\}|IF TRUE|TRUE(?=.*\w=))|CAR\s*\{\s*\})\s*)?(?:=>|->|→|THEN)\s""",
    re.IGNORECASE,
)
_BORGELT_DEFAULT_RULE = re.compile(r".* <- +\([\d\s.,/%e+-]+\)")
_LISTED_RULES = re.compile(r"^\[(\{.*\} -> \{.*\})\]$", re.MULTILINE)
_SPACED_ARROW = re.compile(r"(?:\s|^)(?:-+>|=+>|[→⇒⟶]|<-|THEN)\s|[})\]]\s*[-=]+>\s*[{(\[]")
_TYPED_ARROW = re.compile(r"^[^=\n]*=.*(?:->|→)|^ *then\s", re.IGNORECASE | re.MULTILINE)
_ARULES_NUMBER = re.compile(r"\[\d+\]")
_SIDES = re.compile(
    r"""(?<=\})"?[\s,;]+"?(?:=>"?[\s,;]+"?)?(?=\{)|(?<=\))(?:\s+(?=frozenset\()|\s\s+(?=\())"""
)
_SIDES_IN_BRACKETS = re.compile(r"(?<=\))\s+(?=\()|(?<=\])\s+(?=\[)")
_WEKA_RULES = re.compile(r"JRIP rules:|Best rules found:|FPGrowth found \d+ rules")
_WEKA_ITEMSETS = re.compile(r"Large Itemsets L\(\d+\):")
_WEKA_END = re.compile(r"Number of Rules|=== \w|Size of set of large|Best rules found:")
_MEASURE = (
    rf"(?:(?:antecedent|consequent) )?(?:{MEASURES})|representativity|zhangs_metric|jaccard|certainty"
    r"|kulczynski|length|size|covr|strg|levr|chisquared|transidenticaltoitemsets"
)
_HEADING = re.compile(
    rf"(?:[\W_]|\b(?:{_MEASURE}|[lr]hs|rules?|items?(?:ets?)?|antecedents?|consequents?)\b)*+"
)
_SUMMARY = re.compile(
    r"\[?\d+ rows [x\u00d7] \d+ columns\]?|set of \d+ (?:rules|itemsets)|(?:Name: .*, )?dtype: \w+"
)
_PRINTED_ROW = re.compile(rf"^antecedents +(.+)\nconsequents +(.+)((?:\n(?:{_MEASURE}) +\S+)*)", re.MULTILINE)
_NUMBERS = re.compile(r"""(?:[\s\d.,;%"+-]|e[+-]\d|\b(?:nan?|inf|none)\b)*+""", re.IGNORECASE)


@dataclass
class _Entry:
    """A line of the file, with any further lines that it wraps onto."""

    number: int
    parts: list[str]
    may_be_prose: bool = False
    """Whether it stands where other text is expected: after knitr's ##, or outside Weka's list."""
    pattern: Pattern | None = None
    """Set where the line is Python's, which leaves no doubt about its items."""
    is_title: bool = False

    @property
    def text(self) -> str:
        return " ".join(self.parts)

    @property
    def place(self) -> str:
        return f"line {self.number}: {self.text[:80]!r}"


def printed_patterns(text: str, skipped: list[str], family: str | None) -> list[str | Pattern]:
    """`skipped` gains a warning for each line that is passed over, but may have been meant."""
    text = re.sub(r"\r\n?", "\n", text)
    # pandas prints one row of a table as a line for each column.
    text = _PRINTED_ROW.sub(lambda row: f"{row[1]} => {row[2]}" + "\n" * row[0].count("\n"), text)
    # efficient-apriori's list of rules is printed on one line.
    text = _LISTED_RULES.sub(lambda rules: rules[1].replace("}, {", "}\n{"), text)
    entries = _entries(text, skipped, family)
    for entry in entries:
        if not _SPACED_ARROW.search(entry.text):
            entry.parts = [_SIDES.sub(" => ", entry.text, count=1)]  # a table of two sides has no arrow
    holds_rules = family != "itemsets" and any(
        _SPACED_ARROW.search(re.sub(r"\{[^{}]*\}", "{}", entry.text)) for entry in entries
    )
    patterns: list[str | Pattern] = []
    for entry in entries:
        line = entry.text
        has_no_body = is_default_rule(entry.pattern) or _BORGELT_DEFAULT_RULE.fullmatch(line)
        if has_no_body or _DEFAULT_RULE.match(line) or (entry.may_be_prose and not _reads_as_pattern(line)):
            continue
        if entry.is_title and not holds_rules and re.fullmatch(r"[^\d,;\t={(\[][^,;\t=]*[,;\s]*", line):
            raise InputError(f"{entry.place} stands above the header. If it is a title, start it with #.")
        if entry.pattern is not None or not holds_rules or ARROW.search(line) or _SPACED_ARROW.search(line):
            patterns.append(entry.pattern or line)
        elif entry.is_title and not re.search("[={]", line):
            skipped.append(f"{entry.place} stands above the header, so it is skipped as a title.")
        else:
            raise InputError(
                f"{entry.place} has no arrow. Write a=1 & b=2 -> c=x or {{a, b}} => {{c}}, "
                "or start a note with #."
            )
    return patterns


def cells_of(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:  # a cell too long for any rule
        return [line]


def _reads_as_pattern(line: str) -> bool:
    if re.search(r"\{|\S\s+[-=]=?>\s+\S", line):
        return True
    return any(re.search(r"[^\s=]\s*=|\}", line[: arrow.start()]) for arrow in ARROW.finditer(line))


def _entries(text: str, skipped: list[str], family: str | None) -> list[_Entry]:
    entries: list[_Entry] = []
    awaiting_class: dict[str, _Entry] = {}
    has_arrows = family != "itemsets" and bool(_SPACED_ARROW.search(text) or _TYPED_ARROW.search(text))
    for entry in _rows(_lines(text, skipped, family), has_arrows):
        line = entry.text
        tag = match[0] if (match := _ARULES_NUMBER.match(line)) else ""
        if tag in awaiting_class and not re.search(r"\}\s*=>", line):
            # R prints a wide table in bands of columns, and numbers the rows in each.
            awaiting_class.pop(tag).parts.append(line.removeprefix(tag).strip())
        elif not tag and entries and _continues(entries[-1], entry, has_arrows):
            entries[-1].parts.append(line)
        else:
            entries.append(entry)
        latest = entries[-1]
        start = _ARULES_NUMBER.match(latest.parts[0]) if line.endswith(("=>", "}")) else None
        if start and has_arrows and not re.search(r"=>\s|\}\s+\{", latest.text):
            awaiting_class[start[0]] = latest
    return entries


def _continues(entry: _Entry, following: _Entry, has_arrows: bool) -> bool:
    previous, line = entry.parts[-1], following.text
    if entry.may_be_prose != following.may_be_prose or entry.pattern or following.pattern:
        return False
    if previous.endswith(",") and "{" in entry.parts[0] and "}" not in previous.rpartition("{")[2]:
        return True
    if not has_arrows or "=" not in previous or "=" not in line:
        return False
    if entry.may_be_prose and "{" not in entry.parts[0]:
        return False
    if ARROW.search(previous):
        return previous.endswith((" =>", " ->", " ==>", " -->")) and not ARROW.search(line)
    return previous.endswith((",", "&", " and", " AND")) or bool(
        ARROW.match(line) or re.match(r"(?:&|and)\s", line, re.IGNORECASE)
    )


def _rows(lines: Iterator[tuple[int, str, bool]], has_arrows: bool) -> list[_Entry]:
    """Each line that is no header, cut down to its pattern if it is a row of a table."""
    rows: list[_Entry] = []
    table: _Table | None = None
    is_among_measures = False
    for number, raw, may_be_prose in lines:
        line = raw.strip()
        if not line.strip(' \t,;|:"=_+-') or _SUMMARY.fullmatch(line):
            continue
        try:
            if ".." in line and not line.strip(". \t|"):
                raise InputError(f"rows are left out with '...'. {_SAVE_THEM}")
            if line.startswith("only showing top"):
                raise InputError("Spark's show() has left rows out. Save the patterns with write.json.")
            if header := _Table.from_header(raw, is_expected=has_arrows, is_first=not rows):
                for above in rows if table is None else ():
                    above.is_title = True
                table, is_among_measures = header, False
            elif (has_arrows or (table and not table.separator)) and _HEADING.fullmatch(line.lower()):
                is_among_measures = True  # a further band of a wide table
            elif not (is_among_measures and _NUMBERS.fullmatch(line.removeprefix("[").replace("]", "", 1))):
                cells = table and table.cells(raw)
                pattern = from_cells(*cells) if cells else _whole_line(line)
                if table and cells and table.separator and "support" in table.names:
                    support = cells_of(raw, table.separator)[table.names.index("support") - len(table.names)]
                    pattern = with_share(pattern, support)
                parsed = None if isinstance(pattern, str) else pattern
                rows.append(_Entry(number, [str(pattern)], may_be_prose, parsed))
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
    return rows


def _whole_line(line: str) -> str | Pattern:
    if line.startswith("|"):  # a row of a Markdown table, as knitr's kable prints it
        return re.sub(r"\s*\|\s*", "\t", line).strip()
    members = None if line.startswith("{") else python_literal(line)
    return line if members is None else one_pattern(members)


def _lines(text: str, skipped: list[str], family: str | None) -> Iterator[tuple[int, str, bool]]:
    """Each line that is no comment, and whether prose is expected there."""
    wants_itemsets = family == "itemsets" or not _WEKA_RULES.search(text)
    weka_start = _WEKA_ITEMSETS if wants_itemsets and _WEKA_ITEMSETS.search(text) else _WEKA_RULES
    is_weka = is_outside = weka_start.search(text) is not None
    for number, raw in _without_bands(text.split("\n")):
        line = raw.strip()
        if knitr := _KNITR.match(line):
            raw = line = line[knitr.end() :]
        if is_weka and (weka_start.match(line) or _WEKA_END.match(line)):
            is_outside = not weka_start.match(line)
        elif _COMMENT.match(line):
            if _reads_as_pattern(line) or re.match(r"#\w.*,", line):
                skipped.append(f"line {number}: {line[:80]!r} reads as a rule, but is skipped as a comment.")
        elif weka_start is not _WEKA_ITEMSETS:
            yield number, raw, is_outside or knitr is not None
        elif not is_outside:
            yield number, re.sub(r"\s+\d+$", "", line), False  # each itemset ends in its count
        elif "conf:(" not in line:
            yield number, raw, True


def _without_bands(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Numbers the lines. pandas prints a wide table in bands, and ends all headers but the last with \\."""
    at = 0
    while at < len(lines):
        start, at = at, at + 1
        while lines[start].endswith("  \\") and at < len(lines) and lines[at].strip():
            at += 1
        joined = lines[start:at]
        while joined[0].rstrip().endswith("  \\") and at + len(joined) < len(lines):
            header, *rows = lines[at + 1 : at + 1 + len(joined)]
            if [row.split()[:1] for row in rows] != [row.split()[:1] for row in joined[1:]]:
                break
            more = [header, *(row.lstrip().partition(" ")[2] for row in rows)]
            joined = [left.rstrip(" \\") + "  " + right for left, right in zip(joined, more, strict=True)]
            at += len(joined) + 1
        yield from enumerate(joined, start + 1)


@dataclass(frozen=True)
class _Table:
    """A list of patterns whose header names the columns that hold them. A printed one has no separator."""

    separator: str
    names: list[str]
    places: tuple[int, ...]

    @classmethod
    def from_header(cls, line: str, is_expected: bool, is_first: bool) -> "_Table | None":
        line = line.lower()
        if re.search(r"[={(]", line) or not re.search(
            "rule|item|[lr]hs|antecedent|consequent|then|hand.side|patterns", line
        ):
            return None
        is_heading = _HEADING.fullmatch(line) is not None
        for separator in (*"\t|;,", ""):
            names = cells_of(line, separator) if separator else re.findall(r"\w+ent support|\w+", line)
            # A header of one name is printed if it is indented. Spaces may also part several names.
            if separator and len(names) == 1 and (separator != "," or " " in line.rstrip()):
                continue
            has_measure = any(re.fullmatch(_MEASURE, name) for name in names)
            for wanted in PATTERN_COLUMNS:
                # `pencil, rule` is an itemset, and `items` one too unless it comes first.
                is_due = is_first or is_expected
                is_sure = (
                    len(wanted) == 2
                    or (has_measure and (is_due or "item" in wanted[0]))
                    or (is_heading and is_due)
                )
                is_likely = bool(separator) and (is_expected or wanted == ("itemsets",))
                if set(wanted) <= set(names) and (is_sure or is_likely):
                    return cls(separator, names, tuple(map(names.index, wanted)))
            if {"antecedents", "consequents"} & set(names):
                raise InputError(f"the table must show both antecedents and consequents. {_SAVE_THEM}")
        return None

    def cells(self, line: str) -> list[str] | None:
        """The cells that hold the pattern. Any other line is read whole, and so cannot be cut short."""
        if not self.separator:
            return self._printed_cells(line.strip())
        cells = cells_of(line, self.separator)
        # Row names may have no place in the header. Unquoted, `2,3,0.5` is more likely an itemset.
        if len(cells) == len(self.names) + 1 and re.fullmatch(r"\[?\d+\]?", cells[0]):
            side = cells[self.places[0] + 1]
            is_set_off = re.match(r"[{(\[]|frozenset", side) or _SPACED_ARROW.search(side)
            cells = cells[1:] if len(cells) > 2 and (is_set_off or self.separator == "\t") else cells
        if len(cells) != len(self.names):
            return None
        sides = [cells[at] for at in self.places]
        # A column with no name is an index if it comes first. Later ones are a spreadsheet's further cells.
        names = [name or ("index" if at < min(self.places) else "") for at, name in enumerate(self.names)]
        others = [(names[at], cell) for at, cell in enumerate(cells) if at not in self.places]
        is_whole = all(side.count("{") == side.count("}") or python_literal(side) for side in sides)
        is_typed_rule = len(sides) == 2 and any(
            _SPACED_ARROW.search(s) and not python_literal(s) for s in sides
        )
        if all(side.endswith("})") for side in sides):  # nothing runs on from a frozenset
            others = [(name, cell) for name, cell in others if "{" in cell]
        has_more = any(_is_piece_of_pattern(*other) for other in others)
        if not is_whole or is_typed_rule or has_more:
            return None
        return sides

    def _printed_cells(self, line: str) -> list[str] | None:
        if _SPACED_ARROW.search(line) or re.match(r"\[\d+\]\s+\{", line):
            return None
        cells = [cell for cell in re.split(r"\s{2,}", line) if not _NUMBERS.fullmatch(cell)]
        if re.match(r"\d+\s\s", line) and not re.search(r"[{(\[]", line):
            if len(cells) != len(self.places):
                raise InputError(f"the items cannot be told from the other columns. {_SAVE_THEM}")
        elif len(self.places) == 1:
            return None
        elif len(cells) != 2:
            cells = (_SIDES if _SIDES.search(line) else _SIDES_IN_BRACKETS).split(line, maxsplit=1)
        if len(cells) != len(self.places):
            return None
        return cells if self.places[0] <= self.places[-1] else cells[::-1]


def _is_piece_of_pattern(name: str, cell: str) -> bool:
    if re.fullmatch(_MEASURE, name) and name != "id":
        return not _NUMBERS.fullmatch(cell)
    return bool("=" in cell if name else cell) and not ARROW.fullmatch(cell)
