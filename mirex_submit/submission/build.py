"""Writes a MIREX submission: the four scripts for one system, the wheels that they need, and a README."""

import os
import platform
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mirex_submit.api.inputs import detect_clips_media_type, read_training_clips, reject_unused_columns
from mirex_submit.api.options import OneOrMany, Options, parse_options, reject_unknown_options
from mirex_submit.api.run_configs import build_single_run_config
from mirex_submit.datatypes.clips import TargetType
from mirex_submit.errors import UsageError, log_warning
from mirex_submit.learn.systems import SYSTEMS
from mirex_submit.lists.clips import Source
from mirex_submit.paths import StrPath
from mirex_submit.submission.resource_usage import measure_resources
from mirex_submit.submission.scripts import list_scripts
from mirex_submit.submission.wheels import collect_wheels

_TEMPLATE_DIRECTORY = Path(__file__).parent
_PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


@reject_unknown_options
def package(
    outdir: StrPath,
    *,
    contact: str | None = None,
    measure_on: Source | None = None,
    system: OneOrMany[str] = None,
    window: OneOrMany[int] = None,
    word_length: int | None = None,
    target_type: TargetType = "multiclass",
    excerpt: float | None = None,
    melody_track: str | None = None,
    root: StrPath | None = None,
    label_from: str | None = None,
    columns: OneOrMany[str] = None,
    tag_separator: str | None = None,
    jobs: int | None = None,
    seed: int = 0,
    quiet: bool = False,
) -> Path:
    """Write the submission atomically into the new directory `outdir`, and return its path.

    The README reports the resources that the scripts use on the annotated list `measure_on`, or on synthetic clips.
    """
    options = parse_options(locals())
    if measure_on is None and (root or label_from or columns or tag_separator):
        raise UsageError("--root, --label-from, --columns and --tag-separator apply only to --measure-on.")
    reject_unused_columns([measure_on], options)
    clips = None if measure_on is None else read_training_clips(measure_on, None, options)
    requires_midi = melody_track or any(SYSTEMS[name].is_windowed for name in options.system if name in SYSTEMS)
    media_type = detect_clips_media_type(clips or [], default="midi" if requires_midi else "audio")
    system_name = build_single_run_config(media_type, options).system
    output_directory = Path(os.path.realpath(os.path.expanduser(outdir)))
    if output_directory.exists() and (not output_directory.is_dir() or any(output_directory.iterdir())):
        raise UsageError(f"{os.fspath(outdir)} exists. Remove it, or specify a new directory for the submission.")
    if not contact:
        log_warning("the README has no contact, which MIREX requires. Pass --contact, or edit the README.")

    output_directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", suffix=".partial", dir=output_directory.parent) as temporary_directory:
        staging_directory = Path(temporary_directory, "submission")
        extraction_arguments, training_arguments = _format_arguments(system_name, options)
        _write_scripts(staging_directory, options.target_type, extraction_arguments, training_arguments)
        log_warning("collecting the wheels with pip.")
        versions = collect_wheels(staging_directory)
        log_warning("running the scripts to measure their time and memory.")
        resources = measure_resources(staging_directory, clips, media_type, options.target_type, options.jobs)
        _render_template(
            "readme.md",
            staging_directory / "README.md",
            system_name=system_name,
            system=SYSTEMS[system_name],
            media_type=media_type,
            target_type=options.target_type,
            scripts=list_scripts(options.target_type),
            arguments=shlex.join(training_arguments),
            contact=contact,
            versions=versions,
            resources=resources,
            platform=platform,
        )
        staging_directory.replace(output_directory)
    return output_directory


def _format_arguments(system_name: str, options: Options) -> tuple[list[str], list[str]]:
    """Return the command-line options of extraction, and those of training."""
    values = {
        "--system": system_name,
        "--window": next(iter(options.window), None),
        "--word-length": options.word_length,
        "--excerpt": options.excerpt,
        "--melody-track": options.melody_track,
    }
    arguments = [f"{name}={value}" for name, value in values.items() if value is not None]
    return arguments, [*arguments, f"--target-type={options.target_type}", f"--seed={options.seed}"]


def _write_scripts(
    directory: Path, target_type: TargetType, extraction_arguments: Sequence[str], training_arguments: Sequence[str]
) -> None:
    (directory / "setup").mkdir(parents=True)
    for name in ("environment.sh", "install.py"):
        shutil.copyfile(_TEMPLATE_DIRECTORY / name, directory / "setup" / name)
    arguments_by_subcommand = {
        "extract": extraction_arguments,
        "train-test": training_arguments,
        "mirex-train": training_arguments,
        "mirex-classify": [],  # the model records its options
    }
    for script in list_scripts(target_type):
        command = shlex.join([script.subcommand, *arguments_by_subcommand[script.subcommand]])
        _render_template("script.sh", directory / script.name, script=script, command=command)
        (directory / script.name).chmod(0o755)


def _render_template(name: str, output_path: Path, **values: Any) -> None:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATE_DIRECTORY),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    text = environment.get_template(name).render(python_version=_PYTHON_VERSION, **values)
    output_path.write_text(text, encoding="utf-8", errors="replace")
