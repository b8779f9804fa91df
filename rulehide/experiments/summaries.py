"""The summary tables of a benchmark or an experiment.

A layout is plain data, kept in the artefact, that says which tables to make of the rows.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from operator import eq, gt, lt
from statistics import geometric_mean
from typing import Any

import pandas as pd

from rulehide.base.settings import SCOPES
from rulehide.experiments.draws import Size
from rulehide.experiments.results import COLUMNS, grouped
from rulehide.experiments.scoring import REMOVALS, Row
from rulehide.experiments.sweeps import SWEPT_MEASURES, best_answers, expected_runs, measured, points_of
from rulehide.reports.text import counted
from rulehide.reports.typeset import SummaryTable, markdown_text

Layout = Mapping[str, Any]
Runs = pd.DataFrame
Figure = Callable[[Runs], object]

NOTHING = "-"
MISHAPS = ("relaxed", "refused", "invalid", "failed")
AXES = {"table": "Table", "variant": "Setting", "support": "Support", "sensitive": "Sensitive"}
MEASURES = {
    "Disclosed": ("disclosed", ".2f"),
    "Hiding failure": ("hiding_failure", ".1%"),
    "Misses cost": ("misses_cost", ".1%"),
    "Artificial patterns": ("artificial_patterns", ".1%"),
    "Dissimilarity": ("dissimilarity", ".1%"),
    "Largest drift": ("drift", ".1%"),
    "Accuracy": ("accuracy", ".1%"),
}
MARKS = {
    "(": "In brackets: the draws with an answer, where some have none.",
    "*": "A star: the time limit came before some draw's cost was proved least.",
    "†": "A dagger: some answer is no sanitization, as when it leaves a secret or empties a basket.",
    "refused": "Refused: the method declined the problem, as when its search is too large.",
}
SPREAD_NOTE = "Means over the runs with an answer; ± is the standard deviation."
GAP_NOTE = (
    "Gap: the cost above the optimum. Fair gap: above the best release in the same scope that removes no "
    "more {unit}. Both apply only to removal, and are intervals where that best is unproved."
)
RELAXED_NOTE = (
    "Relaxed: answers that leave a secret or empty a basket. Their gap is to the optimum of the problem that "
    "allows what they did. To leave a secret counts as a loss."
)
SWEEP_NOTE = (
    "Means over {over}; ± is the standard deviation. Optimum: the answer of least cost. Its cost is a floor, "
    "and is a range where it is not proved; its other measures then have a star."
)
OVERVIEW_NOTE = (
    "Optimal: the runs that are proved to have the least cost. Cost and gap: means over the runs with an "
    "answer. A run's gap is to the optimum of the problem that it solves, and is a range where that is "
    "unproved."
)
BENCH_NOTE = (
    "Extra {unit}: removed beyond the best known answer's. Seconds: geometric mean, a time-out counting as "
    "the limit, refusals left out. MB: the highest peak."
)
MEASURES_NOTE = (
    "Means and standard deviations over the scored runs, invalid answers included. Accuracy: on the "
    "original table, of the rules learned from the release."
)


def summary_texts(rows: list[Row], layout: Layout) -> dict[str, str]:
    frame = frame_of(rows, layout)
    tables = list(_bench_tables(frame, layout) if layout["kind"] == "bench" else _grid_tables(frame, layout))
    parts = [table.markdown() for table in tables]
    if notes := layout.get("notes"):
        parts += ["### Notes\n", "".join(f"- {markdown_text(note)}\n" for note in notes)]
    # LaTeX holds only so many floats at once, so a long summary lets them out as it goes.
    latex = [table.latex() + "\\clearpage\n" * (at % 12 == 11) for at, table in enumerate(tables)]
    needs = "% Needs \\usepackage{booktabs,graphicx}\n"
    return {"summary.md": "\n".join(parts), "summary.tex": "\n".join([needs, *latex])}


def frame_of(rows: list[Row], layout: Layout) -> pd.DataFrame:
    """The rows that the layout covers. Methods are ranked by `score`: the cost, or else lost plus ghost."""
    if layout["kind"] == "bench":
        rows = grouped(rows, "time_limit", "tie_break").get((layout["time_limit"], layout["tie_break"]), [])
    frame = pd.DataFrame([row | _axes_of(row) for row in rows])
    frame = frame.reindex(columns=list(dict.fromkeys([*COLUMNS[layout["kind"]], *AXES])))
    is_relaxed = frame.relaxed_cost.notna()
    cost = frame.cost.astype(float).fillna(frame.relaxed_cost.astype(float))
    # A relaxed answer's gap is shown with the others of its scope.
    gaps = {"gap": is_relaxed}
    if "scope" in frame:
        gaps = {f"gap_{scope}": is_relaxed & frame.scope.eq(scope) for scope in SCOPES}
    for gap, end in product(gaps, ("min", "max")):
        relaxed = frame[f"relaxed_gap_{end}"].astype(float)
        frame[f"{gap}_{end}"] = frame[f"{gap}_{end}"].astype(float).mask(gaps[gap], relaxed)
    return frame.assign(
        cost=cost,
        score=cost.fillna(frame.lost.astype(float) + frame.ghost.astype(float)),
        status=frame.status.mask(is_relaxed, "relaxed"),
        timed_out=frame.timed_out.eq(True),
    )


def _axes_of(row: Row) -> Row:
    axes = {axis: row.get(axis) or "" for axis in AXES}
    if axes["sensitive"]:
        axes["sensitive"] = Size(row["sensitive"], row["sensitive_share"]).label
    return axes


def unit_of(runs: Runs) -> str:
    """What these runs remove."""
    return " or ".join(sorted(set(runs["remove"].fillna("rows")), reverse=True))


def varying(grid: Layout) -> list[str]:
    """The table, and each other axis that takes several values within one table."""
    tables = len(grouped(grid["cells"], "table"))
    return [axis for axis in AXES if axis == "table" or len(grouped(grid["cells"], "table", axis)) > tables]


def _bench_tables(frame: Runs, layout: Layout) -> Iterator[SummaryTable]:
    title = f"Time limit {layout['time_limit']:g} s, with{'' if layout['tie_break'] else 'out'} the tie-break"
    unit = unit_of(frame)
    figures: dict[str, Figure] = {
        "Runs": len,
        "Proved": lambda runs: runs.proved.eq(True).sum(),
        "Answers": lambda runs: runs.score.count(),
        "Cost": _mean("cost", spread=True),
        "Gap": _interval("gap"),
        "Fair gap": _interval("fair_gap"),
        f"Extra {unit}": _mean("extra_rows", ".1f"),
        "Seconds": _geometric_seconds,
        "MB": lambda runs: f"{runs.megabytes.max():.0f}",
        "Time-outs": lambda runs: runs.timed_out.sum(),
    }
    note = f"{GAP_NOTE} {BENCH_NOTE}".format(unit=unit)
    yield from _by_method(frame, {**layout, "title": title}, [], figures, note)


def _grid_tables(frame: Runs, layout: Layout) -> Iterator[SummaryTable]:
    cells = [cell for grid in layout["grids"] for cell in grid["cells"]]
    tables = grouped(cells, "table", "variant", "rows", "rule_count")
    lines = [[", ".join(filter(None, name)), f"{rows:,}", f"{rules:,}"] for *name, rows, rules in tables]
    counts, note = "Rules", "Rules: the general or the learned rules, without a rule list's default."
    if any("patterns" in cell for cell in cells):
        counts, note = "Patterns", "Patterns: the itemsets or rules that are mined, or learned."
    yield SummaryTable("Tables", ["Table", "Rows", counts], lines, note=note)
    if layout.get("overview") and frame.cost.count():
        yield _overview(frame[frame.grid.isin(frame.grid[frame.cost.notna()])])
    for grid in layout["grids"]:
        if len(runs := frame[frame.grid == grid["name"]]):
            yield from _one_grid(runs, grid)
            yield from (_sweep(runs, grid, sweep) for sweep in grid.get("sweeps", ()))


def _overview(frame: Runs) -> SummaryTable:
    """Each method's distance from the optimum, over all tables and settings of a grid."""
    is_narrow = frame.scope == "supporting"
    for end in ("min", "max"):
        own = frame[f"gap_any_{end}"].mask(is_narrow, frame[f"gap_supporting_{end}"])
        frame = frame.assign(**{f"gap_{end}": own})
    figures: dict[str, Figure] = {
        "Runs": len,
        "Hide all": lambda runs: runs.disclosed.eq(0).sum(),
        "Optimal": lambda runs: (runs.gap_max.eq(0) & ~_leaves_a_secret(runs)).sum(),
        "Cost": _mean("cost", ".1f"),
        "Gap": _interval("gap", ".1f"),
    }
    groups = frame.groupby(["grid", "method"], sort=False)
    lines = [[*labels, *(figure(runs) for figure in figures.values())] for labels, runs in groups]
    return SummaryTable("Distance from the optimum", ["Grid", "Method", *figures], lines, 2, OVERVIEW_NOTE)


