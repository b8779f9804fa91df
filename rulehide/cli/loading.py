"""What the commands do before their long work: read the input, and check the paths they will write."""

from __future__ import annotations

import time
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.cli.interrupts import abandoned_at
from rulehide.cli.options import files_named_by_flags, settings_from
from rulehide.cli.output import warn
from rulehide.cli.progress import live_status

if TYPE_CHECKING:
    from rulehide.problem.problem import Problem

IMPORT_SECONDS = 0.5
"""About how much of the reading time goes on importing libraries, which writing does not repeat."""
FIRST_ANSWER_SECONDS = 1.5


@dataclass(frozen=True)
class Loaded:
    problem: Problem
    seconds: float

    @property
    def seconds_to_copy(self) -> float:
        """Writing the table back can take as long as reading it took."""
        return max(0.0, self.seconds - IMPORT_SECONDS)

    def leaving_time_to_write(self, limit: Deadline, estimate: float = 0.0) -> Deadline:
        """The search's deadline. It still gets time for a first answer."""
        reserve = max(estimate, self.seconds_to_copy)
        return limit.within(max(limit.remaining - reserve, min(limit.remaining / 2, FIRST_ANSWER_SECONDS)))


@contextmanager
def reading(deadline: Deadline) -> Iterator[None]:
    with live_status("reading", deadline), abandoned_at(deadline):
        yield


def load(
    args: Namespace,
    deadline: Deadline,
    *,
    outputs: Mapping[str, Path | None],
    inputs: Iterable[Path | None] = (),
    needs_sensitive: bool = True,
) -> Loaded:
    """`outputs` maps each flag to the path that it names, if any; `inputs` are the command's own."""
    from rulehide.release.hints import table_hints

    started = time.monotonic()
    with reading(deadline):
        settings = settings_from(args)
        check_outputs(outputs, [*settings.files, *files_named_by_flags(args), *filter(None, inputs)])
        problem = settings.problem()
        # Only a command that has --release-bins should advise it.
        hints = table_hints(problem.table, release_bins=vars(args).get("release_bins", True))
    for hint in hints:
        warn(hint)
    if needs_sensitive and not problem.sensitive:
        raise InputError(
            "No sensitive rule is named. Give one with --hide 'a=1 & b=2 -> c=x', with --hide-file, or as "
            "rules under [hiding] in an instance file. rulehide mine lists the rules to choose from."
        )
    return Loaded(problem, time.monotonic() - started)


def check_outputs(outputs: Mapping[str, Path | None], inputs: list[Path]) -> None:
    """Every output can be written, and replaces neither an input nor another output."""
    from rulehide.base.atomic import check_writable

    taken: dict[Path, str] = {}
    for flag, path in outputs.items():
        if path is not None:
            check_writable(path, inputs)
            if (earlier := taken.setdefault(path.resolve(), flag)) != flag:
                raise InputError(f"{earlier} and {flag} both name {path}. Give each its own file.")
