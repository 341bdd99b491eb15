"""Batches of inputs, their names in messages, and descriptor files."""

import os
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from PIL import Image
from scipy import sparse

from bovw.extract.features import Features, as_features
from bovw.io.folders import DESCRIPTOR_SUFFIXES
from bovw.io.images import Flipped
from bovw.memory import require_memory

# What NumPy and zipfile raise between them on a damaged file.
DAMAGE = (ValueError, TypeError, EOFError, RuntimeError, OverflowError, SyntaxError, TokenError)
DAMAGE_IN_ZIP = (*DAMAGE, KeyError, zipfile.BadZipFile, zlib.error)


def is_descriptor_file(item: Any) -> bool:
    is_path = isinstance(item, str | os.PathLike)
    return is_path and os.fspath(item).lower().endswith(DESCRIPTOR_SUFFIXES)


def read_descriptors(path: str | os.PathLike[str]) -> Features:
    """The descriptor set in a file.

    A ``.npy`` file holds (n, D) or (H, W, D). A ``.npz`` file holds one such array, or
    ``descriptors`` with ``positions`` and ``angles`` if there are any.
    """
    try:
        content = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(content, np.ndarray):
            return as_features(content)
        with content:
            return _from_archive(content)
    except DAMAGE_IN_ZIP as error:
        cause = str(error).partition("\n")[0]
        if "pickle" in cause or "Python objects" in cause:
            cause = "it is not a NumPy array of numbers"
        raise ValueError(f"cannot read {os.fspath(path)}: {cause}") from error


def _from_archive(archive: Any) -> Features:
    unpacked = sum(member.file_size for member in archive.zip.infolist())
    require_memory(unpacked, "a descriptor file", "save it as .npy, which is read in place")
    if "descriptors" not in archive.files:
        if len(archive.files) != 1:
            found = ", ".join(archive.files) or "nothing"
            raise ValueError(f"expected an array named 'descriptors'; found {found}")
        return as_features(archive[archive.files[0]])
    features = as_features(archive["descriptors"])
    positions = archive.get("positions", features.positions)
    return Features(features.descriptors, positions, archive.get("angles"))


def name_of(item: Any, index: int) -> str:
    """What a message calls the input at `index` of a batch."""
    if isinstance(item, Flipped):
        return f"{name_of(item.item, index)} (flipped)"
    if isinstance(item, str | os.PathLike):
        return os.fspath(item)
    return str(getattr(item, "filename", None) or f"input {index}")


def as_items(X: Any) -> Sequence[Any]:
    """A batch as something with a length and positional indices. Arrays are not copied."""
    if isinstance(X, str | os.PathLike):
        hint = "bovw.read_dataset(path).paths" if Path(X).is_dir() else f"[{os.fspath(X)!r}]"
        raise ValueError(f"expected a list of inputs, not one path; pass {hint}")
    if isinstance(X, Image.Image | Features | Flipped):
        raise ValueError(f"expected a list of inputs, not one {type(X).__name__}; put it in a list")
    if hasattr(X, "to_numpy"):  # pandas indexes by label, not by position
        X = X.to_numpy()
    if isinstance(X, np.ndarray) and X.dtype.kind in "OU" and X.shape[1:] in ((), (1,)):
        return X.ravel().tolist()
    if sparse.issparse(X) or isinstance(X, Mapping | bytes) or not isinstance(X, Iterable):
        raise ValueError(f"expected a list of images or descriptor sets; got {type(X).__name__}")
    batch: Any = X
    if hasattr(batch, "shape"):
        if len(batch.shape) < 3 and 0 not in batch.shape[:1]:
            raise ValueError(
                f"expected a batch of images or descriptor sets; got shape {tuple(batch.shape)}. "
                "Put a single one in a list"
            )
        return batch
    return X if isinstance(X, Sequence) else list(X)
