"""The class hierarchy for hierarchical scores."""

import os
from collections.abc import Mapping, Sequence

from mirex_submit.datatypes.clips import Clip, TargetType
from mirex_submit.errors import UsageError, format_truncated_list
from mirex_submit.evaluation.genres import get_mirex_genre_hierarchy
from mirex_submit.lists.hierarchy import read_hierarchy
from mirex_submit.paths import StrPath


def resolve_hierarchy(
    clips: Sequence[Clip], hierarchy: StrPath | None, target_type: TargetType
) -> tuple[Mapping[str, Sequence[str]] | None, list[str]]:
    """Return each class's ancestors, from the file or else from MIREX's genre tree if it applies, and warnings."""
    if target_type != "multiclass":
        if hierarchy is not None:
            raise UsageError(f"--hierarchy applies only to multiclass labels, not to --target-type {target_type}.")
        return None, []
    class_names = sorted({str(clip.label) for clip in clips})
    if hierarchy is None:
        tree = get_mirex_genre_hierarchy(class_names)
        return tree, ["the labels are MIREX's genres, so its genre tree gives the hierarchical score."] if tree else []
    names_by_key = {name.casefold(): name for name in class_names}

    def get_canonical_name(name: str) -> str:
        return name if name in class_names else names_by_key.get(name.casefold(), name)

    ancestors = {
        get_canonical_name(name): list(map(get_canonical_name, parents))
        for name, parents in read_hierarchy(hierarchy).items()
    }
    if not any(ancestors.get(name) for name in class_names):
        raise UsageError(
            f"{os.fspath(hierarchy)} has none of the labels {format_truncated_list(list(map(repr, class_names)))} "
            "before a parent. Begin each line with a label, spelled as in the list, followed by its ancestors."
        )
    ancestors = {name: path[index + 1 :] for path in ancestors.values() for index, name in enumerate(path)} | ancestors
    warnings = []
    if missing_names := [f"'{name}'" for name in class_names if name not in ancestors]:
        names = format_truncated_list(missing_names)
        warnings.append(f"{os.fspath(hierarchy)} does not list these labels, so they have no ancestors: {names}.")
    return ancestors, warnings
