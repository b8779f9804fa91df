"""Real processes, stopped by real signals."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from rulehide.base.deadline import Deadline
from rulehide.cli.interrupts import interrupted_by_signals
from rulehide.cli.progress import Status
from tests.conftest import ROOT

pty = pytest.importorskip("pty", reason="signals and terminals need Linux or macOS")

# Hundreds of rules lie near these thresholds: a first answer comes at once, and a proof does not.
HARD = (
    f"{shlex.quote(str(ROOT / 'instances/voting/voting.csv'))} --class party --min-support 2% "
    "--max-removed all --min-confidence 0.8 --hide 'water-project=y & immigration=n -> party=republican' "
    "--hide 'religious-groups=y & crime=y -> party=democrat'"
)
RULEHIDE = (sys.executable, "-m", "rulehide")


def processes_in_session(session):
    found = []
    for process in psutil.process_iter():
        with suppress(ProcessLookupError, psutil.Error):
            if os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def wait_for_an_answer(terminal):
    """Reads the live line until it shows an answer, and the search for a better one has begun."""
    shown = b""
    while not re.search(rb"best cost \d+ .{1,3} bound \d+ .* s .{1,3} cost", shown):
        shown += os.read(terminal, 4096)


def wait_for_a_child(process):
    while not (children := psutil.Process(process.pid).children(recursive=True)):
        assert process.poll() is None
        time.sleep(0.02)
    return children


@pytest.mark.parametrize(
    ("solver", "name"),
    [("auto", "SIGINT"), ("auto", "SIGHUP"), ("cpsat", "SIGTERM"), ("cbc", "SIGINT"), ("cbc", "SIGHUP")],
)
def test_a_signal_leaves_the_best_answer_and_nothing_else(run, folder, solver, name):
    scratch, number = folder / "scratch", getattr(signal, name)
    scratch.mkdir()
    terminal, screen = pty.openpty()
    flags = f"{HARD} --solver {solver} --time-limit inf --json --output out.csv --solution out.json"
    environment = {**os.environ, "TMPDIR": str(scratch), "TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(
        [*RULEHIDE, "solve", *shlex.split(flags)],
        stdout=subprocess.PIPE,
        stderr=screen,
        env=environment,
        start_new_session=True,
        # The tests may themselves run under nohup.
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        os.close(screen)
        try:
            wait_for_an_answer(terminal)
            children = wait_for_a_child(process) if solver == "cbc" else []
        finally:
            # The terminal goes away too, as when its window is closed.
            os.close(terminal)
            # Ctrl-C reaches the whole process group, and the others only the command.
            (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        answer = json.loads(process.communicate()[0])
    assert (process.returncode, answer["stop_reason"]) == (0, "interrupted")
    assert answer["status"] == ("optimal" if answer["cost"] == answer["cost_bound"] else "feasible")
    assert not processes_in_session(process.pid)
    assert not any(child.is_running() for child in children)
    left = {path.name for path in folder.rglob("*")}
    assert left == {"paper.csv", "paper.toml", "scratch", "out.csv", "out.json"}
    assert run(f"verify {HARD} --released out.csv --json").json["cost"] == answer["cost"]


def test_a_hang_up_is_ignored_under_nohup():
    deadline, earlier = Deadline(), signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with interrupted_by_signals(deadline):
            signal.raise_signal(signal.SIGHUP)
            assert not deadline.interrupted
            signal.raise_signal(signal.SIGTERM)
            assert deadline.interrupted
    finally:
        signal.signal(signal.SIGHUP, earlier)


def test_the_time_limit_leaves_the_best_answer(run, monkeypatch):
    """The clock jumps to the limit once there is an answer, however long that takes."""
    clock, skipped = time.monotonic, []

    def jump(status, progress):
        if progress.cost is not None and not skipped:
            skipped.append(status._deadline.remaining)

    monkeypatch.setattr(Status, "update", jump)
    monkeypatch.setattr(
        "rulehide.base.deadline.time", SimpleNamespace(monotonic=lambda: clock() + sum(skipped))
    )
    monkeypatch.setattr("rulehide.search.parameters.PARAMETERS.seconds_to_verify_late", 600)
    ran = run(f"solve {HARD} --solver cbc --time-limit 600 --solution out.json")
    assert ran.code == 0
    assert ran.out.startswith("FEASIBLE")
    assert "The time limit was reached." in ran.out
    assert run(f"verify {HARD} out.json").code == 0


def test_a_release_that_there_is_no_time_to_write_is_no_success(run, folder, monkeypatch):
    def endless(*_, deadline, **__):
        signal.raise_signal(signal.SIGTERM)
        while True:
            time.sleep(0.01)

    monkeypatch.setattr("rulehide.release.writing.write_release", endless)
    monkeypatch.setattr("rulehide.cli.delivery.SECONDS_TO_WRITE_LATE", 0.05)
    ran = run("solve paper.toml --output out.xlsx --solution out.json --json")
    assert (ran.code, ran.json["cost"]) == (4, 1)
    assert "out.xlsx was not written" in ran.err
    assert (folder / "out.json").exists()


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
