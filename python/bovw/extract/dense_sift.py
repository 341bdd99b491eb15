"""Multi-scale dense SIFT."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bovw._core import extract as core
from bovw._core import source as sources
from bovw.extract.features import Features
from bovw.io.images import as_image
from bovw.limits import MAX_PIXELS
from bovw.memory import require_memory
from bovw.stage import Stage
from bovw.validation import check_choice, check_flag, check_integer, check_real

DIMENSIONS = {"grey": 128, "opponent": 192, "opponent384": 384}
MAX_BIN_SIZE = 1024
MAX_SCALES = 64
MAX_SMOOTHING = 2
# Two pixels for each of four bins. Enlarging less than that would describe only the interpolation.
LEAST_SIDE = 8
REMEDY = "lower max_side or raise steps"


class DenseSIFT(Stage):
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

    @property
    def dim(self) -> int:
        """The length of a descriptor."""
        check_choice("color", self.color, DIMENSIONS)
        return DIMENSIONS[self.color]

    def check_params(self) -> None:
        self._kernel()

    def extract(self, item: Any) -> Features:
        """The features of one image: a path, a Pillow image or an array."""
        source = self.source(item)
        require_memory(4 * len(source) * source.dim, "one image's descriptors", REMEDY)
        return Features(*source.read())

    def source(self, item: Any) -> sources.FeatureSource:
        """The same features, to be read a few at a time."""
        kernel = self._kernel()
        max_side = self.max_side if self.size is None else None
        image = as_image(
            item,
            max_side=max_side,
            size=self.size,
            least_side=LEAST_SIDE,
            grey=self.color == "grey",
            copy=False,
        )
        require_memory(kernel.bytes_needed(image), "dense SIFT of one image", REMEDY)
        return kernel.source(image)

    def _kernel(self) -> core.DenseSift:
        bin_sizes = _whole_numbers("bin_sizes", self.bin_sizes, MAX_BIN_SIZE)
        steps = _whole_numbers("steps", self.steps, MAX_PIXELS)
        if len(steps) == 1:
            steps *= len(bin_sizes)
        if len(steps) != len(bin_sizes):
            raise ValueError(
                f"steps must be one number, or one for each of the {len(bin_sizes)} bin sizes; "
                f"got {self.steps!r}"
            )
        self._check_image_size(smallest=3 * min(bin_sizes) + 1)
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

    def _check_image_size(self, smallest: int) -> None:
        """Refuse a size at which no image at all could hold a patch."""
        if self.max_side is not None:
            check_integer("max_side", self.max_side)
        name, side = "max_side", self.max_side
        if self.size is not None:
            sides = _whole_numbers("size", self.size, MAX_PIXELS)
            if len(sides) != 2 or sides[0] * sides[1] > MAX_PIXELS:
                raise ValueError(
                    f"size must be (width, height), of at most {MAX_PIXELS:,} pixels; "
                    f"got {self.size!r}"
                )
            name, side = "size", min(sides)
        if side is not None and side < smallest:
            raise ValueError(
                f"{name}={getattr(self, name)!r} leaves no room for a patch: "
                f"the smallest of bin_sizes needs {smallest} pixels"
            )


def _whole_numbers(name: str, value: Any, high: int) -> list[int]:
    is_many = isinstance(value, list | tuple | range) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )
    numbers = value if is_many else [value]
    if not 1 <= len(numbers) <= MAX_SCALES:
        raise ValueError(f"{name} must hold 1 to {MAX_SCALES} numbers; got {len(numbers)}")
    for number in numbers:
        check_integer(name, number, 1, high)
    return [int(number) for number in numbers]
