"""Progress on standard error: a line for each finished run and, on a terminal, a bar below them."""

from collections.abc import Iterator
from contextlib import contextmanager

from rulehide.experiments.ledger import Row
from rulehide.experiments.runner import OnRow
from rulehide.reports.text import visible


@contextmanager
def shown_progress(*labels: str) -> Iterator[OnRow]:
    """`labels` are the columns that name a run."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    # One redraw a second takes nothing measurable from a run that is being timed.
    bar = Progress(
        *columns, console=console, transient=True, refresh_per_second=1, disable=not console.is_terminal
    )
    task = bar.add_task("", total=None)

    def show(row: Row | None, done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if row is not None:
            name = " ".join(str(row[label]) for label in labels if row[label])
            console.print(visible(f"[{done}/{total}] {name}: {_result(row)}"))
        elif done:
            console.print(f"Resuming: {done} of {total} runs are done.")

    with bar:
        yield show


def _result(row: Row) -> str:
    parts = [row["status"]]
    parts += [
        f"{name} {row[name]}"
        for name in ("cost", "bound", "lost", "ghost", "removed")
        if row[name] is not None
    ]
    parts += [] if row["seconds"] is None else [f"{row['seconds']:.2f} s"]
    parts += [row["why"]] if row["why"] else []
    parts += [f"CONTRADICTION: {row['contradiction']}"] if row["contradiction"] else []
    return ", ".join(parts)
