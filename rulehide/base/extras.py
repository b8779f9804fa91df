"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from rulehide.base.errors import InputError


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'{purpose} needs the "{extra}" extra. In the rulehide folder, run: pip install ".[{extra}]"'
        ) from error
