import json

import pytest

from tests.problems import PAPER_CSV


def test_a_solution_passes_and_says_how_far_optimality_was_checked(run):
    solved = run("solve paper.toml --solution s.json --certificate proof.json")
    assert "Certified: no sanitization costs less than 1" in solved.out
    for flag, optimality in [
        ("", "unchecked"),
        ("--exhaustive", "exhaustive"),
        ("--certificate proof.json", "certified"),
    ]:
        ran = run(f"verify paper.toml --json s.json {flag}")
        assert (ran.code, ran.json["valid"], ran.json["cost"]) == (0, True, 1)
        assert (ran.json["optimality"], ran.json["certified"]) == (optimality, optimality == "certified")


def test_a_wrong_cost_or_another_problem_is_rejected(run, folder):
    solution = run("solve paper.toml --json --solution s.json").json
    assert run("verify paper.toml s.json --min-confidence 0.8").code == 5
    (folder / "s.json").write_text(json.dumps({**solution, "cost": 0, "cost_bound": 0}))
    ran = run("verify paper.toml s.json --report r.html")
    assert ran.code == 5
    assert ran.out.startswith("REJECTED")
    assert "rejected" in (folder / "r.html").read_text()


def test_a_damaged_certificate_is_bad_input_and_a_foreign_one_is_rejected(run, folder):
    run("solve paper.toml --solution s.json")
    run("solve paper.toml --scope supporting --certificate other.json")
    ran = run("verify paper.toml s.json --certificate other.json --json")
    assert (ran.code, ran.json["certified"]) == (5, False)
    (folder / "other.json").write_text("{")
    assert run("verify paper.toml s.json --certificate other.json").code == 2


def test_infeasibility_can_be_certified_and_a_false_claim_of_it_is_rejected(run, folder):
    stored = run("solve paper.toml --json --max-removed 1 --solution s.json --certificate proof.json").json
    ran = run("verify paper.toml s.json --max-removed 1 --certificate proof.json --json")
    assert (ran.code, ran.json["certified"]) == (0, True)
    assert run("verify paper.toml s.json --max-removed 1 --exhaustive").out.startswith(
        "CONFIRMED  No sanitization"
    )
    feasible = run("solve paper.toml --json").json["instance_sha256"]
    (folder / "s.json").write_text(json.dumps({**stored, "instance_sha256": feasible}))
    assert run("verify paper.toml s.json --exhaustive").code == 5


def test_removed_rows_are_scored(run, folder):
    (folder / "rows.txt").write_text("8\n")
    ran = run("verify paper.toml --removed rows.txt --json")
    assert (ran.code, ran.json["valid"], ran.json["certified"]) == (5, False, False)
    assert [rule["text"] for rule in ran.json["ghost"]] == ["A1=1 & A2=0 -> C=0"]
    assert "Disclosed (1)" in run("verify paper.toml --removed rows.txt").out


def test_optimality_of_another_methods_rows_can_be_checked(run, folder):
    best = run("solve paper.toml --json").json["removed_rows"]
    for rows, optimality in [(best, "exhaustive"), ([1, 3], "unchecked")]:
        (folder / "rows.txt").write_text(" ".join(map(str, rows)))
        ran = run("verify paper.toml --removed rows.txt --exhaustive --json")
        assert (ran.json["optimality"], ran.code) == (optimality, 0 if rows is best else 5)


def test_a_released_table_is_scored_even_when_edited(run, folder):
    run("solve paper.toml --output out.csv")
    assert run("verify paper.toml --released out.csv").out.startswith("VALID")
    (folder / "out.csv").write_text(PAPER_CSV.replace("1,0,1,0", "0,0,1,0"))
    answer = run("verify paper.toml --released out.csv --json").json
    assert (answer["is_subset"], answer["disclosed"]) == (False, [])


@pytest.mark.parametrize(
    ("flags", "verdict", "code"),
    [
        ("1", "confirmed", 0),
        ("2", "refuted", 5),
        ("0", "unattainable", 5),
        ("1 --max-removed 1", "unattainable", 5),
        ("1 --solver tr-a-removal --hide 'A1=1 & A3=1 -> C=0' --scope supporting", "undecided", 4),
    ],
)
def test_claims(run, flags, verdict, code):
    ran = run(f"verify paper.toml --json --claim-cost {flags}")
    assert (ran.json["verdict"], ran.code) == (verdict, code)
    assert run(f"verify paper.toml --claim-cost {flags}").out.startswith(verdict.upper())


def test_a_refutation_comes_with_a_cheaper_solution(run):
    run("verify paper.toml --claim-cost 2 --solution cheaper.json")
    answer = run("verify paper.toml cheaper.json --json").json
    assert (answer["valid"], answer["cost"]) == (True, 1)


def test_a_proof_under_a_tighter_budget_does_not_certify_the_optimum(run, folder):
    run("solve paper.toml --max-removed 2 --certificate proof.json")
    (folder / "point.json").write_text(json.dumps(run("frontier paper.toml --json").json["points"][0]))
    answer = run("verify paper.toml point.json --certificate proof.json --json").json
    assert (answer["cost"], answer["certified"]) == (2, False)
    assert "at most 2 rows" in run("verify paper.toml point.json --exhaustive").out
