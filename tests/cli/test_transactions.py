"""The commands on baskets: their JSON, and answers that remove items."""

import json

import pytest

import rulehide
from rulehide.files.solution import solution_json, stored_solution
from tests.cli.test_verify_claims import LISTED, forgeries

BASKETS = "beer,nappies,milk\nbeer,nappies,milk\nbeer,nappies\nbeer,rye bread\nmilk,rye bread\nrye bread\n"
SHOP = "shop.csv --layout baskets --min-support 2"
ITEMS = f"{SHOP} --hide '{{beer, nappies}}' --remove items"
REMOVED = [{"row": 1, "items": ["beer"]}, {"row": 3, "items": ["beer"]}]


@pytest.fixture(autouse=True)
def shop(folder):
    (folder / "shop.csv").write_text(BASKETS)


def shop_problem(**settings):
    return rulehide.read_instance("shop.csv", layout="baskets", min_support=2, remove="items", **settings)


def test_mine_lists_itemsets_and_rules(run, folder):
    assert {"text": "{beer, nappies}", "items": ["beer", "nappies"], "support": 3} in run(
        f"mine {SHOP} --json"
    ).json["rules"]
    assert run(f"mine {SHOP} --min-confidence 1 --predicts NAPPIES --uses milk --json").json["rules"] == [
        {
            "text": "{beer, milk} => {nappies}",
            "items": ["beer", "milk", "nappies"],
            "antecedent": ["beer", "milk"],
            "consequent": ["nappies"],
            "support": 2,
            "confidence": 1,
            "lift": 2,
        }
    ]
    listed = run(f"mine {SHOP} --uses nappies")
    assert "4 frequent itemsets with nappies in 6 transactions, at support ≥ 2." in listed.err
    (folder / "secret.txt").write_text(listed.out)
    assert run(f"mine {SHOP} --hide-file secret.txt").code == 0
    assert "predicts nothing" in run(f"mine {SHOP} --predicts beer").err
    assert "'beer'" in run(f"mine {SHOP} --uses beeer").err


def test_on_a_table_a_column_stands_for_its_items(run):
    mine = "mine paper.csv --patterns itemsets --min-support 6 --json --uses"
    assert [found["text"] for found in run(f"{mine} a2").json["rules"]] == ["{A2=1}"]
    assert run(f"{mine} A2=0").json["rules"] == []


@pytest.mark.parametrize(
    "text",
    [
        "1,beer\n3,beer\n",
        '"row","item"\r\n"3","Beer"\r\n\r\n"1","beer"\r\n',
        "\ufeffrow;item\n1;beer;\n3; beer\n;\n",
        "# removed\n1 beer\n3\tbeer",
        "What we removed\n\n,item,row,checked\n0,beer,1.0,yes\n1,beer,3.0,no\n",
        json.dumps(REMOVED),
        json.dumps({"status": "feasible", "removed_rows": [], "removed_items": REMOVED}),
    ],
)
def test_removed_items_are_read_as_people_write_them(run, folder, text):
    (folder / "removed").write_bytes(text.encode())
    scored = run(f"verify {ITEMS} --removed removed --json").json
    assert (scored["valid"], scored["removed_items"], scored["removed_rows"]) == (True, REMOVED, [])
    assert (scored["cost"], scored["unavoidable"]) == (2, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n3\n", "line 1 must hold a row number and the items"),
        ("#N/A,beer\n3,beer\n", "line 1 must hold"),
        ("n/a,beer\n3,beer\n", "line 1 must hold"),
        (",beer\n3,beer\n", "line 1 must hold"),
        ("beer,1\n", "line 1 must hold"),
        ("1,wine\n", "wine"),
        ("9,beer\n", "no row 9"),
        ('{"removed_rows": [1]}', "no removed_items"),
        ("[1, 3]", "names none"),
        ("{", "not JSON"),
    ],
)
def test_a_bad_file_of_removed_items_is_named(run, folder, text, message):
    (folder / "removed").write_text(text)
    ran = run(f"verify {ITEMS} --removed removed")
    assert ran.code == 2 and "removed: " in ran.err and message in ran.err


def test_evaluate_takes_items_in_each_form():
    problem = shop_problem(sensitive="{beer, nappies}")
    numbered = rulehide.evaluate(problem, removed_items=REMOVED).removal
    for given in ({1: ["beer"], 3: "beer"}, [(3, "beer"), (1, "beer")], numbered):
        assert rulehide.evaluate(problem, removed_items=given).removed_items == REMOVED
    with pytest.raises(rulehide.InputError, match="removes items"):
        rulehide.evaluate(problem, [1, 3])
    with pytest.raises(rulehide.InputError, match="removes rows"):
        rulehide.evaluate(problem.replace(remove="rows"), removed_items=REMOVED)


