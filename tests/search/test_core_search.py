"""The core search, against brute force."""

import math
import random
from contextlib import suppress
from itertools import combinations, count

import numpy as np
import pandas as pd
import pytest

from rulehide import Problem
from rulehide.base.deadline import Deadline
from rulehide.base.errors import ProgramTooLarge, Stopped
from rulehide.compiling.loading import wait_until_compiled
from rulehide.formulation.model import Model
from rulehide.search import starts
from rulehide.search.cores import cdcl
from rulehide.search.cores.arrays import MAIN
from rulehide.search.cores.improving import Improver
from rulehide.search.cores.method import CoreMethod
from rulehide.search.cores.oracle import Oracle, Refuted, Satisfied, Undecided
from rulehide.search.cores.simplex import SIZE
from rulehide.search.incumbents import Goal, Incumbents
from rulehide.search.local.method import LocalSearch
from rulehide.search.options import Options
from rulehide.search.parameters import PARAMETERS, Effort
from rulehide.search.portfolio import methods_for
from rulehide.search.starts import warm_start
from rulehide.search.workers import Until
from tests.brute import Definitions
from tests.problems import KINDS, sheet_of
from tests.search.seeds import every_kind, seeds
from tests.search.test_search import dense_voting
from tests.stopping import Countdown

SEEDS = seeds(40)


def small_problem(kind, seed):
    return KINDS[kind](seed, rows=7 + seed % 3 if kind in ("plain", "mixed") else None)


def sanitizations(problem):
    """The rows removed, the cost in units, and the rules that are disclosed, lost or ghosts, of each."""
    definitions = Definitions(problem)

    def paid(kept):
        disclosed = {rule for rule in definitions.sensitive if not definitions.is_hidden(rule, kept)}
        return (definitions.before ^ definitions.general(kept)) - definitions.exempt | disclosed

    return [
        (len(removed), cost / problem.cost_unit, paid(definitions.kept(removed)))
        for removed in definitions.removals()
        if (cost := definitions.cost(removed)) is not None
    ]


