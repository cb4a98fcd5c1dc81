"""The table of subcommands. Each positional and option becomes a keyword of the command's function."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from mirex_submit.cli.arguments import CLASSIFYING, EXTRACTION, LISTS, OUTPUTS, PROTOCOL, RUNTIME, SYSTEM, TRAINING
from mirex_submit.errors import UsageError
from mirex_submit.paths import resolve_path

Keywords = dict[str, Any]


class Positional(NamedTuple):
    keyword: str
    metavar: str
    nargs: str | None = None  # as in argparse

    def format_usage(self) -> str:
        return {None: "{}", "?": "[{}]", "+": "{}...", "*": "[{}...]"}[self.nargs].format(self.metavar)


class Command(NamedTuple):
    function: str  # "module:function" under mirex_submit
    summary: str
    positionals: tuple[Positional, ...]
    options: tuple[str, ...]
    converters: tuple[Callable[[Keywords], None], ...] = ()  # applied in order to the parsed keywords
    prints_ranking: bool = False
    reads_clips: bool = True  # its result has `unreadable`

    @property
    def usage(self) -> str:
        return " ".join(positional.format_usage() for positional in self.positionals)


def _merge_scratch(keywords: Keywords) -> None:
    directory: str = keywords.pop("positional_scratch", "")
    if directory and resolve_path(keywords.setdefault("scratch", directory)) != resolve_path(directory):
        raise UsageError(f"the scratch directory is both {directory} and --scratch {keywords['scratch']}. Give one.")


def _order_list_and_scratch(keywords: Keywords) -> None:
    """Accept LIST and SCRATCH in either order. Of two directories, the first has the music."""
    if "positional_scratch" not in keywords:
        return
    first, second = keywords["clips"], keywords["positional_scratch"]
    first_path, second_path = resolve_path(first), resolve_path(second)
    if not os.path.exists(first_path) and os.path.isdir(second_path):
        raise UsageError(f"{first}: no such list or directory of music. The usage is: extract LIST SCRATCH")
    if (
        os.path.isdir(first_path)
        and not os.path.exists(second_path)
        and second.lower().endswith((".txt", ".tsv", ".csv"))
    ):
        raise UsageError(f"{second}: no such list. Check its name.")
    if _is_list(second_path) and not _is_list(first_path):
        keywords.update(clips=second, positional_scratch=first)


def _is_list(path: str) -> bool:
    return os.path.exists(path) and not os.path.isdir(path)


def _convert_tag_outputs(keywords: Keywords) -> None:
    """In MIREX's tag formats, two outputs replace OUT."""
    if "binary" in keywords:
        keywords["affinity"] = keywords.pop("out")


def _default_to_multilabel(keywords: Keywords) -> None:
    if "binary" in keywords:
        keywords.setdefault("target_type", "multilabel")


def _take_single_validation(keywords: Keywords) -> None:
    if len(keywords.get("validation", ())) > 1:
        raise UsageError("--validation is given more than once, and a model takes one list.")
    if "validation" in keywords:
        [keywords["validation"]] = keywords["validation"]


def _combine_lists(keywords: Keywords) -> None:
    from mirex_submit.lists.clips import CombinedLists

    for name in keywords.keys() & {"training", "labels"}:
        paths = keywords[name]
        keywords[name] = CombinedLists(tuple(paths)) if len(paths) > 1 else paths[0]


def _require_labels_or_split(keywords: Keywords) -> None:
    if ("labels" in keywords) == ("split" in keywords):
        raise UsageError("the usage is `evaluate LABELS OUTDIR`, or `evaluate --split TRAIN TEST OUTDIR`.")


_SCRATCH, _OPTIONAL_SCRATCH = (
    Positional("positional_scratch", "SCRATCH"),
    Positional("positional_scratch", "SCRATCH", "?"),
)
_LIST, _TRAIN, _TEST = Positional("clips", "LIST"), Positional("training", "TRAIN"), Positional("test", "TEST")
_MODEL, _OUT, _CSV = Positional("model", "MODEL"), Positional("out", "OUT"), Positional("out", "OUT.csv")
_OUTDIR, _BINARY = Positional("outdir", "OUTDIR"), Positional("binary", "BINARY", "?")

