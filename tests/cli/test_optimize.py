import csv
import json

import numpy as np
import pytest

from autofs.corpus import read_corpus
from autofs.records.run import StopReason
from autofs.storage.run_directory import RunDirectory

QUICK_OPTIONS = ("--folds", 2, "--log", "none", "--out", "run", "--json")


def write_corpus(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])


def collect_front_terms(run_path):
    run = RunDirectory.open(run_path)
    return {term for point in run.front for term in run.load_model(point).counter.terms}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv"),
        (["one.csv"], "class"),
        (["TICKETS", "--text", "txet"], "'text'"),
        (["TICKETS", "--space", "quikc"], "Did you mean 'quick'?"),
        (["TICKETS", "--metric", "macro_f1"], "macro-f1"),
        (["TICKETS", "--trials", 0], "--trials"),
        (["TICKETS", "--test-size", 1.5], "--test-size"),
        (["TICKETS", "--out", "."], "not an empty"),
        (["TICKETS", "--resume"], "no run here"),
    ],
)
def test_optimize_rejects_invalid_input_without_side_effects(autofs, tickets, tmp_path, arguments, message):
    write_corpus(tmp_path / "one.csv", [(f"text number {row}", "same") for row in range(20)])
    process = autofs("optimize", *(tickets if argument == "TICKETS" else argument for argument in arguments), expect=2)
    assert message in process.stderr
    assert (process.stdout, len(process.stderr.splitlines())) == ("", 1)
    assert [path.name for path in tmp_path.iterdir()] == ["one.csv"]


def test_optimize_count_dimensions_yields_clustered_points(autofs, tickets):
    front = json.loads(autofs("optimize", tickets, "--count", "dimensions", "--trials", 3, *QUICK_OPTIONS).stdout)[
        "front"
    ]
    assert any(point["recipe"]["reducer"] == "divisive" and point["dimensions"] < point["terms"] for point in front)
    assert (np.diff([point["dimensions"] for point in front]) > 0).all()


def test_optimize_applies_keep_ban_and_space(autofs, tickets, tmp_path):
    (tmp_path / "keep.txt").write_text("Hello\n")
    (tmp_path / "ban.txt").write_text("order*\n/acc\\w+/\n")
    lists = ("--keep", "keep.txt", "--ban", "ban.txt")
    autofs("optimize", tickets, "--space", "words", "--max-features", 30, "--trials", 3, *lists, *QUICK_OPTIONS)
    run = RunDirectory.open(tmp_path / "run")
    terms = collect_front_terms(tmp_path / "run")
    assert all(word.isalnum() for term in terms for word in term.split())
    assert not any(word.startswith(("order", "acc")) for term in terms for word in term.split())
    assert all("hello" in run.load_model(point).counter.terms and point.terms <= 30 for point in run.front)
    model = run.load_model(run.select_point()).pipeline()
    np.testing.assert_array_equal(*model.predict_proba(["where is my Orders account parcel", "where is my parcel"]))


def test_optimize_excludes_phone_numbers_and_email_addresses(autofs, tickets, tmp_path):
    contact = {0: "", 1: " 202-555-0142", 2: " zqxv@example.com"}
    texts = read_corpus(tickets).texts[:240]
    write_corpus(tmp_path / "private.csv", [(text + contact[row % 3], f"c{row % 3}") for row, text in enumerate(texts)])
    output = json.loads(autofs("optimize", "private.csv", "--trials", 3, "--max-features", 50, *QUICK_OPTIONS).stdout)
    assert output["front"][-1]["test_score"] > 0.9
    assert not any(
        substring in term for term in collect_front_terms(tmp_path / "run") for substring in ("555", "0142", "zqxv")
    )


def test_optimize_supports_multilabel(autofs, tickets, tmp_path):
    corpus = read_corpus(tickets)
    pairs = zip(corpus.texts, corpus.labels, strict=True)
    write_corpus(
        tmp_path / "tags.csv", [(text, f"{label}|question" if "?" in text else label) for text, (label,) in pairs]
    )
    output = json.loads(
        autofs(
            "optimize", "tags.csv", "--label-separator", "|", "--trials", 4, "--max-features", 100, *QUICK_OPTIONS
        ).stdout
    )
    assert (output["metric"], output["failed_trials"]) == ("micro-f1", 0)
    assert output["front"][-1]["test_score"] > 0.75
    run = RunDirectory.open(tmp_path / "run")
    (labels,) = run.load_model(run.select_point()).pipeline().predict(["Why was I charged twice on my invoice?"])
    assert labels == ["billing", "question"]


def test_optimize_suggests_metric_for_imbalance_and_escapes_labels(autofs, tickets, tmp_path):
    corpus = read_corpus(tickets)
    rare = "[bold]\x1b[31mrare"
    pairs = zip(corpus.texts, corpus.labels, strict=True)
    write_corpus(
        tmp_path / "skewed.csv", [(text, rare if label == "feature-request" else "01") for text, (label,) in pairs]
    )
    process = autofs("optimize", "skewed.csv", "--space", "quick", "--trials", 1, "--log", "none")
    assert "--metric macro-f1" in process.stdout
    assert "[bold]\\x1b[31mrare" in process.stdout
    assert "\x1b" not in process.stdout + process.stderr + autofs("inspect", "skewed.csv").stdout


def test_optimize_min_precision_trades_recall_for_precision(autofs, tickets, tmp_path):
    process = autofs(
        "optimize", tickets, "--min-precision", "bug=0.95", "--space", "quick", "--trials", 2, *QUICK_OPTIONS
    )
    best = RunDirectory.open(tmp_path / "run").select_point()
    assert best.test_report.per_class["bug"].precision > best.test_report.per_class["bug"].recall
    assert "precision floor" in process.stderr


FEW_ROWS = [(f"{word} thing {n}", word) for word in ("good", "bad") for n in range(5)]


def test_optimize_fails_no_trial_on_tiny_corpus(autofs, tmp_path):
    write_corpus(tmp_path / "tiny.csv", FEW_ROWS)
    output = json.loads(autofs("optimize", "tiny.csv", "--trials", 10, "--log", "none", "--json").stdout)
    assert (output["front"][-1]["test_score"], output["failed_trials"]) == (1, 0)


def test_optimize_stops_on_convergence(run_cli_forked, tmp_path):
    write_corpus(tmp_path / "tiny.csv", FEW_ROWS)
    output = json.loads(
        run_cli_forked("optimize", "tiny.csv", "--space", "quick", "--time", 600, *QUICK_OPTIONS).stdout
    )
    assert (output["front"][-1]["test_score"], output["failed_trials"]) == (1, 0)
    assert RunDirectory.open(tmp_path / "run").result.stop_reason == StopReason.CONVERGED
