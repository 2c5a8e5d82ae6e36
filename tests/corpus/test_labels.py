import re
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MultiLabelBinarizer

from autofs.corpus import ReadOptions, from_memory
from autofs.errors import InputError


@pytest.fixture
def read_labels(read):
    def read_column(labels, **options):
        return read([("text", "label"), *((f"text {index}", label) for index, label in enumerate(labels))], **options)

    return read_column


def test_labels_keep_their_spelling(read_labels):
    cells = ["NA", "[masked]", "01", "1", "1.0", "None", "nan", "null", "=1+1", "very good", "good"]
    assert read_labels(cells * 2).classes == tuple(sorted(cells))


def test_labels_merge_whitespace_case_and_unicode_variants(read_labels):
    cells = ["Spam", " spam\xa0", "spam", "SPAM", "café", "cafe\u0301"]
    corpus = read_labels(cells)
    assert corpus.class_counts == {"café": 2, "spam": 4}
    assert any("'SPAM' as 'spam'" in note and "--keep-label-case" in note for note in corpus.notes)
    assert read_labels(cells, keep_label_case=True).classes == ("SPAM", "Spam", "café", "spam")


def test_singleton_class_is_noted(read_labels):
    assert any("one row" in note and "'rare'" in note for note in read_labels(["a", "a", "b", "b", "rare"]).notes)


def test_single_class_is_refused(read_labels):
    with pytest.raises(InputError, match="two classes"):
        read_labels(["a", "A", "a"])


@pytest.mark.parametrize("separator", ["|", ";", ", "])
def test_joined_labels_require_separator_option(read_labels, separator):
    cells = ["a", "b", f"b{separator}a"] * 2
    with pytest.raises(InputError, match="--label-separator"):
        read_labels(cells)
    corpus = read_labels(cells, label_separator=separator)
    assert (corpus.labels[2], corpus.multilabel) == (("a", "b"), True)
    assert read_labels(cells, like=corpus).labels == corpus.labels
    assert len(read_labels(cells, label_separator="none").classes) == 3


@pytest.mark.parametrize("template", ["{}|{}", "|{}|{}|", "{}; {}", "{}, {}", "{}\n{}"])
def test_joined_labels_require_separator_option_if_one_label_never_occurs_alone(read_labels, template):
    cells = [template.format("a", "b"), template.format("a", "c"), "b", "c"] * 2
    with pytest.raises(InputError, match="--label-separator") as error:
        read_labels(cells)
    separator = shlex.split(re.search(r"Pass (.*) to split", str(error.value))[1])[1]
    assert read_labels(cells, label_separator=separator).labels[:3] == [("a", "b"), ("a", "c"), ("b",)]


@pytest.mark.parametrize("separator", ["/", "+"])
def test_combinations_of_classes_require_separator_option(read_labels, separator):
    cells = [separator.join(labels) for labels in ("a", "b", "c", "ab", "ac", "bc")] * 2
    with pytest.raises(InputError, match="--label-separator"):
        read_labels(cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["<b><a>", "<a>"],
        ['[{"id": 2, "name": "b"}, {"id": 1, "name": "a"}]', '[{"id": 1, "name": "a"}]'],
        ["[{'label': 'b'}, {'label': 'a'}]", "[{'label': 'a'}]"],
    ],
)
def test_tag_lists_are_multilabel(read_labels, cells):
    corpus = read_labels(cells * 2)
    assert corpus.labels[:2] == [("a", "b"), ("a",)]
    assert read_labels(cells[1:], like=corpus).labels == [("a",)]


def test_comma_in_class_name_is_not_a_separator(read_labels):
    assert len(read_labels(["Loans", "Cards", "Credit reports, repair, or other"] * 2).classes) == 3


@pytest.mark.parametrize(
    "cell",
    [
        '["b", "a"]',
        "['a', 'b']",
        "['a' 'b']",
        "['a'\n 'b']",
        "[a, b]",
        "[a,b]",
        "('a', 'b')",
        "(a, b)",
        "{'a', 'b'}",
        "{a,b}",
        '{"choices": ["a", "b"]}',
        "{'labels': ['a', 'b']}",
        '{"a": 1.0, "b": true, "c": 0}',
        'c("a", "b")',
        "[u'a', u'b']",
        "[np.str_('a'), np.str_('b')]",
        "array(['a', 'b'], dtype='<U1')",
        "frozenset({'a', 'b'})",
    ],
)
def test_list_cells_are_multilabel(read_labels, cell):
    corpus = read_labels([cell, "['a']", "[]"])
    assert (corpus.labels, corpus.skipped) == ([("a", "b"), ("a",), ()], {})


