"""Silence the message that Optuna logs when a study is created."""

from collections.abc import Iterator
from contextlib import contextmanager

import optuna


@contextmanager
def suppress_info_messages() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
