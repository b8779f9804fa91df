"""The integer program, complete or reduced, as an LP or MPS file."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from rulehide.backends.model_files import lp_lines, mps_lines
from rulehide.base.atomic import PathLike, atomic_path
from rulehide.base.deadline import Deadline
from rulehide.base.errors import MAX_NONZEROS, InputError, ProgramTooLarge, TooManyRules
from rulehide.base.thresholds import plain
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.clauses import REQUIRED, Clause
from rulehide.formulation.linearise import MAX_ALTERNATIVES, Linearised
from rulehide.formulation.model import Model
from rulehide.problem.problem import Problem

PROGRAM_FORMATS = {".lp": ("\\", lp_lines), ".mps": ("*", mps_lines)}
"""By file ending: the mark that starts a comment, and the writer."""
MAX_COMMENT = 240
"""Some readers refuse longer lines."""
REDUCED_NONZEROS = 2_000_000
"""The size at which a reduced program takes no more terms, so that the file stays compact."""
NONZEROS_PER_SECOND = 250_000
"""A cautious pace of writing. With little time left, a reduced program holds fewer terms."""
NONZEROS_PER_RULE = 50
"""About what a rule's own variables and rows cost, beside the rows of the table that it matches."""


def write_program(problem: Problem, path: PathLike, deadline: Deadline) -> None:
    """Writes the textbook model, whose optimum is the least cost."""
    model = Model(problem, deadline)
    try:
        _refuse_early(model, deadline)
        model.add_every_ghost(deadline)
        linear = Linearised(model, model.clauses, problem.budget, deadline, merge=False, tight=False)
    except (ProgramTooLarge, TooManyRules):
        raise InputError(
            "The complete integer program is too large: it needs a term for every rule that some release "
            "could have. Write a compact one with --reduced, or allow fewer releases with --max-removed."
        ) from None
    linear.minimise_cost()
    heading = ["rulehide: the complete program, whose optimum is the least cost."]
    _write(linear, problem, heading, path, deadline)


def write_reduced_program(
    model: Model, cost: int | None, bound: float, path: PathLike, deadline: Deadline
) -> None:
    """Writes the clauses and cores that a search left. `cost` and `bound` are its last, in units."""
    problem = model.problem
    uses = Counter(term for core in model.cores[:] for term in core.terms)
    room = min(REDUCED_NONZEROS, deadline.remaining * NONZEROS_PER_SECOND)
    linear = Linearised(model, _clauses_that_fit(model, uses, room, deadline), problem.budget, deadline)
    linear.add_cores()
    linear.minimise_cost()
    unit = problem.cost_unit
    found = "no answer" if cost is None else f"an answer of cost {plain(cost * unit)}"
    proved = "that there is none" if bound == math.inf else f"a bound of {plain(int(bound) * unit)}"
    heading = [
        "rulehide: a relaxation, whose optimum is a lower bound. Score answers with rulehide verify.",
        f"The search found {found}, and proved {proved}.",
    ]
    _write(linear, problem, heading, path, deadline)


def _refuse_early(model: Model, deadline: Deadline) -> None:
    """Raises ProgramTooLarge if the ghosts alone need too much. Counting is far quicker than writing."""
    ghosts = [rule for rule in model.possible_ghosts(deadline) if model.weight(rule)]
    if sum(_alternatives(rule, model) for rule in ghosts) > MAX_ALTERNATIVES:
        raise ProgramTooLarge
    columns = model.edit.columns(deadline)
    nonzeros = 0
    for rule in ghosts:
        deadline.check()
        # Each row that may go has a variable of its own.
        nonzeros += int(columns.sets.count(columns.sides(rule) & columns.sets.everything).sum())
        if nonzeros > MAX_NONZEROS:
            raise ProgramTooLarge


def _clauses_that_fit(model: Model, uses: Counter[int], room: float, deadline: Deadline) -> list[Clause]:
    """Every required clause; then whole terms while there is room, first those that most cores name."""
    of_term: dict[int, list[Clause]] = defaultdict(list)
    for clause in model.clauses[:]:
        of_term[clause.term].append(clause)
    chosen = of_term.pop(REQUIRED, [])
    counted: set[CodedPattern] = set()
    for term in sorted(of_term, key=lambda term: -uses[term]):
        deadline.check()
        # A term with an empty clause is certain to be paid (R5), so it is worth its room.
        is_certain = not of_term[term][0].alternatives
        if not is_certain and _alternatives(model.term_rules[term], model) * NONZEROS_PER_RULE > room:
            continue
        clauses = list(map(model.complete, of_term[term]))
        rules = {one.rule for clause in clauses for one in clause.alternatives}
        matched = sum(_columns_of(rule, model, deadline) for rule in rules - counted)
        room -= matched + NONZEROS_PER_RULE * len(rules - counted) + len(rules)
        counted |= rules
        chosen += clauses
    return chosen


def _alternatives(rule: CodedPattern, model: Model) -> int:
    """About how many inequalities the pattern's clauses have."""
    return 2 ** len(rule.body) if model.family.covers else 2


def _columns_of(rule: CodedPattern, model: Model, deadline: Deadline) -> int:
    """The nonzeros that define the pattern's counts."""
    columns = model.edit.columns(deadline)
    return int(np.count_nonzero(columns.sets.members(columns.sides(rule))))


def _legend(linear: Linearised, problem: Problem) -> Iterator[str]:
    """Names the patterns and limits. A user's text stands only in comments, escaped to one line of ASCII."""
    for sensitive in problem.sensitive:
        own = " and ".join(map(str, problem.own_thresholds.get(sensitive, ())))
        yield f"hide {json.dumps(sensitive.text)}" + (f" below the {own}" if own else "")
    for group in problem.group_limits:
        yield f"limit {json.dumps(group.text)}"
    for name, rule in linear.term_patterns.items():
        yield f"{name} {json.dumps(problem.table.name(rule).text)}"


def _write(
    linear: Linearised, problem: Problem, heading: Iterable[str], path: PathLike, deadline: Deadline
) -> None:
    mark, lines = PROGRAM_FORMATS[Path(path).suffix.lower()]
    with atomic_path(path) as temporary, temporary.open("w", encoding="ascii", newline="") as file:
        for comment in chain(heading, _legend(linear, problem), linear.legend()):
            deadline.check()
            file.write(f"{mark} {comment[:MAX_COMMENT]}\n")
        file.writelines(lines(linear.program, deadline, problem.cost_unit))
