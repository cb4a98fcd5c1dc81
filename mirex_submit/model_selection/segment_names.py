"""The recordings that file names and titles suggest. They are hypotheses, which the audio must confirm."""

import os
import re
from collections.abc import Iterator, Sequence

from mirex_submit.model_selection.artists import to_comparison_key

_NUMBER = re.compile(r"\d+")
_MAX_NUMBER_COUNT = 4  # in a segmenter's suffix, as in "song_12.5_15.5"
_LAST_WORD = re.compile(r"[\W_]+[^\W_]+\W*$")
_HASH = re.compile(r"(?=.*[a-f])[0-9a-f]{8,}")
# As in "07", "Track 07", "1-07" or "Artist - Album - 07".
_TRACK_NUMBER = re.compile(r"((.*\W|.*_|audio)?(track|piste|titel|pista)\W?_?\d+|(.* - )?(\d-)?\d\d?)", re.IGNORECASE)


def generate_name_keys(paths: Sequence[str], titles: Sequence[str]) -> Iterator[list[str | None]]:
    """Yield, for each naming pattern, a key per clip that the segments of one recording would share, or None."""
    directories, stems = zip(*(os.path.split(os.path.splitext(path)[0]) for path in paths), strict=True)
    number_starts = [[match.start() for match in _NUMBER.finditer(stem)] for stem in stems]
    # Tracks are numbered from 1, so a directory with a clip 0 holds segments.
    zero_based = {directory for directory, stem in zip(directories, stems, strict=True) if not stem.strip("0")}
    stem_keys: list[list[str | None]] = [
        [
            stem[: starts[-count]] if len(starts) >= count else None
            for stem, starts in zip(stems, number_starts, strict=True)
        ]
        for count in range(1, _MAX_NUMBER_COUNT + 1)
    ]
    stem_keys.append([_LAST_WORD.sub("", stem) for stem in stems])  # "song_a", "song-chorus", and "song" itself
    stem_keys.append([_NUMBER.sub("", stem, count=1) for stem in stems])  # "003_song"
    stem_keys.append([_LAST_WORD.sub("", _NUMBER.sub("", stem, count=1)) for stem in stems])  # "Q1_song_0"
    is_whole_name = [
        _HASH.fullmatch(stem) or (directory not in zero_based and _TRACK_NUMBER.fullmatch(stem))
        for directory, stem in zip(directories, stems, strict=True)
    ]
    for keys in stem_keys:
        keys = [None if is_whole else key for key, is_whole in zip(keys, is_whole_name, strict=True)]
        yield [None if key is None else f"{directory}/{key}" for directory, key in zip(directories, keys, strict=True)]
        yield keys  # the segments may be in a directory per class or per subset
    yield list(stems)  # "part1/song", "part2/song"
    yield [to_comparison_key(title) if title else None for title in titles]
