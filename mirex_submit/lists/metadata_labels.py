"""Annotates clips from a metadata field of their files, for --label-from tag:NAME."""

from collections import Counter
from collections.abc import Sequence

from mirex_submit.datatypes.clips import Clip
from mirex_submit.errors import ClipError, UsageError, format_count, format_truncated_list, log_warning
from mirex_submit.lists.annotations import find_compound_labels
from mirex_submit.lists.number_parser import is_number, parse_number
from mirex_submit.lists.options import ListOptions
from mirex_submit.lists.tag_cells import split_tags


def annotate_from_metadata(clips: Sequence[Clip], field_name: str, options: ListOptions) -> list[Clip]:
    """Return the clips with the field as their annotation. A clip whose field is missing or unusable has none."""
    field_values = [_read_field_values(clip, field_name, options) for clip in clips]
    if options.target_type == "multilabel":
        return [
            clip._replace(values=dict.fromkeys(values, 1.0) or None)
            for clip, values in zip(clips, field_values, strict=True)
        ]
    compound_labels = set(find_compound_labels(Counter(values[0] for values in field_values if len(values) == 1)))
    annotated_clips, rejected_paths = [], []
    for clip, values in zip(clips, field_values, strict=True):
        if len(values) == 1 and options.target_type == "multiclass" and values[0] not in compound_labels:
            clip = clip._replace(label=values[0])
        elif len(values) == 1 and options.target_type == "regression" and is_number(values[0]):
            clip = clip._replace(values={field_name: parse_number(values[0])})
        elif values:
            rejected_paths.append(f"{clip.raw_path} ('{'; '.join(values)}')")
        annotated_clips.append(clip)
    if rejected_paths:
        is_multiclass = options.target_type == "multiclass"
        log_warning(
            f"ignored the '{field_name}' tag of {format_count(len(rejected_paths), 'file')} where it is not one "
            f"{'label' if is_multiclass else 'number'}: {format_truncated_list(rejected_paths, max_count=3)}."
            f"{' To train on several, specify --target-type multilabel.' if is_multiclass else ''}"
        )
    return annotated_clips


def _read_field_values(clip: Clip, field_name: str, options: ListOptions) -> list[str]:
    if options.read_metadata_field is None or clip.waveform:
        raise UsageError(f"--label-from tag:{field_name} applies only to audio files.")
    try:
        cells = options.read_metadata_field(clip.path, field_name)
    except ClipError:  # an unreadable file is counted with the untagged ones
        return []
    return list(dict.fromkeys(value for cell in cells for value in split_tags(cell, options.tag_separator)))
