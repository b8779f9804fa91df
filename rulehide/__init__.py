"""Hide sensitive rules and itemsets by removing rows or items, with proved optimal side effects."""

from importlib import import_module
from typing import TYPE_CHECKING

from rulehide.base.version import __version__ as __version__

if TYPE_CHECKING:
    from rulehide.api.checking import certify, evaluate, verify
    from rulehide.api.describing import mine
    from rulehide.api.exporting import export
    from rulehide.api.instances import read_instance, write_instance
    from rulehide.api.results import ClaimVerdict, Evaluation, Frontier, Result
    from rulehide.api.solving import check_claim, frontier, solve
    from rulehide.base.errors import InputError, InternalError, Stopped
    from rulehide.data.patterns import AssociationRule, Itemset, Rule
    from rulehide.problem.limits import Limit
    from rulehide.problem.problem import Problem
    from rulehide.reconstruction.run import reconstruct
    from rulehide.reconstruction.sources import learn_rules

__all__ = [
    "AssociationRule",
    "ClaimVerdict",
    "Evaluation",
    "Frontier",
    "InputError",
    "InternalError",
    "Itemset",
    "Limit",
    "Problem",
    "Result",
    "Rule",
    "Stopped",
    "certify",
    "check_claim",
    "evaluate",
    "export",
    "frontier",
    "learn_rules",
    "mine",
    "read_instance",
    "reconstruct",
    "solve",
    "verify",
    "write_instance",
]

# Names are imported when first used, so that the command starts at once.
_HOMES = {
    "api.checking": ("certify", "evaluate", "verify"),
    "api.describing": ("mine",),
    "api.exporting": ("export",),
    "api.instances": ("read_instance", "write_instance"),
    "api.results": ("ClaimVerdict", "Evaluation", "Frontier", "Result"),
    "api.solving": ("check_claim", "frontier", "solve"),
    "base.errors": ("InputError", "InternalError", "Stopped"),
    "data.patterns": ("AssociationRule", "Itemset", "Rule"),
    "problem.limits": ("Limit",),
    "problem.problem": ("Problem",),
    "reconstruction.run": ("reconstruct",),
    "reconstruction.sources": ("learn_rules",),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"rulehide.{home}"), name)
    raise AttributeError(f"module 'rulehide' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
