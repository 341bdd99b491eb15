"""Fisher vectors, their mixture and VLAD, against VLFeat, scikit-learn and plain NumPy."""

import warnings
from collections.abc import Callable
from functools import cache

import numpy as np
from sklearn import mixture as sklearn_mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

import bovw
from bench.corpus import Corpus
from bench.peers import vlfeat_mixture as vlfeat
from bench.race import Race, race
from bovw.vocabulary.mixture import KMEANS_ROUNDS, Mixture, mixture_around

LEAST_COSINE = 0.999
# From one start all three take the same steps, but for rounding and their cuts on posteriors.
SAME_LIKELIHOOD = 1e-3
RECIPE_SIFT = {"bin_sizes": (2, 4, 6, 8, 12), "steps": (4,) * 5, "root": True, "max_side": 300}


@cache
def reduced_sift(corpus: Corpus, dim: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """RootSIFT reduced by PCA, with x and y: a sample to learn from, and four other images."""
    sift, rng = bovw.DenseSIFT(**RECIPE_SIFT), np.random.default_rng(0)

    def describe(path: object, n: int | None) -> np.ndarray:
        found = sift.extract(path)
        rows = np.hstack([found.descriptors, found.positions])[found.descriptors.any(axis=1)]
        return rows if n is None else rows[rng.permutation(len(rows))[:n]]

    paths = corpus.paths(104)
    sample = np.concatenate([describe(path, 500) for path in paths[4:]])
    pca = bovw.PCA(dim - 2).fit(sample[:, :-2])

    def reduce(rows: np.ndarray) -> np.ndarray:
        return np.hstack([pca.transform(rows[:, :-2]), rows[:, -2:] - 0.5])

    return reduce(sample), [reduce(describe(path, None)) for path in paths[:4]]


def encoding_race(
    coder: bovw.FisherVector | bovw.VLAD,
    peers: dict[str, Callable[[np.ndarray], np.ndarray]],
    sets: list[np.ndarray],
    target: float,
    goal: float | None = None,
) -> Race:
    cosine = min(float(coder.aggregate(X) @ normalize([peers["VLFeat"](X)])[0]) for X in sets)
    if not cosine >= LEAST_COSINE:
        raise AssertionError(f"the least cosine with VLFeat is {cosine}, under {LEAST_COSINE}")
    return Race(
        ours=lambda: [coder.aggregate(X) for X in sets],
        peers={name: lambda peer=peer: [peer(X) for X in sets] for name, peer in peers.items()},
        units=sum(map(len, sets)),
        unit="descriptor",
        target=target,
        goal=goal,
        note=f"least cosine with VLFeat {cosine:.6f}",
    )


@race("Fisher vector, 128 x 66", n_words=128, dim=66, target=4, goal=8)
@race("breadth Fisher vector, 16 x 130", n_words=16, dim=130)
@race("breadth Fisher vector, 64 x 5", n_words=64, dim=5)
@race("breadth Fisher vector, 512 x 82", n_words=512, dim=82)
def fisher_vector(
    corpus: Corpus, n_words: int, dim: int, target: float = 1, goal: float | None = None
) -> Race:
    sample, sets = reduced_sift(corpus, dim)
    coder = bovw.FisherVector(bovw.GaussianMixture(n_words, 20), random_state=0).fit(sample)
    mixture = coder.words_, coder.variances_, coder.weights_
    peers = {"VLFeat": lambda X: vlfeat.fisher_vector(X, mixture)}
    return encoding_race(coder, peers, sets, target, goal)


@race("Fisher vector's mixture, 128 x 66")
def mixture_fit(corpus: Corpus, n_words: int = 128, rounds: int = 20) -> Race:
    """The peers are handed our start, which only we pay for."""
    X = reduced_sift(corpus, 66)[0]
    ours = bovw.GaussianMixture(n_words, max_iter=rounds, tol=0, random_state=0)
    start = mixture_around(bovw.KMeans(n_words, KMEANS_ROUNDS, random_state=0).fit(X).words_, X)
    floors = ours.variance_floor * X.var(axis=0, dtype=float)

    def by_sklearn() -> Mixture:
        model = sklearn_mixture.GaussianMixture(
            n_words,
            covariance_type="diag",
            tol=0,
            max_iter=rounds,
            means_init=start[0],
            precisions_init=1 / start[1],
            weights_init=start[2],
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(X)
        return model.means_, model.covariances_, model.weights_

    peers = {"VLFeat": lambda: vlfeat.em(X, start, rounds, floors), "scikit-learn": by_sklearn}
    likelihood = ours.fit(X).score(X)
    theirs = {
        name: bovw.FisherVector(fit()).fit(X).vocabulary_.score(X) for name, fit in peers.items()
    }
    if not likelihood >= max(theirs.values()) - SAME_LIKELIHOOD:
        raise AssertionError(f"our log-likelihood is {likelihood}; the peers have {theirs}")
    return Race(
        ours=lambda: ours.fit(X),
        peers=dict(peers),
        units=len(X) * rounds,
        unit="descriptor and round",
        target=4,
        goal=8,
        note=f"log-likelihood {likelihood:.4f}; "
        + ", ".join(f"{name} {value:.4f}" for name, value in theirs.items()),
    )


def vlad_race(sample: np.ndarray, sets: list[np.ndarray], n_words: int) -> Race:
    coder = bovw.VLAD(n_words, random_state=0).fit(sample)
    words, identity = coder.words_, np.eye(n_words, dtype=np.float32)
    half_squares = (words**2).sum(axis=1) / 2

    def assign(X: np.ndarray) -> np.ndarray:
        return identity[(X @ words.T - half_squares).argmax(axis=1)]

    def by_numpy(X: np.ndarray) -> np.ndarray:
        members = assign(X)
        sums = members.T @ X - members.sum(axis=0)[:, None] * words
        sums /= np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)
        return sums.ravel() / np.linalg.norm(sums)

    peers = {"VLFeat": lambda X: vlfeat.vlad(X, words, assign(X)), "NumPy": by_numpy}
    return encoding_race(coder, peers, sets, target=1)


@race("VLAD, 256 x 66", n_words=256, dim=66)
@race("breadth VLAD, 64 x 130", n_words=64, dim=130)
def vlad(corpus: Corpus, n_words: int, dim: int) -> Race:
    return vlad_race(*reduced_sift(corpus, dim), n_words)


@race("breadth VLAD of tokens, 8 x 384", n_words=8, dim=384)
@race("breadth VLAD of tokens, 64 x 384", n_words=64, dim=384)
@race("breadth VLAD of tokens, 8 x 1,536", n_words=8, dim=1536)
@race("breadth VLAD of tokens, 32 x 1,536", n_words=32, dim=1536)
@race("breadth VLAD of tokens, 64 x 768", n_words=64, dim=768)
def vlad_of_tokens(corpus: Corpus, n_words: int, dim: int) -> Race:
    """Sets of 256 made-up tokens: noisy copies of a few hundred directions."""
    rng = np.random.default_rng(0)
    directions = rng.standard_normal((200, dim), dtype=np.float32)
    tokens = directions[rng.integers(200, size=(48, 256))]
    tokens += rng.standard_normal(tokens.shape, dtype=np.float32)
    return vlad_race(np.concatenate(tokens[:16]), list(tokens[16:]), n_words)
