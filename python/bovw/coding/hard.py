"""Hard assignment."""

from typing import Any

from bovw._core import coding as core
from bovw.coding.dilated import SearchingCoder
from bovw.pooling.poolings import Avg, Pooling


class HardAssignment(SearchingCoder):
    """A code of 1 at the nearest word (Koniusz et al., eq. 4). Ties go to the lower index.

    Parameters
    ----------
    vocabulary : int, vocabulary estimator or (K, D) array
    dilation : int, optional
        Search only this many words for each descriptor (sec. 2.7). The default is exact.
    random_state : int, RandomState or None
    """

    def __init__(
        self, vocabulary: Any = 1024, dilation: int | None = None, random_state: Any = None
    ) -> None:
        self.vocabulary = vocabulary
        self.dilation = dilation
        self.random_state = random_state

    def default_pooling(self) -> Pooling:
        return Avg()

    def _make_kernel(self) -> core.Coder:
        return core.hard_assignment(self._index)