COMMANDS = {
    "extract": Command(
        "api.features:extract",
        "extract features into the scratch directory",
        (_LIST, _OPTIONAL_SCRATCH),
        (*SYSTEM, *LISTS, *EXTRACTION, "--seed", *RUNTIME),
        (_order_list_and_scratch, _merge_scratch),
    ),
    "train-test": Command(
        "api.classification:train_test",
        "train on one list and classify another",
        (_OPTIONAL_SCRATCH, _TRAIN, _TEST, _OUT, _BINARY),
        (*OUTPUTS, *TRAINING),
        (_merge_scratch, _convert_tag_outputs, _default_to_multilabel, _take_single_validation),
    ),
    "train": Command(
        "api.classification:train",
        "train and save a model; of several lists, a later one takes precedence",
        (Positional("training", "TRAIN", "+"), _MODEL),
        TRAINING,
        (_combine_lists, _take_single_validation),
    ),
    "classify": Command(
        "api.classification:classify",
        "classify clips with a saved model",
        (_MODEL, _TEST, _OUT, _BINARY),
        CLASSIFYING,
        (_convert_tag_outputs,),
    ),
    "evaluate": Command(
        "api.evaluation:evaluate",
        "compare systems by cross-validation or on given splits, and write a report",
        (Positional("labels", "LABELS", "*"), _OUTDIR),
        ("--split", *PROTOCOL, *TRAINING),
        (_require_labels_or_split, _combine_lists),
        prints_ranking=True,
    ),
    "run-task": Command(
        "api.mirex_scripts:run_task",
        "run MIREX's protocol for a task, into results/TASK by default",
        (Positional("task", "composer|genre|latin|mood|tag"), Positional("labels", "LABELS", "?")),
        ("--out", *PROTOCOL, *TRAINING),
        prints_ranking=True,
    ),
    "score": Command(
        "api.scoring:score",
        "score predictions: one file, or one directory of folds, per system",
        (Positional("truth", "TRUTH"), Positional("predictions", "PREDICTIONS", "+")),
        (
            "--out",
            "--hierarchy",
            "--title",
            "--target-type",
            *LISTS,
            "--tag-separator",
            "--groups",
            "--seed",
            "--quiet",
        ),
        prints_ranking=True,
    ),
    "export": Command(
        "api.features:export",
        "write named features as CSV",
        (_LIST, _CSV),
        (*SYSTEM, *LISTS, "--high-level", *EXTRACTION, "--seed", *RUNTIME),
    ),
    "duplicates": Command(
        "api.duplicates:duplicates",
        "list the clips that are duplicates or excerpts of one recording",
        (_LIST, _CSV),
        ("--root", "--columns", "--excerpt", *RUNTIME),
    ),
    "package": Command(
        "submission.build:package",
        "write a MIREX submission that runs without a network",
        (_OUTDIR,),
        (
            "--contact",
            "--measure-on",
            *SYSTEM,
            "--excerpt",
            "--melody-track",
            *LISTS,
            "--tag-separator",
            "--jobs",
            "--seed",
            "--quiet",
        ),
        reads_clips=False,
    ),
    "mirex-train": Command(
        "api.mirex_scripts:train_in_scratch",
        "MIREX's Train.sh: train, and save the model in the scratch directory",
        (_SCRATCH, _TRAIN),
        TRAINING,
        (_merge_scratch, _take_single_validation),
    ),
    "mirex-classify": Command(
        "api.mirex_scripts:classify_from_scratch",
        "MIREX's Classify.sh: classify clips with a model from the scratch directory",
        (_SCRATCH, _TEST, _OUT, _BINARY),
        ("--model", *CLASSIFYING),
        (_merge_scratch, _convert_tag_outputs),
    ),
}
