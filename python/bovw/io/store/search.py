"""Exact search by cosine similarity, one chunk at a time."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bovw import kernels


class Matches(NamedTuple):
    """For each query, the nearest stored images, best first. Ties go to the earlier row."""

    paths: list[list[str]]
    similarities: np.ndarray
    rows: np.ndarray


def nearest(queries: Any, chunks: Iterable[Any], top: int) -> tuple[np.ndarray, np.ndarray]:
    """The `top` largest cosines of each query with the rows of `chunks`, and their row numbers."""
    n_queries = queries.shape[0]
    query_scales = _inverse_lengths(queries)[:, None]
    scores, rows = [np.empty((n_queries, 0), np.float32)], [np.empty((n_queries, 0), np.int64)]
    start = n_waiting = 0
    for signatures in chunks:
        n_rows = signatures.shape[0]
        cosines = (
            kernels.linear(signatures, queries).T * query_scales * _inverse_lengths(signatures)
        )
        scores.append(np.clip(cosines, -1, 1).astype(np.float32))
        rows.append(np.broadcast_to(np.arange(start, start + n_rows), cosines.shape))
        start += n_rows
        n_waiting += n_rows
        if n_waiting >= top:  # sorting any sooner would make a large `top` quadratic
            best_scores, best_rows = _best(scores, rows, top)
            scores, rows, n_waiting = [best_scores], [best_rows], 0
    return _best(scores, rows, top)


def _best(
    scores: list[np.ndarray], rows: list[np.ndarray], top: int
) -> tuple[np.ndarray, np.ndarray]:
    joined = np.hstack(scores)
    order = np.argsort(-joined, axis=1, kind="stable")[:, :top]
    return np.take_along_axis(joined, order, 1), np.take_along_axis(np.hstack(rows), order, 1)


def _inverse_lengths(signatures: Any) -> np.ndarray:
    """1 / |x| for each row, and 0 for a zero row, which is then similar to nothing."""
    if sparse.issparse(signatures):
        squares = signatures.power(2, dtype=np.float64).sum(axis=1)
    else:
        squares = np.einsum("ij,ij->i", signatures, signatures, dtype=np.float64)
    return np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)
