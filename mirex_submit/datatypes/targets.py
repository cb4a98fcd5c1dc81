"""The annotations of a list, encoded once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirex_submit.datatypes.clips import Clip, TargetType
from mirex_submit.datatypes.features import Ints


@dataclass(frozen=True)
class Targets:
    """`values` depends on `target_type`.

    multiclass: (clip_count,) indices into `output_names`
    multilabel: (clip_count, output_count) bool
    regression: (clip_count, output_count) float64, all finite
    """

    target_type: TargetType
    output_names: tuple[str, ...]  # classes or tags in sorted order, or numeric targets in column order
    values: NDArray[Any]

    @classmethod
    def from_labels(cls, labels: Sequence[str]) -> "Targets":
        class_indices = {name: index for index, name in enumerate(sorted(set(labels)))}
        return cls("multiclass", tuple(class_indices), np.array([class_indices[label] for label in labels], np.int64))

    @classmethod
    def from_clips(cls, clips: Sequence[Clip], target_type: TargetType = "multiclass") -> "Targets":
        if target_type == "multiclass":
            return cls.from_labels([str(clip.label) for clip in clips])
        annotations = [clip.values or {} for clip in clips]
        names = list(dict.fromkeys(name for annotation in annotations for name in annotation))
        if target_type == "multilabel":
            names.sort()
        column_indices = {name: index for index, name in enumerate(names)}
        values = np.zeros((len(clips), len(names)), bool if target_type == "multilabel" else np.float64)
        for row, annotation in zip(values, annotations, strict=True):
            row[[column_indices[name] for name in annotation]] = list(annotation.values())
        return cls(target_type, tuple(names), values)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def output_count(self) -> int:
        return len(self.output_names)

    def take(self, clip_indices: Ints | slice) -> "Targets":
        """Return the targets of these clips. `output_names` is unchanged, so a class may have no clip."""
        return replace(self, values=self.values[clip_indices])

    def drop_absent_classes(self) -> tuple["Targets", Ints]:
        """Return the targets without the classes that have no clip, and the original index of each output."""
        if self.target_type != "multiclass":
            return self, np.arange(self.output_count)
        output_indices, values = np.unique(self.values, return_inverse=True)
        return Targets("multiclass", tuple(self.output_names[i] for i in output_indices), values), output_indices
