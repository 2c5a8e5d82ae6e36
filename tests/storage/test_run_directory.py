import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from autofs.errors import InputError
from autofs.runtime.schema import FORMAT
from autofs.storage.run_directory import RunDirectory

FORMAT_1_RUN = Path(__file__).parents[1] / "fixtures" / "format-1" / "run"


@pytest.fixture
def moved_run(tickets_run, tmp_path):
    return shutil.copytree(tickets_run, tmp_path / "else where")


def test_open_reads_moved_run(tickets_run, moved_run):
    original = RunDirectory.open(tickets_run)
    run = RunDirectory.open(moved_run)
    assert run.front == original.front
    assert [len(run.load_model(point).counter.terms) for point in run.front] == [point.terms for point in run.front]


@pytest.mark.parametrize("fraction", [0.2, 0.5, 0.77, 0.999])
def test_truncated_journal_keeps_complete_entries_and_accepts_more(moved_run, fraction):
    journal = moved_run / "journal.jsonl"
    truncated_content = journal.read_bytes()[: int(fraction * journal.stat().st_size)]
    journal.write_bytes(truncated_content)
    complete_entries = [json.loads(line) for line in truncated_content.split(b"\n")[:-1]]
    numbers = {entry["trial"]["number"] for entry in complete_entries if entry["entry"] == "trial"} - {-1}
    run = RunDirectory.open(moved_run)
    assert set(run.trials) == numbers
    run.add_trial(run.trials[0])
    assert len(journal.read_bytes().splitlines()) == len(complete_entries) + 1
    assert set(RunDirectory.open(moved_run).trials) == numbers


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"format":%d' % FORMAT, b'"format":%d' % (FORMAT + 1), "Upgrade autofs"),
        (b'{"entry":"trial"', b'\x00\xff{"entry', "damaged at line"),
        (b'"candidates"', b'"surprise"', "malformed entry"),
    ],
)
def test_open_rejects_damaged_or_newer_journal(moved_run, old, new, message):
    journal = moved_run / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        RunDirectory.open(moved_run)


def test_load_model_rejects_damaged_archive(moved_run):
    run = RunDirectory.open(moved_run)
    (moved_run / "points" / f"{run.select_point().id}.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(InputError, match="damaged"):
        run.load_model(run.select_point())


def test_select_point_applies_and_validates_arguments(tickets_run):
    run = RunDirectory.open(tickets_run)
    assert run.select_point().score == max(point.score for point in run.front)
    assert run.select_point(max_features=15) == max(
        (point for point in run.front if point.terms <= 15), key=lambda point: point.score
    )
    for invalid_arguments in ({"max_features": 0}, {"point": 999}, {"point": 0, "smallest_good": True}):
        with pytest.raises(InputError):
            run.select_point(**invalid_arguments)


def test_add_result_does_not_deep_copy_test_report(tmp_path):
    class UncopyableNumber(float):
        def __deepcopy__(self, memo):
            raise AssertionError("Deep-copying the test report of 2,000 classes is slow.")

    directory = shutil.copytree(FORMAT_1_RUN, tmp_path / "run")
    run = RunDirectory.open(directory)
    point = run.front[0]
    report = replace(point.test_report, macro_f1=UncopyableNumber(0.5))
    run.add_result(replace(run.result, front=[replace(point, test_report=report)], baseline=None))
    assert RunDirectory.open(directory).front[0].test_report == report


def test_load_model_records_requested_size_of_candidate():
    run = RunDirectory.open(FORMAT_1_RUN)
    metadata = run.load_model(run.baseline).metadata
    assert metadata.requested_size == 1_000_000_000
    assert metadata.term_count == run.baseline.terms
