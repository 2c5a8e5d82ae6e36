"""The base classes of a model's fitted components."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from autofs.errors import InputError
from autofs.runtime.schema import FORMAT, check_format, get_init_arguments, get_stored_fields, register_class


@dataclass(eq=False, repr=False)
class ModelComponent:
    """A fitted step of a scikit-learn pipeline, or a component of one.

    A subclass is a dataclass whose fields are its whole state: numbers, strings, lists, dicts, arrays,
    sparse matrices and other components. A built-in subclass also has an entry in `schema.SCHEMAS`.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        register_class(cls)

    def fit(self, X: Any, y: Any = None) -> Self:
        raise InputError(
            "An exported model is already fitted, and its steps cannot be fitted again. "
            "Use `autofs retrain` for new data, or AutoFSClassifier inside a scikit-learn search."
        )

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        # Not inherited from BaseEstimator, whose import alone takes longer than most commands.
        from sklearn.utils import Tags, TargetTags, TransformerTags

        transformer_tags = TransformerTags() if isinstance(self, Transform) else None
        return Tags(estimator_type=None, target_tags=TargetTags(required=False), transformer_tags=transformer_tags)

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, **get_stored_fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state.pop("format"), "This model")
        self.__init__(**get_init_arguments(type(self), state))  # type: ignore[misc]

    def __repr__(self) -> str:
        stored_fields = get_stored_fields(self)
        scalars = (f"{key}={value!r}" for key, value in stored_fields.items() if isinstance(value, str | float))
        return f"{type(self).__name__}({', '.join(scalars)})"


@dataclass(eq=False, repr=False)
class Transform(ModelComponent):
    """A component that maps each input row to an output row."""

    def transform(self, X: Any) -> Any:
        raise NotImplementedError

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return `dimension0`, `dimension1` and so on, one for each output column."""
        from scipy import sparse

        input_width = len(check_input_features(input_features))
        output_width = self.transform(sparse.csr_matrix((1, input_width), dtype=np.float32)).shape[1]
        return np.array([f"dimension{index}" for index in range(output_width)], dtype=object)


def check_input_features(input_features: Any) -> list[str]:
    """Return `input_features` as a list. A step after the first does not store the names of its input."""
    if input_features is None:
        raise InputError("input_features is None. Pass the previous step's names, or use model[:-1] as a whole.")
    return list(input_features)
