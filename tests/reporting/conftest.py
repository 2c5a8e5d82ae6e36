import shutil
from pathlib import Path

import pytest

from autofs.storage.run_directory import RunDirectory


@pytest.fixture
def released_run(tmp_path):
    """A copy of a small finished run that release 0.2.0 wrote."""
    source = Path(__file__).parents[1] / "fixtures" / "release-0.2.0" / "run"
    return RunDirectory.open(shutil.copytree(source, tmp_path / "run"))
