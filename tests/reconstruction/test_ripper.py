from itertools import product

import pandas as pd
import pytest

from rulehide.reconstruction.sources import learn_rules
from tests.reconstruction.tables import frame, uci, voting

VOTE, MUSHROOM = "house-votes-84.data", "agaricus-lepiota.data"


def planted(copies):
    rows = [
        (*r, "p" if r[:2] == ("0", "0") else "q" if r[2] == "1" else "r") for r in product("012", repeat=4)
    ]
    return pd.DataFrame(rows * copies, columns=list("abcdy"))


@pytest.mark.parametrize("prune", [True, False])
@pytest.mark.parametrize("copies", [3, 300])
def test_planted_rules_of_three_classes_are_found_rarest_first(prune, copies):
    rules = learn_rules(planted(copies), prune=prune)
    assert [rule.text for rule in rules] == ["a=0 & b=0 -> y=p", "c=1 -> y=q"]
    assert (rules.default, rules.default_counts) == ("r", (48 * copies, 0))


def test_a_sample_is_learned_from_but_the_whole_table_is_counted():
    rules = learn_rules(planted(100), learn_from=500)
    assert (rules.sampled_rows, rules[0].text, rules[0].support) == (500, "a=0 & b=0 -> y=p", 900)


def test_a_missing_cell_is_no_condition_unless_it_is_a_value():
    table = frame("?00p " * 6 + "000q 100q " * 6)
    assert len(learn_rules(table)) == 0
    assert [rule.text for rule in learn_rules(table, missing="value")] == ["a=? -> y=p"]


def test_one_class_gives_the_default_rule_alone():
    rules = learn_rules(frame("000p 011p"))
    assert (len(rules), rules.default) == (0, "p")


def test_the_order_of_the_rows_does_not_matter():
    table = voting()
    assert list(learn_rules(table, class_column="y")) == list(learn_rules(table[::-1], class_column="y"))


@pytest.mark.parametrize(
    ("name", "prune", "size"), [(VOTE, True, 4), (VOTE, False, 10), (MUSHROOM, True, 9), (MUSHROOM, False, 8)]
)
def test_the_papers_numbers_of_rules_with_the_default(shared, name, prune, size):
    assert len(learn_rules(uci(shared, name), class_column="y", prune=prune)) + 1 == size


def test_unpruned_mushroom_rules_are_those_of_jrip(shared):
    rules = learn_rules(uci(shared, MUSHROOM), class_column="y", prune=False)
    assert [rule.text.removesuffix(" -> y=p") for rule in rules] == [
        "c5=f", "c8=n & c9=b", "c5=p & c8=n", "c5=c", "c20=r", "c12=k & c13=y", "c6=f & c21=c & c22=l",
    ]  # fmt: skip
