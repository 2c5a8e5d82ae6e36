import json
import pickle
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import Pipeline

from autofs.errors import InputError
from autofs.export import export_bytes, load_model, write_export
from autofs.export.formats import FORMATS, ExportFormat
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.maps import LinearMap
from autofs.runtime.weighter import Weighter


@pytest.mark.parametrize("name", ["model.pkl", "model.json"])
@pytest.mark.parametrize(
    "recipe",
    [{}, {"classifier": "knn"}, {"reducer": "topics", "clusters": 3, "weighting": "tf", "norm": "none"}],
    ids=str,
)
def test_export_round_trips_without_example_words(fit_model, texts, tmp_path, name, recipe):
    model = fit_model(**recipe)
    write_export(model, tmp_path / name)
    loaded = load_model((tmp_path / name).rename(tmp_path / "unnamed"))
    np.testing.assert_array_equal(
        loaded.pipeline().predict_proba(texts[:40]), model.pipeline().predict_proba(texts[:40])
    )
    assert loaded.metadata.to_dict() == {"recipe": model.metadata.recipe}
    assert b"overcharged" not in (tmp_path / "unnamed").read_bytes()


def test_pickle_export_is_a_picklable_pipeline(fit_model, texts, tmp_path):
    model = fit_model()
    write_export(model, tmp_path / "model.pkl")
    pipeline = pickle.loads((tmp_path / "model.pkl").read_bytes())
    assert isinstance(pipeline, Pipeline)
    assert pipeline[0].get_feature_names_out().tolist() == model.counter.terms
    assert pipeline.predict(pd.DataFrame({"id": 1, "text": texts})).tolist() == model.pipeline().predict(texts).tolist()
    (tmp_path / "again.pkl").write_bytes(pickle.dumps(pipeline))
    assert load_model(tmp_path / "again.pkl").counter.terms == model.counter.terms


def test_json_export_is_strict_and_scores_as_documented(fit_model):
    model = fit_model(weighting="tf", norm="none")
    model = replace(model, classifier=replace(model.classifier, offsets=np.array([0, 0, 0.5, 0, -np.inf])))
    data = json.loads(export_bytes(model, "json"), parse_constant=pytest.fail)
    scoring = data["classifier"]["scoring"]
    row = np.reshape(scoring["weights"]["values"], scoring["weights"]["shape"])[
        data["counter"]["terms"].index("refund")
    ]
    scores = row + scoring["bias"]["values"] + [float(value) for value in data["classifier"]["offsets"]["values"]]
    np.testing.assert_allclose(scores, model.classifier.compute_class_scores(model.transform(["Refund"]))[0], atol=1e-6)


def test_load_model_runs_no_code(fit_model, tmp_path):
    marker_path = tmp_path / "ran"

    class FileCreator:
        def __reduce__(self):
            return Path.touch, (marker_path,)

    (tmp_path / "other.pkl").write_bytes(pickle.dumps(FileCreator()))
    with pytest.raises(InputError, match="which no export does"):
        load_model(tmp_path / "other.pkl")
    (tmp_path / "model.py").write_bytes(
        export_bytes(fit_model(), "python") + f"open({str(marker_path)!r}, 'w')".encode()
    )
    assert load_model(tmp_path / "model.py").counter.terms == fit_model().counter.terms
    assert not marker_path.exists()


@pytest.mark.parametrize("format", ["pickle", "json", "python"])
def test_load_model_rejects_truncated_export(fit_model, tmp_path, format):
    for length in (0, 1, 50, 700, 1500):
        (tmp_path / "model").write_bytes(export_bytes(fit_model(), format)[:length])
        with pytest.raises(InputError, match="not an autofs model, or is damaged"):
            load_model(tmp_path / "model")


def test_load_model_rejects_newer_format(fit_model, tmp_path):
    (tmp_path / "model.json").write_text(
        json.dumps(json.loads(export_bytes(fit_model(), "json")) | {"autofs_format": 99})
    )
    with pytest.raises(InputError, match="Upgrade autofs"):
        load_model(tmp_path / "model.json")


@pytest.mark.parametrize("name", ["m.cjs", "m.ts", "m.sql", "m.ONNX", "m.pmml", "m.csv", "m.pkl.gz", "m.skops"])
def test_write_export_refuses_suffix_of_unsupported_format(fit_model, tmp_path, name):
    with pytest.raises(InputError, match="--format"):
        write_export(fit_model(), tmp_path / name)
    assert not list(tmp_path.iterdir())
    write_export(fit_model(), tmp_path / name, "json")
    assert load_model(tmp_path / name).counter.terms == fit_model().counter.terms


@pytest.mark.parametrize("name", ["m", "m.pkl", "m.pickle", "m.joblib", "m.bin", "m.sav", "m-0.2", "m.v2", "m.best"])
def test_write_export_defaults_to_pickle(fit_model, tmp_path, name):
    write_export(fit_model(), tmp_path / name)
    assert isinstance(pickle.loads((tmp_path / name).read_bytes()), Pipeline)


@pytest.mark.parametrize("name", ["model.pkl", "model.json", "model.py"])
@pytest.mark.parametrize("classes", [list(range(11)), [False, True], [0.5, 2.0, 10.0], ["1", "10", "2"]], ids=str)
def test_export_keeps_label_type_and_order(build_model, tmp_path, name, classes):
    terms = list("abcdefghijk"[: len(classes)])
    scoring = LinearMap(np.eye(len(classes), dtype=np.float32))
    write_export(build_model(TermCounter(terms, TextRules()), Weighter(), None, scoring, classes), tmp_path / name)
    pipeline = load_model(tmp_path / name).pipeline()
    assert repr(pipeline.predict(terms).tolist()) == repr(pipeline.classes_.tolist()) == repr(classes)
    if len(classes) == 11:
        assert roc_auc_score(classes, pipeline.predict_proba(terms), multi_class="ovr") == 1
    if name == "model.py":
        module = runpy.run_path(str(tmp_path / name))
        assert repr(module["predict"]({"text": terms})) == repr(module["CLASSES"]) == repr(classes)


@pytest.mark.parametrize("name", ["model.pkl", "model.json", "model.py"])
@pytest.mark.parametrize(("allow_empty", "expected"), [(True, []), (False, ["x"])])
def test_export_predicts_no_label_only_with_allow_empty(build_model, tmp_path, name, allow_empty, expected):
    scoring = LinearMap(np.eye(2, dtype=np.float32))
    model = build_model(TermCounter(["a", "b"], TextRules()), Weighter(), None, scoring, "xy", multilabel=True)
    model.classifier.allow_empty = allow_empty
    write_export(model, tmp_path / name)
    assert load_model(tmp_path / name).pipeline().predict(["c", "a b"]).tolist() == [expected, ["x", "y"]]
    if name == "model.py":
        assert runpy.run_path(str(tmp_path / name))["predict"](["c", "a b"]) == [expected, ["x", "y"]]


def test_format_table_entry_enables_suffix(fit_model, tmp_path, monkeypatch):
    monkeypatch.setitem(FORMATS, "yaml", ExportFormat("yaml", (".yaml", ".yml"), "json_file"))
    write_export(fit_model(), tmp_path / "model.yml")
    assert (tmp_path / "model.yml").read_bytes() == export_bytes(fit_model(), "json")
