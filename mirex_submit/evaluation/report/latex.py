"""A table as a LaTeX tabular with booktabs rules. Does not import numpy."""

import os
import re
import unicodedata
from collections.abc import Sequence

from mirex_submit.evaluation.report.formatting import to_printable
from mirex_submit.evaluation.report.table import Cell, Column, Table

_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # After \\ or a rule, a bracket or a star would be read as an argument.
    **{character: f"{{{character}}}" for character in "[*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",  # babel makes this character active in several languages
    "²": r"\textsuperscript{2}",
    "χ": r"$\chi$",
    "Δ": r"$\Delta$",
}
_PDFLATEX_SYMBOLS = "ßæÆøØœŒłŁı–—‘’“”…"
_OGONEK = "\u0328"  # the one accent of Latin Extended-A that the default font encoding lacks
# pdfLaTeX stops at a character that it has no font for, so it gets the code point. XeLaTeX and LuaLaTeX get the text.
_UNICODE_MACRO = r"\providecommand{\unicodeorcode}[2]{\ifdefined\Umathchar #1\else{[U+#2]}\fi}%"

_MAX_UNWRAPPED_LENGTH = 40  # characters
_STAR = r"\rlap{$^*$}"  # in a paper, bold type would mean the best result


def render_latex_table(table: Table) -> str:
    columns, rows = table.columns, table.displayed_rows
    header = [escape_latex(column.title) for column in columns]
    column_specs = map(_get_column_spec, columns, zip(*rows, strict=True))
    lines = [
        rf"\begin{{tabular}}{{{''.join(column_specs)}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *(" & ".join(map(_render_cell, row)) + r" \\" for row in rows),
    ]
    if omitted_count := len(table.rows) - len(rows):
        lines.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{and {omitted_count:,} more rows in the CSV file}} \\")
    tabular = "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
    comment = f"% Needs \\usepackage{{booktabs}}. Fractions are in percent.\n% {table.title}. {table.caption}".rstrip()
    comment += "\n% A star marks a significant result.\n" if _STAR in tabular else "\n"
    return comment + (f"{_UNICODE_MACRO}\n" if r"\unicodeorcode" in tabular else "") + tabular


def escape_latex(text: str) -> str:
    escaped = "".join(map(_escape_character, unicodedata.normalize("NFC", to_printable(text))))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # prevents ligatures, such as -- for a dash


def _get_column_spec(column: Column, cells: Sequence[Cell]) -> str:
    if any(cell.style == "text" and len(cell.text) > _MAX_UNWRAPPED_LENGTH for cell in cells):
        return r"p{0.4\linewidth}"
    return "l" if column.is_text else "r"


def _escape_character(character: str) -> str:
    if character.isascii() or character in _ESCAPES or character in _PDFLATEX_SYMBOLS:
        return _ESCAPES.get(character, character)
    decomposed = unicodedata.normalize("NFD", character)
    if character < "\u0180" and decomposed[0].isascii() and _OGONEK not in decomposed:
        return character
    return rf"\unicodeorcode{{{character}}}{{{ord(character):04X}}}"


def _render_cell(cell: Cell) -> str:
    if cell.style in ("text", "path"):
        return escape_latex(os.path.basename(cell.text) if cell.style == "path" else cell.text)
    text, bounds = (re.sub(r"(^| )-", r"\1$-$", escape_latex(number)) for number in (cell.text, cell.bounds_text))
    text += _STAR if cell.style == "significant" else ""
    bounds = re.sub(r"(?<=\d)-", "--", bounds)
    return rf"{text} {{\scriptsize ({bounds})}}" if bounds else text
