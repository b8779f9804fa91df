"""Draws a typical answer among those of one cost and size. models/goals.md has the method.

A solver ends at a vertex, which takes all the copies of a few distinct rows, and so can empty a subgroup.
"""

import logging
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from rulehide.base.arrays import Ints, ranges
from rulehide.base.deadline import Deadline
from rulehide.base.errors import ProgramTooLarge
from rulehide.compiling.loading import call, is_compiled, wait_until_compiled
from rulehide.formulation.clauses import REQUIRED, Alternatives, is_broken
from rulehide.formulation.edit import GAINS_OPPONENT, LOSES_OPPONENT, LOSES_SUPPORTER, Columns
from rulehide.formulation.model import Model
from rulehide.problem.inequality import Inequality
from rulehide.search import swap_kernels
from rulehide.search.incumbents import Answer
from rulehide.search.parameters import PARAMETERS

_log = logging.getLogger(__name__)

MAX_SLOTS = 60_000_000
"""A limit on memory. A slot is one column used on one row."""


def typical_answer(
    model: Model, answer: Answer, rng: np.random.Generator, deadline: Deadline, may_wait: bool = False
) -> Answer | None:
    """An answer that costs and removes no more than this one, or None if there are too many columns to list.

    Until the kernel is compiled the walks are short, unless it `may_wait` for that. Raises Stopped at the
    deadline.
    """
    try:
        columns = model.edit.columns(deadline)
    except ProgramTooLarge:
        return None
    amounts = columns.amounts(answer.removal)
    if not amounts.any() or columns.capacity.sum() > MAX_SLOTS:
        return None
    cost = model.assess(columns.removal(amounts), deadline, learn=False, in_full=True)
    if cost is None or cost > answer.cost:
        return None
    removed = int(amounts.sum())
    steps = max(PARAMETERS.usual_steps, PARAMETERS.fewest_sweeps * removed)
    steps = min(steps, PARAMETERS.most_sweeps * removed)
    if steps > PARAMETERS.steps_uncompiled and may_wait:
        wait_until_compiled(swap_kernels, deadline)
    if not is_compiled(swap_kernels):
        steps = min(steps, PARAMETERS.steps_uncompiled)
    drawn, cost = _walk_until_as_good(model, columns, amounts, cost, steps, rng, deadline)
    removal = columns.removal(drawn)
    return Answer(cost, int(removal.sum()), removal)


