"""No setting, and no field of a limit, can be ignored by the hash, the export or the matching of a release.

A new one fails these tests until it has a case here.
"""

import json
from fractions import Fraction

import pandas as pd
import pytest

import rulehide
from rulehide.base.settings import PROBLEM_SETTINGS
from rulehide.problem.limits import LIMIT_KEYS, Demand, GroupLimit
from tests.problems import basket_problem, sheet_of

BASKETS = [list(items) for items in ("abc", "abc", "ab", "abd", "ac", "bc", "cd", "abcd", "d", "a")]
CHANGES = {
    "patterns": {"patterns": "itemsets", "min_confidence": None, "sensitive": "{a, b}", "hide_by": "support"},
    "min_support": 0.2,
    "min_confidence": 0.7,
    "support_of": "original",
    "max_length": 2,
    "max_consequent": 2,
    "sensitive": "{a} => {c}",
    "remove": "items",
    "may_empty": {"may_empty": True, "remove": "items", "support_of": "original"},
    "scope": "supporting",
    "max_removed": 4,
    "hide_below": 0.1,
    "thresholds": {"{a} => {b}": 2},
    "hide_among": 2,
    "hide_by": "both",
    "hide_confidence_below": 0.4,
    "hide_longer": True,
    "hide_similar": 0.99,
    "keep_rules": "{b} => {c}",
    "keep_rows": [1],
    "max_drift": 0.1,
    "drift_columns": ["a"],
    "limits": {"where": "d", "max_removed": 1},
    "lost_weight": 2,
    "ghost_weight": 2,
    "disclosed_weight": 5,
    "rule_weights": {"{b} => {c}": 3},
}
LIMITS = {
    "where": ({"where": "g=u", "max_removed": 0}, "g=v"),
    "each": ({"each": "g", "max_removed": 2}, "a"),
    "max_removed": ({"where": "g=v", "max_removed": 0}, 1),
    "min_share": ({"where": "g=v", "min_share": 0.6}, 0.5),
    "max_share": ({"where": "g=u", "max_share": 0}, 0.2),
    "rate_of": ({"where": "a=p", "rate_of": "g=u", "min_rate": 1}, "g=v"),
    "min_rate": ({"where": "a=p", "rate_of": "g=v", "min_rate": 1}, 0.7),
    "max_rate": ({"where": "a=p", "rate_of": "g=u", "max_rate": 0}, 0.3),
    "max_rate_drift": ({"where": "a=p", "rate_of": "g=u", "max_rate_drift": 0}, 0.3),
}
"""For each field, a limit that it decides, and another value."""


@pytest.fixture
def exported(tmp_path):
    def exported(problem):
        rulehide.export(problem, tmp_path / "problem.json")
        document = json.loads((tmp_path / "problem.json").read_text())
        del document["instance_sha256"]
        for limit in document["limits"]:
            del limit["text"]
        return document

    return exported


@pytest.mark.parametrize("name", [setting.name for setting in PROBLEM_SETTINGS])
def test_every_setting_reaches_the_hash_and_the_export(exported, name):
    base = rulehide.Problem(
        BASKETS, min_support=0.3, min_confidence=0.6, sensitive="{a} => {b}", hide_by="either", max_drift=0.2
    )
    changed = base.replace(**(CHANGES[name] if name in ("patterns", "may_empty") else {name: CHANGES[name]}))
    assert changed.sha256 != base.sha256
    key = "min_support" if name == "support_of" else name
    assert exported(changed)[key] != exported(base)[key]


@pytest.mark.parametrize("key", LIMIT_KEYS)
@pytest.mark.parametrize("order", ["uuuuvvvv", "vvvvuuuu"])
def test_every_field_of_a_limit_reaches_the_hash_the_export_and_the_matching(exported, key, order):
    """The release lacks g, so the matching must choose which four of eight equal rows went."""
    limit, other = LIMITS[key]
    sheet = sheet_of("gac", [f"{group}px" for group in order] + ["wqy"] * 2)
    problem = rulehide.Problem(
        sheet, drop=["g"], min_support=5, min_confidence=1, sensitive="a=p -> c=x", limits=limit
    )
    changed = problem.replace(limits={**limit, key: other})
    assert changed.sha256 != problem.sha256
    assert exported(changed)["limits"] != exported(problem)["limits"]
    matched = rulehide.evaluate(problem, released=pd.DataFrame({"a": list("ppppqq"), "c": list("xxxxyy")}))
    assert matched.valid and rulehide.evaluate(problem, matched.removed_rows).valid
    assert not all(rulehide.evaluate(problem, rows).valid for rows in ([1, 2, 3, 4], [5, 6, 7, 8]))


@pytest.mark.parametrize("field", Demand._fields)
def test_every_part_of_a_demand_reaches_the_hash_and_the_forms(field):
    idle = GroupLimit((0,), (1,), 10, Demand(), "limits", "")
    asking = idle._replace(
        demand=Demand(**{field: {"fewest": 3, "needs_rate": True}.get(field, Fraction(1, 3))})
    )
    assert asking.hashed != idle.hashed
    assert list(asking.forms(20, True)) != list(idle.forms(20, True))


def test_exported_transactions_and_forms_say_what_the_verifier_says(exported):
    verdicts = set()
    for seed in range(60):
        problem = basket_problem(seed)
        document, table = exported(problem), problem.table
        if table.group_columns:
            continue
        rows = dict(zip(document["row_numbers"], map(set, document["rows"]), strict=True))
        for pattern, entry in zip(problem.sensitive, document["sensitive"], strict=True):
            items = entry["body"] + entry["head"]
            assert [document["items"][item] for item in items] == entry["items"]
            assert [n for n, row in rows.items() if row >= set(items)] == problem.supporters(pattern).tolist()
        removed = document["row_numbers"][1::3]
        kept = [{table.place(item) for item in row} for n, row in rows.items() if n not in removed]
        holds = True
        for form in (form for limit in document["limits"] for form in limit["forms"]):
            body, head = (set(map(tuple, form[side])) for side in ("body", "head"))
            total = sum(
                form["per_supporter" if head <= row else "per_opponent"] for row in kept if body <= row
            )
            holds &= total + form["per_kept"] * len(kept) >= form["least"]
        assert holds == rulehide.evaluate(problem, removed).within_limits
        verdicts.add((holds, bool(document["limits"])))
    assert verdicts >= {(True, True), (False, True)}


def test_only_supporters_with_an_item_to_spare_may_lose_items(exported):
    problem = rulehide.Problem(BASKETS, min_support=3, sensitive="{d}", remove="items", keep_rows=[4])
    assert exported(problem)["removable_rows"] == [7, 8]
