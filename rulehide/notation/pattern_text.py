"""Resolves itemsets and association rules against the data's own items."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from rulehide.base.errors import InputError
from rulehide.data.patterns import AssociationRule, Itemset, Rule
from rulehide.notation.arguments import one_pattern
from rulehide.notation.parser import Sides, UnknownItem, WrongKind, read_sides
from rulehide.notation.words import Items

_NOT_AN_ITEMSET = (
    "it is a rule, but itemsets are being mined. To mine rules, give --patterns rules and --min-confidence. "
    "To hide its items together, write them as {a, b}."
)
_NOT_A_RULE = (
    "it is an itemset, but rules are being mined. To mine itemsets, give --patterns itemsets and no "
    "--min-confidence. Write a rule as {a, b} => {c}."
)

_latest = Items(())


def resolve_pattern(
    given: Any, item_names: Sequence[str], family: Literal["itemsets", "rules"]
) -> Itemset | AssociationRule:
    """The pattern that `given` names, with its items in the order of `item_names`.

    Pass the same tuple of names each time, and they are indexed only once.
    """
    pattern = one_pattern(given)
    if family == "itemsets":
        with naming("Itemset", pattern):
            return Itemset(*_sides(pattern, _indexed(item_names), 1, _NOT_AN_ITEMSET))
    with naming("Rule", pattern):
        antecedent, consequent = _sides(pattern, _indexed(item_names), 2, _NOT_A_RULE)
        if shared := [item for item in antecedent if item in consequent]:
            raise InputError(f"{shared[0]!r} is on both sides, and the sides of a rule must share no item.")
        return AssociationRule(antecedent, consequent)


def resolve_items(given: Any, item_names: Sequence[str]) -> tuple[str, ...]:
    """The items in `beer & nappies`, `{beer, nappies}` or a collection, in the order of `item_names`."""
    pattern = one_pattern(given)
    with naming("Items", pattern):
        return _sides(pattern, _indexed(item_names), 1, "it is a rule. Write items as: a & b")[0]


def matched_items(spellings: Iterable[str], items: Items) -> list[str]:
    """The item that each spelling names."""
    found = []
    for spelling in spellings:
        matches = items.matches(str(spelling).strip())
        if not matches:
            raise UnknownItem(str(spelling), items)
        if len(matches) > 1:
            raise InputError(
                f"{spelling!r} may be {' or '.join(map(repr, matches))}. Write the one you mean."
            )
        found += matches
    return found


@contextmanager
def naming(kind: str, pattern: object) -> Iterator[None]:
    """Starts any InputError with the pattern that it is about."""
    try:
        yield
    except InputError as error:
        text = str(pattern)
        raise InputError(f"{kind} {text if len(text) <= 300 else text[:300] + '...'!r}: {error}") from None


def _sides(pattern: object, items: Items, wanted: int, wrong_kind: str) -> Sides:
    sides: Sequence[Sequence[str]]
    if isinstance(pattern, Itemset):
        sides = [pattern.items]
    elif isinstance(pattern, AssociationRule):
        sides = [pattern.antecedent, pattern.consequent]
    elif isinstance(pattern, Rule):
        sides = [list(map("=".join, pattern.conditions)), [f"{pattern.class_column}={pattern.label}"]]
    else:
        try:
            sides = read_sides(str(pattern).strip(), items, wanted)
        except WrongKind:
            sides = []
    if len(sides) != wanted:
        raise InputError(wrong_kind)
    if not all(sides):
        raise InputError("neither an itemset nor a side of a rule may be empty.")
    return tuple(tuple(sorted(set(matched_items(s, items)), key=items.places.__getitem__)) for s in sides)


def _indexed(item_names: Sequence[str]) -> Items:
    """Only the latest index is kept. Hashing the names for a cache would take a pass over them all."""
    global _latest
    items, names = _latest, tuple(item_names)
    if items.names is not names:
        if items.names != names:
            items = _latest = Items(names)
        items.names = names
    return items
