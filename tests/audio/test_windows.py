import numpy as np
import pytest

from mirex_submit.audio.views.windows import Windowing


@pytest.mark.parametrize(
    ("column_count", "expected"),
    [
        (7, [(0, 7)]),
        (10, [(0, 10)]),
        (11, [(0, 10), (1, 11)]),
        (20, [(0, 10), (10, 20)]),
        (24, [(0, 10), (7, 17), (14, 24)]),
    ],
)
def test_windows_have_a_fixed_length_and_cover_the_series(column_count, expected):
    windows = Windowing(40).split(np.arange(column_count), hop=4)
    assert windows.tolist() == [list(range(*bounds)) for bounds in expected]


def test_the_covariance_excludes_differences_between_windows():
    series = np.array([[1, -1, 11, 9], [2, -2, 2, -2]], np.float32)
    assert Windowing(2).compute_covariance(series).tolist() == [[1, 2], [2, 4]]
    assert Windowing(None).compute_covariance(series).tolist() == [[26, 2], [2, 4]]
