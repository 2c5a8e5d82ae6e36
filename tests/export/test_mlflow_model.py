import json
import os
import shutil
import socket
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import autofs.runtime
from autofs.errors import InputError
from autofs.export import load_model, write_export
from autofs.runtime.classifier import Classifier


@contextmanager
def serve_model(directory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = ["-m", "mlflow", "models", "serve", "-m", directory, "--env-manager", "local", "--port", str(port)]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    server = psutil.Popen([sys.executable, *command, "--host", "127.0.0.1"], cwd=directory.parent, env=environment)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def request_predictions(body):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"http://127.0.0.1:{port}/invocations", json.dumps(body).encode(), headers)
        with opener.open(request, timeout=60) as response:
            return json.load(response)["predictions"]

    try:
        deadline = time.monotonic() + 240
        while True:
            with suppress(OSError), opener.open(f"http://127.0.0.1:{port}/ping", timeout=5):
                break
            assert server.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.2)
        yield request_predictions
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        server.wait()


def test_export_is_served_over_http(fit_model, texts, tmp_path):
    write_export(fit_model(), tmp_path / "model", "mlflow")
    pipeline = fit_model().pipeline()
    texts = texts[:20]
    with serve_model(tmp_path / "model") as request_predictions:
        for body in ({"inputs": texts}, {"dataframe_records": [{"text": text} for text in texts]}):
            assert request_predictions(body) == pipeline.predict(texts).tolist()
        table = pd.DataFrame(request_predictions({"inputs": texts, "params": {"probabilities": True}}))
    np.testing.assert_allclose(table[pipeline.classes_], pipeline.predict_proba(texts), atol=1e-6)


def test_export_validates_input_columns(fit_model, tmp_path, monkeypatch):
    from mlflow.pyfunc import load_model as load_pyfunc

    monkeypatch.setattr(sys, "path", sys.path.copy())
    model = fit_model()
    texts = ["refund", "password"]
    write_export(model, tmp_path / "one.mlflow")
    pyfunc = load_pyfunc(str(tmp_path / "one.mlflow"))
    for model_input in (texts, pd.Series(texts), pd.DataFrame({"text": texts}), {"text": texts}):
        assert pyfunc.predict(model_input) == ["billing", "account"]
    with pytest.raises(ValueError, match="reads 'text', not 'id'"):
        pyfunc.predict(pd.DataFrame({"id": ["a", "b"], "text": texts}))

    counter = replace(model.counter, text_columns=["a", "b"])
    classifier = replace(model.classifier, multilabel=True)
    model = replace(model, counter=counter, classifier=classifier)
    write_export(model, tmp_path / "two.mlflow")
    table = pd.DataFrame({"id": ["x", "y"], "b": texts, "a": ["my order", "app"]})
    assert load_pyfunc(str(tmp_path / "two.mlflow")).predict(table) == model.pipeline().predict(table).tolist()


def test_export_is_standalone_and_replaces_only_an_export(fit_model, tmp_path):
    directory = tmp_path / "model"
    for _ in range(2):
        write_export(fit_model(), directory, "mlflow")
    assert "autofs" not in (directory / "requirements.txt").read_text()
    assert not any(
        "autofs." in line
        for file in directory.rglob("*.py")
        for line in file.read_text("utf-8").split("\n")
        if "import" in line
    )
    assert load_model(directory).metadata == fit_model().without_private_metadata().metadata
    (directory / "notes.txt").write_text("mine")
    for path in (directory, directory / "notes.txt", tmp_path):
        with pytest.raises(InputError, match="new path"):
            write_export(fit_model(), path, "mlflow")
    assert (directory / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("auto_detect", [None, "true"])
def test_export_copies_no_project_file_and_preserves_the_environment(fit_model, tmp_path, monkeypatch, auto_detect):
    import mlflow.pyfunc  # noqa: F401 (imported while telemetry is off)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    monkeypatch.setenv("OPENAI_API_KEY", "s3cret")
    if auto_detect:
        monkeypatch.setenv("MLFLOW_UV_AUTO_DETECT", auto_detect)
    project_files = ["pyproject.toml", "uv.lock", ".python-version"]
    for name in project_files:
        Path(name).write_text("s3cret")
    environment = dict(os.environ)
    write_export(fit_model(), "model", "mlflow")
    expected = {"MLmodel", "code", "conda.yaml", "data", "python_env.yaml", "requirements.txt"}
    assert {path.name for path in Path("model").iterdir()} == expected
    content = b"".join(path.read_bytes() for path in Path("model").rglob("*") if path.is_file())
    assert not [secret for secret in ("s3cret", "OPENAI", str(tmp_path)) if secret.encode() in content]
    assert dict(os.environ) == environment

    # Release 0.2.0 left copies of these files in its exports.
    for name in project_files:
        Path("model", name).write_text("s3cret")
    write_export(fit_model(), "model", "mlflow")
    assert {path.name for path in Path("model").iterdir()} == expected


@pytest.mark.parametrize(
    ("classes", "multilabel", "type_name"),
    [
        ([0, 1, 2, 10, 11], False, "long"),
        ([0, 1, 2, 10, 11], True, "Array(long)"),
        ([0.5, 1.0, 1.5, 2.0, 2.5], False, "double"),
        ([False, True], False, "boolean"),
        (["0", "1", "2", "10", "11"], False, "string"),
    ],
)
def test_signature_and_predictions_keep_the_label_type(
    fit_model, texts, tmp_path, monkeypatch, classes, multilabel, type_name
):
    from mlflow.pyfunc import load_model as load_pyfunc

    monkeypatch.setattr(sys, "path", sys.path.copy())
    model = fit_model()
    scoring = model.classifier.scoring
    scoring = replace(scoring, weights=scoring.weights[:, : len(classes)], bias=scoring.bias[: len(classes)])
    zeros = np.zeros(len(classes))
    classifier = Classifier(scoring, classes, multilabel, zeros, 1.0, zeros)
    model = replace(model, classifier=classifier)
    write_export(model, tmp_path / "model", "mlflow")
    pyfunc = load_pyfunc(str(tmp_path / "model"))
    assert repr(pyfunc.metadata.get_output_schema().inputs[0].type).replace("DataType.", "") == type_name
    assert repr(pyfunc.predict(texts[:20])) == repr(model.pipeline().predict(texts[:20]).tolist())
    assert list(pyfunc.predict(texts[:2], {"probabilities": True}).columns) == classes


def test_runtime_copy_includes_subpackages(fit_model, tmp_path, monkeypatch):
    package = shutil.copytree(Path(autofs.runtime.__file__).parent, tmp_path / "autofs" / "runtime")
    (package.parent / "errors.py").touch()
    (package / "nested").mkdir()
    (package / "nested" / "module.py").write_text("from autofs.runtime import part")
    monkeypatch.setattr(autofs.runtime, "__file__", str(package / "__init__.py"))
    write_export(fit_model(), tmp_path / "model", "mlflow")
    (copy,) = tmp_path.glob("model/code/*/runtime/nested/module.py")
    assert copy.read_text() == f"from {copy.parents[2].name}.runtime import part"
