"""The public function: learn, rebuild, check, and learn again."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, InternalError, require_choice
from rulehide.base.wording import errors_for_python
from rulehide.data.encoding import encode
from rulehide.data.patterns import Rule
from rulehide.data.sheet import MISSING, Column, Sheet
from rulehide.data.table import Table
from rulehide.notation.arguments import listed_rules
from rulehide.notation.rule_text import resolve_rule
from rulehide.problem.problem import Problem, RuleLike
from rulehide.reconstruction.assembly import Assembly
from rulehide.reconstruction.class_rule import ClassRule
from rulehide.reconstruction.rebuilding import GENERATING_METHODS, rebuild
from rulehide.reconstruction.result import Comparison, Reconstruction, compare
from rulehide.reconstruction.rule_list import RuleList
from rulehide.reconstruction.sources import LEARNERS, Learner, Source, classes_by_size, table_and_thresholds

if TYPE_CHECKING:
    import pandas as pd

METHODS = ("lsa", "nlsa", "tr-a", "tr-s", *GENERATING_METHODS)
COUNTERS = ("table", "supporters")


@errors_for_python()
def reconstruct(
    data: pd.DataFrame | Sheet | Table | Problem,
    sensitive: RuleLike | Iterable[RuleLike] | None = None,
    *,
    method: str = "lsa",
    rules: Source = "ripper",
    prune: bool = True,
    seed: int = 0,
    counters: str = "table",
    relearn: str | None = None,
    keep_class_order: bool = False,
    learn_from: int | None = None,
    deadline: Deadline | None = None,
    **arguments: Any,
) -> Reconstruction:
    """Builds a table of the same size from the non-sensitive rules, by a published heuristic.

    No row of the output supports a sensitive rule. Unlike `solve`, it edits, repeats or invents rows, and
    proves nothing about the side effects.

    Args:
        data: A DataFrame, or a `Problem` on a table, which brings its own settings.
        sensitive: The rules to hide, given as for `Problem`. The default is a problem's own.
        method: "lsa", "nlsa", "tr-a", "tr-s", "gr" or "lc".
        rules: The rules to build from: "ripper", "general", the path of a file, or a list of rules.
        prune: Whether RIPPER prunes and optimises its rules.
        seed: Fixes the random choices.
        counters: Whether LSA counts each value in the whole "table", or among the "supporters".
        relearn: The learner that is run on the output: "ripper" or "general". The default is "general" for
            general rules, and else "ripper".
        keep_class_order: Have RIPPER take the output's classes in the input's order.
        learn_from: The number of rows that RIPPER learns from. The default is all, or 50,000 on a table with
            over 20,000 distinct rows.
        deadline: For the commands, which share one time limit among their steps. Leave it out.
        **arguments: Those of `Problem` that describe the table, such as `class_column`, `drop` and `bins`.
            For general rules, also `min_support`, `min_confidence` and `max_length`.

    Returns:
        A `Reconstruction`.

    Raises:
        InputError: An argument is wrong, the data is no table with a class, or there is no rule to build
            from.
    """
    started = time.perf_counter()
    method = require_choice("method", method, METHODS)
    counters = require_choice("counters", counters, COUNTERS)
    relearn = None if relearn is None else require_choice("relearn", relearn, LEARNERS)
    if sensitive is None:
        sensitive = data.sensitive if isinstance(data, Problem) else ()
    if not (named := listed_rules(sensitive)):
        raise InputError("Name at least one sensitive rule, with --hide.")
    table, thresholds = table_and_thresholds(data, named, arguments)
    hidden = list(dict.fromkeys(resolve_rule(rule, table) for rule in named))
    learner = Learner(prune, seed, learn_from, deadline or Deadline(), **thresholds)

    before = learner.rules(table, rules)
    learned = time.perf_counter()
    coded = [ClassRule.of(table, rule) for rule in hidden]
    rebuilt = rebuild(before, coded, method, counters, learner.seed, learner.deadline)
    assembly = Assembly(table, rebuilt.rows, np.random.default_rng(learner.seed))
    built = time.perf_counter()
    output = _checked_output(table, assembly.sheet, hidden)
    after = _relearned(learner, before, output, relearn, keep_class_order)
    comparison = compare(before, after, hidden)
    ended = time.perf_counter()
    return Reconstruction(
        **vars(comparison),
        method=method,
        seed=learner.seed,
        rules=before,
        relearned=after,
        shares=rebuilt.shares,
        seconds={
            "learn": learned - started,
            "reconstruct": built - learned,
            "relearn": ended - built,
            "total": ended - started,
        },
        notes=(*rebuilt.notes, *_notes(before, after, hidden, method)),
        _assembly=assembly,
    )


def compare_output(
    problem: Problem,
    output: Sheet,
    *,
    rules: str,
    seed: int,
    deadline: Deadline | None,
    prune: bool = True,
    keep_class_order: bool = False,
) -> Comparison:
    """Scores a table that was rebuilt earlier, as `reconstruct` scores its own."""
    table, thresholds = table_and_thresholds(problem, [], {})
    learner = Learner(prune, seed, None, deadline or Deadline(), **thresholds)
    before = learner.rules(table, rules)
    columns = tuple(_with_values_of(table.sheet.column(column.name), column) for column in output.columns)
    rebuilt = _encoded_like(table, replace(output, columns=columns))
    after = _relearned(learner, before, rebuilt, None, keep_class_order)
    return compare(before, after, [rule for rule in problem.sensitive if isinstance(rule, Rule)])


def _with_values_of(source: Column, column: Column) -> Column:
    """Keeps the values that the output no longer has, since the rules of the original name them."""
    index = {"": MISSING} | {value: at for at, value in enumerate(source.values)}
    if foreign := set(column.values) - index.keys():
        raise InputError(f"{column.name}={min(foreign)} is in the rebuilt table, but not in the original.")
    return replace(source, codes=np.array([*map(index.get, column.values), MISSING])[column.codes])


def _encoded_like(table: Table, sheet: Sheet) -> Table:
    ignored = [name for name in table.encoding.ignore if name in sheet.names]
    bins = {name: cuts for name, cuts in table.encoding.bins.items() if name in sheet.names}
    return encode(sheet, replace(table.encoding, drop=(), ignore=ignored, bins=bins))


def _checked_output(table: Table, sheet: Sheet, hidden: list[Rule]) -> Table:
    """Encodes the output afresh from its cells, and confirms what is promised of it."""
    output = _encoded_like(table, sheet)
    if output.rows != table.rows:
        raise InternalError(f"The output has {output.rows} complete rows, not {table.rows}.")
    for rule in hidden:
        if output.supporting(output.code(rule)).any():
            raise InternalError(f"A row of the output supports the sensitive rule {rule}.")
    return output


def _relearned(
    learner: Learner, before: RuleList, output: Table, relearn: str | None, keep_class_order: bool
) -> RuleList:
    if (relearn or before.source) == "general":
        return learner.general(output)
    classes = classes_by_size(output)
    if keep_class_order:
        classes.sort(key=classes_by_size(before.table).index)
    return learner.ripper(output, classes)


def _notes(before: RuleList, after: RuleList, hidden: list[Rule], method: str) -> Iterator[str]:
    table = before.table
    for rule in hidden:
        if not table.supporting(table.code(rule)).any():
            yield f"No row of the table supports {rule}."
        elif rule not in before.named:
            yield f"{rule} is not among the table's rules. It is hidden all the same."
    if None not in (before.default, after.default) and before.default != after.default:
        yield (
            f"The default class changed from {before.default} to {after.default}, now the largest, so RIPPER "
            "describes other classes than before. --keep-class-order compares like with like."
        )
    if before.source != after.source:
        yield f"The output's rules come from {after.source}. A difference may be the learner's own."
    for name, rules in (("input", before), ("output", after)):
        if rules.sampled_rows:
            yield f"RIPPER learned from {rules.sampled_rows:,} rows of the {name}; see --learn-from."
    if table.rows_set_aside:
        yield f"{table.rows_set_aside:,} incomplete rows were set aside, and have no part in the output."
    if table.encoding.bins:
        yield "The output keeps the numbers of binned columns, so other bins may reveal a hidden rule."
    if table.encoding.ignore and method in ("lsa", "nlsa", "tr-s"):
        yield "Ignored columns are copied unedited, so they may give away the value that an edit replaced."
