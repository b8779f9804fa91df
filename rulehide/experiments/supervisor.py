"""Runs a command in its own process group, ends that group, and measures the exit code, time and peak memory.

`Supervised` starts this file as a script, because a child's peak memory starts at its parent's, which must be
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
from typing import Any, NamedTuple

Check = Callable[[], None]

BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024
GRACE_WHEN_ABANDONED = 2.0
POLL_SECONDS = 0.1
NO_LIMIT = 1e9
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


class Supervised:
    """At `limit` the command has `grace` seconds to end on SIGTERM. `options` are those of `Popen`."""

    def __init__(
        self,
        words: list[str],
        scratch: Path,
        limit: float = NO_LIMIT,
        grace: float = 0,
        output: Path = Path(os.devnull),
        **options: Any,
    ) -> None:
        self._watcher = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, str(limit), str(grace), str(output), *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(scratch)},
            start_new_session=True,
            **options,
        )
        self._measured = b""

    def has_ended(self, wait: float = 0) -> bool:
        assert self._watcher.stdout is not None
        return self._watcher.stdout.closed or bool(select.select([self._watcher.stdout], [], [], wait)[0])

    def end(self, at_once: bool = False) -> tuple[int, float, float, bool]:
        """Ends the command if it still runs, and gives the first four fields of `Finished`."""
        if self._watcher.returncode is None:
            self._measured = self._watcher.communicate(b"kill" if at_once else None)[0]
        return tuple(json.loads(self._measured)) if self._measured else NOT_STARTED


def run_timed(
    words: list[str], scratch: Path, limit: float, grace: float, check: Check, folder: Path | None = None
) -> Finished:
    """Waits for a supervised command. It is ended when `check` raises."""
    output = scratch / "stdout"
    with (scratch / "stderr").open("w+b") as errors:
        command = Supervised(words, scratch, limit, grace, output, stderr=errors, cwd=folder)
        try:
            while not command.has_ended(POLL_SECONDS):
                check()
        finally:
            measured = command.end()
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - TAIL_BYTES))
        return Finished(*measured, output, errors.read().decode(errors="replace"))


def signal_group(leader: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def watch(leader: int, limit: float, grace: float, overran: threading.Event) -> None:
    if select.select([sys.stdin], [], [], limit)[0]:
        grace = 0 if os.read(sys.stdin.fileno(), 1) else GRACE_WHEN_ABANDONED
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
        # The descriptors that the caller passed are for the command.
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=sink, close_fds=False, start_new_session=True
        )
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
