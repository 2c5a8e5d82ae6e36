import pytest


@pytest.fixture
def write_space(tmp_path):
    def write_file(text):
        (tmp_path / "space.toml").write_text(text, encoding="utf-8")
        return tmp_path / "space.toml"

    return write_file
