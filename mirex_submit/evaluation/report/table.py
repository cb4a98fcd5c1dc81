"""A table's content, independent of its output format. Does not import numpy."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from mirex_submit.evaluation.metrics.definitions import METRICS
from mirex_submit.evaluation.report.formatting import (
    escape_surrogates,
    format_interval,
    format_metric,
    format_number,
    format_p_value,
    round_significant,
)
from mirex_submit.evaluation.schema import SIGNIFICANCE_LEVEL, ConfidenceInterval

MAX_DISPLAYED_ROW_COUNT = 600  # in HTML and LaTeX; a CSV file has every row

CellStyle = Literal["text", "path", "number", "significant", "heat"]


class Cell(NamedTuple):
    value: str | float  # in a CSV file and a DataFrame; NaN is an empty cell
    text: str  # as displayed
    style: CellStyle = "number"
    bounds: tuple[float, float] | None = None  # of the confidence interval
    bounds_text: str = ""

    @classmethod
    def from_text(cls, text: str, style: CellStyle = "text") -> "Cell":
        return cls(escape_surrogates(text), escape_surrogates(text), style)

    @classmethod
    def from_number(cls, value: float, format_spec: str = ",") -> "Cell":
        return cls(value, format_number(value, format_spec))

    @classmethod
    def from_metric(cls, metric: str, value: float, style: CellStyle = "number") -> "Cell":
        return cls(value, format_metric(metric, value), style)

    @classmethod
    def from_interval(cls, metric: str, interval: ConfidenceInterval | None) -> "Cell":
        if interval is None or math.isnan(interval.value):
            return cls.from_metric(metric, math.nan)
        bounds = interval.low, interval.high
        return cls.from_metric(metric, interval.value)._replace(
            bounds=bounds, bounds_text=format_interval(metric, *bounds)
        )

    @classmethod
    def from_p_value(cls, p_value: float) -> "Cell":
        return cls(p_value, format_p_value(p_value), "significant" if p_value < SIGNIFICANCE_LEVEL else "number")


EMPTY_CELL = Cell(math.nan, "")


class Column(NamedTuple):
    key: str  # in a CSV file and a DataFrame
    title: str
    is_text: bool
    has_bounds: bool


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    rows: Sequence[Mapping[str, Cell]]  # by column key; a row may leave out columns
    column_titles: Mapping[str, str]  # for the keys that are neither a metric nor their own title
    is_collapsed: bool = False  # in HTML

    @cached_property
    def columns(self) -> list[Column]:
        columns = []
        for key in dict.fromkeys(key for row in self.rows for key in row):
            cells = [row[key] for row in self.rows if key in row]
            title = self.column_titles.get(key, METRICS[key].title if key in METRICS else key.replace("_", " "))
            is_text = any(cell.style in ("text", "path") for cell in cells)
            columns.append(Column(key, title, is_text, any(cell.bounds for cell in cells)))
        return columns

    @property
    def displayed_rows(self) -> list[list[Cell]]:
        keys = [column.key for column in self.columns]
        return [[row.get(key, EMPTY_CELL) for key in keys] for row in self.rows[:MAX_DISPLAYED_ROW_COUNT]]

    def to_records(self) -> list[list[str | float]]:
        """Return the header and the rows, with each confidence interval as columns KEY_low and KEY_high."""
        records: list[list[str | float]] = [[] for _ in range(1 + len(self.rows))]
        for column in self.columns:
            key = escape_surrogates(column.key)
            records[0] += [key, f"{key}_low", f"{key}_high"] if column.has_bounds else [key]
            for record, row in zip(records[1:], self.rows, strict=True):
                cell = row.get(column.key, EMPTY_CELL)
                values = [cell.value, *(cell.bounds or (math.nan, math.nan))] if column.has_bounds else [cell.value]
                record += [round_significant(value) if isinstance(value, float) else value for value in values]
        return records
