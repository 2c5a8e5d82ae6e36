"""The first SIGINT (Ctrl-C) or SIGTERM requests a graceful stop; the second raises KeyboardInterrupt."""

import signal
import threading
from collections.abc import Callable
from time import monotonic
from typing import Any, Self

# GNU timeout sends SIGTERM to the process and then to its group, which is one request.
_DUPLICATE_SIGTERM_SECONDS = 0.5


class InterruptHandler:
    """A context manager that installs the signal handlers. Outside the main thread it does nothing."""

    def __init__(self, report_message: Callable[[str], None]) -> None:
        self.is_stop_requested = False
        self._report_message = report_message
        self._first_signal_time = 0.0
        self._previous_handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for signal_number in (signal.SIGINT, signal.SIGTERM):
                self._previous_handlers[signal_number] = signal.signal(signal_number, self._handle_signal)
        return self

    def __exit__(self, *exception_info: object) -> None:
        for signal_number, handler in self._previous_handlers.items():
            if handler is not None:
                signal.signal(signal_number, handler)

    def _handle_signal(self, signal_number: int, frame: object) -> None:
        if not self.is_stop_requested:
            self.is_stop_requested = True
            self._first_signal_time = monotonic()
            action = "Press Ctrl-C" if signal_number == signal.SIGINT else "Send SIGTERM"
            self._report_message(f"Stopping, and delivering the front so far. {action} again to exit at once.")
        elif signal_number == signal.SIGINT or monotonic() > self._first_signal_time + _DUPLICATE_SIGTERM_SECONDS:
            raise KeyboardInterrupt
