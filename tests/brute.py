"""The problem's definitions, applied row by row with no cleverness. The oracle for everything else."""

from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache
from itertools import combinations
from math import ceil, floor, inf

import numpy as np

from rulehide.data.patterns import AssociationRule, Itemset, Rule
from rulehide.problem.crowds import drawn_thresholds


def rows_of(table):
    """Each row as (its conditions or items in order, its class or None)."""
    rows = []
    for distinct in table.distinct_of_row:
        if hasattr(table, "classes"):
            cells = zip(table.attributes, table.distinct[distinct], strict=True)
            conditions = tuple((column.name, column.values[code]) for column, code in cells if code >= 0)
            rows.append((conditions, table.classes.values[table.labels[distinct]]))
        else:
            rows.append((tuple(table.item_names[item] for item in table.distinct.at(distinct)), None))
    return rows


def records_of(table, names):
    """Each row's value in each of these columns, read again from the sheet. None is a missing cell."""
    encoding, columns = table.encoding, {}
    for name in names:
        column = table.sheet.column(name)
        texts = [[*column.values, column.null or ""][column.codes[row - 1]] for row in table.row_numbers]
        markers = {*encoding.missing_values, column.null}
        if bins := {**encoding.bins, **table.dropped_bins}.get(name):
            numbers = sorted(float(text) for text in texts if text not in markers)
            if isinstance(bins, int):
                bins = {numbers[ceil(Fraction(at * len(numbers), bins)) - 1] for at in range(1, bins)}
            texts = [text if text in markers else bin_of(float(text), bins) for text in texts]
        columns[name] = [None if text in markers and encoding.missing != "value" else text for text in texts]
    return [{name: columns[name][at] for name in names} for at in range(table.rows)]


def bin_of(number, cuts):
    low = max((cut for cut in cuts if cut < number), default=-inf)
    high = min((cut for cut in cuts if cut >= number), default=inf)
    return f"({low:.15g},{high:.15g}" + (")" if high == inf else "]")


def subsets(items, longest=None):
    """Those that are not empty."""
    for length in range(1, min(len(items), longest or inf) + 1):
        yield from combinations(items, length)


