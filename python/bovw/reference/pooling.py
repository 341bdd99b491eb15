"""The poolings and layouts of Koniusz et al. A pooling takes one region's (m, K) codes, m > 0."""

from collections.abc import Callable, Sequence

import numpy as np


def top(codes: np.ndarray, n: int | None) -> np.ndarray:
    """@n: each word's n largest codes."""
    return np.sort(codes, axis=0)[::-1][:n].astype(float)


def average(codes: np.ndarray) -> np.ndarray:
    """Eq. 13."""
    return codes.mean(axis=0)


def maximum(codes: np.ndarray) -> np.ndarray:
    """Eq. 14."""
    return codes.max(axis=0)


def lp_norm(codes: np.ndarray, p: float) -> np.ndarray:
    """Eq. 15."""
    return (codes**p).mean(axis=0) ** (1 / p)


def mixed_order(codes: np.ndarray, order: int) -> np.ndarray:
    """Sec. 3.1, for one order."""
    return top(codes, order)[-1] * (order <= len(codes))


def max_exp(codes: np.ndarray, n_bar: float | None = None) -> np.ndarray:
    """Eq. 17."""
    return 1 - (1 - average(codes).clip(0, 1)) ** (n_bar or len(codes))


def exa_pro(codes: np.ndarray) -> np.ndarray:
    """Eq. 18."""
    return 1 - (1 - codes.clip(0, 1)).prod(axis=0)


def gamma_correction(codes: np.ndarray, gamma: float) -> np.ndarray:
    """Eq. 19."""
    return average(codes) ** gamma


def ax_min(codes: np.ndarray, beta: float | None = None) -> np.ndarray:
    """Eq. 21."""
    return np.minimum(1, (beta or len(codes)) * average(codes))


def spatial_pyramid(positions: np.ndarray, levels: Sequence[int]) -> np.ndarray:
    """(R, n): whether each region holds each position."""
    members = []
    for n in levels:
        column, row = np.minimum(positions.astype(float) * n, n - 1).astype(int).T
        members += [row * n + column == cell for cell in range(n * n)]
    return np.array(members)


def angle_pyramid(angles: np.ndarray, levels: Sequence[int]) -> np.ndarray:
    turns = angles.astype(float) / (2 * np.pi) % 1
    return np.array([(turns * n).astype(int) == cell for n in levels for cell in range(n)])


def in_boxes(positions: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    x, y = positions.T
    return np.array([(x0 <= x) & (x < x1) & (y0 <= y) & (y < y1) for x0, x1, y0, y1, *_ in boxes])


def signature(
    codes: np.ndarray,
    members: np.ndarray,
    pool: Callable[[np.ndarray], np.ndarray],
    normalize: bool = True,
) -> np.ndarray:
    """Eq. 2 and 3."""
    empty = np.zeros(codes.shape[1])
    joined = np.concatenate([pool(codes[inside]) if inside.any() else empty for inside in members])
    return joined / (np.linalg.norm(joined) or 1) if normalize else joined
