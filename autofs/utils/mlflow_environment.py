"""Environment variables that configure MLflow."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

DISABLE_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}


@contextmanager
def override_environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set `variables` for the duration of the block, then restore their previous values."""
    previous_values = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in previous_values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
