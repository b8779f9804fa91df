"""Writing the files that a command was asked for, and then its report."""

from __future__ import annotations

import shlex
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from rulehide.base.deadline import Deadline, Grace
from rulehide.base.errors import Stopped
from rulehide.cli.interrupts import abandoned_at
from rulehide.cli.output import Exit, print_json, say, warn

if TYPE_CHECKING:
    from rulehide.problem.result import Result
    from rulehide.reports.summary import Summary

Written = list[tuple[str, str]]
"""A label and a path for each file."""

SECONDS_TO_WRITE_LATE = 1.5
EXIT_OF_STATUS = {
    "optimal": Exit.SUCCESS,
    "feasible": Exit.SUCCESS,
    "infeasible": Exit.INFEASIBLE,
    "unknown": Exit.NOTHING_FOUND,
}


def deliver_solution(args: Namespace, result: Result) -> Written:
    from rulehide.files.solution import write_solution

    if args.solution is None:
        return []
    write_solution(result, args.solution)
    return [("Solution", str(args.solution))]


def deliver_release(args: Namespace, result: Result, limit: Deadline, seconds_to_copy: float) -> Written:
    """Writes nothing, and warns, when there is no answer or no time."""
    from rulehide.release.contents import Release
    from rulehide.release.writing import write_release

    if args.output is None:
        return []
    stale = " The file there is from before." if args.output.exists() else ""
    if result.evaluation is None:
        warn(f"There is no release, so {args.output} was not written.{stale}")
        return []
    # A workbook takes many times as long as any other format, so only it is cut off at once.
    workbook = args.output.suffix.lower() == ".xlsx"
    grace = SECONDS_TO_WRITE_LATE + (0 if workbook else seconds_to_copy)
    late = Grace(limit, grace + max(0.0, time.monotonic() - limit.end))
    try:
        with abandoned_at(limit, grace):
            release = Release.of(result.evaluation)
            write_release(release, args.output, release_bins=args.release_bins, deadline=late)
    except Stopped:
        cause = "A signal" if limit.interrupted else "The time limit"
        advice = "" if limit.interrupted else f" Raise --time-limit{', or release it as .csv' * workbook}."
        warn(f"{cause} came too soon, so {args.output} was not written.{stale}{advice}")
        return []
    return [("Release", str(args.output))]


def deliver_page(args: Namespace, summary: Summary) -> Written:
    if args.report is None:
        return []
    from rulehide.reports.html import write_report

    command = shlex.join(["rulehide", *args.words])
    write_report(summary, args.report, command=command, release_bins=vars(args).get("release_bins", False))
    return [("Report", str(args.report))]


def print_report(
    args: Namespace, summary: Summary, written: Sequence[tuple[str, str]], payload: Callable[[], object]
) -> None:
    """`payload` makes the JSON, only if that is what was asked for."""
    if args.json:
        for warning in summary.warnings:
            warn(warning)
        print_json(payload())
    else:
        from rulehide.reports.terminal import report

        say(report(summary, written))
