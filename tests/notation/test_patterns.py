import contextlib
import json
import random
import re

import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import apriori, association_rules, fpgrowth

from rulehide import Problem
from rulehide.base.errors import InputError
from rulehide.data.patterns import AssociationRule, Itemset, Rule
from rulehide.files.rule_files import read_rule_texts
from rulehide.notation.arguments import listed_rules
from rulehide.notation.items import Items
from rulehide.notation.pattern_text import resolve_items, resolve_pattern
from rulehide.notation.rule_text import predicted_column, resolve_rule
from tests.conftest import ROOT
from tests.formats.tools import saved, table_of

CASES = ROOT / "tests/formats/cases"
SHOP = ("whole milk", "rye bread", "butter", "green tea", "baker's yeast", "jam/honey (jar)", "milk")
NUMBERS = tuple("1234567")
BASKETS = ["123", "4", "1235", "25", "1236", "467", "12", "134", "123", "46", "2357", "12346"]
BASE = pd.read_csv(CASES / "base.csv")
RED = "colour=red -> buy=yes"
THRESHOLDS = {"min_support": 0.3, "min_confidence": 0.8}


def family_of(pattern):
    return "rules" if " => " in str(pattern) else "itemsets"


def resolved(given, names, family):
    return [resolve_pattern(pattern, Items(names), family) for pattern in listed_rules(given)]


def sensitive(given, frame=BASE):
    return [rule.text for rule in Problem(frame, sensitive=given, **THRESHOLDS).sensitive]


def printed(frame, **options):
    settings = {"max_columns": 20, "width": 1000, "max_rows": 100, "max_colwidth": 200} | options
    with pd.option_context(*(x for key, value in settings.items() for x in (f"display.{key}", value))):
        return repr(frame)


def as_cells(convert):
    return lambda frame: frame.map(lambda cell: convert(cell) if isinstance(cell, frozenset) else cell)


def in_parentheses(items):
    """As pandas 2 prints a frozenset."""
    return f"({', '.join(map(str, items))})"


SAVERS = {
    "csv": lambda frame: frame.to_csv(),
    "csv with no index": lambda frame: frame.to_csv(index=False),
    "semicolons": lambda frame: frame.to_csv(sep=";", decimal=","),
    "tabs": lambda frame: frame.to_csv(sep="\t"),
    "no measures": lambda frame: frame.select_dtypes(object).to_csv(index=False),
    "reversed columns": lambda frame: frame.iloc[:, ::-1].to_csv(),
    "lists": lambda frame: as_cells(list)(frame).to_csv(),
    "tuples": lambda frame: as_cells(tuple)(frame).to_csv(),
    "sets": lambda frame: as_cells(set)(frame).to_csv(),
    "arrays": lambda frame: as_cells(lambda cell: np.array(list(cell)))(frame).to_csv(),
    "numpy scalars": lambda frame: as_cells(lambda cell: frozenset(np.array(list(cell))))(frame).to_csv(),
    "joined": lambda frame: as_cells(lambda cell: ", ".join(map(str, cell)))(frame).to_csv(),
    "json": lambda frame: frame.to_json(),
    "json records": lambda frame: frame.to_json(orient="records"),
    "markdown": lambda frame: frame.to_markdown(),
    "printed": printed,
    "printed in reverse": lambda frame: printed(frame.iloc[:, ::-1]),
    "printed in bands": lambda frame: printed(frame, width=50),
    "printed with measures left out": lambda frame: printed(frame, max_columns=6),
    "printed by pandas 2": lambda frame: printed(as_cells(in_parentheses)(frame)),
    "printed lists": lambda frame: printed(as_cells(list)(frame)),
    "printed tuples": lambda frame: printed(as_cells(tuple)(frame)),
    "printed with no index": lambda frame: frame.to_string(index=False),
}


def everywhere(frame, folder):
    """The frame's patterns, by each way of handing them over."""
    yield "frame", frame
    yield "rows", [row for _, row in frame.iterrows()]
    yield "named tuples", frame.itertuples()
    yield "records", frame.to_dict("records")
    yield "read back", pd.read_csv(saved(folder, frame.to_csv()))
    frame.to_excel(folder / "rules.xlsx")
    yield "workbook", read_rule_texts(folder / "rules.xlsx")
    for way, save in SAVERS.items():
        yield way, read_rule_texts(saved(folder, save(frame)))


