"""The flags that steer a search, and those that every reporting command shares."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from typing import Any

from rulehide.base.choices import EXACT_SOLVERS, SOLVERS
from rulehide.base.errors import nearest

DEFAULT_SECONDS = 60.0


def add_search_arguments(
    parser: ArgumentParser, default_limit: float | None = DEFAULT_SECONDS, only_exact: bool = False
) -> Any:
    """Returns the group, for a command to add to."""
    solvers = f"{', '.join(EXACT_SOLVERS)} (default: auto)"
    if not only_exact:
        heuristics = [name for name in SOLVERS if name not in EXACT_SOLVERS]
        solvers += f"; or a heuristic, which seeks no proof: {', '.join(heuristics)}"
    group = parser.add_argument_group("search")
    add = group.add_argument
    add(
        "--solver",
        type=one_of(SOLVERS),
        default="auto",
        metavar="NAME",
        help=solvers,
    )
    add_time_limit(group, default_limit)
    add(
        "--threads",
        type=_whole_from(1),
        metavar="N",
        help="how many to use (default: every core, up to 8); with 1, a run that ends in time repeats",
    )
    add("--seed", type=_whole_from(0), default=0, metavar="N", help="fixes the random choices (default: 0)")
    add_verbose(group)
    return group


def add_verbose(group: Any) -> None:
    group.add_argument("-v", "--verbose", action="store_true", help="log each step on standard error")


def add_time_limit(group: Any, default: float | None = DEFAULT_SECONDS) -> None:
    purpose = f"wall time for the whole command (default: {'none' if default is None else f'{default:g}'})"
    group.add_argument("--time-limit", type=seconds, default=default, metavar="SECONDS", help=purpose)


def search_settings(args: Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("solver", "time_limit", "threads", "seed")}


def one_of(choices: Sequence[str]) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text.strip().lower() not in choices:
            raise ArgumentTypeError(f"it cannot be {text!r}. {nearest(text, choices)}")
        return text.strip().lower()

    return read


def _whole_from(least: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.strip().isdecimal() or not least <= int(text) < 2**31:
            raise ArgumentTypeError(f"it must be a whole number from {least} to {2**31 - 1}, not {text!r}.")
        return int(text)

    return read


def seconds(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not number > 0:
        raise ArgumentTypeError(f"it must be a number of seconds above 0, such as 60, not {text!r}.")
    return number
