"""What a valid release may still get wrong, and which flags would give another."""

import math
import shlex
from collections.abc import Iterator
from fractions import Fraction

from rulehide.data.layouts import layout_of
from rulehide.problem.records import Remedy
from rulehide.problem.result import Evaluation, Result
from rulehide.reports.checks import checks_of, removes_much
from rulehide.reports.text import counted, exact_percent, number, percent
from rulehide.reports.vocabulary import vocabulary

DRIFT_STEP = Fraction(1, 10_000)


def cautions_about(evaluation: Evaluation) -> Iterator[str]:
    """What shows in spite of the checks, because the user chose a weaker way to hide."""
    problem, words = evaluation.problem, vocabulary(evaluation.problem)
    if evaluation.leaks:
        yield (
            f"{counted(len(evaluation.leaks), 'leak')}: a ghost rule that specialises a sensitive rule gives "
            "part of it away. --hide-longer leaves none, and nor does hiding by support alone."
        )
    share = problem.min_support
    if isinstance(share, Fraction) and (found := _found_at(share, evaluation)):
        yield (
            f"A miner run at {exact_percent(share)} of the release finds "
            f"{counted(found, f'hidden {words.pattern}')}, as the threshold is a share of the original "
            f"{words.data}. To prevent that, use --support-of released."
        )


def advice_lines(result: Result, in_python: bool = False) -> tuple[str, ...]:
    """A sentence and, if there is advice, what to type."""
    advice, words = result.advice, vocabulary(result.problem)
    if advice is None:
        return (result.why_no_advice,) if result.why_no_advice else ()
    assert result.evaluation is not None
    failing = [check.name for check in checks_of(result.evaluation) if check.name not in advice.passes]
    passes = f"every check but {' and '.join(failing)}" if failing else "every check"
    limit = "work_limit" if in_python else "--work-limit"
    caveat = "" if advice.is_optimal else f" (without {limit} it may be less, and the checks may differ)"
    sentence = (
        f"These {'settings' if in_python else 'added flags'} were solved. They remove "
        f"{counted(advice.removed, words.removed)} ({percent(advice.removed, result.problem.size)}) "
        f"at a cost of {number(advice.cost)}{caveat}, and pass {passes}:"
    )
    if not in_python:
        return sentence, shlex.join(advice.flags)
    settings, options = (
        ", ".join(f"{name}={value!r}" for name, value in some.items()) for some in advice[-2:]
    )
    return sentence, f"rulehide.solve(problem.replace({settings}), {options}), with your other arguments"


def other_edit(evaluation: Evaluation) -> str | None:
    problem = evaluation.problem
    layout = layout_of(problem.table.encoding)
    if problem.remove == "rows" and "items" in layout.removable and evaluation.exact_cost:
        return "Removing single items in place of whole transactions often costs less: try --remove items."
    return None


def smaller_releases(result: Result) -> list[tuple[str, str]]:
    """The flag that gets each release, and what it is."""
    if not (result.evaluation and removes_much(result.evaluation)):
        return []
    size, data = result.problem.size, vocabulary(result.problem).data
    return [
        (
            f"--max-removed {removed}",
            f"removes {percent(removed, size)} of the {data}, at a cost of {number(cost)}",
        )
        for removed, cost in sorted(result.smaller_releases)
    ]


def remedy_sentence(remedy: Remedy) -> str:
    """What is enough is rounded up, and what is needed down, so that both stay true as they are printed."""
    flag, needed = f"--{remedy.setting.replace('_', '-')}", _amount(remedy.setting, remedy.at_least, up=False)
    if remedy.enough is None:
        return f"{flag} must be at least {needed}. No value was shown to be enough."
    enough = _amount(remedy.setting, remedy.enough, up=True)
    if remedy.enough == remedy.at_least:
        return (
            f"{flag} {enough} would do, and is proved the least{'' if enough == needed else ', rounded up'}."
        )
    if not remedy.at_least:
        return f"{flag} {enough} would do, but is not proved the least."
    return f"{flag} {enough} would do, and it is proved that nothing below {needed} would."


def _amount(setting: str, value: float | Fraction, up: bool) -> str:
    """As the flag takes it: with no thousands separator."""
    if setting != "max_drift":
        return number(value).replace(",", "")
    steps = Fraction(str(value)) / DRIFT_STEP
    return exact_percent((math.ceil(steps) if up else math.floor(steps)) * DRIFT_STEP)


def _found_at(share: Fraction, evaluation: Evaluation) -> int:
    least, confidence = max(Fraction(1), share * evaluation.rows_released), evaluation.problem.min_confidence
    counts = (change.after for change in evaluation.hidden)
    return sum(support >= max(least, confidence * (support + opponents)) for support, opponents in counts)
