"""Real processes, stopped by real signals."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

HARD = "bench/dense-voting-s20-c90-k3-any.toml"
RULEHIDE = (sys.executable, "-m", "rulehide")


def processes_in_session(session):
    found = []
    for process in psutil.process_iter():
        with suppress(ProcessLookupError, psutil.Error):
            if os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def wait_for_progress(terminal):
    """Reads the live line until it shows an answer, and the search has had a second to start its solver."""
    shown = b""
    while not re.search(rb"best cost \d+ .{1,3} bound \d+ .* [1-9]\d* s,", shown):
        shown += os.read(terminal, 4096)


@pytest.mark.parametrize(
    ("solver", "number"),
    [(solver, number) for solver in ("cpsat", "cbc", "auto") for number in (signal.SIGINT, signal.SIGTERM)],
)
def test_a_signal_leaves_the_best_answer_and_nothing_else(run, folder, shared, solver, number):
    scratch = folder / "scratch"
    scratch.mkdir()
    terminal, screen = pty.openpty()
    flags = f"--solver {solver} --json --output out.data --solution out.json".split()
    environment = {**os.environ, "TMPDIR": str(scratch), "TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(
        [*RULEHIDE, "solve", shared / HARD, *flags],
        stdout=subprocess.PIPE,
        stderr=screen,
        env=environment,
        start_new_session=True,
    ) as process:
        os.close(screen)
        wait_for_progress(terminal)
        children = psutil.Process(process.pid).children(recursive=True)
        # Ctrl-C reaches the whole process group, and SIGTERM only the command.
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        answer = json.loads(process.communicate()[0])
    os.close(terminal)
    assert (process.returncode, answer["stop_reason"]) == (0, "interrupted")
    assert answer["status"] == ("optimal" if answer["cost"] == answer["cost_bound"] else "feasible")
    assert not processes_in_session(process.pid)
    assert not any(child.is_running() for child in children)
    assert {path.name for path in folder.rglob("*")} == {
        "paper.csv",
        "paper.toml",
        "scratch",
        "out.data",
        "out.json",
    }
    assert run(f"verify {shared / HARD} out.json").code == 0
    assert run(f"verify {shared / HARD} --released out.data --json").json["cost"] == answer["cost"]


def test_the_time_limit_leaves_the_best_answer(run, shared):
    ran = run(
        f"solve {shared / HARD} --solver cbc --time-limit 1.5 --solution out.json --certificate proof.json"
    )
    assert ran.code == 0
    assert ran.out.startswith("FEASIBLE")
    assert "The time limit was reached." in ran.out
    assert "Certified: no sanitization costs less than" in ran.out or "No bound was certified" in ran.err
    assert run(f"verify {shared / HARD} out.json").code == 0


@pytest.mark.parametrize(("flags", "reason"), [((), "interrupted"), (("--time-limit", "0.1"), "time_limit")])
def test_reading_that_never_ends_is_abandoned(folder, flags, reason):
    os.mkfifo(folder / "rules.txt")
    command = [
        *RULEHIDE,
        "solve",
        "paper.toml",
        "--hide-file",
        "rules.txt",
        "--json",
        "--output",
        "out.csv",
        *flags,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        if reason == "interrupted":
            with (folder / "rules.txt").open("w"):  # opens once the command is reading
                process.terminate()
                process.wait()
        out, err = process.communicate()
    assert (process.returncode, json.loads(out)["status"], json.loads(out)["stop_reason"]) == (
        4,
        "unknown",
        reason,
    )
    assert "Traceback" not in err
    assert not (folder / "out.csv").exists()
