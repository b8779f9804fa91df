"""What a recipient's own miner finds."""

from fractions import Fraction

import pandas as pd
from mlxtend.frequent_patterns import apriori

from rulehide.data.patterns import Rule


def interesting_by_mlxtend(frame, class_column, share, confidence):
    """Each interesting rule's support."""
    items = [(name, value) for name in frame for value in frame[name].unique()]
    matrix = pd.DataFrame({at: frame[name] == value for at, (name, value) in enumerate(items)})
    found = apriori(matrix, min_support=share)
    support = {itemset: round(part * len(frame)) for part, itemset in found.itertuples(index=False)}
    rules = {}
    for itemset, count in support.items():
        for label in (at for at in itemset if items[at][0] == class_column and len(itemset) > 1):
            if count >= Fraction(str(confidence)) * support[itemset - {label}]:
                conditions = tuple(items[at] for at in sorted(itemset - {label}))
                rules[Rule(conditions, *items[label])] = count
    return rules
