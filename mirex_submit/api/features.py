"""`extract` and `export`. docs/commands.md describes the keywords, which are the commands' options."""

from typing import TYPE_CHECKING, NamedTuple

from mirex_submit.api.inputs import detect_clips_media_type, read_list, reject_unused_columns, require_files
from mirex_submit.api.options import OneOrMany, parse_options, reject_unknown_options
from mirex_submit.api.output_validation import validate_output_paths
from mirex_submit.api.requests import build_feature_request
from mirex_submit.api.run_configs import build_run_configs
from mirex_submit.datatypes.clips import TargetType
from mirex_submit.errors import UsageError
from mirex_submit.lists.clips import Source
from mirex_submit.parallel.runtime import open_runtime
from mirex_submit.paths import StrPath
from mirex_submit.pipeline.requests import EXPORTED_FEATURE_SETS, EncoderSpec

if TYPE_CHECKING:
    from mirex_submit.pipeline.export import NamedFeatures
    from mirex_submit.pipeline.model import Model


class Extraction(NamedTuple):
    clips: int  # the count of clips whose features are now in the scratch directory
    unreadable: dict[str, str]  # path: cause


@reject_unknown_options
def extract(
    clips: Source,
    scratch: StrPath | None = None,
    *,
    system: OneOrMany[str] = None,
    window: OneOrMany[int] = None,
    word_length: int | None = None,
    target_type: TargetType = "multiclass",
    root: StrPath | None = None,
    label_from: str | None = None,
    columns: OneOrMany[str] = None,
    embedding: OneOrMany[EncoderSpec] = None,
    trust_remote_code: bool = False,
    excerpt: float | None = None,
    melody_track: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    quiet: bool = False,
) -> Extraction:
    """Cache the features that `system` needs, by default those of every system, in the directory `scratch`."""
    options = parse_options(locals())
    if options.scratch is None:
        raise UsageError("extract needs a scratch directory for the features: extract LIST SCRATCH")
    reject_unused_columns([clips], options)
    listed_clips = read_list(clips, options, labels="ignored")
    if any(clip.waveform for clip in listed_clips):
        raise UsageError("extract caches only files, and these clips are waveforms. Use export() for their features.")
    media_type = detect_clips_media_type(listed_clips)
    runs = build_run_configs(media_type, options, default="all")
    require_files(listed_clips, options)
    from mirex_submit.pipeline.features import cache_features

    request = build_feature_request(listed_clips, media_type, runs, options)
    with open_runtime(options.runtime_config) as runtime:
        return Extraction(*cache_features(listed_clips, request, runtime))


@reject_unknown_options
def export(
    clips: Source,
    out: StrPath | None = None,
    *,
    system: OneOrMany[str] = None,
    window: OneOrMany[int] = None,
    word_length: int | None = None,
    target_type: TargetType = "multiclass",
    root: StrPath | None = None,
    label_from: str | None = None,
    columns: OneOrMany[str] = None,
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
) -> "NamedFeatures":
    """Return the features that `system` reads, by default all with one row per clip. `out` gets them as CSV."""
    options = parse_options(locals())
    reject_unused_columns([clips], options)
    listed_clips = read_list(clips, options, labels="optional")
    validate_output_paths([out], (clips,), options)
    media_type = detect_clips_media_type(listed_clips)
    runs = build_run_configs(media_type, options)
    if not options.system:
        runs = [run._replace(builtin_feature_sets=EXPORTED_FEATURE_SETS[media_type]) for run in runs]
    require_files(listed_clips, options)
    from mirex_submit.pipeline.export import run_export

    request = build_feature_request(listed_clips, media_type, runs, options)
    with open_runtime(options.runtime_config) as runtime:
        return run_export(listed_clips, request, out, runtime)
