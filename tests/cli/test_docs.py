import json
import re
import shlex
import subprocess
from importlib import import_module

import pandas as pd
import pytest

from rulehide.cli import COMMANDS
from tests.conftest import ROOT, code_blocks


def follow(page, run, folder):
    """Does what a page says, and requires the output that it shows. Returns what each command printed."""
    printed, unread = [], ""
    for lead, kind, block in re.findall(r"([^\n]*)\n\n```(\w+)\n(.*?)```", page, re.DOTALL):
        if kind == "sh":
            commands = block.replace("\\\n", "").splitlines()
            printed += [output_of(command, run) for command in commands]
            unread = "".join(printed[-len(commands) :])
        elif kind == "text":
            require_shown(block, unread)
        else:
            verb, name = re.search(r"(Save this as|add this to) `(\S+)`:$", lead).groups()
            with (folder / name).open("w" if verb == "Save this as" else "a") as file:
                file.write(block)
    return printed


def output_of(command, run):
    program, _, words = command.partition(" ")
    if program != "rulehide":
        return subprocess.check_output(shlex.split(command), text=True)
    ran = run(words)
    assert ran.code == 0, (command, ran.err)
    return ran.out + ran.err


def require_shown(block, output):
    """Each line must be a whole line of the output, in order. Three dots stand for any text."""
    lines = iter(output.splitlines())
    for shown in block.splitlines():
        if shown.strip() != "...":
            pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
            assert any(re.fullmatch(pattern, line.strip()) for line in lines), (shown, output)


def test_the_example_of_a_table_runs_as_written(run, folder):
    printed = follow((ROOT / "docs/example-table.md").read_text(), run, folder)
    frontier, _, last, _, _, mined = printed[3:]
    points = re.findall(r"^ +(\d+) +\S+% +(\d+) ", frontier, re.MULTILINE)
    assert (points[0], points[-1]) == (("22", "7"), ("37", "4")) and (folder / "frontier.png").exists()
    assert "(support" in mined and "department=sales & overtime=yes" not in mined
    assert set(re.findall(r"FAIL +(\w+)", last)) == {"crowd"} and "2.37 → 1.5" in last
    released = pd.read_csv("released.csv")
    assert len(released) >= 0.75 * 240 and released.columns[0] == "department"
    left = released["left"] == "yes"
    assert 0.25 <= left[(released["department"] == "sales") & (released["overtime"] == "yes")].mean() <= 0.39
    checks = json.loads((folder / "solution.json").read_text())["checks"]
    assert [check["passed"] for check in checks] == [True] * 5 + [False] and checks[-1]["name"] == "crowd"


def test_the_example_of_receipts_runs_as_written(run, folder):
    *_, solved, mined = follow((ROOT / "docs/example-receipts.md").read_text(), run, folder)
    assert "Unavoidable: 1 of 1 lost itemset" in solved and "beer, nappies}" not in mined
    sold, till = (pd.read_csv(name) for name in ("demo/shop.csv", "till.csv"))
    assert len(sold) - len(till) == 15 and set(sold["receipt"]) == set(till["receipt"])
    # The support threshold is 12 receipts, so without a crowd 11 would hold the secret.
    assert sum({"beer", "nappies"} <= set(items) for _, items in till.groupby("receipt")["product"]) == 9


def test_the_example_of_a_new_method_runs_as_written(run, folder):
    # The later steps need the groceries, and tests/experiments/test_sweeps.py runs them.
    follow((ROOT / "docs/example-method.md").read_text().split("## 3.")[0], run, folder)
    assert pd.read_csv("bench.csv").set_index("method").gap_max.to_dict() == {"auto": 0, "mine": 2}


def test_the_readmes_first_command_prints_what_it_shows(run, monkeypatch):
    readme = (ROOT / "README.md").read_text()
    monkeypatch.chdir(ROOT)
    commands = re.findall(r"^ +\.venv/bin/(rulehide [^&\n]+)", readme, re.MULTILINE)
    output = "".join(output_of(f"{command} --no-advice", run) for command in commands)
    require_shown(code_blocks("README.md", "text")[0], output)


def test_the_examples_in_the_help_run_in_turn(run):
    abouts = "\n".join(import_module(f"rulehide.cli.commands.{name}").ABOUT for name in COMMANDS)
    examples = re.findall(r"^  (rulehide .*)", abouts, re.MULTILINE)
    assert {example.split()[1] for example in examples} == set(COMMANDS) - {"experiment"}
    for example in examples:
        output_of(example, run)


@pytest.mark.parametrize("command", ["mine", "solve", "verify", "export", "frontier", "init", "example"])
def test_every_flag_is_documented(run, command):
    flags = set(re.findall(r"--[a-z][a-z-]+\b(?!-)", run(f"{command} --help").out)) - {"--help"}
    assert flags - set(re.findall(r"--[a-z][a-z-]+", (ROOT / "docs/commands.md").read_text())) == set()