class Definitions:
    """A set of rows is an integer with one bit a row.

    A removal is a tuple of 0-based places or, when items are removed, of (place, item). `kept(removal)` is
    its release: a set of rows, or else the set of rows that have lost each item. With `any_item`, every item
    may go, and not only those of the sensitive patterns.
    """

    def __init__(self, problem, any_item=False):
        self.problem, self.any_item = problem, any_item
        table = problem.table
        self.rows = rows_of(table)
        self.everything = 2 ** len(self.rows) - 1
        self.masks, self.holders, self.removable = map(cache, (self.masks, self.holders, self.removable))
        self.amounts = cache(self.amounts)
        self.column_of_items = None if table.encoding.layout == "table" else table.attributes[0].name
        rules = {rule for row in self.rows for rule in self.supported_by(*row)}
        self.rules = [(rule, *self.masks(rule)) for rule in rules]
        self.before = self.mined(self.everything)
        self.used = [column.name for column in table.used_columns]
        similar = [
            rule
            for rule in sorted(self.before - set(problem.named), key=str)
            if problem.hide_similar is not None
            and any(self.overlap(rule, named) >= problem.hide_similar for named in self.comparable(rule))
        ]
        self.sensitive = (*problem.named, *similar)
        self.must_hide = self.sensitive if problem.must_hide == problem.sensitive else problem.must_hide
        if problem.disclosed_weight is not None:
            self.must_hide = ()
        self.longer = {
            rule: self.specialisations(rule) if problem.hide_longer else [] for rule in self.sensitive
        }
        self.drawn = drawn_amounts(problem)
        self.exempt = {*self.sensitive, *(other for rules in self.longer.values() for other in rules)}
        drifting = () if problem.max_drift is None else problem.drift_columns or self.used
        self.drifting = [group for name in drifting for group in self.groups((), name)]
        self.limited = [
            (limit, group) for limit in problem.limits for group in self.groups(limit.conditions, limit.each)
        ]

    def supported_by(self, items, label):
        """The family's patterns that one row supports."""
        problem = self.problem
        for body in subsets(items, problem.max_length):
            if problem.patterns == "itemsets":
                yield Itemset(body)
            elif problem.patterns == "rules":
                for head in subsets([item for item in items if item not in body], problem.max_consequent):
                    yield AssociationRule(body, head)
            else:
                yield Rule(body, problem.table.classes.name, label)

    def specialisations(self, rule):
        """Those within max_length that have a supporter."""
        if not isinstance(rule, AssociationRule):
            return [other for other, *_ in self.rules if other.specialises(rule)]
        bodies = {
            body
            for items, _ in self.rows
            if set(rule.head) <= set(items)
            for body in subsets([item for item in items if item not in rule.head], self.problem.max_length)
        }
        return [AssociationRule(body, rule.head) for body in bodies if set(rule.body) < set(body)]

    def peer_supports(self, secret, kept):
        """Those of the patterns of its shape that are under the threshold in a release, the highest first."""
        problem, supports = self.problem, []
        bodies = {
            body
            for items, _ in self.rows
            for body in combinations([item for item in items if item not in secret.head], len(secret.body))
        }
        for body in bodies:
            support = self.holding((*body, *secret.head), kept).bit_count()
            is_rare = 0 < support < self.threshold(problem.min_support, kept)
            is_confident = support >= problem.min_confidence * self.holding(body, kept).bit_count()
            holds_one = any({*rule.body, *rule.head} <= {*body, *secret.head} for rule in self.sensitive)
            if is_rare and is_confident and not holds_one:
                supports.append(support)
        return sorted(supports, reverse=True)

    def amounts(self, rule):
        """The counts and shares below which a sensitive pattern must fall."""
        problem = self.problem
        if rule in problem.named:
            given = [problem.thresholds.get(rule, problem.hide_below or problem.min_support)]
        else:
            bringing = [
                one for one in self.comparable(rule) if self.overlap(rule, one) >= problem.hide_similar
            ]
            given = [amount for one in bringing for amount in self.amounts(one)]
        return [problem.min_support, *given, *self.drawn.get(rule, ())]

    def comparable(self, rule):
        """The named sensitive patterns with which it can overlap."""
        return [named for named in self.problem.named if named.head == rule.head]

    def overlap(self, rule, other):
        one, two = self.masks(rule)[0], self.masks(other)[0]
        return share_of(one & two, one | two) if one | two else 0

    def holders(self, item):
        """The rows of D that hold an item, or that meet a (column, value)."""
        if isinstance(item, str):
            return sum(1 << at for at, (items, _) in enumerate(self.rows) if item in items)
        records = records_of(self.problem.table, item[:1])
        return sum(1 << at for at, record in enumerate(records) if record[item[0]] == item[1])

    def present(self, kept):
        return kept if isinstance(kept, int) else self.everything

    def holding(self, items, kept):
        """The rows of a release that hold all of these."""
        rows = self.present(kept)
        for item in items:
            rows &= self.holders(item) & ~(0 if isinstance(kept, int) else kept.get(item, 0))
        return rows

    def masks(self, rule):
        """Its supporters in D, and the rows that hold its body."""
        matching = self.holding(rule.body, self.everything)
        return self.holding(rule.head, matching), matching

    def counts(self, rule, kept):
        """Its support in a release, and how many rows hold its body."""
        if isinstance(kept, int):
            supporters, matching = self.masks(rule)
            return (supporters & kept).bit_count(), (matching & kept).bit_count()
        matching = self.holding(rule.body, kept)
        return (matching & self.holding(rule.head, kept)).bit_count(), matching.bit_count()

    def as_items(self, conditions):
        return tuple(value if name == self.column_of_items else (name, value) for name, value in conditions)

    def groups(self, where, each):
        """Each group is the items and conditions that its rows hold."""
        table, where = self.problem.table, self.as_items(where)
        if each is None:
            return [where]
        if each == self.column_of_items:
            values = table.item_names
        elif self.column_of_items and each in table.item_names:
            values = [each]
        else:
            values = {(each, record[each]) for record in records_of(table, [each])} - {(each, None)}
        return [(*where, value) for value in sorted(values) if self.holding((*where, value), self.everything)]

    def share(self, group, kept):
        return share_of(self.holding(group, kept), self.present(kept))

    def drift(self, group, kept):
        return self.share(group, kept) - self.share(group, self.everything)

    def rate(self, limit, group, kept):
        return share_of(self.holding(self.as_items(limit.rate_conditions), kept), self.holding(group, kept))

    def meets(self, limit, group, kept):
        before, after = (self.holding(group, rows).bit_count() for rows in (self.everything, kept))
        most = limit.max_removed
        if most is not None and before - after > (most if isinstance(most, int) else floor(most * before)):
            return False
        if not is_between(limit.min_share, self.share(group, kept), limit.max_share):
            return False
        if not before or not limit.rate_conditions:
            return True
        if not after:
            return False
        rate = self.rate(limit, group, kept)
        drift = abs(rate - self.rate(limit, group, self.everything))
        return is_between(limit.min_rate, rate, limit.max_rate) and is_between(0, drift, limit.max_rate_drift)

    def within_limits(self, kept):
        return all(self.meets(limit, group, kept) for limit, group in self.limited) and all(
            abs(self.drift(group, kept)) <= self.problem.max_drift for group in self.drifting
        )

    def threshold(self, amount, kept):
        if isinstance(amount, int):
            return amount
        rows = self.present(kept) if self.problem.support_of == "released" else self.everything
        return ceil(amount * rows.bit_count())

    def mined(self, kept):
        least = self.threshold(self.problem.min_support, kept)
        needed, out_of = self.problem.min_confidence.as_integer_ratio()
        interesting = [
            rule
            for rule, supporters, _ in self.rules
            if supporters.bit_count() >= least
            for support, matches in [self.counts(rule, kept)]
            if support >= least and support * out_of >= matches * needed
        ]
        if self.problem.patterns != "general-rules":
            return set(interesting)
        return {rule for rule in interesting if not any(map(rule.specialises, interesting))}

    general = mined

    def is_hidden(self, rule, kept):
        """Under hide_longer, a sensitive rule is hidden only if its specialisations are."""
        return all(self.is_hidden_itself(one, kept, rule) for one in (rule, *self.longer.get(rule, ())))

    def is_hidden_itself(self, rule, kept, secret=None):
        problem = self.problem
        support, matches = self.counts(rule, kept)
        is_rare = all(support < self.threshold(amount, kept) for amount in self.amounts(secret or rule))
        if problem.hide_by == "support":
            return is_rare
        below = problem.hide_confidence_below
        is_weak = support == 0 or support < matches * (problem.min_confidence if below is None else below)
        ways = {"either": is_rare or is_weak, "confidence": is_weak, "both": is_rare and is_weak}
        return ways[problem.hide_by]

    def removable(self):
        problem = self.problem
        free = [at for at, number in enumerate(problem.table.row_numbers) if number not in problem.keep_rows]
        supported = {at: [rule for rule in self.sensitive if self.masks(rule)[0] >> at & 1] for at in free}
        if problem.remove == "rows":
            return [at for at in free if problem.scope == "any" or supported[at]]
        return [
            (at, item)
            for at in free
            for item in self.rows[at][0]
            if self.any_item or any(item in (*rule.body, *rule.head) for rule in supported[at])
        ]

    def most_removed(self):
        limit = self.problem.max_removed
        size = len(self.rows) if self.problem.remove == "rows" else sum(len(items) for items, _ in self.rows)
        most = size if limit is None else limit if isinstance(limit, int) else int(limit * size)
        return max(0, min(size - 1, most))

    def kept(self, removed):
        if self.problem.remove == "rows":
            return self.everything - sum(1 << at for at in removed)
        losers = defaultdict(int)
        for at, item in removed:
            losers[item] |= 1 << at
        return losers

    def empties_a_transaction(self, removed):
        is_forbidden = self.problem.remove == "items" and not self.problem.may_empty
        return is_forbidden and any(
            lost == len(self.rows[at][0]) for at, lost in Counter(at for at, _ in removed).items()
        )

    def removals(self, size=None):
        """Every removal that the scope, the budget and keep_rows allow, by size; or those of one size."""
        for length in range(self.most_removed() + 1) if size is None else [size]:
            for removed in combinations(self.removable(), length):
                if not self.empties_a_transaction(removed):
                    yield removed

    def numbered(self, removed):
        """The removal as the verifier takes it: row numbers, or pairs of a row's and an item's number."""
        table = self.problem.table
        if self.problem.remove == "rows":
            return table.row_numbers[list(removed)]
        pairs = [(table.row_numbers[at], table.item_numbers[item]) for at, item in removed]
        return np.array(pairs, dtype=np.int64).reshape(-1, 2)

    def cost(self, removed, must_hide=None):
        """None unless this removal meets the limits and the rules' demands."""
        problem, kept = self.problem, self.kept(removed)
        must_hide = self.must_hide if must_hide is None else must_hide
        if not all(self.is_hidden(rule, kept) for rule in must_hide) or not self.within_limits(kept):
            return None
        after = self.mined(kept)
        if not set(problem.keep_rules) <= after:
            return None
        lost, ghost = self.before - after - self.exempt, after - self.before - self.exempt
        weights = [problem.rule_weights.get(rule, problem.lost_weight) for rule in lost]
        if problem.disclosed_weight is not None:
            weights += [problem.disclosed_weight for rule in self.sensitive if not self.is_hidden(rule, kept)]
        return Fraction(
            sum(weights) + sum(problem.rule_weights.get(rule, problem.ghost_weight) for rule in ghost)
        )


