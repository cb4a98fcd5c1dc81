import json
import math
import subprocess
import sys
from pathlib import Path

import pytest

from mirex_submit import UsageError, score

# File names repeat across directories. One prediction in four is wrong.
TRUTH_ROWS = [(f"{label}/{number}.wav", label) for number in range(6) for label in ("rock", "pop")]
PREDICTED_ROWS = [(path, "pop" if index % 4 == 0 else label) for index, (path, label) in enumerate(TRUTH_ROWS)]


@pytest.fixture(autouse=True)
def write_truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows("truth.txt", TRUTH_ROWS)


def write_rows(name, rows, prefix="/music/", header=()):
    lines = ["\t".join(header)] if header else []
    lines += [prefix + "\t".join(map(str, row)) for row in rows]
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def write_folds(pattern, rows=PREDICTED_ROWS, first_number=1):
    return [write_rows(pattern.format(first_number + index), rows[4 * index : 4 * index + 4]) for index in range(3)]


def get_accuracies(evaluation):
    return {name: system.accuracy.value for name, system in evaluation.systems.items()}


def test_files_and_directories_of_folds_are_ranked_and_reported():
    write_folds("folds/fold{}.txt")
    evaluation = score("truth.txt", ["folds", write_rows("single.txt", TRUTH_ROWS[::-1])], "out")
    assert list(get_accuracies(evaluation).items()) == [("single", 1), ("folds", 0.75)]
    assert [fold.clips for fold in evaluation.systems["folds"].folds] == [4, 4, 4]
    assert "12 of 12" in evaluation.ranking()
    assert list(json.loads(Path("out/results.json").read_text())["systems"]) == ["single", "folds"]
    assert "single leads" in Path("out/report.html").read_text(encoding="utf-8")


def test_missing_line_is_wrong_and_gets_its_fold_from_another_system():
    write_folds("all/complete/fold{}.txt", TRUTH_ROWS)
    write_folds("all/incomplete/fold{}.txt", TRUTH_ROWS)
    write_rows("all/incomplete/fold2.txt", TRUTH_ROWS[5:8])
    evaluation = score("truth.txt", ["all"])
    assert get_accuracies(evaluation) == {"complete": 1, "incomplete": 11 / 12}
    assert [fold.accuracy for fold in evaluation.systems["incomplete"].folds] == [1, 0.75, 1]
    assert evaluation.friedman["folds"].blocks == 3
    assert "11 of 12" in evaluation.ranking()


def test_folds_passed_as_systems_are_merged():
    evaluation = score("truth.txt", write_folds("system/fold{}.txt"))
    assert get_accuracies(evaluation) == {"system": 0.75}
    assert "scored as the folds of one system" in evaluation.ranking()


def test_folds_of_several_systems_are_merged_by_directory_or_rejected():
    files = [*write_folds("a/fold{}.txt"), *write_folds("b/fold{}.txt", TRUTH_ROWS)]
    assert get_accuracies(score("truth.txt", files)) == {"b": 1, "a": 0.75}
    with pytest.raises(UsageError, match="look like folds"):
        score("truth.txt", [*write_folds("a{}.txt"), *write_folds("b{}.txt")])


def test_one_fold_against_the_whole_ground_truth_gives_a_warning():
    text = score("truth.txt", write_rows("fold1.txt", PREDICTED_ROWS[:4])).ranking()
    assert "no prediction for 8 of 12 clips" in text
    assert "Its accuracy on the others is 75.0%. If a fold is missing" in text


def test_directory_of_systems_is_not_read_as_folds():
    write_rows("systems/run1.txt", PREDICTED_ROWS)
    write_rows("systems/run2.txt", TRUTH_ROWS)
    with pytest.raises(UsageError, match="not the folds of one system"):
        score("truth.txt", ["systems"])


def test_repeats_are_distinguished_from_folds():
    for repeat_index in range(4):
        write_folds("a/fold{}.txt", TRUTH_ROWS if repeat_index else PREDICTED_ROWS, first_number=1 + 3 * repeat_index)
    evaluation = score("truth.txt", ["a"])
    assert (evaluation.clips, evaluation.systems["a"].cases, get_accuracies(evaluation)) == (12, 48, {"a": 45 / 48})


