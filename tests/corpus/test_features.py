"""Reading matrices, tables, feature columns and row weights."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_iris

from autofs.corpus import ReadOptions, from_memory, make_folds, read_corpus, split_train_test
from autofs.errors import InputError
from autofs.workflows.inspect import inspect_corpus

ARFF_HEADER = "@relation r\n@attribute a numeric\n@attribute 'b c' real\n@attribute outcome {no,yes}\n@data\n"


def get_cells(corpus):
    features = corpus.features
    frame = pd.DataFrame(features.values.toarray(), columns=features.names)
    for name, categories in features.categories.items():
        frame[name] = [None if np.isnan(code) else categories[int(code) - 1] for code in frame[name]]
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "amount": [-1.5, 0, None, 2.25, 8, 3] * 2,
            "channel": ["web", "app", "web", None, "app", "web"] * 2,
            "is_new": [True, False] * 6,
            "label": ["a", "b", "b"] * 4,
        }
    )


@pytest.fixture
def matrix():
    return sparse.random(40, 12, density=0.2, random_state=0, data_rvs=lambda size: 1.0 + np.arange(size) % 5).tocsr()


def test_table_is_equal_in_every_container(frame, tmp_path):
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",", na_rep="NA")
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    corpora = [read_corpus(path) for path in sorted(tmp_path.iterdir())]
    corpora += [from_memory(frame), from_memory(frame.drop(columns="label"), frame.label)]
    expected_cells = frame.drop(columns="label").astype(object).where(frame.notna(), None).to_dict("list")
    for corpus in corpora:
        assert (corpus.input_kind, get_cells(corpus)) == ("table", expected_cells)
    assert len({corpus.digest for corpus in corpora}) == 1


def test_polars_frame_equals_pandas_frame(frame):
    polars = pytest.importorskip("polars")
    assert from_memory(polars.from_pandas(frame)).digest == from_memory(frame).digest


def test_categorical_dtype_makes_numbers_categories():
    frame = pd.DataFrame({"store": pd.Categorical([3, 10] * 4), "size": range(8)})
    assert from_memory(frame, [0, 1] * 4).features.categories == {"store": ["10", "3"]}


@pytest.mark.parametrize("zero_based", [False, True])
def test_svmlight_matches_sklearn(matrix, tmp_path, zero_based):
    path = str(tmp_path / "data.txt")
    dump_svmlight_file(matrix, [-1, 1] * 20, path, zero_based=zero_based, comment="note")
    corpus = read_corpus(path)
    assert (corpus.input_kind, corpus.class_values) == ("counts", (-1, 1))
    assert corpus.feature_names[0] == ("x0" if zero_based else "x1")
    assert np.array_equal(corpus.features.values.toarray(), matrix.toarray())


def test_svmlight_test_file_is_aligned_by_index(read):
    train = read("+1 0:1 2:5\n-1 1:2 3:1\n", "a.svm")
    assert read("1 2:7\n-1 1:1 9:4\n", "b.svm", like=train).features.values.toarray().tolist() == [
        [0, 0, 7, 0],
        [0, 1, 0, 0],
    ]
    with pytest.raises(InputError, match="seem to start at 1"):
        read("1 1:1 4:2\n", "c.svm", like=train)


def test_svmlight_error_names_the_line(read):
    with pytest.raises(InputError, match=r"Line 3 .*'2:x'"):
        read("1 1:1\n0 2:1\n1 2:x\n", "a.svm")


@pytest.mark.parametrize("data", ["1.5,0,no\n0,?,yes\n", "{0 1.5}\n{1 ?,2 yes}\n"], ids=["dense", "sparse"])
def test_arff_reads_numeric_attributes(read, data):
    corpus = read(ARFF_HEADER + data, "a.arff")
    assert get_cells(corpus) == {"a": [1.5, 0], "b c": [0, None]}
    assert corpus.labels == [("no",), ("yes",)]


def test_binary_features_are_not_taken_as_labels(read):
    rows = [("a", "b", "c", "d"), *np.random.default_rng(0).integers(2, size=(30, 4)).tolist()]
    with pytest.raises(InputError, match="--label"):
        read(rows)
    assert read(rows, label="d").feature_names == ["a", "b", "c"]


def test_row_numbers_are_not_features(tmp_path):
    frame = pd.DataFrame({"customer_id": np.arange(30)[::-1], "size": np.arange(30) / 7, "label": [0] * 15 + [1] * 15})
    frame.to_csv(tmp_path / "a.csv")
    corpus = read_corpus(tmp_path / "a.csv")
    assert corpus.feature_names == ["size"]
    assert "'customer_id' (an id)" in " ".join(corpus.notes)
    assert from_memory(frame.drop(columns="label"), frame.label).feature_names == ["size"]


@pytest.mark.parametrize("cell", ["12 kg", "1,234", "inf", "1e39"])
def test_malformed_number_is_refused(read, cell):
    rows = [("size", "depth", "label"), *((index / 4, index % 3, index % 2) for index in range(40)), (cell, 1, 0)]
    with pytest.raises(InputError, match="column 'size' holds"):
        read(rows)


def test_feature_beside_text_keeps_rows_without_text(read, rows):
    table = [("text", "channel", "label"), *((text, "web", label) for text, label in rows), ("", "app", "billing")]
    corpus = read(table, feature="channel")
    assert (corpus.input_kind, len(corpus), corpus.skipped) == ("mixed", len(rows) + 1, {})
    assert read(table, label="label").features is None
    with pytest.raises(InputError, match="both --feature and --label"):
        read(table, feature="label", label="label")


def test_test_file_must_have_the_features(read, frame):
    with pytest.raises(InputError, match="'channel'"):
        read(frame.drop(columns="channel").to_csv(index=False), like=from_memory(frame))


def test_duplicate_rows_stay_on_one_side():
    rng = np.random.default_rng(0)
    row_ids = rng.permutation(np.arange(60).repeat(3))
    corpus = from_memory(rng.normal(size=(60, 3))[row_ids], row_ids % 2)
    for first, second in [split_train_test(corpus, 0.3, 0), *make_folds(corpus, 3, 0)]:
        assert set(row_ids[first]).isdisjoint(row_ids[second])


def test_rows_of_few_possible_values_are_independent():
    X = np.random.default_rng(0).integers(2, size=(100, 2))
    assert len(set(from_memory(X, X[:, 0]).duplicate_ids)) == 100


def test_zero_weight_rows_are_counted_as_skipped(matrix):
    corpus = from_memory(matrix, [0, 1] * 20, sample_weight=[0, 2.5, 1, 1] * 10)
    assert (corpus.skipped, corpus.weights[:3].tolist()) == ({"zero weight": 10}, [2.5, 1, 1])
    assert np.array_equal(corpus.features.values[0].toarray(), matrix[1].toarray())


@pytest.mark.parametrize("weight", [-1, None, "heavy", np.inf])
def test_invalid_weight_is_refused(weight):
    with pytest.raises(InputError, match="finite numbers of at least 0"):
        from_memory(["a b", "c d"], [0, 1], sample_weight=[1, weight])


def test_inspect_lists_usable_columns_and_leaks(save_file, to_csv):
    rng = np.random.default_rng(0)
    rows = [
        (index, f"the text of row {index}", rng.choice(["web", "app"]), 100 * (index % 2) + rng.random(), index % 2)
        for index in range(200)
    ]
    path = save_file(to_csv([("id", "text", "channel", "refund", "label"), *rows]))
    summary = inspect_corpus(path, None, ReadOptions())
    columns = [(column["name"], column["type"], column["possible_leak"]) for column in summary["usable_columns"]]
    assert columns == [("channel", "category", False), ("refund", "number", True)]
    assert "Possible leak: the column 'refund'" in read_corpus(path, ReadOptions(feature="refund")).notes[-1]


def test_easy_task_has_no_leak():
    assert from_memory(*load_iris(return_X_y=True)).notes == ()


def test_numbers_beside_a_label_name_are_a_header(read):
    rows = [(400, 402, 404, "class"), *((index, 0.5, index % 7, "ab"[index % 2]) for index in range(30))]
    corpus = read(rows)
    assert (corpus.feature_names, corpus.classes) == (["400", "402", "404"], ("a", "b"))