@pytest.mark.parametrize("labels", [SHOP, range(4101, 4108)], ids=["names", "numbers"])
@pytest.mark.parametrize("family", ["itemsets", "rules"])
def test_mlxtends_patterns_arrive_whole(tmp_path, labels, family):
    flags = pd.DataFrame(
        [[n in basket for n in NUMBERS] for basket in BASKETS], columns=list(map(str, labels))
    )
    frame = fpgrowth(flags, 0.25, use_colnames=True)
    frame = frame if family == "itemsets" else association_rules(frame, min_threshold=0.6)
    frame = as_cells(lambda cell: frozenset(int(item) if item.isdigit() else item for item in cell))(frame)
    names = tuple(flags.columns)
    kind = Itemset if family == "itemsets" else AssociationRule
    expected = [
        kind(*(tuple(sorted(map(str, side), key=names.index)) for side in sides))
        for sides in frame.select_dtypes(object).to_numpy()
    ]
    assert len(expected) == (12 if family == "itemsets" else 15)
    for way, given in everywhere(frame, tmp_path):
        assert resolved(given, names, family) == expected, way


@pytest.fixture(params=["_", "="])
def mined(request):
    dummies = pd.get_dummies(BASE, prefix_sep=request.param)
    rules = association_rules(apriori(dummies, 0.3, use_colnames=True), min_threshold=0.8)
    return rules[rules.consequents == {f"buy{request.param}yes"}].sort_values("confidence")


def test_mlxtends_rules_are_class_rules(tmp_path, mined):
    for way, given in everywhere(mined, tmp_path):
        texts = sensitive(given, BASE[["buy", "colour", "size"]])
        assert texts == [RED, "colour=red & size=big -> buy=yes"], way
    problem = Problem(BASE, sensitive=mined.iloc[0], keep_rules=mined.iloc[1:], **THRESHOLDS)
    assert [len(rule.conditions) for rule in (*problem.sensitive, *problem.keep_rules)] == [1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rows": 2}, "rows are left out"),
        ({"max_columns": 2}, "both antecedents and consequents"),
        ({"max_colwidth": 28}, "cut short"),
    ],
)
def test_a_frame_that_is_printed_in_part_is_refused(tmp_path, mined, options, message):
    text = printed(pd.concat([mined] * 3), **options)
    with pytest.raises(InputError, match=message):
        sensitive(read_rule_texts(saved(tmp_path, text)))


@pytest.mark.parametrize("name", ["dummies.rules.csv", "printed.rules", "fpgrowth.rules"])
def test_files_that_name_conditions_as_items(name):
    assert sensitive(read_rule_texts(CASES / name)) == [RED]


@pytest.mark.parametrize("kind", [bool, int, float])
def test_a_number_is_an_item_and_a_bare_item_is_a_set_flag(kind):
    frame, yes = pd.read_csv(CASES / "codes.csv").astype(kind), "True" if kind is bool else "1"
    both = [f"4103={yes} -> member={yes}", f"gift={yes} -> member={yes}"]
    assert sensitive(read_rule_texts(CASES / "codes.rules.csv"), frame) == both
    assert sensitive(["{4103} => {member}", "gift -> member"], frame) == both
    for text in (f"4103, gift={yes} -> member={yes}", "4103 gift ==> member #SUP: 1"):
        assert sensitive(text, frame) == [f"4103={yes} & gift={yes} -> member={yes}"]


@pytest.mark.parametrize(
    "content", ["if colour=red\nthen buy=yes\n", "rule,why\ncolour=red->buy=yes,secret\n"]
)
def test_an_arrow_needs_no_spaces_or_capitals(tmp_path, content):
    assert sensitive(read_rule_texts(saved(tmp_path, content))) == [RED]


def test_the_dummies_of_pandas_bins():
    table = table_of(["age", "c"], ["20", "x"], ["50", "y"], bins={"age": [30]})
    young, old = pd.get_dummies(pd.cut(pd.Series([20]), [-np.inf, 30, np.inf]), prefix="age").columns
    assert resolve_rule(f"({young}) => (c_x)", table).text == "age=(-inf,30] -> c=x"
    assert resolve_rule(AssociationRule((old,), ("c_y",)), table).text == "age=(30,inf) -> c=y"


