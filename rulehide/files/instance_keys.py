"""The keys of a TOML file, read, checked and laid out by the table of settings."""

import tomllib
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from rulehide.base.errors import InputError, nearest
from rulehide.base.settings import SETTINGS, TEXT, Kind
from rulehide.base.thresholds import NO_BUDGET
from rulehide.formats.text import read_text
from rulehide.problem.limits import LIMIT_KEYS

FORMAT = 2
IMPLIED_BY_FORMAT: dict[str, dict[str, str]] = {
    "1": {"max_removed": NO_BUDGET, "totals": "ask", "quantity": ""},
    "2": {},
}
"""For each format, what its files mean where they are silent and today's default differs."""

KEYS: dict[str, dict[str, Kind]] = {
    section: {setting.key: setting.kind for setting in SETTINGS if setting.section == section}
    for section in dict.fromkeys(setting.section for setting in SETTINGS)
}
KEYS["data"]["path"] = TEXT
_ARGUMENTS = {(setting.section, setting.key): setting.name for setting in SETTINGS}


def read_keys(path: Path) -> dict[str, Any]:
    """The file's settings, under the names of the arguments that they stand for."""
    document = read_toml(path)
    version = document.pop("format", FORMAT)
    if str(version) not in IMPLIED_BY_FORMAT:
        raise InputError(
            f"{path}: format is {version!r}, but this version of rulehide reads formats 1 to {FORMAT}."
        )
    values: dict[str, Any] = dict(IMPLIED_BY_FORMAT[str(version)])
    for section, keys in document.items():
        if section not in KEYS:
            raise InputError(f"{path}: unknown key {section!r}. {_advice(section, ['format', *KEYS])}")
        try:
            checked = checked_keys(keys, KEYS[section], f"[{section}]", _advice)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        values |= {_ARGUMENTS.get((section, key), key): value for key, value in checked.items()}
    return values


def instance_document(table_path: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `read_keys`."""
    document: dict[str, Any] = {"format": FORMAT, "data": {"path": table_path}}
    for setting in SETTINGS:
        if setting.name in arguments:
            document.setdefault(setting.section, {})[setting.key] = arguments[setting.name]
    return document


def checked_keys(
    section: Any, kinds: Mapping[str, Kind], place: str, advice: Callable[[str, list[str]], str] = nearest
) -> dict[str, Any]:
    """One section of a TOML file, if every key is known and has a value of its kind."""
    if not isinstance(section, dict):
        raise InputError(f"{place} must be a section of keys, not {section!r:.80}.")
    for key, value in section.items():
        if key not in kinds:
            raise InputError(f"unknown key {key!r} in {place}. {advice(key, list(kinds))}")
        if not kinds[key].accepts(value):
            raise InputError(f"{key} in {place} must be {kinds[key].description}, not {value!r:.80}.")
    return {
        key: [value] if kinds[key].is_list and not isinstance(value, list) else value
        for key, value in section.items()
    }


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text if "\n" in text else text.replace("\r", "\n"))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        advice = ""
        if "\\" in str(error) or "hex value" in str(error):
            advice = " Put a Windows path in single quotes."
        elif any(quote in text for quote in "\u201c\u201d\u2018\u2019"):
            advice = " Use straight quotes, not curly ones."
        elif "\u00a0" in text:
            advice = " The file has no-break spaces: replace them with ordinary ones."
        raise InputError(f"{path} is not valid TOML: {error}.{advice}") from None


def _advice(key: str, known_here: list[str]) -> str:
    homes = {name: section for section in reversed(KEYS) for name in KEYS[section]}
    if key in LIMIT_KEYS and key not in homes:
        return "It belongs in a limit, headed [[hiding.limits]]."
    if key in homes:
        return f"It belongs in [{homes[key]}]."
    for (section, name), argument in _ARGUMENTS.items():
        if key == argument:
            return f"Did you mean {name!r} in [{section}]?"
    close = get_close_matches(key.lower(), [*known_here, *homes], n=1)
    if close and close[0] not in known_here:
        return f"Did you mean {close[0]!r} in [{homes[close[0]]}]?"
    return nearest(key, known_here)
