"""Writes a file completely or not at all, and never over an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rulehide.base.errors import InputError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuses, before any long work, an output that could not or must not be written."""
    with _named_errors(path):
        target = Path(os.path.realpath(path))
        if target.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: the folder {Path(path).parent} does not exist.")
        if Path(path).exists() and not Path(path).is_file():
            raise InputError(f"Cannot write {path}: it is not an ordinary file.")
        if any(_same_file(target, Path(source)) for source in inputs):
            raise InputError(f"Cannot write {path}: it would replace an input. Choose another name.")
        if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise InputError(f"Cannot write {path}: permission denied.")


@contextmanager
def atomic_path(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yields a temporary path with the same extension, which becomes `path` if the block succeeds."""
    check_writable(path, inputs)
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".rulehide-{secrets.token_hex(6)}{Path(path).suffix}")
    with _named_errors(path):
        try:
            if target.exists():
                # A private file stays private, also while it is being written.
                temporary.touch(mode=target.stat().st_mode & 0o777)
            yield temporary
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def write_bytes(path: PathLike, data: bytes) -> Path:
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)
    return Path(path)


@contextmanager
def _named_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _same_file(target: Path, source: Path) -> bool:
    return target == source.resolve() or (target.exists() and source.exists() and target.samefile(source))
