import numpy as np
import pytest

from mirex_submit.datatypes.clips import Clip
from mirex_submit.model_selection.graph import NO_PAIRS
from mirex_submit.model_selection.groups import resolve_groups


def resolve(*entries, pairs=NO_PAIRS, use_metadata=True, other_clip_count=100):
    """Each entry is a dict with an optional "group" and metadata fields. Untagged clips fill the collection."""
    entries = [*entries, *[{}] * other_clip_count]
    clips = [Clip("", "", group=entry.get("group")) for entry in entries]
    metadata = [{key: np.atleast_1d(value).tolist() for key, value in entry.items()} for entry in entries]
    return resolve_groups(clips, metadata, np.array(pairs), use_metadata=use_metadata)


def get_group_indices(*entries, **options):
    return resolve(*entries, **options).group_indices[: len(entries)].tolist()


@pytest.mark.parametrize("field", ["group", "artist", "albumartist"])
@pytest.mark.parametrize(
    "names",
    [
        ["The Sätz Trio", " the  satz trio", "SÄTZ TRIO", "Sa\u0308tz Trio, The", "Sätz Trio (feat. Someone)"],
        ["Left & Right", "left and right", "Left&Right ft. Middle"],
        ["Flash-182", "flash 182"],
        ["!!!", "!!! "],
        ["楽団", "楽団 "],
    ],
)
def test_spellings_of_a_name_are_one_group(field, names):
    grouping = resolve(*({field: name} for name in [*names, "Another"]), other_clip_count=0)
    assert grouping.names == [names[0]] * len(names) + ["Another"]


@pytest.mark.parametrize(
    "names", [["1-12", "11-2", "112"], ["/music/a/b", "/music/ab"], ["#1", "#2"], ["かき", "がき"]]
)
def test_distinct_identifiers_stay_distinct(names):
    assert get_group_indices(*({"group": name} for name in names)) == list(range(len(names)))


def test_placeholders_are_no_group():
    names = ["Unknown Artist", "VARIOUS  ARTISTS", "<unknown>", "V.A.", "n/a", "Artiste inconnu", "?", "-", " "] * 2
    grouping = resolve(*({"artist": name, "albumartist": name} for name in names), other_clip_count=0)
    assert grouping.group_indices.tolist() == list(range(18))
    assert grouping.description is None


def test_explicit_group_wins_and_other_clips_fall_back_to_metadata():
    entries = [{"group": "one", "artist": "A"}, {"group": "two", "artist": "A"}, {"artist": "B"}, {"albumartist": "b"}]
    assert get_group_indices(*entries) == [0, 1, 2, 2]
    assert get_group_indices(*entries, use_metadata=False) == [0, 1, 2, 3]
    assert (
        resolve(*entries).description == "the given groups, and the artist tags of 2 other clips (none for 100 clips)"
    )


def test_clip_without_a_group_joins_the_explicit_group_of_its_artist():
    assert get_group_indices({"group": "17", "artist": "A"}, {"artist": "a"}, {"group": "B"}, {"artist": "b"}) == [
        0,
        0,
        1,
        1,
    ]


@pytest.mark.parametrize(
    "credit", ["A & Guest", "A with Guest", "A, Guest", "A / Guest", "A vs. Guest", "Guest feat. A", ["Guest", "A"]]
)
def test_collaboration_joins_its_artist(credit):
    assert get_group_indices({"artist": "A"}, {"artist": credit}, {"artist": "B"}) == [0, 0, 1]


def test_album_artist_joins_track_artists():
    entries = [{"artist": "A", "albumartist": "Z"}, {"artist": "B", "albumartist": "Z"}, {"artist": "A"}]
    assert get_group_indices(*entries) == [0, 0, 0]


def test_first_names_and_orchestras_join_nobody():
    names = ["Smith, Ann", "Jones, Ann", "Smith, Bob", "C & His Orchestra", "D & His Orchestra"]
    assert get_group_indices(*({"artist": name} for name in names)) == list(range(5))


def test_collaborations_do_not_chain_the_collection():
    names = [name for index in range(50) for name in [f"Artist{index}"] * 3 + [f"Artist{index} & Artist{index + 1}"]]
    group_indices = resolve(*({"artist": name} for name in names), other_clip_count=0).group_indices
    assert 4 < np.bincount(group_indices).max() <= 20
    assert not np.ptp(group_indices.reshape(50, 4), axis=1).any()


def test_names_and_recordings_connect_transitively():
    grouping = resolve({}, {"group": "a"}, {"group": "a"}, {"group": "b"}, {}, pairs=[[1, 3]], other_clip_count=0)
    assert grouping.group_indices.tolist() == [0, 1, 1, 1, 2]
    assert grouping.names == ["#1", "a", "a", "a", "#3"]
    assert grouping.artists == [None, "a", "a", "b", None]
