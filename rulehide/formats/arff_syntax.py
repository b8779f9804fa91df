"""The words of Weka's ARFF. Cells stay text, so that 007 and 1.0 are released as they came."""

import re
from typing import NamedTuple

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[^\s,{{}}%'"][^\s,{{}}%]*|\S""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_SIGNS = frozenset(",{}'\"")
_NOT_PLAIN = re.compile(r"""[\s{}%'"]""")
_TYPES = ("numeric", "real", "integer", "string", "date")


class ArffError(ValueError):
    """The cause alone. The reader adds the file and the line."""


class Declaration(NamedTuple):
    name: str
    type_text: str
    labels: tuple[str, ...] | None
    """A nominal attribute's values."""


def read_declaration(line: str) -> Declaration:
    words = _tokens(line)
    if len(words) < 3:
        raise ArffError("an @attribute needs a name and a type")
    name, kind = unquote(words[1]).strip(), words[2].lower()
    if kind == "{" and words[-1] == "}":
        return Declaration(name, "nominal", tuple(unquote(word).strip() for word in _values(words[3:-1])))
    if kind not in _TYPES:
        raise ArffError(f"the type of {name!r} must be {{a,b}}, numeric, string or date, not {words[2]!r}")
    return Declaration(name, " ".join(words[2:]), None)


def read_row(line: str, omitted: list[str]) -> list[str]:
    """The cells, still quoted. A sparse row takes the others from `omitted`."""
    if not _NOT_PLAIN.search(line):
        cells = line.split(",")
    elif (words := _tokens(line))[0] == "{":
        cells = _sparse(words, omitted)
    else:
        cells = _values(words)
    if len(cells) != len(omitted):
        raise ArffError(f"the row has {len(cells)} cells, but the table has {len(omitted)} columns")
    return cells


def unquote(word: str) -> str:
    if not word.startswith(("'", '"')):
        return word
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), word[1:-1])


def quote(text: str) -> str:
    if text not in ("", "?") and not re.search(r"""[\s,{}%'"\\]""", text):
        return text
    escaped = re.sub(r"""['"\\%]""", r"\\\g<0>", text)
    for letter, sign in _ESCAPES.items():
        escaped = escaped.replace(sign, f"\\{letter}")
    return f"'{escaped}'"


def _tokens(line: str) -> list[str]:
    words: list[str] = _TOKEN.findall(line)
    return words[:-1] if words[-1].startswith("%") else words


def _values(words: list[str]) -> list[str]:
    values = [word for word in words if word != ","]
    if not _SIGNS.isdisjoint(values):
        raise ArffError(
            "row weights are not supported" if "{" in values else "a quote or brace is not paired"
        )
    if len(words) - len(values) not in (0, len(values) - 1):
        raise ArffError("a value is empty, or holds a space and needs quotes")
    return values


def _sparse(words: list[str], omitted: list[str]) -> list[str]:
    pairs = [word for word in words[1:-1] if word != ","]
    if words[-1] != "}" or len(pairs) % 2 or not _SIGNS.isdisjoint(pairs):
        raise ArffError("a sparse row must look like {0 a, 3 b}, with no weight")
    cells = omitted.copy()
    for index, value in zip(pairs[::2], pairs[1::2], strict=True):
        if not (index.isdecimal() and len(index) < 9 and int(index) < len(cells)):
            raise ArffError(f"{index!r} is not an attribute's index, from 0 to {len(cells) - 1}")
        cells[int(index)] = value
    return cells
