"""Retry HTTP 408, 429 and 5xx responses with exponential backoff.

MLflow's own retries are off: they also wait minutes for a dead server, and repeat requests that create runs.
"""

import re
from collections.abc import Callable
from functools import partial
from time import monotonic, sleep
from typing import Any

ErrorCallback = Callable[[Exception], None]

INITIAL_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 30.0
_TIMEOUT_SECONDS = 120.0
_REQUEST_DELAYS = (0.1, 0.2, 0.4)
# A rate limit applies to every request, so nothing is gained by moving on to another.
_RATE_LIMIT_DELAYS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
_NOT_EXECUTED_STATUSES = (408, 429, 503)
_NON_IDEMPOTENT_METHODS = ("create_", "delete_", "log_outputs")
# MLflow's exceptions hold the status only in their message.
_STATUS = re.compile(r"too many (\d{3}) error responses|failed with error code (\d{3}) !=|^(\d{3}) \w+ Error")


def get_transient_status(error: Exception) -> int | None:
    """Return the HTTP status that caused `error` if it is 408, 429 or 5xx, else None."""
    match = _STATUS.search(str(error))
    status = int("".join(match.groups(""))) if match else 0
    return status if status in (408, 429) or status >= 500 else None


class RetryingProxy:
    """Wraps an MLflow client or artifact repository, and retries each method call that is safe to repeat."""

    def __init__(self, target: Any, on_error: ErrorCallback | None) -> None:
        self._target = target
        self._on_error = on_error

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._target, name)
        if not callable(attribute):
            return attribute
        return partial(self._call, attribute, not name.startswith(_NON_IDEMPOTENT_METHODS))

    def _call(self, method: Callable[..., Any], is_idempotent: bool, /, *args: Any, **kwargs: Any) -> Any:
        retry_count = 0
        while True:
            try:
                return method(*args, **kwargs)
            except Exception as error:
                status = get_transient_status(error)
                is_safe = is_idempotent or status in _NOT_EXECUTED_STATUSES
                delays = _RATE_LIMIT_DELAYS if status == 429 else _REQUEST_DELAYS
                if status is None or not is_safe or retry_count >= len(delays):
                    raise
                if self._on_error:
                    self._on_error(error)
            sleep(delays[retry_count])
            retry_count += 1


def retry_until_timeout(
    operation: Callable[[], None], on_error: ErrorCallback, timeout_seconds: float = _TIMEOUT_SECONDS
) -> None:
    """Restart `operation` after each transient error. It must find out from the store what was already logged.

    The parent process kills this one at its own deadline; `timeout_seconds` bounds `autofs log`, which has none.
    """
    deadline = monotonic() + timeout_seconds
    delay = INITIAL_BACKOFF_SECONDS
    while True:
        try:
            return operation()
        except Exception as error:
            if get_transient_status(error) is None or monotonic() + delay > deadline:
                raise
            on_error(error)
        sleep(delay)
        delay = min(2 * delay, MAX_BACKOFF_SECONDS)
