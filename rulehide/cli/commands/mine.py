"""`rulehide mine`: list the rules or itemsets, in text that --hide accepts."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, Stopped
from rulehide.cli.commands.reconstruct import add_learner_arguments, list_learned_rules
from rulehide.cli.interrupts import abandoned_at
from rulehide.cli.loading import load
from rulehide.cli.options import REMOVAL_ONLY, add_problem_arguments, hide_from_help
from rulehide.cli.output import Exit, complain, print_json, say
from rulehide.cli.progress import live_status
from rulehide.cli.search_options import add_time_limit
from rulehide.reports.text import counted, exact_percent, lift_text, percent, visible
from rulehide.reports.vocabulary import vocabulary

if TYPE_CHECKING:
    from rulehide.data.patterns import MinedRule
    from rulehide.problem.problem import Problem

WIDEST_ALIGNED = 70
ABOUT = """\
Each line is one pattern, in the form that --hide and --hide-file take. Its
support is the number of rows that hold it. A rule's confidence is their share
of the rows that hold its left side.

  rulehide mine demo/staff.csv --class left --min-support 8% --min-confidence 75%"""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "which rules or itemsets to list (repeat a flag to allow more)"
    ).add_argument
    add("--predicts", action="append", metavar="NAME", help="only rules that predict this class or item")
    add("--uses", action="append", metavar="NAME", help="only those that use this item or column")
    add_time_limit(parser)
    add_problem_arguments(parser)
    add_learner_arguments(parser)
    hide_from_help(parser, "sensitive", "hide_file", "support_of", *REMOVAL_ONLY)


def run(args: Namespace, deadline: Deadline) -> int:
    limit = deadline.within(args.time_limit)
    if args.rules != "general":
        if args.predicts or args.uses:
            raise InputError("--predicts and --uses filter general rules. A learned list is shown whole.")
        with abandoned_at(limit):
            return list_learned_rules(args)
    from rulehide.files.solution import mined_json

    problem = load(args, limit, outputs={}, needs_sensitive=False).problem
    try:
        with live_status("mining", limit):
            rules = rulehide.mine(problem, predicts=args.predicts, uses=args.uses, deadline=limit)
    except Stopped:
        if limit.interrupted:
            raise
        raise Stopped(
            "mining reached the time limit. Raise min_support or --time-limit, or set max_length."
        ) from None
    if args.json:
        print_json({"rules": list(map(mined_json, rules))})
        return Exit.SUCCESS
    if rules:
        say(_listing(rules))
    complain(_tally(rules, problem, args))
    return Exit.SUCCESS


def _listing(rules: list[MinedRule]) -> str:
    """Nothing but rules, so that the listing is a file for --hide-file."""
    texts = [visible(rule.text) for rule in rules]
    width = min(WIDEST_ALIGNED, max(map(len, texts)))
    return "\n".join(f"{text:<{width}}  {_figures(rule)}" for text, rule in zip(texts, rules, strict=True))


def _figures(rule: MinedRule) -> str:
    if not rule.rule.head:
        return f"(support {rule.support})"
    matches = round(rule.support / rule.confidence)
    return (
        f"(support {rule.support}, confidence {percent(rule.support, matches)}, lift {lift_text(rule.lift)})"
    )


def _tally(rules: list[MinedRule], problem: Problem, args: Namespace) -> str:
    from rulehide.data.table import Table

    table, words = problem.table, vocabulary(problem)
    aside = f" ({table.rows_set_aside:,} more set aside)" if table.rows_set_aside else ""
    predicting, using = ("of the class", "on") if isinstance(table, Table) else ("that predict", "with")
    heads = f"{predicting} {' or '.join(args.predicts)} " if args.predicts else ""
    bodies = f"{using} {' or '.join(args.uses)} " if args.uses else ""
    confidence = f" and confidence ≥ {exact_percent(problem.min_confidence)}" * words.has_confidence
    where = (
        f"{heads}{bodies}in {counted(table.rows, words.row)}{aside}, "
        f"at support ≥ {problem.support_threshold.at(table.rows):,}{confidence}."
    )
    if not rules:
        return (
            f"No {words.pattern} {where} Lower --min-support{' or --min-confidence' * words.has_confidence}."
        )
    is_single = isinstance(table, Table) and len(table.classes.values) == 1
    single = " The table has one class only, so every rule has full confidence." * is_single
    return f"{counted(len(rules), words.family)} {where}{single}"
