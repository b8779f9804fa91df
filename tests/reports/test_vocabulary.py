"""Reports speak of itemsets, transactions and items where that is what they are."""

import re

import pytest

import rulehide
from rulehide.reports.html import report_html
from rulehide.reports.notebook import to_html
from rulehide.reports.summary import summarise
from rulehide.reports.terminal import frontier_report, report
from tests.problems import basket_problem, class_rules_problem
from tests.reports.cases import EVERY_REPORT, SHOP, shop_evaluation


def words_of(text):
    without_code = re.sub(r"(?s)<(style|pre)>.*?</\1>", "", text)
    return set(re.findall(r"[a-z]+", re.sub(r"<[^>]*>", " ", without_code).lower()))


@pytest.mark.parametrize("remove", ["rows", "items"])
def test_itemsets_are_not_called_rules_nor_transactions_rows(remove):
    evaluation = shop_evaluation(remove=remove)
    result = rulehide.Result(evaluation.problem, "optimal", "completed", evaluation, 0, 0, {"name": "x"}, {})
    frontier = rulehide.Frontier(evaluation.problem, [result], True, "completed")
    texts = [show(outcome) for show in EVERY_REPORT for outcome in (evaluation, result)]
    for text in (*texts, frontier_report(frontier), str(frontier), to_html(frontier)):
        assert not words_of(text) & {"rule", "rules", "row", "rows", "general", "confidence", "class"}
    assert all(f"Unavoidable: 1 of {len(evaluation.lost)} lost itemsets" in text for text in texts)
    assert all(("often costs less: try" in text) == (remove == "rows") for text in texts)
    assert frontier.to_frame()[f"{remove}_removed"].tolist() == [2]
    assert result.to_frame()[["itemset", "unavoidable"]].iloc[-1].tolist() == ["{beer, milk, nappies}", True]


def test_each_items_loss_and_the_scope_of_rules():
    text = report(summarise(shop_evaluation(sensitive="{beer} => {nappies}", min_confidence=0.6)))
    assert "Removed: 2 of 13 items (15.3%), from 2 of 6 transactions." in text
    assert "beer: from 2 of its 4 transactions" in text
    assert "may lose only items of the sensitive rules" in text
    assert "Scope" not in report(summarise(shop_evaluation()))


def test_only_general_rules_are_called_general():
    for seed in range(15):
        for problem in (basket_problem(seed), class_rules_problem(seed)):
            evaluation = rulehide.evaluate(problem, problem.table.row_numbers[::3])
            assert not any("general" in words_of(show(evaluation)) for show in EVERY_REPORT)


@pytest.mark.parametrize("settings", [{}, {"min_confidence": 0.6}])
def test_rows_of_a_mined_frame_can_be_hidden(settings):
    mined = rulehide.mine(SHOP, min_support=2, **settings)
    problem = rulehide.Problem(SHOP, min_support=2, sensitive=mined.to_frame(), **settings)
    assert [pattern.text for pattern in problem.sensitive] == [pattern.text for pattern in mined]
    assert ("confidence" in to_html(mined)) == ("consequent" in mined.to_frame()) == bool(settings)


def test_thousands_of_items_and_losses_stay_short():
    baskets = [[*"abcdefghijkl", f"rare {at}"] for at in range(2)] + [[f"item {at}"] for at in range(3000)]
    evaluation = rulehide.evaluate(rulehide.Problem(baskets, min_support=2, sensitive="{a, b}"), [1])
    assert len(evaluation.lost) == 2**12 - 2
    assert len(report(summarise(evaluation)).splitlines()) < 60
    assert len(to_html(evaluation)) < 30_000
    assert "2,094 more" in report_html(evaluation)
