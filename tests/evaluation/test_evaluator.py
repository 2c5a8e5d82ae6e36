from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from autofs.corpus import from_memory, make_folds, read_corpus
from autofs.errors import InputError
from autofs.evaluation import paths
from autofs.evaluation.dataset import EvaluationDataset, VocabularyConfig
from autofs.evaluation.evaluator import Evaluator
from autofs.evaluation.out_of_fold import smooth_scores
from autofs.evaluation.paths import find_path
from autofs.evaluation.test_scoring import predict_with_shared_counts
from autofs.evaluation.trial_runner import FrontSnapshot, TrialTask
from autofs.features import parse_kinds
from autofs.methods.sizes import SIZE_GRID
from autofs.metrics import parse_metric
from autofs.records.recipe import BASELINE_RECIPE, Recipe
from autofs.records.trial import BASELINE_NUMBER, Candidate
from autofs.runtime.counter import TextRules

pytestmark = pytest.mark.usefixtures("few_negatives")

STEPWISE_RECIPE = Recipe.from_choices(
    terms="all",
    lead=2,
    selector="stepwise",
    k=20,
    weighting="log-tf",
    norm="length",
    classifier="logistic",
    distil=True,
)
SUPERVISED_RECIPES = [
    STEPWISE_RECIPE,
    Recipe(STEPWISE_RECIPE, selector="nsga2", k=5, **{"nsga2.generations": 2}),
    Recipe(STEPWISE_RECIPE, selector="rfe", scorer="svm-weight", weighting="tf-mi", classifier="mlp", balance=1),
    Recipe(STEPWISE_RECIPE, selector="top-k", scorer="chi2", k=200, reducer="divisive", clusters=5),
]


@pytest.fixture(scope="module")
def corpus(tickets):
    return read_corpus(tickets)


def build_evaluator(corpus, folds=None, keep=(), metric=None):
    vocabulary = VocabularyConfig(TextRules(), parse_kinds("all"), keep)
    metric = parse_metric(metric, corpus.classes, corpus.multilabel)
    return Evaluator(
        EvaluationDataset.from_corpus(corpus, folds or make_folds(corpus, 3, 0), vocabulary, metric, 0, True)
    )


@pytest.mark.parametrize("recipe", SUPERVISED_RECIPES, ids=lambda recipe: recipe["selector"])
def test_fold_model_is_independent_of_validation_labels(corpus, recipe):
    folds = make_folds(corpus, 3, 0)
    validation_indices = folds[0][1]
    labels = list(corpus.labels)
    for row, other in zip(validation_indices, np.random.default_rng(0).permutation(validation_indices), strict=True):
        labels[row] = corpus.labels[other]
    scores = []
    for version in (corpus, replace(corpus, labels=labels)):
        fold = build_evaluator(version, folds).folds[0]
        columns = find_path(fold, recipe, recipe["k"]).subsets[recipe["k"]]
        scores.append(
            fold.fit(recipe, columns).compute_scores(fold.build_unlabeled_sample(recipe, validation_indices, columns))
        )
    np.testing.assert_array_equal(*scores)


