"""The recipes in docs/lists.md, run on the fixtures in the layouts of the published datasets."""

import csv
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.helpers import FIXTURES, PROJECT_ROOT

GENRE_DIRECTORY = FIXTURES / "genre"


def get_recipe(title, language):
    section = (PROJECT_ROOT / "docs/lists.md").read_text(encoding="utf-8").split(f"### {title}\n")[1]
    return re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]


def iterate_fixture_clips():
    """Yield each clip's file, label, artist and subset. The last training clip of each label is for validation."""
    labels, artists, training_labels = (
        dict(map(str.split, (GENRE_DIRECTORY / name).read_text().splitlines()))
        for name in ("labels.txt", "groups.txt", "train.txt")
    )
    validation_paths = {label: path for path, label in training_labels.items()}.values()
    for path, label in labels.items():
        subset = "validation" if path in validation_paths else "training" if path in training_labels else "test"
        yield GENRE_DIRECTORY / path, label, artists[path], subset


def check_recipe_command(title, expected_labels):
    """Run the recipe's shell commands, and compare the predictions with `expected_labels`, by stem."""
    function = f'mirex-submit() {{ "{sys.executable}" -m mirex_submit "$@" --system svm --jobs 1; }}\n'
    subprocess.run(
        ["bash", "-ec", f"export PYTHONPATH='{PROJECT_ROOT}'\n{function}{get_recipe(title, 'sh')}"], check=True
    )
    rows = [line.split("\t") for line in Path("results/predictions/svm/fold1.txt").read_text().splitlines()]
    actual = {Path(path).stem: label for path, label in rows}
    assert actual.keys() == expected_labels.keys()
    assert sum(actual[stem] == label for stem, label in expected_labels.items()) >= 0.6 * len(actual)


def test_gtzan(write_file):
    lines = {"training": ["jazz/jazz.00054.wav"], "validation": [], "test": []}
    write_file("genres/jazz/jazz.00054.au", "corrupt")
    expected_labels = {}
    for number, (source_path, label, _, subset) in enumerate(iterate_fixture_clips()):
        stem = f"{label}.{number:05}"
        shutil.copyfile(source_path, write_file(f"genres/{label}/{stem}.au"))
        lines[subset].append(f"{label}/{stem}.wav")
        if subset == "test":
            expected_labels[stem] = label
    for name, subset_lines in zip(("train", "valid", "test"), lines.values(), strict=True):
        write_file(f"{name}_filtered.txt", "\n".join(subset_lines))
    check_recipe_command("GTZAN", expected_labels)


def test_fma(write_file):
    rows = [
        ["", "album", "artist", "artist", "set", "set", "track", "track"],
        ["", "id", "bio", "id", "split", "subset", "genre_top", "title"],
        ["track_id", "", "", "", "", "", "", ""],
        [1, 1, "", 1, "training", "large", "", "Not in the small subset"],
        [99134, 1, "", 1, "training", "small", "rock", "No audio"],
    ]
    expected_labels = {}
    for number, (source_path, label, artist, subset) in enumerate(iterate_fixture_clips(), 990):
        shutil.copyfile(source_path, write_file(f"fma_small/{number // 1000:03}/{number:06}.mp3"))
        rows.append([number, 1, '<p>"A",\nb</p>', artist[7:], subset, "small", label, "É"])
        if subset == "test":
            expected_labels[f"{number:06}"] = label
    with open(write_file("fma_metadata/tracks.csv"), "w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)
    subprocess.run([sys.executable, "-c", get_recipe("FMA", "python")], check=True)
    check_recipe_command("FMA", expected_labels)
