"""The parent's end of the pipes to the logging process.

The parent writes a job as one line of JSON, and later an empty line to request the finish. If the pipe closes, the
parent has exited and the process exits too. The process replies with lines of JSON, each of which updates its status.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict
from typing import IO, Any, cast

from autofs.tracking.config import TrackingConfig
from autofs.utils.mlflow_environment import DISABLE_TELEMETRY

_FORCED_ENVIRONMENT = DISABLE_TELEMETRY | {
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ASYNC_LOGGING": "false",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_EXIT_TIMEOUT_SECONDS = 0.5


class LoggerProcess:
    def __init__(self, config: TrackingConfig, request_seconds: int, **job: Any) -> None:
        # MLflow's own retries would block one call to a dead server for four minutes. See `retries`.
        defaults = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": str(request_seconds)}
        python_path = os.pathsep.join(filter(None, map(str, sys.path)))
        self.status: dict[str, Any] = {}
        self._exited = threading.Event()
        self._temporary_directory = tempfile.mkdtemp(prefix="autofs-mlflow-")
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "autofs.tracking"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=defaults | dict(os.environ) | _FORCED_ENVIRONMENT | {"PYTHONPATH": python_path},
            # Ctrl-C ends the search, whose last entries still have to be logged.
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._request_pipe = cast(IO[bytes], self._process.stdin)
        threading.Thread(target=self._read_status, daemon=True).start()
        # The URI may hold a password, and any user of the machine can read command-line arguments.
        job |= {"config": asdict(config), "temporary_directory": self._temporary_directory}
        self._send_line(json.dumps(job))

    def finish(self, timeout_seconds: float) -> bool:
        """Request the finish, and kill the process after `timeout_seconds`. Return whether it exited before that."""
        self._send_line("")
        has_exited = self._exited.wait(min(max(timeout_seconds, 0), threading.TIMEOUT_MAX))
        self._process.kill()
        self.close()
        return has_exited

    def close(self) -> None:
        with suppress(OSError):
            self._request_pipe.close()
        self._exited.wait(_EXIT_TIMEOUT_SECONDS)
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._temporary_directory, ignore_errors=True)

    def _send_line(self, line: str) -> None:
        with suppress(OSError, ValueError):  # the process has exited, and its status holds the reason
            self._request_pipe.write(f"{line}\n".encode())
            self._request_pipe.flush()

    def _read_status(self) -> None:
        with cast(IO[bytes], self._process.stdout) as status_pipe:
            for line in status_pipe:
                with suppress(ValueError):  # truncated by the kill
                    self.status |= json.loads(line)
        self._exited.set()
