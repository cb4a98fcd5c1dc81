"""Every option, defined once, and the sets of options that the subcommands share."""

import argparse
from typing import Any

from mirex_submit.learn.systems import DEFAULT_SYSTEM, DEFAULT_WINDOW, DEFAULT_WORD_LENGTH, SYSTEMS


def _parse_windows(text: str) -> list[int]:
    try:
        ranges = [[int(bound) for bound in part.split("-", 1)] for part in text.split(",")]
    except ValueError:
        ranges = []
    if not ranges or not all(1 <= bounds[0] <= bounds[-1] <= 100 for bounds in ranges):
        raise argparse.ArgumentTypeError(f"got '{text}', expected bar counts from 1 to 100, such as 60, 30,60 or 1-100")
    return [bar_count for bounds in ranges for bar_count in range(bounds[0], bounds[-1] + 1)]


def _parse_fractions(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"got '{text}', expected fractions such as 0.25,0.5,1") from None


def _define_option(metavar: str | tuple[str, ...] | None, help_text: str, **settings: Any) -> dict[str, Any]:
    return {"help": help_text, **({"metavar": metavar} if metavar else {"action": "store_true"}), **settings}


def _define_repeatable(metavar: str | tuple[str, ...], help_text: str, **settings: Any) -> dict[str, Any]:
    return _define_option(metavar, f"{help_text}; repeatable", action="append", **settings)


OPTIONS = {
    "--system": _define_option("NAME", f"{', '.join(SYSTEMS)}; or all (default: {DEFAULT_SYSTEM})", action="append"),
    "--window": _define_option(
        "BARS",
        f"MIDI window length; evaluate also takes 30,60 or 1-100 (default: {DEFAULT_WINDOW})",
        type=_parse_windows,
        action="extend",
    ),
    "--word-length": _define_option("N", f"notes per MIDI n-gram, 2 or 3 (default: {DEFAULT_WORD_LENGTH})", type=int),
    "--target-type": _define_option("TYPE", "multiclass (default), multilabel for tags, or regression"),
    "--tag-separator": _define_option("TEXT", "split each label cell into tags at this text, such as ';'"),
    "--validation": _define_option(
        "LIST",
        "clips that select hyperparameters and calibration, and are not trained on; one per --split",
        action="append",
    ),
    "--root": _define_option("DIR", "base directory of the lists' relative paths"),
    "--label-from": _define_option("folder|tag:NAME", "take labels from directory names, or from a metadata field"),
    "--columns": _define_repeatable(
        "ROLE=NAME,...", "select a table's path, label, group, split, target or prediction columns"
    ),
    "--groups": _define_option("FILE|folder|none", "clips that must share a fold (default: by artist metadata)"),
    "--features": _define_repeatable("PATH", "external features: CSV, .npz, Parquet or a directory of .npy files"),
    "--use": _define_option(
        "builtin|both|own|each", "which features to train on (default: both); repeatable in evaluate", action="append"
    ),
    "--high-level": _define_repeatable("MODEL", "add a saved model's outputs as features"),
    "--embedding": _define_repeatable("ENCODER", "add a pretrained encoder: a hub id, a directory or MODULE:FUNCTION"),
    "--trust-remote-code": _define_option(None, "allow an encoder's repository to run its own code"),
    "--excerpt": _define_option("SECONDS", "decode only this much from the middle of each audio file", type=float),
    "--melody-track": _define_option("NAME", "use the MIDI track of this name as the melody"),
    "--scratch": _define_option("DIR", "feature cache (default: $MIREX_SCRATCH, else ./scratch if it exists)"),
    "--jobs": _define_option("N", "cores to use (default: all available)", type=int),
    "--scheduler": _define_option("ADDRESS", "run on the Dask cluster of this scheduler"),
    "--seed": _define_option("N", "seed of the folds and of sampling (default: 0)", type=int),
    "--quiet": _define_option(None, "hide the progress bar and warnings"),
    "--verbose": _define_option(None, "show the traceback of each unexpected error in a clip"),
    "--probabilities": _define_option("FILE.csv", "also write calibrated probabilities, or a regression's intervals"),
    "--review": _define_option("FILE.csv", "also write the clips to check, least certain first"),
    "--playlists": _define_option("DIR", "also write one M3U8 playlist per label"),
    "--segments": _define_option("FILE.csv", "also write a timeline of each audio file"),
    "--model": _define_option("FILE", "use this model instead of selecting one from the scratch directory"),
    "--split": _define_repeatable(("TRAIN", "TEST"), "run this split as given; TEST has labels too", nargs=2),
    "--folds": _define_option("N", "number of cross-validation folds (default: 3)", type=int),
    "--repeats": _define_option("N", "number of times to draw the folds (default: 1)", type=int),
    "--hierarchy": _define_option("FILE", "each label followed by its ancestors, for hierarchical scores"),
    "--train-fractions": _define_option(
        "0.25,0.5,1", "add a learning curve at these training sizes", type=_parse_fractions
    ),
    "--title": _define_option("TEXT", "the report's title (default: the list's name)"),
    "--out": _define_option("OUTDIR", "output directory for the report", dest="outdir"),
    "--contact": _define_option("TEXT", "name and address for the submission's README"),
    "--measure-on": _define_option("LIST", "labelled clips on which to measure the README's time and memory"),
}
ALIASES = {"--jobs": ["-numThreads"]}  # MIREX's spelling

SYSTEM = ("--system", "--window", "--word-length", "--target-type")
LISTS = ("--root", "--label-from", "--columns")
EXTRACTION = ("--embedding", "--trust-remote-code", "--excerpt", "--melody-track")
RUNTIME = ("--scratch", "--jobs", "--scheduler", "--quiet", "--verbose")
EXTERNAL = ("--features", "--use", "--high-level")
TRAINING = (*SYSTEM, "--validation", "--groups", *LISTS, "--tag-separator", *EXTERNAL, *EXTRACTION, "--seed", *RUNTIME)
OUTPUTS = ("--probabilities", "--review", "--playlists", "--segments")
CLASSIFYING = (*OUTPUTS, "--system", "--target-type", *LISTS, "--features", *EXTRACTION, "--seed", *RUNTIME)
PROTOCOL = ("--folds", "--repeats", "--hierarchy", "--train-fractions", "--title")
