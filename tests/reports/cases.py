"""Outcomes to report on."""

import random

import rulehide
from rulehide.problem.problem import Problem
from rulehide.reports.html import report_html
from rulehide.reports.notebook import to_html
from rulehide.reports.summary import summarise, verdict_text
from rulehide.reports.terminal import report
from tests.problems import paper_problem, sheet_of

EVERY_REPORT = [lambda outcome: report(summarise(outcome)), verdict_text, to_html, report_html]
SHOP = [["beer", "nappies", "milk"]] * 2 + [["beer", "nappies"], ["beer", "tea"], ["milk", "tea"], ["tea"]]
HOSTILE = [
    "<script>document.title='run'</script>",
    "</title></svg><img src=x onerror=alert(1)>",
    '" onmouseover="x',
    "=1+1",
    "two\nlines",
    "{{ 7*7 }} $x^2$ \u202eeulav",
    "w" * 300,
]


def paper_result(**settings):
    return rulehide.solve(paper_problem("A1=1 & A3=1 -> C=0", **settings), solver="exhaustive")


def shop_evaluation(sensitive="{beer, nappies}", remove="items", **settings):
    problem = Problem(SHOP, min_support=2, sensitive=sensitive, remove=remove, **settings)
    return rulehide.evaluate(problem, [2, 3] if remove == "rows" else {2: "beer", 3: "beer"})


def hostile_result():
    rows = [(value, value) for value in HOSTILE for _ in range(3)]
    problem = Problem(sheet_of(["<b>a</b>", "<i>class</i>"], rows), min_support=2, min_confidence=0.5)
    return rulehide.solve(problem.replace(sensitive=rulehide.mine(problem)), solver="tr-s-removal")


def crowded_evaluation():
    """A careless removal from a noisy table, with hundreds of lost and ghost rules."""
    rng = random.Random(0)
    rows = [[rng.choice("aabc") for _ in range(9)] for _ in range(900)]
    rows = [[*row, "x" if rng.random() < 0.3 + 0.12 * row[:4].count("a") else "y"] for row in rows]
    sheet = sheet_of([*(f"answer{at}" for at in range(9)), "class"], rows)
    problem = Problem(sheet, min_support="2%", min_confidence=0.65)
    problem = problem.replace(sensitive=rulehide.mine(problem)[:3], hide_below="1.5%")
    secret = problem.table.supporting(problem.table.code(problem.sensitive[0]))[problem.table.distinct_of_row]
    return rulehide.evaluate(
        problem, [row for row in range(1, 901) if rng.random() < (0.95 if secret[row - 1] else 0.1)]
    )


def skewed_evaluation():
    """Manual workers go from 40% of the rows to 25%, and their rate of y=yes from 25% to 50%."""
    groups = {("manual", "no"): 30, ("manual", "yes"): 10, ("office", "no"): 20, ("office", "yes"): 20}
    groups["retired", "no"] = 20
    rows = [("ab"[at % 2], job, y) for (job, y), count in groups.items() for at in range(count)]
    sheet = sheet_of(["town", "job", "y"], rows)
    problem = Problem(sheet, min_support=21, min_confidence=0.7, sensitive="job=manual -> y=no")
    return rulehide.evaluate(problem, range(1, 21))


def wide_evaluation():
    """250 columns, one of which has 100 values."""
    rng = random.Random(0)
    rows = [[str(at % 100), *rng.choices("abc", k=249), rng.choice("vwxyz")] for at in range(200)]
    sheet = sheet_of([*(f"question {at}" for at in range(250)), "class"], rows)
    problem = Problem(sheet, min_support=90, min_confidence=0.9, sensitive="question 0=7 -> class=x")
    return rulehide.evaluate(problem, [at + 1 for at in range(200) if at % 100 < 15 or rows[at][9] == "a"])
