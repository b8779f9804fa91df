"""Reads a certificate file. Only its shape is checked here; nothing in it is believed yet."""

import json
import lzma
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from rulehide.base.errors import InputError
from rulehide.data.data import Data
from rulehide.data.patterns import CodedPattern
from rulehide.problem.problem import Problem

FORMAT = "rulehide-certificate"
VERSION = 4
MAX_BYTES = 64 * 2**20
MAX_NUMBER = 2**63
"""Every number in a file is a signed integer of 64 bits."""


class Rejected(Exception):
    """The certificate is well formed, but is no proof for this problem."""


class OtherProblem(Rejected):
    """The certificate has the hash of another problem."""


class Atom(NamedTuple):
    """A statement about the release, which is true or false. models/certificates.md defines each `kind`."""

    kind: str
    rule: CodedPattern = CodedPattern(())
    number: int = 0
    """The row whose equals an "equal" atom counts. Old versions also keep a count or a threshold here."""
    factors: tuple[int, ...] = ()
    """The factors of P, N, T and m in an inequality, and its least sum."""
    rows: tuple[int, ...] = ()
    """The transactions that a "losing" atom counts among."""


class Step(NamedTuple):
    """A clause, and why it holds. Literal n is the n-th atom and -n its negation; steps count from 0."""

    kind: str
    clause: list[int]
    premises: list[int]
    multipliers: list[int]
    scale: int = 1
    """A "cost" step's multipliers are over this denominator."""

    @property
    def at_least(self) -> int:
        """How many of the clause's literals the step shows to be true."""
        return len(self.clause) - 1 if self.kind == "clique" else 1


@dataclass(frozen=True)
class Certificate:
    bound: Fraction | None
    """No sanitization costs less. None says that there is no sanitization."""
    atoms: list[Atom]
    steps: list[Step]
    version: int = VERSION
    budget: int | None = None
    """If it is given, the proof covers only the sanitizations that remove at most so much."""


def read_certificate(path: Path, problem: Problem) -> Certificate:
    try:
        return _certificate(json.loads(_unpacked(path)), problem)
    except OSError as error:
        raise InputError(f"Cannot read the certificate {path}: {error.strerror}.") from None
    except (lzma.LZMAError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a usable certificate: {error}.") from None


def _unpacked(path: Path) -> bytes:
    """The file's text, within limits that keep a hostile file from filling the memory."""
    with path.open("rb") as file:
        packed = file.read(MAX_BYTES)
    unpacker = lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=2 * MAX_BYTES)
    text = unpacker.decompress(packed, MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES // 2**20} MiB")
    if not unpacker.eof or unpacker.unused_data:
        raise ValueError("it is cut short, or has something after its end")
    return text


def _certificate(document: Any, problem: Problem) -> Certificate:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'its "format" is not "{FORMAT}"')
    if not _within([document.get("version")], 1, VERSION + 1):
        raise ValueError(f"this rulehide reads only versions 1 to {VERSION} of the format")
    match document:
        case {"instance_sha256": str(digest), "bound": bound, "atoms": list(atoms), "steps": list(steps)}:
            if digest != problem.sha256:
                raise OtherProblem(
                    "The certificate was made for another table or problem: the hashes differ."
                )
            version = document["version"]
            if version < 3 and problem.patterns != "general-rules":
                raise ValueError(f"version {version} of the format covers only general rules")
            return Certificate(
                _bound(bound),
                [_atom(atom, at, problem, version) for at, atom in enumerate(atoms, start=1)],
                [_step(step, at, len(atoms)) for at, step in enumerate(steps)],
                version,
                _budget(document.get("budget"), problem),
            )
    raise ValueError('it needs "instance_sha256", "bound", "atoms" and "steps"')


def _budget(budget: Any, problem: Problem) -> int | None:
    """The file's budget, or None if it is no tighter than the problem's."""
    if budget is not None and not _within([budget], 0):
        raise ValueError('its "budget" is not a whole number')
    return budget if budget is not None and budget < problem.budget else None


def _bound(bound: Any) -> Fraction | None:
    match bound:
        case None:
            return None
        case [int(numerator), int(denominator)] if numerator >= 0 and denominator > 0:
            return Fraction(numerator, denominator)
    raise ValueError('its "bound" is neither null nor a numerator and a denominator')


