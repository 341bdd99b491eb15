"""faiss's exact and approximate indexes."""

from functools import cache, partial
from itertools import product

import faiss
import numpy as np

from bench.race import Work

STEPS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 64, 96, 128)
# An index, its fixed settings, and the setting that is raised until the recall is reached.
FAMILIES = (
    [(f"IVF{lists},Flat", "", "nprobe") for lists in (32, 64, 256)]
    + [(f"HNSW{links}", "", "efSearch") for links in (8, 16, 32)]
    + [
        (f"{codes}x4fs,RFlat", "", "k_factor_rf")
        for codes in ("PQ16", "PQ32", "PQ64", "PCA32,PQ16", "PCA32,PQ32", "PCA48,PQ48")
    ]
    + [
        (f"IVF64,PQ{size}x4fs,RFlat", f"k_factor_rf={factor},", "nprobe")
        for size, factor in product((32, 64), (2, 4, 8))
    ]
)


def flat_search(X: np.ndarray, words: np.ndarray, n_neighbors: int) -> Work:
    index = faiss.IndexFlatL2(words.shape[1])
    index.add(words)
    return partial(index.search, X, n_neighbors)


def recall(found: np.ndarray, truth: np.ndarray) -> float:
    return float((found[:, :, None] == truth[:, None, :]).any(axis=1).mean())


class ApproximateIndexes:
    def __init__(self, words: np.ndarray) -> None:
        self._words = words
        self._index = cache(self._build)

    def _build(self, description: str) -> faiss.Index:
        index = faiss.index_factory(self._words.shape[1], description)
        if ivf := faiss.try_extract_index_ivf(index):
            ivf.cp.min_points_per_centroid = 1
        index.train(self._words)
        index.add(self._words)
        return index

    def at_recall(self, X: np.ndarray, truth: np.ndarray, least: float) -> dict[str, Work]:
        """Each family at its cheapest setting whose recall is no lower than `least`."""
        works = {}
        for description, fixed, knob in FAMILIES:
            for step in STEPS:
                settings = f"{fixed}{knob}={step}"
                work = partial(self.search, description, settings, n_neighbors=truth.shape[1])
                if recall(work(X[::16].copy()), truth[::16]) >= least:
                    works[f"faiss {description} {settings}"] = partial(work, X)
                    break
        return works

    def search(
        self, description: str, settings: str, X: np.ndarray, n_neighbors: int
    ) -> np.ndarray:
        faiss.ParameterSpace().set_index_parameters(self._index(description), settings)
        return self._index(description).search(X, n_neighbors)[1]
