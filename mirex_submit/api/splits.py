"""The clips and user-specified splits of an evaluation."""

from collections.abc import Sequence

from mirex_submit.api.inputs import SplitClips, merge_annotated_clips, read_list, reject_shared_clips
from mirex_submit.api.options import Options
from mirex_submit.datatypes.clips import Clip
from mirex_submit.errors import UsageError, format_count, format_truncated_list
from mirex_submit.lists.clips import Source
from mirex_submit.pipeline.requests import ListSplit


def read_split_lists(
    pairs: Sequence[tuple[Source, Source]], validations: Sequence[Source], options: Options
) -> list[SplitClips]:
    if validations and len(validations) != len(pairs):
        raise UsageError(
            f"--validation has {format_count(len(validations), 'list')} for {format_count(len(pairs), 'split')}. "
            "Give one per --split, in the same order."
        )
    return [
        (
            read_list(training, options, labels="required"),
            read_list(test, options, labels="required"),
            read_list(validations[index], options, labels="required") if validations else [],
        )
        for index, (training, test) in enumerate(pairs)
    ]


def index_splits(splits: Sequence[SplitClips], options: Options) -> tuple[list[Clip], list[ListSplit]]:
    """Return every clip once, in the order of the splits, and each split as indices into those clips."""
    listed_clips = [clip for split in splits for subset in split for clip in subset]
    clips_by_path: dict[str, Clip] = {}
    for clip in merge_annotated_clips(listed_clips, options.target_type):
        first = clips_by_path.setdefault(clip.path, clip)
        if _get_annotation(first) != _get_annotation(clip):
            raise UsageError(
                f"{clip.source_location}: '{clip.raw_path}' is annotated differently at {first.source_location}. "
                "Give it the same annotation in every list."
            )
    clips, indices = list(clips_by_path.values()), {path: index for index, path in enumerate(clips_by_path)}
    list_splits = [ListSplit(*([indices[clip.path] for clip in subset] for subset in split)) for split in splits]
    for number, (split, (training, _, validation)) in enumerate(zip(list_splits, splits, strict=True), 1):
        reject_shared_clips(training, validation)
        train_labels, test_labels = (
            {name for index in subset for name in _get_annotation(clips[index])} for subset in split[:2]
        )
        if options.target_type != "regression" and not train_labels & test_labels:
            raise UsageError(
                f"split {number} trains on the labels {format_truncated_list(sorted(train_labels))}, and tests "
                f"{format_truncated_list(sorted(test_labels))}. Use the same spelling in both lists."
            )
    return clips, list_splits


def _get_annotation(clip: Clip) -> dict[str, float]:
    return {clip.label: 1} if clip.label else {name: value for name, value in (clip.values or {}).items() if value}
