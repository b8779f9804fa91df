"""The results CSV: its columns, the gaps that compare a run with the others, and reading it back."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from rulehide.base.errors import InputError
from rulehide.experiments.scoring import REMOVALS, Row
from rulehide.experiments.study import LEARNER, PROBLEM

CLAIM = ("status", "cost", "bound", "removed", "removed_bound")

_BENCH = """instance method status proved timed_out cost bound lost ghost removed removed_bound seconds
    first_answer_seconds megabytes gap_min gap_max extra_rows best_cost best_bound why contradiction
    time_limit tie_break definition stored_status stored_cost stored_bound stored_removed
    stored_removed_bound stored_key stored_file disclosed accuracy patterns remove"""
_EXPERIMENT = """grid table variant support sensitive draw method scope status timed_out lost ghost disclosed
    accuracy cost bound removed removed_bound kept seconds gap_any_min gap_any_max gap_supporting_min
    gap_supporting_max why contradiction hidden_rules support_used candidates rule_count rows seed
    time_limit parameters table_sha256 sensitive_share"""
_BOTH = """hiding_failure misses_cost artificial_patterns dissimilarity drift fair_gap_min fair_gap_max
    fair_cost fair_bound fair_certified_bound certified_bound instance_sha256 instance_file fair_file
    proof_cost proof_file source_file items relaxation relaxed_cost relaxed_gap_min relaxed_gap_max
    relaxed_best relaxed_bound relaxed_certified_bound relaxed_file key"""
COLUMNS = {
    "bench": [*_BENCH.split(), *_BOTH.split()],
    "experiment": [*_EXPERIMENT.split(), *PROBLEM, *LEARNER, *_BOTH.split()],
}
_FLAGS = ("proved", "timed_out", "tie_break")
_TEXTS = """instance method status why contradiction definition stored_status stored_key stored_file grid
    table variant support scope hidden_rules support_used table_sha256 instance_sha256 instance_file fair_file
    proof_file source_file parameters sensitive_share relaxation relaxed_file key"""
_TEXT_COLUMNS = {*_TEXTS.split(), *PROBLEM, *LEARNER}


def read_results(path: Path, kind: str) -> list[Row]:
    """A file of an earlier release has fewer columns. The others are left empty."""
    try:
        frame = pd.read_csv(path, dtype=str, na_filter=False, encoding="utf-8-sig")
        if not {"method", "status", "key"} <= set(frame) <= set(COLUMNS[kind]):
            raise ValueError("it has other columns")
        if (frame["key"] == "").any():
            raise ValueError("a row has no key")
        cells = frame.reindex(columns=COLUMNS[kind], fill_value="").to_dict("records")
        return [{str(name): _typed(str(name), cell) for name, cell in row.items()} for row in cells]
    except pd.errors.EmptyDataError:
        return []
    except ValueError as error:
        raise InputError(f"{path} is not a file of results from {kind} ({str(error).strip()}).") from error


def _typed(column: str, cell: str) -> Any:
    if not cell:
        return None
    if column in _FLAGS:
        return cell.lower() == "true"
    if column in _TEXT_COLUMNS or cell == "infeasible":
        return re.sub(r"^'(?=\s*[=+\-@]|[\t\r\n])", "", cell)  # the guard against spreadsheet formulas
    return int(cell) if cell.lstrip("-").isdigit() else float(cell)


def grouped(rows: Iterable[Row], *names: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in names)].append(row)
    return dict(groups)


@dataclass(frozen=True)
class Best:
    """The best verified answer to a problem, and the strongest bounds claimed for it."""

    cost: float | None
    removed: int | None
    bound: float
    removed_bound: int

    @classmethod
    def among(cls, rows: Iterable[Row]) -> Best:
        trusted = [row for row in rows if row["status"] in (*REMOVALS, "unknown")]
        answers = [row for row in trusted if row["status"] in REMOVALS]
        cost, removed = min(((row["cost"], row["removed"]) for row in answers), default=(None, None))
        bound = max((row.get("bound") or 0 for row in trusted), default=0)
        fewest = max((row.get("removed_bound") or 0 for row in answers if row["cost"] == cost), default=0)
        return cls(cost, removed, bound, fewest)

    def gap(self, row: Row) -> tuple[float | None, float | None]:
        """The least and the most by which the row's cost can exceed the optimum."""
        if row["status"] not in REMOVALS or self.cost is None or self.bound > self.cost:
            return None, None
        return _difference(row["cost"], self.cost), _difference(row["cost"], self.bound)

    def refutes(self, row: Row) -> str | None:
        """Why the row's claim cannot be true, given the best answer."""
        if self.cost is None or row["status"] not in (*REMOVALS, "unknown", "infeasible"):
            return None
        if row["status"] == "infeasible":
            return f"claims that no answer exists, but one of cost {self.cost} is verified"
        if (row.get("bound") or 0) > self.cost:
            return f"claims a bound of {row['bound']}, but an answer of cost {self.cost} is verified"
        if row.get("cost") == self.cost and (row.get("removed_bound") or 0) > (self.removed or 0):
            unit = row.get("remove") or "rows"
            return f"claims that {row['removed_bound']} {unit} must go, but {self.removed} are verified to do"
        return None


