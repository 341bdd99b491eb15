"""Locality-constrained soft assignment."""

from functools import partial
from typing import Any

import numpy as np

from bovw._core import coding as core
from bovw.coding.dilated import SearchingCoder
from bovw.coding.smoothing import best_sigma, thin, typical_distance
from bovw.search import check_neighbors
from bovw.validation import check_positive_or_auto, is_auto

NEIGHBOR_COUNTS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32)


class LcSA(SearchingCoder):
    """Codes in proportion to exp(−d² / 2σ²) over the nearest words (Koniusz et al., eq. 10).

    Parameters
    ----------
    vocabulary : int, vocabulary estimator or (K, D) array
    n_neighbors : int or "auto"
    sigma : float or "auto"
        "auto" takes the value of least quantisation error on the training descriptors (eq. 12).
    dilation : int, optional
        Search only this many words for each descriptor (sec. 2.7). The default is exact.
    random_state : int, RandomState or None

    Attributes
    ----------
    n_neighbors_, sigma_ : the values in use.
    """

    def __init__(
        self,
        vocabulary: Any = 1024,
        n_neighbors: Any = 5,
        sigma: Any = "auto",
        dilation: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.vocabulary = vocabulary
        self.n_neighbors = n_neighbors
        self.sigma = sigma
        self.dilation = dilation
        self.random_state = random_state

    def check_params(self) -> None:
        super().check_params()
        check_positive_or_auto("sigma", self.sigma)
        if not is_auto(self.n_neighbors):
            self._check_neighbors(self.n_neighbors)

    def _fit_parameters(self, X: np.ndarray) -> None:
        super()._fit_parameters(X)
        X = thin(X)
        searched = min(len(self.words_), self.dilation or len(self.words_))
        if not is_auto(self.n_neighbors):
            check_neighbors(self.n_neighbors, searched)
            self.n_neighbors_, self.sigma_ = self.n_neighbors, self._sigma_for(self.n_neighbors, X)
            return
        self.n_neighbors_, self.sigma_ = min(
            ((n, self._sigma_for(n, X)) for n in NEIGHBOR_COUNTS if n <= searched),
            key=lambda pair: core.lcsa(self._index, *pair).quantisation_error(self.words_, X),
        )

    def _sigma_for(self, n_neighbors: int, X: np.ndarray) -> float:
        if not is_auto(self.sigma):
            return float(self.sigma)
        distance = typical_distance(self._index, self.words_, X)
        return best_sigma(partial(core.lcsa, self._index, n_neighbors), self.words_, X, distance)

    def _make_kernel(self) -> core.Coder:
        return core.lcsa(self._index, self.n_neighbors_, self.sigma_)
