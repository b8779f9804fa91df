"""Improves the best answer with the oracle, by a local search over the set of terms that it pays.

Annealing moves a few rows at a time. Here each question moves as many as the linear program needs, which on
dense data can spare terms that annealing cannot. Nothing here bears on whether a bound is true.
"""

import math
from collections.abc import Collection
from typing import Protocol

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.formulation.model import GHOSTS_AT_ONCE, Model
from rulehide.search.cores.hitting_program import Shares
from rulehide.search.cores.oracle import Oracle, Refuted, Satisfied, Undecided, Verdict
from rulehide.search.incumbents import Answer
from rulehide.search.parameters import PARAMETERS, Effort

NOISE = 1.0, 1.5
"""Scores are multiplied by a number between these, so that no two tries are the same."""


class Asker(Protocol):
    """What the improver needs of `CoreMethod`, which offers each point that it finds as an answer."""

    model: Model
    rng: np.random.Generator

    def ready_oracle(self, deadline: Deadline) -> Oracle: ...

    def ask(self, paid: set[int], budget: int, effort: Effort, deadline: Deadline) -> Verdict: ...


class Improver:
    def __init__(self, search: Asker) -> None:
        self._search, self._model = search, search.model
        self._grown_at_cost = math.inf
        """The cost of the last answer from which no single term could be spared."""

    def improve(self, best: Answer, shares: Shares, budget: int, deadline: Deadline) -> None:
        """One try. `shares` are those of the hitting sets, which suggest what a better answer would pay."""
        model = self._model
        mined = model.mined_after(best.removal, deadline, in_full=True).rules
        ghosts = [rule for rule in mined if rule not in model.mined]
        if len(ghosts) > GHOSTS_AT_ONCE:
            # Their terms would slow every later question, for the sake of a poor answer.
            return
        model.learn_ghosts(ghosts, deadline)
        paid: set[int] | None = self._paid_after(best.removal, deadline)
        if paid and best.cost >= self._grown_at_cost:
            paid = self._perturbed(paid, shares, budget, deadline)
        if paid is not None:
            paid = self._sparing_more(paid, shares, budget, deadline)
            self._grown_at_cost = best.cost
            if model.weight_of(paid) < best.cost:
                self._search.ask(paid, budget, PARAMETERS.improving_in_whole_rows, deadline)

    def _perturbed(self, paid: set[int], shares: Shares, budget: int, deadline: Deadline) -> set[int] | None:
        """Also pays what the shares favour; or spares a term and all it entails, and pays what that needs."""
        model, rng = self._model, self._search.rng
        if rng.random() < 0.5:
            level = rng.uniform(0, 0.5)
            return paid | {term for term, share in shares.items() if share > level}
        kept = max(
            self._outermost(paid), key=lambda term: self._worth_sparing(term, shares) * rng.random() ** 2
        )
        paid = model.entailed(paid - model.entailed([kept]))

        def price(term: int) -> float:
            added = model.entailed([term], paid)
            if kept in added:
                return math.inf
            return sum(model.weights[t] * (1.01 - shares.get(t, 0)) for t in added) * rng.uniform(*NOISE)

        while isinstance(verdict := self._ask(paid, budget, deadline), Refuted):
            cheapest, term = min(
                ((price(t), t) for t in sorted(verdict.core.terms)), default=(math.inf, kept)
            )
            if cheapest == math.inf:
                return None
            paid |= model.entailed([term], paid)
        return paid if isinstance(verdict, Satisfied) else None

    def _sparing_more(self, paid: set[int], shares: Shares, budget: int, deadline: Deadline) -> set[int]:
        """Spares one term after another, until no more can be, or the questions prove too hard."""
        rng, failed, undecided = self._search.rng, set[int](), 0
        while candidates := [term for term in self._outermost(paid) if term not in failed]:
            term = max(candidates, key=lambda term: self._worth_sparing(term, shares) * rng.uniform(*NOISE))
            verdict = self._ask(paid - {term}, budget, deadline)
            undecided = undecided + 1 if isinstance(verdict, Undecided) else 0
            if undecided == PARAMETERS.undecided_to_give_up:
                break
            if not isinstance(verdict, Satisfied):
                failed.add(term)
                continue
            paid = paid - {term}
            # The point may spare others too. Rounding it can mislead, so the oracle confirms that.
            removal = self._search.ready_oracle(deadline).columns.removal(
                np.rint(verdict.point).astype(np.int64)
            )
            fewer = paid & self._paid_after(removal, deadline)
            if fewer != paid and isinstance(self._ask(fewer, budget, deadline), Satisfied):
                paid = fewer
        return paid

    def _ask(self, paid: set[int], budget: int, deadline: Deadline) -> Verdict:
        return self._search.ask(paid, budget, PARAMETERS.improving, deadline)

    def _outermost(self, paid: Collection[int]) -> list[int]:
        """(C5) The paid terms that no other paid term entails. Only those can be spared alone."""
        by = self._model.entailed_by
        return [term for term in sorted(paid) if not any(other in paid for other in by.get(term, ()))]

    def _worth_sparing(self, term: int, shares: Shares) -> float:
        return self._model.entailed_weight(term) * (1.1 - shares.get(term, 0))

    def _paid_after(self, removal: Ints, deadline: Deadline) -> set[int]:
        model = self._model
        after = model.mined_after(removal, deadline).rules
        paid = {
            term for rule, term in model.term_of.copy().items() if (rule in after) != (rule in model.mined)
        }
        if model.showing:
            paid.update(model.showing[rule] for rule in model.shown(removal, deadline))
        return paid
