import random

import pytest

from rulehide.base.errors import InputError
from rulehide.data.patterns import Rule
from rulehide.files.removals import read_removal
from rulehide.files.rule_files import read_rule_texts
from rulehide.notation.groups import ConditionReader
from rulehide.notation.rule_text import predicted_column, resolve_rule
from tests.formats.tools import saved, table_of

WEATHER = table_of(
    ["outlook", "humidity", "play", "age", "id"],
    ["sunny", "high", "no", "30", "1"],
    ["rainy", "normal", "yes", "50", "2"],
    ["?", "Normal", "yes", "50", "3"],
    class_column="play",
    bins={"age": [40]},
    drop="id",
)
SUNNY = "outlook=sunny & humidity=high -> play=no"


@pytest.mark.parametrize(
    "text",
    [
        SUNNY,
        "humidity=high&outlook=sunny->play=no",
        "outlook = sunny AND humidity = high => no",
        "IF Outlook == 'Sunny' and humidity == \"high\" THEN play = NO",
        "[3] {outlook=sunny, humidity=high} => {play=no} 0.21 1.00 0.21 2.8 3",
        "[3]  {outlook=sunny,   \n      humidity=high}   => {play=no} 2.1e-01 1.00 NA Inf 3",
        '"{outlook=sunny,humidity=high} => {play=no}",0.21,1',
        " 4. outlook=sunny humidity=high 3 ==> play=no 3    conf:(1)",
        "4. outlook=sunny humidity=high 3 ==> play=no 3    <conf:(1)> lift:(2.8) lev:(0.14) [1] conv:(1.93)",
        "(outlook = sunny) and (humidity = high) => play=no (3.0/0.0)",
        "outlook=sunny, humidity=high --> play=no (supp: 3, conf: 1.0)",
        "outlook=sunny, humidity=high → play=no",
        "CAR {outlook=sunny,humidity=high} => {play=no} sup: 0.21 conf: 1.00 len: 3, id: 7",
    ],
)
def test_every_tools_shape_gives_the_same_rule(text):
    assert resolve_rule(text, WEATHER).text == SUNNY
    assert predicted_column([text], WEATHER.sheet) == "play"


@pytest.mark.parametrize(
    "shape",
    [
        "{0} & {1} -> {2}",
        "{{{0},{1}}} => {{{2}}} 0.1 1",
        "1. {0} {1} 7 ==> {2} 7 conf:(1)",
        "({0}) and ({1}) => {2} (1.0/0.0)",
    ],
)
def test_signs_inside_values(shape):
    header = ["native country", "age", "income"]
    table = table_of(header, ["Trinadad&Tobago", "50", ">50K"], ["a, b", "1", "<=50K"], bins={"age": [40]})
    for pairs in (
        ("native country=Trinadad&Tobago", "age=(40,inf)", "income=>50K"),
        ("native country=a, b", "age=(-inf,40]", "income=<=50K"),
    ):
        assert resolve_rule(shape.format(*pairs), table).text == "{} & {} -> {}".format(*pairs)


def test_a_count_is_not_taken_for_part_of_a_value():
    table = table_of(["a", "c"], ["x", "no"], ["x 3", "no 3"])
    assert resolve_rule("1. a=x 3 ==> c=no 3 conf:(1)", table).text == "a=x -> c=no"
    assert resolve_rule("a=x 3 -> c=no 3", table).text == "a=x 3 -> c=no 3"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("outlok=sunny -> play=no", "no column 'outlok'. Did you mean 'outlook'"),
        ("outlook=sunny & humdity=high -> play=no", "no column 'humdity'. Did you mean 'humidity'"),
        ("1. outlook=sunny humdity=high 3 ==> play=no 3 conf:(1)", "no column 'humdity'"),
        ("{outlook=suny} => {play=no}", "no value 'suny'. Did you mean 'sunny'"),
        ("outlook=sunny day -> play=no", "no value 'sunny day'"),
        ("outlook=sunny -> ply=no", "no column 'ply'. Did you mean 'play'"),
        ("outlook=sunny -> play=no way", "no value 'no way'"),
        ("outlook=sunny -> play=no 2", "no value 'no 2'"),
        ("outlook=sunny => maybe", "'play' has no value 'maybe'"),
        ("humidity=NORMAL -> play=no", "Did you mean 'Normal' or 'normal'"),
        ("outlook=sunny -> humidity=high", "predicts 'humidity', but the class column is 'play'"),
        ("1. outlook=sunny 3 ==> play=no humidity=high 3 conf:(1)", "predicts one value"),
        ("play=no -> play=no", "is the class column"),
        ("outlook=sunny & outlook=rainy -> play=no", "two values"),
        ("id=1 -> play=no", "'id' is dropped"),
        ("outlook=? -> play=no", "marks a missing cell"),
        ("age=50 -> play=no", "has no bin '50'"),
        ("(age >= 40) => play=no (3.0/0.0)", "give the column bins"),
        ("IF outlook!=sunny THEN play=no", "cannot exclude"),
        ("{} => {play=no}", "a condition is missing"),
        ("outlook=sunny", "no arrow"),
        pytest.param("a" * 10_001 + "->b", "10,000 characters", id="long"),
        (3, "must be text"),
        (Rule((("outlook", "fog"),), "play", "no"), "no value 'fog'"),
    ],
)
def test_errors_name_the_cause(text, message):
    with pytest.raises(InputError) as error:
        resolve_rule(text, WEATHER)
    assert message in str(error.value)


