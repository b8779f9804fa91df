from fractions import Fraction

import pytest

from rulehide.experiments.draws import candidates, draw
from rulehide.experiments.results import Best
from rulehide.reports.typeset import SummaryTable


def run(status, cost=None, bound=None, removed=None, removed_bound=None):
    return {
        "status": status,
        "cost": cost,
        "bound": bound,
        "removed": removed,
        "removed_bound": removed_bound,
    }


def test_a_range_is_widened_only_as_far_as_needed():
    shares = {name: Fraction(share, 100) for name, share in {"a": 40, "b": 42, "c": 44, "d": 47}.items()}
    wanted = Fraction(42, 100), Fraction(44, 100)
    assert candidates(shares, wanted, 2) == (["b", "c"], wanted)
    assert candidates(shares, wanted, 3) == (["a", "b", "c"], (Fraction(40, 100), Fraction(46, 100)))


def test_draws_repeat_only_when_every_set_is_used():
    drawn = draw(list("abcd"), 2, 8, "seed")
    assert len(set(drawn[:6])) == 6
    assert draw(list("abcd"), 2, 3, "seed") == drawn[:3] != draw(list("abcd"), 2, 3, "other")


def test_gaps_are_exact_decimals():
    costly = run("feasible", 0.3, None, 4)
    best = Best.among(
        [costly, run("feasible", 0.2, 0, 5), run("unknown", bound=0.1), run("invalid", 0, 9, 1)]
    )
    assert best.gap(costly) == (0.1, 0.2)


@pytest.mark.parametrize(
    ("claim", "refuted"),
    [
        (run("infeasible"), True),
        (run("unknown", bound=3), True),
        (run("optimal", 2, 2, 6, 6), True),
        (run("optimal", 2, 2, 6, 5), False),
        (run("feasible", 3, 2, 9, 9), False),
    ],
)
def test_a_verified_answer_refutes_a_false_claim(claim, refuted):
    assert bool(Best.among([claim, run("feasible", 2, None, 5)]).refutes(claim)) == refuted


def test_names_stay_text_in_tables():
    name = "<b>a|b\n\\input{x}$\\nope$ 5%"
    summary = SummaryTable("Title", ["Method", "Cost"], [[name, "1"]])
    assert r"| \<b\>a\|b\\n\\input{x}\$\\nope\$ 5% |" in summary.markdown()
    assert r"\textbackslash{}input\{x\}\$\textbackslash{}nope\$ 5\% & 1 \\" in summary.latex()
