from functools import partial

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import mirex_submit
from mirex_submit.learn import svm
from tests.helpers import EMOTION, GENRE, MIDI, read_labels, read_tsv

CLASSIFIERS = [getattr(mirex_submit, name) for name in mirex_submit.__all__ if name.endswith("Classifier")]
REGRESSORS = [getattr(mirex_submit, name) for name in mirex_submit.__all__ if name.endswith("Regressor")]


@pytest.mark.parametrize("estimator_class", [*CLASSIFIERS, *REGRESSORS])
def test_estimator_passes_scikit_learn_checks(estimator_class, monkeypatch):
    if estimator_class.system == "svm-grid":  # the checks fit noise about 60 times, on which large costs are slow
        monkeypatch.setattr(svm, "train_svm_grid", partial(svm.train_svm_grid, costs=(1, 8), gammas=(0.03, 0.1)))
    results = check_estimator(estimator_class(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    ("task", "classifier_class"), [*((GENRE, item) for item in CLASSIFIERS), (MIDI, mirex_submit.FusionClassifier)]
)
def test_pipeline_matches_the_command(task, classifier_class, warm_scratch):
    training, test = read_labels(task, "train.txt"), list(read_labels(task, "truth.txt"))
    pipeline = make_pipeline(mirex_submit.FeatureExtractor(scratch=warm_scratch), classifier_class())
    pipeline.fit(list(training), list(training.values()))
    expected = mirex_submit.train_test(training, test, system=classifier_class.system, scratch=warm_scratch)
    assert pipeline.predict(test).tolist() == expected.labels
    assert pipeline.predict_proba(test) == pytest.approx(expected.probabilities, abs=1e-3)
    assert pipeline[0].get_feature_names_out().tolist() == mirex_submit.export(test, scratch=warm_scratch).names


def test_regression_pipeline_matches_the_command(warm_scratch):
    frame = pd.read_csv(EMOTION / "train.txt", sep="\t", index_col="path")
    paths = [EMOTION / path for path in frame.index]
    pipeline = make_pipeline(mirex_submit.FeatureExtractor(scratch=warm_scratch), mirex_submit.FusionRegressor())
    groups = dict(read_tsv(EMOTION / "groups.txt"))
    pipeline.fit(paths, frame, fusionregressor__groups=[groups[path] for path in frame.index])
    expected = mirex_submit.train_test(
        EMOTION / "train.txt", paths, target_type="regression", groups=EMOTION / "groups.txt", scratch=warm_scratch
    )
    assert pipeline.predict(paths) == pytest.approx(expected.values, abs=1e-3)
    assert pipeline[1].predict_interval(pipeline[0].transform(paths)) == pytest.approx(expected.intervals, abs=1e-3)


def test_extractor_takes_waveforms(warm_scratch):
    paths = 2 * list(read_labels(GENRE))[:2]  # a repeated clip gets a repeated row
    expected = mirex_submit.FeatureExtractor(scratch=warm_scratch).fit_transform(paths)
    pairs = [soundfile.read(path, dtype="float32") for path in paths]
    np.testing.assert_allclose(mirex_submit.FeatureExtractor().fit_transform(pairs), expected, rtol=1e-3, atol=1e-4)
    actual = mirex_submit.FeatureExtractor(sample_rate=22050).fit_transform([samples for samples, _ in pairs])
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4)


def test_extractor_names_an_unreadable_clip(tmp_path, warm_scratch):
    paths = [next(iter(read_labels(GENRE))), tmp_path / "gone.wav"]
    with pytest.raises(mirex_submit.UsageError, match=r"gone\.wav"):
        mirex_submit.FeatureExtractor(scratch=warm_scratch).fit_transform(paths)
