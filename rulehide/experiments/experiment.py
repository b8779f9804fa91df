"""`run_experiment`: expands the grids of an experiment file into runs, and does them."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import rulehide
from rulehide.base.atomic import PathLike
from rulehide.base.choices import OWN_SOLVERS
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, require_choice
from rulehide.base.settings import SETTINGS, TEXTS
from rulehide.base.thresholds import read_whole
from rulehide.base.wording import errors_for_python
from rulehide.data.layouts import layout_named
from rulehide.data.patterns import MinedRule
from rulehide.data.table import Table
from rulehide.experiments.artefact import Artefact
from rulehide.experiments.draws import Size, candidates, draw, length_of, range_text
from rulehide.experiments.exchange import Command
from rulehide.experiments.functions import NamedFunction, answer_of
from rulehide.experiments.runner import Campaign, Findings, Job, OnRow, require_runnable, run_key
from rulehide.experiments.scoring import Judge, Row, Submission, kind_columns, without_origin
from rulehide.experiments.study import FIXED, LEARNER, PROBLEM, Grid, GridMethod, Study, choices, read_study
from rulehide.experiments.sweeps import sweeps_of
from rulehide.experiments.workers import dask_workers, local_workers
from rulehide.files.instance import Settings, load_settings, locate
from rulehide.files.rule_files import read_rule_texts
from rulehide.files.solution import solution_json
from rulehide.problem.problem import Problem
from rulehide.problem.sources import Dataset
from rulehide.reconstruction.run import METHODS, reconstruct
from rulehide.reconstruction.sources import LEARNERS, learn_rules

MAX_RUNS = 100_000
MINING = ("min_support", "min_confidence", "max_length")
FOR_RULES = ("min_confidence", "max_consequent", "hide_by", "hide_confidence_below")
DATA_ARGUMENTS = {setting.key: setting.name for setting in SETTINGS if setting.section == "data"}
MAX_SWEEPS = 48
"""For each grid, since each is a figure and a table."""

Line = tuple[Size, str | None]
"""A line of the summary, for one table at one setting: the size of its lists, and their range of support."""


@errors_for_python()
def run_experiment(
    file: PathLike,
    *,
    output: PathLike | None = None,
    data_dir: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    again: bool = False,
    fair_gaps: bool | None = None,
    certificates: bool | None = None,
    plot_format: str | None = None,
    on_row: OnRow | None = None,
    deadline: Deadline | None = None,
) -> Findings:
    """Runs the grids of an experiment file, here or on a Dask cluster, and verifies every answer.

    Args:
        file: The experiment file.
        output: The folder of results, by default FILE-results. The runs that it holds are not repeated.
        data_dir: A folder in which to look for data that is not at its path.
        workers: The number of local processes. The default is as many as the cores allow.
        scheduler: The address of a Dask scheduler, to run on its cluster instead.
        again: Repeat the runs that `output` already holds.
        fair_gaps: Also compare each answer with the best release that removes no more. None, here and for the
            next two, leaves the choice to the file.
        certificates: Keep a certificate for each claimed bound.
        plot_format: "png", "pdf" or "svg".
        on_row: A function that is called as runs finish, with the new row or None, the number of runs done,
            and the number in all.
        deadline: For the commands, which share one time limit among their steps. Leave it out.

    Returns:
        The `Findings`. A method that fails gives a row with that status, and no exception.

    Raises:
        InputError: The file or an argument is wrong, or the extra "bench" is not installed.
        InternalError: A verified answer contradicts a claimed bound. Everything is written first.
    """
    require_runnable()
    if workers is not None and scheduler is not None:
        raise InputError("Give workers or a scheduler, not both: a cluster has its own workers.")
    study = read_study(Path(file), fair_gaps=fair_gaps, certificates=certificates, plot_format=plot_format)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = max(method.options["threads"] for grid in study.grids for method in grid.methods)
    slots = max(1, cores // threads) if workers is None else read_whole("workers", workers, 1)
    stop = (deadline or Deadline()).within(study.top.get("total_time_limit"))
    artefact = Artefact(Path(output or f"{study.path.stem}-results"), stop)
    plan = Plan(study, artefact, data_dir)
    with dask_workers(scheduler) if scheduler else local_workers(slots) as workforce:
        artefact.create()
        campaign = Campaign("experiment", artefact.folder / "results.csv", artefact)
        keys = [job.labels["key"] for job in plan.jobs]
        campaign.retain([] if again else keys)
        campaign.run(plan.jobs, workforce, on_row)
        campaign.retain(keys)
        missing = [f"Incomplete: {campaign.pending} runs are not done."] if campaign.pending else []
        campaign.find_references(plan.jobs, workforce, study.top["fair_gaps"], study.top["certificates"])
    campaign.notes[:0] = plan.notes
    layout = {"kind": "experiment", "grids": plan.grids, "notes": plan.notes + missing, "overview": True}
    found = campaign.conclude(layout, study.top["plot_format"])
    campaign.require_consistent()
    return found


class Task(NamedTuple):
    """One run. It holds all that it needs, table included, so it can run on any machine."""

    judge: Judge
    method: GridMethod
    learner: Mapping[str, Any]
    """The arguments of `reconstruct`."""
    seed: int

    @property
    def time_limit(self) -> float | None:
        """A command is ended by its own supervisor, which starts once its files are written."""
        return None if isinstance(self.method.how, Command) else self.method.options["time_limit"]

    def attempt(self, deadline: Deadline) -> Submission:
        how, problem, start = self.method.how, self.judge.problem, time.perf_counter()
        limit, seed = self.method.options["time_limit"], self.seed
        if isinstance(how, Command):
            with TemporaryDirectory(prefix="rulehide-") as scratch:
                finished, submission = how.run(problem, Path(scratch), limit, seed, deadline.check)
            submission.run |= {"seconds": finished.seconds, "timed_out": finished.overran}
            return submission
        if isinstance(how, NamedFunction) and self.method.gets_seed:
            how = replace(how, parameters={**how.parameters, "seed": seed})
        if not isinstance(how, str):
            answer = answer_of(how, problem)
            late = (seconds := round(time.perf_counter() - start, 4)) > limit
            return Submission.of(problem, None if late else answer, seconds=seconds, timed_out=late)
        if how in METHODS:
            built = reconstruct(problem, method=how, deadline=deadline, **self.learner)
            seconds = round(built.seconds["reconstruct"], 5)
            return Submission.of(problem, built.sheet, "reconstructed", seconds=seconds)
        options = {name: value for name, value in self.method.options.items() if name != "scope"}
        options |= self.method.parameters
        result = rulehide.solve(problem, solver=how, seed=seed, deadline=deadline, advice=False, **options)
        # As for a function, verifying a published method's answer is no part of its time.
        seconds = result.seconds["total"] - (0 if how in OWN_SOLVERS else result.seconds.get("verify", 0))
        run = {"seconds": round(seconds, 4), "timed_out": result.stop_reason == "time_limit"}
        return Submission(solution_json(result), run)


class Variant(NamedTuple):
    """One combination of a grid's settings. `varied` has, as text, those that take several values."""

    settings: Row
    varied: dict[str, str]

    @property
    def name(self) -> str:
        name = ", ".join(f"{key} {text}" for key, text in self.varied.items())
        return name.replace("prune true", "pruned").replace("prune false", "unpruned")

    @property
    def apart_from_support(self) -> str:
        return repr({key: text for key, text in self.varied.items() if key != "min_support"})


