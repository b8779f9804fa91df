"""Large tables for the scale benchmarks in docs/performance.md.

python -m tests.generated resampled adult.data ROWS FOLDER
python -m tests.generated planted ROWS FOLDER [MIN_SUPPORT [SENSITIVE_RULES]]
"""

import json
import sys
from pathlib import Path

import numpy as np

from tests.conftest import ROOT

ADULT = ROOT / "instances/bench/share-adult-s05-c50-k2-supporting.toml"
PLANTED_RULES = 10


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


if __name__ == "__main__":
    {"resampled": resampled, "planted": planted}[sys.argv[1]](*sys.argv[2:])
