"""The API reference is made from the docstrings, so they must be whole and true to the code."""

import dataclasses
import inspect
import pkgutil
import re

import pytest

import rulehide
import rulehide.experiments
from tests.conftest import ROOT


def listed():
    """Each name in docs/api.rst, with its object and whether users call it."""
    text = (ROOT / "docs/api.rst").read_text()
    for name, is_only_returned, members in re.findall(
        r"\.\. auto\w+:: ([\w.]+)(\(\))?\n(?: +:members: (.*))?", text
    ):
        home = rulehide.experiments if name in rulehide.experiments.__all__ else rulehide
        thing = pkgutil.resolve_name(name) if "." in name else getattr(home, name)
        is_exception = inspect.isclass(thing) and issubclass(thing, Exception)
        yield name, (thing, not is_only_returned and not is_exception)
        for member in filter(None, members.split(", ")):
            yield f"{name}.{member}", (getattr(thing, member), True)


LISTED = dict(listed())
CALLED = [name for name, (_, is_called) in LISTED.items() if is_called]


def entries(thing, section):
    body = re.search(rf"^{section}:\n((?: +.*\n?)+)", inspect.getdoc(thing), re.MULTILINE)
    return re.findall(r"^    \**(\w+)(?: \(.*?\))?:", body[1], re.MULTILINE) if body else []


def test_every_public_name_is_in_the_reference():
    assert {*rulehide.__all__, *rulehide.experiments.__all__} <= LISTED.keys()


@pytest.mark.parametrize("name", CALLED)
def test_a_call_says_what_it_takes_returns_and_raises(name):
    thing = LISTED[name][0]
    signature = inspect.signature(thing)
    assert entries(thing, "Args") == [argument for argument in signature.parameters if argument != "self"]
    if not inspect.isclass(thing) and signature.return_annotation not in (None, "None"):
        assert "\nReturns:\n" in inspect.getdoc(thing)
    if inspect.isfunction(thing) and "." not in name:
        assert "InputError" in entries(thing, "Raises")


def test_the_attributes_that_are_described_exist():
    problem = rulehide.read_instance(ROOT / "instances/paper/rule3.toml")
    described = 0
    for name, (thing, _) in LISTED.items():
        known = set(dir(problem if name == "Problem" else thing))
        if dataclasses.is_dataclass(thing):
            known |= {field.name for field in dataclasses.fields(thing)}
        assert set(entries(thing, "Attributes")) <= known, name
        described += len(entries(thing, "Attributes"))
    assert described > 100