def test_random_labels_validate_at_chance(corpus):
    noise = from_memory(corpus.texts, np.random.default_rng(0).permutation(["a", "b"] * (len(corpus) // 2)))
    trial = build_evaluator(noise).validate(TrialTask(0, Recipe(STEPWISE_RECIPE, k=100)))
    assert all(0.42 < candidate.score < 0.58 for candidate in trial.candidates)


def test_baseline_score_matches_scikit_learn(corpus):
    folds = make_folds(corpus, 3, 0)
    labels = np.array([label for (label,) in corpus.labels])
    oracle = make_pipeline(TfidfVectorizer(sublinear_tf=True, min_df=2, token_pattern=r"[^\W_]+"), LinearSVC())
    expected = np.mean(cross_val_predict(oracle, corpus.texts, labels, cv=folds) == labels)
    (candidate,) = build_evaluator(corpus, folds).validate(TrialTask(BASELINE_NUMBER, BASELINE_RECIPE)).candidates
    assert candidate.score == pytest.approx(expected, abs=0.012)


def test_joint_selection_beats_a_filter_on_few_terms(corpus):
    evaluator = build_evaluator(corpus)
    joint_score, filter_score = (
        evaluator.validate(TrialTask(0, Recipe(STEPWISE_RECIPE, selector=name), sizes=(20,))).candidates[0].score
        for name in ("stepwise", "top-k")
    )
    assert joint_score > filter_score + 0.1


def test_validate_is_independent_of_the_cache(corpus):
    warm_evaluator = build_evaluator(corpus)
    for other in (
        Recipe(STEPWISE_RECIPE, k=50),
        Recipe(STEPWISE_RECIPE, k=12, classifier="mlp"),
        SUPERVISED_RECIPES[2],
    ):
        warm_evaluator.validate(TrialTask(0, other))
    for recipe in (Recipe(STEPWISE_RECIPE, k=17), SUPERVISED_RECIPES[1]):
        assert (
            warm_evaluator.validate(TrialTask(1, recipe)).candidates
            == build_evaluator(corpus).validate(TrialTask(1, recipe)).candidates
        )


def test_validate_prunes_a_dominated_trial_after_the_first_fold(corpus):
    trial = build_evaluator(corpus).validate(TrialTask(0, STEPWISE_RECIPE, FrontSnapshot("terms", [1], [0.99], [0.99])))
    assert (trial.state, trial.candidates) == ("pruned", [])
    assert [result.terms for result in trial.first_fold] == [1, 2, 5, 10, 20]


@pytest.mark.parametrize("recipe", SUPERVISED_RECIPES, ids=lambda recipe: recipe["selector"])
def test_refitted_models_keep_forced_terms_and_predict_as_they_are_scored(corpus, recipe):
    evaluator = build_evaluator(corpus, keep=["Hello", "my order"], metric="macro-f1")
    fitted = list(evaluator.refit(recipe, evaluator.validate(TrialTask(0, recipe)).candidates))
    models = [model for _, model in fitted]
    for (point, model), scored in zip(fitted, predict_with_shared_counts(models, corpus.texts), strict=True):
        assert model.counter.terms[:2] == ["hello", "my order"]
        assert point.terms == len(set(model.counter.terms)) <= recipe["k"]
        assert model.pipeline().predict(corpus.texts).tolist() == [corpus.classes[c] for c in scored.argmax(axis=1)]


def test_size_grid_has_a_size_near_every_k():
    assert all(any(0.8 * k <= size <= k for size in SIZE_GRID) for k in range(5, 1001))


def test_smoothing_removes_noise_but_keeps_a_perfect_score():
    sizes = [size for size in SIZE_GRID if 10 <= size <= 1000]
    true_scores = 0.5 + 0.05 * np.log(sizes)
    noisy = true_scores + np.random.default_rng(0).normal(0, 0.004, len(sizes))

    def smooth_values(scores):
        candidates = [Candidate(0, size, size, size, score, []) for size, score in zip(sizes, scores, strict=True)]
        standard_errors = np.sqrt(np.multiply(scores, np.subtract(1, scores)) / 2000)
        return np.array([candidate.score for candidate in smooth_scores(candidates, standard_errors)])

    assert np.std(smooth_values(noisy) - true_scores) < 0.7 * np.std(noisy - true_scores)
    assert (smooth_values([0.6] + [1.0] * (len(sizes) - 1))[1:] == 1).all()


def test_kept_term_need_not_occur_but_must_be_valid(corpus):
    dataset = build_evaluator(corpus, keep=["Zebra", "invoice", "*voic*"]).dataset
    assert dataset.counts.names[dataset.kept_columns].tolist() == ["zebra", "invoice", "*voic*"]
    term_counts = dataset.counts.take(np.arange(len(corpus)), dataset.kept_columns[2:]).toarray()[:, 0]
    assert term_counts.tolist() == [text.lower().count("voic") for text in corpus.texts]
    for term in ("zebras*", "a b*", "one two three four"):
        with pytest.raises(InputError, match="cannot keep"):
            build_evaluator(corpus, keep=[term])


def test_refit_reuses_first_fold_terms_beyond_path_size(corpus):
    evaluator = build_evaluator(corpus)
    candidates = evaluator.validate(TrialTask(0, STEPWISE_RECIPE, sizes=(10, 20))).candidates
    (_, small), (_, large) = evaluator.refit(STEPWISE_RECIPE, candidates, path_size=10)
    for model, fold, size in ((small, evaluator.full_fold, 10), (large, evaluator.folds[0], 20)):
        assert (
            model.counter.terms
            == evaluator.dataset.counts.names[find_path(fold, STEPWISE_RECIPE, size).subsets[size]].tolist()
        )


def test_validate_reuses_scores_across_recipes_that_differ_only_in_k(corpus, monkeypatch):
    evaluator = build_evaluator(corpus)
    recipe = Recipe(STEPWISE_RECIPE, selector="top-k", k=50)
    larger = evaluator.validate(TrialTask(0, recipe))
    monkeypatch.setattr("autofs.evaluation.fold.Fold.fit", None)
    cached_trial = evaluator.validate(TrialTask(1, Recipe(recipe, k=20), sizes=(5, 20)))
    monkeypatch.undo()
    assert (
        cached_trial.candidates
        == build_evaluator(corpus).validate(TrialTask(1, Recipe(recipe, k=20), sizes=(5, 20))).candidates
    )
    assert cached_trial.fitting_seconds.items() < larger.fitting_seconds.items()


def test_find_path_returns_the_cached_path_after_stop_time(corpus):
    fold = build_evaluator(corpus).folds[0]
    cached_path = find_path(fold, STEPWISE_RECIPE, 10)
    stopped_path = find_path(fold, STEPWISE_RECIPE, 20, stop_time=0)
    assert (stopped_path.is_cached, stopped_path.subsets.keys()) == (True, cached_path.subsets.keys())
    assert max(find_path(fold, STEPWISE_RECIPE, 20).subsets) == 20


def test_find_path_keeps_a_longer_path_that_another_worker_cached_meanwhile(corpus, monkeypatch):
    fold = build_evaluator(corpus).folds[0]
    build_selection = paths._build_selection

    def build_selection_after_other_worker(*arguments):
        monkeypatch.undo()
        find_path(fold, STEPWISE_RECIPE, 20)
        return build_selection(*arguments)

    monkeypatch.setattr(paths, "_build_selection", build_selection_after_other_worker)
    find_path(fold, STEPWISE_RECIPE, 5)
    assert find_path(fold, STEPWISE_RECIPE, 20).is_cached


def test_find_path_on_a_row_subsample_overlaps_the_full_path(corpus):
    full_evaluator = build_evaluator(corpus)
    subsampled_evaluator = Evaluator(replace(full_evaluator.dataset, max_selection_rows=200))
    paths = [
        find_path(evaluator.folds[0], STEPWISE_RECIPE, 20).subsets[20]
        for evaluator in (full_evaluator, subsampled_evaluator)
    ]
    assert 5 <= len(np.intersect1d(*paths)) < 20


def test_refit_without_a_path_trains_no_new_teacher(corpus):
    evaluator = build_evaluator(corpus)
    candidates = evaluator.validate(TrialTask(0, STEPWISE_RECIPE, sizes=(10,))).candidates
    ((_, model),) = evaluator.refit(STEPWISE_RECIPE, candidates, path_size=0, seconds=1e6)
    assert not evaluator.full_fold.cache.get("teacher whole")
    assert model.pipeline().score(corpus.texts, [label for (label,) in corpus.labels]) > candidates[0].score - 0.05


def test_refit_predicts_no_label_when_corpus_has_negative_rows(corpus):
    labels = [() if label == (corpus.classes[0],) else label for label in corpus.labels]
    multilabel = replace(corpus, labels=labels, multilabel=True)
    evaluator = build_evaluator(multilabel)
    recipe = Recipe.from_choices(k=500)
    ((_, model),) = evaluator.refit(recipe, evaluator.validate(TrialTask(0, recipe, sizes=(500,))).candidates)
    predicted = model.classifier.predict(model.transform(multilabel.texts))
    assert np.mean([len(row) == 0 for row, label in zip(predicted, labels, strict=True) if not label]) > 0.8


@pytest.mark.parametrize(("offset", "expected_offset"), [(-100.0, 0.0), (-0.01, -0.01)])
def test_refit_drops_offsets_only_if_they_suppress_a_class(corpus, offset, expected_offset):
    evaluator = build_evaluator(corpus, metric="macro-f1")
    recipe = Recipe.from_choices(k=200)
    (candidate,) = evaluator.validate(TrialTask(0, recipe, sizes=(200,))).candidates
    ((_, model),) = evaluator.refit(recipe, [replace(candidate, offsets=[offset, 0, 0, 0, 0])])
    assert model.classifier.offsets[0] == expected_offset
    assert set(model.pipeline().predict(corpus.texts)) == set(corpus.classes)