def compare(rows: list[Row], kind: str) -> None:
    """Fills in the columns that depend on the other runs of the same problem."""
    if kind == "bench":
        for runs in grouped(rows, "instance_sha256").values():
            _compare_with_stored(runs)
    else:
        for runs in grouped(rows, "table_sha256", "hidden_rules", *PROBLEM).values():
            _compare_in_both_scopes(runs)
    for run in rows:
        if refuted := Best(run["proof_cost"], run["removed"], 0, 0).refutes(run):
            run["contradiction"] = f"{run['method']} {refuted}"


def _compare_with_stored(runs: list[Row]) -> None:
    stored = [{name: run[f"stored_{name}"] for name in CLAIM} | {"remove": run["remove"]} for run in runs]
    best = Best.among(runs + stored)
    for run, file in zip(runs, stored, strict=True):
        own, of_file = best.refutes(run), best.refutes(file)
        run["contradiction"] = own and f"{run['method']} {own}"
        run["contradiction"] = run["contradiction"] or (of_file and f"the stored solution {of_file}")
        rows_proved = not run["tie_break"] or run["removed"] == run["removed_bound"]
        claimed = run["status"] == "infeasible" or (run["status"] == "optimal" and rows_proved)
        run["proved"] = not own and claimed and run["seconds"] <= run["time_limit"]
        run["gap_min"], run["gap_max"] = best.gap(run)
        run["extra_rows"] = run["removed"] - best.removed if run["status"] in REMOVALS else None
        run["best_cost"], run["best_bound"] = best.cost, best.bound
        _fair_gap(run, runs + stored, best)
        _relaxed_gap(run, best)


def _compare_in_both_scopes(runs: list[Row]) -> None:
    narrow = [run for run in runs if run["scope"] == "supporting"]
    wide = [run for run in runs if run["scope"] == "any"]
    # An answer in the narrow scope is one in the wide scope too, and a bound holds the other way round.
    in_any = Best.among(wide + [run | {"bound": None, "removed_bound": None} for run in narrow])
    in_supporting = Best.among([*narrow, {"status": "unknown", "bound": in_any.bound}])
    for run in wide + narrow:
        best, peers = (in_any, wide + narrow) if run["scope"] == "any" else (in_supporting, narrow)
        run["contradiction"] = (refuted := best.refutes(run)) and f"{run['method']} {refuted}"
        run["gap_any_min"], run["gap_any_max"] = in_any.gap(run)
        size = run["items"] or run["rows"]
        run["kept"] = round(1 - run["removed"] / size, 6) if run["removed"] is not None else None
        _fair_gap(run, peers, best)
        _relaxed_gap(run, best)
    for run in narrow:
        run["gap_supporting_min"], run["gap_supporting_max"] = in_supporting.gap(run)


def _fair_gap(run: Row, peers: list[Row], best: Best) -> None:
    """The gap to the best release that removes no more rows than this run's does."""
    run["fair_gap_min"] = run["fair_gap_max"] = None
    if run["status"] not in REMOVALS:
        return
    smaller = [p["cost"] for p in peers if p["status"] in REMOVALS and p["removed"] <= run["removed"]]
    cost = min(cost for cost in (*smaller, run["fair_cost"]) if cost is not None)
    bound = max(best.bound, run["fair_bound"] or 0)
    run["fair_gap_min"], run["fair_gap_max"] = Best(cost, None, bound, 0).gap(run)
    if bound > cost and best.bound <= (best.cost or 0) and not run["contradiction"]:
        unit = run["remove"] or "rows"
        run["contradiction"] = f"a bound of {bound} is claimed, but cost {cost} is verified in as few {unit}"


def _relaxed_gap(run: Row, best: Best) -> None:
    """The gap to the optimum of the easier problem that the run solves. `best` solves that problem too."""
    run["relaxed_gap_min"] = run["relaxed_gap_max"] = None
    if (own := run["relaxed_cost"]) is None:
        return
    cost = min(cost for cost in (own, best.cost, run["relaxed_best"]) if cost is not None)
    if (bound := run["relaxed_bound"] or 0) > cost:
        run["contradiction"] = (
            f"a bound of {bound} is claimed with {run['relaxation']}, but {cost} is verified"
        )
    else:
        run["relaxed_gap_min"], run["relaxed_gap_max"] = _difference(own, cost), _difference(own, bound)


def _difference(high: float, low: float) -> float:
    """Costs are decimals, so 0.3 - 0.1 must be 0.2."""
    exact = Decimal(str(high)) - Decimal(str(low))
    return int(exact) if exact == int(exact) else float(exact)