@pytest.mark.parametrize(
    "settings",
    [{"sensitive": "{beer, nappies}"}, {"sensitive": "{beer} => {nappies}", "min_confidence": 0.6}],
)
def test_verify_vouches_for_every_new_key(settings):
    problem = shop_problem(**settings)
    evaluation = rulehide.evaluate(problem, removed_items=REMOVED)
    result = rulehide.Result(problem, "feasible", "completed", evaluation, None, None, {}, {})
    document = json.loads(json.dumps(solution_json(result)))

    def faults(**changes):
        return " ".join(rulehide.verify(problem, stored_solution(document | changes)).faults)

    assert faults() == ""
    assert rulehide.verify(problem, stored_solution({"status": "feasible", "removed_items": REMOVED})).valid
    assert document["proxies"] and document["unavoidable"]
    for key in document.keys() - {*LISTED, "cost", "bins", "checks"}:
        for forged in forgeries(document[key]):
            assert key in faults(**{key: forged}), (key, forged)
    assert "not hidden" in faults(removed_items=REMOVED[:1])
    assert "has removed_rows" in faults(removed_rows=[2])
    assert "above the items" in faults(removed_bound=3)
    assert "instance_sha256" in faults(instance_sha256="0")


def test_a_proxy_may_name_any_pattern_that_it_overlaps_as_much():
    secrets = ["{beer, milk}", "{milk, nappies}"]
    problem = shop_problem(sensitive=secrets)
    evaluation = rulehide.evaluate(problem, removed_items={1: "milk"})
    result = rulehide.Result(problem, "feasible", "completed", evaluation, None, None, {}, {})
    assert evaluation.proxies and rulehide.verify(shop_problem(sensitive=secrets[::-1]), result).valid


def test_a_solution_that_removes_items_is_verified_certified_and_started_from(run):
    solved = run(f"solve {ITEMS} --threads 1 --solution s.json --json").json
    assert (solved["status"], solved["cost"], solved["removed_bound"]) == ("optimal", 2, 2)
    assert sum(len(entry["items"]) for entry in solved["removed_items"]) == 2 and not solved["removed_rows"]
    assert run(f"certify {ITEMS} s.json --certificate s.cert").code == 0
    assert run(f"verify {ITEMS} s.json --exhaustive --certificate s.cert --json").json["certified"]
    assert run(f"solve {ITEMS} --threads 1 --initial s.json --json").json["cost"] == 2
    assert "fewest items removed" in run(f"frontier {ITEMS} --threads 1").out


FIVE = "five.txt --layout baskets --min-support 2 --remove items --hide 1"


@pytest.fixture
def five(folder):
    (folder / "five.txt").write_text("1\n1\n1 2\n2 3\n2 3\n")


def test_a_conflict_names_may_empty_and_that_setting_resolves_it(run, folder, five):
    ran = run(f"solve {FIVE} --json")
    assert ran.code == 3
    assert ran.json["conflict"] == ["hide {1}", "leave each transaction at least one item (may_empty)"]
    solved = run(f"solve {FIVE} --may-empty -o out.txt --solution s.json --certificate c --json").json
    assert (solved["status"], solved["cost"], len(solved["removed_items"])) == ("optimal", 0, 2)
    assert "the empty ones show" in solved["checks"][1]["text"]
    assert sorted((folder / "out.txt").read_text().splitlines()) in (
        ["", "", "1 2", "2 3", "2 3"],
        ["", "1", "2", "2 3", "2 3"],
    )
    assert run(f"verify {FIVE} --may-empty s.json --certificate c --exhaustive").code == 0
    checked = run(f"verify {FIVE} --may-empty --released out.txt --json")
    assert (checked.code, checked.json["removed_items"]) == (0, solved["removed_items"])
    assert "a count as min_support" in run(f"solve {FIVE} --may-empty --min-support 40%").err


def test_verify_says_which_lines_of_a_release_are_emptied(run, folder, five):
    (folder / "out.txt").write_text("\n\n1 2\n2 3\n2 3\n")
    assert run(f"verify {FIVE} --released out.txt --json").json["faults"] == [
        "Transaction 1 is emptied (and 1 more), but must keep at least one item unless may_empty is set."
    ]
    (folder / "out.txt").write_text("1 2\n2 3\n2 3\n")
    assert run(f"verify {FIVE} --released out.txt --json").json["faults"] == [
        "The release has 3 of the 5 transactions, but all must stay."
    ]


def test_an_unknown_family_of_patterns_gets_the_choices(run, five):
    assert "'itemsets', 'rules'" in run(f"solve {FIVE} --patterns closed").err


def test_misses_cost_counts_longer_forms_in_neither_part_of_its_ratio(run, folder):
    (folder / "b.txt").write_text("1 2 3\n1 2 3\n4\n4\n")
    (folder / "gone.txt").write_text("1\n")
    line = "verify b.txt --layout baskets --min-support 2 --hide 1 --removed gone.txt --json"
    assert run(line).json["metrics"]["misses_cost"] == 6 / 7
    assert run(f"{line} --hide-longer").json["metrics"]["misses_cost"] == 3 / 4