def test_file_for_testing_cannot_be_multilabel_if_training_is_not(read_labels):
    with pytest.raises(InputError, match="several labels"):
        read_labels(["['a', 'b']"], like=read_labels(["a", "b"]))


@pytest.mark.parametrize("wrap", [list, tuple, np.array, iter, lambda items: pd.Series(items, index=[7, 3, 5])])
def test_from_memory_accepts_sequences(wrap):
    corpus = from_memory(wrap(["a", "b", "c"]), wrap([1, 0, 1]), groups=wrap([5, 5, 6]))
    assert (corpus.texts, corpus.labels, corpus.groups) == (
        ["a", "b", "c"],
        [("1",), ("0",), ("1",)],
        ["5", "5", "6"],
    )


def test_from_memory_counts_missing_values():
    corpus = from_memory(["a", None, np.nan, "d", "e", "f"], ["x", "x", "x", pd.NA, pd.NaT, "y"])
    assert (corpus.texts, corpus.skipped) == (["a", "f"], {"no text": 2, "no label": 2})


def test_multilabel_targets_match_scikit_learn():
    labels = [["x", "y"], {"z"}, ("y",), np.array(["z", "x"])]
    corpus = from_memory(list("abcd"), labels)
    matrix = MultiLabelBinarizer().fit_transform(labels)
    assert corpus.multilabel
    assert (corpus.encode_targets() == matrix).all()
    assert (corpus.encode_targets(["z", "new"]) == np.c_[matrix[:, 2], [0] * 4]).all()
    assert (from_memory(list("abcd"), matrix).encode_targets() == matrix).all()
    assert from_memory(list("abcd"), pd.DataFrame(matrix, columns=list("xyz"))).digest == corpus.digest


def test_from_memory_accepts_data_frames(rows, get_pairs):
    frame = pd.DataFrame(rows, columns=["body", "label"]).assign(day=pd.date_range("2024-01-01", periods=36)[::-1])
    assert get_pairs(from_memory(frame)) == get_pairs(from_memory(frame, "label")) == rows
    assert get_pairs(from_memory(frame[["body"]], frame.label)) == rows
    assert from_memory(frame, options=ReadOptions(order_by="day")).take([0, 35]).order.tolist() == [35, 0]


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", "b"], ["x"], "2 rows"),
        (["a", "b"], None, "no labels"),
        ("a.csv", None, "one string"),
        ([["a", "b"], ["c"]], ["x", "y"], "one string"),
        ([], [], "no rows"),
    ],
)
def test_from_memory_refuses_invalid_objects(texts, labels, message):
    with pytest.raises(InputError, match=message):
        from_memory(texts, labels)


def test_digest_depends_on_texts_labels_and_groups():
    def digest(texts=("ab", "c"), labels="xy", groups=None):
        return from_memory(texts, list(labels), groups=groups).digest

    assert len({digest(), digest(texts=("a", "bc")), digest(labels="yx"), digest(groups=[1, 2])}) == 4


def test_rare_joined_labels_require_separator_option(read):
    labels = ["a", "b"] * 20 + ["a|c", "d|e", "f|g|h"]
    with pytest.raises(InputError, match="--label-separator"):
        read("text,label\n" + "".join(f"text number {row},{label}\n" for row, label in enumerate(labels)))


def test_unquoted_lists_mix_with_plain_labels(read_labels):
    corpus = read_labels(["[billing, log in]", "billing", "[log in]", "log in"])
    assert corpus.labels == [("billing", "log in"), ("billing",), ("log in",), ("log in",)]
    assert read_labels(["[billing]"], like=corpus).labels == [("billing",)]


@pytest.mark.parametrize(
    "cells",
    [
        ["[POS]", "[NEG]"],
        ["(1)", "(2)"],
        ["(other, unspecified)", "loans", "cards"],
        ["(0, 10]", "(10, 20]"],
        ["[2024-01]", "[2024-02]"],
        ["C#", "F#", "C"],
        ["<POS>", "<NEG>"],
        ["Yes, often", "Yes", "No"],
        ["Sci/Tech", "Sci", "Tech", "C++", "C"],
        [f"{parent}/{child}" for parent in "abcd" for child in "wxyz"],
        ["FOOD#PRICE", "FOOD#TASTE", "DRINK#PRICE"],
    ],
)
def test_list_like_class_names_stay_whole(read_labels, cells):
    assert read_labels(cells * 2).classes == tuple(sorted(cells))


