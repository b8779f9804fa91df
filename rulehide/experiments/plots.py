"""The plots. Figures are drawn without pyplot, so they need no display and leave no state."""

from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rulehide.base.atomic import atomic_path
from rulehide.base.errors import InputError
from rulehide.base.extras import import_extra
from rulehide.experiments.scoring import Row
from rulehide.experiments.summaries import Layout, frame_of, unit_of, varying
from rulehide.reports.text import visible

# Okabe and Ito's colours, which readers with colour blindness can tell apart; the markers serve in print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999")
MARKERS = "os^vDph<>"
GENERAL = {"cost": "Cost", "kept": "Kept", "drift": "Largest drift"}
LEARNED = {"lost": "Lost rules", "ghost": "Ghost rules", "accuracy": "Accuracy", "seconds": "Seconds"}
X_LABELS = {
    "sensitive": "Sensitive patterns",
    "support": "Support of the sensitive patterns",
    "variant": "Setting",
}
STATISTICS: Any = ["mean", "std", "count"]
SHARES = ("kept", "drift", "accuracy")
MAX_COLUMNS = 12
DODGE = 0.5
"""Methods often tie, so their points are spread over this much of the space between two ticks."""


def draw_plots(rows: list[Row], layout: Layout, folder: Path, suffix: str, notes: list[str]) -> list[Path]:
    """A plot that cannot be drawn costs only a note."""
    frame, files = frame_of(rows, layout), []
    for grid in layout.get("grids", [{"name": "cactus"}]):
        runs = frame[frame.grid == grid["name"]] if "grid" in frame else frame
        try:
            if len(runs):
                figure = _grid_plot(runs, grid) if "grid" in frame else _cactus(runs, layout["time_limit"])
                files.append(folder / f"{grid['name']}.{suffix}")
                with atomic_path(files[-1]) as temporary:
                    figure.savefig(temporary, format=suffix, dpi=110)
        except InputError as error:
            notes.append(f"No plot of {grid['name']}. {error}")
    return files


def _grid_plot(frame: pd.DataFrame, grid: Layout) -> Any:
    """A column for each table and setting, a row for each measure, and a line for each method."""
    axes = varying(grid)
    x = axes[-1] if len(axes) > 1 else "sensitive"
    facets = frame.groupby([axis for axis in axes if axis != x], sort=False)
    if len(facets) > MAX_COLUMNS:
        raise InputError(f"It would have {len(facets)} columns of panels; the most is {MAX_COLUMNS}.")
    measures = LEARNED if grid["learned"] else GENERAL | {"kept": f"{unit_of(frame).capitalize()} kept"}
    figure, panels = _panels(len(measures), len(facets), (3.3, 2.2), sharex="col")
    styles, drawn = _styles(grid["methods"]), set()
    for column, (labels, runs) in zip(panels.T, facets, strict=True):
        ticks, answers = runs[x].unique(), runs[runs.score.notna()]
        draws = grid["draws"] or runs.groupby(x).draw.nunique().reindex(ticks)
        column[0].set_title(_literal(", ".join(str(label) for label in labels if label)), fontsize=11)
        for panel, measure in zip(column, measures, strict=True):
            for at, (method, style) in enumerate(styles.items()):
                own = answers[answers.method == method]
                cells = own[measure].astype(float).groupby(own[x]).agg(STATISTICS).reindex(ticks)
                # A mean over only some draws could not be compared with the others, so it is left out.
                means = cells["mean"].where(cells["count"] == draws).to_numpy()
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
        slant = {} if x == "sensitive" else {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
        column[-1].set_xticks(range(len(ticks)), list(map(_literal, ticks)), **slant)
        column[-1].set(xlabel=X_LABELS[x], xlim=(-0.5, len(ticks) - 0.5))
    for panel, label in zip(panels[:, 0], measures.values(), strict=True):
        panel.set_ylabel(label)
    figure.align_ylabels()
    figure.suptitle(_literal(grid["title"]))
    key = "Bars: one standard deviation." + "\nHollow: not proved optimal." * (not grid["learned"])
    return _with_legend(figure, {name: styles[name] for name in styles if name in drawn} or styles, key)


def _cactus(frame: pd.DataFrame, time_limit: float) -> Any:
    """A heuristic proves nothing, so a second panel counts the runs that ended on a proved optimum's cost."""
    figure, panels = _panels(1, 2, (4.4, 3.4), sharex=True, sharey=True)
    styles, instances = _styles(list(frame.method.unique())), frame.instance.nunique()
    end = max([time_limit, *frame.seconds.dropna()])
    reached = {"Proved": frame.proved.eq(True), "Optimum found, proved or not": frame.gap_max.eq(0)}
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
        panel.tick_params(labelsize=9)
    return figure, panels


def _styles(methods: list[str]) -> dict[str, Row]:
    shared, looks = {"markersize": 5, "mfc": "white", "linewidth": 1.2}, zip(cycle(COLOURS), cycle(MARKERS))
    return {name: {"color": c, "marker": m, **shared} for name, (c, m) in zip(methods, looks, strict=False)}


def _filled(style: Row) -> Row:
    return style | {"mfc": style["color"], "linewidth": 0, "zorder": 3}


def _literal(text: object) -> str:
    return visible(text).replace("$", r"\$")


def _with_legend(figure: Any, styles: dict[str, Row], key: str) -> Any:
    line = import_extra("matplotlib.lines", "plot", "Plotting").Line2D
    columns = max(1, int(figure.get_figwidth() / (0.7 + 0.08 * max(map(len, styles)))))
    handles = [
        line([], [], **style | {"mfc": None if "Hollow" in key else "white"}) for style in styles.values()
    ]
    place = {"loc": "outside lower center", "ncols": columns, "frameon": False, "title_fontsize": 9}
    figure.legend(handles, map(_literal, styles), title=key, **place)
    return figure
