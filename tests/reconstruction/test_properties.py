import random
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest

from rulehide.reconstruction.groups import apportion, round_robin
from rulehide.reconstruction.run import METHODS, reconstruct
from tests.reconstruction.tables import frame, parse, random_case, supports


def blocks(result):
    """Each rule's share, with the rows that it gave."""
    rows = iter(result.released.to_dict("records"))
    return [(share, [next(rows) for _ in range(share.rows)]) for share in result.shares]


@pytest.mark.parametrize("method", METHODS)
def test_what_is_promised_of_every_output(method):
    for seed in range(60):
        table, public, sensitive = random_case(seed)
        result = reconstruct(
            table, sensitive, rules=public + sensitive, method=method, seed=seed, prune=False
        )
        original, secrets = table.to_dict("records"), list(map(parse, sensitive))
        assert result.released.shape == table.shape
        total = sum(share.supporters for share in result.shares)
        for share, rows in blocks(result):
            rule = {**dict(share.rule.conditions), "y": share.rule.label}
            assert all(supports(row, rule) for row in rows)
            assert not any(supports(row, secret) for row in rows for secret in secrets)
            assert (
                abs(share.rows - len(table) * share.supporters / total) < 1
                or min(s.rows for s in result.shares) == 1
            )
            if share.rule.conditions:
                assert share.supporters == sum(supports(row, rule) for row in original)
            if method == "tr-a":
                assert all(row in original for row in rows)
        if method in ("gr", "lc"):  # they generate no missing cell
            original = [row for row in original if "?" not in row.values()]
        harmless = {row["y"] for row in original if not any(supports(row, secret) for secret in secrets)}
        assert harmless <= set(result.released["y"])
        assert result.disclosed == []


def can_be_edited(row, rule, secrets, values):
    """By trying every sequence of edits that each end a sensitive rule's support and start none."""
    supported = [secret for secret in secrets if supports(row, secret)]
    if not supported:
        return True
    edits = ({**row, name: value} for name in supported[0].keys() - rule.keys() for value in values[name])
    return any(
        can_be_edited(edited, rule, secrets, values)
        for edited in edits
        if edited != row and all(secret in supported for secret in secrets if supports(edited, secret))
    )


def test_lsa_gives_up_a_rule_only_when_no_supporter_has_a_valid_edit():
    given_up = 0
    for seed in range(150):
        table, public, sensitive = random_case(seed)
        values = {name: set(table[name]) - {"?"} for name in table}
        used = {s.rule.text for s in reconstruct(table, sensitive, rules=public, prune=False).shares}
        for text, secrets in product(public, [list(map(parse, sensitive))]):
            rows = [row for row in table.to_dict("records") if supports(row, parse(text))]
            assert (text in used) == any(can_be_edited(row, parse(text), secrets, values) for row in rows)
            given_up += text not in used
    assert given_up > 10


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_repeats_and_the_global_generators_are_untouched(method):
    table, public, sensitive = frame("000p 011p 111q " * 9), ["a=0 -> y=p", "a=1 -> y=q"], "b=0 & c=0 -> y=p"
    states = random.getstate(), np.random.get_state()[1].tolist()
    first, again, *others = (
        reconstruct(table, sensitive, rules=public, method=method, seed=seed) for seed in (1, 1, 2, 3, 4)
    )
    pd.testing.assert_frame_equal(first.released, again.released)
    assert first.ghost == again.ghost
    assert any(not first.released.equals(other.released) for other in others) == (
        method in ("nlsa", "gr", "lc")
    )
    assert states == (random.getstate(), np.random.get_state()[1].tolist())


def test_round_robin_uses_each_row_equally_often_to_within_one():
    for size, count in product(range(1, 12), range(30)):
        uses = Counter(round_robin(size, count).tolist())
        assert uses.total() == count
        assert {uses[place] for place in range(size)} <= {count // size, -(-count // size)}


def test_shares_go_by_largest_remainder_and_no_class_rounds_to_nothing():
    assert apportion(10, [5, 3, 3], [0, 0, 1]) == [4, 3, 3]
    assert apportion(10, [100, 100, 1], [0, 0, 1]) == [4, 5, 1]
    assert apportion(3, [1, 1, 100], [0, 1, 2]) == [1, 1, 1]
