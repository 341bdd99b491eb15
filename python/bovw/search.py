"""The nearest words of descriptors."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from bovw._core import search as core
from bovw.limits import MAX_WORDS
from bovw.memory import require_memory
from bovw.stage import DescriptorStage
from bovw.validation import check_integer


class NearestWords(DescriptorStage):
    """The exact search that the coders use, on its own. Ties go to the lower index.

    Parameters
    ----------
    n_neighbors : int
        How many words to find for each descriptor.
    """

    def __init__(self, n_neighbors: int = 1) -> None:
        self.n_neighbors = n_neighbors

    def check_params(self) -> None:
        check_integer("n_neighbors", self.n_neighbors, 1, MAX_WORDS)

    def fit(self, X: Any, y: None = None) -> Self:
        """Index the (K, D) words `X`."""
        words = self._start_fit(X)
        check_integer("the number of words", len(words), 1, MAX_WORDS)
        check_neighbors(self.n_neighbors, len(words))
        self.words_ = words.copy()
        return self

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
