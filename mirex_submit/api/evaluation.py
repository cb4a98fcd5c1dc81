"""`evaluate`. docs/commands.md describes the keywords, which are the command's options."""

import os
from collections.abc import Mapping, Sequence, Sized
from itertools import chain
from numbers import Real
from typing import TYPE_CHECKING, Any

from mirex_submit.api.hierarchy import resolve_hierarchy
from mirex_submit.api.inputs import (
    build_list_options,
    detect_clips_media_type,
    partition_by_subset,
    read_list,
    reject_unused_columns,
    require_files,
    require_two_classes,
)
from mirex_submit.api.options import (
    Groups,
    OneOrMany,
    Options,
    Systems,
    Table,
    convert_numpy_value,
    is_integer,
    parse_options,
    reject_unknown_options,
    to_tuple,
    validate_value,
)
from mirex_submit.api.output_validation import validate_results_directory
from mirex_submit.api.provenance import iterate_input_paths
from mirex_submit.api.requests import build_feature_request, build_training_request
from mirex_submit.api.run_configs import build_run_configs
from mirex_submit.api.splits import index_splits, read_split_lists
from mirex_submit.datatypes.clips import Clip, TargetType
from mirex_submit.errors import UsageError
from mirex_submit.evaluation.report.files import OUTPUT_FILE_NAMES
from mirex_submit.lists.clips import Source
from mirex_submit.lists.groups import assign_groups
from mirex_submit.parallel.runtime import open_runtime
from mirex_submit.paths import StrPath
from mirex_submit.pipeline.requests import (
    GROUPS_LIST_NAME,
    EncoderSpec,
    EvaluationRequest,
    ListSplit,
    RunConfig,
    get_fold_list_name,
    get_prediction_file_names,
)

if TYPE_CHECKING:
    from mirex_submit.evaluation.results import Evaluation
    from mirex_submit.pipeline.model import Model

DEFAULT_FOLD_COUNT = 3
MAX_TOTAL_FOLD_COUNT = 1000  # over all repeats
MAX_FRACTION_COUNT = 20


@reject_unknown_options
def evaluate(
    labels: Source | None = None,
    outdir: StrPath | None = None,
    *,
    split: Sequence[tuple[Source, Source]] = (),
    folds: int | None = None,
    repeats: int = 1,
    hierarchy: StrPath | None = None,
    train_fractions: Sequence[float] = (),
    title: str | None = None,
    system: Systems = None,
    window: OneOrMany[int] = None,
    word_length: int | None = None,
    target_type: TargetType = "multiclass",
    validation: OneOrMany[Source] = None,
    groups: Groups = None,
    root: StrPath | None = None,
    label_from: str | None = None,
    columns: OneOrMany[str] = None,
    tag_separator: str | None = None,
    features: OneOrMany[StrPath | Table] = None,
    use: OneOrMany[str] = None,
    high_level: "OneOrMany[Model | StrPath]" = None,
    embedding: OneOrMany[EncoderSpec] = None,
    trust_remote_code: bool = False,
    excerpt: float | None = None,
    melody_track: str | None = None,
    scratch: StrPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    quiet: bool = False,
) -> "Evaluation":
    """Compare systems by cross-validation on `labels`, or on each (train, test) pair of `split` as it is.

    `folds` is 3 by default, unless `labels` has a split column. `validation` has one list per split. `system` also
    takes scikit-learn estimators, or a mapping from names to them. `outdir` gets the report and the other files.
    """
    options = parse_options(locals())
    split, fold_count = list(split or ()), DEFAULT_FOLD_COUNT if folds is None else folds
    _validate_protocol(labels, split, fold_count, repeats)
    fold_count, repeats, fractions = int(fold_count), int(repeats), _parse_fractions(train_fractions)
    validations = _get_validation_lists(validation, len(split))
    split_lists = [source for pair in split for source in pair]
    lists: dict[str, Sequence[object]] = {
        "labels": [labels],
        "split": split_lists,
        "validation": validations,
        "hierarchy": [hierarchy],
    }
    reject_unused_columns([labels, *split_lists, *validations], options)
    clips, splits, warnings = _read_dataset(
        labels, split, validations, options, is_cv_requested=folds is not None or repeats > 1
    )
    media_type = detect_clips_media_type(clips)
    runs = build_run_configs(media_type, options)
    ancestors, hierarchy_warnings = resolve_hierarchy(clips, hierarchy, options.target_type)
    output_directory = None
    if outdir is not None:
        file_names = _list_output_files(runs, len(splits) or fold_count * repeats)
        output_directory = validate_results_directory(outdir, file_names, chain(*lists.values()), options)
    require_files(clips, options)
    from mirex_submit.pipeline.evaluation import run_evaluation

    protocol = {} if splits else {"folds": fold_count, "repeats": repeats}
    feature_request = build_feature_request(clips, media_type, runs, options)
    dataset_name = get_dataset_name([labels, *split_lists])
    request = EvaluationRequest(
        training=build_training_request(clips, feature_request, options, lists, train_fractions=fractions, **protocol),
        splits=splits,
        fold_count=fold_count,
        repeat_count=repeats,
        train_fractions=fractions,
        title=title or dataset_name or "Evaluation",
        dataset_name=dataset_name,
        ancestors=ancestors,
        warnings=warnings + hierarchy_warnings,
        output_directory=output_directory,
    )
    with open_runtime(options.runtime_config) as runtime:
        return run_evaluation(request, runtime)


