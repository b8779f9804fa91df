"""Results as pandas DataFrames."""

from collections.abc import Mapping, Sequence

import pandas as pd

from rulehide.data.patterns import MinedRule, Rule
from rulehide.problem.result import Evaluation, Frontier, Result
from rulehide.reports.changes import sections
from rulehide.reports.frontier import answers
from rulehide.reports.vocabulary import vocabulary

CHANGE_TYPES = {
    "kind": object,
    "rule": object,
    "support_before": int,
    "support_after": int,
    "confidence_before": float,
    "confidence_after": float,
    "reason": object,
    "related": object,
    "leak": bool,
    "unavoidable": bool,
    "lift_before": float,
    "lift_after": float,
}
POINT_TYPES = {"rows_removed": int, "cost": float, "lost": int, "ghost": int, "proved": bool, "drift": float}
RULE_TYPES = {
    "rule": object,
    "class": object,
    "length": int,
    "support": int,
    "confidence": float,
    "lift": float,
}


def to_frame(obj: Result | Evaluation | Frontier | Sequence[MinedRule]) -> pd.DataFrame:
    """A row for each changed pattern of an answer, each point of a frontier, or each mined pattern."""
    if isinstance(obj, Result | Evaluation):
        evaluation = obj.evaluation if isinstance(obj, Result) else obj
        frame = _changes(evaluation) if evaluation else _frame([], CHANGE_TYPES)
        return frame if vocabulary(obj.problem).has_confidence else _of_itemsets(frame)
    if isinstance(obj, Frontier):
        points = [
            (len(a.removal), a.cost, len(a.lost), len(a.ghost), proved, a.drift.size)
            for a, proved in answers(obj)
        ]
        return _frame(points, POINT_TYPES).rename(columns={"rows_removed": f"{obj.problem.remove}_removed"})
    rules = [
        (
            m.text,
            m.rule.label if isinstance(m.rule, Rule) else m.rule.head,
            len(m.rule.body),
            m.support,
            m.confidence,
            m.lift,
        )
        for m in obj
    ]
    frame = _frame(rules, RULE_TYPES)
    if not obj or isinstance(obj[0].rule, Rule):
        return frame
    if not obj[0].rule.head:
        return _of_itemsets(frame).assign(items=pd.Series([mined.rule.body for mined in obj]))
    frame.insert(1, "antecedent", pd.Series([mined.rule.body for mined in obj]))
    return frame.rename(columns={"class": "consequent"})


def _of_itemsets(frame: pd.DataFrame) -> pd.DataFrame:
    of_rules = [name for name in frame.columns if name.startswith(("class", "confidence", "lift", "related"))]
    return frame.drop(columns=of_rules).rename(columns={"rule": "itemset"})


def _changes(evaluation: Evaluation) -> pd.DataFrame:
    rows = [
        (
            section.kind,
            entry.change.text,
            entry.change.before.support,
            entry.change.after.support,
            entry.change.before.confidence,
            entry.change.after.confidence,
            entry.change.reason,
            entry.change.related and entry.change.related.text,
            entry.leak,
            entry.change.unavoidable,
            entry.change.lift_before,
            entry.change.lift_after,
        )
        for section in sections(evaluation)
        for entry in section.entries
    ]
    return _frame(rows, CHANGE_TYPES)


def _frame(rows: Sequence[tuple[object, ...]], types: Mapping[str, type]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=list(types)).astype(dict(types))