def test_only_numbered_folds_are_read_as_repeats():
    write_rows("repeats/fold1.txt", PREDICTED_ROWS)
    write_rows("repeats/fold2.txt", TRUTH_ROWS)
    assert get_accuracies(score("truth.txt", "repeats")) == {"repeats": 0.875}
    write_folds("teams/team1_fold{}.txt")
    write_folds("teams/team2_fold{}.txt", TRUTH_ROWS)
    with pytest.raises(UsageError, match="not the folds of one system"):
        score("truth.txt", "teams")


@pytest.mark.parametrize("prefix", ["/mnt/data/music/", "C:\\Users\\me\\", "", "../data/"])
def test_paths_from_another_machine_are_matched_with_a_warning(prefix):
    rows = [(path.replace("/", "\\") if "\\" in prefix else path, label) for path, label in PREDICTED_ROWS]
    evaluation = score("truth.txt", [write_rows("a.txt", rows, prefix)])
    assert get_accuracies(evaluation) == {"a": 0.75}
    assert "paths from another location" in evaluation.ranking()


def test_clips_with_the_same_file_name_are_distinct():
    predictions = write_rows("a.txt", [*TRUTH_ROWS[:2], ("pop/1.wav", "rock")])
    assert score(write_rows("subset.txt", TRUTH_ROWS[:3]), [predictions]).systems["a"].answered == 2
    with pytest.raises(UsageError, match="none of the ground truth's clips"):
        score("truth.txt", [write_rows("names.txt", [(f"{number}.wav", "rock") for number in range(6)], "")])


def test_file_that_matches_no_clip_is_rejected():
    with pytest.raises(UsageError, match=r"a.txt:1 has '/music/rock/0.mp3'"):
        score("truth.txt", [write_rows("a.txt", [(path.replace("wav", "mp3"), label) for path, label in TRUTH_ROWS])])


def test_label_case_is_normalized_and_unknown_labels_are_reported():
    write_rows("upper.txt", [(path, label.upper()) for path, label in TRUTH_ROWS])
    assert get_accuracies(score("truth.txt", "upper.txt")) == {"upper": 1}
    write_rows("ska.txt", [(path, label.replace("pop", "ska")) for path, label in TRUTH_ROWS])
    evaluation = score("truth.txt", "ska.txt")
    assert evaluation.systems["ska"].confusion["pop"] == {"ska": 6}
    assert "6 predictions of labels that the ground truth lacks" in evaluation.ranking()
    with pytest.raises(UsageError, match="Use the same names"):
        score("truth.txt", write_rows("numbers.txt", [(path, len(label)) for path, label in TRUTH_ROWS]))


def test_systems_with_the_same_file_name_are_both_kept():
    files = [write_rows("a/out.txt", TRUTH_ROWS), write_rows("b/out.txt", PREDICTED_ROWS)]
    assert get_accuracies(score("truth.txt", files)) == {"a/out.txt": 1, "b/out.txt": 0.75}


def test_groups_and_a_hierarchy_are_used():
    groups = write_rows("groups.txt", [(path, f"artist {index // 3}") for index, (path, _) in enumerate(TRUTH_ROWS)])
    hierarchy = write_rows("hierarchy.txt", [("Rock", "popular"), ("Pop", "popular")], "")
    evaluation = score("truth.txt", [write_rows("a.txt", PREDICTED_ROWS)], groups=groups, hierarchy=hierarchy)
    assert (evaluation.groups, evaluation.systems["a"].hierarchical.value) == (4, 0.875)


@pytest.mark.parametrize("row", [("salsa", "latin"), ("popular", "rock", "pop")])
def test_hierarchy_that_gives_no_label_a_parent_is_rejected(row):
    with pytest.raises(UsageError, match="none of the labels"):
        score("truth.txt", "truth.txt", hierarchy=write_rows("hierarchy.txt", [row], ""))


