"""Picks the sensitive patterns that the heuristics hide, when `--hide-most` or a weight lets some stay.

The heuristics and the local search can only hide a fixed set. So they run in *trials*, each on the ordinary
problem of hiding one chosen set. A bound from a trial holds for that set alone, and is not shared.
"""

from collections.abc import Callable, Collection, Iterator

from rulehide.base.arrays import Floats, Ints
from rulehide.base.deadline import Deadline
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.model import Model
from rulehide.search.incumbents import Answer, Goal, Incumbents
from rulehide.search.local.method import LocalSearch
from rulehide.search.parameters import PARAMETERS

Chosen = frozenset[CodedPattern]


class Trial(Incumbents):
    """The incumbents of one trial. Answers within the allowance go on to the whole problem's incumbents."""

    def __init__(self, whole: Model, shared: Incumbents, chosen: Chosen, deadline: Deadline) -> None:
        super().__init__()
        self._whole, self._shared = whole, shared
        self.deadline = deadline
        self.model = whole.requiring(chosen, deadline)
        self.has_succeeded = False
        """Whether some answer was within the allowance or, where there is none, beat the best."""

    def offer(self, removal: Ints, cost: int | None) -> None:
        super().offer(removal, cost)
        whole = self._whole
        if cost is None or whole.total(cost, 0) is None:
            return
        total = cost + whole.price_of_showing * len(whole.shown(removal, self.deadline))
        if whole.allowance is not None or total < self._shared.best_cost(whole.problem.budget):
            self.has_succeeded = True
        self._shared.offer(removal, total)


def choose_hidden(
    model: Model, incumbents: Incumbents, attempt: Callable[[Trial], object], deadline: Deadline
) -> None:
    """Tries to hide every pattern. If that fails, adds the rarest in blocks that double on success."""

    def succeeds(chosen: Chosen) -> bool:
        trial = Trial(model, incumbents, chosen, deadline)
        attempt(trial)
        return trial.has_succeeded

    hidden, waiting = _hidden_and_shown(model, incumbents, deadline)
    if not waiting or succeeds(hidden.union(waiting)):
        return
    block = 1
    while waiting:
        if succeeds(hidden.union(waiting[:block])):
            hidden = _hidden_and_shown(model, incumbents, deadline)[0]
            waiting = [rule for rule in waiting[block:] if rule not in hidden]
            block *= 2
        elif block > 1:
            block = 1
        else:
            waiting = waiting[1:]


def local_search(model: Model, incumbents: Incumbents, seed: int) -> LocalSearch:
    if model.allowance is not None:
        return HideMostSearch(model, incumbents, seed)
    return (WeighedSearch if model.may_show else LocalSearch)(model, incumbents, seed)


