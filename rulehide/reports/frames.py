"""Results as pandas DataFrames."""

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import pandas as pd

from rulehide.data.patterns import MinedRule, Rule
from rulehide.problem.result import Evaluation, Frontier, Result
from rulehide.reports.changes import sections
from rulehide.reports.frontier import is_proved
from rulehide.reports.vocabulary import vocabulary

Columns = Mapping[str, tuple[type, Callable[[Any], object]]]
"""Each column's type, which an empty frame has too, and how to get a row's cell."""

_OF_ENTRY: Columns = {
    "kind": (object, attrgetter("kind")),
    "rule": (object, attrgetter("change.text")),
    "support_before": (int, attrgetter("change.before.support")),
    "support_after": (int, attrgetter("change.after.support")),
    "confidence_before": (float, attrgetter("change.before.confidence")),
    "confidence_after": (float, attrgetter("change.after.confidence")),
    "reason": (object, attrgetter("change.reason")),
    "related": (object, lambda entry: entry.change.related and entry.change.related.text),
    "leak": (bool, attrgetter("leak")),
    "unavoidable": (bool, attrgetter("change.unavoidable")),
    "lift_before": (float, attrgetter("change.lift_before")),
    "lift_after": (float, attrgetter("change.lift_after")),
}
_OF_POINT: Columns = {
    "removed": (int, lambda point: len(point.evaluation.removal)),
    "cost": (float, attrgetter("cost")),
    "lost": (int, lambda point: len(point.lost)),
    "ghost": (int, lambda point: len(point.ghost)),
    "proved": (bool, is_proved),
    "drift": (float, attrgetter("drift.size")),
}
_OF_MINED: Columns = {
    "rule": (object, attrgetter("text")),
    "class": (object, lambda mined: mined.rule.label if isinstance(mined.rule, Rule) else mined.rule.head),
    "length": (int, lambda mined: len(mined.rule.body)),
    "support": (int, attrgetter("support")),
    "confidence": (float, attrgetter("confidence")),
    "lift": (float, attrgetter("lift")),
}


def to_frame(obj: Result | Evaluation | Frontier | Sequence[MinedRule]) -> pd.DataFrame:
    """A row for each changed pattern of an answer, each point of a frontier, or each mined pattern."""
    if isinstance(obj, Result | Evaluation):
        evaluation = obj.evaluation if isinstance(obj, Result) else obj
        entries = (
            [entry for section in sections(evaluation) for entry in section.entries] if evaluation else []
        )
        frame = _frame(entries, _OF_ENTRY)
        return frame if vocabulary(obj.problem).has_confidence else _of_itemsets(frame)
    if isinstance(obj, Frontier):
        frame = _frame([point for point in obj.points if point.evaluation], _OF_POINT)
        return frame.rename(columns={"removed": f"{obj.problem.remove}_removed"})
    frame = _frame(obj, _OF_MINED)
    if not obj or isinstance(obj[0].rule, Rule):
        return frame
    if not obj[0].rule.head:
        return _of_itemsets(frame).assign(items=pd.Series([mined.rule.body for mined in obj]))
    frame.insert(1, "antecedent", pd.Series([mined.rule.body for mined in obj]))
    return frame.rename(columns={"class": "consequent"})


def _of_itemsets(frame: pd.DataFrame) -> pd.DataFrame:
    of_rules = [name for name in frame.columns if name.startswith(("class", "confidence", "lift", "related"))]
    return frame.drop(columns=of_rules).rename(columns={"rule": "itemset"})


def _frame(rows: Sequence[object], columns: Columns) -> pd.DataFrame:
    cells = [[cell(row) for _, cell in columns.values()] for row in rows]
    return pd.DataFrame(cells, columns=list(columns)).astype(
        {name: kind for name, (kind, _) in columns.items()}
    )
