import csv
import json


def test_inspect_reports_columns_and_class_counts(autofs, tickets):
    with tickets.open(encoding="utf-8", newline="") as file:
        labels = [row["label"] for row in csv.DictReader(file)]
    summary = json.loads(autofs("inspect", tickets, "--json").stdout)
    assert (summary["rows"], summary["text"], summary["label"], summary["skipped"]) == (
        len(labels),
        ["text"],
        "label",
        {},
    )
    assert summary["classes"] == {label: labels.count(label) for label in set(labels)}
