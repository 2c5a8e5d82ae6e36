from contextlib import ExitStack
from itertools import islice, product

import pytest

from autofs.corpus import from_memory
from autofs.features import TermKind
from autofs.features.extra_data import ExtraTrainingData
from autofs.workflows.optimize.config import SearchConfig
from autofs.workflows.optimize.plan import SearchPlan
from autofs.workflows.optimize.run_setup import open_run


def test_short_deadline_drops_the_most_expensive_work_first_and_a_trial_budget_drops_none():
    corpus = from_memory([f"text {row} " + "word " * 200 for row in range(1000)], ["a", "b"] * 500)
    plans = [
        SearchPlan.from_corpus(corpus, None, SearchConfig(test_size=0, **budget))
        for budget in ({"trials": 1}, {"time": 1.3}, {"time": 1})
    ]
    assert [plan.distil for plan in plans] == [True, False, False]
    assert [plan.vocabulary.kinds for plan in plans] == [
        ~TermKind.STEMS,
        ~(TermKind.STEMS | TermKind.CHARACTERS | TermKind.TRIPLES),
        TermKind.WORDS | TermKind.SIGNS | TermKind.SHAPES,
    ]


@pytest.mark.parametrize(("first_seconds", "second_seconds", "fold_count"), [(10, 60, 1), (60, 10, 3)])
def test_short_deadline_uses_one_fold_and_resume_keeps_the_fold_count(
    tmp_path, monkeypatch, first_seconds, second_seconds, fold_count
):
    monkeypatch.chdir(tmp_path)
    corpus = from_memory([f"text {row}" for row in range(3000)], ["a", "b"] * 1500)
    for options in ({"time": first_seconds}, {"time": second_seconds, "resume": True}):
        with ExitStack() as stack:
            plan = open_run(corpus, None, SearchConfig(test_size=0, out=tmp_path / "run", **options), stack)[2]
        assert len(plan.folds) == fold_count


@pytest.mark.parametrize("seconds", [1e-9, 1e9])
def test_resume_counts_the_recorded_kinds_for_any_deadline(tmp_path, monkeypatch, seconds):
    monkeypatch.chdir(tmp_path)
    corpus = from_memory([f"some text at home {row}" for row in range(40)], ["a", "b"] * 20)
    with ExitStack() as stack:
        run, *_ = open_run(corpus, None, SearchConfig(out=tmp_path / "run"), stack)
        run.add_kinds(["words", "characters"])
    with ExitStack() as stack:
        plan = open_run(corpus, None, SearchConfig(out=tmp_path / "run", resume=True, time=seconds), stack)[2]
    names = list(plan.dataset_spec.build_dataset().counts.names)
    assert "*ome" in names
    assert "some text" not in names


def test_many_classes_reduce_selection_rows_and_term_kinds():
    texts = [f"text {row} " + "word " * 200 for row in range(4000)]
    corpora = [from_memory(texts, [row % class_count for row in range(4000)]) for class_count in (2, 100)]
    binary_plan, multiclass_plan = (
        SearchPlan.from_corpus(corpus, None, SearchConfig(test_size=0, time=15)) for corpus in corpora
    )
    assert binary_plan.max_selection_rows > 4000 > multiclass_plan.max_selection_rows
    assert binary_plan.vocabulary.kinds == ~TermKind.STEMS != multiclass_plan.vocabulary.kinds


def plan_with_unlabeled_texts(text_count, **options):
    corpus = from_memory([f"text {row}" for row in range(200)], ["a", "b"] * 100)
    texts = ["".join(letters) for letters in islice(product("abcdefg", repeat=4), text_count)]
    extra = ExtraTrainingData(unlabeled_texts=texts)
    return SearchPlan.from_corpus(corpus, None, SearchConfig(test_size=0, **options), extra=extra)


def test_short_deadline_limits_unlabeled_rows_augmented_rows_and_folds():
    unlimited_plan = plan_with_unlabeled_texts(2000, trials=1)
    limited_plan = plan_with_unlabeled_texts(2000, time=2)
    assert len(unlimited_plan.extra.unlabeled_texts) == 2000 > len(limited_plan.extra.unlabeled_texts) > 0
    assert (unlimited_plan.augmented_count, limited_plan.augmented_count) == (600, 0)
    assert (len(unlimited_plan.folds), len(limited_plan.folds)) == (5, 3)


@pytest.mark.parametrize("space", ["default", "quick"])
def test_unlabeled_texts_add_a_large_distilled_start(space):
    recipes = plan_with_unlabeled_texts(10, space=space).space.get_starting_recipes("terms")
    assert any(recipe["k"] >= 1000 and recipe.uses_distillation("classifier") for recipe in recipes[:3])


def test_long_unlabeled_texts_are_sampled_and_displace_no_kind_of_term():
    texts = [" ".join(f"w{row}x{index}" for index in range(200)) for row in range(440)]
    corpus = from_memory(texts[:40], ["a", "b"] * 20)
    extra = ExtraTrainingData(unlabeled_texts=texts[40:])
    plan = SearchPlan.from_corpus(corpus, None, SearchConfig(test_size=0, time=3), extra=extra)
    assert 0 < len(plan.extra.unlabeled_texts) < 400
    assert plan.vocabulary.kinds == ~TermKind.STEMS
