"""The logging process's end of the pipes to its parent. `logger_process` describes the protocol."""

import json
import os
import shutil
import threading
from typing import Any, NoReturn

from autofs.tracking.config import TrackingConfig
from autofs.tracking.retries import get_transient_status

_ORPHAN_TIMEOUT_SECONDS = 2.0
_MAX_REASON_LENGTH = 300
_NO_RESPONSE_PHRASES = ("Max retries exceeded", "timed out", "timeout exception", "Connection aborted")


class ParentProcess:
    """Holds the parent's job and requests, and reports status to it."""

    def __init__(self) -> None:
        self._status_pipe = os.fdopen(os.dup(1), "wb", buffering=0)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        # On Windows, importing NumPy hangs while another thread waits on standard input.
        self._request_pipe = os.fdopen(os.dup(0), "rb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self.job = json.loads(self._request_pipe.readline())
        self.config = TrackingConfig(**self.job["config"])
        self.finish_requested = threading.Event()
        self.has_exited = False
        self._last_status: dict[str, Any] = {}
        threading.Thread(target=self._read_requests, daemon=True).start()

    def report_status(self, missing: list[str], error: Exception | None = None) -> None:
        self._write_status({"missing": missing, "error": error and self._describe_error(error)})

    def report_error(self, error: Exception) -> None:
        self._write_status({"error": self._describe_error(error)})

    def exit(self) -> NoReturn:
        shutil.rmtree(self.job["temporary_directory"], ignore_errors=True)
        self._status_pipe.close()
        os._exit(0)

    def _write_status(self, status: dict[str, Any]) -> None:
        if status == self._last_status:
            return
        self._last_status = status
        try:
            self._status_pipe.write(json.dumps(status).encode() + b"\n")
        except OSError:
            self.has_exited = True

    def _read_requests(self) -> None:
        for _ in self._request_pipe:
            self.finish_requested.set()
        self.has_exited = True
        self.finish_requested.set()
        threading.Timer(_ORPHAN_TIMEOUT_SECONDS, self.exit).start()

    def _describe_error(self, error: Exception) -> str:
        status = get_transient_status(error)
        if status:
            return f"the server answers with HTTP {status}"
        message = str(error)
        if any(phrase in message for phrase in _NO_RESPONSE_PHRASES) and "SSL" not in message:
            return "the server does not answer"
        return " ".join(self.config.redact(message).split())[:_MAX_REASON_LENGTH] or type(error).__name__
