"""`rulehide solve`: find the optimal sanitization, verify it, and report."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

import rulehide
from rulehide import __version__
from rulehide.base.choices import TECHNIQUES, WARM_STARTS
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, Stopped
from rulehide.cli.delivery import (
    EXIT_OF_STATUS,
    deliver_page,
    deliver_release,
    deliver_solution,
    print_report,
)
from rulehide.cli.loading import Loaded, load
from rulehide.cli.options import add_problem_arguments
from rulehide.cli.output import Exit, print_json, warn
from rulehide.cli.progress import live_status
from rulehide.cli.search_options import add_search_arguments, one_of, search_settings, seconds

OUTPUTS = ("output", "solution", "report", "certificate")
ABOUT = """\
It removes rows or items until no sensitive pattern can be mined. The data that
is left is the release. Its cost is the number of other patterns that are lost,
plus the new ones (ghosts). It seeks the least cost, and a proof of that.

  rulehide solve demo/staff.toml --output released.csv --solution solution.json

A flag overrides the instance file. Send only the release: the other files name
the sensitive patterns."""


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("what to write")
    add = group.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="the release, which is the file to send")
    add("--release-bins", action="store_true", help="write each number of a column with --bins as its range")
    add("--solution", type=Path, metavar="FILE", help="the answer and its figures, as JSON, for verify")
    add("--report", type=Path, metavar="FILE.html", help="the report, as one web page")
    add(
        "--certificate",
        type=Path,
        metavar="FILE",
        help="a proof of the least cost, which needs no solver to check",
    )
    # INPUT may follow the files of --resume, which then takes it too. `_load` takes it back.
    add_problem_arguments(parser).required = False
    add = parser.add_argument_group("other goals than the least cost").add_argument
    add("--max-cost", metavar="N", help="remove the fewest rows or items, at a cost of at most N")
    add(
        "--hide-most",
        action="store_true",
        help="hide as many patterns as --max-cost allows, by default 0; the others can still be mined",
    )
    add = add_search_arguments(parser).add_argument
    add(
        "--warm-start",
        type=one_of(WARM_STARTS),
        default="best",
        metavar="NAME",
        help=f"the heuristic that gives the first answer: {', '.join(WARM_STARTS)} (default: best)",
    )
    add(
        "--initial", type=Path, metavar="FILE", help="a solution, or the rows or items removed, to start from"
    )
    add(
        "--resume",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="CERTIFICATE",
        help="go on from what earlier runs proved in these certificates",
    )
    add(
        "--no-tie-break",
        dest="tie_break",
        action="store_false",
        help="stop once the cost is proved least, without seeking the smallest removal at that cost",
    )
    add(
        "--advice",
        action=BooleanOptionalAction,
        help="if the release fails a check, seek flags that pass it (default: on up to 500,000 rows)",
    )
    add(
        "--work-limit",
        type=seconds,
        metavar="N",
        help="stop after a fixed amount of work, about N seconds on one thread, so that the run repeats",
    )
    add("--cross-check", action="store_true", help="have a second solver confirm that nothing costs less")
    add("--textbook", action="store_true", help="solve the complete integer program, with no reduction")
    add(
        "--without",
        action="append",
        type=one_of(TECHNIQUES),
        default=[],
        metavar="NAME",
        help=f"switch off a technique, to measure it; repeatable: {', '.join(TECHNIQUES)}",
    )


def run(args: Namespace, deadline: Deadline) -> int:
    limit = deadline.within(args.time_limit)
    from rulehide.files.removals import read_removal
    from rulehide.files.solution import solution_json
    from rulehide.release.writing import check_release_path, seconds_to_write
    from rulehide.reports.summary import STOPS, summarise

    loaded = _load(args, limit)
    initial = None if args.initial is None else read_removal(args.initial, loaded.problem)
    table, writing = loaded.problem.table, 0.0
    if args.output:
        check_release_path(args.output, table)
        writing = seconds_to_write(table, loaded.problem.remove, args.output, release_bins=args.release_bins)
    with live_status("starting", limit) as status:
        result = rulehide.solve(
            loaded.problem,
            **search_settings(args),
            max_cost=args.max_cost,
            hide_most=args.hide_most,
            warm_start=args.warm_start,
            tie_break=args.tie_break,
            advice=args.advice,
            work_limit=args.work_limit,
            initial=initial,
            resume=args.resume,
            cross_check=args.cross_check,
            textbook=args.textbook,
            without=tuple(args.without),
            certificate=args.certificate,
            on_progress=status.update,
            deadline=loaded.leaving_time_to_write(limit, writing),
        )
    summary = summarise(result)
    solution = deliver_solution(args, result)
    release = deliver_release(args, result, limit, loaded.seconds_to_copy)
    written = [*solution, *release, *deliver_page(args, summary)]
    if result.certified_bound:
        written.append(("Certificate", str(args.certificate)))
    elif args.certificate:
        cause = STOPS[result.stop_reason] or "The notes say why."
        warn(f"No bound was certified, so {args.certificate} was not written. {cause}")
    print_report(args, summary, written, lambda: solution_json(result))
    if args.output and result.evaluation and not release:
        return Exit.NOTHING_FOUND
    return EXIT_OF_STATUS[result.status]


def _load(args: Namespace, limit: Deadline) -> Loaded:
    if args.input is None:
        if len(args.resume) < 2:
            raise InputError("the following arguments are required: INPUT\nSee: rulehide solve --help")
        args.input = args.resume.pop()
    try:
        return load(
            args,
            limit,
            outputs={f"--{name}": getattr(args, name) for name in OUTPUTS},
            inputs=[args.initial, *args.resume],
        )
    except Stopped:
        if args.json:
            print_json(_unread(args, limit))
        raise


def _unread(args: Namespace, limit: Deadline) -> dict[str, object]:
    """The JSON of a run that stopped before the table was read."""
    from rulehide.files.solution import release_json

    return {
        "format": 1,
        "status": "unknown",
        "stop_reason": "interrupted" if limit.interrupted else "time_limit",
        "goal": "hidden" if args.hide_most else "cost" if args.max_cost is None else "rows",
        "cost_bound": 0,
        **dict.fromkeys(("cost", "removed_bound", "advice", "instance_sha256")),
        **release_json(None),
        "solver": {"name": args.solver, "versions": {"rulehide": __version__}},
        "seconds": {},
    }
