"""The coders of Koniusz et al., sec. 2. Each takes (n, D) descriptors and gives (n, K) codes."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from .search import dilated_words, nearest, squared_distances

Coder = Callable[[np.ndarray, np.ndarray], np.ndarray]


def hard_assignment(X: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Eq. 4."""
    return np.eye(len(words))[nearest(X, words, 1)[:, 0]]


def soft_assignment(X: np.ndarray, words: np.ndarray, sigma: float) -> np.ndarray:
    """Eq. 6."""
    d2 = squared_distances(X, words)
    weights = np.exp(-(d2 - d2.min(axis=1, keepdims=True)) / (2 * sigma**2))
    return weights / weights.sum(axis=1, keepdims=True)


def lcsa(X: np.ndarray, words: np.ndarray, n_neighbors: int, sigma: float) -> np.ndarray:
    """Eq. 10."""
    near = nearest(X, words, n_neighbors)
    return on_subsets(lambda x, local: soft_assignment(x, local, sigma), X, words, near)


def llc(X: np.ndarray, words: np.ndarray, n_neighbors: int, variant: str = "simplex") -> np.ndarray:
    """Eq. 9; "signed" drops a ≥ 0, and "clipped" then sets negative entries to zero."""
    solve = _best_on_simplex if variant == "simplex" else _best_affine
    near = nearest(X, words, n_neighbors)
    codes = on_subsets(lambda x, local: solve(local.astype(float) - x), X, words, near)
    return codes.clip(min=0) if variant == "clipped" else codes


def full_llc(X: np.ndarray, words: np.ndarray, alpha: float, sigma: float) -> np.ndarray:
    """Eq. 8, with far words penalised."""
    penalties = alpha * np.exp(np.sqrt(squared_distances(X, words)) / sigma) ** 2
    pairs = zip(X, penalties, strict=True)
    return np.array([_best_affine(words.astype(float) - x, penalty) for x, penalty in pairs])


def sparse_coding(
    X: np.ndarray, words: np.ndarray, alpha: float, signed: bool = False
) -> np.ndarray:
    """Eq. 7, by Lawson and Hanson's active set method."""
    words = words.astype(float)
    if signed:
        both = sparse_coding(X, np.vstack([words, -words]), alpha)
        return both[:, : len(words)] - both[:, len(words) :]
    gram = words @ words.T + 1e-13 * np.eye(len(words))
    codes = np.zeros((len(X), len(words)))
    for a, target in zip(codes, X @ words.T - alpha / 2, strict=True):
        while (pull := np.where(a > 0, 0, target - gram @ a)).max() > 1e-10:
            a[pull.argmax()] = 1e-300
            while (active := np.flatnonzero(a)).size:
                best = np.linalg.solve(gram[np.ix_(active, active)], target[active])
                if best.min() > 0:
                    a[active] = best
                    break
                steps = np.divide(a[active], a[active] - best, where=best <= 0, out=best * 0 + 2)
                a[active] += steps.min() * (best - a[active])
                a[active[steps.argmin()]] = 0
    return codes


def lasso_objective(
    X: np.ndarray, words: np.ndarray, codes: np.ndarray, alpha: float
) -> np.ndarray:
    """Eq. 7's objective, for each descriptor."""
    codes = codes.astype(float)
    return ((X - codes @ words) ** 2).sum(axis=1) + alpha * np.abs(codes).sum(axis=1)


def lasso_violation(
    X: np.ndarray, words: np.ndarray, codes: np.ndarray, alpha: float, signed: bool = False
) -> float:
    """How far the worst word of the worst descriptor is from eq. 7's optimality conditions."""
    pull = 2 * (X - codes.astype(float) @ words) @ words.T
    inactive = (np.abs(pull) if signed else pull) - alpha
    return float(
        np.where(codes != 0, np.abs(pull - alpha * np.sign(codes)), inactive).max(initial=0)
    )


def quantisation_error(X: np.ndarray, words: np.ndarray, codes: np.ndarray) -> float:
    """Eq. 11, as a mean."""
    return float(((X - codes.astype(float) @ words) ** 2).sum(axis=1).mean())


def dilated(
    coder: Coder, X: np.ndarray, words: np.ndarray, parents: np.ndarray, dilation: int
) -> np.ndarray:
    """Sec. 2.7: ``coder(x, words)`` on each descriptor's dilated cluster alone."""
    return on_subsets(coder, X, words, dilated_words(X, words, parents, dilation))


def on_subsets(coder: Coder, X: np.ndarray, words: np.ndarray, subsets: np.ndarray) -> np.ndarray:
    codes = np.zeros((len(X), len(words)))
    for code, x, subset in zip(codes, X, subsets, strict=True):
        code[subset] = coder(x[None], words[subset])
    return codes


def without_signs(codes: np.ndarray, signs: str) -> np.ndarray:
    return np.hstack([codes, -codes]).clip(min=0) if signs == "apart" else np.abs(codes)


def _best_affine(offsets: np.ndarray, penalty: np.ndarray | float = 0) -> np.ndarray:
    gram = offsets @ offsets.T
    ridge = penalty + 1e-12 * np.trace(gram) + 1e-200
    a = np.linalg.solve(gram + ridge * np.eye(len(gram)), np.ones(len(gram)))
    return a / a.sum()


def _best_on_simplex(offsets: np.ndarray) -> np.ndarray:
    """The optimum is the affine one of some face, so try them all."""
    n = len(offsets)
    codes = []
    for face in (list(face) for size in range(n) for face in combinations(range(n), size + 1)):
        codes.append(np.zeros(n))
        codes[-1][face] = _best_affine(offsets[face])
    return min((a for a in codes if a.min() >= 0), key=lambda a: ((a @ offsets) ** 2).sum())
