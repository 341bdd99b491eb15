"""Batches of images on their way into a model: mirrored for training, in chunks for predicting."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextvars import Context
from typing import Any

import numpy as np

from bovw.encoder import Encoder, transform_encoders
from bovw.extract.features import Features
from bovw.io.images import Flipped
from bovw.io.inputs import is_descriptor_file
from bovw.io.store.encoding import default_chunk_size
from bovw.progress import step
from bovw.runtime import thread_count, tiles

CHUNK_BYTES = 128 << 20

log = logging.getLogger(__name__)


def with_mirror_images(items: Sequence[Any], flip: bool) -> tuple[np.ndarray, Sequence[Any]]:
    """For each training row, the index of the input that it comes from; and the rows' inputs."""
    rows = np.arange(len(items))
    if not flip:
        return rows, items
    images = [
        index
        for index, item in enumerate(items)
        if not (is_descriptor_file(item) or isinstance(item, Features))
    ]
    if len(images) < len(items):
        log.info("%d descriptor sets get no mirror image", len(items) - len(images))
    mirrored = [*items, *(Flipped(items[index]) for index in images)]
    return np.concatenate([rows, rows[images]]), mirrored


def encoded_chunks(encoders: Sequence[Encoder], items: Sequence[Any]) -> Iterator[list[Any]]:
    """Each encoder's signatures of `items`, a chunk at a time."""
    size = default_chunk_size(sum(encoder.n_features_out_ for encoder in encoders))
    with step("Encoding", len(items)) as advance:
        for chunk in tiles(len(items), size):
            batch = [items[index] for index in range(chunk.start, chunk.stop)]
            # An empty context has no listeners, so a chunk gets no progress bar of its own.
            yield Context().run(transform_encoders, encoders, batch, chunk.start)
            advance(len(batch))


def scores_in_chunks(
    score: Callable[[list[Any], int], np.ndarray],
    items: Sequence[Any],
    n_classes: int,
    row_bytes: int,
) -> np.ndarray:
    """``score(batch, index of its first item)`` of all items, each of which needs `row_bytes`."""
    scores = np.empty((len(items), n_classes))
    with step("Predicting", len(items)) as advance:
        for chunk in tiles(len(items), max(CHUNK_BYTES // row_bytes, 4 * thread_count())):
            batch = [items[index] for index in range(chunk.start, chunk.stop)]
            scores[chunk] = score(batch, chunk.start)
            advance(len(batch))
    return scores
