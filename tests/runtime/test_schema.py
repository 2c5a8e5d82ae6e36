import io
import json
import pickle
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import pytest

from autofs.errors import InputError
from autofs.export import export_bytes, load_model
from autofs.runtime import maps, schema, storage
from autofs.runtime.component import Transform

RELEASE = Path(__file__).parents[1] / "fixtures" / "release-0.2.0"


def save_and_load(component):
    file = io.BytesIO()
    storage.save(component, file)
    file.seek(0)
    return storage.load(file)


@pytest.mark.parametrize("tag", schema.SCHEMAS)
def test_schema_covers_every_field(tag):
    attributes = [field.name for field in fields(schema.get_class(tag))]
    assert list(schema.SCHEMAS[tag].attribute_by_key.values()) == attributes


def test_stored_key_is_independent_of_attribute_name(monkeypatch):
    renamed = replace(schema.SCHEMAS["Sum"], attribute_by_key={"terms": "parts"})
    monkeypatch.setitem(schema.SCHEMAS, "Sum", renamed)
    assert storage.encode(maps.Sum([]), None) == {"type": "Sum", "terms": []}
    assert save_and_load(maps.Sum([])).parts == []
    assert pickle.loads(pickle.dumps(maps.Sum([]))).parts == []


def test_plugin_class_does_not_replace_builtin_class():
    @dataclass(eq=False, repr=False)
    class LinearMap(Transform):
        factor: float

    builtin, plugin = save_and_load(maps.Chain([maps.LinearMap(np.eye(2)), LinearMap(2.0)])).parts
    assert type(builtin) is maps.LinearMap
    assert type(plugin) is LinearMap
    assert plugin.factor == 2.0


def test_decode_finds_format_1_plugin_by_class_name():
    @dataclass(eq=False, repr=False)
    class Doubler(Transform):
        factor: float

    assert type(storage.decode({"type": "Doubler", "factor": 2.0}, None)) is Doubler


def test_decode_names_missing_plugin():
    with pytest.raises(InputError, match=r"my_methods\.Unknown.*[Ii]mport"):
        storage.decode({"type": "my_methods.Unknown"}, None)


def test_python_export_refuses_subclass_of_builtin_class(fit_model):
    class Negated(maps.LinearMap):
        def transform(self, X):
            return -super().transform(X)

    model = fit_model()
    classifier = replace(model.classifier, scoring=Negated(model.classifier.scoring.weights))
    with pytest.raises(InputError, match="cannot be written as Python"):
        export_bytes(replace(model, classifier=classifier), "python")


@pytest.mark.filterwarnings("ignore:This model holds a")
def test_load_model_refuses_stock_method_outside_allow_list(tmp_path):
    export = (RELEASE / "components" / "topics.json").read_text("utf-8")
    path = tmp_path / "model.json"
    path.write_text(export.replace('"method": "transform"', '"method": "fit_transform"'), "utf-8")
    with pytest.raises(InputError, match="method='fit_transform'"):
        load_model(path)


def test_format_1_model_keeps_its_case_folding(tmp_path):
    pickled = pickle.loads((RELEASE / "run-model.pkl").read_bytes())
    path = tmp_path / "saved-again.json"
    path.write_bytes(export_bytes(load_model(RELEASE / "model.json"), "json"))
    for counter in (pickled[0], load_model(RELEASE / "model.py").counter, load_model(path).counter):
        assert counter.rules.build_tokenizer().split_chunks("İYİ kırık") == ["i\u0307yi\u0307", "kırık"]


def test_new_export_has_format_that_release_0_2_refuses(fit_model):
    assert json.loads(export_bytes(fit_model(), "json"))["autofs_format"] > 1
