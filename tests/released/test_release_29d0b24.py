"""What release 0.3.0 wrote, and a program written against it, still work. Never regenerate `v0.3/`."""

import json
from pathlib import Path

import pytest

import rulehide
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


def test_its_program_runs(tmp_path):
    run_program(FILES / "program.py", folder=tmp_path)
