"""`rulehide verify`: check a solution, score another method's answer, or test a claimed optimum."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.cli.delivery import deliver_page, deliver_solution, print_report
from rulehide.cli.loading import Loaded, load, reading
from rulehide.cli.options import add_problem_arguments, hide_from_help
from rulehide.cli.output import Exit, warn
from rulehide.cli.progress import live_status
from rulehide.cli.search_options import DEFAULT_SECONDS, add_search_arguments, search_settings

if TYPE_CHECKING:
    from rulehide.files.solution import StoredSolution
    from rulehide.problem.problem import Problem
    from rulehide.problem.result import Evaluation, Result
    from rulehide.reports.summary import Summary

EXIT_OF_VERDICT = {
    "confirmed": Exit.SUCCESS,
    "refuted": Exit.REJECTED,
    "unattainable": Exit.REJECTED,
    "undecided": Exit.NOTHING_FOUND,
}
ABOUT = """\
It mines the release again, checks that every sensitive pattern is hidden, and
counts the patterns that are lost or new. State the problem as you did for solve.

  rulehide verify demo/staff.toml solution.json
  rulehide verify demo/staff.toml --released released.csv"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s INPUT (SOLUTION.json | --removed FILE | --released FILE | --claim-cost N) [flags]"
    )
    group = parser.add_argument_group("what to check")
    add = group.add_argument
    add(
        "--removed",
        type=Path,
        metavar="FILE",
        help="a file of what a method removed: row numbers from 1 or, for items, lines such as 3,beer",
    )
    add("--released", type=Path, metavar="FILE", help="the data that a method released")
    add(
        "--claim-cost",
        metavar="N",
        help="test that the least cost is N, by searching as solve does, for 60 s by default",
    )
    add(
        "--exhaustive",
        action="store_true",
        help="also confirm the optimum by trying every removal, on small data",
    )
    add("--certificate", type=Path, metavar="FILE", help="also check this proof of the optimum")
    group = parser.add_argument_group("what to write")
    group.add_argument("--report", type=Path, metavar="FILE.html", help="the report, as one web page")
    group.add_argument(
        "--solution", type=Path, metavar="FILE", help="with --claim-cost: the best solution found"
    )
    add_problem_arguments(parser)
    add_search_arguments(parser, default_limit=None)
    hide_from_help(parser, "solver", "threads", "seed")
    parser.add_argument("stored", nargs="?", type=Path, metavar="SOLUTION.json", help="a solution to check")


def run(args: Namespace, deadline: Deadline) -> int:
    _require_one_subject(args)
    if args.claim_cost is not None and args.time_limit is None:
        args.time_limit = DEFAULT_SECONDS
    limit = deadline.within(args.time_limit)
    outputs = {"--report": args.report, "--solution": args.solution}
    loaded = load(
        args, limit, outputs=outputs, inputs=[args.stored, args.removed, args.released, args.certificate]
    )
    if args.claim_cost is not None:
        return _check_claim(args, loaded, limit)
    return (_check_stored if args.stored else _check_rows)(args, loaded.problem, limit)


def _require_one_subject(args: Namespace) -> None:
    subjects = (args.stored, args.removed, args.released, args.claim_cost)
    if sum(subject is not None for subject in subjects) != 1:
        raise InputError(
            "Give exactly one of SOLUTION.json, --removed FILE, --released FILE and --claim-cost N."
        )
    if args.claim_cost is None and args.solution:
        raise InputError("--solution writes what --claim-cost finds. Give a solution to check with no flag.")
    if args.claim_cost is not None and (args.exhaustive or args.certificate):
        raise InputError(
            "--claim-cost takes neither --exhaustive nor --certificate. Try --solver exhaustive."
        )


def _check_stored(args: Namespace, problem: Problem, limit: Deadline) -> int:
    from rulehide.files.solution import read_solution
    from rulehide.reports.summary import summarise, without_answer

    stored = read_solution(args.stored)
    if stored.instance_sha256 not in (None, problem.sha256):
        warn("verify needs the same table, instance file and problem flags that solve had.")
    evaluation = _verified(args, problem, stored, limit)
    summary = without_answer(evaluation) if stored.removed_rows is None else summarise(evaluation)
    return _conclude(args, evaluation, summary)


def _check_rows(args: Namespace, problem: Problem, limit: Deadline) -> int:
    from rulehide.problem.result import Result
    from rulehide.reports.summary import summarise

    evaluation = _score(args, problem, limit)
    if evaluation.valid and (args.exhaustive or args.certificate):
        # Asking to confirm that an answer is the optimum claims that it is.
        budget = next((most for most in problem.default_budgets if most >= len(evaluation.removal)), None)
        claim = Result(
            problem, "optimal", "completed", evaluation, evaluation.exact_cost, 0, {}, {}, budget=budget
        )
        evaluation = replace(_verified(args, problem, claim, limit), file=evaluation.file)
    return _conclude(args, evaluation, summarise(evaluation))


def _verified(
    args: Namespace, problem: Problem, claim: Result | StoredSolution, limit: Deadline
) -> Evaluation:

    with live_status("verifying", limit):
        return rulehide.verify(
            problem, claim, exhaustive=args.exhaustive, certificate=args.certificate, deadline=limit
        )


def _score(args: Namespace, problem: Problem, limit: Deadline) -> Evaluation:
    from rulehide.files.removals import read_removal
    from rulehide.release.reading import read_release

    with reading(limit):
        removed = read_removal(args.removed, problem) if args.removed else None
        released = read_release(args.released, problem.table, problem.remove) if args.released else None
    for warning in released.warnings if released else ():
        warn(warning)
    try:
        with live_status("verifying", limit):
            return rulehide.evaluate(problem, removed, released=released, deadline=limit)
    except InputError as error:
        path = str(args.removed or args.released)
        raise error if path in str(error) else InputError(f"{path}: {error}") from None


def _conclude(args: Namespace, evaluation: Evaluation, summary: Summary) -> int:
    from rulehide.files.solution import evaluation_json

    added = {"certified": evaluation.valid and evaluation.optimality == "certified"}
    print_report(args, summary, deliver_page(args, summary), lambda: {**evaluation_json(evaluation), **added})
    return Exit.SUCCESS if evaluation.valid else Exit.REJECTED


def _check_claim(args: Namespace, loaded: Loaded, limit: Deadline) -> int:
    from rulehide.base.thresholds import plain
    from rulehide.files.solution import solution_json
    from rulehide.reports.summary import summarise

    with live_status("starting", limit) as status:
        claim = rulehide.check_claim(
            loaded.problem,
            args.claim_cost,
            **search_settings(args),
            on_progress=status.update,
            deadline=loaded.leaving_time_to_write(limit),
        )
    result, summary = claim.result, summarise(claim)
    written = [*deliver_solution(args, result), *deliver_page(args, summary)]
    verdict = {"verdict": claim.verdict, "claimed_cost": plain(claim.claimed)}
    print_report(args, summary, written, lambda: {**verdict, **solution_json(result)})
    return EXIT_OF_VERDICT[claim.verdict]
