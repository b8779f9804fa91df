"""A live line on a terminal while long work runs: phase, best cost, bound and time."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO, cast

from rulehide.base.deadline import Deadline
from rulehide.cli.output import Screen
from rulehide.reports.text import number

if TYPE_CHECKING:
    from rulehide.problem.records import Progress


class Status:
    """`update` may be called from any thread: it only replaces the snapshot that the line reads."""

    def __init__(self, activity: str, deadline: Deadline) -> None:
        self._activity = activity
        self._deadline = deadline
        self._started = time.monotonic()
        self._progress: Progress | None = None

    def update(self, progress: Progress) -> None:
        self._progress = progress

    def __str__(self) -> str:
        progress, left = self._progress, self._deadline.remaining
        phase = "stopping" if self._deadline.interrupted else progress.phase if progress else self._activity
        clock = f"{time.monotonic() - self._started:.0f} s"
        if 0 < left < float("inf"):
            clock += f", {left:.0f} s left"
        return " · ".join([*_standing(progress), clock, phase])


def _standing(progress: Progress | None) -> list[str]:
    if progress is None:
        return []
    bound = f"bound {number(progress.cost_bound)}"
    if progress.cost is None:
        return ["no answer yet", bound]
    return [f"best cost {number(progress.cost)}", bound, f"{progress.removed:,} removed"]


@contextmanager
def live_status(activity: str, deadline: Deadline) -> Iterator[Status]:
    """Draws nothing unless standard error is a terminal, and leaves nothing behind."""
    status = Status(activity, deadline)
    if not sys.stderr.isatty():
        yield status
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("line" if sys.stderr.encoding.lower() != "utf-8" else "dots", style="blue")

    def line() -> Spinner:
        spinner.update(text=Text(str(status)))
        return spinner

    with Live(
        console=Console(file=cast("TextIO", Screen())),
        get_renderable=line,
        refresh_per_second=6,
        transient=True,
        redirect_stdout=False,
    ):
        yield status
