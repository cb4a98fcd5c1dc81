"""The one type for cross-validation folds, user-specified splits and inner splits."""

from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Ints

NO_INDICES: Ints = np.empty(0, np.int64)


class Split(NamedTuple):
    train_indices: Ints
    test_indices: Ints
    validation_indices: Ints = NO_INDICES  # if empty, hyperparameters are chosen by inner cross-validation
    repeat_index: int = 0