@pytest.mark.parametrize("rest", [" = 0, 0.5", " 0 0.5", " >= 1", ": 0"])
def test_a_flag_that_is_given_a_value_is_never_read_as_set(rest):
    table = table_of(["a", "member"], ["x", "1"], ["y", "0"])
    assert resolve_rule("a=x -> member (3.0/0.0)", table).label == "1"
    with pytest.raises(InputError):
        resolve_rule(f"a=x -> member{rest}", table)


@pytest.mark.parametrize(
    "text",
    ["tea ==> buy=yes", "tea => buy=yes", "4. tea 3 ==> buy=yes 3 conf:(1)", "tea == 1 ==> buy == yes"],
)
def test_an_empty_value_is_read_only_where_one_is_written(text):
    table = table_of(["tea", "buy"], ["1", "yes"], ["", "no"], missing="value")
    assert resolve_rule(text, table).conditions == (("tea", "1"),)
    assert resolve_rule("tea= => buy=no", table).conditions == (("tea", ""),)


def test_a_condition_of_a_group_is_never_passed_over_as_a_statistic():
    reader = ConditionReader(table_of(["a", "id", "c"], ["x", "3", "y"]))
    assert reader.read("where", "(a = x) (id = 3)") == (("a", "x"), ("id", "3"))
    for text in ("(a = x) (id = 4)", "{a=x}, id=3"):
        with pytest.raises(InputError):
            reader.read("where", text)


def test_an_exact_match_wins_over_another_case():
    assert resolve_rule("humidity=Normal -> play=yes", WEATHER).conditions == (("humidity", "Normal"),)
    assert resolve_rule("age=(40, Inf] -> play=yes", WEATHER).conditions == (("age", "(40,inf)"),)


def test_two_readings_are_refused_and_quotes_settle_them():
    table = table_of(["a", "b", "c"], ["x", "y", "1"], ["x & b=y", "y", "1"])
    with pytest.raises(InputError, match="more than one way"):
        resolve_rule("a=x & b=y -> c=1", table)
    assert resolve_rule('a="x & b=y" -> c=1', table).conditions == (("a", "x & b=y"),)
    assert resolve_rule('a="x" & b=y -> c=1', table).conditions == (("a", "x"), ("b", "y"))


def test_printed_rules_parse_back_whatever_they_hold():
    rng = random.Random(0)
    signs = [*"aAb1 =&,(){}[]'\"\\\n.%é→", " & ", " -> ", "=>", " and ", " then ", " 3", "\\n", "==> conf:("]

    def word():
        return "".join(rng.choices(signs, k=rng.randint(0, 4))).strip()

    for _ in range(600):
        header = [word() + str(at) for at in range(4)]
        rows = [[*(word() for _ in range(3)), word() or "x"] for _ in range(4)]
        table = table_of(header, *rows, missing="value")
        row = rng.choice(rows)
        conditions = tuple((header[at], row[at]) for at in sorted(rng.sample(range(3), rng.randint(1, 3))))
        rule = Rule(conditions, header[3], row[3])
        assert resolve_rule(rule.text, table) == resolve_rule(rule, table) == rule
        assert table.name(table.code(rule)) == rule


