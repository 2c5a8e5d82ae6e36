"""The pickle export: a file that loads as a scikit-learn `Pipeline` from raw text to label.

It is written as the call `Model.pipeline(storage.load(BytesIO(data)))`. It therefore names nothing private to
NumPy, SciPy or scikit-learn and loads under their later releases, and writing it imports no scikit-learn.
"""

import io
import pickle
from typing import Any

from autofs.runtime import schema, storage
from autofs.runtime.model import Model

# The export's own calls, and the globals of a pipeline that was pickled step by step.
_ALLOWED_GLOBALS = {
    ("autofs.runtime.storage", "load"),
    ("_io", "BytesIO"),
    ("autofs.runtime.pipeline", "Pipeline"),
    ("sklearn.pipeline", "Pipeline"),
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
    ("numpy._core.numeric", "_frombuffer"),
    ("scipy.sparse._csr", "csr_matrix"),
    ("scipy.sparse._csc", "csc_matrix"),
}
_TAG_BY_CLASS_NAME = {entry.class_name: tag for tag, entry in schema.SCHEMAS.items()}


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (Model.__module__, "Model.pipeline"):
            return lambda model: model
        if (module, name) in _ALLOWED_GLOBALS:
            return super().find_class(module, name)
        if name in _TAG_BY_CLASS_NAME:
            component_class = schema.get_class(_TAG_BY_CLASS_NAME[name])
            if component_class.__module__ == module:
                return component_class
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, which no export does")


def dumps(model: Model) -> bytes:
    return pickle.dumps(storage.DeferredCall(Model.pipeline, storage.defer_load(model)), protocol=5)


def loads(data: bytes) -> object:
    content = _RestrictedUnpickler(io.BytesIO(data)).load()
    return Model.from_pipeline(content) if hasattr(content, "named_steps") else content
