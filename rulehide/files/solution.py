"""Solutions and evaluations as JSON."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, get_args

from rulehide.base.atomic import PathLike, write_bytes
from rulehide.base.errors import InputError
from rulehide.base.thresholds import plain
from rulehide.data.patterns import MinedRule, Pattern, Rule
from rulehide.problem.records import Advice, CertifiedBound, Goal, Proxy, RuleChange, SmallerRelease, Status
from rulehide.problem.result import Evaluation, Result
from rulehide.reports.checks import checks_of

FORMAT = 1


@dataclass(frozen=True)
class StoredSolution:
    """What a solution claims. Nothing in it has been checked against a table."""

    status: str
    cost: int | float | None
    cost_bound: int | float | None
    removed_rows: list[int] | None
    removed_bound: int | None
    instance_sha256: str | None
    budget: int | None = None
    goal: str = "cost"
    max_cost: int | float | None = None
    hidden_bound: int | None = None
    certified_bound: int | float | None = None
    """Infinite for a certificate of infeasibility."""
    smaller_releases: tuple[SmallerRelease, ...] = ()
    document: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The whole file."""
    removed_items: list[dict[str, Any]] | None = None


def rule_json(rule: Pattern) -> dict[str, object]:
    if isinstance(rule, Rule):
        return {"text": rule.text, "if": dict(rule.conditions), "then": rule.label}
    sides = {"antecedent": list(rule.body), "consequent": list(rule.head)} if rule.head else {}
    return {"text": rule.text, "items": [*rule.body, *rule.head], **sides}


def mined_json(mined: MinedRule) -> dict[str, object]:
    strength = {"confidence": mined.confidence, "lift": mined.lift} if mined.rule.head else {}
    return {**rule_json(mined.rule), "support": mined.support, **strength}


def proxy_json(proxy: Proxy) -> dict[str, object]:
    return {"text": proxy.text, "of": proxy.of.text, "overlap": proxy.overlap}


def evaluation_json(evaluation: Evaluation) -> dict[str, object]:
    return {
        "valid": evaluation.valid,
        "cost": evaluation.cost,
        **release_json(evaluation),
        "is_subset": evaluation.is_subset,
        "within_scope": evaluation.within_scope,
        "within_budget": evaluation.within_budget,
        "within_limits": evaluation.within_limits,
        "goal": evaluation.goal,
        "optimality": evaluation.optimality,
        **({} if evaluation.budget is None else {"budget": evaluation.budget}),
        "advice": None,
        "certified_bound": _certified(evaluation.certified_bound),
        "faults": list(evaluation.faults),
        "notes": list(evaluation.notes),
    }


def solution_json(result: Result) -> dict[str, object]:
    table, evaluation = result.problem.table, result.evaluation
    return {
        "format": FORMAT,
        "status": result.status,
        "stop_reason": result.stop_reason,
        "goal": result.goal,
        "max_cost": _plain(result.max_cost),
        "cost": result.cost,
        "cost_bound": result.cost_bound,
        "removed_bound": result.removed_bound,
        "hidden_bound": result.hidden_bound,
        **({} if result.budget is None else {"budget": result.budget}),
        "rows": table.rows,
        "rows_set_aside": table.rows_set_aside,
        **release_json(evaluation),
        **({} if result.rejected is None else {"rejected": _removal(result.rejected)}),
        "advice": result.advice and _advice(result.advice),
        "smaller_releases": [
            {"rows_removed": smaller.rows_removed, "cost": _plain(smaller.cost)}
            for smaller in result.smaller_releases
        ],
        "conflict": list(result.conflict),
        "remedies": [
            {
                "setting": setting,
                "at_least": _rounded(at_least, math.inf if at_least == enough else -math.inf),
                "enough": _rounded(enough, math.inf),
            }
            for setting, at_least, enough in result.remedies
        ],
        "certified_bound": _certified(result.certified_bound),
        "bins": {name: list(cuts) for name, cuts in table.encoding.bins.items() if not isinstance(cuts, int)},
        "instance_sha256": result.problem.sha256,
        "solver": dict(result.solver),
        "seconds": {phase: round(seconds, 3) for phase, seconds in result.seconds.items()},
        "notes": [*result.notes, *(evaluation.notes if evaluation else ())],
    }


def _removal(evaluation: Evaluation) -> dict[str, object]:
    return {"removed_rows": evaluation.removed_rows, "removed_items": evaluation.removed_items}


