"""The user's methods: what a command is given, what it may write, and the source that is kept."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.cli import main
from rulehide.experiments import audit, bench, run_experiment
from rulehide.experiments.artefact import Artefact
from rulehide.experiments.exchange import INPUTS, OUTPUTS
from rulehide.experiments.experiment import Plan
from rulehide.experiments.methods import read_methods
from rulehide.experiments.study import read_study
from tests.experiments.test_experiment import study

RULE = "A1=1 & A3=1 -> C=0"
SHOP = "id,colour,age,buy\na,red,20,yes\nb,red,21,\nc,dark blue,50,no\nd,red,22,yes\ne,?,51,no\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def kept(outcome, row):
    home = outcome.artefact / "evidence" / row["source_file"].removesuffix(".json")
    return {
        file.relative_to(home).as_posix(): file.read_bytes() for file in home.rglob("*") if file.is_file()
    }


@pytest.fixture
def shop(folder):
    """Row 2 has no class, and is set aside. The items are 1 dark blue, 2 red, 3 young, 4 old, 5 no, 6 yes."""
    settings = '[data]\npath = "shop.csv"\nignore = ["id"]\nbins.age = [30]\n[mining]\nmin_support = 0.5\n'
    settings += 'min_confidence = 0.9\n[hiding]\nrules = ["colour=red -> buy=yes"]\nkeep_rows = [4]\n'
    write(folder, {"shop.csv": SHOP, "shop.toml": settings})
    return rulehide.read_instance("shop.toml")


def read_release(problem, text):
    Path("released").write_text(text)
    return OUTPUTS["released_fimi"][1](problem, Path("released"))


def test_the_files_of_a_command(shop, folder):
    def text(mark):
        INPUTS[mark][1](shop, folder / mark)
        return (folder / mark).read_text().splitlines()

    assert text("fimi") == ["2 3 6", "1 4 5", "2 3 6", "4 5"]
    assert (text("sensitive"), text("rules")) == (["2 6"], ["colour=red -> buy=yes"])
    names = text("items")
    assert names[:2] + names[4:] == ["1 colour=dark blue", "2 colour=red", "5 buy=no", "6 buy=yes"]
    assert text("thresholds") == [
        "rows=4",
        "min_support=2",
        "hide_below=2",
        "support_share=0.5",
        "min_confidence=0.9",
        "max_removed=3",
    ]


@pytest.mark.parametrize("text", ["1 4 5\n2 3 6\n4 5\n", "\ufeff\r\n5\t4 \r\n6 3 2 2\r\n\r\n1 4 5"])
def test_lines_of_the_table_are_a_removal_that_spares_the_kept_rows(shop, text):
    assert read_release(shop, text) == [1]


def test_other_lines_are_an_edited_table(shop):
    def cells(text):
        sheet = read_release(shop, text)
        return sheet.to_frame(list(range(sheet.rows))).fillna("").to_numpy().tolist()

    assert cells("3 6\n1 4 6\n2 3 6\n4 5\n")[:2] == [["a", "", "20", "yes"], ["c", "dark blue", "50", "yes"]]
    assert cells("1 6\n") == [["", "dark blue", "", "yes"]]


@pytest.mark.parametrize(
    ("text", "message"), [("2 6\n7\n", "line 2: '7' is not"), ("0 2", "'0' is not"), ("1 2 6", "two values")]
)
def test_lines_that_are_no_release_are_named(shop, text, message):
    with pytest.raises(InputError, match=message):
        read_release(shop, text)


def test_a_command_that_reads_fimi_lines_answers_with_their_numbers(shop):
    methods = {line: f"sh -c 'echo 1 {line} > $1' {{fimi}} {{out}}" for line in "25"}
    outcome = bench("shop.toml", methods, fair_gaps=False)
    answer = outcome.artefact / "evidence" / "answers" / f"{outcome.rows[0]['key']}.json"
    assert json.loads(answer.read_text())["removed_rows"] == [1, 3]
    assert "no line 5" in outcome.rows[1]["why"]


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_a_c_program_is_compared_with_the_optimum_on_fixed_lists(folder, monkeypatch, plotting):
    shutil.copy(Path(__file__).with_name("hider.c"), folder)
    subprocess.run(["cc", "-o", "hider", "hider.c"], check=True)
    write(folder, {"two.txt": f"A1=0 -> C=1\n{RULE}\n", "elsewhere/empty": ""})
    grid = """methods = ["auto", "c", "slow"]
    baseline = "c"
    hide.paper = [["A3=1 & A1=1 => C=0"], ["A1=0 -> C=1"]]
    hide_files.paper = "two.txt"
    [methods.c]
    method = "./hider {fimi} {sensitive} {thresholds} {mode} {released_fimi}"
    parameters.mode = ["rows", "items", "a; b"]
    sources = "*.c"
    [methods.slow]
    method = "sh -c 'tail -f $0' {items} {out}"
    time_limit = 0.01
    """
    monkeypatch.chdir("elsewhere")
    outcome = run_experiment(study(folder, grid), workers=1)
    assert [(row["draw"], row["sensitive"]) for row in outcome.rows[::5]] == [(1, 1), (2, 1), (3, 2)]
    best, rows, items, failed, slow = outcome.rows[:5]
    problem, frame = (
        rulehide.read_instance(folder / "paper.toml"),
        pd.read_csv(folder / "paper.csv", dtype=str),
    )
    victims = problem.supporters(RULE)[1:]
    assert (best["hidden_rules"], best["status"], best["cost"]) == (RULE, "optimal", 1)
    cost = rulehide.evaluate(problem, victims).cost
    assert (rows["method"], rows["cost"], rows["gap_any_max"]) == ("c mode=rows", cost, cost - 1)
    frame.loc[victims - 1, "A1"] = ""
    assert (items["status"], items["cost"]) == ("edited", rulehide.evaluate(problem, released=frame).cost)
    assert (failed["why"], failed["parameters"]) == (
        "exit 3: no such mode: a; b | at main",
        '{"mode": "a; b"}',
    )
    assert (slow["status"], slow["timed_out"], kept(outcome, slow)) == ("unknown", True, {})
    assert kept(outcome, rows) == {name: (folder / name).read_bytes() for name in ("hider", "hider.c")}
    assert "fixed lists of each size" in outcome.summary and "against c mode=rows" in outcome.summary
    assert outcome.files[-1].name == "g.png" and audit(outcome.artefact).faults == []


def test_results_are_reused_until_an_imported_module_changes(folder, capsys):
    mine = "def hide(problem, spare):\n    from helper import rows\n    return rows(problem)[spare:]\n"
    helper = "def rows(problem):\n    return problem.supporters(problem.sensitive[0])"
    write(folder, {"code/mine.py": mine, "code/helper.py": helper})
    method = 'methods.m = { method = "code/mine.py:hide", parameters.spare = 1 }'
    study(folder, f'methods = "m"\nhide.paper = "{RULE}"', method)

    def run(*flags):
        assert main(["experiment", "study.toml", "--workers", "1", "--json", *flags]) == 0
        out, err = capsys.readouterr()
        return json.loads(out)["rows"][0], err

    assert run()[0]["removed"] == 2
    assert "1 of 1 runs are done. --again" in run()[1]
    assert "[1/1]" in (errors := run("--again")[1]) and "Resuming" not in errors
    write(folder, {"code/helper.py": helper + ".nothing"})
    row, errors = run()
    assert "Resuming" not in errors and "helper.py, line 2: AttributeError" in errors
    (home,) = Path("study-results/evidence/methods").glob("*/helper.py")
    assert home.read_text().endswith(".nothing") and home.parent.name in row["source_file"]
    assert audit("study-results").faults == []


def test_a_solver_takes_parameters_too(folder, monkeypatch):
    path = study(folder, "", 'methods.auto.parameters.without = [[], ["local-search"]]')
    jobs, solve, seen = Plan(read_study(path), Artefact(folder, Deadline()), None).jobs, rulehide.solve, []
    monkeypatch.setattr(rulehide, "solve", lambda p, **how: seen.append(how["without"]) or solve(p, **how))
    assert [job.task.attempt(Deadline()).solution["status"] for job in jobs] == ["optimal"] * 2
    assert seen == [[], ["local-search"]] and len({job.labels["key"] for job in jobs}) == 2


def test_methods_in_two_folders_each_get_their_own_module_and_an_edit_midway_is_reported(folder):
    for name, rows in {"a": [1, 2], "b": [1, 2, 3]}.items():
        mine = "import helper\ndef hide(problem): return helper.ROWS"
        write(folder / name, {"mine.py": mine, "helper.py": f"ROWS = {rows}"})
    path = study(folder, f'methods = ["a/mine.py:hide", "b/mine.py:hide"]\nhide.paper = "{RULE}"')
    outcome = run_experiment(
        path, workers=1, on_row=lambda row, *_: row and write(folder, {"a/helper.py": ""})
    )
    assert [row["removed"] for row in outcome.rows] == [2, 3]
    assert kept(outcome, outcome.rows[1])["helper.py"] == b"ROWS = [1, 2, 3]"
    assert [note for note in outcome.notes if "a/helper.py changed during the runs" in note]


PYTHON = {
    "m.py": "import os, numpy, rulehide, pack.inner\nfrom space.deep import x\ndef f(p): __import__('late')",
    "pack/__init__.py": "",
    "pack/inner.py": "from . import sibling\nfrom .other import y",
    "pack/sibling.py": "import pack.inner",
    "pack/other.py": "y = 1",
    "space/deep/x.py": "",
    "late.py": "",
}
JAVA = {"lib/a.jar": "", "build/p/Main.class": ""}


@pytest.mark.parametrize(
    ("method", "files"),
    [
        ("m.py:f", PYTHON),
        ("m:f", PYTHON),
        (f"{sys.executable} m.py {{out}}", PYTHON),
        (f"{sys.executable} -m m {{out}}", PYTHON),
        ("true --config=a/b.ini {out}", {"a/b.ini": ""}),
        ("./java -cp . Main {out}", {"java": "", "Main.class": ""}),
        ("./java -cp build:lib/* p.Main {out}", {"java": "", **JAVA}),
    ],
)
def test_the_source_is_every_local_file_that_a_method_uses(folder, method, files):
    write(folder, files | {"unused.py": "", "pack/unused.py": "", "named.txt": ""})
    write(folder, {"old/evidence/README.txt": "", "old/evidence/methods/k/Main.class": ""})
    for program in folder.glob("java"):
        program.chmod(0o755)
    (contender,) = read_methods({"m": method}, ["named.*"])
    assert set(contender.source.kept) == {*files, "named.txt"}


def test_a_notebooks_function_is_kept_with_the_modules_that_it_uses(folder, monkeypatch):
    write(folder, {"cell": "def hide(problem):\n    import assistant\n", "assistant.py": ""})
    monkeypatch.syspath_prepend(folder)
    exec(compile((folder / "cell").read_text(), "cell", "exec"), names := {"__name__": "notebook"})
    (contender,) = read_methods([names["hide"]])
    assert contender.source.kept == {"function.py": (folder / "cell").read_bytes(), "assistant.py": b""}
