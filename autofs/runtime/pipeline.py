"""A model as a scikit-learn Pipeline. Only this module of `runtime` imports scikit-learn on loading."""

from typing import Any, Self, SupportsIndex

from sklearn import pipeline
from sklearn.utils.metaestimators import available_if

from autofs.runtime import schema, storage
from autofs.runtime.component import ModelComponent
from autofs.runtime.counter import TermCounter
from autofs.runtime.weighter import Weighter

_MODEL_STEP_NAMES = (["terms", "weights", "classifier"], ["terms", "weights", "reducer", "classifier"])


def _make_direct_method(name: str) -> Any:
    """Return the Pipeline method `name` without scikit-learn's checks, which cost more than predicting one text."""

    def method(self: "Pipeline", X: Any, **params: Any) -> Any:
        steps = [step for _, step in self.steps]
        starts_with_text_steps = list(map(type, steps[:2])) == [TermCounter, Weighter]
        if params or not starts_with_text_steps or not all(isinstance(step, ModelComponent) for step in steps):
            return getattr(super(Pipeline, self), name)(X, **params)
        values = steps[1].apply_weights(*steps[0].count_arrays(X, steps[1].reads_lengths))
        for step in steps[2:-1]:
            values = step.transform(values)
        return getattr(steps[-1], name)(values)

    method.__name__ = name
    return available_if(lambda self: hasattr(self.steps[-1][1], name))(method)


class Pipeline(pipeline.Pipeline):
    """A Pipeline with low-latency prediction. It can be sliced, modified and pickled like its base class."""

    predict = _make_direct_method("predict")
    predict_proba = _make_direct_method("predict_proba")
    decision_function = _make_direct_method("decision_function")

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """Pickle a complete model as the pickle export does, and any other pipeline step by step."""
        model = self._get_portable_model()
        if model is None:
            return super().__reduce_ex__(protocol)
        return type(model).pipeline, (storage.defer_load(model),)

    def __copy__(self) -> Self:
        # The default would pass the unevaluated `defer_load` to `Model.pipeline`.
        duplicate = type(self)(self.steps)
        duplicate.__dict__.update(self.__dict__)
        return duplicate

    def _get_portable_model(self) -> Any:
        """Return the Model from which `Model.pipeline` rebuilds all of this pipeline's state, or None."""
        if [name for name, _ in self.steps] not in _MODEL_STEP_NAMES or type(self) is not Pipeline:
            return None
        about = getattr(self, "about_", None)
        if not isinstance(about, dict) or not all(isinstance(step, ModelComponent) for _, step in self.steps):
            return None
        model = schema.get_class("Model").from_pipeline(self)
        if not storage.is_portable(model):
            return None
        return model if vars(model.pipeline()) == vars(self) else None
