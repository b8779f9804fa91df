"""A threshold for each pattern, the draw of `hide_among`, and the check `crowd`."""

import json
import random
from collections import Counter
from fractions import Fraction
from itertools import combinations

import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InternalError
from rulehide.checker import Rejected, check_certificate
from rulehide.checker.peers import check_crowds
from rulehide.cli import main
from rulehide.problem.crowds import shape_of
from tests.brute import Definitions
from tests.problems import KINDS, PAPER_CSV
from tests.search.seeds import every_kind, seeds

SECRETS = ["{a, b}", "{c, d}"]


def pairs_with(supports, seed=0):
    """The secrets have a support of 120, and other pairs have these. Each pair has items of its own."""
    baskets = [["a", "b"]] * 120 + [["c", "d"]] * 120 + [[f"shop{seed}"]]
    return baskets + [[f"x{at}", f"y{at}"] for at, support in enumerate(supports) for _ in range(support)]


def drawn(supports, seed=0, **settings):
    settings = {"min_support": 100, "sensitive": SECRETS, "hide_among": 3} | settings
    problem = rulehide.Problem(pairs_with(supports, seed), **settings)
    return [problem.hiding_count(rule, problem.table.rows) - 1 for rule in problem.sensitive]


def check_of(evaluation):
    return next(check for check in evaluation.checks if check.name == "crowd")


def with_crowds(kind, seed):
    problem = KINDS[kind](seed, rows=14 + seed % 12)
    hide_by = "both" if problem.hide_by == "confidence" else problem.hide_by
    support = random.Random(seed).choice([3, 4, 6, 0.3, 0.45])
    settings = {"thresholds": None, "hide_below": None, "may_empty": False, "hide_among": 1 + seed % 3}
    return problem.replace(**settings, hide_by=hide_by, min_support=support)


@every_kind
@pytest.mark.parametrize("at_once", [250_000, 0])
def test_each_secret_ends_among_its_peers_by_the_definition(kind, at_once, monkeypatch):
    monkeypatch.setattr("rulehide.mining.peers.ITEMSETS_AT_ONCE", at_once)
    for seed in seeds(8):
        problem = with_crowds(kind, seed)
        definitions, rows = Definitions(problem), problem.table.rows
        shapes = Counter((len(rule.body), rule.head) for rule in definitions.sensitive)
        for rule in problem.sensitive:
            wanted = problem.hide_among * shapes[len(rule.body), rule.head]
            peers = definitions.peer_supports(rule, definitions.everything)[:wanted]
            assert problem.crowds[shape_of(rule)] == (wanted, tuple(peers)), seed
            assert bool(peers) == (rule in definitions.drawn), seed
            for amount in definitions.drawn.get(rule, ()):
                most = definitions.threshold(amount, definitions.everything) - 1
                assert peers[-1] <= most <= peers[0], seed
                for kept in range(1, rows + 1) if problem.support_threshold.is_share else ():
                    assert definitions.threshold(amount, 2**kept - 1) - 1 == most * kept // rows, seed
        # The verifier and the checker count the peers again, and would raise.
        rulehide.evaluate(problem, [])
        check_crowds(problem, Deadline())


