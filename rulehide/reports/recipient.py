"""What a recipient can still learn of the hidden patterns."""

from typing import Literal

from rulehide.data.patterns import Pattern
from rulehide.problem.records import Proxy, RuleChange
from rulehide.problem.result import Evaluation
from rulehide.reports.text import counted, exact_percent, percent, round_share
from rulehide.reports.vocabulary import vocabulary

LEAST_TELLING_LIFT = 1.1
"""A weaker association tells a recipient next to nothing."""


def comes_back(change: RuleChange, evaluation: Evaluation) -> str:
    """The highest thresholds at which a recipient finds this hidden pattern."""
    (support, opponents), row = change.after, vocabulary(evaluation.problem).row
    if support == 0:
        return f"never comes back: no released {row} supports it"
    share = percent(support, evaluation.rows_released)
    sentence = f"comes back at a support of {counted(support, row)} ({share} of the release)"
    if support < evaluation.problem.min_confidence * (support + opponents):
        sentence += f" and a confidence of {percent(support, support + opponents)}"
    if change.rule in evaluation.problem.own_thresholds:
        sentence += f"; its own threshold is {change.threshold:,}"
    return sentence


def proxy_text(proxy: Proxy) -> str:
    return f"{proxy.text} (overlap {exact_percent(round_share(proxy.overlap, up=False))})"


def proxies_of_hidden(evaluation: Evaluation) -> dict[Pattern, list[Proxy]]:
    """For each hidden pattern, its proxies, the largest overlap first."""
    found: dict[Pattern, list[Proxy]] = {change.rule: [] for change in evaluation.hidden}
    for proxy in evaluation.proxies:
        found.get(proxy.of, []).append(proxy)
    return found


def lift_fault(change: RuleChange) -> Literal["kept", "reversed"] | None:
    """Whether over half of the lift's distance from 1 is left, or it is well on the other side of 1."""
    before, after = change.lift_before, change.lift_after
    if before is None or after is None:
        return None
    if before >= 1:
        is_kept = before >= LEAST_TELLING_LIFT and after - 1 > (before - 1) / 2
        is_reversed = after * LEAST_TELLING_LIFT <= 1
    else:
        is_kept = before * LEAST_TELLING_LIFT <= 1 and 1 - after > (1 - before) / 2
        is_reversed = after >= LEAST_TELLING_LIFT
    if is_kept:
        return "kept"
    return "reversed" if is_reversed else None
