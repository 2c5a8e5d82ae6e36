"""Row normalization and length features, which are fitted on top of any term weighting."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from autofs.features.encoding import fit_column_encoder
from autofs.methods.sample import Sample
from autofs.methods.weightings.frequency import fit_log_tf_idf, fit_tf_idf
from autofs.runtime.columns import ColumnType
from autofs.runtime.formulas import compute_length_measures
from autofs.runtime.weighter import Weighter

NORMS = ("length", "l2", "l1", "none")

_TERM_VALUE_RMS = 0.8
# Close to the magnitude of term values, so that one penalty suits both.
_LENGTH_FEATURE_STD = 0.5
_STD_SMOOTHING = 0.02


def fit_normalization(
    weighter: Weighter, sample: Sample, norm: str, length_power: float = 0.0, length_features: bool = False
) -> Weighter:
    """Return `weighter` with `norm`, one of NORMS, and the statistics of `sample` that it needs.

    Those include the encoder of any numeric and categorical columns.
    """
    length_statistics = _fit_length_statistics(sample) if length_features else None
    if norm == "length":
        weighter = _standardize_term_values(weighter, remove_numeric_values(sample))
    encoder = fit_column_encoder(sample.X, sample.column_types, sample.units)
    if encoder and weighter.factors is not None:
        # Quantization multiplies the factors into the weights of every column.
        weighter = replace(weighter, factors=np.where(sample.is_numeric, np.float32(1), weighter.factors))
    return replace(
        weighter,
        norm=norm,
        mean_length=max(float(sample.lengths[:, 0].mean()), 1.0),
        length_power=float(length_power),
        length_features=length_statistics,
        encoder=encoder,
    )


def remove_numeric_values(sample: Sample) -> Sample:
    """Return `sample` with its numeric and categorical columns emptied, which is what a term weighting is fitted on."""
    if not sample.is_numeric.any():
        return sample
    X = sample.csc.copy()
    X.data[np.repeat(sample.is_numeric, np.diff(X.indptr))] = 0
    X.eliminate_zeros()
    return replace(sample, X=X, counted=None, column_types=np.full(sample.n_columns, ColumnType.COUNT, np.uint8))


def to_scaled_values(sample: Sample) -> Sample:
    """Return `sample` with log counts and standardized numbers, all of similar magnitude. Rows are not normalized."""
    weighter = fit_normalization(Weighter("log"), sample, "length")
    return sample.with_values(weighter.compute_term_values(sample.csc, sample.lengths))


def _fit_length_statistics(sample: Sample) -> np.ndarray:
    """Return the means (row 0) and scale factors (row 1) of the length features."""
    measures = np.array(compute_length_measures(sample.lengths[:, 0], sample.lengths[:, 1], np.log))
    scales = _LENGTH_FEATURE_STD / (measures.std(axis=1) + _STD_SMOOTHING)
    return np.array([measures.mean(axis=1), scales], dtype=float)


def _standardize_term_values(weighter: Weighter, sample: Sample) -> Weighter:
    """Fix the RMS of the non-zero values, so that a penalty has the same effect under every weighting."""
    if not sample.X.nnz:
        return weighter
    factors = np.ones(sample.n_columns, np.float32) if weighter.factors is None else weighter.factors
    values = weighter.compute_term_values(sample.X, np.ones_like(sample.lengths)).data
    rms = float(np.sqrt(np.dot(values, values) / len(values)))
    return replace(weighter, factors=factors * np.float32(_TERM_VALUE_RMS / (rms or 1)))


def compute_unit_tf_idf(sample: Sample) -> sparse.csc_matrix:
    """Return the L2-normalized TF-IDF matrix of `sample`."""
    return _apply_with_l2_norm(fit_tf_idf(sample), sample)


def to_unit_log_tf_idf(sample: Sample) -> Sample:
    """Return `sample` with L2-normalized sublinear TF-IDF values."""
    return sample.with_values(_apply_with_l2_norm(fit_log_tf_idf(remove_numeric_values(sample)), sample))


def _apply_with_l2_norm(weighter: Weighter, sample: Sample) -> sparse.csc_matrix:
    return fit_normalization(weighter, sample, "l2").compute_term_values(sample.csc, sample.lengths)
