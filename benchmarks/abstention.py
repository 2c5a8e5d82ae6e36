"""Measure how many off-topic texts pass the threshold that admits 90% of in-scope test texts.

    python benchmarks/abstention.py CORPORA [banking|reuters]

CORPORA holds banking77, r52, trec, sms and mr, each a directory with train.csv and test.csv (columns text, label).
Each check runs one search, and retrains its points with 100 examples from each off-topic source in turn.
"""

import random
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import Row, main, read_csv
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline

import autofs
from autofs.metrics.rejection import compute_calibration_error, find_admission_threshold

_SEED = 17
_SIZES = (50, 200)
_EXAMPLE_COUNT = 100
_BANKING_CLASS_COUNT = 15
_REUTERS_CLASS_COUNT = 8
_MAX_TRAINING_ROWS = 2000


def measure_banking(corpora: Path) -> Iterator[Row]:
    """15 random intents of banking77."""
    classes = sorted(set(read_csv(corpora / "banking77/train.csv")[1]))
    yield from _measure_corpus(corpora, "banking77", random.Random(_SEED).sample(classes, _BANKING_CLASS_COUNT))


def measure_reuters(corpora: Path) -> Iterator[Row]:
    """The 8 most frequent topics of r52."""
    class_counts = Counter(read_csv(corpora / "r52/train.csv")[1])
    yield from _measure_corpus(corpora, "r52", [label for label, _ in class_counts.most_common(_REUTERS_CLASS_COUNT)])


def _read_shuffled_rows(path: Path) -> list[tuple[str, str]]:
    rows = list(zip(*read_csv(path), strict=True))
    random.Random(_SEED).shuffle(rows)
    return rows


def _read_in_scope_rows(path: Path, classes: Sequence[str]) -> tuple[list[str], list[str]]:
    rows = [(text, label) for text, label in _read_shuffled_rows(path) if label in classes]
    return [text for text, _ in rows], [label for _, label in rows]


def _read_off_topic_texts(corpora: Path, name: str, classes: Sequence[str], file_name: str) -> dict[str, list[str]]:
    directory_by_source = {"trec": "trec", "sms": "sms", "mr": "mr", "held-out classes": name}
    return {
        source: [text for text, label in _read_shuffled_rows(corpora / directory / file_name) if label not in classes]
        for source, directory in directory_by_source.items()
    }


def _measure_corpus(corpora: Path, name: str, classes: Sequence[str]) -> Iterator[Row]:
    texts, labels = (
        values[:_MAX_TRAINING_ROWS] for values in _read_in_scope_rows(corpora / name / "train.csv", classes)
    )
    test = _read_in_scope_rows(corpora / name / "test.csv", classes)
    examples = _read_off_topic_texts(corpora, name, classes, "train.csv")
    off_topic = _read_off_topic_texts(corpora, name, classes, "test.csv")
    yield "Terms", "Confidence", *off_topic, "Accuracy", "Admitted", "ECE", "Log loss"
    with tempfile.TemporaryDirectory() as directory:
        options = {"test_size": 0, "trials": 4, "folds": 3, "max_features": max(_SIZES), "jobs": 1, "log": "none"}
        run = autofs.optimize(texts, labels, out=Path(directory, "run"), **options)
        models = [run.model(max_features=size) for size in _SIZES]
    for model in models:
        plain_model = Pipeline([*model.steps[:-1], ("classifier", replace(model[-1], evidence=None))])
        model_by_source = {
            source: autofs.retrain(model, texts, labels, off_topic=source_texts[:_EXAMPLE_COUNT])
            for source, source_texts in examples.items()
        }
        term_count = len(model[0].terms)
        yield term_count, "no evidence", *_measure_models(dict.fromkeys(off_topic, plain_model), test, off_topic)
        yield term_count, "no examples", *_measure_models(dict.fromkeys(off_topic, model), test, off_topic)
        yield term_count, f"{_EXAMPLE_COUNT} examples", *_measure_models(model_by_source, test, off_topic)


def _measure_models(
    model_by_source: Mapping[str, Pipeline], test: tuple[list[str], list[str]], off_topic: Mapping[str, list[str]]
) -> list[str]:
    """Return each source's pass rate, then mean scores on `test`: accuracy, that of admitted texts, ECE, log loss."""
    texts, labels = test
    pass_rates = []
    scores = []
    for source, model in model_by_source.items():
        probabilities = model.predict_proba(texts)
        confidence = probabilities.max(axis=1)
        threshold = find_admission_threshold(confidence)
        is_passed = model.predict_proba(off_topic[source]).max(axis=1) >= threshold
        pass_rates.append(f"{is_passed.mean():.1%}")
        is_correct = model.predict(texts) == np.array(labels)
        loss = log_loss(labels, probabilities, labels=model.classes_)
        admitted_accuracy = is_correct[confidence >= threshold].mean()
        scores.append((is_correct.mean(), admitted_accuracy, compute_calibration_error(is_correct, confidence), loss))
    return pass_rates + [f"{score:.3f}" for score in np.mean(scores, axis=0)]


if __name__ == "__main__":
    main(__doc__, {"banking": measure_banking, "reuters": measure_reuters})
