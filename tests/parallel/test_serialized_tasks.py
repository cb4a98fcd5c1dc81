"""Every system trains when each task is pickled, as it is for a cluster."""

import pickle
import threading

import cloudpickle
import pytest

import mirex_submit
from mirex_submit.learn.fusion import model as fusion_model
from mirex_submit.learn.systems import SYSTEMS
from mirex_submit.parallel import runtime
from tests.helpers import EMOTION, GENRE, MIDI, TAG

TASKS = {"multiclass": GENRE, "multilabel": TAG, "regression": EMOTION}
CASES = [
    (name, target_type)
    for name, system in SYSTEMS.items()
    for target_type in system.target_types
    if name not in ("midi-vote-quadratic", "midi-multinomial", "midi-mlp", "midi-svm")  # they share another's tasks
]


class PicklingExecutor:
    def __init__(self, job_count):
        self.lock = threading.Lock()  # like a connection to a scheduler, it cannot be pickled

    def map(self, function, items):
        return map(pickle.loads(cloudpickle.dumps(function)), items)

    def close(self):
        pass


def assert_pickling_keeps_predictions(system, target_type, scratch, monkeypatch):
    task = TASKS[target_type] if "audio" in SYSTEMS[system].feature_sets else MIDI
    lists, options = (task / "train.txt", task / "test.txt"), {"system": system, "target_type": target_type}
    expected = mirex_submit.train_test(*lists, scratch=scratch, **options)
    monkeypatch.setattr(runtime, "ThreadExecutor", PicklingExecutor)
    assert mirex_submit.train_test(*lists, scratch=scratch, **options).values.tolist() == expected.values.tolist()


@pytest.mark.parametrize(("system", "target_type"), CASES)
def test_system_trains_with_pickled_tasks(system, target_type, warm_scratch, monkeypatch):
    assert_pickling_keeps_predictions(system, target_type, warm_scratch, monkeypatch)


def test_large_set_fusion_trains_with_pickled_tasks(warm_scratch, monkeypatch):
    monkeypatch.setattr(fusion_model, "MAX_EXACT_CLIP_COUNT", 10)
    assert_pickling_keeps_predictions("fusion", "multiclass", warm_scratch, monkeypatch)
