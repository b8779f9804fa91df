"""What a reconstruction gives back: the output and how its re-learned rules differ, also as JSON."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rulehide.data.patterns import ComparedRule, Counts, Pattern, Rule
from rulehide.data.sheet import Sheet
from rulehide.files.solution import rule_json
from rulehide.problem.problem import Problem
from rulehide.problem.records import Drift
from rulehide.reconstruction.assembly import Assembly
from rulehide.reconstruction.class_rule import ClassRule
from rulehide.reconstruction.rule_list import RuleList, count_rule
from rulehide.verifier.damage import Census, Damage

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Share:
    """A non-sensitive rule's part of the output. A default rule has no conditions."""

    rule: Rule
    supporters: int
    rows: int


@dataclass(frozen=True)
class Comparison:
    lost: list[ComparedRule]
    ghost: list[ComparedRule]
    disclosed: list[ComparedRule]
    hidden: list[ComparedRule]
    accuracy: float
    original_accuracy: float
    still_predicted: Mapping[Pattern, float | None]
    drift: Drift
    metrics: Mapping[str, float]


@dataclass(frozen=True, repr=False)
class Reconstruction(Comparison):
    """The table that `reconstruct` built, and how the rules that are learned from it differ.

    Each rule in the four lists has `text`, and its `Counts` as `before` and `after`. A default rule counts as
    neither lost nor a ghost.

    Attributes:
        released (pandas.DataFrame): The new table.
        lost (list): The non-sensitive rules that are not learned again.
        ghost (list): The rules that are learned only from the new table.
        disclosed (list): The sensitive rules that are learned from it, as they are or with more conditions.
        hidden (list): The other sensitive rules.
        still_predicted (dict): For each sensitive rule, the share of its supporters in the original that the
            new rules classify rightly.
        accuracy (float): That of the new rules, on the original table.
        original_accuracy (float): That of the original's own rules.
        drift (Drift): The value whose share of the rows moved most.
        metrics (dict): The measures of a `Result`, but over the learned rules.
        shares (list): For each non-sensitive `rule`, its `supporters` and its `rows` in the new table.
        rules (RuleList): The original's rules.
        relearned (RuleList): The new table's rules.
    """

    method: str
    seed: int
    rules: RuleList
    relearned: RuleList
    shares: list[Share]
    seconds: Mapping[str, float]
    """`learn`, `reconstruct`, `relearn` and `total`."""
    notes: tuple[str, ...]
    _assembly: Assembly = field(compare=False)

    @property
    def sheet(self) -> Sheet:
        return self._assembly.sheet

    @property
    def edited_rows(self) -> int:
        return self._assembly.edited_rows

    @cached_property
    def released(self) -> pd.DataFrame:
        return self._assembly.to_frame()

    def __repr__(self) -> str:
        return (
            f"<Reconstruction by {self.method}: {self.sheet.rows} rows, {len(self.lost)} lost, "
            f"{len(self.ghost)} ghost, {len(self.disclosed)} disclosed, accuracy {self.accuracy:.3f}>"
        )


def compare(before: RuleList, after: RuleList, sensitive: Iterable[Rule]) -> Comparison:
    table, output = before.table, after.table

    def counted(rules: Iterable[Rule]) -> list[ComparedRule]:
        return [ComparedRule(r, *(count_rule(t, ClassRule.of(t, r)) for t in (table, output))) for r in rules]

    secrets, old, new = dict.fromkeys(sensitive), set(before.named), set(after.named)
    disclosed = [rule for rule in secrets if rule in new or any(other.specialises(rule) for other in new)]
    right = table.counts * after.classifies_rightly(table)
    supporters = {rule: table.supporting(table.code(rule)) for rule in secrets}
    lost = [rule for rule in before.named if rule not in new and rule not in secrets]
    ghost = [rule for rule in after.named if rule not in old]
    # Counting values needs no thresholds, so any will do.
    problem, census = Problem(table, min_support=1, min_confidence=1), Census(output, output.counts)
    damage = Damage(problem, Census(table, table.counts), census, census)
    return Comparison(
        lost=counted(lost),
        ghost=counted(ghost),
        disclosed=counted(disclosed),
        hidden=counted(rule for rule in secrets if rule not in disclosed),
        accuracy=int(right.sum()) / table.rows,
        original_accuracy=int(table.counts @ before.classifies_rightly(table)) / table.rows,
        still_predicted={
            rule: float(right[rows].sum() / table.counts[rows].sum()) if rows.any() else None
            for rule, rows in supporters.items()
        },
        drift=damage.largest_drift(),
        metrics={
            "hiding_failure": len(disclosed) / len(secrets),
            "misses_cost": len(lost) / max(1, len(old - secrets.keys())),
            "artificial_patterns": len(ghost) / max(1, len(new)),
            "dissimilarity": damage.dissimilarity(),
        },
    )


def rule_list_json(rules: RuleList) -> dict[str, Any]:
    """The default rule stands apart, so that every entry of `rules` can be hidden."""
    default = None if rules.default is None else {"then": rules.default, **_counts(rules.default_counts)}
    return {
        "rules": [{**_rule(r.rule), "support": r.support, "confidence": r.confidence} for r in rules],
        "default": default,
        "source": rules.source,
        "sampled_rows": rules.sampled_rows,
    }


def reconstruction_json(result: Reconstruction) -> dict[str, Any]:
    def sensitive(rules: list[ComparedRule]) -> list[dict[str, Any]]:
        return [{**_compared(r), "still_predicted": result.still_predicted[r.rule]} for r in rules]

    return {
        "format": 1,
        "method": result.method,
        "seed": result.seed,
        "rows": result.sheet.rows,
        "edited_rows": result.edited_rows,
        "lost": list(map(_compared, result.lost)),
        "ghost": list(map(_compared, result.ghost)),
        "disclosed": sensitive(result.disclosed),
        "hidden": sensitive(result.hidden),
        "accuracy": result.accuracy,
        "original_accuracy": result.original_accuracy,
        "drift": asdict(result.drift),
        "metrics": dict(result.metrics),
        "shares": [{**_rule(s.rule), "supporters": s.supporters, "rows": s.rows} for s in result.shares],
        "learned": rule_list_json(result.rules),
        "relearned": rule_list_json(result.relearned),
        "seconds": dict(result.seconds),
        "notes": list(result.notes),
    }


def _compared(change: ComparedRule) -> dict[str, Any]:
    return {**_rule(change.rule), "before": _counts(change.before), "after": _counts(change.after)}


def _rule(rule: Pattern) -> dict[str, Any]:
    """A default rule's text would start with a space."""
    return rule_json(rule) | {"text": rule.text.lstrip()}


def _counts(counts: Counts) -> dict[str, Any]:
    return {"support": counts.support, "confidence": counts.confidence}
