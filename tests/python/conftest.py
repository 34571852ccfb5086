import os
import tempfile

import pytest
from hypothesis import configuration, settings

settings.register_profile(
    "ckpt",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=5000 if os.environ.get("CKPT_SOAK") else 200,
)
settings.load_profile("ckpt")
_hypothesis_home = tempfile.TemporaryDirectory()
configuration.set_hypothesis_home_dir(_hypothesis_home.name)


def pytest_unconfigure():
    _hypothesis_home.cleanup()


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A container's path, in the working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path / "run.ckpt"
