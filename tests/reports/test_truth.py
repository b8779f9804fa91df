"""What the reports say must be so."""

import math
import re
from dataclasses import replace
from fractions import Fraction

import pytest

import rulehide
from rulehide.problem.problem import Problem
from rulehide.problem.records import CertifiedBound
from rulehide.reports.changes import sections
from rulehide.reports.html import report_html
from rulehide.reports.plane import plane_of
from rulehide.reports.recipient import comes_back
from rulehide.reports.settings import python_for
from rulehide.reports.summary import summarise
from rulehide.reports.terminal import MOST_RULES, report
from rulehide.reports.text import percent
from tests.problems import paper_problem, random_problem, sheet_of
from tests.reports.cases import crowded_evaluation, paper_result


def random_evaluations(count):
    for seed in range(count):
        problem = random_problem(seed)
        yield rulehide.evaluate(problem, problem.table.row_numbers[seed % 2 :: 2 + seed % 3])


@pytest.mark.parametrize(
    ("part", "whole", "text"),
    [
        (2, 3, "66.6%"),
        (1, 1, "100%"),
        (0, 5, "0%"),
        (0, 0, "-"),
        (39999, 100000, "39.9%"),
        (1, 30, "3.33%"),
        (1, 10**7, "0.00001%"),
    ],
)
def test_shares_are_rounded_down(part, whole, text):
    assert percent(part, whole) == text


def test_a_hidden_rule_comes_back_at_the_count_and_share_stated():
    checked = 0
    for evaluation in random_evaluations(150):
        for change in (change for change in evaluation.hidden if change.after.support):
            count, share = re.search(r"of (\d+) rows? \(([\d.]+)%", comes_back(change, evaluation)).groups()
            needed = math.ceil(Fraction(share) / 100 * evaluation.rows_released)
            assert int(count) == needed == change.after.support
            checked += 1
    assert checked > 30


def test_every_mark_lies_on_its_side_of_the_thresholds():
    for evaluation in [*random_evaluations(60), crowded_evaluation()]:
        plane = plane_of(evaluation, sections(evaluation))

        def interesting(point, plane=plane):
            return point[0] >= plane.support_lines[0][0] and point[1] <= plane.confidence_line[0]

        for move in plane.moves:
            assert all(
                plane.x.start <= x <= plane.x.end and plane.y.end <= y <= plane.y.start
                for x, y in (move.start, move.end)
            )
            assert interesting(move.start) or move.kind not in ("lost", "preserved")
            assert interesting(move.end) or move.kind not in ("ghost", "preserved")
        assert report_html(evaluation).count('class="move ') == len(plane.moves)


def test_the_python_in_a_report_states_the_same_problem():
    for problem in map(random_problem, range(60)):
        names = {"table": problem.table.sheet}
        exec(python_for(problem, None).rpartition("\n")[0], names)
        assert names["problem"].sha256 == problem.sha256


def test_nothing_unproved_is_called_proved():
    result = replace(
        paper_result(),
        status="feasible",
        stop_reason="interrupted",
        exact_bound=Fraction(0),
        certified_bound=CertifiedBound(Fraction(0)),
    )
    text = report(summarise(result))
    assert "Proved" not in text
    assert all(part in text for part in ("between 0 and 1", "does not prove it optimal", "interrupted"))
    assert "Not proved: that none at this cost" in report(summarise(replace(paper_result(), removed_bound=2)))


def test_a_leak_is_marked_and_a_rule_hidden_by_confidence_says_so():
    rows = ["aax", "aax", "abx", "abx", "abx", "abx", "aby", "aby", "bay"]
    problem = Problem(
        sheet_of("pqc", rows), min_support=2, min_confidence=0.7, sensitive="p=a -> c=x", hide_by="either"
    )
    text = report(summarise(rulehide.evaluate(problem, [3, 4])))
    assert "comes back at a support of 4 rows (57.1% of the release) and a confidence of 66.6%" in text
    assert re.search(r"p=a & q=a -> c=x\n +leak: surfaced when its parent fell: p=a -> c=x", text)
    assert "Warning: 1 leak" in text


def test_a_share_of_the_original_table_is_warned_about():
    problem = paper_problem("A3=0 -> C=1", min_support=0.5, support_of="original")
    assert "at 50% of the release finds 1 hidden rule" in report(
        summarise(rulehide.evaluate(problem, [1, 2, 5]))
    )
    assert "of the release finds" not in report(summarise(rulehide.evaluate(problem, [5])))


def test_long_lists_are_cut_with_a_count():
    evaluation = crowded_evaluation()
    text = report(summarise(evaluation))
    assert f"... and {len(evaluation.lost) - MOST_RULES} more" in text
    assert len(text.splitlines()) < 100
