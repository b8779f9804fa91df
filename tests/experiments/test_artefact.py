"""One mixed experiment: its figures against brute force, and its audit against every kind of alteration."""

import csv
import gzip
import json
import shutil
import subprocess
import sys
from itertools import combinations

import pandas as pd
import pytest

import rulehide
from rulehide.cli import main
from rulehide.experiments import audit, bench, run_experiment
from rulehide.experiments.results import compare
from rulehide.experiments.sources import file_sha256
from tests.problems import PAPER_CSV

STUDY = r"""
tie_break = true
certificates = true
plot_format = "svg"
[tables.paper]
path = "paper.csv"
min_support = 2
min_confidence = 0.9
[methods.'$\nope$ <b>']
method = "own.py:barely"
[grids.mixed]
methods = ["auto", '$\nope$ <b>', "own.py:edits", "lsa"]
draws = 4
"""
OWN = """
def barely(problem):
    return problem.supporters(problem.sensitive[0])[1:]

def edits(problem):
    table, (rule,) = problem.to_frame(), problem.sensitive
    table.loc[problem.supporters(rule), rule.conditions[0][0]] = "new"
    return table
"""
BARELY = r"$\nope$ <b>"


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for name, text in {"paper.csv": PAPER_CSV, "study.toml": STUDY, "own.py": OWN}.items():
        (folder / name).write_text(text)
    return run_experiment(folder / "study.toml", output=folder / "out", workers=1)


@pytest.fixture
def copy(found, tmp_path):
    return shutil.copytree(found.artefact, tmp_path / "moved")


def problem_of(found, row):
    return rulehide.read_instance(found.artefact / "evidence" / row["instance_file"])


def costly(found):
    """The heuristic's run on the rule whose least cost is 1, with three rows, or 2, with two."""
    return next(r for r in found.rows if (r["method"], r["hidden_rules"]) == (BARELY, "A1=1 & A3=1 -> C=0"))


def faults_after_resealing(folder):
    """The checksums alone catch any change, so they are made right again."""
    assert not audit(folder).valid
    path = folder / "evidence" / "manifest.json"
    manifest = json.loads(path.read_text())
    sums = {name: file_sha256(folder / name) for name in manifest["sha256"] if (folder / name).exists()}
    path.write_text(json.dumps(manifest | {"sha256": sums}))
    return " ".join(audit(folder).faults)


