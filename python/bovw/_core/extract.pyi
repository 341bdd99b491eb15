from collections.abc import Sequence

import numpy as np

from .source import FeatureSource

class DenseSift:
    def __init__(
        self,
        bin_sizes: Sequence[int],
        steps: Sequence[int],
        dim: int,
        smoothing: float,
        contrast_threshold: float,
        root: bool,
        rotation_invariant: bool,
    ) -> None: ...
    def source(self, pixels: np.ndarray, /) -> FeatureSource: ...
    def bytes_needed(self, pixels: np.ndarray, /) -> int: ...

class DenseColor:
    def __init__(self, bin_sizes: Sequence[int], steps: Sequence[int], /) -> None: ...
    def source(self, pixels: np.ndarray, /) -> FeatureSource: ...
    def bytes_needed(self, pixels: np.ndarray, /) -> int: ...

def render_bytes(pixels: np.ndarray, width: int, height: int, grey: bool, /) -> np.ndarray: ...
def render_floats(pixels: np.ndarray, width: int, height: int, grey: bool, /) -> np.ndarray: ...
