"""The columns of an experiment's results, and each answer's distance from the optimum."""

from rulehide.experiments.ledger import Columns, Row, flag, number, text
from rulehide.experiments.optimum import ANSWERED, Best
from rulehide.experiments.study_keys import LEARNER, PROBLEM
from rulehide.experiments.tables import grouped

COLUMNS: Columns = {
    **dict.fromkeys(("grid", "table", "variant", "support"), text),
    **dict.fromkeys(("sensitive", "draw"), number),
    **dict.fromkeys(("method", "scope", "status"), text),
    "timed_out": flag,
    **dict.fromkeys(("lost", "ghost", "disclosed", "accuracy", "cost", "bound"), number),
    **dict.fromkeys(("removed", "removed_bound", "kept", "seconds"), number),
    **dict.fromkeys(("gap_any_min", "gap_any_max", "gap_supporting_min", "gap_supporting_max"), number),
    **dict.fromkeys(("why", "contradiction", "hidden_rules", "support_used"), text),
    **dict.fromkeys(("candidates", "rule_count", "rows", "seed", "time_limit"), number),
    **dict.fromkeys((*PROBLEM, *LEARNER, "table_sha256", "key"), text),
}


def compare(rows: list[Row]) -> None:
    for runs in grouped(rows, "table_sha256", "hidden_rules", *PROBLEM).values():
        narrow = [run for run in runs if run["scope"] == "supporting"]
        wide = [run for run in runs if run["scope"] == "any"]
        # An answer in the narrow scope is one in the wide scope too, and a bound holds the other way round.
        in_any = Best.among(wide + [run | {"bound": None, "removed_bound": None} for run in narrow])
        in_supporting = Best.among([*narrow, {"status": "unknown", "bound": in_any.bound}])
        for run in wide + narrow:
            best = in_any if run["scope"] == "any" else in_supporting
            run["contradiction"] = (refuted := best.refutes(run)) and f"{run['method']} {refuted}"
            run["gap_any_min"], run["gap_any_max"] = in_any.gap(run)
            run["kept"] = round(1 - run["removed"] / run["rows"], 6) if run["status"] in ANSWERED else None
        for run in narrow:
            run["gap_supporting_min"], run["gap_supporting_max"] = in_supporting.gap(run)
