"""The exceptions that rulehide raises."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_NONZEROS = 20_000_000


class InputError(ValueError):
    """Bad input, or input past a stated limit. It is a ValueError, and its message names the cause."""


class TooManyRules(InputError):
    def __init__(self, limit: int = 0) -> None:
        super().__init__(limit)

    def __str__(self) -> str:
        return f"Mining meets more than {self.args[0]:,} patterns. Raise min_support, or set max_length."


class ProgramTooLarge(InputError):
    def __str__(self) -> str:
        return (
            f"The integer program needs more than {MAX_NONZEROS:,} coefficients. "
            "Raise min_support, or set max_length or max_removed."
        )


class InternalError(RuntimeError):
    """A solver failed, or two parts that must agree did not. Trust no result, and please report it."""


class Stopped(Exception):
    """Time ran out, or the user interrupted, in a call that has no partial result, such as `mine`."""


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that points from a misspelt word to the known ones."""
    choices = list(known)
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = [by_lower_case[match] for match in get_close_matches(word.lower(), by_lower_case, cutoff=0.5)]
    if close:
        return f"Did you mean {' or '.join(map(repr, close))}?"
    return f"Choose from {', '.join(map(repr, choices[:12]))}{', ...' if len(choices) > 12 else '.'}"


def require_choice(name: str, value: object, choices: Iterable[str]) -> str:
    """The choice that `value` names, in any letter case."""
    known = list(choices)
    word = str(value).strip().lower()
    if word not in known:
        raise InputError(f"{name} cannot be {value!r}. {nearest(word, known)}")
    return word
