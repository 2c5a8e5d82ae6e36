"""Supervised term weightings, which favour the terms that discriminate between classes."""

import numpy as np

from autofs.methods.registry import get_method, register
from autofs.methods.sample import Contingency, Sample
from autofs.methods.weightings.frequency import compute_idf
from autofs.runtime.weighter import Weighter

_MIN_LOG_RATIO = 0.01
_PSEUDO_DOCUMENT_COUNT = 2
_CLASS_SIZE_SMOOTHING = 1e-3


@register("weighting", "tf-mi", "after Jing, Huang and Shi 2002")
def fit_tf_mi(sample: Sample) -> Weighter:
    """TF-MI: f times the term's maximum pointwise mutual information with a class."""
    information = get_method("scorer", "mi")(sample).max(axis=1)
    return Weighter("count", np.maximum(information, 0).astype(np.float32))


@register("weighting", "tf-rf", "Lan et al. 2009")
def fit_tf_rf(sample: Sample) -> Weighter:
    """TF-RF: f times the relevance frequency log2(2 + A / max(1, B)), maximized over classes.

    The term occurs in A documents of the class and in B documents outside it.
    """

    def compute_relevance_frequency(table: Contingency) -> np.ndarray:
        A, B, _, _ = table.cells()
        return np.log2(2 + (A / np.maximum(B, 1)).max(axis=1))

    return Weighter("count", sample.table.apply_in_blocks(compute_relevance_frequency).astype(np.float32))


@register("weighting", "nb-ratio", "Wang and Manning 2012")
def fit_nb_ratio(sample: Sample) -> Weighter:
    """Binary presence times the term's absolute naive Bayes log-count ratio, maximized over classes.

    All classes share one matrix, so the sign is dropped. The classifier `nbsvm` keeps a ratio for each class.
    """
    table = sample.table
    in_class_totals = table.in_class.sum(axis=0, dtype=float)
    out_of_class_totals = table.df.sum(dtype=float) - in_class_totals
    normalizers = (len(table.df) + out_of_class_totals) / (len(table.df) + in_class_totals)

    def compute_max_log_count_ratio(block: Contingency) -> np.ndarray:
        A, B, _, _ = block.cells()
        return np.abs(np.log((1 + A) / (1 + B) * normalizers)).max(axis=1, initial=0, where=block.class_sizes > 0)

    return Weighter("binary", table.apply_in_blocks(compute_max_log_count_ratio).astype(np.float32))


@register(
    "weighting",
    "log-tf-idf-ratio",
    "after Wang and Manning 2012",
    settings={"ratio_power": (0.5, 0.25, 1.0)},
)
def fit_log_tf_idf_ratio(sample: Sample, ratio_power: float) -> Weighter:
    """ln(1 + f) times idf times the term's maximum log-likelihood ratio for a class, raised to `ratio_power`.

    The ratio is P(term | class) / P(term | other classes), estimated from document frequencies.
    """
    log_ratios = np.maximum(sample.table.apply_in_blocks(_compute_max_log_ratio), _MIN_LOG_RATIO)
    return Weighter("log", (compute_idf(sample) * log_ratios**ratio_power).astype(np.float32))


def _compute_max_log_ratio(table: Contingency) -> np.ndarray:
    # Pseudo-documents are divided in proportion to class size, so that smoothing does not favour a rare class.
    class_sizes = table.class_sizes + _CLASS_SIZE_SMOOTHING
    prior = _PSEUDO_DOCUMENT_COUNT * class_sizes / (table.n + 1)
    in_class_rates = (table.in_class + prior) / (class_sizes + prior)
    out_of_class_counts = table.df[:, None] - table.in_class + _PSEUDO_DOCUMENT_COUNT - prior
    out_of_class_sizes = table.n - table.class_sizes + _PSEUDO_DOCUMENT_COUNT - prior
    out_of_class_rates = out_of_class_counts / out_of_class_sizes
    return np.log((in_class_rates / out_of_class_rates).max(axis=1))
