"""The CBC program. It overruns its time limit and outlives Ctrl-C, so it is watched."""

import re
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pulp import PULP_CBC_CMD

from rulehide.backends.model_files import mps_lines
from rulehide.backends.program import INFEASIBLE, Outcome, Program
from rulehide.backends.run import POLL_SECONDS, Run, whole_bound
from rulehide.base.errors import InputError, InternalError

SHARE_OF_TIME = 0.9
"""CBC is asked to stop early, since what it has found is lost when it has to be killed."""
SECONDS_TO_HEAR_A_SIGNAL = 0.2
STOPPED_BY_USER = {-number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")}
"""The exit codes after Ctrl-C and its like. They do not show that a CBC cannot run."""


def solve(program: Program, run: Run) -> Outcome:
    if not all(program.integer[variable] for variable in program.objective):
        raise InternalError("CBC can miss the optimum of an objective that is not whole.")
    try:
        with TemporaryDirectory(prefix="rulehide-") as folder:
            return _solve_in(Path(folder), program, run)
    except OSError as error:
        raise InputError(
            f"Cannot write CBC's model or answer in the temporary folder: {error.strerror or error}. "
            "Make room there, set TMPDIR, or choose another solver."
        ) from error


@cache
def executable() -> str:
    """The CBC that PuLP ships, or the one on the PATH where that cannot run, as on Apple Silicon."""
    for path in filter(None, (PULP_CBC_CMD.pulp_cbc_path, shutil.which("cbc"))):
        with suppress(OSError):
            trial = subprocess.run(
                [path, "-quit"], stdin=subprocess.DEVNULL, capture_output=True, check=False
            )
            if trial.returncode == 0 or trial.returncode in STOPPED_BY_USER:
                return str(Path(path).absolute())
    raise InputError(
        "The CBC that PuLP ships cannot run on this machine, and there is no working cbc on the PATH. "
        "Install CBC, or choose another solver."
    )


def _solve_in(folder: Path, program: Program, run: Run) -> Outcome:
    with (folder / "model.mps").open("w", encoding="ascii") as model:
        model.writelines(mps_lines(program, run.deadline))
    if run.start is not None:
        lines = (f"{at} {name} {run.start[at]:.15g}\n" for at, name in enumerate(program.names))
        (folder / "start.txt").write_text("Stopped - objective value 0\n" + "".join(lines))
    if (exit_code := _watch(_command(run), folder, run)) is None:
        return Outcome(None)
    log, answer_file = (folder / "log.txt").read_text(), folder / "answer.txt"
    answer = answer_file.read_text() if answer_file.exists() else None
    too_large = hasattr(signal, "SIGXFSZ") and exit_code == -signal.SIGXFSZ
    if too_large or (exit_code == 0 and not (log if answer is None else answer).endswith("\n")):
        raise OSError("a file was cut short")
    if exit_code != 0 or answer is None:
        raise InternalError(f"CBC gave no answer, and exit code {exit_code}. Its log ends: {log[-300:]}")
    return _outcome(program, answer, log)


def _command(run: Run) -> list[str]:
    seconds = min(run.deadline.remaining * SHARE_OF_TIME, 1e8)
    options = f"-timeMode elapsed -seconds {seconds:.3f} -randomCbcSeed {run.seed + 1} -ratioGap 0"
    if run.start is not None:
        options += " -mipStart start.txt"
    if run.max_nodes is not None:
        options += f" -maxNodes {min(run.max_nodes, 2**31 - 1)}"
    return [executable(), *f"model.mps {options} -solve -solution answer.txt".split()]


def _watch(command: list[str], folder: Path, run: Run) -> int | None:
    """CBC's exit code, or None when it had to be stopped."""
    with (
        (folder / "log.txt").open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            while process.poll() is None and not run.deadline.passed:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
            # Ctrl-C and a hang-up reach CBC too, perhaps a moment before they reach the deadline.
            ended = process.poll()
            if ended and not run.deadline.passed:
                time.sleep(SECONDS_TO_HEAR_A_SIGNAL)
            return None if run.deadline.interrupted else ended
        finally:
            process.kill()


def _outcome(program: Program, answer: str, log: str) -> Outcome:
    verdict, *lines = answer.splitlines()
    if verdict.startswith(("Infeasible", "Integer infeasible")):
        # Preprocessing that runs out of time says "infeasible" too.
        return Outcome(None) if _ran_out_of_time(log) else INFEASIBLE
    if not verdict.startswith(("Optimal", "Stopped")):
        raise InternalError(f"CBC failed: {verdict}")
    index = {name: at for at, name in enumerate(program.names)}
    values = np.zeros(len(index))
    for line in lines:
        _, name, value, _ = line.removeprefix("**").split()
        values[index[name]] = float(value)
    if verdict.startswith("Optimal"):
        if _ran_out_of_time(log):
            return Outcome(values)
        return Outcome(values, whole_bound(float(verdict.split()[-1])), finished=True)
    bound = re.search(r"^Lower bound:\s+(\S+)", log, re.MULTILINE)
    found = None if "no integer solution" in verdict else values
    return Outcome(found, whole_bound(float(bound[1]))) if bound else Outcome(found)


def _ran_out_of_time(log: str) -> bool:
    limit = re.search(r"-seconds (\S+)", log)
    used = re.search(r"\(Wallclock seconds\):\s+(\S+)\s*$", log)
    return limit is None or used is None or float(used[1]) + 0.01 >= float(limit[1])
