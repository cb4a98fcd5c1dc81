"""The object that `evaluate` and `score` return. Does not import numpy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mirex_submit.errors import UsageError
from mirex_submit.evaluation.report.tables import build_tables
from mirex_submit.evaluation.report.text import format_ranking
from mirex_submit.evaluation.schema import EvaluationData, EvaluationProtocol

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Evaluation", "EvaluationProtocol"]


@dataclass(frozen=True, repr=False)
class Evaluation(EvaluationData):
    """The fields of results.json as attributes, with `timing` in addition."""

    def ranking(self) -> str:
        """Return the ranking as the command prints it."""
        return format_ranking(self)

    def to_frame(self, table: str = "ranking") -> "pd.DataFrame":
        """Return the columns and rows of `tables/TABLE.csv`."""
        import pandas as pd

        tables = build_tables(self)
        if table not in tables:
            raise UsageError(f"table={table!r} is not in this evaluation. Choose from: {', '.join(tables)}.")
        header, *rows = tables[table].to_records()
        return pd.DataFrame(rows, columns=header)

    def _repr_html_(self) -> str:
        from mirex_submit.evaluation.report.html import render_notebook_summary

        return render_notebook_summary(self)

    __repr__ = ranking
