"""Compares what a solution file says with the verifier's own account of its answer."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from rulehide.base.thresholds import plain
from rulehide.files.solution import StoredSolution, proxy_json, solution_json
from rulehide.problem.problem import Problem
from rulehide.problem.records import Proxy, RuleChange
from rulehide.problem.result import Evaluation, Result
from rulehide.reports.checks import checks_of, may_be_positions

GIVEN = ("format", "instance_sha256", "removed_rows", "removed_items", "goal", "max_cost", "budget")
"""The keys that say what is to be checked."""
NEED_PROOF = ("status", "cost_bound", "removed_bound", "hidden_bound", "certified_bound", "proved")
"""The keys that only a search or a certificate can confirm. They must at least agree with the answer."""
UNCHECKED = (
    "stop_reason",
    "solver",
    "seconds",
    "notes",
    "smaller_releases",
    "conflict",
    "remedies",
    "advice",
    "rejected",
)
"""The keys that tell of the search, and cannot be recomputed. Every key in no list is recomputed."""

_KEYED_BY_COLUMN = ("if", "bins")
"""In these objects a missing key is a difference. Elsewhere it only marks an older file."""


def false_claims(problem: Problem, stored: StoredSolution, evaluation: Evaluation | None) -> Iterator[str]:
    """A sentence for each thing that the file has wrong. `evaluation` is of its answer, if it has one."""
    account = evaluation and _with_related_as_stored(evaluation, stored)
    rewritten = solution_json(Result(problem, "unknown", "completed", account, None, None, {}, {}))
    if evaluation and _are_rules(stored.document.get("proxies")):
        rewritten["proxies"] = list(map(proxy_json, _proxies_as_stored(evaluation, stored)))
    if evaluation and _are_checks(stored.document.get("checks")):
        rewritten["checks"] = list(_checks_as_stored(evaluation, stored))
    if evaluation and isinstance(metrics := stored.document.get("metrics"), dict):
        mined = evaluation.non_sensitive_patterns
        if metrics.get("misses_cost") == (earlier := len(evaluation.lost) / max(1, mined)):
            # Version 0.3 counted the longer forms among the patterns that could be lost.
            rewritten["metrics"] = {**evaluation.metrics, "misses_cost": earlier}
    for key, found in rewritten.items():
        claimed = stored.document.get(key)
        is_compared = claimed is not None and key not in (*GIVEN, *NEED_PROOF, *UNCHECKED)
        if is_compared and (difference := next(_differences(key, claimed, found), None)):
            yield f"The solution's {difference}."
    other = "items" if problem.remove == "rows" else "rows"
    if stored.document.get(f"removed_{other}"):
        yield f"The solution has removed_{other}, but the problem removes {problem.remove}."
    if evaluation:
        yield from _contradictions(stored, evaluation)
    else:
        yield from _contradictions_without_answer(problem, stored)


def within_max_cost(stored: StoredSolution, cost: Fraction) -> bool:
    return (stored.goal == "cost" and stored.max_cost is None) or plain(cost) <= (stored.max_cost or 0)


def _with_related_as_stored(evaluation: Evaluation, stored: StoredSolution) -> Evaluation:
    """Several generalisations may explain a lost rule or a ghost, and a file may name any of them."""

    def explained(kind: str, causes: list[RuleChange]) -> list[RuleChange]:
        listed = stored.document.get(kind, ())
        named = {rule["text"]: str(rule.get("related")) for rule in listed} if _are_rules(listed) else {}
        by_text = {cause.text: cause.rule for cause in causes}
        changes = list(getattr(evaluation, kind))
        for at, change in enumerate(changes):
            cause = by_text.get(named.get(change.text, ""))
            if change.related and cause and change.rule.specialises(cause):
                changes[at] = replace(change, related=cause)
        return changes

    gone, come = [*evaluation.lost, *evaluation.hidden], [*evaluation.ghost, *evaluation.disclosed]
    return replace(
        evaluation,
        lost=explained("lost", come),
        ghost=explained("ghost", gone),
        leaks=explained("leaks", gone),
    )


def _proxies_as_stored(evaluation: Evaluation, stored: StoredSolution) -> Iterator[Proxy]:
    """Several sensitive patterns may overlap a proxy equally, and a file may name any of them."""
    table = evaluation.problem.table
    named = {rule.text: rule for rule in evaluation.problem.named}
    claimed = {proxy["text"]: named.get(str(proxy.get("of"))) for proxy in stored.document["proxies"]}
    for proxy in evaluation.proxies:
        other = claimed.get(proxy.text) or proxy.of
        ties = False
        if other != proxy.of and other.head == proxy.of.head:
            ours, theirs = (table.supporting(table.code(rule)) for rule in (proxy.rule, other))
            ties = table.counts @ (ours & theirs) / (table.counts @ (ours | theirs)) == proxy.overlap
        yield replace(proxy, of=other) if ties else proxy


def _checks_as_stored(evaluation: Evaluation, stored: StoredSolution) -> Iterator[dict[str, Any]]:
    """The verifier's checks, in the file's own wording, which is no claim.

    The verdict of the check `file` is taken over too. It depends on `ignore` and `drop`, which the problem's
    hash may not cover. So is a failure of `hidden` that may rest on a pattern's stated support.
    """
    problem = evaluation.problem
    may_be_misread = any(may_be_positions(rule, problem.table) for rule in problem.named)
    hidden = stored.document.get("hidden")
    # A file from before the check `crowd` gives its hidden patterns no threshold.
    is_older = not (_are_rules(hidden) and any("threshold" in rule for rule in hidden or ()))
    claimed = {str(check.get("name")): check for check in stored.document["checks"]}
    for name, passed, _ in checks_of(evaluation):
        if name == "crowd" and name not in claimed and is_older:
            continue
        own = claimed.get(name, {})
        is_taken_over = name == "file" or (name == "hidden" and passed and may_be_misread)
        verdict = own.get("passed") if is_taken_over else passed
        yield {"name": name, "passed": verdict, "text": own.get("text")}


def _are_checks(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(check, dict) for check in value)


def _differences(place: str, claimed: Any, found: Any) -> Iterator[str]:
    """Describes each place in two JSON values at which they differ. `place` is the path so far."""
    if claimed == found:
        return
    if isinstance(claimed, dict) and isinstance(found, dict):
        keys = claimed | found if place.rpartition(".")[2] in _KEYED_BY_COLUMN else claimed
        for key in keys:
            yield from _differences(f"{place}.{key}", claimed.get(key), found.get(key))
    elif place != "checks" and _are_rules(claimed) and _are_rules(found):
        # Rules are matched by text, since their order follows that of the sensitive rules, which may vary.
        unmatched = {rule["text"]: rule for rule in found}
        for rule in claimed:
            if rule["text"] in unmatched:
                yield from _differences(f"{place}[{rule['text']}]", rule, unmatched.pop(rule["text"]))
            else:
                yield f"list of {place} rules is wrong: {rule['text']:.200} is one too many"
        yield from (f"list of {place} rules is wrong: it lacks {text}" for text in unmatched)
    elif isinstance(claimed, list) and isinstance(found, list | tuple) and len(claimed) == len(found):
        for at, pair in enumerate(zip(claimed, found, strict=True)):
            yield from _differences(f"{place}[{at}]", *pair)
    elif not (type(claimed) is type(found) is float and math.isclose(claimed, found, rel_tol=1e-12)):
        yield f"{place} is {_shown(claimed)}, but should be {_shown(found)}"


def _are_rules(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(rule, dict) and isinstance(rule.get("text"), str) for rule in value
    )


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _contradictions_without_answer(problem: Problem, stored: StoredSolution) -> Iterator[str]:
    if stored.status != "infeasible":
        return
    if stored.goal == "cost" and stored.budget not in (None, problem.budget):
        yield f"The solution says that it is infeasible, but only within a budget of {stored.budget}."
    if stored.cost_bound is not None:
        yield "The solution says that it is infeasible, but has a cost_bound."


def _contradictions(stored: StoredSolution, evaluation: Evaluation) -> Iterator[str]:
    """Where the file's status and bounds disagree with its answer, or with each other."""
    cost, rows, hidden = evaluation.cost, len(evaluation.removal), len(evaluation.hidden)
    things = evaluation.problem.remove
    if stored.status not in ("optimal", "feasible"):
        yield f"The solution has an answer, but says that its status is {stored.status}."
    for key in ("conflict", "remedies"):
        if stored.document.get(key):
            yield f"The solution has an answer, but also {key}, which only an infeasible problem has."
    if not within_max_cost(stored, evaluation.exact_cost):
        yield f"The solution costs {cost}, but its max_cost is {stored.max_cost or 0}."
    if stored.budget is not None and stored.budget < rows:
        yield f"The solution removes {rows} {things}, but its budget is {stored.budget}."
    aim, reached, bound = {
        "cost": ("cost", cost, stored.cost_bound),
        "rows": (f"{things} removed", rows, stored.removed_bound),
        "hidden": ("rules hidden", hidden, stored.hidden_bound),
    }[stored.goal]
    if stored.status == "optimal" and bound not in (None, reached):
        yield f"The solution's status is optimal, but its {aim} and bound differ."
    if stored.status == "feasible" and bound == reached:
        yield f"The solution's status is only feasible, but its {aim} and bound are equal."
    if stored.document.get("proved") and (stored.status, stored.removed_bound) != ("optimal", rows):
        yield "The solution says that it is proved, but its status and removed_bound do not."
    if (stored.cost_bound or 0) > cost:
        yield f"The solution's cost_bound, {stored.cost_bound}, is above its cost."
    if (stored.removed_bound or 0) > rows:
        yield f"The solution's removed_bound, {stored.removed_bound}, is above the {things} that it removes."
    if stored.hidden_bound is not None and stored.hidden_bound < hidden:
        yield f"The solution's hidden_bound, {stored.hidden_bound}, is below those that it hides."
    least = cost if stored.cost_bound is None else min(cost, stored.cost_bound)
    if (stored.certified_bound or 0) > least:
        yield f"The solution's certified_bound is above {least}, which is its cost or its cost_bound."
    if any(
        other.rows_removed >= rows or other.cost < (stored.cost_bound or 0)
        for other in stored.smaller_releases
    ):
        yield "One of the solution's smaller_releases is no smaller, or costs less than its cost_bound."
