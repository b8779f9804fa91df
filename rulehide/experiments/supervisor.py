"""Runs one command in its own process group, and measures its exit code, time and peak memory.

`run_timed` starts this file as a script, because a child's peak memory starts at its parent's, which must be
small. The script ends the command when its standard input closes, which covers a caller that was killed.
"""

import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

Check = Callable[[], None]

BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024
GRACE_WHEN_ABANDONED = 2.0
POLL_SECONDS = 0.1
TAIL_BYTES = 4000
LAST_LINES, LAST_CHARACTERS = 12, 1000
NOT_STARTED = 127, 0.0, 0.0, False


class Finished(NamedTuple):
    exit_code: int
    seconds: float
    megabytes: float
    overran: bool
    output: Path
    errors: str
    """The end of its standard error."""

    @property
    def last_words(self) -> str:
        ending = f"killed by signal {-self.exit_code}" if self.exit_code < 0 else f"exit {self.exit_code}"
        # Several lines, since Java puts the message above its stack.
        lines = [line.strip() for line in self.errors.splitlines() if line.strip()][-LAST_LINES:]
        return ": ".join(filter(None, [ending, " | ".join(lines)[-LAST_CHARACTERS:]]))


def run_timed(
    words: list[str], scratch: Path, limit: float, grace: float, check: Check, folder: Path | None = None
) -> Finished:
    """At `limit` the command has `grace` seconds to end on SIGTERM. It is ended when `check` raises."""
    output = scratch / "stdout"
    with (scratch / "stderr").open("w+b") as errors:
        with subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, str(limit), str(grace), str(output), *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            cwd=folder,
            env=os.environ | {"TMPDIR": str(scratch)},
            start_new_session=True,
        ) as watcher:
            assert watcher.stdout is not None
            while not select.select([watcher.stdout], [], [], POLL_SECONDS)[0]:
                check()
            measured = watcher.stdout.readline()
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - TAIL_BYTES))
        tail = errors.read().decode(errors="replace")
    exit_code, seconds, megabytes, overran = json.loads(measured) if measured else NOT_STARTED
    return Finished(exit_code, seconds, megabytes, overran, output, tail)


def signal_group(leader: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def watch(leader: int, limit: float, grace: float, overran: threading.Event) -> None:
    if select.select([sys.stdin], [], [], limit)[0]:
        grace = GRACE_WHEN_ABANDONED
    else:
        overran.set()
    if grace:
        signal_group(leader, signal.SIGTERM)
        time.sleep(grace)
    signal_group(leader, signal.SIGKILL)


def main(limit: str, grace: str, output: str, *command: str) -> None:
    overran = threading.Event()
    sink = os.open(output, os.O_WRONLY | os.O_CREAT)
    start = time.monotonic()
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sink, start_new_session=True)
    except OSError as error:
        sys.exit(f"{command[0]} cannot be started: {error.strerror}")
    threading.Thread(target=watch, args=(child.pid, float(limit), float(grace), overran), daemon=True).start()
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.monotonic() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    signal_group(child.pid, signal.SIGKILL)
    megabytes = usage.ru_maxrss * BYTES_PER_UNIT / 1e6
    print(json.dumps([child.returncode, round(seconds, 3), round(megabytes, 1), overran.is_set()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
