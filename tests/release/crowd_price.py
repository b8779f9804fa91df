"""What `hide_among = 10` adds to the cost and to the amount removed.

    python -m tests.release.crowd_price DATA INSTANCE.toml ... [--time-limit SECONDS]

Each instance is solved without it and with it, under the default budget.
"""

import argparse
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from tests.release.benchmark import passed, removed, solved


def described(solution):
    if solution["cost"] is None:
        return solution["status"]
    failed = [check["name"] for check in solution["checks"] if not check["passed"]]
    return f"{solution['status']} at {solution['cost']} by {removed(solution)}, fails {failed}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("instances", type=Path, nargs="+")
    parser.add_argument("--time-limit", default="20")
    args = parser.parse_args()
    common = ["--data-dir", str(args.data.resolve()), "--time-limit", args.time_limit, "--no-advice"]
    pairs = []
    with TemporaryDirectory() as scratch:
        for path in args.instances:
            copy = Path(scratch, path.name)
            copy.write_text(path.read_text().replace("format = 1", "format = 2"))
            pairs.append([solved([str(copy), *common, "--hide-among", k])[0] for k in ("none", "10")])
            print(f"{path.stem}: {' -> '.join(map(described, pairs[-1]))}", flush=True)
    for name, solutions in zip(("Without", "With"), zip(*pairs, strict=True), strict=True):
        answers = [solution for solution in solutions if solution["cost"] is not None]
        proved = sum(solution["status"] == "optimal" for solution in answers)
        passes = {check: sum(check in passed(one) for one in answers) for check in ("crowd", "size")}
        print(
            f"{name}: {len(answers)} of {len(pairs)} have an answer, {proved} are proved; they pass {passes}"
        )
    answered = [pair for pair in pairs if None not in (pair[0]["cost"], pair[1]["cost"])]
    for name, measure in (("Cost", lambda solution: solution["cost"]), ("Removed", removed)):
        ratios = [(measure(after) + 1) / (measure(before) + 1) for before, after in answered]
        print(f"{name}: {geometric_mean(ratios):.2f} times as much, and at worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
