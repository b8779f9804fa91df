"""A method that is an external command: the files that it gets, and the release that it writes."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import rulehide
from rulehide.base.errors import InputError
from rulehide.base.thresholds import plain
from rulehide.data.data import Data
from rulehide.data.sheet import Sheet
from rulehide.experiments.functions import Answer, Baskets
from rulehide.experiments.scoring import Submission
from rulehide.experiments.supervisor import Check, Finished, run_timed
from rulehide.files.removals import read_removal
from rulehide.formats.tables import read_sheet
from rulehide.formats.text import read_text
from rulehide.problem.problem import Problem

PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")

Line = tuple[int, ...]
"""A transaction's item numbers, ascending and from 1."""
Writer = Callable[[Problem, Path], object]


def _fimi_lines(table: Data) -> list[Line]:
    distinct = [tuple(item + 1 for item in items) for items in table.holdings.tolist()]
    return [distinct[at] for at in table.distinct_of_row.tolist()]


def _sensitive_lines(problem: Problem) -> Iterable[list[object]]:
    arrow = ["==>"] if problem.patterns == "rules" else []
    for body, head in map(problem.table.code, problem.sensitive):
        yield [*(item + 1 for item in body), *arrow, *(item + 1 for item in head)]


def _item_names(problem: Problem) -> Iterable[tuple[int, str]]:
    for item in range(problem.table.used_items):
        yield item + 1, " ".join(problem.table.item_text(item).splitlines())


def _thresholds(problem: Problem) -> Iterable[list[str]]:
    rows = problem.table.rows
    own = [problem.hiding_count(rule, rows) for rule in problem.sensitive]
    values = {
        "rows": rows,
        "min_support": problem.support_threshold.at(rows),
        "hide_below": min(own, default=problem.support_threshold.at(rows)),
        "thresholds": ",".join(map(str, own)) if problem.own_thresholds else None,
        "support_share": plain(problem.min_support) if problem.support_threshold.is_share else None,
        "min_confidence": None if problem.patterns == "itemsets" else plain(problem.min_confidence),
        "max_consequent": problem.max_consequent if problem.patterns == "rules" else None,
        "max_length": problem.max_length,
        "max_removed": problem.budget,
        "remove": None if problem.table.is_table else problem.remove,
        "may_empty": "true" if problem.may_empty else None,
        "disclosed_weight": None if problem.disclosed_weight is None else plain(problem.disclosed_weight),
    }
    return ([f"{name}={value}"] for name, value in values.items() if value is not None)


def _in_lines(lines: Callable[[Problem], Iterable[Iterable[object]]]) -> Writer:
    def write(problem: Problem, path: Path) -> None:
        with path.open("w", encoding="utf-8") as file:
            file.writelines(" ".join(map(str, line)) + "\n" for line in lines(problem))

    return write


def _read_fimi(problem: Problem, path: Path) -> Answer:
    """The rows that have gone, if the lines are some of the table's in any order. Else the edited data."""
    table, lines = problem.table, []
    numbers = {str(number): number for number in range(1, table.used_items + 1)}
    for at, line in enumerate(read_text(path).splitlines(), start=1):
        if unknown := [word for word in line.split() if word not in numbers]:
            raise InputError(f"{path}, line {at}: {unknown[0][:40]!r} is not the number of an item.")
        lines.append(tuple(sorted({numbers[word] for word in line.split()})))
    original = _fimi_lines(table)
    lines = _with_real_blanks(lines, original, problem.remove)
    if not table.is_table:
        return Baskets([table.item_text(number - 1) for number in line] for line in lines)
    left = Counter(lines)
    if left - Counter(original):
        return _edited(problem, original, lines)
    # Equal lines cannot be told apart, so the rows that must stay are matched first.
    staying, removed = set(problem.keep_rows), []
    rows = zip(table.row_numbers.tolist(), original, strict=True)
    for number, items in sorted(rows, key=lambda row: row[0] not in staying):
        left[items] -= 1
        if left[items] < 0:
            removed.append(number)
    return sorted(removed)


def _with_real_blanks(lines: list[Line], original: list[Line], remove: str) -> list[Line]:
    """A blank line is a transaction only where D has an empty one, or where one has lost all its items."""
    filled, blanks = list(filter(None, lines)), original.count(())
    if remove == "items" and len(filled) + blanks == len(original):
        rest = iter(filled)
        return [line and next(rest) for line in original]
    if remove == "items" and len(lines) == len(original):
        return lines
    return filled + [()] * min(blanks, len(lines) - len(filled))


def _read_table(problem: Problem, path: Path) -> Sheet:
    return read_sheet(path, header=True, roles=replace(problem.table.encoding, drop=()))


