"""Times mining alone, against mlxtend's fpgrowth and, if it is installed, pyfim's.

python -m tests.mining.benchmark DATA_FOLDER [RUNS [NAME ...]]

Each miner starts from its own form of the data in memory, and ends with Python itemsets and their supports.
"""

import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
from mlxtend.frequent_patterns import fpgrowth
from mlxtend.preprocessing import TransactionEncoder

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.mining.families import mine_patterns

SUPPORTS = {"retail": 0.001, "BMS1": 0.001, "chess": 0.8, "mushroom": 0.2}


def miners(problem):
    """By name: a function that mines, and one that lists the supports in what it gave."""
    table, support = problem.table, problem.support_threshold.at(problem.table.rows)
    baskets = [table.holdings.at(distinct).tolist() for distinct in table.distinct_of_row]
    flags = TransactionEncoder().fit(baskets).transform(baskets, sparse=True)
    # With its rare items, retail's frame would take 1.4 GB. Leaving them out can only help mlxtend.
    frame = pd.DataFrame(flags[:, support <= flags.sum(axis=0).A1].toarray())
    found = {
        "rulehide": (
            lambda: mine_patterns(table, problem.mining, support, Deadline()),
            lambda mined: [counts.support for counts in mined.values()],
        ),
        "mlxtend": (
            lambda: fpgrowth(frame, min_support=(support - 0.5) / table.rows),
            lambda mined: [round(share * table.rows) for share in mined.support],
        ),
    }
    if find_spec("fim"):
        import fim

        # pyfim leaves out the itemsets that every transaction holds.
        universal = 2 ** int((table.tally(0, table.counts) == table.rows).sum()) - 1
        found["pyfim"] = (
            lambda: fim.fpgrowth(baskets, supp=-support, report="a"),
            lambda mined: [count for _, count in mined if count < table.rows] + [table.rows] * universal,
        )
    return found


def best_time(mine, runs):
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        mined = mine()
        seconds.append(time.perf_counter() - start)
        if len(seconds) < runs:
            del mined  # Freeing it is no part of the next run.
    return min(seconds), mined


def main(folder, runs=3, *names):
    for name in names or SUPPORTS:
        files = [path for path in Path(folder).rglob(f"{name}.*") if {".dat", ".txt"} & set(path.suffixes)]
        if not files:
            sys.exit(f"{folder} has no {name}.dat or {name}.txt, gzipped or not.")
        problem = rulehide.read_instance(files[0], layout="baskets", min_support=SUPPORTS[name])
        rulehide.mine(problem)  # Loads the compiled miner.
        seconds, supports = {}, {}
        for miner, (mine, supports_of) in miners(problem).items():
            seconds[miner], mined = best_time(mine, int(runs))
            supports[miner] = sorted(supports_of(mined))
            if supports[miner] != supports["rulehide"]:
                sys.exit(f"{name}: {miner} and rulehide disagree on the supports.")
        times = (f"{miner} {own:.4f} s ({own / seconds['rulehide']:.2f}x)" for miner, own in seconds.items())
        print(f"{name} at {SUPPORTS[name]:.1%}, {len(supports['rulehide']):,} itemsets: {', '.join(times)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
