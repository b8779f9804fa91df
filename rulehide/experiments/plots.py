"""The plots. Figures are drawn without pyplot, so they need no display and leave no state."""

import textwrap
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rulehide.base.atomic import atomic_path
from rulehide.base.errors import InputError
from rulehide.base.extras import import_extra
from rulehide.experiments.scoring import REMOVALS, Row
from rulehide.experiments.summaries import Layout, frame_of, unit_of, varying
from rulehide.experiments.sweeps import (
    AXIS_NAMES,
    SWEPT_MEASURES,
    best_answers,
    expected_runs,
    measured,
    points_of,
)
from rulehide.reports.text import visible

# Readers with colour blindness can tell Okabe and Ito's colours apart. Markers and dashes serve in print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999")
MARKERS = "os^vDph<>"
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
OPTIMUM = {
    "color": "#cccccc",
    "linewidth": 7,
    "marker": "o",
    "markersize": 11,
    "mfc": "#cccccc",
    "zorder": 1.5,
}
UNDER_THE_BOUND = {"facecolor": "none", "edgecolor": "#b0b0b0", "hatch": "////", "linewidth": 0, "zorder": 1}
SWEEP_FORMATS = ("png", "pdf")
LONGEST_TICK = 26
SLANT = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
BARS = "Bars: one standard deviation."
HATCHED = "Hatched: under the proved bound."
DAGGER = "†: some answers are no sanitization, so their cost can lie under the optimum."
LEFT_OUT = "A point is left out unless all its runs have an answer."
GENERAL = {"cost": "Cost", "kept": "Kept", "drift": "Largest drift"}
LEARNED = {"lost": "Lost rules", "ghost": "Ghost rules", "accuracy": "Accuracy", "seconds": "Seconds"}
X_LABELS = {**AXIS_NAMES, "variant": "Setting"}
STATISTICS: Any = ["mean", "std", "count"]
SHARES = ("kept", "drift", "accuracy", "hiding_failure")
MAX_COLUMNS = 12
DODGE = 0.5
"""Methods often tie, so their points are spread over this much of the space between two ticks."""
SWEEP_DODGE = 0.3


def draw_plots(rows: list[Row], layout: Layout, folder: Path, suffix: str, notes: list[str]) -> list[Path]:
    """A plot that cannot be drawn costs only a note."""
    frame, files = frame_of(rows, layout), []
    for grid in layout.get("grids", [{"name": "cactus"}]):
        runs = frame[frame.grid == grid["name"]] if "grid" in frame else frame
        if runs.empty:
            continue
        try:
            for sweep in grid.get("sweeps", ()):
                figure = _sweep_plot(runs, grid, sweep)
                for ending in dict.fromkeys((*SWEEP_FORMATS, suffix)):
                    files.append(_saved(figure, folder / f"{sweep['name']}.{ending}", dpi=200))
            figure = _grid_plot(runs, grid) if "grid" in frame else _cactus(runs, layout["time_limit"])
            files.append(_saved(figure, folder / f"{grid['name']}.{suffix}", dpi=110))
        except InputError as error:
            notes.append(f"No plot of {grid['name']}. {error}")
    return files


def _saved(figure: Any, path: Path, dpi: int) -> Path:
    # Publishers refuse the Type 3 fonts that a PDF gets by default.
    true_type = import_extra("matplotlib", "plot", "Plotting").rc_context({"pdf.fonttype": 42})
    with true_type, atomic_path(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:], dpi=dpi)
    return path


