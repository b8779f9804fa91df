"""Under an allowance, chooses the sensitive patterns that the methods which prove nothing must hide."""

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
    """The answers to the problem that must hide the chosen patterns. It passes on those that are allowed."""

    def __init__(self, whole: Model, shared: Incumbents, chosen: Chosen, deadline: Deadline) -> None:
        super().__init__()
        self._whole, self._shared, self.deadline = whole, shared, deadline
        self.model = whole.requiring(chosen, deadline)
        self.has_succeeded = False

    def offer(self, removal: Ints, cost: int | None) -> None:
        super().offer(removal, cost)
        if cost is not None and cost < self._whole.price_of_showing:
            self.has_succeeded = True
            shown = self._whole.shown(removal, self.deadline)
            self._shared.offer(removal, self._whole.total(cost, len(shown)))


def grow(
    model: Model, incumbents: Incumbents, attempt: Callable[[Trial], object], deadline: Deadline
) -> None:
    """Attempts all the patterns; or else adds the rarest ones in blocks, which double while that works."""

    def succeeds(chosen: Chosen) -> bool:
        attempt(trial := Trial(model, incumbents, chosen, deadline))
        return trial.has_succeeded

    hidden, waiting = _hidden_and_shown(model, incumbents, deadline)
    if not waiting or succeeds(hidden.union(waiting)):
        return
    block = 1
    while waiting:
        if succeeds(hidden.union(waiting[:block])):
            hidden = _hidden_and_shown(model, incumbents, deadline)[0]
            waiting, block = [rule for rule in waiting[block:] if rule not in hidden], 2 * block
        else:
            waiting, block = waiting[1:] if block == 1 else waiting, 1


def local_search(model: Model, incumbents: Incumbents, seed: int) -> LocalSearch:
    return (LocalSearch if model.allowance is None else HideMostSearch)(model, incumbents, seed)


class HideMostSearch(LocalSearch):
    """Gives a plain local search one trial after another: of one pattern more, or of a lower cost."""

    def __init__(self, model: Model, incumbents: Incumbents, seed: int) -> None:
        self._spent, self._effort = 0, PARAMETERS.first_trial_work
        super().__init__(model, incumbents, seed)
        self._last: LocalSearch | None = None
        self._hint: tuple[Floats, int, Chosen] | None = None
        self._trials: Iterator[bool] | None = None
        self._waiting: list[CodedPattern] = []
        self._deadline = Deadline()

    @property
    def work(self) -> int:
        return self._spent

    def sibling(self, seed: int) -> LocalSearch:
        return HideMostSearch(self._model, self._incumbents, seed)

    def suggest(self, point: Floats, budget: int, paid: Collection[int] = ()) -> None:
        hidden = frozenset(rule for rule, term in self._model.showing.items() if term not in paid)
        self._hint = point, budget, hidden

    def step(self, goal: Goal, deadline: Deadline) -> bool:
        deadline.check()
        # A generator that is stopped cannot go on, so it is put back only after its step.
        trials, self._trials = self._trials if goal == self._goal else None, None
        self._goal, self._deadline, trials = goal, deadline, trials or self._run_trials()
        can_move = next(trials)
        self._trials = trials
        return can_move

    def tidy(self, answer: Answer, deadline: Deadline, enough: int = 0) -> None:
        hidden = frozenset(self._model.showing).difference(self._model.shown(answer.removal, deadline))
        self._search_of(Trial(self._model, self._incumbents, hidden, deadline)).tidy(answer, deadline)

    def _run_trials(self) -> Iterator[bool]:
        model, incumbents, price = self._model, self._incumbents, self._model.price_of_showing
        while True:
            hidden, shown = _hidden_and_shown(model, incumbents, self._deadline)
            can_grow = self._goal.max_cost is None and incumbents.bound(self._goal.budget) < price * len(
                shown
            )
            self._waiting = [rule for rule in self._waiting if can_grow and rule in shown]
            (hint, self._hint), best = (self._hint, None), self._best()
            if hint and (best is None or len(hint[2]) >= len(hidden) + can_grow):
                yield from self._try(hint[2], len(hint[2]) > len(hidden), hint[:2])
            if self._waiting and best:
                yield from self._try(hidden | {self._waiting.pop(0)}, True)
            else:
                yield from self._try(hidden, best is None)
                self._waiting, self._effort = shown, self._effort * 3 // 2

    def _try(
        self, chosen: Chosen, any_will_do: bool, hint: tuple[Floats, int] | None = None
    ) -> Iterator[bool]:
        model, best, (budget, max_cost) = self._model, self._best(), self._goal
        price, unpaid = model.price_of_showing, {model.showing[rule] for rule in chosen}
        cores = (model.affordable(core.terms) for core in model.cores[:] if core.budget >= budget)
        self._spent += PARAMETERS.work_per_trial_pattern
        if any(map(unpaid.issuperset, cores)):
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
        goal = Goal(budget, max_cost % price if max_cost is not None and trial.answers else None)
        yield True
        while search.work < self._effort and not (any_will_do and trial.has_succeeded):
            trial.deadline, before = self._deadline, search.work
            can_move = search.step(goal, self._deadline)
            self._spent += search.work - before
            yield can_move

    def _search_of(self, trial: Trial) -> LocalSearch:
        """It starts with the ghosts that the last one met."""
        search = LocalSearch(trial.model, trial, int(self._rng.integers(2**31)))
        if self._last:
            self._last._elder = None
        search._elder, self._last = self._last, search
        return search


def _hidden_and_shown(
    model: Model, incumbents: Incumbents, deadline: Deadline
) -> tuple[Chosen, list[CodedPattern]]:
    """By the best answer. Those that show come in the order of their support in it, the rarest first."""
    best = incumbents.best(model.problem.budget)
    removal = best.removal if best else 0 * model.edit.capacity
    shown, slack = model.shown(removal, deadline), model.edit.slack_after(removal)
    rarest_first = sorted(shown, key=lambda rule: slack(model.facts.frequent(rule)))
    return frozenset(model.showing).difference(shown), rarest_first
