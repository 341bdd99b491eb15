"""Gaussian mixtures with diagonal covariances."""

from typing import Any

import numpy as np

from bovw import progress
from bovw._core import mixture as core
from bovw.limits import MAX_WORDS
from bovw.validation import as_descriptors, check_integer, check_real
from bovw.vocabulary.base import Vocabulary
from bovw.vocabulary.kmeans import KMeans

#: Means, variances and weights.
Mixture = tuple[np.ndarray, np.ndarray, np.ndarray]

KMEANS_ROUNDS = 10
VARIANCE_FLOOR = 1e-4


class GaussianMixture(Vocabulary):
    """The density Σₖ weightₖ N(x; wordₖ, diag varianceₖ), by EM from a k-means start.

    A round's sums leave out posteriors under 0.01 / `n_words`, as VLFeat's do, but none above 1e-4.

    Parameters
    ----------
    n_words : int
        The number of components.
    max_iter : int
        The most rounds of EM.
    tol : float
        Stop once a round changes the mean log-likelihood by less than this.
    variance_floor : float
        No variance falls below this share of the data's variance in the same dimension (or of the
        mean over dimensions, if that one is constant).
    random_state : int, RandomState or None

    Attributes
    ----------
    words_, variances_ : (n_words, D) arrays
    weights_ : (n_words,) array
    n_iter_ : int
    """

    def __init__(
        self,
        n_words: int = 128,
        max_iter: int = 100,
        tol: float = 1e-3,
        variance_floor: float = VARIANCE_FLOOR,
        random_state: Any = None,
    ) -> None:
        self.n_words = n_words
        self.max_iter = max_iter
        self.tol = tol
        self.variance_floor = variance_floor
        self.random_state = random_state

    def check_params(self) -> None:
        super().check_params()
        check_integer("max_iter", self.max_iter)
        check_real("tol", self.tol)
        check_real("variance_floor", self.variance_floor, 0, 1, above=True)

    def _learn(self, X: np.ndarray) -> None:
        start = KMeans(self.n_words, KMEANS_ROUNDS, self.random_state).fit(X).words_
        with progress.step("Fitting the mixture"):
            self.words_, self.variances_, self.weights_, self.n_iter_ = core.fit_mixture(
                X, start, self.variance_floor, self.max_iter, self.tol
            )

    def score(self, X: Any, y: None = None) -> float:
        """The mean log-likelihood of the rows of `X`."""
        X = self._checked(X)
        return core.mean_log_likelihood(self.words_, self.variances_, self.weights_, X)


def mixture_around(words: np.ndarray, X: np.ndarray) -> Mixture:
    """`words` as means, each with the spread and the share of the rows of `X` nearest to it."""
    return core.fit_mixture(X, words, VARIANCE_FLOOR, 0, 0)[:3]


def mixture_of(source: Any) -> Mixture | None:
    """The checked arrays of a fitted mixture, ours or scikit-learn's, or of a triple of arrays.

    Anything else, such as centres alone, gives None.
    """
    if (kind := getattr(source, "covariance_type", "diag")) != "diag":
        raise ValueError(f"a mixture must have covariance_type='diag'; got {kind!r}")
    if hasattr(source, "variances_"):
        return _as_mixture(source.words_, source.variances_, source.weights_)
    if hasattr(source, "covariances_"):
        return _as_mixture(source.means_, source.covariances_, source.weights_)
    if isinstance(source, tuple | list) and len(source) == 3 and np.ndim(source[0]) == 2:
        return _as_mixture(*source)
    return None


def _as_mixture(means: Any, variances: Any, weights: Any) -> Mixture:
    means = as_descriptors(means, "means", min_rows=1)
    check_integer("the number of words", len(means), 1, MAX_WORDS)
    with np.errstate(over="ignore"):
        variances, weights = (np.asarray(a, np.float32, order="C") for a in (variances, weights))
    if variances.shape != means.shape or weights.shape != means.shape[:1]:
        raise ValueError(
            "a mixture is (means, variances, weights), of shapes (K, D), (K, D) and (K,); "
            f"got {means.shape}, {variances.shape} and {weights.shape}"
        )
    if not (np.isfinite(variances) & (variances > 0)).all():
        raise ValueError("a mixture's variances must be finite and above 0")
    if not ((weights >= 0).all() and abs(weights.sum(dtype=float) - 1) < 0.01):
        raise ValueError(
            "a mixture's weights must be at least 0 and sum to 1; "
            f"the least is {weights.min():g} and the sum is {weights.sum():g}"
        )
    return means, variances, weights
