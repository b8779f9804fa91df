import os
import subprocess
import sys
from pathlib import Path

import pytest

from rulehide.cli import COMMANDS


def test_help_lists_every_command_and_imports_nothing_heavy():
    script = (
        "import sys; from rulehide.cli import main; main(['--help']); print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    assert not {"numpy", "pandas", "rich", "ortools"} & set(done.stderr.split())


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(run, name):
    ran = run(f"{name} --help")
    assert ran.code == 0
    assert ran.out.startswith(f"usage: rulehide {name}")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "commands:"),
        ("slove paper.toml", "Did you mean 'solve'"),
        ("solve", "INPUT"),
        ("solve paper.toml --min-suport 2", "Did you mean '--min-support'"),
        ("solve paper.toml --hide A1=0 => C=1", "in quotes"),
        ("solve paper.toml --solver cpsta", "Did you mean 'cpsat'"),
        ("solve paper.toml --time-limit nan", "seconds above 0"),
        ("solve paper.toml --time-limit -1", "seconds above 0"),
        ("solve paper.toml --threads 0", "--threads"),
        ("solve paper.toml --min-confidence 90", "Did you mean 0.9"),
        ("solve paper.toml --ignore 'A1\nA2'", "A1"),
        pytest.param(f"solve paper.toml --keep-rows {'9' * 5000}", "row", id="long row number"),
        pytest.param(f"solve paper.toml --bins A1={'9' * 5000}", "bins", id="long number of bins"),
        pytest.param(f"solve paper.toml --seed {'9' * 5000}", "--seed", id="long seed"),
        ("solve paper.toml --bins A1", "age=4"),
        ("solve paper.toml --hide-file absent.txt", "absent.txt"),
        ("solve absent.toml --json", "absent.toml"),
        ("solve paper.csv --min-support 2 --min-confidence 0.9", "--hide"),
        ("mine paper.csv", "min_support"),
        ("mine paper.toml --predicts 2", "no value '2'"),
        ("mine paper.toml --uses A9", "A9"),
        ("mine paper.toml --uses C", "it is the class"),
        ("mine paper.toml --uses A1 --rules ripper", "general rules"),
        ("verify paper.toml", "exactly one"),
        ("verify paper.toml a.json --removed b.txt", "exactly one"),
        ("verify paper.toml paper.csv", "paper.csv"),
        ("verify paper.toml --claim-cost cheap", "cheap"),
        ("export paper.toml --output model.txt", ".lp"),
        ("frontier paper.toml --plot plot.bmp", ".png"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(run, folder, line, cause):
    ran = run(line)
    assert (ran.code, ran.out) == (2, "")
    assert cause in ran.err
    assert sorted(path.name for path in folder.iterdir()) == ["paper.csv", "paper.toml"]


def test_a_closed_pipe_is_no_failure(folder):
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "rulehide", "mine", "paper.toml", "--json"]
    done = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE, text=True)
    os.close(write_end)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("mine paper.toml --json >/dev/full", 2, "Cannot write to standard output: No space left on device."),
        ("--help >/dev/full", 2, "Cannot write to standard output: No space left on device."),
        ("mine paper.toml --json >&-", 0, ""),
        ("mine paper.toml 2>/dev/full", 0, ""),
        ("slove 2>/dev/full", 2, ""),
        ("mine paper.toml <&- >&- 2>&-", 0, ""),
    ],
)
def test_a_full_or_closed_stream_gives_no_traceback(folder, line, code, message):
    command = ["sh", "-c", f'"$0" -m rulehide {line}', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (code, message and f"rulehide: error: {message}\n")


@pytest.mark.parametrize("support", ["1234567890123456789012345", "0.0000000000000000000000001"])
def test_a_threshold_of_any_size_can_be_drawn(run, folder, support):
    assert run(f"solve paper.toml --min-support {support} --solver exhaustive --report r.html").code == 0
    assert 'class="threshold"' in (folder / "r.html").read_text()


def test_what_needs_process_groups_says_so(run, monkeypatch):
    monkeypatch.delattr(os, "killpg", raising=False)
    ran = run("bench paper.toml")
    assert ran.code == 2
    assert "needs Linux or macOS" in ran.err


def test_a_terminal_that_knows_only_ascii_gets_the_report(folder):
    command = [sys.executable, "-m", "rulehide", "solve", "paper.toml", "--solver", "exhaustive"]
    done = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, "PYTHONIOENCODING": "ascii"}
    )
    assert done.returncode == 0
    assert "3 -> " in done.stdout


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("mine paper.toml", "--max-removed 3"),
        ("reconstruct paper.toml --rules general", "--lost-weight 2"),
        ("verify paper.toml --claim-cost 1", "--solver exhaustive"),
        ("export paper.toml -o p.json", "--seed 3"),
    ],
)
def test_a_flag_that_a_command_has_little_use_for_is_accepted_but_not_listed(run, line, flag):
    assert run(f"{line} {flag}").code == 0
    assert flag.split()[0] not in run(f"{line.split()[0]} --help").out
