import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile

from mirex_submit.cli.arguments import OPTIONS
from tests.helpers import FIXTURES, GENRE, PROJECT_ROOT, read_labels, read_tsv

PAGES = [PROJECT_ROOT / "README.md", *sorted(PROJECT_ROOT.glob("docs/*.md"))]


def read_code_blocks(page_name, language):
    text = (PROJECT_ROOT / "docs" / page_name).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def directory(tmp_path, monkeypatch, warm_scratch):
    (tmp_path / "fixtures").symlink_to(FIXTURES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MIREX_SCRATCH", str(warm_scratch))
    return tmp_path


def run_walkthrough(page_name):
    script = "".join(
        ['set -e\nmirex-submit() { "$PYTHON" -m mirex_submit "$@"; }\n', *read_code_blocks(page_name, "sh")]
    )
    environment = os.environ | {"PYTHON": sys.executable}
    process = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=environment)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize("example", read_code_blocks("python.md", "python"), ids=lambda example: example.split()[1])
def test_python_example_runs(example, directory):
    assert "assert " in example
    exec(example, {})


def test_paper_walkthrough_runs(directory):
    stdout = run_walkthrough("paper.md")
    assert all(text in stdout for text in ("\\toprule", "learning", "theirs", "valence"))


def test_library_walkthrough_labels_the_untagged_files(directory):
    labels, expected = read_labels(GENRE), {}
    (directory / "library").mkdir()
    for index, (path, label) in enumerate(labels.items()):
        with soundfile.SoundFile(f"library/{index}.flac", "w", 22050, 1) as file:
            if index % 3:
                file.genre = label
            else:
                expected[f"library/{index}.flac"] = label
            file.write(soundfile.read(path)[0])
    soundfile.write("mix.wav", np.concatenate([soundfile.read(path)[0] for path in list(labels)[:12]]), 22050)
    run_walkthrough("library.md")
    assert len(expected.items() & dict(read_tsv("predictions.txt")).items()) >= 0.8 * len(expected)
    assert {path.stem for path in directory.glob("playlists/*.m3u8")} == set(labels.values())
    assert len(pd.read_csv("timeline.csv")) >= 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_every_option_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [flag for flag in OPTIONS if flag not in manual] == []
