import csv
import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest

from autofs.export import load_model
from autofs.records.recipe import Recipe
from autofs.runtime.documents import Neighbours
from autofs.storage.run_directory import RunDirectory


def test_export_writes_and_describes_selected_point(autofs, tickets_run, tmp_path):
    point = [point for point in RunDirectory.open(tickets_run).front if point.terms <= 20][-1]
    stdout = autofs("export", tickets_run, "--max-features", 20, "-o", "model.pkl").stdout
    assert all(text in stdout for text in ("tickets.csv", f"{point.terms} terms", f"test {point.test_score:.3f}"))
    assert len(pickle.loads((tmp_path / "model.pkl").read_bytes())[0].get_feature_names_out()) == point.terms
    assert json.loads(autofs("export", tickets_run, "--point", 0, "-o", "m.py", "--json").stdout)["format"] == "python"


def test_export_refuses_to_overwrite_run_or_corpus(autofs, tickets_run, tickets, tmp_path):
    run = shutil.copytree(tickets_run, tmp_path / "run")
    journal = (run / "journal.jsonl").read_bytes()
    stderr = autofs("export", run, "--format", "json", "-o", run / "journal.jsonl", expect=2).stderr
    assert "run's own files" in stderr
    assert (run / "journal.jsonl").read_bytes() == journal
    copy = shutil.copy(tickets, tmp_path / "copy.csv")
    assert "is read" in autofs("export", run, "--refit", "--corpus", copy, "-o", copy, expect=2).stderr


def test_export_refit_verifies_corpus_digest(autofs, tickets_run, tickets, tmp_path):
    options = "export", tickets_run, "--max-features", 10, "--refit", "-o", "model.json", "--corpus", "moved.csv"
    shutil.copy(tickets, tmp_path / "moved.csv")
    assert "The test score describes the model before the refit" in autofs(*options).stdout
    model = load_model(tmp_path / "model.json")
    run_metadata = RunDirectory.open(tickets_run).metadata
    assert model.metadata.row_count == run_metadata.train_row_count + run_metadata.test_row_count
    assert len(model.counter.terms) <= 10
    with (tmp_path / "moved.csv").open("a", newline="") as file:
        csv.writer(file).writerow(["One more text", "bug"])
    assert "does not contain the rows" in autofs(*options, expect=2).stderr


@pytest.fixture
def knn_run(tickets_run, tmp_path):
    """A run whose best point is a `knn`."""
    run = RunDirectory.open(shutil.copytree(tickets_run, tmp_path / "run"))
    result = run.result
    front = run.front
    model = run.load_model(front[-1])
    width = model.transform([""]).shape[1]
    model.classifier.scoring = Neighbours(np.eye(5, width, dtype=np.float32), np.eye(5), np.zeros(5), 1)
    best = replace(front[-1], recipe=Recipe(front[-1].recipe, classifier="knn"))
    run.add_point(best, model)
    run.add_result(replace(result, front=[*front[:-1], best], baseline=None))
    return run


def test_export_warns_of_document_vectors_and_suggests_python_point(autofs, knn_run, tmp_path):
    assert "vectors of training documents" in autofs("export", "run", "-o", "model.pkl").stderr
    stderr = autofs("export", "run", "-o", "model.py", expect=2).stderr
    assert f"The best that can is --point {len(knn_run.front) - 2} " in stderr
    assert not (tmp_path / "model.py").exists()
