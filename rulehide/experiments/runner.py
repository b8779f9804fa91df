"""What `bench` and `experiment` share: do the runs that are missing, find the references, and report."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd

import rulehide
from rulehide.base.atomic import check_writable, write_bytes
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, InternalError, Stopped
from rulehide.base.extras import import_extra
from rulehide.experiments.artefact import Artefact, Run, digest
from rulehide.experiments.plots import draw_plots
from rulehide.experiments.results import COLUMNS, compare, read_results
from rulehide.experiments.scoring import Judge, Row, Submission
from rulehide.experiments.summaries import summary_texts
from rulehide.experiments.supervisor import POLL_SECONDS
from rulehide.experiments.workers import Scored, Workforce
from rulehide.files.solution import solution_json
from rulehide.files.spreadsheet import write_csv

WORK_PER_SAVE = 20
"""The results are rewritten whole, so a long file is saved less often: in a twentieth of the time."""

OnRow = Callable[[Row | None, int, int], None]
"""Takes the row just finished (None at the start), the runs done, and the runs in all."""

log = logging.getLogger(__package__)


@dataclass(frozen=True)
class Findings:
    """What `bench` or `run_experiment` gave.

    Attributes:
        rows (list): A dict for each run, with the columns of the results CSV.
        summary (str): The summary's tables, in Markdown.
        files (list): The paths of the results, summaries and plots.
        notes (list): Sentences about anything that was left out or changed.
        pending (int): The runs that are not done, which a second call would do.
        artefact (pathlib.Path | None): The folder that `audit` checks.
    """

    rows: list[Row] = field(repr=False)
    summary: str = field(repr=False)
    files: list[Path]
    notes: list[str]
    pending: int
    artefact: Path | None = None

    def to_frame(self) -> pd.DataFrame:
        """Gives the runs as a table.

        Returns:
            A DataFrame with a row for each run.
        """
        return pd.DataFrame(self.rows)

    def _repr_markdown_(self) -> str:
        return self.summary


class Job(NamedTuple):
    """`labels` are the columns known in advance, `key` among them. `task` is what a worker runs."""

    labels: Row
    task: Any


def run_key(*settings: object) -> str:
    """Differs whenever anything that could change a run's result does."""
    return digest(rulehide.__version__, *settings)


class ReferenceSearch(NamedTuple):
    """A search by `auto` that is no run of any method: for a gap, or for a certificate."""

    judge: Judge
    time_limit: float
    initial: list[Any] | None
    certify: bool

    def attempt(self, deadline: Deadline) -> Submission:
        options: Row = {"initial": self.initial, "threads": 1, "tie_break": False, "time_limit": None}
        with TemporaryDirectory() as scratch:
            file = Path(scratch, "proof.cert")
            options |= {"certificate": file if self.certify else None, "deadline": deadline}
            try:
                solution = solution_json(rulehide.solve(self.judge.problem, **options))
            except InputError as error:
                if not self.certify:
                    raise
                return replace(self._replace(certify=False).attempt(deadline), run={"why": str(error)})
            return Submission(solution, certificate=file.read_bytes() if file.exists() else None)


