"""Distillation with extra training data: unlabeled texts, an encoder and the user's soft targets."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from autofs.corpus import from_memory, make_folds
from autofs.evaluation.dataset import EvaluationDataset, VocabularyConfig
from autofs.evaluation.distillation import count_teacher_terms
from autofs.evaluation.evaluator import Evaluator
from autofs.evaluation.paths import find_path
from autofs.evaluation.trial_runner import TrialTask
from autofs.features import parse_kinds
from autofs.features.counting import append_terms
from autofs.features.extra_data import NO_EXTRA_DATA, ExtraTrainingData
from autofs.features.neighbors import find_nearest_neighbors, normalize_rows
from autofs.metrics import parse_metric
from autofs.records.recipe import Recipe
from autofs.runtime.counter import TextRules
from autofs.search.scheduling.teachers import TeacherQueue

CLASS_COUNT = 3
WORDS = np.array([[f"{topic}{a}{b}" for a in "abcdefghij" for b in "klmnopqrstuvwxy"] for topic in "abc"])
RECIPE = Recipe.from_choices(lead=2, k=450, classifier="logistic", distil=True)


@dataclass(frozen=True)
class TopicEncoder:
    """A static encoder whose word vectors are noise plus the indicator of the word's topic."""

    is_static: bool = True

    def sum_token_vectors(self, words):
        vectors = np.array([np.random.default_rng(list(word.encode())).normal(0, 0.2, 16) for word in words])
        vectors[:, :CLASS_COUNT] += np.array([[word[0] == topic for topic in "abc"] for word in words])
        return vectors.astype(np.float32)

    def encode(self, texts):
        return normalize_rows(np.array([self.sum_token_vectors(text.split()).sum(axis=0) for text in texts]))


def generate_rows(row_count, seed):
    """Each text has four words of its class's topic, which 90 labelled rows are too few to cover."""
    rng = np.random.default_rng(seed)
    labels = np.arange(row_count) % CLASS_COUNT
    return [" ".join(rng.choice(WORDS[label], 4, replace=False)) for label in labels], labels.tolist()


CORPUS = from_memory(*generate_rows(90, seed=0))
UNLABELED_TEXTS, UNLABELED_LABELS = generate_rows(600, seed=1)
FOLDS = make_folds(CORPUS, 3, 0)


def build_extra(texts=UNLABELED_TEXTS, encoder=None, **fields):
    if encoder:
        fields["corpus_embeddings"] = encoder.encode(CORPUS.texts)
        fields["unlabeled_embeddings"] = encoder.encode(texts) if texts else None
    return ExtraTrainingData(unlabeled_texts=texts, encoder=encoder, **fields)


def build_evaluator(extra, corpus=CORPUS):
    vocabulary = VocabularyConfig(TextRules(), parse_kinds("words"))
    metric = parse_metric(None, corpus.classes, corpus.multilabel)
    return Evaluator(EvaluationDataset.from_corpus(corpus, FOLDS, vocabulary, metric, 0, distil=True, extra=extra))


def validate_recipe(evaluator, recipe=RECIPE):
    return evaluator.validate(TrialTask(0, recipe, sizes=(recipe["k"],))).candidates[0]


def score_teacher(evaluator):
    queue = TeacherQueue(evaluator.dataset.metric, len(FOLDS))
    for task, fold, (_, validation_rows) in zip(queue.pending_tasks, evaluator.folds, FOLDS, strict=False):
        score = queue.record_result(task, fold.validate_teacher(validation_rows))
    return score


@pytest.fixture(scope="module")
def evaluator():
    return build_evaluator(build_extra(encoder=TopicEncoder()))


@pytest.fixture(scope="module")
def labelled_only_score():
    return validate_recipe(build_evaluator(NO_EXTRA_DATA)).score


@pytest.mark.parametrize(
    "extra",
    [
        build_extra(),
        build_extra(encoder=TopicEncoder()),
        build_extra(encoder=TopicEncoder(is_static=False)),
        build_extra(UNLABELED_TEXTS[:250], soft_targets=np.eye(CLASS_COUNT, dtype=np.float32)[UNLABELED_LABELS[:250]]),
    ],
    ids=["unlabeled", "static encoder", "sentence encoder", "soft targets"],
)
def test_extra_data_raises_the_student_score(extra, labelled_only_score):
    assert validate_recipe(build_evaluator(extra)).score > labelled_only_score + 0.15


def test_classifier_without_soft_targets_learns_from_unlabeled_rows(evaluator, labelled_only_score):
    recipe = Recipe(RECIPE, classifier="linear-svm")
    assert validate_recipe(evaluator, recipe).score > labelled_only_score + 0.15


def test_teacher_weights_a_useful_embedding_and_rejects_noise():
    useful_teacher = score_teacher(build_evaluator(build_extra([], TopicEncoder())))
    noise = normalize_rows(np.random.default_rng(0).normal(size=(len(CORPUS), 16)))
    noisy_extra = replace(build_extra([], TopicEncoder(is_static=False)), corpus_embeddings=noise)
    useless_teacher = score_teacher(build_evaluator(noisy_extra))
    assert useful_teacher.embedding_weight > 0.8
    assert useful_teacher.score > 0.95
    assert useless_teacher.embedding_weight == 0


