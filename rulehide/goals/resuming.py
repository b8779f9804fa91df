"""Goes on from a stored certificate: its bound holds at once, and its cores need not be found again."""

import math
from pathlib import Path

from rulehide.base.errors import InputError
from rulehide.checker import Rejected, check_certificate
from rulehide.checker.certificate import read_certificate
from rulehide.formulation.clauses import Core
from rulehide.search.cores.proof_log import StoredProof
from rulehide.search.session import Session

NAME = "certificate"
FIRST_VERSION_WITH_THESE_STEPS = 3


def resume(session: Session, path: Path) -> StoredProof | None:
    """Checks the certificate, and gives the session its bound and its cores.

    Returns the steps on which a new certificate can build. There are none if the file has an early version,
    or is for a larger budget, and a new certificate must then prove the cores again.
    """
    problem, model, deadline = session.problem, session.model, session.deadline
    try:
        certified = check_certificate(problem, path, deadline)
    except Rejected as rejection:
        raise InputError(f"The search cannot go on from {path}. {rejection}") from None
    budget = problem.as_stated.budget if certified.budget is None else certified.budget
    if budget < problem.budget:
        session.notes.append(f"{path} was not used: it covers only releases that remove at most {budget:,}.")
        return None
    units = math.inf if certified.bound is None else math.ceil(certified.bound / problem.cost_unit)
    session.incumbents.prove(problem.budget, units, by=NAME)
    certificate = read_certificate(path, problem)
    rules = {at: atom.rule for at, atom in enumerate(certificate.atoms, 1) if atom.kind == "present"}
    model.learn_ghosts(filter(model.family.can_have, rules.values()), deadline)
    # The literal that pays each term: a pattern of D is not present, or another is.
    terms = {
        -at if rule in model.mined else at: model.term_of[rule]
        for at, rule in rules.items()
        if rule in model.term_of
    }
    for at, atom in enumerate(certificate.atoms, 1):
        if atom.kind == "disclosed" and atom.rule in model.showing:
            terms[at] = model.showing[atom.rule]
    # A step that rests on a "cost" step holds only below the old bound, so it is no core.
    conditional: set[int] = set()
    cores: dict[frozenset[int], int] = {}
    for at, step in enumerate(certificate.steps):
        if step.kind == "cost" or not conditional.isdisjoint(step.premises):
            conditional.add(at)
        elif step.kind != "clique" and all(literal in terms for literal in step.clause):
            cores[frozenset(terms[literal] for literal in step.clause)] = at
    is_current = certificate.version >= FIRST_VERSION_WITH_THESE_STEPS and budget == problem.budget
    for core in (Core(core, problem.budget) for core in cores):
        if core not in model.inherited:
            model.cores.append(core)
        model.inherited[core] = is_current or model.inherited.get(core, False)
    return StoredProof(certificate, cores) if is_current else None
