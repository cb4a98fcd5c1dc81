import pytest

from tests.helpers import FIXTURES


@pytest.fixture(autouse=True)
def use_temporary_directory(warm_scratch, tmp_path, monkeypatch):
    monkeypatch.setenv("MIREX_SCRATCH", str(warm_scratch))
    monkeypatch.setenv("MIREX_FIXTURES", str(FIXTURES))
    monkeypatch.chdir(tmp_path)
