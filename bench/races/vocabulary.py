"""k-means, with every peer held to the same descriptors and rounds."""

from functools import partial

import faiss
import numpy as np
from sklearn import cluster
from superkmeans import SuperKMeans

import bovw
from bench.corpus import Corpus
from bench.race import Race, race

ROUNDS = 15
TOLERANCE = 1.005


def ours(X: np.ndarray, n_words: int) -> np.ndarray:
    return bovw.KMeans(n_words, ROUNDS, random_state=0).fit(X).words_


def by_faiss(X: np.ndarray, n_words: int) -> np.ndarray:
    limits = {"min_points_per_centroid": 1, "max_points_per_centroid": len(X)}
    model = faiss.Kmeans(X.shape[1], n_words, niter=ROUNDS, seed=0, **limits)
    model.train(X)
    return model.centroids


def by_scikit_learn(X: np.ndarray, n_words: int) -> np.ndarray:
    model = cluster.KMeans(n_words, init="random", n_init=1, max_iter=ROUNDS, tol=0, random_state=0)
    return model.fit(X).cluster_centers_


def by_superkmeans(quantizer: str, X: np.ndarray, n_words: int) -> np.ndarray:
    return SuperKMeans(
        n_words,
        X.shape[1],
        hierarchical=False,
        quantizer=quantizer,
        iters=ROUNDS,
        sampling_fraction=1.0,
        max_points_per_cluster=len(X),
        n_threads=1,
        early_termination=False,
    ).train(X)


PEERS = {
    "faiss": by_faiss,
    "scikit-learn": by_scikit_learn,
    "SuperKMeans": partial(by_superkmeans, "f32"),
    "SuperKMeans, 8-bit": partial(by_superkmeans, "sq8"),
}


@race("k-means, 1,024 words", n_words=1024, target=2.5, goal=5)
@race("k-means, 4,096 words", n_words=4096, target=2.5, goal=5)
@race("breadth k-means, 64 words", n_words=64, target=1)
def kmeans(corpus: Corpus, n_words: int, target: float, goal: float | None = None) -> Race:
    X = corpus.sample(100_000)

    def objective(words: np.ndarray) -> float:
        return bovw.HardAssignment(words).fit(X).quantisation_error(X)

    excess = objective(ours(X, n_words)) / objective(PEERS["SuperKMeans"](X, n_words))
    if not excess <= TOLERANCE:
        raise AssertionError(f"our objective is {excess:.4f} times the peer's")
    return Race(
        partial(ours, X, n_words),
        {name: partial(fit, X, n_words) for name, fit in PEERS.items()},
        1,
        "fit",
        target,
        goal,
        note=f"100,000 descriptors, {ROUNDS} rounds; objective {excess:.4f} of SuperKMeans's",
    )
