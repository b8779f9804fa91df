"""Checks an artefact again with the verifier and the certificate checker. No solver is used."""

import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from rulehide.base.atomic import PathLike
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.base.extras import import_extra
from rulehide.experiments.artefact import REFERENCE_COLUMNS, Artefact, Run
from rulehide.experiments.results import COLUMNS, compare, read_results
from rulehide.experiments.scoring import Row
from rulehide.experiments.sources import file_sha256
from rulehide.experiments.summaries import summary_texts

DAMAGE = (OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, zlib.error)
"""What reading a file that has been edited or cut short can raise."""
_PADDING = re.compile(r" +|-{2,}")
OBSERVED = {"seconds", "first_answer_seconds", "megabytes", "timed_out", "why"}


@dataclass(frozen=True)
class Audit:
    """What `audit` found.

    Attributes:
        valid (bool): Whether everything held.
        faults (list): A sentence for each thing that did not.
        runs (int): The number of runs in the folder.
        claims (int): The runs that claim to be optimal or infeasible.
        certified (int): The claims that a certificate proves. The others rest on the solver.
    """

    faults: list[str]
    runs: int = 0
    claims: int = 0
    certified: int = 0

    @property
    def valid(self) -> bool:
        return not self.faults


def audit(folder: PathLike, *, deadline: Deadline | None = None) -> Audit:
    """Checks the folder of a benchmark or an experiment, with no solver.

    It scores every kept answer again, checks each certificate, and works out the gaps and the summaries
    again.

    Args:
        folder: An experiment's folder, or a benchmark's NAME-artefact.
        deadline: For the commands, which share one time limit among their steps. Leave it out.

    Returns:
        An `Audit`. A false figure or a changed file is among its `faults`.

    Raises:
        InputError: The folder holds no finished benchmark or experiment, or the extra "bench" is not
            installed.
    """
    import_extra("tabulate", "bench", "An audit")
    path = Path(folder)
    if path.is_file():
        path = path.parent if (path.parent / "evidence").is_dir() else path.with_name(f"{path.stem}-artefact")
    artefact = Artefact(path, deadline or Deadline())
    if not artefact.manifest.is_file():
        raise InputError(f"{path} has no evidence/manifest.json. Run bench or experiment to its end first.")
    faults: list[str] = []
    try:
        manifest = json.loads(artefact.manifest.read_bytes())
        faults += _changed_files(artefact, manifest["sha256"])
        layout = manifest["layout"]
        stated = read_results(path / "results.csv", layout["kind"])
        rows = _rescored(artefact, stated, layout["kind"], faults)
        if len(rows) == len(stated):
            faults += _false_figures(artefact, stated, rows, layout)
    except DAMAGE as error:
        return Audit([*faults, f"The folder is damaged: {error}"])
    claims = [row for row in rows if row["status"] in ("optimal", "infeasible")]
    proofs = sum(row["certified_bound"] in ("infeasible", row["cost"] or 0) for row in claims)
    return Audit(list(dict.fromkeys(faults)), len(stated), len(claims), proofs)


def _changed_files(artefact: Artefact, sums: dict[str, str]) -> Iterator[str]:
    for name in sorted({*sums, *(file.relative_to(artefact.folder).as_posix() for file in artefact.files())}):
        if not (artefact.folder / name).is_file():
            yield f"{name} is missing."
        elif file_sha256(artefact.folder / name) != sums.get(name):
            yield f"{name} is not the file that the manifest lists."
    # A benchmark's own files lie beside its folder, which holds copies of them.
    folder = artefact.folder.resolve()
    for copy, suffix in (("results.csv", ".csv"), ("summary.md", ".md")):
        beside = folder.with_name(folder.name.removesuffix("-artefact") + suffix)
        if folder.name.endswith("-artefact") and beside.is_file() and file_sha256(beside) != sums.get(copy):
            yield f"{beside.name} differs from {copy} in the folder."


def _rescored(artefact: Artefact, stated: list[Row], kind: str, faults: list[str]) -> list[Row]:
    answers = sorted(file.stem for file in artefact.evidence.glob("answers/k*.json"))
    if answers != sorted(row["key"] for row in stated):
        faults.append("results.csv does not have exactly one row for each file in evidence/answers.")
    rows: dict[int, Row] = {}
    reference_columns, check_source = cache(artefact.reference_columns), cache(artefact.check_source)
    for at, row in sorted(enumerate(stated), key=lambda numbered: numbered[1]["instance_file"] or ""):
        artefact.stop.check()
        try:
            if row["instance_file"] is None:
                raise InputError("Its answer was not kept. Run it again.")
            submission, labels = artefact.read(f"answers/{row['key']}")
            if source := labels.get("source_file"):
                check_source(source)
            judge = artefact.judge(labels["instance_file"])
            judge = replace(judge, learner=labels["learner"]) if labels.get("learner") else judge
            rules = "; ".join(judge.settings.get("sensitive", ()))
            if judge.problem.sha256 != row["instance_sha256"] or row.get("hidden_rules", rules) != rules:
                raise InputError(f"{labels['instance_file']}, or its table, is not the problem that was run.")
            observed = {name: value for name, value in submission.run.items() if name in OBSERVED}
            scored = dict.fromkeys(COLUMNS[kind]) | judge.score(replace(submission, run=observed))
            if scored["why"] and row["why"]:  # Another version may word a fault in another way.
                scored["why"] = row["why"]
            if scored["relaxation"] and not row["relaxation"]:  # Version 0.3 left these out.
                scored |= dict.fromkeys(("relaxation", "relaxed_cost", "removed", "lost", "ghost"))
            if judge.problem.hide_longer and scored["misses_cost"] and not judge.learner:
                # Version 0.3 counted the longer forms among the patterns that could be lost.
                lost = round(scored["misses_cost"] * judge.verifier.losable)
                if row["misses_cost"] == round(lost / judge.verifier.non_sensitive, 6):
                    scored["misses_cost"] = row["misses_cost"]
            fresh = {name: labels.get(name) if value is None else value for name, value in scored.items()}
            fresh |= {"stored_key": row["stored_key"]} if kind == "bench" else {}
            for use in REFERENCE_COLUMNS:
                if name := row.get(f"{use}_file"):
                    fresh |= reference_columns(use, name, Run.of(fresh))
            rows[at] = fresh
        except DAMAGE as error:
            faults.append(f"Row {at + 1} of results.csv cannot be confirmed. {error}")
    return [rows[at] for at in sorted(rows)]


def _false_figures(artefact: Artefact, stated: list[Row], rows: list[Row], layout: Any) -> Iterator[str]:
    compare(rows, layout["kind"])
    for number, (said, found) in enumerate(zip(stated, rows, strict=True), start=1):
        for name, value in said.items():
            if value != (None if found[name] == "" else found[name]):
                yield f"Row {number} of results.csv has {name} {value}, but the evidence gives {found[name]}."
        if found["contradiction"]:
            yield f"Row {number} of results.csv: {found['contradiction']}."
    for name, text in summary_texts(rows, layout).items():
        # Another version of the table libraries may pad the cells differently.
        if _PADDING.sub("", (artefact.folder / name).read_text(encoding="utf-8")) != _PADDING.sub("", text):
            yield f"{name} is not the summary of these results."
