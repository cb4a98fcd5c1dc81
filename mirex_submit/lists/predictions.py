"""Reads the prediction files of any system, for `score`."""

from mirex_submit.datatypes.clips import Clip
from mirex_submit.errors import UsageError
from mirex_submit.lists.annotations import deduplicate_clips, merge_label_variants
from mirex_submit.lists.options import ListOptions
from mirex_submit.lists.sources import SingleSource, read_entries


def read_predictions(source: SingleSource, options: ListOptions) -> list[Clip]:
    """Return one clip per path that has a prediction, by `options.target_type`.

    multiclass: `label`; from a --probabilities file, also `values` by class
    multilabel: `values` by tag: 1 for a listed pair, and otherwise the number as written
    regression: `values` by column name, including any NAME_low and NAME_high; an empty cell has no key
    """
    # `label_from` and the other column roles describe the ground truth.
    prediction_columns = [f"prediction={name}" for name in options.parse_columns().get("prediction", ())]
    options = options._replace(label_from=None, columns=prediction_columns, requires_files=False)
    entries = read_entries(source, options, "predictions")
    if not any(entry.label or entry.values for entry in entries):
        raise UsageError(
            f"{entries[0].source_location}: no prediction after '{entries[0].raw_path}', nor on any other line. "
            "Specify a prediction file."
        )
    clips = deduplicate_clips(merge_label_variants(entries, options.target_type), options.target_type)
    if options.target_type == "multilabel":
        return clips
    return [clip for clip in clips if (clip.label if options.target_type == "multiclass" else clip.values)]
