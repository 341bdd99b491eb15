"""Labels as classifiers see them: a column per class or label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d


@dataclass(frozen=True)
class Targets:
    """`members[i, c]` says whether row i has class or label `classes[c]`."""

    classes: np.ndarray
    members: np.ndarray
    multilabel: bool

    def __len__(self) -> int:
        return len(self.members)

    def take(self, rows: np.ndarray) -> "Targets":
        return Targets(self.classes, self.members[rows], self.multilabel)

    def labels(self) -> np.ndarray:
        """The `y` that gives these targets."""
        if self.multilabel:
            return self.members.astype(int)
        return self.classes[self.members.argmax(axis=1)]

    def can_be_learned(self) -> bool:
        return len(self.classes) >= (1 if self.multilabel else 2)

    def strata(self) -> np.ndarray:
        """Each row's rarest class or label, from 1 up; 0 if it has none."""
        members = self.members[:, np.argsort(self.members.sum(axis=0), kind="stable")]
        return np.where(members.any(axis=1), members.argmax(axis=1) + 1, 0)

    def can_judge(self, train: np.ndarray, test: np.ndarray) -> np.ndarray | bool:
        """Which `test` rows a fit to the `train` rows could get right, having seen their class."""
        seen = self.members[train].any(axis=0)
        return self.multilabel or self.members[test][:, seen].any(axis=1)


def as_targets(y: Any, n_rows: int, label_names: Sequence[str] | None = None) -> Targets:
    """`y`, which is one label a row or a 0/1 matrix whose columns `label_names` may name."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    y = y.toarray() if sparse.issparse(y) else np.asarray(y)
    if y.ndim == 0 or len(y) != n_rows:
        raise ValueError(f"got {n_rows:,} samples but labels of shape {y.shape}")
    if y.ndim == 2 and (y.shape[1] > 1 or label_names is not None):
        return _label_matrix(y, label_names)
    y = column_or_1d(y, warn=True)
    if y.dtype.kind not in "US":
        kind = type_of_target(y, input_name="y", raise_unknown=True)
        if kind == "continuous":
            raise ValueError("Unknown label type: continuous; labels are text or whole numbers")
    classes, index = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        found = f"only one class, '{classes[0]}'" if len(classes) else "no samples"
        raise ValueError(f"training needs at least two classes; got {found}")
    return Targets(classes, index[:, None] == np.arange(len(classes)), multilabel=False)


def _label_matrix(y: np.ndarray, label_names: Sequence[str] | None) -> Targets:
    if not np.isin(y, (0, 1)).all():
        raise ValueError("a matrix of labels must hold only 0 and 1, with a column per label")
    classes = np.arange(y.shape[1]) if label_names is None else np.asarray(label_names)
    if classes.shape != y.shape[1:]:
        raise ValueError(f"got {classes.size} label_names for {y.shape[1]} columns of labels")
    if (y == y[:1]).all():
        raise ValueError("training needs samples whose labels differ; all have the same")
    return Targets(classes, y.astype(bool), multilabel=True)


def as_groups(groups: Any, n_rows: int) -> np.ndarray:
    """A number from 0 up for each row's group. Without `groups`, each row is its own."""
    if groups is None:
        return np.arange(n_rows)
    groups = np.asarray(groups)
    if groups.shape != (n_rows,):
        raise ValueError(f"got {n_rows:,} samples but groups of shape {groups.shape}")
    return np.unique(groups, return_inverse=True)[1]
