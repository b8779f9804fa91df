"""What a custodian gets at the default settings, and whether the advice keeps its word.

    python -m tests.release.benchmark DATA adult
    python -m tests.release.benchmark DATA INSTANCE.toml ... [--time-limit SECONDS]

`adult` hides ten random pairs of rules, and ten of rules with one condition, which are harder.
Instance files are run as format 2, so with the default budget.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import rulehide
from tests.conftest import ROOT

ADULT = ROOT / "instances/everyday/default-adult-s01-c50-k2.toml"
PAIRS, MOST_SUPPORT = 10, 2_000


def adult_pairs(data):
    mined = rulehide.mine(rulehide.read_instance(ADULT, data_dir=data))
    rules, rng = [rule for rule in mined if rule.support <= MOST_SUPPORT], random.Random(0)
    for kind, some in (("any", rules), ("short", [one for one in rules if len(one.rule.body) == 1])):
        for at in range(PAIRS):
            first, second = rng.sample(some, 2)
            yield f"adult, {kind} rules {at + 1}", ADULT, ["--hide", first.text, "--hide", second.text]


def solved(words):
    began = time.monotonic()
    ran = subprocess.run([sys.executable, "-m", "rulehide", "solve", *words, "--json"], capture_output=True)
    return json.loads(ran.stdout), time.monotonic() - began


def removed(solution):
    return len(solution["removed_rows"]) + sum(len(one["items"]) for one in solution["removed_items"])


def passed(solution):
    return [check["name"] for check in solution["checks"] if check["passed"]]


def measure(name, words):
    """Prints a line, and returns whether a check failed, advice was found, and it kept its word."""
    solution, seconds = solved(words)
    if solution["cost"] is None:
        print(f"{name}: {solution['status']} in {seconds:.0f} s", flush=True)
        return False, False, False
    failed = [check["name"] for check in solution["checks"] if not check["passed"]]
    share = len(solution["removed_rows"]) / solution["rows"]
    line = f"{name}: {solution['status']} at {solution['cost']} in {seconds:.0f} s, {share:.1%} of the rows"
    line += f", fails {failed}, advice took {solution['seconds'].get('advice', 0):.1f} s"
    advice, is_kept = solution["advice"], False
    if advice:
        again, _ = solved([*words, *advice["flags"], "--no-advice"])
        outcome = again["cost"], removed(again), passed(again)
        is_kept = outcome == (advice["cost"], advice["removed"], advice["passes"])
        mended = [check for check in failed if check in advice["passes"]]
        line += f", mends {mended} at {advice['cost']} by {advice['removed']}, kept its word: {is_kept}"
    print(line, flush=True)
    return bool(failed), bool(advice), is_kept


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("instances", nargs="+")
    parser.add_argument("--time-limit", default="60")
    args = parser.parse_args()
    runs = [(Path(path).stem, Path(path), []) for path in args.instances]
    outcomes = []
    with TemporaryDirectory() as scratch:
        for name, path, words in adult_pairs(args.data) if args.instances == ["adult"] else runs:
            copy = Path(scratch, path.name)
            copy.write_text(path.read_text().replace("format = 1", "format = 2"))
            common = ["--data-dir", str(args.data.resolve()), "--time-limit", args.time_limit]
            outcomes.append(measure(name, [str(copy), *common, *words]))
    failing, advised, kept = map(sum, zip(*outcomes, strict=True))
    print(f"Of {len(outcomes)} runs, {failing} failed a check, {advised} got advice, and it held in {kept}.")


if __name__ == "__main__":
    main()
