"""Image files and Pillow images to upright arrays of their own bit depth."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from bovw.limits import MAX_PIXELS

Size = tuple[int, int]
Resizing = Callable[[Size], Size]

# Up to here a picture is resized from all its pixels, so that a file and its array agree exactly.
LARGE_PIXELS = 2_000_000
# A coarse reduction stops this many times above the wanted size; the smooth filter does the rest.
REDUCTION_GAP = 2

_DEEP_MODES = ("I", "I;16", "I;16B", "I;16L", "I;16N", "F")
_QUARTER_TURNS = (5, 6, 7, 8)
_PHOTOMETRIC = ExifTags.Base.PhotometricInterpretation
# Pillow scales the pixels of these to 8 bits; older versions leave out the grey that stands for
# transparent. One that is scaled already would pass 255.
_SMALL_GREYS = {"L;2": 85, "L;4": 17}
# libtiff hands over samples in the machine's byte order, whatever the file's.
_AS_NATIVE = {"F;32BF": "F;32NF", "I;16BS": "I;16NS", "I;32BS": "I;32NS"}
_LOW_BYTES = {
    f"{mode};16{order}": f"{mode};16{other}"
    for mode in ("RGB", "RGBA", "RGBX")
    for order, other in ("BL", "LB", "NB" if sys.byteorder == "little" else "NL")
}

# A user's lazy image may reach two threads at once, as itself and as its mirror image.
_lazy_load = threading.Lock()


def check_size(size: Size) -> None:
    width, height = size
    if not 0 < width * height <= MAX_PIXELS:
        raise ValueError(f"an image must have 1 to {MAX_PIXELS:,} pixels; got {width} x {height}")


@contextmanager
def open_image(path: str | os.PathLike[str]) -> Iterator[Any]:
    """The Pillow image of a file. Whatever goes wrong in the block names the file."""
    # Given a name, Pillow maps the file, and then scrambles a TIFF that needs a quarter turn.
    with Path(path).open("rb") as file:
        try:
            with Image.open(file) as image:
                if image.format == "EPS":
                    raise ValueError("PostScript is a program, and is not run")
                check_size(image.size)
                if image.format == "TIFF":
                    _prepare_tiff(image)
                yield image
        except MemoryError:
            raise
        except Exception as error:  # Pillow's decoders raise many types on damaged data
            raise ValueError(f"cannot read {os.fspath(path)}: {_cause(error, path)}") from error


def _prepare_tiff(image: Any) -> None:
    """Mend or refuse the kinds of TIFF that Pillow would decode to noise."""
    depths = image.tag_v2.get(ExifTags.Base.BitsPerSample, (1,))
    if image.tag_v2.get(ExifTags.Base.PlanarConfiguration) == 2 and depths[1:] and depths[0] > 8:
        raise ValueError("its 16-bit channels lie in separate planes; save it interleaved")
    if image.use_load_libtiff and (layout := _sample_layout(image)) in _AS_NATIVE:
        _set_sample_layout(image, _AS_NATIVE[layout])


def _cause(error: Exception, path: str | os.PathLike[str]) -> str:
    if isinstance(error, Image.DecompressionBombError):
        limit = min(MAX_PIXELS, 2 * (Image.MAX_IMAGE_PIXELS or MAX_PIXELS))
        return f"it has more than {limit:,} pixels, which is the limit"
    if not isinstance(error, UnidentifiedImageError):
        return str(error) or type(error).__name__
    if Path(path).stat().st_size == 0:
        return "the file is empty"
    return "it is not an image, or not of a kind that Pillow decodes"


def upright_size(image: Image.Image) -> Size:
    # Pillow turns a TIFF by itself.
    turned = (
        image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
    )
    return image.size[::-1] if turned else image.size


def decode_file(path: str | os.PathLike[str], resizing: Resizing) -> tuple[np.ndarray, Size]:
    """The pixels, reduced if the picture is large, and the size that `resizing` wants for it."""
    with open_image(path) as image:
        layout = _sample_layout(image)  # first, as looking for EXIF loads a PNG
        size = upright_size(image)
        target = resizing(size)
        if (factor := _reduction(size, target)) > 1:
            image.draft(None, (image.width // factor, image.height // factor))
        if layout in _SMALL_GREYS and "transparency" in image.info:
            key = image.info["transparency"] * _SMALL_GREYS[layout]
            if key <= 255:
                image.info["transparency"] = key
        ImageOps.exif_transpose(image, in_place=True)
        if layout in _LOW_BYTES:
            pixels = np.asarray(image).astype(np.uint16) << 8 | _low_bytes(path, layout)
            return _with_colour_key(pixels, image), target
        if layout.startswith("I;16") and getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == 0:
            return ~np.asarray(image), target  # zero is white; Pillow turns only 8 bits or fewer
        return _to_array(image, target), target


def _sample_layout(image: Any) -> str:
    """Pillow's name for how a PNG or TIFF file that is not yet loaded holds its samples."""
    if image.format not in ("PNG", "TIFF") or not image.tile:
        return ""
    arguments = image.tile[0].args
    return arguments if isinstance(arguments, str) else arguments[0]


def _set_sample_layout(image: Any, layout: str) -> None:
    image.tile = [
        tile._replace(args=layout if isinstance(tile.args, str) else (layout, *tile.args[1:]))
        for tile in image.tile
    ]


def _low_bytes(path: str | os.PathLike[str], layout: str) -> np.ndarray:
    """Pillow keeps the high bytes of 16-bit colour. Told the other byte order, it keeps the low."""
    with open_image(path) as image:
        _set_sample_layout(image, _LOW_BYTES[layout])
        return np.asarray(ImageOps.exif_transpose(image))


def _with_colour_key(pixels: np.ndarray, image: Image.Image) -> np.ndarray:
    """16-bit `pixels`, with an alpha channel if the file declares one colour transparent."""
    if (key := image.info.get("transparency")) is None:
        return pixels
    is_opaque = (np.atleast_3d(pixels) != key).any(axis=2)
    return np.dstack([pixels, is_opaque * np.uint16(65535)])


def decode_pillow(image: Image.Image, resizing: Resizing) -> tuple[np.ndarray, Size]:
    """As `decode_file`, for an image that belongs to the caller and is left as it is."""
    check_size(image.size)
    with _lazy_load:
        image = ImageOps.exif_transpose(image)
    target = resizing(image.size)
    return _to_array(image, target), target


def _reduction(size: Size, target: Size) -> int:
    if size[0] * size[1] <= LARGE_PIXELS:
        return 1
    return min(size[0] // target[0], size[1] // target[1]) // REDUCTION_GAP


def _to_array(image: Image.Image, target: Size) -> np.ndarray:
    if image.mode in _DEEP_MODES:
        return _with_colour_key(np.asarray(image), image)
    image = _in_display_mode(image)
    if (factor := _reduction(image.size, target)) > 1:
        image = image.reduce(factor)
    return np.asarray(image)


def _in_display_mode(image: Image.Image) -> Image.Image:
    """`image` as L, LA, RGB or RGBA."""
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        from PIL import ImageCms

        screen = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, BytesIO(profile), screen, outputMode="RGB") or image
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return image if image.mode == mode else image.convert(mode)
