import csv
import json
import re
import shutil
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
import pytest

import rulehide
from rulehide import experiments
from rulehide.base.errors import InputError, InternalError
from rulehide.cli import main
from rulehide.experiments import exchange, supervisor
from tests.experiments.conftest import RELEASED, eventually, pid_in, running
from tests.problems import PAPER_INSTANCE

# The searches for fair gaps cost a process each, and test_artefact.py covers them.
bench = partial(experiments.bench, fair_gaps=False)


def writes(rows):
    return f"sh -c 'echo {rows} > $0' {{out}}"


def by_method(outcome):
    return {row["method"]: row for row in outcome.rows}


def pick(row, names):
    return tuple(row[name] for name in names.split())


@pytest.fixture
def stored(folder):
    from rulehide.files.solution import write_solution

    path = folder / "paper.solution.json"
    write_solution(rulehide.solve(rulehide.read_instance("paper.toml"), solver="exhaustive"), path)
    return path


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_every_kind_of_method_is_scored_against_the_optimum(folder, plotting):
    (folder / "own.py").write_text("def hide(problem):\n    print('noise')\n    return [1, 2]\n")
    reader = "import json, sys; json.load(open(sys.argv[1])); open(sys.argv[2], 'w').write('1 2')"
    methods = {
        "book": "textbook-cpsat",
        "flags": "auto --warm-start none",
        "object": lambda problem: range(1, 3),
        "file": "own.py:hide",
        "command": f'{sys.executable} -c "{reader}" {{problem}} {{out}}',
    }
    outcome = bench(folder, methods, tie_break=True)
    rows = by_method(outcome)
    for name in ("book", "flags"):
        assert pick(rows[name], "status proved cost bound removed gap_max") == ("optimal", True, 1, 1, 3, 0)
    assert 0 < rows["flags"]["first_answer_seconds"] <= rows["flags"]["seconds"]
    for name in ("object", "file", "command"):
        assert pick(rows[name], "status proved cost gap_min gap_max extra_rows") == (
            "feasible",
            False,
            2,
            1,
            1,
            -1,
        )
    assert [file.name for file in outcome.files] == ["bench.csv", "bench.md", "bench.png"]
    assert experiments.audit("bench.csv").faults == []


def test_bad_answers_are_told_apart(folder):
    methods = {
        "discloses": writes(4),
        "no such row": writes(99),
        "prose": writes("sorry"),
        "crashes": "sh -c 'echo broken >&2; exit 7' {out}",
        "silent": "true {out}",
        "mask": lambda problem: [True] * 10,
        "raises": lambda problem: 1 / 0,
        "declines": "natwichai --min-support 0.2",
    }
    rows = by_method(bench("paper.toml", methods))
    assert [row["status"] for row in rows.values()] == [
        *["invalid"] * 3,
        "failed",
        "unknown",
        *["failed"] * 2,
        "refused",
    ]
    assert pick(rows["discloses"], "disclosed hiding_failure") == (1, 1)
    assert experiments.audit("bench-artefact").faults == []
    assert rows["crashes"]["why"] == "exit 7: broken"
    assert re.fullmatch(r"exit 1: test_bench.py, line \d+: ZeroDivisionError: .*", rows["raises"]["why"])
    assert "99" in rows["no such row"]["why"]
    assert all(row["cost"] is None and not row["timed_out"] for row in rows.values())


def test_a_command_may_edit_the_table(folder):
    edits = "sh -c 'sed 2,3s/^1/0/ $0 > $1' {table} {released}"
    methods = {"edits": edits, "drops": "sh -c 'sed 2,3d $0 > $1' {table} {released}", "rows": writes("1 2")}
    rows = by_method(bench("paper.toml", methods | {"copies": "cp {table} {released}"}))
    frame = pd.read_csv("paper.csv")
    frame.loc[:1, "A1"] = 0
    cost = rulehide.evaluate(rulehide.read_instance("paper.toml"), released=frame).cost
    assert pick(rows["edits"], "status cost removed gap_max fair_gap_max") == (
        "edited",
        cost,
        None,
        None,
        None,
    )
    assert rows["edits"]["dissimilarity"] == 4 / 40
    figures = "status cost removed gap_max accuracy drift"
    assert pick(rows["drops"], figures) == pick(rows["rows"], figures)
    assert pick(rows["copies"], "status hiding_failure dissimilarity") == ("invalid", 1, 0)
    assert experiments.audit("bench.csv").faults == []


