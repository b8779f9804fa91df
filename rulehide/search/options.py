"""The user's choices of how to search, validated. The other settings are in parameters.py."""

import numbers
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace

from rulehide.base.choices import HEURISTICS, SOLVERS, TECHNIQUES, WARM_STARTS
from rulehide.base.errors import InputError, require_choice
from rulehide.base.thresholds import read_whole

MAX_SEED = 2**31 - 2
DEFAULT_MAX_THREADS = 8
MAX_THREADS = 256
QUICKEST_START = "nlsa"


@dataclass(frozen=True)
class Options:
    solver: str = "auto"
    warm_start: str = "best"
    threads: int = 1
    seed: int = 0
    textbook: bool = False
    """Whether to solve the plain integer program, with every technique switched off."""
    without: frozenset[str] = frozenset()
    """The techniques that are switched off."""
    work_limit: float | None = None
    """In units of `Parameters.work_per_second`. The search then runs on one thread, and repeats exactly."""

    @classmethod
    def read(
        cls,
        solver: str,
        threads: int | None,
        seed: int,
        warm_start: str = "best",
        textbook: bool = False,
        without: Iterable[str] = (),
        work_limit: float | None = None,
    ) -> "Options":
        if read_whole("seed", seed, 0) > MAX_SEED:
            raise InputError(f"seed must be at most {MAX_SEED}.")
        switched_off = [without] if isinstance(without, str) else without
        if textbook:
            switched_off = TECHNIQUES
        options = cls(
            solver=require_choice("solver", solver, SOLVERS),
            warm_start=require_choice("warm_start", warm_start, WARM_STARTS),
            threads=_read_threads(threads),
            seed=int(seed),
            textbook=textbook,
            without=frozenset(require_choice("without", name, TECHNIQUES) for name in switched_off),
        )
        return options if work_limit is None else options.limited_to(work_limit)

    def limited_to(self, work_limit: float) -> "Options":
        """These options with a work limit, and without all that would keep the run from repeating.

        The choice among several warm starts goes by the clock, so only the quickest is left.
        """
        if not (isinstance(work_limit, numbers.Real) and work_limit > 0):
            raise InputError(f"work_limit must be a number above 0, or None, not {work_limit!r}.")
        if self.solver != "auto" or not self.uses("cores"):
            raise InputError("Only the core search of the solver auto counts its work, so use --time-limit.")
        return replace(self.with_quickest_start(), threads=1, work_limit=float(work_limit))

    def with_quickest_start(self) -> "Options":
        """With one warm start in place of the best of several. One that the user named stays."""
        return replace(self, warm_start=QUICKEST_START) if self.warm_start == "best" else self

    @property
    def recorded(self) -> dict[str, object]:
        """What a solution file needs, beside the solver's name, to repeat the run."""
        settings = {name: value for name, value in vars(self).items() if name != "solver"}
        start = f"{self.warm_start}-removal" if self.warm_start in HEURISTICS else self.warm_start
        return {**settings, "warm_start": start, "without": sorted(self.without)}

    def uses(self, technique: str) -> bool:
        return technique not in self.without


def _read_threads(threads: int | None) -> int:
    return default_threads() if threads is None else min(MAX_THREADS, read_whole("threads", threads, 1))


def default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, DEFAULT_MAX_THREADS)
