"""Labelled collections of images: a folder per class, or a table."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from bovw.io.folders import list_folder, walk
from bovw.io.labels import read_labels
from bovw.io.tables import read_table

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Files and their labels.

    Attributes
    ----------
    paths : list of str
    labels : (n,) array of str, or (n, L) array of 0 and 1 for multi-label data
    label_names : list of str
        The classes, or the columns of `labels`, sorted.
    groups : (n,) array of str, or None
        Images of one group stay on the same side of any split.
    skipped : list of str
        What the folders held besides.
    """

    paths: list[str] = field(repr=False)
    labels: np.ndarray
    label_names: list[str]
    groups: np.ndarray | None = None
    skipped: list[str] = field(default_factory=list, repr=False)

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def multilabel(self) -> bool:
        return self.labels.ndim == 2

    def subset(self, indices: Any) -> "Dataset":
        """The rows at `indices`, which may also be a mask or a slice. `label_names` stays whole."""
        rows = np.arange(len(self))[indices]
        return replace(
            self,
            paths=[self.paths[row] for row in rows],
            labels=self.labels[rows],
            groups=None if self.groups is None else self.groups[rows],
        )


def read_dataset(
    path: AnyPath, images: AnyPath | None = None, *, keep_missing: bool = False
) -> Dataset:
    """Read a folder that has a subfolder per class, or a label table.

    `images` is the folder of a table's files, if they are not beside it. A row whose file is
    missing is an error, unless `keep_missing` leaves it for the caller to deal with.
    """
    if is_folder(path, images):
        return _read_class_folders(os.fspath(path))
    table = read_table(path)
    paths = table.files(images, keep_missing)
    labels, names, groups = read_labels(table)
    first_rows: dict[str, int] = {}
    for row, file in enumerate(paths):
        first = first_rows.setdefault(file, row)
        if first != row and not np.array_equal(labels[first], labels[row]):
            raise ValueError(
                f"{table.where(row)}: {file} has other labels in row {table.lines[first]}; "
                "give a file one row, with all its labels"
            )
    return Dataset(paths, labels, names, groups)


def is_folder(data: AnyPath, images: AnyPath | None = None) -> bool:
    """Whether `data`, which must exist, is a folder and not a table."""
    if not Path(data).exists():
        raise FileNotFoundError(f"there is no file or folder {os.fspath(data)}")
    if Path(data).is_dir() and images is not None:
        raise ValueError(f"{os.fspath(data)} is a folder; --images goes with a label table")
    return Path(data).is_dir()


def _read_class_folders(root: str) -> Dataset:
    skipped: list[str] = []
    loose, folders = list_folder(root, skipped)
    for path in map(Path, skipped):
        if not (path.exists() or path.suffix or path.name.startswith(".")):
            raise FileNotFoundError(f"the class folder {path} is a link that leads nowhere")
    paths, labels = [], []
    for folder in folders:
        if Path(root).resolve().is_relative_to(Path(folder).resolve()):  # a link that leads back
            skipped.append(folder)
            continue
        found = list(walk(folder, skipped, inside=root))
        if not found:
            raise ValueError(f"the class folder {folder} has no images")
        paths += found
        labels += [normalize("NFC", Path(folder).name)] * len(found)
    if not paths:
        content = "images but no class folders" if loose else "no images"
        raise ValueError(f"{root} has {content}; expected a subfolder per class, or a label table")
    if loose:
        warnings.warn(
            f"left out {len(loose)} image(s) in no class folder, such as {loose[0]}", stacklevel=3
        )
    return Dataset(paths, np.array(labels), sorted(set(labels)), skipped=skipped + loose)


def find_inputs(paths: AnyPath | Iterable[AnyPath]) -> list[str]:
    """The given files, and the images or descriptor files at any depth in the given folders."""
    found: list[str] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.fspath(given)
        inputs = list(walk(path, [])) if is_folder(path) else [path]
        if not inputs:
            raise ValueError(f"the folder {path} has no images")
        found += inputs
    return found
