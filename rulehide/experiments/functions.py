"""A method that is a Python function: loading it, calling it, and saying where it failed.

The process that times a function imports this module, so it imports nothing slow.
"""

from __future__ import annotations

import operator
import pickle
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from rulehide.base.errors import InputError
from rulehide.data.encoding import listed
from rulehide.data.layouts.baskets import are_baskets
from rulehide.data.python_forms import as_sheet
from rulehide.data.sheet import Sheet, cell_text
from rulehide.files.instance import read_instance
from rulehide.problem.problem import Problem

Heuristic = Callable[[Problem], Any]
"""Returns the numbers of the rows to remove, the `removed_items`, edited data, or None."""


class Baskets(list[list[str]]):
    """The items of each transaction of a release."""


Answer = list[int] | list[dict[str, Any]] | Baskets | Sheet
"""Row numbers, `removed_items`, or a whole release."""


@dataclass(frozen=True)
class NamedFunction:
    """`module:function` or `file.py:function`. A file travels as its `source`, so it needs no shared disk."""

    where: str
    name: str
    source: bytes | None
    folder: Path
    parameters: Mapping[str, Any] = field(default_factory=dict)
    seed_argument: Literal["required", "optional"] | None = None

    def load(self) -> Any:
        with _importing_from(self.folder):
            if self.source is None:
                return getattr(import_module(self.where), self.name)
            name = f"_heuristic_{Path(self.where).stem}"
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = self.where
            exec(compile(self.source, self.where, "exec"), vars(module))
            return getattr(module, self.name)

    def takes_seed(self, is_repeated: bool) -> bool:
        """A function that is run only once keeps its own default seed."""
        return self.seed_argument == "required" or (is_repeated and self.seed_argument == "optional")

    def __call__(self, problem: Problem) -> Any:
        function = self.load()
        with _importing_from(self.folder):
            answer = function(problem, **self.parameters)
            return list(answer) if isinstance(answer, Iterator) else answer


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """The folder comes first, as a script's does, even if another method has a module of the same name."""
    for path in (*folder.glob("[!_]*.py"), *folder.glob("*/__init__.py")):
        name = path.stem if path.parent == folder else path.parent.name
        file = getattr(sys.modules.get(name), "__file__", None)
        if is_local(file) and Path(str(file)).resolve() != path.resolve():
            for stale in [module for module in sys.modules if module.partition(".")[0] == name]:
                del sys.modules[stale]
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        if str(folder) in sys.path:
            sys.path.remove(str(folder))


def is_local(file: str | None) -> bool:
    """Whether it is the user's own: no part of Python, of an installed package or of rulehide."""
    if not file or file.startswith("<frozen") or {"site-packages", "dist-packages"} & set(Path(file).parts):
        return False
    homes = Path(sysconfig.get_path("stdlib")), Path(__file__).parent.parent
    return not any(map(Path(file).is_relative_to, homes))


def describe(error: BaseException) -> str:
    """The error, after the last place in the user's own code that it passed through."""
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        # Cloudpickle may drop a function's file name, but keeps its module's.
        if is_local(file := frame.f_globals.get("__file__") or frame.f_code.co_filename):
            name = f"{frame.f_code.co_name}()" if file.startswith("<") else Path(file).name
            place = f"{name}, line {line}: "
    return place + (str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")


def answer_of(function: Heuristic, problem: Problem) -> Answer | None:
    if (answer := function(problem)) is None:
        return None
    if hasattr(answer, "columns"):
        return as_sheet(answer, problem.table.encoding).detached()
    if isinstance(answer, Mapping) and problem.remove == "items":
        answer = [{"row": row, "items": items} for row, items in answer.items()]
    rows: list[Any] = list(answer)
    if rows and isinstance(rows[0], Mapping):
        return [{"row": operator.index(edit["row"]), "items": _texts(edit["items"])} for edit in rows]
    if not problem.table.is_table and are_baskets(rows):
        return Baskets(map(_texts, rows))
    if any(isinstance(row, bool) for row in rows):
        raise TypeError("a method must return row numbers or a table, not a mask")
    return [operator.index(row) for row in rows]


def _texts(items: Any) -> list[str]:
    return sorted(filter(None, map(cell_text, listed(items))))


def call(request: str, out: str) -> None:
    """The whole of the process in which `bench` times a function."""
    try:
        with Path(request).open("rb") as file:
            sys.path[:], instance, data_dir = pickle.load(file)  # the function may need the caller's path
            function = pickle.load(file)
        Path(out).write_bytes(pickle.dumps(answer_of(function, read_instance(instance, data_dir=data_dir))))
    except (Exception, SystemExit) as error:
        sys.exit(" ".join(describe(error).split())[:500])
