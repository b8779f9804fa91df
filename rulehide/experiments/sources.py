"""The files that make up a user's method. The artefact keeps them, and a change to one repeats its runs."""

import ast
import fnmatch
import hashlib
import os
import pickletools
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from rulehide.base.errors import InputError
from rulehide.experiments.functions import is_local

MAX_KEPT_BYTES = 50_000_000
CLASS_PATH_FLAGS = ("-cp", "-classpath", "--class-path")


class Source(NamedTuple):
    listing: Mapping[str, Any]
    """The method's definition, and the SHA-256 of its files by their names below a common folder."""
    kept: Mapping[str, bytes]
    """The same files, but for large ones and the system's programs."""
    sums: Mapping[Path, str]

    def changed(self) -> list[Path]:
        return [path for path, was in self.sums.items() if path.is_file() and file_sha256(path) != was]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_source(
    facts: Mapping[str, Any], files: Iterable[Path], folder: Path, texts: Mapping[str, bytes]
) -> Source:
    """With the local modules that the files import. `texts` are source with no file, as in a notebook."""
    system = {*map(Path, os.defpath.split(os.pathsep)), Path(sys.executable).parent}
    try:
        sums = {path: file_sha256(path) for path in _with_imports(files, folder)}
        own = [path for path in sums if path.parent not in system]
        root = os.path.commonpath([path.parent for path in own]) if own else ""
        names = {path: path.relative_to(root).as_posix() if path in own else path.name for path in sums}
        kept = {names[path]: path.read_bytes() for path in own if path.stat().st_size <= MAX_KEPT_BYTES}
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}, a part of a method: {error.strerror}.") from error
    listing = {
        **facts,
        "kept": {name: hashlib.sha256(b).hexdigest() for name, b in {**kept, **texts}.items()},
    }
    listing["not_kept"] = {names[path]: sums[path] for path in sums if names[path] not in kept}
    return Source(listing, {**kept, **texts}, sums)


def named_files(patterns: Iterable[str], folder: Path) -> Iterator[Path]:
    """Each pattern names files or whole folders, and may have wildcards."""
    for pattern in patterns:
        path = (folder / pattern).absolute()
        found = (
            [path] if path.exists() else sorted(Path(path.anchor).glob(str(path.relative_to(path.anchor))))
        )
        if not found:
            raise InputError(f"There is no source file {folder / pattern}.")
        for match in found:
            yield from _files_below(match, "*") if match.is_dir() else [match]


def _files_below(folder: Path, pattern: str) -> Iterator[Path]:
    """Without hidden folders, caches and artefacts, which hold copies of the source."""
    for place, folders, files in os.walk(folder):
        if Path(place, "evidence", "README.txt").exists():
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__")))
        yield from (Path(place, name) for name in sorted(fnmatch.filter(files, pattern)))


def command_files(program: Path, words: Sequence[str], folder: Path) -> Iterator[Path]:
    """The program, the files that its words name, and what `python -m` or Java's class path would run."""
    yield program
    for flag, word in pairwise(words):
        for piece in dict.fromkeys([word, *re.split("[=:]", word)]):
            if os.access(folder / piece, os.R_OK) and (folder / piece).is_file():
                yield folder / piece
        if flag == "-m" and program.name.startswith("python"):
            yield from module_files(f"{word}.__main__", folder)
    if program.name == "java" and "-jar" not in words:
        paths = [word for flag, word in pairwise(words) if flag in CLASS_PATH_FLAGS]
        for entry in (paths[-1] if paths else os.environ.get("CLASSPATH", ".")).split(os.pathsep):
            place = folder / entry
            yield from (
                sorted(place.parent.glob("*.jar")) if place.name == "*" else _files_below(place, "*.class")
            )


def pickled_files(pickled: bytes) -> Iterator[Path]:
    """A pickle names the modules that it refers to, and those that its code imports."""
    words = {word for _, word, _ in pickletools.genops(pickled) if isinstance(word, str)}
    for word in sorted(words - {"__main__"}):
        if all(map(str.isidentifier, word.split("."))):
            yield from module_files(word, None)


def module_files(name: str, folder: Path | None, relative: bool = False) -> Iterator[Path]:
    """The local files that importing this name would run, looking in `folder` first. Nothing is imported."""
    top, *rest = name.split(".")
    spec = PathFinder.find_spec(top, [str(folder)]) if folder else None
    if not relative and not (spec and spec.has_location):
        with suppress(ImportError, ValueError):
            # A folder with no __init__.py gives way to a real module anywhere on the path.
            if (elsewhere := find_spec(top)) and (spec is None or elsewhere.origin):
                spec = elsewhere
    for part in [*rest, ""]:
        if spec is None:
            return
        if spec.has_location and is_local(str(spec.origin)):
            yield Path(str(spec.origin))
        spec = PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))


def _with_imports(files: Iterable[Path], folder: Path) -> list[Path]:
    """Imports are looked for beside the script, and in the folder where the method runs."""
    queue = [(path, home) for path in files for home in (path.absolute().parent, folder)]
    seen = set()
    invalidate_caches()
    for path, home in queue:
        if (path, home) not in seen:
            seen.add((path, home))
            queue += [(imported, home) for imported in _imported_files(path, home)]
    return list(dict.fromkeys(Path(os.path.normpath(path.absolute())) for path, _ in queue))


def _imported_files(path: Path, folder: Path) -> Iterator[Path]:
    """Wherever in the file the import stands, since a function may import only when it is called."""
    with path.open("rb") as file:
        if path.suffix != ".py" and not re.match(rb"#!.*python", file.readline(200)):
            return
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return  # It is for another Python, or its run will say what is wrong.
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                for alias in names:
                    yield from module_files(alias.name, folder)
            case ast.ImportFrom(module=module, names=names, level=level) if level < len(path.parents):
                for alias in names:
                    name = ".".join(filter(None, (module, alias.name)))
                    yield from module_files(name, path.parents[level - 1] if level else folder, level > 0)
            case ast.Call(func=called, args=[ast.Constant(value=str(name)), *_]):
                if ast.unparse(called).endswith(("import_module", "__import__")):
                    yield from module_files(name, folder)
