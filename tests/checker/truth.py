"""What atoms say of one release, by the brute force's definitions alone."""

from collections import defaultdict
from functools import cache, cached_property
from operator import mul

from rulehide.checker.certificate import Atom
from rulehide.checker.edits import only_needed_items_go
from rulehide.checker.meaning import Present
from tests.brute import Definitions, records_of


class Judge(Definitions):
    def __init__(self, problem):
        super().__init__(problem)
        self.table = problem.table
        self.place_of = {int(number): at for at, number in enumerate(self.table.row_numbers)}
        self.named = cache(lambda items: self.as_items(map(self.table.condition, items)))
        records = records_of(self.table, [column.name for column in self.table.group_columns])
        self.contents = list(zip(self.rows, records, strict=True))

    def removes_nothing_needless(self, removed):
        """Each item is the only one that its row loses of some sensitive itemset."""
        return all(
            any(
                self.masks(itemset)[0] >> at & 1
                and [one for one in itemset.items if (at, one) in removed] == [item]
                for itemset in self.sensitive
            )
            for at, item in removed
        )

    def is_covered(self, removed):
        """Whether the steps of a proof speak of this removal."""
        is_narrowed = self.problem.remove == "items" and only_needed_items_go(self.problem)
        return not is_narrowed or self.removes_nothing_needless(removed)


class Release:
    def __init__(self, judge, removed):
        self.judge, self.removed, self.kept = judge, removed, judge.kept(removed)

    @cached_property
    def mined(self):
        return set(map(self.judge.table.code, self.judge.mined(self.kept)))

    @cached_property
    def disclosed(self):
        judge = self.judge
        return {judge.table.code(rule) for rule in judge.sensitive if not judge.is_hidden(rule, self.kept)}

    def counts(self, atom):
        """P, N, T and m."""
        judge, kept = self.judge, self.kept
        body, head = map(judge.named, atom.rule)
        if atom.kind == "losing":
            lost = defaultdict(set)
            for at, item in self.removed:
                lost[at].add(item)
            supporters = matches = sum(lost[judge.place_of[row]] != set(body) for row in atom.rows)
        else:
            matching = judge.holding(body, kept)
            if atom.kind == "equal":
                content = judge.contents[judge.place_of[atom.number]]
                matching &= sum(1 << at for at, other in enumerate(judge.contents) if other == content)
            supporters, matches = (matching & judge.holding(head, kept)).bit_count(), matching.bit_count()
        size = len(judge.rows) if isinstance(kept, int) else sum(len(items) for items, _ in judge.rows)
        least = judge.threshold(judge.problem.min_support, kept)
        return supporters, matches - supporters, size - len(self.removed), least

    def holds(self, atom):
        if atom.kind in ("present", "disclosed"):
            return atom.rule in (self.mined if atom.kind == "present" else self.disclosed)
        return sum(map(mul, self.counts(atom), atom.factors)) >= atom.factors[4]

    def literals(self, atoms):
        """Those that are true."""
        return {at if self.holds(atom) else -at for at, atom in enumerate(atoms, start=1)}

    def bears_out(self, said):
        """A statement of a given clause."""
        if isinstance(said, Present):
            return self.holds(Atom(said.kind, said.rule)) == said.truth
        return self.holds(Atom("linear", said.rule, 0, said[1:6]))
