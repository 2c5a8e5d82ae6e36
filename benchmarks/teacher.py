"""Learning from 1,000 labels, unlabeled texts and a teacher. docs/semi-supervised.md reports the output.

    python benchmarks/teacher.py CORPORA [CHECK]...

CORPORA has a directory with train.csv and test.csv for each corpus. It needs the extra `teacher`, and downloads
minishlab/potion-base-8M.
"""

import os
import pickle
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import harness
import numpy as np
from harness import Row
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder
from sklearn.semi_supervised import SelfTrainingClassifier
from threadpoolctl import threadpool_limits

from autofs.features.embeddings.encoder import TOKENIZER_FILE
from autofs.features.embeddings.loading import download_encoder, find_local_encoder

CORPUS_NAMES = ("banking77", "mr", "trec", "r8")
TEACHER = "minishlab/potion-base-8M"
LABELED_ROW_COUNT = 1000
MAX_UNLABELED_ROW_COUNT = 7000
TERM_BUDGETS = (200, 1000)
SEARCH_SECONDS = 60
C_VALUES = (1, 10, 100)
LARGE_ROW_COUNT = 1_000_000


@dataclass(frozen=True)
class Dataset:
    texts: list[str]
    labels: list[str]
    unlabeled_texts: list[str]


@dataclass(frozen=True)
class FittedModel:
    name: str
    predict: Callable[[list[str]], np.ndarray]
    byte_count: int
    """Of its pickle, plus any pretrained files that it needs to predict."""


def sample_dataset(path: Path) -> Dataset:
    rows = list(zip(*harness.read_csv(path), strict=True))
    random.Random(0).shuffle(rows)
    labeled_rows = rows[:LABELED_ROW_COUNT]
    return Dataset(
        texts=[text for text, _ in labeled_rows],
        labels=[label for _, label in labeled_rows],
        unlabeled_texts=[text for text, _ in rows[LABELED_ROW_COUNT:][:MAX_UNLABELED_ROW_COUNT]],
    )


def fit_logistic_regression(X: object, y: object) -> LogisticRegression:
    """Return the model whose C is best in cross-validation."""
    search = GridSearchCV(LogisticRegression(max_iter=300), {"C": C_VALUES}, cv=KFold(3))
    return search.fit(X, y).best_estimator_


def fit_model2vec(dataset: Dataset) -> FittedModel:
    from model2vec import StaticModel

    encoder = find_local_encoder(TEACHER) or download_encoder(TEACHER, print)
    static_model = StaticModel.from_pretrained(encoder.directory)
    classifier = fit_logistic_regression(static_model.encode(dataset.texts), dataset.labels)
    pretrained_bytes = sum((encoder.directory / name).stat().st_size for name in (encoder.weights_file, TOKENIZER_FILE))
    return FittedModel(
        name="Model2Vec + logistic regression",
        predict=lambda texts: classifier.predict(static_model.encode(texts)),
        byte_count=pretrained_bytes + len(pickle.dumps(classifier)),
    )


def fit_self_training(dataset: Dataset) -> FittedModel:
    label_encoder = LabelEncoder()
    y = label_encoder.fit_transform(dataset.labels)
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    X = vectorizer.fit_transform(dataset.texts + dataset.unlabeled_texts)
    self_training = SelfTrainingClassifier(fit_logistic_regression(X[: len(y)], y))
    self_training.fit(X, np.concatenate([y, np.full(len(dataset.unlabeled_texts), -1)]))
    pipeline = make_pipeline(vectorizer, self_training.estimator_)
    return FittedModel(
        name="TF-IDF + SelfTrainingClassifier",
        predict=lambda texts: label_encoder.inverse_transform(pipeline.predict(texts)),
        byte_count=len(pickle.dumps(pipeline)),
    )


def run_search(dataset: Dataset, directory: str) -> harness.SearchMeasurement:
    """Search with both options. The run is `directory`/run."""
    train_path = harness.write_csv(Path(directory, "train.csv"), zip(dataset.texts, dataset.labels, strict=True))
    harness.write_csv(Path(directory, "unlabeled.csv"), ((text, "") for text in dataset.unlabeled_texts))
    options = "--unlabeled", "unlabeled.csv", "--teacher", TEACHER, "--time", SEARCH_SECONDS, "--test-size", 0
    return harness.measure_search(train_path, *options, "--out", "run", cwd=directory)


def fit_autofs(dataset: Dataset) -> Iterator[FittedModel]:
    with TemporaryDirectory() as directory:
        run_search(dataset, directory)
        for budget in TERM_BUDGETS:
            harness.run_cli("export", "run", "--max-features", budget, "-o", f"{budget}.pkl", cwd=directory)
            data = Path(directory, f"{budget}.pkl").read_bytes()
            yield FittedModel(f"autofs, up to {budget:,} terms", pickle.loads(data).predict, len(data))


def compare_peers(corpora: Path) -> Iterator[Row]:
    """Test accuracy, size and prediction speed with 1,000 labelled rows and up to 7,000 unlabeled texts."""
    yield "Corpus", "Model", "Accuracy, %", "kB", "Texts a second"
    for name in CORPUS_NAMES:
        dataset = sample_dataset(corpora / name / "train.csv")
        test_texts, test_labels = harness.read_csv(corpora / name / "test.csv")
        for model in (*fit_autofs(dataset), fit_model2vec(dataset), fit_self_training(dataset)):
            accuracy = np.mean(np.asarray(model.predict(test_texts), str) == test_labels)
            with threadpool_limits(1):
                (seconds,) = harness.measure_seconds(partial(model.predict, test_texts))
            rate = len(test_texts) / seconds
            yield name, model.name, f"{100 * accuracy:.1f}", f"{model.byte_count / 1000:,.0f}", f"{rate:,.0f}"


def measure_million_rows(corpora: Path) -> Iterator[Row]:
    """Time and memory with a million unlabeled rows, each of which joins halves of two texts of mr."""
    yield "Unlabeled rows", "--time", "Seconds", "Peak GiB", "Trials"
    dataset = sample_dataset(corpora / "mr" / "train.csv")
    generator = random.Random(0)
    pairs = (generator.choices(dataset.unlabeled_texts, k=2) for _ in range(LARGE_ROW_COUNT))
    texts = [f"{first[: len(first) // 2]} {second[len(second) // 2 :]}" for first, second in pairs]
    with TemporaryDirectory() as directory:
        search = run_search(replace(dataset, unlabeled_texts=texts), directory)
    memory = f"{search.peak_memory_gib:.1f}"
    yield f"{len(texts):,}", SEARCH_SECONDS, f"{search.seconds:.1f}", memory, search.output["trials"]


if __name__ == "__main__":
    # Model2Vec's tokenizer would otherwise use every core, and the other models use one.
    os.environ["RAYON_NUM_THREADS"] = "1"
    harness.main(__doc__, {"peers": compare_peers, "million": measure_million_rows})
