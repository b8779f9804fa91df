"""A problem's settings as the plain values that a user would give."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from rulehide.problem.limits import LIMIT_KEYS, ResolvedLimit


def literal(value: object) -> Any:
    """A rule becomes its text, and a fraction a float where that reads back as the same."""
    if isinstance(value, ResolvedLimit):
        keys = {key: getattr(value, key) for key in LIMIT_KEYS} | {
            key: dict(pairs)
            for key, pairs in (("where", value.conditions), ("rate_of", value.rate_conditions))
            if pairs and len(dict(pairs)) == len(pairs)
        }
        return {key: literal(item) for key, item in keys.items() if item is not None}
    if isinstance(value, Fraction):
        return float(value) if Fraction(str(float(value))) == value else value
    if isinstance(value, Mapping):
        return {literal(key): literal(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [literal(item) for item in value]
    return getattr(value, "text", value)