@every_kind
def test_the_check_follows_the_definition(kind, monkeypatch):
    monkeypatch.setattr("rulehide.reports.checks.LEAST_CROWD", 2)
    verdicts = set()
    for seed in seeds(30):
        problem, rng = with_crowds(kind, seed).replace(hide_among=None), random.Random(seed)
        definitions = Definitions(problem)
        removable = definitions.removable()
        removed = rng.sample(removable, len(removable) // 2)
        evaluation, kept = (
            rulehide.evaluate(problem, definitions.numbered(removed)),
            definitions.kept(removed),
        )
        stands_out = any(
            sum(peer >= one.after.support for peer in definitions.peer_supports(one.rule, kept)) < 2
            for one in evaluation.hidden
            if one.after.support < definitions.threshold(problem.min_support, kept)
        )
        assert check_of(evaluation).passed != stands_out, seed
        verdicts.add(stands_out)
    assert verdicts == {True, False}


def test_the_draw_is_spread_over_the_crowd_and_does_not_tie_with_peers():
    peers = [95, 85, 75, 65, 55, 45]
    draws = [support for seed in range(40) for support in drawn([*peers, 5], seed)]
    assert 45 <= min(draws) < 55 and 85 < max(draws) <= 95
    assert sum(support in peers for support in draws) < len(draws) / 4


def test_one_row_under_the_threshold_is_avoided_unless_most_peers_are_there():
    assert {s for seed in range(10) for s in drawn([99, 99, 99, 98, 98, 97], seed)} == {97, 98}
    assert 99 in {s for seed in range(10) for s in drawn([99, 99, 99, 99, 98, 97], seed)}


def test_the_draw_depends_on_the_data_and_the_patterns_alone():
    """Stored solutions rely on these very numbers."""
    peers, settings = [95, 85, 75, 65, 55, 45], {"min_support": 100, "hide_among": 3}
    assert drawn(peers) == [54, 81]
    assert drawn(peers, remove="items", lost_weight=2, max_drift=0.5, max_removed=200) == drawn(peers)
    shuffled = [basket[::-1] for basket in pairs_with(peers)[::-1]]
    problem = rulehide.Problem(shuffled, sensitive=["{d, c}", "{b, a}"], **settings)
    assert [problem.hiding_count(rule, 1) - 1 for rule in problem.sensitive] == drawn(peers)[::-1]


def test_a_given_threshold_and_a_drawn_one_both_hold():
    peers = [95, 85, 75, 65, 55, 45]
    assert drawn(peers, thresholds={"{a, b}": 10, "{c, d}": 100}) == [9, drawn(peers)[1]]
    assert drawn(peers, hide_below=10) == [9, 9]
    assert drawn(peers, hide_among="none", hide_below=10, thresholds={"{a, b}": 50}) == [49, 9]


def test_with_too_few_peers_it_uses_those_and_the_check_fails():
    problem = rulehide.Problem(pairs_with([70]), min_support=100, sensitive=SECRETS, hide_among=3)
    result = rulehide.solve(problem)
    assert [(one.after.support, one.threshold) for one in result.hidden] == [(70, 71)] * 2
    assert not check_of(result).passed and "has 1 for" in check_of(result).text
    assert drawn([]) == [99, 99]


def test_the_check_fails_by_default_and_its_advice_passes():
    baskets = [*pairs_with(range(60, 90)), *[["a"], ["b"], ["c"], ["d"]] * 20]
    problem = rulehide.Problem(baskets, min_support=100, sensitive=SECRETS)
    result = rulehide.solve(problem)
    assert "stands out, 1 transaction under the threshold, with no other" in check_of(result).text
    assert "crowd" in result.advice.passes and "--hide-among" in result.advice.flags
    again = rulehide.solve(problem.replace(**result.advice.settings), **result.advice.options)
    assert check_of(again).passed and len(again.removed_rows) == result.advice.removed
    assert check_of(rulehide.solve(problem.replace(hide_below=81), advice=False)).passed
    assert not check_of(rulehide.solve(problem.replace(hide_below=82), advice=False)).passed


def test_advice_draws_no_crowds_for_more_similar_patterns_than_it_would_hide(monkeypatch):
    drawn_for, draw = [], rulehide.problem.problem.drawn_thresholds

    def counting(table, sensitive, *others):
        drawn_for.append(len(sensitive))
        return draw(table, sensitive, *others)

    monkeypatch.setattr("rulehide.problem.problem.drawn_thresholds", counting)
    monkeypatch.setattr("rulehide.advice.search.MOST_SIMILAR", 1)
    problem = rulehide.Problem(pairs_with(range(60, 90)), min_support=100, sensitive=SECRETS, remove="items")
    result = rulehide.solve(problem)
    assert result.proxies and set(drawn_for) == {len(SECRETS)}


def test_a_secret_that_fell_far_is_named_though_the_check_passes():
    problem = rulehide.Problem(pairs_with(range(60, 90)), min_support=100, sensitive=SECRETS)
    checks = [check_of(rulehide.solve(problem.replace(hide_below=n), advice=False)) for n in (80, 70)]
    assert [(check.passed, "low lift" in check.text) for check in checks] == [
        (True, False),
        (True, True),
    ]


@pytest.mark.parametrize(
    "supports", [(95, 85, 65), (95, 85, 76), (95, 85), (96, 85, 75), (95, 95, 85), (9, 9, 9)]
)
def test_the_verifier_and_the_checker_refuse_a_draw_from_other_peers(tmp_path, monkeypatch, supports):
    def stated():
        return rulehide.Problem(
            pairs_with([95, 85, 75, 65, 30, 20, 10]), min_support=100, sensitive="{a, b}", hide_among=3
        )

    problem = stated()
    result = rulehide.solve(problem, certificate=tmp_path / "proof", advice=False)
    assert rulehide.verify(problem, result, certificate=tmp_path / "proof").optimality == "certified"
    monkeypatch.setattr("rulehide.mining.peers.PeerSearch.highest_supports", lambda *_: supports)
    wrong = stated()
    wrong.sha256 = problem.sha256
    with pytest.raises(InternalError, match="peers"):
        rulehide.evaluate(wrong, [])
    with pytest.raises(Rejected, match="peers"):
        check_certificate(wrong, tmp_path / "proof")


def test_a_long_secret_in_dense_data_gets_its_peers_or_a_refusal(monkeypatch):
    monkeypatch.setattr("rulehide.mining.peers.ITEMSETS_AT_ONCE", 100)
    monkeypatch.setattr("rulehide.mining.peers.MAX_ITEMSETS", 500)
    with pytest.raises(rulehide.InputError, match="which is the limit"):
        rulehide.Problem([list("abcdefghijklmn")] * 5, min_support=3, sensitive=set("abcde"), hide_among=2)


NESTED = [list("abc")] * 8 + [list("abd")] * 4 + [list(pair) for pair in combinations("abcd", 2)]


@pytest.mark.parametrize(
    "solver", ["auto", "cbc", "local-search", "bba", "max-min", "max-accuracy", "tr-s-removal"]
)
def test_a_superset_keeps_a_threshold_that_is_lower_than_its_subset_s(solver):
    problem = rulehide.Problem(
        NESTED, min_support=11, sensitive={"{a, b}": 11, "{a, b, c}": 3}, remove="items"
    )
    result = rulehide.solve(problem, solver=solver, advice=False, time_limit=2)
    assert [(one.threshold, one.after.support < one.threshold) for one in result.hidden] == [
        (11, True),
        (3, True),
    ]


def test_flags_add_to_the_thresholds_of_a_file_and_a_false_threshold_is_caught(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    problem = rulehide.Problem(NESTED, min_support=8, thresholds={"{a, b}": 7, "{a, c}": "25%"})
    rulehide.write_instance(problem, "i.toml")
    assert rulehide.read_instance("i.toml").sha256 == problem.sha256
    flags = ["i.toml", "--threshold", "{a, b}", "6", "--threshold", "{b, c}", "2"]
    assert main(["solve", *flags, "--solution", "s.json", "--no-advice"]) == 0
    assert "its own threshold is 6" in capsys.readouterr().out
    solution = json.loads((tmp_path / "s.json").read_text())
    share = -(-solution["rows_released"] * Fraction(1, 4) // 1)
    assert {one["text"]: one["threshold"] for one in solution["hidden"]} == {
        "{a, b}": 6,
        "{a, c}": share,
        "{b, c}": 2,
    }
    assert main(["verify", flags[0], "s.json", *flags[1:]]) == 0
    solution["hidden"][0]["threshold"] += 1
    (tmp_path / "s.json").write_text(json.dumps(solution))
    assert main(["verify", flags[0], "s.json", *flags[1:]]) == 5


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"thresholds": {"{a, b}": 9}}, r"threshold of \{a, b\} \(9 rows\) is above min_support"),
        ({"thresholds": {"{a, b}": 0}}, "must be above 0"),
        ({"thresholds": {"{a, b}": 3, "{b, a}": 4}}, "two thresholds"),
        ({"thresholds": {"{a, b}": 3}, "sensitive": {"{a, b}": 4}}, "two thresholds"),
        ({"thresholds": ["{a, b}"]}, "must map"),
        ({"thresholds": {"{a} => {b}": 3}, "min_confidence": 0.5, "hide_by": "confidence"}, "does not apply"),
        ({"hide_among": 0}, "at least 1"),
        ({"hide_among": 10**30}, "at most 10,000"),
        ({"hide_among": 2.5}, "whole number"),
    ],
)
def test_bad_thresholds_name_the_cause(settings, cause):
    with pytest.raises(rulehide.InputError, match=cause):
        rulehide.Problem(NESTED, min_support=8, **settings)


def test_init_hides_in_a_crowd_and_other_ways_to_hide_still_work(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(PAPER_CSV)
    assert main(["init", "t.csv", "-o", "i.toml"]) == 0
    assert rulehide.read_instance("i.toml").hide_among == 10
    rule = "A3=0 -> C=1"
    assert main(["solve", "i.toml", "--hide", rule, "--hide-by", "confidence", "--no-advice"]) == 0
    assert rulehide.read_instance("i.toml", hide_among="none").hide_among is None
    capsys.readouterr()
    assert main(["reconstruct", "i.toml", "--threshold", rule, "1", "--rules", "general"]) == 0
    said = capsys.readouterr()
    assert "does not use thresholds, hide_among" in said.err and rule in said.out
