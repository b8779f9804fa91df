import json
import shutil
import signal
import sys
import threading
import time
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.cli import main
from rulehide.experiments import audit, run_experiment, workers
from rulehide.experiments.artefact import Artefact
from rulehide.experiments.experiment import Plan
from rulehide.experiments.study import read_study
from tests.conftest import ROOT, code_blocks
from tests.experiments.conftest import RELEASED, eventually, pid_in, running

TABLE = '[tables.paper]\npath = "paper.csv"\nmin_support = 2\nmin_confidence = 0.9\n'
METHOD = 'methods = "m"\n[methods.m]\nmethod = '
LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
OWN = """
import os, pathlib, signal

def supporters(problem):
    table = problem.table
    chosen = sum(table.supporting(table.code(rule)) for rule in problem.sensitive) > 0
    return table.row_numbers[chosen[table.distinct_of_row]]

def raises(problem):
    raise ValueError("no luck")

def dies(problem):
    os.kill(os.getpid(), signal.SIGKILL)

def hangs(problem):
    pathlib.Path("child").write_text(str(os.getpid()))
    signal.pause()

def hangs_on_the_doomed_worker(problem):
    if pathlib.Path.cwd().name == "doomed":
        hangs(problem)
    return supporters(problem)
"""


def study(folder, grid, top=""):
    (folder / "own.py").write_text(OWN)
    (folder / "study.toml").write_text(f"fair_gaps = false\n{top}\n{TABLE}\n[grids.g]\n{grid}\n")
    return folder / "study.toml"


def test_a_grid_gives_the_known_optima_in_both_scopes(folder, plotting):
    grid = """methods = ["auto", "narrow", "natwichai", "own.py:supporters"]
    draws = 4
    published.paper = ["9 / 9"]
    [methods.narrow]
    method = "auto"
    scope = "supporting"
    """
    outcome = run_experiment(study(folder, grid, "tie_break = true"), workers=1)
    answers = {(row["hidden_rules"], row["method"]): row for row in outcome.rows}
    known = {
        "A3=0 -> C=1": [(0, 4), (0, 4)],
        "A1=0 -> C=1": [(0, 3), (0, 3)],
        "A1=1 & A3=1 -> C=0": [(1, 3), (2, 2)],
        "A2=0 & A3=1 -> C=0": [(0, 1), (0, 1)],
    }
    for rule, optima in known.items():
        assert [(answers[rule, m]["cost"], answers[rule, m]["removed"]) for m in ("auto", "narrow")] == optima
    narrow = answers["A1=1 & A3=1 -> C=0", "narrow"]
    assert (narrow["gap_any_min"], narrow["gap_any_max"], narrow["gap_supporting_max"]) == (1, 1, 0)
    assert "9 / 9" in outcome.summary
    assert [file.name for file in outcome.files] == ["results.csv", "summary.md", "summary.tex", "g.png"]


def test_reconstructions_run_for_each_setting(folder):
    grid = 'methods = ["lsa", "gr"]\nrules = "general"\nmin_confidence = [0.9, 1]\nsensitive = [1, 4]'
    outcome = run_experiment(study(folder, grid), workers=1)
    assert [(row["variant"], row["status"], row["disclosed"]) for row in outcome.rows] == [
        (f"min_confidence {confidence}", "reconstructed", 0) for confidence in (0.9, 0.9, 1, 1)
    ]
    assert "4 rules, so no draw takes more than 1" in outcome.summary
    assert audit(outcome.artefact).faults == []


def test_limits_and_the_other_settings_reach_every_run(folder):
    grid = """draws = 4
    tie_break = true
    hide_longer = true
    max_drift = [0.15, "30%"]
    drift_columns = ["A1", "C"]
    limits = [{ each = "A2", max_removed = 2 }]"""
    rows = run_experiment(study(folder, grid), workers=1).rows
    problem = rulehide.read_instance("paper.toml", hide_longer=True, drift_columns=["A1", "C"])
    limits = [rulehide.Limit(each="A2", max_removed=2)]
    for row in rows:
        own = problem.replace(sensitive=row["hidden_rules"], max_drift=row["max_drift"], limits=limits)
        result = rulehide.solve(own, solver="exhaustive")
        assert (row["status"], row["cost"], row["instance_sha256"]) == (
            result.status,
            result.cost,
            own.sha256,
        )
    assert {row["status"] for row in rows} == {"optimal", "infeasible"}
    assert {row["variant"] for row in rows} == {"max_drift 0.15", "max_drift 30%"}
    assert audit("study-results").faults == []


def test_an_experiment_of_version_0_1_gives_the_same_draws_and_optima(folder):
    (folder / "study-results").mkdir()
    shutil.copy(RELEASED / "results.csv", "study-results")
    run_experiment(RELEASED / "study.toml", data_dir=folder, workers=1)
    old, new = pd.read_csv(RELEASED / "results.csv"), pd.read_csv("study-results/results.csv")
    assert set(old) <= set(new)
    same = ["grid", "variant", "draw", "method", "hidden_rules", "cost", "gap_any_max", "rule_count"]
    assert new[same].equals(old[same])
    assert new.accuracy[old.accuracy.notna()].equals(old.accuracy.dropna())


