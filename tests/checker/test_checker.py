import ast
import lzma
import math
import random
import sys
from fractions import Fraction
from pathlib import Path

import pytest

import rulehide.checker
from rulehide.base.errors import InputError
from rulehide.checker import Rejected, check_certificate, require_covered
from rulehide.checker.certificate import MAX_BYTES
from rulehide.checker.meaning import Meaning
from rulehide.problem.problem import Problem
from tests.checker.files import REFUSED, certified, load, optimum, save, verdict
from tests.problems import paper_problem, sheet_of
from tests.test_layers import VOCABULARY

PROBLEM = paper_problem("A1=1 & A3=1 -> C=0", scope="supporting")
SOURCES = sorted(Path(rulehide.checker.__file__).parent.glob("*.py"))


@pytest.fixture
def path(tmp_path):
    assert certified(PROBLEM, tmp_path / "proof").bound == 2
    return tmp_path / "proof"


def lines_of_code(text):
    """Without blank lines, comments and docstrings."""
    lines = dict(enumerate(map(str.strip, text.splitlines()), start=1))
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str):
            lines |= dict.fromkeys(range(node.lineno, node.end_lineno + 1), "")
    return sum(1 for line in lines.values() if line and not line.startswith("#"))


def test_the_checker_is_short_and_stands_alone():
    lines = {source.name: lines_of_code(source.read_text()) for source in SOURCES}
    assert lines.pop("peers.py") <= 40 and lines.pop("pricing.py") <= 100 and sum(lines.values()) <= 688
    nodes = [node for source in SOURCES for node in ast.walk(ast.parse(source.read_text()))]
    names = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    names |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    own = tuple(f"rulehide.{package}." for package in (*VOCABULARY, "checker"))
    outside = {name for name in names if not name.startswith(own)}
    assert {name.split(".")[0] for name in outside} - sys.stdlib_module_names == {"numpy"}


def test_another_problem_is_told_by_its_hash(path):
    with pytest.raises(Rejected, match="another table or problem"):
        check_certificate(PROBLEM.replace(scope="any"), path)


def test_an_unknown_option_is_refused_by_name():
    class Extended(Problem):
        settings = property(lambda self: {"min_lift": 2})

    require_covered(PROBLEM)
    with pytest.raises(InputError, match="min_lift"):
        require_covered(Extended(PROBLEM.table, min_support=2, min_confidence=1))


def test_a_rule_cannot_be_paid_for_twice(path):
    document = load(path)
    present = next(atom for atom in document["atoms"] if atom[0] == "present" and len(atom[1]) > 1)
    document["atoms"].append(["present", present[1][::-1], present[2]])
    with pytest.raises(Rejected, match="listed twice"):
        check_certificate(PROBLEM, save(document, path))


def test_a_ghost_needs_every_generalisation(path):
    rule = [[["A1", "1"], ["A2", "0"]], "0"]
    shorter = [["confident", [condition], "0"] for condition in rule[0]]
    document = load(path)
    document |= {
        "version": 1,
        "bound": [0, 1],
        "atoms": [[kind, *rule] for kind in ("general", "frequent", "confident")] + shorter,
    }
    for clause, expected in (([1, -2, -3, 4, 5], 0), ([1, -2, -3, 4], REFUSED)):
        document["steps"] = [["given", clause], ["cost", [], [], [], 1]]
        assert verdict(PROBLEM, document, path) == expected
    document["atoms"].pop()
    assert verdict(PROBLEM, document, path) is REFUSED


def test_multipliers_cannot_overflow(path):
    # "Fewer than no supporters" is refuted by any multiplier, and "at least one" by none.
    atoms = [["linear", [], [["C", "1"]], [1, 0, 0, 0, least]] for least in (0, 1)]
    document = load(path) | {"bound": [0, 1], "atoms": atoms}
    for multiplier in (1, 2**61, 2**62, 2**63 - 1):
        for clause, expected in (([1], 0), ([-2], REFUSED)):
            document["steps"] = [["rows", clause, [multiplier]], ["cost", [], [], [], 1]]
            assert verdict(PROBLEM, document, path) == expected


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda packed: b"", "cut short"),
        (lambda packed: packed[:-9], "cut short"),
        (lambda packed: packed + b"x", "after its end"),
        (lambda packed: b"name,class\n" * 9, "not a usable certificate"),
        (lambda packed: packed[:90] + bytes([packed[90] ^ 1]) + packed[91:], "not a usable certificate"),
        (lambda packed: lzma.compress(b"\xff\xfe{"), "not a usable certificate"),
        (lambda packed: lzma.compress(b"[" * 10**6, preset=0), "not a usable certificate"),
        (lambda packed: lzma.compress(b"9" * 10**6, preset=0), "not a usable certificate"),
        (lambda packed: lzma.compress(bytes(MAX_BYTES + 1), preset=0), "limit of 64 MiB"),
    ],
)
def test_a_damaged_file_is_refused(path, damage, cause):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=cause):
        check_certificate(PROBLEM, path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"budget": -1}, "budget"),
        ({"version": 5}, "only versions 1 to 4"),
        ({"version": True}, "only versions 1 to 4"),
        ({"version": 1, "atoms": [["linear", [], "0", [1, 0, 0, 0, 1]]]}, "malformed"),
        ({"version": 2, "atoms": [["general", [], "0"]]}, "malformed"),
        ({"atoms": [["general", [["A1", "0"]], "0"]]}, "malformed"),
        ({"atoms": [["present", [["A1"]], []]]}, "malformed item"),
        ({"atoms": [["linear", [], [], [1, 0, 0, 0]]]}, "malformed"),
        ({"atoms": [["linear", [], [], [0.5, 0, 0, 0, 1]]]}, "factor"),
        ({"atoms": [["linear", [], [], [2**63, 0, 0, 0, 1]]]}, "factor"),
        ({"atoms": [["losing", [1], [], [1, 0, 0, 0, 1]]]}, "malformed"),
        *(({"atoms": [["equal", row, [1, 0, 0, 0, 1]]]}, "malformed") for row in (0, 11, 2**62, "1", [1])),
        ({"format": 1}, "format"),
        ({"bound": [1, 0]}, "bound"),
        ({"steps": None}, "needs"),
        ({"steps": [["chain", [], [0]]]}, "earlier step"),
        ({"steps": [["given", [10**6]]]}, "does not exist"),
        ({"steps": [["rows", [1], [-1]]]}, "multiplier"),
        ({"steps": [["rows", [1], [0.5]]]}, "multiplier"),
        ({"steps": [["cost", [], [], [], -1]]}, "multiplier"),
    ],
)
def test_a_malformed_file_is_refused(path, change, cause):
    with pytest.raises(InputError, match=cause):
        check_certificate(PROBLEM, save(load(path) | change, path))


