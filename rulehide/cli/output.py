"""Standard output, standard error and exit codes.

A reader that has gone away is no failure, nor is a message that cannot be shown. A lost report is one.
"""

import errno
import json
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, TextIO

from rulehide.base.errors import InputError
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


@contextmanager
def logging_shown() -> Iterator[None]:
    """Sends the library's INFO lines to standard error, each with the seconds since the start."""
    import logging

    started = time.monotonic()

    class ToStandardError(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            complain(f"{time.monotonic() - started:6.2f} s  {record.getMessage()}")

    logger, handler = logging.getLogger("rulehide"), ToStandardError()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def reopen_closed_streams() -> None:
    """Points closed standard streams at the null device, so that no output file takes their numbers."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115


class Screen:
    """Standard error for a live display. Writing goes on harmlessly after the terminal has hung up."""

    def __init__(self) -> None:
        self._stream = sys.stderr

    def write(self, text: str) -> None:
        _write(self._stream, text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.translate(_PLAIN_SIGNS)
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        hung_up = error.errno == errno.EIO and stat.S_ISCHR(os.fstat(stream.fileno()).st_mode)
        # Python flushes again on exit, so the stream must lead somewhere.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and not (hung_up or isinstance(error, BrokenPipeError)):
            raise InputError(f"Cannot write to standard output: {error.strerror}.") from error
