"""The cells of an .xlsx file, exactly as they are stored.

openpyxl opens the package and knows Excel's dates. The cells are read and written here, because openpyxl
rounds a number to 16 digits when it writes, leaves escapes such as _x000D_ in text, and is too slow to
write and check an ordinary table within a time limit.
"""

import io
import re
import warnings
import zipfile
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import IO, Any, BinaryIO, NamedTuple
from xml.etree.ElementTree import Element, XMLPullParser, fromstring, iterparse

import numpy as np
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH, from_excel, from_ISO8601
from openpyxl.xml import constants

from rulehide.base.arrays import Ints
from rulehide.base.errors import InputError, Stopped
from rulehide.data.sheet import cell_text
from rulehide.formats.table_format import TableFile
from rulehide.formats.xlsx_parts import last_other_row, totals_rows, transitional

MAX_UNPACKED_BYTES = 2**30
FIRST_CUSTOM_FORMAT = 164
BLOCK_BYTES = 2**16
MAX_ROW_BYTES = 2**20
LOCAL_DATE = "local date"
"""Stands for a built-in East Asian or Thai date or time, whose look depends on the reader's language."""
LOCAL_FORMATS = dict.fromkeys((*range(27, 37), *range(50, 59), *range(71, 82)), LOCAL_DATE) | {
    79: "[h]:mm:ss"
}

_MAIN = f"{{{constants.SHEET_MAIN_NS}}}"
_ROW, _VALUE, _FORMULA, _INLINE, _TEXT, _RUN = (_MAIN + tag for tag in ("row", "v", "f", "is", "t", "r"))
# Rows of plain values are most of any large sheet. A pattern reads them five times faster than the parser.
_PLAIN_ROWS = re.compile(
    rb'(?:<row r="\d+"(?: (?:spans|x14ac:dyDescent)="[^"<]*")*+>(?:<c r="[A-Z]+\d+"(?: s="\d+")?'
    rb'(?:(?: t="[snb]")?><v>[^<>&\r]++</v>| t="inlineStr"><is><t>[^<>&\r]++</t></is>)</c>)++</row>)++'
)
_PLAIN_CELL = re.compile(r'<c r="([A-Z]+)(\d+)"([^>]*+>(?:<v>|<is><t>)[^<]*+)')
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"})
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'


class Cell(NamedTuple):
    """`stored` is the value in the file, and `text` what the table reads."""

    text: str = ""
    stored: str = ""
    kind: str = "s"
    """Excel's letter: s for text, n a number, b a truth value, e an error, d an ISO date."""
    number_format: str = "General"


@dataclass
class Worksheet:
    """Row i holds `cells[grid[i, j]]`, and is row `numbers[i]` in Excel. Empty rows are left out."""

    title: str
    cells: list[Cell] = field(default_factory=lambda: [Cell()])
    grid: Ints = field(default_factory=lambda: np.zeros((0, 0), dtype=np.int32))
    numbers: list[int] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    """Positions from 0."""
    merged: list[str] = field(default_factory=list)
    totals: list[int] = field(default_factory=list)
    """The totals rows of Excel's tables. Their cells are left out."""
    formulas: list[tuple[int, int, int]] = field(default_factory=list)
    """The row and column of each formula that draws on other rows, and the last of those."""


@contextmanager
def faults_named(file: TableFile) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError, Stopped):
        raise
    except Exception as error:  # a damaged file can raise nearly anything
        raise InputError(
            f"Cannot read {file.name}: it is damaged, has a password, or is not an .xlsx workbook ({error})."
        ) from error