def drawn_amounts(problem):
    """The random choice is the product's own. tests/problem/test_crowds.py holds it to its definition."""
    if not problem.crowds:
        return {}
    drawn = drawn_thresholds(problem.table, problem.sensitive, problem.crowds, problem.support_threshold)
    return {rule: [threshold.amount] for rule, threshold in drawn}


def share_of(group, rows):
    return Fraction((group & rows).bit_count(), rows.bit_count())


def is_between(least, share, most):
    return (least is None or share >= least) and (most is None or share <= most)


def brute_frontier(problem, any_item=False):
    """Every non-dominated (cost, rows or items removed), by ascending number removed."""
    definitions = Definitions(problem, any_item)
    points = []
    for size in range(definitions.most_removed() + 1):
        costs = map(definitions.cost, definitions.removals(size))
        least = min((cost for cost in costs if cost is not None), default=None)
        if least is not None and (not points or least < points[-1][0]):
            points.append((least, size))
        if least == 0:
            break
    return points


def brute_force(problem, any_item=False):
    """The least cost and the fewest rows or items removed at it, or None when there is no sanitization."""
    return next(reversed(brute_frontier(problem, any_item)), None)


def brute_fewest_rows(problem, max_cost):
    """The fewest rows removed at a cost of at most `max_cost`, and the least cost with them, or None."""
    return next(
        ((rows, cost) for cost, rows in brute_frontier(problem) if cost <= Fraction(str(max_cost))), None
    )


def brute_hide_most(problem, max_cost=0):
    """The most rules hidden at a cost of at most `max_cost`; then the least cost; then the fewest rows.

    None when no release meets the other requirements at that cost.
    """
    definitions, answers = Definitions(problem), []
    for removed in definitions.removals():
        cost = definitions.cost(removed, must_hide=())
        if cost is not None and cost <= Fraction(str(max_cost)):
            kept = definitions.kept(removed)
            answers.append(
                (sum(definitions.is_hidden(r, kept) for r in definitions.sensitive), cost, len(removed))
            )
    return min(answers, key=lambda answer: (-answer[0], *answer[1:]), default=None)


def brute_least_budget(problem):
    """The least max_removed under which there is a sanitization, or None."""
    return next((rows for _, rows in brute_frontier(problem.replace(max_removed=None))), None)


def brute_least_drift(problem):
    """The least max_drift under which there is a sanitization, or None."""
    definitions = Definitions(problem.replace(max_drift=1))
    drifts = [
        max(
            (abs(definitions.drift(group, definitions.kept(removed))) for group in definitions.drifting),
            default=0,
        )
        for removed in definitions.removals()
        if definitions.cost(removed) is not None
    ]
    return min(drifts, default=None)
