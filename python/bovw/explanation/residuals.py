"""VLAD and Fisher vectors in reverse: an entry sums a signed term from each descriptor."""

from typing import Any

import numpy as np

from bovw.coding.fisher import FisherVector
from bovw.encoder.estimator import CodedFeatures, Encoder
from bovw.encoder.sources import open_source
from bovw.explanation.credit import is_inside
from bovw.extract.features import Features
from bovw.io.inputs import name_of
from bovw.pooling.geometric import places_of


def coders_input(encoder: Encoder, item: Any, index: int = 0) -> tuple[np.ndarray, Features]:
    """Which of an input's descriptors are not flat, and those after the preprocessing."""
    source = open_source(encoder.extractor, item, index)
    encoder.needs.check(source, name_of(item, index))
    descriptors, positions, _ = source.read()
    rows = np.flatnonzero(descriptors.any(axis=1))
    features = Features(descriptors[rows], None if positions is None else positions[rows])
    for step in encoder.preprocess_ if len(rows) else ():
        features = step.transform(features)
    return rows, features


def share_out_residuals(
    earned: np.ndarray, coded: CodedFeatures, regions: np.ndarray, encoder: Encoder, item: Any
) -> np.ndarray:
    """Each descriptor's part of `earned`, which is (regions, moments, words, dimensions).

    An entry goes to the descriptors in proportion to their terms in its sum.
    """
    coder, parts = encoder.coder_, np.zeros(coded.codes.shape[0])
    rows, features = coders_input(encoder, item)
    codes, places = coded.codes[rows].tocsc(), places_of(coded)[rows]
    members = np.array([is_inside(places, box) for box in regions])
    for word in np.flatnonzero(np.diff(codes.indptr)):
        column = codes[:, word]
        offsets = features.descriptors[column.indices].astype(float) - coder.words_[word]
        moments = [offsets]
        if isinstance(coder, FisherVector):
            moments.append(offsets**2 - coder.variances_[word])
        terms, inside = column.data[:, None] * np.hstack(moments), members[:, column.indices]
        sums = inside @ terms
        rates = earned[:, :, word].reshape(sums.shape) / np.where(sums == 0, np.inf, sums)
        parts[rows[column.indices]] += (inside.T @ rates * terms).sum(axis=1)
    return parts
