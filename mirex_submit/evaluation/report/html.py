"""The report: one HTML file with no script, which loads nothing but the clips that a reader plays."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from mirex_submit.errors import format_count
from mirex_submit.evaluation.report.formatting import escape_surrogates, format_duration
from mirex_submit.evaluation.report.table import Table
from mirex_submit.evaluation.report.tables import build_tables
from mirex_submit.evaluation.report.text import format_conclusion, format_confound_warning, format_dataset_summary
from mirex_submit.evaluation.schema import EvaluationData


class Section(NamedTuple):
    """A part of the report. It appears if the evaluation has one of its figures or tables."""

    anchor: str
    title: str
    figure_caption: str = ""  # the figures are those whose name starts with `anchor`
    table_names: tuple[str, ...] = ()


# These follow the ranking and the protocol.
_SECTIONS = (
    Section("differences", "Significance", table_names=("differences", "friedman")),
    Section("confounds", "File-property baseline", table_names=("property_baseline",)),
    Section(
        "learning_curve",
        "Learning curve",
        "Bars are 95% confidence intervals. If a curve still rises at its right end, more training clips would "
        "probably help.",
        ("learning_curve",),
    ),
    Section(
        "windows",
        "Window length",
        "Each clip's prediction is the vote of its windows. A curve's peak is selected on the test clips, so it is "
        "optimistic.",
    ),
    Section(
        "confusion",
        "Confusion",
        "Numbers count test clips in all repeats, and the shade is their fraction of the row.",
        ("confusion",),
    ),
    Section("tags", "Tags", "The best system on each tag, or on the 60 most frequent ones."),
    Section(
        "scatter",
        "Predictions",
        "The best system, on at most 1,000 test clips and 12 targets. An exact prediction lies on the dashed line.",
    ),
    Section("outputs", "Breakdown", table_names=("output_comparison", "outputs", "metrics", "folds", "members")),
    Section("label_errors", "Likely annotation errors", table_names=("label_errors",)),
    Section(
        "calibration",
        "Calibration",
        "Left: calibrated probabilities lie on the diagonal; bins with very few cases are not drawn. Right: how often "
        "the predictions are correct if only the most probable ones are kept.",
        ("calibration",),
    ),
    Section("overlap", "Error overlap", table_names=("overlap",)),
    Section(
        "importance",
        "Feature importance",
        "Permutation importance: each block's fraction of the loss that results from shuffling one feature block at a "
        "time, on a sample of the test clips. Correlated blocks substitute for each other, so a low value does not "
        "show that a block is useless.",
        ("importance",),
    ),
    Section("unreadable", "Unreadable and offline clips", table_names=("unreadable",)),
)


def render_report(
    evaluation: EvaluationData,
    tables: Mapping[str, Table],
    svg_figures: Mapping[str, bytes],
    output_directory: Path,
    *,
    playable: bool,
) -> str:
    """Return the page that belongs in `output_directory`. Browsers cannot play MIDI, hence `playable`."""
    # An inline SVG element has no XML prolog. matplotlib has escaped its text.
    figures = {name: svg[svg.index(b"<svg") :].decode() for name, svg in svg_figures.items()}
    sections = [
        (section, section_figures)
        for section in _SECTIONS
        if (section_figures := [svg for name, svg in figures.items() if name.startswith(section.anchor)])
        or not tables.keys().isdisjoint(section.table_names)
    ]
    # The absolute URL is valid if the report is moved alone, and the relative one if it is moved with the clips.
    clip_urls = {
        escape_surrogates(clip.path): [
            Path(clip.path).as_uri(),
            "./" + quote(os.fsencode(os.path.relpath(clip.path, output_directory))),
        ]
        for clip in evaluation.suspects
        if os.path.isabs(clip.path)  # a waveform has only a name
    }
    return _render_template(
        "page.html",
        evaluation,
        tables=tables,
        ranking_figure=figures.get("ranking"),
        sections=sections,
        clip_urls=clip_urls,
        playable=playable,
        provenance=list(_flatten_mapping(evaluation.provenance)),
    )


def render_notebook_summary(evaluation: EvaluationData) -> str:
    """Return the ranking, the conclusion and the warnings as an HTML fragment with no style of its own."""
    return _render_template("notebook.html", evaluation, tables=build_tables(evaluation))


def _render_template(name: str, evaluation: EvaluationData, **variables: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__name__.rpartition(".")[0], "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # optimizing takes longer than it saves in one rendering
    )
    environment.filters.update(
        format_count=format_count,
        format_duration=format_duration,
        get_path_tail=lambda path: Path(path).parts[-2:],
    )
    return environment.get_template(name).render(
        evaluation=evaluation,
        dataset_summary=format_dataset_summary(evaluation),
        conclusion=format_conclusion(evaluation),
        confound_warning=format_confound_warning(evaluation),
        **variables,
    )


def _flatten_mapping(mapping: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the dotted key and the text of each leaf."""
    for key, value in mapping.items():
        if isinstance(value, list | tuple) and any(isinstance(item, Mapping) for item in value):
            value = {str(number): item for number, item in enumerate(value, 1)}
        if isinstance(value, Mapping):
            yield from _flatten_mapping(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