def test_a_share_becomes_the_least_ratio_of_row_counts_that_reaches_it():
    for rows in (1, 2, 7, 30):
        table = Problem(sheet_of("AC", ["ax"] * rows), min_support=1, min_confidence=1)
        for share in (Fraction(part, 211) for part in range(212)):
            least = min(Fraction(math.ceil(share * whole), whole) for whole in range(1, rows + 1))
            assert Meaning(table, 2)._ratio(share) == least


def test_version_2_counts_a_rows_equals_by_the_class_that_it_names(path):
    # Row 1 has class 0, and one equal.
    document = load(path) | {
        "version": 2,
        "bound": [0, 1],
        "steps": [["rows", [-1], [1]], ["cost", [], [], [], 1]],
    }
    for label, factors, most in (("0", [1, 5], 2), ("1", [1, 5], 10), ("1", [1, 0], 0)):
        for least, expected in ((most + 1, 0), (most, REFUSED)):
            document["atoms"] = [["linear", 1, label, [*factors, 0, 0, least]]]
            assert verdict(PROBLEM, document, path) == expected
    other = PROBLEM.replace(patterns="class-rules")
    with pytest.raises(InputError, match="only general rules"):
        check_certificate(other, save(document | {"instance_sha256": other.sha256}, path))


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        check_certificate(PROBLEM, tmp_path / "absent")


def test_too_much_work_is_refused_before_it_starts(path):
    names = [f"a{at}" for at in range(41)]
    problem = Problem(sheet_of(names, ["0" * 41, "1" * 41]), min_support=1, min_confidence=1)
    atom = ["present", [[name, "0"] for name in names[:40]], [[names[40], "0"]]]
    document = load(path) | {"instance_sha256": problem.sha256, "atoms": [atom], "steps": []}
    with pytest.raises(InputError, match="limit on work"):
        check_certificate(problem, save(document, path))


def test_junk_anywhere_gives_a_verdict_and_never_a_crash(path):
    rng, original = random.Random(0), path.read_bytes()
    for _ in range(400):
        path.write_bytes(original)
        holder = document = load(path)
        key = rng.choice(["bound", "atoms", "atoms", "steps", "steps"])
        while isinstance(holder[key], list) and holder[key] and rng.random() < 0.9:
            holder, key = holder[key], rng.randrange(len(holder[key]))
        holder[key] = rng.choice([None, True, -1, 0, 3, 10**400, 1.5, "", "linear", "equal", [], [[]], {}])
        bound = verdict(PROBLEM, document, path)
        assert bound is REFUSED or bound <= 2


def test_a_clique_needs_every_pair(path):
    # Three of the four supporters must go, and each takes a rule with it.
    rows = [
        "saxxxp",
        "sxaxxp",
        "sxxaxp",
        "sxxxap",
        "tayyyp",
        "uyayyp",
        "vyyayp",
        "wyyyap",
        "zxxxxq",
        "zyyyyq",
    ]
    problem = Problem(
        sheet_of("SABCDK", rows), min_support=2, min_confidence=1, max_length=1, sensitive="S=s -> K=p"
    )
    assert certified(problem, path).bound == optimum(problem) == 3
    document = load(path)
    (at,) = (at for at, step in enumerate(document["steps"]) if step[0] == "clique")
    _, literals, premises = document["steps"][at]
    assert (len(literals), len(premises)) == (4, 6)
    for forged in (
        [literals, [*premises[1:], premises[1]]],
        [[*literals, literals[0]], premises],
        [[*literals, -literals[0]], premises],
        [[], premises],
    ):
        document["steps"][at] = ["clique", *forged]
        assert verdict(problem, document, path) is REFUSED
    document["steps"][at] = ["clique", literals, premises]
    assert verdict(problem, document, path) == 3
    assert verdict(problem, document | {"bound": [4, 1]}, path) is REFUSED
