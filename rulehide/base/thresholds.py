"""Exact numbers: counts, shares and weights as users write them, and the support threshold."""

import math
import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import NamedTuple

from rulehide.base.errors import InputError

Number = int | float | str | Fraction | Decimal
"""As a user may write it. A float is read as its shortest decimal; text may end in a percent sign."""

Amount = int | Fraction
"""An `int` is a count of rows, and a `Fraction` is a share of them."""

NO_BUDGET = "all"
MAX_EXPONENT = 30
MAX_DIGITS = 200
MAX_CROWD = 10_000


@dataclass(frozen=True)
class Threshold:
    """The least support that counts: a fixed count, or a share of the table that is mined."""

    amount: Amount

    @property
    def is_share(self) -> bool:
        return isinstance(self.amount, Fraction)

    def __str__(self) -> str:
        """It tells the count 1 from the share 1, which compare as equal. Hashes depend on it."""
        return f"{'share' if self.is_share else 'count'} {self.amount}"

    def at(self, rows: int) -> int:
        return max(1, math.ceil(self.amount * rows)) if self.is_share else int(self.amount)


def lowest(thresholds: Iterable[Threshold]) -> tuple[Threshold, ...]:
    """The lowest count and the lowest share. Those can cross as the release shrinks, so both apply."""
    by_falling_amount = sorted(thresholds, key=lambda threshold: -threshold.amount)
    of_kind = {threshold.is_share: threshold for threshold in by_falling_amount}
    return tuple(of_kind[is_share] for is_share in sorted(of_kind))


class Mining(NamedTuple):
    """How the recipient mines, apart from the support threshold."""

    patterns: str
    confidence: Fraction
    max_length: int | None
    max_consequent: int


def read_amount(name: str, value: Number) -> Amount:
    """`1` and `"1"` are counts; `1.0`, `"0.4"` and `"40%"` are shares."""
    if isinstance(value, numbers.Rational) and not isinstance(value, bool):
        if abs(int(value)) > 10 ** (MAX_EXPONENT + 1):
            raise InputError(f"{name} must be a number of ordinary size.")
        if int(value.denominator) > 10 ** (2 * MAX_DIGITS):
            raise InputError(f"{name} has more than {MAX_DIGITS} digits, which is the limit.")
        return value if isinstance(value, Fraction) else int(value)
    text = str(value).strip()
    digits = text.removesuffix("%").strip()
    if digits.count(",") == 1 and len(digits.split(",")[1]) == 3 and not digits.startswith(("0,", ",")):
        raise InputError(f"{name} {text!r} is ambiguous. Write {digits.replace(',', '')}, or use a point.")
    try:
        number = Decimal(digits.replace(",", "."))
    except InvalidOperation:
        raise InputError(f"{name} must be a number, not {value!r:.80}.") from None
    if not number.is_finite() or abs(number.adjusted()) > MAX_EXPONENT:
        raise InputError(f"{name} must be a number of ordinary size, not {value!r:.40}.")
    if len(number.as_tuple().digits) > MAX_DIGITS:
        raise InputError(f"{name} has more than {MAX_DIGITS} digits, which is the limit.")
    if text.endswith("%"):
        return Fraction(number) / 100
    return int(number) if digits.lstrip("+-").isdigit() else Fraction(number)


def read_support(name: str, value: Number) -> Amount:
    amount = read_amount(name, value)
    if amount <= 0:
        raise InputError(f"{name} must be above 0. Use 1 for a single row, or a share such as 0.05.")
    return _share_at_most_one(name, amount)


def read_budget(name: str, value: Number) -> Amount:
    amount = read_amount(name, value)
    if amount < 0:
        raise InputError(f"{name} cannot be negative.")
    return _share_at_most_one(name, amount)


def read_max_removed(name: str, value: Number) -> Amount | None:
    """None for "all"."""
    is_all = isinstance(value, str) and value.strip().lower() == NO_BUDGET
    return None if is_all else read_budget(name, value)


def read_crowd(name: str, value: Number) -> int | None:
    """None for "none", with which a flag overrides an instance file."""
    if str(value).strip().lower() == "none":
        return None
    if (size := read_whole(name, value, least=1)) > MAX_CROWD:
        raise InputError(f"{name} may be at most {MAX_CROWD:,}. The usual crowd is 10.")
    return size


def read_share(name: str, value: Number) -> Fraction:
    share = Fraction(read_amount(name, value))
    if not 0 <= share <= 1:
        meant = f" Did you mean {plain(share / 100)}?" if 1 < share <= 100 else ""
        raise InputError(f"{name} must be between 0 and 1, not {value}.{meant}")
    return share


def read_truth(name: str, value: object) -> bool:
    if str(value) not in ("True", "False", "1", "0", "None") or isinstance(value, str):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def read_weight(name: str, value: Number) -> Fraction:
    weight = Fraction(read_amount(name, value))
    if weight < 0:
        raise InputError(f"{name} cannot be negative.")
    return weight


def read_whole(name: str, value: Number, least: int) -> int:
    amount = read_amount(name, value)
    if amount != int(amount) or amount < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(amount)


def plain(number: Fraction | int) -> int | float:
    """The number as JSON and Python users expect it."""
    return int(number) if number.denominator == 1 else float(number)


def as_points(share: Fraction) -> str:
    """A difference of shares, in percentage points."""
    return f"{float(share * 100):.10g} point{'' if share * 100 == 1 else 's'}"


def least_fraction_from(share: Fraction, max_denominator: int) -> Fraction:
    """The least fraction >= `share` with a small denominator. No ratio of counts lies between the two."""
    close = share.limit_denominator(max_denominator)
    if close >= share:
        return close
    # The successor of p/q in the Farey sequence is the r/s with rq - ps = 1 and the largest s.
    p, q = close.numerator, close.denominator
    s = -pow(p, -1, q) % q
    s += (max_denominator - s) // q * q
    return Fraction((1 + p * s) // q, s)


def _share_at_most_one(name: str, amount: Amount) -> Amount:
    if isinstance(amount, Fraction) and amount > 1:
        meant = [f"the count {round(amount)}"]
        if amount <= 100:
            meant.append(f"the share {plain(amount / 100)}")
        raise InputError(f"{name} is a share above 1 ({float(amount)}). Did you mean {' or '.join(meant)}?")
    return amount
