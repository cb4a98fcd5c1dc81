"""`train`, `classify` and `train_test`. docs/commands.md describes the keywords, which are the commands' options."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mirex_submit.api.inputs import (
    build_list_options,
    detect_clips_media_type,
    read_list,
    read_training_clips,
    reject_unused_columns,
    require_files,
)
from mirex_submit.api.options import (
    Groups,
    OneOrMany,
    Options,
    Table,
    parse_options,
    reject_unknown_options,
    validate_value,
)
from mirex_submit.api.output_validation import validate_output_paths
from mirex_submit.api.requests import build_feature_request, build_training_request, load_feature_sources
from mirex_submit.api.run_configs import build_single_run_config, validate_media_options
from mirex_submit.datatypes.clips import MEDIA_TYPE_NAMES, Clip, MediaType, TargetType
from mirex_submit.errors import UsageError
from mirex_submit.lists.clips import Source
from mirex_submit.lists.playlists import get_playlist_paths
from mirex_submit.parallel.runtime import Runtime, open_runtime
from mirex_submit.paths import StrPath, resolve_path
from mirex_submit.pipeline.requests import EncoderSpec, PredictionOutputs, TrainingRequest

if TYPE_CHECKING:
    from mirex_submit.pipeline.model import Model
    from mirex_submit.pipeline.predictions import Predictions


@reject_unknown_options
def train(
    training: Source,
    model: StrPath | None = None,
    *,
    system: str | None = None,
    window: int | None = None,
    word_length: int | None = None,
    target_type: TargetType = "multiclass",
    validation: Source | None = None,
    groups: Groups = None,
    root: StrPath | None = None,
    label_from: str | None = None,
    columns: OneOrMany[str] = None,
    tag_separator: str | None = None,
    features: OneOrMany[StrPath | Table] = None,
    use: str | None = None,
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
) -> "Model":
    """Train a system on annotated clips. If `model` is given, also save the model to that path."""
    options = parse_options(locals())
    reject_unused_columns([training, validation], options)
    clips = read_training_clips(training, validation, options)
    validate_output_paths([model], (training, validation), options, are_models=True)
    media_type = detect_clips_media_type(clips)
    run = build_single_run_config(media_type, options)
    require_files(clips, options)
    from mirex_submit.pipeline.training import run_training

    feature_request = build_feature_request(clips, media_type, [run], options)
    request = build_training_request(
        clips, feature_request, options, {"training": [training], "validation": [validation]}
    )
    with open_runtime(options.runtime_config) as runtime:
        trained_model = run_training(request, runtime)
    if model is not None:
        trained_model.save(model)
    return trained_model


@reject_unknown_options
def classify(
    model: "Model | StrPath",
    test: Source,
    out: StrPath | None = None,
    *,
    probabilities: StrPath | None = None,
    review: StrPath | None = None,
    playlists: StrPath | None = None,
    segments: StrPath | None = None,
    affinity: StrPath | None = None,
    binary: StrPath | None = None,
    system: str | None = None,
    target_type: TargetType | None = None,
    root: StrPath | None = None,
    label_from: str | None = None,
    columns: OneOrMany[str] = None,
    features: OneOrMany[StrPath | Table] = None,
    embedding: OneOrMany[EncoderSpec] = None,
    trust_remote_code: bool = False,
    excerpt: float | None = None,
    melody_track: str | None = None,
    scratch: StrPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    quiet: bool = False,
) -> "Predictions":
    """Apply a trained model to clips, and write the requested outputs.

    `system` and `target_type` are checked against the model. `excerpt` and `melody_track` default to the model's.
    """
    return classify_with_selected_model(lambda clips: model, dict(locals()))


def classify_with_selected_model(
    select_model: "Callable[[list[Clip]], Model | StrPath]", arguments: Mapping[str, Any]
) -> "Predictions":
    """Run `classify` with these `arguments`. The test list is read once, since it may be a pipe."""
    options, test = parse_options(arguments), arguments["test"]
    reject_unused_columns([test], options)
    clips = read_list(test, options, labels="ignored")
    selected_model = select_model(clips)
    _resolve_outputs(arguments, [selected_model, test], (), options)  # before the slow imports
    with open_runtime(options.runtime_config) as runtime:
        if not build_list_options(options).is_cached(clips[0].path):
            # For a few clips, the workers' start-up takes as long as everything else, so the two overlap.
            runtime.start_processes(len(clips), f"mirex_submit.{detect_clips_media_type(clips[:1])}.extract")
        return _load_and_classify(selected_model, clips, arguments, options, runtime)


def _load_and_classify(
    selected_model: "Model | StrPath",
    clips: list[Clip],
    arguments: Mapping[str, Any],
    options: Options,
    runtime: Runtime,
) -> "Predictions":
    from mirex_submit.pipeline.classification import run_classification
    from mirex_submit.pipeline.model import load_model

    model = load_model(selected_model)
    model_inputs = [entry["path"] for entry in model.provenance.get("inputs", ())]
    outputs = _resolve_outputs(arguments, [selected_model, arguments["test"], *model_inputs], model.labels, options)
    _validate_model(model, clips, options, arguments.get("target_type"))
    _validate_output_types(outputs, model.feature_config.media_type, model.target_type, clips, options)
    if model.feature_config.requires_files:
        require_files(clips, options)
    config = replace(
        model.feature_config,
        excerpt_seconds=options.excerpt or model.feature_config.excerpt_seconds,
        melody_track=options.melody_track or model.feature_config.melody_track,
    )
    sources = load_feature_sources(clips, options)
    return run_classification(replace(model, feature_config=config), clips, sources, outputs, runtime)


@reject_unknown_options
def train_test(
    training: Source,
    test: Source,
    out: StrPath | None = None,
    *,
    probabilities: StrPath | None = None,
    review: StrPath | None = None,
    playlists: StrPath | None = None,
    segments: StrPath | None = None,
    affinity: StrPath | None = None,
    binary: StrPath | None = None,
    system: str | None = None,
    window: int | None = None,
    word_length: int | None = None,
    target_type: TargetType = "multiclass",
    validation: Source | None = None,
    groups: Groups = None,
    root: StrPath | None = None,
    label_from: str | None = None,
    columns: OneOrMany[str] = None,
    tag_separator: str | None = None,
    features: OneOrMany[StrPath | Table] = None,
    use: str | None = None,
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
) -> "Predictions":
    """Run `train` and then `classify`, without a model file."""
    options = parse_options(locals())
    reject_unused_columns([training, validation, test], options)
    test_clips = read_list(test, options, labels="ignored")
    clips = read_training_clips(training, validation, options, test_clips=test_clips)
    labels = {label for clip in clips for label in clip.values or [str(clip.label)]}
    outputs = _resolve_outputs(locals(), [training, validation, test], labels, options)
    media_type = detect_clips_media_type([*clips, *test_clips])
    run = build_single_run_config(media_type, options)
    _validate_output_types(outputs, media_type, options.target_type, test_clips, options)
    require_files(clips, options)
    require_files(test_clips, options)
    from mirex_submit.pipeline.classification import run_train_test

    feature_request = build_feature_request([*clips, *test_clips], media_type, [run], options)
    request = TrainingRequest(
        clips, options.target_type, feature_request, options.use_metadata_groups, options.seed, {}
    )
    with open_runtime(options.runtime_config) as runtime:
        return run_train_test(request, test_clips, outputs, runtime)


def _resolve_outputs(
    arguments: Mapping[str, Any], inputs: Sequence[object], labels: Iterable[str], options: Options
) -> PredictionOutputs:
    """Validate the output paths among `arguments`, including the playlist of each of `labels`."""
    paths = {name: arguments[name] for name in PredictionOutputs._fields if arguments.get(name) is not None}
    file_paths = [path for name, path in paths.items() if name != "playlists"]
    if "playlists" in paths:
        validate_value("--playlists", paths["playlists"], paths["playlists"] != "", "a directory")
        file_paths += get_playlist_paths(paths["playlists"], labels).values()
    validate_output_paths(file_paths, inputs, options)
    return PredictionOutputs(**{name: resolve_path(path) for name, path in paths.items()})


def _validate_output_types(
    outputs: PredictionOutputs, media_type: MediaType, target_type: TargetType, clips: Sequence[Clip], options: Options
) -> None:
    if bool(outputs.affinity) != bool(outputs.binary):
        raise UsageError("MIREX's tag task writes two files. Give both `affinity` and `binary`.")
    if outputs.binary and target_type != "multilabel":
        raise UsageError(f"AFFINITY and BINARY need --target-type multilabel, and this model is {target_type}.")
    if outputs.playlists and target_type == "regression":
        raise UsageError("--playlists needs classes or tags, and this model is a regression.")
    if outputs.playlists and any(clip.waveform is not None for clip in clips):
        raise UsageError("playlists need files, and these clips are waveforms.")
    if outputs.segments and media_type != "audio":
        raise UsageError("--segments does not apply to MIDI files.")
    if outputs.segments and options.features:
        raise UsageError("--segments needs features for each window, and --features has one row per clip.")


def _validate_model(model: "Model", clips: Sequence[Clip], options: Options, target_type: TargetType | None) -> None:
    if any(system != model.system for system in options.system):
        raise UsageError(f"the model's system is {model.system}. Remove --system, or train a model with it.")
    if target_type not in (None, model.target_type):
        raise UsageError(f"--target-type is {target_type}, but the model's is {model.target_type}. Remove the option.")
    expected = model.feature_config.media_type
    if (actual := detect_clips_media_type(clips, default=expected)) != expected:
        raise UsageError(
            f"the model is for {MEDIA_TYPE_NAMES[expected]} files, and these are {MEDIA_TYPE_NAMES[actual]} files."
        )
    validate_media_options(expected, options)
