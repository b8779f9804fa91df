"""`bench`: instances against methods. Each run is a whole process, timed alone and verified afterwards."""

import json
import os
import pickle
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rulehide.api.instances import write_instance
from rulehide.base.atomic import PathLike, write_bytes
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, nearest, require_choice
from rulehide.base.wording import errors_for_python
from rulehide.data.encoding import listed
from rulehide.experiments.artefact import Artefact
from rulehide.experiments.exchange import Command
from rulehide.experiments.methods import Contender, Methods, pickled, read_methods
from rulehide.experiments.results import CLAIM, Best, grouped
from rulehide.experiments.runner import Campaign, Findings, Job, OnRow, require_runnable, run_key
from rulehide.experiments.scoring import REMOVALS, Judge, Row, Submission, kind_columns
from rulehide.experiments.study import PLOT_FORMATS, SECONDS
from rulehide.experiments.supervisor import Finished, run_timed
from rulehide.experiments.workers import Scored, Workforce, local_workers
from rulehide.files.instance import load_settings, read_instance
from rulehide.files.solution import read_solution, write_solution
from rulehide.problem.problem import Problem
from rulehide.problem.result import Result

PLACE = ("instance", "method", "time_limit", "tie_break")
"""The results hold one row for each combination of these."""
GRACE = 3.0
"""A solver keeps its own time limit. This long after it, it gets SIGTERM; as long again, and SIGKILL."""
EXIT_REFUSED = 2
EXITS_WITH_JSON = (0, 3, 4)
CALL = "import sys; from rulehide.experiments.functions import call; call(*sys.argv[1:])"

Instance = PathLike | Problem


@errors_for_python()
def bench(
    files: Instance | Iterable[Instance],
    methods: Methods = "auto",
    *,
    output: PathLike = "bench.csv",
    data_dir: PathLike | None = None,
    time_limit: float = 60,
    tie_break: bool = False,
    solutions: PathLike | None = None,
    sources: PathLike | Iterable[PathLike] = (),
    again: bool = False,
    baseline: str | None = None,
    fair_gaps: bool = True,
    certificates: bool = False,
    plot_format: str = "png",
    on_row: OnRow | None = None,
    deadline: Deadline | None = None,
) -> Findings:
    """Times each method on each instance, one run at a time, and verifies every answer.

    The summary and the plot are written beside `output`. They cover all its rows that have this time limit
    and tie-break.

    Args:
        files: An instance file, a folder of them or a `Problem`; or several. A problem is written, with its
            data, to the folder NAME-instances beside `output`.
        methods: A method or several, each a text as for `--method` or a function. A dict gives them names. A
            function may be a lambda, or come from a notebook.
        output: The CSV file of results. The runs that it already holds are not repeated.
        data_dir: A folder in which to look for data that is not at its instance's path.
        time_limit: Seconds for each run.
        tie_break: Have the solvers also seek the smallest removal.
        solutions: A folder in which to keep each instance's best solution.
        sources: More files or folders of your methods' source, to keep with the results.
        again: Repeat the runs that `output` already holds.
        baseline: The method against which wins and losses are counted. The default is the first.
        fair_gaps: Also compare each answer with the best release that removes no more.
        certificates: Keep a certificate for each claimed bound.
        plot_format: "png", "pdf" or "svg".
        on_row: A function that is called as runs finish, with the new row or None, the number of runs done,
            and the number in all.
        deadline: For the commands, which share one time limit among their steps. Leave it out.

    Returns:
        The `Findings`. A method that fails gives a row with that status, and no exception.

    Raises:
        InputError: An argument or an instance is wrong, or the extra "bench" is not installed.
        InternalError: A verified answer contradicts a claimed bound. Everything is written first.
    """
    require_runnable()
    stop, results = (deadline or Deadline()).within(), Path(output)
    if not SECONDS.accepts(time_limit):
        raise InputError(f"time_limit must be {SECONDS.description}, not {time_limit!r}.")
    if results.suffix.lower() != ".csv":
        raise InputError(f"{results}: the results go to a .csv file.")
    plot_format = require_choice("plot_format", plot_format, PLOT_FORMATS)
    contenders = read_methods(methods, map(str, _paths(sources)))
    campaign = Campaign("bench", results, Artefact(results.with_name(f"{results.stem}-artefact"), stop))
    names = [row["method"] for row in campaign.rows.values()] + [contender.name for contender in contenders]
    if baseline is not None and baseline not in names:
        raise InputError(f"The baseline {baseline!r} is not among the methods. {nearest(baseline, names)}")
    tables, kept = (Path(folder).absolute() if folder else None for folder in (data_dir, solutions))
    trials = Trials(campaign, tables, kept, float(time_limit), tie_break)
    jobs = [job for path in _instance_files(files, results) for job in trials.jobs(path, contenders)]
    _drop_stale(campaign, jobs, again)
    campaign.artefact.create()
    if kept:
        kept.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(1) as thread, local_workers(1) as workers:
        try:
            trials.refresh_stored(jobs)
            campaign.run(jobs, Workforce(lambda task: thread.submit(trials.run, *task), 1), on_row)
            campaign.find_references(jobs, workers, fair_gaps, certificates)
        finally:
            stop.interrupt()
    protocol = {"time_limit": float(time_limit), "tie_break": tie_break}
    found = campaign.conclude({"kind": "bench", "baseline": baseline or names[0], **protocol}, plot_format)
    shown = [file for file in found.files if file.suffix != ".tex"]
    beside = [write_bytes(results.with_suffix(file.suffix), file.read_bytes()) for file in shown]
    campaign.require_consistent()
    return replace(found, files=beside, rows=grouped(found.rows, *protocol).get(tuple(protocol.values()), []))


