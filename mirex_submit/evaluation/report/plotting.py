"""The style and layout of plots. A `Figure` is drawn without pyplot, and saved with deterministic bytes."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.textpath import text_to_path

from mirex_submit.evaluation.report.formatting import to_printable

_MAX_TEXT_LENGTH = 28
_MAX_LEGEND_ROW_COUNT = 12
# Okabe and Ito's palette, which is distinguishable with color blindness.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#999999")
REFERENCE_LINE: dict[str, Any] = {"color": "#888888", "linewidth": 0.8, "linestyle": "--"}
_RC_PARAMS: dict[Any, Any] = {
    **{name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"},
    "text.parse_math": False,  # a label may contain dollar signs
    "svg.fonttype": "none",  # text stays text, in the viewer's fonts
    "svg.hashsalt": "mirex-submit",  # the default is random
    "pdf.fonttype": 42,  # publishers reject the default, Type 3
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # a fixed position needs no layout pass
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "lines.markersize": 4,
    "legend.frameon": False,
    "savefig.dpi": 150,
}


class RenderedFigure(NamedTuple):
    svg: bytes
    pdf: bytes


@contextmanager
def use_report_style() -> Iterator[None]:
    with matplotlib.rc_context(_RC_PARAMS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from")
        yield


def save_figure(figure: Figure) -> RenderedFigure:
    svg, pdf = io.BytesIO(), io.BytesIO()
    metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    # The layout is computed once, instead of in an extra draw for each format.
    TightLayoutEngine().execute(figure)
    figure.savefig(svg, format="svg", metadata=metadata)
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return RenderedFigure(svg.getvalue(), pdf.getvalue())


def create_figure(
    panel_width: float, panel_height: float, *, panel_count: int = 1, max_column_count: int = 2, sharex: bool = False
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its panels. Sizes are in inches."""
    column_count = min(panel_count, max_column_count)
    row_count = math.ceil(panel_count / column_count)
    figure = Figure((panel_width * column_count, panel_height * row_count))
    panels: list[Axes] = []
    for index in range(panel_count):
        axes = figure.add_subplot(row_count, column_count, index + 1, sharex=panels[0] if sharex and panels else None)
        axes.locator_params(nbins=7, steps=[1, 2, 5, 10])
        panels.append(axes)
    return figure, panels


def set_row_labels(axes: Axes, labels: Sequence[str], row_count: int | None = None) -> None:
    axes.set_yticks(range(len(labels)), map(shorten_label, labels))
    axes.set_ylim((row_count or len(labels)) - 0.5, -0.5)


def add_legend(figure: Figure, axes: Axes, names: Sequence[str]) -> None:
    """Add a legend of the lines to the right of `axes`, and widen the figure by its width."""
    # Explicit labels, because matplotlib drops an artist's own label if it starts with an underscore.
    labels, column_count = [shorten_label(name) for name in names], math.ceil(len(names) / _MAX_LEGEND_ROW_COUNT)
    legend = axes.legend(axes.lines, labels, loc="upper left", bbox_to_anchor=(1, 1), ncols=column_count)
    figure.set_figwidth(figure.get_figwidth() + legend.get_window_extent().width / figure.dpi)


def measure_width_inches(label: str) -> float:
    return text_to_path.get_text_width_height_descent(shorten_label(label), FontProperties(), ismath=False)[0] / 72


def get_line_style(index: int) -> dict[str, Any]:
    return {"color": COLORS[index % len(COLORS)], "linestyle": "-" if index < len(COLORS) else "--"}


def shorten_label(text: str) -> str:
    """Return printable text with the middle of a long name removed: names often differ only at their ends."""
    text, half_length = to_printable(text), _MAX_TEXT_LENGTH // 2
    return text if len(text) <= _MAX_TEXT_LENGTH else f"{text[:half_length]}…{text[1 - half_length :]}"
