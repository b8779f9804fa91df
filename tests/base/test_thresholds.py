import random
from fractions import Fraction
from math import ceil

import pytest

import rulehide
from rulehide.base.thresholds import least_fraction_from, read_support
from tests.problems import paper_problem, sheet_of


@pytest.mark.parametrize(
    ("written", "amount"),
    [
        (1, 1),
        ("93", 93),
        (1.0, Fraction(1)),
        (0.28, Fraction(28, 100)),
        ("40%", Fraction(2, 5)),
        ("0,4", Fraction(2, 5)),
    ],
)
def test_counts_and_shares(written, amount):
    read = read_support("min_support", written)
    assert (read, type(read)) == (amount, type(amount))


@pytest.mark.parametrize(
    ("supporters", "opponents", "rows", "support", "confidence"),
    [(7, 0, 25, 0.28, 1), (7, 0, 100, 0.07, 1), (3, 1, 10, 3, 0.75)],
)
def test_a_rule_on_the_line_is_interesting(supporters, opponents, rows, support, confidence):
    def mined(moved):
        table = (
            ["ax"] * (supporters - moved)
            + ["ay"] * opponents
            + ["by"] * (rows - supporters - opponents + moved)
        )
        rules = rulehide.mine(sheet_of("AC", table), min_support=support, min_confidence=confidence)
        return [rule.text for rule in rules]

    assert "A=a -> C=x" in mined(0)
    assert "A=a -> C=x" not in mined(1)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"min_support": 0}, "Use 1"),
        ({"min_support": 40.0}, "the count 40 or the share 0.4"),
        ({"min_support": "1,000"}, "ambiguous"),
        ({"min_support": float("nan")}, "number"),
        ({"min_confidence": 90}, "Did you mean 0.9"),
        ({"scope": "suporting"}, "'supporting'"),
        ({"lost_weight": -1}, "negative"),
        ({"lost_weight": 1e-9}, "too fine"),
        ({"hide_below": 3}, "above min_support"),
        ({"keep_rows": [11]}, "no row 11"),
        ({"max_length": 0}, "at least 1"),
    ],
)
def test_bad_settings_say_what_was_meant(settings, advice):
    with pytest.raises(rulehide.InputError, match=advice):
        paper_problem(**settings)


def test_the_least_small_fraction_is_the_least():
    rng = random.Random(0)
    for _ in range(2000):
        share, most = Fraction(rng.randint(0, 9973), 9973), rng.randint(1, 60)
        assert least_fraction_from(share, most) == min(
            Fraction(ceil(share * d), d) for d in range(1, most + 1)
        )
