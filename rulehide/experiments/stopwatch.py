"""Runs one command in its own process group, and prints its exit code, time and peak memory as JSON.

This is a script of its own because a child's peak memory starts at its parent's, so the parent must be
small. It also ends the command when its standard input closes, which covers a caller that was killed.
"""

import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024
GRACE_WHEN_ABANDONED = 2.0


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
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sink, start_new_session=True)
    threading.Thread(target=watch, args=(child.pid, float(limit), float(grace), overran), daemon=True).start()
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.monotonic() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    signal_group(child.pid, signal.SIGKILL)
    megabytes = usage.ru_maxrss * BYTES_PER_UNIT / 1e6
    print(json.dumps([child.returncode, round(seconds, 3), round(megabytes, 1), overran.is_set()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
