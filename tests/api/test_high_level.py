import shutil
from pathlib import Path

import numpy as np
import pytest

import mirex_submit
from mirex_submit.api.inputs import read_list
from mirex_submit.api.options import parse_options
from mirex_submit.errors import UsageError
from mirex_submit.parallel.runtime import open_runtime
from mirex_submit.pipeline.feature_plan import plan_features
from mirex_submit.pipeline.features import load_features
from mirex_submit.pipeline.requests import FeatureRequest
from tests.helpers import GENRE, MOOD, read_labels, read_tsv

MOOD_LISTS = MOOD / "train.txt", MOOD / "test.txt"


def test_high_level_model_is_stored_in_the_model_that_uses_it():
    mirex_submit.train(GENRE / "labels.txt", "genre.model", system="svm")
    options = {"system": "svm", "high_level": "genre.model"}
    expected = mirex_submit.train_test(*MOOD_LISTS, **options).probabilities
    table = mirex_submit.export(MOOD / "test.txt", **options)
    mirex_submit.train(MOOD / "train.txt", "mood.model", **options)
    Path("genre.model").unlink()
    assert mirex_submit.classify("mood.model", MOOD / "test.txt").probabilities == pytest.approx(expected, abs=1e-4)
    assert not np.allclose(expected, mirex_submit.train_test(*MOOD_LISTS, system="svm").probabilities, atol=1e-4)
    assert table.names[-1] == "highlevel/model1/rock"
    assert table.values[:, -5:].sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("is_renamed", [False, True])
def test_high_level_model_trained_on_a_test_clip_is_rejected(is_renamed):
    test_path = next(iter(read_labels(MOOD, "truth.txt")))
    training_path = shutil.copy(test_path, "renamed") if is_renamed else test_path
    mirex_submit.train(read_labels(GENRE) | {training_path: "jazz"}, "model", system="svm")
    with pytest.raises(UsageError, match=f"would leak their labels: {read_tsv(MOOD / 'test.txt')[0][0]}"):
        mirex_submit.train_test(*MOOD_LISTS, high_level="model")
    with pytest.raises(UsageError, match="would leak"):
        mirex_submit.evaluate(MOOD / "labels.txt", high_level="model")
    with pytest.raises(UsageError, match="would leak"):
        mirex_submit.export(MOOD / "labels.txt", high_level="model")


def test_high_level_outputs_for_its_training_clips_are_out_of_fold():
    paths = list(read_labels(GENRE))
    random_labels = np.random.default_rng(0).permutation(["a", "b"] * 15).tolist()
    model = mirex_submit.train(dict(zip(paths, random_labels, strict=True)))
    options = parse_options({})
    with open_runtime(options.runtime_config) as runtime:
        plan = plan_features(FeatureRequest("audio", [], high_level_models=[model]), runtime)
        dataset = load_features(read_list(paths, options, labels="ignored"), plan, runtime, test_clips=[])
    out_of_fold_labels = np.array(model.labels)[dataset.features.blocks["highlevel/model1"].argmax(axis=1)]
    assert mirex_submit.classify(model, paths).labels == random_labels
    assert np.mean(out_of_fold_labels == random_labels) < 0.75