def test_an_item_that_is_not_one_condition_is_refused():
    table = table_of(["a", "a_b", "n", "c"], ["b_x", "x", "1", "y"], ["z", "z", "2", "z"])
    assert resolve_rule("a_z & n_2.0 -> c_z", table).text == "a=z & n=2 -> c=z"
    assert predicted_column(["(c_z) => (a_b_z)"], table.sheet) == "a_b"
    for rule, message in [
        ("{a_b_x} => {c_y}", "more than one way"),
        (AssociationRule(("a_b_x",), ("c_y",)), "'a=b_x' or 'a_b=x'"),
        ("{n} => {c_y}", "must be followed by ="),
        ("{a_z, 4103} => {c_y}", "no item '4103'"),
        ("{a_zz} => {c_y}", "no item 'a_zz'. .*'a=z'"),
        ("{a_z} => {c_y, n_1}", "predicts one value"),
        (AssociationRule(("0",), ("3",)), "use_colnames=True"),
        (Itemset(("a_z",)), "--patterns itemsets"),
    ]:
        with pytest.raises(InputError, match=message):
            resolve_rule(rule, table)


@pytest.mark.parametrize("path", sorted((CASES / "patterns").iterdir()), ids=lambda path: path.name)
def test_files_of_patterns(path):
    names = NUMBERS if path.name.startswith(("spmf", "ppsf")) else SHOP
    family = "rules" if re.search("_rules|weka", path.name) else "itemsets"
    pairs = [(names[1], names[2]), (names[3], names[5])]
    expected = [Itemset(p) if family == "itemsets" else AssociationRule(p[:1], p[1:]) for p in pairs]
    assert resolved(read_rule_texts(path), names, family) == expected


WEKA = """Apriori
=======
Minimum support: 0.25 (3 instances)
Generated sets of large itemsets:

Size of set of large itemsets L(2): 2

Large Itemsets L(2):
rye bread=t butter=t 6
green tea=t milk=t 3

Best rules found:

 1. rye bread=t 8 ==> butter=t 6    <conf:(0.75)> lift:(1.29) lev:(0.11) [1] conv:(1.11)
 2. green tea=t 5 ==> milk=t 3    conf:(0.6)
"""
ITEMSET_FILES = {
    "padded": "rye bread,butter,,\n,,,\ngreen tea,milk,,\n",
    "padded under a header": "itemsets,,\nrye bread,butter,\ngreen tea,milk,\n",
    "quoted": '"rye bread";"butter"\r\n"green tea";"milk"',
    "arules, wrapped": "> inspect(s)\n    items        support\n[1] {rye bread,\n     butter}   0.5\n"
    "[2] {green tea, milk} 0.2\n    count\n[1] 6\n[2] 3\n",
    "arules' write": '"items" "support"\n"1" "{rye bread,butter}" 0.5\n"2" "{green tea,milk}" 0.25\n',
    "arules with no quotes": "items,support\n{rye bread,butter},0.5\ngreen tea,milk\n",
    "pyfim": "[(('rye bread', 'butter'), 6),\n (('milk', 'green tea'), 3)]",
    "pyfim by lines": "(('rye bread', 'butter'), 6)\n(('milk', 'green tea'), 3)\n",
    "lists by lines": '["rye bread", "butter"]\n["green tea", "milk"]\n',
    "json": '[["rye bread", "butter"], ["green tea", "milk"]]',
    "mine": json.dumps({"rules": [{"items": ["rye bread", "butter"]}, {"text": "{green tea, milk}"}]}),
    "a Series": "3  (rye bread, butter)\n4  (green tea, milk)\nName: itemsets, dtype: object",
    "weka": WEKA,
}
RULE_FILES = {
    "typed": "rye bread -> butter\n# a note\nIF green tea THEN milk\n",
    "a printed row": "antecedents  (rye bread)\nconsequents  (butter)\nsupport  0.5\nName: 0, dtype: object\n"
    "## (green tea) => (milk)\n",
    "printed with no header": "0  (rye bread)  (butter)  0.5\n1  (green tea)    (milk)  0.2\n",
    "titled": "Sensitive rules\n\nlhs,rhs\nrye bread,butter\ngreen tea,milk\n",
    "pyfim": "[('butter', ('rye bread',), 6, 75.0), ('milk', ('green tea',), 3, 60.0)]",
    "borgelt": "butter <- rye bread (50, 75)\nmilk <- green tea (25, 60)\n",
    "weka": WEKA,
    "fpgrowth": "Scheme: weka.associations.FPGrowth -P 2\nFPGrowth found 2 rules (displaying top 2)\n\n"
    "1. [rye bread=t]: 8 ==> [butter=t]: 6   <conf:(0.75)>\n2. [green tea=t]: 5 ==> [milk=t]: 3 conf:(0.6)\n",
}