@every_kind
def test_every_core_and_bound_is_true_at_its_budget(kind):
    cores = narrow_cores = 0
    for seed in SEEDS:
        problem = small_problem(kind, seed)
        model, incumbents, every = Model(problem, Deadline()), Incumbents(), sanitizations(problem)
        search = CoreMethod(model, incumbents, Options(seed=seed))
        # Each budget is searched with all that was learned under the others, larger or smaller.
        for budget in (problem.budget // 2, problem.budget, min(problem.budget, 2), min(problem.budget, 1)):
            search.pursue(Goal(budget), Deadline())
            least = min((cost for rows, cost, _ in every if rows <= budget), default=math.inf)
            assert incumbents.bound(budget) == incumbents.best_cost(budget) == least, (seed, budget)
        for core in model.cores:
            rules = {problem.table.name(model.term_rules[term]) for term in core.terms}
            assert all(rules & changed for rows, _, changed in every if rows <= core.budget), (seed, core)
            cores += bool(every)
            narrow_cores += bool(every) and core.budget < problem.budget
    assert cores > len(SEEDS) / 2 and narrow_cores > len(SEEDS) / 10


@every_kind
def test_a_search_that_is_stopped_anywhere_can_go_on(kind, monkeypatch):
    """With the techniques that only long rules and many cores bring in."""
    monkeypatch.setattr("rulehide.formulation.general_rules.SHORT_RULE", 1)
    monkeypatch.setattr(PARAMETERS, "many_cores", 1)
    stops = 0
    for seed in SEEDS:
        problem, rng = small_problem(kind, seed), random.Random(seed)
        model, incumbents = Model(problem, Deadline()), Incumbents()
        search = CoreMethod(model, incumbents, Options(seed=seed))
        for attempt in count(1):
            with suppress(Stopped), Countdown(rng.randint(1, attempt)) as deadline:
                search.pursue(Goal(problem.budget), deadline)
                break
            stops += 1
        least = min((cost for _, cost, _ in sanitizations(problem)), default=math.inf)
        assert incumbents.bound(problem.budget) == incumbents.best_cost(problem.budget) == least, seed
    assert stops > 5 * len(SEEDS)


def rivals(number):
    """Hiding s leaves one of its rows, and each row keeps another item frequent. So every pair is a core."""
    alone = np.eye(number, dtype=int).astype(str).tolist()
    rows = [[s, *row] for s in "10" for row in alone]
    sheet = sheet_of(["s", *(f"item{at}" for at in range(number))], rows)
    return Problem(
        sheet, layout="flags", patterns="itemsets", min_support=2, sensitive="{s}", max_removed="all"
    )


def solved(problem):
    incumbents = Incumbents()
    search = CoreMethod(Model(problem, Deadline()), incumbents, Options())
    search.pursue(Goal(problem.budget), Deadline())
    assert incumbents.has_least_cost(problem.budget)
    return search, incumbents.best_cost(problem.budget)


def test_where_many_cores_are_pairs_the_other_pairs_need_no_rounds():
    search, cost = solved(rivals(24))
    pairs = set(map(frozenset, combinations(range(24), 2)))
    assert cost == 23 and {core.terms for core in search.model.cores} >= pairs
    # In the rounds, each core takes a question of its own.
    assert search.questions < len(pairs)


def test_a_log_that_grows_too_long_is_dropped_and_the_cores_still_count(monkeypatch):
    whole, least = solved(rivals(9))
    assert least == 8 and None not in whole.cores.sources.values()
    monkeypatch.setattr(PARAMETERS, "most_logged_literals", whole.logged_literals // 4)
    search, cost = solved(rivals(9))
    assert cost == least and search.logged_literals < whole.logged_literals / 2
    # A core's place in a dropped log would name some other clause in the next.
    assert None in search.cores.sources.values()


def test_after_a_stop_a_branch_never_takes_the_number_of_an_inequality():
    model = Model(dense_voting().replace(support_of="released"), Deadline())
    oracle = Oracle(model, model.edit, np.ones(len(model.edit.capacity)), lambda _: None)
    oracle.read_new_clauses(Deadline())
    model.learn_ghosts(model.possible_ghosts(Deadline())[:5], Deadline())
    with pytest.raises(Stopped), Countdown(3) as deadline:
        oracle.read_new_clauses(deadline)
    terms = [term for term, rule in enumerate(model.term_rules) if rule in model.mined][::4]
    oracle.decide(terms, model.problem.budget, Effort(5, 10**7, whole_rows=True), Deadline())
    oracle.read_new_clauses(Deadline())
    for inequality, literal in oracle._literals.items():
        assert oracle.incidence.rules[oracle.system.forms[literal >> 1, 0]] == inequality.rule


def test_keeping_a_specialisation_that_must_be_hidden_is_proved_infeasible():
    rows = ["axy"] * 3 + ["azn", "bxn", "bzn"]
    problem = Problem(
        pd.DataFrame(map(list, rows), columns=["p", "q", "class"]),
        min_support=2,
        min_confidence=1,
        sensitive=["p=a -> class=y"],
        keep_rules=["p=a & q=x -> class=y"],
        hide_by="either",
        hide_longer=True,
    )
    incumbents = Incumbents()
    CoreMethod(Model(problem, Deadline()), incumbents, Options()).pursue(Goal(problem.budget), Deadline(60))
    assert incumbents.bound(problem.budget) == math.inf and not sanitizations(problem)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("damage", [math.nan, math.inf, 1e200, -1e12])
def test_a_basis_ruined_by_rounding_gives_no_point_outside_the_table(damage, monkeypatch):
    """Such a point would reach the miner's kernels, which do not check their indices."""
    assert wait_until_compiled(cdcl, Deadline())
    decide, ruined = Oracle.decide, []

    def decide_after_damage(oracle, *question):
        basis = oracle._bases[MAIN]
        if size := basis.state[SIZE]:
            ruined.append(size)
            basis.inverse[:size, :size] = damage
        verdict = decide(oracle, *question)
        if isinstance(verdict, Satisfied):
            assert ((verdict.point >= 0) & (verdict.point <= oracle.columns.capacity)).all()
        elif isinstance(verdict, Undecided):
            assert (np.abs(verdict.point) < 2**52).all()
        return verdict

    monkeypatch.setattr(Oracle, "decide", decide_after_damage)
    for seed in [*SEEDS, 172]:  # At 172, a broken inequality has no steepness.
        problem = KINDS["plain"](seed, rows=7 + seed % 3)
        model, incumbents = Model(problem, Deadline()), Incumbents()
        CoreMethod(model, incumbents, Options(seed=seed)).pursue(Goal(problem.budget), Deadline(60))
        least = min((cost for _, cost, _ in sanitizations(problem)), default=math.inf)
        assert incumbents.bound(problem.budget) == incumbents.best_cost(problem.budget) == least, seed
    assert len(ruined) > len(SEEDS) / 2


def dense_baskets(seed):
    rng = np.random.default_rng(seed)
    rows = (rng.random((300, 9)) < rng.uniform(0.75, 0.95, 9)).astype(int).astype(str).tolist()
    secrets = ["{a, b}", "{c, d, e}", "{b, f}"]
    problem = Problem(
        sheet_of("abcdefghi", rows), layout="flags", patterns="itemsets", min_support=150, sensitive=secrets
    )
    return problem.replace(remove="items", hide_longer=True, max_removed="all")


def test_no_term_of_a_shrunk_core_can_be_dropped_or_lifted():
    model, lifted = Model(dense_baskets(0), Deadline()), 0
    search, budget = CoreMethod(model, Incumbents(), Options()), model.problem.budget
    oracle, paid = search.ready_oracle(Deadline()), set()
    while isinstance(found := search.ask(paid, budget, PARAMETERS.in_fractions, Deadline()), Refuted):
        core = search._shrunk(found, {}, budget, Deadline()).core.terms
        lifted += not core <= found.core.terms
        assert isinstance(oracle.decide(sorted(core), budget, PARAMETERS.in_fractions, Deadline()), Refuted)
        for term in core:
            for rest in (
                core - {term},
                *(core - {term} | {other} for other in model.entailed_by.get(term, ())),
            ):
                assert isinstance(
                    oracle.decide(sorted(rest), budget, PARAMETERS.in_fractions, Deadline()), Satisfied
                )
        paid |= model.entailed([max(core)])
    assert lifted


def test_the_improver_lowers_the_cost_of_a_warm_start():
    before = after = 0
    for seed in range(3):
        model, incumbents = Model(dense_baskets(seed), Deadline()), Incumbents()
        warm_start(model, incumbents, Options(warm_start="nlsa"), Deadline())
        start, budget = incumbents.answers[0], model.problem.budget
        improver = Improver(CoreMethod(model, incumbents, Options()))
        for _ in range(4):
            improver.improve(incumbents.answers[0], {}, budget, Deadline())
        before, after = before + start.cost, after + incumbents.best_cost(budget)
    assert after < 0.8 * before


def run_only_the_helper(problem, near_margin, monkeypatch):
    """Gives the first search, which never runs here, so any bound is the helper's."""
    for name, value in {"near_margin": near_margin, "local_turn": 10**6, "stall_ratio": 0}.items():
        monkeypatch.setattr(PARAMETERS, name, value)
    options = Options(threads=2, without=frozenset({"enumeration"}))
    first, helper = methods_for(Model(problem, Deadline()), Incumbents(), options, Deadline())
    with suppress(Stopped):
        helper.pursue(Goal(problem.budget), Until(lambda: helper.local.work > 10**8, Deadline()))
    return first


@pytest.mark.parametrize(("near_margin", "helps"), [(10**6, True), (-(10**6), False)])
def test_a_stalled_local_search_helps_only_near_a_proof(near_margin, helps, monkeypatch):
    problem = rivals(9)
    first = run_only_the_helper(problem, near_margin, monkeypatch)
    incumbents = first.incumbents
    assert incumbents.best_cost(problem.budget) == 8
    assert (incumbents.bound(problem.budget), bool(first.cores)) == ((8, True) if helps else (0, False))


def test_a_helper_whose_oracle_is_too_large_tries_once_and_then_seeks_answers(monkeypatch):
    tries = []

    def refuse(*given):
        tries.append(given)
        raise ProgramTooLarge

    monkeypatch.setattr(CoreMethod, "ready_oracle", refuse)
    problem = rivals(9)
    incumbents = run_only_the_helper(problem, 10**6, monkeypatch).incumbents
    assert (len(tries), incumbents.best_cost(problem.budget)) == (1, 8)


@pytest.mark.parametrize(
    ("threads", "local", "cores"), [(1, 0, 1), (2, 1, 1), (3, 2, 1), (4, 2, 2), (8, 3, 4)]
)
def test_threads_are_shared_between_answers_and_cores(threads, local, cores):
    options = Options(threads=threads, without=frozenset({"enumeration"}))
    methods = methods_for(Model(rivals(3), Deadline()), Incumbents(), options, Deadline())
    seek_answers = [m for m in methods if isinstance(getattr(m, "local", m), LocalSearch)]
    assert (len(seek_answers), len(methods) - len(seek_answers)) == (local, cores)


def test_very_many_sensitive_patterns_get_a_first_answer_before_any_ranking(monkeypatch):
    tried = []
    monkeypatch.setattr(starts, "removal_by", lambda name, *given, **how: tried.append(name))
    monkeypatch.setattr(starts, "baseline_removal", lambda name, *given: tried.append(name))
    for many, order in ((3, "tr-s bba nlsa lsa tr-a"), (2, "tr-a tr-s bba nlsa lsa")):
        monkeypatch.setattr(PARAMETERS, "many_sensitive", many)
        warm_start(Model(dense_baskets(0), Deadline()), Incumbents(), Options(), Deadline())
        assert tried[-5:] == order.split()
