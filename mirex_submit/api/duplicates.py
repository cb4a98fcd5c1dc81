"""`duplicates`. docs/commands.md describes the keywords, which are the command's options."""

from typing import TYPE_CHECKING

from mirex_submit.api.inputs import detect_clips_media_type, read_list, reject_unused_columns, require_files
from mirex_submit.api.options import OneOrMany, parse_options, reject_unknown_options
from mirex_submit.api.output_validation import validate_output_paths
from mirex_submit.api.requests import build_feature_request
from mirex_submit.api.run_configs import validate_media_options
from mirex_submit.datatypes.clips import get_distinct_clips
from mirex_submit.lists.clips import Source
from mirex_submit.parallel.runtime import open_runtime
from mirex_submit.paths import StrPath

if TYPE_CHECKING:
    from mirex_submit.pipeline.duplicates import Duplicates


@reject_unknown_options
def duplicates(
    clips: Source,
    out: StrPath | None = None,
    *,
    root: StrPath | None = None,
    columns: OneOrMany[str] = None,
    excerpt: float | None = None,
    scratch: StrPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> "Duplicates":
    """Return the sets of clips that are duplicates or excerpts of one recording. `out` gets them as CSV."""
    options = parse_options(locals())
    reject_unused_columns([clips], options)
    listed_clips = get_distinct_clips(read_list(clips, options, labels="ignored"))
    validate_output_paths([out], (clips,), options)
    media_type = detect_clips_media_type(listed_clips)
    validate_media_options(media_type, options)
    require_files(listed_clips, options)
    from mirex_submit.pipeline.duplicates import find_duplicates

    request = build_feature_request(listed_clips, media_type, [], options)
    with open_runtime(options.runtime_config) as runtime:
        return find_duplicates(listed_clips, request, out, runtime)