class Plan:
    """A study's `jobs`, the layout of its `grids`, and `notes` on where it departs from the file."""

    def __init__(self, study: Study, artefact: Artefact, data_dir: PathLike | None) -> None:
        self._study, self._artefact, self._data_dir = study, artefact, data_dir
        self._source = cache(self._read_source)
        self.jobs: list[Job] = []
        self.notes: list[str] = []
        self.grids = [self._layout(grid) for grid in study.grids]

    def _layout(self, grid: Grid) -> Row:
        cells = []
        for name in choices(grid.settings["tables"]):
            try:
                own = list(self._cells(grid, name))
                quoted = grid.settings.get("published", {}).get(name, [""] * len(own))
                quoted = [quoted] if isinstance(quoted, str) else quoted
                if len(quoted) != len(own):
                    raise InputError(f"published has {len(quoted)} entries for {len(own)} lines of summary.")
            except InputError as error:
                raise InputError(f"{self._study.path}, [grids.{grid.name}], table {name}: {error}") from error
            cells += [cell | {"published": text} for cell, text in zip(own, quoted, strict=True)]
        if grid.learned and (unused := sorted((grid.settings.keys() & PROBLEM) - set(MINING))):
            self.notes.append(f"{grid.name}: a grid of reconstructions does not use {', '.join(unused)}.")
        layout = {key: grid.settings[key] for key in ("title", "draws", "baseline", "methods")}
        sweeps = [] if grid.learned else sweeps_of(grid.name, cells)
        if len(sweeps) > MAX_SWEEPS:
            self.notes.append(f"{grid.name}: only the first {MAX_SWEEPS} of {len(sweeps)} sweeps are shown.")
        layout |= {"repeats": {method.name: method.repeats for method in grid.methods}}
        layout |= {"sweeps": sweeps[:MAX_SWEEPS]}
        return layout | {"name": grid.name, "learned": grid.learned, "cells": cells}

    def _read_source(self, name: str, patterns: str | None) -> Settings:
        """The family decides whether a table has a class."""
        given = self._study.tables[name]
        keys = {DATA_ARGUMENTS.get(key, key): value for key, value in given.items() if key not in PROBLEM}
        keys["patterns"] = patterns
        source = load_settings(self._study.path.parent / keys.pop("path"), data_dir=self._data_dir, **keys)
        if not source.table_path.exists():
            raise InputError(f"There is no table at {source.table_path}. Name its folder with --data-dir.")
        return source

    def _cells(self, grid: Grid, name: str) -> Iterator[Row]:
        """Adds the jobs of one table, and yields the summary's lines for them."""
        variants = list(_variants(grid, self._study.tables[name]))
        tables = [self._source(name, variant.settings.get("patterns")).table() for variant in variants]
        mined = [self._mined(grid, table, v.settings) for table, v in zip(tables, variants, strict=True)]
        at_every_support: dict[str, set[str]] = {}
        for variant, patterns in zip(variants, mined, strict=True):
            at_every_support.setdefault(variant.apart_from_support, set(patterns)).intersection_update(
                patterns
            )
        for variant, table, patterns in zip(variants, tables, mined, strict=True):
            cell = {"table": name, "variant": variant.name or None, "rows": table.rows}
            cell |= {"rule_count": len(patterns)}
            cell |= {} if isinstance(table, Table) else kind_columns(_problem(table, variant.settings))
            if grid.settings["draws"] is None:
                lines = self._fixed_cells(grid, cell, variant.settings, table)
            else:
                drawable = at_every_support[variant.apart_from_support] if grid.keeps_one_draw else patterns
                lines = self._drawn_cells(grid, cell, variant.settings, [patterns[text] for text in drawable])
            for size, support in lines:
                place = {"sensitive": size.share or size.label, "support": support, **variant.varied}
                yield cell | {"sensitive": size.label, "support": support, "place": place}

    def _fixed_cells(self, grid: Grid, cell: Row, settings: Row, table: Dataset) -> Iterator[Line]:
        lists = list(enumerate(self._fixed_lists(grid, cell["table"], _problem(table, settings)), start=1))
        for size in sorted({len(rules) for _, rules in lists}):
            facts = cell | {"sensitive": size, "support": None}
            self._add_runs(grid, facts, settings, [one for one in lists if len(one[1]) == size])
            yield Size(size), None

    def _drawn_cells(self, grid: Grid, cell: Row, settings: Row, mined: list[MinedRule]) -> Iterator[Line]:
        name, lengths = cell["table"], grid.settings.get("lengths")
        where = f"{grid.name}, {name}" + (f" ({cell['variant']})" if cell["variant"] else "")
        asked = dict.fromkeys(Size.of(one, len(mined)) for one in choices(grid.settings["sensitive"]))
        sizes = sorted(asked, key=lambda size: size.patterns)
        shares = {
            one.text: Fraction(one.support, cell["rows"])
            for one in mined
            if lengths is None or length_of(one.rule) in choices(lengths)
        }
        pool = f"{len(shares)} rules" + ("" if lengths is None else " of these lengths")
        pool += " at the highest support" if len(mined) < cell["rule_count"] else ""
        # A reconstruction starts from the rules that are not sensitive, so it needs one.
        most = min(len(shares), len(mined) - grid.learned)
        if not (fitting := [size for size in sizes if size.patterns <= most]):
            raise InputError(f"There are {pool}, too few to draw {sizes[0].patterns} sensitive ones.")
        largest = fitting[-1].patterns
        if fitting != sizes:
            self.notes.append(f"{where}: {pool}, so no draw takes more than {largest}.")
        for low, high in choices(grid.settings.get("support_ranges", {}).get(name, [[0, 1]])):
            wanted = Fraction(str(low)), Fraction(str(high))
            inside, used = candidates(shares, wanted, largest)
            support = None if (low, high) == (0, 1) else range_text(wanted)
            if used != wanted:
                self.notes.append(
                    f"{where}: support {support} holds too few rules to draw {largest}, "
                    f"so it is widened to {range_text(used)}, which holds {len(inside)}."
                )
            for size in fitting:
                self._check_size(grid, grid.settings["draws"])
                stream = f"{self._study.top['seed']} {name} {support}"
                drawn = list(enumerate(draw(inside, size.patterns, grid.settings["draws"], stream), start=1))
                facts = cell | {"sensitive": size.patterns, "support": support}
                facts |= {"support_used": range_text(used), "candidates": len(inside)}
                facts |= {"sensitive_share": size.share} if size.share else {}
                self._add_runs(grid, facts, settings, drawn)
                yield size, support

    def _mined(self, grid: Grid, table: Dataset, settings: Row) -> dict[str, MinedRule]:
        """The patterns that are mined, or learned, by their text."""
        stop, seed = self._artefact.stop, self._study.top["seed"]
        if not grid.learned:
            return {rule.text: rule for rule in rulehide.mine(_problem(table, settings), deadline=stop)}
        if not isinstance(table, Table):
            raise InputError("A reconstruction needs a table with a class, and not transactions.")
        learner = {key: settings[key] for key in (*MINING, "prune") if key in settings}
        learned = learn_rules(table, settings["rules"], deadline=stop, seed=seed, **learner)
        return {rule.text: rule for rule in learned}

    def _fixed_lists(self, grid: Grid, name: str, problem: Problem) -> list[tuple[str, ...]]:
        """The table's lists of sensitive rules, each as rulehide writes them."""
        written, files = (grid.settings.get(key, {}).get(name, []) for key in FIXED)
        lists = choices(written, TEXTS) if written else []
        for file in choices(files) if files else ():
            path = (
                locate(Path(file), self._study.path.parent, self._data_dir) or self._study.path.parent / file
            )
            lists.append(read_rule_texts(path, self.notes.append, problem.patterns))
        if not lists or not all(lists):
            raise InputError(
                f"Give its sensitive rules in hide.{name} or hide_files.{name}, in no empty list."
            )
        self._check_size(grid, len(lists))
        return [tuple(rule.text for rule in problem.replace(sensitive=one).named) for one in lists]

    def _check_size(self, grid: Grid, lists: int) -> None:
        if len(self.jobs) + lists * sum(method.repeats for method in grid.methods) > MAX_RUNS:
            raise InputError(f"An experiment may have at most {MAX_RUNS:,} runs. Split it.")

    def _add_runs(
        self, grid: Grid, facts: Row, settings: Row, lists: list[tuple[int, tuple[str, ...]]]
    ) -> None:
        """Each method, on each numbered list of sensitive rules."""
        source, seed = self._source(facts["table"], settings.get("patterns")), self._study.top["seed"]
        table = without_origin(source.table())
        problem = {key: value for key, value in settings.items() if key in PROBLEM}
        learner = {"rules": "general", "seed": seed} | {k: v for k, v in settings.items() if k in LEARNER}
        facts |= {key: _setting_text(value) for key, value in settings.items()}
        facts |= {"grid": grid.name, "learner": learner if grid.learned else None}
        facts["table_sha256"] = _problem(
            table, {} if isinstance(table, Table) else {"patterns": "itemsets"}
        ).sha256
        codes = {m.name: self._artefact.add_source(m.source) if m.source else m.how for m in grid.methods}
        for (number, sensitive), method in product(lists, grid.methods):
            scope = {} if grid.learned else {"scope": method.options["scope"]}
            judge = Judge(table, problem | scope | {"sensitive": sensitive}, facts["learner"])
            labels: Row = facts | scope | {"draw": number, "hidden_rules": "; ".join(sensitive)}
            labels |= {"method": method.name, "time_limit": method.options["time_limit"]}
            labels["instance_sha256"] = replace(judge).problem.sha256  # a copy, so that the task stays small
            labels |= {"parameters": json.dumps(method.parameters)} if method.parameters else {}
            labels |= {"source_file": codes[method.name]} if method.source else {}
            instance_file = self._artefact.add_instance(source, judge.settings)
            for own_seed in range(seed, seed + method.repeats):
                run = labels | {"seed": own_seed}
                run |= {
                    "key": run_key(run, method.options, codes[method.name]),
                    "instance_file": instance_file,
                }
                self.jobs.append(Job(run, Task(judge, method._replace(source=None), learner, own_seed)))


