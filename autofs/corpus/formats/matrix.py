"""A table whose features are already a matrix: from an array, a numeric DataFrame, svmlight or sparse ARFF."""

from dataclasses import dataclass
from typing import Any

from autofs.corpus import limits
from autofs.corpus.messages import build_count_limit_error
from autofs.errors import InputError
from autofs.runtime.feature_table import FeatureTable, InputLayout


@dataclass(frozen=True)
class FeatureMatrix:
    """The features of each of a Table's rows. Its cells then hold only labels, groups, dates and weights."""

    features: FeatureTable
    layout: InputLayout

    @classmethod
    def from_values(cls, matrix: Any, layout: InputLayout, source_name: str) -> "FeatureMatrix":
        if matrix.shape[1] > limits.MAX_MATRIX_COLUMNS:
            raise build_count_limit_error(source_name, limits.MAX_MATRIX_COLUMNS, "columns")
        if not matrix.shape[1]:
            raise InputError(f"{source_name} has 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
        return cls(FeatureTable.from_matrix(matrix, layout.get_feature_names()), layout)
