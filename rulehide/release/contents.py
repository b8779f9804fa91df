"""Decides what a release holds, so that it depends on the kept rows and items alone.

A column that would tell what was removed is left out, numbered again, or released as its bins. A *trace* is
what still tells: a column that the user insists on, or a shape that no file can hide.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.errors import InputError
from rulehide.data.bins import binned
from rulehide.data.data import Encoding
from rulehide.data.encoding import markers_of
from rulehide.data.layouts import NO_PAIRS, layout_of
from rulehide.data.layouts.layout import Edited, Layout
from rulehide.data.layouts.pairs import quantity_column, unsold_lines
from rulehide.data.numbering import FEWEST_IN_SEQUENCE
from rulehide.data.sheet import MISSING, Column, Sheet
from rulehide.data.totals import blanked, lines_set_aside
from rulehide.formats.table_format import in_order_met
from rulehide.problem.result import Evaluation
from rulehide.problem.sources import Dataset
from rulehide.release.signs import FORMULA, NUMBERING, signs_of_items, signs_of_rows

UNASKED = "neither the id nor an item"
SETTLE_TOTALS = "Use --totals drop if it is one, or --totals keep if it is data."


class Trace(NamedTuple):
    text: str
    column: str | None = None
    """Dropping this would remove the trace."""


@dataclass
class Plan:
    """What becomes of the columns that would tell, whichever rows or items go. Each has its reason."""

    left_out: dict[str, str] = field(default_factory=dict)
    renumbered: dict[str, str] = field(default_factory=dict)
    as_bins: dict[str, str] = field(default_factory=dict)
    telling: dict[str, str] = field(default_factory=dict)
    """Those that are released all the same."""
    unnamed: tuple[str, ...] = ()
    """Such a column is lost if no released row fills it."""

    @property
    def unmatched(self) -> tuple[str, ...]:
        """The columns by which a released row cannot be found in the source."""
        return (*self.left_out, *self.renumbered, *self.unnamed)


def plan_for(table: Dataset, remove: str) -> Plan:
    encoding, sheet = table.encoding, table.sheet
    plan = Plan(unnamed=layout_of(encoding).unnamed_columns(table))
    columns = [column for column in sheet.columns if column.name not in encoding.drop]
    if not table.is_table:
        columns = [column for column in columns if column.name in encoding.ignore]
    signs = signs_of_rows(table, columns) if remove == "rows" else signs_of_items(table, columns)
    needed = {*table.named_ignore, encoding.class_column}
    if encoding.totals == "keep":
        needed.update(sheet.derived_columns)
    if table.is_table and all(column.name in signs for column in table.attributes):
        needed.update(column.name for column in table.attributes if column.name not in encoding.bins)
    for name in (column.name for column in columns):
        if name not in signs:
            if remove == "items" and name not in (*needed, *encoding.id_columns):
                plan.left_out[name] = UNASKED
        elif name in needed:
            plan.telling[name] = signs[name]
        elif name in encoding.id_columns:
            plan.renumbered[name] = signs[name]
        elif name in encoding.bins:
            plan.as_bins[name] = signs[name]
        else:
            plan.left_out[name] = signs[name]
    plan.left_out |= {name: FORMULA for name in sheet.derived_columns if name in encoding.drop}
    return plan


def require_settled(table: Dataset) -> None:
    """Refuses to release a row that may hold totals, or a return that was mined as a purchase."""
    quantity = quantity_column(table.sheet, table.encoding) if table.encoding.quantity == "" else None
    if quantity and quantity.name not in table.encoding.drop and len(unsold := unsold_lines(quantity)):
        raise InputError(
            f"{table.sheet.name}: row {unsold[0] + 1:,} is a return by its {quantity.name!r}, but counts as "
            "a purchase. A recipient who drops returns may find a hidden pattern. Name the column with "
            "--quantity, or leave it out with --drop."
        )
    if table.encoding.totals != "keep" and (
        doubtful := [one for one in table.totals if not one.is_set_aside]
    ):
        raise InputError(
            f"{table.sheet.name}: {doubtful[0].text}, so it may be a row of totals, from which subtraction "
            f"would give the removed rows. {SETTLE_TOTALS}"
        )


@dataclass(frozen=True, eq=False)
class Release:
    table: Dataset
    lines: Ints
    """The 0-based places in the sheet of the lines that stay."""
    remove: str = "rows"
    pairs: Ints = field(default_factory=lambda: NO_PAIRS)
    """The rows and the items that they lose."""

    @classmethod
    def of(cls, evaluation: Evaluation) -> Release:
        problem = evaluation.problem
        return cls(problem.table, evaluation.kept_positions, problem.remove, evaluation.removed_pairs)

    @cached_property
    def plan(self) -> Plan:
        return plan_for(self.table, self.remove)

    @property
    def _layout(self) -> Layout:
        return layout_of(self.table.encoding)

    @cached_property
    def source(self) -> Dataset:
        sheet = self._layout.with_file_columns(self.table.sheet)
        return self.table if sheet is self.table.sheet else replace(self.table, sheet=sheet)

    @cached_property
    def edits(self) -> dict[str, Edited]:
        return self._layout.edits(self.source, self.pairs)

    @cached_property
    def encoding(self) -> Encoding:
        """With every column that is left out among the dropped ones."""
        given = self.table.encoding
        unfilled = self._layout.unfilled_columns(self.table, self.lines, self.edits)
        return given.dropping((*self.plan.left_out, *self._absent_flags, *unfilled))

    def columns(self, release_bins: bool) -> tuple[Column, ...]:
        sheet, encoding, aside = self.source.sheet, self.encoding, lines_set_aside(self.table.totals)

        def released(column: Column) -> Column:
            name = column.name
            if name in self.edits:
                return self.edits[name].column
            if name in self.plan.renumbered:
                return self._renumbered(column)
            if name in self.plan.as_bins or (release_bins and name in encoding.bins):
                return binned(
                    blanked(column, aside), encoding.bins[name], markers_of(column, encoding), sheet
                )[0]
            return column

        return tuple(released(column) for column in sheet.columns if column.name not in encoding.drop)

    @cached_property
    def changes(self) -> list[str]:
        """A sentence for each thing that is left out or altered, beyond what the user asked for."""
        plan, sheet = self.plan, self.table.sheet
        by_reason: dict[str, list[str]] = {}
        for name, reason in plan.left_out.items():
            by_reason.setdefault(reason, []).append(name)
        left_out = [f"{_listed(names)} ({reason})" for reason, names in by_reason.items()]
        if self._absent_flags:
            left_out.append(f"the flags that no transaction has ({_listed(self._absent_flags)})")
        if totals := [f"{line + 1:,}" for line in lines_set_aside(self.table.totals).tolist()]:
            left_out.append(f"the totals in row {', '.join(totals[:10])}{', ...' if totals[10:] else ''}")
        if len(self.table.returns):
            left_out.append(f"the lines that are returns ({len(self.table.returns):,})")
        if sheet.title or sheet.origin.has_gaps:
            left_out.append("titles, comments and blank lines")
        changes = [f"Left out: {'; '.join(left_out)}."] if left_out else []
        if UNASKED in by_reason:
            changes.append("--ignore releases such a column as it is.")
        changes += [f"{name!r} is numbered again from 1." for name in plan.renumbered]
        changes += [
            f"{name!r} is released as its bins, since it {sign}." for name, sign in plan.as_bins.items()
        ]
        return [*changes, *self._moved_columns()]

    @cached_property
    def traces(self) -> list[Trace]:
        table = self.table
        traces = [Trace(f"{name!r} {sign}.", name) for name, sign in self.plan.telling.items()]
        for total in table.totals:
            if not total.is_set_aside and table.encoding.totals != "keep":
                traces.append(Trace(f"{total.text}, so it may be a row of totals. {SETTLE_TOTALS}"))
            elif not total.is_set_aside and total.is_sure:
                traces.append(Trace(f"{total.text}, like a row of totals."))
        return [*traces, *map(Trace, self._shapes())]

    def traces_in(self, file: Sheet) -> list[Trace]:
        """Those in a release that something else may have written."""
        plan, encoding, found = self.plan, self.table.encoding, {c.name: c for c in file.columns}
        signs = {name: sign for name, sign in plan.left_out.items() if sign != UNASKED and name in found}
        signs |= {name: "is to be dropped" for name in encoding.drop if name in found}
        for name in found.keys() & plan.as_bins.keys():
            if not any(value.startswith("(") for value in found[name].values):
                signs[name] = plan.as_bins[name]
        for name in found.keys() & plan.renumbered.keys():
            if not found[name].counts_from_one:
                signs[name] = NUMBERING
        traces = [Trace(f"It still has the column {name!r}, which {signs[name]}.") for name in sorted(signs)]
        if file.title:
            traces.append(Trace(f"It has a title or a comment ({file.title[:60]!r})."))
        for name, declared in file.origin.declared_values.items():
            source = self.table.sheet.column(name).values if name in self.table.sheet.names else ()
            if gone := sorted(set(declared).intersection(source).difference(found[name].values)):
                traces.append(Trace(f"It declares the value {gone[0]!r} of {name!r}, which no row has."))
        return [*traces, *(one for one in self.traces if one.column is None or one.column in found)]

    @cached_property
    def _absent_flags(self) -> list[str]:
        return self._layout.absent_items(self.table, self.lines, self.pairs)

    def _renumbered(self, column: Column) -> Column:
        """By first appearance, among the kept lines."""
        rows, places = in_order_met(self.table.rows_of_lines(self.lines))
        codes = np.full(len(column.codes), MISSING, dtype=np.int32)
        codes[self.lines] = places
        return Column(column.name, tuple(str(at + 1) for at in range(len(rows))), codes, column.null)

    def _moved_columns(self) -> Iterator[str]:
        names = self.table.sheet.names
        released = [name for name in names if name not in self.encoding.drop]
        moved = [(at, name) for at, name in enumerate(released) if name != names[at]]
        if moved and not self.table.sheet.origin.has_header:
            at, name = moved[0]
            yield (
                f"The file has no header, and its columns have moved: {name!r} is its column {at + 1}, not "
                f"{names.index(name) + 1}. Tell the recipient their names."
            )

    def _shapes(self) -> Iterator[str]:
        table = self.table
        if table.is_table:
            return
        sizes = table.holdings.sizes
        if len(self.pairs) and table.rows >= FEWEST_IN_SEQUENCE and np.ptp(sizes) == 0:
            yield f"Every transaction had {sizes[0]:,} items, so the shorter ones show where items went."
        if not self._layout.has_line_per_item and sizes.all() and len(table.emptied_rows(self.pairs)):
            yield "No transaction was empty, so the empty ones show where items went."
        if self._layout.numbers_items(table.sheet) and not table.supports_in(self.lines, self.pairs).all():
            yield "An item is gone from the release, and the gap in the items' numbers shows that."


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))