def _paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    return list(map(Path, [given] if isinstance(given, str | os.PathLike) else given))


def _instance_files(instances: Instance | Iterable[Instance], results: Path) -> list[Path]:
    """A Problem is written to a file beside the results, since each run is a process that reads one."""
    found: dict[str, Path] = {}
    for instance in listed(instances):
        if isinstance(instance, Problem):
            (folder := results.with_name(f"{results.stem}-instances")).mkdir(mode=0o700, exist_ok=True)
            write_instance(instance, given := folder / f"problem-{instance.sha256[:8]}.toml")
        elif isinstance(instance, str | os.PathLike):
            given = Path(instance)
        else:
            raise InputError(f"Give instance files or Problems, and not a {type(instance).__name__}.")
        paths = sorted(given.glob("*.toml")) if given.is_dir() else [given]
        if not paths or not paths[0].is_file() or paths[0].suffix.lower() != ".toml":
            raise InputError(f"{given} is neither an instance file (.toml) nor a folder that holds some.")
        for path in paths:
            if not found.setdefault(path.stem, path).samefile(path):
                raise InputError(f"{found[path.stem]} and {path} have the same name. Rename one.")
    if not found:
        raise InputError("Give at least one instance file.")
    return list(found.values())


def _drop_stale(campaign: Campaign, jobs: list[Job], again: bool) -> None:
    wanted = {tuple(job.labels[name] for name in PLACE): None if again else job.labels["key"] for job in jobs}
    hashes = {job.labels["instance"]: job.labels["instance_sha256"] for job in jobs}
    campaign.retain(
        key
        for key, row in campaign.rows.items()
        if wanted.get(tuple(row[name] for name in PLACE), key) == key
        and hashes.get(row["instance"]) in (None, row["instance_sha256"])
    )


def _solution_files(instance: Path, kept: Path | None) -> list[Path]:
    files = [folder / f"{instance.stem}.solution.json" for folder in (instance.parent, kept) if folder]
    return list(dict.fromkeys(file.resolve() for file in files if file.exists()))


def _stored_key(instance: Path, kept: Path | None) -> str:
    return run_key([file.read_bytes() for file in _solution_files(instance, kept)])


