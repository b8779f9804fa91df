"""The verifier against the definitions, for every family and edit."""

import math
import os
import random

import pytest

from rulehide.data.sheet import Sheet
from rulehide.verifier import Verifier
from tests.brute import Definitions
from tests.problems import KINDS, sheet_of

SEEDS = range(int(os.environ.get("RULEHIDE_SEEDS", 25)))


def some_removals(definitions, rng):
    """Two within the scope, and one of anything."""
    every = range(len(definitions.rows))
    if definitions.problem.remove == "items":
        every = [(at, item) for at in every for item in definitions.rows[at][0]]
    for choices in (definitions.removable(), definitions.removable(), every):
        yield tuple(sorted(rng.sample(choices, rng.randint(0, min(len(choices), len(definitions.rows) - 1)))))


def released_sheet(definitions, removed):
    table = definitions.problem.table
    frame = table.sheet.to_frame(table.row_numbers - 1, table.encoding.drop).reset_index(drop=True)
    if definitions.problem.remove == "rows":
        return Sheet.from_frame(frame.drop(index=list(removed)).iloc[::-1])
    for at, item in removed:
        frame.loc[at, item] = "0"
    return sheet_of(frame.columns, frame.to_numpy().tolist())


def items_of(rule):
    return {*rule.body, *rule.head}


@pytest.mark.parametrize("kind", KINDS)
def test_any_removal_is_scored_by_the_definitions(kind):
    verdicts = set()
    for seed in SEEDS:
        problem = KINDS[kind](seed)
        definitions, verifier = Definitions(problem), Verifier(problem)
        assert set(verifier.mined) == definitions.before, seed
        assert set(problem.sensitive) == set(definitions.sensitive), seed
        for removed in some_removals(definitions, random.Random(seed)):
            found, kept = verifier.evaluate(definitions.numbered(removed)), definitions.kept(removed)
            after, cost = definitions.mined(kept), definitions.cost(removed)
            is_allowed = (
                set(removed) <= set(definitions.removable())
                and len(removed) <= definitions.most_removed()
                and not definitions.empties_a_transaction(removed)
            )
            assert found.valid == (is_allowed and cost is not None), seed
            assert cost in (None, found.exact_cost), seed
            assert found.within_limits == definitions.within_limits(kept), seed
            assert found.removal.tolist() == definitions.numbered(removed).tolist(), seed
            hidden = {rule for rule in problem.sensitive if definitions.is_hidden(rule, kept)}
            assert {change.rule for change in found.hidden} == hidden, seed
            assert {
                change.rule for change in found.lost
            } == definitions.before - after - definitions.exempt, seed
            assert {
                change.rule for change in found.ghost
            } == after - definitions.before - definitions.exempt, seed
            groups = [group for name in definitions.used for group in definitions.groups((), name)]
            assert found.drift.size == pytest.approx(max(abs(definitions.drift(g, kept)) for g in groups)), (
                seed
            )
            check_records(definitions, found, kept)
            verdicts.add(found.valid)
    assert verdicts == {True, False}


def check_records(definitions, found, kept):
    problem = definitions.problem
    for change in (
        *found.lost,
        *found.ghost,
        *found.hidden,
        *found.disclosed,
        *found.preserved,
        *found.proxies,
    ):
        for counts, rows in ((change.before, definitions.everything), (change.after, kept)):
            assert (counts.support, sum(counts)) == definitions.counts(change.rule, rows)
    for change in found.lost:
        falls_with = any(items_of(secret.rule) <= items_of(change.rule) for secret in found.hidden)
        assert change.unavoidable == (falls_with and problem.hide_by in ("support", "both"))
    for change in (*found.hidden, *found.disclosed):
        for lift, rows in ((change.lift_before, definitions.everything), (change.lift_after, kept)):
            support, matches = definitions.counts(change.rule, rows)
            share = definitions.share(change.rule.head, rows)
            is_defined = change.rule.head and matches and share
            expected = support / matches / share if is_defined else None
            by_chance = math.prod(definitions.share([item], rows) for item in change.rule.body)
            if not change.rule.head and len(change.rule.body) > 1 and by_chance:
                expected = definitions.share(change.rule.body, rows) / by_chance
            assert lift == (None if expected is None else pytest.approx(float(expected)))
    overlaps = {
        rule: max((definitions.overlap(rule, named) for named in definitions.comparable(rule)), default=0)
        for rule in definitions.mined(kept)
    }
    assert {proxy.rule for proxy in found.proxies} == {rule for rule in overlaps if overlaps[rule] >= 0.5}
    sizes = [float(definitions.overlap(proxy.rule, proxy.of)) for proxy in found.proxies]
    assert sizes == [proxy.overlap for proxy in found.proxies]
    assert sizes == sorted((float(size) for size in overlaps.values() if size >= 0.5), reverse=True)


@pytest.mark.parametrize("kind", KINDS)
def test_a_released_file_is_scored_like_its_removal(kind):
    for seed in SEEDS[: len(SEEDS) // 2]:
        problem = KINDS[kind](seed)
        definitions, verifier = Definitions(problem), Verifier(problem)
        for removed in some_removals(definitions, random.Random(seed)):
            expected = verifier.evaluate(definitions.numbered(removed))
            found = verifier.evaluate_released(released_sheet(definitions, removed))
            assert found.is_subset and found.valid >= expected.valid, seed
            assert (found.exact_cost, found.metrics) == (expected.exact_cost, expected.metrics), seed
            assert len(found.removal) == len(removed), seed
            assert found.removed_pairs.tolist() == expected.removed_pairs.tolist(), seed
