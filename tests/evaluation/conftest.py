import pytest

from mirex_submit.evaluation.report.files import render_output_files
from mirex_submit.lists.writers import format_csv


@pytest.fixture
def render_files(tmp_path):
    return lambda evaluation: dict(render_output_files(evaluation, tmp_path, playable=True, format_csv=format_csv))
