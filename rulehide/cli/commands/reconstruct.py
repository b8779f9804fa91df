"""`rulehide reconstruct`, and the rule lists of `rulehide mine --rules`."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import rulehide
from rulehide.base.deadline import Deadline, Grace
from rulehide.cli.loading import reading
from rulehide.cli.options import (
    REMOVAL_ONLY,
    add_problem_arguments,
    files_named_by_flags,
    hide_from_help,
    settings_from,
)
from rulehide.cli.output import Exit, print_json, say, warn
from rulehide.cli.progress import live_status
from rulehide.cli.search_options import add_time_limit
from rulehide.reports.text import counted, visible

if TYPE_CHECKING:
    from rulehide.data.table import Table
    from rulehide.files.instance import Settings
    from rulehide.reconstruction.result import Reconstruction
    from rulehide.reconstruction.rule_list import RuleList

MOST_RULES = 12
SECONDS_TO_WRITE = 1.5
NOT_FOR_CLASS_TABLES = (
    "layout",
    "id_columns",
    "item_column",
    "quantity",
    "patterns",
    "support_of",
    "max_consequent",
)
ABOUT = """\
These are the methods of Katsarou, Gkoulalas-Divanis and Verykios. They edit,
repeat or invent rows until none supports a sensitive rule, and prove nothing
about the other rules. To release real rows, use solve.

  rulehide reconstruct demo/staff.toml --rules general --output rebuilt.csv"""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reconstruction").add_argument
    add(
        "--method",
        default="lsa",
        metavar="lsa|nlsa|tr-a|tr-s|gr|lc",
        help="edit or discard real rows (lsa, the default, nlsa, tr-a, tr-s), or generate new ones (gr, lc)",
    )
    add("--output", type=Path, metavar="FILE", help="write the rebuilt table")
    add(
        "--counters",
        default="table",
        metavar="table|supporters",
        help="lsa edits the rarest value: rarest in the table (default), or among the rules' supporters",
    )
    add(
        "--relearn",
        metavar="ripper|general",
        help="how to learn the rules of the output, to compare them (default: as --rules, or else ripper)",
    )
    add("--keep-class-order", action="store_true", help="RIPPER orders the output's classes as the input's")
    add_time_limit(parser, None)
    add_learner_arguments(parser, "ripper")
    add_problem_arguments(parser)
    hide_from_help(parser, *REMOVAL_ONLY, *NOT_FOR_CLASS_TABLES)


def add_learner_arguments(parser: ArgumentParser, default: str = "general") -> None:
    add = parser.add_argument_group("where the rules come from").add_argument
    add(
        "--rules",
        default=default,
        metavar="ripper|general|FILE",
        help=f"learn them with RIPPER, mine them at the thresholds, or read a file (default: {default})",
    )
    add(
        "--prune", action=BooleanOptionalAction, default=True, help="whether RIPPER prunes (default: it does)"
    )
    add("--seed", default=0, metavar="N", help="fixes the random choices (default: 0)")
    add(
        "--learn-from",
        metavar="ROWS",
        help="how many rows RIPPER learns from (default: all, or 50000 if over 20000 rows are distinct)",
    )


def run(args: Namespace, deadline: Deadline) -> int:
    from rulehide.reconstruction.result import reconstruction_json
    from rulehide.release.writing import write_sheet

    limit = deadline.within(args.time_limit)
    with reading(limit):
        settings = _checked_settings(args)
    with live_status("rebuilding", limit):
        result = rulehide.reconstruct(
            _table(settings),
            settings.sensitive,
            method=args.method,
            rules=args.rules,
            counters=args.counters,
            relearn=args.relearn,
            keep_class_order=args.keep_class_order,
            deadline=limit,
            **_learner_arguments(args, settings),
        )
        if args.output:
            late = Grace(limit, SECONDS_TO_WRITE)
            write_sheet(result.sheet, args.output, like=settings.sheet(), deadline=late)
    if args.json:
        print_json(reconstruction_json(result))
    else:
        written = (
            f"Written to {args.output}" if args.output else "Nothing written: name a file with --output."
        )
        say("\n".join(map(visible, [*_report(result), "", written])))
    return Exit.SUCCESS


def list_learned_rules(args: Namespace) -> int:
    from rulehide.reconstruction.result import rule_list_json

    settings = _table_settings(args)
    rules = rulehide.learn_rules(_table(settings), args.rules, **_learner_arguments(args, settings))
    for warning in rules.table.sheet.warnings:
        warn(warning)
    if rules.sampled_rows:
        warn(f"RIPPER learned from a sample of {rules.sampled_rows:,} rows. --learn-from sets its size.")
    if args.json:
        print_json(rule_list_json(rules))
    else:
        say("\n".join(map(visible, _listing(rules))))
    return Exit.SUCCESS


def _table_settings(args: Namespace) -> Settings:
    from rulehide.reconstruction.sources import require_class_table

    settings = settings_from(args)
    require_class_table(settings.values.get("layout"), settings.family)
    return settings


def _table(settings: Settings) -> Table:
    return cast("Table", settings.table())


def _checked_settings(args: Namespace) -> Settings:
    from rulehide.base.atomic import check_writable
    from rulehide.problem.problem import DEFAULTS
    from rulehide.release.hints import table_hints
    from rulehide.release.writing import check_path

    settings = _table_settings(args)
    if args.output:
        check_writable(args.output, [*settings.files, *files_named_by_flags(args), Path(args.rules)])
        check_path(args.output, settings.sheet())
    # This command has no --release-bins to advise; the report has its own note on bins.
    for hint in table_hints(settings.table(), release_bins=True):
        warn(hint)
    if unused := [
        name
        for name in REMOVAL_ONLY
        if settings.values.get(name, DEFAULTS[name]) not in (DEFAULTS[name], [], {})
    ]:
        warn(f"Reconstruction does not use {', '.join(unused)}.")
    return settings


def _learner_arguments(args: Namespace, settings: Settings) -> dict[str, Any]:
    thresholds = {name: settings.values.get(name) for name in ("min_support", "min_confidence", "max_length")}
    return {"prune": args.prune, "seed": args.seed, "learn_from": args.learn_from, **thresholds}


def _listing(rules: RuleList) -> Iterator[str]:
    """Lines that `--rules FILE` reads back."""
    for rule in rules:
        yield f"{rule.text}  (support {rule.support}, confidence {rule.confidence:.1%})"
    if rules.default is not None:
        counts = rules.default_counts
        figures = f"(support {counts.support}, confidence {counts.confidence or 0:.1%})"
        yield f"-> {rules.table.classes.name}={rules.default}  {figures}"


def _report(result: Reconstruction) -> Iterator[str]:
    made = "all generated" if result.method in ("gr", "lc") else f"{result.edited_rows:,} edited"
    yield f"REBUILT  {counted(result.sheet.rows, 'row')} by {result.method}, {made}."
    yield "  No row supports a sensitive rule."
    yield ""
    yield f"Rules     {len(result.rules):,} before ({result.rules.source}), {len(result.relearned):,} after"
    lost, ghost, disclosed = len(result.lost), len(result.ghost), len(result.disclosed)
    yield f"Changes   {lost:,} lost, {ghost:,} ghost, {disclosed:,} disclosed"
    yield (
        f"Accuracy  {result.accuracy:.1%} on the original table, learning from the output "
        f"(its own rules: {result.original_accuracy:.1%})"
    )
    drift = result.drift
    moved = f"{drift.column}={drift.value}, from {drift.before:.1%} of the rows to {drift.after:.1%}"
    yield f"Drift     {drift.size * 100:.1f} points at most" + (f" ({moved})" if drift.size else "")
    measures = (f"{name.replace('_', ' ')} {share:.1%}" for name, share in result.metrics.items())
    yield f"Measures  {', '.join(measures)}"
    yield f"Run       seed {result.seed}, {result.seconds['total']:.2f} s"
    lists = {
        "Disclosed": result.disclosed,
        "Hidden": result.hidden,
        "Lost": result.lost,
        "Ghost": result.ghost,
    }
    for title, changes in lists.items():
        if changes:
            yield from ("", f"{title} ({len(changes):,}), with support before and after")
        for change in changes[:MOST_RULES]:
            yield f"  {change.before.support:>9,} -> {change.after.support:<9,} {change.text}"
            if share := result.still_predicted.get(change.rule):
                yield f"{'':25}the output's rules still predict the class of {share:.1%} of its supporters"
        if len(changes) > MOST_RULES:
            yield f"  ... and {len(changes) - MOST_RULES:,} more; --json lists them all"
    if result.notes:
        yield from ("", *(f"Note: {note}" for note in result.notes))
