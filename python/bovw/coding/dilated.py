"""The coders that search for words, and so can use the fast hierarchical search."""

import math
from functools import cached_property

import numpy as np

from bovw._core import search as core
from bovw._core import vocabulary as core_vocabulary
from bovw.coding.base import Coder, words_of
from bovw.limits import MAX_WORDS
from bovw.memory import require_memory
from bovw.search import check_neighbors
from bovw.stage import draw_seed
from bovw.validation import check_integer
from bovw.vocabulary.kmeans import KMeans


class SearchingCoder(Coder):
    """With `dilation`, a descriptor meets only that many words: those around its nearest parent.

    Attributes
    ----------
    parents_ : (P, D) array or None
        A `HierarchicalKMeans`'s parents, or else the means of √K clusters of the words. None when
        all words are searched.
    """

    dilation: int | None

    def check_params(self) -> None:
        super().check_params()
        if self.dilation is not None:
            check_integer("dilation", self.dilation, 1, MAX_WORDS)

    def _check_neighbors(self, n_neighbors: int) -> None:
        check_integer("n_neighbors", n_neighbors, 1, MAX_WORDS)
        check_neighbors(n_neighbors, min(self.n_words or MAX_WORDS, self.dilation or MAX_WORDS))

    def _fit_parameters(self, X: np.ndarray) -> None:
        self.parents_ = None
        if self.dilation is None or self.dilation >= len(self.words_):
            return
        self.parents_ = getattr(self.vocabulary_, "parents_", None)
        if self.parents_ is None:
            n_parents = core_vocabulary.count_distinct(self.words_, math.isqrt(len(self.words_)))
            clustering = KMeans(n_parents, random_state=draw_seed(self.random_state))
            self.parents_ = clustering.fit(self.words_).words_

    def _clusters(self) -> core.Clusters | None:
        if self.parents_ is None or self.dilation is None:
            return None
        n_bytes = 2 * self.parents_.size * self.dilation
        require_memory(n_bytes, "the dilated clusters", "lower the dilation")
        return core.Clusters(words_of(self.vocabulary_), self.parents_, self.dilation)

    @cached_property
    def _index(self) -> core.WordIndex:
        return core.WordIndex(self.words_, self._clusters())