def test_soft_targets_replace_only_their_own_rows():
    soft_targets = np.full((len(UNLABELED_TEXTS), CLASS_COUNT), np.nan, np.float32)
    soft_targets[5] = [0.2, 0.3, 0.5]
    fold = build_evaluator(build_extra(soft_targets=soft_targets)).folds[0]
    targets = fold.build_sample(RECIPE, np.arange(2, 5), fold).targets
    np.testing.assert_array_equal(targets[len(fold.rows) + 5], soft_targets[5])
    np.testing.assert_allclose(targets.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("texts", [[], UNLABELED_TEXTS], ids=["synonyms", "unlabeled"])
def test_fold_sample_is_independent_of_validation_labels(texts):
    labels = list(CORPUS.labels)
    for row in FOLDS[0][1]:
        labels[row] = labels[row - 1]
    extra = build_extra(texts, TopicEncoder())
    folds = [build_evaluator(extra, corpus).folds[0] for corpus in (CORPUS, replace(CORPUS, labels=labels))]
    first, second = (fold.build_sample(RECIPE, fold.rank_terms(RECIPE)[0], fold) for fold in folds)
    np.testing.assert_array_equal(first.X.toarray(), second.X.toarray())
    np.testing.assert_array_equal(first.targets, second.targets)


@pytest.mark.parametrize("texts", [[], UNLABELED_TEXTS[:100]], ids=["synonyms", "unlabeled"])
def test_ranking_has_exactly_the_words_of_two_real_texts(texts):
    fold = build_evaluator(build_extra(texts, TopicEncoder())).full_fold
    words, text_counts = np.unique(" ".join(CORPUS.texts + texts).split(), return_counts=True)
    assert set(fold.dataset.counts.names[fold.rank_terms(RECIPE)[0]]) == set(words[text_counts >= 2])


def test_recipe_without_distillation_ignores_extra_data(evaluator):
    recipe = Recipe(RECIPE, distil=False)
    validate_recipe(evaluator)
    assert validate_recipe(evaluator, recipe).score == validate_recipe(build_evaluator(NO_EXTRA_DATA), recipe).score


def test_pickled_dataset_needs_no_encoder_and_gives_the_same_candidate(evaluator):
    pickled_dataset = pickle.dumps(evaluator.dataset)
    assert b"TopicEncoder" not in pickled_dataset
    recipe = Recipe(RECIPE, selector="stepwise", k=10)
    assert validate_recipe(Evaluator(pickle.loads(pickled_dataset)), recipe) == validate_recipe(evaluator, recipe)


def test_genetic_selector_is_seeded_from_a_distilled_path(evaluator):
    recipe = Recipe(RECIPE, selector="nsga2", k=5, **{"nsga2.generations": 1})
    fold = evaluator.folds[0]
    columns = find_path(fold, recipe, 5).subsets[5]
    assert fold.build_sample(recipe, columns).X.getnnz(axis=0).min() >= 2


def test_multilabel_student_learns_from_extra_data():
    labels = [(*label, "first two") if row % CLASS_COUNT < 2 else label for row, label in enumerate(CORPUS.labels)]
    corpus = replace(CORPUS, labels=labels, multilabel=True, label_values=CORPUS.label_values | {"first two": 3})
    labelled_only, distilled = (
        validate_recipe(build_evaluator(extra, corpus)).score
        for extra in (NO_EXTRA_DATA, build_extra(encoder=TopicEncoder()))
    )
    assert distilled > labelled_only + 0.1


def test_appended_term_has_the_same_synonym_counts_as_a_counted_one():
    dataset = build_evaluator(build_extra(UNLABELED_TEXTS[:100], TopicEncoder())).dataset
    counts = dataset.counts
    column = int(np.flatnonzero(counts.synonyms[:, 0] != np.arange(len(counts.synonyms)))[0])
    counter = replace(dataset.counter, terms=[counts.names[column]])
    extended_counts = append_terms(counts, counter, CORPUS.texts + UNLABELED_TEXTS[:100])
    X = extended_counts.take(np.arange(len(counts.lengths)), [column, counts.n_terms]).toarray()
    np.testing.assert_array_equal(X[:, 0], X[:, 1])


def test_nearest_neighbors_match_scikit_learn():
    vectors = normalize_rows(np.random.default_rng(0).normal(size=(60, 5)))
    pool_rows = np.arange(20, 60)
    model = NearestNeighbors(n_neighbors=4, metric="cosine").fit(vectors[pool_rows])
    expected = pool_rows[np.vstack([model.kneighbors(vectors[:20])[1], model.kneighbors()[1]])]
    np.testing.assert_array_equal(np.sort(find_nearest_neighbors(vectors, pool_rows, 4)), np.sort(expected))


@pytest.mark.parametrize(("class_count", "expected_count"), [(2, 100_000), (7, 42_857), (100, 12_000)])
def test_teacher_reads_fewer_terms_as_its_work_grows(class_count, expected_count):
    assert count_teacher_terms(np.full(200_000, 100), class_count) == expected_count
