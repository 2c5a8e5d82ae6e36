import csv
import io
import json
from dataclasses import replace

import openpyxl
import pandas as pd
import pytest

from autofs.export import write_export
from autofs.workflows.models import open_model


def test_predict_keeps_row_order_and_columns(autofs, tickets_run, tickets, tmp_path):
    table = pd.read_csv(tickets).assign(id=lambda table: [f"{row:04}" for row in table.index])
    table.to_csv(tmp_path / "new.csv", index=False)
    actual = pd.read_csv(io.StringIO(autofs("predict", tickets_run, "new.csv").stdout), dtype={"id": str})
    pipeline = open_model(tickets_run).pipeline()
    assert list(actual) == ["text", "label", "id", "predicted_label", "confidence"]
    assert actual[list(table)].equals(table.assign(text=table.text.str.replace("^([=+@-])", r"'\1", regex=True)))
    assert actual.predicted_label.tolist() == pipeline.predict(table).tolist()
    assert actual.confidence.tolist() == pytest.approx(pipeline.predict_proba(table).max(axis=1), abs=1e-4)

    stderr = autofs("predict", tickets_run, "new.csv", "--min-confidence", 0.9, "-o", "out.xlsx").stderr
    assert (
        pd.read_excel(tmp_path / "out.xlsx", engine="openpyxl").predicted_label.isna().equals(actual.confidence < 0.9)
    )
    assert f"{(actual.confidence < 0.9).sum()} below confidence 0.9" in stderr


def test_predict_explains_and_escapes_standard_input(autofs, tickets_run):
    lines = "I was charged twice and want a refund\n\n=cmd() my password\n"
    header, first, empty, formula = csv.reader(
        io.StringIO(autofs("predict", tickets_run, "--explain", input=lines).stdout)
    )
    assert header == ["text", "label", "confidence", "terms"]
    assert first[1] == "billing"
    assert set(first[3].split(" | ")) <= {*open_model(tickets_run).counter.terms, "(length)"}
    assert (empty, formula[0]) == ([""] * 4, "'=cmd() my password")


def test_predict_uses_trained_columns_and_joins_labels(autofs, tickets_run, tmp_path):
    model = open_model(tickets_run)
    model.counter.text_columns = ["a"]
    model.classifier.multilabel = True
    model.classifier.evidence = None
    model.classifier.offsets = model.classifier.offsets + 1000
    write_export(model, tmp_path / "model.json")
    (tmp_path / "new.csv").write_text("text,a\nmy password fails,\nsomething else,a refund please\n")
    rows = json.loads(autofs("predict", "model.json", "new.csv", "--json", "--probabilities").stdout)
    assert [row["label"] for row in rows] == [None, model.classifier.classes]
    assert rows[1]["p(bug)"] == 1
    assert "|".join(model.classifier.classes) in autofs("predict", "model.json", "new.csv").stdout


def test_predict_refuses_invalid_input_without_data_loss(autofs, tickets_run, tmp_path):
    (tmp_path / "new.csv").write_text("text\nhello\n")
    assert "is read" in autofs("predict", tickets_run, "new.csv", "-o", "new.csv", expect=2).stderr
    assert "from 0 to 1" in autofs("predict", tickets_run, "new.csv", "--min-confidence", 80, expect=2).stderr
    assert "not an autofs model" in autofs("predict", "new.csv", "new.csv", expect=2).stderr
    assert (tmp_path / "new.csv").read_text() == "text\nhello\n"


@pytest.fixture
def model_path(fit_model, tmp_path):
    path = tmp_path / "model.json"
    write_export(fit_model(), path)
    return path


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.jsonl"])
def test_predict_replaces_only_its_unedited_output(autofs, model_path, tmp_path, name):
    arguments = ("predict", model_path, "-o", name)
    autofs(*arguments, input="a refund please")
    autofs(*arguments, input="my parcel is late")
    edited = (tmp_path / name).read_bytes() + b"\n"
    (tmp_path / name).write_bytes(edited)
    assert "--overwrite" in autofs(*arguments, input="a refund please", expect=2).stderr
    assert (tmp_path / name).read_bytes() == edited
    autofs(*arguments, "--overwrite", input="a refund please")
    assert (tmp_path / name).read_bytes() != edited


def test_predict_keeps_corpus_that_resembles_its_output(autofs, model_path, tmp_path):
    content = autofs("predict", model_path, input="a refund please").stdout
    (tmp_path / "train.csv").write_text(content)
    autofs("predict", model_path, "-o", "train.csv", input="my parcel is late", expect=2)
    assert (tmp_path / "train.csv").read_text() == content


def test_predict_keeps_json_values(autofs, model_path, tmp_path):
    records = [
        {"id": 7, "text": "a refund", "paid": True, "note": None, "zip": "123", "tags": ["a", 1], "label": {"id": 2}},
        {"id": 2**70, "text": " my parcel\r\n", "amount": 1.5},
    ]
    (tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, records)))
    actual = json.loads(autofs("predict", model_path, "new.jsonl", "--json").stdout)
    for record in actual:
        del record["predicted_label"], record["confidence"]
    assert repr(actual) == repr(records)
    autofs("predict", model_path, "new.jsonl", "-o", "out.xlsx")
    first_row = [cell.value for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]]
    assert repr(first_row[:6]) == repr([7, "a refund", True, None, "123", '["a", 1]'])


def test_predict_writes_empty_label_list(autofs, fit_model, tmp_path):
    classifier = replace(fit_model().classifier, multilabel=True, allow_empty=True)
    classifier.offsets = classifier.offsets - 1000
    write_export(replace(fit_model(), classifier=classifier), tmp_path / "model.json")
    assert autofs("predict", "model.json", input="good morning").stdout.splitlines()[1] == "good morning,[],1.0"
