"""The local features of one image, and how any extractor's output reaches the core."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bovw._core import source as core
from bovw.validation import as_descriptors, from_tensor

FULL_TURN = np.float32(2 * np.pi)


@dataclass(frozen=True, eq=False)
class Features:
    """The local features of one image.

    Parameters
    ----------
    descriptors : (n, D) array
        An all-zero row is a flat patch: it counts in its region but activates no word.
    positions : (n, 2) array, optional
        (x, y) in [0, 1], y down.
    angles : (n,) array, optional
        Radians; they are wrapped into [0, 2π).
    """

    descriptors: np.ndarray
    positions: np.ndarray | None = None
    angles: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "descriptors", as_descriptors(self.descriptors))
        if self.positions is not None:
            positions = _as_column(self.positions, "positions", (len(self), 2))
            if positions.size and not 0 <= positions.min() <= positions.max() <= 1:
                raise ValueError(
                    f"positions must lie in [0, 1]; got {positions.min():g} to "
                    f"{positions.max():g}. Divide pixels by the image's width and height"
                )
            object.__setattr__(self, "positions", positions)
        if self.angles is not None:
            angles = _as_column(self.angles, "angles", (len(self),)) % FULL_TURN
            # A tiny negative angle rounds up to a full turn.
            object.__setattr__(self, "angles", np.where(angles < FULL_TURN, angles, np.float32(0)))

    def __len__(self) -> int:
        return len(self.descriptors)

    def source(self) -> core.FeatureSource:
        return core.ArrayFeatures(self.descriptors, self.positions, self.angles)


def _as_column(values: Any, name: str, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(from_tensor(values), dtype=np.float32, order="C")
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, one per descriptor; got {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contain NaN or infinity")
    return array


def as_features(item: Any) -> Features:
    """`Features`, an (n, D) array, or an (H, W, D) grid, whose cells give the positions."""
    if isinstance(item, Features):
        return item
    array = np.asarray(from_tensor(item))
    if array.ndim == 2:
        return Features(array)
    if array.ndim != 3:
        raise ValueError(f"a descriptor set must be (n, D) or (H, W, D); got shape {array.shape}")
    height, width, dim = array.shape
    x, y = np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height)
    return Features(array.reshape(height * width, dim), np.stack([x.ravel(), y.ravel()], axis=1))
