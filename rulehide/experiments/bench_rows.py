"""The columns of a benchmark's results, and those that compare a run with all the others."""

from collections import defaultdict

from rulehide.experiments.ledger import Columns, Row, flag, number, text
from rulehide.experiments.optimum import ANSWERED, Best

CLAIM = ("status", "cost", "bound", "removed", "removed_bound")

COLUMNS: Columns = {
    **dict.fromkeys(("instance", "method", "status"), text),
    **dict.fromkeys(("proved", "timed_out"), flag),
    **dict.fromkeys(("cost", "bound", "lost", "ghost", "removed", "removed_bound"), number),
    **dict.fromkeys(("seconds", "first_answer_seconds", "megabytes"), number),
    **dict.fromkeys(("gap_min", "gap_max", "extra_rows", "best_cost", "best_bound"), number),
    **dict.fromkeys(("why", "contradiction"), text),
    "time_limit": number,
    "tie_break": flag,
    "definition": text,
    "stored_status": text,
    **dict.fromkeys((f"stored_{name}" for name in CLAIM[1:]), number),
    **dict.fromkeys(("instance_sha256", "stored_key", "key"), text),
}


def stored_columns(stored: list[Row]) -> Row:
    """An instance's solution files, as one claim."""
    best = Best.among(stored)
    status = "feasible" if best.cost is not None else "unknown"
    if any(row["status"] == "infeasible" for row in stored):
        status = "infeasible"
    claim = (status, best.cost, best.bound, best.removed, best.removed_bound)
    return {f"stored_{name}": value if stored else None for name, value in zip(CLAIM, claim, strict=True)}


def compare(rows: list[Row]) -> None:
    by_problem = defaultdict(list)
    for row in rows:
        by_problem[row["instance_sha256"]].append(row)
    for runs in by_problem.values():
        stored = [{name: run[f"stored_{name}"] for name in CLAIM} for run in runs]
        best = Best.among(runs + stored)
        for run, file in zip(runs, stored, strict=True):
            _compare(run, file, best)


def _compare(run: Row, stored: Row, best: Best) -> None:
    own, of_file = best.refutes(run), best.refutes(stored)
    run["contradiction"] = f"{run['method']} {own}" if own else of_file and f"the stored solution {of_file}"
    run["proved"] = not own and _claims_proof(run) and run["seconds"] <= run["time_limit"]
    run["gap_min"], run["gap_max"] = best.gap(run)
    run["extra_rows"] = run["removed"] - best.removed if run["status"] in ANSWERED else None
    run["best_cost"], run["best_bound"] = best.cost, best.bound


def _claims_proof(run: Row) -> bool:
    rows_proved = not run["tie_break"] or run["removed"] == run["removed_bound"]
    return bool(run["status"] == "infeasible" or (run["status"] == "optimal" and rows_proved))
