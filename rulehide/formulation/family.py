"""A family of patterns: how a release is mined, and what "present" and "absent" mean as clauses."""

from collections.abc import Callable, Collection, Iterable, Iterator
from fractions import Fraction
from itertools import islice

from rulehide.base.deadline import Deadline
from rulehide.base.settings import CLASS_FAMILIES
from rulehide.data.patterns import CodedPattern, Counts
from rulehide.formulation.clauses import Alternatives, Clause, Facts
from rulehide.mining.contents import Contents, Mined
from rulehide.mining.families import FrequentMiner

GROWTH_WORTH_MINING = 8
FEW_PATTERNS = 20_000
"""A release with that many times the patterns of D, and more than these, is not mined in full."""
GHOSTS_AT_ONCE = 300
"""The most ghosts to learn from one point. The next point may well avoid the rest."""

IsFree = Callable[[CodedPattern], bool]
"""Whether a pattern may change at no further cost, because its term is paid or it has no weight."""


class Family:
    """The families in which every rule counts that reaches both thresholds: class rules, and association
    rules.

    The other families are subclasses.
    """

    covers = False
    """Whether a pattern is absent wherever one of its generalisations reaches the thresholds."""

    def __init__(self, facts: Facts, deadline: Deadline, threads: int) -> None:
        self._facts, self._problem, self._threads = facts, facts.problem, threads
        self.mined = self._mine_table(deadline)
        """The patterns of D, shortest first."""

    def mine(self, contents: Contents, deadline: Deadline, in_full: bool = False) -> Mined:
        """The patterns of a release. Unless `in_full`, it gives up on one that has very many (M6)."""
        support = self._problem.support_threshold.at(contents.rows)
        return self._miner.release(contents, support, deadline, None if in_full else self._worth_mining)

    def present(self, rule: CodedPattern, term: int) -> Iterator[Clause]:
        """The pattern is mined from the release, or the term is paid: clauses (5)."""
        return (Clause(term, (needed,)) for needed in self.thresholds(rule))

    def absent(self, rule: CodedPattern, term: int, in_full: bool = False) -> Clause:
        """The pattern is not mined, or the term is paid: clause (7). Unless `in_full`, it may be partial."""
        return Clause(term, tuple(~needed for needed in self.thresholds(rule)))

    def thresholds(self, rule: CodedPattern) -> Alternatives:
        """What a pattern must reach to be interesting."""
        return self._facts.frequent(rule), self._facts.confident(rule)

    def can_have(self, rule: CodedPattern) -> bool:
        """Whether a pattern from outside, such as a certificate's, has the shape of one that is mined."""
        problem, table = self._problem, self._problem.table
        body, head = rule
        # The items are numbered column by column, and the class is the last column that patterns use.
        first_class = table.first_items[len(table.attributes)] if problem.patterns in CLASS_FAMILIES else 0
        return (
            0 < len(body) <= (problem.max_length or len(body))
            and bool(head) == (problem.patterns != "itemsets")
            and len(head) <= problem.max_consequent
            and all(first_class <= item < table.used_items for item in head)
            and all(item < (first_class or table.used_items) and item not in head for item in body)
        )

    def revealed_by(self, ghost: CodedPattern) -> Iterable[Clause]:
        """The clauses that `present` held back until this ghost appeared."""
        return ()

    def needs(self, rule: CodedPattern) -> Iterable[CodedPattern]:
        """Some patterns that are present wherever this one is."""
        return ()

    def nearest(self, ghosts: Iterable[CodedPattern], is_free: IsFree) -> list[CodedPattern]:
        """The ghosts to learn first: those that need no other ghost, unless that one is free."""
        near = (g for g in ghosts if all(other in self.mined or is_free(other) for other in self.needs(g)))
        return list(islice(near, GHOSTS_AT_ONCE))

    def candidates(self, support: int, deadline: Deadline) -> Collection[CodedPattern]:
        """(R1) Every pattern that some release with this threshold could have, shortest first."""
        table = self._problem.table
        any_confidence = self._problem.mining._replace(confidence=Fraction(0))
        return FrequentMiner(table, any_confidence).patterns(Contents(table.counts), support, deadline)[0]

    def _mine_table(self, deadline: Deadline) -> dict[CodedPattern, Counts]:
        problem, table = self._problem, self._problem.table
        self._miner = FrequentMiner(table, problem.mining)
        support = problem.support_threshold.at(table.rows)
        mined, frequent = self._miner.patterns(Contents(table.counts), support, deadline)
        self._worth_mining = max(FEW_PATTERNS, GROWTH_WORTH_MINING * max(len(mined), len(frequent)))
        return mined


class Itemsets(Family):
    """An itemset has no confidence, so its presence is one inequality. It needs all of its subsets."""

    def thresholds(self, rule: CodedPattern) -> Alternatives:
        return (self._facts.frequent(rule),)

    def needs(self, rule: CodedPattern) -> Iterable[CodedPattern]:
        return rule.parents()
