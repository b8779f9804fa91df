"""Reads an experiment file. The keys of tables and problems come from the table of settings."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from rulehide.base.choices import RANDOMISED, SOLVERS, WARM_STARTS
from rulehide.base.errors import InputError, nearest, require_choice
from rulehide.base.settings import (
    PROBLEM_SETTINGS,
    SCOPES,
    TEXT,
    TEXTS,
    TRUTH,
    Kind,
    list_of,
    one_of,
    table_of,
)
from rulehide.base.thresholds import read_amount
from rulehide.experiments.exchange import Command
from rulehide.experiments.functions import Heuristic
from rulehide.experiments.methods import OWN_FORMS, own_method
from rulehide.experiments.sources import Source, named_files
from rulehide.files.instance_keys import KEYS, checked_keys, read_toml
from rulehide.reconstruction.run import METHODS as RECONSTRUCTIONS

MAX_SECONDS = 10_000_000
MAX_VARIANTS = 200
DEFAULT_REPEATS = {"sga2dt": 5, "pso2dt": 5}
"""These search at random from start to end, so that one run says little."""
PLOT_FORMATS = ("png", "pdf", "svg")
TOP_DEFAULTS: dict[str, Any] = dict(seed=0, methods={}, fair_gaps=True, certificates=False, plot_format="png")
RUN_DEFAULTS = {"time_limit": 60, "scope": "any", "tie_break": False, "warm_start": "best", "threads": 1}


def choices(value: Any, kind: Kind = TEXT) -> list[Any]:
    """The distinct values of a key that a grid may vary. Where one value is a list, several are lists."""
    several = isinstance(value, list) and bool(value) and (not kind.is_list or isinstance(value[0], list))
    return list({repr(one): one for one in (value if several else [value])}.values())


def _several(kind: Kind) -> Kind:
    return Kind(f"{kind.description}, or a list of them", lambda v: all(map(kind.accepts, choices(v, kind))))


def _is_range(pair: Any) -> bool:
    is_pair = isinstance(pair, list) and len(pair) == 2 and list_of(int, float)(pair)
    return is_pair and bool(0 <= pair[0] <= pair[1] <= 1)


def _is_size(value: Any) -> bool:
    if type(value) not in (float, str):
        return COUNT.accepts(value)
    try:
        amount = read_amount("sensitive", value)
    except InputError:
        return False
    return isinstance(amount, Fraction) and 0 < amount <= 1


WHOLE = Kind("a whole number from 0", lambda value: type(value) is int and value >= 0)
COUNT = Kind("a whole number from 1", lambda value: type(value) is int and value >= 1)
SECONDS = Kind(
    f"a number of seconds above 0, up to {MAX_SECONDS:,}",
    lambda value: isinstance(value, int | float) and value is not True and 0 < value <= MAX_SECONDS,
)
SIZE = Kind('a whole number from 1, or a share such as "3%"', _is_size)
RANGE = Kind("[low, high]", _is_range)
# The order of the first keys is fixed, because `published` follows the order of a grid's lines.
_ORDER = "min_support min_confidence max_removed hide_below lost_weight ghost_weight support_of hide_by"
PROBLEM = dict.fromkeys(_ORDER.split(), TEXT)
PROBLEM |= {s.name: s.kind for s in PROBLEM_SETTINGS if s.name not in ("sensitive", "scope")}
LEARNER = {"rules": TEXT, "prune": TRUTH, "keep_class_order": TRUTH}
RUN = {"time_limit": SECONDS, "scope": TEXT, "tie_break": TRUTH, "warm_start": TEXT, "threads": COUNT}
RUN |= {"repeats": COUNT}
TOP = {
    **dict.fromkeys(("tables", "methods", "grids"), Kind("named sections", one_of(dict))),
    **{
        "format": Kind("1 or 2", lambda value: value in (1, 2)),
        "seed": WHOLE,
        "total_time_limit": SECONDS,
        **RUN,
    },
    **{"baseline": TEXT, "plot_format": TEXT, "fair_gaps": TRUTH, "certificates": TRUTH},
}
PARAMETER = Kind("a number, a text, true or false", list_of(int, float, str, bool))
PARAMETERS = Kind(
    "a table of numbers, texts and truth values, such as { alpha = [0.1, 0.5] }",
    table_of(_several(PARAMETER).accepts),
)
SOLVER_PARAMETERS = {"textbook": _several(TRUTH), "without": _several(Kind(TEXTS.description, TEXTS.accepts))}
METHOD = {"method": TEXT, "parameters": PARAMETERS, "sources": TEXTS, **RUN}
DRAWN = ("sensitive", "lengths", "draws", "support_ranges")
FIXED = {
    "hide": Kind("for each table, a list of lists of rules", table_of(_several(TEXTS).accepts)),
    "hide_files": Kind("for each table, a list of files", table_of(TEXTS.accepts)),
}
TABLE = KEYS["data"] | {name: _several(kind) for name, kind in PROBLEM.items()}
GRID = {
    **{"title": TEXT, "baseline": TEXT, "sensitive": _several(SIZE), "draws": COUNT, **RUN},
    "lengths": _several(COUNT),
    "support_ranges": Kind("for each table, a list of [low, high] shares", table_of(_several(RANGE).accepts)),
    **FIXED,
    "published": Kind("for each table, a list of texts", table_of(list_of(str))),
    **{name: _several(kind) for name, kind in (PROBLEM | LEARNER | dict(tables=TEXT, methods=TEXT)).items()},
}


class GridMethod(NamedTuple):
    """`how` is a solver's or a reconstruction's name, or the user's own. `options` is like RUN_DEFAULTS."""

    name: str
    how: str | Heuristic | Command
    options: Mapping[str, Any]
    parameters: Mapping[str, Any]
    source: Source | None = None
    repeats: int = 1
    """How many seeds it is run with."""
    gets_seed: bool = False
    """Whether it is a function that is given each run's seed."""


