import pickle
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mirex_submit
from mirex_submit.errors import UsageError
from mirex_submit.storage import model_file
from mirex_submit.storage.serialization import read_container, write_container
from tests.helpers import GENRE

QUICK = settings(derandomize=True, deadline=None, max_examples=150)


@pytest.fixture(scope="module")
def model_path(tmp_path_factory, warm_scratch):
    path = tmp_path_factory.mktemp("model") / "genre.model"
    mirex_submit.train(GENRE / "train.txt", path, system="rca", scratch=warm_scratch)
    return path


def load_bytes(model_path, data):
    path = model_path.with_name("changed.model")
    path.write_bytes(data)
    return mirex_submit.load_model(path)


def recompute_checksum(data):
    return data[:-4] + zlib.crc32(data[:-4]).to_bytes(4, "little")


def test_arrays_of_every_shape_round_trip(tmp_path):
    arrays = [np.zeros((0, 3)), np.arange(6, dtype=">i4").reshape(2, 3).T, np.array([True]), np.ones(3, "f2")]
    write_container(tmp_path / "file", b"x", 1, {"arrays": arrays, "text": "ñ\udcff"}, durable=False)
    actual = read_container(tmp_path / "file", {})
    assert actual["text"] == "ñ\udcff"
    assert all(map(np.array_equal, actual["arrays"], arrays))


@QUICK
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_changed_byte_or_truncation_is_rejected(model_path, fraction, change, is_truncated):
    data = bytearray(model_path.read_bytes())
    index = int(fraction**4 * len(data))
    data[index] ^= change
    with pytest.raises(UsageError, match=r"changed\.model"):
        load_bytes(model_path, data[:index] if is_truncated else data)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"$record":"rca"', b'"$record":"eva"', "unknown record"),
        (b'"sharpness"', b'"sharpnesz"', "unknown record, field"),
        (b'"labels":["blues",', b'"labels":[        ', "do not agree in type or shape"),
        (b'"kind":"audio","version":1', b'"kind":"audio","version":9', "version 9 of the audio features"),
    ],
)
def test_inconsistent_model_with_a_valid_checksum_is_rejected_at_load(model_path, old, new, message):
    assert old in model_path.read_bytes()
    with pytest.raises(UsageError, match=message):
        load_bytes(model_path, recompute_checksum(model_path.read_bytes().replace(old, new)))


def test_pickle_is_never_executed(model_path, tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with pytest.raises(UsageError, match="not a mirex-submit model"):
        load_bytes(model_path, pickle.dumps(Payload()))
    with pytest.raises(UsageError, match="unknown"):
        load_bytes(model_path, recompute_checksum(model_path.read_bytes().replace(b'"<f4"', b'"|O8"')))
    assert not (tmp_path / "ran").exists()


def test_later_format_asks_for_an_upgrade(model_path):
    data = model_path.read_bytes()
    with pytest.raises(UsageError, match="later release"):
        load_bytes(model_path, recompute_checksum(data[:16] + b"\x63" + data[17:]))


def test_model_over_the_size_limit_is_rejected(model_path, tmp_path):
    with open(tmp_path / "huge.model", "wb") as stream:
        stream.write(model_path.read_bytes())
        stream.truncate(model_file.MAX_BYTE_COUNT + 1)
    with pytest.raises(UsageError, match="limit"):
        mirex_submit.load_model(tmp_path / "huge.model")
