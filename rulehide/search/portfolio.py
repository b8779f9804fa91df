"""Which methods a solver's name stands for."""

from dataclasses import replace

from rulehide.backends import EXACT_BACKEND
from rulehide.base.choices import BACKENDS
from rulehide.base.deadline import Deadline
from rulehide.formulation.model import Model
from rulehide.search.cores.helpers import Helper
from rulehide.search.cores.method import CoreMethod
from rulehide.search.enumeration import ExhaustiveMethod, NatwichaiMethod, enumerates
from rulehide.search.hide_most import local_search
from rulehide.search.incumbents import Incumbents, Method
from rulehide.search.local.method import LocalSearch
from rulehide.search.options import Options
from rulehide.search.parameters import PARAMETERS
from rulehide.search.programs import CoresThenProgram, ProgramMethod


def methods_for(model: Model, incumbents: Incumbents, options: Options, deadline: Deadline) -> list[Method]:
    """The methods to run side by side. A published heuristic has none: its warm start is its answer."""
    if enumerates(model.problem, options):
        return [ExhaustiveMethod(model, incumbents, deadline)]
    if options.solver == "natwichai":
        return [NatwichaiMethod(model, incumbents, deadline)]
    if options.solver in BACKENDS:
        return [ProgramMethod(model, incumbents, options, options.solver)]
    if options.solver not in ("auto", "local-search"):
        return []
    if options.solver == "local-search":
        return [*_local_searches(model, incumbents, options, options.threads)]
    if options.uses("cores"):
        return _core_searches(model, incumbents, options)
    if options.threads == 1:
        return [ProgramMethod(model, incumbents, options, "highs")]
    others = replace(options, threads=options.threads - 1)
    return [ProgramMethod(model, incumbents, others, backend) for backend in ("highs", EXACT_BACKEND)]


def improves_answers(options: Options) -> bool:
    """Whether answers may be repaired and tidied. Published heuristics and the textbook's are not."""
    return options.solver in ("auto", "local-search", *BACKENDS) and options.uses("local-search")


def _core_searches(model: Model, incumbents: Incumbents, options: Options) -> list[Method]:
    """Half of the threads seek answers, as far as local searches are of use, and the others seek cores."""
    local = _local_searches(model, incumbents, options, (options.threads + 1) // 2)
    kind = CoreMethod if model.allowance is None else CoresThenProgram
    first = kind(model, incumbents, options, local[0] if local else None)
    if options.threads == 1:
        # The core search gives the local search its turns.
        return [first]
    spare = min(options.threads - len(local), PARAMETERS.most_core_searches) - 1
    helpers = [Helper(first, options, number) for number in range(1, spare + 1)]
    if local and not helpers and not model.may_show:
        return [first, Helper(first, options, 1, local[0]), *local[1:]]
    return [first, *local, *helpers]


def _local_searches(
    model: Model, incumbents: Incumbents, options: Options, threads: int
) -> list[LocalSearch]:
    is_alone = options.solver == "local-search"
    count = min(threads, PARAMETERS.most_local_searches) if is_alone or options.uses("local-search") else 0
    searches = [local_search(model, incumbents, options.seed + at) for at in range(count)]
    for search in searches:
        search.is_alone = is_alone
    return searches
