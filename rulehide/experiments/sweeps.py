"""A *sweep* is the lines of a grid that differ in one setting alone. Each gets a plot and a table."""

import re
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import pandas as pd

from rulehide.experiments.scoring import REMOVALS, Row
from rulehide.reports.text import exact_percent

SWEPT_MEASURES = {
    "hiding_failure": "Hiding failure (%)",
    "misses_cost": "Misses cost (%)",
    "artificial_patterns": "Artificial cost (%)",
    "dissimilarity": "Dissimilarity (%)",
    "cost": "Cost",
    "seconds": "Time (s)",
}
AXIS_NAMES = {
    "sensitive": "Sensitive patterns",
    "support": "Support of the sensitive patterns",
    "min_support": "Minimum support",
    "min_confidence": "Minimum confidence",
}
SHARES = "min_support min_confidence max_removed hide_below hide_confidence_below hide_similar max_drift"
"""The settings in which a number with a decimal point is a share."""


def sweeps_of(grid: str, cells: list[Row]) -> list[Row]:
    """The layout of each sweep. A cell's `place` has its value of each setting that the grid can vary."""
    members: dict[tuple[str, str, tuple[tuple[str, str], ...]], list[int]] = defaultdict(list)
    values: dict[tuple[str, str], set[str]] = defaultdict(set)
    for at, cell in enumerate(cells):
        for setting, value in cell["place"].items():
            others = tuple(pair for pair in cell["place"].items() if pair[0] != setting)
            members[cell["table"], setting, others].append(at)
            values[cell["table"], setting].add(value)
    named: dict[str, list[Row]] = defaultdict(list)
    for (table, setting, others), places in members.items():
        if len(places) > 1:
            fixed = [f"{key} {_label(key, value)}" for key, value in others if len(values[table, key]) > 1]
            labels = [_label(setting, cells[at]["place"][setting]) for at in places]
            sweep: Row = {"title": ", ".join([table, *fixed]), "axis": AXIS_NAMES.get(setting, setting)}
            sweep |= {"cells": places, "labels": labels, "is_ordered": all(x[:1].isdigit() for x in labels)}
            # Some file systems ignore letter case.
            in_file_name = re.sub(r"[^\w-]+", "_", table[:60].lower())
            named[f"{grid}.{in_file_name}.{setting}"].append(sweep)
    return [
        sweep | {"name": name if len(alike) == 1 else f"{name}.{number}"}
        for name, alike in named.items()
        for number, sweep in enumerate(alike, 1)
    ]


def _label(setting: str, value: str | None) -> str:
    if setting in SHARES.split() and re.fullmatch(r"\d*\.\d+|\d(\.\d+)?e-\d+", value or ""):
        return exact_percent(Fraction(value or 0))
    return value or "any"


def points_of(frame: pd.DataFrame, grid: Mapping[str, Any], sweep: Mapping[str, Any]) -> list[pd.DataFrame]:
    """The runs at each value of the swept setting."""
    axes = ["table", "variant", "support", "sensitive"]
    cells = (grid["cells"][at] for at in sweep["cells"])
    return [frame[frame[axes].eq([cell[axis] or "" for axis in axes]).all(axis=1)] for cell in cells]


def measured(runs: pd.DataFrame, column: str) -> pd.Series:
    """One of SWEPT_MEASURES in the unit of its title. It is NaN for a run with no answer to score."""
    scale = 100 if SWEPT_MEASURES[column].endswith("(%)") else 1
    return (runs[column].astype(float) * scale).where(runs.hiding_failure.notna())


def expected_runs(grid: Mapping[str, Any], method: str, runs: pd.DataFrame) -> int:
    """How many runs a method has on one line of a grid, of which `runs` are those that were done."""
    return int(grid["draws"] * grid.get("repeats", {}).get(method, 1)) if grid["draws"] else len(runs)


def best_answers(runs: pd.DataFrame, grid: Mapping[str, Any]) -> pd.DataFrame:
    """The least costly removal of each draw, with the proved bound on its cost as `least`.

    It is empty unless every draw has one.
    """
    gap = "gap_supporting_max" if runs.scope.eq("supporting").all() else "gap_any_max"
    answers = runs[runs.status.isin(REMOVALS)]
    answers = answers.assign(least=answers.cost - answers[gap])
    best = answers.sort_values(["cost", "removed"], kind="stable").drop_duplicates("draw")
    return best if len(best) == (grid["draws"] or runs.draw.nunique()) else best[:0]