def test_the_manuals_heuristic_for_tables_hides_the_rules(folder):
    blocks = code_blocks("docs/comparing.md", "python")
    (folder / "mine.py").write_text("\n".join(blocks))
    shutil.copy(ROOT / "instances/voting/voting.csv", folder)
    text = code_blocks("docs/comparing.md", "toml")[0]
    (folder / "compare.toml").write_text(text.replace("draws = 10", "draws = 1"))
    rows = run_experiment("compare.toml", workers=1, fair_gaps=False).rows
    assert [row["status"] for row in rows] == [
        *["optimal", "edited", "edited", "reconstructed"] * 2,
        "optimal",
    ]
    assert audit("compare-results").faults == []


def test_failing_dying_and_hanging_runs_cost_only_themselves(folder, monkeypatch):
    class OverOnceItHangs(Deadline):
        def __init__(self, seconds=None):
            super().__init__()
            self.is_the_hangs = seconds == 777 + workers.GRACE

        @property
        def passed(self):
            return bool(pid_in(folder / "child")) if self.is_the_hangs else super().passed

    monkeypatch.setattr(workers, "Deadline", OverOnceItHangs)
    grid = 'methods = ["own.py:raises", "own.py:dies", "hangs", "own.py:supporters"]\n'
    grid += '[methods.hangs]\nmethod = "own.py:hangs"\ntime_limit = 777'
    rows = run_experiment(study(folder, grid), workers=2).rows
    assert [row["status"] for row in rows] == ["failed", "failed", "unknown", "feasible"]
    assert rows[0]["why"] == "own.py, line 10: ValueError: no luck"
    assert rows[2]["timed_out"]
    assert not running(pid_in(folder / "child"))


def test_only_rows_with_the_same_settings_are_reused(folder):
    def fresh(grid):
        done = []
        outcome = run_experiment(study(folder, grid), workers=1, on_row=lambda row, *_: done.append(row))
        return len(done) - 1, len(outcome.rows)

    assert fresh('methods = "own.py:supporters"\ndraws = 2') == (2, 2)
    assert fresh('methods = "own.py:supporters"\ndraws = 3') == (1, 3)
    assert fresh('methods = "own.py:supporters"\ndraws = 2\nlost_weight = 2') == (2, 2)


def test_any_change_to_a_run_changes_its_key(folder):
    def key(grid="", top=""):
        (job,) = Plan(read_study(study(folder, grid, top)), Artefact(folder, Deadline()), None).jobs
        return job.labels["key"]

    changes = ("time_limit = 5", "tie_break = true", "threads = 2", 'scope = "supporting"', "max_removed = 3")
    keys = [key(), key(top="seed = 1"), *map(key, changes)]
    assert key() == keys[0]
    (folder / "paper.csv").write_text((folder / "paper.csv").read_text().replace("1,1,0,1", "1,0,0,1", 1))
    assert len({*keys, key()}) == len(keys) + 1


@pytest.mark.parametrize(("number", "exit_code"), [(signal.SIGINT, 4), (signal.SIGKILL, -9)])
def test_stopping_keeps_the_finished_rows_and_leaves_no_child(folder, start, number, exit_code):
    study(folder, 'methods = ["own.py:supporters", "own.py:hangs"]')
    process = start("rulehide", "experiment", "study.toml", "--workers", "1")
    child = pid_in(folder / "child")
    process.send_signal(number)
    assert process.wait(30) == exit_code
    eventually(lambda: not running(child))
    assert len((folder / "study-results" / "results.csv").read_text().splitlines()) == 2


def test_the_total_time_limit_leaves_the_rest_pending(folder, monkeypatch):
    """The clock jumps to the limit once a run has finished, however long that takes."""
    finished = []
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + 9999 * any(finished))
    monkeypatch.setattr("rulehide.base.deadline.time", clock)
    path = study(folder, 'methods = ["own.py:supporters", "own.py:hangs"]', "total_time_limit = 9999")
    outcome = run_experiment(path, workers=1, on_row=lambda row, *_: finished.append(row))
    assert ([row["status"] for row in outcome.rows], outcome.pending) == (["feasible"], 1)
    assert "Incomplete" in outcome.summary


def start_scheduler(folder, start):
    card = folder / "scheduler.json"
    process = start("dask", "scheduler", "--port", "0", "--scheduler-file", str(card), *LOCAL)
    return process, json.loads(eventually(lambda: card.exists() and card.read_text()))["address"]


