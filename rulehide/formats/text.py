"""Files as bytes, and bytes as text."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.atomic import PathLike
from rulehide.base.errors import InputError

MAX_TABLE_BYTES = 4 * 2**30
MAX_PACKING = 200
MAX_OVERPACKED_BYTES = 2**29
"""Real tables shrink 5 to 50 times. A file packed far tighter is refused before it fills memory."""
MAX_SETTINGS_BYTES = 256 * 2**20
PIECE = 2**24
ASSUMED_CODEC = "cp1252"

_LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_MARK = "\ufeff"


@dataclass(frozen=True, eq=False)
class Text:
    """A file's text as UTF-8, with what it takes to write the same bytes again."""

    data: bytes
    codec: str = "utf-8"
    has_mark: bool = False

    def lines(self, start: int = 0) -> Iterator[re.Match[bytes]]:
        return _LINE.finditer(self.data, start)

    def line_spans(self, start: int = 0) -> tuple[Ints, Ints]:
        """Where each of `lines` starts and ends."""
        signs = np.frombuffer(self.data, dtype=np.uint8)[start:]
        is_end = signs == ord("\n")
        if b"\r" in self.data:
            is_end[:-1] |= (signs[:-1] == ord("\r")) & ~is_end[1:]
        is_end[-1:] = True
        bounds = np.append(0, np.flatnonzero(is_end) + 1) + start
        return bounds[:-1], bounds[1:]

    def line_number(self, offset: int) -> int:
        breaks = sum(self.data.count(end, 0, offset) for end in (b"\n", b"\r"))
        return 1 + breaks - self.data.count(b"\r\n", 0, offset)

    @property
    def newline(self) -> str:
        found = re.search(rb"\r\n?|\n", self.data)
        return found[0].decode() if found else "\n"

    def write(self, file: BinaryIO, pieces: Iterable[bytes | memoryview]) -> None:
        """Writes pieces of UTF-8, each of whole characters, in this text's own encoding."""
        if self.has_mark:
            file.write(_MARK.encode(self.codec))
        if self.codec == "utf-8":
            file.writelines(pieces)
        else:
            file.writelines(str(piece, "utf-8").encode(self.codec) for piece in pieces)


def read_bytes(path: PathLike, limit: int = MAX_TABLE_BYTES) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    try:
        with Path(path).open("rb") as file:
            size = Path(path).stat().st_size
            if file.peek(2).startswith(b"\x1f\x8b"):
                return _read_stream(gzip.GzipFile(fileobj=file), limit, f"{path}, unpacked,", packed=file)
            _require_within(size, limit, str(path))
            return file.read(size) if size else _read_stream(file, limit, str(path))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def decode(data: bytes, name: str, encoding: str | None = None) -> Text:
    """A byte-order mark decides. Without one it is `encoding`, or else UTF-8, or else Windows-1252."""
    is_plain = data in (b"", codecs.BOM_UTF8) or (not encoding and data.isascii())
    text = Text(data.removeprefix(codecs.BOM_UTF8)) if is_plain else _decoded(data, name, encoding)
    if b"\0" in text.data:
        raise InputError(
            f"{name}, line {text.line_number(text.data.index(0))}: this is not text. If the file is UTF-16 "
            "with no byte-order mark, give the encoding utf-16-le."
        )
    return text


def read_text(path: PathLike) -> str:
    """A small text file, such as an instance or a list of rules."""
    return decode(read_bytes(path, MAX_SETTINGS_BYTES), str(path)).data.decode()


def _decoded(data: bytes, name: str, encoding: str | None) -> Text:
    from bs4.dammit import UnicodeDammit

    allowed = [_codec(encoding)] if encoding else ["utf-8", ASSUMED_CODEC]
    # Latin-1 takes any bytes, which keeps the library from going on to guess.
    found = UnicodeDammit(data, user_encodings=[*allowed, "latin-1"])
    codec, marked = _codec(str(found.original_encoding)), found.detector.sniffed_encoding
    if codec not in ([_codec(marked)] if marked else allowed):
        raise InputError(
            f"{name} is not text in {encoding or 'utf-8 or windows-1252'}. "
            "Give its encoding, or save it as UTF-8."
        )
    return Text(found.markup if codec == "utf-8" else str(found.unicode_markup).encode(), codec, bool(marked))


def _codec(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8, utf-16 or windows-1252.") from None
    name = codecs.lookup(encoding).name
    return {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}.get(name, name)


def _read_stream(
    stream: BinaryIO | gzip.GzipFile, limit: int, name: str, packed: BinaryIO | None = None
) -> bytes:
    pieces, size = [], 0
    while piece := stream.read(PIECE):
        size += len(piece)
        _require_within(size, limit, name)
        if packed and packed.seekable() and size > packed.tell() * MAX_PACKING:
            _require_within(size, MAX_OVERPACKED_BYTES, name)
        pieces.append(piece)
    return b"".join(pieces)


def _require_within(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise InputError(f"{name} is larger than {limit // 2**20:,} MB, which is the limit for this file.")
