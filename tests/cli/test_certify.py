import json

import pytest

from tests.cli.conftest import folder, run  # noqa: F401

CERTIFY = "certify paper.toml solution.json --certificate proof.cert"
VERIFY = "verify paper.toml solution.json --certificate proof.cert"


@pytest.fixture
def command(run):  # noqa: F811
    assert run("solve paper.toml --solution solution.json").code == 0
    return run


def test_a_stored_optimum_is_certified_and_verified(command):
    ran = command(CERTIFY)
    assert (ran.code, ran.out.splitlines()[0]) == (0, "Certified optimal: no sanitization costs less than 1.")
    ran = command(f"{VERIFY} --json")
    assert (ran.code, ran.json["certified"], ran.json["optimality"]) == (0, True, "certified")


def test_infeasibility_is_certified(command):
    assert command("solve paper.toml --max-removed 1 --solution solution.json").code == 3
    ran = command(f"{CERTIFY} --max-removed 1 --json")
    assert (ran.code, ran.json["certified"], ran.json["infeasible"]) == (0, True, True)
    assert command(f"{VERIFY} --max-removed 1 --json").json["certified"]


def test_a_worse_answer_gets_only_the_true_bound(command, tmp_path):
    assert command("solve paper.toml --solver tr-a-removal --solution solution.json").code == 0
    assert json.loads((tmp_path / "solution.json").read_text())["cost"] > 1
    ran = command(f"{CERTIFY} --json")
    assert (ran.code, ran.json["certified"], ran.json["certified_bound"]) == (4, False, 1)
    assert not command(f"{VERIFY} --json").json["certified"]


def test_a_proof_of_another_problem_is_rejected(command):
    assert command("solve paper.toml --scope supporting --certificate proof.cert").code == 0
    assert command(VERIFY).code == 5


def test_a_damaged_proof_is_bad_input(command, tmp_path):
    (tmp_path / "proof.cert").write_text("not a proof at all")
    ran = command(VERIFY)
    assert ran.code == 2
    assert "proof.cert is not a usable certificate" in ran.err


def test_nothing_is_written_for_a_mismatched_solution_or_over_an_input(command, tmp_path):
    assert command(f"{CERTIFY} --scope supporting").code == 2
    assert not (tmp_path / "proof.cert").exists()
    assert command("certify paper.toml solution.json --certificate solution.json").code == 2