def test_validation_does_not_import_numpy():
    code = "from mirex_submit.api import evaluation, scoring; import sys; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("header", "columns"),
    [("path,label,predicted_label", None), ("path,genre,pred", "label=genre"), ("path,label,ours", "prediction=ours")],
)
def test_table_of_labels_and_predictions_is_scored_by_its_predictions(header, columns):
    rows = [(*row, predicted) for row, (_, predicted) in zip(TRUTH_ROWS, PREDICTED_ROWS, strict=True)]
    write_rows("both.tsv", rows, header=header.split(","))
    assert get_accuracies(score("truth.txt", "both.tsv", columns=columns)) == {"both": 0.75}


def test_predictions_in_memory():
    predictions = {f"/music/{path}": label for path, label in PREDICTED_ROWS}
    assert get_accuracies(score("truth.txt", [predictions, "truth.txt"])) == {"truth": 1, "predictions1": 0.75}


# Ranking 2.wav above 1.wav for "live" is the one error: ROC-AUC is 3/4 for "live" and 1 for "rock".
TAG_PAIRS = [("0.wav", "live"), ("0.wav", "rock"), ("1.wav", "live"), ("2.wav", "rock"), ("3.wav", "rock")]
TAG_SCORES = {"live": [0.9, 0.4, 0.6, 0.1], "rock": [0.8, 0.2, 0.7, 0.9]}


def write_affinities(name, transform=float):
    rows = [(f"{i}.wav", tag, transform(value)) for tag, values in TAG_SCORES.items() for i, value in enumerate(values)]
    return write_rows(name, rows)


def score_tags(predictions):
    (system,) = score(write_rows("tags.txt", TAG_PAIRS), predictions, target_type="multilabel").systems.values()
    return {name: system.metrics[name].value for name in ("roc_auc", "f1") if name in system.metrics}


def test_pair_list_has_f1_and_a_clip_without_a_line_has_no_tag():
    assert score_tags(write_rows("pairs.txt", TAG_PAIRS[:-1])) == pytest.approx({"f1": (1 + 0.8) / 2})


def test_probabilities_alone_are_thresholded_and_other_affinities_have_no_f1():
    rows = [(f"{index}.wav", *values) for index, values in enumerate(zip(*TAG_SCORES.values(), strict=True))]
    assert score_tags(write_rows("table.tsv", rows, header=["path", *TAG_SCORES])) == {"roc_auc": 0.875, "f1": 0.75}
    assert score_tags(write_affinities("affinity.txt", math.log)) == {"roc_auc": 0.875}


def test_affinity_and_binary_files_in_one_directory_are_one_system():
    write_affinities("system/affinity.txt", math.log)
    write_rows("system/binary.txt", [*((*pair, 1) for pair in TAG_PAIRS), ("1.wav", "rock", 0)])
    assert score_tags("system") == {"roc_auc": 0.875, "f1": 1}
    write_affinities("system/affinity2.txt")
    with pytest.raises(UsageError, match="2 files of scores and 1 of binary decisions"):
        score_tags("system")


def test_regression_columns_are_matched_by_name_with_their_intervals():
    truth = write_rows("values.tsv", [(f"{i}.wav", i, 10 * i) for i in range(4)], header=["path", "valence", "tempo"])
    header = ["path", "tempo", "tempo_low", "tempo_high", "Valence", "Valence_low", "Valence_high"]
    write_rows("a.tsv", [(f"{i}.wav", 10 * i, 0, 25, i + 1, 0, 5) for i in (3, 2, 1, 0)], header=header)
    outputs = score(truth, "a.tsv", target_type="regression").systems["a"].outputs
    actual = [outputs[target][name].value for target in ("valence", "tempo") for name in ("r2", "interval_coverage")]
    assert actual == pytest.approx([0.2, 1, 1, 0.75])
    write_rows("b.tsv", [("0.wav", 1)], header=["path", "tempo"])
    with pytest.raises(UsageError, match="has no column 'valence'; it has 'tempo'"):
        score(truth, "b.tsv", target_type="regression")
