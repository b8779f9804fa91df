"""The folder that a benchmark or an experiment leaves: results, and the evidence for every row of them."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from rulehide import __version__
from rulehide.base.atomic import atomic_path, write_bytes
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.base.settings import PROBLEM_SETTINGS
from rulehide.base.thresholds import NO_BUDGET, plain
from rulehide.checker import Rejected, check_certificate
from rulehide.experiments.results import CLAIM
from rulehide.experiments.scoring import Judge, Row, Submission, without_origin
from rulehide.experiments.sources import Source, file_sha256
from rulehide.files.instance import Settings, load_settings
from rulehide.files.instance_keys import instance_document

PARTS = ("tables", "instances", "answers", "references", "methods")
DISCLOSURE = "holds the unsanitized tables, dropped columns included, and gives away the sensitive rules."
README = f"""\
This folder {DISCLOSURE}
Share it only with those who may see both.

tables/        the tables, as they were read
instances/     an instance file for each problem; a row of results.csv names it in instance_file
answers/       each run's answer, named by the row's key; KEY.csv.gz is edited or rebuilt data
references/    stored solutions, searches for gaps, and certificates; named in the ..._file columns
methods/       the source of each method that is not rulehide's; a row names its index in source_file
manifest.json  the layout of the summary, and each file's SHA-256

