"""Stacked generalization, with base models selected by a genetic algorithm."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from autofs.methods.classifiers._meta_learner import MetaFeatures
from autofs.methods.fitting import build_class_map, subsample
from autofs.methods.registry import get_method, register
from autofs.methods.sample import Sample
from autofs.runtime.component import Transform
from autofs.runtime.maps import Chain, LinearMap, Sum

_BASE_MODEL_SETTINGS: dict[str, dict[str, Any]] = {
    "logistic": {},
    "linear-svm": {},
    "ridge": {},
    "multinomial-nb": {"alpha": 0.1},
    "bernoulli-nb": {"alpha": 0.1},
    "mlp": {},
    "forest": {"trees": 12},
    "gradient-boosting": {"rounds": 20, "rate": 0.4},
}
_FOLD_COUNT = 3
_MAX_ROWS = 10_000
_MAX_SCORES_PER_MODEL = 100_000
_MIN_VALIDATION_ROWS = 300
_LOSS_PENALTY_PER_MODEL = 1e-3
_POPULATION_SIZE = 8
_CROSSOVER_PROBABILITY = 0.7
_MEAN_FLIP_COUNT = 1.0


@register(
    "classifier",
    "stacking",
    "Wolpert 1992",
    settings={"generations": (4, 8)},
    cost=500,
    pool=1000,
)
def fit_stacking(sample: Sample, generations: int) -> Transform:
    """Stacking: logistic regression on the out-of-fold scores of base models that a genetic algorithm selects.

    The candidates are `logistic`, `linear-svm`, `ridge`, `multinomial-nb`, `bernoulli-nb`, `mlp`, and a small
    `forest` and `gradient-boosting`, where they accept the data. Each gets one weight for all classes. Model
    selection uses at most 10,000 rows.
    """
    names = _list_compatible_models(sample)
    out_of_fold = compute_out_of_fold_scores(subsample(sample, _MAX_ROWS), names)
    if out_of_fold is None:
        return _fit_base_model("logistic", sample)
    features, is_first_fold = out_of_fold

    def compute_validation_loss(model_indices: list[int]) -> float:
        candidate = features.select_models(model_indices)
        coefficients = candidate.select_rows(~is_first_fold).fit_coefficients()
        loss, _ = candidate.select_rows(is_first_fold).compute_loss_and_gradient(coefficients)
        return loss + _LOSS_PENALTY_PER_MODEL * len(model_indices)

    selected = search_model_subsets(compute_validation_loss, len(names), generations, sample.seed)
    weights, bias = np.split(features.select_models(selected).fit_coefficients(), [len(selected)])
    identity = sparse.identity(sample.n_classes, np.float32, "csr")
    weighted_models: list[Transform] = [
        Chain([_fit_base_model(names[index], sample), LinearMap(identity * float(weight / features.scales[index]))])
        for index, weight in zip(selected, weights, strict=True)
    ]
    return Chain([Sum(weighted_models), build_class_map(sample, identity.toarray(), bias)])


def _list_compatible_models(sample: Sample) -> list[str]:
    methods = [get_method("classifier", name) for name in _BASE_MODEL_SETTINGS]
    if sample.X.min() < 0:
        methods = [method for method in methods if method.accepts_signed]
    if sample.multilabel:
        methods = [method for method in methods if method.accepts_multilabel]
    return [method.name for method in methods]


def _fit_base_model(name: str, sample: Sample) -> Transform:
    return get_method("classifier", name)(sample, **_BASE_MODEL_SETTINGS[name])


def compute_out_of_fold_scores(sample: Sample, names: list[str]) -> tuple[MetaFeatures, np.ndarray] | None:
    """Return the named models' out-of-fold scores and the mask of the first fold, or None if rows are too few."""
    from autofs.corpus import make_group_folds

    group_ids = np.arange(len(sample)) if sample.units is None else sample.units
    if len(np.unique(group_ids)) < _FOLD_COUNT:
        return None
    max_validation_rows = max(_MAX_SCORES_PER_MODEL // (_FOLD_COUNT * sample.n_classes), _MIN_VALIDATION_ROWS)
    fold_indices = []
    fold_scores = []
    for train_indices, validation_indices in make_group_folds(sample.targets, group_ids, _FOLD_COUNT, sample.seed):
        train = sample.rows(train_indices)
        if not sample.multilabel:
            # No model can predict an unseen class, so its rows do not discriminate between models.
            validation_indices = validation_indices[np.isin(sample.labels[validation_indices], train.labels)]
        validation_indices = sample.rng().permutation(validation_indices)[:max_validation_rows]
        if len(validation_indices):
            X_validation = sample.X[validation_indices]
            fold_indices.append(validation_indices)
            fold_scores.append([_fit_base_model(name, train).transform(X_validation) for name in names])
    if len(fold_indices) < 2:
        return None
    indices = np.concatenate(fold_indices)
    features = MetaFeatures.from_scores(np.concatenate(fold_scores, axis=1), sample.rows(indices))
    return features, np.arange(len(indices)) < len(fold_indices[0])


def search_model_subsets(
    compute_loss: Callable[[list[int]], float], model_count: int, generations: int, seed: int
) -> list[int]:
    """Return the non-empty subset of lowest loss, evolved from the full set and the best single models."""
    from autofs.methods.genetic import evolve_bit_masks

    @cache
    def compute_fitness(*indices: int) -> float:
        return -compute_loss(list(indices)) if indices else -np.inf

    best_models = sorted(range(model_count), key=compute_fitness, reverse=True)[: _POPULATION_SIZE - 1]
    initial_masks = np.vstack([np.ones(model_count, bool), np.eye(model_count, dtype=bool)[best_models]])
    return evolve_bit_masks(
        initial_masks,
        lambda indices: compute_fitness(*indices),
        generations=generations,
        crossover_probability=_CROSSOVER_PROBABILITY,
        mean_flip_count=_MEAN_FLIP_COUNT,
        seed=seed,
    )
