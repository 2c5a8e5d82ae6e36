import json
import re
from dataclasses import replace

import pytest

from autofs import load
from autofs.metrics.assessment import Assessment
from autofs.reporting.html.content import build_report_data
from autofs.reporting.summary import (
    describe_term_notation,
    get_assessment,
    get_floor_scores,
    recommend_point,
    run_to_json,
)
from autofs.storage.run_directory import RunDirectory


@pytest.fixture
def run(released_run):
    return released_run


def store_assessment(run, assessment):
    front = [replace(point, test_report=replace(point.test_report, assessment=assessment)) for point in run.front]
    run.add_result(replace(run.result, front=front, majority_score=0.3))


@pytest.fixture
def missed_floor_run(run):
    """A run in the format of 0.2.0, which stored `precision - floor` for a missed floor."""
    journal = run.path / "journal.jsonl"
    lines = journal.read_text("utf-8").splitlines()
    header = json.loads(lines[0])
    header["metric"] = "a display name"
    header["settings"]["min_precision"] = "BUG=0.99"
    entries = [re.sub(r'("score":|"test_score":|"test_interval":\[)(?=\d)', r"\1-", line) for line in lines[1:]]
    journal.write_text("\n".join([json.dumps(header), *entries, ""]), "utf-8")
    return RunDirectory.open(run.path)


def test_term_legend_explains_only_the_notation_in_use():
    assert describe_term_notation(["refund", "*", "~", "? <END>"]) is None
    assert describe_term_notation(["call~ DDDD"]) == "word~ is a stem; D is a digit."
    assert describe_term_notation(["<DD>", "*fun"]).startswith("* stands for the rest of a word; <DDD> is three digits")


def test_floor_figures_come_from_the_settings(run, missed_floor_run):
    point = missed_floor_run.select_point()
    expected = point.test_report.per_class["bug"]
    assert get_floor_scores(missed_floor_run, point) == {"recall": expected.recall, "precision": expected.precision}
    assert get_floor_scores(run, point) is None


def test_views_print_no_negative_recall(autofs, missed_floor_run):
    assert missed_floor_run.select_point().score < 0
    run = load(missed_floor_run.path)
    commands = [["front", "run"], ["front", "run", "--choices"], ["export", "run", "-o", "model.json"]]
    outputs = [autofs(*command, *option).stdout for command in commands for option in ([], ["--json"])]
    outputs += [repr(run), run.front.to_csv(), run.trials.to_csv(), run.choices.to_csv(), str(run.baseline)]
    data = build_report_data(missed_floor_run)
    outputs += [str(data[key]) for key in ("validated", "pruned", "choices", "progress", "recommendation")]
    outputs += [str([point[key] for key in ("score", "test_score", "test_interval")]) for point in data["front"]]
    assert [output for output in outputs if re.search(r"(?<!\d)-0\.\d", output)] == []
    assert min(min(line.get_ydata()) for line in run.plot().axes[0].lines) >= 0


def test_assessment_is_computed_for_a_run_that_stored_none(run):
    assessment = get_assessment(run, run.select_point())
    assert run.metadata.test_row_count == 24
    assert not assessment.trustworthy
    assert get_assessment(run, replace(run.select_point(), test_report=None)) is None


@pytest.mark.parametrize("trustworthy", [False, True])
def test_every_view_shows_the_stored_assessment(autofs, run, trustworthy):
    assessment = Assessment(trustworthy, [] if trustworthy else ["a-code"], "The stored summary.")
    store_assessment(run, assessment)
    export = "export", "run", "-o", "model.json"
    opened = load(run.path)
    for output in (autofs("front", "run").stdout, autofs(*export).stdout, repr(opened), opened._repr_html_()):
        assert assessment.summary in output
        assert "trust the test scores" not in output.lower()
    front_json = json.loads(autofs("front", "run", "--json").stdout)
    export_json = json.loads(autofs(*export, "--json").stdout)
    for data in (front_json, front_json["front"][0], export_json, build_report_data(run)["front"][0]):
        assert data["assessment"] == assessment.to_dict()
    assert opened.assessment == assessment.to_dict()
    assert set(opened.front.trustworthy) == {trustworthy}


def test_front_opens_with_the_recommendation_and_fits_80_columns(autofs, run):
    lines = autofs("front", "run", "--all").stdout.strip().splitlines()
    point = run.select_point(smallest_good=True)
    assert lines[0] == recommend_point(run)
    for expected in (f"point {run.front.index(point)}", f"{point.test_score:.3f}", f"{run.baseline.test_score:.3f}"):
        assert expected in lines[0]
    header_index = next(index for index, line in enumerate(lines) if "Validated" in line)
    table = lines[header_index : lines.index("", header_index)]
    assert max(map(len, table)) <= 80
    for point in run.front:
        assert "{:.3f}-{:.3f}".format(*point.test_interval) in "\n".join(table)


def test_length_is_shown_wherever_terms_are(autofs, run):
    assert run.load_model(run.front[0]).weighter.length_features is not None
    assert "1+len" in autofs("front", "run").stdout
    assert "1 term and document length" in autofs("export", "run", "--point", 0, "-o", "model.json").stdout
    assert json.loads(autofs("export", "run", "--point", 0, "-o", "model.json", "--json").stdout)["length"]
    data = run_to_json(run)
    assert data["front"][0]["length"]
    assert not data["baseline"]["length"]
    assert load(run.path).front.length[0]
    assert build_report_data(run)["front"][0]["length_weights"]


def test_export_shows_the_recall_of_the_rarest_class(autofs, run):
    recall = run.select_point().test_report.per_class["account"].recall
    assert f"'account', the rarest class: {recall:.3f}" in autofs("export", "run", "-o", "model.json").stdout
    data = json.loads(autofs("export", "run", "-o", "model.json", "--json").stdout)
    assert data["rarest_class"] == {"class": "account", "test_rows": 3, "test_recall": recall}
    assert data["point"] == len(run.front) - 1


def test_front_table_splits_no_number_of_a_large_model(autofs, run):
    front = [replace(point, terms=1_000_000 + point.terms, dimensions=12_345) for point in run.front]
    run.add_result(replace(run.result, front=front, majority_score=0.3))
    row = next(line for line in autofs("front", "run").stdout.splitlines() if line.startswith("0 "))
    assert len(row) <= 80
    expected = ["1,000,001+len", "12,345", f"{front[0].score:.3f}", "{:.3f}-{:.3f}".format(*front[0].test_interval)]
    assert set(expected) <= set(row.split())
