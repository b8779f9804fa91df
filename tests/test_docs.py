import re

import pytest

from tests.conftest import ROOT, code_blocks

PAGES = [
    ROOT / "README.md",
    *ROOT.glob("docs/*.md"),
    *ROOT.glob("models/*.md"),
    *ROOT.glob("instances/**/*.md"),
]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_example_proves_an_optimum(monkeypatch, capsys, page):
    monkeypatch.chdir(ROOT)
    exec(code_blocks(page, "python")[0], {})
    assert capsys.readouterr().out.startswith("optimal")


def test_ci_runs_the_readmes_test_command():
    command = code_blocks("README.md", "sh")[1].removesuffix("\n")
    assert command in (ROOT / ".ci/run").read_text().splitlines()


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_files_and_names_in_the_design_exist():
    text = (ROOT / "docs/design.md").read_text()
    places = re.findall(r"(?:`(\w+)` in )?`([\w/]+\.py)`", text)
    assert len(places) > 40
    for name, file in places:
        source = (ROOT / file if file.startswith("tests/") else ROOT / "rulehide" / file).read_text()
        assert re.search(rf"^\s*(def |class )?{name}\b", source, re.MULTILINE), (name, file)
