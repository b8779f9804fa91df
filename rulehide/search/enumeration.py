"""Methods that try every removal of some kind, scored by the verifier's exhaustive search."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.formulation.model import Model
from rulehide.problem.problem import Problem
from rulehide.search.hide_most import Trial, choose_hidden
from rulehide.search.incumbents import Goal, Incumbents
from rulehide.search.options import Options
from rulehide.verifier.exhaustive import (
    Enumeration,
    RemovableRows,
    Scorer,
    enumeration_is_quick,
    refuse_if_too_many,
)


def enumerates(problem: Problem, options: Options) -> bool:
    """Whether to try every removal. `auto` does on a tiny table, where the core search can stall."""
    if options.solver == "auto":
        return options.uses("enumeration") and enumeration_is_quick(problem)
    return options.solver == "exhaustive"


class ExhaustiveMethod:
    """One pass settles every budget and cost. Raises InputError at once when there are too many removals."""

    def __init__(self, model: Model, incumbents: Incumbents, deadline: Deadline) -> None:
        self._model, self._incumbents = model, incumbents
        self._enumeration = Enumeration(model.problem, deadline)
        # The batches follow the session's deadline, so that a later goal resumes where an earlier stopped.
        self._batches = self._enumeration.improvements(deadline, hide_most=model.allowance is not None)

    def pursue(self, goal: Goal, deadline: Deadline) -> None:
        incumbents, model = self._incumbents, self._model
        for found, size_tried in self._batches:
            for scored in found:
                removal = model.edit.removal_of(self._enumeration.named(scored.removal))
                # The enumeration's cost includes `disclosed_weight`, but not the price under an allowance.
                shown = 0 if model.allowance is None else len(model.sensitive) - scored.hidden
                incumbents.offer(removal, model.total(scored.cost, shown))
            # Every removal up to `size_tried` is scored, so the best cost at each such size is a bound. It
            # is recorded for the last size before each fall in cost, which covers all smaller sizes.
            drops = [scored.rows - 1 for scored in found if scored.rows <= size_tried + 1]
            for size in [*drops, size_tried]:
                incumbents.prove(size, incumbents.best_cost(size), by="exhaustive")
            deadline.check()


class NatwichaiMethod:
    """The search of Natwichai, Sun and Li (their Fig. 1): unions of one least subset of supporters per rule.

    It leaves most removals out, so it proves nothing. Raises InputError at once when it is too large.
    """

    def __init__(self, model: Model, incumbents: Incumbents, deadline: Deadline) -> None:
        problem, table = model.problem, model.problem.table
        if problem.remove != "rows":
            raise InputError('The natwichai search removes rows, so it cannot be used with remove = "items".')
        if any(threshold.is_share for rule in problem.sensitive for threshold in problem.thresholds_of(rule)):
            raise InputError(
                'The natwichai search needs a fixed support: give a count, or support_of = "original".'
            )
        self._model, self._incumbents = model, incumbents
        self._rows = rows = RemovableRows(problem)
        self._distinct_of_row = np.repeat(np.arange(len(rows.patterns)), rows.capacity)
        self._choices: list[tuple[list[int], int]] = []
        """For each rule to hide: its removable supporters, and how many of them must go."""
        unions = 1
        for rule in problem.must_hide:
            supporting = table.supporting(table.code(rule))
            size = int(table.counts[supporting].sum()) - problem.hiding_count(rule, table.rows) + 1
            if size > 0:
                supporters = np.flatnonzero(supporting[rows.patterns][self._distinct_of_row])
                unions *= _subsets(len(supporters), size)
                self._choices.append((supporters.tolist(), size))
        self._scorer = Scorer(problem, rows, "natwichai", unions, deadline)
        self._untried = self._unions(0, frozenset()) if unions else iter(())

    def pursue(self, goal: Goal, deadline: Deadline) -> None:
        def attempt(trial: Trial) -> None:
            NatwichaiMethod(trial.model, trial, deadline).pursue(goal, deadline)

        if self._model.allowance is not None:
            return choose_hidden(self._model, self._incumbents, attempt, deadline)
        if self._model.may_show:
            return attempt(Trial(self._model, self._incumbents, frozenset(self._model.sensitive), deadline))
        while batch := list(islice(self._untried, self._scorer.batch)):
            sizes = np.array(list(map(len, batch)))
            removals = np.zeros((len(batch), len(self._rows.patterns)), dtype=np.int64)
            patterns = self._distinct_of_row[[row for union in batch for row in union]]
            np.add.at(removals, (np.repeat(np.arange(len(batch)), sizes), patterns), 1)
            costs, _ = self._scorer.score(removals, deadline)
            for size in np.unique(sizes[costs < np.inf]):
                best = np.where(sizes == size, costs, np.inf).argmin()
                removal = self._model.edit.removal_of(self._rows.named(removals[best]))
                self._incumbents.offer(removal, int(costs[best]))

    def _unions(self, rule: int, rows: frozenset[int]) -> Iterator[frozenset[int]]:
        """Every way to add to `rows` one subset for each rule from this one on."""
        if rule == len(self._choices):
            yield rows
            return
        for subset in combinations(*self._choices[rule]):
            yield from self._unions(rule + 1, rows.union(subset))


def _subsets(rows: int, size: int) -> int:
    """The binomial coefficient. It can have a million digits, so this refuses as soon as it is too large."""
    count = 1 if size <= rows else 0
    for taken in range(min(size, rows - size)):
        count = count * (rows - taken) // (taken + 1)
        refuse_if_too_many("natwichai", count)
    return count
