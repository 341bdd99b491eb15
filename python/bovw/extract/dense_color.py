"""Multi-scale local colour statistics."""

from collections.abc import Sequence

from bovw._core import extract as core
from bovw.extract.dense import DenseExtractor


class DenseColor(DenseExtractor):
    """The colours of the patches on a regular grid (after Clinchant, Renders and Csurka).

    SIFT, opponent SIFT too, sees only how pixels change; this sees what they are. A patch is 4 x 4
    square bins, row by row. Each bin gives 6 of the 96 values: the means of intensity (less ½),
    red-green and yellow-blue, then ½ (variance + 10⁻⁵)^¼ of each. A patch of a single colour is
    flat. With bins of a pixel or two it describes fine texture, in grey images too. Positions
    are the patches' centres.

    Parameters
    ----------
    bin_sizes, steps, max_side, size, min_side
        As for `DenseSIFT`.
    """

    def __init__(
        self,
        bin_sizes: int | Sequence[int] = (1, 2, 4),
        steps: int | Sequence[int] = (4,),
        max_side: int | None = 300,
        size: tuple[int, int] | None = None,
        min_side: int | None = None,
    ) -> None:
        self.bin_sizes = bin_sizes
        self.steps = steps
        self.max_side = max_side
        self.size = size
        self.min_side = min_side

    @property
    def dim(self) -> int:
        """The length of a descriptor."""
        return 96

    @property
    def is_grey(self) -> bool:
        return False

    def patch_span(self, bin_size: int) -> int:
        return 4 * bin_size

    def _make_kernel(self) -> core.DenseColor:
        return core.DenseColor(*self.scales())
