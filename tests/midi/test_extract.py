import subprocess
import sys

import numpy as np
import pytest

from mirex_submit.midi.extract import extract_features
from mirex_submit.midi.schema import BLOCK_DESCRIPTIONS, get_block_names, get_column_names
from mirex_submit.model_selection.signatures import CODES, PROFILE
from tests.midi.factories import (
    FEATURE_SETS,
    MINOR,
    encode_midi,
    extract_view_columns,
    make_accompaniment,
    make_band_tracks,
    make_melody,
    make_part,
    make_tempo,
    write_midi,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

EDGE_CASES = {
    "one note": encode_midi(make_part([(0, 12, 60)])),
    "one chord": encode_midi(make_part([(5, 1, 0), (5, 1, 127)])),
    "drums alone": encode_midi(make_band_tracks(0)[2]),
    "a stuck note": encode_midi(make_part([(0, 10**8, 60), (3, 1, 62)])),
    "a band": encode_midi(*make_band_tracks(0)),
}


@pytest.mark.parametrize("name", EDGE_CASES)
def test_edge_cases_have_finite_named_columns(tmp_path, name):
    features = extract_features(write_midi(tmp_path, EDGE_CASES[name]), FEATURE_SETS)
    assert {block_name.split("/")[0] for block_name in features.blocks} == set(FEATURE_SETS)
    for block_name, values in features.blocks.items():
        assert np.isfinite(values).all()
        if block_name not in (CODES, PROFILE):  # never exported, and a short piece has no codes
            assert values.size
            assert values.shape[-1] == len(set(get_column_names(block_name)))
    assert features.warnings == (("has only drum parts, and therefore no melody",) if name == "drums alone" else ())


def test_feature_set_is_independent_of_other_requested_sets(tmp_path):
    path = write_midi(tmp_path, EDGE_CASES["a band"])
    together = extract_features(path, ["shallow5", "shallow30", "shallow100"]).blocks
    np.testing.assert_array_equal(
        extract_features(path, ["shallow30"]).blocks["shallow30/windows"], together["shallow30/windows"]
    )


def test_every_view_has_a_description():
    assert tuple(BLOCK_DESCRIPTIONS) == get_block_names("score")


def test_schema_imports_no_slow_package():
    script = "import sys, mirex_submit.midi.schema; sys.exit(bool({'symusic', 'numba', 'scipy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def find_changed_views(directory, first, second):
    """Return the names of the views in which two files differ."""
    first_values, second_values = extract_view_columns(directory, first), extract_view_columns(directory, second)
    return {name.split("_")[0] for name in first_values if abs(first_values[name] - second_values[name]) > 1e-3}


def test_timing_jitter_names_and_track_order_change_no_view(tmp_path):
    rng = np.random.default_rng(0)
    humanized_tracks = [
        [(tick and tick + rng.integers(0, 15) * (-1 if message[0] < 0x90 else 1), message) for tick, message in events]
        for events in make_band_tracks(0, ticks_per_step=40)
    ]
    humanized_tracks[0].append((0, b"\xff\x03\x04Jazz"))
    assert (
        find_changed_views(tmp_path, EDGE_CASES["a band"], encode_midi(*humanized_tracks[::-1], division=480)) == set()
    )


def test_transposition_changes_only_register_dependent_views(tmp_path):
    assert find_changed_views(tmp_path, EDGE_CASES["a band"], encode_midi(*make_band_tracks(0, transposition=5))) == {
        "register",
        "ensemble",
        "figures",
    }


def test_programs_and_drums_affect_only_the_instruments_view(tmp_path):
    without_instruments = encode_midi(
        make_part(make_melody(0), velocity=100), make_part(make_accompaniment(0), channel=1, velocity=60)
    )
    assert find_changed_views(tmp_path, EDGE_CASES["a band"], without_instruments) == {"instruments"}


def test_views_of_a_repeated_triad_have_known_values(tmp_path):
    triads = [(24 * half, 12, pitch) for half in range(32) for pitch in (48, 52, 55)]
    values = extract_view_columns(
        tmp_path, encode_midi([make_tempo(0, 250_000)], make_part(triads, program=6, velocity=70))
    )
    expected = {
        "chords_2s_major": 1,
        "chords_over_bass_4": 3**-0.5,
        "voicing_struck_mean": 3,
        "register_span_p50": 7,
        "dynamics_velocity_mean": 70,
        "articulation_log_seconds_p50": -2,
        "articulation_log_to_next_p50": -1,
        "pace_log_gap_mean": -1,
        "rhythm_ratio_near_1": 1,
        "metre_step_0": 1,
        "melody_repeat_then_repeat": 1,
        "repetition_same_top_4_apart": 1,
        "progressions_change_rate": 0,
        "ensemble_single": 1 / 3,
        "instruments_harpsichord": 1,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_majorness_separates_major_from_minor(tmp_path):
    major, minor = (
        extract_view_columns(tmp_path, EDGE_CASES["a band"]),
        extract_view_columns(tmp_path, encode_midi(*make_band_tracks(0, scale=MINOR))),
    )
    assert major["tonality_both_majorness"] > 0 > minor["tonality_both_majorness"]


def test_properties_describe_the_file(tmp_path):
    data = encode_midi([make_tempo(0, 1_000_000), *make_part([(96, 192, 60)])], division=96, smf_format=0)
    properties = extract_features(write_midi(tmp_path, data), ["score"]).properties
    assert properties == {"duration": pytest.approx(3), "ticks per beat": "96", "format": "MIDI format 0"}