@pytest.mark.parametrize("content", ITEMSET_FILES.values(), ids=ITEMSET_FILES)
def test_files_of_itemsets(tmp_path, content):
    given = read_rule_texts(saved(tmp_path, content), family="itemsets" if content == WEKA else None)
    assert [p.text for p in resolved(given, SHOP, "itemsets")] == ["{rye bread, butter}", "{green tea, milk}"]


@pytest.mark.parametrize("content", RULE_FILES.values(), ids=RULE_FILES)
def test_files_of_rules(tmp_path, content):
    warned = []
    rules = resolved(read_rule_texts(saved(tmp_path, content), warned.append), SHOP, "rules")
    assert [rule.text for rule in rules] == ["{rye bread} => {butter}", "{green tea} => {milk}"]
    assert len(warned) == content.count("Sensitive")


def test_a_workbook_of_typed_itemsets_loses_no_short_row(tmp_path):
    rows = [["milk", None, None], [4103.0, "butter", "rule"], ["rule", None, "milk"], ["count", None, None]]
    pd.DataFrame(rows).to_excel(tmp_path / "typed.xlsx", header=False, index=False)
    itemsets = resolved(
        read_rule_texts(tmp_path / "typed.xlsx"), (*SHOP, "4103", "rule", "count"), "itemsets"
    )
    assert [p.text for p in itemsets] == ["{milk}", "{butter, 4103, rule}", "{milk, rule}", "{count}"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 ==> 3\n4 6\n", "line 2.*no arrow"),
        ("2 ==> 3\nfour gives six\n", "line 2.*no arrow"),
        ("Report,\nsupport,itemsets\n0.5,2\n", "line 1.*above the header"),
        ("2 3\nfour\n", "no item 'four'"),
        ("2 3\n4 66 #SUP: 3\n", "no item '66'"),
        ("antecedents,consequents\n,3\n", "line 2.*empty cell"),
        ('antecedents,consequents\n"frozenset({2, ...})",3\n', "line 2.*cut short"),
        ('antecedents,consequents\n"frozenset({2, nan})",3\n', "no item 'nan'"),
        ("   itemsets  count\n1         2      3\n", "line 2.*cannot be told"),
    ],
)
def test_a_line_that_cannot_be_read_is_an_error(tmp_path, content, message):
    family = "rules" if re.search("==>|antecedents", content) else "itemsets"
    with pytest.raises(InputError, match=message):
        resolved(read_rule_texts(saved(tmp_path, content)), NUMBERS, family)


NAMES = (*SHOP, *NUMBERS, "4103", "nuts, salted", "Tea", "tea", "green", "a=1", "b=2", "c=x", "pay=>50K")


@pytest.mark.parametrize(
    ("given", "text"),
    [
        ("milk & whole milk", "{whole milk, milk}"),
        ("{ BUTTER ,Whole  Milk, butter }", "{whole milk, butter}"),
        ("nuts, salted, tea", "{nuts, salted, tea}"),
        ("green tea", "{green tea}"),
        ("3 2 1", "{1, 2, 3}"),
        ("2 -1 3 -1 -2", "{2, 3}"),
        ("2 3 (6)", "{2, 3}"),
        ("[1] 2 3", "{2, 3}"),
        ("[1] {2, 3} 0.5 6", "{2, 3}"),
        ("frozenset({'4103', 2})", "{2, 4103}"),
        ("{4103.0}", "{4103}"),
        ({4103.0, np.int64(2), "3"}, "{2, 3, 4103}"),
        (("butter", "milk"), "{butter, milk}"),
        ("b=2 & a=1", "{a=1, b=2}"),
        ("a = 1 and pay=>50K", "{a=1, pay=>50K}"),
        ("a=1 & b=2 -> c=x", "{a=1, b=2} => {c=x}"),
        (Rule((("a", "1"),), "c", "x"), "{a=1} => {c=x}"),
        ("2 1 ==> 4 3 #SUP: 6 #CONF: 0.75", "{1, 2} => {3, 4}"),
        ("[2] => [3]", "{2} => {3}"),
        (({"milk"}, ["a_1"]), "{milk} => {a=1}"),
    ],
)
def test_shapes(given, text):
    assert resolve_pattern(given, Items(NAMES), family_of(text)).text == text


