"""Training and testing a fresh copy of a model on each split."""

import logging
import os
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import has_fit_parameter

from bovw.classify.calibrated import class_scores
from bovw.classify.folds import Split
from bovw.classify.targets import Targets, as_groups, as_targets
from bovw.evaluation.results import Evaluation, SplitResult
from bovw.evaluation.splits import make_splits
from bovw.io.datasets import Dataset, read_dataset
from bovw.io.inputs import as_items
from bovw.io.survey import find_identical
from bovw.progress import Advance, listen, step
from bovw.stage import draw_seed, seeded_clone

log = logging.getLogger(__name__)


def evaluate(
    model: Any,
    data: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    train_per_class: int | None = None,
    splits: int | None = None,
    folds: int | None = None,
    test_per_class: int | None = None,
    random_state: Any = 0,
) -> Evaluation:
    """The mean accuracy over classes, or the mean average precision, of `model` on `data`.

    Each split trains a fresh copy of the model, vocabulary included, on its training part alone.

    Parameters
    ----------
    model : classifier
    data : Dataset, the path of one, or a batch of inputs with their `labels`
    groups : array, optional
        Inputs of one group stay on one side of every split. By default, those of the data set.
    train_per_class, splits : int, optional
        Draw `splits` (default 3) training sets with this many images a class; the rest is tested.
    folds : int, optional
        Or else cross-validate, by default in 5 folds, or as many as the data allows.
    test_per_class : int, optional
        Test on at most this many images a class in each split.
    random_state : int
        Seeds the splits, which do not depend on the model, and a model that has no seed.
    """
    items, targets, groups = labelled_items(data, labels, groups)
    random = check_random_state(random_state)
    first_seed = draw_seed(random)
    parts = make_splits(
        targets,
        as_groups(groups, len(items)),
        random,
        train_per_class=train_per_class,
        splits=splits,
        folds=folds,
        test_per_class=test_per_class,
    )
    _check_classes(targets, parts)
    is_files = all(isinstance(item, str | os.PathLike) for item in items)
    paths = [os.fspath(item) for item in items] if is_files else None
    identical = _identical_files(paths or [], parts)

    results = []
    with step("Splits", len(parts)) as advance:
        for index, (train, test) in enumerate(parts):
            with listen(watch := _Stopwatch()):
                copy = seeded_clone(model, first_seed + index)
                scores = _test_scores(copy, items, targets, groups, (train, test))
            seconds, truth = dict(watch.seconds), targets.members[test]
            results.append(SplitResult(train, test, truth, scores, seconds, identical[index]))
            value = Evaluation(targets.classes, targets.multilabel, results[-1:], model, paths).mean
            log.info("Split %d of %d: %.2f%%", index + 1, len(parts), 100 * value)
            advance(1)
    return Evaluation(targets.classes, targets.multilabel, results, model, paths)


def labelled_items(data: Any, labels: Any, groups: Any) -> tuple[Sequence[Any], Targets, Any]:
    """The inputs, targets and groups (or None) of a data set, its path, or a labelled batch."""
    label_names = None
    if labels is None:
        data = read_dataset(data) if isinstance(data, str | os.PathLike) else data
        if not isinstance(data, Dataset):
            raise ValueError("data must be a Dataset or the path of one, or else come with labels")
        groups = data.groups if groups is None else groups
        label_names = data.label_names if data.multilabel else None
        data, labels = data.paths, data.labels
    items = as_items(data)
    targets = as_targets(labels, len(items), label_names)
    groups = None if groups is None else as_groups(groups, len(items))
    return items, targets, groups


def _test_scores(
    model: Any, items: Sequence[Any], targets: Targets, groups: np.ndarray | None, split: Split
) -> np.ndarray:
    train, test = split
    options = {}
    if groups is not None and has_fit_parameter(model, "groups"):
        options["groups"] = groups[train]
    if targets.multilabel and has_fit_parameter(model, "label_names"):
        options["label_names"] = targets.classes
    model.fit([items[row] for row in train], targets.take(train).labels(), **options)
    seen = class_scores(model, [items[row] for row in test])
    if targets.multilabel:
        return seen
    scores = np.full((len(test), len(targets.classes)), -np.inf)
    scores[:, np.searchsorted(targets.classes, model.classes_)] = seen
    return scores


def _check_classes(targets: Targets, parts: list[Split]) -> None:
    trained = np.array([targets.members[train].any(axis=0) for train, _ in parts])
    tested = np.array([targets.members[test].any(axis=0) for _, test in parts])
    unseen = ", ".join(f"'{name}'" for name in targets.classes[(tested & ~trained).any(axis=0)][:5])
    if not targets.multilabel and trained.sum(axis=1).min() < 2:
        raise ValueError(f"a split has one class to train on; add images or groups of {unseen}")
    if unseen:
        warnings.warn(
            f"too few images or groups of {unseen}: a split tests what it could not train on",
            stacklevel=3,
        )


def _identical_files(paths: list[str], parts: list[Split]) -> list[list[tuple[str, str]]]:
    """For each split, its test files that have a copy in its training part."""
    twin_set = {path: index for index, same in enumerate(find_identical(paths)) for path in same}
    found = []
    for train, test in parts:
        trained, tested = (
            [paths[row] for row in rows if paths and paths[row] in twin_set]
            for rows in (train, test)
        )
        copies = {twin_set[path]: path for path in trained}
        found.append([(copies[twin_set[p]], p) for p in tested if twin_set[p] in copies])
    if pairs := [pair for split in found for pair in split]:
        warnings.warn(
            f"identical files are in both the training and the test part {len(pairs)} time(s) over "
            f"all splits, which flatters the result; for example {pairs[0][0]} and {pairs[0][1]}",
            stacklevel=3,
        )
    return found


class _Stopwatch:
    """A progress listener that gives each moment to the innermost running step."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._running: list[str] = []
        self._since = time.perf_counter()

    def _lap(self) -> None:
        now = time.perf_counter()
        self.seconds[self._running[-1] if self._running else "Other"] += now - self._since
        self._since = now

    @contextmanager
    def __call__(self, name: str, total: int | None) -> Iterator[Advance]:
        self._lap()
        self._running.append(name)
        try:
            yield lambda units: None
        finally:
            self._lap()
            self._running.remove(name)
