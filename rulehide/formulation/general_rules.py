"""The family of general rules: an interesting class rule counts only if no generalisation is interesting."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import combinations

from rulehide.base.deadline import Deadline
from rulehide.data.patterns import CodedPattern, Counts
from rulehide.data.table import Table
from rulehide.formulation.clauses import Clause
from rulehide.formulation.family import Family, IsFree
from rulehide.mining.contents import Contents, Mined
from rulehide.mining.general import mine_candidates
from rulehide.mining.general_releases import ReleaseMiner
from rulehide.mining.trie import RuleTrie
from rulehide.problem.inequality import Inequality

SHORT_RULE = 5
"""Up to this many conditions, all of a rule's generalisations are written down at once."""

_Items = tuple[int, ...]


class GeneralRules(Family):
    covers = True

    def mine(self, contents: Contents, deadline: Deadline, in_full: bool = False) -> Mined:
        support = self._problem.support_threshold.at(contents.rows)
        return self._release_miner.general(contents.counts, support, deadline)

    def present(self, rule: CodedPattern, term: int) -> Iterator[Clause]:
        """Adds (6). A long rule gets it for its parents, and for any other once that is a ghost (R2)."""
        yield from super().present(rule, term)
        is_long = len(rule.body) > SHORT_RULE
        if is_long:
            for item in rule.body:
                self._long_rules[rule.head, item][rule] = term
        shorter = rule.parents() if is_long else rule.generalisations()
        yield from (Clause(term, (~self._facts.confident(other),)) for other in shorter)

    def absent(self, rule: CodedPattern, term: int, in_full: bool = False) -> Clause:
        """A long rule's clause starts with only the generalisations that are general in D."""
        uninteresting = super().absent(rule, term).alternatives
        confident = self._facts.confident
        if len(rule.body) > SHORT_RULE and not in_full:
            general = self._trie.generalisations(rule)
            return Clause(term, (*uninteresting, *map(confident, general)), partial=True)
        # Ghosts share most generalisations, so each inequality is made once and looked up by a plain tuple.
        known, head = self._confident, rule.head
        above = [
            known.get((body, head)) or known.setdefault((body, head), confident(CodedPattern(body, head)))
            for length in range(1, len(rule.body))
            for body in combinations(rule.body, length)
        ]
        return Clause(term, (*uninteresting, *above))

    def revealed_by(self, ghost: CodedPattern) -> Iterator[Clause]:
        """Clause (6) for each long rule of D of which the ghost is a generalisation."""
        fewest, *others = sorted((self._long_rules[ghost.head, item] for item in ghost.body), key=len)
        for rule, term in fewest.items():
            if all(rule in having for having in others):
                yield Clause(term, (~self._facts.confident(ghost),))

    def nearest(self, ghosts: Iterable[CodedPattern], is_free: IsFree) -> list[CodedPattern]:
        """Rounding can lose a rule that the point keeps. The ghosts below that rule are left out."""
        return [ghost for ghost in ghosts if all(map(is_free, self._trie.generalisations(ghost)))]

    def candidates(self, support: int, deadline: Deadline) -> Collection[CodedPattern]:
        return mine_candidates(self._table, support, self._problem.max_length, deadline)

    def _mine_table(self, deadline: Deadline) -> dict[CodedPattern, Counts]:
        problem, table = self._problem, self._problem.table
        assert isinstance(table, Table)
        self._table = table
        self._confident: dict[tuple[_Items, _Items], Inequality] = {}
        self._long_rules: dict[tuple[_Items, int], dict[CodedPattern, int]] = defaultdict(dict)
        """By class and condition: the long general rules that have it, and their terms."""
        support = problem.support_threshold.at(table.rows)
        self._release_miner = ReleaseMiner(table, problem.min_confidence, problem.max_length, self._threads)
        mined = self._release_miner.general(table.counts, support, deadline).rules
        self._trie = RuleTrie(mined)
        return mined