def test_the_results_of_version_0_1_open_whole(folder):
    shutil.copy(RELEASED / "bench.csv", folder)
    old = pd.read_csv("bench.csv")
    outcome = bench("paper.toml", {"new": writes("1 2")})
    kept = old.columns.drop(["stored_key"])
    pd.testing.assert_frame_equal(pd.read_csv("bench.csv")[kept][:2], old[kept], check_dtype=False)
    assert pick(by_method(outcome)["new"], "gap_min gap_max") == (1, 1)
    assert isinstance(outcome, experiments.Findings)
    assert "Its answer was not kept" in " ".join(experiments.audit("bench.csv").faults)


def test_a_command_is_killed_at_its_limit_and_its_last_answer_counts(folder, monkeypatch):
    def having_answered(words, *rest):
        Path(words[-1]).write_text("1 2")
        return supervisor.run_timed(words, *rest)

    monkeypatch.setattr(exchange, "run_timed", having_answered)
    (row,) = bench("paper.toml", ["slow=tail -f {out}"], time_limit=0.01).rows
    assert pick(row, "status timed_out cost gap_min gap_max") == ("feasible", True, 2, 0, 2)


def test_the_limit_ends_a_commands_whole_group(folder, monkeypatch):
    words, overran = ["sh", "-c", "tail -f /dev/null & echo $! > child; wait"], threading.Event()
    with subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True) as command:
        child = pid_in(folder / "child")
        monkeypatch.setattr(sys, "stdin", command.stdout)  # a pipe that stays open and silent
        supervisor.watch(command.pid, 0, 0, overran)
    assert overran.is_set() and command.returncode == -signal.SIGKILL
    eventually(lambda: not running(child))


def test_peak_memory_is_the_runs_own(folder):
    ballast = b"x" * 150_000_000
    big = f"{sys.executable} -c 'b\"x\" * 80_000_000' {{out}}"
    rows = by_method(bench("paper.toml", {"small": "true {out}", "big": big}))
    assert rows["small"]["megabytes"] < 40 < 80 < rows["big"]["megabytes"] < len(ballast) / 1e6


def test_a_second_call_does_only_what_is_new_or_changed(folder):
    def ran(methods, **options):
        done = []
        outcome = bench("paper.toml", methods, on_row=lambda row, *_: done.append(row), **options)
        return [row["method"] for row in done[1:]], list(by_method(outcome))

    assert ran({"=a": writes("1 2")}) == (["=a"], ["=a"])
    assert ran({"=a": writes("1 2"), "b": writes("1 2")}) == (["b"], ["=a", "b"])
    assert ran({"b": writes("1 2 3")}) == (["b"], ["=a", "b"])
    assert ran({"b": writes("1 2 3")}, again=True) == (["b"], ["=a", "b"])
    assert ran({"b": writes("1 2 3")}, time_limit=5) == (["b"], ["b"])
    with (folder / "bench.csv").open(encoding="utf-8-sig") as file:
        assert [row["method"] for row in csv.DictReader(file)] == ["'=a", "b", "b"]
    (folder / "paper.toml").write_text(PAPER_INSTANCE.replace("0.9", "0.8"))
    assert ran({"b": writes("1 2 3")}) == (["b"], ["b"])


def test_a_stored_optimum_is_used_by_old_rows_too(folder, stored):
    aside = stored.rename("aside")
    assert pick(bench(folder, {"a": writes("1 2")}).rows[0], "gap_min gap_max") == (0, 2)
    aside.rename(stored)
    assert pick(bench(folder, {"a": writes("1 2")}).rows[0], "gap_min gap_max") == (1, 1)
    assert experiments.audit("bench.csv").faults == []