def _sweep_plot(frame: pd.DataFrame, grid: Layout, sweep: Layout) -> Any:
    """A panel for each measure, with a line for each method and a band for the optimum."""
    points = points_of(frame, grid, sweep)
    best, ticks = [best_answers(runs, grid) for runs in points], np.arange(len(points))
    figure, panels = _panels(2, 3, (2.9, 2.25))
    styles, legend, key = _styles(grid["methods"]), {}, set()
    if any(map(len, best)):
        is_proved = all(answers.least.eq(answers.cost).all() for answers in best)
        legend["optimum" if is_proved else "best found"] = OPTIMUM
    labels = [_literal(_shortened(label)) for label in sweep["labels"]]
    # A line between two values that have no order, such as two families, would mean nothing.
    joined = {} if sweep["is_ordered"] else {"linestyle": "none"}
    for panel, (column, title) in zip(panels.flat, SWEPT_MEASURES.items(), strict=True):
        for at, (method, style) in enumerate(styles.items()):
            own = [runs[runs.method == method] for runs in points]
            means, spread = np.transpose([_statistics(runs, column, grid, method) for runs in own])
            key |= {LEFT_OUT} if np.isnan(means).any() else set()
            if np.isnan(means).all():
                continue
            # No measure is negative, and a logarithmic axis has no 0.
            below = np.minimum(spread, np.nan_to_num(means) * (0.9 if column == "seconds" else 1))
            places = ticks + SWEEP_DODGE * ((at + 0.5) / len(styles) - 0.5)
            panel.errorbar(places, means, (below, spread), elinewidth=0.6, capsize=1.5, **style | joined)
            is_flawed = any(runs.status.isin(("relaxed", "invalid")).any() for runs in own)
            legend[method + " †" * is_flawed] = style
            key |= {text for text, is_used in ((BARS, spread.any()), (DAGGER, is_flawed)) if is_used}
        if column == "seconds":
            _in_powers_of_ten(panel)
        else:
            band = [measured(answers, column).mean() for answers in best]
            panel.plot(ticks, band, **OPTIMUM | joined)
            high = panel.get_ylim()[1] if panel.dataLim.y1 > 0 else 1
            panel.set_ylim(-0.05 * high, high)
        # The optimum is a floor only for the cost.
        if column == "cost" and any(answers.least.gt(0).any() for answers in best):
            panel.bar(ticks, [answers.least.mean() for answers in best], width=0.6, **UNDER_THE_BOUND)
            key.add(HATCHED)
        panel.set_xticks(ticks, labels, **(SLANT if len("".join(labels)) > LONGEST_TICK else {}))
        panel.set(xlabel=_literal(sweep["axis"]), ylabel=title)
        panel.set_xlim(-0.4, len(ticks) - 0.6)
    figure.align_ylabels()
    figure.suptitle(_literal(f"{grid['title']}: {sweep['title']}"), fontsize=11)
    meanings = " ".join(text for text in (BARS, HATCHED, DAGGER, LEFT_OUT) if text in key)
    return _with_legend(figure, legend or styles, textwrap.fill(meanings, 120))


def _statistics(runs: pd.DataFrame, column: str, grid: Layout, method: str) -> tuple[float, float]:
    """The mean and the standard deviation. A mean over only some runs could not be compared, so it is NaN."""
    values = measured(runs, column).dropna()
    if len(values) < max(1, expected_runs(grid, method, runs)):
        return np.nan, 0
    return values.mean(), values.std() if len(values) > 1 else 0


def _in_powers_of_ten(panel: Any) -> None:
    low, high = max(panel.dataLim.y0, 0.001), max(panel.dataLim.y1, 0.001)
    if np.isfinite(low):
        panel.set_ylim(10 ** np.floor(np.log10(low)), 10 ** (np.floor(np.log10(high)) + 1))
        panel.set_yscale("log")
        panel.yaxis.set_major_formatter("{x:g}")
        panel.yaxis.set_minor_formatter("")


def _shortened(label: str) -> str:
    return label if len(label) <= LONGEST_TICK else f"{label[: LONGEST_TICK - 3]}..."


def _grid_plot(frame: pd.DataFrame, grid: Layout) -> Any:
    """A column for each table and setting, a row for each measure, and a line for each method."""
    axes = varying(grid)
    x = axes[-1] if len(axes) > 1 else "sensitive"
    facets = frame.groupby([axis for axis in axes if axis != x], sort=False)
    if len(facets) > MAX_COLUMNS:
        raise InputError(f"It would have {len(facets)} columns of panels; the most is {MAX_COLUMNS}.")
    measures = LEARNED if grid["learned"] else GENERAL | {"kept": f"{unit_of(frame).capitalize()} kept"}
    if not grid["learned"] and frame.disclosed[frame.score.notna()].gt(0).any():
        measures = {"hiding_failure": "Hiding failure", **measures}
    figure, panels = _panels(len(measures), len(facets), (3.3, 2.2), sharex="col")
    styles, drawn = _styles(grid["methods"]), set()
    for column, (labels, runs) in zip(panels.T, facets, strict=True):
        ticks, answers = runs[x].unique(), runs[runs.score.notna()]
        draws = grid["draws"] or runs.groupby(x).draw.nunique().reindex(ticks)
        repeats = grid["repeats"]
        column[0].set_title(_literal(", ".join(str(label) for label in labels if label)), fontsize=11)
        for panel, measure in zip(column, measures, strict=True):
            for at, (method, style) in enumerate(styles.items()):
                own = answers[answers.method == method]
                cells = own[measure].astype(float).groupby(own[x]).agg(STATISTICS).reindex(ticks)
                # A mean over only some draws could not be compared with the others, so it is left out.
                means = cells["mean"].where(cells["count"] == draws * repeats[method]).to_numpy()
                proved = own.status.eq("optimal").groupby(own[x]).all().reindex(ticks).eq(True).to_numpy()
                places = np.arange(len(ticks)) + DODGE * ((at + 0.5) / len(styles) - 0.5)
                if not np.isnan(means).all():
                    drawn.add(method)
                    panel.errorbar(places, means, cells["std"].fillna(0), elinewidth=0.6, capsize=2, **style)
                    panel.plot(places[proved], means[proved], **_filled(style))
            low, high = panel.get_ylim()
            high = min(high, 1.01) if measure in SHARES else high if measure == "seconds" else max(high, 1)
            panel.set_ylim(max(low, 0) if measure in ("kept", "accuracy") else -0.04 * high, high)
            if measure in SHARES:
                panel.yaxis.set_major_formatter(lambda share, _: f"{share * 100:g}%")
        slant = {} if x == "sensitive" else SLANT
        column[-1].set_xticks(range(len(ticks)), list(map(_literal, ticks)), **slant)
        column[-1].set(xlabel=X_LABELS[x], xlim=(-0.5, len(ticks) - 0.5))
    for panel, label in zip(panels[:, 0], measures.values(), strict=True):
        panel.set_ylabel(label)
    figure.align_ylabels()
    figure.suptitle(_literal(grid["title"]))
    key = BARS + "\nHollow: not proved optimal." * (not grid["learned"])
    return _with_legend(figure, {name: styles[name] for name in styles if name in drawn} or styles, key)


