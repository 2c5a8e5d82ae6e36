import gzip
import io
import subprocess
import sys

import openpyxl
import pytest

from autofs.corpus import from_memory, limits
from autofs.errors import InputError

RESOURCE_LIMITED_SCRIPT = """
import resource, sys
from autofs.corpus import read_corpus
from autofs.errors import InputError
resource.setrlimit(resource.RLIMIT_DATA, (600 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    try:
        read_corpus(path)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")
def test_limits_reject_within_memory_and_cpu_budget(save_file, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "far"
    corner = io.BytesIO()
    book.save(corner)
    files = {
        "1,024 MiB": save_file(gzip.compress(bytes(2**20)) * 5000, "bomb.gz"),
        "10,000,000 characters": save_file(
            "text,label\nshort,a\n" + "x" * (limits.MAX_TEXT_CHARS + 9) + ",b\n", "long.csv"
        ),
        "100 levels": save_file("[" * 100_000, "deep.json"),
        "50,000,000 cells": save_file(corner.getvalue(), "corner.xlsx"),
        "60,000 columns": save_file("a," * 100_000, "wide.csv"),
    }
    result = subprocess.run(
        [sys.executable, "-c", RESOURCE_LIMITED_SCRIPT, *files.values()], capture_output=True, text=True, check=True
    )
    for limit, message in zip(files, result.stdout.splitlines(), strict=True):
        assert limit in message


@pytest.mark.parametrize(("opener", "closer"), [("[", "]"), ('{"a":', "}")])
def test_json_depth_limit_is_enforced(read, opener, closer):
    def make_nested_json(depth):
        return f'{{"text":"a","label":"x"}}\n{{"text":"b","label":"y","z":{opener * depth}1{closer * depth}}}'

    assert len(read(make_nested_json(99), "a.jsonl")) == 2
    with pytest.raises(InputError, match="100 levels"):
        read(make_nested_json(101), "a.jsonl")


def test_class_limit_is_enforced():
    labels = list(range(limits.MAX_CLASSES + 1)) * 2
    with pytest.raises(InputError, match="5,001 classes"):
        from_memory(["text"] * len(labels), labels)


def test_row_limit_is_enforced(read, rows, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 30)
    with pytest.raises(InputError, match="30 rows"):
        read(rows)
