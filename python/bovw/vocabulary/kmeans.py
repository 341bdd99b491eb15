"""k-means."""

from typing import Any

import numpy as np

from bovw import progress
from bovw._core import vocabulary as core
from bovw.stage import draw_seed
from bovw.validation import check_integer
from bovw.vocabulary.base import Vocabulary


class KMeans(Vocabulary):
    """Words that minimise Σᵢ minₖ ‖xᵢ − wₖ‖², by Lloyd's rounds from a k-means++ start.

    Parameters
    ----------
    n_words : int
    max_iter : int
        The most rounds. It stops sooner if no descriptor changes its word.
    random_state : int, RandomState or None

    Attributes
    ----------
    words_ : (n_words, D) array
    n_iter_ : int
    """

    def __init__(self, n_words: int = 1024, max_iter: int = 20, random_state: Any = None) -> None:
        self.n_words = n_words
        self.max_iter = max_iter
        self.random_state = random_state

    def check_params(self) -> None:
        super().check_params()
        check_integer("max_iter", self.max_iter)

    def _learn(self, X: np.ndarray) -> None:
        self._require_distinct(X)
        with progress.step("Learning words"):
            seed = draw_seed(self.random_state)
            self.words_, self.n_iter_ = core.kmeans(X, self.n_words, self.max_iter, seed)
