"""Large tables and baskets for the scale benchmarks in docs/performance.md.

python -m tests.generated resampled adult.data ROWS FOLDER
python -m tests.generated planted ROWS FOLDER [MIN_SUPPORT [SENSITIVE_RULES]]
python -m tests.generated baskets ROWS FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np

import rulehide
from rulehide.base.arrays import Lists
from tests.conftest import ROOT

ADULT = ROOT / "instances/bench/share-adult-s05-c50-k2-supporting.toml"
PLANTED_RULES = 10
ITEMS, PATTERNS, BASKET_LENGTH, PATTERN_LENGTH = 1000, 2000, 10, 4
BASKET_SUPPORT, SENSITIVE_ITEMSETS = 0.005, 10


def resampled(source, rows, folder):
    """The adult table drawn with replacement, under the rules of a benchmark instance."""
    lines = np.array([line + b"\n" for line in Path(source).read_bytes().splitlines() if line], dtype=object)
    draws = np.random.default_rng(0).integers(len(lines), size=int(rows))
    name = f"adult-{rows}"
    with Path(folder, f"{name}.data").open("wb") as file:
        for first in range(0, len(draws), 100_000):
            file.write(b"".join(lines[draws[first : first + 100_000]]))
    Path(folder, f"{name}.toml").write_text(ADULT.read_text().replace("adult.data", f"{name}.data"))


def planted(rows, folder, min_support="0.02", sensitive="3"):
    """Twenty skewed attributes of two to five values. Each planted pair mostly fixes the class."""
    rng, rows = np.random.default_rng(0), int(rows)
    shares = [np.sort(rng.dirichlet(np.full(size, 4.0)))[::-1] for size in rng.integers(2, 6, size=20)]
    pairs = [np.sort(rng.choice(20, 2, replace=False)) for _ in range(PLANTED_RULES)]
    cells = np.column_stack([rng.choice(len(share), rows, p=share) for share in shares])
    labels, rules = rng.integers(2, size=rows), []
    for number, (first, second) in reversed(list(enumerate(pairs))):
        labels[(cells[:, first] == 0) & (cells[:, second] == 1) & (rng.random(rows) < 0.85)] = number % 2
        rules.insert(0, f"a{first}=0 & a{second}=1 -> class={number % 2}")
    header = ",".join([*(f"a{at}" for at in range(20)), "class"])
    table = np.column_stack((cells, labels))
    np.savetxt(Path(folder, f"planted-{rows}.csv"), table, "%d", ",", header=header, comments="")
    Path(folder, f"planted-{rows}-s{min_support}-k{sensitive}.toml").write_text(
        f'format = 1\n[data]\npath = "planted-{rows}.csv"\n'
        f"[mining]\nmin_support = {min_support}\nmin_confidence = 0.7\n"
        f"[hiding]\nrules = {json.dumps(rules[: int(sensitive)])}\n"
    )


def quest_patterns(rng):
    """Each takes some of its items from the one before."""
    popularity, patterns = rng.dirichlet(np.ones(ITEMS)), [np.arange(0)]
    for length in 1 + rng.poisson(PATTERN_LENGTH - 1, PATTERNS):
        shared = rng.permutation(patterns[-1])[: round(length * min(1, rng.exponential(0.5)))]
        patterns.append(np.union1d(shared, rng.choice(ITEMS, length - len(shared), False, popularity)))
    return Lists(np.cumsum(list(map(len, patterns))), np.concatenate(patterns))


def quest_baskets(rng, rows):
    """A stream of weighted patterns, each short of a few items, is cut into baskets between patterns."""
    patterns, weights = quest_patterns(rng), rng.dirichlet(np.ones(PATTERNS))
    corruption = rng.normal(0.5, 0.1, PATTERNS).clip(0, 0.9)
    drawn = rng.choice(PATTERNS, rows * BASKET_LENGTH // 2 + 100, p=weights)
    stream = patterns.take(drawn)
    lost_share = (rng.geometric(1 - corruption[drawn]) - 1) / stream.sizes
    stream = stream.only(rng.random(len(stream.members)) >= lost_share[stream.owners])
    ends = np.cumsum(1 + rng.poisson(BASKET_LENGTH - 1, rows + rows // 10 + 5))
    # A basket that is shorter than a pattern may get none, and is skipped.
    starts = np.unique(stream.starts[np.searchsorted(stream.starts, np.append(0, ends))])[: rows + 1]
    keys = np.sort(np.repeat(np.arange(rows), np.diff(starts)) * ITEMS + stream.members[: starts[-1]])
    return Lists.of(*np.divmod(keys[np.diff(keys, prepend=-1) > 0], ITEMS), rows)


def drawn_itemsets(rng, problem):
    """Of two to four items, none inside another, with at most twice the threshold's support."""
    most, chosen = 2 * problem.support_threshold.at(problem.table.rows), []
    mined = rulehide.mine(problem)
    fitting = sorted(one.rule.body for one in mined if one.support <= most and 2 <= len(one.rule.body) <= 4)
    for items in (set(fitting[at]) for at in rng.permutation(len(fitting))):
        if not any(items <= other or other <= items for other in chosen):
            chosen.append(items)
    return ["{" + ", ".join(sorted(items, key=int)) + "}" for items in chosen[:SENSITIVE_ITEMSETS]]


def baskets(rows, folder):
    """FIMI lines in the manner of IBM Quest's T10I4D100K, and an instance for each kind of edit."""
    rng, path = np.random.default_rng(0), Path(folder, f"quest-{rows}.dat")
    starts, items = quest_baskets(rng, int(rows))
    words = np.array([f"{item}{end}" for end in " \n" for item in range(ITEMS)], dtype="S")
    items[starts[1:] - 1] += ITEMS
    path.write_bytes(words[items].tobytes().replace(b"\0", b""))
    sensitive = drawn_itemsets(
        rng, rulehide.read_instance(path, layout="baskets", min_support=BASKET_SUPPORT)
    )
    for remove in ("rows", "items"):
        Path(folder, f"{remove}-quest-{rows}.toml").write_text(
            f'format = 1\n[data]\npath = "{path.name}"\nlayout = "baskets"\n'
            f'[mining]\npatterns = "itemsets"\nmin_support = {BASKET_SUPPORT}\n'
            f'[hiding]\nremove = "{remove}"\nhide_longer = true\nrules = {json.dumps(sensitive)}\n'
        )


if __name__ == "__main__":
    {"resampled": resampled, "planted": planted, "baskets": baskets}[sys.argv[1]](*sys.argv[2:])
