"""A bounded, seeded sample of the training inputs' descriptors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bovw import progress
from bovw.encoder.sources import Needs, open_source
from bovw.extract.dense_color import DenseColor
from bovw.extract.dense_sift import DenseSIFT
from bovw.extract.features import Features
from bovw.io.inputs import name_of
from bovw.runtime import parallel_map

# The sample is spread over this many inputs, and over more only if those do not fill it.
SPREAD = 1000
BATCH = 128
MAX_BYTES = 512 << 20
NOTHING = "there are no descriptors to learn from: every input is blank, empty or too small"
# The deviation of the noise in a copy, over that of the descriptors' values.
NOISE = 0.1


def sample_features(
    extractor: Any, items: Sequence[Any], needs: Needs, size: int, least: int, seed: int
) -> Features:
    """Up to `size` descriptors that are not flat, in equal shares from each input.

    Descriptors of many dimensions are kept to `MAX_BYTES`, but never cut to under `least`. There
    may be none.
    """
    order = np.random.default_rng(seed).permutation(len(items)).tolist()
    dim = _first_dim(extractor, items)
    size = min(size, max(least, MAX_BYTES // (4 * dim)))
    sampler = _Sampler(extractor, items, replace(needs, dim=dim), seed)
    share = -(-size // min(len(items), SPREAD))
    while True:
        parts, has_more = sampler.draw(order, share, size)
        n = sum(map(len, parts))
        if n >= max(size / 2, min(least, size)) or not has_more:
            break
        share *= 4  # the inputs are mostly flat, or very unequal in size
    if n == 0:
        return Features(np.empty((0, dim), np.float32), np.empty((0, 2), np.float32))
    descriptors = np.concatenate([part.descriptors for part in parts])
    positions = [part.positions for part in parts if part.positions is not None]
    return Features(descriptors, np.concatenate(positions) if needs.positions else None)


def with_noisy_copies(sample: Features, size: int, seed: int) -> Features:
    """`sample` and `size` more descriptors that lie near its own; or anywhere, if it has none."""
    random = np.random.default_rng(seed)
    shape = size, sample.descriptors.shape[1]
    if len(sample) == 0:
        return Features(random.random(shape), random.random((size, 2)))
    grown = _take(sample, np.r_[: len(sample), random.integers(len(sample), size=size)])
    descriptors = grown.descriptors.copy()
    descriptors[-size:] += random.normal(0, NOISE * (descriptors.std() or 1), shape)
    return Features(descriptors, grown.positions)


def _first_dim(extractor: Any, items: Sequence[Any]) -> int:
    for index in range(len(items)):
        if len(source := open_source(extractor, items[index], index)):
            return source.dim
    if isinstance(extractor, DenseSIFT | DenseColor):
        return extractor.dim
    raise ValueError(NOTHING)


class _Sampler:
    def __init__(self, extractor: Any, items: Sequence[Any], needs: Needs, seed: int) -> None:
        self.extractor, self.items, self.needs, self.seed = extractor, items, needs, seed

    def draw(self, order: list[int], share: int, size: int) -> tuple[list[Features], bool]:
        """Up to `share` from each input until there are `size`, and whether any input had more."""
        parts: list[Features] = []
        has_more, n, done = False, 0, 0
        with progress.step("Sampling descriptors", size) as advance:
            while n < size and done < len(order):
                # No more inputs than could be needed, which bounds the sample.
                batch = order[done : done + min(BATCH, -(-(size - n) // share))]
                done += len(batch)
                for part, was_cut in parallel_map(lambda i: self._draw_one(i, share), batch):
                    has_more |= was_cut
                    if kept := min(len(part), size - n):
                        parts.append(_take(part, slice(kept)))
                        advance(kept)
                        n += kept
        return parts, has_more

    def _draw_one(self, index: int, share: int) -> tuple[Features, bool]:
        source = open_source(self.extractor, self.items[index], index)
        self.needs.check(source, name_of(self.items[index], index))
        random = np.random.default_rng([self.seed, index])
        rows = random.choice(len(source), min(share, len(source)), replace=False)
        drawn = Features(*source.read(rows)[:2])
        return _take(drawn, drawn.descriptors.any(axis=1)), len(source) > share


def _take(features: Features, rows: Any) -> Features:
    positions = None if features.positions is None else features.positions[rows]
    return Features(features.descriptors[rows], positions)
