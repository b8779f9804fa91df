"""What can be named as a method: a solver of ours, a researcher's Python function, or a command."""

import hashlib
import inspect
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rulehide.base.choices import BACKENDS, SOLVERS
from rulehide.base.errors import InputError, nearest
from rulehide.base.extras import import_extra
from rulehide.experiments.exchange import FILES, OUTPUTS, PLACEHOLDER, Command
from rulehide.experiments.functions import Heuristic, NamedFunction, describe
from rulehide.experiments.sources import (
    Source,
    command_files,
    module_files,
    named_files,
    pickled_files,
    read_source,
)

Methods = str | Iterable[str | Heuristic] | Mapping[str, str | Heuristic]
Own = tuple[NamedFunction | Command, Source]

FUNCTION_NAME = re.compile(r"(.+\.py|[\w.]+):\w+")
OWN_FORMS = "Your own is written file.py:function, module:function, or 'COMMAND {problem} {out}'."
SOLVER_FLAGS = {
    **{name: ("--solver", name) for name in SOLVERS},
    **{f"textbook-{name}": ("--textbook", "--solver", name, "--warm-start", "none") for name in BACKENDS},
}


class Contender(NamedTuple):
    """A method in a benchmark: the user's `own` with its source, or else the flags of `solve`."""

    name: str
    definition: str
    own: Heuristic | Command | None = None
    source: Source | None = None
    flags: tuple[str, ...] = ()


def read_methods(given: Methods, sources: Iterable[str] = ()) -> list[Contender]:
    if isinstance(given, Mapping):
        named = list(given.items())
    else:
        named = [_named(method) for method in ([given] if isinstance(given, str) else given)]
    if not (names := [name for name, _ in named]):
        raise InputError("Give at least one method.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two methods are called {repeated[0]!r}. Give each its own name.")
    files = list(named_files(sources, Path()))
    return [_contender(name, definition, files) for name, definition in named]


def _named(method: str | Heuristic) -> tuple[str, str | Heuristic]:
    if not isinstance(method, str):
        return getattr(method, "__name__", type(method).__name__), method
    match = re.fullmatch(r"((?:(?!\s-)[^=])+)=(.*)", method, re.DOTALL)
    return (match[1].strip(), match[2].strip()) if match else (method.strip(), method.strip())


def _contender(name: str, definition: str | Heuristic, files: list[Path]) -> Contender:
    if callable(definition):
        described = getattr(definition, "__qualname__", type(definition).__name__)
        return Contender(name, described, definition, _source_of_object(definition, described, files))
    if own := own_method(name, str(definition), Path(), {}, files):
        return Contender(name, definition, *own)
    solver, *flags = _words(name, str(definition))
    if solver.lower() not in SOLVER_FLAGS:
        raise InputError(f"There is no method {solver!r}. {nearest(solver, SOLVER_FLAGS)} {OWN_FORMS}")
    return Contender(name, definition, flags=(*SOLVER_FLAGS[solver.lower()], *flags))


def own_method(
    name: str, definition: str, folder: Path, parameters: Mapping[str, Any], files: list[Path]
) -> Own | None:
    """None if it is neither a command nor a function's name. `files` are more of its source."""
    folder, facts = folder.resolve(), {"definition": definition, "parameters": parameters}
    if FILES.keys() & PLACEHOLDER.findall(definition):
        command = Command(tuple(_words(name, definition)), folder, parameters)
        files = [*command_files(_program(name, command), command.words, folder), *files]
        return command, read_source(facts, files, folder, {})
    if not FUNCTION_NAME.fullmatch(definition):
        return None
    function = _function(definition, folder, parameters)
    if function.source is None:
        files = [*_file_of(sys.modules[function.where]), *module_files(function.where, folder), *files]
    else:
        files = [Path(function.where), *files]
    return function, read_source(facts, files, function.folder, {})


def _words(name: str, definition: str) -> list[str]:
    try:
        return shlex.split(definition) or [""]
    except ValueError as error:
        raise InputError(f"Method {name!r}: {error}.") from None


def _program(name: str, command: Command) -> Path:
    """The file that the command starts, once its words have been checked."""
    if not command.placeholders & OUTPUTS.keys():
        raise InputError(f"Method {name!r} needs {{out}} for row numbers, {{released}} or {{released_fimi}}.")
    for parameter in command.parameters:
        if parameter in FILES:
            raise InputError(
                f"Method {name!r}: {{{parameter}}} is a file, so no parameter may have that name."
            )
        if parameter not in command.placeholders:
            raise InputError(f"Method {name!r} has a parameter {parameter}, but no word {{{parameter}}}.")
    word = command.words[0]
    if (program := shutil.which(command.folder / word if os.sep in word else word)) is None:
        advice = f" For the file here, write ./{word}." * (
            os.sep not in word and (command.folder / word).exists()
        )
        raise InputError(f"Method {name!r}: {word!r} is not a program that can be run.{advice}")
    return Path(program)


def _function(text: str, folder: Path, parameters: Mapping[str, Any]) -> NamedFunction:
    where, _, name = text.rpartition(":")
    try:
        if where.endswith(".py"):
            path = (folder / where).resolve()
            found = NamedFunction(str(path), name, path.read_bytes(), path.parent, parameters)
        else:
            found = NamedFunction(where, name, None, folder, parameters)
        if not callable(function := found.load()):
            raise TypeError(f"{name} is not a function")
        with suppress(ValueError):  # Some compiled functions have no signature.
            if seed := inspect.signature(function).parameters.get("seed"):
                found = replace(found, seed_argument="required" if seed.default is seed.empty else "optional")
        if parameters:
            given = {"seed": 0, **parameters} if found.seed_argument else parameters
            inspect.signature(function).bind(None, **given)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load {text}: {describe(error)}") from error
    return found


def pickled(function: object) -> bytes:
    cloudpickle = import_extra("cloudpickle", "bench", "Running a Python function")
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:
        raise InputError(f"{function!r} cannot be sent to another process: {error}") from error


def _source_of_object(function: Heuristic, described: str, files: list[Path]) -> Source:
    sent = pickled(function)
    # A function of an importable module is pickled by its name alone, and any other with its code and data.
    facts, texts = {"definition": described, "pickle": hashlib.sha256(sent).hexdigest()}, {}
    while isinstance(function, partial):
        function = function.func
    if not (own := _file_of(inspect.getmodule(function))):
        with suppress(OSError, TypeError):
            texts["function.py"] = inspect.getsource(function).encode()
    return read_source(facts, [*own, *pickled_files(sent), *files], Path.cwd(), texts)


def _file_of(module: object) -> list[Path]:
    """A method's own file counts even where it is installed."""
    file = getattr(module, "__file__", None)
    return [Path(file)] if file and Path(file).is_file() else []
