"""Summary tables, in Markdown and LaTeX. Names from users' files stay text in both."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from rulehide.experiments.ledger import Row
from rulehide.formats.atomic import atomic_path
from rulehide.reports.text import visible

NOTHING = "-"
LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
}


@dataclass(frozen=True)
class Summary:
    """The first `labels` columns name a row, and the others hold figures."""

    title: str
    header: Sequence[str]
    lines: Sequence[Sequence[str]]
    labels: int = 1
    note: str = ""

    def markdown(self) -> str:
        cells = [[markdown_text(cell) for cell in line] for line in (self.header, *self.lines)]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        rule = ["-" * (width - 1) + ("-" if at < self.labels else ":") for at, width in enumerate(widths)]
        body = [self._padded(line, widths) for line in (cells[0], rule, *cells[1:])]
        parts = [f"### {markdown_text(self.title)}", "\n".join(body), markdown_text(self.note)]
        return "\n\n".join(filter(None, parts)) + "\n"

    def latex(self) -> str:
        header, *body = (" & ".join(map(latex_text, line)) + r" \\" for line in (self.header, *self.lines))
        lines = [
            r"\begin{table}",
            r"\centering\footnotesize",
            rf"\caption{{{latex_text(f'{self.title}. {self.note}'.strip())}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{{'l' * self.labels}{'r' * (len(self.header) - self.labels)}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{adjustbox}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def _padded(self, line: Sequence[str], widths: Sequence[int]) -> str:
        cells = (
            cell.ljust(widths[at]) if at < self.labels else cell.rjust(widths[at])
            for at, cell in enumerate(line)
        )
        return f"| {' | '.join(cells)} |"


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", visible(text))


def latex_text(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in visible(text))


def write_text(path: Path, text: str) -> Path:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
    return path


def grouped(rows: Iterable[Row], *names: str) -> dict[tuple[Any, ...], list[Row]]:
    """In order of first appearance."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in names)].append(row)
    return dict(groups)


def known(rows: Iterable[Row], name: str) -> list[float]:
    return [row[name] for row in rows if row[name] is not None]


def mean(rows: Iterable[Row], name: str, form: str = ".2f") -> str:
    values = known(rows, name)
    return format(fmean(values), form) if values else NOTHING


def mean_interval(rows: Sequence[Row], low: str, high: str) -> str:
    return " to ".join(dict.fromkeys((mean(rows, low), mean(rows, high))))


def count(rows: Iterable[Row], *statuses: str) -> str:
    return str(sum(row["status"] in statuses for row in rows))
