"""The damage to the table is always shown, with what would lessen it."""

import html
import re
from dataclasses import replace
from fractions import Fraction

import pytest

import rulehide
from rulehide.base.wording import for_python
from rulehide.problem.problem import Problem
from rulehide.problem.records import CertifiedBound, Remedy, SmallerRelease
from rulehide.reports.advice import remedy_sentence
from rulehide.reports.damage import damaged_columns, points
from rulehide.reports.html import report_html
from rulehide.reports.notebook import to_html
from rulehide.reports.summary import summarise
from rulehide.reports.terminal import frontier_report, report
from tests.problems import paper_problem, sheet_of
from tests.reports.cases import EVERY_REPORT, paper_result, skewed_evaluation


@pytest.mark.parametrize(
    ("size", "text"), [(0.05, "5"), (0.050001, "5.1"), (0.07, "7"), (1e-7, "0.01"), (0, "0")]
)
def test_drifts_are_rounded_up(size, text):
    assert points(size) == text


def test_columns_and_values_come_worst_first_with_their_class_rates():
    columns, left_out = damaged_columns(skewed_evaluation(), 1, 2)
    assert ([column.name for column in columns], left_out) == (["job", "y"], 1)
    worst = columns[0].values[0]
    assert (worst.change.value, worst.shares, worst.drift) == ("manual", "40% → 25%", "-15")
    assert worst.rates == [("yes", "25% → 50%", True)]
    assert columns[0].left_out == 1
    assert all("25% → 50%" in show(skewed_evaluation()) for show in (to_html, report_html))


def test_of_many_classes_those_that_moved_most_are_named():
    sheet = sheet_of("ac", ["p1", "p2", "p3", "p4", "p5", "p5", "p5", "p5"])
    problem = Problem(sheet, min_support=2, min_confidence=0.5, sensitive="a=p -> c=5")
    columns, _ = damaged_columns(rulehide.evaluate(problem, [5, 6, 7]), 9, 9)
    assert [column.name for column in columns] == ["c", "a"]
    assert columns[1].values[0].rates[0] == ("5", "50% → 20%", True)


def test_smaller_releases_are_offered_only_past_a_quarter_of_the_table():
    smaller = (SmallerRelease(2, 2),)
    large = replace(paper_result(), smaller_releases=smaller)
    assert all(re.search("--max-removed 2|max_removed=2", show(large)) for show in EVERY_REPORT)
    assert summarise(large).smaller_releases == [
        ("--max-removed 2", "removes 20% of the table, at a cost of 2")
    ]
    assert not summarise(replace(paper_result(max_removed=2), smaller_releases=smaller)).smaller_releases


@pytest.mark.parametrize(
    ("remedy", "sentence"),
    [
        (Remedy("max_removed", 1200, 1200), "--max-removed 1200 would do, and is proved the least."),
        (
            Remedy("max_removed", 3, None),
            "--max-removed must be at least 3. No value was shown to be enough.",
        ),
        (
            Remedy("max_drift", Fraction(1, 30), Fraction(1, 30)),
            "--max-drift 3.34% would do, and is proved the least, rounded up.",
        ),
        (
            Remedy("max_drift", Fraction(2, 30), 0.1),
            "--max-drift 10% would do, and it is proved that nothing below 6.66% would.",
        ),
    ],
)
def test_a_remedy_is_a_flag_that_stays_true_when_rounded(remedy, sentence):
    assert remedy_sentence(remedy) == sentence
    infeasible = replace(paper_result(max_removed=1), remedies=(remedy,))
    assert all(sentence in show(infeasible) for show in EVERY_REPORT if show is not to_html)
    assert for_python(sentence) in html.unescape(to_html(infeasible))


def test_a_certificate_that_falls_short_gives_its_bound_and_the_reason():
    result = replace(paper_result(), certified_bound=CertifiedBound(Fraction(0), "The time ran out."))
    for text in (show(result) for show in EVERY_REPORT):
        assert "Certified: no sanitization costs less than 0." in text
        assert "does not prove it optimal. The time ran out." in text


def test_verify_and_frontier_show_the_limits():
    problem = paper_problem("A1=0 -> C=1", max_drift=0.3)
    text = report(summarise(rulehide.evaluate(problem, [4, 5, 9])))
    assert "Every limit is met." in text
    assert "30 points" in text.partition("Limits")[2]
    text = frontier_report(rulehide.frontier(problem, solver="exhaustive"))
    assert "every point meets every limit" in text
    assert "30 points" in text.partition("Limits")[2]
