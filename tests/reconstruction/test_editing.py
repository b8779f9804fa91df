from random import Random

import numpy as np
import pytest

from rulehide.base.deadline import Deadline
from rulehide.data.data import Encoding
from rulehide.problem.sources import as_table
from rulehide.reconstruction.editing import Editor
from rulehide.reconstruction.run import reconstruct
from tests.reconstruction.tables import frame, rows_of

PAPER_COUNTERS = {"a1": 5, "a2": 3, "b1": 5, "b2": 6, "c1": 2, "c2": 3, "c3": 5, "d1": 6, "d2": 4}
NAMES = list(PAPER_COUNTERS)


def items(text):
    return frozenset(map(NAMES.index, text.split()))


@pytest.fixture
def paper_editor():
    table = as_table(frame("11111 12211 11211 12311 21120", "A1 A2 A3 A4 C"), Encoding())
    values = [np.array([at for at, name in enumerate(NAMES) if name[0] == letter]) for letter in "abcd"]
    return Editor(table, [items("b2 c3")], items("a1 d1"), values, Deadline())


def test_the_papers_example_gives_t4_c1(paper_editor):
    counters = np.array(list(PAPER_COUNTERS.values()))
    assert paper_editor.edit(items("b2 c3"), counters) == [NAMES.index("c1")]
    assert dict(zip(NAMES, counters, strict=True)) == {**PAPER_COUNTERS, "c1": 3, "c3": 4}


def test_t1_to_t3_stay_as_they_are(paper_editor):
    counters = np.array(list(PAPER_COUNTERS.values()))
    assert paper_editor.edit(items(""), counters) == paper_editor.edit(items("b2"), counters) == []


def test_each_edit_sees_the_counters_that_the_last_one_left(paper_editor):
    counters = np.array(list(PAPER_COUNTERS.values()))
    written = [NAMES[paper_editor.edit(items("b2 c3"), counters)[0]] for _ in range(3)]
    assert written == ["c1", "c1", "c2"]


def test_nlsa_picks_the_attribute_at_random_and_the_value_by_its_counter(paper_editor):
    edits = [
        paper_editor.edit(items("b2 c3"), np.array([*PAPER_COUNTERS.values()]), Random(s)) for s in range(20)
    ]
    assert {NAMES[item] for (item,) in edits} == {"b1", "c1"}


def test_counters_skip_missing_cells_and_follow_added_rows():
    table = as_table(frame("00?p 00?p 011q 1?1q"), Encoding())
    assert table.item_counts(table.counts).tolist() == [3, 1, 2, 1, 2]
    more = table.counts + np.bincount(table.distinct_of_row[[0, 0, 3]], minlength=len(table.counts))
    assert table.item_counts(more).tolist() == [5, 2, 4, 1, 3]
    assert table.tally(1, more).tolist() == [4, 1]


def rebuilt(text, public, sensitive, **arguments):
    return rows_of(reconstruct(frame(text), sensitive, rules=public, **arguments).released)


PUBLIC = ["a=0 -> y=p", "a=1 -> y=q"]


def test_an_edit_does_not_complete_another_sensitive_rule():
    sensitive = ["b=0 -> y=p", "b=1 & c=0 -> y=p"]
    assert rebuilt("000p 111q 121q 121q", PUBLIC, sensitive[:1])[0] == "010p"
    assert rebuilt("000p 111q 121q 121q", PUBLIC, sensitive)[0] == "020p"


def test_an_edit_leaves_a_way_to_make_the_next():
    sensitive = ["b=0 -> y=p", "c=0 -> y=p", "b=1 & c=1 -> y=p"]
    assert rebuilt("000p 111q 121q 121q", PUBLIC, sensitive)[0] == "021p"


def test_a_row_with_no_valid_edit_is_left_out():
    sensitive = ["a=0 & b=0 -> y=p", "b=1 & c=0 -> y=p"]
    assert rebuilt("000p 011p 111q", PUBLIC, sensitive[:1]) == ["010p", "011p", "111q"]
    assert rebuilt("000p 011p 111q", PUBLIC, sensitive)[:2] == ["011p", "011p"]


def test_counters_over_the_supporters_can_choose_otherwise():
    table = "000p 010p 120q 120q"
    assert rebuilt(table, PUBLIC, "b=0 -> y=p")[:2] == ["010p", "010p"]
    assert rebuilt(table, PUBLIC, "b=0 -> y=p", counters="supporters")[:2] == ["010p", "020p"]


@pytest.mark.parametrize(("method", "edited"), [("lsa", 3), ("tr-s", 2), ("tr-a", 0)])
def test_the_variations_differ_where_a_rule_has_supporters_to_spare(method, edited):
    # The rule of class p has six supporters, four of them sensitive, and must give four rows.
    rules = ["a=0 -> y=p", "a=1 -> y=q", "b=1 -> y=q", "c=1 -> y=q"]
    output = rebuilt("000p " * 4 + "011p 011p 111q 111q", rules, "b=0 -> y=p", method=method)
    assert output == ["010p"] * edited + ["011p"] * (4 - edited) + ["111q"] * 4
