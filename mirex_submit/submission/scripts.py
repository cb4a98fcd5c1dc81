"""MIREX's four scripts: their positional arguments, and the subcommand that each runs."""

from typing import NamedTuple

from mirex_submit.datatypes.clips import TargetType


class Script(NamedTuple):
    name: str
    positionals: tuple[str, ...]
    subcommand: str


def list_scripts(target_type: TargetType) -> list[Script]:
    """Return the scripts in an order in which they can run."""
    outputs = ("AFFINITY", "BINARY") if target_type == "multilabel" else ("OUT",)
    return [
        Script("extractFeatures.sh", ("SCRATCH", "LIST"), "extract"),
        Script("TrainAndClassify.sh", ("SCRATCH", "TRAIN", "TEST", *outputs), "train-test"),
        Script("Train.sh", ("SCRATCH", "TRAIN"), "mirex-train"),
        Script("Classify.sh", ("SCRATCH", "TEST", *outputs), "mirex-classify"),
    ]
