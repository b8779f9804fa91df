"""Makes a core stronger: it drops the terms that are not needed, and lifts the rest (C5)."""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable

from rulehide.base.deadline import Deadline
from rulehide.formulation.model import Model
from rulehide.search.cores.hitting_program import Shares
from rulehide.search.cores.oracle import Oracle, Refuted
from rulehide.search.parameters import PARAMETERS

Refute = Callable[[Collection[int]], Refuted | None]
PER_TERM = 1e-3
"""What a term counts beside its share, so that a lifted core does not grow for nothing."""


class Shrinker:
    def __init__(self, model: Model, appearances: Counter[int]) -> None:
        """`appearances` says how many cores each term is in."""
        self._model, self._appearances = model, appearances
        self._paid_by_points: deque[tuple[int, int]] = deque(maxlen=PARAMETERS.points_remembered)
        """For each recent point: its budget, and the terms that it may pay, as the bits of an integer."""

    def note_point(self, spared: Iterable[int], budget: int) -> None:
        self._paid_by_points.append((budget, ~_bits(spared)))

    def shrunk(
        self, found: Refuted, shares: Shares, oracle: Oracle, budget: int, deadline: Deadline
    ) -> Refuted:
        """A core that is at least as strong, and that `shares` hit as little as it can find."""
        model = self._model

        def refute(terms: Collection[int]) -> Refuted | None:
            return oracle.refute(sorted(terms), budget, deadline)

        def worth_keeping(term: int) -> tuple[float, ...]:
            return (
                -round(shares.get(term, 0), 3),
                model.entailed_weight(term),
                -self._appearances[term],
                -term,
            )

        found = self._dropped(
            found, sorted(model.affordable(found.core.terms), key=worth_keeping), budget, refute
        )
        waiting = sorted(found.core.terms, key=worth_keeping, reverse=True)
        while waiting:
            term, before = waiting.pop(), found.core.terms
            stronger = filter(oracle.has_read, model.entailed_by.get(term, ()))
            if term in before and (others := sorted(stronger, key=worth_keeping, reverse=True)):
                found = _lifted(found, term, others, shares, refute)
                waiting += found.core.terms - before
        return found

    def _dropped(self, found: Refuted, waiting: list[int], budget: int, refute: Refute) -> Refuted:
        """Asks again without a block of the waiting terms, and halves a block that cannot go."""
        size = max(1, len(waiting) // 2)
        needed = self._needed_terms(found.core.terms, budget)
        while len(found.core.terms) > 1 and (waiting := [term for term in waiting if term not in needed]):
            rest = found.core.terms.difference(waiting[:size])
            if rest and (smaller := refute(rest)):
                found, needed = smaller, self._needed_terms(smaller.core.terms, budget)
                waiting = [term for term in waiting if term in found.core.terms]
            elif min(size, len(waiting)) > 1:
                size = min(size, len(waiting)) // 2
            else:
                del waiting[0]
        return found

    def _needed_terms(self, core: frozenset[int], budget: int) -> set[int]:
        """The terms that cannot leave the core, because a known point spares all the others."""
        bits = _bits(core)
        paid = (bits & terms for within, terms in self._paid_by_points if within <= budget)
        return {terms.bit_length() - 1 for terms in paid if terms.bit_count() == 1}


def _lifted(found: Refuted, term: int, stronger: list[int], shares: Shares, refute: Refute) -> Refuted:
    """The core with, in place of `term`, some that entail it. Most terms cannot be lifted.

    So all of `stronger` are tried at once, which mostly shows that none will do. Several replace the term
    only if their shares add up to less.
    """
    rest = found.core.terms - {term}
    if not (by_all := refute(rest.union(stronger))):
        return found
    new = by_all.core.terms - rest
    if len(new) <= 1 or sum(shares.get(other, 0) + PER_TERM for other in new) < shares.get(term, 0):
        return by_all
    return next(filter(None, (refute(rest | {other}) for other in stronger)), found)


def _bits(terms: Iterable[int]) -> int:
    """The terms as the bits of an integer."""
    return sum(1 << term for term in terms)
