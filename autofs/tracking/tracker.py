"""Start the logging process, stop it by a deadline, and report what was not logged."""

import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from math import ceil
from pathlib import Path
from typing import Any

from autofs.tracking.config import TrackingConfig
from autofs.tracking.logger_process import LoggerProcess
from autofs.utils.formatting import format_command


class Tracker:
    """Logs a run's journal to MLflow from a separate process, while the journal grows."""

    def __init__(self, run_directory: Path, config: TrackingConfig, request_seconds: int = 8) -> None:
        self._run_directory = Path(run_directory)
        self._config = config.with_environment()
        self._logger_process = None
        if config.log != "none":
            absolute_path = str(self._run_directory.resolve())
            self._logger_process = LoggerProcess(self._config, request_seconds, run_directory=absolute_path)

    def finish(self, seconds: float) -> str | None:
        """Log what remains, for at most `seconds`. Return a warning if anything is missing."""
        if self._logger_process is None:
            return None
        with closing(self):
            warning = _finish_logging(self._logger_process, seconds, self._config, "this run")
        if warning is None or not self._run_directory.is_dir():
            return warning
        arguments = self._build_log_arguments()
        has_credentials = self._config.public_uri != self._config.tracking_uri
        reminder = ", adding your credentials," if has_credentials and "--tracking-uri" in arguments else ""
        return f"{warning} The run directory has everything. Send it{reminder} with: {format_command(*arguments)}"

    def close(self) -> None:
        logger_process = self._logger_process
        self._logger_process = None
        if logger_process:
            logger_process.close()

    def _build_log_arguments(self) -> list[str]:
        config = self._config
        is_from_environment = config.tracking_uri == os.environ.get("MLFLOW_TRACKING_URI")
        options = {
            "--tracking-uri": None if is_from_environment else config.public_uri,
            "--experiment": config.experiment,
            "--run-name": config.run_name,
            "--log": None if config.log == "trials" else config.log,
        }
        arguments = ["log", str(self._run_directory)]
        for option, value in options.items():
            if value:
                arguments += [option, value]
        return arguments


def log_comparison(
    config: TrackingConfig,
    name: str,
    params: Mapping[str, Any],
    metrics: Mapping[str, float],
    files: Iterable[str | Path],
    seconds: float = 20.0,
) -> str | None:
    """Log one run with `files` as artifacts, in at most `seconds`. Keys may be any text. Return a warning, or None."""
    if config.log == "none":
        return None
    comparison = {
        "name": name,
        "params": {key: str(value) for key, value in params.items()},
        "metrics": {key: float(value) for key, value in metrics.items()},
        "files": [str(Path(file).resolve()) for file in files],
    }
    config = config.with_environment()
    with closing(LoggerProcess(config, ceil(seconds), comparison=comparison)) as logger_process:
        return _finish_logging(logger_process, seconds, config, "this comparison")


def _finish_logging(
    logger_process: LoggerProcess, timeout_seconds: float, config: TrackingConfig, subject: str
) -> str | None:
    """Return a warning that names what is missing, which is all of `subject` if the process reported no progress."""
    has_exited = logger_process.finish(timeout_seconds)
    missing = logger_process.status.get("missing", [subject])
    if not missing:
        return None
    reason = logger_process.status.get("error") or ("the logging process stopped" if has_exited else "time ran out")
    location = f" at {config.public_uri}" if config.tracking_uri else ""
    missing_text = f"{', '.join(missing[:-1])} and {missing[-1]}" if len(missing) > 1 else missing[0]
    return f"MLflow{location} is missing {missing_text}: {reason.rstrip('.')}."
