"""Builds the manual as a site: python -m sphinx -W docs OUT

The pages are plain Markdown whose links work in the repository, and some of them lie outside docs/.
"""

import re
import shutil
import sys
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))
FOLDERS_OUTSIDE = ("models", "instances")
FILES_OUTSIDE = ("CHANGELOG.md", "CITATION.cff", "LICENSE")

project = "rulehide"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
smartquotes_action = "D"  # Dashes only, since a quoted value must keep its plain quotes.
highlight_language = "text"

default_role = "py:obj"
add_module_names = False
autodoc_typehints = "none"  # The docstrings say in words what the private type aliases mean.
napoleon_use_ivar = True
napoleon_attr_annotations = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "rulehide"
html_show_copyright = html_show_sourcelink = html_copy_source = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]


def gather_pages(app: Sphinx, config: Config) -> None:
    """Sphinx reads one folder, so it gets a copy of docs/ with the other pages inside."""
    pages = Path(app.doctreedir, "pages")
    shutil.rmtree(pages, ignore_errors=True)
    output = Path(app.outdir)
    shutil.copytree(ROOT / "docs", pages, ignore=lambda folder, names: leading_to(output, folder, names))
    for name in FOLDERS_OUTSIDE:
        shutil.copytree(ROOT / name, pages / name)
    for name in FILES_OUTSIDE:
        shutil.copy2(ROOT / name, pages)
    app.srcdir = pages


def leading_to(output: Path, folder: str, names: list[str]) -> list[str]:
    """The site may be built inside docs/, and must not be copied into itself."""
    return [name for name in names if output.is_relative_to(Path(folder, name))]


def adapt_page(app: Sphinx, name: str, source: list[str]) -> None:
    """Links follow the pages to their places in the copy, and the two lists of pages become the menu."""
    if name.startswith(FOLDERS_OUTSIDE) or f"{name}.md" in FILES_OUTSIDE:
        source[0] = re.sub(r"(\]\((?:\.\./)*)docs/", r"\1", source[0])
    else:
        source[0] = source[0].replace("](../", "](")
    if name == "index":
        for section in source[0].split("\n## ")[1:]:
            source[0] += menu(section, caption=section.splitlines()[0])
    if name == "models/README":
        source[0] = source[0].replace("\n## ", menu(source[0]) + "\n## ", 1)


def menu(text: str, caption: str = "") -> str:
    """A hidden table of contents, of the pages with whose links the text's list items begin."""
    links = re.findall(r"^- \[(.+?)\]\((.+?)\)", text, re.MULTILINE)
    entries = [f"{title} <{page}>" for title, page in links]
    options = [":hidden:", f":caption: {caption}"] if caption else [":hidden:"]
    return "\n".join(["", "```{toctree}", *options, "", *entries, "```", ""])


def link_classes(app: Sphinx, kind: str, name: str, thing: object, options: object, lines: list[str]) -> None:
    """A leading dot has Sphinx look for a class in every module, so that docstrings need no paths."""
    lines[:] = [re.sub(r"(?<!\S)`([A-Z]\w+)`", r"`.\1`", line) for line in lines]


def setup(app: Sphinx) -> None:
    app.connect("config-inited", gather_pages)
    app.connect("source-read", adapt_page)
    app.connect("autodoc-process-docstring", link_classes)