def _edited(problem: Problem, original: list[Line], lines: list[Line]) -> Sheet:
    """With a line for each row, the cells that no edit touches stay. Otherwise the items are all there is."""
    table, frame = problem.table, problem.to_frame().astype(object)
    blank = next(iter(table.encoding.missing_values), "")
    if len(lines) != len(original):
        frame, original = frame[:0].reindex(range(len(lines)), fill_value=blank), [()] * len(lines)
    cells = frame.to_numpy(copy=True)
    conditions = {item + 1: table.condition(item) for item in range(table.used_items)}
    places = {name: at for at, name in enumerate(frame.columns)}
    for row, old, new in zip(cells, original, lines, strict=True):
        before, after = (dict(map(conditions.__getitem__, items)) for items in (old, new))
        if len(after) < len(new):
            raise InputError(f"The line {' '.join(map(str, new))} gives two values to one column.")
        for column, _ in before.items() ^ after.items():
            row[places[column]] = after.get(column, blank)
    return Sheet.from_frame(type(frame)(cells, columns=frame.columns))


INPUTS: dict[str, tuple[str, Writer]] = {
    # Looked up late, since an audit imports this module and may load no solver.
    "problem": ("problem.json", lambda problem, path: rulehide.export(problem, path)),
    "table": ("table.csv", lambda problem, path: problem.to_frame().to_csv(path, index=False)),
    "rules": ("rules.txt", _in_lines(lambda problem: ([rule.text] for rule in problem.sensitive))),
    "fimi": ("data.dat", _in_lines(lambda problem: _fimi_lines(problem.table))),
    "sensitive": ("sensitive.dat", _in_lines(_sensitive_lines)),
    "items": ("items.txt", _in_lines(_item_names)),
    "thresholds": ("thresholds.txt", _in_lines(_thresholds)),
}
OUTPUTS: dict[str, tuple[str, Callable[[Problem, Path], Answer]]] = {
    "released": ("released.csv", _read_table),
    "released_fimi": ("released.dat", _read_fimi),
    "out": ("out", lambda _, path: read_removal(path)),
}
"""By placeholder, the file's name and its writer or reader. The first output that was written counts."""
FILES = {mark: name for mark, (name, _) in (INPUTS | OUTPUTS).items()}


@dataclass(frozen=True)
class Command:
    """Runs in `folder`, with no shell."""

    words: tuple[str, ...]
    folder: Path
    parameters: Mapping[str, Any]

    @property
    def placeholders(self) -> set[str]:
        return set(PLACEHOLDER.findall(" ".join(self.words)))

    def takes_seed(self, is_repeated: bool) -> bool:
        return "seed" in self.placeholders

    def run(
        self, problem: Problem, scratch: Path, limit: float, seed: int, check: Check
    ) -> tuple[Finished, Submission]:
        """The time that it takes to write the inputs and read the release is not the command's."""
        for mark in self.placeholders & INPUTS.keys():
            INPUTS[mark][1](problem, scratch / FILES[mark])
        values = {"seed": str(seed), "time_limit": f"{limit:.10g}"}
        values |= {name: v if isinstance(v, str) else json.dumps(v) for name, v in self.parameters.items()}
        values |= {mark: str(scratch / name) for mark, name in FILES.items()}
        words = [PLACEHOLDER.sub(lambda mark: values.get(mark[1], mark[0]), word) for word in self.words]
        finished = run_timed(words, scratch, limit, 0, check, self.folder)
        if finished.exit_code and not finished.overran:
            return finished, Submission.nothing("failed", finished.last_words)
        try:
            answer = self._answer(problem, scratch, finished.overran)
        except InputError as error:
            return finished, Submission.nothing("invalid", str(error).replace(f"{scratch}{os.sep}", ""))
        if answer is None and finished.errors.strip():
            return finished, Submission.nothing("unknown", f"It gave no answer; {finished.last_words}")
        return finished, Submission.of(problem, answer)

    def _answer(self, problem: Problem, scratch: Path, overran: bool) -> Answer | None:
        for mark, (name, read) in OUTPUTS.items():
            # An empty list of rows is an answer, unless the command was killed before it could write any.
            if (path := scratch / name).is_file() and (
                path.stat().st_size or (mark == "out" and not overran)
            ):
                answer = read(problem, path)
                if mark == "out" and self.placeholders & {"fimi", "problem"} == {"fimi"}:
                    return _rows_of_lines(problem.table, answer)
                return answer
        return None


def _rows_of_lines(table: Data, lines: Any) -> list[int]:
    """Rows that were set aside have no line, so a line's number need not be its row's."""
    if wrong := [line for line in lines if not 1 <= line <= table.rows]:
        raise InputError(f"There is no line {wrong[0]}. They are numbered from 1 to {table.rows}.")
    return [int(table.row_numbers[line - 1]) for line in lines]
