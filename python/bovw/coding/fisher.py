"""The Fisher vector."""

from typing import Any

import numpy as np

from bovw._core import coding as core_coding
from bovw._core import mixture as core
from bovw._core import pooling as core_pooling
from bovw.coding.residual import ResidualCoder
from bovw.pooling.poolings import Pooling
from bovw.validation import check_flag
from bovw.vocabulary.mixture import GaussianMixture, mixture_around, mixture_of


class FisherVector(ResidualCoder):
    """How a region's N descriptors pull on a Gaussian mixture (Perronnin, Sánchez and Mensink).

    With posteriors q and z = (x − meanₖ) / deviationₖ, the 2 K D values are all the
    uₖ = Σ qₖ z / (N √weightₖ), then all the vₖ = Σ qₖ (z² − 1) / (N √(2 weightₖ)). The order and
    the signs are VLFeat's, and so are the cuts: posteriors and weights under 1e-6 count as zero.

    `aggregate` gives one set's vector, and an `Encoder` one for each region of each input.
    `transform` gives the posteriors, a row for each descriptor.

    Parameters
    ----------
    vocabulary : int, vocabulary estimator, (means, variances, weights) or (K, D) array
        A triple of arrays, or a fitted diagonal mixture of scikit-learn's, is used as given. Bare
        words become the means, and only their variances and weights are learned. An estimator of
        bovw's is fitted anew, as by every coder, unless it is in a ``FrozenEstimator``.
    improved : bool
        Take each value's signed square root, then scale each region to unit length, so that all
        regions count alike. An encoder's `normalize` scales the whole signature after that; with
        both off, it gives u and v as they are.
    random_state : int, RandomState or None

    Attributes
    ----------
    words_, variances_, weights_ : the mixture in use.
    """

    n_moments = 2

    def __init__(
        self, vocabulary: Any = 128, improved: bool = True, random_state: Any = None
    ) -> None:
        self.vocabulary = vocabulary
        self.improved = improved
        self.random_state = random_state

    def check_params(self) -> None:
        if mixture_of(self.vocabulary) is None or hasattr(self.vocabulary, "fit"):
            super().check_params()
        check_flag("improved", self.improved)

    @property
    def n_words(self) -> int | None:
        given = None if hasattr(self.vocabulary, "fit") else mixture_of(self.vocabulary)
        return super().n_words if given is None else len(given[0])

    def pooling_kernel(self, pooling: Pooling) -> core_pooling.Pooling:
        return core.fisher_pooling(self.words_, self.variances_, self.weights_, bool(self.improved))

    def _make_kernel(self) -> core_coding.Coder:
        return core.posteriors(self.words_, self.variances_, self.weights_)

    def new_vocabulary(self, n_words: int) -> Any:
        return GaussianMixture(n_words)

    def _arrays_of(self, model: Any) -> Any:
        return mixture_of(model) or super()._arrays_of(model)

    def _fit_vocabulary(self, X: np.ndarray) -> Any:
        is_given = not hasattr(self.vocabulary, "fit") and mixture_of(self.vocabulary)
        source = self.vocabulary if is_given else super()._fit_vocabulary(X)
        mixture = mixture_of(source)
        if mixture is None or hasattr(source, "words_"):
            return source
        # Arrays are held in an estimator of ours, which is how the other stages read a mixture.
        held = GaussianMixture(len(mixture[0]))
        held.words_, held.variances_, held.weights_ = (array.copy() for array in mixture)
        held.n_features_in_, held.n_iter_ = held.words_.shape[1], 0
        return held

    def _fit_parameters(self, X: np.ndarray) -> None:
        mixture = mixture_of(self.vocabulary_) or mixture_around(self.words_, X)
        _, self.variances_, self.weights_ = mixture
