"""The coders, each through its public `transform`, against the search or solver of a peer."""

from functools import cache, partial

import numpy as np

import bovw
from bench.corpus import Corpus
from bench.peers.lasso import spams_codes
from bench.peers.neighbours import ApproximateIndexes, flat_search, recall
from bench.race import Race, race
from bovw.reference import coding, search

N = 20_000
ALPHA = 0.3
SIGMA = 0.17
LOCAL = {
    "hard": (bovw.HardAssignment, 1),
    "LcSA": (partial(bovw.LcSA, n_neighbors=5, sigma=SIGMA), 5),
    "LLC": (partial(bovw.LLC, n_neighbors=5), 5),
}


def check_neighbours(X: np.ndarray, words: np.ndarray, n_neighbors: int) -> None:
    """Against brute force in float64, on some of the descriptors."""
    X = X[:: max(1, len(X) * words.size // 200_000_000)]
    found = bovw.NearestWords(n_neighbors).fit(words).search(X)[1]
    truth = search.squared_distances(X, words)
    best = np.sort(truth, axis=1)[:, :n_neighbors]
    np.testing.assert_allclose(np.take_along_axis(truth, found, 1), best, rtol=3e-6)


def against_flat(name: str, X: np.ndarray, words: np.ndarray, **aims: float) -> Race:
    make, n_neighbors = LOCAL[name]
    check_neighbours(X, words, n_neighbors)
    ours = partial(make(words).fit(X).transform, X)
    return Race(
        ours, {"faiss flat": flat_search(X, words, n_neighbors)}, len(X), "descriptor", **aims
    )


@race("hard assignment", name="hard", target=4, goal=8)
@race("LcSA, l = 5", name="LcSA", target=4, goal=8)
@race("LLC, l = 5", name="LLC", target=3, goal=6)
@race("breadth LcSA, 64 words", n_words=64)
@race("breadth LcSA, 256 words", n_words=256)
@race("breadth LcSA, 1,024 words", n_words=1024)
@race("breadth LcSA, 16,384 x 192", n_words=16_384, color="opponent", n=5000)
@race("breadth hard assignment, 64 words", name="hard", n_words=64)
@race("breadth LLC, 64 words", name="LLC", n_words=64)
@race("breadth LcSA, one descriptor", n=1)
@race("breadth LcSA, a million descriptors", n_words=1024, n=1_000_000)
def local_coding(
    corpus: Corpus,
    name: str = "LcSA",
    n_words: int = 4096,
    color: str = "grey",
    n: int = N,
    target: float = 1,
    goal: float | None = None,
) -> Race:
    X, words = corpus.descriptors(n, color), corpus.words(n_words, color)
    return against_flat(name, X, words, target=target, goal=goal)


@race("breadth LcSA, 65,536 words")
def many_words(corpus: Corpus) -> Race:
    """Descriptors stand in for words, which makes the spectrum flatter."""
    return against_flat("LcSA", corpus.descriptors(3000), corpus.sample(65_536), target=1)


@race("breadth LcSA, shuffled descriptors")
def shuffled(corpus: Corpus) -> Race:
    X = np.random.default_rng(0).permutation(corpus.descriptors(N))
    return against_flat("LcSA", X, corpus.words(4096), target=1)


@race("breadth LcSA, 2 dimensions", dim=2)
@race("breadth LcSA, 13 dimensions", dim=13)
@race("breadth LcSA, 67 dimensions", dim=67)
def few_dimensions(corpus: Corpus, dim: int) -> Race:
    pca = bovw.PCA(dim).fit(corpus.words(4096))
    X, words = pca.transform(corpus.descriptors(N)), pca.transform(corpus.words(4096))
    return against_flat("LcSA", X, words, target=1)


@race("LcSA on Gaussian noise, 384 dimensions", dim=384)
@race("breadth LcSA on Gaussian noise, 128 dimensions", dim=128)
@race("breadth LcSA on Gaussian noise, 1,535 dimensions", dim=1535)
def noise(corpus: Corpus, dim: int) -> Race:
    rows = np.random.default_rng(0).standard_normal((4096 + 3000, dim), dtype=np.float32)
    return against_flat("LcSA", rows[4096:], rows[:4096], target=1)


@cache
def _tokens(corpus: Corpus) -> np.ndarray:
    extractor = bovw.PatchTokens("facebook/dinov2-small")
    return np.concatenate([extractor.extract(path).descriptors for path in corpus.paths(100)])


@race("deep: LcSA on 384-D tokens, 64 words", n_words=64)
@race("deep: LcSA on 384-D tokens, 4,096 words", n_words=4096)
def tokens(corpus: Corpus, n_words: int) -> Race:
    X, sample = np.split(_tokens(corpus), [5120])
    words = bovw.KMeans(n_words, max_iter=5, random_state=0).fit(sample).words_
    return against_flat("LcSA", X, words, target=1)


@cache
def _indexes(corpus: Corpus) -> ApproximateIndexes:
    return ApproximateIndexes(corpus.words(4096))


@race("LcSA, dilation 256", dilation=256)
@race("LcSA, dilation 512", dilation=512)
@race("LcSA, dilation 1,024", dilation=1024)
@race("LcSA, dilation 2,048", dilation=2048)
def dilated(corpus: Corpus, dilation: int) -> Race:
    X, words = corpus.descriptors(N), corpus.words(4096)
    truth = bovw.NearestWords(5).fit(words).search(X)[1]
    # At a huge σ no neighbour's code vanishes, so the codes show which words were found.
    coder = bovw.LcSA(words, 5, 1e3, dilation, random_state=0).fit(X)
    reached = recall(coder.transform(X).indices.reshape(-1, 5), truth)
    peers = _indexes(corpus).at_recall(X, truth, reached)
    ours = partial(coder.set_params(sigma=SIGMA).fit(X).transform, X)
    return Race(ours, peers, N, "descriptor", 2, 4, note=f"recall {reached:.3f}")


@race("sparse coding, 4,096 x 128", target=14, goal=25)
@race("sparse coding, 4,096 x 128, of 40 images", n_images=40, target=14, goal=25)
@race("sparse coding, 16,384 x 192", n_words=16_384, color="opponent", target=14, goal=25)
@race("breadth sparse coding, 64 words", n_words=64)
@race("breadth sparse coding, 1,024 words", n_words=1024)
@race("breadth sparse coding, 1,024 words, shuffled", n_words=1024, shuffle=True)
@race("breadth sparse coding, 1,024 words, alpha 0.03", n_words=1024, alpha=0.03)
def sparse_coding(
    corpus: Corpus,
    n_words: int = 4096,
    color: str = "grey",
    alpha: float = ALPHA,
    shuffle: bool = False,
    n_images: int | None = None,
    target: float = 1,
    goal: float | None = None,
) -> Race:
    """Textured images cost more than plain ones, so `n_images` takes a run from each of many."""
    X = corpus.descriptors(N, color)
    if n_images:
        X = corpus.descriptors(5000 * n_images, color).reshape(n_images, 5000, -1)
        X = X[:, 2000 : 2000 + N // n_images].reshape(N, -1)
    X = np.random.default_rng(0).permutation(X) if shuffle else X
    coder = bovw.SparseCoding(corpus.words(n_words, color), alpha).fit(X)
    codes, words, some = coder.transform(X), coder.words_, slice(None, None, 20)
    ours, theirs = codes[some].toarray(), spams_codes(X[some].copy(), words, alpha).toarray()
    violation = coding.lasso_violation(X[some], words, ours, alpha)
    excess = np.subtract(
        *(coding.lasso_objective(X[some], words, a, alpha) for a in (ours, theirs))
    )
    if not (violation < 1e-4 and excess.max() < 1e-6):
        raise AssertionError(f"conditions off by {violation}; {excess.max()} above SPAMS")
    return Race(
        partial(coder.transform, X),
        {"SPAMS": partial(spams_codes, X, words, alpha)},
        N,
        "descriptor",
        target,
        goal,
        note=f"{codes.nnz / N:.1f} non-zeros; optimal to {violation:.0e}",
    )
