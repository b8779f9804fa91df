"""Against brute force. RULEHIDE_CERTIFICATE_PROBLEMS=2000 runs the long version, and -k picks a kind."""

import random
from collections import Counter
from contextlib import nullcontext
from fractions import Fraction
from itertools import chain

import pytest

from rulehide.base.deadline import Deadline
from rulehide.checker.certificate import Certificate, Rejected, Step, read_certificate
from rulehide.checker.meaning import Meaning
from rulehide.checker.proof import Proof, check_certificate
from rulehide.formulation import item_removal
from rulehide.goals import certifying
from rulehide.problem.problem import Problem
from rulehide.problem.records import CertifiedBound
from rulehide.search import session
from tests.checker.files import (
    PROBLEMS,
    REFUSED,
    certified,
    is_true,
    load,
    optimum,
    small_problem,
    verdict,
)
from tests.checker.forgeries import FORGERIES, forged, neighbours, with_bound
from tests.checker.truth import Judge, Release
from tests.problems import ITEM_KINDS, KINDS, sheet_of
from tests.search.seeds import generating_columns


@pytest.fixture(scope="module", params=[*KINDS, "generated"])
def proofs(request, tmp_path_factory):
    """PROBLEMS problems that need a proof, since their optimum is not zero. Most are feasible."""
    folder, found, seed = tmp_path_factory.mktemp("proofs"), [], 0
    while len(found) < PROBLEMS:
        seed += 1
        is_generated = request.param == "generated"
        problem = small_problem(ITEM_KINDS[seed % len(ITEM_KINDS)] if is_generated else request.param, seed)
        if is_generated and problem.remove == "rows":
            continue
        cost = optimum(problem)
        if cost or (cost is None and seed % 5 == 0):
            path = folder / f"{seed}.cert"
            with generating_columns() if is_generated else nullcontext():
                proved = certified(problem, path)
            # With generated columns, only CP-SAT can show that fractions of them are not enough.
            if is_generated and proved.shortfall == certifying.NOT_REPLAYABLE:
                assert is_true(proved.bound, cost), seed
                continue
            assert proved.bound == cost, seed
            found.append((seed, problem, cost, path))
    return found


def test_a_raised_bound_is_rejected(proofs, tmp_path):
    for seed, problem, cost, path in proofs:
        for bound in (
            [] if cost is None else [cost + problem.cost_unit / 1000, cost + problem.cost_unit, None]
        ):
            assert verdict(problem, with_bound(load(path), bound), tmp_path / "forged") is REFUSED, seed


@pytest.mark.parametrize("forgery", FORGERIES)
def test_no_forgery_proves_more_than_the_optimum(proofs, tmp_path, forgery):
    """Each proof suffers half of the kinds of forgery."""
    for seed, problem, cost, path in proofs[FORGERIES.index(forgery) % 2 :: 2]:
        if cost is not None:
            document = with_bound(forged(load(path), forgery, random.Random(seed)), cost + problem.cost_unit)
            assert verdict(problem, document, tmp_path / "forged") is REFUSED, seed


def test_a_proof_for_one_problem_proves_nothing_false_of_another(proofs, tmp_path):
    outcomes = Counter()
    for seed, problem, _, path in proofs:
        document = load(path)
        for other in neighbours(problem, random.Random(seed)):
            # A proof claims nothing past its own budget, so the forgery takes the other problem's.
            claim = {"instance_sha256": other.sha256, "budget": other.budget}
            bound = verdict(other, document | claim, tmp_path / "forged")
            outcomes[bound is REFUSED] += 1
            if bound is not REFUSED and other.sha256 != problem.sha256:
                assert is_true(bound, optimum(other)), seed
    assert min(outcomes[True], outcomes[False]) > PROBLEMS / 2


def test_every_step_that_passes_is_true_of_every_cheaper_sanitization(proofs):
    """A false step may lead nowhere, so each is judged alone, under a raised bound."""
    passed = Counter()
    for seed, problem, cost, path in proofs:
        if cost is None:
            continue
        rng, certificate = random.Random(seed), read_certificate(path, problem)
        bound = cost + rng.randint(1, 2) * problem.cost_unit
        worlds = list(_worlds(problem, certificate.atoms, bound))
        proof = Proof(
            Certificate(bound, certificate.atoms, []), Meaning(problem, certificate.version), Deadline()
        )
        sound = [step for step in certificate.steps if step.kind in ("given", "rows", "priced")]
        for step in chain(sound, (_guess(rng, certificate, proof.steps) for _ in range(80))):
            if _follows(proof, step):
                assert all(world & set(step.clause) for world in worlds), (seed, step)
                proof.steps.append(step)
                passed[step.kind.replace("priced", "rows")] += 1
    assert min(passed[kind] for kind in ("given", "rows", "chain", "cost")) > PROBLEMS


@pytest.mark.parametrize(
    ("settings", "listing"),
    [
        ({"sensitive": "{a, b}"}, "_needed_sets"),
        ({"sensitive": "{a} => {b}", "min_confidence": 0}, "_every_set"),
    ],
)
def test_a_search_that_lacks_a_needed_column_is_found_out(tmp_path, monkeypatch, settings, listing):
    """Taking a is cheaper than taking b. A search that cannot take a proves too much."""
    baskets = sheet_of("abcd", ["1110", "1101", "0110", "0101", "1000"])
    problem, path = (
        Problem(baskets, layout="flags", remove="items", min_support=2, **settings),
        tmp_path / "proof",
    )
    assert certified(problem, path).bound == optimum(problem)
    whole = getattr(item_removal, listing)
    monkeypatch.setattr(item_removal, listing, lambda patterns: (s for s in whole(patterns) if 0 not in s))
    monkeypatch.setattr(session, "warm_start", lambda *_: None)
    monkeypatch.setattr(certifying, "check_certificate", lambda *_: CertifiedBound(None))
    certified(problem, path)
    assert Fraction(*load(path)["bound"]) > optimum(problem)
    with pytest.raises(Rejected, match=r"\(rows\) does not follow"):
        check_certificate(problem, path)


def _follows(proof, step):
    try:
        return proof.follows(step)
    except Rejected:
        return False


def _guess(rng, certificate, steps):
    atoms = range(1, len(certificate.atoms) + 1)
    premises = rng.sample(range(len(steps)), min(len(steps), rng.randint(1, 3)))
    near = [literal for premise in premises for literal in steps[premise].clause if rng.random() < 0.6]
    clause = [*near, *(rng.choice(atoms) * rng.choice([1, -1]) for _ in range(rng.randint(0, 2)))]
    kind = rng.choice(["given", "rows", "rows", "priced", "chain", "cost", "clique"])
    if kind == "clique":
        premises = [at for at, step in enumerate(steps) if len(step.clause) == 2]
        paired = sorted({literal for at in premises for literal in steps[at].clause})
        clause = rng.sample(paired, min(len(paired), 3))
    multipliers = [
        rng.choice([1, 1, 2, 5, 2**62]) for _ in (clause if kind in ("rows", "priced") else premises)
    ]
    return Step(kind, clause, premises, multipliers, rng.choice([1, 2]))


def _worlds(problem, atoms, bound):
    """The true literals in each sanitization that costs less than `bound`, of those that a proof is about."""
    judge = Judge(problem)
    for removed in filter(judge.is_covered, judge.removals()):
        cost = judge.cost(removed)
        if cost is not None and cost < bound:
            yield Release(judge, removed).literals(atoms)
