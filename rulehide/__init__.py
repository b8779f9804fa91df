"""Hide sensitive rules and itemsets by removing rows or items, with proved optimal side effects."""

from importlib import import_module
from typing import TYPE_CHECKING

from rulehide.base.version import __version__ as __version__

if TYPE_CHECKING:
    from rulehide.api import (
        certify,
        check_claim,
        evaluate,
        export,
        frontier,
        mine,
        read_instance,
        solve,
        verify,
        write_instance,
    )
    from rulehide.api.results import ClaimVerdict, Evaluation, Frontier, Result
    from rulehide.base.errors import InputError, InternalError, Stopped
    from rulehide.data.patterns import AssociationRule, Itemset, Rule
    from rulehide.problem.limits import Limit
    from rulehide.problem.problem import Problem
    from rulehide.reconstruction import learn_rules, reconstruct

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
    **dict.fromkeys(("InputError", "InternalError", "Stopped"), "base.errors"),
    **dict.fromkeys(("ClaimVerdict", "Evaluation", "Frontier", "Result"), "api.results"),
    **dict.fromkeys(("learn_rules", "reconstruct"), "reconstruction"),
    "Limit": "problem.limits",
    "Problem": "problem.problem",
    **dict.fromkeys(("AssociationRule", "Itemset", "Rule"), "data.patterns"),
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'rulehide' has no attribute {name!r}")
    return getattr(import_module(f"rulehide.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
