"""The pair of dark ale and nappies, as other miners give it."""

from collections import namedtuple
from types import SimpleNamespace

import pandas as pd
import polars as pl
import pytest
from mlxtend.frequent_patterns import apriori

import rulehide
from rulehide.base.errors import InputError
from rulehide.files.rule_files import read_rule_texts
from tests.formats.test_layouts import read
from tests.formats.test_transactions import BASKETS, FOLDER, spelt
from tests.formats.tools import saved

PAIR, RULE, REVERSE = "{dark ale, nappies}", "{nappies} => {dark ale}", "{dark ale} => {nappies}"
SHOWN = (
    "+--+--+--+\n|antecedent|consequent|confidence|\n+--+--+--+\n| [nappies]|[dark ale]| 0.8|\n+--+--+--+\n"
)


def named(tmp_path, text, is_rule):
    path = FOLDER / text if "\n" not in text else saved(tmp_path, text)
    settings = {"sensitive": read_rule_texts(path), "min_confidence": 0.5 if is_rule else None}
    return [rule.text for rule in read(FOLDER / "spmf_named.txt", **settings).sensitive]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("spmf_out.txt", [PAIR]),
        ("pami_patterns.txt", [PAIR]),
        ("spark_show.txt", [PAIR]),
        ("spark_patterns.jsonl", [RULE]),
        ("ea.txt", [RULE]),
        ("rules.csv", [RULE]),
        ("2 ==> 1 #SUP: 18 #CONF: 0.8\n", [RULE]),
        ("tea:20 \nnappies\tdark ale:18:0.5\n", ["{tea}", PAIR]),
        ("Patterns,Support\nnappies\tdark ale,18\n", [PAIR]),
        ('{"items":["tea"],"freq":9}\n\n{"items":["nappies","dark ale"],"freq":18}\n', ["{tea}", PAIR]),
        (SHOWN, [RULE]),
        ("[{nappies} -> {dark ale}, {dark ale} -> {nappies}]\n", [RULE, REVERSE]),
        ("Left_Hand_Side,Right_Hand_Side,Support\nnappies,dark ale,0.45\n", [RULE]),
        ("tea <- (60, 60)\ntea <-  (60)\ndark ale <- nappies (45, 80)\n", [RULE]),
        ("('tea', (), 24, 60.0)\n('dark ale', ('nappies',), 18, 80.0)\n", [RULE]),
        ("[('tea', (), 24, 60.0), ('dark ale', ('nappies',), 18, 80.0)]\n", [RULE]),
    ],
)
def test_these_files_of_patterns_are_read(tmp_path, text, wanted):
    assert named(tmp_path, text, "=>" in wanted[0]) == wanted


@pytest.mark.parametrize("is_rule", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "apyori.txt",
        "From,To,Support\nnappies,dark ale,0.45\n",
        "nappies,dark ale,0.45,0.8\n",
        "{('dark ale', 'nappies'): 18}\n",
        "Row(items=['nappies', 'dark ale'], freq=18)\n",
        "Rule: nappies -> dark ale\nSupport: 0.45\n",
        "<Itemset><Item>nappies</Item></Itemset>\n",
        "nappies|dark ale\n",
        "│ nappies ┆ dark ale │\n",
    ],
)
def test_the_rest_are_refused_with_the_form_to_use(tmp_path, text, is_rule):
    with pytest.raises(InputError, match=r"\{a, b\}") as refusal:
        named(tmp_path, text, is_rule)
    assert "there is no item" not in str(refusal.value)


def test_a_misspelt_item_and_a_table_that_is_cut_short_keep_their_own_messages(tmp_path):
    with pytest.raises(InputError, match=r"no item 'napies'\. Did you mean 'nappies'"):
        named(tmp_path, "dark ale, napies\n", False)
    with pytest.raises(InputError, match="left rows out"):
        named(tmp_path, f"{SHOWN}only showing top 1 row\n", True)


@pytest.mark.parametrize(
    "given",
    [
        [("tea", (), 24, 60.0), ("dark ale", ("nappies",), 18, 80.0)],
        [SimpleNamespace(lhs=("nappies",), rhs=("dark ale",))],
        [namedtuple("OrderedStatistic", "items_base items_add lift")({"nappies"}, {"dark ale"}, 1.2)],
        pl.DataFrame({"antecedent": [["nappies"]], "consequent": [["dark ale"]], "support": [0.45]}),
    ],
)
def test_other_miners_objects_are_read(given):
    problem = rulehide.Problem(BASKETS, min_support=6, min_confidence=0.5, sensitive=given)
    assert [rule.text for rule in problem.sensitive] == [RULE]


def test_a_list_of_nothing_but_rules_with_no_body_is_refused():
    with pytest.raises(InputError, match="may be empty"):
        rulehide.Problem(BASKETS, min_support=6, min_confidence=0.5, sensitive=[("tea", (), 24, 60.0)])


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("support", [3, 15])
def test_mlxtends_positions_fail_the_check_hidden_even_where_they_name_a_frequent_itemset(
    tmp_path, support, is_saved
):
    baskets = [set(map(int, basket)) for basket in spelt("numbers")]
    flags = pd.DataFrame({item: [item in basket for basket in baskets] for item in (3, 1, 2, 4, 5, 6, 7, 8)})
    flags = flags[[3, 4, 1, 2, 5, 6, 7, 8]]
    for use_colnames in (True, False):
        mined = apriori(flags, 0.4, use_colnames=use_colnames)
        secret = mined[mined["itemsets"].map(len) == 2]
        if is_saved:
            secret.to_csv(tmp_path / "secret.csv")
            secret = read_rule_texts(tmp_path / "secret.csv")
        problem = rulehide.Problem(baskets, min_support=support, sensitive=secret)
        result = rulehide.solve(problem, solver="local-search", time_limit=5, advice=False)
        assert problem.sensitive[0].text == ("{1, 2}" if use_colnames else "{2, 3}")
        assert result.checks[0].passed == use_colnames == ("use_colnames" not in result.checks[0].text)
        assert rulehide.verify(problem.replace(sensitive=problem.sensitive[0].text), result).valid
