"""The table of layers in docs/design.md is the table in the code."""

import ast
import re
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter

from tests.conftest import ROOT

SOLVERS = {"highspy", "ortools", "pulp", "scipy"}
# The packages that state a problem. The verifier and the checker share nothing else with the search.
VOCABULARY = {"base", "data", "notation", "problem"}
# The one exception to the layers: it takes the miner to find what hide_similar adds, and the peers.
LATE_IMPORTS = {("rulehide.problem.problem", f"rulehide.mining.{name}") for name in ("similar", "peers")}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("rulehide/**/*.py")
}


@cache
def imported_by(module):
    """Imports inside functions count, and so do those made only for type checking."""
    names = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.update(f"{node.module}.{alias.name}" for alias in node.names)
    return names


def imports_of(package):
    inside = [module for module in MODULES if f"{module}.".startswith(f"rulehide.{package}.")]
    names = {name for module in inside for name in imported_by(module) if (module, name) not in LATE_IMPORTS}
    own = {name.split(".")[1] for name in names if name.startswith("rulehide.")} - {package, "__version__"}
    return own, {name.split(".")[0] for name in names}


def test_each_package_imports_only_from_the_layers_above():
    rows = re.findall(r"^\| \d+ \| (.*?) \|", (ROOT / "docs/design.md").read_text(), re.MULTILINE)
    above = set()
    for layer in (set(re.findall(r"`(\w+)`", row)) for row in rows):
        for package in layer:
            assert imports_of(package)[0] <= above, package
        above |= layer
    assert above == {path.parent.name for path in ROOT.glob("rulehide/*/__init__.py")}


def test_no_modules_import_each_other_in_a_circle():
    def home(name):
        return name if name in MODULES else name.rpartition(".")[0]

    graph = {module: set(map(home, imported_by(module))) for module in MODULES}
    TopologicalSorter(graph).prepare()  # Raises CycleError, which names the circle.


def test_the_verifier_and_the_checker_stand_alone():
    for package in (*VOCABULARY, "verifier", "checker"):
        own, outside = imports_of(package)
        assert own <= VOCABULARY
        assert not outside & SOLVERS


def packages_loaded_by(code):
    script = f"{code}\nimport sys; print(*sys.modules, file=sys.stderr)"
    names = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
    )
    return {".".join(name.split(".")[: 1 + name.startswith("rulehide.")]) for name in names.stderr.split()}


def test_verifying_does_not_run_the_late_import():
    loaded = packages_loaded_by(
        "from rulehide.verifier import Verifier; from tests.problems import paper_problem\n"
        "Verifier(paper_problem('A1=0 -> C=1', max_drift=0.1)).evaluate([4]).value_changes"
    )
    assert {name for name in loaded if name.startswith("rulehide.")} == {
        f"rulehide.{package}" for package in (*VOCABULARY, "verifier")
    }


def test_solving_a_file_does_not_load_pandas():
    solving = "from rulehide.cli import main; main(['solve', 'rulehide/cli/example/staff.toml'])"
    loaded = packages_loaded_by(solving)
    assert "rulehide.advice" in loaded and "pandas" not in loaded


def test_the_flags_are_declared_without_numpy():
    assert "numpy" not in packages_loaded_by("import rulehide.cli.commands.solve")
