import json
from pathlib import Path

import numpy as np
import pytest

from autofs.export import export_bytes
from autofs.export.json_file import decode_model

CASES = json.loads((Path(__file__).parents[2] / "docs" / "conformance.json").read_text("utf-8"))
pytestmark = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])


def list_values(case, key):
    return [example[key] for example in case["examples"]]


def assert_conforms(case, labels, probabilities):
    assert labels == list_values(case, "label")
    np.testing.assert_allclose(probabilities, list_values(case, "probabilities"), atol=1e-5, rtol=0)


def test_runtime_conforms(case):
    model = decode_model(case["model"])
    texts = list_values(case, "text")
    assert [model.counter.matcher.tokenize(text)[1:] for text in texts] == list_values(case, "tokens")
    assert_conforms(case, model.pipeline().predict(texts).tolist(), model.pipeline().predict_proba(texts))


def test_python_export_conforms(case):
    names = {"__name__": "exported"}
    exec(export_bytes(decode_model(case["model"]), "python"), names)
    texts = list_values(case, "text")
    assert_conforms(case, names["predict"](texts), names["predict_proba"](texts))


def test_javascript_export_conforms(case, predict_in_node):
    labels, probabilities, _, _ = predict_in_node(decode_model(case["model"]), list_values(case, "text"))
    assert_conforms(case, labels, probabilities)
