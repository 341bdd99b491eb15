"""Layouts: the regions of an image that are pooled apart."""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from bovw.limits import MAX_REGIONS
from bovw.stage import Stage
from bovw.validation import check_integer, check_real

Box = tuple[float, ...]
ANY = (-np.inf, np.inf)
WHOLE_IMAGE = np.array([ANY * 3], dtype=np.float32)


class Layout(Stage):
    """A subclass stores its parameters and writes `n_regions` and `_boxes`.

    Attributes
    ----------
    regions_ : (R, 6) array
        Half-open boxes (x0, x1, y0, y1, angle0, angle1). An edge on the image's border is infinite,
        so that a point at 1.0 is inside.
    """

    needs_angles = False

    @property
    def n_regions(self) -> int:
        raise NotImplementedError

    def check_params(self) -> None:
        check_integer("the number of regions", self.n_regions, 1, MAX_REGIONS)

    def fit(self, X: None = None, y: None = None) -> Self:
        self.check_params()
        self.regions_ = np.array(self._boxes(), dtype=np.float32)
        return self

    def _boxes(self) -> list[Box]:
        raise NotImplementedError


class SpatialPyramid(Layout):
    """Even grids, level by level and row by row. A level is n for n x n, or (rows, columns)."""

    def __init__(self, levels: Sequence[Any] = (1, 2, 4)) -> None:
        self.levels = levels

    @property
    def n_regions(self) -> int:
        return sum(rows * columns for rows, columns in _grids(self.levels))

    def _boxes(self) -> list[Box]:
        return [
            box
            for rows, columns in _grids(self.levels)
            for box in _cells(_even_cuts(columns), _even_cuts(rows))
        ]


class AnglePyramid(Layout):
    """The circle of dominant angles, cut evenly at each level (Koniusz et al., sec. 4.1)."""

    needs_angles = True

    def __init__(self, levels: Sequence[int] = (1, 3, 6, 9, 12)) -> None:
        self.levels = levels

    @property
    def n_regions(self) -> int:
        for level in _listed(self.levels):
            check_integer("each of levels", level)
        return sum(self.levels)

    def _boxes(self) -> list[Box]:
        sectors = (_spans(2 * np.pi * _even_cuts(level)) for level in self.levels)
        return [ANY + ANY + sector for level in sectors for sector in level]


class ReceptiveFields(Layout):
    """Random rectangles, the same for all images (Weng et al., sec. 2.4).

    Width and height are uniform from `min_side` to 1, and the place is then uniform.
    """

    def __init__(
        self, n_fields: int = 100, min_side: float = 0.25, random_state: Any = None
    ) -> None:
        self.n_fields = n_fields
        self.min_side = min_side
        self.random_state = random_state

    @property
    def n_regions(self) -> int:
        check_integer("n_fields", self.n_fields)
        return self.n_fields

    def check_params(self) -> None:
        super().check_params()
        check_real("min_side", self.min_side, 0, 1, above=True)

    def _boxes(self) -> list[Box]:
        random = check_random_state(self.random_state)
        sides = random.uniform(self.min_side, 1, (self.n_fields, 2))
        starts = random.uniform(0, 1 - sides)
        ends = np.where(starts + sides < 1, starts + sides, np.inf)
        return [(x0, x1, y0, y1, *ANY) for (x0, y0), (x1, y1) in zip(starts, ends, strict=True)]


class RandomPartitions(Layout):
    """Pyramids whose cuts lie at random, the same for all images (Weng et al., sec. 2.5).

    Regions go partition by partition. Each cut is uniform within `jitter` cells of its place on the
    even grid, so 0 gives the `SpatialPyramid` and, up to 0.5, cuts keep their order.
    """

    def __init__(
        self,
        levels: Sequence[Any] = (1, 2, 4),
        n_partitions: int = 100,
        jitter: float = 0.5,
        random_state: Any = None,
    ) -> None:
        self.levels = levels
        self.n_partitions = n_partitions
        self.jitter = jitter
        self.random_state = random_state

    @property
    def n_regions(self) -> int:
        check_integer("n_partitions", self.n_partitions)
        return self.n_partitions * SpatialPyramid(self.levels).n_regions

    def check_params(self) -> None:
        super().check_params()
        check_real("jitter", self.jitter, 0, 1)

    def _boxes(self) -> list[Box]:
        random = check_random_state(self.random_state)

        def cuts(n: int) -> np.ndarray:
            return np.sort(_even_cuts(n) + random.uniform(-self.jitter, self.jitter, n - 1) / n)

        grids = _grids(self.levels) * self.n_partitions
        return [box for rows, columns in grids for box in _cells(cuts(columns), cuts(rows))]


def pixel_centres(side: int) -> np.ndarray:
    return (np.arange(side) + 0.5) / side


def paint(regions: np.ndarray, weights: np.ndarray, side: int) -> np.ndarray:
    """A (side, side) picture: at each pixel, the sum of the weights of the boxes that hold it."""
    centres = pixel_centres(side)
    x0, x1, y0, y1 = regions.reshape(-1, 6).T[:4, :, None]
    across, down = (x0 <= centres) & (centres < x1), (y0 <= centres) & (centres < y1)
    return down.T * weights @ across


def _listed(levels: Any) -> Sequence[Any]:
    if isinstance(levels, str) or not hasattr(levels, "__len__") or not len(levels):
        raise ValueError(f"levels must be a list such as (1, 2, 4); got {levels!r}")
    return levels


def _grids(levels: Any) -> list[tuple[int, int]]:
    grids = [tuple(level) if np.ndim(level) else (level, level) for level in _listed(levels)]
    for grid in grids:
        if len(grid) != 2:
            raise ValueError(f"each of levels must be n or (rows, columns); got {grid!r}")
        for side in grid:
            check_integer("each of levels", side)
    return [(int(rows), int(columns)) for rows, columns in grids]


def _even_cuts(n: int) -> np.ndarray:
    return np.arange(1, n) / n


def _spans(cuts: np.ndarray) -> list[tuple[float, float]]:
    return list(pairwise([-np.inf, *cuts, np.inf]))


def _cells(x_cuts: np.ndarray, y_cuts: np.ndarray) -> list[Box]:
    return [x + y + ANY for y, x in product(_spans(y_cuts), _spans(x_cuts))]
