"""What every sanitization must meet, as clauses over inequalities. Every method gets them from `Model`.

The verifier and the checker state each requirement again on their own. The budget is not here, since searches
vary it. Nor are the scope and `keep_rows`, which decide what deletions the edit has.
"""

from collections.abc import Iterator

from rulehide.base.deadline import Deadline
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.clauses import Alternatives, Facts
from rulehide.mining.contents import Contents
from rulehide.mining.longer import exposed_additions, possible_additions


def hide_rules(facts: Facts) -> Iterator[Alternatives]:
    """Each pattern that must be hidden is hidden: (3)."""
    for rule in facts.problem.must_hide:
        yield from facts.hidden(facts.problem.table.code(rule))


def limit_groups(facts: Facts) -> Iterator[Alternatives]:
    """Each group that `max_drift` or `limits` names keeps its size, share and rate: (11) to (15)."""
    problem = facts.problem
    for group in problem.group_limits:
        yield from ((form,) for form in group.forms(problem.table.rows, problem.remove == "rows"))


def hide_longer_rules(facts: Facts, release: Contents | None, deadline: Deadline) -> Iterator[Alternatives]:
    """Under `hide_longer`, each specialisation is hidden too: (3)."""
    for rule in facts.problem.must_hide:
        yield from hide_specialisations(facts, facts.problem.table.code(rule), release, deadline)


REQUIREMENTS = (hide_rules, limit_groups)
"""The requirements that give all of their clauses at the start."""

LAZY_REQUIREMENTS = (hide_longer_rules,)
"""The requirements that have too many clauses to write down.

Given a release that meets those above, each gives some clauses that the release breaks, if there are any.
Given None, it gives them all.
"""


def hide_specialisations(
    facts: Facts, rule: CodedPattern, release: Contents | None, deadline: Deadline
) -> Iterator[Alternatives]:
    """(R7) Hides the shortest specialisations that the release exposes or, given None, all that any could.

    Hiding by support needs no such clause, since a specialisation has no more supporters than its rule.
    """
    problem, table = facts.problem, facts.problem.table
    room = None if problem.max_length is None else problem.max_length - len(rule.body)
    if not problem.hide_longer or problem.hide_by == "support" or (room is not None and room < 1):
        return
    support = 1
    if problem.hide_by == "either":
        rows = max(1, table.rows - problem.budget) if release is None else release.rows
        support = problem.hiding_count(table.name(rule), rows)
    if release is None:
        additions = possible_additions(table, rule, support, room, deadline)
    else:
        additions = exposed_additions(
            table, release, rule, support, problem.hiding_confidence, room, deadline
        )
    for more in additions:
        if set(more).isdisjoint(rule.body + rule.head):
            yield from facts.hidden(CodedPattern(tuple(sorted(rule.body + more)), rule.head), rule)
