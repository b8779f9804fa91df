from html import escape

import rulehide
from rulehide.reports.frames import to_frame
from rulehide.reports.notebook import MOST_RULES, to_html
from tests.problems import paper_problem
from tests.reports.cases import HOSTILE, crowded_evaluation, hostile_result, paper_result


def test_a_result_has_a_row_for_each_changed_rule():
    result = paper_result()
    frame = to_frame(result)
    assert frame.equals(to_frame(result.evaluation))
    assert len(frame) == 2
    assert frame.iloc[0, :5].tolist() == ["hidden", "A1=1 & A3=1 -> C=0", 3, 1, 1.0]
    assert escape("A1=1 & A3=1 -> C=0") in to_html(result)


def test_no_answer_is_an_empty_frame_of_the_same_shape():
    infeasible = paper_result(max_removed=1)
    assert to_frame(infeasible).empty
    assert to_frame(infeasible).dtypes.equals(to_frame(paper_result()).dtypes)
    assert "INFEASIBLE" in to_html(infeasible)


def test_mined_rules_and_frontiers():
    rules = rulehide.mine(paper_problem())
    assert sorted(to_frame(rules)["support"]) == [2, 3, 4, 5]
    assert sorted(set(to_frame(rules)["lift"])) == [10 / 7, 10 / 3]
    assert [rule.support for rule in rulehide.mine(paper_problem(), predicts=0, uses=["A1"])] == [3]
    assert to_html(rules).count("<tr>") == 5
    assert "No rule" in to_html([])
    frontier = rulehide.frontier(paper_problem("A1=1 & A3=1 -> C=0"))
    assert to_frame(frontier)[["rows_removed", "cost"]].to_numpy().tolist() == [[2, 2], [3, 1]]
    assert to_html(frontier).count("<tr>") == 3


def test_values_stay_text_and_long_lists_are_cut():
    result = hostile_result()
    for page in (to_html(result), to_html(rulehide.mine(result.problem))):
        assert HOSTILE[0] not in page
        assert "&lt;script&gt;" in page
    evaluation = crowded_evaluation()
    assert f"and {len(evaluation.lost) + len(evaluation.ghost) - 2 * MOST_RULES} more" in to_html(evaluation)
