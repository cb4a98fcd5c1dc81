"""The groups that no fold may divide, from the list, the files' metadata and the recordings."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import Ints
from mirex_submit.errors import format_count
from mirex_submit.model_selection.artists import is_placeholder, split_artists, to_comparison_key
from mirex_submit.model_selection.graph import NO_PAIRS, label_components, merge_small_components

Metadata = Mapping[str, Sequence[str]]  # `ClipFeatures.metadata`

# Collaborations join two artists only while the result stays within this fraction of the clips.
_MAX_COLLABORATION_FRACTION = 0.1


class Grouping(NamedTuple):
    group_indices: Ints  # (clip_count,), from 0 without gaps
    names: list[str]  # of each clip's group, for display; "#7" for a group without an artist
    artists: list[str | None]  # each clip's explicit group or artist in one spelling, before recordings are merged
    description: str | None  # the sources of `artists`, such as "the given groups"; None if there are none


def resolve_groups(
    clips: Sequence[Clip], metadata: Sequence[Metadata], recording_pairs: Ints, *, use_metadata: bool
) -> Grouping:
    """Group the clips that share an explicit group, an artist or a recording, directly or transitively.

    A clip's explicit group wins. With `use_metadata`, the other clips fall back to their artist and album artist.
    """
    credits = [_get_credits(fields) if use_metadata else () for fields in metadata]
    artist_indices = _link_artists([clip.group for clip in clips], credits)
    clip_names = [clip.group or next(iter(names), None) for clip, names in zip(clips, credits, strict=True)]
    artists = _name_components(artist_indices, clip_names)
    group_indices = encode_groups(artists, recording_pairs)
    names = [
        name or f"#{index + 1}"
        for name, index in zip(_name_components(group_indices, artists), group_indices.tolist(), strict=True)
    ]
    return Grouping(group_indices, names, artists, _describe_sources(clips, artists))


def encode_groups(names: Sequence[str | None], pairs: Ints = NO_PAIRS) -> Ints:
    """Return a group index per clip, shared by clips that a name or `pairs` connect. None connects nothing."""
    first_indices: dict[str, int] = {}
    indices = np.array([first_indices.setdefault(name, i) if name else i for i, name in enumerate(names)], np.int64)
    first_clips, indices = np.unique(indices, return_inverse=True)
    return label_components(indices[pairs], len(first_clips))[indices]


def _get_credits(fields: Metadata) -> tuple[str, ...]:
    """Return the values of the artist field and then of the album artist field, without placeholders."""
    return tuple(name for key in ("artist", "albumartist") for name in fields.get(key, ()) if not is_placeholder(name))


def _link_artists(explicit_groups: Sequence[str | None], credits: Sequence[tuple[str, ...]]) -> Ints:
    """Return a component per clip, in a graph of clips and normalized names."""
    clip_count = len(credits)
    nodes: dict[str, int] = {}

    @cache
    def get_node(name: str) -> int:
        key = name if os.path.isabs(name) else to_comparison_key(name)  # `--groups folder` gives paths
        return nodes.setdefault(key, clip_count + len(nodes))

    pairs = []
    collaborations: list[tuple[int, int]] = []
    fallback_credits = {names[0] for names, group in zip(credits, explicit_groups, strict=True) if names and not group}
    fallback_nodes = {get_node(name) for name in sorted(fallback_credits)}
    for index, (group, names) in enumerate(zip(explicit_groups, credits, strict=True)):
        if group or names:
            pairs.append((index, get_node(group or names[0])))
        if group and names and get_node(names[0]) in fallback_nodes:
            # The artist's other clips have no explicit group, so they join one that the artist is in.
            fallback_nodes.remove(get_node(names[0]))
            pairs.append((index, get_node(names[0])))
    credit_counts = Counter(names for names, group in zip(credits, explicit_groups, strict=True) if names and not group)
    soloists = {get_node(name) for names in credits for name in names} | {node for _, node in pairs}
    for names, _ in credit_counts.most_common():
        credit_node, members = get_node(names[0]), split_artists(names[0])
        # A comma may also follow a surname, as in "Smith, Patti", so its parts count only if they occur alone.
        member_nodes = [node for node in map(get_node, members) if node in soloists or "," not in names[0]]
        if members and get_node(members[0]) in member_nodes:
            pairs.append((credit_node, get_node(members[0])))
        other_nodes = [get_node(name) for credit in names[1:] for name in (credit, *split_artists(credit)[:1])]
        collaborations += [(credit_node, node) for node in (*other_nodes, *member_nodes)]

    components = label_components(np.array(pairs, np.int64).reshape(-1, 2), clip_count + len(nodes))
    sizes = np.bincount(components[:clip_count], minlength=len(components))
    edges = components[np.array(collaborations, np.int64).reshape(-1, 2)]
    return merge_small_components(edges, sizes, _MAX_COLLABORATION_FRACTION * clip_count)[components[:clip_count]]


def _name_components(components: Ints, names: Sequence[str | None]) -> list[str | None]:
    """Return, for each clip, the first name in its component."""
    indices = components.tolist()
    first_names = {index: name for index, name in zip(indices[::-1], names[::-1], strict=True) if name}
    return [first_names.get(index) for index in indices]


def _describe_sources(clips: Sequence[Clip], artists: Sequence[str | None]) -> str | None:
    explicit_count, missing_count = sum(bool(clip.group) for clip in clips), artists.count(None)
    tagged_count = len(clips) - explicit_count - missing_count
    if explicit_count and tagged_count:
        description = f"the given groups, and the artist tags of {format_count(tagged_count, 'other clip')}"
    elif explicit_count or tagged_count:
        description = "the given groups" if explicit_count else "the files' artist tags"
    else:
        return None
    return description + (f" (none for {format_count(missing_count, 'clip')})" if missing_count else "")
