"""Whatever is in the cache, and whatever the compiler does, kernels never crash and are compiled once."""

import os
import runpy
import subprocess
import sys
import tomllib
from importlib.metadata import version

import numpy as np
import pytest
from packaging.requirements import Requirement

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.compiling import cache, loading
from rulehide.compiling.loading import call, is_compiled, wait_until_compiled
from rulehide.compiling.objects import object_name, read_object, write_object
from tests.compiling import tiny
from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache on Linux")

NUMBERS = np.arange(5)
IMPORTS = "from rulehide.compiling.loading import *; from tests.compiling import tiny; "


def python(program, **environment):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """The cache that a run leaves, when it ends before its compiler does."""
    home = tmp_path_factory.mktemp("home")
    ran = python(IMPORTS + "import os; os.umask(0); print(is_compiled(tiny))", XDG_CACHE_HOME=str(home))
    assert (ran.stdout, ran.stderr) == ("False\n", "")
    waiting = "from rulehide.compiling import cache; cache.COMPILER = ('false',); "
    ran = python(IMPORTS + waiting + "print(wait_until_compiled(tiny, Deadline()))", XDG_CACHE_HOME=str(home))
    assert (ran.stdout, ran.stderr) == ("True\n", "")
    return home / "rulehide" / object_name(tiny)


@pytest.fixture
def cached(monkeypatch, tmp_path):
    """Where the tiny module's object belongs, in an installation that has none and whose cache is empty."""
    monkeypatch.setattr(loading, "_modules", {})
    monkeypatch.setattr(loading, "INSTALLED", tmp_path / "built")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.syspath_prepend(ROOT)
    (tmp_path / "rulehide").mkdir(mode=0o700)
    cache.user_cache.cache_clear()
    yield tmp_path / "rulehide" / object_name(tiny)
    cache.user_cache.cache_clear()


@pytest.fixture
def stalled(cached, monkeypatch):
    """The compilers that have been started. They never finish."""
    started = []

    def start(module):
        started.append(cache.Compiler(module))
        return started[-1]

    monkeypatch.setattr(cache, "COMPILER", (sys.executable, "-c", "import signal; signal.pause()"))
    monkeypatch.setattr(loading, "Compiler", start)
    yield started
    for compiler in started:
        compiler.process.kill()
        compiler.process.wait()


def test_a_short_run_fills_the_cache_for_later_ones(filled, cached, stalled):
    assert not filled.parent.stat().st_mode & 0o077
    write_object(cached, read_object(filled))
    assert is_compiled(tiny) and call(tiny.total, NUMBERS) == 10 and not stalled
    for unfit in (NUMBERS.astype(float), NUMBERS[::2], NUMBERS[None]):
        with pytest.raises(TypeError, match="A kernel takes"):
            call(tiny.total, unfit)


def test_one_compiler_works_on_a_file_at_a_time_and_a_dead_one_holds_no_lock(stalled, monkeypatch):
    for _ in range(3):
        monkeypatch.setattr(loading, "_modules", {})
        assert call(tiny.total, NUMBERS) == 10
    (first,) = stalled
    first.process.kill()
    first.process.wait()
    assert not is_compiled(tiny) and len(stalled) == 2


SPOILERS = {
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:200]),
    "one byte changed": lambda path: path.write_bytes(b"\0" + path.read_bytes()[1:]),
    "group may write": lambda path: path.chmod(0o664),
    "anyone may write": lambda path: path.chmod(0o646),
    "another owner": lambda path: os.chown(path, 1, 1) if os.geteuid() == 0 else pytest.skip("needs root"),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_spoilt_file_is_not_loaded(filled, cached, stalled, spoiler):
    write_object(cached, read_object(filled))
    SPOILERS[spoiler](cached)
    assert not is_compiled(tiny) and len(stalled) == 1


def test_spoilt_files_are_compiled_again(filled, cached):
    for path in (cached, loading.INSTALLED / cached.name):
        write_object(path, read_object(filled))
        SPOILERS["cut short"](path)
    assert wait_until_compiled(tiny, Deadline()) and call(tiny.total, NUMBERS) == 10
    assert list(cached.parent.iterdir()) == [cached]


@pytest.mark.parametrize("spoiler", ["group may write", "anyone may write", "another owner"])
def test_a_folder_that_others_can_write_is_not_used(filled, cached, stalled, spoiler, caplog):
    write_object(cached, read_object(filled))
    SPOILERS[spoiler](cached.parent)
    assert not is_compiled(tiny) and "another user can write" in caplog.text
    assert cache.user_cache().folder != cached.parent


def test_a_file_without_the_kernels_is_not_called(filled, cached, caplog):
    write_object(cached, read_object(filled).replace(b"total", b"other"))
    assert call(tiny.total, NUMBERS) == 10 and "lacks a kernel" in caplog.text


def test_the_name_follows_the_source_and_imported_constants(tmp_path):
    def name(source, constant):
        (tmp_path / "k.py").write_text(source)
        module = type(sys)("k")
        vars(module).update(runpy.run_path(str(tmp_path / "k.py"), {"IMPORTED": constant}))
        return object_name(module)

    assert len({name("", 1), name("", 1), name("", 2), name("pass", 1)}) == 3


def test_a_process_that_may_not_make_memory_executable_runs_uncompiled(filled):
    forbid = "import ctypes; ctypes.CDLL(None).prctl(65, 1, 0, 0, 0) and exit(77); "  # PR_SET_MDWE
    program = "print(wait_until_compiled(tiny, Deadline()), call(tiny.total, np.arange(5)))"
    ran = python(forbid + IMPORTS + program, XDG_CACHE_HOME=str(filled.parent.parent))
    if ran.returncode == 77:
        pytest.skip("PR_SET_MDWE needs Linux 6.3")
    assert ran.stdout == "False 10\n" and "may not make memory executable" in ran.stderr


@pytest.mark.parametrize(
    ("command", "shown"),
    [((sys.executable, "-c", "import sys; sys.gone"), "has no attribute 'gone'"), (("./none",), "./none")],
)
def test_a_compiler_that_fails_is_quoted(cached, monkeypatch, caplog, command, shown):
    monkeypatch.setattr(cache, "COMPILER", command)
    assert not wait_until_compiled(tiny, Deadline()) and call(tiny.total, NUMBERS) == 10
    assert caplog.text.count("could not be compiled") == 1 and shown in caplog.text


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("threads", [1, 2])
def test_an_easy_problem_is_solved_while_the_compiler_is_still_at_work(stalled, threads):
    problem = rulehide.read_instance(ROOT / "instances/voting/k3.toml")
    result = rulehide.solve(problem, threads=threads, time_limit=120)
    assert (result.status, result.cost, result.stop_reason) == ("optimal", 2, "completed")
    assert stalled and all(compiler.process.poll() is None for compiler in stalled)


def test_the_bounds_admit_this_numba_and_no_untested_one_nor_the_faulty_pyarrow():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    build, run = (
        {need.name: need.specifier for need in map(Requirement, needs) if not need.marker}
        for needs in (project["build-system"]["requires"], project["project"]["dependencies"])
    )
    assert build["numba"] == run["numba"] and version("numba") in run["numba"] and "1.0" not in run["numba"]
    assert "19.0.0" not in run["pyarrow"]
