"""Lists the clips that come from one recording."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from mirex_submit.datatypes.clips import Clip
from mirex_submit.lists.writers import write_csv
from mirex_submit.model_selection.graph import label_components
from mirex_submit.model_selection.recordings import find_recording_pairs
from mirex_submit.parallel.runtime import Runtime
from mirex_submit.paths import StrPath
from mirex_submit.pipeline.feature_plan import plan_features
from mirex_submit.pipeline.features import load_features
from mirex_submit.pipeline.requests import FeatureRequest
from mirex_submit.storage.backups import stage_output

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ["group", "path"]


class Duplicates(NamedTuple):
    groups: list[list[str]]  # the paths, as written in the list, of each recording that has several clips
    unreadable: dict[str, str]

    def get_rows(self) -> list[tuple[int, str]]:
        return [(number, path) for number, paths in enumerate(self.groups, 1) for path in paths]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.get_rows(), columns=_COLUMNS)


def find_duplicates(
    clips: Sequence[Clip], request: FeatureRequest, out: StrPath | None, runtime: Runtime
) -> Duplicates:
    dataset = load_features(clips, plan_features(request, runtime), runtime, test_clips=())
    pairs = find_recording_pairs(dataset.clips, dataset.fingerprints, dataset.metadata, high_precision=True)
    paths_by_recording = defaultdict(list)
    for clip, recording in zip(dataset.clips, label_components(pairs, len(dataset.clips)).tolist(), strict=True):
        paths_by_recording[recording].append(clip.raw_path)
    result = Duplicates([paths for paths in paths_by_recording.values() if len(paths) > 1], dataset.unreadable)
    if out is not None:
        with stage_output(out) as path:
            write_csv(path, _COLUMNS, result.get_rows())
    return result
