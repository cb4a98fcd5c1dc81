import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import mirex_submit
from mirex_submit.errors import UsageError
from tests.helpers import GENRE, MIDI, read_labels


def get_entry_times():
    return {path: path.stat().st_mtime_ns for path in Path("cache").glob("features/*/*")}


def write_tone(frequency_hz, path="music/tone.wav"):
    Path(path).parent.mkdir(exist_ok=True)
    soundfile.write(path, np.sin(np.arange(44100) * frequency_hz * 2 * np.pi / 22050) / 2, 22050)
    return path


def measure_pitch(path):
    return mirex_submit.export([path], system="svm", scratch="cache").to_frame()["table1/pitch/pitch.mean"].iloc[0]


def test_moved_renamed_and_copied_files_share_one_entry():
    mirex_submit.extract([write_tone(440)], "cache")
    expected = get_entry_times()
    shutil.copytree("music", "copy")
    os.rename("music/tone.wav", "music/renamed.wav")
    assert [measure_pitch("copy/tone.wav"), measure_pitch("music/renamed.wav")] == pytest.approx([440] * 2, rel=0.02)
    assert get_entry_times() == expected


def test_offline_directory_is_served_from_the_cache_and_listed(caplog):
    labels = {write_tone(200 + 40 * index, f"music/{index}.wav"): "ab"[index % 2] for index in range(6)}
    Path("music.txt").write_text("".join(f"{path}\t{label}\n" for path, label in labels.items()))
    mirex_submit.extract("music.txt", "cache", system="svm")
    os.rename("music", "unplugged")
    evaluation = mirex_submit.evaluate("music.txt", system="svm", scratch="cache")
    assert evaluation.offline == [os.path.abspath(path) for path in labels]
    assert "inaccessible directory" in caplog.text


def test_clip_deleted_from_an_accessible_directory_is_missing():
    paths = [write_tone(440), write_tone(660, "music/deleted.wav")]
    mirex_submit.extract(paths, "cache", system="svm")
    os.remove(paths[1])
    assert list(mirex_submit.export(paths, system="svm", scratch="cache").unreadable) == [paths[1]]


def test_edit_that_keeps_size_and_modification_time_is_detected():
    status = os.stat(write_tone(440))
    mirex_submit.extract(["music/tone.wav"], "cache", system="svm")
    os.utime(write_tone(660), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert measure_pitch("music/tone.wav") == pytest.approx(660, rel=0.02)


@pytest.mark.parametrize("fault", ["corrupt", "empty"])
def test_invalid_entry_is_recomputed(fault):
    expected = measure_pitch(write_tone(440))
    [entry] = get_entry_times()
    content = entry.read_bytes()
    entry.write_bytes(content[:-999] + b"\xff" * 500 + content[-499:] if fault == "corrupt" else b"")
    entry_times = get_entry_times()
    assert measure_pitch("music/tone.wav") == expected
    assert get_entry_times() != entry_times


@pytest.mark.parametrize("version", ["audio_schema.VERSION", "AUDIO_DECODER_VERSION", "FINGERPRINT_VERSION"])
def test_entry_of_another_version_is_not_served(version, monkeypatch):
    mirex_submit.extract([write_tone(440)], "cache", system="svm")
    os.rename("music", "unplugged")  # so that only the cache can serve it
    assert measure_pitch("music/tone.wav") == pytest.approx(440, rel=0.02)
    monkeypatch.setattr(f"mirex_submit.pipeline.extractors.{version}", -1)
    with pytest.raises(UsageError, match="none of the clips could be read"):
        measure_pitch("music/tone.wav")


def test_features_added_to_an_entry_equal_those_extracted_together():
    clips = list(read_labels(GENRE))[:2]
    mirex_submit.extract(clips, "cache", system="svm")
    assert np.array_equal(mirex_submit.export(clips, scratch="cache").values, mirex_submit.export(clips).values)


def test_scratch_directory_may_not_contain_the_clips(tmp_path):
    shutil.copy(next(iter(read_labels(GENRE))), tmp_path)
    with pytest.raises(UsageError, match="contains listed clips"):
        mirex_submit.extract(tmp_path, tmp_path)
    shutil.copytree(GENRE / "clips", tmp_path / "rock" / "album")
    with pytest.raises(UsageError, match="contains listed clips"):
        mirex_submit.extract(tmp_path, tmp_path / "rock")


def test_error_for_no_readable_clip_gives_the_cause_once(caplog):
    for index in range(3):
        Path(f"{index}.wav").touch()
    with pytest.raises(UsageError, match=r"none of the clips could be read: .*empty.*3 clips, such as 0\.wav"):
        mirex_submit.export(["0.wav", "1.wav", "2.wav"])
    assert not caplog.text


@pytest.mark.parametrize(("task", "system"), [(GENRE, None), (MIDI, None), (MIDI, "midi-nn")])
def test_pandas_reads_what_export_writes(task, system):
    table = mirex_submit.export(task / "truth.txt", "table.csv", system=system)
    frame = pd.read_csv("table.csv")
    assert list(frame.columns) == ["path", "label", *table.names]
    assert frame.path.tolist() == table.paths
    assert np.array_equal(frame[table.names].to_numpy(np.float32), table.values)
