"""What the extractors of patches on a regular grid have in common."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bovw._core import extract as core
from bovw._core.source import FeatureSource
from bovw.extract.features import Features
from bovw.io.images import as_image
from bovw.limits import MAX_PIXELS
from bovw.memory import require_memory
from bovw.stage import Stage
from bovw.validation import check_integer

MAX_BIN_SIZE = 1024
MAX_SCALES = 64
# Two pixels for each of four bins. Enlarging less than that would describe only the interpolation.
LEAST_SIDE = 8
REMEDY = "lower max_side or raise steps"


class DenseExtractor(Stage):
    """Patches of 4 x 4 bins, at one or more scales.

    A subclass stores its parameters, and writes `is_grey`, `patch_span` and `_make_kernel`.
    """

    bin_sizes: int | Sequence[int]
    steps: int | Sequence[int]
    min_side: int | None
    max_side: int | None
    size: tuple[int, int] | None

    @property
    def is_grey(self) -> bool:
        """Whether it describes intensity alone."""
        raise NotImplementedError

    def patch_span(self, bin_size: int) -> int:
        """The pixels that an image must have each way to hold one patch."""
        raise NotImplementedError

    def check_params(self) -> None:
        self._make_kernel()

    def extract(self, item: Any) -> Features:
        """The features of one image: a path, a Pillow image or an array."""
        source = self.source(item)
        require_memory(4 * len(source) * source.dim, "one image's descriptors", REMEDY)
        return Features(*source.read())

    def source(self, item: Any) -> FeatureSource:
        """The same features, to be read a few at a time."""
        kernel = self._make_kernel()
        image = self.pixels(item)
        require_memory(kernel.bytes_needed(image), "describing one image", REMEDY)
        return kernel.source(image)

    def pixels(self, item: Any) -> np.ndarray:
        """The image as this extractor sees it. It may be `item` itself."""
        return as_image(
            item,
            min_side=self.min_side,
            max_side=self.max_side,
            size=self.size,
            least_side=LEAST_SIDE,
            grey=self.is_grey,
            copy=False,
        )

    def scales(self) -> tuple[list[int], list[int]]:
        """The bin sizes, and the step of each."""
        bin_sizes = _whole_numbers("bin_sizes", self.bin_sizes, MAX_BIN_SIZE)
        steps = _whole_numbers("steps", self.steps, MAX_PIXELS)
        if len(steps) == 1:
            steps *= len(bin_sizes)
        if len(steps) != len(bin_sizes):
            raise ValueError(
                f"steps must be one number, or one for each of the {len(bin_sizes)} bin sizes; "
                f"got {self.steps!r}"
            )
        self._check_image_size(self.patch_span(min(bin_sizes)))
        return bin_sizes, steps

    def _make_kernel(self) -> core.DenseSift | core.DenseColor:
        raise NotImplementedError

    def _check_image_size(self, smallest: int) -> None:
        """Refuse a size at which no image at all could hold a patch."""
        if self.max_side is not None:
            check_integer("max_side", self.max_side)
        if self.min_side is not None:
            check_integer("min_side", self.min_side, 1, math.isqrt(MAX_PIXELS))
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