class Grid(NamedTuple):
    name: str
    settings: Mapping[str, Any]
    methods: list[GridMethod]
    learned: bool
    """Whether it holds only reconstructions, whose side effects are then counted on the learned rules."""
    keeps_one_draw: bool
    """Whether a sweep over support has the same sensitive patterns throughout."""


class Study(NamedTuple):
    path: Path
    top: Mapping[str, Any]
    tables: Mapping[str, Mapping[str, Any]]
    grids: list[Grid]


def read_study(path: Path, **overrides: Any) -> Study:
    """An override of a top-level key counts unless it is None."""
    document = read_toml(path)
    try:
        top = TOP_DEFAULTS | checked_keys(document, TOP, "the top level")
        top |= {key: value for key, value in overrides.items() if value is not None}
        top["plot_format"] = require_choice("plot_format", top["plot_format"], PLOT_FORMATS)
        if not top.get("tables") or not top.get("grids"):
            raise InputError("An experiment needs at least one [tables.NAME] and one [grids.NAME].")
        tables = {name: checked_keys(keys, TABLE, f"[tables.{name}]") for name, keys in top["tables"].items()}
        if pathless := [name for name, table in tables.items() if "path" not in table]:
            raise InputError(f"[tables.{pathless[0]}] needs a path.")
        return Study(path, top, tables, [_grid(name, top, path.parent) for name in top["grids"]])
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _grid(name: str, top: Mapping[str, Any], folder: Path) -> Grid:
    place = f"[grids.{name}]"
    if not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(f"{place}: a grid names its plot's file, so use only letters, digits, - and _.")
    given = checked_keys(top["grids"][name], GRID, place)
    listed = list(dict.fromkeys(table for key in FIXED for table in given.get(key, ())))
    grid: dict[str, Any] = {"tables": listed or list(top["tables"]), "sensitive": 1, "title": name}
    grid |= {"draws": None if listed else 1, **given}
    for table in (
        *choices(grid["tables"]),
        *listed,
        *grid.get("support_ranges", ()),
        *grid.get("published", ()),
    ):
        if table not in top["tables"]:
            raise InputError(f"{place}: there is no table {table!r}. {nearest(table, top['tables'])}")
    if listed and (drawn := given.keys() & DRAWN):
        raise InputError(f"{place}: {min(drawn)} is for drawn rules, but this grid has fixed lists.")
    defaults = {key: grid.get(key, top.get(key, default)) for key, default in RUN_DEFAULTS.items()}
    defaults["repeats"] = grid.get("repeats", top.get("repeats"))
    asked = choices(grid.get("methods", "auto"))
    variants = {method: list(_methods(method, top["methods"], defaults, folder)) for method in asked}
    methods = [method for several in variants.values() for method in several]
    names = grid["methods"] = [method.name for method in methods]
    baseline = grid.get("baseline", top.get("baseline", names[0]))
    grid["baseline"] = variants[baseline][0].name if baseline in variants else baseline
    if grid["baseline"] not in names:
        raise InputError(f"{place}: the baseline is not among its methods. {nearest(baseline, names)}")
    rebuilds = [method.how in RECONSTRUCTIONS for method in methods]
    if not any(rebuilds) and (unused := LEARNER.keys() & grid.keys()):
        raise InputError(f"{place}: {min(unused)} applies only to reconstruction.")
    # A stored file of format 1 keeps the draws that it had. It can have had no share, and no lengths.
    has_counts_only = "lengths" not in grid and all(map(COUNT.accepts, choices(grid["sensitive"])))
    draws_afresh = all(rebuilds) or (top.get("format") == 1 and has_counts_only)
    return Grid(name, grid, methods, all(rebuilds), not draws_afresh)


