"""How often the confidence intervals miss the true value, and the tests report a difference that does not exist.

    python benchmarks/significance.py [TRIAL_COUNT]

Six simulated systems are equally good, but each artist is easier for some systems than for others. Repeats copy the
same predictions, which is the worst case for a method that counts them as new clips.
"""

import sys
from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.datatypes.targets import Targets
from mirex_submit.evaluation.bootstrap import GroupBootstrap
from mirex_submit.evaluation.runs import FoldResult, GroundTruth, SystemRun, pool_cases
from mirex_submit.evaluation.schema import SIGNIFICANCE_LEVEL
from mirex_submit.evaluation.summary import build_metric_set

SYSTEM_COUNT = 6
OUTPUT_NAMES = tuple("abcd")
POPULATION_ARTIST_COUNT = 40_000  # of the sample that gives each metric's true value


class Scenario(NamedTuple):
    target_type: str
    artist_count: int
    clips_per_artist: float  # the mean of a geometric distribution
    skill: float  # the accuracy of a classifier; for the other types, the strength of the signal
    repeat_count: int = 1


SCENARIOS = [
    Scenario("multiclass", 12, 5, 0.6),
    Scenario("multiclass", 40, 1, 0.6),
    Scenario("multiclass", 70, 6, 0.9),
    Scenario("multiclass", 70, 6, 0.6),
    Scenario("multiclass", 70, 6, 0.6, repeat_count=5),
    Scenario("multiclass", 600, 1.5, 0.45),
    Scenario("multilabel", 70, 6, 0.6),
    Scenario("regression", 12, 5, 0.6),
    Scenario("regression", 70, 6, 0.6),
]
REPORTED_METRICS = {
    "multiclass": ("accuracy", "class_normalised"),
    "multilabel": ("roc_auc", "average_precision", "f1"),
    "regression": ("r2", "pearson_r"),
}


def simulate_cases(scenario, seed):
    """Return the ground truth, and the cases of each system."""
    rng, artist_count, skill = np.random.default_rng(seed), scenario.artist_count, scenario.skill
    groups = np.repeat(np.arange(artist_count), rng.geometric(1 / scenario.clips_per_artist, artist_count))
    shared, own = (rng.beta(3 * skill, 3 * (1 - skill), size) for size in (artist_count, (SYSTEM_COUNT, artist_count)))
    skills, output_count = ((shared + own) / 2)[:, groups], len(OUTPUT_NAMES)
    if scenario.target_type == "multiclass":
        y_true = groups % output_count
        wrong_labels = (y_true + rng.integers(1, output_count, skills.shape)) % output_count
        outputs = [(values,) for values in np.where(rng.random(skills.shape) < skills, y_true, wrong_labels)]
    else:
        shape = len(groups), output_count
        y_true = (rng.normal(size=(artist_count, output_count))[groups] + rng.normal(size=shape)) / np.sqrt(2)
        estimates = skills[..., None] * y_true + 0.5 * rng.normal(size=(SYSTEM_COUNT, *shape))
        outputs = [(values,) for values in estimates]
        if scenario.target_type == "multilabel":
            y_true, outputs = y_true > 1, [(scores > 0.7, scores) for scores in estimates]
    truth, indices = (
        GroundTruth([], Targets(scenario.target_type, OUTPUT_NAMES, y_true), groups),
        np.arange(len(groups)),
    )
    runs = [
        SystemRun("", [FoldResult(indices, PredictionMatrix(indices, *output))] * scenario.repeat_count, "")
        for output in outputs
    ]
    return truth, [pool_cases(run, truth.targets) for run in runs]


def resample_systems(scenario, seed):
    truth, system_cases = simulate_cases(scenario, seed)
    test_indices = system_cases[0].clip_indices
    bootstrap = GroupBootstrap.from_test_indices(truth, build_metric_set(truth.targets), test_indices, seed=seed)
    return bootstrap, [bootstrap.resample(cases) for cases in system_cases]


def run_trial(scenario, seed, true_values):
    """Return, per metric: whether one pair differs, whether any pair does, and the fraction of intervals that miss."""
    bootstrap, runs = resample_systems(scenario, seed)
    return [
        (
            bootstrap.compute_p_values(runs[:2], metric).min() < SIGNIFICANCE_LEVEL,
            bootstrap.compare_all_pairs(runs, metric).min() < SIGNIFICANCE_LEVEL,
            np.mean([not run.metrics[metric].low <= value <= run.metrics[metric].high for run in runs]),
        )
        for metric, value in true_values.items()
    ]


def main():
    trial_count = int(sys.argv[1]) if sys.argv[1:] else 1000
    print("| metric | true value | artists | clips | repeats | one pair differs | any pair differs | interval misses |")
    print("|---" * 8 + "|")
    for scenario in SCENARIOS:
        _, population = resample_systems(scenario._replace(artist_count=POPULATION_ARTIST_COUNT), trial_count)
        metrics = REPORTED_METRICS[scenario.target_type]
        true_values = {metric: np.mean([run.get_value(metric) for run in population]) for metric in metrics}
        error_rates = np.mean([run_trial(scenario, seed, true_values) for seed in range(trial_count)], axis=0)
        sizes = scenario.artist_count, round(scenario.artist_count * scenario.clips_per_artist), scenario.repeat_count
        for (metric, value), rates in zip(true_values.items(), error_rates, strict=True):
            cells = f"`{metric}`", f"{value:.2f}", *map(str, sizes), *(f"{rate:.1%}" for rate in rates)
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
