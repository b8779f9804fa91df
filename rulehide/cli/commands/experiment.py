"""`rulehide experiment`: run the grids of an experiment file."""

import argparse

from rulehide.base.deadline import Deadline
from rulehide.cli.commands.bench import add_shared_arguments, conclude, shared_settings, shown_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE.toml", help="the experiment file")
    add("--output", metavar="DIR", help="the results, tables and plots; resumed if there (FILE-results)")
    add("--data-dir", metavar="DIR", help="where to look for a table that is not at its path")
    add("--workers", type=int, metavar="N", help="local processes (one for each core)")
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
