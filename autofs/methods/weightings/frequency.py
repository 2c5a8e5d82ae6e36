"""Unsupervised term weightings, from the term frequency f and the document frequency df in N documents."""

import numpy as np

from autofs.methods.registry import register
from autofs.methods.sample import Sample, divide_or_zero
from autofs.runtime.weighter import Weighter


def compute_idf(sample: Sample) -> np.ndarray:
    """Return the smoothed inverse document frequency 1 + ln((1 + N) / (1 + df)), as in scikit-learn."""
    return (1 + np.log((1 + len(sample)) / (1 + sample.X.getnnz(axis=0)))).astype(np.float32)


@register("weighting", "binary", "Salton and Buckley 1988")
def fit_binary(sample: Sample) -> Weighter:
    """Binary weighting: 1 if the term occurs."""
    return Weighter("binary")


@register("weighting", "tf", "Salton and Buckley 1988")
def fit_tf(sample: Sample) -> Weighter:
    """The raw term frequency f."""
    return Weighter("count")


@register("weighting", "log-tf", "Manning, Raghavan and Schütze 2008")
def fit_log_tf(sample: Sample) -> Weighter:
    """The logarithmic term frequency ln(1 + f)."""
    return Weighter("log")


@register("weighting", "tf-idf", "Spärck Jones 1972")
def fit_tf_idf(sample: Sample) -> Weighter:
    """TF-IDF as in scikit-learn: f times the smoothed idf, 1 + ln((1 + N) / (1 + df))."""
    return Weighter("count", compute_idf(sample))


@register("weighting", "log-tf-idf", "Manning, Raghavan and Schütze 2008")
def fit_log_tf_idf(sample: Sample) -> Weighter:
    """Sublinear TF-IDF: (1 + ln f) times the idf of `tf-idf`.

    For an input matrix with values below 1, where that could be negative, it is ln(1 + f) times the idf.
    """
    has_fractions = sample.column_types is not None and sample.X.data.min(initial=1) < 1
    return Weighter("log" if has_fractions else "sublinear", compute_idf(sample))


@register("weighting", "tf-idf-classic", "Salton and Buckley 1988")
def fit_classic_tf_idf(sample: Sample) -> Weighter:
    """Unsmoothed TF-IDF: f times log10(N / df), which is zero for a term that occurs in every document."""
    inverse_frequencies = divide_or_zero(len(sample), sample.X.getnnz(axis=0))
    return Weighter("count", np.log10(np.maximum(inverse_frequencies, 1)).astype(np.float32))


@register("weighting", "bm25", "Robertson and Zaragoza 2009", settings={"k1": (1.2, 0.5, 2.0), "b": (0.75, 0.3)})
def fit_bm25(sample: Sample, k1: float, b: float) -> Weighter:
    """Okapi BM25: idf times a term frequency that saturates at `k1` + 1, with length normalization `b`."""
    df = sample.X.getnnz(axis=0)
    idf = np.log1p((len(sample) - df + 0.5) / (df + 0.5))
    # `fit_normalization` sets the mean document length.
    return Weighter("bm25", idf.astype(np.float32), k1=k1, b=b)
