"""What a data set holds, and what is wrong with it, found without training."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bovw.io.datasets import Dataset
from bovw.io.decoding import open_image, upright_size
from bovw.io.images import as_image
from bovw.io.inputs import is_descriptor_file, read_descriptors
from bovw.progress import step
from bovw.runtime import parallel_map


def _try_reading(path: str) -> tuple[int, ...] | str:
    """An image's width and height, a descriptor set's shape, or the cause of failure."""
    try:
        if is_descriptor_file(path):
            return read_descriptors(path).descriptors.shape
        with open_image(path) as image:
            size = upright_size(image)
            if image.mode in ("L", "P", "RGB", "RGBA"):  # only decoding can go wrong
                image.draft("L", (1, 1))
                image.load()
                return size
        as_image(path, max_side=64, grey=True)
        return size
    except OSError as error:
        return error.strerror or str(error)
    except ValueError as error:
        return str(error).removeprefix(f"cannot read {path}: ")


def _read_all(paths: Sequence[str]) -> dict[str, tuple[int, ...] | str]:
    with step("Checking files", len(paths)) as advance:

        def read(path: str) -> tuple[int, ...] | str:
            outcome = _try_reading(path)
            advance(1)
            return outcome

        return dict(zip(paths, parallel_map(read, paths), strict=True))


def find_unreadable(paths: Sequence[str]) -> dict[str, str]:
    """The cause of failure for each file that cannot be decoded to its end."""
    return {path: cause for path, cause in _read_all(paths).items() if isinstance(cause, str)}


def file_digest(path: str | os.PathLike[str]) -> str | None:
    """The SHA-256 of a file's bytes, or None if they cannot be read."""
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def find_identical(paths: Sequence[str]) -> list[list[str]]:
    """The groups of readable files that have the same bytes, in the order of `paths`."""
    sizes = [Path(path).stat().st_size if os.access(path, os.R_OK) else 0 for path in paths]
    counts = Counter(sizes)
    suspects = [path for path, size in zip(paths, sizes, strict=True) if size and counts[size] > 1]
    by_digest = defaultdict(list)
    for path, digest in zip(suspects, parallel_map(file_digest, suspects), strict=True):
        by_digest[digest].append(path)
    return [group for digest, group in by_digest.items() if digest and len(group) > 1]


def survey(data: Dataset) -> dict[str, Any]:
    """The classes and their counts, the sizes, and the unreadable, skipped and identical files."""
    outcomes = _read_all(data.paths)
    shapes: dict[str, list[int]] = defaultdict(list)
    for path, outcome in outcomes.items():
        if not isinstance(outcome, str):
            axes = (
                ("descriptors", "dimensions") if is_descriptor_file(path) else ("width", "height")
            )
            for axis, length in zip(axes, outcome, strict=True):
                shapes[axis].append(length)
    if data.multilabel:
        counts = dict(zip(data.label_names, data.labels.sum(axis=0).tolist(), strict=True))
    else:
        counts = Counter(data.labels.tolist())
    return {
        "files": len(data),
        "multilabel": data.multilabel,
        "classes": {name: counts[name] for name in data.label_names},
        "groups": None if data.groups is None else len(set(data.groups)),
        "sizes": {
            axis: {"min": min(lengths), "median": int(np.median(lengths)), "max": max(lengths)}
            for axis, lengths in shapes.items()
        },
        "unreadable": {path: cause for path, cause in outcomes.items() if isinstance(cause, str)},
        "skipped": data.skipped,
        "identical": find_identical(data.paths),
    }
