import random
import subprocess
import sys

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GroupKFold

import autofs
from autofs.storage.run_directory import RunDirectory

FAST_OPTIONS = {"space": "quick", "trials": 1, "max_features": 20, "jobs": 1, "log": "none"}


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame(tickets):
    return pd.read_csv(tickets)


def test_package_import_loads_no_numeric_library():
    code = "import sys, autofs; autofs.InputError; print(sorted({'numpy', 'sklearn', 'pandas'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
    assert all(getattr(autofs, name) for name in autofs.__all__)
    assert not hasattr(autofs, "optimise")


def test_optimize_gives_same_front_for_files_and_objects_without_output(frame, tmp_path, capfd):
    train = frame[:300]
    test = frame[300:]
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    global_state = random.getstate(), str(np.random.get_state()), optuna.logging.get_verbosity()  # noqa: NPY002

    from_objects = autofs.optimize(
        train.text.to_numpy(), list(train.label), test=(test.text, test.label), cv=np.int64(2), **FAST_OPTIONS
    )
    from_files = autofs.optimize(tmp_path / "train.csv", "label", test="test.csv", folds=2, **FAST_OPTIONS)

    assert (random.getstate(), str(np.random.get_state()), optuna.logging.get_verbosity()) == global_state  # noqa: NPY002
    assert tuple(capfd.readouterr()) == ("", "")
    pd.testing.assert_frame_equal(from_objects.front, from_files.front)
    predicted = from_objects.model().predict(test.text)
    assert from_objects.front.test_score.iloc[-1] == pytest.approx(accuracy_score(test.label, predicted))
    assert RunDirectory.open(from_objects.path).metadata.source is None
    assert RunDirectory.open(from_files.path).metadata.source.test_path == str(tmp_path / "test.csv")


def test_optimize_accepts_dataframe_splitter_and_word_lists(frame, reused_workers, capsys):
    frame = frame.rename(columns={"text": "body", "label": "queue"}).assign(customer=np.arange(len(frame)) // 7)
    frame.loc[3, "body"] = None
    with pytest.warns(UserWarning, match=r"left out rows: 1 \(no text\)"):
        run = autofs.optimize(
            frame,
            "queue",
            text="body",
            groups="customer",
            cv=GroupKFold(4),
            test_size=0,
            keep=["printer"],
            ban=["would"],
            verbose=True,
            **FAST_OPTIONS,
        )
    terms = list(run.model()[0].get_feature_names_out())
    assert "printer" in terms
    assert "would" not in terms
    assert RunDirectory.open(run.path).metadata.fold_count == 4
    assert run.front.test_score.isna().all()
    assert len(run.model().predict(frame)) == len(frame)
    assert "test_score" not in repr(run)
    assert "Searching 479 rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ((["a", "b"], ["x"]), {}, "2 rows"),
        (("just one text", ["x"]), {}, "pass a list of texts"),
        (("missing.csv",), {}, "missing.csv"),
        ((["a", "b"], ["x", "y"]), {"trials": 2.5}, "whole number"),
        ((["a", "b"], ["x", "y"]), {"test": ["a", "b", "c"]}, r"pair \(texts, labels\)"),
        ((["a", "b"], ["x", "y"]), {"test": "t.csv", "test_size": 0.3}, "one of them"),
        ((["a", "b"], ["x", "y"]), {"log": "all"}, "trials, front or none"),
    ],
)
def test_optimize_rejects_invalid_input_and_writes_no_file(arguments, keywords, message, tmp_path):
    with pytest.raises(autofs.InputError, match=message):
        autofs.optimize(*arguments, **keywords)
    assert not list(tmp_path.iterdir())


def test_optimize_suggests_closest_keyword():
    with pytest.raises(TypeError, match="Did you mean 'max_features'"):
        autofs.optimize(["a", "b"], ["x", "y"], max_feature=3)
