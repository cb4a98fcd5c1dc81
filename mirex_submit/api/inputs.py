"""Reads and validates the lists of a call, before any extraction."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from mirex_submit.api.options import Options
from mirex_submit.datatypes.clips import MEDIA_TYPE_NAMES, Clip, MediaType, TargetType
from mirex_submit.errors import UsageError, format_count, format_truncated_list, log_warning
from mirex_submit.lists.annotations import merge_label_variants
from mirex_submit.lists.clips import LabelMode, Source, get_sources, read_clips
from mirex_submit.lists.groups import assign_groups
from mirex_submit.lists.media_types import detect_media_type
from mirex_submit.lists.options import ListOptions
from mirex_submit.lists.paths import require_existing_files
from mirex_submit.paths import resolve_path

SplitClips = tuple[list[Clip], list[Clip], list[Clip]]  # training, test, validation


def build_list_options(options: Options, *, requires_files: bool = True) -> ListOptions:
    def is_cached(path: str) -> bool:
        from mirex_submit.storage.digest_index import DigestIndex

        return bool(options.scratch and DigestIndex(options.scratch).read_state(path))

    def read_field(path: str, name: str) -> list[str]:
        from mirex_submit.audio.io.metadata import read_metadata_field

        return read_metadata_field(path, name)

    return ListOptions(
        root=options.root,
        label_from=options.label_from,
        columns=options.columns,
        is_cached=is_cached,
        target_type=options.target_type,
        tag_separator=options.tag_separator,
        read_metadata_field=read_field,
        requires_files=requires_files and options.requires_files,
    )


def read_list(source: Source, options: Options, *, labels: LabelMode) -> list[Clip]:
    clips = read_clips(source, build_list_options(options), labels=labels)
    directories = {os.path.dirname(clip.path) for clip in clips}
    prefix = f"{options.scratch}/"
    is_under_source = isinstance(source, str | os.PathLike) and prefix.startswith(f"{resolve_path(source)}/")
    if options.scratch in directories or (is_under_source and any(path.startswith(prefix) for path in directories)):
        raise UsageError(f"the scratch directory {options.scratch} contains listed clips. Choose another directory.")
    return clips


def require_files(clips: Sequence[Clip], options: Options) -> None:
    if options.requires_files:
        require_existing_files(clips, build_list_options(options))


def reject_unused_columns(sources: Iterable[object], options: Options) -> None:
    """Raise UsageError for --columns if no input is a table."""

    def is_table(source: object) -> bool:
        if isinstance(source, str | os.PathLike):
            path = resolve_path(source)
            return not (os.path.isdir(path) or detect_media_type(path))
        return hasattr(source, "columns")

    inputs: tuple[Any, ...] = (*sources, *options.input_sources["groups"], *options.features)
    if options.columns and not any(is_table(item) for source in inputs for item in get_sources(source)):
        raise UsageError(f"--columns {','.join(options.columns)} applies only to a table, and no input is one.")


def read_training_clips(
    training: Source, validation: Source | None, options: Options, *, test_clips: Sequence[Clip] = ()
) -> list[Clip]:
    """Return the training clips, then the validation clips, with their groups."""
    clips = read_list(training, options, labels="required")
    if validation is not None:
        if any(clip.subset == "validation" for clip in clips):
            raise UsageError("the list's split column already has validation clips. Remove --validation.")
        clips += [clip._replace(subset="validation") for clip in read_list(validation, options, labels="required")]
    # One value per clip in `groups` follows the order of the lists, so groups are assigned before any reordering.
    clips = assign_groups(clips, options.groups, build_list_options(options), other_clips=test_clips)
    training_clips, excluded_clips, validation_clips = partition_by_subset(clips)
    if not training_clips:
        raise UsageError("the list's split column has no train rows. Add some, or remove the column.")
    if excluded_clips:
        log_warning(f"left out {format_count(len(excluded_clips), 'clip')} that the split column marks as test.")
    reject_shared_clips(training_clips, validation_clips)
    require_two_classes(training_clips, options.target_type)
    return merge_annotated_clips([*training_clips, *validation_clips], options.target_type)


def partition_by_subset(clips: Sequence[Clip]) -> SplitClips:
    """Return the split that a split column defines. The clips of a list without that column are training clips."""
    training, test, validation = (
        [clip for clip in clips if (clip.subset or "train") == subset] for subset in ("train", "test", "validation")
    )
    return training, test, validation


def merge_annotated_clips(clips: Sequence[Clip], target_type: TargetType) -> list[Clip]:
    """Return the clips of several lists with one spelling per label. Regression targets must be the same in all."""
    expected = clips[0].values or {}
    if target_type == "regression":
        for clip in clips:
            if (clip.values or {}).keys() != expected.keys():
                raise UsageError(
                    f"{clip.source_location} has the targets {format_truncated_list(list(clip.values or {}))}, but "
                    f"{clips[0].source_location} has {format_truncated_list(list(expected))}. Use the same columns."
                )
    return merge_label_variants(clips, target_type)


def reject_shared_clips(training_clips: Sequence[Clip], validation_clips: Sequence[Clip]) -> None:
    training_paths = {clip.path for clip in training_clips}
    if shared_paths := [clip.raw_path for clip in validation_clips if clip.path in training_paths]:
        raise UsageError(
            f"--validation: the training list also has {format_truncated_list(shared_paths)}. "
            "Keep each clip in one list."
        )


def require_two_classes(clips: Sequence[Clip], target_type: TargetType) -> None:
    if target_type == "multiclass" and len({clip.label for clip in clips}) < 2:
        raise UsageError(
            f"{clips[0].source_location}: every clip has the label '{clips[0].label}'. Training needs at least two "
            "labels."
        )


def detect_clips_media_type(clips: Sequence[Clip], *, default: MediaType = "audio") -> MediaType:
    """Return whether the clips are audio or MIDI, or `default` if no file or name shows it."""
    examples: dict[MediaType, Clip] = {}
    for clip in clips:
        if media_type := "audio" if clip.waveform is not None else detect_media_type(clip.path):
            examples.setdefault(media_type, clip)
    if len(examples) > 1:
        details = ", but ".join(
            f"'{clip.raw_path}' ({clip.source_location}) is {MEDIA_TYPE_NAMES[media_type]}"
            for media_type, clip in examples.items()
        )
        raise UsageError(f"audio and MIDI files are mixed: {details}. Run each media type separately.")
    return next(iter(examples), default)
