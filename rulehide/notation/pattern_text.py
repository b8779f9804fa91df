"""Resolves itemsets and association rules against the data's own items."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rulehide.base.errors import InputError
from rulehide.data.patterns import AssociationRule, Itemset, Pattern, Rule
from rulehide.notation.arguments import one_pattern
from rulehide.notation.items import Item, Items, Lexicon, Sides
from rulehide.notation.parser import WrongKind, read_sides

_NOT_AN_ITEMSET = (
    "it is a rule, but itemsets are being mined. To mine rules, give --patterns rules and --min-confidence. "
    "To hide its items together, write them as {a, b}."
)
_NOT_A_RULE = (
    "it is an itemset, but rules are being mined. To mine itemsets, give --patterns itemsets and no "
    "--min-confidence. Write a rule as {a, b} => {c}."
)


def resolve_pattern(given: Any, items: Items, family: str) -> Itemset | AssociationRule:
    """The pattern that `given` names, with its items in the data's order."""
    pattern = one_pattern(given)
    share = getattr(pattern, "stated_share", None)
    if family == "itemsets":
        with naming("Itemset", pattern):
            return Itemset(_sides(pattern, items, 1, _NOT_AN_ITEMSET)[0], share)
    with naming("Rule", pattern):
        antecedent, consequent = _sides(pattern, items, 2, _NOT_A_RULE)
        if shared := [item for item in antecedent if item in consequent]:
            raise InputError(f"{shared[0]!r} is on both sides, and the sides of a rule must share no item.")
        return AssociationRule(antecedent, consequent, share)


def resolve_items(given: Any, items: Items) -> tuple[str, ...]:
    """The items in `beer & nappies`, `{beer, nappies}` or a collection, in the data's order."""
    pattern = one_pattern(given)
    with naming("Items", pattern):
        return _sides(pattern, items, 1, "it is a rule. Write items as: a & b")[0]


@contextmanager
def naming(kind: str, pattern: object) -> Iterator[None]:
    """Starts any InputError with the pattern that it is about."""
    try:
        yield
    except InputError as error:
        text = str(pattern)
        raise InputError(f"{kind} {text if len(text) <= 300 else text[:300] + '...'!r}: {error}") from None


def sides_of(pattern: object, lexicon: Lexicon[Item], wanted: int, wrong_kind: str) -> Sides[Item]:
    """The items on each side of a text, or of a pattern whose items are spelt as its caller spelt them."""
    if not isinstance(pattern, Pattern):
        try:
            return read_sides(str(pattern).strip(), lexicon, wanted)
        except WrongKind:
            raise InputError(wrong_kind) from None
    sides = [pattern.body] if isinstance(pattern, Itemset) else [pattern.body, pattern.head]
    if len(sides) != wanted:
        raise InputError(wrong_kind)
    if not all(sides):
        raise InputError("neither an itemset nor a side of a rule may be empty.")
    if isinstance(pattern, Rule):
        return tuple(tuple(lexicon.condition(*map(str, pair)) for pair in side) for side in sides)
    return tuple(tuple(map(lexicon.only, side)) for side in sides)


def _sides(pattern: object, items: Items, wanted: int, wrong_kind: str) -> Sides[str]:
    sides = sides_of(pattern, items, wanted, wrong_kind)
    return tuple(tuple(sorted(set(side), key=items.places.__getitem__)) for side in sides)
