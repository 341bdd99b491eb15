"""Kernel matrices of real signatures, beside VLFeat, NumPy and SciPy."""

import ctypes
from functools import cache

import numpy as np
from scipy import sparse

import bovw
from bench.corpus import PAPER_SIFT, Corpus
from bench.peers.vlfeat import FLOATS, library
from bench.race import Race, race
from bovw import kernels

N_WORDS = 4096
PAPER_IMAGES = 3060  # Caltech101 with 30 a class
VL_DISTANCE_CHI2, VL_KERNEL_L1 = 2, 6
UNIT = "million entries and dimensions"


@cache
def signatures(corpus: Corpus, n: int, spatial: str) -> np.ndarray:
    """The paper's Caltech101 signatures, with a 1-2-3-4 "pyramid" or spatial "coordinates"."""
    paths, pyramid = corpus.paths(n), spatial == "pyramid"
    encoder = bovw.Encoder(
        bovw.DenseSIFT(**PAPER_SIFT),
        bovw.LcSA(corpus.words(N_WORDS) if pyramid else bovw.KMeans(N_WORDS, max_iter=10), 5),
        bovw.Max(),
        bovw.SpatialPyramid((1, 2, 3, 4)) if pyramid else None,
        preprocess=() if pyramid else (bovw.SpatialCoordinates(0.2),),
        random_state=0,
    )
    return encoder.fit(paths[:200]).transform(paths)


def vlfeat_matrix(X: np.ndarray, comparison: int) -> np.ndarray:
    """X with itself, for which VLFeat too computes only one triangle."""
    vl, size, pointer = library(), ctypes.c_size_t, ctypes.c_void_p
    vl.vl_get_vector_comparison_function_f.restype = pointer
    all_pairs = vl.vl_eval_vector_comparison_on_all_pairs_f
    all_pairs.argtypes = (FLOATS, size, FLOATS, size, pointer, size, pointer)
    out = np.empty((len(X), len(X)), np.float32)
    function = vl.vl_get_vector_comparison_function_f(comparison)
    all_pairs(out, X.shape[1], X, len(X), None, len(X), function)
    return out


def kernel_race(ours, peers, X, n_others, target, goal=None) -> Race:
    found = ours()
    for peer in peers.values():
        np.testing.assert_allclose(found, peer(), rtol=2e-3, atol=1e-5)
    note = f"{len(X):,} x {X.shape[1]:,}, {np.count_nonzero(X) / X.size:.0%} non-zero"
    return Race(ours, peers, X.size * n_others // 10**6, UNIT, target, goal, note=note)


@race("kernel: chi-squared, pyramid", n=300, spatial="pyramid")
@race("kernel: chi-squared, coordinates", n=1000, spatial="coordinates")
@race("kernel: chi-squared, no zeros", n=1000, spatial="coordinates", floor=1e-3)
def chi2(corpus: Corpus, n: int, spatial: str, floor: float = 0) -> Race:
    """Zeros make VLFeat slower, as it branches on them, and bovw faster."""
    X = signatures(corpus, n, spatial) + np.float32(floor)
    peers = {"VLFeat": lambda: vlfeat_matrix(X, VL_DISTANCE_CHI2)}
    return kernel_race(lambda: kernels.chi2_distances(X), peers, X, n, 6, 12)


@race("breadth kernel: intersection")
def intersection(corpus: Corpus) -> Race:
    X = signatures(corpus, 300, "pyramid")
    peers = {"VLFeat": lambda: vlfeat_matrix(X, VL_KERNEL_L1)}
    return kernel_race(lambda: kernels.intersection(X), peers, X, len(X), 1)


@race("kernel: linear, dense")
def dense_linear(corpus: Corpus) -> Race:
    X = signatures(corpus, 1000, "pyramid")[:, : 5 * N_WORDS]
    X = X - X.mean()  # no zeros, as in Fisher vectors
    return kernel_race(lambda: kernels.linear(X), {"NumPy": lambda: X @ X.T}, X, len(X), 0.9, 1)


@race("kernel: linear, 5% non-zero")
def sparse_linear(corpus: Corpus) -> Race:
    X = signatures(corpus, 1000, "pyramid")
    X = X * np.greater(X, np.quantile(X[::10], 0.95))
    S = sparse.csr_array(X)
    peers = {"NumPy": lambda: X @ X.T, "SciPy": lambda: (S @ S.T).toarray()}
    return kernel_race(lambda: kernels.linear(S), peers, X, len(X), 2, 4)


@race("breadth kernel: linear, one query", m=1)
@race("breadth kernel: linear, weights of 15 classes", m=15)
@race("breadth kernel: linear, weights of 102 classes", m=102)
def against_few(corpus: Corpus, m: int) -> Race:
    X = signatures(corpus, 1000, "pyramid")
    few = X[:m] - X.mean()
    return kernel_race(lambda: kernels.linear(X, few), {"NumPy": lambda: X @ few.T}, X, m, 0.9, 1)


@race("paper's kernel: 3,060 images, coordinates", spatial="coordinates", seconds=37)
@race("paper's kernel: 3,060 images, pyramid", spatial="pyramid", seconds=1340)
def training_kernel(corpus: Corpus, spatial: str, seconds: int) -> Race:
    """Koniusz et al., sec. 4.1."""
    X = signatures(corpus, PAPER_IMAGES, spatial)
    same = kernel_race(lambda: kernels.linear(X), {"NumPy": lambda: X @ X.T}, X, len(X), 0.9, 1)
    note = f"{same.note}; the paper took {seconds:,} s on a far older machine"
    return Race(same.ours, same.peers, 1, "kernel", same.target, same.goal, note=note)