To check everything again, with no solver, run `rulehide audit` on the folder above this one.
"""
REFERENCE_COLUMNS = {
    "stored": {f"stored_{name}": name for name in CLAIM},
    "fair": {"fair_cost": "cost", "fair_bound": "bound", "fair_certified_bound": "certified"},
    "relaxed": {"relaxed_best": "cost", "relaxed_bound": "bound", "relaxed_certified_bound": "certified"},
    "proof": {"proof_cost": "cost", "certified_bound": "certified"},
}
"""A reference is a solution that runs are compared with. Each kind fills these columns from its score."""

_OWN_FILE = re.compile(r"k[0-9a-f]{15}(-k[0-9a-f]{15})?")


class Run(NamedTuple):
    """What the references of a run depend on."""

    instance_file: str
    removed: int | None
    relaxation: str | None

    @classmethod
    def of(cls, row: Row) -> Run:
        return cls(row["instance_file"], row["removed"], row["relaxation"])


def digest(*things: object) -> str:
    described = json.dumps(things, sort_keys=True, default=str)
    return "k" + hashlib.sha256(described.encode()).hexdigest()[:15]  # a spreadsheet sees no number


class Artefact:
    def __init__(self, folder: Path, stop: Deadline) -> None:
        self.folder, self.evidence, self.stop = folder, folder / "evidence", stop
        self.manifest = self.evidence / "manifest.json"
        self._unwritten: dict[str, str] = {}
        self._tables: dict[Path, str] = {}
        self.sources: dict[str, Source] = {}
        self.judge = lru_cache(maxsize=1)(self._read_instance)

    def add_instance(self, source: Settings, more: Mapping[str, Any]) -> str:
        """Returns the name of its instance file, which is written with the first answer to it."""
        table, arguments = source.table_path, {"max_removed": NO_BUDGET, **source.values, **more}
        if table not in self._tables:
            self._tables[table] = f"tables/{digest(file_sha256(table))}.{table.name}"
        text = tomli_w.dumps(instance_document(f"../{self._tables[table]}", arguments))
        name = f"instances/{Path(self._tables[table]).name.partition('.')[0]}-{digest(text)}.toml"
        self._unwritten[name] = text
        return name

    def add_source(self, source: Source) -> str:
        """Returns the name of its index, which differs when any of its files does."""
        self.sources[name := f"methods/{digest(source.listing)}.json"] = source
        return name

    def check_source(self, name: str) -> None:
        index = json.loads((path := self.evidence / name).read_bytes())
        kept = {file: file_sha256(path.with_suffix("") / file) for file in index["kept"]}
        if digest(index | {"kept": kept}) != path.stem:
            raise InputError(f"{name}, or a file that it lists, is not the source that was run.")

    def create(self) -> None:
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file, but the results need a folder of that name.")
        self.evidence.mkdir(mode=0o700, parents=True, exist_ok=True)
        for part in PARTS:
            (self.evidence / part).mkdir(exist_ok=True)
        write_bytes(self.evidence / "README.txt", README.encode())
        for table, name in self._tables.items():
            with atomic_path(self.evidence / name) as temporary:
                shutil.copyfile(table, temporary)
        for name, source in self.sources.items():
            write_bytes(self.evidence / name, json.dumps(source.listing, indent=1).encode())
            for file, content in source.kept.items():
                (path := (self.evidence / name).with_suffix("") / file).parent.mkdir(
                    parents=True, exist_ok=True
                )
                write_bytes(path, content)

    def holds(self, name: str) -> bool:
        return (self.evidence / f"{name}.json").exists()

    def keep(self, name: str, submission: Submission, labels: Row) -> None:
        """The JSON is a solution file that `rulehide verify` reads, with two more keys."""
        if text := self._unwritten.pop(labels["instance_file"], None):
            write_bytes(self.evidence / labels["instance_file"], text.encode())
        for suffix, data in ((".csv.gz", submission.released), (".cert", submission.certificate)):
            if data is None:
                (self.evidence / (name + suffix)).unlink(missing_ok=True)
            else:
                write_bytes(self.evidence / (name + suffix), data)
        record = {"removed_rows": None, **submission.solution, "labels": labels, "run": submission.run}
        write_bytes(self.evidence / f"{name}.json", json.dumps(record).encode())

    def read(self, name: str) -> tuple[Submission, Row]:
        record = json.loads((self.evidence / f"{name}.json").read_bytes())
        labels, run = record.pop("labels"), record.pop("run")
        extras = (self.evidence / (name + suffix) for suffix in (".csv.gz", ".cert"))
        return Submission(record, run, *(f.read_bytes() if f.exists() else None for f in extras)), labels

    def reference_judge(self, kind: str, run: Run) -> Judge:
        """For the problem that a reference of this kind solves."""
        judge = self.judge(run.instance_file)
        if kind == "relaxed":
            return replace(judge, relaxation=run.relaxation)
        return judge.within(run.removed if kind == "fair" else None)

    def reference_columns(self, kind: str, name: str, run: Run) -> Row:
        """Verifies a reference of the run, and its certificate."""
        judge, submission = self.reference_judge(kind, run), self.read(name)[0]
        scored = judge.score(submission)
        if scored["status"] == "invalid" or (
            kind in ("fair", "relaxed") and scored["status"] == "infeasible"
        ):
            raise InputError(f"{name}.json is false. {scored.get('why') or 'An answer is verified.'}")
        if submission.certificate is not None:
            try:
                proved = check_certificate(judge.problem, self.evidence / f"{name}.cert", self.stop)
            except Rejected as error:
                raise InputError(f"{name}.cert is rejected: {error}") from error
            if proved.budget is not None:
                raise InputError(f"{name}.cert covers only releases that remove at most {proved.budget}.")
            scored["certified"] = "infeasible" if proved.bound is None else plain(proved.bound)
        columns = {column: scored.get(source) for column, source in REFERENCE_COLUMNS[kind].items()}
        return columns | {f"{kind}_file": name}

    def files(self) -> list[Path]:
        patterns = *(f"{part}/k*" for part in PARTS), "methods/k*/**/*"
        return sorted(file for pattern in patterns for file in self.evidence.glob(pattern) if file.is_file())

    def seal(self, rows: list[Row], layout: Mapping[str, Any], reports: Iterable[Path]) -> None:
        """Deletes the evidence of rows that are gone, and writes the manifest."""
        instances = {Path(row["instance_file"] or "").stem for row in rows}
        wanted = {*instances, *(name.partition("-")[0] for name in instances), *(row["key"] for row in rows)}
        wanted |= {Path(row["source_file"] or "").stem for row in rows}
        for file in [file for part in PARTS for file in (self.evidence / part).glob("k*")]:
            if _OWN_FILE.fullmatch(owner := file.name.partition(".")[0]) and owner not in wanted:
                (shutil.rmtree if file.is_dir() else Path.unlink)(file)
        sums = {f.relative_to(self.folder).as_posix(): file_sha256(f) for f in [*reports, *self.files()]}
        document = {"format": 1, "rulehide": __version__, "layout": layout, "sha256": sums}
        write_bytes(self.manifest, json.dumps(document, indent=1).encode())

    def _read_instance(self, name: str) -> Judge:
        settings = load_settings(self.evidence / name)
        arguments = {s.name: settings.values[s.name] for s in PROBLEM_SETTINGS if s.name in settings.values}
        return Judge(without_origin(settings.table()), arguments, None, self.stop)
