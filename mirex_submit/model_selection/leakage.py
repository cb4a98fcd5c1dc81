"""What the training and test sets of a user-specified split share. Leaks are reported, and no clip is moved."""

from collections.abc import Sequence

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import Ints
from mirex_submit.datatypes.splits import Split
from mirex_submit.errors import format_count, format_truncated_list
from mirex_submit.model_selection.graph import label_components

# By leak type: the path of each affected test clip, and the training path or the group that it shares.
Leaks = dict[str, dict[str, str]]

_LEAK_DESCRIPTIONS = {
    "same_file": "also in the training list",
    "copy": "from the same recording as a training clip",
    "group": "in the same group as a training clip",
}


def find_split_leaks(
    clips: Sequence[Clip], recording_pairs: Ints, artists: Sequence[str | None], split: Split
) -> Leaks:
    """Return the test clips that share a file, a recording or an artist with a training or validation clip.

    `artists` is `Grouping.artists`. A clip is listed under the first leak type that applies.
    """
    recordings = label_components(recording_pairs, len(clips)).tolist()
    fitted_indices = [*split.train_indices.tolist(), *split.validation_indices.tolist()]
    fitted_paths = {clips[index].path for index in fitted_indices}
    fitted_artists = {artists[index] for index in fitted_indices}
    recording_paths = {recordings[index]: clips[index].path for index in reversed(fitted_indices)}
    leaks: Leaks = {leak_type: {} for leak_type in _LEAK_DESCRIPTIONS}
    for index in split.test_indices.tolist():
        path, artist = clips[index].path, artists[index]
        if path in fitted_paths:
            leaks["same_file"][path] = path
        elif recordings[index] in recording_paths:
            leaks["copy"][path] = recording_paths[recordings[index]]
        elif artist and artist in fitted_artists:
            leaks["group"][path] = artist
    return leaks


def format_leak_warnings(split_leaks: Sequence[Leaks]) -> list[str]:
    messages = []
    for split_number, leaks in enumerate(split_leaks, 1):
        for leak_type, shared_values in leaks.items():
            if examples := [path if value == path else f"{path} ({value})" for path, value in shared_values.items()]:
                messages.append(
                    f"split {split_number} leaks: {format_count(len(examples), 'test clip')} "
                    f"{_LEAK_DESCRIPTIONS[leak_type]}: {format_truncated_list(examples, max_count=3)}."
                )
    return [*messages, "leaks inflate the metrics. results.json lists all of them."] if messages else []