@pytest.mark.parametrize(
    "fault",
    [
        {"instance_sha256": "0" * 64},
        {"removed_rows": [4]},
        {"budget": 3},
        {"instance_sha256": None},
        {"removed_rows": [1, 2]},
    ],
)
def test_a_stored_solution_that_does_not_verify_is_not_used(folder, stored, fault):
    edit(stored, **fault)
    outcome = bench(folder, {"a": writes("1 2")})
    assert pick(outcome.rows[0], "best_cost best_bound") == (2, 0)
    assert "paper.solution.json" in outcome.notes[0]


def test_an_answer_below_a_stored_bound_is_an_error(folder, stored):
    best = " ".join(map(str, json.loads(stored.read_text())["removed_rows"]))
    edit(stored, removed_rows=[1, 2], cost=2, cost_bound=2, removed_bound=2)
    with pytest.raises(InternalError, match="stored solution claims a bound of 2, but an answer of cost 1"):
        bench(folder, {"a": writes(best)})
    assert "claims a bound" in (folder / "bench.csv").read_text()


def test_a_kept_solution_only_improves(folder):
    kept = folder / "best" / "paper.solution.json"

    def after(method):
        bench("paper.toml", {"m": method}, solutions="best", tie_break=True)
        assert rulehide.verify(rulehide.read_instance("paper.toml"), kept).valid
        return pick(json.loads(kept.read_text()), "status cost cost_bound")

    assert after(writes("1 2")) == ("feasible", 2, 0)
    assert after("exhaustive") == ("optimal", 1, 1)
    before = kept.read_bytes()
    after(writes("2 1"))
    assert kept.read_bytes() == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["paper.toml", "--method", "cpsta"], "Did you mean 'cpsat'"),
        (["paper.toml", "--method", "a=auto --no-such-flag"], "--no-such-flag"),
        (["paper.toml", "--method", "a=absent.py:f"], "Cannot load absent.py:f"),
        (["paper.toml", "--method", "a=no-such-program {out}"], "not a program"),
        (["paper.toml", "--method", "a=cat {problem}"], "needs {out}"),
        (["paper.toml", "--method", "auto", "--method", "auto=cbc"], "Two methods"),
        (["paper.toml", "--time-limit", "nan"], "time_limit"),
        (["paper.toml", "--output", "paper.csv"], "other columns"),
        (["paper.toml", "--baseline", "aut"], "Did you mean 'auto'"),
        (["paper.toml", "--plot-format", "jpg"], "plot_format"),
        (["absent.toml"], "absent.toml"),
    ],
)
def test_bad_input_is_named(folder, capsys, words, message):
    table = (folder / "paper.csv").read_bytes()
    assert main(["bench", *words]) == 2
    assert message in capsys.readouterr().err
    assert (folder / "paper.csv").read_bytes() == table


def test_two_instances_cannot_share_a_name(folder):
    (folder / "other").mkdir()
    shutil.copy("paper.toml", "other")
    with pytest.raises(InputError, match="same name"):
        bench([".", "other"])


def test_without_matplotlib_only_the_plot_is_missing(folder):
    outcome = bench("paper.toml", {"a": writes("1 2")})
    assert '"plot" extra' in outcome.notes[0]
    assert [file.suffix for file in outcome.files] == [".csv", ".md"]


@pytest.mark.parametrize(("number", "exit_code"), [(signal.SIGINT, 4), (signal.SIGKILL, -9)])
def test_stopping_keeps_the_finished_rows_and_leaves_no_child(folder, start, number, exit_code):
    slow = "slow=sh -c 'echo $$ > child; tail -f /dev/null' {out}"
    process = start("rulehide", "bench", "paper.toml", "--method", f"quick={writes('1 2')}", "--method", slow)
    pid_in(folder / "child")
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    assert process.wait(30) == exit_code
    eventually(lambda: not any(running(child.pid) for child in children))
    assert [line.split(",")[1] for line in (folder / "bench.csv").read_text().splitlines()] == [
        "method",
        "quick",
    ]


def test_a_missing_extra_is_named_before_any_run(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "tabulate", None)
    with pytest.raises(InputError, match='needs the "bench" extra'):
        bench("paper.toml", ["exhaustive"])
    assert not list(folder.glob("bench*"))
