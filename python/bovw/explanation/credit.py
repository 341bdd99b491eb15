"""Pooling in reverse: what a pooled value earned goes back to the descriptors that made it."""

import numpy as np

from bovw.encoder.estimator import CodedFeatures
from bovw.pooling.geometric import places_of
from bovw.pooling.poolings import LpNorm, Max, MixOrd, Pooling


def share_out(
    earned: np.ndarray, coded: CodedFeatures, regions: np.ndarray, pooling: Pooling
) -> np.ndarray:
    """Each descriptor's part of `earned`, which is (the pooling's blocks, regions, words).

    A value goes to the codes that the pooling read, in proportion to their size, or for `LpNorm`
    their p-th power. Equal codes get equal parts.
    """
    codes = coded.codes.tocoo()
    order = np.lexsort((-codes.data, codes.col))
    order = order[codes.data[order] > 0]
    all_rows, all_words, all_values = codes.row[order], codes.col[order], codes.data[order]
    power = pooling.p if isinstance(pooling, LpNorm) else 1
    places, parts = places_of(coded), np.zeros(codes.shape[0])
    for box, by_block in zip(regions, earned.swapaxes(0, 1), strict=True):
        inside = is_inside(places, box)[all_rows]
        rows, words, values = all_rows[inside], all_words[inside], all_values[inside].astype(float)
        largest = np.searchsorted(words, words)
        ranks = np.arange(len(words)) - largest + 1
        ties = np.cumsum((ranks == 1) | (values != np.roll(values, 1))) - 1
        for by_word, (first, last) in zip(by_block, _ranks_read(pooling), strict=True):
            is_read = (first <= ranks) & (ranks <= last)
            claims = np.bincount(ties, is_read)[ties] / np.bincount(ties)[ties]
            claims *= (values / values[largest]) ** power
            totals = np.bincount(words, claims)[words]
            shares = claims / np.where(totals > 0, totals, 1)
            parts += np.bincount(rows, by_word[words] * shares, len(parts))
    return parts


def is_inside(places: np.ndarray, box: np.ndarray) -> np.ndarray:
    return np.logical_and.reduce((box[::2] <= places) & (places < box[1::2]), axis=1)


def _ranks_read(pooling: Pooling) -> list[tuple[int, float]]:
    """For each block, the first and last of a word's codes that count, from the largest down."""
    if isinstance(pooling, MixOrd):
        return [(order, order) for order in pooling.orders]
    return [(1, 1 if isinstance(pooling, Max) else pooling.top_n or np.inf)]
