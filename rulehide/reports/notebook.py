"""Results as a notebook shows them: plain tables that take the notebook's own style."""

from collections.abc import Sequence
from typing import NamedTuple

from rulehide.data.patterns import MinedRule
from rulehide.problem.result import ClaimVerdict, Evaluation, Frontier, Result
from rulehide.reports.changes import sections
from rulehide.reports.damage import damaged_columns, item_losses
from rulehide.reports.frontier import frontier_headings, frontier_rows, frontier_summary
from rulehide.reports.html import render
from rulehide.reports.summary import Summary, summarise
from rulehide.reports.text import lift_text

MOST_RULES = 30
MOST_COLUMNS = 50
MOST_VALUES = 15


class _Listing(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    """Cells past the last heading are not shown."""
    left_out: int = 0


def to_html(obj: Result | Evaluation | ClaimVerdict | Frontier | Sequence[MinedRule]) -> str:
    if isinstance(obj, Frontier):
        return _page(frontier_summary(obj), [_Listing("", frontier_headings(obj), frontier_rows(obj))])
    if isinstance(obj, Result | Evaluation | ClaimVerdict):
        return _of_outcome(summarise(obj))
    rules = [
        (rule.text, f"{rule.support:,}", f"{rule.confidence:.1%}", lift_text(rule.lift))
        for rule in obj[:MOST_RULES]
    ]
    are_itemsets = obj and not obj[0].rule.head
    headings = ("itemset", "support") if are_itemsets else ("rule", "support", "confidence", "lift")
    return _page(None, [_Listing("", headings, rules, len(obj) - len(rules))])


def _of_outcome(summary: Summary) -> str:
    evaluation, words = summary.evaluation, summary.words
    if evaluation is None:
        return _page(summary, [])
    lists = sections(evaluation, MOST_RULES)

    def listing(title: str, sensitive: bool) -> _Listing:
        chosen = [section for section in lists if section.is_sensitive == sensitive]
        figures = ("support", "confidence", "lift")[: 2 + sensitive if words.has_confidence else 1]
        rows = [
            (section.kind, e.change.text, *(getattr(e, name) for name in figures), "; ".join(e.remarks))
            for section in chosen
            for e in section.entries
        ]
        return _Listing(title, ("", words.pattern, *figures, ""), rows, sum(s.left_out for s in chosen))

    listings = [listing("What a recipient can still find", True), listing("Side effects", False)]
    if losses := item_losses(evaluation):
        rows = [(item, f"{lost:,}", f"{held:,}") for item, lost, held in losses[:MOST_RULES]]
        title = f"Items that were removed ({len(losses):,}), the most first"
        return _page(summary, [*listings, _Listing(title, ("item", "removed from", "of transactions"), rows)])
    return _page(summary, listings, *damaged_columns(evaluation, MOST_COLUMNS, MOST_VALUES))


def _page(
    summary: Summary | None, listings: list[_Listing], columns: Sequence[object] = (), left_out: int = 0
) -> str:
    return render(
        "notebook.html", summary=summary, listings=listings, columns=columns, columns_left_out=left_out
    )
