"""Multi-scale dense SIFT."""

from collections.abc import Sequence

from bovw._core import extract as core
from bovw.extract.dense import DenseExtractor
from bovw.validation import check_choice, check_flag, check_real

DIMENSIONS = {"grey": 128, "opponent": 192, "opponent384": 384}
MAX_SMOOTHING = 2


class DenseSIFT(DenseExtractor):
    """SIFT descriptors of the patches on a regular grid, at one or more scales.

    A patch is 4 x 4 bins of 8 orientations, with the conventions of VLFeat's fast mode: entries go
    by orientation (multiples of 45°, y down), then x, then y. Descriptors have unit length and go
    scale by scale, row by row. Positions are the patches' centres. A scale whose patch does not fit
    in the image, which takes ``3 * bin_size + 1`` pixels each way, gives no descriptors.

    Parameters
    ----------
    bin_sizes : int or sequence of int
        The width of a bin in pixels, for each scale. A patch is four bins wide.
    steps : int or sequence of int
        Pixels between patches: one number for all scales, or one for each.
    color : {"grey", "opponent", "opponent384"}
        "grey" describes intensity, in 128 dimensions. The others append the red-green and
        yellow-blue channels, with 2 x 2 bins each (192 dimensions) or 4 x 4 (384). The colour part
        of a grey image is zero.
    max_side : int or None
        A larger image is first shrunk to this many pixels on its longer side. None is full size.
    size : (width, height), optional
        Resize every image to exactly this, instead. One under 8 pixels on a side counts as blank.
    root : bool
        RootSIFT: the square root of the descriptor over its sum.
    contrast_threshold : float
        A patch of less contrast is flat, and its descriptor is zero. Contrast is about the mean
        gradient magnitude, for pixels in [0, 1]; VLFeat's PHOW cuts at 0.005 on the same scale.
    smoothing : float
        Each scale sees the image under a Gaussian of σ = ``smoothing * bin_size``.
    rotation_invariant : bool
        Turn each patch to its dominant gradient angle, which the features then carry.
    min_side : int, optional
        A smaller image is first enlarged to this many pixels on its longer side, or to `max_side`
        if that is less, and a strip is widened to a quarter of that. One under 8 pixels on a side
        counts as blank.
    """

    def __init__(
        self,
        bin_sizes: int | Sequence[int] = (8,),
        steps: int | Sequence[int] = (4,),
        color: str = "grey",
        max_side: int | None = 300,
        size: tuple[int, int] | None = None,
        root: bool = False,
        contrast_threshold: float = 1e-4,
        smoothing: float = 1 / 6,
        rotation_invariant: bool = False,
        min_side: int | None = None,
    ) -> None:
        self.bin_sizes = bin_sizes
        self.steps = steps
        self.color = color
        self.max_side = max_side
        self.size = size
        self.root = root
        self.contrast_threshold = contrast_threshold
        self.smoothing = smoothing
        self.rotation_invariant = rotation_invariant
        self.min_side = min_side

    @property
    def dim(self) -> int:
        """The length of a descriptor."""
        check_choice("color", self.color, DIMENSIONS)
        return DIMENSIONS[self.color]

    @property
    def is_grey(self) -> bool:
        return self.color == "grey"

    def patch_span(self, bin_size: int) -> int:
        return 3 * bin_size + 1

    def _make_kernel(self) -> core.DenseSift:
        bin_sizes, steps = self.scales()
        check_real("smoothing", self.smoothing, 0, MAX_SMOOTHING)
        check_real("contrast_threshold", self.contrast_threshold, 0, 1)
        check_flag("root", self.root)
        check_flag("rotation_invariant", self.rotation_invariant)
        return core.DenseSift(
            bin_sizes,
            steps,
            self.dim,
            self.smoothing,
            self.contrast_threshold,
            self.root,
            self.rotation_invariant,
        )