def get_dataset_name(sources: Sequence[object]) -> str:
    """Return the first list's name with its directory, such as "genre/labels.txt", or "" for lists in memory."""
    path = next(iterate_input_paths(sources), "")
    return os.path.basename(path) if os.path.isdir(path) else "/".join(path.split("/")[-2:]).lstrip("/")


def _get_validation_lists(validation: Any, split_count: int) -> Sequence[Source]:
    """Return one list per split. For a single split, `validation` may be that list itself."""
    if validation is None:
        return []
    if not isinstance(validation, list | tuple):
        return [validation]
    has_pairs = len(validation) > 1 and any(isinstance(item, list | tuple) for item in validation)  # (path, label)
    return [validation] if split_count < 2 and has_pairs else validation


def _validate_protocol(labels: Source | None, split: Sequence[Any], fold_count: int, repeat_count: int) -> None:
    if (labels is None) == (not split):
        raise UsageError("give either LABELS to cross-validate, or --split TRAIN TEST.")
    if any(not isinstance(pair, Sized) or isinstance(pair, str | Mapping) or len(pair) != 2 for pair in split):
        raise UsageError("each split is a pair of lists: write split=[(train, test)].")
    if split and (fold_count, repeat_count) != (DEFAULT_FOLD_COUNT, 1):
        raise UsageError("--split is run as given, so --folds and --repeats do not apply.")
    validate_value("--folds", fold_count, is_integer(fold_count, 2, MAX_TOTAL_FOLD_COUNT), "2 to 1000")
    max_repeat_count = MAX_TOTAL_FOLD_COUNT // fold_count
    validate_value("--repeats", repeat_count, is_integer(repeat_count, 1, max_repeat_count), f"1 to {max_repeat_count}")


def _parse_fractions(value: object) -> tuple[float, ...]:
    fractions = () if value is None else to_tuple(convert_numpy_value(value))
    is_valid = len(fractions) <= MAX_FRACTION_COUNT and all(
        isinstance(x, Real) and 0 < float(x) <= 1 for x in fractions
    )
    validate_value(
        "--train-fractions", fractions, is_valid, "at most 20 numbers above 0 and up to 1, such as 0.25,0.5,1"
    )
    return tuple(sorted(set(map(float, fractions))))


def _read_dataset(
    labels: Source | None,
    split: Sequence[tuple[Source, Source]],
    validations: Sequence[Any],
    options: Options,
    *,
    is_cv_requested: bool,
) -> tuple[list[Clip], list[ListSplit], list[str]]:
    """Return the clips with their groups, the given splits if any, and warnings."""
    list_options = build_list_options(options)
    if labels is None:
        split_clips = read_split_lists(split, validations, options)
        has_column = any(len({clip.subset for clip in subset}) > 1 for subsets in split_clips for subset in subsets)
        clips, splits = index_splits(split_clips, options)
        warnings = ["a list's split column is ignored, because --split was given."] if has_column else []
        return assign_groups(clips, options.groups, list_options), splits, warnings
    if validations:
        raise UsageError("--validation needs --split TRAIN TEST. With LABELS, mark the clips in a split column.")
    clips = assign_groups(read_list(labels, options, labels="required"), options.groups, list_options)
    require_two_classes(clips, options.target_type)
    if not any(clip.subset for clip in clips):
        return clips, [], []
    if is_cv_requested:
        return clips, [], ["the list's split column is ignored, because --folds or --repeats was given."]
    training, test, validation = partition_by_subset(clips)
    if not (training and test):
        raise UsageError(
            f"{clips[0].source_location}: the split column has no {'test' if training else 'train'} rows. Add some, "
            "or pass --folds N to cross-validate instead."
        )
    return *index_splits([(training, test, validation)], options), []


def _list_output_files(runs: Sequence[RunConfig], split_count: int) -> list[str]:
    names = [*OUTPUT_FILE_NAMES, GROUPS_LIST_NAME]
    for number in range(1, split_count + 1):
        names += [get_fold_list_name(subset, number) for subset in ("train", "valid", "test", "truth")]
        names += [name for run in runs for name in get_prediction_file_names(run.name, number)]
    return names
