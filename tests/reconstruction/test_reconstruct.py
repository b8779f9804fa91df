import pandas as pd
import pytest

from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, Stopped
from rulehide.problem.problem import Problem
from rulehide.reconstruction.run import METHODS, reconstruct
from rulehide.reconstruction.sources import learn_rules
from tests.reconstruction.tables import frame, parse, rows_of, supports, voting

TABLE = frame("000p 001p 010p 100p 111q 110q 011q 111q")
RULES = ["b=0 -> y=p", "a=0 & c=0 -> y=p", " => y=q (4.0/0.0)"]


def texts(rules):
    return {rule.text for rule in rules}


def test_the_default_rule_supplies_the_uncovered_rows_of_its_class():
    result = reconstruct(
        frame("000p 000q 011p 111q 111p"), "a=0 -> y=p", rules=["b=0 -> y=p", "a=0 -> y=p", "-> q"]
    )
    assert [(share.rule.label, share.supporters) for share in result.shares] == [("p", 1), ("q", 1)]
    assert set(rows_of(result.released)) == {"100p", "111q"}


def test_a_class_whose_rules_are_all_sensitive_still_reaches_the_output():
    result = reconstruct(TABLE, "b=0 -> y=p", rules=["b=0 -> y=p", "a=1 & b=1 -> y=q"])
    assert rows_of(result.released).count("010p") == 2
    assert any("default rule was added" in note for note in result.notes)


def test_a_class_that_cannot_reach_the_output_is_named():
    result = reconstruct(frame("000p 111q"), "a=0 -> y=p", rules=["a=1 -> y=q"], method="tr-a")
    assert any("y=p is not in the output" in note for note in result.notes)


@pytest.mark.parametrize("method", METHODS)
def test_columns_keep_their_types_and_real_values(method):
    table = pd.DataFrame(
        {
            "id": range(12),
            "note": [f"n{at}" for at in range(12)],
            "age": [21.5, 22.5, 23.5, 61.5, 62.5, 63.5] * 2,
            "job": pd.Categorical(list("uuvuuvvvuvvu")),
            "y": [True] * 6 + [False] * 6,
        },
        index=list("abcdefghijkl"),
    )
    released = reconstruct(
        table,
        "age=(40,inf) -> y=True",
        rules=["job=u -> y=True", "job=v -> y=False"],
        method=method,
        drop=["id"],
        ignore=["note"],
        bins={"age": [40]},
    ).released
    pd.testing.assert_series_equal(released.dtypes, table.dtypes.drop("id"))
    assert set(released.age[released.y]) <= {21.5, 22.5, 23.5}
    assert set(released.note) <= set(table.note)
    if method not in ("gr", "lc"):
        assert released.merge(table, on="note").eval("y_x == y_y").all()


def test_rows_set_aside_are_no_part_of_the_output():
    result = reconstruct(pd.concat([frame("?00p 000?"), TABLE]), RULES[1], rules=RULES, missing="drop-row")
    assert len(result.released) == 8
    assert "?" not in "".join(rows_of(result.released))


def test_a_problem_brings_its_rules_and_thresholds():
    problem = Problem(TABLE, min_support=2, min_confidence=1, sensitive=RULES[1])
    result = reconstruct(problem, rules="general")
    before, after = (
        texts(learn_rules(table, "general", min_support=2, min_confidence=1))
        for table in (TABLE, result.released)
    )
    assert texts(result.hidden) == {RULES[1]}
    assert texts(result.lost) == before - after - {RULES[1]} != set()
    assert texts(result.ghost) == after - before


@pytest.mark.parametrize("method", METHODS)
def test_the_report_is_what_a_recipient_learns_from_the_output(method):
    table = voting()
    before = learn_rules(table, class_column="y", prune=False)
    result = reconstruct(table, before[0], method=method, prune=False)
    after = learn_rules(result.released, class_column="y", prune=False)
    assert texts(result.lost) == texts(before[1:]) - texts(after)
    assert texts(result.ghost) == texts(after) - texts(before)
    rules = [parse(rule.text) for rule in after]
    right = [
        next((r["y"] for r in rules if supports({**row, "y": r["y"]}, r)), after.default) == row["y"]
        for row in table.to_dict("records")
    ]
    assert result.accuracy == sum(right) / 232
    changes = pd.concat(
        [(result.released[c].value_counts().sub(table[c].value_counts(), fill_value=0)).abs() for c in table]
    )
    assert result.drift.size == pytest.approx(changes.max() / 232)
    assert result.metrics == pytest.approx(
        {
            "hiding_failure": 0,
            "misses_cost": len(result.lost) / (len(before) - 1),
            "artificial_patterns": len(result.ghost) / len(after),
            "dissimilarity": changes.sum() / table.size,
        }
    )


@pytest.mark.parametrize(
    "text", ["IF a==1 THEN y=p\nIF TRUE THEN y=q \n", "[1] {a=1} => {y=p} 0.5 1\n[2] {} => {y=q} 0.5 0.5\n"]
)
def test_the_default_rules_of_cn2_and_arules_are_read(tmp_path, text):
    (tmp_path / "rules.txt").write_text(text)
    rules = learn_rules(frame("110p 000q"), tmp_path / "rules.txt")
    assert (texts(rules), rules.default) == ({"a=1 -> y=p"}, "q")


def test_the_class_order_can_be_kept():
    # Each row of the smaller class p supports both of its public rules, so p becomes the larger.
    table = frame("110p " * 5 + "001p " + "000q " * 7)
    rules = ["a=1 -> y=p", "b=1 -> y=p", "c=1 -> y=p", "-> y=q"]
    assert reconstruct(table, rules[2], rules=rules).relearned.default == "p"
    assert reconstruct(table, rules[2], rules=rules, keep_class_order=True).relearned.default == "q"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sensitive": "a=7 -> y=p"}, "7"),
        ({"sensitive": "z=0 -> y=p"}, "z"),
        ({"sensitive": []}, "at least one"),
        ({"sensitive": RULES[:2]}, "Every rule is sensitive"),
        ({"rules": []}, "no rule"),
        ({"rules": "riper"}, "no file riper"),
        ({"rules": "general"}, "min_support"),
        ({"rules": [*RULES, "-> y=p"]}, "several classes"),
        ({"rules": [RULES[0], "-> y=z"]}, "no class"),
        ({"method": "lsb"}, "lsa"),
        ({"seed": -1}, "seed"),
        ({"learn_from": 0}, "learn_from"),
        ({"ignored": ["a"]}, "ignore"),
    ],
)
def test_bad_input(changes, cause):
    with pytest.raises(InputError, match=cause):
        reconstruct(TABLE, **{"sensitive": RULES[1], "rules": RULES, **changes})


def test_a_deadline_stops_the_work():
    with pytest.raises(Stopped):
        reconstruct(TABLE, RULES[1], rules=RULES, deadline=Deadline(0))
