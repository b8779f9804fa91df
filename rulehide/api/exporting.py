"""Files for other programs: the integer program, complete or reduced, and the resolved problem."""

from pathlib import Path

from rulehide.api.arguments import limited, require_problem
from rulehide.base.atomic import PathLike, check_writable
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, Stopped
from rulehide.base.wording import errors_for_python
from rulehide.problem.problem import Problem
from rulehide.search.options import Options

SECONDS_TO_REDUCE = 60.0
SECONDS_TO_WRITE = 8.0
"""The search ends this much before the time limit, but has at least half of the time."""


@errors_for_python()
def export(
    problem: Problem,
    path: PathLike,
    *,
    reduced: bool = False,
    time_limit: float | None = None,
    solver: str = "auto",
    threads: int | None = None,
    seed: int = 0,
    deadline: Deadline | None = None,
) -> None:
    """Writes the integer program for another solver, or the problem for another program.

    Args:
        problem: The `Problem` to write.
        path: The file. Its name ends in .lp or .mps for the integer program, or in .json for the problem.
        reduced: Search first, and write the compact relaxation that the search ended with. Its optimum is a
            lower bound on the cost.
        time_limit: Seconds of wall time. The default is no limit, or 60 with `reduced`.
        solver: The solver that searches, with `reduced`.
        threads: How many threads to use. The default is every core, up to 8.
        seed: Fixes the random choices.
        deadline: For the commands, which share one time limit among their steps. Leave it out.

    Raises:
        InputError: The path cannot be written or has another extension, or the program is too large.
        Stopped: Time ran out. Nothing is written.
    """
    from rulehide.files.resolved import write_resolved
    from rulehide.formulation.export import PROGRAM_FORMATS, write_program

    require_problem(problem)
    check_writable(path)
    # Trying every removal of a tiny table would leave no clause or core to write.
    options, suffix = Options.read(solver, threads, seed, without="enumeration"), Path(path).suffix.lower()
    limit = limited(SECONDS_TO_REDUCE if reduced and time_limit is None else time_limit, deadline)
    if suffix in PROGRAM_FORMATS and reduced:
        _export_reduced(problem, path, options, limit)
    elif suffix in PROGRAM_FORMATS:
        write_program(problem, path, limit)
    elif reduced:
        raise InputError(f"Cannot export a reduced program to {path}: the name must end in .lp or .mps.")
    elif suffix == ".json":
        write_resolved(problem, path, limit)
    else:
        raise InputError(f"Cannot export to {path}: the name must end in .lp, .mps or .json.")


def _export_reduced(problem: Problem, path: PathLike, options: Options, limit: Deadline) -> None:
    from rulehide.formulation.export import write_reduced_program
    from rulehide.search.session import Session

    searching = limit.within(max(limit.remaining / 2, limit.remaining - SECONDS_TO_WRITE))
    session = Session(problem, options, searching, None)
    session.start()
    session.least_cost(problem.budget)
    if not session.mined or searching.interrupted:
        raise Stopped("interrupted" if searching.interrupted else "the time limit was reached while mining")
    best = session.best_verified(problem.budget)
    bound = session.incumbents.bound(problem.budget)
    write_reduced_program(session.model, best.cost if best else None, bound, path, limit)