def _sweep(frame: Runs, grid: Layout, sweep: Layout) -> SummaryTable:
    """The figures behind a sweep's plot: a line for each measure and point, and a column for each method."""
    points, lines = points_of(frame, grid, sweep), []
    best = [best_answers(runs, grid) for runs in points]
    for column, title in SWEPT_MEASURES.items():
        scored = [runs.assign(value=measured(runs, column)) for runs in points]
        is_one_cost = column == "cost" and not any(runs.method.duplicated().any() for runs in scored)
        form = _digits([runs.groupby("method").value.mean() for runs in scored], may_be_whole=is_one_cost)
        for at, (label, runs) in enumerate(zip(sweep["labels"], scored, strict=True)):
            cells = []
            for method in grid["methods"]:
                own, mean = runs[runs.method == method], _mean("value", form, spread=True)
                cells.append(_cell(own, expected_runs(grid, method, own), mean, "value"))
            floor = NOTHING if column == "seconds" else _floor(best[at], column, form)
            lines.append(["" if at else title, label, floor, *cells])
    texts = [cell for line in lines for cell in line[3:]]
    note = " ".join([SWEEP_NOTE.format(over=_over(grid)), *_meanings(texts)])
    header = ["Measure", sweep["axis"], "Optimum", *grid["methods"]]
    return SummaryTable(f"{grid['title']}: {sweep['title']}", header, lines, 2, note)


