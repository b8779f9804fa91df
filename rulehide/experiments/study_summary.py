"""An experiment's tables: the side effects in each cell of a grid, and each method over a whole table."""

from collections.abc import Callable, Iterator
from functools import partial

from rulehide.experiments.ledger import Row
from rulehide.experiments.optimum import ANSWERED
from rulehide.experiments.study import Grid
from rulehide.experiments.tables import NOTHING, Summary, count, grouped, known, mean, mean_interval
from rulehide.reports.text import counted

Figure = Callable[[list[Row]], str]

AXES = {"table": "Table", "variant": "Setting", "support": "Support", "sensitive": "Sensitive"}

REMOVAL: dict[str, Figure] = {
    "Answers": lambda runs: f"{count(runs, *ANSWERED)} of {len(runs)}",
    "Proved": lambda runs: count(runs, "optimal", "infeasible"),
    "Cost": lambda runs: mean(runs, "cost"),
    "Gap, any": lambda runs: mean_interval(runs, "gap_any_min", "gap_any_max"),
    "Gap, supporting": lambda runs: mean_interval(runs, "gap_supporting_min", "gap_supporting_max"),
    "Rows kept": lambda runs: mean(runs, "kept", ".1%"),
    "Seconds": lambda runs: mean(answered(runs), "seconds"),
}
RECONSTRUCTION: dict[str, Figure] = {
    "Answers": lambda runs: f"{len(answered(runs))} of {len(runs)}",
    "Lost": lambda runs: mean(runs, "lost"),
    "Ghost": lambda runs: mean(runs, "ghost"),
    "Disclosed": lambda runs: mean(runs, "disclosed"),
    "Accuracy": lambda runs: mean(runs, "accuracy", ".1%"),
    "Seconds": lambda runs: mean(answered(runs), "seconds", ".3f"),
}
MARKS = {
    "(": "In brackets: the draws with an answer, where some have none.",
    "*": "A star: the time limit came before some draw's cost was proved least.",
    "refused": "Refused: the method declined the problem, as when its search is too large.",
}
REMOVAL_NOTE = (
    "Means over the runs with an answer. Gap: cost above the optimum in that scope, an interval where the "
    "optimum is unproved."
)
RECONSTRUCTION_NOTE = (
    "Means over the runs with an answer. Accuracy: on the original table, of the rules learned from the "
    "output. Seconds: to build the output, without learning."
)


def answered(runs: list[Row]) -> list[Row]:
    return [run for run in runs if run["lost"] is not None]


def effects(grid: Grid) -> tuple[str, ...]:
    return ("lost", "ghost", "disclosed") if grid.reconstructs else ("lost", "ghost")


def title(grid: Grid) -> str:
    return str(grid.settings.get("title", grid.name))


def varying(rows: list[Row]) -> list[str]:
    """The table, and each other axis that takes several values within one table."""
    tables = len(grouped(rows, "table"))
    return [axis for axis in AXES if axis == "table" or len(grouped(rows, "table", axis)) > tables]


def overview(planned: list[Row]) -> Summary:
    lines = [
        [f"{table}, {variant}" if variant else table, f"{rows:,}", f"{rules:,}"]
        for table, variant, rows, rules in grouped(planned, "table", "variant", "rows", "rule_count")
    ]
    note = "Rules: the general or the learned rules, without a rule list's default."
    return Summary("Tables", ["Table", "Rows", "Rules"], lines, note=note)


def summaries(grid: Grid, rows: list[Row], planned: list[Row]) -> Iterator[Summary]:
    """`planned` holds the labels of every run, done or not, in order."""
    axes = varying(planned)
    yield _by_cell(grid, rows, planned, axes)
    if not grid.reconstructs:
        kept = _cells(grid, rows, planned, axes, lambda runs: mean(runs, "kept", ".1%"))
        header = [*(AXES[axis] for axis in axes), *(way.name for way in grid.ways)]
        yield Summary(f"{title(grid)}: rows kept", header, kept, len(axes), _legend(grid, kept, len(axes)))
    yield _by_method(grid, rows, [axis for axis in axes if axis in ("table", "variant")])


def _by_cell(grid: Grid, rows: list[Row], planned: list[Row], axes: list[str]) -> Summary:
    names = effects(grid)
    lines = _cells(grid, rows, planned, axes, lambda runs: " / ".join(mean(runs, n, ".1f") for n in names))
    header = [*(AXES[axis] for axis in axes), *(way.name for way in grid.ways)]
    if published := grid.settings.get("published"):
        texts = {table: iter(cells) for table, cells in published.items()}
        lines = [[*line, next(texts.get(line[0], iter(())), NOTHING)] for line in lines]
        header.append("Published")
    note = _legend(grid, lines, len(axes))
    return Summary(f"{title(grid)}: {' / '.join(names)} rules", header, lines, len(axes), note)


def _legend(grid: Grid, lines: list[list[str]], labels: int) -> str:
    marks = "".join(cell for line in lines for cell in line[labels : labels + len(grid.ways)])
    meanings = (meaning for mark, meaning in MARKS.items() if mark in marks)
    return " ".join([f"Means over {counted(grid.settings['draws'], 'draw')}.", *meanings])


def _cells(
    grid: Grid, rows: list[Row], planned: list[Row], axes: list[str], figure: Figure
) -> list[list[str]]:
    runs = grouped(rows, *axes, "method")
    return [
        [
            *(str(label or "") for label in cell),
            *(_cell(runs.get((*cell, way.name), []), grid.settings["draws"], figure) for way in grid.ways),
        ]
        for cell in grouped(planned, *axes)
    ]


def _cell(runs: list[Row], draws: int, figure: Figure) -> str:
    answers = answered(runs)
    if not answers:
        statuses = {"time-out" if run["timed_out"] else run["status"] for run in runs}
        return ", ".join(sorted(statuses)) or NOTHING
    star = "*" if any(run["timed_out"] and run["status"] != "optimal" for run in answers) else ""
    return figure(answers) + star + (f" ({len(answers)})" if len(answers) < draws else "")


def _by_method(grid: Grid, rows: list[Row], axes: list[str]) -> Summary:
    figures = dict(RECONSTRUCTION if grid.reconstructs else REMOVAL)
    if not known(rows, "gap_supporting_min"):
        figures.pop("Gap, supporting", None)
    for status in ("refused", "invalid", "failed"):
        if any(row["status"] == status for row in rows):
            figures[status.capitalize()] = partial(_tally, status)
    lines = [
        [*(str(label or "") for label in labels), *(figure(runs) for figure in figures.values())]
        for labels, runs in grouped(rows, *axes, "method").items()
    ]
    header = [*(AXES[axis] for axis in axes), "Method", *figures]
    note = RECONSTRUCTION_NOTE if grid.reconstructs else REMOVAL_NOTE
    return Summary(f"{title(grid)}: each method", header, lines, len(axes) + 1, note)


def _tally(status: str, runs: list[Row]) -> str:
    return count(runs, status)
