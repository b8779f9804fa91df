"""The time and the memory that `read_instance` takes for the same baskets in three shapes.

    python -m tests.formats.benchmark FOLDER [--baskets N] [--numbers]

The baskets are random: 1 to 19 of 5,000 items, whose shares follow Zipf's law. Their files stay in FOLDER.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

import numpy as np

ITEMS, RUNS = 5_000, 3
SHAPES = {
    "lines.csv": {"layout": "baskets"},
    "records.jsonl": {"layout": "baskets"},
    "pairs.csv": {"layout": "pairs", "id_columns": "order", "item_column": "product"},
}
# The peak comes from /proc, since getrusage starts from that of the parent.
READ = """
import json, re, sys, time, rulehide.api.instances
began = time.monotonic()
problem = rulehide.read_instance(sys.argv[1], min_support=0.01, **json.loads(sys.argv[2]))
seconds, peak = time.monotonic() - began, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([seconds, int(peak) / 2**20, problem.sha256]))
"""


def write_shapes(folder, count, are_numbers):
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, ITEMS + 1)
    sizes = rng.integers(1, 20, count)
    names = np.array([at if are_numbers else f"item {at}" for at in range(ITEMS)], dtype=object)
    drawn = names[rng.choice(ITEMS, sizes.sum(), p=shares / shares.sum())]
    baskets = [list(dict.fromkeys(basket)) for basket in np.split(drawn, np.cumsum(sizes)[:-1])]
    (folder / "lines.csv").write_text("".join(",".join(map(str, basket)) + "\n" for basket in baskets))
    (folder / "records.jsonl").write_text("".join(json.dumps({"items": b}) + "\n" for b in baskets))
    pairs = (f"{at},{item}\n" for at, basket in enumerate(baskets) for item in basket)
    (folder / "pairs.csv").write_text("order,product\n" + "".join(pairs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--baskets", type=int, default=1_000_000)
    parser.add_argument("--numbers", action="store_true", help="items are numbers, and not names")
    args = parser.parse_args()
    folder = args.folder / (str(args.baskets) + "-numbers" * args.numbers)
    if not all((folder / name).exists() for name in SHAPES):
        folder.mkdir(parents=True, exist_ok=True)
        write_shapes(folder, args.baskets, args.numbers)
    runs = {name: [] for name in SHAPES}
    for _ in range(RUNS):
        for name, settings in SHAPES.items():
            words = [sys.executable, "-c", READ, str(folder / name), json.dumps(settings)]
            runs[name].append(json.loads(subprocess.check_output(words)))
    for name, own in runs.items():
        seconds, gigabytes, hashes = zip(*own, strict=True)
        size = (folder / name).stat().st_size / 2**20
        print(
            f"{name:14} {size:4.0f} MB  {median(seconds):5.2f} s  {median(gigabytes):.2f} GB  {hashes[0]:.8}"
        )


if __name__ == "__main__":
    main()
