"""Weng et al.'s products for the 15 classes of Scene15, beside SciPy on the explicit matrices."""

from functools import cache

import numpy as np
from scipy import sparse

import bovw
from bench.corpus import Corpus
from bench.race import Race, race
from bovw.pooling.geometric import GeometricMatrices

N_IMAGES, N_WORDS, N_CLASSES = 32, 1024, 15


@cache
def coded_images(corpus: Corpus) -> list:
    sift = bovw.DenseSIFT(bin_sizes=4, steps=6, size=(256, 256))
    encoder = bovw.Encoder(sift, bovw.SparseCoding(N_WORDS, alpha=0.3), random_state=0)
    return encoder.fit(corpus.paths(100)).codes(corpus.paths(N_IMAGES))


def holders(positions: np.ndarray, regions: np.ndarray) -> sparse.csr_array:
    """For each descriptor, the regions that hold it. All images share this."""
    (x, y), (x0, x1, y0, y1) = positions.T[:, :, None], regions.reshape(-1, 6).T[:4]
    return sparse.csr_array((x >= x0) & (x < x1) & (y >= y0) & (y < y1))


def explicit(codes: sparse.csr_array, held: sparse.csr_array, regions: np.ndarray):
    """Eq. 10 or 14: sparse for sums, and dense for maxima, of which many are not zero."""
    entries, blocks = codes.tocoo(), regions.shape[-2]
    copies = held[entries.row]
    counts = np.diff(copies.indptr)
    words, values = np.repeat(entries.col, counts), np.repeat(entries.data, counts)
    if regions.ndim == 2:
        places = (words * blocks + copies.indices, np.repeat(entries.row, counts))
        return sparse.coo_array((values, places), shape=(N_WORDS * blocks, codes.shape[0]))
    in_word = np.arange(held.shape[1]).reshape(blocks, -1).T.ravel()
    X = np.zeros(N_WORDS * held.shape[1], np.float32)
    np.maximum.at(X, words * held.shape[1] + in_word[copies.indices], values)
    return X.reshape(N_WORDS * blocks, -1)


@race("geometric: X v, random partitions", product="pool", partitions=True)
@race("geometric: u'X, random partitions", product="score", partitions=True)
@race("geometric: X v, pyramid", product="pool", partitions=False)
@race("geometric: u'X, pyramid", product="score", partitions=False)
def products(corpus: Corpus, product: str, partitions: bool) -> Race:
    images = coded_images(corpus)
    regions = bovw.SpatialPyramid((1, 2, 4)).fit().regions_
    if partitions:
        regions = bovw.RandomPartitions((1, 2, 4), 100, random_state=0).fit().regions_
        regions = regions.reshape(100, -1, 6)
    shape = GeometricMatrices(images, regions).shape[1:]
    out_length, length = shape if product == "pool" else shape[::-1]
    weights = np.random.default_rng(0).standard_normal((N_CLASSES, length), np.float32)
    columns = np.ascontiguousarray(weights.T)

    def ours() -> np.ndarray:
        return getattr(GeometricMatrices(images, regions), product)(weights)

    def scipy() -> np.ndarray:
        held = holders(images[0].positions, regions)
        out = np.empty((N_CLASSES, N_IMAGES, out_length), np.float32)  # each SVM takes one matrix
        for index, image in enumerate(images):
            X = explicit(image.codes, held, regions)
            out[:, index] = ((X if product == "pool" else X.T) @ columns).T
        return out

    np.testing.assert_allclose(ours(), scipy(), atol=2e-3)
    return Race(ours, {"SciPy": scipy}, N_IMAGES, "image", 2, note="both start from the codes")
