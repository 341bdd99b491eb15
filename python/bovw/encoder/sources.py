"""One input of a batch to features that the core can read."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from bovw._core.source import FeatureSource
from bovw.extract.dense_color import DenseColor
from bovw.extract.dense_sift import DenseSIFT
from bovw.extract.features import Features, as_features
from bovw.extract.patch_tokens import PatchTokens
from bovw.io.images import Flipped, as_image
from bovw.io.inputs import is_descriptor_file, name_of, read_descriptors

Item = TypeVar("Item")

#: These take any form of image, and can decode a large file at reduced size.
OWN_EXTRACTORS = (DenseSIFT, DenseColor, PatchTokens)


@dataclass(frozen=True)
class Needs:
    """What the later stages require of each input's features."""

    dim: int | None = None
    positions: bool = False
    angles: bool = False

    def check(self, source: FeatureSource, name: str) -> None:
        if len(source) == 0:
            return
        if self.dim is not None and source.dim != self.dim:
            raise ValueError(f"{name} has descriptors of {source.dim} dimensions, not {self.dim}")
        if self.positions and not source.has_positions:
            raise ValueError(
                f"{name} has no positions, which the layout or SpatialCoordinates needs; "
                "give an (H, W, D) array, or Features or a .npz file with positions; "
                "or set layout and preprocess to none"
            )
        if self.angles and not source.has_angles:
            raise ValueError(f"{name} has no angles, which the layout needs")


def open_source(extractor: Any, item: Any, index: int) -> FeatureSource:
    """`Features` and descriptor files are taken as they are, whatever the extractor."""
    if is_descriptor_file(item):
        return read_descriptors(item).source()
    if isinstance(item, Features):
        return item.source()
    try:
        return _extract(extractor, item)
    except ValueError as error:
        name = name_of(item, index)
        if name.removesuffix(" (flipped)") in str(error):
            raise
        raise ValueError(f"{name}: {error}") from error


def _extract(extractor: Any, item: Any) -> FeatureSource:
    if extractor is None:
        if isinstance(item, str | PathLike | Image.Image | Flipped):
            raise ValueError(
                "an encoder without an extractor takes descriptor sets or .npy and .npz files; "
                "for images, give it one, such as DenseSIFT"
            )
        return _as_source(item)
    if type(extractor) in (DenseSIFT, DenseColor):
        return extractor.source(item)
    image = item if type(extractor) in OWN_EXTRACTORS else as_image(item)
    return _as_source(extractor.extract(image))


def _as_source(found: Any) -> FeatureSource:
    """Where a detector finds no keypoint it gives None, as OpenCV does, or an empty list."""
    is_empty = (
        len(found) == 0 if isinstance(found, list | tuple) else getattr(found, "size", 1) == 0
    )
    return as_features(np.empty((0, 1)) if found is None or is_empty else found).source()


def extractor_key(extractor: Any) -> Hashable:
    """Equal for extractors that give the same features."""
    if type(extractor) in OWN_EXTRACTORS:
        return repr((type(extractor), extractor.get_params()))
    return id(extractor)


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())
