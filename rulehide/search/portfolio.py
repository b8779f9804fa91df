"""Which methods a solver's name stands for."""

from dataclasses import replace

from rulehide.backends import EXACT_BACKEND
from rulehide.core.choices import BACKENDS
from rulehide.core.deadline import Deadline
from rulehide.formulation.model import Model
from rulehide.search.board import Board, Method
from rulehide.search.cores.method import CoreMethod
from rulehide.search.cores.scout import Scout
from rulehide.search.enumeration.exhaustive import ExhaustiveMethod
from rulehide.search.enumeration.natwichai import NatwichaiMethod
from rulehide.search.options import Options
from rulehide.search.programs import ProgramMethod


def methods_for(model: Model, board: Board, options: Options, deadline: Deadline) -> list[Method]:
    """They run side by side."""
    if options.solver == "exhaustive":
        return [ExhaustiveMethod(model, board, deadline)]
    if options.solver == "natwichai":
        return [NatwichaiMethod(model, board, deadline)]
    if options.solver in BACKENDS:
        return [ProgramMethod(model, board, options, options.solver)]
    if options.solver != "auto":
        return []
    if options.uses("cores"):
        return [
            CoreMethod(model, board, options),
            *([Scout(model, board, options)] if options.threads > 1 else []),
        ]
    if options.threads == 1:
        return [ProgramMethod(model, board, options, "highs")]
    others = replace(options, threads=options.threads - 1)
    return [ProgramMethod(model, board, others, backend) for backend in ("highs", EXACT_BACKEND)]