def _methods(
    name: str, defined: Mapping[str, Any], defaults: Mapping[str, Any], folder: Path
) -> Iterator[GridMethod]:
    """One for each combination of its parameters, named by those that vary."""
    place = f"[methods.{name}]"
    own_keys = checked_keys(defined.get(name, {}), METHOD, place)
    options = {**defaults, **own_keys}
    # The grid's `repeats` is for the methods that use a seed. A method's own always counts.
    if_seeded, in_any_case = options.pop("repeats"), own_keys.get("repeats", 1)
    how, given = options.pop("method", name), options.pop("parameters", {})
    files = list(named_files(options.pop("sources", ()), folder))
    options["scope"] = require_choice("scope", options["scope"], SCOPES)
    options["warm_start"] = require_choice("warm_start", options["warm_start"], WARM_STARTS)
    axes = {key: choices(value) for key, value in given.items()}
    if math.prod(map(len, axes.values())) > MAX_VARIANTS:
        raise InputError(f"{place}: its parameters may have at most {MAX_VARIANTS} combinations.")
    for values in product(*axes.values()):
        parameters = dict(zip(axes, values, strict=True))
        varied = [f"{key}={json.dumps(value)}" for key, value in parameters.items() if len(axes[key]) > 1]
        label = " ".join([name, *varied]).replace('"', "") if varied else name
        if own := own_method(name, how, folder, parameters, files):
            is_seeded = "seed" not in parameters and own[0].takes_seed(is_repeated=bool(if_seeded))
            repeats = (if_seeded or 1) if is_seeded else in_any_case
            yield GridMethod(label, own[0], options, parameters, own[1], repeats, is_seeded)
            continue
        if how.lower() not in (known := (*SOLVERS, *RECONSTRUCTIONS)):
            raise InputError(f"There is no method {how!r}. {nearest(how, (*known, *defined))} {OWN_FORMS}")
        if given and how.lower() in RECONSTRUCTIONS:
            raise InputError(f"{place}: a reconstruction takes no parameters. Its settings are the grid's.")
        if in_any_case > 1 and how.lower() in RECONSTRUCTIONS:
            raise InputError(f"{place}: a reconstruction is not repeated. Use more draws.")
        checked_keys(given, SOLVER_PARAMETERS, f"the parameters of {place}")
        repeats = in_any_case
        if how.lower() in RANDOMISED:
            repeats = if_seeded or DEFAULT_REPEATS.get(how.lower(), 1)
        yield GridMethod(label, how.lower(), options, parameters, repeats=repeats)
