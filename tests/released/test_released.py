"""Models saved by earlier releases still load and predict the same, and results.json keeps its fields and values."""

import json
from pathlib import Path

import numpy as np
import pytest

import mirex_submit
from tests.helpers import FIXTURES

FORMAT_DIRECTORIES = sorted(Path(__file__).parent.glob("format-*"))
MODEL_CASES = [
    pytest.param(directory / f"{name}.model", expected, id=f"{directory.name}-{name}")
    for directory in FORMAT_DIRECTORIES
    for name, expected in json.loads((directory / "answers.json").read_text()).items()
]
RESULTS_CASES = {"audio": ("genre", ["svm", "rca", "simca"]), "midi": ("midi", ["midi-vote", "midi-bayes"])}
PROSE_FIELDS = {"title", "filter", "notes"}


@pytest.mark.parametrize(("model_path", "expected"), MODEL_CASES)
def test_released_model_gives_the_same_probabilities_for_every_clip(model_path, expected, tmp_path, warm_scratch):
    inputs = {option: str(model_path.parent / name) for option, name in expected.get("inputs", {}).items()}
    if "embedding" in inputs:
        pytest.importorskip("transformers")
    task = FIXTURES / expected["task"]
    actual = mirex_submit.classify(
        model_path, task / "test.txt", review=tmp_path / "review.csv", root=task, scratch=warm_scratch, **inputs
    )
    # The tolerance allows for rounding differences between processors.
    np.testing.assert_allclose(actual.values, expected["probabilities"], atol=0.005)


def assert_contains(actual, expected, location="results"):
    """Assert that every field of `expected` is in `actual` with the same value. Added fields are allowed."""
    if isinstance(expected, dict):
        for key in expected:
            assert key in actual, f"{location}.{key}"
            if key not in PROSE_FIELDS:
                assert_contains(actual[key], expected[key], f"{location}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), location
        for index, (actual_item, expected_item) in enumerate(zip(actual, expected, strict=True)):
            assert_contains(actual_item, expected_item, f"{location}[{index}]")
    else:
        assert actual == (pytest.approx(expected, abs=0.005) if isinstance(expected, float) else expected), location


@pytest.mark.parametrize("media_type", RESULTS_CASES)
def test_results_json_keeps_every_released_field_and_value(media_type, tmp_path, warm_scratch):
    task, systems = RESULTS_CASES[media_type]
    labels, groups = FIXTURES / task / "labels.txt", FIXTURES / task / "groups.txt"
    mirex_submit.evaluate(labels, tmp_path, system=systems, groups=groups, scratch=warm_scratch)
    actual = json.loads((tmp_path / "results.json").read_text().replace(f"{FIXTURES}/", ""))
    assert_contains(actual, json.loads((FORMAT_DIRECTORIES[0] / f"results-{media_type}.json").read_text()))
