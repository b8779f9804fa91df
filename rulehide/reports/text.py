"""Numbers and users' text, as every report prints them."""

import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal, localcontext
from fractions import Fraction

MOST_DIGITS = 60
# Control characters, and the marks that reorder text, would let a value rewrite the screen.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: object) -> str:
    """One line, in which a line break or a terminal escape shows as its Python escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], str(text))


def number(value: Fraction | float) -> str:
    return f"{int(value):,}" if value % 1 == 0 else f"{float(value):,}"


def percent(part: int, whole: int) -> str:
    """Rounded down to three digits, so that a share under a threshold never reads as on it."""
    if whole == 0:
        return "-"
    digits = 1
    while 0 < 100 * part * 10**digits < 100 * whole:
        digits += 1
    rounded = 100 * part * 10**digits // whole / 10**digits
    return f"{rounded:.{digits}f}".rstrip("0").rstrip(".") + "%"


def exact_percent(share: Fraction | int) -> str:
    """A threshold, with all the digits that the user gave."""
    with localcontext(prec=MOST_DIGITS):
        exact = Decimal(100 * share.numerator) / share.denominator
    # A share such as 1/3 has no last digit.
    return f"{exact:f}%" if Fraction(exact) == 100 * share else f"{number(share * 100)}%"


def round_share(share: float, *, up: bool, digits: int = 2) -> Fraction:
    """A few digits, for a flag that the user is to type."""
    return Fraction(Context(digits, ROUND_CEILING if up else ROUND_FLOOR).create_decimal(repr(share)))


def lift_text(lift: float | None) -> str:
    return "-" if lift is None else f"{lift:.2f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