def _walk_until_as_good(
    model: Model,
    columns: Columns,
    start: Ints,
    cost: int,
    steps: int,
    rng: np.random.Generator,
    deadline: Deadline,
) -> tuple[Ints, int]:
    """The amounts and the cost at the end of the first walk that costs no more than `start`, or else those of
    `start`.

    Each walk begins at `start`, and must keep one inequality of each clause that an earlier walk broke.
    """
    removal = columns.removal(start)
    slack = model.edit.slack_after(removal)
    mined = model.mined_after(removal, deadline, in_full=True).rules
    shown = set(model.shown(removal, deadline))
    hidden = {REQUIRED, *(term for rule, term in model.showing.items() if rule not in shown)}
    walker = _Walker(columns, start)

    def rows_to_spare(inequality: Inequality) -> float:
        factors = inequality.per_supporter, inequality.per_opponent, inequality.per_kept
        return (slack(inequality) + 0.5) / max(1, *map(abs, factors))

    def hold(clauses: Iterable[Alternatives]) -> None:
        """Holds each clause by the alternative that is furthest from failing at the start."""
        for alternatives in islice(clauses, PARAMETERS.clauses_per_walk):
            deadline.check()
            safest = max(alternatives, key=rows_to_spare)
            if slack(safest) >= 0:
                walker.hold(safest, slack(safest))

    def broken_by(drawn: Ints) -> Iterator[Alternatives]:
        """The clauses that the walk broke: of requirements, of patterns that it lost, and of new ghosts."""
        slack_now, now = model.edit.slack_after(drawn), model.mined_after(drawn, deadline)
        clauses = [clause.alternatives for clause in model.clauses[:] if clause.term in hidden]
        if now.is_whole:
            gone = (rule for rule in mined if rule not in now.rules)
            clauses += [(needed,) for rule in gone for needed in model.family.thresholds(rule)]
        yield from (clause for clause in clauses if is_broken(clause, slack_now))
        for rule in now.rules:
            if rule not in mined:
                yield model.family.absent(rule, REQUIRED, in_full=True).alternatives

    hold(clause for rule in model.sensitive if rule not in shown for clause in model.facts.hidden(rule))
    walker.stratify()

    def as_good_after(length: int) -> tuple[Ints, int] | None:
        amounts = walker.walk(length, rng, deadline)
        drawn = columns.removal(amounts)
        # Under hide_longer, the model learns the specialisations that this release exposes.
        found = model.assess(drawn, deadline, learn=model.problem.hide_longer)
        _log.info("typical answer: %d steps within %d inequalities cost %s", length, walker.held, found)
        if found is not None and found <= cost:
            return amounts, found
        hold(broken_by(drawn))
        return None

    if steps >= PARAMETERS.usual_steps:
        # Pilot walks, whose only use is the inequalities that they add.
        for _ in range(PARAMETERS.full_walks):
            if as_good_after(steps // PARAMETERS.pilot_shortening):
                break
    shorter = [steps // 4**times for times in range(1, PARAMETERS.shorter_walks + 1)]
    for length in [steps] * PARAMETERS.full_walks + shorter:
        if drawn := as_good_after(length):
            return drawn
    return start, cost


class _Walker:
    """Lays out the columns, and the inequalities that a walk must keep, as `swap_kernels.Swaps`."""

    def __init__(self, columns: Columns, start: Ints) -> None:
        self._columns, self._start = columns, start
        self._slack: dict[Inequality, int] = {}
        self._sides = np.zeros((len(start), 0, 2), dtype=np.uint64)
        self._stratum = np.zeros(len(start), dtype=np.int64)
        # The columns of one kind share its rows. Where rows are removed, each column is its own kind.
        starts = columns.kind_starts if len(columns.kind_starts) else np.arange(len(start) + 1)
        first_of_kind = np.repeat(starts[:-1], np.diff(starts))
        own_rows = np.where(first_of_kind == np.arange(len(start)), columns.capacity, 0)
        self._rows = int(own_rows.sum())
        self._first_row = (np.cumsum(own_rows) - own_rows)[first_of_kind]
        used_before = np.cumsum(start) - start
        self._first_copy = used_before - used_before[first_of_kind]
        """Where each column's share of its kind's rows begins, in the removal `start`."""

    @property
    def held(self) -> int:
        return len(self._slack)

    def hold(self, inequality: Inequality, slack: int) -> None:
        """Makes every later walk keep the inequality, which has this slack at the start."""
        if inequality in self._slack:
            return
        word, bit = divmod(self.held, 64)
        if not bit:
            self._sides = np.pad(self._sides, ((0, 0), (0, 1), (0, 0)))
        sides = self._columns.sets.members(self._columns.sides(inequality.rule))
        opposing = sides[LOSES_OPPONENT : GAINS_OPPONENT + 1].any(axis=0)
        self._sides[sides[LOSES_SUPPORTER], word, 0] |= np.uint64(1 << bit)
        self._sides[opposing, word, 1] |= np.uint64(1 << bit)
        self._slack[inequality] = slack

    def stratify(self) -> None:
        """Groups the columns that the inequalities held so far cannot tell apart."""
        keys = np.column_stack([self._columns.sizes.astype(np.uint64), *self._planes()])
        order = np.lexsort(keys.T)
        self._stratum[order[1:]] = np.cumsum((keys[order[1:]] != keys[order[:-1]]).any(axis=1))

    def walk(self, steps: int, rng: np.random.Generator, deadline: Deadline) -> Ints:
        """How often each column is used after so many steps from the start."""
        capacity, start = self._columns.capacity, self._start
        order = np.lexsort([*reversed(self._planes()), self._stratum])
        first_slot = np.empty_like(order)
        first_slot[order] = np.cumsum(capacity[order]) - capacity[order]
        stratum_sizes = np.bincount(self._stratum, capacity).astype(np.int64)
        strata = np.column_stack((np.cumsum(stratum_sizes) - stratum_sizes, stratum_sizes))
        # The slack that a column uses if it is on no side, takes a supporter, takes an opponent, or turns a
        # supporter into an opponent. A swap leaves the amount kept as it is, so that factor plays no part.
        usage = [(0, p, n, p - n) for _, p, n, *_ in self._slack]
        swaps = swap_kernels.Swaps(
            column=np.repeat(order.astype(np.int32), capacity[order]),
            row=ranges(self._first_row[order], capacity[order]).astype(np.int32),
            chosen=ranges(first_slot + self._first_copy, start).astype(np.int64),
            slot_of_row=np.full(self._rows, swap_kernels.FREE, dtype=np.int32),
            sizes=self._columns.sizes.astype(np.int64),
            strata=strata[self._stratum],
            sides=self._sides,
            usage=np.array(usage, dtype=np.int64).reshape(-1, 4),
            slack=np.array(list(self._slack.values()), dtype=np.int64),
        )
        swaps.slot_of_row[swaps.row[swaps.chosen]] = swaps.chosen
        for done in range(0, steps, PARAMETERS.steps_between_checks):
            deadline.check()
            draws = rng.integers(2**62, size=min(PARAMETERS.steps_between_checks, steps - done))
            call(swap_kernels.walk, swaps, draws, done % len(swaps.chosen), len(swaps.row).bit_length())
        return np.bincount(swaps.column[swaps.chosen], minlength=len(start))

    def _planes(self) -> list[np.ndarray]:
        """The bits of `_sides` as sort keys, each with one word for every column."""
        return list(self._sides.reshape(len(self._start), -1).T)
