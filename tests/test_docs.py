"""The docs' examples are run, or where they name a reader's own files, parsed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

from autofs.cli import build_app
from autofs.methods import list_methods
from autofs.search.space.loading import load_space
from autofs.workflows.optimize import runner

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def find_code_blocks(page, *languages):
    matches = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [code for language, code in matches if language in languages]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_tutorial_runs(autofs, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    output = ""
    for line in "".join(find_code_blocks(ROOT / "docs/tutorial.md", "sh")).splitlines():
        if re.fullmatch(r"autofs [^|<>$*&;]+", line):
            autofs(*shlex.split(line)[1:])
        else:
            output += subprocess.check_output(["bash", "-ec", line], cwd=tmp_path, env=environment, encoding="utf-8")
    assert "billing" in output.splitlines()
    routed = pd.read_excel(tmp_path / "routed.xlsx", engine="calamine").dropna(subset="predicted_label")
    assert (routed["label"] == routed["predicted_label"]).mean() > 0.8


def test_python_examples_run(autofs, reused_workers, tickets, tickets_run, tmp_path, monkeypatch):
    open_run = runner.open_run

    def open_short_run(corpus, test, settings, *arguments):
        return open_run(corpus, test, replace(settings, time=None, trials=1, folds=1, space="quick"), *arguments)

    monkeypatch.setattr(
        "autofs.methods.registry._METHODS", {(method.kind, method.name): method for method in list_methods()}
    )
    monkeypatch.setattr(runner, "open_run", open_short_run)
    monkeypatch.setattr(runner, "Tracker", lambda path, to, real=runner.Tracker: real(path, replace(to, log="none")))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name in ("model.pkl", "model.py"):
        autofs("export", tickets_run, "--max-features", 50, "-o", name)
    frame = pd.read_csv(tickets)
    # search-spaces.md's example registers a method, so test_space_file.py runs it.
    for page in (page for page in PAGES if page.name != "search-spaces.md"):
        names = {"texts": frame["text"], "labels": frame["label"]}
        exec("".join(find_code_blocks(page, "python")), names)
        if "model" in names:
            assert names["model"].predict(["I was charged twice for one invoice"])[0] == "billing"


@each_page
def test_every_command_parses(page):
    lines = re.findall(r"(?:^|\| |/)autofs (\w.*)", "".join(find_code_blocks(page, "", "sh")), re.MULTILINE)
    for name, *arguments in (shlex.split(re.sub(r"\[.*?]| > .*", "", line), comments=True) for line in lines):
        assert get_command(build_app()).commands[name].make_context(name, arguments).params


@each_page
def test_spaces_load_and_links_resolve(page, tmp_path):
    for code in find_code_blocks(page, "toml"):
        (tmp_path / "space.toml").write_text(code, "utf-8")
        assert load_space(tmp_path / "space.toml").get_starting_recipes("terms")
    prose = re.sub(r"`[^`\n]+`", "code", page.read_text("utf-8"))
    for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
