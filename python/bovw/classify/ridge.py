"""Kernel ridge regression, (K + δI) A = Y, with its leave-one-out values in closed form.

With G = (K + δI)⁻¹, a fit without the rows g predicts Y_g − G_gg⁻¹ A_g for them. G is U Uᵀ, where U
is the inverse of the upper Cholesky factor. U is built from fixed tiles, each on one BLAS thread,
rather than by one LAPACK call: so the bytes do not depend on the number of threads, and Ctrl-C is
heard between tiles.
"""

import numpy as np
from scipy.linalg import solve_triangular

from bovw.runtime import parallel_map, tiles


def solve_ridge(
    kernel: np.ndarray, responses: np.ndarray, delta: float, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A, and what a fit without a row's whole group predicts for that row.

    The columns of `responses` have mean zero, and each such fit centres them again: otherwise the
    mean of the rest would speak against whatever was left out. A LinAlgError means that K + δI is
    not positive definite.
    """
    n = len(kernel)
    both = np.column_stack([responses, np.ones(n)])
    upper = _inverse_factor(kernel, delta)
    half = np.vstack(parallel_map(lambda t: upper[: t.stop, t].T @ both[: t.stop], tiles(n)))
    coef = np.vstack(parallel_map(lambda t: upper[t, t.start :] @ half[t.start :], tiles(n)))

    held_out = both - coef / np.einsum("ij,ij->i", upper, upper)[:, None]
    sums = responses.copy()
    sizes = np.bincount(groups)
    for rows in np.split(np.argsort(groups, kind="stable"), np.cumsum(sizes)[:-1]):
        if len(rows) > 1:
            block = upper[rows, rows[0] :]
            held_out[rows] = both[rows] - np.linalg.solve(block @ block.T, coef[rows])
            sums[rows] = responses[rows].sum(axis=0)
    mean_of_rest = -sums / np.maximum(n - sizes[groups], 1)[:, None]
    return coef[:, :-1], held_out[:, :-1] - held_out[:, -1:] * mean_of_rest


def _inverse_factor(kernel: np.ndarray, delta: float) -> np.ndarray:
    upper = np.zeros(kernel.shape)
    for new in tiles(len(kernel)):
        _add_columns(upper, kernel[: new.stop, new].astype(np.float64), delta)
    return upper


def _add_columns(upper: np.ndarray, columns: np.ndarray, delta: float) -> None:
    """Extend U by a tile of the kernel's columns, given down to the diagonal.

    If these are B above C, then with R = Uᵀ B and V the inverse factor of C + δI − Rᵀ R, U's new
    columns are −U R V above V.
    """
    stop, width = columns.shape
    start = stop - width
    border = np.empty((start, width))

    def project(tile: slice) -> np.ndarray:
        border[tile] = upper[: tile.stop, tile].T @ columns[: tile.stop]
        return border[tile].T @ border[tile]

    def extend(tile: slice) -> None:
        upper[tile, start:stop] = -(upper[tile, tile.start : start] @ border[tile.start :]) @ corner

    identity = np.eye(width)
    # The longest tiles go first, so that the threads finish together.
    rest = columns[start:] + delta * identity - sum(parallel_map(project, tiles(start)[::-1]))
    corner = solve_triangular(np.linalg.cholesky(rest.T).T, identity)
    upper[start:stop, start:stop] = corner
    parallel_map(extend, tiles(start))
