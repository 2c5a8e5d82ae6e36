"""The default store, mlruns/mlflow.db, and SQLite stores in general. Importing this module does not import MLflow."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from filelock import FileLock
from platformdirs import user_cache_path

from autofs.errors import InputError
from autofs.storage.locations import MLRUNS_DIRECTORY
from autofs.utils.files import write_atomically

DATABASE = MLRUNS_DIRECTORY / "mlflow.db"
BUSY_TIMEOUT_SECONDS = 20
SOURCE_NAME = "autofs"
# Marks the experiments whose artifacts are next to the database, and move with it.
LOCAL_ARTIFACTS_TAG = "autofs.artifacts_beside_store"
_SCHEME = "sqlite:///"
_LOCATION_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def build_sqlite_uri(database: Path) -> str:
    return _SCHEME + quote(database.resolve().as_posix(), safe="/:")


def get_database_path(tracking_uri: str | None) -> Path | None:
    """Return the store's file, or None unless it is an SQLite database on disk."""
    if tracking_uri is None:
        return DATABASE
    path = tracking_uri.removeprefix(_SCHEME).partition("?")[0]
    return Path(unquote(path)) if tracking_uri.startswith(_SCHEME) and path and ":memory:" not in path else None


def is_default(database: Path) -> bool:
    return database.resolve() == DATABASE.resolve()


def get_artifact_root() -> str:
    return (MLRUNS_DIRECTORY.resolve() / "artifacts").as_uri()


def create_database(database: Path) -> None:
    """Create `database` unless it exists. The write is atomic, so a kill or a concurrent search cannot corrupt it."""
    database = database.resolve()
    if _has_content(database):
        return
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{database}.lock"):
        if not _has_content(database):
            template = _load_template()
            with write_atomically(database) as file:
                file.write(template)


def is_owned() -> bool:
    """Return whether the default store has runs and autofs logged them all. Its path alone proves nothing."""
    # This reads only columns that every MLflow schema has.
    with _connect() as connection:
        run_count, own_run_count = connection.execute(
            "SELECT (SELECT count(*) FROM runs), "
            "(SELECT count(*) FROM tags WHERE key = 'mlflow.source.name' AND value = ?)",
            (SOURCE_NAME,),
        ).fetchone()
    return bool(0 < own_run_count == run_count)


def remove_legacy_link() -> None:
    """Remove the link ./mlflow.db that release 0.2.0 created, unless the store holds another program's runs.

    That is MLflow's default store, and MLflow retries for minutes on a dangling link once mlruns is deleted.
    """
    link = Path(DATABASE.name)
    with suppress(OSError, sqlite3.Error):
        if link.readlink() == DATABASE and (not _has_content(DATABASE) or is_owned()):
            link.unlink()


def relocate_artifacts() -> None:
    """Update the absolute artifact paths in the default store after its directory was moved or copied."""
    new_root = get_artifact_root()
    with _connect() as connection:
        old_roots = connection.execute(
            "SELECT DISTINCT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) "
            "WHERE key = ? AND artifact_location != ?",
            (LOCAL_ARTIFACTS_TAG, new_root),
        ).fetchall()
        for (old_root,) in old_roots:
            for table, column in _LOCATION_COLUMNS.items():
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                    {"old": old_root, "new": new_root},
                )


def use_local_artifacts(experiment_id: str) -> None:
    """Give an experiment without runs the default store's artifact root, if its own root needs an HTTP server."""
    with _connect() as connection:
        connection.execute(
            "UPDATE experiments SET artifact_location = :location "
            "WHERE experiment_id = :id AND artifact_location LIKE 'mlflow-artifacts:%' "
            "AND NOT EXISTS (SELECT 1 FROM runs WHERE experiment_id = :id)",
            {"id": experiment_id, "location": f"{get_artifact_root()}/{experiment_id}"},
        )


@contextmanager
def _connect() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(DATABASE, timeout=BUSY_TIMEOUT_SECONDS)) as connection, connection:
        yield connection


def _has_content(database: Path) -> bool:
    return database.exists() and database.stat().st_size > 0


def _load_template() -> bytes:
    """Return an empty database. MLflow builds one by replaying all its migrations, which is slow, so it is cached."""
    cache_path = user_cache_path("autofs", appauthor=False) / f"empty-mlflow-{version('mlflow')}.db"
    with suppress(OSError):
        return cache_path.read_bytes()
    template = _build_template()
    with suppress(InputError), write_atomically(cache_path) as file:
        file.write(template)
    return template


def _build_template() -> bytes:
    from mlflow import MlflowClient
    from sqlalchemy import Engine, event

    def disable_sync(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA synchronous = OFF")

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        path = Path(directory, "mlflow.db")
        event.listen(Engine, "connect", disable_sync)
        try:
            MlflowClient(build_sqlite_uri(path))
        finally:
            event.remove(Engine, "connect", disable_sync)
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            # The default experiment names the working directory. MLflow adds it again on opening.
            connection.executescript("PRAGMA synchronous = OFF; DELETE FROM experiments; VACUUM")
        return path.read_bytes()