class Campaign:
    """The rows of one results file by their `key`, kept in step with their evidence."""

    def __init__(self, kind: str, results: Path, artefact: Artefact) -> None:
        self.kind, self.results, self.artefact = kind, results, artefact
        check_writable(results)
        try:
            self.rows = {row["key"]: row for row in read_results(results, kind)} if results.exists() else {}
        except InputError as error:
            raise InputError(f"Cannot resume: {error} Move it, or choose another output.") from error
        self.notes: list[str] = []
        self.pending = 0
        self._next_save, self._unsaved = 0.0, False

    def retain(self, keys: Iterable[str]) -> None:
        self.rows = {key: self.rows[key] for key in keys if key in self.rows}

    def run(self, jobs: Sequence[Job], workforce: Workforce, on_row: OnRow | None) -> None:
        """A run that is cut short leaves no row. One that failed, or whose answer is gone, is repeated."""
        todo = [job for job in jobs if not self._is_done(job.labels["key"])]
        report = on_row or (lambda *_: None)
        self.pending = len(todo)
        try:
            report(None, len(jobs) - self.pending, len(jobs))
            for labels, (submission, scored) in self._finished(todo, workforce):
                self.artefact.keep(f"answers/{labels['key']}", submission, labels)
                known = labels | scored
                row = self.rows[labels["key"]] = {name: known.get(name) for name in COLUMNS[self.kind]}
                self.pending, self._unsaved = self.pending - 1, True
                self._save_when_due()
                report(row, len(jobs) - self.pending, len(jobs))
        finally:
            self.save()

    def find_references(self, jobs: Sequence[Job], workforce: Workforce, fair: bool, certify: bool) -> None:
        """Searches, once the runs are over, for the gaps that they left open and for certificates."""
        rows = [] if self.pending else [self.rows[job.labels["key"]] for job in jobs]
        users: dict[tuple[str, str], list[Row]] = {}
        for row in sorted(rows, key=lambda row: row["instance_file"]):
            for need in _missing_references(row, fair, certify):
                users.setdefault(need, []).append(row)
        self.pending += len(users)
        with suppress(Stopped):
            for kind, name in [need for need in users if self.artefact.holds(need[1])]:
                self._refer(kind, name, users.pop((kind, name)))
            searches = (self._search(*need, rows[0], certify) for need, rows in users.items())
            for labels, (submission, scored) in self._finished(searches, workforce):
                if scored.get("why"):
                    self.notes.append(f"A search for a fair gap or a certificate fell short. {scored['why']}")
                if scored["status"] != "failed":
                    self.artefact.keep(labels["name"], submission, labels)
                    self._refer(labels["kind"], labels["name"], users[labels["kind"], labels["name"]])
                log.info(f"Searching for fair gaps and certificates: {self.pending} to go")

    def conclude(self, layout: Mapping[str, Any], plot_format: str) -> Findings:
        self.save()
        rows, folder = list(self.rows.values()), self.artefact.folder
        for file in {file for source in self.artefact.sources.values() for file in source.changed()}:
            self.notes.append(f"{file} changed during the runs, so they may mix two versions. Use --again.")
        texts = summary_texts(rows, layout)
        files = [write_bytes(folder / "results.csv", self.results.read_bytes())]
        files += [write_bytes(folder / name, text.encode()) for name, text in texts.items()]
        files += draw_plots(rows, layout, folder, plot_format, self.notes)
        self.artefact.seal(rows, layout, files)
        return Findings(rows, texts["summary.md"], files, [*dict.fromkeys(self.notes)], self.pending, folder)

    def require_consistent(self) -> None:
        named = [(r.get("instance") or r["hidden_rules"], r["contradiction"]) for r in self.rows.values()]
        if wrong := {f"{instance}: {claim}." for instance, claim in named if claim}:
            raise InternalError("\n".join([f"A claim in {self.results} is FALSE.", *sorted(wrong)]))

    def save(self) -> None:
        start, rows = time.monotonic(), list(self.rows.values())
        compare(rows, self.kind)
        write_csv(self.results, COLUMNS[self.kind], [map(row.get, COLUMNS[self.kind]) for row in rows])
        self._next_save, self._unsaved = start + (time.monotonic() - start) * WORK_PER_SAVE, False

    def _save_when_due(self) -> None:
        if self._unsaved and time.monotonic() >= self._next_save:
            self.save()

    def _is_done(self, key: str) -> bool:
        status = self.rows[key]["status"] if key in self.rows else "failed"
        return status != "failed" and self.artefact.holds(f"answers/{key}")

    def _search(self, kind: str, name: str, row: Row, certify: bool) -> Job:
        judge = self.artefact.reference_judge(kind, Run.of(row))
        said = self.artefact.read(f"answers/{row['key']}")[0].solution
        said = said.get("rejected", said)
        initial = said.get("removed_items") or said["removed_rows"]
        labels = {"kind": kind, "name": name, "instance_file": row["instance_file"]}
        return Job(labels, ReferenceSearch(replace(judge, stop=None), row["time_limit"], initial, certify))

    def _refer(self, kind: str, name: str, rows: list[Row]) -> None:
        columns = self.artefact.reference_columns(kind, name, Run.of(rows[0]))
        for row in rows:
            row.update(columns)
        self.pending, self._unsaved = self.pending - 1, True

    def _finished(self, jobs: Iterable[Job], workforce: Workforce) -> Iterator[tuple[Row, Scored]]:
        """Yields the jobs as they end. A method's failure is a result, so an error here is the workers'."""
        waiting, running = iter(jobs), dict[Future[Scored], Row]()
        try:
            while not self.artefact.stop.passed:
                workforce.check()
                for job in islice(waiting, workforce.slots - len(running)):
                    running[workforce.submit(job.task)] = job.labels
                if not running:
                    return
                for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
                self._save_when_due()
        except InputError:
            raise
        except Stopped:
            return
        except Exception as error:
            self.notes.append(f"The workers were lost before they finished: {type(error).__name__}: {error}")


def _missing_references(row: Row, fair: bool, certify: bool) -> Iterator[tuple[str, str]]:
    """The kind and the name of each reference that this row should have, and lacks."""
    # A solver that ran out of time would do so again under a budget.
    gave_up = row["timed_out"] and row["bound"] is not None
    is_open = row["fair_gap_min"] != row["fair_gap_max"] and not gave_up
    stem = f"references/{Path(row['instance_file']).stem}.{row['time_limit']:g}s"
    name = f"{stem}-{row['removed']}-rows{'-certified' * certify}"
    if fair and (certify and row["fair_file"] != name if row["fair_file"] else is_open):
        yield "fair", name
    name = f"{stem}-relaxed-{digest(row['relaxation'])}{'-certified' * certify}"
    if fair and row["relaxed_cost"] and (row["relaxed_file"] != name if certify else not row["relaxed_file"]):
        yield "relaxed", name
    if certify and not row["proof_file"] and (row["bound"] or row["status"] in ("optimal", "infeasible")):
        yield "proof", f"{stem}-proof"


def require_runnable() -> None:
    """Refuses before any run, and not when the summary is due."""
    if not hasattr(os, "killpg"):
        raise InputError("Running a benchmark or an experiment needs Linux or macOS. On Windows, use WSL.")
    import_extra("tabulate", "bench", "Running a benchmark or an experiment")
