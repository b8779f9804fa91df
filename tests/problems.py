"""Problems for tests: the paper's example, the voting table, and seeded random ones that use every option."""

import random
from fractions import Fraction
from functools import partial

import numpy as np

import rulehide
from rulehide.data.sheet import Column, Sheet
from rulehide.problem.limits import Limit
from rulehide.problem.problem import Problem
from tests.brute import Definitions, records_of, rows_of
from tests.conftest import ROOT

MOST_REMOVABLE_ITEMS = 10
PAPER_ROWS = ["1010", "1110", "1010", "0111", "0001", "0111", "1101", "1001", "0101", "1101"]
PAPER_CSV = "A1,A2,A3,C\n" + "".join(",".join(row) + "\n" for row in PAPER_ROWS)
# The least cost is 1, with 3 rows. Removing only supporters (rows 1 to 3) costs 2.
PAPER_INSTANCE = """format = 1
[data]
path = "paper.csv"
[mining]
min_support = 2
min_confidence = 0.9
[hiding]
rules = ["A1=1 & A3=1 -> C=0"]
"""


def voting(**settings):
    return rulehide.read_instance(ROOT / "instances/voting/k3.toml", **settings)


def dense_voting():
    """Far from proved when it has its first answer, so a test can stop the search."""
    rules = [
        "synfuels-cutback=n & superfund-right-to-sue=y & duty-free-exports=n -> party=republican",
        "religious-groups=n & anti-satellite-ban=y & education-spending=n -> party=democrat",
        "education-spending=n & duty-free-exports=y -> party=democrat",
    ]
    return voting(min_support=0.2, min_confidence=0.9, sensitive=rules)


def sheet_of(names, rows):
    columns = []
    for name, cells in zip(names, zip(*rows, strict=True), strict=True):
        values, codes = np.unique(cells, return_inverse=True)
        columns.append(Column(name, tuple(values.tolist()), codes.astype(np.int32)))
    return Sheet(tuple(columns))


def paper_problem(rule=(), **settings):
    settings = {"min_support": 2, "min_confidence": 0.9, **settings}
    return Problem(sheet_of(["A1", "A2", "A3", "C"], PAPER_ROWS), sensitive=rule, **settings)


def random_problem(seed, rows=None):
    rng = random.Random(seed)
    rows = rows or rng.randint(6, 11)
    sheet, encoding = random_sheet(rng, rows)
    problem = Problem(
        sheet,
        min_support=rng.choice([1, 2, 2, 3, 0.15, 0.2, "25%", 0.28, 0.3334]),
        min_confidence=rng.choice([0, 0.3, 0.5, 0.5, 0.6, 0.667, 0.75, 0.75, 0.9, 1]),
        support_of=rng.choice(["released", "released", "original"]),
        max_length=rng.choice([None, None, None, 1, 2]),
        max_removed="all",
        **encoding,
    )
    return problem.replace(**random_hiding(rng, problem))


def random_sheet(rng, rows):
    domains = [rng.choice(["ab", "ab", "aab", "abc"]) for _ in range(rng.randint(2, 4))]
    classes = rng.choice(["xy", "xy", "xxy", "xyz", "xxyzw"])
    holes = rng.choice([0, 0, 0.08])
    encoding = {"missing": rng.choice(["no-item", "drop-row", "value"])}
    if rng.random() < 0.25:
        domains[0] = ["1", "2.5", "3", "7", "10"]
        encoding["bins"] = {"c0": rng.choice([2, 3, [2.5], [1, 7]])}
    table = []
    while len(table) < rows:
        row = [rng.choice(domain) for domain in domains]
        row.append(classes[ord(row[1]) % len(classes)] if rng.random() < 0.4 else rng.choice(classes))
        if len(table) > 2:
            row = (
                rng.choice(table)
                if rng.random() < 0.15
                else ["?" if rng.random() < holes else v for v in row]
            )
        table.append(row)
    return sheet_of([*(f"c{at}" for at in range(len(domains))), "class"], table), encoding


