"""`rulehide experiment`: run the grids of an experiment file."""

import argparse

from rulehide.base.deadline import Deadline
from rulehide.cli.commands.bench import add_shared_arguments, conclude, shared_settings, shown_progress

ABOUT = """\
The experiment file names the data, the methods and the settings to vary. Each
answer is verified and compared with the optimum. You get a CSV file, tables in
Markdown and LaTeX, and plots. Run the same command again to do what is missing.
The manual lists the file's keys, under "Benchmarks and experiments"."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE.toml [flags]"
    add = parser.add_argument
    add("file", metavar="FILE.toml", help="the experiment file")
    add("--output", metavar="DIR", help="the folder of results, tables and plots (default: FILE-results)")
    add("--data-dir", metavar="DIR", help="where else to look for the data")
    add("--workers", type=int, metavar="N", help="how many runs to do at once (default: as the cores allow)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    add_shared_arguments(parser)


def run(args: argparse.Namespace, deadline: Deadline) -> int:
    from rulehide.experiments import run_experiment

    with shown_progress("grid", "table", "variant", "support", "sensitive", "draw", "method") as on_row:
        outcome = run_experiment(
            args.file,
            output=args.output,
            data_dir=args.data_dir,
            workers=args.workers,
            scheduler=args.scheduler,
            **shared_settings(args),
            on_row=on_row,
            deadline=deadline,
        )
    return conclude(outcome, args.json)