def write_solution(result: Result, path: PathLike) -> None:
    """One key a line, and one rule a line, which keeps a million row numbers compact."""
    lines = []
    for key, value in solution_json(result).items():
        rules = value if isinstance(value, list) and value and isinstance(value[0], dict) else None
        text = "[\n    " + ",\n    ".join(map(json.dumps, rules)) + "\n  ]" if rules else json.dumps(value)
        lines.append(f'  "{key}": {text}')
    write_bytes(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def read_solution(path: PathLike) -> StoredSolution:
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a solution file, as it is not JSON: {error}.") from error
    return stored_solution(document, str(path))


def stored_solution(document: Any, name: str = "The solution") -> StoredSolution:
    if isinstance(document, dict) and document.get("removed_items") is not None:
        document = {"removed_rows": [], **document}
    if not isinstance(document, dict) or not {"status", "removed_rows"} <= document.keys():
        raise InputError(f'{name} is not a solution file: it needs "status" and "removed_rows".')
    if document.get("format", FORMAT) != FORMAT:
        raise InputError(f"{name} has format {document['format']!r}. This rulehide reads format {FORMAT}.")

    def read(key: str, kind: str, fits: Callable[[Any], bool]) -> Any:
        if document.get(key) is not None and not fits(document[key]):
            raise InputError(f'{name}: "{key}" must be {kind}.')
        return document.get(key)

    if document["status"] not in get_args(Status):
        raise InputError(f'{name}: "status" must be one of {", ".join(get_args(Status))}.')
    certified = read(
        "certified_bound", 'a number or "infeasible"', lambda v: _is_cost(v) or v == "infeasible"
    )
    smaller = read("smaller_releases", "a list of rows_removed and cost", _all(_is_smaller_release))
    return StoredSolution(
        status=document["status"],
        cost=read("cost", "a number", _is_cost),
        cost_bound=read("cost_bound", "a number", _is_cost),
        removed_rows=read("removed_rows", "a list of row numbers", _all(_is_count)),
        removed_bound=read("removed_bound", "a whole number", _is_count),
        instance_sha256=read("instance_sha256", "text", lambda value: isinstance(value, str)),
        budget=read("budget", "a whole number", _is_count),
        goal=read("goal", f"one of {', '.join(get_args(Goal))}", get_args(Goal).__contains__) or "cost",
        max_cost=read("max_cost", "a number", _is_cost),
        hidden_bound=read("hidden_bound", "a whole number", _is_count),
        certified_bound=math.inf if certified == "infeasible" else certified,
        smaller_releases=tuple(SmallerRelease(one["rows_removed"], one["cost"]) for one in smaller or ()),
        document=document,
        removed_items=read("removed_items", 'a list like [{"row": 3, "items": ["a"]}]', _all(_is_edit)),
    )


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _is_cost(value: Any) -> bool:
    return type(value) in (int, float) and -1e300 < value < 1e300


def _is_smaller_release(value: Any) -> bool:
    return isinstance(value, dict) and _is_count(value.get("rows_removed")) and _is_cost(value.get("cost"))


def _is_edit(value: Any) -> bool:
    are_names = _all(lambda item: isinstance(item, str))
    return isinstance(value, dict) and _is_count(value.get("row")) and are_names(value.get("items"))


def _all(fits: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda values: isinstance(values, list) and all(map(fits, values))


def release_json(evaluation: Evaluation | None) -> dict[str, object]:
    kinds = ("hidden", "disclosed", "lost", "ghost", "leaks")
    if evaluation is None:
        more = ("checks", "worst_group", "unavoidable", "proxies", "removed_rows", "removed_items")
        return dict.fromkeys(("rows_released", "drift", "metrics", *kinds, *more))
    changes = {kind: [_change(c, kind, evaluation) for c in getattr(evaluation, kind)] for kind in kinds}
    return {
        "rows_released": evaluation.rows_released,
        "checks": [check._asdict() for check in checks_of(evaluation)],
        "worst_group": evaluation.worst_group and asdict(evaluation.worst_group),
        "drift": asdict(evaluation.drift),
        "metrics": dict(evaluation.metrics),
        **changes,
        "unavoidable": sum(change.unavoidable for change in evaluation.lost),
        "proxies": list(map(proxy_json, evaluation.proxies)),
        "removed_rows": evaluation.removed_rows,
        "removed_items": evaluation.removed_items,
    }


def _advice(advice: Advice) -> dict[str, object]:
    flags, cost, removed, passes, *_ = advice
    return {"flags": list(flags), "cost": cost, "removed": removed, "passes": list(passes)}


def _change(change: RuleChange, kind: str, evaluation: Evaluation) -> dict[str, object]:
    entry = {
        **rule_json(change.rule),
        "support_before": change.before.support,
        "support_after": change.after.support,
        "share_after": change.after.support / max(1, evaluation.rows_released),
    }
    if change.rule.head:
        entry |= {"confidence_before": change.before.confidence, "confidence_after": change.after.confidence}
    if kind in ("hidden", "disclosed"):
        entry |= {"lift_before": change.lift_before, "lift_after": change.lift_after}
        entry["threshold"] = change.threshold
    if kind == "lost":
        entry["unavoidable"] = change.unavoidable
    return {**entry, "reason": change.reason, **({"related": change.related.text} if change.related else {})}


def _plain(number: Fraction | int | float | None) -> int | float | None:
    return plain(number) if isinstance(number, Fraction) else number


def _rounded(number: Fraction | int | float | None, towards: float) -> int | float | None:
    """Rounded so that its shortest decimal, which a user may type back, errs only in this direction."""
    if not isinstance(number, Fraction):
        return number
    error = Fraction(str(plain(number))) - number
    return math.nextafter(number, towards) if error and (error > 0) != (towards > 0) else plain(number)


def _certified(certified: CertifiedBound | None) -> int | float | str | None:
    if certified is None:
        return None
    return "infeasible" if certified.bound is None else plain(Fraction(certified.bound))
