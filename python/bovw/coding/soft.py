"""Soft assignment."""

from functools import partial
from typing import Any

import numpy as np

from bovw._core import coding as core
from bovw._core.search import WordIndex
from bovw.coding.base import Coder
from bovw.coding.smoothing import best_sigma, thin, typical_distance
from bovw.validation import check_positive_or_auto, is_auto


class SoftAssignment(Coder):
    """Codes in proportion to exp(−d² / 2σ²) over all words (Koniusz et al., eq. 6).

    The codes are dense: `transform` gives an array, and an `Encoder` pools them as it goes.

    Parameters
    ----------
    vocabulary : int, vocabulary estimator or (K, D) array
    sigma : float or "auto"
        "auto" takes the value of least quantisation error on the training descriptors (eq. 12).
    random_state : int, RandomState or None

    Attributes
    ----------
    sigma_ : the value in use.
    """

    def __init__(
        self, vocabulary: Any = 1024, sigma: Any = "auto", random_state: Any = None
    ) -> None:
        self.vocabulary = vocabulary
        self.sigma = sigma
        self.random_state = random_state

    def check_params(self) -> None:
        super().check_params()
        check_positive_or_auto("sigma", self.sigma)

    @property
    def is_dense(self) -> bool:
        return True

    def _fit_parameters(self, X: np.ndarray) -> None:
        self.sigma_ = self.sigma
        if is_auto(self.sigma):
            X, words = thin(X), self.words_
            distance = typical_distance(WordIndex(words, None), words, X)
            self.sigma_ = best_sigma(partial(core.soft_assignment, words), words, X, distance)

    def _make_kernel(self) -> core.Coder:
        return core.soft_assignment(self.words_, self.sigma_)
