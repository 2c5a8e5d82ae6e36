import shlex
import subprocess
import sys

import pytest
from typer.main import get_command

from autofs import __version__, cli
from autofs.utils.formatting import format_command


@pytest.mark.parametrize(
    ("platform", "argument", "expected"),
    [
        ("linux", "R&D runs", "'R&D runs'"),
        ("win32", r"mlruns\autofs\año-1", r"mlruns\autofs\año-1"),
        ("win32", "R&D", '"R&D"'),
        ("win32", "a b\\", '"a b\\\\"'),
        ("win32", 'a "b" c', '"a ""b"" c"'),
    ],
)
def test_format_command_quotes_for_platform_shell(monkeypatch, platform, argument, expected):
    monkeypatch.setattr(sys, "platform", platform)
    assert format_command("front", argument) == f"autofs front {expected}"


def test_version_option_prints_version(capsys):
    cli.build_app()(["--version"], standalone_mode=False)
    assert capsys.readouterr().out == f"autofs {__version__}\n"


def parse_arguments(name, *arguments):
    return get_command(cli.build_app()).commands[name].make_context(name, list(arguments)).params


@pytest.mark.parametrize(("duration", "expected"), [("45", 45), ("90s", 90), ("2m", 120), ("1h", 3600), ("1.5M", 90)])
def test_time_option_accepts_units(duration, expected):
    assert parse_arguments("optimize", "corpus.csv", "--time", duration)["time"] == expected


@pytest.mark.parametrize("duration", ["", "m", "2d", "soon", "0m", "inf"])
def test_time_option_rejects_invalid_duration(autofs, tickets, duration):
    assert "time" in autofs("optimize", tickets, "--time", duration, expect=2).stderr


@pytest.mark.parametrize("name", [name for names in cli.COMMAND_GROUPS.values() for name in names])
def test_help_examples_parse(autofs, name):
    examples = autofs(name, "--help").stdout.partition("Examples:\n")[2].splitlines()
    assert examples
    for example in examples:
        assert parse_arguments(*shlex.split(example.partition("autofs ")[2]))


def test_help_has_sections_and_imports_no_slow_library():
    command = [sys.executable, "-X", "importtime", "-m", "autofs", "optimize", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--time DURATION" in process.stdout.partition("Budget:")[2].partition("Objective:")[0]
    modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert modules.isdisjoint({"numpy", "rich", "scipy", "sklearn"})