@pytest.mark.parametrize(
    ("given", "family", "message"),
    [
        ("{rye bred, butter}", "itemsets", "no item 'rye bred'. Did you mean 'rye bread'"),
        ("milk chocolate, butter", "itemsets", "no item 'milk chocolate'"),
        ("{green milk}", "itemsets", "no item 'green milk'"),
        ("2 3 99", "itemsets", "no item '99'"),
        ("99 2 3", "itemsets", "no item '99"),
        ("(2, 3), (4, 5)", "itemsets", "not understood"),
        ("{2, 3} milk", "itemsets", "not understood"),
        ("a=1, count=3", "itemsets", "no item 'count=3'"),
        ({"TEA"}, "itemsets", "'Tea' or 'tea'"),
        ("{TEA}", "itemsets", "more than one way"),
        ("{2} => {3}", "itemsets", "--patterns rules and --min-confidence"),
        ({2, 3}, "rules", "--patterns itemsets and no --min-confidence"),
        ("2, 3", "rules", "--patterns itemsets"),
        ("{2, 3} => {3}", "rules", "'3' is on both sides"),
        ("{} => {3}", "rules", "empty"),
        ("2 =>", "rules", "empty|not understood"),
        (set(), "itemsets", "empty"),
        (["milk", float("nan")], "itemsets", "no item"),
        ([["milk"], "2", "3"], "itemsets", "neither"),
    ],
)
def test_errors_name_the_cause(given, family, message):
    with pytest.raises(InputError, match=message):
        resolve_pattern(given, Items(NAMES), family)


def test_one_set_of_items_is_told_from_several_patterns():
    assert listed_rules({"milk", "pay=>50K", 2}) == [Itemset(("2", "milk", "pay=>50K"))]
    assert listed_rules([{2}, [3, 4], (5,)]) == [Itemset(("2",)), Itemset(("3", "4")), Itemset(("5",))]
    assert listed_rules(["milk", "butter"]) == ["milk", "butter"]
    for pattern in ("{2, 3}", "a=1->c=x", "milk => butter", "IF a=1 THEN c=x", Itemset(("2",))):
        assert listed_rules({pattern}) == [pattern]
    with pytest.raises(InputError, match="text or a set of items"):
        listed_rules([2, 3])


def test_items_of_a_limit():
    for given in ("milk & butter", "{butter, milk}", ["milk", "butter"]):
        assert resolve_items(given, Items(SHOP)) == ("butter", "milk")


def read_back(text, names, family):
    with contextlib.suppress(InputError):  # another reading may have an item on both sides
        return resolve_pattern(text, Items(names), family)


def test_a_patterns_text_reads_back_or_the_error_gives_a_form_that_does():
    rng = random.Random(0)
    signs = [*"aAb12 =&,(){}[]'\"\\\n.#", ", ", ", ", " & ", "} => {", " and ", " 3", "\\n", " #SUP: 1"]
    refused = 0
    for _ in range(1500):
        words = ["".join(rng.choices(signs, k=rng.randint(1, 3))).strip() or "x" for _ in range(4)]
        names = list(dict.fromkeys([*words, rng.choice(signs).join(words[:2]), words[0] + "z"]))
        chosen = tuple(sorted(rng.sample(names, min(len(names), rng.randint(2, 4))), key=names.index))
        pattern = rng.choice([Itemset(chosen), AssociationRule(chosen[:-1], chosen[-1:])])
        family = "itemsets" if isinstance(pattern, Itemset) else "rules"
        assert resolve_pattern(pattern, Items(names), family) == pattern
        try:
            assert resolve_pattern(pattern.text, Items(names), family) == pattern
        except InputError as error:
            refused += 1
            forms = str(error).partition("Use quotes: ")[2].split(", or ")
            assert pattern in [read_back(form, names, family) for form in forms]
    assert 0 < refused < 150
