"""Functions as encoders. Nothing here needs torch."""

import sys
import threading
from functools import partial

import numpy as np
import pytest
import soundfile

from mirex_submit.audio.encoders.probe import synthesize_probe_signal
from mirex_submit.audio.encoders.resolution import resolve_encoders, verify_encoders
from mirex_submit.datatypes.clips import Waveform
from mirex_submit.errors import ClipError, UsageError

MODULE_SOURCE = "def embed(samples, sample_rate):\n    return [samples.std() * {scale}, abs(samples).max()]\n"


def compute_levels(samples, sample_rate, scale=1.0):
    return scale * np.array([samples.std(), np.abs(samples).max()])


def write_noise(path, duration_seconds, sample_rate=22050):
    soundfile.write(path, np.random.default_rng(0).uniform(-0.5, 0.5, duration_seconds * sample_rate), sample_rate)
    return str(path)


def extract_with_function(function, sources, **options):
    [extractor] = resolve_encoders([function], **options)
    return extractor, extractor.extract_features(sources, extractor.feature_sets)


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """Return a function that writes user_encoder.py in the working directory, which is not in sys.path."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry not in ("", ".")])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write_source(source):
        sys.modules.pop("user_encoder", None)  # as in a new worker process
        (tmp_path / "user_encoder.py").write_text(source)

    yield write_source
    sys.modules.pop("user_encoder", None)


def test_layers_are_pooled_over_segments_by_duration(tmp_path):
    def embed(samples, sample_rate):
        seconds = round(len(samples) / sample_rate)
        return {"vector": [seconds], 7: np.array([[seconds - 1, 0], [seconds + 1, 0]])}

    extractor, [features] = extract_with_function(
        embed, [write_noise(tmp_path / "long.wav", 50)]
    )  # segments of 30 s and 20 s
    np.testing.assert_allclose(features.blocks["embedding/vector"], [26], rtol=1e-3)
    np.testing.assert_allclose(features.blocks["embedding/7"], [26, 0, 5, 0], rtol=1e-3)
    assert extractor.get_column_names("embedding/vector") == ["mean0"]
    assert extractor.get_column_names("embedding/7") == ["mean0", "mean1", "deviation0", "deviation1"]


@pytest.mark.parametrize(
    ("get_output", "message"),
    [
        (lambda: 1 / 0, "raised ZeroDivisionError"),
        (sys.exit, "raised SystemExit"),
        (lambda: [np.nan, 1], "NaN"),
        (lambda: [1e300, 1], "infinity"),
        (lambda: [1, 2, 3], r"output \(3,\) after output \(2,\)"),
        (lambda: np.zeros((0, 2)), r"shape \(0, 2\)"),
    ],
)
def test_failure_on_one_clip_is_an_error_of_that_clip(get_output, message, tmp_path):
    sources = [write_noise(tmp_path / "short.wav", 1), str(tmp_path / "absent.wav"), write_noise(tmp_path / "a.wav", 3)]
    _, results = extract_with_function(
        lambda samples, rate: get_output() if len(samples) < 2 * rate else [1, 2], sources
    )
    assert isinstance(results[1], ClipError)
    assert results[2].blocks["embedding/output"].tolist() == [1, 2]
    with pytest.raises(ClipError, match=message):
        raise results[0]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda samples: samples, "test signal.*TypeError"),
        (lambda *_: None, "NoneType"),
        (lambda *_: {}, "empty dict"),
        (lambda *_: [[1], [1, 2]], "unequal length"),
        (lambda *_: np.ones(3, complex), "real numbers"),
        (lambda *_: np.ones((1, 5, 3)), r"shape \(1, 5, 3\), expected \(units,\)"),
        (lambda samples, _: samples[::1000], "Only the number of frames"),
        (lambda *_: np.random.default_rng().normal(size=20), "different values each time"),
        (partial(compute_levels, scale=threading.Lock()), "cannot be sent to a worker"),
    ],
)
def test_invalid_function_is_rejected_before_any_clip(function, message):
    with pytest.raises(UsageError, match=message):
        resolve_encoders([function])


@pytest.mark.parametrize("spec", ["user_encoder:embed", "user_encoder.py:embed", "{directory}/user_encoder.py:embed"])
def test_module_in_the_working_directory_is_found(spec, write_module, tmp_path):
    write_module(MODULE_SOURCE.format(scale=1))
    [extractor] = resolve_encoders([spec.format(directory=tmp_path)])
    assert extractor.name == "embed"
    assert extractor.reference.probe["output"].shape == (2, 1, 2)
    assert sys.path.index(str(tmp_path)) == len(sys.path) - 1


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("absent_module:embed", "No module named 'absent_module'"),
        ("user_encoder.py", "is a file.*FILE.py:FUNCTION"),
        ("user_encoder:absent", "no attribute 'absent'"),
        ("user_encoder:__name__", "is a str, expected a function"),
    ],
)
def test_function_that_cannot_be_loaded_is_a_usage_error(spec, message, write_module):
    write_module(MODULE_SOURCE.format(scale=1))
    with pytest.raises(UsageError, match=message):
        resolve_encoders([spec])


def test_a_second_module_of_the_same_name_is_rejected(write_module, tmp_path):
    write_module(MODULE_SOURCE.format(scale=1))
    (tmp_path / "other").mkdir()
    (tmp_path / "other/user_encoder.py").write_text(MODULE_SOURCE.format(scale=2))
    with pytest.raises(UsageError, match=r"'user_encoder' already refers to .* Rename"):
        resolve_encoders(["user_encoder:embed", "other/user_encoder.py:embed"])


def test_saved_model_never_imports_its_function_and_rejects_a_changed_one(write_module):
    write_module(MODULE_SOURCE.format(scale=1))
    references = [resolve_encoders(["user_encoder:embed"])[0].reference]
    write_module(MODULE_SOURCE.format(scale=2))
    with pytest.raises(UsageError, match="Pass the function again"):
        verify_encoders(references, [])
    assert "user_encoder" not in sys.modules
    with pytest.raises(UsageError, match="gives different values"):
        verify_encoders(references, ["user_encoder:embed"])
    assert len(verify_encoders(references, [compute_levels])) == 1  # another name, the same values


def test_functions_are_matched_by_their_values_in_any_order():
    functions = [partial(compute_levels, scale=scale) for scale in (1, 2, 3)]
    trained = resolve_encoders(functions[:2])
    assert [extractor.name for extractor in trained] == ["compute_levels-1", "compute_levels-2"]
    assert [extractor.feature_set for extractor in trained] == ["embedding", "embedding2"]
    references = [extractor.reference for extractor in trained]
    verified = verify_encoders(references, functions[1::-1])
    assert [extractor.cache_key for extractor in verified] == [extractor.cache_key for extractor in trained]
    with pytest.raises(UsageError, match="not an encoder of this model"):
        verify_encoders(references, functions)
    assert len(verify_encoders(references, functions, allow_unused_specs=True)) == 2
    assert len(verify_encoders(references[:1] * 2, functions[:1] * 2)) == 2


def test_cache_key_follows_the_values_but_not_their_rounding(tmp_path):
    def get_cache_key(function, **options):
        return resolve_encoders([function], cache_directory=tmp_path, **options)[0].cache_key

    expected = get_cache_key(partial(compute_levels, scale=1))
    assert get_cache_key(partial(compute_levels, scale=1.01)) != expected
    assert get_cache_key(partial(compute_levels, scale=1.00001)) == expected
    assert get_cache_key(partial(compute_levels, scale=1), excerpt_seconds=10) != expected
    # These two differ only on input that no probe signal has.
    assert get_cache_key(lambda samples, _: [max(len(samples), 5)]) != get_cache_key(
        lambda samples, _: [max(len(samples), 6)]
    )


def test_worker_whose_values_differ_stops_the_run(tmp_path):
    [other] = resolve_encoders([partial(compute_levels, scale=2)])
    with pytest.raises(UsageError, match="different values in two processes"):
        extract_with_function(compute_levels, [write_noise(tmp_path / "a.wav", 1)], run_task=lambda _: other.probe)


def test_probe_signal_is_the_one_that_saved_models_recorded():
    samples = synthesize_probe_signal(30, 22050)
    np.testing.assert_allclose(
        samples[[0, 1000, 100_000, -1]], [0.035281, -0.0325279, 0.2334089, -0.0027714], atol=1e-6
    )


def test_function_gets_the_excerpt_as_mono_float32_at_the_source_rate(tmp_path):
    def get_input_format(samples, sample_rate):
        return [sample_rate, len(samples) / sample_rate, samples.ndim, samples.dtype == np.float32]

    stereo = Waveform(np.random.default_rng(0).normal(0, 0.1, (2, 5 * 8000)), 8000)
    _, results = extract_with_function(
        get_input_format, [write_noise(tmp_path / "a.wav", 5, 48000), stereo], excerpt_seconds=2
    )
    actual = [features.blocks["embedding/output"] for features in results]
    np.testing.assert_allclose(actual, [[48000, 2, 1, 1], [8000, 2, 1, 1]], rtol=1e-3)
