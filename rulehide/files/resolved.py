"""The resolved problem as JSON, for programs in other languages."""

import json
from fractions import Fraction
from typing import Any

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.atomic import PathLike, write_bytes
from rulehide.base.deadline import Deadline
from rulehide.base.thresholds import Threshold, plain
from rulehide.data.data import Data
from rulehide.data.patterns import Pattern
from rulehide.data.table import Table
from rulehide.files.solution import rule_json
from rulehide.problem.limits import GroupLimit
from rulehide.problem.problem import Problem
from rulehide.problem.sources import Dataset

FORMAT = 1


def write_resolved(problem: Problem, path: PathLike, deadline: Deadline) -> None:
    table = problem.table
    document = {
        "format": FORMAT,
        "instance_sha256": problem.sha256,
        "attributes": [vars(attribute) for attribute in table.attributes],
        "patterns": problem.patterns,
        "min_support": _threshold(problem.support_threshold, table.rows),
        "min_confidence": _fraction(problem.min_confidence),
        "max_length": problem.max_length,
        "max_consequent": problem.max_consequent,
        "named": [_rule(rule, table) for rule in problem.named],
        "hide_similar": _fraction(problem.hide_similar),
        "sensitive": [_rule(rule, table) for rule in problem.sensitive],
        "thresholds": [
            [_threshold(threshold, table.rows) for threshold in problem.thresholds_of(rule)]
            for rule in problem.sensitive
        ],
        "hide_among": problem.hide_among,
        "hide_below": [_threshold(threshold, table.rows) for threshold in problem.hiding_thresholds],
        "hide_by": problem.hide_by,
        "hide_confidence_below": _fraction(problem.hiding_confidence),
        "hide_longer": problem.hide_longer,
        "max_drift": _fraction(problem.max_drift),
        "drift_columns": problem.drift_columns,
        "limits": [_limit(limit, problem) for limit in problem.group_limits],
        "remove": problem.remove,
        "may_empty": problem.may_empty,
        "scope": problem.scope,
        "max_removed": problem.budget,
        "keep_rules": [_rule(rule, table) for rule in problem.keep_rules],
        "keep_rows": problem.keep_rows,
        "lost_weight": plain(problem.lost_weight),
        "ghost_weight": plain(problem.ghost_weight),
        "disclosed_weight": None if problem.disclosed_weight is None else plain(problem.disclosed_weight),
        "rule_weights": [
            {**_rule(r, table), "weight": plain(weight)} for r, weight in problem.rule_weights.items()
        ],
        "removable_rows": _removable_rows(problem).tolist(),
        "row_numbers": table.row_numbers.tolist(),
        "group_columns": [vars(column) for column in table.group_columns],
        "group_rows": np.transpose([cells[table.distinct_of_row] for cells in table.group_cells]).tolist(),
        **_contents(table),
    }
    deadline.check()
    write_bytes(path, (json.dumps(document, separators=(",", ":")) + "\n").encode())


def _contents(table: Dataset) -> dict[str, object]:
    if isinstance(table, Table):
        distinct = table.distinct.tolist()
        names: dict[str, Any] = {
            "class": vars(table.classes),
            "classes": table.labels[table.distinct_of_row].tolist(),
        }
    else:
        distinct = table.holdings.tolist()
        names = {"items": table.item_names}
    # Equal rows share one list, so memory grows with the distinct rows.
    return {**names, "rows": list(map(distinct.__getitem__, table.distinct_of_row.tolist()))}


def _removable_rows(problem: Problem) -> Ints:
    """Those that may go, or lose items."""
    table, edits = problem.table, problem.remove == "items"
    free = np.full(len(table.counts), problem.scope == "any" and not edits)
    for rule in () if free.all() else problem.sensitive:
        free |= table.supporting(table.code(rule))
    if edits:
        free &= table.holdings.sizes > problem.items_kept
    return np.setdiff1d(table.row_numbers[free[table.distinct_of_row]], problem.keep_rows, assume_unique=True)


def _limit(limit: GroupLimit, problem: Problem) -> dict[str, object]:
    table = problem.table

    def places(items: tuple[int, ...]) -> list[tuple[int, int]]:
        return list(map(table.place, items))

    return {
        "text": limit.text,
        "setting": limit.setting,
        **(
            {"if": dict(map(table.condition, limit.items))}
            if isinstance(table, Table)
            else {"items": list(map(table.item_text, limit.items))}
        ),
        "conditions": places(limit.items),
        "rate_of": places(limit.rate_of),
        "rows": limit.rows,
        **{
            name: _fraction(part) if isinstance(part, Fraction) else part
            for name, part in limit.demand._asdict().items()
        },
        "forms": [
            {
                "body": places(form.rule.body),
                "head": places(form.rule.head),
                **{name: part for name, part in form._asdict().items() if name != "rule"},
            }
            for form in limit.forms(table.rows, problem.remove == "rows")
        ],
    }


def _fraction(share: Fraction | None) -> dict[str, int] | None:
    return None if share is None else {"numerator": share.numerator, "denominator": share.denominator}


def _threshold(threshold: Threshold, rows: int) -> dict[str, object]:
    share = _fraction(Fraction(threshold.amount)) if threshold.is_share else None
    return {"count": threshold.at(rows), "share_of_release": share}


def _rule(rule: Pattern, table: Data) -> dict[str, object]:
    coded = table.code(rule)
    if isinstance(table, Table):
        conditions = list(map(table.place, coded.body))
        return {**rule_json(rule), "conditions": conditions, "class": table.label(coded.head)}
    return {**rule_json(rule), "body": coded.body, "head": coded.head}
