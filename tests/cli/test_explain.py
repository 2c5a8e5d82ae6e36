import json

import numpy as np
import pytest

from autofs.export import write_export
from autofs.inspection.explanation import explain_text
from autofs.runtime.classifier import Classifier
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.maps import LinearMap
from autofs.runtime.metadata import ModelMetadata
from autofs.runtime.model import Model
from autofs.runtime.weighter import Weighter
from autofs.storage.run_directory import RunDirectory

WEIGHTS = {"charg~": 3, "*ss*": 1, "credit card": 2, "<EMAIL>": -1, "<DDDDD>": -0.5, "! <END>": 0.25, "he": 0.1}


@pytest.fixture
def model():
    weights = np.array([[-weight, weight] for weight in WEIGHTS.values()], np.float32)
    zeros = np.zeros(2)
    classifier = Classifier(LinearMap(weights), ["[bold]no", "\x1b[31myes"], False, zeros, 1.0, zeros)
    counter = TermCounter(list(WEIGHTS), TextRules(stop_words=["the"]))
    return Model(
        counter, Weighter(), None, classifier, metadata=ModelMetadata(example_words={"charg~": ["charged", "charges"]})
    )


def test_explain_text_returns_spans_in_original_text(model):
    text = "Straße: the he CHARGED my Credit  Card 12345, a@b.org assesses!"
    entries = {entry["term"]: entry for entry in explain_text(model, text)["terms"]}
    assert {term: [text[start:end] for start, end in entry["spans"]] for term, entry in entries.items()} == {
        "charg~": ["CHARGED"],
        "*ss*": ["Straße", "ss", "ss"],
        "credit card": ["Credit  Card"],
        "<EMAIL>": ["a@b.org"],
        "<DDDDD>": ["12345"],
        "! <END>": ["!"],
        "he": ["he"],
    }
    assert entries["he"]["spans"] == [[12, 14]]
    assert entries["charg~"]["words"] == ["charged", "charges"]
    for term, entry in entries.items():
        assert list(entry["contributions"].values()) == pytest.approx([WEIGHTS[term] * entry["count"]])


@pytest.mark.parametrize("multilabel", [False, True])
def test_explain_prints_weights_without_markup(autofs, model, tmp_path, multilabel):
    model.classifier.multilabel = multilabel
    write_export(model, tmp_path / "model.pkl")
    classes, text = (autofs("explain", "model.pkl", *arguments).stdout for arguments in ([], ["\x1b[2J we charge"]))
    assert "[bold]no" in classes
    assert "we [charge]" in text
    assert all("+3.00" in stdout and "\x1b" not in stdout for stdout in (classes, text))


def test_explain_lists_example_words_for_run(autofs, tickets_run):
    run = RunDirectory.open(tickets_run)
    words_by_point = [run.load_model(point).metadata.example_words for point in run.front]
    index = next(index for index, words in enumerate(words_by_point) if words)
    classes = json.loads(autofs("explain", tickets_run, "--point", index, "--json").stdout)["classes"]
    entries = [entry for class_weights in classes.values() for entry in class_weights["for"]]
    assert {entry["term"]: entry["words"] for entry in entries if entry["words"]} == words_by_point[index]
    assert all(0 <= entry["stability"] <= 1 for entry in entries)
