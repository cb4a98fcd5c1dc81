import pytest

from tests.audio.io.factories import SIGNAL, WRITERS


@pytest.fixture(scope="session")
def format_paths(tmp_path_factory):
    """SIGNAL in each format, by file name."""
    directory = tmp_path_factory.mktemp("formats")
    return {name: write(directory / name, SIGNAL) for name, write in WRITERS.items()}
