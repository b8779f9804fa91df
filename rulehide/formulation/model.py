"""The problem as weighted clauses over inequalities, and the true cost of a removal."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable
from hashlib import sha256
from threading import RLock

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.clauses import REQUIRED, Alternatives, Clause, Core, Facts, is_broken
from rulehide.formulation.edit import Edit, SlackBounds
from rulehide.formulation.family import Family, Itemsets
from rulehide.formulation.general_rules import GeneralRules
from rulehide.formulation.item_removal import ItemRemoval
from rulehide.formulation.requirements import (
    LAZY_REQUIREMENTS,
    REQUIREMENTS,
    hide_rules,
    hide_specialisations,
)
from rulehide.formulation.row_removal import RowRemoval
from rulehide.mining.contents import Contents, Mined
from rulehide.mining.trie import RuleTrie
from rulehide.problem.problem import Problem

FAMILIES = {"general-rules": GeneralRules, "class-rules": Family, "itemsets": Itemsets, "rules": Family}
EDITS: dict[str, type[RowRemoval | ItemRemoval]] = {"rows": RowRemoval, "items": ItemRemoval}
RELEASES_REMEMBERED = 8
GHOSTS_AT_ONCE = 2_000
"""One release can have a vast number of ghosts, and a few of their clauses already rule it out."""


class Model:
    """The clauses known so far. They are a relaxation, which gains clauses as releases are assessed (R2).

    A term is a number, which indexes `weights` and `term_rules`. The lists only grow, so threads may share a
    model.
    """

    def __init__(
        self,
        problem: Problem,
        deadline: Deadline,
        threads: int = 1,
        allowance: int | None = None,
        like: Model | None = None,
    ) -> None:
        """`allowance` is for `--hide-most`: the most that lost patterns and ghosts may cost, in units.

        A sensitive pattern may then *show*, that is, stay unhidden, at a price above the whole allowance. It
        may also show at the problem's `disclosed_weight`.
        `like` is a model that differs only in what must be hidden, whose mining is reused. Showing is then
        free for the other patterns.
        """
        table = problem.table
        self.problem, self.allowance = problem, allowance
        self.may_show = like is None and (allowance is not None or problem.disclosed_weight is not None)
        self.price_of_showing = (
            (problem.disclosed_weight or 0) // problem.cost_unit if allowance is None else allowance + 1
        )
        self.facts = Facts(problem)
        self.edit: Edit = like.edit if like else EDITS[problem.remove](problem)
        self.family: Family = (
            like.family if like else FAMILIES[problem.patterns](self.facts, deadline, threads)
        )
        self.mined = self.family.mined
        """The patterns of D, with their counts."""
        self.edit.note_counts(self.mined)
        self.sensitive = [table.code(rule) for rule in problem.sensitive]
        self.must_hide = [table.code(rule) for rule in problem.must_hide]
        self.has_heads = problem.patterns != "itemsets" or any(
            group.rate_of for group in problem.group_limits
        )
        """Without heads, no pattern in any clause has an opponent."""
        self.clauses: list[Clause] = []
        self.required: list[Alternatives] = []
        """The hard clauses. The budget is not among them, since searches vary it."""
        self.term_rules: list[CodedPattern] = []
        """The pattern of each term."""
        self.weights: list[int] = []
        """The weight of each term, in units of `problem.cost_unit`."""
        self.cores: list[Core] = []
        """Every core that has been proved, by any method."""
        self.inherited: dict[Core, bool] = {}
        """The cores of a stored certificate, and whether a new one can take over their proofs."""
        self.entails: dict[int, list[int]] = {}
        """(C5) For a term, some others that every release pays if it pays that one."""
        self.entailed_by: dict[int, list[int]] = {}
        """The inverse of `entails`."""
        self._entailed_weights: dict[int, int] = {}
        self.term_of: dict[CodedPattern, int] = {}
        """The term of each pattern that can be lost, and of each ghost that has been met."""
        self._lock = RLock()
        self._written: set[Clause] = set()
        self._releases: dict[bytes, Mined] = {}
        self._slack_bounds: dict[int, SlackBounds] = {}
        self._ghosts: set[CodedPattern] = set()
        """The ghosts whose clauses have been written."""
        self._possible_ghosts: list[CodedPattern] | None = None
        self._has_every_ghost = False
        self._hidden, self._exempt = set(self.must_hide), set(self.sensitive)
        hides_longer = problem.hide_longer or problem.hide_by in ("support", "both")
        self._hiding_specialisations = RuleTrie(self.must_hide if hides_longer else ())
        """(R5) The patterns whose specialisations are hidden with them."""
        self._exempting_specialisations = RuleTrie(self.sensitive if problem.hide_longer else ())
        """The patterns whose specialisations never count as lost or as ghosts."""
        self._lost_weight = int(problem.lost_weight / problem.cost_unit)
        self._ghost_weight = int(problem.ghost_weight / problem.cost_unit)
        self._rule_weights = {
            table.code(rule): int(weight / problem.cost_unit) for rule, weight in problem.rule_weights.items()
        }
        self._protected = dict.fromkeys(map(table.code, problem.keep_rules))
        self._add_requirements(deadline)
        self._add_losses(deadline)
        self.showing: dict[CodedPattern, int] = {}
        """The term of each sensitive pattern that may show, and then costs something."""
        for rule in self.sensitive:
            if self.may_show and self.price_of_showing and rule not in self._hidden:
                self.showing[rule] = self._new_term(rule, self.price_of_showing)
                self._require(self.facts.hidden(rule), deadline, self.showing[rule])

    def requiring(self, rules: Collection[CodedPattern], deadline: Deadline) -> Model:
        """A model in which these patterns must be hidden, and whose cost is that of the side effects."""
        return Model(self.problem.requiring(map(self.problem.table.name, rules)), deadline, like=self)

    def shown(
        self, removal: Ints, deadline: Deadline, learn: bool = False, among: Iterable[CodedPattern] = ()
    ) -> list[CodedPattern]:
        """The patterns that show, `among` those given or else those that may.

        `learn` adds the clauses of their specialisations (R7).
        """
        slack, release = self.edit.slack_after(removal), self.edit.contents(removal)
        shown = []
        for rule in among or self.showing:
            if any(is_broken(clause, slack) for clause in self.facts.hidden(rule)):
                shown.append(rule)
            elif broken := list(hide_specialisations(self.facts, rule, release, deadline)):
                shown.append(rule)
                if learn:
                    self._require(broken, deadline, self.showing[rule])
        return shown

    def total(self, cost: int, shown: int) -> int | None:
        """The objective at this cost, with so many patterns shown. None if the cost is over the allowance."""
        if self.allowance is not None and cost > self.allowance:
            return None
        return cost + self.price_of_showing * shown

    def weight_of(self, terms: Iterable[int]) -> int:
        return sum(self.weights[term] for term in terms)

    def allows(self, terms: Iterable[int]) -> bool:
        """Whether the allowance covers the lost patterns and ghosts that these terms entail."""
        if self.allowance is None:
            return True
        paid = (term for term in self.entailed(terms) if self.term_rules[term] not in self.showing)
        return self.weight_of(paid) <= self.allowance

    def affordable(self, terms: frozenset[int]) -> frozenset[int]:
        """The terms without those that alone exceed the allowance, since no answer can pay them."""
        if self.allowance is None:
            return terms
        return frozenset(
            t for t in terms if self.weights[t] <= self.allowance or self.term_rules[t] in self.showing
        )

    def weight(self, rule: CodedPattern) -> int:
        """What it costs if the pattern is lost, or becomes a ghost. An exempt one costs nothing."""
        if rule in self._exempt or self._exempting_specialisations.generalisations(rule):
            return 0
        return self._rule_weights.get(rule, self._lost_weight if rule in self.mined else self._ghost_weight)

    def entailed(self, terms: Iterable[int], beyond: Container[int] = ()) -> set[int]:
        """(C5) The terms and all that they entail, but for `beyond`, which must hold all that it entails."""
        found, waiting = set[int](), list(terms)
        while waiting:
            if (term := waiting.pop()) not in found and term not in beyond:
                found.add(term)
                waiting += self.entails.get(term, ())
        return found

    def entailed_weight(self, term: int) -> int:
        """The weight of the term and all that it entails. That is settled before the term has a clause."""
        if term not in self._entailed_weights:
            self._entailed_weights[term] = self.weight_of(self.entailed([term]))
        return self._entailed_weights[term]

    def entailments(self, terms: Iterable[int]) -> list[tuple[int, int]]:
        """Each pair of a term and one that it directly entails, among these terms and all they entail."""
        return [
            (term, other) for term in sorted(self.entailed(terms)) for other in self.entails.get(term, ())
        ]

    def cores_within(self, budget: int) -> list[frozenset[int]]:
        """The different cores that hold at this budget: those that were proved for it, or a larger one."""
        return list(dict.fromkeys(core.terms for core in self.cores[:] if core.budget >= budget))

    def slack_bounds(self, budget: int) -> SlackBounds:
        """(R4) Only the last budget's bounds are kept, since they cache much and budgets seldom return."""
        with self._lock:
            if budget not in self._slack_bounds:
                hiding = (clause[0] for clause in hide_rules(self.facts) if len(clause) == 1)
                self._slack_bounds = {budget: self.edit.slack_bounds(budget, hiding)}
            return self._slack_bounds[budget]

    def assess(
        self, removal: Ints, deadline: Deadline, *, learn: bool = True, in_full: bool = False
    ) -> int | None:
        """Mines the release, and gives its true cost. With `learn`, adds clauses that the release breaks.

        None if the removal is no sanitization or, unless `in_full`, has too many ghosts to be worth mining
        (M6).
        """
        if removal.sum() > self.problem.budget or not self._meets_required(removal, deadline):
            return None
        if broken := self._lazy_clauses(self.edit.contents(removal), deadline):
            if learn:
                self._require(broken, deadline)
            return None
        after, _, is_whole = self.mined_after(removal, deadline, in_full)
        known = len(self.clauses)
        ghosts = [rule for rule in after if rule not in self.mined]
        if learn:
            new = [rule for rule in ghosts if rule not in self._ghosts]
            # Ghosts of no weight may add no clause, and the search must gain one if it can.
            while new and len(self.clauses) == known:
                self.learn_ghosts(new[:GHOSTS_AT_ONCE], deadline)
                del new[:GHOSTS_AT_ONCE]
        if not is_whole:
            # With no new clause the search would come back to this release, so it must be mined after all.
            is_stuck = learn and len(self.clauses) == known
            return self.assess(removal, deadline, in_full=True) if is_stuck else None
        if any(rule not in after for rule in self._protected):
            return None
        lost = [rule for rule in self.mined if rule not in after]
        shown = self.shown(removal, deadline, learn) if self.showing else ()
        return self.total(sum(map(self.weight, lost + ghosts)), len(shown))

    def mined_after(self, removal: Ints, deadline: Deadline, in_full: bool = False) -> Mined:
        """The release's patterns. Searches often come back to a release, so the last few are remembered."""
        key = sha256(removal.astype("i8", copy=False).tobytes()).digest()
        if (mined := self._releases.get(key)) is None or (in_full and not mined.is_whole):
            mined = self.family.mine(self.edit.contents(removal), deadline, in_full)
            self._releases = dict([*self._releases.items(), (key, mined)][-RELEASES_REMEMBERED:])
        return mined

    def nearest_ghosts(self, rules: Iterable[CodedPattern], paid: Iterable[int]) -> list[CodedPattern]:
        """The new ghosts among `rules` that are worth learning first, at a point that pays only `paid`.

        Rounding a point loses patterns that the point keeps, and the ghosts that follow from that say nothing
        of the point.
        """
        changed = {self.term_rules[term] for term in paid}
        new = (rule for rule in rules if rule not in self.mined and rule not in self._ghosts)
        return self.family.nearest(new, lambda rule: rule in changed or not self.weight(rule))

    def learn_ghosts(self, rules: Iterable[CodedPattern], deadline: Deadline) -> None:
        """Gives each new ghost its term and its clause (7)."""
        with self._lock:
            for rule in rules:
                deadline.check()
                if rule not in self._ghosts and rule not in self.mined:
                    self._ghosts.add(rule)
                    self._write(self.family.revealed_by(rule))
                    if self.weight(rule):
                        self._write([self.family.absent(rule, self._new_side_effect(rule))])

    def add_every_ghost(self, deadline: Deadline) -> None:
        """Adds every clause that `assess` could learn, which makes the model exact (R1, R7)."""
        if not self._has_every_ghost:
            self._require(self._lazy_clauses(None, deadline), deadline)
            for rule, term in self.showing.items():
                self._require(hide_specialisations(self.facts, rule, None, deadline), deadline, term)
            self.learn_ghosts(self.possible_ghosts(deadline), deadline)
            self._has_every_ghost = True

    def possible_ghosts(self, deadline: Deadline) -> list[CodedPattern]:
        """The candidates that D lacks, and that hiding does not rule out (R1, R5)."""
        if self._possible_ghosts is None:
            new = (rule for rule in self.candidates(deadline) if rule not in self.mined)
            self._possible_ghosts = [rule for rule in new if not self._is_hidden_anyway(rule)]
        return self._possible_ghosts

    def candidates(self, deadline: Deadline) -> list[CodedPattern]:
        """(R1) Every pattern that some release could have, shortest first."""
        most_removed = min(self.problem.budget, int(self.edit.capacity.sum()))
        support = self.problem.support_threshold.at(self.problem.size - most_removed)
        return list(self.family.candidates(support, deadline))

    def complete(self, clause: Clause) -> Clause:
        """The clause with all of its alternatives."""
        if not clause.partial:
            return clause
        return self.family.absent(self.term_rules[clause.term], clause.term, in_full=True)

    def _is_hidden_anyway(self, rule: CodedPattern) -> bool:
        """(R5) Whether hiding alone keeps the pattern from being interesting."""
        return rule in self._hidden or bool(self._hiding_specialisations.generalisations(rule))

    def _meets_required(self, removal: Ints, deadline: Deadline) -> bool:
        slack = self.edit.slack_after(removal)
        # Empty clauses are skipped. The core search must prove them again for its log, and to do so it may
        # need a lazy clause, which `assess` finds only in a release that has passed this test.
        for alternatives in filter(None, self.required[:]):
            deadline.check()
            if is_broken(alternatives, slack):
                return False
        return True

    def _lazy_clauses(self, release: Contents | None, deadline: Deadline) -> list[Alternatives]:
        return [clause for lazy in LAZY_REQUIREMENTS for clause in lazy(self.facts, release, deadline)]

    def _add_requirements(self, deadline: Deadline) -> None:
        for requirement in REQUIREMENTS:
            self._require(requirement(self.facts), deadline)
        for rule in self._protected:
            if rule not in self.mined:
                name = self.problem.table.name(rule)
                state = "general" if self.family.covers else "mined"
                raise InputError(f"{name} cannot stay {state}: it is not {state} in the table.")
            self._write(self.family.present(rule, REQUIRED))
        if any(map(self._is_hidden_anyway, self._protected)):
            # A pattern cannot both stay and be hidden, and the empty clause says so.
            self._require([()], deadline)
        # Counted here, under the deadline, since slack bounds and warm starts need them all at once.
        for rule in self.must_hide:
            deadline.check()
            self.edit.counts(rule)

    def _add_losses(self, deadline: Deadline) -> None:
        """Each pattern of D is still mined, or its term is paid: clauses (5) and (6)."""
        for rule in self.mined:
            deadline.check()
            if rule in self._protected or not self.weight(rule):
                continue
            term = self._new_side_effect(rule)
            if self._is_hidden_anyway(rule):
                # (R5) The empty clause gives a bound at once. The others let the core search prove it.
                self._write([Clause(term, ())])
                self._write(Clause(term, (needed,)) for needed in self.family.thresholds(rule))
            else:
                self._write(self.family.present(rule, term))

    def _require(self, clauses: Iterable[Alternatives], deadline: Deadline, term: int = REQUIRED) -> None:
        """Adds hard clauses, or soft ones of `term`."""
        with self._lock:
            for alternatives in clauses:
                deadline.check()
                self._write([Clause(term, alternatives)])

    def _new_side_effect(self, rule: CodedPattern) -> int:
        """Makes the term of a pattern that may be lost or become a ghost, with its entailments (C5).

        A pattern of D is lost with any pattern that it needs. A ghost makes a ghost of each that it needs and
        D lacks.
        """
        term = self.term_of[rule] = self._new_term(rule, self.weight(rule))
        for needed in filter(self.term_of.__contains__, self.family.needs(rule)):
            if rule in self.mined:
                self._entail(self.term_of[needed], term)
            elif needed not in self.mined:
                self._entail(term, self.term_of[needed])
        return term

    def _entail(self, term: int, other: int) -> None:
        self.entails.setdefault(term, []).append(other)
        self.entailed_by.setdefault(other, []).append(term)

    def _new_term(self, rule: CodedPattern, weight: int) -> int:
        self.term_rules.append(rule)
        self.weights.append(weight)
        return len(self.weights) - 1

    def _write(self, clauses: Iterable[Clause]) -> None:
        for clause in clauses:
            if clause not in self._written:
                self._written.add(clause)
                self.clauses.append(clause)
                if clause.term == REQUIRED:
                    self.required.append(clause.alternatives)
