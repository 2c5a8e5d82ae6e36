"""Feature selection for text classifiers: the best model that reads only K terms, for every K.

Start with `optimize`, `load` or `AutoFSClassifier`. Each name is imported on first use, so that the command
line and saved models start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autofs.api.estimator import AutoFSClassifier
    from autofs.api.model_functions import evaluate, explain, retrain
    from autofs.api.optimization import optimize
    from autofs.api.run import Run, load
    from autofs.api.transformers import TermReducer, TermSelector
    from autofs.errors import InputError
    from autofs.methods.registry import register
    from autofs.methods.sample import Sample

    __version__: str

__all__ = [
    "AutoFSClassifier",
    "InputError",
    "Run",
    "Sample",
    "TermReducer",
    "TermSelector",
    "__version__",
    "evaluate",
    "explain",
    "load",
    "optimize",
    "register",
    "retrain",
]

_MODULE_BY_NAME = {
    "AutoFSClassifier": "api.estimator",
    "InputError": "errors",
    "Run": "api.run",
    "Sample": "methods.sample",
    "TermReducer": "api.transformers",
    "TermSelector": "api.transformers",
    "evaluate": "api.model_functions",
    "explain": "api.model_functions",
    "load": "api.run",
    "optimize": "api.optimization",
    "register": "methods.registry",
    "retrain": "api.model_functions",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
