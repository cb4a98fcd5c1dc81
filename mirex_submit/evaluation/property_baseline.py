"""Tests whether file properties alone predict the targets, in which case a system may be exploiting them."""

from collections.abc import Mapping

import numpy as np

from mirex_submit.evaluation.bootstrap import GroupBootstrap, ResampledRun, adjust_p_values_holm
from mirex_submit.evaluation.schema import SIGNIFICANCE_LEVEL, PropertyBaseline


def compare_properties_with_chance(
    bootstrap: GroupBootstrap, runs: Mapping[str, ResampledRun], chance_run: ResampledRun, metric: str
) -> PropertyBaseline:
    """Test each of `runs` against the constant predictor, one-sided and paired by group."""
    chance = chance_run.get_value(metric)
    names = sorted(runs, key=lambda name: -runs[name].get_value(metric))
    two_sided = bootstrap.compute_p_values([chance_run, *(runs[name] for name in names)], metric)[0, 1:]
    is_higher = np.array([runs[name].get_value(metric) > chance for name in names])
    adjusted = adjust_p_values_holm(np.where(is_higher, two_sided / 2, 1 - two_sided / 2))
    p_values = dict(zip(names, adjusted.tolist(), strict=True))
    scores = {name: runs[name].metrics[metric] for name in names}
    above_chance = [name for name in names if p_values[name] < SIGNIFICANCE_LEVEL]
    return PropertyBaseline(metric, chance, scores, p_values, above_chance)