class HideMostSearch(LocalSearch):
    """Runs a plain local search on one trial after another: to hide one more, or to cost less."""

    def __init__(self, model: Model, incumbents: Incumbents, seed: int) -> None:
        self._spent = 0
        self._trial_work = PARAMETERS.first_trial_work
        super().__init__(model, incumbents, seed)
        self._last: LocalSearch | None = None
        """The search of the last trial."""
        self._hint: tuple[Floats, int, Chosen] | None = None
        """The core search's latest point, its budget, and the patterns that it hides."""
        self._trials: Iterator[bool] | None = None
        self._waiting: list[CodedPattern] = []
        """The patterns that show in the best answer, and that this pass has yet to try to hide."""
        self._deadline = Deadline()

    @property
    def work(self) -> int:
        return self._spent

    def sibling(self, seed: int) -> LocalSearch:
        return type(self)(self._model, self._incumbents, seed)

    def suggest(self, point: Floats, budget: int, paid: Collection[int] = ()) -> None:
        hidden = frozenset(rule for rule, term in self._model.showing.items() if term not in paid)
        self._hint = point, budget, hidden

    def step(self, goal: Goal, deadline: Deadline) -> bool:
        deadline.check()
        trials = self._trials if self._trials and goal == self._goal else self._run_trials()
        self._goal, self._deadline = goal, deadline
        # A generator that raises Stopped cannot go on, so it is put back only after its step.
        self._trials = None
        can_move = next(trials)
        self._trials = trials
        return can_move

    def tidy(self, answer: Answer, deadline: Deadline, enough: int = 0) -> None:
        hidden = frozenset(self._model.showing).difference(self._model.shown(answer.removal, deadline))
        self._search_of(Trial(self._model, self._incumbents, hidden, deadline)).tidy(answer, deadline)

    def _run_trials(self) -> Iterator[bool]:
        """Yields after each slice of work, with whether the search could move."""
        model, incumbents = self._model, self._incumbents
        while True:
            hidden, shown = _hidden_and_shown(model, incumbents, self._deadline)
            bound = incumbents.bound(self._goal.budget)
            can_hide_more = self._goal.max_cost is None and bound < model.price_of_showing * len(shown)
            self._waiting = [rule for rule in self._waiting if can_hide_more and rule in shown]
            best = self._best()
            hint, self._hint = self._hint, None
            if hint:
                point, budget, chosen = hint
                hides_more = len(chosen) > len(hidden)
                if best is None or hides_more or (len(chosen) == len(hidden) and not can_hide_more):
                    yield from self._try(chosen, hides_more, (point, budget))
            if self._waiting and best:
                yield from self._try(hidden | {self._waiting.pop(0)}, any_will_do=True)
            else:
                # A pass ends with a try at a lower cost, and the next pass gets more work.
                yield from self._try(hidden, any_will_do=best is None)
                self._waiting = shown
                self._trial_work = self._trial_work * 3 // 2

    def _try(
        self, chosen: Chosen, any_will_do: bool, hint: tuple[Floats, int] | None = None
    ) -> Iterator[bool]:
        """One trial. If `any_will_do`, it ends as soon as it has succeeded."""
        model, best = self._model, self._best()
        budget, max_cost = self._goal
        spared = {model.showing[rule] for rule in chosen}
        self._spent += PARAMETERS.work_per_trial_pattern
        # A core among the chosen patterns proves that they cannot all be hidden.
        if any(model.affordable(core) <= spared for core in model.cores_within(budget)):
            yield True
            return
        trial = Trial(model, self._incumbents, chosen, self._deadline)
        search = self._search_of(trial)
        self._spent += PARAMETERS.work_per_trial_pattern * len(model.mined)
        if hint:
            search.suggest(*hint)
        if best:
            trial.offer(best.removal, trial.model.assess(best.removal, self._deadline, learn=False))
            trial.to_repair.append(best.removal)
        goal = Goal(budget)
        if max_cost is not None:
            # A trial's costs leave out the price of the patterns that show.
            left = max_cost - model.price_of_showing * (len(model.showing) - len(chosen))
            if trial.best_cost(budget) <= left:
                goal = Goal(budget, left)
        yield True
        while search.work < self._trial_work and not (any_will_do and trial.has_succeeded):
            trial.deadline = self._deadline
            before = search.work
            can_move = search.step(goal, self._deadline)
            self._spent += search.work - before
            yield can_move

    def _search_of(self, trial: Trial) -> LocalSearch:
        """A search for the trial, which starts with the ghosts that the last trial's met."""
        search = LocalSearch(trial.model, trial, int(self._rng.integers(2**31)))
        if self._last:
            # Else every earlier search would stay in memory.
            self._last.pool_source = None
        search.pool_source, self._last = self._last, search
        return search


class WeighedSearch(HideMostSearch):
    """The trials under `disclosed_weight`, where it can also pay to hide one pattern fewer."""

    def _run_trials(self) -> Iterator[bool]:
        model, price = self._model, self._model.price_of_showing
        while True:
            hidden, shown = _hidden_and_shown(model, self._incumbents, self._deadline)
            best = self._best()
            hint, self._hint = self._hint, None
            if hint and (best is None or price * (len(model.showing) - len(hint[2])) < best.cost):
                yield from self._try(hint[2], False, hint[:2])
            elif self._waiting:
                yield from self._try(hidden ^ {self._waiting.pop(0)}, any_will_do=True)
            else:
                yield from self._try(hidden, any_will_do=False)
                self._trial_work = self._trial_work * 3 // 2
                if best and self._goal.max_cost is None:
                    # To show one more can pay only if the side effects cost more than that.
                    may_pay = best.cost - price * len(shown) > price
                    self._waiting = [*shown, *(sorted(hidden) if may_pay else ())]


def _hidden_and_shown(
    model: Model, incumbents: Incumbents, deadline: Deadline
) -> tuple[Chosen, list[CodedPattern]]:
    """The patterns that the best answer hides, and those that it shows, the rarest first."""
    best = incumbents.best(model.problem.budget)
    removal = best.removal if best else model.edit.no_removal()
    shown = model.shown(removal, deadline)
    slack = model.edit.slack_after(removal)
    rarest_first = sorted(shown, key=lambda rule: slack(model.facts.frequent(rule)))
    return frozenset(model.showing).difference(shown), rarest_first
