"""Each dependency does its job once, in a real process. CI also runs this at the lowest versions allowed."""

import json
import subprocess
import sys
from importlib import import_module

import pandas as pd
import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.compiling import MODULES
from rulehide.compiling.loading import wait_until_compiled
from tests.conftest import ROOT

VOTING = ROOT / "instances/voting/share.toml"


def json_of(*words):
    """Standard output must hold the JSON alone: some versions of the solvers print a banner."""
    command = [sys.executable, "-m", "rulehide", *map(str, words), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_readmes_instance_is_proved_certified_and_reported(folder):
    known = json.loads(VOTING.with_suffix(".solution.json").read_text())["cost"]
    answer = json_of("solve", VOTING, "--solution", "s.json", "--certificate", "c", "--report", "r.html")
    assert (answer["status"], answer["cost"]) == ("optimal", known)
    assert json_of("verify", VOTING, "s.json", "--certificate", "c")["certified"]
    assert "Proved: no sanitization costs less." in (folder / "r.html").read_text()


@pytest.mark.parametrize("solver", ["cpsat", "cbc", "highs"])
def test_each_integer_solver_prints_nothing_of_its_own(folder, solver):
    answer = json_of("solve", "paper.toml", "--solver", solver)
    assert (answer["status"], answer["cost"]) == ("optimal", 1)


def test_the_compiled_local_search_runs(folder):
    """A kernel that fails to compile runs as Python, so the answer alone would not show the failure."""
    assert all(wait_until_compiled(import_module(name), Deadline()) for name in MODULES)
    answer = json_of("solve", "paper.toml", "--solver", "local-search")
    assert answer["cost"] == 1


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.arff", "out.xlsx", "out.parquet"])
def test_each_format_is_written_and_read(run, name):
    assert run(f"solve paper.toml --output {name}").out.startswith("OPTIMAL")
    assert run(f"verify paper.toml --released {name} --json").json["cost"] == 1


def test_a_windows_file_is_read(run, folder):
    (folder / "w.csv").write_bytes(("drink;c\n" + "café;x\n" * 3 + "thé;y\n").encode("cp1252"))
    assert run("mine w.csv --min-support 2 --min-confidence 1").out.startswith("drink=café -> c=x")


def test_frames_go_in_and_come_out(folder):
    frame = pd.read_csv("paper.csv")
    problem = rulehide.Problem(frame, min_support=2, min_confidence=0.9, sensitive="A1=1 & A3=1 -> C=0")
    result = rulehide.solve(problem)
    assert result.released.equals(frame.drop(index=[row - 1 for row in result.removed_rows]))
    assert len(result.to_frame()) == 2


def test_a_long_table_is_verified(folder):
    frame = pd.concat([pd.read_csv("paper.csv")] * 20_000)
    problem = rulehide.Problem(frame, min_support=40_000, min_confidence=0.9, sensitive="A1=0 -> C=1")
    assert rulehide.evaluate(problem, [4]).disclosed[0].after.support == 79_999


@pytest.mark.skipif(sys.platform == "win32", reason="bench needs Linux or macOS")
def test_a_benchmark_is_run_and_summarised(run, folder):
    ran = run("bench paper.toml --method exhaustive")
    assert (ran.code, "exhaustive" in ran.out) == (0, True)
    assert pd.read_csv("bench.csv")["cost"].tolist() == [1]


def test_a_plot_is_drawn(run, folder):
    assert run("frontier paper.toml --plot f.png").code == 0
    assert b"PNG" in (folder / "f.png").read_bytes()[:8]
