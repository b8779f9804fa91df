"""`verify` vouches for the whole solution file."""

import json
import re
from copy import deepcopy
from dataclasses import replace

import pytest

import rulehide
from rulehide.files.solution import solution_json, stored_solution
from rulehide.goals.claims import GIVEN, NEED_PROOF, UNCHECKED
from tests.conftest import ROOT
from tests.problems import paper_problem

RULE = "A1=1 & A3=1 -> C=0"
LISTED = (*GIVEN, *NEED_PROOF, *UNCHECKED)


@pytest.fixture(scope="module")
def solved():
    """An optimum of cost 2, with a hidden, a lost and a ghost rule."""
    problem = paper_problem(RULE, scope="supporting", bins={"A2": [0]})
    result = rulehide.solve(problem, threads=1)
    assert result.cost == 2 and result.lost and result.ghost
    return result, json.loads(json.dumps(solution_json(result)))


def faults(result, document):
    return " ".join(rulehide.verify(result.problem, stored_solution(document)).faults)


def forgeries(value):
    """Each way to change one thing in a value, at any depth."""
    if isinstance(value, dict):
        yield {**value, "invented": 1}
        for key in value:
            yield from ({**value, key: forged} for forged in forgeries(value[key]))
    elif isinstance(value, list):
        yield [*value, value[0] if value else {"text": RULE}]
        for at in range(len(value)):
            yield value[:at] + value[at + 1 :]
            yield from ([*value[:at], forged, *value[at + 1 :]] for forged in forgeries(value[at]))
    else:
        yield value + 0.001 if isinstance(value, int | float) else f"not {value}"


def test_every_key_is_compared_at_every_depth_or_else_listed(solved):
    result, document = solved
    assert faults(result, document) == ""
    compared = document.keys() - set(LISTED)
    assert compared >= {"cost", "drift", "metrics", "rows", "rows_released", "leaks", "hidden", "disclosed"}
    for key in compared - {"cost", "checks"}:
        for forged in forgeries(document[key]):
            assert key in faults(result, {**document, key: forged}), (key, forged)
    assert "cost is 3" in faults(result, {**document, "cost": 3})


def test_the_checks_are_compared_but_not_their_wording(solved):
    result, document = solved
    checks = document["checks"]
    for at, check in enumerate(checks):
        for change in ({"passed": not check["passed"]}, {"name": "other"}, {"text": "All is well."}):
            forged = [*checks[:at], check | change, *checks[at + 1 :]]
            is_claim = "name" in change or ("passed" in change and check["name"] != "file")
            assert ("checks" in faults(result, {**document, "checks": forged})) == is_claim, forged
    assert "checks" in faults(result, {**document, "checks": checks[:-1]})


def test_the_manual_names_exactly_the_keys_that_are_not_recomputed(solved):
    table = (ROOT / "docs/commands.md").read_text().split("| Keys | Check |")[1].split("\n\n")[0]
    rows = [tuple(re.findall(r"`(\w+)`", line.split("|")[1])) for line in table.splitlines()[2:]]
    assert rows == [GIVEN, NEED_PROOF, UNCHECKED]
    assert set(LISTED) - solved[1].keys() == {"budget", "proved", "rejected"}  # Only some have these.


def test_absent_keys_and_the_order_of_rules_claim_nothing(solved):
    result, document = solved
    for key in document.keys() - {"status", "removed_rows"}:
        assert faults(result, {name: value for name, value in document.items() if name != key}) == ""
    older = deepcopy(document)
    del older["hidden"][0]["share_after"], older["metrics"]["dissimilarity"]
    assert faults(result, older) == ""
    two = rulehide.solve(paper_problem([RULE, "A1=0 -> C=1"]), threads=1)
    assert rulehide.verify(two.problem.replace(sensitive=two.problem.sensitive[::-1]), two).valid


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ({"bins": {}}, "bins.A2"),
        ({"lost": "none"}, "lost"),
        ({"certified_bound": 3}, "certified_bound"),
        ({"certified_bound": "infeasible"}, "certified_bound"),
        ({"certified_bound": 2, "cost_bound": 1, "status": "feasible"}, "certified_bound"),
        ({"status": "feasible"}, "status"),
        ({"status": "infeasible"}, "status"),
        ({"cost_bound": 3}, "cost_bound"),
        ({"removed_bound": 9}, "removed_bound"),
        ({"budget": 1}, "budget"),
        ({"max_cost": 1}, "max_cost"),
        ({"proved": True, "removed_bound": 1}, "proved"),
        ({"conflict": ["anything"]}, "conflict"),
        ({"smaller_releases": [{"rows_removed": 1, "cost": 0}]}, "smaller_releases"),
    ],
)
def test_a_file_that_contradicts_itself_is_rejected(solved, edit, named):
    result, document = solved
    assert named in faults(result, document | edit)


def test_a_result_is_checked_as_its_file_is(solved):
    result = solved[0]
    forged = replace(result, evaluation=replace(result.evaluation, rows_released=9))
    assert "rows_released is 9" in " ".join(rulehide.verify(result.problem, forged).faults)


def test_a_file_without_an_answer_is_compared_too(run, folder):
    stored = run("solve paper.toml --json --max-removed 1").json
    for edit, code in [({}, 0), ({"rows": 11}, 5), ({"cost": 0}, 5), ({"cost_bound": 1}, 5)]:
        (folder / "s.json").write_text(json.dumps(stored | edit))
        assert run("verify paper.toml s.json --max-removed 1 --exhaustive").code == code, edit


@pytest.mark.parametrize(
    ("status", "bound", "certified", "named"),
    [
        ("optimal", 2, 2, "certified_bound"),
        ("optimal", 2, None, "status"),
        ("feasible", 1, 1, None),
        ("feasible", 1, None, None),
    ],
)
def test_a_certificate_must_prove_what_is_claimed_of_it(run, folder, status, bound, certified, named):
    digest = run("solve paper.toml --json --certificate proves-1.cert").json["instance_sha256"]
    costs_2 = run("solve paper.toml --json --scope supporting").json
    claims = {"instance_sha256": digest, "status": status, "cost_bound": bound, "certified_bound": certified}
    (folder / "s.json").write_text(json.dumps(costs_2 | claims))
    ran = run("verify paper.toml s.json --certificate proves-1.cert --json")
    assert (ran.code, ran.json["certified"]) == (5 if named else 0, False)
    assert not named or named in ran.json["faults"][0]
    notes = run("verify paper.toml s.json --json").json["notes"]
    assert any("not confirmed" in note for note in notes) == (certified is not None)


def test_a_subset_given_as_a_table_can_be_confirmed(run):
    run("solve paper.toml --output out.csv --certificate proof.cert")
    assert run("verify paper.toml --released out.csv --certificate proof.cert --json").json["certified"]
