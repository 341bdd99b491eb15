"""The training and the test rows of each split."""

import numpy as np

from bovw.classify.folds import Split, most_folds, stratified_folds
from bovw.classify.targets import Targets
from bovw.stage import draw_seed
from bovw.validation import check_integer

DEFAULT_FOLDS = 5
DEFAULT_SPLITS = 3
MAX_SPLITS = 10_000


def make_splits(
    targets: Targets,
    groups: np.ndarray,
    random: np.random.RandomState,
    *,
    train_per_class: int | None,
    splits: int | None,
    folds: int | None,
    test_per_class: int | None,
) -> list[Split]:
    """Random splits with `train_per_class` training rows a class, or else folds."""
    for name, value in (("train_per_class", train_per_class), ("test_per_class", test_per_class)):
        if value is not None:
            check_integer(name, value)
            if targets.multilabel:
                raise ValueError(f"{name} needs one class an image; use folds for multi-label data")
    if train_per_class is None:
        if splits is not None:
            raise ValueError("splits needs train_per_class; for cross-validation, give folds")
        made = _folds(targets, groups, folds, draw_seed(random))
    elif folds is not None:
        raise ValueError("give either train_per_class or folds, not both")
    else:
        splits = DEFAULT_SPLITS if splits is None else splits
        check_integer("splits", splits, 1, MAX_SPLITS)
        made = [_draw(targets, groups, train_per_class, random) for _ in range(splits)]
    if test_per_class is None:
        return made
    own = targets.members.argmax(axis=1)
    return [
        (train, _at_most(random.permutation(test), own, test_per_class)) for train, test in made
    ]


def _folds(targets: Targets, groups: np.ndarray, folds: int | None, seed: int) -> list[Split]:
    most = most_folds(targets, groups)
    folds = max(2, min(DEFAULT_FOLDS, most)) if folds is None else folds
    check_integer("folds", folds, 2, MAX_SPLITS)
    if folds > most:
        n_groups = len(np.unique(groups))
        unit = "groups" if n_groups == most < len(groups) else "images in a class"
        raise ValueError(f"{folds} folds need at least {folds} {unit}; the data has {most}")
    return stratified_folds(targets, groups, folds, seed)


def _draw(
    targets: Targets, groups: np.ndarray, n_train: int, random: np.random.RandomState
) -> Split:
    """Take groups in random order until each class has its training rows.

    The other rows of those groups are used on neither side. A group that would leave a class
    without test rows is passed over.
    """
    sizes, own = targets.members.sum(axis=0), targets.members.argmax(axis=1)
    if sizes.min() <= n_train:
        raise ValueError(
            f"training on {n_train} images a class leaves none to test: "
            f"'{targets.classes[sizes.argmin()]}' has {sizes.min()}"
        )
    rows_of = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    taken, chosen = np.zeros_like(sizes), []
    for group in random.permutation(len(rows_of)):
        classes, counts = np.unique(own[rows_of[group]], return_counts=True)
        if (taken[classes] < n_train).any() and (taken[classes] + counts < sizes[classes]).all():
            taken[classes] += counts
            chosen.append(rows_of[group])
    if taken.min() < n_train:
        raise ValueError(
            f"with groups kept whole, '{targets.classes[taken.argmin()]}' cannot have "
            f"{n_train} training images and any to test; ask for fewer, or use folds"
        )
    used = np.concatenate(chosen)
    return _at_most(random.permutation(used), own, n_train), np.setdiff1d(np.arange(len(own)), used)


def _at_most(rows: np.ndarray, own: np.ndarray, count: int) -> np.ndarray:
    """The first `count` of `rows` in each class, sorted."""
    return np.sort(np.concatenate([rows[own[rows] == c][:count] for c in np.unique(own)]))