def _floor(best: Runs, column: str, form: str) -> str:
    if best.empty:
        return NOTHING
    mean = f"{measured(best, column).mean():{form}}"
    if best.least.eq(best.cost).all():
        return mean
    return f"{best.least.mean():{form}} to {mean}" if column == "cost" else f"{mean}*"


def _digits(means: list[pd.Series], may_be_whole: bool) -> str:
    """A format that shows two digits of the smallest mean, within three decimals."""
    values = [value for some in means for value in some.dropna() if value > 0]
    if not values or (may_be_whole and all(value.is_integer() for value in values)):
        return ".0f"
    return f".{min(3, max(1, 1 - math.floor(math.log10(min(values)))))}f"


def _one_grid(frame: Runs, grid: Layout) -> Iterator[SummaryTable]:
    effects = ["lost", "ghost", "disclosed"][: 3 if grid["learned"] else 2]
    means = [_mean(name, ".1f") for name in effects]
    unit, is_itemsets = unit_of(frame), frame.patterns.eq("itemsets")
    noun = "itemsets" if is_itemsets.all() else "patterns" if is_itemsets.any() else "rules"
    title, quoted = f"{' / '.join(effects)} {noun}", any(cell["published"] for cell in grid["cells"])
    yield _by_cell(title, frame, grid, lambda runs: " / ".join(str(mean(runs)) for mean in means), quoted)
    score = "lost and ghost rules" if grid["learned"] else "cost"
    yield _by_cell(f"{score}, mean ± standard deviation", frame, grid, _mean("score", ".1f", spread=True))
    figures: dict[str, Figure] = {"Answers": lambda runs: f"{runs.score.count()} of {len(runs)}"}
    if grid["learned"]:
        figures |= {name.capitalize(): _mean(name, spread=True) for name in ("lost", "ghost")}
    else:
        yield _by_cell(f"{unit} kept", frame, grid, _mean("kept", ".1%"))
        figures |= {"Proved": _tally("optimal", "infeasible"), "Cost": _mean("cost", spread=True)}
        figures |= {"Gap, any": _interval("gap_any")}
        if frame.gap_supporting_min.count():
            figures["Gap, supporting"] = _interval("gap_supporting")
        figures |= {"Fair gap": _interval("fair_gap"), f"{unit.capitalize()} kept": _mean("kept", ".1%")}
    figures["Seconds"] = lambda runs: _mean("seconds", ".3f")(runs[runs.score.notna()])
    axes = [axis for axis in varying(grid) if axis in ("table", "variant")]
    note = (
        "Seconds: to build the output, without learning." if grid["learned"] else GAP_NOTE.format(unit=unit)
    )
    yield from _by_method(frame, grid, axes, figures, note)


def _by_cell(what: str, frame: Runs, grid: Layout, figure: Figure, published: bool = False) -> SummaryTable:
    axes, methods, quoted = varying(grid), grid["methods"], ["published"] * published
    texts = {
        key: _cell(runs, expected_runs(grid, str(key[-1]), runs), figure)
        for key, runs in frame.groupby([*axes, "method"])
    }
    lines = []
    for cell in grid["cells"]:
        labels = [str(cell[axis] or "") for axis in axes]
        figures = [texts.get((*labels, method), NOTHING) for method in methods]
        lines.append([*labels, *figures, *(cell[name] or NOTHING for name in quoted)])
    note = " ".join([f"Means over {_over(grid)}.", *_meanings(list(texts.values()))])
    header = [*(AXES[axis] for axis in axes), *methods, *map(str.capitalize, quoted)]
    return SummaryTable(f"{grid['title']}: {what}", header, lines, len(axes), note)


