"""What the checker derives by itself, against brute force and with no search. Each kind runs on its own."""

import random
from collections import Counter
from itertools import product
from operator import mul

import pytest

from rulehide.base.deadline import Deadline
from rulehide.checker import edits, pricing
from rulehide.checker.certificate import VERSION, Atom, Certificate, Step
from rulehide.checker.meaning import Meaning, Present
from rulehide.checker.proof import Proof
from rulehide.data.patterns import CodedPattern
from rulehide.problem.limits import Limit
from rulehide.problem.problem import Problem
from tests.brute import subsets
from tests.checker.files import PROBLEMS, optimum, small_problem
from tests.checker.truth import Judge, Release
from tests.problems import ITEM_KINDS, KINDS, sheet_of

each_kind = pytest.mark.parametrize("kind", KINDS)


@each_kind
def test_all_that_the_checker_takes_as_given_is_true_of_every_sanitization(kind):
    """Not only what the search happens to use, and also of patterns that the family cannot mine."""
    seen = set()
    for seed in range(max(60 if kind == "association" else 30, PROBLEMS)):
        problem, rng = small_problem(kind, seed), random.Random(seed)
        judge, meaning = Judge(problem), Meaning(problem, VERSION if seed % 8 else 1)
        removals = list(judge.removals())
        costs = {removed: judge.cost(removed) for removed in rng.sample(removals, min(len(removals), 40))}
        releases = [Release(judge, removed) for removed, cost in costs.items() if cost is not None][:4]
        rules = sorted(problem.table.code(rule) for rule, *_ in judge.rules)
        odd = [_random_pattern(rng, problem.table) for _ in range(8)]
        odd += [
            CodedPattern(edits.union(s.body, o.body), s.head)
            for s in map(meaning.table.code, meaning.problem.sensitive)
            for o in odd
        ]
        clauses = list(meaning.requirements({*rules, *odd}))
        for rule in (*rng.sample(rules, min(len(rules), 3)), *odd):
            clauses += meaning.definition(rule)
            pairs = (
                [Present(one, False, first), Present(rule, True, second)]
                for one in (*rules, *odd)
                for first, second in product(("present", "disclosed"), repeat=2)
            )
            clauses += (pair for pair in pairs if meaning.is_about_a_subset(frozenset(pair)))
        charges = {rule: meaning.charge(rule) for rule in (*rules, *odd)}
        for release in releases:
            for clause in clauses:
                assert any(release.bears_out(said.canonical()) for said in clause), (seed, clause)
            paid = sum(price for rule, (truth, price) in charges.items() if (rule in release.mined) == truth)
            for_secrets = len(release.disclosed) * (problem.disclosed_weight or 0)
            assert paid * problem.cost_unit + for_secrets == costs[release.removed], seed
            seen |= {*problem.given_settings, problem.hide_by}
            seen |= {"rates" for group in problem.group_limits if group.rate_of}
    wanted = {"plain": {"either"}, "association": {"confidence", "both", "hide_similar", "rates"}}
    assert seen >= wanted.get(kind, {"limits", "hide_longer"})


@pytest.mark.parametrize(
    ("kind", "step_kind"), [*((kind, "rows") for kind in KINDS), *((kind, "priced") for kind in ITEM_KINDS)]
)
def test_a_step_passes_exactly_when_no_release_meets_the_sum(kind, step_kind, monkeypatch):
    """The last atom is a constant, which puts the sum at the most that a release reaches, or one past it."""
    is_priced = step_kind == "priced"
    monkeypatch.setattr(pricing, "NODES_AT_ONCE", 3)
    for seed in range(max(40 if kind == "basket-items" or is_priced else 0, PROBLEMS)):
        problem, rng = small_problem(kind, seed), random.Random(seed)
        judge = Judge(problem)
        if len(judge.removable()) > 10 or (is_priced and problem.remove == "rows"):
            continue
        removals = [r for r in ((), *subsets(judge.removable())) if not judge.empties_a_transaction(r)]
        releases = [Release(judge, removed) for removed in removals if is_priced or judge.is_covered(removed)]
        atoms = [_random_atom(rng, problem, rng.choice(removals)) for _ in range(rng.choice([3, 6, 30]))]
        atoms = [atom for atom in atoms if not is_priced or atom.kind == "linear"]
        values = [[sum(map(mul, r.counts(atom)[:3], atom.factors)) for atom in atoms] for r in releases]
        ends = [judge.threshold(problem.min_support, judge.everything)]
        ends += [judge.threshold(problem.min_support, 1)] * (problem.remove == "rows")
        for largest in (3, 3, 2**62):
            multipliers = [rng.choice([1, 2, largest]) for _ in atoms]
            per_threshold = sum(y * atom.factors[3] for y, atom in zip(multipliers, atoms, strict=True))
            most = max(sum(map(mul, row, multipliers)) for row in values)
            most += max(per_threshold * end for end in ends)
            step = Step(step_kind, [-at for at in range(1, len(atoms) + 2)], [], [*multipliers, 1])
            for least in (most, most + 1):
                constant = Atom("linear", CodedPattern(()), 0, (0, 0, 0, 0, least))
                assert _proof(problem, [*atoms, constant]).follows(step) == (least > most), seed


