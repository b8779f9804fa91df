"""Mines the data, or a release of it, for any family of patterns."""

from contextlib import suppress
from itertools import count

from rulehide.base.deadline import Deadline
from rulehide.base.errors import TooManyRules
from rulehide.base.thresholds import Mining, least_fraction_from
from rulehide.data.data import Data
from rulehide.data.patterns import MAX_RULES, CodedPattern, Counts
from rulehide.data.table import Table
from rulehide.mining.contents import Contents, Mined
from rulehide.mining.general import mine_general
from rulehide.mining.itemsets import FrequentItemsets

MAX_ITEMSETS_UNDER_RULES = 8 * MAX_RULES
WORK_PER_PATTERN = 1_500


def mine_patterns(
    table: Data, mining: Mining, support: int, deadline: Deadline, threads: int = 1
) -> dict[CodedPattern, Counts]:
    """What the recipient of D would mine, shortest first."""
    if isinstance(table, Table) and mining.patterns == "general-rules":
        return mine_general(table, support, mining.confidence, mining.max_length, deadline, threads=threads)
    return FrequentMiner(table, mining).patterns(Contents(table.counts), support, deadline)[0]


class FrequentMiner:
    """For the families in which every pattern that reaches the thresholds counts. Threads may share it."""

    def __init__(self, table: Data, mining: Mining) -> None:
        self._table, self._mining = table, mining
        self._most = MAX_RULES if mining.patterns == "itemsets" else MAX_ITEMSETS_UNDER_RULES

    def patterns(
        self, contents: Contents, support: int, deadline: Deadline, most: int | None = None
    ) -> tuple[dict[CodedPattern, Counts], FrequentItemsets]:
        """Raises TooManyRules past `most` frequent itemsets."""
        return self._up_to(self._mining.max_length, contents, support, deadline, most)

    def release(self, contents: Contents, support: int, deadline: Deadline, most: int | None) -> Mined:
        """Past `most` frequent itemsets, it gives the patterns of the lengths that fit."""
        try:
            found, frequent = self.patterns(contents, support, deadline, most)
            return Mined(found, frequent.work + WORK_PER_PATTERN * len(frequent))
        except TooManyRules:
            if most is None:
                raise
        found, work = {}, WORK_PER_PATTERN * most
        with suppress(TooManyRules):
            for length in count(1):
                found, frequent = self._up_to(length, contents, support, deadline, most)
                work += frequent.work
        return Mined(found, work, is_whole=False)

    def _up_to(
        self, length: int | None, contents: Contents, support: int, deadline: Deadline, most: int | None
    ) -> tuple[dict[CodedPattern, Counts], FrequentItemsets]:
        table, (family, confidence, _, max_head) = self._table, self._mining
        longest = length if length is None or family == "itemsets" else length + max_head
        most = min(self._most, most or self._most)
        frequent = FrequentItemsets(*contents.listed(table), support, longest, most, deadline)
        if family == "itemsets":
            return frequent.itemsets(), frequent
        first_head = table.head(0)[0] if isinstance(table, Table) else 0
        return frequent.rules(
            least_fraction_from(confidence, table.rows), length, max_head, first_head
        ), frequent
