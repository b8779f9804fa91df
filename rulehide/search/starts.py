"""What is known before any solver runs: warm starts, and the bounds that need no search."""

import math

import numpy as np

from rulehide.base.choices import BASELINES, OWN_SOLVERS
from rulehide.base.deadline import Deadline
from rulehide.formulation.clauses import REQUIRED
from rulehide.formulation.model import Model
from rulehide.heuristics.baselines import baseline_removal, suits
from rulehide.heuristics.removal import removal_by
from rulehide.heuristics.repair import repaired
from rulehide.search.hide_most import choose_hidden
from rulehide.search.incumbents import Incumbents
from rulehide.search.options import QUICKEST_START, Options
from rulehide.search.parameters import PARAMETERS
from rulehide.search.portfolio import improves_answers

USUALLY_BEST_FIRST = ("tr-s", "bba", "nlsa", "lsa", "tr-a")


def prove_plain_bounds(model: Model, incumbents: Incumbents) -> None:
    """Each sensitive rule needs its quota of rows (R4), and its specialisations are lost (R5)."""
    budget = model.problem.budget
    incumbents.prove(min(budget, model.slack_bounds(budget).fewest_removed - 1), math.inf)
    always_paid = [clause.term for clause in model.clauses if not clause.alternatives]
    incumbents.prove(budget, math.inf if REQUIRED in always_paid else model.weight_of(always_paid))


def warm_start(model: Model, incumbents: Incumbents, options: Options, deadline: Deadline) -> None:
    """Offers each heuristic's removal, or leaves it for the local search to repair."""
    names = _heuristics(model, options)
    if model.allowance is not None or (model.may_show and options.solver in OWN_SOLVERS):
        # When patterns may show, removing nothing can be an answer. A published method is left to find that.
        nothing = model.edit.no_removal()
        incumbents.offer(nothing, model.assess(nothing, deadline))
    if model.allowance is None:
        _offer_each(names, model, incumbents, options, deadline)
    elif names:
        # Trying every start on every choice would take longer than most searches.
        names = names if len(names) == 1 else (QUICKEST_START,)
        share = 1 if options.solver.removesuffix("-removal") in names else PARAMETERS.share_for_choosing
        turn = deadline.within(deadline.remaining * share)
        choose_hidden(model, incumbents, lambda t: _offer_each(names, t.model, t, options, turn), turn)


def _offer_each(
    names: tuple[str, ...], model: Model, incumbents: Incumbents, options: Options, deadline: Deadline
) -> None:
    left = deadline.remaining
    in_short_run = min(PARAMETERS.seconds_for_more_starts, left * PARAMETERS.most_share_for_more_starts)
    for_more = deadline.within(max(in_short_run, left * PARAMETERS.share_for_more_starts))
    # The heuristics try to hide every pattern, whatever it would cost to let one show.
    hiding = model.requiring(model.sensitive, deadline) if model.may_show and names else model
    for name in names:
        if incumbents.has_least_cost(model.problem.budget) or (for_more.passed and incumbents.answers):
            break
        rng = np.random.default_rng(options.seed)
        is_asked_for = name in (options.solver.removesuffix("-removal"), options.warm_start)
        if name in BASELINES:
            most_work = math.inf if is_asked_for else PARAMETERS.most_cells_unasked
            removal = baseline_removal(name, hiding, rng, deadline, most_work)
        else:
            removal = removal_by(name, hiding, rng, deadline, in_haste=not is_asked_for)
        if removal is not None:
            cost = model.assess(removal, deadline, learn=False)
            incumbents.offer(removal, cost)
            if cost is None:
                incumbents.to_repair.append(removal)
    # With no answer yet, mines in full those that only had too many ghosts (M6), and repairs the others.
    for removal in sorted(incumbents.to_repair, key=np.sum):
        if not incumbents.answers:
            incumbents.offer(removal, model.assess(removal, deadline, learn=False, in_full=True))
        if not incumbents.answers and improves_answers(options):
            mended = repaired(model, removal, np.random.default_rng(options.seed), deadline)
            if mended is not None:
                incumbents.offer(mended, model.assess(mended, deadline, learn=False, in_full=True))


def _heuristics(model: Model, options: Options) -> tuple[str, ...]:
    """The names of the heuristics to run, in order."""
    if options.solver.endswith("-removal") or options.solver in BASELINES:
        return (options.solver.removesuffix("-removal"),)
    if options.solver == "natwichai" or options.warm_start == "none":
        return ()
    if options.warm_start != "best":
        return (options.warm_start,)
    names = [name for name in USUALLY_BEST_FIRST if suits(name, model.problem)]
    if len(model.must_hide) > PARAMETERS.many_sensitive:
        # The last takes every supporter, and so needs no ranking.
        names.insert(0, names.pop())
    return tuple(names)