def test_where_only_needed_items_are_listed_some_optimum_removes_no_other():
    narrowed = Counter()
    for seed in range(max(40, PROBLEMS)):
        problem = small_problem("basket-items" if seed % 4 else "association", seed)
        if problem.remove == "items" and problem.patterns == "itemsets":
            judge = Judge(problem)
            costs = (judge.cost(removed) for removed in judge.removals() if judge.is_covered(removed))
            assert min((cost for cost in costs if cost is not None), default=None) == optimum(problem), seed
            narrowed[edits.only_needed_items_go(problem)] += 1
    assert narrowed[True] > 10


@pytest.mark.parametrize(
    ("limit", "is_narrowed"),
    [
        (Limit(where="a", max_share=0.75), True),
        (Limit(where="a", max_share=0.25), False),
        (Limit(where="c", rate_of="a", max_rate=0.4), False),
        (Limit(where="a", rate_of="d", min_rate=0.9), False),
    ],
)
def test_a_limit_can_need_an_item_that_hiding_does_not(limit, is_narrowed):
    baskets = sheet_of("abcd", ["1110", "1110", "1101", "0010"])
    problem = Problem(
        baskets, min_support=3, sensitive="{a, b}", layout="flags", remove="items", limits=limit
    )
    takes_both = Atom("losing", problem.table.code(problem.sensitive[0]), 0, (1, 0, 0, 0, 1), (1,))
    assert _proof(problem, [takes_both]).follows(Step("rows", [1], [], [1])) == is_narrowed


@pytest.mark.parametrize("limit", ["MAX_CHOICES", "MAX_LISTING_CELLS"])
def test_too_many_ways_to_remove_items_are_refused_only_where_a_step_needs_them(monkeypatch, limit):
    items = [f"i{at}" for at in range(12)]
    pairs = [set(items[at : at + 2]) for at in range(0, 12, 2)]
    problem = Problem(
        sheet_of(items, ["1" * 12]), min_support=1, sensitive=pairs, layout="flags", remove="items"
    )
    atoms = [Atom("linear", CodedPattern(()), 0, (0, 0, 1, 0, 0))]
    listing = Certificate(None, atoms, [Step("rows", [1], [], [1])])
    assert not too_large(listing, problem)
    monkeypatch.setattr(edits, limit, 3**6 - 1)
    assert too_large(listing, problem)
    assert not too_large(Certificate(0, atoms, [Step("cost", [], [], [])]), problem)


def too_large(certificate, problem):
    return Proof(certificate, Meaning(problem, VERSION), Deadline()).is_too_large()


def _proof(problem, atoms):
    return Proof(Certificate(None, atoms, []), Meaning(problem, VERSION), Deadline())


def _random_pattern(rng, table):
    """Of any items, even those that only limits name, and perhaps on both sides."""
    items = range(table.first_items[-1])
    return CodedPattern(*(edits.union(rng.choices(items, k=rng.choice([0, 1, 1, 2]))) for _ in range(2)))


def _random_atom(rng, problem, removed):
    table, factors = problem.table, (*(rng.choice([-2, -1, 0, 0, 1, 2]) for _ in range(4)), 0)
    numbers = table.row_numbers.tolist()
    if rng.random() < 0.7:
        return Atom("linear", _random_pattern(rng, table), 0, factors)
    if problem.remove == "rows":
        return Atom("equal", CodedPattern(()), rng.choice(numbers), factors)
    place = rng.choice(removed)[0] if removed else 0
    items = edits.union(table.item_numbers[item] for at, item in removed if at == place)
    rows = {numbers[place], *rng.sample(numbers, rng.randrange(len(numbers)))}
    return Atom("losing", CodedPattern(items if rng.random() < 0.8 else ()), 0, factors, tuple(rows))
