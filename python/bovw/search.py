"""The nearest words of descriptors."""

from functools import cached_property
from typing import Any

import numpy as np

from bovw._core import search as core
from bovw.limits import MAX_WORDS
from bovw.memory import require_memory
from bovw.stage import DescriptorStage
from bovw.validation import check_integer


class NearestWords(DescriptorStage):
    """The exact search that the coders use, on its own: `fit` takes the (K, D) words.

    Ties go to the lower index.

    Parameters
    ----------
    n_neighbors : int
        How many words to find for each descriptor.
    """

    def __init__(self, n_neighbors: int = 1) -> None:
        self.n_neighbors = n_neighbors

    def check_params(self) -> None:
        check_integer("n_neighbors", self.n_neighbors, 1, MAX_WORDS)

    def _learn(self, X: np.ndarray) -> None:
        check_integer("the number of words", len(X), 1, MAX_WORDS)
        check_neighbors(self.n_neighbors, len(X))
        self.words_ = X.copy()

    def search(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances and word indices, each (n, n_neighbors), nearest first."""
        X = self._checked(X)
        require_memory(8 * len(X) * self.n_neighbors, "the neighbours", "search in batches")
        return self._index.nearest(X, self.n_neighbors)

    @cached_property
    def _index(self) -> core.WordIndex:
        return core.WordIndex(self.words_, None)


def check_neighbors(n_neighbors: int, n_words: int) -> None:
    if n_neighbors > n_words:
        raise ValueError(f"n_neighbors is {n_neighbors}, but only {n_words} words are searched")
