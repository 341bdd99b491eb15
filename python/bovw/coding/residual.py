"""The coders whose signatures sum each descriptor's offset from its words."""

from functools import cached_property
from typing import Any

import numpy as np

from bovw._core import encoder as core
from bovw._core import pooling as core_pooling
from bovw.coding.base import Coder
from bovw.extract.features import as_features
from bovw.pooling.layouts import WHOLE_IMAGE
from bovw.pooling.poolings import Avg, Pooling


class ResidualCoder(Coder):
    """Its codes only assign descriptors to words; it pools the descriptors themselves.

    A subclass writes `_make_kernel` for the assignment and `pooling_kernel` for the sums.
    """

    signed_signatures = True
    #: The values for each word and dimension.
    n_moments = 1

    def aggregate(self, X: Any) -> np.ndarray:
        """The vector of one set of descriptors, as an `Encoder` gives it for one region.

        `X` is an (n, D) or (H, W, D) array, or `Features`. An all-zero row is a flat patch, which
        adds nothing. An empty set gives zeros.
        """
        features = as_features(X)
        self._checked(features.descriptors[:1])  # the width; Features has checked the values
        encoder, spec = self._whole_set
        vector = np.empty(encoder.length(spec), dtype=np.float32)
        encoder.encode(features.source(), [spec], [vector])
        return vector

    def default_pooling(self) -> Pooling:
        return Avg()

    def check_pooling(self, pooling: Pooling) -> None:
        if type(pooling) is not Avg or pooling.top_n is not None:
            raise ValueError(
                f"{type(self).__name__} sums signed offsets from its words, so {pooling!r}, which "
                "reads codes as evidence for a word, does not apply; use Avg(), the default"
            )

    def region_length(self, dim: int | None) -> int | None:
        return self.n_words and dim and self.n_moments * self.n_words * dim

    @cached_property
    def _whole_set(self) -> tuple[core.Encoder, core_pooling.SignatureSpec]:
        spec = core_pooling.SignatureSpec(WHOLE_IMAGE, self.pooling_kernel(Avg()), False)
        return core.Encoder([], self._kernel), spec
