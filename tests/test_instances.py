"""Every shipped solution verifies, and its certificate proves exactly what instances/results.csv says."""

import csv
import json
import tomllib
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest

import rulehide
from rulehide.files.solution import read_solution
from tests.checker.files import load, save
from tests.conftest import ROOT, SHARED

FOLDER = ROOT / "instances"
with (FOLDER / "results.csv").open(newline="") as file:
    RESULTS = {f"{row['suite']}/{row['instance']}": row for row in csv.DictReader(file)}
COMPLETE_ROWS = json.loads((ROOT / "tests/complete_rows.json").read_text())
"""For two UCI files: the count of rows, the shipped table of the complete ones, and their places, as bits."""
EASY = [name for name in RESULTS if name.startswith(("paper/", "voting/")) or name == "mushroom/k1"]


def test_every_instance_has_a_result():
    instances = {path for path in FOLDER.glob("*/*.toml") if path.parent.name != "studies"}
    assert set(RESULTS) == {f"{path.parent.name}/{path.stem}" for path in instances}


def _folder_of_table(path, scratch):
    """For a missing UCI file, a stand-in with the same complete rows is written to `scratch`."""
    data = tomllib.loads(path.read_text())["data"]
    name = Path(data["path"]).name
    if (path.parent / data["path"]).exists():
        return None
    if found := next(SHARED.glob(f"data/*/{name}"), None):
        return found.parent
    if name not in COMPLETE_ROWS or data.get("missing") != "drop-row":
        pytest.skip("its table does not ship, and is not beside the checkout")
    _, *rows = csv.reader((FOLDER / COMPLETE_ROWS[name]["shipped"]).read_text().splitlines())
    complete, places = (
        (",".join([row[-1], *row[:-1]]) for row in rows),
        int(COMPLETE_ROWS[name]["complete_rows"], 16),
    )
    incomplete = rows[0][-1] + ",?" * (len(rows[0]) - 1)
    lines = [next(complete) if places >> at & 1 else incomplete for at in range(COMPLETE_ROWS[name]["rows"])]
    (scratch / name).write_text("\n".join(lines) + "\n")
    return scratch


@pytest.mark.parametrize("name", RESULTS)
def test_solution_and_certificate(name, tmp_path):
    row, path = RESULTS[name], FOLDER / f"{name}.toml"
    stored, certificate = read_solution(path.with_suffix(".solution.json")), path.with_suffix(".cert")
    claims = stored.status, stored.cost, stored.cost_bound, len(stored.removed_rows)
    assert claims == (row["status"], float(row["cost"]), float(row["cost_bound"]), int(row["rows_removed"]))
    items = sum(len(edit["items"]) for edit in stored.removed_items or ())
    assert items == int(row.get("items_removed") or 0)
    assert certificate.exists() == bool(row["certified_bound"])
    data_dir = _folder_of_table(path, tmp_path)
    problem = rulehide.read_instance(path, data_dir=data_dir)
    if data_dir == tmp_path:
        # The hash covers the rows that are set aside too, but neither an answer nor a proof rests on them.
        stored = replace(stored, instance_sha256=problem.sha256)
        if certificate.exists():
            certificate = save(load(certificate) | {"instance_sha256": problem.sha256}, tmp_path / "proof")
    assert stored.instance_sha256 == problem.sha256
    checked = rulehide.verify(problem, stored, certificate=certificate if certificate.exists() else None)
    assert checked.valid, checked.faults
    if certificate.exists():
        assert checked.certified_bound.bound == Fraction(row["certified_bound"])
        assert (checked.optimality == "certified") == (float(row["certified_bound"]) == stored.cost)


@pytest.mark.parametrize("name", EASY)
def test_the_easy_ones_are_solved_again(name):
    row, result = (
        RESULTS[name],
        rulehide.solve(rulehide.read_instance(FOLDER / f"{name}.toml"), time_limit=None),
    )
    assert (result.status, result.cost, result.removed_bound) == (
        "optimal",
        float(row["cost"]),
        int(row["rows_removed"]),
    )
