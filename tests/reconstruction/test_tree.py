from rulehide.base.deadline import Deadline
from rulehide.reconstruction import tree
from rulehide.reconstruction.run import reconstruct
from rulehide.reconstruction.tree import Tree, TreeRule
from tests.reconstruction.tables import random_case

RULES = [
    TreeRule(0, 0, 10, {0: 0, 1: 0}, False),
    TreeRule(1, 0, 10, {0: 0, 2: 0}, False),
    TreeRule(2, 1, 20, {0: 1}, False),
    TreeRule(3, 1, 5, {}, True),
]
VALUES = [[0, 1], [0, 1, 2], [0, 1]]


def test_gr_splits_first_on_what_tells_the_classes_apart():
    assert Tree(RULES, VALUES, "gr", Deadline()).paths[2] == [((0, (1,)),)]


def test_lc_splits_first_on_what_fewest_rules_test():
    paths = Tree(RULES, VALUES, "lc", Deadline()).paths
    assert {path[0] for found in paths.values() for path in found} == {(1, (0,)), (1, (1, 2))}
    assert len(paths[2]) == 4


def test_the_default_rule_gets_the_paths_that_no_rule_covers():
    for method in ("gr", "lc"):
        paths = Tree(RULES, VALUES, method, Deadline()).paths[3]
        assert [dict(path) for path in paths] == [{0: (0,), 1: (1, 2), 2: (1,)}]


def test_a_tree_cut_short_still_gives_every_row_and_says_so(monkeypatch):
    monkeypatch.setattr(tree, "MAX_TREE_SIZE", 8)
    table, public, sensitive = random_case(1)
    result = reconstruct(table, sensitive, rules=public, method="lc")
    assert len(result.released) == len(table)
    assert any("size limit" in note for note in result.notes)