def random_hiding(rng, problem):
    definitions = Definitions(problem)
    every = sorted((rule for rule, *_ in definitions.rules), key=str)
    general = sorted(definitions.before, key=str)
    sensitive = [
        rng.choice(general if general and rng.random() < 0.85 else every) for _ in range(rng.randint(1, 3))
    ]
    others = [rule for rule in general if rule not in sensitive]
    settings = {"sensitive": sensitive, "scope": rng.choice(["any", "any", "supporting"])}
    lower_thresholds = [1, problem.support_threshold.at(problem.table.rows), 0.005]
    optional = {
        "max_removed": (0.25, rng.choice([0, 2, 3, 4, 0.3, "50%"])),
        "lost_weight": (0.3, rng.choice([0, 0.5, 2, 1.25])),
        "ghost_weight": (0.3, rng.choice([0, 0.1, 3])),
        "rule_weights": (0.2, {rule: rng.choice([0, 0.5, 4]) for rule in rng.sample(every, len(every) // 3)}),
        "keep_rules": (0.15, rng.sample(others, min(len(others), rng.randint(1, 2)))),
        "keep_rows": (0.15, rng.sample(problem.table.row_numbers.tolist(), 2)),
        "hide_below": (0.2, rng.choice(lower_thresholds)),
        "hide_by": (0.25, "either"),
    }
    return settings | {name: value for name, (chance, value) in optional.items() if rng.random() < chance}


def mixed_problem(seed, rows=None):
    """Like `random_problem`, with limits, stricter hiding, and an ignored and a dropped column."""
    rng = random.Random(f"mixed {seed}")
    rows = rows or rng.randint(6, 11)
    sheet, encoding = random_sheet(rng, rows)
    extra = sheet_of(
        ["ignored", "dropped"],
        [[rng.choice("pppqq?" if at > 2 else "pq"), rng.choice("11258")] for at in range(rows)],
    )
    bins = encoding.pop("bins", {}) | ({"dropped": rng.choice([2, [1, 5]])} if rng.random() < 0.4 else {})
    problem = Problem(
        Sheet((*extra.columns, *sheet.columns)),
        min_support=rng.choice([1, 2, 2, 2, 3, 0.15, 0.2, "25%", 0.28, 0.3334]),
        min_confidence=rng.choice([0, 0.3, 0.5, 0.5, 0.6, 0.667, 0.75, 0.75, 0.9, 1]),
        support_of=rng.choice(["released", "released", "original"]),
        max_length=rng.choice([None, None, None, 1, 2]),
        ignore=["ignored"],
        drop=["dropped"],
        bins=bins,
        max_removed="all",
        **encoding,
    )
    settings = random_hiding(rng, problem)
    if rng.random() < 0.6:
        settings["sensitive"] = settings["sensitive"][:1]  # else most problems are infeasible
    if rng.random() < 0.4:
        # Confidence is the cheaper way to hide a rule that many rows support.
        rules = sorted(Definitions(problem).rules, key=lambda rule: (-rule[1].bit_count(), rule[0].text))
        settings |= {"hide_by": "either", "sensitive": [rng.choice(rules[:3])[0], *settings["sensitive"][1:]]}
    if settings.get("hide_by") == "either" and rng.random() < 0.5:
        settings["hide_confidence_below"] = problem.min_confidence * rng.choice([0, 5, 7, 8, 9, 10]) / 10
    settings["hide_longer"] = rng.random() < (0.6 if settings.get("hide_by") == "either" else 0.25)
    if rng.random() < 0.4:
        settings["max_drift"] = rng.choice([0, 0.05, "10%", 0.125, 0.15, 0.2, 0.2, "25%", 0.3, 0.4])
        if rng.random() < 0.5:
            settings["drift_columns"] = rng.sample(problem.table.sheet.names, rng.randint(1, 2))
    settings["limits"] = [random_limit(rng, problem.table) for _ in range(rng.choice([0, 0, 1, 1, 2]))]
    return problem.replace(**settings)


def random_limit(rng, table):
    names = table.sheet.names
    records = records_of(table, names)
    cells = [(name, value) for name, value in rng.choice(records).items() if value is not None]
    where = rng.sample(cells, rng.choice([0, 1, 1, 1, 2]))
    each = rng.choice(names) if not where or rng.random() < 0.25 else None
    share = sum(set(where) <= set(record.items()) for record in records) / len(records)
    least, most = (
        round(share * rng.choice(factors), 2) for factors in ([0.5, 0.8, 1, 1.2], [0.8, 1, 1.2, 1.5])
    )
    least, most = sorted([min(1.0, least / 4 if each else least), min(1.0, most * 0.7 if each else most)])
    demands = {
        "max_removed": rng.choice([0, 1, 1, 2, 0.34, "50%", 0.75]),
        "min_share": least,
        "max_share": most,
    }
    return Limit(
        where=" & ".join(f"{name}={value}" for name, value in where) or None,
        each=each,
        **dict(rng.sample(list(demands.items()), rng.choice([1, 1, 1, 2]))),
    )


def class_rules_problem(seed, rows=None):
    """Like `mixed_problem`, where every interesting class rule counts."""
    rng = random.Random(f"class rules {seed}")
    problem = mixed_problem(f"class rules {seed}", rows or rng.randint(6, 10))
    problem = problem.replace(patterns="class-rules", keep_rules=())
    mined = sorted(Definitions(problem).before - set(problem.named), key=str)
    return problem.replace(keep_rules=rng.sample(mined, 1)) if mined and rng.random() < 0.15 else problem


def basket_problem(seed, remove="rows", rows=None):
    """Itemsets or rules, with every option but those that hide the association itself."""
    rng = random.Random(f"baskets {remove} {seed}")
    while True:
        problem = random_transactions(rng, remove, rows)
        if Definitions(problem).before:
            problem = problem.replace(**random_basket_hiding(rng, problem))
            if remove == "items" and random.Random(f"may_empty {seed}").random() < 0.3:
                problem = problem.replace(may_empty=True, support_of="original")
            if rows or is_quick(problem):
                return problem


def is_quick(problem):
    return problem.remove == "rows" or len(Definitions(problem).removable()) <= MOST_REMOVABLE_ITEMS


def random_transactions(rng, remove, rows=None):
    """Nothing is sensitive yet. The columns "ignored" and "dropped" are carried along."""
    rows = rows or rng.randint(*((6, 10) if remove == "rows" else (5, 9)))
    if remove == "rows" and rng.random() < 0.25:
        sheet, encoding = random_sheet(rng, rows)
        sheet = Sheet(sheet.columns[:4])
    else:
        chances = [rng.choice([0.35, 0.5, 0.6, 0.8]) for _ in range(rng.randint(3, 5))]
        baskets = []
        while len(baskets) < rows:
            basket = [str(int(rng.random() < chance)) for chance in chances]
            odd = rng.choice([["0"] * len(chances), *baskets])
            baskets.append(odd if rng.random() < 0.2 else basket)
        if not any("1" in basket for basket in baskets):
            baskets[0] = ["1"] * len(chances)
        sheet, encoding = sheet_of("abcde"[: len(chances)], baskets), {"layout": "flags"}
    carried = [[rng.choice("pppqq?" if at > 2 else "pq"), rng.choice("1125")] for at in range(rows)]
    mining = {"patterns": rng.choice(["itemsets", "rules"])}
    if mining["patterns"] == "rules":
        mining["min_confidence"] = rng.choice([0, 0.3, 0.5, 0.6, 0.667, 0.75, 0.75, 0.9, 1])
        mining["max_consequent"] = rng.choice([1, 1, 1, 2, 3])
    return Problem(
        Sheet((*sheet_of(["ignored", "dropped"], carried).columns, *sheet.columns)),
        min_support=rng.choice([1, 2, 2, 2, 3, 3, 0.2, "25%", 0.28, 0.3334, 0.4]),
        support_of=rng.choice(["released", "released", "original"]),
        max_length=rng.choice([None, None, None, 1, 2, 3]),
        ignore=["ignored"],
        drop=["dropped"],
        remove=remove,
        max_removed="all",
        **mining,
        **encoding,
    )


def random_basket_hiding(rng, problem):
    settings = random_hiding(rng, problem)
    if rng.random() < 0.1:
        # A sensitive pattern may be longer than any that is mined.
        longer = {"max_consequent": 2} if problem.patterns == "rules" else {}
        rules = Definitions(problem.replace(max_length=None, **longer)).rules
        settings["sensitive"][0] = rng.choice(sorted((rule for rule, *_ in rules), key=str))
    if rng.random() < 0.5:
        settings["sensitive"] = settings["sensitive"][:1]
    if problem.patterns == "itemsets":
        settings.pop("hide_by", None)
    elif rng.random() < 0.25:
        settings["hide_by"] = "either"
    if "hide_by" in settings and rng.random() < 0.5:
        settings["hide_confidence_below"] = problem.min_confidence * rng.choice([0, 5, 7, 8, 9, 10]) / 10
    settings["hide_longer"] = rng.random() < (0.5 if "hide_by" in settings else 0.3)
    is_table = problem.table.encoding.layout == "table"
    if rng.random() < 0.25:
        settings["max_drift"] = rng.choice([0.05, 0.125, 0.2, "25%", 0.3, 0.4, 0.4, 0.5])
        if rng.random() < 0.5:
            names = (
                problem.table.sheet.names
                if is_table
                else ["ignored", "dropped", *problem.table.item_names, "item"]
            )
            settings["drift_columns"] = rng.sample(names, rng.randint(1, 2))
    limit = random_limit if is_table else random_basket_limit
    settings["limits"] = [limit(rng, problem.table) for _ in range(rng.choice([0, 0, 0, 0, 1, 1, 2]))]
    return settings


def conditions_of(table):
    """For each row, the conditions that it meets, as a limit writes them."""
    is_table = table.encoding.layout == "table"
    records = records_of(table, table.sheet.names if is_table else ["ignored", "dropped"])
    return [
        [*(() if is_table else items), *(f"{name}={v}" for name, v in record.items() if v is not None)]
        for (items, _), record in zip(rows_of(table), records, strict=True)
    ]


def random_group(rng, table):
    """Arguments of a limit, and the conditions of each row that matches its `where`."""
    rows = conditions_of(table)
    row = rng.choice(rows)
    where = rng.sample(row, min(len(row), rng.choice([0, 1, 1, 1, 2])))
    names = table.sheet.names if table.encoding.layout == "table" else ["item", "ignored", "dropped"]
    each = rng.choice(names) if not where or rng.random() < 0.2 else None
    return {"where": " & ".join(where) or None, "each": each}, [row for row in rows if set(where) <= set(row)]


def random_basket_limit(rng, table):
    group, members = random_group(rng, table)
    share = Fraction(len(members), table.rows)
    least, most = (share * rng.choice(tenths) / 10 for tenths in ([3, 5, 8, 10], [9, 10, 12, 15]))
    demands = {
        "max_removed": rng.choice([0, 1, 2, 2, 3, 0.34, "50%", 0.75]),
        "min_share": min(most, least / 4 if group["each"] else least),
        "max_share": min(1, most),
    }
    return Limit(**group, **dict(rng.sample(list(demands.items()), rng.choice([1, 1, 1, 2]))))


def random_rate_limit(rng, table):
    group, members = random_group(rng, table)
    row = rng.choice(members)
    rate_of = rng.sample(row, min(len(row), rng.choice([1, 1, 1, 2])))
    rate = Fraction(sum(set(rate_of) <= set(row) for row in members), len(members))
    least, most = (rate * rng.choice(tenths) / 10 for tenths in ([3, 5, 8, 10, 11], [9, 10, 12, 15]))
    demands = {
        "min_rate": min(1, most, least / 3 if group["each"] else least),
        "max_rate": min(1, most),
        "max_rate_drift": rng.choice([0, 0.1, "20%", 0.25, Fraction(1, 3), 0.5]),
    }
    chosen = rng.sample([*demands, "max_rate_drift"], rng.choice([1, 1, 1, 2, 3]))
    return Limit(**group, rate_of=" & ".join(rate_of), **{key: demands[key] for key in chosen})


def association_problem(seed, rows=None):
    """Any family and edit, with hiding by confidence, `hide_similar` or limits on rates."""
    rng = random.Random(f"association {seed}")
    kinds = [mixed_problem, class_rules_problem, basket_problem, partial(basket_problem, remove="items")]
    make = rng.choice(kinds)
    while True:
        problem, settings = make(f"association {rng.random()}", rows=rows), {}
        if problem.patterns != "itemsets" and rng.random() < 0.7:
            below = problem.min_confidence * rng.choice([0, 5, 7, 8, 9, 10]) / 10
            settings["hide_by"] = rng.choice(["confidence", "confidence", "both"])
            settings["hide_confidence_below"] = rng.choice([None, below])
            settings["hide_below"] = problem.hide_below if settings["hide_by"] == "both" else None
        if rng.random() < 0.4:
            settings["hide_similar"] = rng.choice([0.3, 0.5, 0.6, "75%", 0.8, 1])
        if rng.random() < 0.4:
            settings["limits"] = [*problem.limits[1:], random_rate_limit(rng, problem.table)]
        if not settings:
            continue
        if rng.random() < 0.5:  # else most problems are infeasible
            settings = {
                "max_removed": "all",
                "max_drift": None,
                "drift_columns": None,
                "limits": (),
            } | settings
        problem = problem.replace(**settings)
        if rows or is_quick(problem):
            return problem


def thresholds_problem(seed, rows=None):
    """Any family and edit, with thresholds that are given, drawn, or both."""
    rng = random.Random(f"thresholds {seed}")
    kinds = [mixed_problem, basket_problem, partial(basket_problem, remove="items"), association_problem]
    make = rng.choice([*kinds, association_problem])
    while True:
        problem = make(f"thresholds {rng.random()}", rows=rows)
        least = problem.support_threshold.at(problem.table.rows)
        if problem.hide_by == "confidence" or least < 2 or (least == 2 and rng.random() < 0.7):
            continue
        if rng.random() < 0.7:  # else most problems are infeasible
            lifted = {"max_removed": "all", "max_drift": None, "drift_columns": None, "limits": ()}
            problem = problem.replace(**lifted, keep_rules=(), keep_rows=())
        # Patterns that hold one another are where a threshold for each differs most from one for all.
        rules = sorted((rule for rule, *_ in Definitions(problem).rules), key=str)
        longer = [rule for rule in rules if any(map(rule.specialises, problem.named))]
        secrets = [*problem.named, *rng.sample(longer, min(len(longer), rng.choice([0, 1])))]
        share = Fraction(least - 1, problem.table.rows)
        amounts = [*range(1, least + 1), least - 1, share, share / 2]
        settings = {"thresholds": {rule: rng.choice(amounts) for rule in secrets if rng.random() < 0.7}}
        if rng.random() < 0.4:
            settings = {**(settings if rng.random() < 0.3 else {}), "hide_among": rng.choice([1, 2, 3, 10])}
        problem = problem.replace(**settings)
        if problem.own_thresholds and (rows or is_quick(problem)):
            return problem


def other_papers_problem(seed, rows=None):
    """Any other kind with a `disclosed_weight` and, where items are removed, mostly with `may_empty`."""
    rng = random.Random(f"other papers {seed}")
    kinds = [mixed_problem, basket_problem, partial(basket_problem, remove="items"), thresholds_problem]
    make = rng.choice([*kinds, association_problem, partial(basket_problem, remove="items")])
    problem = make(f"other papers {seed}", rows=rows)
    mined = sorted(Definitions(problem).before - set(problem.keep_rules), key=str)
    for rule in rng.sample(mined, min(len(mined), rng.randint(0, 2))):
        more = problem.replace(sensitive=[*problem.named, rule])
        problem = more if rows or is_quick(more) else problem
    if problem.remove == "items" and rng.random() < 0.7:
        problem = problem.replace(may_empty=True, support_of="original")
    return problem.replace(disclosed_weight=rng.choice([0, 0.5, 1, 1.5, 2, 2, 3, 3, 5, 8, 1000]))


KINDS = {
    "plain": random_problem,
    "mixed": mixed_problem,
    "class-rules": class_rules_problem,
    "basket-rows": partial(basket_problem, remove="rows"),
    "basket-items": partial(basket_problem, remove="items"),
    "association": association_problem,
    "thresholds": thresholds_problem,
    "other-papers": other_papers_problem,
}
"""Each takes a seed, and optionally a number of `rows` past the reach of brute force."""
ITEM_KINDS = ("basket-items", "association", "thresholds", "other-papers")
"""The kinds in which some problems remove items."""
