"""The checks, `worst_group`, and the advice."""

import html
import json
import random
import shlex
from itertools import combinations

import pandas as pd
import pytest

import rulehide
from rulehide.cli import main
from rulehide.problem.records import RuleChange
from rulehide.reports.recipient import lift_fault
from rulehide.reports.summary import summarise
from rulehide.reports.terminal import report
from rulehide.verifier import groups
from tests.conftest import ROOT
from tests.reports.cases import EVERY_REPORT
from tests.reports.test_recipient import FRAME, SECRET
from tests.search.test_typical import SECRETS, WIPE

NAMES = ["hidden", "file", "size", "groups", "association", "crowd"]


def failed(evaluation):
    return [check.name for check in evaluation.checks if not check.passed]


def wipe(clerks, others=0, **settings):
    """Removes 26 of the divorced with a low income, so many of them clerks; and some married others."""
    problem = rulehide.Problem(
        WIPE, **{"min_support": 95, "min_confidence": 0.8, "sensitive": SECRETS} | settings
    )
    kinds = WIPE.agg(",".join, axis=1)
    counts = {"div,clerk,low": clerks, "div,other,low": 26 - clerks, "mar,other,high": others}
    rows = [at + 1 for kind, count in counts.items() for at in kinds.index[kinds == kind][:count]]
    return rulehide.evaluate(problem, rows)


def test_every_report_opens_with_the_checks():
    evaluation = wipe(20)
    lines = report(summarise(evaluation)).splitlines()[1:7]
    assert [line.split()[:2] for line in lines] == [
        ["pass" if at < 3 else "FAIL", name] for at, name in enumerate(NAMES)
    ]
    for show in EVERY_REPORT:
        assert all(check.text in html.unescape(show(evaluation)) for check in evaluation.checks)


def test_a_corner_fails_the_check_on_groups_and_an_even_answer_passes():
    worst = wipe(20).worst_group
    assert (worst.text, worst.rows_before, worst.rows_after) == ("marital=div & job=clerk", 22, 2)
    assert (worst.rate_of, worst.rate_before, worst.rate_after) == ("income=high", 2 / 22, 1)
    assert "groups" in failed(wipe(20)) and "groups" not in failed(wipe(4))


def test_only_what_hiding_demands_is_excused():
    frame = pd.DataFrame(
        [["p", "x"]] * 150 + [["p", "y"]] * 50 + [["q", "x"]] * 400 + [["q", "y"]] * 400, columns=["a", "c"]
    )
    problem = rulehide.Problem(frame, min_support=31, min_confidence=0.7, sensitive="a=p -> c=x")
    demanded = rulehide.evaluate(problem, range(1, 121))
    assert (
        demanded.drift.size > 0.1 and demanded.worst_group.rate_after - demanded.worst_group.rate_before > 0.3
    )
    assert "groups" not in failed(demanded)
    assert "a=q" in rulehide.evaluate(problem, [*range(1, 121), *range(201, 351)]).checks[3].text
    assert "groups" in failed(rulehide.evaluate(problem, [*range(1, 121), *range(201, 351)]))
    emptied = rulehide.evaluate(problem, range(1, 201))
    assert (emptied.worst_group.text, emptied.worst_group.rate_after) == ("a=p", None)


@pytest.mark.parametrize(("others", "passes"), [(179, True), (180, False)])
def test_a_quarter_may_go(others, passes):
    assert ("size" not in failed(wipe(4, others))) == passes


def test_a_pattern_that_was_never_interesting_may_have_been_misread():
    assert "hidden" not in failed(wipe(4))
    for settings in ({"min_support": 96}, {"min_confidence": 0.85}):
        evaluation = wipe(4, **settings)
        assert evaluation.valid and "misread: job=clerk" in evaluation.checks[0].text
    assert not wipe(0).checks[0].passed


