"""Every shipped solution verifies, and its certificate proves what instances/README.md says."""

import pytest

import rulehide
from rulehide.formats.solution import read_solution
from tests.conftest import ROOT

INSTANCES = sorted(path for path in ROOT.glob("instances/*/*.toml") if path.parent.name != "studies")
ONLY_BOUNDED = {
    "dense-chess-s20-c80-k3-any",
    "dense-chess-s20-c80-k3-supporting",
    "dense-voting-s20-c90-k3-any",
}


@pytest.mark.parametrize("path", INSTANCES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_solution_and_certificate(request, path):
    needs_uci = path.parent.name in ("bench", "credit")
    problem = rulehide.read_instance(
        path, data_dir=request.getfixturevalue("shared") / "data/uci" if needs_uci else None
    )
    stored = read_solution(path.with_suffix(".solution.json"))
    checked = rulehide.verify(problem, stored, certificate=path.with_suffix(".cert"))
    assert checked.valid and stored.instance_sha256 == problem.sha256
    assert (checked.optimality == "certified") == (path.stem not in ONLY_BOUNDED)
    assert checked.certified_bound.bound > 0 or stored.cost == 0
    if path.stem not in ONLY_BOUNDED:
        result = rulehide.solve(problem)
        assert (result.status, result.cost, result.removed_bound) == (
            "optimal",
            stored.cost,
            len(stored.removed_rows),
        )