def rewrite_results(folder, change):
    with (folder / "results.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    pd.DataFrame(change(rows)).to_csv(folder / "results.csv", index=False)


def test_fair_gaps_are_those_of_brute_force(found):
    for row in (row for row in found.rows if row["method"] == BARELY):
        problem = problem_of(found, row)
        subsets = (rows for size in range(row["removed"] + 1) for rows in combinations(range(1, 11), size))
        best = min(e.cost for e in (rulehide.evaluate(problem, rows) for rows in subsets) if e.valid)
        assert row["fair_gap_min"] == row["fair_gap_max"] == row["cost"] - best
    assert [costly(found)[name] for name in ("gap_any_max", "fair_gap_max", "fair_certified_bound")] == [
        1,
        0,
        2,
    ]


def test_every_kind_of_method_is_scored_on_the_same_rules(found):
    assert [row["status"] for row in found.rows[::4] + found.rows[2:4]] == [
        *["optimal"] * 4,
        "edited",
        "reconstructed",
    ]
    for row in found.rows:
        problem, answer = problem_of(found, row), found.artefact / "evidence" / "answers" / row["key"]
        if row["removed"] is None:
            scored = rulehide.evaluate(problem, released=pd.read_csv(f"{answer}.csv.gz"))
            assert row["gap_any_max"] is row["fair_gap_max"] is None
        else:
            scored = rulehide.verify(problem, f"{answer}.json")
            rules = rulehide.learn_rules(scored.released, "general", min_support=2, min_confidence=0.9)
            largest = scored.released["C"].mode()[0]
            right = [
                next((r.label for r in rules.named if set(r.conditions) <= set(cells.items())), largest)
                == cells["C"]
                for cells in problem.to_frame().to_dict("records")
            ]
            assert row["accuracy"] == sum(right) / 10
        assert (row["cost"], row["disclosed"]) == (scored.cost, 0)
        for name, value in {**scored.metrics, "drift": scored.drift.size}.items():
            assert row[name] == pytest.approx(value, abs=1e-6)


def test_the_summary_gives_the_spread_and_the_wins(found):
    costs = found.to_frame().pivot(index="draw", columns="method", values="cost")
    ours, best = costs[BARELY], costs["auto"]
    line = next(line for line in found.summary.splitlines() if "nope" in line and "4 of 4" in line)
    assert f"{ours.mean():.2f} ± {ours.std():.2f}" in line
    assert line.endswith(f" 0 / {(ours == best).sum()} / {(ours > best).sum()} |")
    assert "not proved optimal" in found.files[-1].read_text()


def test_the_audit_accepts_a_moved_folder_and_loads_no_solver(copy):
    solvers = ["highspy", "ortools", "pulp", "numba", "rulehide.search"]
    script = f"import sys; sys.modules.update(dict.fromkeys({solvers})); "
    script += "from rulehide.cli import command; command()"
    done = subprocess.run([sys.executable, "-c", script, "audit", copy, "--json"], capture_output=True)
    assert json.loads(done.stdout) == {"valid": True, "faults": [], "runs": 16, "claims": 4, "certified": 4}


FIGURES = """cost lost removed status bound seconds accuracy drift misses_cost gap_any_max fair_gap_min
    fair_bound certified_bound hidden_rules method draw"""


@pytest.mark.parametrize("column", FIGURES.split())
def test_an_altered_figure_is_found(found, copy, column):
    key = costly(found)["key"]
    rewrite_results(copy, lambda rows: [row | {column: "7"} if row["key"] == key else row for row in rows])
    assert f"Row {found.rows.index(costly(found)) + 1} of results.csv" in faults_after_resealing(copy)


@pytest.mark.parametrize("change", [lambda rows: rows[:-1], lambda rows: [*rows, rows[0]]])
def test_a_dropped_or_repeated_run_is_found(copy, change):
    rewrite_results(copy, change)
    assert "exactly one row" in faults_after_resealing(copy)


@pytest.mark.parametrize(
    ("pattern", "old", "new", "message"),
    [
        ("evidence/tables/*", b"0,1,0,1", b"0,1,1,1", "is not the problem that was run"),
        ("evidence/instances/*", b"0.9", b"0.8", "is not the problem that was run"),
        ("evidence/answers/*.json", b'"removed_rows": [2, 3]', b'"removed_rows": [2, 4]', "Row 14 "),
        (
            "evidence/answers/*.json",
            b'"removed_rows": [',
            b'"removed_rows": [1, 2, 3, 4, ',
            "cannot be confirmed",
        ),
        ("evidence/answers/*.json", b'"cost": 1,', b'"cost": 0,', "It claims cost 0"),
        ("evidence/answers/*.json", b"}", b"", "cannot be confirmed"),
        ("evidence/answers/*.gz", b"new", b"1", "but the evidence gives"),
        ("evidence/references/*.json", b'"cost": 2,', b'"cost": 1,', "is false"),
        ("evidence/methods/*/own.py", b"[1:]", b"[2:]", "is not the source that was run"),
        ("evidence/methods/*.json", b"barely", b"wholly", "is not the source that was run"),
        ("summary.md", b"0.25", b"0.15", "summary.md is not the summary"),
        ("summary.tex", b"0.25", b"0.15", "summary.tex is not the summary"),
    ],
)
def test_an_altered_file_is_found(copy, pattern, old, new, message):
    for file in copy.glob(pattern):
        unpack, pack = (gzip.decompress, gzip.compress) if file.suffix == ".gz" else (bytes, bytes)
        file.write_bytes(pack(unpack(file.read_bytes()).replace(old, new)))
    assert message in faults_after_resealing(copy)


def test_another_problems_certificate_is_rejected(copy):
    first, second, *_ = copy.glob("evidence/references/*-proof.cert")
    shutil.copy(first, second)
    assert "is rejected" in faults_after_resealing(copy)


def test_a_false_optimum_is_refuted_by_the_certificates_search(found):
    claim = next(row for row in found.rows if row["proof_cost"] == 1) | {"cost": 2, "bound": 2}
    compare([claim], "experiment")
    assert claim["contradiction"] == "auto claims a bound of 2, but an answer of cost 1 is verified"


def test_a_benchmark_is_audited_with_the_results_beside_it(folder, capsys):
    (row,) = bench("paper.toml", {"a": "sh -c 'echo 1 2 > $0' {out}"}).rows
    assert (row["fair_gap_min"], row["fair_gap_max"]) == (0, 0)
    assert main(["audit", "bench-artefact"]) == 0
    assert "gives away the sensitive rules" in (folder / "bench-artefact/evidence/README.txt").read_text()
    (folder / "bench.csv").write_text((folder / "bench.csv").read_text().replace("feasible", "optimal"))
    assert main(["audit", "bench-artefact"]) == 5
    assert "bench.csv differs" in capsys.readouterr().out
    assert main(["audit", "."]) == 2
