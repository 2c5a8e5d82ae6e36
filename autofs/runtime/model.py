"""A complete fitted model, from text to label."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from autofs.errors import InputError
from autofs.runtime.classifier import Classifier
from autofs.runtime.component import ModelComponent, Transform
from autofs.runtime.counter import TermCounter
from autofs.runtime.metadata import ModelMetadata
from autofs.runtime.weighter import Weighter

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


@dataclass(eq=False, repr=False)
class Model(ModelComponent):
    """The steps of a pipeline and their metadata, usable without importing scikit-learn."""

    counter: TermCounter
    weighter: Weighter
    reducer: Transform | None
    classifier: Classifier
    metadata: ModelMetadata = field(default_factory=ModelMetadata)

    def transform(self, texts: Any) -> Any:
        """Return the classifier's input matrix for `texts`."""
        return self.reduce(self.weighter.apply_weights(*self.counter.count_arrays(texts, self.weighter.reads_lengths)))

    def reduce(self, values: Any) -> Any:
        """Apply the reducer, if there is one, to the weighted term matrix `values`."""
        return values if self.reducer is None else self.reducer.transform(values)

    def with_min_confidence(self, min_confidence: float) -> "Model":
        """Return a copy whose `predict` returns None below `min_confidence`. With 0 it never does."""
        if not 0 <= min_confidence <= 1:
            raise InputError(f"--min-confidence is a probability from 0 to 1, as in 0.8, not {min_confidence:g}.")
        return replace(self, classifier=replace(self.classifier, min_confidence=float(min_confidence)))

    def without_private_metadata(self) -> "Model":
        """Return a copy that may leave the run directory. See `ModelMetadata.remove_private_values`."""
        return replace(self, metadata=self.metadata.remove_private_values())

    def pipeline(self) -> "Pipeline":
        """Return the model as a scikit-learn Pipeline. Pickles name this method."""
        from autofs.runtime.pipeline import Pipeline

        steps = {
            "terms": self.counter,
            "weights": self.weighter,
            "reducer": self.reducer,
            "classifier": self.classifier,
        }
        pipeline = Pipeline([(name, step) for name, step in steps.items() if step is not None])
        pipeline.about_ = self.metadata.remove_private_values().to_dict()
        return pipeline

    @classmethod
    def from_pipeline(cls, pipeline: "Pipeline") -> "Model":
        steps = pipeline.named_steps
        return cls(
            counter=steps["terms"],
            weighter=steps["weights"],
            reducer=steps.get("reducer"),
            classifier=steps["classifier"],
            metadata=ModelMetadata.from_dict(pipeline.about_),
        )