def test_a_lost_scheduler_is_not_a_success(folder, start, capsys):
    scheduler, address = start_scheduler(folder, start)
    start("dask", "worker", address, "--nthreads", "1", "--no-nanny", *LOCAL)
    study(folder, 'methods = ["own.py:hangs"]\ndraws = 8')
    killer = threading.Thread(target=lambda: (pid_in(folder / "child"), scheduler.kill()))
    killer.start()
    assert main(["experiment", "study.toml", "--scheduler", address]) == 4
    killer.join()
    errors = capsys.readouterr().err
    assert "workers were lost" in errors
    assert "8 runs to go" in errors
    assert pd.read_csv("study-results/results.csv").empty


def test_a_cluster_finishes_when_a_worker_is_killed(folder, start):
    from distributed import Client

    _, address = start_scheduler(folder, start)
    machines = {}
    for name in ("doomed", "healthy"):
        (folder / name).mkdir()
        words = ("dask", "worker", address, "--nthreads", "1", "--no-nanny", *LOCAL)
        machines[name] = start(*words, cwd=folder / name)
    with Client(address) as client:
        client.wait_for_workers(2, timeout=120)

    def on_row(row, done, total):
        if done == 0:  # the workers cannot be reading these
            (folder / "paper.csv").unlink()
            (folder / "own.py").unlink()
        if done == 1:
            pid_in(folder / "doomed" / "child")
            machines["doomed"].kill()

    path = study(folder, 'methods = ["own.py:hangs_on_the_doomed_worker"]\ndraws = 8')
    rows = run_experiment(path, scheduler=address, on_row=on_row).rows
    assert [row["status"] for row in rows] == ["feasible"] * 8
    eventually(lambda: not running(pid_in(folder / "doomed" / "child")))
    assert psutil.Process(machines["healthy"].pid).children() == []


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("drows = 3", "Did you mean 'draws'"),
        ("draws = 0", "draws in [grids.g] must be a whole number from 1"),
        ("draws = 1000000", "at most 100,000 runs"),
        ("draws = ", "line"),
        ('tables = "papr"', "Did you mean 'paper'"),
        ('methods = "lsa-removl"', "Did you mean 'lsa-removal'"),
        ('baseline = "lsa"', "baseline is not among"),
        ("max_drift = 7", "max_drift"),
        ('limits = [{ each = "A9", max_removed = 1 }]', "A9"),
        ("prune = false", "only to reconstruction"),
        ("min_confidence = 90", "Did you mean 0.9"),
        ('hide.paper = ["A9=1 -> C=0"]', "A9"),
        ('hide.papr = ["A1=0 -> C=1"]', "Did you mean 'paper'"),
        ("hide.paper = []", "no empty list"),
        ('hide_files.paper = "absent.txt"', "absent.txt"),
        ('hide.paper = ["A1=0 -> C=1"]\ndraws = 2', "draws is for drawn rules"),
        ('methods = "./absent {fimi} {out}"', "not a program"),
        ('methods = "own.py {fimi} {out}"', "write ./own.py"),
        ('methods = "cat {fimi}"', "needs {out}"),
        (METHOD + '"true {out}"\nparameters.k = 1', "no word {k}"),
        (METHOD + '"true {out}"\nparameters.out = 1', "{out} is a file"),
        (METHOD + '"true {out}"\nsources = "*.c"', "no source file"),
        (METHOD + '"true {k} {out}"\nparameters.k = 2020-01-01', "a table of numbers"),
        (METHOD + '"own.py:raises"\nparameters.k = 1', "unexpected keyword argument 'k'"),
        (METHOD + '"auto"\nparameters.withot = "x"', "Did you mean 'without'"),
        (METHOD + '"lsa"\nparameters.k = 1', "takes no parameters"),
        ("sensitive = 5", "There are 4 rules"),
        ("support_ranges.paper = [[0.5, 0.2]]", "[low, high]"),
        ('published.paper = ["1", "2"]', "2 entries for 1 lines"),
        ('[tables.other]\npath = "absent.csv"', "min_support"),
        ('[tables.other]\npath = "absent.csv"\nmin_support = 1\nmin_confidence = 1', "--data-dir"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(folder, capsys, grid, message):
    assert main(["experiment", str(study(folder, grid))]) == 2
    errors = capsys.readouterr().err
    assert message in errors
    assert "study.toml" in errors
    assert not (folder / "study-results").exists()


def test_a_cluster_needs_its_extra(folder, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["experiment", str(study(folder, "")), "--scheduler", "unused"]) == 2
    assert '"dask" extra' in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("natwichai", {"voting": 232, "credit": 653, "mushroom": 5644}),
        ("katsarou", {"vote": 435, "mushroom": 8124}),
    ],
)
def test_the_studies_plan_runs_on_their_papers_tables(shared, name, rows):
    read = read_study(ROOT / "instances" / "studies" / f"{name}.toml")
    plan = Plan(read, Artefact(shared / "unused", Deadline()), shared / "data" / "uci")
    assert {job.labels["table"]: job.labels["rows"] for job in plan.jobs} == rows
    assert read.top["total_time_limit"] < 15 * 60
