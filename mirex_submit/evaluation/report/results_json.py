"""results.json: the same bytes for the same input and seed."""

from collections.abc import Mapping
from typing import Any

import orjson

from mirex_submit.evaluation.report.formatting import escape_surrogates, round_significant
from mirex_submit.evaluation.schema import FORMAT_VERSION, EvaluationData

_EXCLUDED_FIELDS = ("timing", "scatter_points")


def serialize_results(evaluation: EvaluationData) -> bytes:
    fields = {name: value for name, value in vars(evaluation).items() if name not in _EXCLUDED_FIELDS}
    document = _to_json_types({"format": FORMAT_VERSION, **fields})
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _to_json_types(value: Any) -> Any:
    if isinstance(value, float):
        return round_significant(value)
    if isinstance(value, str):
        return escape_surrogates(value)
    if isinstance(value, int | None):
        return value
    if isinstance(value, list | tuple):
        items = [_to_json_types(item) for item in value]
        is_numeric_row = bool(items) and isinstance(items[0], float)
        return orjson.Fragment(orjson.dumps(items)) if is_numeric_row else items  # a fragment stays on one line
    fields = value if isinstance(value, Mapping) else vars(value)
    return {_to_json_types(name): _to_json_types(item) for name, item in fields.items()}
