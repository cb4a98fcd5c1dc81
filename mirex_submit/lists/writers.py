"""Writers of lists, predictions and CSV tables. Every file is written atomically, and `lists` can read it back."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any

from mirex_submit.atomic_io import open_atomic
from mirex_submit.datatypes.clips import Clip, TargetType
from mirex_submit.lists.delimited import escape_formula, quote_cell
from mirex_submit.paths import StrPath

if TYPE_CHECKING:
    from mirex_submit.datatypes.predictions import PredictionMatrix

_PROBABILITY_DECIMALS = 6
_BOM_LOOKAHEAD_BYTES = 64 * 2**20
_CSV_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_TSV_NEEDS_QUOTES = re.compile(r'[\t\r\n]|^"(.*"|([^"]|"")*)$')


def write_tsv(path: StrPath, rows: Iterable[Sequence[str]]) -> None:
    """Write tab-separated UTF-8 lines. A cell is quoted only if it could not be read back otherwise."""
    with open_atomic(path) as stream:
        for row in rows:
            line = "\t".join(quote_cell(cell) if _TSV_NEEDS_QUOTES.search(cell) else cell for cell in row)
            stream.write(f"{line}\n".encode(errors="surrogateescape"))


def write_csv(path: StrPath, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write rows of text, numbers and None. A 1-D array in a row fills one cell per value, and is the fastest form.

    Numbers are written with the fewest digits that round-trip. A non-finite number gives an empty cell.
    """
    lines = map(_encode_csv_row, chain([header], rows))
    with open_atomic(path) as stream:
        prefix = bytearray()
        while len(prefix) < _BOM_LOOKAHEAD_BYTES and (line := next(lines, None)):
            prefix += line
        if not prefix.isascii():
            stream.write(BOM_UTF8)  # Excel decodes UTF-8 only after a byte-order mark
        stream.write(prefix)
        stream.writelines(lines)


def format_csv(rows: Iterable[Iterable[Any]]) -> bytes:
    """Return the content that `write_csv` would write. The header is the first of `rows`."""
    content = b"".join(map(_encode_csv_row, rows))
    return content if content.isascii() else BOM_UTF8 + content


def _encode_csv_row(row: Iterable[Any]) -> bytes:
    parts = (
        b",".join(map(_encode_csv_text, cells)) if is_text else _encode_csv_numbers(list(cells))
        for is_text, cells in groupby(row, lambda cell: isinstance(cell, str))
    )
    return b",".join(parts) + b"\n"


def _encode_csv_text(cell: str) -> bytes:
    cell = escape_formula(cell)
    return (quote_cell(cell) if _CSV_NEEDS_QUOTES.search(cell) else cell).encode(errors="surrogateescape")


def _encode_csv_numbers(values: list[Any]) -> bytes:
    import orjson

    encoded = orjson.dumps(values, default=lambda array: array.tolist(), option=orjson.OPT_SERIALIZE_NUMPY)
    return encoded.translate(None, b"[]").replace(b"null", b"")


def write_annotations(path: StrPath, clips: Sequence[Clip], target_type: TargetType) -> None:
    """Write a training list with absolute paths. A multilabel clip with no tag gets a line with its path alone."""
    rows: Iterable[Sequence[str]]
    if target_type == "multiclass":
        rows = ((clip.path, clip.label or "") for clip in clips)
    elif target_type == "multilabel":
        tags = ([tag for tag, value in (clip.values or {}).items() if value] for clip in clips)
        rows = _format_tag_rows([clip.path for clip in clips], tags, include_untagged=True)
    else:
        target_names = list(clips[0].values or {}) if clips else []
        values = ([(clip.values or {})[name] for name in target_names] for clip in clips)
        rows = _format_regression_rows([clip.path for clip in clips], target_names, values)
    write_tsv(path, rows)


def write_predictions(
    path: StrPath,
    raw_paths: Sequence[str],
    output_names: Sequence[str],
    target_type: TargetType,
    predictions: "PredictionMatrix",
    *,
    include_untagged: bool = False,
) -> None:
    """Write OUT. `raw_paths` is indexed by `predictions.clip_indices`.

    A multilabel clip with no predicted tag has no line or, with `include_untagged`, a line with its path alone.
    """
    row_paths = _get_row_paths(raw_paths, predictions)
    rows: Iterable[Sequence[str]]
    if target_type == "multiclass":
        rows = zip(row_paths, (output_names[index] for index in predictions.values), strict=True)
    elif target_type == "multilabel":
        tags = ([output_names[index] for index in decisions.nonzero()[0]] for decisions in predictions.values)
        rows = _format_tag_rows(row_paths, tags, include_untagged=include_untagged)
    else:
        rows = _format_regression_rows(row_paths, output_names, predictions.values)
    write_tsv(path, rows)


def write_probabilities(
    path: StrPath,
    raw_paths: Sequence[str],
    output_names: Sequence[str],
    target_type: TargetType,
    predictions: "PredictionMatrix",
) -> None:
    """Write a CSV table of class probabilities, tag probabilities, or estimates with their interval bounds."""
    row_paths = _get_row_paths(raw_paths, predictions)
    if target_type == "regression":
        column_names, values = predictions.get_interval_table(output_names)
        write_csv(path, ["path", *column_names], zip(row_paths, values, strict=True))
        return
    probabilities = _round_probabilities(predictions)
    if target_type == "multilabel":
        write_csv(path, ["path", *output_names], zip(row_paths, probabilities, strict=True))
    else:
        labels = [output_names[index] for index in predictions.values]
        write_csv(path, ["path", "label", *output_names], zip(row_paths, labels, probabilities, strict=True))


def write_mirex_tag_files(
    affinity_path: StrPath,
    binary_path: StrPath,
    raw_paths: Sequence[str],
    output_names: Sequence[str],
    predictions: "PredictionMatrix",
) -> None:
    """Write MIREX's AFFINITY and BINARY files: `path<TAB>tag<TAB>number` for every clip and tag."""
    row_paths = _get_row_paths(raw_paths, predictions)
    for path, matrix, number_format in (
        (affinity_path, _round_probabilities(predictions), f".{_PROBABILITY_DECIMALS}f"),
        (binary_path, predictions.values.astype(int), "d"),
    ):
        rows = (
            (row_path, tag, format(value, number_format))
            for row_path, values in zip(row_paths, matrix, strict=True)
            for tag, value in zip(output_names, values.tolist(), strict=True)
        )
        write_tsv(path, rows)


def _get_row_paths(raw_paths: Sequence[str], predictions: "PredictionMatrix") -> list[str]:
    return [raw_paths[clip_index] for clip_index in predictions.clip_indices]


def _round_probabilities(predictions: "PredictionMatrix") -> Any:
    outputs = predictions.outputs
    return outputs.round(_PROBABILITY_DECIMALS) if outputs.dtype.kind == "f" else outputs.astype(int)


def _format_tag_rows(
    paths: Sequence[str], tags: Iterable[Sequence[str]], *, include_untagged: bool
) -> Iterator[Sequence[str]]:
    for path, clip_tags in zip(paths, tags, strict=True):
        yield from ((path, tag) for tag in clip_tags)
        if include_untagged and not clip_tags:
            yield (path,)


def _format_regression_rows(
    paths: Sequence[str], target_names: Sequence[str], values: Iterable[Iterable[Any]]
) -> Iterator[Sequence[str]]:
    yield ("path", *target_names)
    for path, clip_values in zip(paths, values, strict=True):
        yield (path, *map(str, clip_values))  # the shortest text that round-trips, for numpy scalars too
