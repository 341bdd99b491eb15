"""Two-level k-means, for the fast hierarchical search."""

from typing import Any

import numpy as np

from bovw import progress
from bovw._core import search
from bovw._core import vocabulary as core
from bovw.runtime import parallel_map
from bovw.stage import draw_seed
from bovw.validation import check_integer
from bovw.vocabulary.base import Vocabulary


class HierarchicalKMeans(Vocabulary):
    """k-means into parents, then again within each parent (Koniusz et al., sec. 2.7).

    There are always ``n_parents * n_children`` words: a parent with too few distinct descriptors
    gives its spare words to the most crowded ones.

    Parameters
    ----------
    n_parents, n_children : int
    max_iter : int
        The most rounds of each k-means.
    random_state : int, RandomState or None

    Attributes
    ----------
    words_ : (n_parents * n_children, D) array
    parents_ : (n_parents, D) array
        A coder with `dilation` builds its clusters around these.
    """

    def __init__(
        self,
        n_parents: int = 64,
        n_children: int = 64,
        max_iter: int = 20,
        random_state: Any = None,
    ) -> None:
        self.n_parents = n_parents
        self.n_children = n_children
        self.max_iter = max_iter
        self.random_state = random_state

    @property
    def n_words(self) -> int:  # type: ignore[override]
        return self.n_parents * self.n_children

    def check_params(self) -> None:
        for name in ("n_parents", "n_children", "max_iter"):
            check_integer(name, getattr(self, name))
        super().check_params()

    def _learn(self, X: np.ndarray) -> None:
        self._require_distinct(X)
        seed = draw_seed(self.random_state)
        with progress.step("Learning words", self.n_parents) as advance:
            self.parents_, _ = core.kmeans(X, self.n_parents, self.max_iter, seed)
            nearest = search.WordIndex(self.parents_, None).nearest(X, 1)[1].ravel()
            edges = np.cumsum(np.bincount(nearest, minlength=self.n_parents))[:-1]
            members = np.split(np.argsort(nearest, kind="stable"), edges)
            n_children = self._share_children(X, members)

            def learn_children(parent: int) -> np.ndarray:
                rows, n = X[members[parent]], n_children[parent]
                words, _ = core.kmeans(rows, n, self.max_iter, seed + 1 + parent)
                advance(1)
                return words

            children = parallel_map(learn_children, np.flatnonzero(n_children).tolist())
        self.words_ = np.concatenate(children)

    def _share_children(self, X: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
        room = np.array(parallel_map(lambda rows: core.count_distinct(X[rows], len(rows)), members))
        shares = np.minimum(room, self.n_children)
        for _ in range(self.n_words - shares.sum()):
            shares[np.argmax(room / (shares + 1))] += 1
        return shares
