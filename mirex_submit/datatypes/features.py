"""Features of audio and MIDI, as named blocks of columns.

A block is named "feature_set/part", such as "table1/mfcc". A feature set is the unit that is requested and cached.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirex_submit.errors import UsageError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# A unit vector, or zeros for silence. Duplicates of one recording have a dot product of at least DUPLICATE_SIMILARITY.
FINGERPRINT = "fingerprint/clip"
FINGERPRINT_SIZE = 256
DUPLICATE_SIMILARITY = 0.75


def get_feature_set(block_name: str) -> str:
    return block_name.partition("/")[0]


@dataclass(frozen=True)
class ClipFeatures:
    """One clip's blocks: (column_count,) for one row per clip, (row_count, column_count) for rows such as windows."""

    blocks: dict[str, NDArray[Any]]
    warnings: tuple[str, ...] = ()  # predicates without the path, such as "is silent"
    metadata: dict[str, list[str]] = field(default_factory=dict)  # the file's "artist", "albumartist", "title", "album"
    properties: dict[str, float | str] = field(default_factory=dict)  # of the file, such as "duration" and "codec"


@dataclass(frozen=True)
class RaggedArray:
    """A variable number of rows per clip: those of clip i are `values[offsets[i]:offsets[i + 1]]`."""

    values: NDArray[Any]
    offsets: Ints

    @classmethod
    def from_arrays(cls, arrays: Sequence[NDArray[Any]]) -> "RaggedArray":
        return cls(np.concatenate(arrays), np.cumsum([0, *map(len, arrays)]))

    def get_row_clip_indices(self) -> Ints:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def take(self, clip_indices: Ints) -> "RaggedArray":
        row_counts = np.diff(self.offsets)[clip_indices]
        offsets = np.concatenate([[0], np.cumsum(row_counts)])
        row_indices = np.arange(offsets[-1]) + np.repeat(self.offsets[clip_indices] - offsets[:-1], row_counts)
        return RaggedArray(self.values[row_indices], offsets)


@dataclass(frozen=True)
class FeatureBlocks:
    """The features of `clip_count` clips. Each of `blocks` is (clip_count, column_count)."""

    clip_count: int
    blocks: dict[str, Floats]
    ragged_blocks: dict[str, RaggedArray] = field(default_factory=dict)

    @classmethod
    def from_clips(cls, clips: Sequence[ClipFeatures]) -> "FeatureBlocks":
        """Stack clips that have the same blocks. The blocks are sorted by name."""
        return cls.from_unordered(enumerate(clips), len(clips))[0]

    @classmethod
    def from_unordered(
        cls, indexed_clips: Iterable[tuple[int, ClipFeatures]], max_clip_count: int
    ) -> tuple["FeatureBlocks", list[int]]:
        """Stack clips that arrive in any order, without a second copy. Also return the sorted indices received."""
        blocks: dict[str, Floats] = {}
        ragged_rows: dict[str, dict[int, NDArray[Any]]] = {}
        indices: list[int] = []
        expected_widths: dict[str, int] = {}
        for index, clip in indexed_clips:
            widths = {name: values.shape[-1] for name, values in clip.blocks.items()}
            if indices and widths != expected_widths:
                name = min(widths.items() ^ expected_widths.items())[0]
                raise UsageError(
                    f"clip {index + 1} has {widths.get(name, 0)} columns in block {name}, expected "
                    f"{expected_widths.get(name, 0)}. Every clip's features must have the same shape."
                )
            expected_widths = widths
            indices.append(index)
            for name, values in clip.blocks.items():
                if values.ndim > 1:
                    ragged_rows.setdefault(name, {})[index] = values.copy()
                    continue
                if name not in blocks:
                    blocks[name] = np.empty((max_clip_count, len(values)), values.dtype)
                blocks[name][index] = values
        indices.sort()
        rows = slice(None) if len(indices) == max_clip_count else indices
        ragged_blocks = {
            name: RaggedArray.from_arrays([ragged_rows[name][index] for index in indices])
            for name in sorted(ragged_rows)
        }
        return cls(len(indices), {name: blocks.pop(name)[rows] for name in sorted(blocks)}, ragged_blocks), indices

    def __len__(self) -> int:
        return self.clip_count

    def take(self, clips: Iterable[int] | slice) -> "FeatureBlocks":
        """Return the clips at these indices. A slice returns views of the dense blocks."""
        indices = np.arange(self.clip_count)[clips] if isinstance(clips, slice) else np.fromiter(clips, np.int64)
        rows = clips if isinstance(clips, slice) else indices
        return FeatureBlocks(
            len(indices),
            {name: block[rows] for name, block in self.blocks.items()},
            {name: block.take(indices) for name, block in self.ragged_blocks.items()},
        )

    def select_blocks(self, names: Collection[str]) -> "FeatureBlocks":
        """Return only the blocks with these names, without copying."""
        return FeatureBlocks(
            self.clip_count,
            {name: block for name, block in self.blocks.items() if name in names},
            {name: block for name, block in self.ragged_blocks.items() if name in names},
        )

    def select_feature_sets(self, feature_sets: Collection[str]) -> "FeatureBlocks":
        names = [*self.blocks, *self.ragged_blocks]
        return self.select_blocks({name for name in names if get_feature_set(name) in feature_sets})

    def add_blocks(self, blocks: dict[str, Floats]) -> "FeatureBlocks":
        """Return these features with `blocks` added. A block of the same name is replaced."""
        return FeatureBlocks(self.clip_count, self.blocks | blocks, self.ragged_blocks)

    def to_matrix(self, *, exclude: Collection[str] = ()) -> Floats:
        """Return the dense blocks as (clip_count, column_count), without the feature sets in `exclude`."""
        return np.hstack([block for name, block in self.blocks.items() if get_feature_set(name) not in exclude])
