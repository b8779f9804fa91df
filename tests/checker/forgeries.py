"""Small changes to a certificate, or to the problem under it. Most make it no proof."""

import copy
from fractions import Fraction

from rulehide.base.errors import InputError
from rulehide.base.settings import HIDING_WAYS, settings_in
from rulehide.problem.problem import Problem
from tests.problems import random_hiding, sheet_of


def with_bound(document, bound):
    return {**document, "bound": None if bound is None else bound.as_integer_ratio()}


def drop_branch(document, rng):
    """Removes a step that nothing is then said to need, or the use of one."""
    steps = document["steps"]
    dropped = rng.randrange(len(steps))
    if really := rng.random() < 0.5:
        del steps[dropped]
    for step in steps:
        if step[0] in ("chain", "cost"):
            left = [at for at, premise in enumerate(step[2]) if premise != dropped]
            step[2] = [step[2][at] - (really and step[2][at] > dropped) for at in left]
            if step[0] == "cost":
                step[3] = [step[3][at] for at in left]


def drop_literal(document, rng):
    """Forgets one case, in every clause that lists it."""
    literal = rng.choice([literal for step in document["steps"] for literal in step[1]] or [0])
    for step in document["steps"]:
        if literal in step[1]:
            if step[0] in ("rows", "priced"):
                del step[2][step[1].index(literal)]
            step[1].remove(literal)


def flip_literal(document, rng):
    if clause := rng.choice(document["steps"])[1]:
        clause[rng.randrange(len(clause))] *= -1


def change_multiplier(document, rng):
    lists = [
        step[3 if step[0] == "cost" else 2]
        for step in document["steps"]
        if step[0] in ("rows", "priced", "cost")
    ]
    for multipliers in rng.sample(lists, min(len(lists), 2)):
        if multipliers:
            at = rng.randrange(len(multipliers))
            multipliers[at] = rng.choice(
                [-1, 0, 1, multipliers[at] + 1, 3 * multipliers[at], 2**62, 2**63 - 1]
            )


def change_atom(document, rng):
    atoms = document["atoms"]
    if len(atoms) > 1:
        first, second = rng.sample(range(len(atoms)), 2)
        atoms[first], atoms[second] = atoms[second], atoms[rng.choice([first, first, second])]


def change_kind(document, rng):
    step = rng.choice(document["steps"])
    step[:] = rng.choice(
        [
            ["given", step[1]],
            [rng.choice(["rows", "priced"]), step[1], [1] * len(step[1])],
            ["cost", step[1], [], [], 1],
        ]
    )


def change_factor(document, rng):
    if counting := [atom for atom in document["atoms"] if atom[0] not in ("present", "disclosed")]:
        rng.choice(counting)[-1][rng.randrange(5)] += rng.choice([-1, 1, 2**62])


def change_meaning(document, rng):
    """Says of a pattern that it is disclosed where it was present, or the reverse."""
    other = {"present": "disclosed", "disclosed": "present"}
    if about_patterns := [atom for atom in document["atoms"] if atom[0] in other]:
        atom = rng.choice(about_patterns)
        atom[0] = other[atom[0]]


def change_subject(document, rng):
    """Counts other rows: those of a shorter or a reversed pattern, or ones that are named."""
    if document["atoms"]:
        atom = rng.choice(document["atoms"])
        if atom[0] == "equal":
            atom[1] = rng.randint(1, 6)
        elif atom[0] == "losing":
            atom[1:3] = rng.choice([[atom[1][1:], atom[2]], [atom[1] * 2, atom[2]], [atom[1], atom[2][1:]]])
        else:
            atom[1:3] = rng.choice([[atom[1][1:], atom[2]], [atom[1], []], [atom[2], atom[1]]])


FORGERIES = (
    drop_branch,
    drop_literal,
    flip_literal,
    change_multiplier,
    change_atom,
    change_kind,
    change_factor,
    change_meaning,
    change_subject,
)


def forged(document, forgery, rng):
    document = copy.deepcopy(document)
    forgery(document, rng)
    return document


def neighbours(problem, rng):
    """The problem with one row, or one setting, changed."""
    fresh = random_hiding(rng, problem)
    changes = [
        {"min_support": rng.choice([1, 2, 3, 4, 0.2, 0.3, 0.4])},
        {"min_confidence": rng.choice([0, 0.4, 0.5, 0.6, 0.7, 0.8, 1])},
        {"support_of": "original" if problem.support_of == "released" else "released"},
        {"scope": "any" if problem.scope == "supporting" else "supporting"},
        {"max_removed": rng.choice([None, problem.budget + 1])},
        {"max_length": rng.choice([None, 1, 2])},
        {"hide_by": rng.choice(HIDING_WAYS)},
        {"sensitive": problem.named[1:] or fresh["sensitive"]},
        {rng.choice(["lost_weight", "ghost_weight"]): Fraction(rng.randint(0, 2), 2)},
        {"rule_weights": fresh.get("rule_weights"), "keep_rules": (), "keep_rows": (), "hide_below": None},
    ]
    if problem.patterns == "rules":
        changes.append({"max_consequent": 3 - min(2, problem.max_consequent)})
    elif problem.patterns != "itemsets":
        changes.append(
            {"patterns": "class-rules" if problem.patterns == "general-rules" else "general-rules"}
        )
    looser = {
        "limits": problem.limits[1:],
        "max_drift": rng.choice([None, min(1, (problem.max_drift or 0) + Fraction(1, 10))]),
        "hide_longer": False,
        "hide_confidence_below": None,
        "hide_similar": None,
        "thresholds": dict(list(problem.thresholds.items())[1:]),
        "hide_among": None,
        "remove": "rows",
    }
    given = [{name: value} for name, value in looser.items() if name in problem.given_settings]
    if problem.remove == "items":
        given.append({"may_empty": not problem.may_empty, "support_of": "original"})
    if problem.disclosed_weight:
        given.append({"disclosed_weight": problem.disclosed_weight / 2})
    for change in [*rng.sample([*changes, None, None], 2), *given]:
        try:
            yield problem.replace(**change) if change else _with_changed_row(problem, rng)
        except InputError:
            continue


def _with_changed_row(problem, rng):
    columns = problem.table.sheet.columns
    cells = [[column.values[code] for code in column.codes] for column in columns]
    changed = rng.choice(cells)
    at = rng.randrange(len(changed))
    changed[at] = rng.choice([cell for cell in changed if cell != changed[at]] or changed)
    sheet = sheet_of([column.name for column in columns], list(zip(*cells, strict=True)))
    encoding = problem.table.encoding
    bins = {**encoding.bins, **problem.table.dropped_bins}
    columns = {setting.name: getattr(encoding, setting.name) for setting in settings_in("columns")}
    return Problem(sheet, **columns | {"bins": bins}, **problem.settings)
