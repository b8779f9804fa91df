"""Executors for an experiment's runs: on this machine, or on a Dask cluster.

Either way a run takes place in a worker process that is supervised like a command. ProcessPoolExecutor cannot
kill one run that hangs, and loses all of them when one crashes, so threads drive these processes instead.
"""

import os
import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from uuid import uuid4

from rulehide import __version__
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, Stopped
from rulehide.base.extras import import_extra
from rulehide.experiments.functions import describe
from rulehide.experiments.scoring import Row, Submission
from rulehide.experiments.supervisor import POLL_SECONDS, Supervised

SECONDS_TO_START = 120
GRACE = 2.5
"""How long after its time limit a run is killed."""
CONNECT_SECONDS = 10
TASKS_IN_FLIGHT = 32

Scored = tuple[Submission, Row]


class Workforce(NamedTuple):
    """`slots` is how many tasks to have under way. `check` raises when they can no longer finish."""

    submit: Callable[[Any], Future[Scored]]
    slots: int
    check: Callable[[], None] = lambda: None


def unanswered(status: str, why: object, **run: Any) -> Scored:
    submission = Submission.nothing(status, why, **run)
    return submission, {"status": status, **submission.run}


def serve(descriptor: int) -> None:
    """A worker process. It does one task after another, so that imports are paid for once.

    A task has a `time_limit`, a `judge`, and `attempt(deadline)`, which gives a Submission. With no
    limit, it keeps its own time.
    """
    import_module("rulehide.api.solving")  # now, so that the first run is timed like the others
    connection, abandoned = Connection(descriptor), Deadline()
    os.set_inheritable(descriptor, False)
    signal.signal(signal.SIGTERM, lambda *_: abandoned.interrupt())
    with suppress(EOFError, OSError):
        while True:
            task = connection.recv()
            try:
                connection.send(task.time_limit and task.time_limit + GRACE)
                start = time.perf_counter()
                try:
                    submission = task.attempt(abandoned.within(task.time_limit))
                except InputError as error:
                    submission = Submission.nothing("refused", describe(error))
                except Stopped as error:
                    submission = Submission.nothing("unknown", error, timed_out=True)
                submission.run.setdefault("seconds", round(time.perf_counter() - start, 4))
                connection.send(None)  # scoring has no time limit
                connection.send((submission, task.judge.score(submission)))
            except (Exception, SystemExit) as error:
                connection.send(unanswered("failed", describe(error)))
    os._exit(0)  # A method may have left threads running.


class Worker:
    def __init__(self) -> None:
        self._scratch = TemporaryDirectory(prefix="rulehide-", ignore_cleanup_errors=True)
        self._connection, theirs = Pipe()
        # The path is not passed as PYTHONPATH, which a command that is another Python would inherit.
        path = f"import sys; sys.path[:] = {list(map(str, sys.path))!r}"
        with theirs:
            words = [sys.executable, "-c", f"{path}; from {__name__} import serve; serve({theirs.fileno()})"]
            self.process = Supervised(words, Path(self._scratch.name), pass_fds=[theirs.fileno()])

    def run(self, task: Any, stop: Deadline) -> Scored:
        """Each message from the process is its result, or the seconds within which the next must come."""
        try:
            self._connection.send(task)
            message, started = SECONDS_TO_START, False
            while not isinstance(message, tuple):
                limit = Deadline(message)
                while not self._connection.poll(POLL_SECONDS):
                    stop.check()
                    if limit.passed:
                        self.end(at_once=True)
                        if not started:
                            return unanswered("failed", "Its process did not start.")
                        why = "It was killed after its time limit."
                        return unanswered("unknown", why, timed_out=True, seconds=message)
                message, started = self._connection.recv(), True
            return message
        except (EOFError, OSError):
            return unanswered("failed", f"Its process died, with exit code {self.end()}.")

    def end(self, at_once: bool = False) -> int:
        """Gives the process's exit code."""
        self._connection.close()
        exit_code = self.process.end(at_once)[0]
        self._scratch.cleanup()
        return exit_code


class WorkerPool:
    """Lends each calling thread an idle worker, or a new one."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._lock, self._stop = threading.Lock(), Deadline()

    def run(self, task: Any) -> Scored:
        with self._lock:
            self._stop.check()
            worker = self._idle.pop() if self._idle else Worker()
        try:
            return worker.run(task, self._stop)
        finally:
            with self._lock:
                if reusable := not (worker.process.has_ended() or self._stop.passed):
                    self._idle.append(worker)
            if not reusable:
                worker.end()

    def close(self) -> None:
        with self._lock:
            self._stop.interrupt()
            while self._idle:
                self._idle.pop().end()


@contextmanager
def local_workers(slots: int) -> Iterator[Workforce]:
    pool = WorkerPool()
    with ThreadPoolExecutor(slots) as threads:
        try:
            yield Workforce(lambda task: threads.submit(pool.run, task), slots)
        finally:
            pool.close()


@contextmanager
def dask_workers(address: str) -> Iterator[Workforce]:
    """Each task carries its table, and Dask repeats the tasks of a worker that dies."""
    distributed = import_extra("distributed", "dask", "Running on a cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error

    def check() -> None:
        if client.status != "running":
            raise ConnectionError("the Dask scheduler has gone away")

    experiment, executor = uuid4().hex, client.get_executor(pure=False)
    with client:
        try:
            slots = max(TASKS_IN_FLIGHT, 2 * sum(client.nthreads().values()))
            yield Workforce(lambda task: executor.submit(_run, experiment, __version__, task), slots, check)
        finally:
            with suppress(Exception):  # the scheduler may be what went away
                check()
                executor.shutdown(wait=False)
                client.run(_close, experiment, on_error="ignore")


_pools: defaultdict[str, WorkerPool] = defaultdict(WorkerPool)
"""On each Dask worker: the processes of each experiment that uses it."""


def _run(experiment: str, version: str, task: Any) -> Scored:
    if version != __version__:
        raise InputError(f"A Dask worker has rulehide {__version__}, but this is {version}.")
    return _pools[experiment].run(task)


def _close(experiment: str) -> None:
    _pools[experiment].close()
