"""Schema revisions, ownership and links of real SQLite stores."""

import shutil
import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace

import mlflow
import pytest
from alembic import command
from alembic.config import Config
from mlflow import MlflowClient

from autofs.errors import InputError
from autofs.storage.run_directory import RunDirectory
from autofs.tracking import Tracker, TrackingConfig, local_store
from autofs.tracking.connection import Connection
from autofs.tracking.local_store import DATABASE, build_sqlite_uri
from autofs.tracking.run_logger import RunLogger
from autofs.tracking.server import serve_ui

# It lacks tables, so MLflow's client would migrate it in place.
OLD_REVISION = "dc11669786a5"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def execute_sql(database, sql):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(sql).fetchall()


def downgrade_schema(database):
    config = Config()
    config.set_main_option("script_location", str(files("mlflow") / "store" / "db_migrations"))
    config.set_main_option("sqlalchemy.url", f"sqlite:///{database}")
    command.downgrade(config, OLD_REVISION)


def create_own_store():
    connection = Connection(TrackingConfig())
    return connection.start_run(connection.get_experiment_id(), "earlier", {"autofs.kind": "search"}).info.run_id


def create_foreign_store(database):
    local_store.create_database(database)
    MlflowClient(build_sqlite_uri(database)).create_run("0")


def log_trials(run_directory):
    run_logger = RunLogger(RunDirectory.open(run_directory), Connection(TrackingConfig()))
    run_logger.send_trials(run_logger.get_unsent_trials())
    return run_logger


@pytest.mark.parametrize("location", ["theirs.db", "default", "default, shared with autofs"])
def test_foreign_old_store_is_never_modified(location, released_run):
    database = Path(location) if location.endswith(".db") else DATABASE
    if "shared" in location:
        create_own_store()
    create_foreign_store(database)
    downgrade_schema(database)
    original = database.read_bytes()
    config = TrackingConfig(None if database == DATABASE else build_sqlite_uri(database))
    with pytest.raises(InputError, match=f"{OLD_REVISION}.*mlflow db upgrade"), serve_ui(config):
        pass
    with pytest.raises(InputError, match="mlflow db upgrade"):
        Connection(config)
    if database != DATABASE:
        assert "`mlflow db upgrade`, or choose another --tracking-uri" in Tracker(released_run, config).finish(300)
    assert database.read_bytes() == original


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("UPDATE alembic_version SET version_num = 'future'", "Upgrade MLflow"),
        ("DROP TABLE alembic_version", "mlflow db upgrade"),
    ],
)
def test_store_with_unknown_revision_is_never_modified(sql, message):
    create_own_store()
    execute_sql(DATABASE, sql)
    original = DATABASE.read_bytes()
    with pytest.raises(InputError, match=message):
        Connection(TrackingConfig())
    assert DATABASE.read_bytes() == original


def test_own_old_store_is_migrated_on_a_copy(monkeypatch):
    run_id = create_own_store()
    head = execute_sql(DATABASE, "SELECT * FROM alembic_version")
    downgrade_schema(DATABASE)
    original = DATABASE.read_bytes()
    upgrade = command.upgrade

    def upgrade_and_fail(*arguments):
        upgrade(*arguments)
        raise OSError("disk full")

    with monkeypatch.context() as patch:
        patch.setattr(command, "upgrade", upgrade_and_fail)
        with pytest.raises(InputError, match=r"unchanged.*disk full"):
            Connection(TrackingConfig())
    assert DATABASE.read_bytes() == original

    assert Connection(TrackingConfig()).client.get_run(run_id).info.run_name == "earlier"
    assert execute_sql(DATABASE, "SELECT * FROM alembic_version") == head
    backup = f"{DATABASE}.{OLD_REVISION}.bak"
    assert execute_sql(backup, "SELECT * FROM alembic_version") == [(OLD_REVISION,)]


@pytest.mark.skipif(mlflow.__version__ != "3.19.0", reason="another release may have another schema")
def test_tested_revision_enables_direct_sql():
    assert Connection(TrackingConfig()).direct_database == DATABASE


def test_untested_revision_uses_only_the_client(released_run, tmp_path, monkeypatch):
    original = log_trials(released_run)
    shutil.copytree("mlruns", "copy/mlruns")
    monkeypatch.chdir("copy")
    monkeypatch.setattr("autofs.tracking.schema.TESTED_REVISIONS", frozenset())
    monkeypatch.setattr("autofs.tracking.local_store.sqlite3", SimpleNamespace(Error=sqlite3.Error))
    monkeypatch.setattr("autofs.tracking.child_runs.sqlite3", None)
    run_logger = log_trials(released_run)
    assert run_logger.run_id != original.run_id
    assert run_logger.artifact_uri.startswith((tmp_path / "copy").as_uri())
    assert len(run_logger.connection.client.search_runs([run_logger.experiment_id])) == 1 + 4


def test_deleting_mlruns_leaves_nothing_behind(tmp_path):
    create_own_store()
    shutil.rmtree("mlruns")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("state", "is_kept"), [("dangling", False), ("own runs", False), ("foreign runs", True)])
def test_link_of_release_0_2_0_is_removed_unless_other_programs_use_it(state, is_kept):
    if state != "dangling":
        create_own_store()
    if state == "foreign runs":
        create_foreign_store(DATABASE)
    link = Path("mlflow.db")
    link.symlink_to(DATABASE)
    Connection(TrackingConfig())
    assert link.is_symlink() == is_kept


def test_empty_experiment_with_proxied_artifact_root_accepts_artifacts():
    client = Connection(TrackingConfig()).client
    client.create_experiment("made in a UI", "mlflow-artifacts:/7")
    connection = Connection(TrackingConfig(experiment="made in a UI"))
    run_id = connection.start_run(connection.get_experiment_id(), "run", {}).info.run_id
    client.log_text(run_id, "content", "file.txt")
    assert [path.read_text() for path in Path("mlruns/artifacts").rglob("file.txt")] == ["content"]


def test_uri_without_scheme_is_refused_without_its_password(released_run):
    uri = "ann:s3cret/s3cret@127.0.0.1:1"
    with pytest.raises(InputError, match=r"127\.0\.0\.1.* has no scheme") as raised, serve_ui(TrackingConfig(uri)):
        pass
    warning = Tracker(released_run, TrackingConfig(uri)).finish(300)
    assert "has no scheme" in warning
    assert "s3cret" not in warning + str(raised.value)
