"""`disclosed_weight`, on a problem worked by hand. The property tests cover it as the kind "other-papers"."""

import json

import pytest

import rulehide
from rulehide import InputError, Problem
from rulehide.base.choices import EXACT_SOLVERS
from rulehide.cli import main

# To hide {a, b} loses its three supersets. To hide {x, y} loses nothing.
BASKETS = ["abcd", "abcd", "xy", "xy", "x", "y", "acd", "bcd"]


def problem_of(weight):
    baskets, secrets = list(map(list, BASKETS)), ["{a, b}", "{x, y}"]
    return Problem(baskets, min_support=2, sensitive=secrets, remove="items", disclosed_weight=weight)


@pytest.mark.parametrize("solver", EXACT_SOLVERS)
@pytest.mark.parametrize(
    ("weight", "cost", "disclosed"), [(0, 0, ["{a, b}", "{x, y}"]), (2.5, 2.5, ["{a, b}"]), (3.5, 3, [])]
)
def test_a_secret_stays_exactly_where_that_is_cheaper(solver, weight, cost, disclosed, tmp_path):
    problem, proof = problem_of(weight), tmp_path / "proof"
    result = rulehide.solve(problem, solver=solver, certificate=proof)
    assert (result.status, result.cost, [one.text for one in result.disclosed]) == (
        "optimal",
        cost,
        disclosed,
    )
    assert all(text in str(result).splitlines()[0] for text in disclosed)
    assert rulehide.verify(problem, result, certificate=proof).optimality == "certified"


def test_the_weight_is_part_of_the_problem_and_can_be_taken_away_again(tmp_path):
    plain, priced = problem_of(None), problem_of(2.5)
    assert len({plain.sha256, priced.sha256, problem_of(0).sha256}) == 3
    assert plain.replace(disclosed_weight=2.5).sha256 == priced.sha256
    assert priced.replace(disclosed_weight=None).sha256 == plain.sha256
    assert not rulehide.evaluate(priced.replace(disclosed_weight=None), removed_items=[]).valid
    rulehide.write_instance(priced, tmp_path / "priced.toml")
    assert rulehide.read_instance(tmp_path / "priced.toml").sha256 == priced.sha256


def test_the_flag_lists_what_stays_and_fails_the_check(tmp_path, capsys):
    rulehide.write_instance(problem_of(None), path := tmp_path / "plain.toml")
    assert main(["solve", str(path), "--disclosed-weight", "1", "--json"]) == 0
    solution = json.loads(capsys.readouterr().out)
    assert (solution["cost"], [one["text"] for one in solution["disclosed"]]) == (1, ["{a, b}"])
    assert solution["metrics"]["hiding_failure"] == 0.5 and not solution["checks"][0]["passed"]


def test_a_published_method_is_not_credited_with_removing_nothing():
    result = rulehide.solve(problem_of(0.5), solver="bba")
    assert (result.status, result.cost, result.disclosed) == ("feasible", 3, [])


def test_it_is_refused_beside_hide_most_and_below_zero():
    with pytest.raises(InputError, match="Give only one"):
        rulehide.solve(problem_of(1), hide_most=True)
    with pytest.raises(InputError, match="disclosed_weight"):
        problem_of(-1)
