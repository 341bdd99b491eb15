"""Real images, descriptors and vocabularies from a folder of photographs, such as Caltech101."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from joblib import Memory

import bovw

# Koniusz et al., Table 2, for Caltech101.
PAPER_SIFT = {"bin_sizes": (8, 12, 16, 20), "steps": (4, 6, 8, 10), "max_side": 300}


@dataclass(frozen=True)
class Corpus:
    folder: Path

    def paths(self, n: int) -> list[Path]:
        """`n` images in a seeded order. No vocabulary is learned from the first half of it."""
        return _shuffled_paths(self.folder)[:n]

    def descriptors(self, n: int, color: str = "grey") -> np.ndarray:
        """`n` dense SIFT descriptors in their natural order, without flat patches."""
        return _descriptors(self.folder, n, color)

    def sample(self, n: int, color: str = "grey") -> np.ndarray:
        """`n` descriptors drawn from many images, none of which `descriptors` uses."""
        return _sample(self.folder, n, color)

    def words(self, n_words: int, color: str = "grey") -> np.ndarray:
        """k-means words, kept in .benchmarks/ for the next run."""
        return _words(self.folder, n_words, color)


@cache
def _shuffled_paths(folder: Path) -> list[Path]:
    paths = sorted(folder.rglob("*.jpg"))
    if not paths:
        raise SystemExit(f"no .jpg file under {folder}")
    return [paths[i] for i in np.random.default_rng(0).permutation(len(paths))]


def _sift(path: Path, color: str) -> np.ndarray:
    descriptors = bovw.DenseSIFT(color=color, **PAPER_SIFT).extract(path).descriptors
    return descriptors[descriptors.any(axis=1)]


def _gather(paths: list[Path], n: int, color: str, per_image: int | None) -> np.ndarray:
    rng, parts = np.random.default_rng(0), []
    for path in paths:
        found = _sift(path, color)
        parts.append(found if per_image is None else rng.permutation(found)[:per_image].copy())
        if sum(map(len, parts)) >= n:
            return np.concatenate(parts)[:n]
    raise SystemExit(f"the folder has too few images for {n:,} descriptors")


@cache
def _descriptors(folder: Path, n: int, color: str) -> np.ndarray:
    return _gather(_shuffled_paths(folder), n, color, None)


@cache
def _sample(folder: Path, n: int, color: str) -> np.ndarray:
    paths = _shuffled_paths(folder)
    return _gather(paths[len(paths) // 2 :], n, color, max(n // 400, 1))


@cache
@Memory(Path(__file__).parents[1] / ".benchmarks", verbose=0).cache
def _words(folder: Path, n_words: int, color: str) -> np.ndarray:
    sample = _sample(folder, max(100_000, min(25 * n_words, 400_000)), color)
    return bovw.KMeans(n_words, max_iter=10, random_state=0).fit(sample).words_
