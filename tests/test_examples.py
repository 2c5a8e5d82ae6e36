import re
import runpy
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run_example(reused_workers, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run_script(name):
        with warnings.catch_warnings(action="error", category=UserWarning):
            runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        stdout, stderr = capfd.readouterr()
        assert stderr == ""
        return stdout

    return run_script


def parse_scores(output):
    return [float(score) for score in re.findall(r"0\.\d+", output)]


def test_every_example_is_listed_and_tested():
    for listing in (EXAMPLES / "README.md", Path(__file__)):
        assert all(script.name in listing.read_text("utf-8") for script in EXAMPLES.glob("*.py"))


def test_search_check_and_ship_examples_run(run_example, tmp_path):
    # A process of its own shows that a script needs no __main__ guard.
    process = subprocess.run([sys.executable, EXAMPLES / "search.py"], capture_output=True, encoding="utf-8")
    assert (process.returncode, process.stderr) == (0, "")
    assert "Label: billing" in process.stdout
    assert (tmp_path / "front.png").read_bytes().startswith(b"\x89PNG")
    assert "Answer: billing" in run_example("check.py")
    output = run_example("ship.py")
    assert "parcel -> shipping" in output
    assert "Hello -> a person" in output


def test_cross_validate_example_scores_above_chance(run_example):
    first, second = parse_scores(run_example("cross_validate.py"))
    assert min(first, second) > 0.55


def test_own_pipeline_example_scores_above_chance(run_example):
    top_k, stepwise, divisive = parse_scores(run_example("own_pipeline.py"))
    assert min(top_k, stepwise, divisive) > 0.55
