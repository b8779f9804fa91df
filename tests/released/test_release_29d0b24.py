"""What release 0.3.0 wrote, and a program written against it, still work. Never regenerate `v0.3/`."""

import json
from pathlib import Path

import pytest

import rulehide
from rulehide.experiments import audit
from tests.released.running import run_program

FILES = Path(__file__).parent / "v0.3"
NAMES = ["unbudgeted", "rates", "items", "rules"]


def stored(name):
    return json.loads((FILES / f"{name}.solution.json").read_text())


def verified(instance, name):
    problem = rulehide.read_instance(FILES / f"{instance}.toml")
    assert problem.sha256 == stored(name)["instance_sha256"]
    return rulehide.verify(problem, FILES / f"{name}.solution.json", certificate=FILES / f"{name}.cert")


@pytest.mark.parametrize("name", NAMES)
def test_its_solutions_and_certificates_verify(name):
    checked = verified(name, name)
    assert (checked.faults, checked.optimality) == ((), "certified")


@pytest.mark.parametrize("name", NAMES)
def test_its_optima_are_found_again(name):
    problem = rulehide.read_instance(FILES / f"{name}.toml")
    result = rulehide.solve(problem, time_limit=None, threads=1, advice=False)
    for key in ("status", "cost", "removed_bound"):
        assert getattr(result, key) == stored(name)[key], key
    assert (len(result.removed_rows) > problem.size / 4) == (name == "unbudgeted")


def test_the_certificate_of_a_point_of_its_frontier_verifies():
    checked = verified("rates", "point")
    assert (checked.faults, checked.notes) == (
        (),
        ("The proof covers only answers that remove at most 22 rows.",),
    )


def test_an_answer_that_empties_a_group_opens_and_breaks_the_limit_on_its_rate():
    checked = verified("emptied", "emptied")
    assert checked.cost == stored("emptied")["cost"] and not checked.within_limits
    assert all("has no rate, but a limit says: keep the rate of" in fault for fault in checked.faults)


def test_its_misses_cost_under_hide_longer_verifies_and_no_other_wrong_one_does(tmp_path):
    problem, document = rulehide.read_instance(FILES / "longer.toml"), stored("longer")
    checked = rulehide.verify(problem, FILES / "longer.solution.json")
    assert (checked.faults, document["metrics"]["misses_cost"], checked.metrics["misses_cost"]) == (
        (),
        3 / 7,
        3 / 4,
    )
    document["metrics"]["misses_cost"] = 3 / 8
    (tmp_path / "s.json").write_text(json.dumps(document))
    assert "misses_cost" in rulehide.verify(problem, tmp_path / "s.json").faults[0]


def test_its_benchmark_passes_the_audit_with_that_figure_and_its_own_wording_of_a_fault():
    report = audit(FILES / "longer-bench-artefact")
    assert (report.faults, report.runs) == ([], 4)


def test_its_program_runs(tmp_path):
    run_program(FILES / "program.py", folder=tmp_path)
