import pytest

from autofs.tracking.config import TrackingConfig, remove_credentials

URIS_WITH_CREDENTIALS = {
    "http://ann:s3cret@host:5000/mlflow": "http://host:5000/mlflow",
    "ann:s3cret@host:5000": "host:5000",
    "//ann:s3cret@host": "host",
    "http:/ann:s3cret@host": "host",
    " https://ann:s3cret@host": "https://host",
    "https://s3cret@host": "https://host",
    "https://ann:s3cret@/?#:s3cret@host": "https://host",
    "https://ann:s3cret?a=s3cret@host": "https://host",
    "https://ann:s3cret%2Fs3cret@host": "https://host",
    "https://host?token=s3cret": "https://host",
    "host:5000?token=s3cret": "host:5000",
    "postgresql+psycopg://ann:s3cret@host/db?password=s3cret@s3cret": "postgresql+psycopg://host/db",
    "sqlite+pysqlcipher://:s3cret@/store.db": "sqlite+pysqlcipher:///store.db",
}


@pytest.mark.parametrize(("uri", "expected"), URIS_WITH_CREDENTIALS.items())
def test_remove_credentials_keeps_only_the_address(uri, expected):
    assert remove_credentials(uri) == expected
    assert "s3cret" not in TrackingConfig(uri).redact(f"Cannot open {uri!r} ({uri})")


@pytest.mark.parametrize(
    "uri",
    ["sqlite:///a@b/x.db?timeout=5", "file:///a@b", "/a@b/mlruns", "./a@b", "databricks://profile", "http://host"],
)
def test_remove_credentials_preserves_uris_without_credentials(uri):
    assert remove_credentials(uri) == uri


def test_redact_removes_a_password_that_is_quoted_alone_or_decoded():
    assert TrackingConfig("ann:p%40ss@host").redact("bad port 'p%40ss' or 'p@ss'") == "bad port '' or ''"
