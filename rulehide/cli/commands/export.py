"""`rulehide export`: write the integer program, complete or reduced, or the resolved problem."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.cli.interrupts import abandoned_at
from rulehide.cli.loading import load
from rulehide.cli.options import add_problem_arguments, hide_from_help
from rulehide.cli.output import Exit, print_json, say
from rulehide.cli.progress import live_status
from rulehide.cli.search_options import add_search_arguments, search_settings
from rulehide.reports.text import visible
from rulehide.reports.vocabulary import vocabulary

ABOUT = """\
Other solvers read the integer program, and its optimum is the least cost. The
JSON holds the rows, patterns and thresholds as numbers, for your own program.

  rulehide export demo/staff.toml --output problem.json"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT --output FILE [flags]"
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help="the file, whose name ends in .lp, .mps or .json",
    )
    parser.add_argument(
        "--reduced",
        action="store_true",
        help="search first, for 60 s by default, and write only the part of the program that the search "
        "needed; its optimum is a lower bound on the cost",
    )
    add_problem_arguments(parser)
    add_search_arguments(parser, default_limit=None)
    hide_from_help(parser, "solver", "threads", "seed", "verbose")


def run(args: Namespace, deadline: Deadline) -> int:
    limit = deadline.within(args.time_limit)
    problem = load(args, limit, outputs={"--output": args.output}).problem
    with live_status("exporting", limit), abandoned_at(limit):
        rulehide.export(problem, args.output, reduced=args.reduced, deadline=limit, **search_settings(args))
    if args.json:
        print_json({"output": str(args.output), "instance_sha256": problem.sha256})
    else:
        pattern = vocabulary(problem).pattern
        if args.reduced:
            say("This program is a relaxation. Score its answers with: rulehide verify INPUT --removed FILE")
        say(f"Wrote {visible(args.output)}. It gives away the sensitive {pattern}s, so keep it private.")
    return Exit.SUCCESS
