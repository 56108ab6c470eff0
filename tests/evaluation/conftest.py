import zipfile

import pytest

from tcoot_jax.evaluation.report import plots
from tcoot_jax.io import sources
from tests.evaluation.helpers import BOX, write_sequence


@pytest.fixture(scope="session")
def labels(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    with zipfile.ZipFile(shared / "labels.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture
def data(tmp_path):
    """Three sequences of a target that stands still."""
    for name, length in (("a", 6), ("b", 9), ("c", 12)):
        write_sequence(tmp_path / "data" / name, [BOX] * length)
    return tmp_path / "data"


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(plots, "write_all", lambda report, folder: [])


@pytest.fixture
def decoded(monkeypatch):
    """The image files that are read for tracking."""
    paths, read = [], sources.read_image
    monkeypatch.setattr(sources, "read_image", lambda path: paths.append(path) or read(path))
    return paths
