"""Any kind of image to the one that extractors take: upright float32 in [0, 1], on white."""

import math
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from bovw._core import extract as core
from bovw.io.decoding import Size, check_size, decode_file, decode_pillow
from bovw.memory import require_memory

# The bit depths of sensors, whose data is often kept unscaled in a wider type.
_WHITE_LEVELS = tuple((1 << bits) - 1 for bits in (8, 10, 12, 14, 16))


@dataclass(frozen=True, eq=False)
class Flipped:
    """Stands for the left-right mirror image of `item`, without reading it."""

    item: Any


@dataclass(frozen=True, eq=False)
class _SharedFile(os.PathLike[str]):
    path: str
    decoded: dict[Any, tuple[np.ndarray, Size]] = field(default_factory=dict)

    def __fspath__(self) -> str:
        return self.path


def shared(item: Any) -> Any:
    """`item`, but if it is a file, one that is decoded once for each size that is asked of it."""
    if isinstance(item, Flipped):
        return Flipped(shared(item.item))
    return _SharedFile(os.fspath(item)) if isinstance(item, str | os.PathLike) else item


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """The picture as a viewer shows it on white: upright float32 in [0, 1], (H, W) or (H, W, 3)."""
    return as_image(path)


def as_image(
    item: Any,
    *,
    min_side: int | None = None,
    max_side: int | None = None,
    size: Size | None = None,
    least_side: int = 1,
    grey: bool = False,
    copy: bool = True,
) -> np.ndarray:
    """A path, Pillow image, array or `Flipped` as C-ordered float32 in [0, 1].

    Parameters
    ----------
    min_side, max_side : int, optional
        Scale the picture, keeping its proportions, until its longer side lies between these. If
        they conflict, `max_side` wins. With `min_side`, a strip is widened to a quarter of that.
    size : (width, height), optional
        Resize to exactly this. It wins over both.
    least_side : int
        A picture with a shorter side than this is not enlarged: it comes out blank.
    grey : bool
        Give (H, W) luma. Otherwise a colour picture gives (H, W, 3), and a grey one (H, W).
    copy : bool
        If false, an array that needs no change is returned itself, and must not be written to.
    """
    if isinstance(item, Flipped):
        sizing: Any = {"min_side": min_side, "max_side": max_side, "least_side": least_side}
        image = as_image(item.item, size=size, grey=grey, **sizing)
        return np.ascontiguousarray(image[:, ::-1])

    def resizing(original: Size) -> Size:
        if size is not None:
            check_size(size)
            return int(size[0]), int(size[1])
        longer = max(original)
        scale = min(max(longer, min_side or 0), max_side or math.inf) / longer
        narrowest = max(1, min(min_side or 0, max_side or math.inf) // 4)
        width, height = (round(max(side * scale, narrowest)) for side in original)
        return width, height

    def render(pixels: np.ndarray, target: Size) -> np.ndarray:
        image = _render(pixels, target, grey)
        is_kept = min(pixels.shape[:2]) >= min(least_side, *target)
        return image if is_kept else np.zeros_like(image)

    if isinstance(item, str | os.PathLike):
        decoded = item.decoded if isinstance(item, _SharedFile) else {}
        if (key := (min_side, max_side, size if size is None else tuple(size))) not in decoded:
            decoded[key] = decode_file(item, resizing)
        try:
            return render(*decoded[key])
        except ValueError as error:
            raise ValueError(f"cannot read {os.fspath(item)}: {error}") from error
    if isinstance(item, Image.Image):
        return render(*decode_pillow(item, resizing))
    pixels = _as_pixels(item)
    target = resizing((pixels.shape[1], pixels.shape[0]))
    return pixels if not copy and _is_ready(pixels, target, grey) else render(pixels, target)


def _is_ready(pixels: np.ndarray, target: Size, grey: bool) -> bool:
    has_shape = pixels.shape == target[::-1] or (not grey and pixels.shape == (*target[::-1], 3))
    is_native = pixels.dtype == np.float32 and pixels.flags.c_contiguous
    return has_shape and is_native and _levels(pixels) == (0, 1)


def _as_pixels(item: Any) -> np.ndarray:
    pixels = np.asarray(item.detach() if hasattr(item, "detach") else item)
    if pixels.dtype.kind not in "buif":
        raise ValueError(
            "an image must be a path, a Pillow image or an array of numbers; "
            f"got {type(item).__name__}"
        )
    if pixels.ndim != 2 and not (pixels.ndim == 3 and 1 <= pixels.shape[2] <= 4):
        raise ValueError(
            f"an image must be (H, W), or (H, W, C) with 1 to 4 channels last; got {pixels.shape}"
        )
    check_size((pixels.shape[1], pixels.shape[0]))
    return pixels


def _render(pixels: np.ndarray, target: Size, grey: bool) -> np.ndarray:
    pixels = np.atleast_3d(pixels)
    n_colours = 3 if pixels.shape[2] >= 3 else 1
    is_plain = pixels.dtype == np.uint8 and pixels.shape[2] == n_colours
    copies = pixels.size * (1 if is_plain else 2) + 3 * n_colours * math.prod(target)
    require_memory(4 * copies, "converting one image", "shrink it first")
    if is_plain:
        return core.render_bytes(pixels, *target, grey)
    colours = _in_unit_range(pixels[..., :n_colours])
    if pixels.shape[2] > n_colours:
        alpha = _in_unit_range(pixels[..., n_colours:])
        colours *= alpha
        colours += 1 - alpha
    return core.render_floats(colours, *target, grey)


def _in_unit_range(pixels: np.ndarray) -> np.ndarray:
    """A float32 copy in [0, 1]."""
    black, white = _levels(pixels)
    values = pixels.astype(np.float32, order="C")
    if black:
        values -= np.float32(black)
    if white - black != 1:
        values /= np.float32(white) - np.float32(black)
    return values


def _levels(pixels: np.ndarray) -> tuple[float, float]:
    """The values that stand for black and for white. None is ever clipped."""
    if pixels.dtype == np.uint8:
        return 0, 255
    low, high = float(pixels.min()), float(pixels.max())
    if not high - low + abs(low) <= float(np.finfo(np.float32).max):
        raise ValueError("the image contains NaN or infinity")
    if low < 0 or high <= 1:
        return min(low, 0), max(high, 1)
    if pixels.dtype.kind == "f" and not np.array_equal(pixels, np.rint(pixels)):
        return 0, high
    return 0, next((white for white in _WHITE_LEVELS if high <= white), high)
