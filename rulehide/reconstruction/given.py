"""Rules that the user brings, in a file or a list."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from rulehide.base.errors import InputError, nearest
from rulehide.data.patterns import Pattern
from rulehide.data.table import Table
from rulehide.files.rule_files import read_rule_texts
from rulehide.formats.text import read_text
from rulehide.notation.arguments import listed_rules
from rulehide.notation.rule_text import resolve_rule
from rulehide.problem.problem import RuleLike
from rulehide.reconstruction.class_rule import ClassRule
from rulehide.reconstruction.rule_list import RuleList

_DEFAULT_RULE = re.compile(r"\s*[-=]>\s+(?P<then>.*?\S)(?:\s+\((?:[\d.E]+/[\d.E]+|support [^()]*)\))?\s*")
_OTHER_DEFAULT_RULE = re.compile(r"(?i:if true then)\s+(.*)|(?:\[\d+\]\s*)?\{\s*\}\s*=>\s*\{(.*?)\}.*")
"""As CN2 and arules print it."""
_BARE_CONDITIONS = re.compile(r"(?![#%=]|.*[-=]>).*=.*")


def given_rules(table: Table, source: str | os.PathLike[str] | Iterable[RuleLike]) -> RuleList:
    """A rule with no conditions, such as JRip's ` => play=yes (9.0/0.0)`, is the default rule."""
    if not isinstance(source, str | os.PathLike):
        default = [f"-> {source.default}"] if isinstance(source, RuleList) and source.default else []
        return _resolved(table, [*listed_rules(source), *default], "the given rules")
    path = Path(source)
    if not path.is_file():
        raise InputError(f"The rules must be ripper, general or a file, and there is no file {path}.")
    return _resolved(table, [*read_rule_texts(path), *_default_rules(read_text(path))], str(path))


def _default_rules(text: str) -> list[str]:
    """The default rules in a file, which `read_rule_texts` skips."""
    if re.match(r'\s*\{\s*"\w+"\s*:', text):
        default = json.loads(text).get("default")
        return [f"-> {default.get('then')}"] if isinstance(default, dict) else []
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    others = [f"-> {match[1] or match[2]}" for match in map(_OTHER_DEFAULT_RULE.fullmatch, lines) if match]
    # After conditions with no arrow, a line that starts with one is the rest of a wrapped rule.
    return others + [
        line
        for previous, line in zip(["", *lines], lines, strict=False)
        if _DEFAULT_RULE.fullmatch(line) and not _BARE_CONDITIONS.fullmatch(previous)
    ]


def _resolved(table: Table, rules: Iterable[str | Pattern], source: str) -> RuleList:
    coded, defaults = [], set()
    try:
        for rule in rules:
            if default := _DEFAULT_RULE.fullmatch(str(rule)):
                defaults.add(_label(default["then"], table))
            else:
                coded.append(ClassRule.of(table, resolve_rule(rule, table)))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    if len(defaults) > 1:
        raise InputError(f"{source}: there are default rules for several classes. Give one rule list.")
    return RuleList(table, tuple(dict.fromkeys(coded)), min(defaults, default=None), source)


def _label(text: str, table: Table) -> int:
    for label, value in enumerate(table.classes.values):
        if text in (value, f"{table.classes.name}={value}", f"{table.classes.name} = {value}"):
            return label
    raise InputError(f"The default rule's {text!r} is no class. {nearest(text, table.classes.values)}")
