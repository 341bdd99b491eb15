"""Cross-validation folds that keep groups whole and spread each class evenly."""

import warnings

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from bovw.classify.targets import Targets

Split = tuple[np.ndarray, np.ndarray]


def _strata(targets: Targets) -> np.ndarray:
    """Each row's rarest class or label, from 1 up; 0 if it has none."""
    by_rarity = np.argsort(targets.members.sum(axis=0), kind="stable")
    members = targets.members[:, by_rarity]
    return np.where(members.any(axis=1), members.argmax(axis=1) + 1, 0)


def most_folds(targets: Targets, groups: np.ndarray) -> int:
    """The largest number of folds that the data can fill."""
    return int(min(np.bincount(_strata(targets)).max(), len(np.unique(groups))))


def one_in(n: int, targets: Targets, groups: np.ndarray) -> np.ndarray:
    """Which rows to hold out: every `n`th group of each class, and never a class's only group."""
    strata = _strata(targets)[np.unique(groups, return_index=True)[1]]
    order = np.lexsort((np.random.default_rng(0).random(len(strata)), strata))
    rank = np.arange(len(order)) - np.searchsorted(strata[order], strata[order])
    return np.isin(groups, order[rank % n == 1])


def stratified_folds(targets: Targets, groups: np.ndarray, n_folds: int, seed: int) -> list[Split]:
    """The training and the test rows of each fold."""
    strata = _strata(targets)
    if len(np.unique(groups)) == len(groups):
        folds = StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(strata, strata)
    else:
        splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
        folds = splitter.split(strata, strata, groups)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return [(train, test) for train, test in folds if len(train) and len(test)]
