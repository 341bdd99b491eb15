import numpy as np
import pytest

import bovw
from bovw.extract.features import as_features


def test_angles_are_wrapped_into_one_turn():
    angles = bovw.Features(np.ones((4, 2)), angles=[-np.pi, 7, -1e-12, 2 * np.pi]).angles
    np.testing.assert_allclose(angles, [np.pi, 7 - 2 * np.pi, 0, 0], atol=1e-6)


def test_a_grid_gives_the_centres_of_its_cells_as_x_then_y():
    features = as_features(np.arange(6).reshape(1, 2, 3))
    np.testing.assert_array_equal(features.descriptors, [[0, 1, 2], [3, 4, 5]])
    np.testing.assert_array_equal(features.positions, [[0.25, 0.5], [0.75, 0.5]])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"positions": [[0, 0], [320, 1]]}, "Divide pixels"),
        ({"positions": [[0, 0]]}, r"shape \(2, 2\)"),
        ({"angles": [0, np.nan]}, "angles contain NaN"),
    ],
)
def test_bad_positions_and_angles_are_refused(columns, cause):
    with pytest.raises(ValueError, match=cause):
        bovw.Features(np.ones((2, 3)), **columns)
