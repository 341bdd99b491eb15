from collections.abc import Sequence
from typing import Any

import numpy as np

class ImageCodes:
    def __init__(self, codes: Any, places: np.ndarray, for_maxima: bool, /) -> None: ...
    def scale(self, factor: float, /) -> None: ...

def pool_columns(
    images: Sequence[ImageCodes],
    regions: np.ndarray,
    blocks: int,
    max_pooling: bool,
    v: np.ndarray,
    rows: int,
    /,
) -> np.ndarray: ...
def score_columns(
    images: Sequence[ImageCodes],
    regions: np.ndarray,
    blocks: int,
    max_pooling: bool,
    u: np.ndarray,
    columns: int,
    /,
) -> np.ndarray: ...
