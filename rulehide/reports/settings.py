"""A problem's settings, in words and as the Python that states them again."""

from collections.abc import Callable, Iterator
from fractions import Fraction

from rulehide.base.settings import settings_in
from rulehide.base.thresholds import Threshold, as_points
from rulehide.data.table import Table
from rulehide.problem.literals import literal
from rulehide.problem.problem import Problem
from rulehide.problem.result import Result
from rulehide.reports.text import counted, exact_percent, number
from rulehide.reports.vocabulary import Vocabulary, vocabulary

MOST_LIMITS_SHOWN = 8

_WAYS = {
    "either": "low confidence also hides",
    "confidence": "only low confidence hides",
    "both": "support and confidence must both be low",
}
_WORDING: dict[str, Callable[[Problem, Vocabulary], str] | None] = {
    "min_support": lambda p, w: f"support ≥ {_threshold(p.support_threshold, w)}",
    "min_confidence": lambda p, w: f"confidence ≥ {exact_percent(p.min_confidence)}",
    "max_length": lambda p, w: (
        f"at most {counted(p.max_length or 0, w.part)}" + " before the arrow" * (p.patterns == "rules")
    ),
    "max_consequent": lambda p, w: f"at most {counted(p.max_consequent, w.part)} after the arrow",
    "max_removed": lambda p, w: _budget(p),
    "hide_below": lambda p, w: f"hidden below {_threshold(p.hiding_thresholds[0], w)}",
    "thresholds": lambda p, w: f"own thresholds for {counted(len(p.thresholds), w.pattern)}",
    "hide_among": lambda p, w: f"hidden among {counted(p.hide_among or 0, 'peer')} each" * bool(p.crowds),
    "hide_by": lambda p, w: _WAYS[p.hide_by],
    "hide_confidence_below": lambda p, w: f"meaning below {exact_percent(p.hiding_confidence)}",
    "hide_longer": lambda p, w: f"longer forms of a sensitive {w.pattern} are hidden too",
    "hide_similar": lambda p, w: (
        f"an overlap of {exact_percent(p.hide_similar or 0)} makes "
        f"{counted(len(p.sensitive) - len(p.named), f'more {w.pattern}')} sensitive"
    ),
    "keep_rules": lambda p, w: f"{counted(len(p.keep_rules), w.pattern)} must stay {w.mined}",
    "keep_rows": lambda p, w: (
        f"{counted(len(p.keep_rows), w.row)} must stay{' whole' * (p.remove == 'items')}"
    ),
    "disclosed_weight": lambda p, w: f"{number(p.disclosed_weight or 0)} per disclosed {w.pattern}",
    "rule_weights": lambda p, w: f"own weights for {counted(len(p.rule_weights), w.pattern)}",
    # These are worded together with others.
    **dict.fromkeys(
        ("patterns", "support_of", "sensitive", "remove", "scope", "lost_weight", "ghost_weight")
    ),
    **dict.fromkeys(("max_drift", "drift_columns", "limits")),
}
"""How a setting reads when it is given. One that is not listed reads as `name = value`."""


def settings_of(problem: Problem) -> list[tuple[str, str]]:
    """The problem in a few labelled lines."""
    table, words = problem.table, vocabulary(problem)
    width = (
        (len(table.attributes), "attribute") if words.data == "table" else (table.used_items, "distinct item")
    )
    shape = f"{counted(table.rows, words.row)}, {counted(*width)}"
    if isinstance(table, Table):
        shape += f", class column {table.classes.name}"
    if table.rows_set_aside:
        kind = "returned" if len(table.returns) else "incomplete"
        shape += f"; {counted(table.rows_set_aside, f'{kind} {words.row}')} set aside and not released"
    scope = f"any {words.row} may go"
    if problem.remove == "items":
        scope = f"only supporters of a sensitive {words.pattern} may lose items, and only its items"
    elif problem.scope != "any":
        scope = f"only supporters of a sensitive {words.pattern} may go"
    lines = [
        (words.data.capitalize(), shape),
        ("Mining", ", ".join([f"{words.family}s", *_phrases(problem, "mining")])),
        ("Hiding", ", ".join([scope, *_phrases(problem, "hiding")])),
    ]
    if limits := "; ".join(_limits(problem)):
        lines.append(("Limits", limits))
    if any(setting.name in problem.given_settings for setting in settings_in("cost")):
        lost, ghost = number(problem.lost_weight), number(problem.ghost_weight)
        weights = f"{lost} per lost {words.pattern}, {ghost} per ghost"
        lines.append(("Weights", ", ".join([weights, *_phrases(problem, "cost")])))
    return lines


def _phrases(problem: Problem, group: str) -> Iterator[str]:
    given = problem.given_settings
    for name in (setting.name for setting in settings_in(group) if setting.name in given):
        if name not in _WORDING:
            yield f"{name} = {literal(given[name])}"
        elif (wording := _WORDING[name]) and (phrase := wording(problem, vocabulary(problem))):
            yield phrase


def _budget(problem: Problem) -> str:
    if problem.max_removed is None:
        return ""
    return f"at most {problem.budget:,}" + (" items go" if problem.remove == "items" else "")


def _limits(problem: Problem) -> Iterator[str]:
    if problem.max_drift is not None:
        value = vocabulary(problem).value
        columns = f" in {', '.join(problem.drift_columns)}" if problem.drift_columns else ""
        yield f"no {value}'s share{columns} moves by more than {as_points(problem.max_drift)}"
    yield from (limit.text for limit in problem.limits[:MOST_LIMITS_SHOWN])
    if len(problem.limits) > MOST_LIMITS_SHOWN:
        yield f"and {len(problem.limits) - MOST_LIMITS_SHOWN:,} more"


def _threshold(threshold: Threshold, words: Vocabulary) -> str:
    if isinstance(threshold.amount, Fraction):
        return f"{exact_percent(threshold.amount)} of the {words.data} mined"
    return counted(threshold.amount, words.row)


def python_for(problem: Problem, result: Result | None) -> str:
    """Python that solves the problem again or, with no result, scores a release again."""
    arguments = "".join(f"    {name}={literal(value)!r},\n" for name, value in problem.arguments.items())
    call = "evaluation = rulehide.evaluate(problem, released=release)"
    if result:
        run = result.solver
        goal = "" if result.max_cost is None else f", max_cost={literal(result.max_cost)!r}"
        goal += ", hide_most=True" if result.goal == "hidden" else ""
        call = f"result = rulehide.solve(problem, solver={run['name']!r}, seed={run.get('seed', 0)!r}{goal})"
    imports = "from fractions import Fraction\n\n" if "Fraction(" in arguments + call else ""
    return f"{imports}import rulehide\n\nproblem = rulehide.Problem(\n    table,\n{arguments})\n{call}"
