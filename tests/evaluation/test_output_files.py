import csv
import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import r2_score

from mirex_submit.errors import UsageError
from mirex_submit.evaluation.report.files import OUTPUT_FILE_NAMES
from mirex_submit.evaluation.report.formatting import format_metric
from mirex_submit.evaluation.report.latex import escape_latex, render_latex_table
from mirex_submit.evaluation.report.results_json import serialize_results
from mirex_submit.evaluation.report.tables import build_tables
from tests.evaluation.factories import (
    make_evaluation,
    make_ground_truth,
    make_run,
    make_targets,
    simulate_evaluation,
    simulate_ground_truth,
    simulate_run,
)

REPOSITORY = Path(__file__).parents[2]
TARGET_TYPES = ["multiclass", "multilabel", "regression"]
SPECIAL_NAMES = ["=1+1", "[R&B] 50% #1_{x}", "*$\\bad{$ ~^", "演歌 Ελλάδα 🎷", "caf\udce9\x01\nx"]


def read_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def read_svg_texts(content):
    return [element.text for element in ElementTree.fromstring(content).iterfind(".//{*}text")]


def test_files_are_deterministic_declared_and_keep_special_names_as_text(render_files):
    evaluation = simulate_evaluation("multiclass", SPECIAL_NAMES, system_names=["_$x$"])
    files = render_files(evaluation)
    assert set(files) <= set(OUTPUT_FILE_NAMES)
    assert files == render_files(evaluation)
    assert set(SPECIAL_NAMES[:4]) <= set(read_svg_texts(files["figures/confusion_1.svg"]))
    assert "_$x$" in read_svg_texts(files["figures/learning_curve.svg"])
    pdf = files["figures/confusion_1.pdf"]
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf
    assert b"CreationDate" not in pdf
    assert "'=1+1" in [row["label"] for row in read_csv(files["tables/outputs.csv"])]
    (row,), accuracy = read_csv(files["tables/ranking.csv"]), evaluation.systems["_$x$"].accuracy
    actual = [float(row[key]) for key in ("accuracy", "accuracy_low", "accuracy_high")]
    assert actual == pytest.approx([accuracy.value, accuracy.low, accuracy.high], abs=1e-6)


@pytest.mark.parametrize("target_type", TARGET_TYPES)
def test_one_clip_without_a_prediction_still_renders(render_files, target_type):
    truth = make_ground_truth("a" if target_type == "multiclass" else make_targets(target_type, [[0]]))
    evaluation = make_evaluation(truth, [simulate_run(name, truth, 0.5, 0, missing=[0], fold_count=1) for name in "ab"])
    files = render_files(evaluation)
    assert set(files) <= set(OUTPUT_FILE_NAMES)
    assert "0 of 1" in evaluation.ranking()
    assert not re.search(r"\bnan\b", evaluation.ranking() + files["report.html"].decode())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_every_latex_table_compiles(tmp_path):
    tables = [
        render_latex_table(table)
        for target_type in TARGET_TYPES
        for table in build_tables(
            simulate_evaluation(target_type, SPECIAL_NAMES, system_names=SPECIAL_NAMES[1:3])
        ).values()
    ]
    body = "\n\n".join([*tables, *(escape_latex(chr(code_point)) for code_point in range(0x250))])
    source = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    completed_process = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert completed_process.returncode == 0, completed_process.stdout[-1000:]


def test_latex_special_characters_are_escaped():
    assert escape_latex("[R&B] 5% a_b--c Dvořák") == r"{[}R\&B] 5\% a\_b-{}-c Dvořák"


@pytest.mark.parametrize(("metric", "expected"), [("accuracy", "0.0"), ("r2", "0.000")])
def test_negative_zero_is_never_displayed(metric, expected):
    assert format_metric(metric, -1e-9) == expected


@pytest.mark.parametrize(("value", "expected"), [(0.595, "0.5950"), (999.99, "1,000"), (123456.7, "123,457")])
def test_error_keeps_four_digits_without_an_exponent(value, expected):
    assert format_metric("rmse", value) == expected


def test_fold_means_are_given_per_target():
    truth = simulate_ground_truth("regression", ["valence", "arousal"], 60)
    run = simulate_run("s", truth, 0.6, 0)
    scores = [
        r2_score(truth.targets.values[fold.test_indices], fold.predictions.values, multioutput="raw_values")
        for fold in run.folds
    ]
    frame = make_evaluation(truth, [run]).to_frame("fold_means")
    assert frame["target"].tolist() == ["valence", "arousal"]
    np.testing.assert_allclose(frame["r2"], np.mean(scores, axis=0), rtol=1e-5)
    np.testing.assert_allclose(frame["r2_sd"], np.std(scores, axis=0, ddof=1), rtol=1e-5)