def test_hash_joins_labels_that_also_occur_alone(read_labels):
    cells = ["a#b", "a", "b"]
    assert read_labels(cells).labels == [("a", "b"), ("a",), ("b",)]
    assert read_labels(cells, label_separator="none").classes == ("a", "a#b", "b")


def test_empty_list_is_negative_and_empty_cell_is_missing(read_labels):
    corpus = read_labels(["[10]", "[2]", "[]", "", "set()"])
    assert (corpus.multilabel, corpus.has_negative_rows, corpus.skipped) == (True, True, {"no label": 1})
    assert corpus.class_values == (2, 10)
    assert corpus.encode_targets().tolist() == [[0, 1], [1, 0], [0, 0], [0, 0]]
    assert read_labels(["[]"], like=corpus).labels == [()]


def test_one_class_with_negatives_is_binary(read_labels):
    corpus = read_labels(["['spam']", "[]"])
    assert (corpus.labels, corpus.multilabel) == ([("spam",), ("none",)], False)
    assert read_labels(["[]"], like=corpus).labels == [("none",)]


@pytest.mark.parametrize(
    "labels",
    [
        [10, 2, -1, 2],
        [True, False, True, False],
        [10.0, 2.5, 1e-9, 2.5],
        [1, 1.0, 2.5, True],
        ["10", "2", "1", "2"],
        np.array([10, 2, 1, 2], np.uint8),
        np.array([0.1, 10, 2, 2], np.float32),
        np.array(["10", "2", "1", "2"]),
        pd.Series([10, 2, 1, 2], dtype="Int64"),
        pd.Series([True, False, True, True], dtype="boolean"),
        pd.Series([10, 2, 1, 2], dtype="category"),
    ],
    ids=repr,
)
def test_python_labels_match_numpy_unique(labels):
    expected = np.unique(list(labels)).tolist()
    frame = pd.DataFrame(
        {"text": list("abcd"), "label": labels if len(set(map(type, labels))) == 1 else np.array(labels)}
    )
    for corpus in (from_memory(list("abcd"), labels), from_memory(frame), from_memory(frame, "label")):
        assert repr(list(corpus.class_values)) == repr(expected)
        assert corpus.classes == tuple(map(str, expected))
        assert np.array(expected)[corpus.encode_targets().argmax(axis=1)].tolist() == list(labels)


def test_python_label_lists_keep_their_type():
    labels = [[10, 2], {np.int64(1)}, (), np.array([2])]
    binarizer = MultiLabelBinarizer().fit(labels)
    corpus = from_memory(list("abcd"), labels)
    assert repr(corpus.class_values) == "(1, 2, 10)"
    assert (corpus.encode_targets() == binarizer.transform(labels)).all()


def test_indicator_matrix_keeps_column_order():
    matrix = np.vstack([np.eye(12, dtype=bool), np.zeros(12, bool), np.ones(12, bool)])
    corpus = from_memory([f"text {index}" for index in range(14)], matrix)
    assert corpus.class_values == tuple(range(12))
    assert (corpus.encode_targets() == matrix).all()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["10", "2", "-1", "0"], (-1, 0, 2, 10)),
        (["10", "2", "01"], ("01", "10", "2")),
        (["+1", "-1"], ("+1", "-1")),
        (["0", "-0"], ("-0", "0")),
        (["1", "9" * 20], ("1", "9" * 20)),
    ],
)
def test_file_labels_are_integers_only_if_all_are_plain(read_labels, cells, expected):
    assert read_labels(cells).class_values == expected


def test_subset_keeps_label_type(read_labels):
    assert read_labels(["10", "2", "other"]).take([0, 1]).class_values == ("10", "2")
    assert read_labels(["10", "2", "3"]).take([0, 1]).class_values == (2, 10)


def test_labels_match_training_classes_by_numeric_value(read_labels):
    assert read_labels(["0.0", "1.0"], like=read_labels(["0", "1"])).labels == [("0",), ("1",)]
    assert read_labels(["0", "1"], like=read_labels(["0.0", "1.0"])).labels == [("0.0",), ("1.0",)]
    assert read_labels(["1", "1.0"], like=read_labels(["1", "1.0"])).labels == [("1",), ("1.0",)]


def test_file_without_any_training_class_is_refused(read_labels):
    with pytest.raises(InputError, match="has none of them"):
        read_labels(["0", "1"], like=read_labels(["ham", "spam"]))
