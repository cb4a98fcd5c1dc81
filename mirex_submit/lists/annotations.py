"""Validates and normalizes the annotations of a list: labels, tags and numeric targets."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from mirex_submit.datatypes.clips import Clip, TargetType
from mirex_submit.errors import UsageError, format_count, format_truncated_list, log_warning
from mirex_submit.lists.delimited import SPREADSHEET_ERROR
from mirex_submit.lists.name_matching import normalize_nfc
from mirex_submit.lists.number_parser import is_number, parse_number
from mirex_submit.lists.tag_cells import is_dict, is_string_collection

MAX_INTEGER_CLASS_COUNT = 99
MAX_FRACTIONAL_CLASS_COUNT = 19

# In the names of keys, chords and scale degrees, case distinguishes major from minor.
_CASE_SENSITIVE_LABEL = re.compile(r"[a-h][#b♯♭]?m?\d*|[iv]{1,3}\d*", re.IGNORECASE)
# "hip hop", "hip-hop", "hiphop.", "Cluster 1", "R & B". A hyphen before a digit may be a minus sign.
_OPTIONAL_PUNCTUATION = re.compile(r"(?<=[^\W\d])([ _-](?=[^\W\d])|[ _](?=\d)|\.$)| (?=&)|(?<=&) ")
_MISSING_VALUE_MARKERS = {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?"}


def normalize_label(label: str) -> str:
    return " ".join(normalize_nfc(label).split())


def to_comparison_key(name: str) -> str:
    """Return a key that is equal for names that differ only in case, spaces, hyphens or underscores."""
    return _OPTIONAL_PUNCTUATION.sub("", unicodedata.normalize("NFKC", name).casefold())


def is_missing_value(cell: str) -> bool:
    """Return whether the cell of a numeric column is empty or marks a missing value."""
    return not cell or cell in _MISSING_VALUE_MARKERS or cell in ("#N/A", "<NA>")


def validate_labels(clips: Sequence[Clip]) -> None:
    """Reject multiclass labels that are several labels, missing-value markers or continuous values."""
    counts = Counter(clip.label for clip in clips if clip.label)
    for label in filter(is_string_collection, counts):
        raise make_collection_label_error(next(clip for clip in clips if clip.label == label), label)
    for label in find_compound_labels(counts):
        raise UsageError(
            f"{_find_location(clips, label)}: '{label}' is several labels. Keep one per clip, or specify "
            "--target-type multilabel with --tag-separator."
        )
    _reject_missing_value_markers(clips, counts)
    if all(map(is_number, counts)):
        are_integers = all(parse_number(label).is_integer() for label in counts)
        if len(counts) > (MAX_INTEGER_CLASS_COUNT if are_integers else MAX_FRACTIONAL_CLASS_COUNT):
            raise UsageError(
                f"{clips[0].source_location}: the labels are {len(counts):,} distinct numbers "
                f"({format_truncated_list(list(counts), max_count=3)}). Specify --target-type regression or, if they "
                "are classes, prefix each with a letter."
            )


def make_collection_label_error(clip: Clip, annotation: object) -> UsageError:
    return UsageError(
        f"{clip.source_location}: the label of '{clip.raw_path}' is the collection {annotation!s:.80}. Keep one "
        "label, or specify --target-type multilabel or regression (target_type= in Python)."
    )


def validate_tags(clips: Sequence[Clip], *, has_separator: bool) -> None:
    """Reject tags that are missing-value markers or, if no separator was specified, several tags."""
    counts = Counter(tag for clip in clips for tag, value in (clip.values or {}).items() if value)
    if not counts:
        raise UsageError(f"{clips[0].source_location}: no clip has a tag. Check the list, or --columns target=NAME.")
    for tag in filter(is_dict, counts):
        raise UsageError(f"{_find_location(clips, tag)}: {tag:.80} is a dict. Make one 0/1 column of each key.")
    # If no clip has two tags, commas probably separate them too.
    separators = "[,;|]" if all(len(clip.values or ()) < 2 for clip in clips) else "[;|]"
    if not has_separator and (compound_tags := _find_labels_with_shared_parts(counts, separators)):
        tag = compound_tags[0]
        raise UsageError(
            f"{_find_location(clips, tag)}: '{tag}' is several tags. Specify their separator, as in "
            f"--tag-separator '{re.findall(separators, tag)[0]}'."
        )
    _reject_missing_value_markers(clips, counts)


def find_compound_labels(counts: Counter[str]) -> list[str]:
    """Return the labels that join several others. "Bach, J. S." is one label, even beside "Bach" if both are common."""
    rare_labels = _find_rare_labels(counts)
    folded_labels = {label.casefold() for label in counts}
    compound_labels = set(_find_labels_with_shared_parts(counts, "[;|]"))
    for label in counts:
        parts = _split_label(label, "[,;|]")
        min_known_part_count = 1 if label in rare_labels else 2
        if len(parts) > 1 and len(parts & folded_labels) >= min_known_part_count:
            compound_labels.add(label)
    return [label for label in counts if label in compound_labels]


def _find_labels_with_shared_parts(counts: Counter[str], separators: str) -> list[str]:
    parts = {label: _split_label(label, separators) for label in counts}
    part_counts = Counter(part for label in set(map(str.casefold, counts)) for part in _split_label(label, separators))
    return [label for label in counts if len(parts[label]) > 1 and any(part_counts[part] > 1 for part in parts[label])]


def _split_label(label: str, separators: str) -> set[str]:
    return {part.strip("[]'\" ") for part in re.split(separators, label.casefold())}


def _reject_missing_value_markers(clips: Sequence[Clip], counts: Counter[str]) -> None:
    """Reject spreadsheet errors, and "NA" and the like unless it is about as common as the other labels."""
    rare_markers = _find_rare_labels(counts) & _MISSING_VALUE_MARKERS
    for label in counts:
        if label in rare_markers or label in ("<NA>", '"') or SPREADSHEET_ERROR.fullmatch(label):
            raise UsageError(
                f"{_find_location(clips, label)}: '{label}' marks a missing value. Replace it with a label, or remove "
                "the line."
            )


def _find_rare_labels(counts: Counter[str]) -> set[str]:
    """Return the labels whose count is under half of the median count, weighted by clips."""
    sorted_counts, total = sorted(counts.values()), counts.total()
    cumulative_counts = zip(sorted_counts, accumulate(sorted_counts), strict=True)
    median_count = next((count for count, cumulative in cumulative_counts if 2 * cumulative > total), 0)
    return {label for label, count in counts.items() if 2 * count < median_count}


def _find_location(clips: Sequence[Clip], label: str) -> str:
    return next(clip.source_location for clip in clips if label == clip.label or label in (clip.values or ()))


def merge_label_variants(clips: Sequence[Clip], target_type: TargetType = "multiclass") -> list[Clip]:
    """Return the clips with each rare spelling of a label or tag replaced by the common one."""
    if target_type == "regression":
        return list(clips)
    if target_type == "multiclass":
        replacements = _find_replacements(Counter(clip.label for clip in clips if clip.label))
        return [clip._replace(label=replacements[clip.label]) if clip.label in replacements else clip for clip in clips]
    replacements = _find_replacements(Counter(tag for clip in clips for tag in clip.values or ()))
    return [_replace_tags(clip, replacements) for clip in clips] if replacements else list(clips)


def _replace_tags(clip: Clip, replacements: dict[str, str]) -> Clip:
    if clip.values is None:
        return clip
    values: dict[str, float] = {}
    for tag, value in clip.values.items():
        canonical_tag = replacements.get(tag, tag)
        values[canonical_tag] = max(value, values.get(canonical_tag, value))
    return clip._replace(values=values)


def _find_replacements(raw_counts: Counter[str]) -> dict[str, str]:
    """Return the canonical name of each label whose name changes."""
    counts: Counter[str] = Counter()
    for label, count in raw_counts.items():
        counts[normalize_label(label)] += count
    variants_by_key = defaultdict(list)
    for label, _ in counts.most_common():
        variants_by_key[to_comparison_key(label)].append(label)
    canonical_names = {label: label for label in counts}
    for common_label, *variants in variants_by_key.values():
        if _CASE_SENSITIVE_LABEL.fullmatch(common_label):
            continue
        for variant in variants:
            pair = (
                f"'{variant}' ({format_count(counts[variant], 'line')}) and '{common_label}' ({counts[common_label]})"
            )
            if 2 * counts[variant] <= counts[common_label]:
                canonical_names[variant] = common_label
                log_warning(f"merged the labels {pair} into '{common_label}'.")
            else:
                log_warning(f"the labels {pair} are both common, and were not merged. If they are one, edit the list.")
    return {label: name for label in raw_counts if (name := canonical_names[normalize_label(label)]) != label}


def drop_incomplete_targets(clips: Sequence[Clip]) -> list[Clip]:
    """Return the regression clips that have every target, with the targets in one order. Warn about the others."""
    most_complete_clip = max(clips, key=lambda clip: len(clip.values or ()))  # its targets are in column order
    names = list(dict.fromkeys(name for clip in (most_complete_clip, *clips) for name in clip.values or ()))
    complete_clips, incomplete_locations = [], []
    for clip in clips:
        if clip.values and len(clip.values) == len(names):
            complete_clips.append(clip._replace(values={name: clip.values[name] for name in names}))
        else:
            incomplete_locations.append(clip.source_location)
    if not complete_clips:
        raise UsageError(
            f"{clips[0].source_location}: no clip has a value for every target ({format_truncated_list(names)}). "
            "Select the targets with --columns target=NAME."
        )
    if incomplete_locations:
        log_warning(
            f"left out {format_count(len(incomplete_locations), 'clip')} with an empty target: "
            f"{format_truncated_list(incomplete_locations)}."
        )
    return complete_clips


def deduplicate_clips(clips: Sequence[Clip], target_type: TargetType) -> list[Clip]:
    """Return one clip per path, in order of first occurrence. Its lines must agree; their tags are combined."""
    if len({clip.path for clip in clips}) == len(clips):
        return list(clips)
    lines_by_path = defaultdict(list)
    for clip in clips:
        lines_by_path[clip.path].append(clip)
    repeated_locations = [line.source_location for lines in lines_by_path.values() for line in lines[1:]]
    unique_clips = [lines[0] if len(lines) == 1 else _merge_lines(lines) for lines in lines_by_path.values()]
    if repeated_locations and target_type != "multilabel":
        log_warning(f"a clip that is listed again counts once: {format_truncated_list(repeated_locations)}.")
    return unique_clips


def _merge_lines(lines: Sequence[Clip]) -> Clip:
    label_hint = " For several tags per clip, specify --target-type multilabel."
    label = _get_common_value([(line, line.label) for line in lines], "label", label_hint)
    subset = _get_common_value([(line, line.subset) for line in lines], "split")
    values_by_name = defaultdict(list)
    for line in lines:
        for name, value in (line.values or {}).items():
            values_by_name[name].append((line, value))
    values = {name: _get_common_value(pairs, f"'{name}' value") for name, pairs in values_by_name.items()}
    has_values = any(line.values is not None for line in lines)
    group = next((line.group for line in lines if line.group), None)
    return lines[0]._replace(label=label, group=group, subset=subset, values=values if has_values else None)


def _get_common_value(pairs: Sequence[tuple[Clip, Any]], description: str, hint: str = "") -> Any:
    """Return the value on which the lines agree, ignoring None."""
    (first_line, first_value), *other_pairs = [pair for pair in pairs if pair[1] is not None] or pairs[:1]
    for line, value in other_pairs:
        if value != first_value:
            raise make_conflict_error(description, line, value, first_line, first_value, hint)
    return first_value


def make_conflict_error(
    description: str, line: Clip, value: object, first_line: Clip, first_value: object, hint: str = ""
) -> UsageError:
    return UsageError(
        f"{line.source_location}: '{line.raw_path}' has the {description} '{value}', but '{first_value}' at "
        f"{first_line.source_location}. Keep one per clip.{hint}"
    )
