import json
import shlex
from typing import NamedTuple

import pytest

from rulehide.cli import main
from tests.problems import PAPER_CSV, PAPER_INSTANCE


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
