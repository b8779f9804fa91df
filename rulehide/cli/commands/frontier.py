"""`rulehide frontier`: every non-dominated pair of rows removed and cost."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.cli.loading import load
from rulehide.cli.options import add_problem_arguments
from rulehide.cli.output import Exit, print_json, say, warn
from rulehide.cli.progress import live_status
from rulehide.cli.search_options import add_search_arguments, search_settings

ABOUT = """\
The harm is the cost: the number of patterns that are lost, plus the new ones
(ghosts). Removing more can cost less. To release one line of the list, give its
amount to solve as --max-removed.

  rulehide frontier demo/staff.toml"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw the list, as .png, .svg or .pdf")
    add_problem_arguments(parser)
    add_search_arguments(parser, only_exact=True)


def run(args: Namespace, deadline: Deadline) -> int:
    limit = deadline.within(args.time_limit)
    from rulehide.files.solution import solution_json
    from rulehide.reports.frontier import is_proved, plot_frontier, require_plottable
    from rulehide.reports.terminal import frontier_report

    if args.plot:
        require_plottable(args.plot)
    loaded = load(args, limit, outputs={"--plot": args.plot})
    with live_status("starting", limit) as status:
        frontier = rulehide.frontier(
            loaded.problem,
            **search_settings(args),
            on_progress=status.update,
            deadline=loaded.leaving_time_to_write(limit),
        )
    written = []
    if args.plot and frontier.points:
        plot_frontier(frontier, args.plot)
        written.append(("Plot", str(args.plot)))
    elif args.plot:
        warn(f"There is no point to draw, so {args.plot} was not written.")
    if args.json:
        points = [{**solution_json(point), "proved": is_proved(point)} for point in frontier.points]
        print_json(
            {
                "format": 1,
                "complete": frontier.complete,
                "stop_reason": frontier.stop_reason,
                "points": points,
            }
        )
    else:
        say(frontier_report(frontier, written))
    if frontier.points:
        return Exit.SUCCESS
    return Exit.INFEASIBLE if frontier.complete else Exit.NOTHING_FOUND
