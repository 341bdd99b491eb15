"""VLAD."""

from typing import Any

from bovw._core import coding as core_coding
from bovw._core import mixture as core
from bovw._core import pooling as core_pooling
from bovw.coding.residual import ResidualCoder
from bovw.pooling.poolings import Pooling
from bovw.validation import check_flag


class VLAD(ResidualCoder):
    """For each word, Σ (x − word) over a region's descriptors nearest to it (Jégou et al.).

    That is K D values, word by word. `aggregate` gives one set's vector, and an `Encoder` one for
    each region of each input. `transform` gives the assignments, a row for each descriptor.

    The sums say where descriptors lie around a word, not how many use it. If classes differ only in
    which words they use, take fewer words, or a coder that counts, such as `HardAssignment`.

    Parameters
    ----------
    vocabulary : int, vocabulary estimator or (K, D) array
        An array, or a fitted clustering of scikit-learn's, is used as given.
    intra_normalize : bool
        Scale each word's sum to unit length (Arandjelović and Zisserman), then each region, so that
        no burst of like descriptors dominates. An encoder's `normalize` scales the whole signature
        after that; with both off, it gives the sums as they are.
    random_state : int, RandomState or None
    """

    def __init__(
        self, vocabulary: Any = 64, intra_normalize: bool = True, random_state: Any = None
    ) -> None:
        self.vocabulary = vocabulary
        self.intra_normalize = intra_normalize
        self.random_state = random_state

    def check_params(self) -> None:
        super().check_params()
        check_flag("intra_normalize", self.intra_normalize)

    def pooling_kernel(self, pooling: Pooling) -> core_pooling.Pooling:
        return core.vlad_pooling(self.words_, bool(self.intra_normalize))

    def _make_kernel(self) -> core_coding.Coder:
        return core.vlad_assignment(self.words_)
