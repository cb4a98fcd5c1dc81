"""Reads any source of clips as a validated list."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from mirex_submit.datatypes.clips import Clip
from mirex_submit.errors import UsageError, format_count, format_truncated_list, log_warning
from mirex_submit.lists import annotations
from mirex_submit.lists.columns import SUBSET_BY_NAME
from mirex_submit.lists.media_types import detect_media_type
from mirex_submit.lists.metadata_labels import annotate_from_metadata
from mirex_submit.lists.options import ListOptions
from mirex_submit.lists.paths import require_existing_files
from mirex_submit.lists.python_values import is_pandas_object
from mirex_submit.lists.sources import SingleSource, read_entries, set_directory_label
from mirex_submit.paths import resolve_path

_LIST_EXTENSIONS = (".txt", ".csv", ".tsv", ".m3u", ".m3u8")


@dataclass(frozen=True)
class CombinedLists:
    """Several lists as one source. A clip that is in several has the annotation of the last."""

    sources: Sequence[SingleSource]


Source = SingleSource | CombinedLists
LabelMode = Literal["required", "ignored", "optional"]


def read_clips(source: Source, options: ListOptions, *, labels: LabelMode) -> list[Clip]:
    """Return the clips in list order. A missing file is not an error here.

    With `labels="ignored"`, every line gives a clip. Otherwise each clip occurs once, with its annotation.
    """
    field_name = options.parse_metadata_field()
    if options.tag_separator is not None and (not options.tag_separator or options.target_type != "multilabel"):
        raise UsageError("--tag-separator must not be empty, and requires --target-type multilabel.")
    sources = get_sources(source)
    if labels == "ignored":
        return [clip for single_source in sources for clip in read_entries(single_source, options, "paths")]
    if len(sources) == 1:
        clips = _read_annotated_clips(sources[0], options, labels, is_combined=False)
    else:
        clips = _read_combined_clips(sources, options, labels)
    if labels == "optional":
        return clips
    if field_name:
        clips = _drop_untagged_clips(clips, field_name, options)
    if options.target_type == "regression":
        return annotations.drop_incomplete_targets(clips)
    if options.target_type == "multilabel":
        annotations.validate_tags(clips, has_separator=options.tag_separator is not None)
    else:
        annotations.validate_labels(clips)
    return clips


def get_sources(source: Source) -> Sequence[SingleSource]:
    """Return the lists that `source` combines, or `source` alone."""
    if isinstance(source, CombinedLists):
        return source.sources
    if isinstance(source, list | tuple) and source and all(map(_is_list, source)):
        return source
    return [source]


def _is_list(item: object) -> bool:
    if isinstance(item, str | os.PathLike):
        return os.fspath(item).lower().endswith(_LIST_EXTENSIONS) or (item != "" and _is_directory(item))
    return isinstance(item, Mapping) or is_pandas_object(item, "DataFrame")


def _is_directory(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and "\0" not in str(source) and os.path.isdir(resolve_path(source))


def _has_annotation(clip: Clip) -> bool:
    return clip.label is not None or clip.values is not None


def _read_combined_clips(sources: Sequence[SingleSource], options: ListOptions, labels: LabelMode) -> list[Clip]:
    clips_by_path: dict[str, Clip] = {}
    for source in sources:
        clips = _read_annotated_clips(source, options, labels, is_combined=True)
        if options.target_type == "regression":
            options = _select_same_targets(options, max((clip.values or {} for clip in clips), key=len))
        for clip in clips:
            clips_by_path[clip.path] = _override_clip(clips_by_path.get(clip.path), clip)
    return annotations.merge_label_variants(list(clips_by_path.values()), options.target_type)


def _read_annotated_clips(
    source: SingleSource, options: ListOptions, labels: LabelMode, *, is_combined: bool
) -> list[Clip]:
    # Among several lists, one that has annotations keeps them: that is how a review file corrects a library.
    reads_annotations = not options.label_from or (is_combined and not _is_directory(source))
    clips = read_entries(source, options, "annotations" if reads_annotations else "training")
    has_annotations = any(map(_has_annotation, clips))
    field_name = None if has_annotations else options.parse_metadata_field()
    uses_parent_directory = options.label_from == "folder" and not has_annotations
    if field_name:
        clips = annotate_from_metadata(clips, field_name, options)
    elif uses_parent_directory:
        clips = [set_directory_label(clip, os.path.basename(os.path.dirname(clip.path)), options) for clip in clips]
    if labels == "required" and not field_name:
        _require_annotations(clips, source, options)
        if uses_parent_directory or _is_directory(source):
            _reject_subset_labels(clips, options)
    if not is_combined:  # the variants of combined lists are counted over all of them
        clips = annotations.merge_label_variants(clips, options.target_type)
    return annotations.deduplicate_clips(clips, options.target_type)


def _select_same_targets(options: ListOptions, values: Mapping[str, float]) -> ListOptions:
    """Return options under which the following lists give the same regression targets."""
    column_names = options.parse_columns()
    if "target" not in column_names and "label" not in column_names:
        column_names["target"] = list(values)
    return options._replace(columns=[f"{role}={name}" for role, names in column_names.items() for name in names])


def _override_clip(earlier: Clip | None, clip: Clip) -> Clip:
    if earlier is None:
        return clip
    annotated = clip if _has_annotation(clip) else earlier
    return annotated._replace(group=clip.group or earlier.group, subset=clip.subset or earlier.subset)


def _drop_untagged_clips(clips: Sequence[Clip], field_name: str, options: ListOptions) -> list[Clip]:
    tagged_clips = list(filter(_has_annotation, clips))
    if not tagged_clips:
        require_existing_files(clips, options)
        raise UsageError(
            f"{clips[0].source_location}: no file has a usable '{field_name}' tag, among {len(clips):,}. Check the "
            f"field name in --label-from tag:{field_name}."
        )
    if untagged_paths := [clip.raw_path for clip in clips if not _has_annotation(clip)]:
        log_warning(
            f"left out {len(untagged_paths):,} of {format_count(len(clips), 'file')}, which have no usable "
            f"'{field_name}' tag: {format_truncated_list(untagged_paths, max_count=3)}."
        )
    return tagged_clips


def _require_annotations(clips: Sequence[Clip], source: SingleSource, options: ListOptions) -> None:
    unlabeled_clips = [clip for clip in clips if not _has_annotation(clip)]
    if not unlabeled_clips:
        return
    raw_path, location = unlabeled_clips[0].raw_path, unlabeled_clips[0].source_location
    noun = {"multiclass": "label", "multilabel": "tag", "regression": "target value"}[options.target_type]
    if not isinstance(source, str | os.PathLike):
        raise UsageError(f"{location}: no {noun} for '{raw_path}'. Pass each clip together with its {noun}.")
    if _is_directory(source):
        remedy = f"Move it to a subdirectory of {location} that is named for its {noun}"
        if options.target_type == "regression":
            remedy = "Specify a table with a path column and one column per target"
        raise UsageError(f"'{raw_path}' has no {noun}. {remedy}, or use --label-from tag:NAME.")
    if detect_media_type(resolve_path(source)):
        raise UsageError(f"{raw_path} is a music file, but a list is expected. Check the order of the arguments.")
    message = f"{location}: no {noun} after '{raw_path}'. Put a tab between the path and its {noun}."
    if "," in raw_path and not detect_media_type(unlabeled_clips[0].path):
        message += " In a CSV table of ids, select their column with --columns path=NAME."
    elif len(unlabeled_clips) == len(clips):
        message += " No line has one: check the order of the arguments, or use --label-from folder or tag:NAME."
    elif len(unlabeled_clips) > 1:
        message += f" Also at {format_truncated_list([clip.source_location for clip in unlabeled_clips[1:]])}."
    raise UsageError(message)


def _reject_subset_labels(clips: Sequence[Clip], options: ListOptions) -> None:
    """Reject directories named train and test as labels."""
    labels = sorted({label for clip in clips for label in clip.values or [str(clip.label)]})
    subset_labels = [label for label in labels if label.casefold() in SUBSET_BY_NAME]
    if len(subset_labels) < min(2, len(labels)):
        return
    remedy = "Specify the training directory alone, or pass the directories to evaluate's --split."
    if not options.label_from:
        remedy += " To pool them, --label-from folder labels each clip by its own directory."
    raise UsageError(
        f"{clips[0].source_location}: the directories {format_truncated_list(list(map(repr, subset_labels)))} name the "
        f"subsets of a split, not labels. {remedy}"
    )
