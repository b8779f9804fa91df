"""The process in which `bench` times a Python function, from the instance file to the row numbers."""

import pickle
import sys
from pathlib import Path

from rulehide.experiments.heuristic import removed_by
from rulehide.formats.instance import read_instance


def main(request: str, out: str) -> None:
    with Path(request).open("rb") as file:
        sys.path[:], instance, data_dir = pickle.load(file)  # the function may need the caller's path
        function = pickle.load(file)
    removed = removed_by(function, read_instance(instance, data_dir=data_dir))
    if removed is not None:
        Path(out).write_text("".join(f"{row}\n" for row in removed))


if __name__ == "__main__":
    main(*sys.argv[1:])