def _over(grid: Layout) -> str:
    lists = counted(grid["draws"], "draw") if grid["draws"] else "the fixed lists of each size"
    is_repeated = any(repeats > 1 for repeats in grid.get("repeats", {}).values())
    return lists + " and the repeats of randomised methods" * is_repeated


def _leaves_a_secret(runs: Runs) -> pd.Series:
    """The runs that leave one where all must be hidden."""
    return runs.status.eq("relaxed") & runs.disclosed.ne(0)


def _meanings(cells: list[str]) -> list[str]:
    return [meaning for mark, meaning in MARKS.items() if any(mark in cell for cell in cells)]


def _cell(runs: Runs, expected: int, figure: Figure, needed: str = "score") -> str:
    answers = runs[runs[needed].notna()]
    if answers.empty:
        return ", ".join(sorted(set(runs.status.mask(runs.timed_out, "time-out")))) or NOTHING
    star = "*" if (answers.timed_out & answers.status.eq("feasible")).any() else ""
    dagger = "†" if answers.status.isin(("relaxed", "invalid")).any() else ""
    return f"{figure(answers)}{star}{dagger}" + (f" ({len(answers)})" if len(answers) < expected else "")


def _by_method(frame: Runs, grid: Layout, axes: list[str], figures: Row, note: str) -> Iterator[SummaryTable]:
    baseline, draw = grid["baseline"], ["instance"] if "instance" in frame else [*AXES, "draw"]
    frame = frame.assign(standing=frame.score.mask(_leaves_a_secret(frame)).fillna(math.inf))
    theirs = frame[frame.method == baseline].groupby(draw, as_index=False).standing.mean()

    def contest(runs: Runs) -> str:
        pairs = runs[[*draw, "standing"]].merge(theirs, on=draw)
        counts = (compare(pairs.standing_x, pairs.standing_y).sum() for compare in (lt, eq, gt))
        return NOTHING if runs.method.iloc[0] == baseline else " / ".join(map(str, counts))

    figures |= {status.capitalize(): _tally(status) for status in MISHAPS if frame.status.eq(status).any()}
    note += f" W / T / L: wins, ties and losses in side effects against {baseline}; no answer is the worst."
    note += f" {RELAXED_NOTE}" if "Relaxed" in figures else ""
    measures: dict[str, Figure] = {"Scored": lambda runs: runs.hiding_failure.count()}
    measures |= {name: _mean(column, form, spread=True) for name, (column, form) in MEASURES.items()}
    for heading, columns, footnote in (
        ("each method", figures | {"W / T / L": contest}, f"{SPREAD_NOTE} {note}"),
        ("the literature's measures", measures, MEASURES_NOTE),
    ):
        groups = frame.groupby([*axes, "method"], sort=False)
        lines = [[*labels, *(figure(runs) for figure in columns.values())] for labels, runs in groups]
        header = [*(AXES[axis] for axis in axes), "Method", *columns]
        yield SummaryTable(f"{grid['title']}: {heading}", header, lines, len(axes) + 1, footnote)


def _mean(column: str, form: str = ".2f", spread: bool = False) -> Figure:
    def figure(runs: Runs) -> str:
        values = runs[column].dropna().astype(float)
        deviation = f" ± {values.std():{form}}".removesuffix("%") if spread and len(values) > 1 else ""
        return f"{values.mean():{form}}{deviation}" if len(values) else NOTHING

    return figure


def _interval(gap: str, form: str = ".2f") -> Figure:
    """A method that edits some tables and only removes rows from others gets no mean gap."""

    def figure(runs: Runs) -> str:
        ends = dict.fromkeys(str(_mean(f"{gap}_{end}", form)(runs)) for end in ("min", "max"))
        has_gap = runs.status.isin(REMOVALS) | runs[f"{gap}_min"].notna()
        return " to ".join(ends) if has_gap[runs.score.notna()].all() else NOTHING

    return figure


def _tally(*statuses: str) -> Figure:
    return lambda runs: runs.status.isin(statuses).sum()


def _geometric_seconds(runs: Runs) -> str:
    timed = runs[~runs.status.isin(("refused", "failed"))]
    seconds = timed.seconds.astype(float).clip(lower=0.001).mask(timed.timed_out, timed.time_limit)
    return f"{geometric_mean(seconds):.2f}" if len(timed) else NOTHING
