"""`--resume` reads the search space, the split and the metric from the journal."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import KFold

from autofs.corpus import read_corpus
from autofs.errors import InputError
from autofs.search.space import loading
from autofs.search.space.definition import SearchSpace
from autofs.storage.row_split import RowSplit
from autofs.workflows.optimize import plan as plan_module
from autofs.workflows.optimize.config import build_search_config
from autofs.workflows.optimize.run_setup import open_run

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture
def open_plan(tickets, tmp_path):
    def open_plan(corpus_path=tickets, **options):
        with ExitStack() as stack:
            config = build_search_config(is_temporary=True, out=tmp_path / "run", **options)
            return open_run(read_corpus(corpus_path), None, config, stack)[2]

    return open_plan


def list_folds(folds):
    return [(train.tolist(), validation.tolist()) for train, validation in folds]


@pytest.mark.parametrize("name", loading.list_presets())
def test_space_round_trips_through_json(name):
    space = loading.load_space(name).with_generations(3)
    assert SearchSpace.from_dict(json.loads(json.dumps(space.to_dict()))) == space


@pytest.mark.parametrize("row_count", [9, 64, 100_001])
def test_row_split_round_trips_in_under_two_bytes_per_row(row_count):
    rows = np.random.default_rng(0).permutation(row_count)
    train_rows = np.sort(rows[2:])
    test_rows = np.sort(rows[:2])
    folds = list(KFold(5, shuffle=True, random_state=0).split(train_rows))
    encoded = json.dumps(RowSplit(train_rows, test_rows, folds).to_dict())
    decoded = RowSplit.from_dict(json.loads(encoded))
    assert list_folds([(decoded.train_rows, decoded.test_rows)]) == list_folds([(train_rows, test_rows)])
    assert list_folds(decoded.folds) == list_folds(folds)
    assert len(encoded) < 400 + 2 * row_count


@pytest.mark.parametrize("uses_space_file", [False, True])
def test_resume_ignores_changed_presets_splitting_and_default_metric(open_plan, tmp_path, monkeypatch, uses_space_file):
    (tmp_path / "space.toml").write_text('k = [7]\n[text]\ndictionary = ["invoice", "zebrafish"]')
    options = {"space": tmp_path / "space.toml"} if uses_space_file else {}
    original = open_plan(**options)
    assert "zebrafish" not in (tmp_path / "run" / "journal.jsonl").read_text()

    presets = shutil.copytree(loading.PRESETS_DIRECTORY, tmp_path / "presets")
    with (presets / "default.toml").open("a") as file:
        file.write('\n[[start]]\nselector = "top-k"\n')
    monkeypatch.setattr(loading, "PRESETS_DIRECTORY", presets)
    for name in ("split_train_test", "make_folds", "choose_default_metric"):
        monkeypatch.setattr(plan_module, name, None)

    for resumed in (open_plan(resume=True), open_plan(resume=True, **options)):
        assert (resumed.space, resumed.metric.name) == (original.space, original.metric.name)
        assert (resumed.train.texts, resumed.test.texts) == (original.train.texts, original.test.texts)
        assert list_folds(resumed.folds) == list_folds(original.folds)


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("space.toml", 'extends = "base.toml"\nk = [8]'),
        ("base.toml", 'extends = "words"\n[text]\nstop_words = "stop.txt"'),
        ("stop.txt", "the\nand"),
    ],
)
def test_resume_refuses_a_changed_space_file(open_plan, tmp_path, file_name, content):
    (tmp_path / "stop.txt").write_text("the")
    (tmp_path / "base.toml").write_text('extends = "quick"\n[text]\nstop_words = "stop.txt"')
    (tmp_path / "space.toml").write_text('extends = "base.toml"\nk = [7]')
    open_plan(space=tmp_path / "space.toml")
    (tmp_path / "moved.toml").write_text('# A comment.\nk = [7]\nextends = "base.toml"')
    assert open_plan(resume=True, space=tmp_path / "moved.toml").space.choices["k"] == [7]
    (tmp_path / file_name).write_text(content)
    with pytest.raises(InputError, match=r"space\.toml is not the one"):
        open_plan(resume=True)


def test_resume_refuses_another_preset_or_cv(open_plan):
    open_plan(cv=KFold(2))
    assert len(open_plan(resume=True, cv=KFold(2)).folds) == 2
    with pytest.raises(InputError, match="quick is not the one"):
        open_plan(resume=True, space="quick")
    with pytest.raises(InputError, match="cv gives other folds"):
        open_plan(resume=True, cv=KFold(3))


@pytest.mark.parametrize("release", ["format-1", "release-0.2.0"])
def test_resume_of_an_old_run_names_the_version(open_plan, tmp_path, release):
    journal = shutil.copytree(FIXTURES / release / "run", tmp_path / "run") / "journal.jsonl"
    content = journal.read_bytes()
    version = json.loads(content.splitlines()[0])["versions"]["autofs"]
    with pytest.raises(InputError, match=f"written by autofs {version}"):
        open_plan(FIXTURES / "release-0.2.0" / "corpus.csv", resume=True)
    assert journal.read_bytes() == content
