"""The lists of patterns in a report, and the reason for each one's fate in words."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

from rulehide.data.patterns import Counts
from rulehide.problem.records import Proxy, RuleChange
from rulehide.problem.result import Evaluation
from rulehide.reports.recipient import comes_back, proxies_of_hidden, proxy_text
from rulehide.reports.text import exact_percent, lift_text, percent
from rulehide.reports.vocabulary import vocabulary

MEANINGS = {
    "disclosed": "Sensitive {0.pattern}s that are not hidden.",
    "hidden": "Sensitive {0.pattern}s that a miner at these thresholds no longer finds.",
    "lost": "The {0.pattern}s that were {0.mined}, and no longer are.",
    "ghost": "The {0.pattern}s that are {0.mined} only in the release.",
}
MOST_PROXIES = 3


@dataclass(frozen=True)
class Entry:
    """One pattern's line in a report. The tag, such as L2, links it to its mark in the plot."""

    kind: str
    place: int
    change: RuleChange
    why: str
    comes_back: str | None
    leak: bool
    proxies: Sequence[Proxy] = ()

    @property
    def tag(self) -> str:
        return f"{self.kind[0].upper()}{self.place}"

    @property
    def lift(self) -> str:
        return f"{lift_text(self.change.lift_before)} → {lift_text(self.change.lift_after)}"

    @property
    def remarks(self) -> list[str]:
        """What became of it, and the proxies that stand in for it."""
        more = len(self.proxies) - MOST_PROXIES
        return [
            f"{'leak: ' * self.leak}{self.comes_back or self.why}",
            *(f"proxy: {proxy_text(proxy)}" for proxy in self.proxies[:MOST_PROXIES]),
            *([f"and {more:,} more of its proxies"] if more > 0 else []),
        ]

    @property
    def support(self) -> str:
        return f"{self.change.before.support:,} → {self.change.after.support:,}"

    @property
    def confidence(self) -> str:
        return f"{confidence(self.change.before)} → {confidence(self.change.after)}"


@dataclass(frozen=True)
class Section:
    """`entries` are the first of `total` patterns."""

    kind: str
    meaning: str
    entries: list[Entry]
    total: int

    @property
    def is_sensitive(self) -> bool:
        return self.kind in ("disclosed", "hidden")

    @property
    def left_out(self) -> int:
        return self.total - len(self.entries)


def sections(evaluation: Evaluation, most: int | None = None) -> list[Section]:
    """Disclosed, hidden, lost and ghost patterns: those that the user named, and at most `most` others.

    Leaks lead, and unavoidable losses come last.
    """
    leaks, named = {change.rule for change in evaluation.leaks}, set(evaluation.problem.named)
    words, proxies = vocabulary(evaluation.problem), proxies_of_hidden(evaluation)

    def section(kind: str) -> Section:
        changes: list[RuleChange] = getattr(evaluation, kind)
        sensitive = kind in ("hidden", "disclosed")
        room = len(changes) if most is None else most + sensitive * sum(c.rule in named for c in changes)
        shown = heapq.nsmallest(room, changes, key=lambda c: (c.rule not in leaks, c.unavoidable))
        entries = [
            Entry(
                kind,
                place,
                change,
                why(change, evaluation, sensitive=sensitive),
                comes_back(change, evaluation) if kind == "hidden" else None,
                change.rule in leaks,
                proxies.get(change.rule, ()),
            )
            for place, change in enumerate(shown, 1)
        ]
        return Section(kind, MEANINGS[kind].format(words), entries, len(changes))

    return list(map(section, MEANINGS))


def confidence(counts: Counts) -> str:
    return percent(counts.support, counts.support + counts.opponents)


def why(change: RuleChange, evaluation: Evaluation, *, sensitive: bool) -> str:
    problem = evaluation.problem
    least = change.threshold or problem.support_threshold.at(evaluation.rows_released)
    least_confidence = exact_percent(problem.hiding_confidence if sensitive else problem.min_confidence)
    rare, weak = f"support must be below {least:,}", f"confidence must be below {least_confidence}"
    needs = {
        "support": rare,
        "confidence": weak,
        "either": f"{rare}, or {weak}",
        "both": f"{rare}, and {weak}",
    }
    if change.unavoidable:
        return f"unavoidable: it contains a sensitive {vocabulary(problem).pattern}"
    if change.reason == "not_hidden" and change.related:
        return f"a longer form is not hidden: {change.related}"
    return {
        "too_rare": f"too rare: support is below {least:,}",
        "too_weak": f"too weak: confidence is below {least_confidence}",
        "generalised": f"replaced by the shorter rule {change.related}",
        "now_frequent": f"was too rare; support now reaches the threshold of {least:,}",
        "now_confident": f"was too weak; confidence now reaches {least_confidence}",
        "uncovered": f"surfaced when its parent fell: {change.related}",
        "not_hidden": f"not hidden: {needs[problem.hide_by]}",
        "still_general": f"still {vocabulary(problem).mined}",
    }[change.reason]
