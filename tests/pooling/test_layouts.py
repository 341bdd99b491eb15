import numpy as np
import pytest

import bovw
from bovw.reference import pooling as reference


def members(layout, positions=None, angles=None):
    """(R, n): which regions the encoder puts each feature in, by giving each a word of its own."""
    words = np.eye(len(angles if positions is None else positions))
    encoder = bovw.Encoder(None, bovw.HardAssignment(words), bovw.Max(), layout, normalize=False)
    signature = encoder.fit_transform([bovw.Features(words, positions, angles)])
    return signature.reshape(-1, len(words)) > 0


@pytest.mark.parametrize("side", [2, 11])
def test_each_point_of_a_grid_is_in_exactly_one_cell(side):
    steps = np.linspace(0, 1, side)
    positions = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    found = members(bovw.SpatialPyramid((4,)), positions)
    assert len(found) == 16
    assert (found.sum(axis=0) == 1).all()
    assert found[15, -1]


def test_the_pyramids_match_the_reference(rng):
    positions, angles = rng.random((200, 2)), rng.uniform(-10, 10, 200)
    expected = reference.spatial_pyramid(positions, (1, 2, 3, 4))
    np.testing.assert_array_equal(members(bovw.SpatialPyramid((1, 2, 3, 4)), positions), expected)
    expected = reference.angle_pyramid(angles, (1, 3, 6, 9, 12))
    np.testing.assert_array_equal(members(bovw.AnglePyramid(), angles=angles), expected)


def test_a_level_of_rows_and_columns_gives_bands():
    found = members(bovw.SpatialPyramid([(3, 1)]), [[0.9, 0.1], [0.1, 0.5], [0.5, 0.9]])
    np.testing.assert_array_equal(found, np.eye(3))


def test_random_layouts_pool_the_boxes_that_they_report(rng):
    positions = rng.random((150, 2)).astype(np.float32)
    for layout in (bovw.ReceptiveFields(9), bovw.RandomPartitions((1, 2, 4), 3)):
        boxes = layout.set_params(random_state=0).fit().regions_
        np.testing.assert_array_equal(
            members(layout, positions), reference.in_boxes(positions, boxes)
        )


def test_each_random_partition_holds_each_point_once_a_level(rng):
    found = members(bovw.RandomPartitions((1, 2, 4), 5, random_state=0), rng.random((100, 2)))
    assert (found.reshape(5, 21, -1).sum(axis=1) == 3).all()


@pytest.mark.parametrize("levels", [(), 4, "124", (1, 0), (1.5,), ((1, 2, 3),), (300,)])
def test_bad_levels_are_refused(levels):
    with pytest.raises(ValueError, match=r"levels|regions"):
        bovw.SpatialPyramid(levels).fit()