class WorkbookReader:
    def __init__(self, file: TableFile, max_cells: int) -> None:
        self._file, self._max_cells = file, max_cells
        package = ExcelReader(io.BytesIO(file.data), read_only=True, keep_links=False)
        if sum(part.file_size for part in package.archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{file.name} unpacks to more than 1 GB, which is the limit. Save it as CSV.")
        self._archive = package.archive = transitional(package.archive)
        package.read_manifest()
        package.read_workbook()
        sheets = [
            (sheet, link.target)
            for sheet, link in package.parser.find_sheets()
            if link.target in package.valid_files and "chartsheet" not in link.Type
        ]
        self.parts: dict[str, str] = {sheet.name: part for sheet, part in sheets}
        self.visible: list[str] = [sheet.name for sheet, _ in sheets if sheet.state == "visible"]
        self._epoch = package.wb.epoch
        self.counts_from_1904: bool = self._epoch == MAC_EPOCH
        strings = package.package.find(constants.SHARED_STRINGS)
        has_strings = strings is not None and strings.PartName[1:] in package.valid_files
        self._strings = list(self._read_strings(strings.PartName[1:])) if has_strings else []
        self._formats = self._read_formats() if constants.ARC_STYLE in package.valid_files else {}

    def worksheet(self, title: str, most_rows: int | None = None) -> Worksheet:
        """With `most_rows`, only a look at the top, which passes over faulty cells."""
        sheet = Worksheet(title)
        totals = list(totals_rows(self._archive, self.parts[title]))
        found = _FoundCells(sheet, self._cell, is_strict=most_rows is None, totals=totals)
        parser: Any = XMLPullParser()
        for at, block in enumerate(_blocks(self._archive.open(self.parts[title]))):
            self._file.deadline.check()
            if at and _PLAIN_ROWS.fullmatch(block):
                found.add_plain_rows(block)
            else:
                parser.feed(block)
                for _, element in parser.read_events():
                    if element.tag == _ROW:
                        found.add_row(element, self._file.name)
                    elif element.tag.endswith(("}col", "}mergeCell")):
                        _note_layout(element, sheet)
            self._require_within(len(found.codes))
            if most_rows and len(set(found.rows)) >= most_rows:
                break
        else:
            parser.close()
        filled = np.asarray(found.codes) > 0
        for row, span in totals:
            sheet.totals.append(row)
            in_row = np.flatnonzero(np.asarray(found.rows) == row)
            filled[in_row[np.isin(np.asarray(found.columns)[in_row], span)]] = False
        numbers, rows = np.unique(np.asarray(found.rows)[filled], return_inverse=True)
        columns = np.asarray(found.columns)[filled]
        width = int(columns.max(initial=0)) + 1
        self._require_within(len(numbers) * width)
        sheet.numbers, sheet.grid = numbers.tolist(), np.zeros((len(numbers), width), dtype=np.int32)
        sheet.grid[rows, columns] = np.asarray(found.codes)[filled]
        sheet.hidden_rows = np.intersect1d(sheet.hidden_rows, numbers).astype(int).tolist()
        return sheet

    def _require_within(self, cells: int) -> None:
        if cells > self._max_cells:
            raise InputError(
                f"{self._file.name} has more than {self._max_cells:,} cells, which is the limit. "
                "Save it as CSV."
            )

    def _cell(self, stored: str, kind: str | None, style: str | None) -> Cell:
        shown = self._formats.get(int(style or 0), "General")
        if shown == LOCAL_DATE:
            days = float(stored) if kind in (None, "n") else 1
            shown = "h:mm:ss" if days < 1 else "yyyy-mm-dd" + " h:mm:ss" * (days % 1 > 0)
        if kind in ("s", "str", "inlineStr"):
            text = _unescaped(self._strings[int(stored)] if kind == "s" else stored)
            return Cell(text.strip(), text, "s", shown)
        if kind == "b":
            text = str(stored.strip() in ("1", "true"))
        elif kind == "d":
            text = cell_text(from_ISO8601(stored))
        else:
            text = stored if kind == "e" else self._number_text(stored, shown)
        return Cell(text, stored, kind or "n", shown)

    def _number_text(self, stored: str, shown: str) -> str:
        number = float(stored) if re.search("[.eE]", stored) else int(stored)
        if _is_date(shown):
            try:
                return cell_text(from_excel(number, self._epoch, timedelta=is_timedelta_format(shown)))
            except (OverflowError, ValueError):  # no such date, so Excel shows none either
                return cell_text(number)
        # The format 000 is how a sheet shows 7 as 007.
        is_padded = isinstance(number, int) and not shown.strip("0")
        return str(number).zfill(len(shown)) if is_padded else cell_text(number)

    def _read_strings(self, part: str) -> Iterator[str]:
        for _, element in iterparse(self._archive.open(part)):
            if element.tag == f"{_MAIN}si":
                self._file.deadline.check()
                yield _rich_text(element)
                element.clear()

    def _read_formats(self) -> dict[int, str]:
        """The number format of each style."""
        styles = fromstring(self._archive.read(constants.ARC_STYLE))
        custom = styles.iterfind("{*}numFmts/{*}numFmt")
        codes = BUILTIN_FORMATS | LOCAL_FORMATS
        codes |= {int(entry.attrib["numFmtId"]): entry.get("formatCode") for entry in custom}
        return {
            at: codes.get(int(style.get("numFmtId", 0))) or "General"
            for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        }


class _FoundCells:
    """The row, column and code of each cell with a value. Equal cells share a code, and 0 is a blank."""

    def __init__(
        self,
        sheet: Worksheet,
        read: Callable[[str, str | None, str | None], Cell],
        is_strict: bool,
        totals: list[tuple[int, range]],
    ) -> None:
        self._totals = dict(totals)
        self.rows, self.columns, self.codes = array("i"), array("i"), array("i")
        self._sheet, self._read, self._is_strict = sheet, read, is_strict
        self._known: dict[tuple[str, str | None, str | None], int] = {}
        self._plain: dict[str, int] = {}
        self._shared: dict[str, int] = {}
        self._row = 0

    def add_row(self, row: Element, file_name: str) -> None:
        self._row, column = int(float(row.get("r", self._row + 1))), -1
        if _is_hidden(row, "ht"):
            self._sheet.hidden_rows.append(self._row)
        for cell in row:
            place, kind = cell.get("r"), cell.get("t")
            column = _position(place.rstrip("0123456789")) if place else column + 1
            if column in self._totals.get(self._row, ()):
                continue
            if (formula := cell.find(_FORMULA)) is not None and (reach := self._reach(formula)):
                self._sheet.formulas.append((self._row, column, reach))
            stored = _rich_text(cell.find(_INLINE)) if kind == "inlineStr" else cell.findtext(_VALUE)
            if stored:
                key = (stored, kind, cell.get("s"))
                if key not in self._known:
                    self._known[key] = self._new_code(*key)
                self.rows.append(self._row)
                self.columns.append(column)
                self.codes.append(self._known[key])
            elif kind in (None, "n") and self._is_strict and cell.find(_FORMULA) is not None:
                raise InputError(
                    f"{file_name}, cell {get_column_letter(column + 1)}{self._row}: the formula has no "
                    "stored result. Open the workbook in a spreadsheet, and save it."
                )
        row.clear()

    def _reach(self, formula: Element) -> int:
        """Excel stores a formula that was filled down once, and the other cells only name it."""
        reach = last_other_row(formula.text or "", self._row)
        return self._shared.setdefault(formula.attrib["si"], reach) if "si" in formula.attrib else reach

    def add_plain_rows(self, block: bytes) -> None:
        letters, rows, contents = zip(*_PLAIN_CELL.findall(block.decode()), strict=True)
        for content in dict.fromkeys(contents):
            if content not in self._plain:
                attributes, *_, value = content.split(">")
                given = dict(re.findall(r'(\w)="(\w+)"', attributes))
                self._plain[content] = self._new_code(value, given.get("t"), given.get("s"))
        self.rows.extend(map(int, rows))
        self.columns.extend(map(_position, letters))
        self.codes.extend(map(self._plain.__getitem__, contents))
        self._row = self.rows[-1]

    def _new_code(self, stored: str, kind: str | None, style: str | None) -> int:
        self._sheet.cells.append(self._read(stored, kind, style))
        return len(self._sheet.cells) - 1 if self._sheet.cells[-1].text else 0


class WorkbookWriter:
    """Writes one worksheet. Strings and styles are those of the cells given to `spell`, in that order."""

    def __init__(self) -> None:
        self._strings: dict[str, int] = {}
        self._styles = {"General": 0}

    def spell(self, cell: Cell, column: int) -> str:
        """The cell's XML, with NUL in place of its row number."""
        if not cell.stored:
            return ""
        style = self._styles.setdefault(cell.number_format, len(self._styles))
        # Text goes in the table of strings, where =1+1 is no formula.
        is_text = cell.kind == "s"
        value = self._strings.setdefault(cell.stored, len(self._strings)) if is_text else _xml(cell.stored)
        attributes = f' s="{style}"' * bool(style) + f' t="{cell.kind}"' * (cell.kind != "n")
        return f'<c r="{get_column_letter(column + 1)}\0"{attributes}><v>{value}</v></c>'

    def write(
        self,
        file: BinaryIO,
        title: str,
        blocks: Iterable[Iterable[Iterable[str]]],
        size: tuple[int, int],
        counts_from_1904: bool,
    ) -> None:
        """`blocks` are blocks of rows of spelt cells, and `size` is how many rows and columns they hold."""
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in self._parts(title, counts_from_1904).items():
                with archive.open(name, "w") as part:
                    part.write((_DECLARATION + content).encode())
            with archive.open("xl/worksheets/sheet1.xml", "w") as part:
                _write_rows(part, blocks, f"A1:{get_column_letter(size[1])}{size[0]}")

    def _parts(self, title: str, counts_from_1904: bool) -> dict[str, str]:
        main = f'xmlns="{constants.SHEET_MAIN_NS}"'
        types = {
            "workbook": constants.XLSX,
            "worksheets/sheet1": constants.WORKSHEET_TYPE,
            "styles": constants.STYLES_TYPE,
            "sharedStrings": constants.SHARED_STRINGS,
        }
        overrides = "".join(f'<Override PartName="/xl/{n}.xml" ContentType="{t}"/>' for n, t in types.items())
        strings = "".join(f'<si><t xml:space="preserve">{_xml(_escaped(s))}</t></si>' for s in self._strings)
        return {
            "[Content_Types].xml": f'<Types xmlns="{constants.CONTYPES_NS}"><Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f'<Default Extension="xml" ContentType="application/xml"/>{overrides}</Types>',
            "_rels/.rels": _links(officeDocument="xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook {main} xmlns:r="{constants.REL_NS}">'
            f'<workbookPr date1904="{int(counts_from_1904)}"/>'
            f'<sheets><sheet name="{_xml(title)}" sheetId="1" r:id="rId1"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": _links(
                worksheet="worksheets/sheet1.xml", styles="styles.xml", sharedStrings="sharedStrings.xml"
            ),
            "xl/styles.xml": f"<styleSheet {main}>{self._style_tables()}</styleSheet>",
            "xl/sharedStrings.xml": f"<sst {main}>{strings}</sst>",
        }

    def _style_tables(self) -> str:
        builtin = {code: number for number, code in BUILTIN_FORMATS.items()}
        ids = {code: builtin.get(code, FIRST_CUSTOM_FORMAT + at) for code, at in self._styles.items()}
        plain = 'fontId="0" fillId="0" borderId="0"'
        tables = {
            "numFmts": [
                f'<numFmt numFmtId="{number}" formatCode="{_xml(code)}"/>'
                for code, number in ids.items()
                if code not in builtin
            ],
            "fonts": ['<font><sz val="11"/><name val="Calibri"/></font>'],
            "fills": [f'<fill><patternFill patternType="{kind}"/></fill>' for kind in ("none", "gray125")],
            "borders": ["<border><left/><right/><top/><bottom/><diagonal/></border>"],
            "cellStyleXfs": [f'<xf numFmtId="0" {plain}/>'],
            "cellXfs": [f'<xf numFmtId="{n}" {plain} xfId="0" applyNumberFormat="1"/>' for n in ids.values()],
            "cellStyles": ['<cellStyle name="Normal" xfId="0" builtinId="0"/>'],
        }
        return "".join(
            f'<{tag} count="{len(entries)}">{"".join(entries)}</{tag}>'
            for tag, entries in tables.items()
            if entries
        )


def _blocks(part: IO[bytes]) -> Iterator[bytes]:
    """A worksheet's XML in pieces, cut after a row where possible."""
    rest = b""
    while piece := part.read(BLOCK_BYTES):
        block, end, rest = (rest + piece).rpartition(b"</row>")
        if not end and len(rest) > MAX_ROW_BYTES:
            block, rest = rest, b""
        if block or end:
            yield block + end
    yield rest


def _write_rows(part: IO[bytes], blocks: Iterable[Iterable[Iterable[str]]], extent: str) -> None:
    opening = f'<worksheet xmlns="{constants.SHEET_MAIN_NS}"><dimension ref="{extent}"/><sheetData>'
    part.write((_DECLARATION + opening).encode())
    done = 0
    for block in blocks:
        rows = [
            f'<row r="\0">{"".join(cells)}</row>'.replace("\0", str(number))
            for number, cells in enumerate(block, done + 1)
        ]
        part.write("".join(rows).encode())
        done += len(rows)
    part.write(b"</sheetData></worksheet>")


def _links(**targets: str) -> str:
    links = "".join(
        f'<Relationship Id="rId{number}" Type="{constants.REL_NS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets.items(), 1)
    )
    return f'<Relationships xmlns="{constants.PKG_REL_NS}">{links}</Relationships>'


def _note_layout(element: Element, sheet: Worksheet) -> None:
    if "ref" in element.attrib:
        sheet.merged.append(element.attrib["ref"])
    elif _is_hidden(element, "width"):
        sheet.hidden_columns.append(range(int(element.attrib["min"]) - 1, int(element.attrib["max"])))


def _is_hidden(element: Element, size: str) -> bool:
    return element.get("hidden") in ("1", "true") or float(element.get(size) or 1) == 0


def _rich_text(element: Element | None) -> str:
    """The text of a string and its runs, without any phonetic guide."""
    if element is None:
        return ""
    return element.findtext(_TEXT, "") + "".join([run.findtext(_TEXT, "") for run in element.findall(_RUN)])


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    # An escape is a UTF-16 unit, so two may make one character.
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _escaped(text: str) -> str:
    """Guards text that looks like an escape, and escapes what XML cannot hold."""
    pattern = r"_(?=x[0-9A-Fa-f]{4}_)|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    return re.sub(pattern, lambda sign: f"_x{ord(sign[0]):04X}_", text)


def _xml(text: str) -> str:
    return text.translate(_ENTITIES)


@cache
def _position(letters: str) -> int:
    return int(column_index_from_string(letters)) - 1


@cache
def _is_date(number_format: str) -> bool:
    return bool(is_date_format(number_format))
