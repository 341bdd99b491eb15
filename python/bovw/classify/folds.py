"""Cross-validation folds that keep groups whole and spread each class evenly."""

import warnings

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from bovw.classify.targets import Targets

Split = tuple[np.ndarray, np.ndarray]

N_FOLDS = 3


def turns(values: np.ndarray) -> np.ndarray:
    """For each value, how many equal ones come before it."""
    order = np.argsort(values, kind="stable")
    counts = np.empty_like(order)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts


def most_folds(targets: Targets, groups: np.ndarray) -> int:
    """The largest number of folds that the data can fill."""
    return int(min(np.bincount(targets.strata()).max(), len(np.unique(groups))))


def one_in(n: int, targets: Targets, groups: np.ndarray) -> np.ndarray:
    """Which rows to hold out: every `n`th group of each class, and never a class's only group."""
    strata = targets.strata()[np.unique(groups, return_index=True)[1]]
    order = np.argsort(np.random.default_rng(0).random(len(strata)))
    return np.isin(groups, order[turns(strata[order]) % n == 1])


def even_sample(
    targets: Targets, groups: np.ndarray, size: int, seed: int
) -> tuple[np.ndarray, Targets]:
    """Up to `size` rows, shared evenly among the classes, and their targets.

    A class that lies in one group cannot be both learned and tested, so it is left out.
    """
    strata = targets.strata()
    order = np.random.default_rng(seed).permutation(len(strata))
    # Classes take turns, and so do the groups within a class.
    order = order[np.argsort(turns((strata * len(strata) + groups)[order]), kind="stable")]
    rows = np.sort(order[np.argsort(turns(strata[order]), kind="stable")[:size]])
    members = targets.members[rows]
    usable = np.array([len(np.unique(groups[rows[present]])) > 1 for present in members.T])
    if not targets.multilabel:
        rows = rows[members[:, usable].any(axis=1)]
    kept = Targets(targets.classes[usable], targets.members[rows][:, usable], targets.multilabel)
    return rows, kept


def stratified_folds(targets: Targets, groups: np.ndarray, n_folds: int, seed: int) -> list[Split]:
    """The training and the test rows of each fold."""
    strata = targets.strata()
    if len(np.unique(groups)) == len(groups):
        folds = StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(strata, strata)
    else:
        splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
        folds = splitter.split(strata, strata, groups)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return [(train, test) for train, test in folds if len(train) and len(test)]


def calibration_folds(targets: Targets, groups: np.ndarray, seed: int) -> list[Split]:
    """The folds whose held-out scores set the scale of probabilities; none if the data is few."""
    n_folds = min(N_FOLDS, most_folds(targets, groups))
    return stratified_folds(targets, groups, n_folds, seed) if n_folds > 1 else []
