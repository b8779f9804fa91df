"""Standard output, standard error and exit codes. A reader that has gone away is no failure."""

import json
import os
import sys
from enum import IntEnum
from typing import TextIO

from rulehide.reports.text import visible

_PLAIN_SIGNS = str.maketrans({"→": "->", "≥": ">=", "…": "..."})


class Exit(IntEnum):
    SUCCESS = 0
    INTERNAL = 1
    BAD_INPUT = 2
    INFEASIBLE = 3
    NOTHING_FOUND = 4
    REJECTED = 5


def print_json(obj: object) -> None:
    """Indented only for a person: that is several times slower on a million row numbers."""
    say(json.dumps(obj, indent=2 if sys.stdout.isatty() else None, allow_nan=False))


def say(text: str) -> None:
    """Prints text that is ready for the terminal: users' values have been through `visible`."""
    _write(sys.stdout, f"{text}\n")


def warn(text: str) -> None:
    complain(f"warning: {text}")


def complain(text: str) -> None:
    lines = "\n".join(map(visible, text.split("\n")))
    _write(sys.stderr, f"rulehide: {lines}\n")


def flush() -> None:
    _write(sys.stdout, "")


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.translate(_PLAIN_SIGNS)
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except BrokenPipeError:
        # Python flushes again on exit, so the stream must lead somewhere.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