def _problem(table: Dataset, settings: Row) -> Problem:
    """Nothing is sensitive yet."""
    return Judge(table, {key: value for key, value in settings.items() if key in PROBLEM}).problem


def _variants(grid: Grid, table: Mapping[str, Any]) -> Iterator[Variant]:
    """Each combination of the settings. The grid's override the table's."""
    defaults = {"rules": "ripper", "prune": True, "keep_class_order": False} if grid.learned else {}
    given, kinds = {**defaults, **table, **grid.settings}, LEARNER | PROBLEM
    keys = (*LEARNER, *MINING) if grid.learned else kinds
    axes = {key: choices(given[key], kinds[key]) for key in keys if key in given}
    seen = set()
    for values in product(*axes.values()):
        settings = dict(zip(axes, values, strict=True))
        by_ripper = require_choice("rules", settings.get("rules", "general"), LEARNERS) == "ripper"
        unused: tuple[str, ...]
        unused = (MINING if grid.learned else ()) if by_ripper else ("prune", "keep_class_order")
        default = layout_named(table.get("layout")).default_family(has_confidence=False)
        is_itemsets = settings.get("patterns", default).lower() == "itemsets"
        # A grid over several families gives the settings of rules only to those that take them.
        if len(axes.get("patterns", ())) > 1 and settings["patterns"].lower() != "rules":
            unused += FOR_RULES if is_itemsets else ("max_consequent",)
        if missing := [key for key in MINING[: 1 if is_itemsets else 2] if key not in (*settings, *unused)]:
            raise InputError(f"Give {missing[0]}, for the table or for the grid.")
        settings = {key: value for key, value in settings.items() if key not in unused}
        if repr(settings) not in seen:  # as text, because the count 1 equals the share 1.0
            seen.add(repr(settings))
            yield Variant(settings, {k: _setting_text(v) for k, v in settings.items() if len(axes[k]) > 1})


def _setting_text(value: object) -> str:
    return json.dumps(value, default=str) if isinstance(value, list | dict) else str(value).lower()
