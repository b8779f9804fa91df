"""What the methods of results do. `problem.result` imports this module against the layers."""

import warnings

from rulehide.base.atomic import PathLike
from rulehide.base.errors import InputError
from rulehide.files.solution import write_solution
from rulehide.problem.result import Evaluation, Frontier
from rulehide.release import writing
from rulehide.release.contents import Release
from rulehide.release.hints import table_hints
from rulehide.reports import frontier, summary
from rulehide.reports.frames import to_frame
from rulehide.reports.frontier import plot_frontier
from rulehide.reports.html import write_report
from rulehide.reports.notebook import to_html
from rulehide.reports.wording import errors_for_python, for_python

__all__ = [
    "all_warnings",
    "frontier_text",
    "plot_frontier",
    "to_frame",
    "to_html",
    "verdict_text",
    "write_release",
    "write_report",
    "write_solution",
]


def verdict_text(outcome: summary.Reportable) -> str:
    return for_python(summary.verdict_text(outcome))


def frontier_text(points: Frontier) -> str:
    return for_python(frontier.frontier_text(points))


def all_warnings(evaluation: Evaluation, release_bins: bool = False) -> list[str]:
    hints = table_hints(evaluation.problem.table, release_bins=release_bins)
    return list(map(for_python, (*hints, *summary.summarise(evaluation).warnings)))


def write_release(evaluation: Evaluation, path: PathLike, release_bins: bool) -> None:
    if not evaluation.valid:
        raise InputError(f"This is no sanitization, so it is not written. {evaluation.faults[0]}")
    with errors_for_python():
        writing.write_release(release := Release.of(evaluation), path, release_bins=release_bins)
    changes = [for_python(" ".join(release.changes))] if release.changes else []
    for warning in (*all_warnings(evaluation, release_bins), *changes):
        warnings.warn(warning, stacklevel=3)
