"""Guesses the hidden patterns from a release, as a recipient would who knows how rulehide works.

    python -m tests.release.recipient DATA [CASE ...] [--secrets 4] [--draws 8] [--time-limit 5]

The recipient has the released rows and the mining thresholds, and knows the secrets' number and shape. Each
ranking gets two guesses for each secret. Candidates that rank equally share the guesses that are left.
"""

import argparse
import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import rulehide
from tests.conftest import ROOT

CROWD, GUESSES_PER_SECRET = 10, 2
STRONG = 1.5
"""A strong secret had at least so many times the threshold's support."""
CASES = {
    "groceries-rows": ("baskets/rows-groceries-s1-k5", {}),
    "groceries-items": ("baskets/items-groceries-s1-k5", {}),
    "retail-rows": ("baskets/rows-retail-s0.5-k50", {"min_support": 0.01}),
    "retail-items": ("baskets/items-retail-s0.5-k50", {"min_support": 0.01}),
    "mushroom-items": ("baskets/items-mushroom-s30-k10", {"min_support": 0.4}),
    "adult": ("everyday/default-adult-s02-c90-k2", {}),
}
"""The secrets are random pairs, or rules with two conditions and the commonest class among those."""


class Candidate(NamedTuple):
    body: frozenset
    support: int
    lift: float
    """Its support, over what its two subsets predict."""
    is_confident: bool


def candidates(release, reading, threshold, confidence, head, secrets):
    """The patterns of the secrets' shape under the threshold, down to the lowest that a draw could reach.

    Hiding lowers a rule's confidence, so weak rules are candidates too.
    """
    mined = rulehide.mine(release, min_support=max(1, threshold // 8), max_length=2, **reading)
    mined = [one for one in mined if one.rule.head == head]
    alone = {one.rule.body[0]: one.support for one in mined if len(one.rule.body) == 1}
    rows = int((release[head[0][0]] == head[0][1]).sum()) if head else len(release)
    rare = []
    for one in mined:
        if len(one.rule.body) == 2 and one.support < threshold:
            predicted = alone[one.rule.body[0]] * alone[one.rule.body[1]] / rows
            is_confident = not head or one.confidence >= confidence
            rare.append(
                Candidate(frozenset(one.rule.body), one.support, one.support / predicted, is_confident)
            )
    least = [one.support for one in rare if one.is_confident][: secrets * (CROWD + 1)][-1]
    return [one for one in rare if one.support >= least]


def rankings(found):
    """For each way to guess, the key of each candidate. The lowest keys are guessed."""
    peers = Counter(one.support for one in found if one.is_confident)
    return {
        "nearness": {one.body: -one.support for one in found},
        "ties": {one.body: one.is_confident - peers[one.support] for one in found},
        "subsets": {one.body: one.lift for one in found},
        "chance": {one.body: 0 for one in found},
    }


def chances_of_a_guess(keys, guesses):
    chances = Counter()
    for key in sorted(set(keys.values())):
        tied = [body for body in keys if keys[body] == key]
        chances.update(dict.fromkeys(tied, min(1, guesses / len(tied))))
        guesses = max(0, guesses - len(tied))
    return chances


def attack(result):
    """How many secrets each ranking finds, and other figures of one release."""
    problem, encoding, secrets = result.problem, result.problem.table.encoding, len(result.hidden)
    reading = {"layout": encoding.layout, "item_column": encoding.item_column}
    if problem.table.is_table:
        reading |= {"class_column": encoding.class_column, "bins": encoding.bins, "ignore": encoding.ignore}
        reading |= {"patterns": "class-rules", "min_confidence": 0}
    threshold, head = problem.support_threshold.at(result.evaluation.rows_released), problem.named[0].head
    found = candidates(result.released, reading, threshold, problem.min_confidence, head, secrets)
    figures = Counter(secrets=secrets, cost=result.cost, removed=len(result.evaluation.removal))
    for way, keys in rankings(found).items():
        chances = chances_of_a_guess(keys, GUESSES_PER_SECRET * secrets)
        for secret in result.hidden:
            figures[way] += chances[frozenset(secret.rule.body)]
            if way == "subsets":
                is_strong = secret.before.support >= STRONG * problem.support_threshold.at(problem.table.rows)
                figures["strong"] += is_strong
                figures["strong, by subsets"] += is_strong * chances[frozenset(secret.rule.body)]
    figures["one row under"] = sum(secret.after.support == threshold - 1 for secret in result.hidden)
    return figures


def measure(name, args):
    instance, settings = CASES[name]
    base = rulehide.read_instance(ROOT / f"instances/{instance}.toml", data_dir=args.data, **settings)
    pairs = [one for one in rulehide.mine(base) if len(one.rule.body) == 2]
    head = Counter(one.rule.head for one in pairs).most_common(1)[0][0]
    pairs = [one for one in pairs if one.rule.head == head]
    for hide_among in (None, CROWD):
        totals = Counter()
        for draw in range(args.draws):
            secrets = random.Random(draw).sample(pairs, args.secrets)
            problem = base.replace(sensitive=secrets, hide_among=hide_among, max_removed=None)
            result = rulehide.solve(problem, time_limit=args.time_limit, advice=False)
            totals.update(attack(result) if result.evaluation else {"no answer": 1})
        figures = "; ".join(f"{key} {round(value, 1):g}" for key, value in totals.items())
        print(f"{name}, hide_among {hide_among}: {figures}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--secrets", type=int, default=4)
    parser.add_argument("--draws", type=int, default=8)
    parser.add_argument("--time-limit", type=float, default=5)
    args = parser.parse_args()
    for name in args.cases:
        measure(name, args)


if __name__ == "__main__":
    main()
