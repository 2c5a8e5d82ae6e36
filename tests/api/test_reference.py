import doctest
import inspect
import shutil
from pathlib import Path

import pandas as pd
import pytest

import autofs
from autofs.api.reference import list_public_members, list_public_objects, parse_docstring, render_page

ROOT = Path(__file__).parents[2]
API_OBJECTS = {
    name: value
    for name, value in list_public_objects().items()
    if value.__module__.startswith(("autofs.api", "autofs.errors"))
}


def test_api_page_is_current():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert page == render_page(), "Run: python -m autofs.api.reference > docs/api.md"


@pytest.mark.parametrize("name", API_OBJECTS)
def test_docstrings_cover_parameters_and_return_values(name):
    for value in (API_OBJECTS[name], *list_public_members(API_OBJECTS[name]).values()):
        _, sections = parse_docstring(value)
        assert ">>>" in sections["Examples"]
        assert inspect.isclass(value) or sections["Returns"]
        if callable(value) and value is not autofs.InputError:
            declarations = [line for line in sections.get("Parameters", "").splitlines() if not line.startswith(" ")]
            documented = [word.strip("*") for line in declarations for word in line.split(" : ")[0].split(", ")]
            assert documented == [parameter for parameter in inspect.signature(value).parameters if parameter != "self"]


@pytest.mark.parametrize("name", API_OBJECTS)
def test_docstring_examples_run(name, reused_workers, tickets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(ROOT / "tests/fixtures/release-0.2.0/run", "mlruns/autofs/example")
    frame = pd.read_csv(tickets)
    namespace = {"autofs": autofs, "texts": frame["text"], "labels": frame["label"], "run": autofs.load()}
    values = (API_OBJECTS[name], *list_public_members(API_OBJECTS[name]).values())
    examples = "\n\n".join(parse_docstring(value)[1]["Examples"] for value in values)
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(examples, namespace, name, None, None))
    assert result.attempted > 0
    assert result.failed == 0
