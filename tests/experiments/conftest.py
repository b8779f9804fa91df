import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

# Table 1 of Natwichai, Sun and Li.
PAPER = (
    "A1,A2,A3,C\n1,0,1,0\n1,1,1,0\n1,0,1,0\n0,1,1,1\n0,0,0,1\n0,1,1,1\n1,1,0,1\n1,0,0,1\n0,1,0,1\n1,1,0,1\n"
)
# The least cost is 1, with 3 rows. Removing only supporters (rows 1 to 3) costs 2.
INSTANCE = """format = 1
[data]
path = "paper.csv"
[mining]
min_support = 2
min_confidence = 0.9
[hiding]
rules = ["A1=1 & A3=1 -> C=0"]
"""


@pytest.fixture
def plotting():
    """Plots are slow to draw, so a test runs as if matplotlib were missing unless it asks for this."""


@pytest.fixture
def folder(tmp_path, monkeypatch, request):
    if "plotting" not in request.fixturenames:
        monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    (tmp_path / "paper.csv").write_text(PAPER)
    (tmp_path / "paper.toml").write_text(INSTANCE)
    monkeypatch.chdir(tmp_path)
    # A process that a test kills cannot clear up.
    monkeypatch.setenv("TMPDIR", str(request.getfixturevalue("tmp_path_factory").mktemp("scratch")))
    return tmp_path


@pytest.fixture
def start():
    """Starts `python -m ...`, and ends whatever is left of it after the test."""
    started = []

    def start_module(*words, **options):
        started.append(subprocess.Popen([sys.executable, "-m", *words], **options))
        return started[-1]

    yield start_module
    for process in started:
        process.kill()
        process.communicate()


def eventually(condition, seconds=30):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.05)
    return value


def running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def pid_in(path):
    return int(eventually(lambda: path.exists() and path.read_text()))
