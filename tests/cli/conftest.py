import json
import shlex
from typing import NamedTuple

import pytest

from rulehide.cli import main

PAPER_ROWS = "1010 1110 1010 0111 0001 0111 1101 1001 0101 1101"
PAPER_CSV = "A1,A2,A3,C\n" + "".join(",".join(row) + "\n" for row in PAPER_ROWS.split())
PAPER_INSTANCE = """format = 1
[data]
path = "paper.csv"
[mining]
min_support = 2
min_confidence = 0.9
[hiding]
rules = ["A1=1 & A3=1 -> C=0"]
"""


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with the paper's ten rows and an instance whose optimum is cost 1 by 3 rows."""
    (tmp_path / "paper.csv").write_text(PAPER_CSV)
    (tmp_path / "paper.toml").write_text(PAPER_INSTANCE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return tmp_path


@pytest.fixture
def run(folder, capfd):
    """Runs a command line in this process. It captures file descriptors, so a solver's own printing shows."""

    def run(line):
        code = main(shlex.split(line))
        return Ran(code, *capfd.readouterr())

    return run
