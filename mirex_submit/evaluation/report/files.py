"""The files that an evaluation renders into its output directory. Does not import numpy."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from mirex_submit.evaluation.report.latex import render_latex_table
from mirex_submit.evaluation.report.tables import TABLE_BUILDERS, build_tables
from mirex_submit.evaluation.schema import MAX_FEATURED_COUNT, EvaluationData

_FIGURE_NAMES = (
    *("ranking", "windows", "learning_curve", "tags", "scatter", "calibration", "importance"),
    *(f"confusion_{rank}" for rank in range(1, MAX_FEATURED_COUNT + 1)),
)
# Every name that `render_output_files` can yield, so that the directory can be validated before any work.
OUTPUT_FILE_NAMES = (
    *(f"tables/{name}.{extension}" for name in TABLE_BUILDERS for extension in ("csv", "tex")),
    *(f"figures/{name}.{extension}" for name in _FIGURE_NAMES for extension in ("svg", "pdf")),
    "results.json",
    "report.html",
)

CsvFormatter = Callable[[Iterable[Sequence[str | float]]], bytes]


def render_output_files(
    evaluation: EvaluationData, output_directory: Path, *, playable: bool, format_csv: CsvFormatter
) -> Iterator[tuple[str, bytes]]:
    """Yield the relative name and the content of each file, with results.json and report.html last.

    Clips get an audio player in the report if `playable`. `format_csv` must escape spreadsheet formulas in text.
    """
    from mirex_submit.evaluation.report.figures import render_figures
    from mirex_submit.evaluation.report.html import render_report
    from mirex_submit.evaluation.report.results_json import serialize_results

    tables, figures = build_tables(evaluation), render_figures(evaluation)
    for name, table in tables.items():
        records = ([_blank_undefined(value) for value in record] for record in table.to_records())
        yield f"tables/{name}.csv", format_csv(records)
        yield f"tables/{name}.tex", render_latex_table(table).encode()
    for name, figure in figures.items():
        yield f"figures/{name}.svg", figure.svg
        yield f"figures/{name}.pdf", figure.pdf
    yield "results.json", serialize_results(evaluation)
    svg_figures = {name: figure.svg for name, figure in figures.items()}
    report = render_report(evaluation, tables, svg_figures, output_directory, playable=playable)
    yield "report.html", report.encode(errors="backslashreplace")


def _blank_undefined(value: str | float) -> str | float:
    return "" if isinstance(value, float) and math.isnan(value) else value