@pytest.mark.parametrize("target_type", TARGET_TYPES)
def test_conclusion_says_when_the_best_system_is_at_chance(target_type):
    truth = simulate_ground_truth(target_type, "abc", 120)
    for skill, is_at_chance in (0, True), (0.8, False):
        text = make_evaluation(truth, [simulate_run("s", truth, skill, 0)]).ranking()
        assert ("not significantly above chance" in text) == is_at_chance


def test_ranking_starts_with_the_metric_that_orders_it():
    truth = simulate_ground_truth("multilabel", "abc", 60)
    evaluation = make_evaluation(truth, [make_run("binary", truth.targets.values), simulate_run("s", truth, 0.5, 0)])
    assert "system     F1  95% interval" in evaluation.ranking()


def test_systems_with_equal_scores_share_a_rank():
    truth = make_ground_truth("ab" * 3)
    runs = [make_run("a", truth.targets.values), make_run("b", [0] * 6), make_run("c", truth.targets.values)]
    assert make_evaluation(truth, runs).to_frame()["rank"].tolist() == [1, 1, 3]


def test_control_characters_do_not_reach_the_terminal():
    text = simulate_evaluation("regression", ["\x1b[2Jvalence\r"], system_names=["\x1b]0;title\x07"]).ranking()
    assert "[2Jvalence" in text
    assert text.replace("\n", "").isprintable()


def test_latex_marks_significance_with_a_star_and_wraps_long_text():
    tables = build_tables(simulate_evaluation("multiclass", "ab", system_descriptions={"strong": "word " * 20}))
    assert r"0.001\rlap{$^*$}" in render_latex_table(tables["ranking"])
    assert r"{tabular}{lp{" in render_latex_table(tables["systems"])


def test_ensemble_members_are_averaged_over_folds():
    truth = make_ground_truth("ab" * 6)
    best_params = {"members": [{"name": "NN", "window": 30, "errors": 3, "authority": 0.25}]}
    run = make_run("vote", truth.targets.values, best_params=best_params, member_correct_counts=(3,))
    assert make_evaluation(truth, [run]).to_frame("members").to_numpy().tolist() == [["vote", "NN", 30, 3, 0.25, 0.75]]


def test_frames_and_the_notebook_summary():
    evaluation = simulate_evaluation("regression", ["valence", "arousal"], system_names=["<b>", "weak"])
    frame = evaluation.to_frame()
    assert frame["system"].tolist() == ["<b>", "weak"]
    assert frame["r2_low"][0] == pytest.approx(evaluation.systems["<b>"].metrics["r2"].low, abs=1e-6)
    curve = evaluation.to_frame("learning_curve").query("system == '<b>'")
    assert curve["train_clip_count"].tolist() == [40, 160]
    assert np.diff(curve["r2"]) > 0.3
    assert '<td class="text">&lt;b&gt;</td>' in evaluation._repr_html_()
    with pytest.raises(UsageError, match="Choose from: ranking, "):
        evaluation.to_frame("confusion")


def test_results_json_has_the_added_fields_and_no_timing():
    results = json.loads(serialize_results(simulate_evaluation("multilabel", SPECIAL_NAMES)))
    assert (results["format"], results["target_type"], results["primary_metric"]) == (1, "multilabel", "roc_auc")
    assert (results["offline"], results["provenance"]["versions"]) == (["/archive/1.wav"], {"numpy": "2.0"})
    assert "caf\\udce9\x01\nx" in results["systems"]["weak"]["outputs"]
    assert "timing" not in results


def test_confusion_of_many_classes_renders_and_long_tables_are_truncated_except_in_csv(render_files):
    truth = simulate_ground_truth("multiclass", [f"class {index}" for index in range(700)], 700)
    files = render_files(make_evaluation(truth, [make_run("s", truth.targets.values)]))
    assert len(read_csv(files["tables/outputs.csv"])) == 700
    assert b"and 100 more rows" in files["tables/outputs.tex"]
    assert len(files["figures/confusion_1.svg"]) < 200_000


def test_matplotlib_is_not_imported_without_an_output_directory():
    code = (
        "import sys; from tests.evaluation.factories import simulate_evaluation;"
        "evaluation = simulate_evaluation('multiclass', 'ab'); evaluation.ranking(); evaluation._repr_html_();"
        "sys.exit('matplotlib' in sys.modules or 'scipy.stats' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=REPOSITORY, check=False).returncode == 0
