"""Algorithm 1's outer loops, which all six methods share: each non-sensitive rule gives its share of rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.reconstruction.class_rule import ClassRule
from rulehide.reconstruction.drawing import Drawer
from rulehide.reconstruction.generating import Generator
from rulehide.reconstruction.groups import Batch, Group, apportion, listed_groups, stand_ins
from rulehide.reconstruction.result import Share
from rulehide.reconstruction.rule_list import RuleList

GENERATING_METHODS = ("gr", "lc")


class Rebuilt(NamedTuple):
    rows: Batch
    shares: list[Share]
    notes: list[str]


def rebuild(
    rules: RuleList, sensitive: Sequence[ClassRule], method: str, counters: str, seed: int, deadline: Deadline
) -> Rebuilt:
    table = rules.table
    _require_a_public_rule(rules, sensitive)
    supplier: Drawer | Generator
    if method in GENERATING_METHODS:
        supplier = Generator(table, sensitive, seed, deadline)
    else:
        supplier = Drawer(table, sensitive, method, counters, seed, deadline)
    groups, notes = _supplying_groups(rules, sensitive, supplier, deadline)
    if isinstance(supplier, Generator) and supplier.plant(groups, method).is_cut_short:
        notes.append("The tree reached its size limit. Below it, each rule's own conditions end its paths.")
    weights = [group.support(table) for group in groups]
    quotas = apportion(table.rows, weights, [group.rule.label for group in groups])
    batches = []
    for group, quota in zip(groups, quotas, strict=True):
        deadline.check()
        batches.append(supplier.rows(group, quota))
    shares = [Share(g.rule.named(table), w, q) for g, w, q in zip(groups, weights, quotas, strict=True)]
    return Rebuilt(Batch(*map(np.concatenate, zip(*batches, strict=True))), shares, notes)


def _require_a_public_rule(rules: RuleList, sensitive: Sequence[ClassRule]) -> None:
    advice = {
        "ripper": "Unpruned RIPPER (--no-prune), another seed, or general rules may give more.",
        "general": "Lower thresholds give more.",
    }.get(rules.source, "Take the rules from another source.")
    if not rules.coded:
        raise InputError(f"There is no rule to build the output from ({rules.source}). {advice}")
    if set(rules.coded) <= set(sensitive):
        raise InputError(
            f"Every rule is sensitive (all {len(rules)} from {rules.source}), so none is left to build the "
            f"output from. {advice}"
        )


def _supplying_groups(
    rules: RuleList, sensitive: Sequence[ClassRule], supplier: Drawer | Generator, deadline: Deadline
) -> tuple[list[Group], list[str]]:
    table = rules.table
    listed = listed_groups(rules, sensitive)
    groups, notes = [], []
    for group in listed:
        deadline.check()
        if supplier.can_supply(group):
            groups.append(group)
    if idle := len(listed) - len(groups):
        notes.append(
            f"{idle} of the {len(listed)} non-sensitive rules gave no row: this method found none that "
            "supports them and no sensitive rule."
        )
    for label in sorted(set(np.unique(table.labels).tolist()) - {group.rule.label for group in groups}):
        name = f"{table.classes.name}={table.classes.values[label]}"
        if stand_in := next(filter(supplier.can_supply, stand_ins(rules, label)), None):
            groups.append(stand_in)
            notes.append(f"No non-sensitive rule gives rows of {name}, so a default rule was added for it.")
        else:
            notes.append(f"{name} is not in the output: each of its rows would support a sensitive rule.")
    if not groups:
        raise InputError(f"No row is left to build {table.sheet.name} from: each supports a sensitive rule.")
    return groups, notes
