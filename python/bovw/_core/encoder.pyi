from collections.abc import Sequence

import numpy as np

from bovw._core.coding import Coder
from bovw._core.pooling import SignatureSpec
from bovw._core.preprocess import Step
from bovw._core.source import FeatureSource

class Encoder:
    def __init__(self, steps: Sequence[Step], coder: Coder, /) -> None: ...
    @property
    def n_words(self) -> int: ...
    def length(self, spec: SignatureSpec, /) -> int: ...
    def encode(
        self, source: FeatureSource, specs: Sequence[SignatureSpec], out: Sequence[np.ndarray], /
    ) -> bool: ...
    def codes(self, source: FeatureSource, /) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...

def compress(signature: np.ndarray, /) -> tuple[np.ndarray, np.ndarray]: ...