class StoredSolutions:
    """An instance's verified solution files: the one beside it, and the one in the folder `kept`."""

    def __init__(self, path: Path, judge: Judge, kept: Path | None, notes: list[str]) -> None:
        self.judge = judge
        self._kept = (kept / f"{path.stem}.solution.json").resolve() if kept else None
        self.known: dict[Path, Scored] = {}
        for file in _solution_files(path, kept):
            try:
                stored = read_solution(file)
                if stored.instance_sha256 is None or stored.budget is not None:
                    raise InputError(f"{file}: It has no hash, or its bounds hold only under a budget.")
                submission = _on_least_cost(json.loads(file.read_bytes()))
                if (row := judge.score(submission))["status"] == "invalid":
                    raise InputError(f"{file}: {row['why']}")
                self.known[file] = submission, row
            except InputError as error:
                notes.append(f"{error} The file is not used.")

    def merged(self, *more: Scored) -> Scored:
        """The best answer under the best bounds. Of equal answers, the first wins."""
        rows = [row for _, row in (*self.known.values(), *more)]
        best = Best.among(rows)
        first = [(row.get("cost"), row.get("removed")) for row in rows].index((best.cost, best.removed))
        status = "unknown" if best.cost is None else "optimal" if best.cost == best.bound else "feasible"
        status = "infeasible" if any(row["status"] == "infeasible" for row in rows) else status
        claims = {"status": status, "cost_bound": best.bound, "removed_bound": best.removed_bound}
        merged = Submission([*self.known.values(), *more][first][0].solution | claims)
        return merged, {"status": status, **vars(best)}

    def offer(self, submission: Submission, row: Row) -> None:
        """Rewrites the kept file when this run lowers its cost or its rows, or raises its bound."""
        if not self._kept or submission.released or row["status"] not in (*REMOVALS, "infeasible", "unknown"):
            return
        merged, claim = self.merged((submission, row))
        said, best, old = merged.solution, Best.among([claim]), self.known.get(self._kept, (None, None))[1]
        if any(best.refutes(known) for known in (row, claim)) or (old and _standing(old) == _standing(claim)):
            return
        status, problem = said["status"], self.judge.problem
        evaluation = None if best.cost is None else self.judge.evaluate(said)
        why: Any = said.get("stop_reason", "completed") if status in ("feasible", "unknown") else "completed"
        bound = None if status == "infeasible" else Fraction(str(best.bound))
        fewest = best.removed_bound if evaluation else None
        account = said.get("solver", {}), said.get("seconds", {})
        write_solution(Result(problem, status, why, evaluation, bound, fewest, *account), self._kept)
        self.known[self._kept] = merged, claim


def _standing(row: Row) -> tuple[Best, bool]:
    return Best.among([row]), row["status"] == "infeasible"


def _on_least_cost(said: Row) -> Submission:
    """A search for another goal gives an answer, but its claims are not about the least cost."""
    if said.get("goal", "cost") != "cost":
        status = "unknown" if said["removed_rows"] is None else "feasible"
        said = said | {"status": status, "cost_bound": None, "removed_bound": None, "goal": "cost"}
    return Submission(said)


