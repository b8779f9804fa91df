"""Exported programs, read and solved by other programs' own readers."""

import json
import re
import resource
import subprocess
import sys
from collections import defaultdict

import highspy
import numpy as np
import pandas as pd
import pytest

import rulehide
from rulehide.api.exporting import export
from rulehide.backends import cbc
from rulehide.backends.highs import new_highs
from rulehide.formulation import export as model_format
from tests.brute import brute_force
from tests.conftest import ROOT
from tests.problems import KINDS, paper_problem
from tests.search.seeds import seeds


def by_highs(path):
    """The optimum and the variables' values, or None."""
    highs = new_highs()
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    highs.run()
    if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return None
    values = dict(zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True))
    return highs.getInfo().objective_function_value, values


def by_cbc(path):
    answer = path.with_suffix(".txt")
    options = ["-solve", "-printingOptions", "all", "-solution", answer]
    subprocess.run([cbc.executable(), path, *options], check=True, capture_output=True)
    verdict, *lines = answer.read_text().splitlines()
    if "infeasible" in verdict.lower():
        return None
    return float(verdict.split()[-1]), {line.split()[-3]: float(line.split()[-2]) for line in lines}


def some_problem(seed):
    return [*KINDS.values()][seed % len(KINDS)](seed // len(KINDS))


def rows_of_groups(path):
    groups = defaultdict(list)
    for name, rows in re.findall(r"^[\\*] ((?:group|kind)\d+) rows (.*)$", path.read_text(), re.MULTILINE):
        groups[name] += map(int, rows.split())
    return groups


def removal_in(path, values):
    """As `evaluate` takes it, read from a solution by the model's own legend."""
    groups, text = rows_of_groups(path), path.read_text()
    if "loseN" in text:
        return [
            {"row": groups[kind].pop(), "items": json.loads(items)}
            for name, kind, items in re.findall(r"^[\\*] (lose\d+) (kind\d+) (.*)$", text, re.MULTILINE)
            for _ in range(round(values[name]))
        ]
    if "keepN" in text:
        return [int(name[4:]) for name, kept in values.items() if name[:4] == "keep" and kept < 0.5]
    return [row for name, rows in groups.items() for row in rows[round(values[name]) :]]


@pytest.mark.parametrize("solved", [by_highs, by_cbc])
@pytest.mark.parametrize("ending", ["lp", "MPS"])
def test_an_exported_model_has_the_true_optimum(tmp_path, ending, solved):
    for seed in seeds(24):
        problem, path = some_problem(seed), tmp_path / f"model.{ending}"
        export(problem, path)
        answer, optimum = solved(path.rename(path.with_suffix(f".{ending.lower()}"))), brute_force(problem)
        assert (answer is None) == (optimum is None), seed
        if optimum:
            written = path.with_suffix(f".{ending.lower()}")
            evaluation = rulehide.evaluate(problem, removal_in(written, answer[1]))
            assert answer[0] == pytest.approx(float(optimum[0]), abs=1e-4), seed
            assert evaluation.valid and evaluation.exact_cost == optimum[0], seed


@pytest.mark.parametrize("ending", ["lp", "mps"])
def test_a_reduced_model_has_the_proved_optimum_and_a_map_to_rows(tmp_path, ending):
    merged = 0
    for seed in seeds(24):
        problem, path = some_problem(seed), tmp_path / f"model.{ending}"
        export(problem, path, reduced=True, threads=1)
        answer, optimum = by_cbc(path), brute_force(problem)
        assert (answer is None) == (optimum is None), seed
        if optimum:
            assert answer[0] == pytest.approx(float(optimum[0]), abs=1e-4), seed
            groups, evaluation = rows_of_groups(path), rulehide.evaluate(problem, removal_in(path, answer[1]))
            assert evaluation.valid or problem.hide_longer, seed
            assert len(evaluation.removal) == round(answer[1]["removed"]), seed
            merged += any(len(rows) > 1 for rows in groups.values())
    assert merged >= 5


def test_a_reduced_model_with_no_room_for_terms_keeps_its_bound_by_the_cuts(tmp_path, monkeypatch):
    problem, path = rulehide.read_instance(ROOT / "instances/paper/rule3.toml"), tmp_path / "model.lp"
    monkeypatch.setattr(model_format, "REDUCED_NONZEROS", 0)
    export(problem, path, reduced=True, threads=1)
    assert "holds" not in path.read_text()
    assert by_cbc(path)[0] == 1


def test_a_complete_model_that_is_too_large_names_the_ways_out(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(50_000, 7)), columns=list("abcdefy"))
    problem = rulehide.Problem(frame, min_support=0.2, min_confidence=0.5, sensitive="a=0 -> y=0")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model_format, "MAX_NONZEROS", 1_000_000)
        with pytest.raises(rulehide.InputError, match=r"reduced=True.*`max_removed`"):
            export(problem, tmp_path / "model.lp")
    assert not list(tmp_path.iterdir())
    export(problem.replace(max_removed="20%"), tmp_path / "model.lp", reduced=True, threads=1)
    assert sum(map(len, rows_of_groups(tmp_path / "model.lp").values())) == 50_000


def test_only_a_program_can_be_reduced(tmp_path):
    with pytest.raises(rulehide.InputError, match=r"must end in \.lp or \.mps"):
        export(paper_problem("A3=0 -> C=1"), tmp_path / "problem.json", reduced=True)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["export", "-o", "model.mps"], "Cannot write model.mps"),
        (["solve", "--solver", "cbc", "--textbook"], "Cannot write CBC's model"),
    ],
)
def test_a_model_that_cannot_be_written_whole_is_absent(tmp_path, monkeypatch, command, message):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    run = subprocess.run(
        [sys.executable, "-B", "-m", "rulehide", *command, ROOT / "instances/paper/rule3.toml"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, 1_000)),
    )
    assert run.returncode == 2 and message in run.stderr and "Traceback" not in run.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ending", ["lp", "mps"])
def test_users_text_stays_a_comment(tmp_path, ending):
    value = "x\nend\r\nENDATA \\ <script>é"
    frame = pd.DataFrame({"a": [value, value, value, "y"], "b": list("ppqq"), "c": list("1110")})
    rule = rulehide.Rule((("a", value),), "c", "1")
    problem = rulehide.Problem(frame, min_support=2, min_confidence=0.6, sensitive=rule)
    export(problem, tmp_path / f"model.{ending}")
    assert by_highs(tmp_path / f"model.{ending}")[0] == brute_force(problem)[0]


def test_the_exported_problem_holds_the_rows_and_rules(tmp_path):
    export(paper_problem("A1=1 & A3=1 -> C=0", scope="supporting"), tmp_path / "problem.json")
    problem = json.loads((tmp_path / "problem.json").read_text())
    rule = problem["sensitive"][0]
    rows = zip(problem["row_numbers"], problem["rows"], problem["classes"], strict=True)
    supporters = [
        n for n, row, c in rows if c == rule["class"] and all(row[a] == v for a, v in rule["conditions"])
    ]
    assert supporters == problem["removable_rows"] == [1, 2, 3]


def test_the_example_model_is_current(tmp_path):
    export(rulehide.read_instance(ROOT / "instances/paper/rule3.toml"), tmp_path / "example.lp")
    assert (tmp_path / "example.lp").read_text().split() == (ROOT / "models/example.lp").read_text().split()