@pytest.mark.parametrize(
    ("before", "after", "fault"),
    [
        (3, 2.01, "kept"),
        (3, 2, None),
        (3, 0.95, None),
        (3, 0.9, "reversed"),
        (3, 0, "reversed"),
        (1.05, 1.05, None),
        (1.05, 0.5, "reversed"),
        (0.5, 0.7, "kept"),
        (0.5, 0.8, None),
        (0.5, 1.2, "reversed"),
        (3, None, None),
    ],
)
def test_a_lift_is_kept_or_reversed(before, after, fault):
    assert lift_fault(RuleChange(None, None, None, "too_rare", lift_before=before, lift_after=after)) == fault


def moves_by_definition(before, after):
    """A row is a set of conditions and a class. Each common group's move, by its conditions."""
    moves, conditions = {}, sorted(set().union(*(row for row, _ in before)))
    for group in map(frozenset, [*combinations(conditions, 1), *combinations(conditions, 2)]):
        old, new = ([label for row, label in rows if group <= row] for rows in (before, after))
        if len(old) >= max(20, len(before) / 100):
            if old[0] is None:
                moves[group] = 1 - len(new) / len(after) / (len(old) / len(before))
            else:
                moves[group] = max(abs(old.count(c) / len(old) - new.count(c) / len(new)) for c in set(old))
    return moves


@pytest.mark.parametrize("kind", ["table", "rows", "items"])
@pytest.mark.parametrize("seed", range(4))
def test_the_worst_group_is_that_of_the_definition(monkeypatch, kind, seed):
    monkeypatch.setattr(groups, "CELLS_AT_ONCE", 500)
    rng = random.Random(seed)
    if kind == "table":
        rows = [
            [*(rng.choice("aabc?") for _ in "pqrs"), rng.choice("xyz"[: 2 + seed % 2])] for _ in range(400)
        ]
        problem = rulehide.Problem(
            pd.DataFrame(rows, columns=list("pqrsc")), min_support=99, min_confidence=1
        )
        before = [
            ({f"{n}={v}" for n, v in zip("pqrs", row, strict=False) if v != "?"}, row[-1]) for row in rows
        ]
    else:
        baskets = [rng.sample("abcdefgh", rng.randint(2, 5)) for _ in range(300)]
        problem = rulehide.Problem(baskets, min_support=99, remove=kind, sensitive="{a, b}")
        before = [(set(basket), None) for basket in baskets]
    touched = rng.sample(range(len(before)), 80)
    if kind == "items":
        evaluation = rulehide.evaluate(problem, {at + 1: baskets[at][0] for at in touched})
        after = [(set(basket[at in touched :]), None) for at, basket in enumerate(baskets)]
    else:
        evaluation = rulehide.evaluate(problem, [at + 1 for at in touched])
        after = [row for at, row in enumerate(before) if at not in touched]
    moves, worst = moves_by_definition(before, after), evaluation.worst_group
    group = frozenset(worst.text.split(" & "))
    assert moves[group] == pytest.approx(max(moves.values()))
    assert [worst.rows_before, worst.rows_after] == [
        sum(group <= row for row, _ in rows) for rows in (before, after)
    ]
    move = abs(worst.rate_after - worst.rate_before) / (1 if kind == "table" else worst.rate_before)
    assert move == pytest.approx(moves[group])
    assert rulehide.evaluate(problem, released=evaluation.released).worst_group == worst


