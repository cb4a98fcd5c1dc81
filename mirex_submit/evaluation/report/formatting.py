"""Formats numbers and user text for display. Does not import numpy."""

import math
import re
from typing import Any

from mirex_submit.errors import format_truncated_list
from mirex_submit.evaluation.metrics.definitions import METRICS

_UNDEFINED = "n/a"
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")


def format_number(value: float, format_spec: str) -> str:
    return _UNDEFINED if math.isnan(value) else format(value, format_spec)


def format_percent(fraction: float) -> str:
    return format_number(100 * fraction, "z.1f")


def format_metric(metric: str, value: float, *, with_unit: bool = False) -> str:
    """Return a fraction in percent, an error in its target's unit, and other metrics with three decimals."""
    if METRICS[metric].is_fraction:
        return format_percent(value) + ("%" if with_unit and not math.isnan(value) else "")
    if 999.95 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return format_number(value, "z#.4g" if METRICS[metric].maximum == math.inf or abs(value) >= 100 else "z.3f")


def format_interval(metric: str, low: float, high: float) -> str:
    if math.isnan(low) or math.isnan(high):
        return _UNDEFINED
    separator = "-" if METRICS[metric].is_fraction else " to "
    return f"{format_metric(metric, low)}{separator}{format_metric(metric, high)}"


def format_p_value(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else format_number(p_value, ".3f" if p_value < 0.1 else ".2f")


def format_duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds < 100 else f"{seconds / 60:.1f} min"


def format_params(value: Any) -> str:
    """Return hyperparameters on one line, without an ensemble's members, which have their own table."""
    if isinstance(value, dict):
        entries = [
            f"{name} ({format_params(item)})" if isinstance(item, dict) else f"{name} = {format_params(item)}"
            for name, item in value.items()
            if name != "members"
        ]
        return format_truncated_list(entries, max_count=3)
    if isinstance(value, list | tuple):
        return f"[{format_truncated_list([format_params(item) for item in value])}]"
    return f"{value:z.{5 if value > 100 else 3}g}" if isinstance(value, float) else str(value)


def round_significant(value: float) -> float:
    """Round to six significant digits, which hides the last bits, in which processors differ."""
    return float(f"{value:z.6g}")


def escape_surrogates(text: str) -> str:
    """Return text that can be encoded. A file name need not be valid Unicode."""
    return text.encode(errors="backslashreplace").decode()


def to_printable(text: str) -> str:
    """Return `text` on one line, without the control characters that XML and TeX reject and terminals interpret."""
    return _CONTROL_CHARACTER.sub(" ", escape_surrogates(text))
