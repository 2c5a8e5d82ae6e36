"""`--count bytes` and `export --max-bytes`, on one small search."""

import json
import re
import shutil
from pathlib import Path

import pytest

from autofs import load
from autofs.errors import InputError
from autofs.export import load_model
from autofs.records.run import TeacherScore
from autofs.runtime.packing import compute_model_size, pack_array
from autofs.search.space.loading import load_space
from autofs.storage.run_directory import RunDirectory
from autofs.workflows.export_size import parse_byte_count

OPTIONS = ("--count", "bytes", "--space", "quick", "--max-features", 20, "--folds", 2, "--jobs", 1, "--log", "none")


@pytest.fixture(scope="module")
def run_path(get_shared_run):
    return get_shared_run("bytes", *OPTIONS, "--trials", 3)


def test_front_ascends_in_bytes_of_quantized_models(autofs, run_path):
    output = json.loads(autofs("front", run_path, "--json").stdout)
    byte_counts = [point["bytes"] for point in output["front"]]
    assert output["count"] == "bytes"
    assert byte_counts == sorted(set(byte_counts)) == load(run_path).front["bytes"].tolist()
    run = RunDirectory.open(run_path)
    for point in run.front:
        model = run.load_model(point)
        assert point.terms <= 20
        assert point.recipe["precision"] in (4, 8)
        assert pack_array(model.classifier.scoring.weights)
        assert compute_model_size(model) == point.byte_count


def test_front_table_shows_bytes_within_80_columns(autofs, run_path):
    lines = autofs("front", run_path).stdout.splitlines()
    header_index = next(index for index, line in enumerate(lines) if "Bytes" in line)
    footer_index = next(index for index, line in enumerate(lines) if line.lstrip().startswith("baseline"))
    assert max(map(len, lines[header_index:footer_index])) <= 80


def test_front_measures_bytes_of_released_run():
    front = load(Path(__file__).parents[1] / "fixtures" / "release-0.2.0" / "run").front
    assert (front["bytes"] > 4 * front["terms"]).all()


def test_front_shows_teacher_score(autofs, run_path, tmp_path):
    shutil.copytree(run_path, tmp_path / "run")
    assert json.loads(autofs("front", "run", "--json").stdout)["teacher"] is None
    RunDirectory.open(tmp_path / "run").add_teacher_score(TeacherScore(0.875, 0))
    assert "accuracy 0.875. The embedding did not improve validation" in autofs("front", "run").stdout
    assert json.loads(autofs("front", "run", "--json").stdout)["teacher"]["score"] == 0.875
    lines = {line.get_label(): line for line in load(tmp_path / "run").plot().axes[0].lines}
    assert list(lines["Teacher, validated"].get_ydata()) == [0.875, 0.875]


def test_space_has_precision_only_if_requested(tmp_path):
    def list_precisions(space, count):
        return space.with_size_limits(100, count).choices.get("precision")

    path = tmp_path / "space.toml"
    path.write_text("precision = 8")
    assert list_precisions(load_space("default"), "terms") is None
    assert list_precisions(load_space("default"), "bytes") == [4, 8]
    assert list_precisions(load_space(path), "bytes") == [8]
    path.write_text("precision = 16")
    with pytest.raises(InputError, match="4 or 8"):
        load_space(path)


def test_max_features_counts_terms(run_path):
    run = load(run_path)
    assert len(run.model(max_features=10)[0].terms) == run.front.query("terms <= 10")["terms"].iloc[-1]


def test_resume_samples_with_tpe(autofs, run_path, tickets, tmp_path):
    shutil.copytree(run_path, tmp_path / "run")
    autofs("optimize", tickets, *OPTIONS, "--out", "run", "--resume", "--trials", 16)
    trials = RunDirectory.open(tmp_path / "run").trials.values()
    assert [trial.error for trial in trials] == [None] * 16
    assert "tpe" in {trial.origin for trial in trials}
    assert all(result.byte_count for trial in trials for result in [*trial.first_fold, *trial.candidates])


@pytest.mark.parametrize("name", ["model.pkl", "model.json", "model.js"])
def test_export_max_bytes_writes_best_point_that_fits(autofs, run_path, tmp_path, name):
    run = load(run_path)
    sizes = [run.export(tmp_path / name, point=index).stat().st_size for index in run.front.index]
    limit = sizes[len(sizes) // 2]
    summary = json.loads(autofs("export", run_path, "-o", name, "--max-bytes", limit, "--json").stdout)
    assert summary["point"] == max(index for index, size in enumerate(sizes) if size <= limit)
    assert (tmp_path / name).stat().st_size == summary["bytes"] <= limit
    assert compute_model_size(load_model(tmp_path / name)) == summary["packed_bytes"]

    stderr = autofs("export", run_path, "-o", f"small_{name}", "--max-bytes", 3, expect=2).stderr
    assert re.search(rf"--max-bytes\s+{min(sizes)}\.", stderr)
    assert not (tmp_path / f"small_{name}").exists()


def test_export_max_bytes_bounds_refitted_model(run_path, tmp_path):
    run = load(run_path)
    limit = run.export(tmp_path / "model.json").stat().st_size - 1
    path = run.export(tmp_path / "model.json", max_bytes=limit, refit=True, min_confidence=0.75)
    model = load_model(path)
    assert path.stat().st_size <= limit
    assert model.metadata.is_refitted
    assert model.classifier.min_confidence == 0.75
    assert pack_array(model.classifier.scoring.weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--max-bytes", "20k", "--compact"), "one way only"),
        (("--max-bytes", "20k", "--format", "mlflow"), "directory"),
        (("--min-confidence", 80), "from 0 to 1"),
    ],
)
def test_export_rejects_invalid_options(autofs, run_path, options, message):
    assert message in autofs("export", run_path, "-o", "model.pkl", *options, expect=2).stderr


def test_parse_byte_count_reads_units():
    values = [20000, "20,000", "20k", "20kB", "20 KB", "0.02MB", "16KiB", "4.1k"]
    assert list(map(parse_byte_count, values)) == [20000] * 6 + [16384, 4100]


@pytest.mark.parametrize("value", ["", "-5", "1,5k", "20 terms", True])
def test_parse_byte_count_rejects_other_values(value):
    with pytest.raises(InputError, match="--max-bytes"):
        parse_byte_count(value)
