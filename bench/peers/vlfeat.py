"""VLFeat's C library (Debian's libvlfeat-dev), through ctypes."""

import ctypes as c
from collections.abc import Sequence
from ctypes.util import find_library
from functools import cache

import numpy as np

FLOATS = np.ctypeslib.ndpointer(np.float32, flags="C")
PHOW_WINDOW = 1.5


class _Filter(c.Structure):
    """The start of VlDsiftFilter, whose accessors are inline and so not in the library."""

    _fields_ = (
        ("image_size", c.c_int * 2),
        ("steps", c.c_int * 2),
        ("bounds", c.c_int * 4),
        ("n_bins", c.c_int * 3),
        ("bin_sizes", c.c_int * 2),
        ("flat_window", c.c_int),
        ("window_size", c.c_double),
        ("n_frames", c.c_int),
        ("dim", c.c_int),
        ("frames", c.POINTER(c.c_double)),
        ("descriptors", c.POINTER(c.c_float)),
    )


@cache
def library() -> c.CDLL:
    name = find_library("vl")
    if name is None:
        raise SystemExit("VLFeat is not installed; on Debian, install libvlfeat-dev")
    vl = c.CDLL(name)
    handle, size = c.POINTER(_Filter), c.c_size_t
    vl.vl_dsift_new_basic.restype = handle
    vl.vl_dsift_process.argtypes = (handle, FLOATS)
    vl.vl_imsmooth_f.argtypes = (FLOATS, size, FLOATS, size, size, size, c.c_double, c.c_double)
    return vl


def describe(channel: np.ndarray, bin_size: int, step: int, out: np.ndarray) -> np.ndarray:
    """Smooth as PHOW does, write the fast mode's descriptors into `out`, and return contrasts.

    If `out` has 32 columns, the same patches get 2 x 2 bins of twice the width.
    """
    vl, (height, width) = library(), channel.shape
    smoothed = np.empty_like(channel)
    vl.vl_imsmooth_f(smoothed, width, channel, width, height, width, bin_size / 6, bin_size / 6)
    handle = vl.vl_dsift_new_basic(width, height, step, bin_size)
    sift = handle.contents
    sift.flat_window, sift.window_size = True, PHOW_WINDOW
    if out.shape[1] == 32:
        margin = bin_size // 2
        sift.n_bins, sift.bin_sizes = (8, 2, 2), (2 * bin_size, 2 * bin_size)
        sift.bounds = (margin, margin, width - 1 - margin, height - 1 - margin)
    vl.vl_dsift_process(handle, smoothed)
    out[:] = np.ctypeslib.as_array(sift.descriptors, (sift.n_frames, sift.dim))
    contrasts = np.ctypeslib.as_array(sift.frames, (sift.n_frames, 4))[:, 3].copy()
    vl.vl_dsift_delete(handle)
    return contrasts


def dense_sift(
    channels: Sequence[np.ndarray], bin_sizes: Sequence[int], steps: Sequence[int], dim: int = 128
) -> tuple[np.ndarray, np.ndarray]:
    """Descriptors of all scales with the channels side by side, and the first one's contrasts."""
    counts = [
        np.prod([len(range(0, side - 3 * bin_size, step)) for side in channels[0].shape])
        for bin_size, step in zip(bin_sizes, steps, strict=True)
    ]
    descriptors, contrasts = np.empty((sum(counts), dim), np.float32), []
    scales = np.split(descriptors, np.cumsum(counts)[:-1])
    for bin_size, step, rows in zip(bin_sizes, steps, scales, strict=True):
        if len(rows):
            contrasts.append(describe(channels[0], bin_size, step, rows[:, :128]))
            for channel, part in zip(channels[1:], np.hsplit(rows[:, 128:], 2), strict=False):
                describe(channel, bin_size, step, part)
    return descriptors, np.concatenate(contrasts)
