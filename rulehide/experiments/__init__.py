"""Benchmarks and experiments: many runs, each verified, in a folder that can be resumed and checked."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rulehide.experiments.auditing import audit
    from rulehide.experiments.benchmark import bench
    from rulehide.experiments.experiment import run_experiment
    from rulehide.experiments.runner import Findings

__all__ = ["Findings", "audit", "bench", "run_experiment"]

_HOMES = {"audit": "auditing", "bench": "benchmark", "run_experiment": "experiment"}


def __getattr__(name: str) -> Any:
    """Imports a name when first used, because the process that times a function imports this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'runner')}"), name)
