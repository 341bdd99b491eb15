"""The matrices that Weng et al. make of images' codes, as products with weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bovw._core import geometric as core
from bovw.runtime import parallel_map, thread_count

NORM_CHUNK_BYTES = 64 << 20


class GeometricMatrices:
    """A matrix X for each image, never stored, but multiplied straight from the sparse codes.

    Row ``word * blocks + block`` of X is a word in one block of regions.

    Parameters
    ----------
    coded : sequence of CodedFeatures
        At least one.
    regions : (blocks, 6) or (columns, blocks, 6) array
        Boxes, as in a layout's `regions_`. With the first shape, column i of X is descriptor i's
        code in each block that holds it (eq. 7 and 10), so all images need the same grid. With
        the second, column j is the max-pooled ``regions[j]`` (eq. 12 and 14).
    normalize : bool
        Scale each X so that equal weights v of unit length make X v of unit length.
    """

    def __init__(self, coded: Sequence[Any], regions: np.ndarray, normalize: bool = False) -> None:
        blocks, max_pooling = regions.shape[-2], regions.ndim == 3
        n_descriptors, n_words = coded[0].codes.shape
        self.shape = (len(coded), n_words * blocks, len(regions) if max_pooling else n_descriptors)
        self._form = (regions.reshape(-1, 6), blocks, max_pooling)
        self._images = parallel_map(lambda one: _by_word(one, max_pooling), coded)
        if normalize:
            self._normalize()

    def pool(self, v: np.ndarray) -> np.ndarray:
        """X v for each row of `v` and each image: (len(v), images, rows)."""
        return core.pool_columns(self._images, *self._form, v, self.shape[1])

    def score(self, u: np.ndarray) -> np.ndarray:
        """uᵀX for each row of `u` and each image: (len(u), images, columns)."""
        return core.score_columns(self._images, *self._form, u, self.shape[2])

    def _normalize(self) -> None:
        n_images, n_rows, n_columns = self.shape
        equal = np.full((1, n_columns), n_columns**-0.5)
        size = max(NORM_CHUNK_BYTES // (4 * n_rows), thread_count())
        for start in range(0, n_images, size):
            images = self._images[start : start + size]
            pooled = core.pool_columns(images, *self._form, equal, n_rows)[0]
            for image, signature in zip(images, pooled, strict=True):
                image.scale(1 / (np.sqrt(np.square(signature, dtype=np.float64).sum()) or 1))


def places_of(features: Any) -> np.ndarray:
    """Each descriptor's (x, y, angle), with zeros for what it lacks."""
    places = np.zeros((features.codes.shape[0], 3), np.float32)
    if features.positions is not None:
        places[:, :2] = features.positions
    if features.angles is not None:
        places[:, 2] = features.angles
    return places


def _by_word(features: Any, for_maxima: bool) -> core.ImageCodes:
    return core.ImageCodes(features.codes, places_of(features), for_maxima)