RAINY = "outlook=rainy -> play=yes"
FILES = {
    "plain": f"\ufeff# mine\r\n{SUNNY}\r\n\r\n# outlook=x -> play=y\r\n{RAINY}",
    "arules": """> inspect(rules, by = "lift")
    lhs                 rhs        support confidence
[1] {}               => {play=yes} 0.64    0.64
[2] {outlook=sunny,
     humidity=high}  => {play=no}  0.21    1.00
[3] {outlook=rainy}  => {play=yes} 0.21    0.60
    lift
[1] 1.0
[2] 2.8
[3] 0.9
""",
    "arules in bands": """    lhs
[1] {outlook=sunny, humidity=high} =>
[2] {outlook=rainy}                =>
    rhs        support
[1] {play=no}  0.21
[2] {play=yes} 0.21
""",
    "jrip": """=== Run information ===
Scheme:       weka.classifiers.rules.JRip -F 3 -N 2.0
JRIP rules:
===========

(outlook = sunny) and (humidity = high) => play=no (3.0/0.0)
(outlook = rainy) => play=yes (2.0/0.0)
 => play=yes (9.0/0.0)

Number of Rules : 3
 a b   <-- classified as
 7 2 | a = yes
""",
    "apriori": """Apriori
=======
Minimum support: 0.15 (2 instances)
Best rules found:

 1. outlook=sunny humidity=high 3 ==> play=no 3    conf:(1)
 2. outlook=rainy 5 ==> play=yes 3    conf:(0.6)
""",
    "knitr": """## Rules with support = 3
```
##     lhs                 rhs        support
## [1] {outlook=sunny,
##      humidity=high}  => {play=no}  0.21
#> [2] {outlook=rainy}  => {play=yes} 0.21
```
""",
    "older arules": """  lhs                rhs        support confidence
1 {}              => {play=yes} 0.64    0.64
2 {outlook=sunny,
   humidity=high} => {play=no}  0.21    1.00
3 {outlook=rainy} => {play=yes} 0.21    0.60
""",
    "arules' write": """"rules" "support" "confidence"
"1" "{outlook=sunny,humidity=high} => {play=no}" 0.21 1
"2" "{outlook=rainy} => {play=yes}" 2e-01 0.6
""",
    "arules' write without quotes": """rules,support,confidence
{outlook=sunny,humidity=high} => {play=no},0.21,1
{outlook=rainy} => {play=yes},0.2,0.6
""",
    "arules' write with row names and no quotes": """rules,support
1,{outlook=sunny,humidity=high} => {play=no},0.21
2,{outlook=rainy} => {play=yes},0.2
""",
    "write.csv2": """"";"rules";"support";"chiSquared"
"1";"{outlook=sunny,humidity=high} => {play=no}";0,21;3
"2";"{outlook=rainy} => {play=yes}";0,2;NA
""",
    "write.csv of DATAFRAME": """"","LHS","RHS","support"
"1","{outlook=sunny,humidity=high}","{play=no}",0.21
"2","{}","{play=yes}",0.6
"3","{outlook=rainy}","{play=yes}",0.2
""",
    "printed DATAFRAME": """                            LHS        RHS support
1 {outlook=sunny,humidity=high}  {play=no}    0.21
2               {outlook=rainy} {play=yes}    0.21
""",
    "kable": """|    |lhs                           |   |rhs        | support|
|:---|:-----------------------------|:--|:----------|-------:|
|[1] |{outlook=sunny,humidity=high} |=> |{play=no}  |    0.21|
|[2] |{outlook=rainy}               |=> |{play=yes} |    0.21|
""",
    "cn2": """IF outlook==sunny AND humidity==high THEN play=no  [3 0]
IF outlook==rainy THEN play=yes
IF TRUE THEN play=yes
""",
    "orange's table": "Supp\tConf\tAntecedent\t\tConsequent\n"
    "0.214\t1.000\toutlook=sunny, humidity=high\t→\tplay=no\n0.214\t0.600\toutlook=rainy\t→\tplay=yes\n",
    "spmf": """outlook=sunny humidity=high ==> play=no #SUP: 3 #CONF: 1.0 #LIFT: 2.8
outlook=rainy  ==> play=yes  #SUP: 3 #CONF: 0.6
""",
    "mlxtend": """,antecedents,consequents,support
0,"frozenset({'outlook=sunny', 'humidity=high'})",frozenset({'play=no'}),0.21
1,frozenset({'outlook=rainy'}),frozenset({'play=yes'}),0.21
""",
    "typed": f"IF outlook = sunny\nAND humidity = high\nTHEN play = no\n- {RAINY}  # the second one\n",
    "added below weka's output": f"JRIP rules:\n{SUNNY}\nNumber of Rules : 1\nTime = 0\n{RAINY}\n",
    "json": f'{{"rules": [{{"text": "{SUNNY}"}}, {{"text": "{RAINY}"}}]}}',
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_rule_files(tmp_path, content):
    warned = []
    texts = read_rule_texts(saved(tmp_path, content), warned.append)
    assert len(warned) == content.count("# outlook=x")
    assert [resolve_rule(text, WEATHER).text for text in texts] == [SUNNY, RAINY]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{SUNNY}\noutlook=rainy play=yes\n", "line 2.*no arrow"),
        (f"{SUNNY}\noutlook rainy: yes\n", "line 2.*no arrow"),
        (f"{SUNNY}\n## {{outlook=rainy,\n", "line 2.*no arrow"),
        ("# none\n", "no rule"),
    ],
)
def test_a_rule_file_never_loses_a_rule_in_silence(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_rule_texts(saved(tmp_path, content))


@pytest.mark.parametrize(
    "line",
    [f"# {RAINY}", f"> {RAINY}", f"// {RAINY}", f"### {RAINY}"],
)
def test_a_skipped_line_that_may_be_a_rule_is_pointed_out(tmp_path, line):
    with pytest.warns(UserWarning, match="line 2.*skipped"):
        assert read_rule_texts(saved(tmp_path, f"{SUNNY}\n{line}\n")) == [SUNNY]


def test_a_bare_name_in_braces_is_a_true_logical_column(tmp_path):
    table = table_of(
        ["member", "buy", "vip"], ["TRUE", "True", "TRUE"], ["FALSE", "False", "FALSE"], class_column="buy"
    )
    (text,) = read_rule_texts(saved(tmp_path, "[1] {member,\n     vip} => {buy} 0.5 1\n"))
    assert resolve_rule(text, table).text == "member=TRUE & vip=TRUE -> buy=True"
    assert predicted_column([text], table.sheet) == "buy"
    with pytest.raises(InputError):
        resolve_rule("vip} => {buy}", table)
    with pytest.raises(InputError, match="'outlook' must be followed by ="):
        resolve_rule("{outlook} => {play=no}", WEATHER)


@pytest.mark.parametrize(
    "content",
    [
        "3\n8\n",
        "3 8",
        "[3, 8]",
        "c(3L, 8L)",
        "row\r\n3\r\n8.0 # why\r\n",
        "removed rows\n3,8\n",
        '{"removed_rows": [3, 8]}',
        '"","x"\n"1",3\n"2",8\n',
        '"x"\n"1" 3\n"2" 8\n',
        '"5",3\n"9",8\n',
        "row,\n3,1\n8,2\n",
        ",0\n0,3\n1,8\n",
        "row;why\n3;old\n8;4\n",
        "[1] 3\n## [2] 8\n",
    ],
)
def test_row_numbers(tmp_path, content):
    assert read_removal(saved(tmp_path, content)) == [3, 8]


@pytest.mark.parametrize("content", ["1 3\n2 8\n", "0,3\n1,8\n", "  row\n1   3\n", "row,old row\n3,8\n"])
def test_row_numbers_that_may_be_row_names_are_refused(tmp_path, content):
    with pytest.raises(InputError, match=r"row names|may be the rows"):
        read_removal(saved(tmp_path, content))


@pytest.mark.parametrize("word", ["2.5", "-1", "x", "#N/A"])
def test_a_bad_row_number_names_its_line(tmp_path, word):
    with pytest.raises(InputError, match="line 2"):
        read_removal(saved(tmp_path, f"1\n{word}\n"))


def test_control_characters_may_be_written_as_escapes():
    table = table_of(["a\tb", "c"], ["two\nlines\x1b", "x"])
    assert resolve_rule(r"a\tb=two\nlines\x1b -> c=x", table).conditions == (("a\tb", "two\nlines\x1b"),)
