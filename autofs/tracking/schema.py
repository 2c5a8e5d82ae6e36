"""Check a database's schema revision before MLflow opens it, because MLflow migrates an old schema in place."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from functools import cache
from importlib.resources import files
from pathlib import Path

import sqlalchemy
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from autofs.errors import InputError
from autofs.tracking.local_store import BUSY_TIMEOUT_SECONDS, build_sqlite_uri
from autofs.utils.files import write_atomically

# The revisions on which tests cover autofs's own INSERT and UPDATE statements. MLflow 3.19 has a8f7c2d654e9.
TESTED_REVISIONS = frozenset({"a8f7c2d654e9"})
_UNVERSIONED = "unversioned"


def read_revision(uri: str) -> str | None:
    """Return the database's Alembic revision, or None if it has neither a revision nor MLflow's tables."""
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
        if revision is None and sqlalchemy.inspect(connection).has_table("experiments"):
            return _UNVERSIONED
    return revision


def is_outdated(revision: str | None) -> bool:
    """Return whether the installed MLflow has migrations that follow `revision`."""
    return revision in _load_revisions()[1:]


def check_revision(revision: str | None, database_name: str = "The database") -> None:
    """Raise InputError unless the installed MLflow can open a database at `revision` without migrating it."""
    if revision in (None, _load_revisions()[0]):
        return
    if revision == _UNVERSIONED or is_outdated(revision):
        raise InputError(
            f"{database_name} has an older MLflow schema ({revision}), and autofs migrates no store but its own. "
            "Back it up and run `mlflow db upgrade`, or choose another --tracking-uri."
        )
    raise InputError(
        f"{database_name} has schema revision {revision!r}, which the installed MLflow does not know. "
        "Upgrade MLflow, or choose another --tracking-uri."
    )


def migrate_on_copy(database: Path, revision: str) -> None:
    """Migrate a copy of `database`, then write it back in one transaction. A backup stays next to it."""
    from mlflow.db import commands

    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory,
        closing(sqlite3.connect(database, timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None)) as original,
    ):
        # The lock lasts until the connection closes, so that no write is lost between the two copies.
        original.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        copy_path = Path(directory, database.name)
        with closing(sqlite3.connect(copy_path)) as copy:
            original.backup(copy)
        with copy_path.open("rb") as source, write_atomically(Path(f"{database}.{revision}.bak")) as backup:
            shutil.copyfileobj(source, backup)
        try:
            commands.main(["upgrade", build_sqlite_uri(copy_path)], standalone_mode=False)
        except Exception as error:
            raise InputError(
                f"Cannot migrate {database}, which is unchanged. Move it away and run `autofs log` again: {error}"
            ) from None
        with closing(sqlite3.connect(copy_path)) as copy:
            copy.backup(original)


@cache
def _load_revisions() -> list[str]:
    """Return the installed MLflow's schema revisions, newest first."""
    scripts = ScriptDirectory(str(files("mlflow") / "store" / "db_migrations"))
    return [script.revision for script in scripts.walk_revisions()]
