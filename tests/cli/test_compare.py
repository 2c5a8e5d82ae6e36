import csv
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import BernoulliNB

from autofs.corpus import make_folds, read_corpus

from ..workflows.compare.corpora import WORDS, write_corpus


@pytest.fixture(scope="module")
def comparison_output(run_cli_in, tmp_path_factory):
    directory = tmp_path_factory.mktemp("compare")
    write_corpus(directory / "split" / "train.csv", 240, 0)
    write_corpus(directory / "split" / "test.csv", 90, 1)
    write_corpus(directory / "=lone.csv", 150, 2)
    names = ["ig", "df", "pos-neg", "chi2+chiclust", "divisive", "lsa"]
    arguments = ["split", "=lone.csv", "--with=bernoulli-nb", "--k=5", "--k=11", "--k=20", "--folds=4", "--jobs=1"]
    stdout = run_cli_in(directory, "compare", *arguments, *(f"--method={name}" for name in names), "--out=out").stdout
    return directory, stdout, json.loads((directory / "out" / "comparison.json").read_text())


def compute_reference_score(train, test, k):
    counter = CountVectorizer(binary=True).fit(train.texts)
    X = counter.transform(train.texts).toarray()
    labels = np.ravel(train.labels)
    best = np.argsort([-round(mutual_info_score(labels, column), 12) for column in X.T], kind="stable")[:k]
    return BernoulliNB().fit(X[:, best], labels).score(counter.transform(test.texts)[:, best], np.ravel(test.labels))


def test_compare_scores_match_scikit_learn(comparison_output):
    directory, _, report = comparison_output
    train, test = (read_corpus(directory / "split" / name) for name in ("train.csv", "test.csv"))
    cells = report["corpora"][0]["results"]["ig"]["sizes"]
    assert [(cell["k"], cell["terms"]) for cell in cells] == [(5, 5), (11, 11), (20, 20)]
    for cell in cells[:2]:
        folds = [
            compute_reference_score(train.take(train_indices), train.take(validation_indices), cell["k"])
            for train_indices, validation_indices in make_folds(train, 4, 0)
        ]
        assert cell["fold_scores"] == pytest.approx(folds, abs=1e-6)
        assert cell["test_score"] == pytest.approx(compute_reference_score(train, test, cell["k"]))
        assert cell["reduction"] == pytest.approx(1 - cell["k"] / len(WORDS))


def test_compare_k_counts_dimensions_of_reducer(comparison_output):
    results = comparison_output[2]["corpora"][0]["results"]
    smallest = results["divisive"]["sizes"][0]
    assert (smallest["terms"], smallest["dimensions"]) == (len(WORDS), 5)
    assert [cell["terms"] for cell in results["chi2+chiclust"]["sizes"]] == [5, 11, 20]


def test_compare_p_value_matches_corrected_t_test(comparison_output):
    corpus = comparison_output[2]["corpora"][0]
    means = {
        name: np.mean([cell["fold_scores"] for cell in corpus["results"][name]["sizes"]], axis=0)
        for name in ("ig", "df")
    }
    differences = means["df"] - means["ig"]
    p = 2 * stats.t.sf(abs(differences.mean()) / np.sqrt((1 / 4 + 1 / 3) * differences.var(ddof=1)), 3)
    contrast = corpus["significance"]["contrasts"]["df"]
    assert (contrast["difference"], contrast["p"]) == pytest.approx((differences.mean(), p))
    assert contrast["p"] <= contrast["p_holm"] <= 4 * contrast["p"]


def test_compare_reports_incompatible_method(comparison_output):
    _, stdout, report = comparison_output
    assert "lsa did not run: bernoulli-nb cannot take the negative values of lsa." in stdout
    assert "Friedman test" in stdout
    assert set(report["standings"]["mean_ranks"]) == set(report["contenders"]) - {"lsa"}


def test_compare_writes_files_and_logs_to_mlflow(comparison_output):
    directory, _, report = comparison_output
    with (directory / "out" / "folds.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row["corpus"] for row in rows} == {"split", "'=lone"}
    assert len(rows) == 5 * 3 * (4 + 1) + 5 * 3 * 4
    assert (directory / "out" / "scores.png").read_bytes().startswith(b"\x89PNG")
    with closing(sqlite3.connect(directory / "mlruns" / "mlflow.db")) as store:
        logged = dict(store.execute("select key, value from metrics"))
    assert logged["score/split/ig"] == pytest.approx(report["corpora"][0]["results"]["ig"]["mean"])


def test_compare_scores_space_by_nested_cross_validation(autofs, tmp_path):
    """Labels are noise, so a search that had seen the test rows would stand out."""
    (tmp_path / "broken.py").write_text(
        "from autofs.methods import register\nregister('scorer', 'broken', in_all=False)(lambda sample: 1 / 0)"
    )
    write_corpus(tmp_path / "noise" / "train.csv", 300, 0, signal=0)
    write_corpus(tmp_path / "noise" / "test.csv", 60, 1, signal=0)
    (tmp_path / "mine.toml").write_text('extends = "filters"\nimports = ["broken.py"]')
    arguments = ["noise", "--space=mine.toml", "--method=ig", "--method=broken", "--k=5", "--k=20", "--trials=4"]
    process = autofs("compare", *arguments, "--folds=2", "--jobs=1", "--no-log", "--json")
    report = json.loads(process.stdout)["corpora"][0]
    space_result = report["results"]["space mine.toml"]
    assert [cell["terms"] <= cell["k"] and cell["test_score"] > 0 for cell in space_result["sizes"]] == [True, True]
    assert space_result["mean"] == pytest.approx(1 / 3, abs=0.06)
    assert "ZeroDivisionError" in report["results"]["broken"]["problem"]
    assert list(report["significance"]["contrasts"]) == ["space mine.toml"]