def _cactus(frame: pd.DataFrame, time_limit: float) -> Any:
    """A heuristic proves nothing, so a second panel counts the runs that ended on a proved optimum's cost."""
    figure, panels = _panels(1, 2, (4.4, 3.4), sharex=True, sharey=True)
    styles, instances = _styles(list(frame.method.unique())), frame.instance.nunique()
    end = max([time_limit, *frame.seconds.dropna()])
    at_optimum = frame.gap_max.eq(0) & frame.status.isin(REMOVALS)
    reached = {"Proved": frame.proved.eq(True), "Optimum found, proved or not": at_optimum}
    for panel, (title, solved) in zip(panels[0], reached.items(), strict=True):
        for method, runs in frame[solved].sort_values("seconds").groupby("method"):
            times, counts = runs.seconds.to_numpy(), np.arange(1, len(runs) + 1)
            proved, style = runs.proved.eq(True).to_numpy(), styles[str(method)]
            steps = [times[0], *times, end], [0, *counts, len(runs)]
            panel.step(*steps, where="post", markevery=slice(1, -1), **style)
            panel.plot(times[proved], counts[proved], **_filled(style))
        panel.set(title=title, xlabel="Seconds", xscale="log", ylim=(0, instances * 1.04))
        panel.set_xlim(max(0.001, min([end, *frame.seconds.dropna()])) / 1.5, end)
        panel.xaxis.get_major_locator().set_params(subs=(1, 2, 5))
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_formatter("")
        panel.yaxis.get_major_locator().set_params(integer=True)
    panels[0, 0].set_ylabel(f"Instances, of {instances}")
    return _with_legend(figure, styles, "Hollow: not proved by that run.")


def _panels(rows: int, columns: int, inches: tuple[float, float], **sharing: Any) -> tuple[Any, Any]:
    module = import_extra("matplotlib.figure", "plot", "Plotting")
    figure = module.Figure(figsize=(max(5, inches[0] * columns), inches[1] * rows + 1), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False, **sharing)
    for panel in panels.flat:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#e6e6e6", linewidth=0.6)
        panel.set_axisbelow(True)
        panel.tick_params(labelsize=9)
    return figure, panels


def _styles(methods: list[str]) -> dict[str, Row]:
    shared = {"markersize": 5, "mfc": "white", "linewidth": 1.2}
    looks = zip(methods, cycle(COLOURS), cycle(MARKERS), cycle(DASHES))
    return {name: {"color": c, "marker": m, "linestyle": d, **shared} for name, c, m, d in looks}


def _filled(style: Row) -> Row:
    return style | {"mfc": style["color"], "linestyle": "none", "zorder": 3}


def _literal(text: object) -> str:
    return visible(text).replace("$", r"\$")


def _with_legend(figure: Any, styles: dict[str, Row], key: str) -> Any:
    line = import_extra("matplotlib.lines", "plot", "Plotting").Line2D
    columns = max(1, int(figure.get_figwidth() / (0.85 + 0.08 * max(map(len, styles)))))
    # Where hollow markers have a meaning, the legend's are filled.
    handles = [
        line([], [], **style | ({"mfc": None} if "Hollow" in key else {})) for style in styles.values()
    ]
    place = {"loc": "outside lower center", "ncols": columns, "frameon": False, "title_fontsize": 9}
    place["handlelength"] = 3
    figure.legend(handles, map(_literal, styles), title=key, **place)
    return figure
