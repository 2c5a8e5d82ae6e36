import json
import shutil
import subprocess

import pytest

from autofs.export import write_export

NODE_SCRIPT = """
import { readFileSync } from "node:fs";
const { url, texts } = JSON.parse(readFileSync(0));
const { predict, predictProba, CLASSES, TERMS } = await import(url);
console.log(JSON.stringify([predict(texts), predictProba(texts), CLASSES, TERMS]));
"""


@pytest.fixture
def run_node():
    """`run_node(script, data)` passes `data` as JSON on standard input, and returns the parsed output."""
    if not shutil.which("node"):
        pytest.skip("node is not on PATH")

    def run_script(script, data=None):
        command = ["node", "--input-type=module", "-e", script]
        process = subprocess.run(command, input=json.dumps(data), capture_output=True, encoding="utf-8")
        assert process.returncode == 0, process.stderr[-2000:]
        return json.loads(process.stdout)

    return run_script


@pytest.fixture
def predict_in_node(run_node, tmp_path):
    """Exports a model as `tmp_path / "model.mjs"`, and returns its labels, probabilities, CLASSES and TERMS."""

    def predict(model, texts):
        path = tmp_path / "model.mjs"
        write_export(model, path)
        return run_node(NODE_SCRIPT, {"url": path.as_uri(), "texts": texts})

    return predict
