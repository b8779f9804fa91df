"""Where the rules R come from: RIPPER, the general-rule miner, or the user."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, nearest
from rulehide.base.thresholds import Number, Threshold, read_share, read_support, read_whole
from rulehide.base.wording import errors_for_python
from rulehide.data.data import Encoding
from rulehide.data.layouts import layout_named
from rulehide.data.layouts.baskets import are_baskets
from rulehide.data.patterns import Pattern
from rulehide.data.sheet import Sheet
from rulehide.data.table import Table
from rulehide.mining.general import mine_general
from rulehide.problem.problem import Problem, RuleLike
from rulehide.problem.sources import as_table
from rulehide.reconstruction.class_rule import ClassRule
from rulehide.reconstruction.given import given_rules
from rulehide.reconstruction.ripper.learner import learn_ripper
from rulehide.reconstruction.rule_list import RuleList, ranked

if TYPE_CHECKING:
    import pandas as pd

Source = str | os.PathLike[str] | Iterable[RuleLike]

LEARNERS = ("ripper", "general")
MAX_DISTINCT_UNSAMPLED = 20_000
SAMPLE_ROWS = 50_000


@dataclass
class Learner:
    """The parameters of learning, which stay the same from the original table to the output."""

    prune: bool
    seed: int
    learn_from: int | None
    deadline: Deadline
    min_support: Number | None
    min_confidence: Number | None
    max_length: int | None

    def __post_init__(self) -> None:
        self.seed = read_whole("seed", self.seed, 0)
        if self.learn_from is not None:
            self.learn_from = read_whole("learn_from", self.learn_from, 1)
        if self.max_length is not None:
            self.max_length = read_whole("max_length", self.max_length, 1)

    def rules(self, table: Table, source: Source) -> RuleList:
        name = source.strip().lower() if isinstance(source, str) else None
        if name == "ripper":
            return self.ripper(table, classes_by_size(table))
        return self.general(table) if name == "general" else given_rules(table, source)

    def ripper(self, table: Table, classes: list[str]) -> RuleList:
        """The last of `classes` is the default."""
        order = [table.classes.values.index(name) for name in classes]
        sample, counts = self._sample_size(table), table.counts
        if sample:
            counts = np.random.default_rng(self.seed).multivariate_hypergeometric(counts, sample)
        rules = learn_ripper(table, counts, order, pruned=self.prune, seed=self.seed, deadline=self.deadline)
        source = "ripper" if self.prune else "unpruned ripper"
        return RuleList(table, tuple(dict.fromkeys(rules)), order[-1], source, sample)

    def _sample_size(self, table: Table) -> int | None:
        size = self.learn_from or (SAMPLE_ROWS if len(table.counts) > MAX_DISTINCT_UNSAMPLED else table.rows)
        return size if size < table.rows else None

    def general(self, table: Table) -> RuleList:
        if self.min_support is None or self.min_confidence is None:
            raise InputError("General rules need min_support and min_confidence.")
        support = Threshold(read_support("min_support", self.min_support)).at(table.rows)
        confidence = read_share("min_confidence", self.min_confidence)
        found = mine_general(table, support, confidence, self.max_length, self.deadline)
        labelled = {ClassRule(rule.body, table.label(rule.head)): counts for rule, counts in found.items()}
        return RuleList(table, ranked(labelled), None, "general")


@errors_for_python()
def learn_rules(
    data: pd.DataFrame | Sheet | Table | Problem,
    source: Source = "ripper",
    *,
    prune: bool = True,
    seed: int = 0,
    learn_from: int | None = None,
    deadline: Deadline | None = None,
    **arguments: Any,
) -> RuleList:
    """Learns the rules that `reconstruct` would build from.

    Args:
        data: A DataFrame, or a `Problem` on a table.
        source: "ripper", "general", the path of a file, or a list of rules.
        prune: Whether RIPPER prunes and optimises its rules.
        seed: Fixes the random choices.
        learn_from: The number of rows that RIPPER learns from. The default is all, or 50,000 on a table with
            over 20,000 distinct rows.
        deadline: For the commands, which share one time limit among their steps. Leave it out.
        **arguments: Those of `Problem` that describe the table, such as `class_column`, `drop` and `bins`.
            For general rules, also `min_support`, `min_confidence` and `max_length`.

    Returns:
        A `RuleList`.

    Raises:
        InputError: An argument is wrong, or the data is no table with a class.
    """
    table, thresholds = table_and_thresholds(data, [], arguments)
    learner = Learner(prune, seed, learn_from, deadline or Deadline(), **thresholds)
    return learner.rules(table, source)


def classes_by_size(table: Table) -> list[str]:
    """The classes that have rows, smallest first."""
    sizes = np.bincount(table.labels, table.counts)
    return [table.classes.values[label] for label in np.argsort(sizes, kind="stable") if sizes[label]]


def table_and_thresholds(
    data: pd.DataFrame | Sheet | Table | Problem, sensitive: list[str | Pattern], arguments: dict[str, Any]
) -> tuple[Table, dict[str, Any]]:
    """Sorts keyword arguments into those that describe the table and those for the miner."""
    rest = dict(arguments)
    thresholds = {name: rest.pop(name, None) for name in ("min_support", "min_confidence", "max_length")}
    layout = rest.get("layout") or ("baskets" if are_baskets(data) else None)
    require_class_table(layout, rest.pop("patterns", None))
    if rest and isinstance(data, Problem | Table):
        raise InputError(f"{next(iter(rest))} does not apply to a table that is already encoded.")
    if unknown := rest.keys() - vars(Encoding()).keys():
        raise InputError(f"There is no argument {min(unknown)!r}. {nearest(min(unknown), vars(Encoding()))}")
    if isinstance(data, Problem):
        require_class_table(data.table.encoding.layout, data.patterns)
        assert isinstance(data.table, Table)
        return data.table, {k: getattr(data, k) if v is None else v for k, v in thresholds.items()}
    return as_table(data, Encoding(**{k: v for k, v in rest.items() if v is not None}), sensitive), thresholds


def require_class_table(layout: str | None, family: str | None) -> None:
    if "general-rules" not in layout_named(layout).families:
        raise InputError(
            f'Reconstruction and rule learning need a table with a class, and not layout = "{layout}".'
        )
    if family not in (None, "general-rules"):
        raise InputError(
            f'Reconstruction and rule learning work on general rules, and not on patterns = "{family}".'
        )