TILL = f"{shlex.quote(str(ROOT / 'tests/release/cases/till.csv'))} --layout pairs --id receipt --item product"
COMMANDS = {
    "lift": f"staff.csv --min-support 15% --min-confidence 65% --hide {shlex.quote(SECRET)}",
    "own limit": "wipe.toml --solver highs --threads 2",
    "rules": "wipe.csv --min-support 95 --min-confidence 80% "
    "--hide 'marital=div -> income=low' --hide-by either",
    "file": f"{TILL} --min-support 10 --hide '{{dark ale, nappies}}' --remove items "
    "--ignore day,receipt_total --drop line",
    "itemset": f"{TILL} --min-support 10 --hide '{{dark ale, nappies}}'",
}


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_advice_that_is_run_as_given_does_what_it_says(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("staff.csv", index=False)
    WIPE.to_csv("wipe.csv", index=False)
    limits = [{"where": "job=clerk & income=high", "max_removed": 0}]
    problem = rulehide.Problem(WIPE, min_support=95, min_confidence=0.8, sensitive=SECRETS, limits=limits)
    rulehide.write_instance(problem, "wipe.toml")

    def solve(*flags):
        assert main(["solve", *shlex.split(command), "--json", *flags]) == 0
        solution = json.loads(capsys.readouterr().out)
        return solution, [check["name"] for check in solution["checks"] if check["passed"]]

    first, passed = solve()
    advice = first["advice"]
    assert set(advice["passes"]) > set(passed)
    second, passed = solve(*advice["flags"], "--no-advice")
    removed = len(second["removed_rows"]) + sum(len(one["items"]) for one in second["removed_items"])
    assert (passed, second["cost"], removed) == (advice["passes"], advice["cost"], advice["removed"])
    assert all(change["support_after"] for change in second["hidden"])
    assert ("where=job=clerk & income=high" in advice["flags"]) == ("toml" in command)


def test_in_python_the_advice_is_a_call():
    problem = rulehide.Problem(WIPE, min_support=95, min_confidence=0.8, sensitive=SECRETS)
    result = rulehide.solve(problem)
    call = str(result).partition("pass every check but crowd: ")[2].partition(", with your other")[0]
    again = eval(call, {"rulehide": rulehide, "problem": problem})
    assert len(failed(result)) > 1 and failed(again) == ["crowd"] and again.advice is None
    assert len(again.removed_rows) == result.advice.removed
    assert (
        rulehide.solve(problem, advice=False).advice
        is rulehide.solve(problem, tie_break=False).advice
        is None
    )


def test_on_large_data_advice_must_be_asked_for(monkeypatch):
    monkeypatch.setattr("rulehide.api.solving.MOST_ROWS_UNASKED", len(WIPE) - 1)
    problem = rulehide.Problem(WIPE, min_support=95, min_confidence=0.8, sensitive=SECRETS)
    result = rulehide.solve(problem)
    assert failed(result) and result.advice is None and "only with advice=True" in str(result)
    assert rulehide.solve(problem, advice=True).advice


def test_without_advice_the_report_says_which_checks_pull_against_each_other():
    """To lose half of its lift the rule must lose over a quarter of the table."""
    rows = [["p", "x"]] * 500 + [["p", "y"]] * 5 + [["q", "x"]] * 200 + [["q", "y"]] * 295
    problem = rulehide.Problem(pd.DataFrame(rows, columns=["a", "c"]), min_support=490, min_confidence=0.9)
    result = rulehide.solve(problem.replace(sensitive="a=p -> c=x"))
    assert failed(result) == ["association", "crowd"] and result.advice is None
    assert "association and size pull against each other" in str(result)


def test_the_size_is_not_blamed_where_no_larger_release_would_pass():
    """A rule without opponents keeps its lift while any supporter stays."""
    rows = [["p", "x"]] * 60 + [["q", "x"]] * 200 + [["q", "y"]] * 740
    problem = rulehide.Problem(pd.DataFrame(rows, columns=["a", "c"]), min_support=50, min_confidence=0.9)
    result = rulehide.solve(problem.replace(sensitive="a=p -> c=x"))
    assert failed(result) == ["association", "crowd"] and result.advice is None
    assert result.why_no_advice == "No flags were found that pass association, given the other requirements."


def test_a_limit_on_work_makes_an_open_search_repeat():
    voting = rulehide.read_instance(
        ROOT / "instances/voting/voting.csv", class_column="party", min_support="2%", min_confidence=0.8
    )
    problem = voting.replace(sensitive="religious-groups=y & crime=y -> party=democrat", max_removed="all")
    first, second = (
        rulehide.solve(problem, work_limit=0.2, advice=False, time_limit=limit) for limit in (None, 100)
    )
    assert (first.status, first.stop_reason, first.solver["threads"]) == ("feasible", "time_limit", 1)
    assert (first.removed_rows, first.cost_bound) == (second.removed_rows, second.cost_bound)
    with pytest.raises(rulehide.InputError, match="counts its work"):
        rulehide.solve(problem, work_limit=1, solver="cpsat")
