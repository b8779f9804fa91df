"""`rulehide certify`: write a proof for a solution that already exists."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from fractions import Fraction
from pathlib import Path

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.base.thresholds import plain
from rulehide.cli.loading import load
from rulehide.cli.options import add_problem_arguments
from rulehide.cli.output import Exit, print_json, say
from rulehide.cli.progress import live_status
from rulehide.cli.search_options import add_time_limit, add_verbose
from rulehide.reports.text import counted, number, visible
from rulehide.reports.vocabulary import vocabulary

DEFAULT_SECONDS = 120.0
ABOUT = """\
It proves again that nothing costs less than the solution, and writes each step
to a certificate. Anyone with the data can check that with verify --certificate.

  rulehide certify demo/staff.toml solution.json --certificate proof.cert"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT SOLUTION.json --certificate FILE [flags]"
    parser.add_argument("--certificate", type=Path, required=True, metavar="FILE", help="the proof to write")
    add_time_limit(parser, DEFAULT_SECONDS)
    add_verbose(parser)
    add_problem_arguments(parser)
    parser.add_argument("stored", type=Path, metavar="SOLUTION.json", help="the solution to certify")


def run(args: Namespace, deadline: Deadline) -> int:
    limit = deadline.within(args.time_limit)
    from rulehide.files.solution import read_solution

    problem = load(args, limit, outputs={"--certificate": args.certificate}, inputs=[args.stored]).problem
    stored = read_solution(args.stored)
    with live_status("certifying", limit):
        proved = rulehide.certify(
            problem, stored, args.certificate, time_limit=args.time_limit, deadline=limit
        )
    bound = proved.bound
    cost = None if stored.cost is None else Fraction(str(stored.cost))
    certified = bound == cost
    if args.json:
        print_json(
            {
                "certified": certified,
                "infeasible": bound is None,
                "certified_bound": None if bound is None else plain(bound),
                "budget": proved.budget,
                "shortfall": proved.shortfall or None,
                "cost": None if cost is None else plain(cost),
                "certificate": str(args.certificate),
                "instance_sha256": problem.sha256,
            }
        )
    else:
        pattern = vocabulary(problem).pattern
        say(_verdict(bound, cost, proved.shortfall))
        if proved.budget is not None:
            most = counted(proved.budget, vocabulary(problem).removed)
            say(f"That is among releases within the solution's budget, which remove at most {most}.")
        say(f"Wrote {visible(args.certificate)}. It gives away the sensitive {pattern}s, so keep it private.")
    return Exit.SUCCESS if certified else Exit.NOTHING_FOUND


def _verdict(bound: Fraction | None, cost: Fraction | None, shortfall: str) -> str:
    if bound is None:
        return "Certified: no sanitization exists."
    if bound == cost:
        return f"Certified optimal: no sanitization costs less than {number(bound)}."
    claim = "infeasibility" if cost is None else f"the solution's cost of {number(cost)}"
    return f"Certified only a lower bound of {number(bound)}, short of {claim}. {shortfall}".strip()
