"""The matrices and the objective of Weng et al.

`codes` is dense, a row per descriptor, and `places` has each one's x, y and angle. A region is a
half-open box (x0, x1, y0, y1, angle0, angle1). Blocks of rows are stacked as in the paper.
"""

import numpy as np


def inside(places: np.ndarray, region: np.ndarray) -> np.ndarray:
    return np.logical_and.reduce((places >= region[0::2]) & (places < region[1::2]), axis=1)


def pyramid_matrix(codes: np.ndarray, places: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Eq. 10; with the whole image as the only region, the X of eq. 7."""
    X = np.asarray(codes, float).T
    return np.vstack([X @ np.diag(inside(places, region)) for region in regions])


def field_matrix(codes: np.ndarray, places: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Eq. 12."""
    X = np.asarray(codes, float).T
    return np.column_stack([X[:, inside(places, box)].max(axis=1, initial=0) for box in regions])


def partition_matrix(codes: np.ndarray, places: np.ndarray, partitions: np.ndarray) -> np.ndarray:
    """Eq. 14, where ``partitions[j, i]`` is the region R_ij."""
    return np.vstack([field_matrix(codes, places, cells) for cells in partitions.swapaxes(0, 1)])


def objective(
    X: np.ndarray, y: np.ndarray, u: np.ndarray, v: np.ndarray, bias: float, C: float
) -> float:
    """Eq. 8 for the matrices `X` and `y` of ±1, with a bias that costs nothing."""
    X, u, v = (np.asarray(values, float) for values in (X, u, v))
    return float(
        (np.outer(u, v) ** 2).sum() / 2 + C * np.maximum(0, 1 - y * (u @ X @ v + bias)).sum()
    )
