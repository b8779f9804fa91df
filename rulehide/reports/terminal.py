"""Reports for a terminal. Users' text is never read as markup."""

from collections.abc import Iterable, Iterator, Sequence
from textwrap import wrap

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.style import Style
from rich.table import Column, Table
from rich.text import Text

from rulehide.problem.result import Frontier
from rulehide.reports.changes import Section, sections
from rulehide.reports.damage import item_losses
from rulehide.reports.frontier import frontier_headings, frontier_rows, frontier_summary
from rulehide.reports.settings import settings_of
from rulehide.reports.summary import MARKS, Summary
from rulehide.reports.text import counted, number, visible
from rulehide.reports.vocabulary import Vocabulary

MOST_RULES = 12
MOST_SENTENCES = 12
NARROWEST_RULE = 20
UNWRAPPED_WIDTH = 100_000
TONES = {"good": "green", "open": "yellow", "bad": "red"}
COLOURS = {"disclosed": "red", "hidden": "blue", "lost": "yellow", "ghost": "magenta"}


def report(summary: Summary, written: Sequence[tuple[str, str]] = ()) -> str:
    """`written` labels each file that the command wrote."""
    lists = sections(summary.evaluation, MOST_RULES) if summary.evaluation else []
    blocks = [
        _verdict(summary),
        _advice(summary),
        *(_rules(section, summary) for section in lists if section.total and section.is_sensitive),
        _smaller_releases(summary),
        _labelled([*_figures(summary), *_context(summary)]),
        _item_losses(summary),
        *(_rules(section, summary) for section in lists if section.total and not section.is_sensitive),
        _notes(summary),
        _labelled(written),
    ]
    return _rendered(blocks)


def frontier_report(frontier: Frontier, written: Sequence[tuple[str, str]] = ()) -> str:
    summary = frontier_summary(frontier)
    table = Table(
        *(Column(name, justify="right") for name in frontier_headings(frontier)), box=None, header_style="dim"
    )
    for row in frontier_rows(frontier):
        table.add_row(*row)
    points = [table] if frontier.points else []
    return _rendered(
        [_verdict(summary), points, _labelled(_context(summary)), _notes(summary), _labelled(written)]
    )


def _verdict(summary: Summary) -> Iterator[RenderableType]:
    colour = TONES[summary.tone]
    yield Text.assemble(
        (summary.verdict.upper(), f"bold {colour}"), "  ", (visible(summary.headline), "bold")
    )
    yield from (_indented(f"- {fault}", colour) for fault in _first(summary.faults))
    yield from (_indented(remedy, "bold") for remedy in summary.remedies)
    if summary.checks:
        yield _checks(summary)
    yield from (_indented(f"Warning: {caution}", "yellow") for caution in summary.cautions)
    yield from map(_indented, filter(None, (*summary.proofs, summary.unavoidable, summary.other_edit)))


