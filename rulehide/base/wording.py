"""Messages are worded for the command line. This words them for a caller in Python."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from rulehide.base.errors import InputError
from rulehide.base.settings import SETTINGS, TRUTH
from rulehide.base.thresholds import NO_BUDGET

_CALL_ARGUMENTS = ("data_dir", "max_cost", "time_limit", "uses")
_SWITCHES = {
    "advice",
    "hide_most",
    "keep_class_order",
    "reduced",
    "release_bins",
    *(setting.name for setting in SETTINGS if setting.kind is TRUTH),
}
_ARGUMENTS = {
    **{f"--{name.replace('_', '-')}": name for name in (*_CALL_ARGUMENTS, *_SWITCHES)},
    **{f"--no-{name.replace('_', '-')}": name for name in _SWITCHES},
    **{setting.flag: setting.name for setting in SETTINGS},
}
_CHOICES = {setting.flag: setting.metavar.split("|") for setting in SETTINGS if "|" in setting.metavar}
_CHOICES |= {"--max-removed": [NO_BUDGET], "--id": ["A1"]}
_WORDS = re.compile(
    r"""(?<![^\s(])(?:'[^'\n]*'|"[^"\n]*"  # What is quoted is the user's own text.
    |rulehide\ (?P<command>solve|frontier|mine)\b
    |(?P<flag>--[a-z][a-z-]*)(?![\w=])
     (?P<after>\ (?:(?P<number>\d+(?:\.\d+)?%?)|(?P<word>[a-z][a-z-]*|A\d+)))?)""",
    re.VERBOSE,
)
_in_command = Event()


def for_python(message: str) -> str:
    """`--max-drift 5%` becomes `max_drift="5%"`, and `--no-header` becomes `header=False`."""
    return _WORDS.sub(_separated, message)


@contextmanager
def errors_for_python() -> Iterator[None]:
    """Decorates each public function."""
    try:
        yield
    except InputError as error:
        if type(error) is InputError and not _in_command.is_set():
            error.args = (for_python(str(error)),)
        raise


@contextmanager
def errors_for_command() -> Iterator[None]:
    """The commands call the public functions too, and their errors keep the flags."""
    _in_command.set()
    try:
        yield
    finally:
        _in_command.clear()


def _separated(match: re.Match[str]) -> str:
    """Flags in a row become a list of arguments."""
    text = _reworded(match)
    is_argument = re.fullmatch(r"\w+=\S+", text)
    return f"{text}," if is_argument and match.string.startswith(" --", match.end()) else text


def _reworded(match: re.Match[str]) -> str:
    flag, number, after = match["flag"], match["number"], match["after"] or ""
    if match["command"]:
        return f"rulehide.{match['command']}()"
    if (name := _ARGUMENTS.get(flag)) is None:
        return match[0]
    if name in _SWITCHES:
        return f"{name}={not flag.startswith('--no-')}{after}"
    if number and not number.endswith("%"):
        return f"{name}={number}"
    if number or match["word"] in _CHOICES.get(flag, ()):
        return f'{name}="{after.strip()}"'
    return f"`{name}`{after}"
