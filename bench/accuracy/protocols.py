"""Which images a table trains on, tests on, learns its words from, and tunes on."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.io import loadmat

import bovw

Split = tuple[np.ndarray, np.ndarray]

REPORTED_SEED, DEVELOPMENT_SEED = 0, 1
FLOWERS_PER_CLASS = 80


@dataclass(frozen=True)
class Plan:
    """Indices into `data`, and the words that say what was done."""

    data: bovw.Dataset
    splits: dict[int | None, list[Split]]  # by the training images a class
    pinned: np.ndarray
    development: np.ndarray
    note: str


@dataclass(frozen=True)
class Protocol:
    """Random splits of each class. The words come from a few images that all splits train on."""

    n_splits: int = 10
    pool: int | None = None
    pinned_per_class: int = 3
    test_per_class: int = 50
    tune_per_class: int = 10

    def tiny(self) -> "Protocol":
        return replace(self, n_splits=2, pinned_per_class=1, test_per_class=2, tune_per_class=3)

    def plan(self, path: Path, images: Path | None, test: Path | None, sizes: set) -> Plan:
        data = bovw.read_dataset(path, images)
        if test is not None or data.multilabel:
            raise ValueError("this table draws its own splits, from images of one class each")
        everything = np.arange(len(data))
        classes = [rows[: self.pool] for rows in _shuffled(data, everything, REPORTED_SEED)]
        if min(map(len, classes)) <= max(sizes):
            raise ValueError(f"every class needs more than {max(sizes)} images")
        splits: dict[int | None, list[Split]] = {size: [] for size in sizes}
        for index in range(self.n_splits):
            random, kept = np.random.default_rng([REPORTED_SEED, index]), self.pinned_per_class
            orders = [np.r_[rows[:kept], random.permutation(rows[kept:])] for rows in classes]
            for size in sizes:
                tested = _first([rows[size:] for rows in orders], self.test_per_class)
                splits[size].append((_first(orders, size), tested))
        note = (
            f"{self.n_splits} random splits of {self.pool or 'all'} images a class, testing up to "
            f"{self.test_per_class}. Words come from {self.pinned_per_class} a class, which all "
            f"splits train on. Tuned on the {self.tune_per_class} training images a class of a "
            "split with its own seed, which the reported splits may also draw."
        )
        development = _first(_shuffled(data, everything, DEVELOPMENT_SEED), self.tune_per_class)
        return Plan(data, splits, _first(classes, self.pinned_per_class), development, note)


@dataclass(frozen=True)
class Flowers(Protocol):
    """The published splits, as trn1, val1, tst1 and so on in datasplits.mat or a JSON file."""

    def plan(self, path: Path, images: Path | None, test: Path | None, sizes: set) -> Plan:
        if test is None:
            raise ValueError("give the splits: --test datasplits.mat")
        given = loadmat(test) if test.suffix.lower() == ".mat" else json.loads(test.read_bytes())
        # Image n is of class (n − 1) // 80, whether or not the files are in class folders.
        files = {int(re.sub(r"\D", "", file.stem)): str(file) for file in path.rglob("image_*.jpg")}
        numbers = np.array(sorted(files))
        labels = ((numbers - 1) // FLOWERS_PER_CLASS).astype(str)
        data = bovw.Dataset([files[n] for n in numbers], labels, sorted(set(labels)))

        def rows(*keys: str) -> np.ndarray:
            wanted = np.concatenate([np.ravel(given[key]) for key in keys])
            if missing := sorted(set(wanted.tolist()) - files.keys()):
                raise ValueError(f"{path} has no image_{missing[0]:04}.jpg")
            return np.flatnonzero(np.isin(numbers, wanted))

        splits = [
            (rows(f"trn{n}", f"val{n}"), rows(f"tst{n}")) for n in "123" if f"tst{n}" in given
        ]
        if not splits:
            raise ValueError(f"{test} has no tst1")
        untested = np.setdiff1d(splits[0][0], np.concatenate([tested for _, tested in splits]))
        classes = _shuffled(data, untested, DEVELOPMENT_SEED)
        note = (
            f"{len(splits)} published splits. Words come from {self.pinned_per_class} a class "
            f"and tuning from at most {self.tune_per_class}, of those that no split tests."
        )
        pinned = _first(classes, self.pinned_per_class)
        return Plan(data, {None: splits}, pinned, _first(classes, self.tune_per_class), note)


@dataclass(frozen=True)
class Multilabel(Protocol):
    """A given test table, as ImageCLEF11 has; or else random halves."""

    def plan(self, path: Path, images: Path | None, test: Path | None, sizes: set) -> Plan:
        data = bovw.read_dataset(path, images)
        if not data.multilabel:
            raise ValueError("this table needs images with several labels")
        n = len(data)
        order = np.random.default_rng(DEVELOPMENT_SEED).permutation(n)
        pinned, rest = np.split(order, [min(n // 4, 1000)])
        if test is None:
            orders = [
                np.r_[pinned, np.random.default_rng([REPORTED_SEED, index]).permutation(rest)]
                for index in range(self.n_splits)
            ]
            splits = [(np.sort(rows[: n // 2]), np.sort(rows[n // 2 :])) for rows in orders]
        else:
            tested = bovw.read_dataset(test, images)
            if list(tested.label_names) != list(data.label_names):
                raise ValueError(f"{test} and {path} have different labels")
            labels = np.vstack([data.labels, tested.labels])
            data = replace(data, paths=data.paths + tested.paths, labels=labels, groups=None)
            splits = [(np.arange(n), np.arange(n, len(data)))]
        kind = "The given split" if test else f"{self.n_splits} random halves"
        note = (
            f"{kind}. Words and tuning come from {len(pinned)} images that are never tested. The "
            "paper's figures are of ImageCLEF11: on other data they are not reproduced."
        )
        return Plan(data, {None: splits}, np.sort(pinned), np.sort(pinned), note)


FLOWERS = Flowers(tune_per_class=40)
MULTILABEL = Multilabel(n_splits=5)


def _shuffled(data: bovw.Dataset, rows: np.ndarray, seed: int) -> list[np.ndarray]:
    """`rows` by class, each in random order."""
    rows = np.random.default_rng(seed).permutation(rows)
    return [rows[data.labels[rows] == name] for name in data.label_names]


def _first(classes: list[np.ndarray], count: int) -> np.ndarray:
    return np.sort(np.concatenate([rows[:count] for rows in classes]))
