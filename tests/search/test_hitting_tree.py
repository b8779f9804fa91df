"""The tree of the hitting sets and its proof, against brute force."""

import math
import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.checker import check_certificate
from rulehide.formulation.model import Model
from rulehide.goals import certifying
from rulehide.search.cores.hitting_program import NO_DUALS, Duals, HittingProgram
from rulehide.search.cores.hitting_tree import HittingTree
from rulehide.search.parameters import PARAMETERS
from tests.checker.files import certified, load
from tests.problems import sheet_of
from tests.search.seeds import seeds

TERMS = 9


def random_cores(rng, number):
    sizes = rng.choice([[2], [2, 3], [3], [1, 2, 3, 4]])
    return [frozenset(rng.sample(range(TERMS), rng.choice(sizes))) for _ in range(number)]


def random_model(rng):
    """Each of the terms is an itemset of four items, so that some entail others."""
    sheet = sheet_of("abcde", ["11110", "11110", "00001", "00001"])
    problem = rulehide.Problem(sheet, layout="flags", patterns="itemsets", min_support=2, sensitive="{e}")
    model = Model(problem, Deadline(), allowance=rng.choice([None, None, 3, 7]))
    model.weights[:] = [rng.choice(rng.choice([[1], [1, 2, 5], [1, 10**6]])) for _ in model.weights]
    if rng.random() < 0.6:
        model.entails.clear()
    return model


def cheapest(model, cores):
    every = (set(some) for size in range(TERMS + 1) for some in combinations(range(TERMS), size))
    hitting = (model.entailed(some) for some in every if all(core & some for core in cores))
    return min((model.weight_of(paid) for paid in hitting if model.allows(paid)), default=math.inf)


def assert_exact_as_cores_are_added(seed):
    rng = random.Random(seed)
    model = random_model(rng)
    tree, cores = HittingTree(model), random_cores(rng, 18)
    for end in (1, 6, 12, 18):
        for core in cores[:end]:
            tree.add_core(core)
        least, leaf = cheapest(model, cores[:end]), tree.step(Deadline())
        while not leaf.is_whole and leaf.bound < math.inf:
            assert leaf.bound <= least, seed
            leaf = tree.step(Deadline(), branch_on=leaf)
        assert leaf.bound == least, seed
        if least < math.inf:
            paid = set(leaf.shares)
            assert all(core & paid for core in cores[:end]) and model.entailed(paid) == paid, seed
            assert model.allows(paid) and model.weight_of(paid) == least, seed
    return tree


def test_the_bound_never_passes_the_cheapest_hitting_set_and_ends_at_it(monkeypatch):
    monkeypatch.setattr(PARAMETERS, "idle_solutions", 0)
    trees = list(map(assert_exact_as_cores_are_added, seeds(60)))
    kinds = Counter(kind for tree in trees for kind in {row.kind for row in tree.program.rows})
    assert min(kinds[kind] for kind in ("core", "clique", "entailment", "allowance")) > len(trees) / 20
    assert sum(tree.root.children is not None for tree in trees) > len(trees) / 10


@pytest.mark.parametrize("is_ray", [False, True])
def test_wrong_duals_make_no_bound_false(is_ray, monkeypatch):
    optimum, rng = HittingProgram._optimum, np.random.default_rng(0)

    def spoiled(program, lower, upper, deadline):
        shares, duals = optimum(program, lower, upper, deadline)
        if (lower == upper).all():
            return shares, NO_DUALS
        return shares, Duals(duals.rows, duals.values * rng.uniform(0, 3, len(duals.rows)), is_ray)

    monkeypatch.setattr(HittingProgram, "_optimum", spoiled)
    for seed in range(6):
        assert_exact_as_cores_are_added(seed)


def problem_with_cores(cores, weights):
    """Hiding s<j> removes one of its rows, each of which holds an item that is only just frequent."""
    names = [*(f"t{term}" for term in range(TERMS)), *(f"s{at}" for at in range(len(cores)))]
    rows = [{f"s{at}", f"t{term}"} for at, core in enumerate(cores) for term in sorted(core)]
    free, least = len(rows), len(cores) + TERMS
    rows += [{name} for name in names for _ in range(least - sum(name in row for row in rows[:free]))]
    return rulehide.Problem(
        sheet_of(names, [["01"[name in row] for name in names] for row in rows]),
        layout="flags",
        patterns="itemsets",
        min_support=least,
        sensitive=[{name} for name in names[TERMS:]],
        keep_rows=range(free + 1, len(rows) + 1),
        rule_weights={f"{{t{term}}}": weight for term, weight in enumerate(weights)},
        max_removed="all",
    )


def hitting_problem(seed):
    rng = random.Random(seed)
    cores = [frozenset(rng.sample(range(TERMS), rng.choice([2, 3, 3, 3]))) for _ in range(30)]
    weights = [rng.choice([1, 1, 2, 3][: 1 + seed % 4]) for _ in range(TERMS)]
    every = (set(some) for size in range(TERMS + 1) for some in combinations(range(TERMS), size))
    least = min(sum(weights[t] for t in some) for some in every if all(core & some for core in cores))
    return problem_with_cores(cores, weights), least


def test_the_checker_replays_the_tree(tmp_path):
    branched = 0
    for seed in seeds(12):
        (problem, least), path = hitting_problem(seed), tmp_path / "proof"
        assert certified(problem, path).bound == check_certificate(problem, path).bound == least, seed
        branched += sum(step[0] == "cost" for step in load(path)["steps"]) > 1
    assert branched > len(seeds(12)) / 6


def test_a_tree_past_its_memory_still_bounds_but_proves_less(tmp_path, monkeypatch):
    monkeypatch.setattr(PARAMETERS, "most_multipliers", 0)
    problem, least = hitting_problem(0)
    result = rulehide.solve(problem, certificate=tmp_path / "proof", tie_break=False, time_limit=None)
    assert result.cost == result.cost_bound == least > result.certified_bound.bound > 0
    assert result.certified_bound.shortfall == certifying.ENDED_EARLY
