"""`rulehide bench`: run instances against solvers, or a researcher's own methods."""

import argparse
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rulehide.base.deadline import Deadline
from rulehide.cli.output import Exit, complain, print_json, say, warn
from rulehide.reports.text import visible

if TYPE_CHECKING:
    from rulehide.experiments import Findings
    from rulehide.experiments.runner import OnRow

METHOD_HELP = (
    "a method to run; repeatable. It is a solver of solve (default: auto); textbook-cpsat, textbook-cbc or "
    "textbook-highs; 'NAME=SOLVER FLAGS'; your function, as NAME=file.py:function or NAME=module:function; "
    "or your program, as 'NAME=COMMAND WORDS'. Its words may name the input files {problem} {table} {rules} "
    "{fimi} {sensitive} {items} {thresholds}, and must name an output: {out} {released} {released_fimi}"
)
ABOUT = """\
It does one run at a time, verifies each answer, and gives its gap: how far its
cost is above the optimum. Run the same command again to do what is missing.

  rulehide bench demo/staff.toml --method auto --method lsa-removal"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [FILE ...] [flags]"
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="an instance file, or a folder of them")
    add("--method", action="append", help=METHOD_HELP)
    add("--output", default="bench.csv", metavar="FILE", help="the CSV file of results (default: bench.csv)")
    add("--data-dir", metavar="DIR", help="where else to look for an instance file's data")
    add(
        "--time-limit", type=float, default=60, metavar="SECONDS", help="wall time for each run (default: 60)"
    )
    add(
        "--tie-break",
        action=argparse.BooleanOptionalAction,
        default=False,
        help="also seek the smallest removal at the least cost (default: no)",
    )
    add("--solutions", metavar="DIR", help="keep each instance's best solution file here")
    add(
        "--source",
        action="append",
        default=[],
        metavar="PATH",
        help="more of your methods' source, to store with the results; repeatable",
    )
    add(
        "--baseline",
        metavar="NAME",
        help="count wins, ties and losses against this method (default: the first)",
    )
    add_shared_arguments(parser)
    parser.set_defaults(fair_gaps=True, certificates=False, plot_format="png")


def add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    """The flags that `experiment` has too."""
    add, switch = parser.add_argument, argparse.BooleanOptionalAction
    add("--again", action="store_true", help="repeat these runs even if the results hold them")
    add(
        "--fair-gaps",
        action=switch,
        help="also compare each answer with the best one that removes no more (default: yes)",
    )
    add(
        "--certificates",
        action=switch,
        help="store a proof of each lower bound on the cost, for audit (default: no)",
    )
    add("--plot-format", metavar="png|pdf|svg", help="the plots' format (default: png)")


def shared_settings(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("again", "fair_gaps", "certificates", "plot_format")}


def run(args: argparse.Namespace, deadline: Deadline) -> int:
    from rulehide.experiments import bench

    with shown_progress("instance", "method") as on_row:
        outcome = bench(
            args.files,
            args.method or "auto",
            output=args.output,
            data_dir=args.data_dir,
            time_limit=args.time_limit,
            tie_break=args.tie_break,
            solutions=args.solutions,
            sources=args.source,
            baseline=args.baseline,
            **shared_settings(args),
            on_row=on_row,
            deadline=deadline,
        )
    return conclude(outcome, args.json)


def conclude(outcome: "Findings", as_json: bool) -> int:
    from rulehide.experiments.artefact import DISCLOSURE

    if as_json:
        files = list(map(str, outcome.files))
        facts = {"notes": outcome.notes, "pending": outcome.pending, "artefact": str(outcome.artefact)}
        print_json({"rows": outcome.rows, "files": files, **facts})
    else:
        say(outcome.summary)
    for note in outcome.notes:
        warn(note)
    if failed := [row for row in outcome.rows if row["status"] == "failed"]:
        warn(
            f"{len(failed)} of the runs failed, and the same command retries them. "
            f"First: {visible(failed[0]['why'])}"
        )
    complain(f"wrote {', '.join(map(str, outcome.files))}")
    warn(f"The folder {outcome.artefact} {DISCLOSURE} `rulehide audit` checks it.")
    if outcome.pending:
        complain(f"stopped with {outcome.pending} runs to go. The same command resumes.")
    return Exit.NOTHING_FOUND if outcome.pending else Exit.SUCCESS


@contextmanager
def shown_progress(*labels: str) -> Iterator["OnRow"]:
    """A line on standard error for each run and, on a terminal, a bar. The columns `labels` name a run."""
    from rich.console import Console
    from rich.logging import RichHandler
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    # One redraw a second takes nothing measurable from a run that is being timed.
    bar = Progress(
        *columns, console=console, transient=True, refresh_per_second=1, disable=not console.is_terminal
    )
    task = bar.add_task("", total=None)

    def show(row: dict[str, Any] | None, done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if row is not None:
            name = " ".join(str(row[label]) for label in labels if row[label])
            console.print(visible(f"[{done}/{total}] {name}: {_result(row)}"))
        elif done:
            console.print(f"Resuming: {done} of {total} runs are done. --again repeats them.")

    log = logging.getLogger("rulehide.experiments")
    handler = RichHandler(console=console, show_time=False, show_level=False, show_path=False)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with bar:
            yield show
    finally:
        log.removeHandler(handler)


def _result(row: dict[str, Any]) -> str:
    figures = [name for name in ("cost", "bound", "lost", "ghost", "removed") if row[name] is not None]
    parts = [row["status"], *(f"{name} {row[name]}" for name in figures)]
    parts += [] if row["seconds"] is None else [f"{row['seconds']:.2f} s"]
    parts += [row["why"]] if row["why"] else []
    parts += [f"CONTRADICTION: {row['contradiction']}"] if row["contradiction"] else []
    return ", ".join(parts)
