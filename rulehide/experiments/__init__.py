"""Benchmarks and experiments: many runs, each verified, in one results file that a second call resumes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rulehide.experiments.benchmark import bench
    from rulehide.experiments.experiment import run_experiment
    from rulehide.experiments.runner import Outcome

__all__ = ["Outcome", "bench", "run_experiment"]

_HOMES = {"Outcome": "runner", "bench": "benchmark", "run_experiment": "experiment"}


def __getattr__(name: str) -> Any:
    """Late, because the process that times a user's function imports this package too."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
