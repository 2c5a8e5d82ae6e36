"""The steps of a recipe after selection: weighting, dimensionality reduction and classification."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from autofs.evaluation.quantization import center_class_weights, fold_factors, quantize_factors, quantize_weights
from autofs.methods.sample import Sample
from autofs.methods.weightings.normalization import fit_normalization, remove_numeric_values
from autofs.records.recipe import Recipe
from autofs.runtime.component import Transform
from autofs.runtime.maps import to_dense
from autofs.runtime.packing import compute_packed_size
from autofs.runtime.weighter import Weighter


@dataclass(frozen=True)
class DownstreamModel:
    """The fitted steps. `scoring` is the classifier, and `dimensions` the width of its input."""

    weighter: Weighter
    reducer: Transform | None
    scoring: Transform
    dimensions: int

    @classmethod
    def fit(cls, recipe: Recipe, counts: Sample) -> "DownstreamModel":
        weighter = recipe.call_method("weighting", remove_numeric_values(counts))
        weighter = fit_normalization(
            weighter, counts, recipe["norm"], recipe["length_power"], recipe["length_features"]
        )
        if recipe.precision:
            weighter = quantize_factors(weighter, recipe.precision)
        values = counts.with_values(weighter.apply_weights(counts.csc, counts.lengths).tocsr())
        reducer = None
        dimensions = counts.n_columns
        if recipe["reducer"]:
            reducer = recipe.call_method("reducer", _densify_if_required(recipe, "reducer", values), recipe["clusters"])
            values = values.with_values(reducer.transform(values.X).astype(np.float32))
            dimensions = values.n_columns
        scoring = recipe.call_method("classifier", _densify_if_required(recipe, "classifier", values))
        model = cls(weighter=weighter, reducer=reducer, scoring=scoring, dimensions=dimensions)
        return model._quantize(recipe.precision, counts.multilabel) if recipe.precision else model

    def compute_packed_size(self, terms: Sequence[str]) -> int:
        """Return the bytes of `terms`, the names of the input columns, and of the weights."""
        return compute_packed_size(terms, self.weighter, self.reducer, self.scoring)

    def compute_scores(self, counts: Sample) -> np.ndarray:
        """Return the class scores of `counts`, with shape (n_rows, n_classes)."""
        values = self.weighter.apply_weights(counts.csc, counts.lengths).tocsr()
        return to_dense(self.scoring.transform(self.reducer.transform(values) if self.reducer else values))

    def _quantize(self, bit_count: int, multilabel: bool) -> "DownstreamModel":
        scoring = self.scoring if multilabel else center_class_weights(self.scoring)
        reducer = self.reducer
        if reducer:
            weighter, reducer = fold_factors(self.weighter, reducer)
            reducer = quantize_weights(reducer, bit_count)
        else:
            weighter, scoring = fold_factors(self.weighter, scoring)
        return replace(self, weighter=weighter, reducer=reducer, scoring=quantize_weights(scoring, bit_count))


def _densify_if_required(recipe: Recipe, kind: str, values: Sample) -> Sample:
    return values if recipe.get_method(kind).accepts_sparse else values.with_values(to_dense(values.X))