@dataclass
class Trials:
    """Runs and scores one method on one instance at a time."""

    campaign: Campaign
    data_dir: Path | None
    kept: Path | None
    time_limit: float
    tie_break: bool

    def __post_init__(self) -> None:
        self._artefact, self._load = self.campaign.artefact, lru_cache(maxsize=1)(self._read)

    def jobs(self, path: Path, contenders: list[Contender]) -> Iterable[Job]:
        self._artefact.stop.check()
        source = load_settings(path, data_dir=self.data_dir)
        problem = source.problem()
        facts: Row = {"instance": path.stem, "instance_sha256": problem.sha256, **kind_columns(problem)}
        facts |= {"time_limit": self.time_limit, "tie_break": self.tie_break}
        file = self._artefact.add_instance(source, {})
        for contender in contenders:
            labels = facts | {"method": contender.name, "definition": contender.definition}
            code = self._artefact.add_source(contender.source) if contender.source else ""
            labels |= {"key": run_key(labels, code), "instance_file": file, "source_file": code or None}
            yield Job(labels, (path, contender, file))

    def refresh_stored(self, jobs: list[Job]) -> None:
        """Tells the instances' earlier rows of solution files that have changed since."""
        for path, file in {job.task[0]: job.labels["instance_file"] for job in jobs}.items():
            for row in self.campaign.rows.values():
                if row["instance"] == path.stem and row["stored_key"] != _stored_key(path, self.kept):
                    row.update(self._stored_columns(path, row["instance_file"] or file))

    def run(self, path: Path, contender: Contender, instance_file: str) -> Scored:
        stored, way = self._load(path), self._run_solver if contender.flags else self._run_own
        with TemporaryDirectory(prefix="rulehide-") as scratch:
            finished, submission = way(path, contender, Path(scratch))
        said, run = submission.solution, submission.run
        run |= {"seconds": finished.seconds, "megabytes": finished.megabytes}
        run |= {"timed_out": finished.overran or said.get("stop_reason") == "time_limit"}
        run |= {"first_answer_seconds": said.get("seconds", {}).get("first_answer")}
        stored.offer(submission, row := stored.judge.score(submission))
        return submission, row | self._stored_columns(path, instance_file)

    def _read(self, path: Path) -> StoredSolutions:
        problem = read_instance(path, data_dir=self.data_dir)
        judge = Judge(problem.table, problem.settings, None, self._artefact.stop)
        return StoredSolutions(path, judge, self.kept, self.campaign.notes)

    def _stored_columns(self, path: Path, instance_file: str) -> Row:
        key, name, claim = _stored_key(path, self.kept), None, Row()
        if self._load(path).known:
            name = f"references/{Path(instance_file).stem}.stored-{key}"
            submission, claim = self._load(path).merged()
            self._artefact.keep(name, submission, {"instance_file": instance_file})
        return {f"stored_{c}": claim.get(c) for c in CLAIM} | {"stored_key": key, "stored_file": name}

    def _run_solver(self, path: Path, contender: Contender, scratch: Path) -> tuple[Finished, Submission]:
        words = [sys.executable, "-m", "rulehide", "solve", str(path.absolute()), "--json"]
        words += ["--time-limit", str(self.time_limit), *([] if self.tie_break else ["--no-tie-break"])]
        words += [*(["--data-dir", str(self.data_dir)] if self.data_dir else []), *contender.flags]
        finished = run_timed(words, scratch, self.time_limit + GRACE, GRACE, self._artefact.stop.check)
        if finished.exit_code in EXITS_WITH_JSON and (printed := finished.output.read_bytes()):
            return finished, _on_least_cost(json.loads(printed))
        if finished.overran or finished.exit_code in EXITS_WITH_JSON:
            late = finished.overran or finished.seconds >= self.time_limit - GRACE
            return finished._replace(overran=late), Submission.nothing("unknown", finished.last_words)
        if finished.exit_code != EXIT_REFUSED:
            return finished, Submission.nothing("failed", finished.last_words)
        complaint = finished.errors.rpartition("rulehide: error: ")[2]
        if "rulehide solve --help" in complaint:
            raise InputError(f"Method {contender.name!r}: {complaint.strip()}")
        return finished, Submission.nothing("refused", complaint)

    def _run_own(self, path: Path, contender: Contender, scratch: Path) -> tuple[Finished, Submission]:
        problem = self._load(path).judge.problem
        if isinstance(own := contender.own, Command):
            finished, submission = own.run(problem, scratch, self.time_limit, 0, self._artefact.stop.check)
        else:
            request, out = scratch / "request", scratch / "out"
            request.write_bytes(pickle.dumps((sys.path, path, self.data_dir)) + pickled(own))
            words = [sys.executable, "-c", CALL, str(request), str(out)]
            finished = run_timed(words, scratch, self.time_limit, 0, self._artefact.stop.check)
            if finished.exit_code and not finished.overran:
                return finished, Submission.nothing("failed", finished.last_words)
            answered = out.exists() and not finished.overran
            submission = Submission.of(problem, pickle.loads(out.read_bytes()) if answered else None)
        submission.solution |= {"solver": {"name": contender.name}, "seconds": {"total": finished.seconds}}
        return finished, submission
