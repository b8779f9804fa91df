"""A table of figures, in Markdown and LaTeX. Names from users' files stay text in both."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from rulehide.reports.text import visible

LATEX_TABLE = r"""\begin{table}[htbp]\centering\footnotesize\setlength{\tabcolsep}{3pt}
\caption{%s}\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%s}
\par\smallskip\raggedright\scriptsize %s
\end{table}
"""
LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    "†": r"$^\dagger$",
}


class SummaryTable(NamedTuple):
    """The first `labels` columns name a line, and the others hold figures."""

    title: str
    header: list[str]
    lines: list[list[Any]]
    labels: int = 1
    note: str = ""

    def markdown(self) -> str:
        align = ["left"] * self.labels + ["right"] * (len(self.header) - self.labels)
        options: dict[str, Any] = {"disable_numparse": True, "colalign": align if self.lines else None}
        body = self._frame(markdown_text).to_markdown(index=False, **options)
        return f"### {markdown_text(self.title)}\n\n{body}\n\n{markdown_text(self.note)}\n"

    def latex(self) -> str:
        columns = "l" * self.labels + "r" * (len(self.header) - self.labels)
        body = self._frame(latex_text).to_latex(index=False, column_format=columns).strip()
        return LATEX_TABLE % (latex_text(self.title), body, latex_text(self.note))

    def _frame(self, escape: Callable[[str], str]) -> pd.DataFrame:
        cells = [[escape(str(cell)) for cell in line] for line in self.lines]
        return pd.DataFrame(cells, columns=list(map(escape, self.header)))


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", visible(text))


def latex_text(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in visible(text))
