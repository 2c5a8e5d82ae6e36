import json

import pandas as pd

from autofs.export import load_model, write_export


def test_retrain_lists_changed_terms_and_classes(autofs, small_model, tickets, tmp_path):
    write_export(small_model, tmp_path / "model.json")
    table = pd.read_csv(tickets).query("label != 'shipping'")
    parking = pd.DataFrame({"text": [f"No parking near gate {number}" for number in range(30)], "label": "parking"})
    pd.concat([table, parking]).to_csv(tmp_path / "next.csv", index=False)
    report = json.loads(autofs("retrain", "model.json", "next.csv", "--json").stdout)
    new_model = load_model(tmp_path / "model-retrained.json")
    assert (report["classes_added"], report["classes_dropped"]) == (["parking"], ["shipping"])
    assert set(report["terms_added"]) == set(new_model.counter.terms) - set(small_model.counter.terms) != set()
    assert set(report["terms_dropped"]) == set(small_model.counter.terms) - set(new_model.counter.terms)
    assert new_model.pipeline().predict(["No parking near gate 77"]).tolist() == ["parking"]
    assert new_model.metadata.test_scores is None

    stdout = autofs("retrain", "model.json", "next.csv", "--same-terms", "-o", "same.py").stdout
    assert "The terms are the same." in stdout
    assert "Classes added (1): parking" in stdout
