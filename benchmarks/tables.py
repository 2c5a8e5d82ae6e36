"""Test accuracy by feature count on matrices and tables. docs/numeric-methods.md reports the output.

    python benchmarks/tables.py TABLES [PEERS] [--time 60] [--jobs 2] [--only NAME]... [--genetic] [--no-rating]

TABLES has a directory for each data set, with `train` and `test` as .svm, or as .csv with the column `label`.
A directory `clothing` holds reviews, on which text, columns and both are compared in three shorter searches.
PEERS is a JSON Lines file of {"table": NAME, "accuracy": {"5": 0.86, ...}}.
--genetic also runs sklearn-genetic-opt, which must be installed, for the same time on each matrix.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import harness
import numpy as np
import pandas as pd
from harness import Row
from sklearn.datasets import load_svmlight_files
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

FEATURE_BUDGETS = (5, 10, 20, 50, 100)
REVIEWS_NAME = "clothing"
REVIEW_LABEL = "Recommended IND"
REVIEW_TEXTS = ["Title", "Review Text"]
REVIEW_COLUMNS = ["Age", "Positive Feedback Count", "Division Name", "Department Name", "Class Name"]
# It nearly determines the label.
REVIEW_RATING = "Rating"
GENETIC_POPULATION_SIZE = 20
GENETIC_MAX_GENERATIONS = 100_000


def search_front(train_path: Path, test_path: Path, seconds: float, jobs: int, *options: object) -> list[dict]:
    options = ("--test", test_path, "--time", seconds, "--jobs", jobs, "--log", "none", *options)
    with TemporaryDirectory() as directory:
        return harness.measure_search(train_path, *options, cwd=directory).output["front"]


def get_budget_scores(front: list[dict]) -> list[float | None]:
    """Return the test score, in percent, of the largest point within each of FEATURE_BUDGETS, if there is one."""
    return [
        next((100 * point["test_score"] for point in reversed(front) if point["terms"] <= budget), None)
        for budget in FEATURE_BUDGETS
    ]


def load_dense_split(train_path: Path, test_path: Path) -> tuple[Any, ...]:
    """Return X_train, y_train, X_test and y_test. Counts are log-transformed, and other values standardized."""
    if train_path.suffix == ".svm":
        X_train, y_train, X_test, y_test = load_svmlight_files([train_path, test_path])
        return np.log1p(X_train.toarray()), y_train, np.log1p(X_test.toarray()), y_test
    train, test = pd.read_csv(train_path), pd.read_csv(test_path)
    y_train, y_test = train.pop("label").to_numpy(), test.pop("label").to_numpy()
    scaler = StandardScaler().fit(train)
    return scaler.transform(train), y_train, scaler.transform(test), y_test


def measure_genetic_scores(train_path: Path, test_path: Path, seconds: float, jobs: int) -> list[float | None]:
    """Return sklearn-genetic-opt's test accuracy at each budget, or None where its subset exceeds the budget.

    One run has one `max_features`, so the budgets share `seconds`. The estimator is a linear SVM for counts, and
    k-nearest neighbors otherwise.
    """
    from sklearn_genetic import GAFeatureSelectionCV
    from sklearn_genetic.callbacks import TimerStopping

    X_train, y_train, X_test, y_test = load_dense_split(train_path, test_path)
    scores = []
    for budget in FEATURE_BUDGETS:
        search = GAFeatureSelectionCV(
            LinearSVC() if train_path.suffix == ".svm" else KNeighborsClassifier(),
            scoring="accuracy",
            population_size=GENETIC_POPULATION_SIZE,
            generations=GENETIC_MAX_GENERATIONS,
            max_features=budget,
            n_jobs=jobs,
            verbose=False,
        )
        with redirect_stdout(sys.stderr):  # It prints why it stops.
            search.fit(X_train, y_train, callbacks=TimerStopping(seconds / len(FEATURE_BUDGETS)))
        is_within_budget = search.support_.sum() <= budget
        scores.append(100 * float(np.mean(search.predict(X_test) == y_test)) if is_within_budget else None)
    return scores


def read_peer_scores(path: Path | None) -> dict[str, list[float]]:
    records = map(json.loads, path.read_text().splitlines() if path else [])
    return {
        record["table"]: [100 * record["accuracy"][str(budget)] for budget in FEATURE_BUDGETS] for record in records
    }


def format_scores(scores: list[Any], specification: str = ".1f") -> list[str]:
    """Return the cells of `scores` and of their mean."""
    values = [*scores, None if None in scores else mean(scores)]
    return ["-" if value is None else format(value, specification) for value in values]


def compare_matrices(directories: list[Path], options: argparse.Namespace) -> Iterator[Row]:
    peer_scores = read_peer_scores(options.peers)
    differences = []
    yield "Data", "Method", *FEATURE_BUDGETS, "Mean"
    for directory in directories:
        suffix = ".svm" if (directory / "train.svm").exists() else ".csv"
        arguments = (directory / f"train{suffix}", directory / f"test{suffix}", options.time, options.jobs)
        scores = get_budget_scores(search_front(*arguments, "--metric", "accuracy"))
        yield directory.name, "autofs", *format_scores(scores)
        if directory.name in peer_scores:
            differences.append(np.array(scores, float) - peer_scores[directory.name])
            yield "", "scikit-learn", *format_scores(peer_scores[directory.name])
        if options.genetic:
            yield "", "sklearn-genetic-opt", *format_scores(measure_genetic_scores(*arguments))
    if differences:
        yield "Mean", "autofs minus scikit-learn", *format_scores(np.mean(differences, axis=0).tolist(), "+.1f")


def compare_review_inputs(directory: Path, options: argparse.Namespace) -> Iterator[Row]:
    columns = [*REVIEW_COLUMNS, REVIEW_RATING] if options.rating else REVIEW_COLUMNS
    inputs = {"Text": (REVIEW_TEXTS, []), "Columns": ([], columns), "Both": (REVIEW_TEXTS, columns)}
    yield f"{directory.name}, {options.review_metric}", *FEATURE_BUDGETS, "Mean", "Best point"
    for name, (text_columns, feature_columns) in inputs.items():
        search_options = ["--label", REVIEW_LABEL, "--metric", options.review_metric]
        search_options += [f"--text={column}" for column in text_columns]
        search_options += [f"--feature={column}" for column in feature_columns]
        with TemporaryDirectory() as copy_directory:
            paths = [Path(copy_directory, f"{part}.csv") for part in ("train", "test")]
            for path in paths:
                # A search of text alone skips the rows that have none, and all three must score the same rows.
                table = pd.read_csv(directory / path.name).dropna(how="all", subset=REVIEW_TEXTS)
                table[[*text_columns, *feature_columns, REVIEW_LABEL]].to_csv(path, index=False)
            front = search_front(*paths, options.time / len(inputs), options.jobs, *search_options)
        yield name, *format_scores(get_budget_scores(front)), f"{100 * front[-1]['test_score']:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", type=Path, metavar="TABLES")
    parser.add_argument("peers", type=Path, nargs="?", metavar="PEERS")
    parser.add_argument("--time", type=float, default=60, help="seconds for each data set")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--only", action="append", metavar="NAME", help="a data set to run; by default, all")
    parser.add_argument("--genetic", action="store_true")
    parser.add_argument("--review-metric", default="macro-f1", help="the metric for the reviews")
    parser.add_argument("--no-rating", dest="rating", action="store_false", help="omit the reviews' column Rating")
    options = parser.parse_args()
    if options.genetic and not find_spec("sklearn_genetic"):
        parser.error("--genetic requires the package sklearn-genetic-opt")
    tables = options.tables.resolve()
    names = options.only or sorted(path.name for path in tables.iterdir() if path.is_dir())
    matrix_directories = [tables / name for name in names if name != REVIEWS_NAME]
    if matrix_directories:
        harness.print_table(compare_matrices(matrix_directories, options))
    if REVIEWS_NAME in names:
        print()
        harness.print_table(compare_review_inputs(tables / REVIEWS_NAME, options))


if __name__ == "__main__":
    main()