def _checks(summary: Summary) -> RenderableType:
    grid = Table.grid(Column(no_wrap=True), Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for name, passed, text in summary.checks:
        grid.add_row(
            Text(MARKS[passed], "green" if passed else "bold red"), Text(name, "bold"), Text(visible(text))
        )
    return Padding(grid, (0, 0, 0, 2), expand=False)


def _advice(summary: Summary) -> Iterator[RenderableType]:
    if lines := summary.advice():
        yield Text.assemble(("Advice: ", "bold"), visible(lines[0]))
    for flags in lines[1:]:
        yield Segments([Segment(f"  {visible(flags)}"), Segment.line()])  # On one line, to be copied.


def _smaller_releases(summary: Summary) -> Iterator[RenderableType]:
    if releases := summary.smaller_releases:
        yield Text("Smaller releases", "bold")
        width = max(len(flag) for flag, _ in releases)
        yield from (_indented(f"{flag:<{width}}  {what}") for flag, what in releases)


def _figures(summary: Summary) -> Iterator[tuple[str, str]]:
    if evaluation := summary.evaluation:
        lost, ghost, preserved = len(evaluation.lost), len(evaluation.ghost), len(evaluation.preserved)
        yield "Cost", ", ".join(filter(None, (number(evaluation.exact_cost), summary.beside_cost)))
        yield (
            f"{summary.words.pattern.capitalize()}s",
            f"{lost:,} lost, {ghost:,} ghost, {preserved:,} preserved",
        )
        yield "Kept", counted(evaluation.rows_released, summary.words.row)


def _item_losses(summary: Summary) -> Iterator[RenderableType]:
    if losses := item_losses(summary.evaluation) if summary.evaluation else []:
        yield Text(f"Items that were removed ({len(losses):,})", "bold")
        for item, lost, held in losses[:MOST_RULES]:
            yield _indented(f"{item}: from {lost:,} of its {counted(held, 'transaction')}")
        yield from _left_out(len(losses) - MOST_RULES)


def _context(summary: Summary) -> list[tuple[str, str]]:
    return [*settings_of(summary.problem), *([("Solver", summary.run)] if summary.run else [])]


def _rules(section: Section, summary: Summary) -> Iterator[RenderableType]:
    is_hidden = section.kind == "hidden"
    title = f"{section.kind.capitalize()} ({section.total:,}){', as a recipient sees it' * is_hidden}"
    yield Text(title, f"bold {COLOURS[section.kind]}")
    yield _aligned(section, summary.words)
    yield from _left_out(section.left_out)


def _left_out(count: int) -> Iterator[RenderableType]:
    if count > 0:
        yield _indented(f"... and {count:,} more; --json lists them all", "dim")


def _aligned(section: Section, words: Vocabulary) -> RenderableType:
    """Laid out by hand, since a rich Table of thousands of sensitive rules takes seconds."""
    entries, shown = section.entries, (3 if section.is_sensitive else 2) if words.has_confidence else 1
    figures = [("support", "confidence", "lift"), *((e.support, e.confidence, e.lift) for e in entries)]
    widths = [max(map(len, column)) for column in zip(*figures, strict=True)][:shown]
    heading, *starts = (f"  {'  '.join(map(str.rjust, line, widths))}  " for line in figures)
    margin, width = " " * len(heading), max(_console().width, len(heading) + NARROWEST_RULE)

    def wrapped(text: str, start: str, style: str) -> Iterator[Segment]:
        lines = wrap(
            visible(text), width, initial_indent=start, subsequent_indent=margin, break_on_hyphens=False
        )
        for line in lines:
            yield from (Segment(line, Style.parse(style)), Segment.line())

    segments = list(wrapped(words.pattern, heading, "dim"))
    for entry, start in zip(entries, starts, strict=True):
        segments += wrapped(entry.change.text, start, "")
        for remark in entry.remarks:
            segments += wrapped(remark, margin, "red" if entry.leak else "dim")
    return Segments(segments)


def _notes(summary: Summary) -> Iterator[RenderableType]:
    for note in _first(summary.notes):
        yield Text.assemble(("Note: ", "bold"), visible(note))


def _labelled(lines: Sequence[tuple[str, str]]) -> Iterator[RenderableType]:
    grid = Table.grid(Column(style="bold", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for label, text in lines:
        grid.add_row(label, Text(visible(text)))
    if lines:
        yield grid


def _first(sentences: Sequence[str]) -> list[str]:
    more = len(sentences) - MOST_SENTENCES
    return [
        *sentences[:MOST_SENTENCES],
        *([f"... and {more:,} more; --json lists them all"] if more > 0 else []),
    ]


def _indented(text: str, style: str = "") -> RenderableType:
    return Padding(Text(visible(text), style), (0, 0, 0, 2), expand=False)


def _console() -> Console:
    """Wrapped and coloured for a terminal. In a file or a pipe, every rule stays on one line."""
    console = Console(highlight=False, emoji=False, markup=False)
    if not console.is_terminal:
        console.width = UNWRAPPED_WIDTH
    return console


def _rendered(blocks: Iterable[Iterable[RenderableType]]) -> str:
    console = _console()
    lines: list[str] = []
    for block in filter(None, map(list, blocks)):
        with console.capture() as captured:
            for part in block:
                console.print(part, crop=False)
        lines += [*(line.rstrip() for line in captured.get().splitlines()), ""]
    return "\n".join(lines[:-1])