def _atom(atom: Any, at: int, problem: Problem, version: int) -> Atom:
    table = problem.table
    if version < 3:
        return _old_atom(atom, at, problem, version)
    match atom, problem.remove:
        case ["present" | "disclosed" as kind, list(body), list(head)], _:
            return Atom(kind, _pattern(body, head, at, table))
        case ["linear", list(body), list(head), factors], _:
            return Atom("linear", _pattern(body, head, at, table), 0, _factors(factors, at))
        case ["equal", row, factors], "rows" if _are_rows([row], table):
            return Atom("equal", CodedPattern(()), row, _factors(factors, at))
        case ["losing", list(rows), list(items), factors], "items" if _are_rows(rows, table):
            return Atom("losing", _pattern(items, [], at, table), 0, _factors(factors, at), tuple(rows))
    raise ValueError(f"atom {at} is malformed")


def _old_atom(atom: Any, at: int, problem: Problem, version: int) -> Atom:
    """Versions 1 and 2 write a rule as its conditions and its class."""
    table = problem.table

    def rule(conditions: list[Any], label: str) -> CodedPattern:
        return _pattern(conditions, [[table.used_columns[-1].name, label]], at, table)

    match atom:
        case ["admissible"]:
            return Atom("admissible")
        case ["frequent" | "confident" | "general" as kind, [_, *_] as conditions, str(label)]:
            return Atom("present" if kind == "general" else kind, rule(conditions, label))
        case ["exposed" | "count" as kind, list(conditions), str(label), number] if _within([number], 0):
            return Atom(kind, rule(conditions, label), number)
        case ["linear", list(conditions), str(label), factors] if version > 1:
            return Atom("linear", rule(conditions, label), 0, _factors(factors, at))
        case ["linear", row, str(label), factors] if version > 1 and _are_rows([row], table):
            return Atom("equal", rule([], label), row, _factors(factors, at))
    raise ValueError(f"atom {at} is malformed")


def _pattern(body: list[Any], head: list[Any], at: int, table: Data) -> CodedPattern:
    if not all(isinstance(pair, list) and list(map(type, pair)) == [str, str] for pair in body + head):
        raise ValueError(f"atom {at} has a malformed item")
    try:
        return CodedPattern(*(tuple(sorted({table.item(*pair) for pair in side})) for side in (body, head)))
    except KeyError:
        raise Rejected(f"Atom {at} names a column, value or item that the data does not have.") from None


def _factors(factors: Any, at: int) -> tuple[int, ...]:
    if not isinstance(factors, list) or len(factors) != 5:
        raise ValueError(f"atom {at} is malformed")
    if not _within(factors, -MAX_NUMBER):
        raise ValueError(f"atom {at} has a factor that is not a whole number of 64 bits")
    return tuple(factors)


def _are_rows(rows: list[Any], table: Data) -> bool:
    """Whether these are the numbers of different rows of D."""
    if not _within(rows, 1) or len(set(rows)) < len(rows):
        return False
    return bool((table.row_numbers.take(table.row_numbers.searchsorted(rows), mode="clip") == rows).all())


def _step(step: Any, at: int, atoms: int) -> Step:
    match step:
        case ["given", list(clause)]:
            read = Step("given", clause, [], [])
        case ["rows" | "priced" as kind, list(clause), list(multipliers)] if len(multipliers) == len(clause):
            read = Step(kind, clause, [], multipliers)
        case ["chain" | "clique" as kind, list(clause), list(premises)]:
            read = Step(kind, clause, premises, [])
        case ["cost", list(clause), list(premises), list(factors), scale] if len(factors) == len(premises):
            read = Step("cost", clause, premises, factors, scale)
        case _:
            raise ValueError(f"step {at} is malformed")
    if not _within(read.clause, -atoms, atoms + 1) or 0 in read.clause:
        raise ValueError(f"step {at} names an atom that does not exist")
    if not _within(read.premises, 0, at):
        raise ValueError(f"step {at} rests on something that is not an earlier step")
    if not _within([*read.multipliers, read.scale], 1):
        raise ValueError(f"step {at} has a multiplier that is not a whole number from 1 to 2^63 - 1")
    return read


def _within(numbers: list[Any], start: int, stop: int = MAX_NUMBER) -> bool:
    """Whether all are integers from `start` to `stop` - 1. A bool, which is a kind of int, is refused."""
    return all(type(number) is int and start <= number < stop for number in numbers)
