"""Open a tracking store without migrating a database that autofs does not own."""

import re
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from sqlalchemy.exc import SQLAlchemyError

from autofs.errors import InputError
from autofs.tracking import local_store, schema
from autofs.tracking.config import TrackingConfig

_DATABASE_URI = re.compile(r"(sqlite|postgresql|mysql|mssql)(\+\w+)?:", re.IGNORECASE)


@dataclass(frozen=True)
class Store:
    client: MlflowClient
    is_default: bool = False
    direct_database: Path | None = None
    """The SQLite file, if its schema revision is one on which autofs's own SQL is tested."""


def open_store(config: TrackingConfig) -> Store:
    """Open the configured store. A missing SQLite database is created."""
    uri = config.tracking_uri
    database = local_store.get_database_path(uri)
    if database is None:
        check_store(config)
        return Store(MlflowClient(uri))
    if uri is None:
        local_store.remove_legacy_link()
    local_store.create_database(database)
    if local_store.is_default(database):
        return _open_default_store(config)
    revision = check_store(config)
    return Store(MlflowClient(uri), direct_database=database if revision in schema.TESTED_REVISIONS else None)


def check_store(config: TrackingConfig) -> str | None:
    """Refuse a malformed URI, or a database that MLflow would migrate. Return the schema revision, if any."""
    uri = config.tracking_uri or ""
    if uri != config.public_uri and "://" not in (config.public_uri or ""):
        raise InputError(f"The tracking URI {config.public_uri} has no scheme. Start it with http:// or https://.")
    if not _DATABASE_URI.match(uri):
        return None
    revision = _read_revision(uri, config)
    schema.check_revision(revision)
    return revision


def _open_default_store(config: TrackingConfig) -> Store:
    database = local_store.DATABASE
    uri = local_store.build_sqlite_uri(database)
    # Two searches must not migrate at once, nor both add the default experiment to a new store.
    with FileLock(f"{database}.lock"):
        revision = _read_revision(uri, config)
        if revision and schema.is_outdated(revision) and local_store.is_owned():
            schema.migrate_on_copy(database, revision)
            revision = _read_revision(uri, config)
        schema.check_revision(revision, str(database))
        client = MlflowClient(uri)
    if revision not in schema.TESTED_REVISIONS:
        return Store(client, is_default=True)
    local_store.relocate_artifacts()
    return Store(client, is_default=True, direct_database=database)


def _read_revision(uri: str, config: TrackingConfig) -> str | None:
    try:
        return schema.read_revision(uri)
    except (SQLAlchemyError, sqlite3.Error, ImportError, ValueError) as error:
        reason = config.redact(str(getattr(error, "orig", error)))
        raise InputError(
            f"{config.public_uri or local_store.DATABASE} cannot be read as an MLflow store ({reason}). "
            "Repair or remove it, or choose another --tracking-uri."
        ) from None
