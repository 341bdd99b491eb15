"""The support tensor machine: an SVM on matrices whose weights are a product u vᵀ."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from bovw import kernels
from bovw.classify.alternation import Matrices, alternate, first_step, require_room, solve_svm
from bovw.classify.folds import calibration_folds
from bovw.classify.scores import MARGIN_SLOPE, ScoreClassifier, fit_sigmoids, fit_softmax
from bovw.classify.targets import Targets, as_groups, as_targets
from bovw.memory import require_memory
from bovw.progress import step
from bovw.runtime import parallel_map
from bovw.validation import check_integer, check_real


class SupportTensorMachine(ScoreClassifier):
    """Scores a matrix X by uᵀX v + b, with one u, v and b for each class against the rest.

    It minimises ½ ‖u vᵀ‖² + C Σ max(0, 1 − y (uᵀX v + b)), which is Weng et al.'s eq. 8 with a free
    bias. It fits u to equal weights v, and then v and u in turn, each by scikit-learn's SVC. A step
    that would raise the objective is dropped.

    Samples are an (n, k, m) array. Dense or sparse rows, (n, k), are matrices of one column: that
    is a plain linear SVM, one against the rest. The scale that turns scores into probabilities
    comes from three-fold cross-validation of the first step.

    Parameters
    ----------
    C : float
        The cost of the hinge loss.
    max_iter : int
        The most rounds of v and u after the first step. With 0, v stays equal.
    tol : float
        A class stops after a round that lowers its objective by less than this share.

    Attributes
    ----------
    u_, v_ : (classes, k) and (classes, m) arrays
        Each v has unit length. Two classes share one machine, and each gets half of its score.
    intercept_ : (classes,) array
    objectives_ : list of arrays
        For each class, the objective after the first step and after each half of a round.
    n_iter_ : int
        The steps in u of the class that took most.
    """

    def __init__(self, C: float = 1.0, max_iter: int = 10, tol: float = 0.01) -> None:
        self.C = C
        self.max_iter = max_iter
        self.tol = tol

    def check_params(self) -> None:
        check_real("C", self.C, above=True)
        check_integer("max_iter", self.max_iter, 0, 100_000)
        check_real("tol", self.tol, 0, 1)

    def fit(
        self, X: Any, y: Any, groups: Any = None, label_names: Sequence[str] | None = None
    ) -> Self:
        """`y` has a label per sample, or is a 0/1 matrix whose columns `label_names` may name.

        Samples of one of the `groups` stay together in cross-validation.
        """
        self.check_params()
        X = self._checked(X, reset=True)
        targets, groups = as_targets(y, X.shape[0], label_names), as_groups(groups, X.shape[0])
        mean = _far_mean(X)
        if mean is None:
            return self.fit_matrices(_stored(X), targets, groups)
        require_memory(X.nbytes, "a centred copy of X", "centre X beforehand")
        self.fit_matrices(_stored(X - mean), targets, groups)
        mean = mean.reshape(len(mean), -1)
        self.intercept_ -= np.einsum("ck,km,cm->c", self.u_, mean, self.v_, dtype=np.float64)
        return self

    def fit_matrices(self, matrices: Matrices, targets: Targets, groups: np.ndarray) -> Self:
        """`fit`, for matrices that are known only by their products."""
        members = targets.members[:, 1:] if _is_binary(targets) else targets.members
        require_room(matrices.shape, members.shape[1])
        with step("Fitting the classifier", 2) as advance:
            machines, kernel = first_step(matrices, members, self.C)
            advance(1)
            slope = self._fit_slope(kernel, members, targets, groups)
            advance(1)
        del kernel
        if matrices.shape[2] > 1:
            alternate(matrices, machines, self.C, self.max_iter, self.tol)

        shares = [1.0] * len(machines)
        if _is_binary(targets):
            machines, shares = machines * 2, [-0.5, 0.5]
        pairs = list(zip(shares, machines, strict=True))
        self.u_ = np.array([share * machine.u for share, machine in pairs], np.float32)
        self.v_ = np.array([machine.v for machine in machines], np.float32)
        self.intercept_ = np.array([share * machine.bias for share, machine in pairs])
        self.objectives_ = [np.array(machine.objectives) for machine in machines]
        self.n_iter_ = max(map(len, self.objectives_)) // 2 + 1
        self.classes_, self.multilabel_, self.slope_ = targets.classes, targets.multilabel, slope
        return self

    def _fit_slope(
        self, kernel: np.ndarray, members: np.ndarray, targets: Targets, groups: np.ndarray
    ) -> float | np.ndarray:
        scores, judged = np.zeros(members.shape), np.zeros(len(members), dtype=bool)
        for train, test in calibration_folds(targets, groups, seed=0):
            scores[test] = held_out_scores(kernel, members, train, test, self.C)
            judged[test] = targets.can_judge(train, test)
        if not judged.any():
            return MARGIN_SLOPE
        if targets.multilabel:
            return fit_sigmoids(scores[judged], members[judged])[0]
        scores = scores * [-0.5, 0.5] if _is_binary(targets) else scores
        return fit_softmax(scores[judged], targets.members[judged])

    def column_scores(self, X: Any) -> np.ndarray:
        matrices = _stored(self._checked(X, reset=False))
        if matrices.shape[2] != self.v_.shape[1]:
            raise ValueError(
                f"X has {matrices.shape[2]} columns a sample; those in fit had {self.v_.shape[1]}"
            )
        return self.score_matrices(matrices)

    def score_matrices(self, matrices: Matrices) -> np.ndarray:
        by_column = matrices.score(self.u_)
        return np.einsum("cij,cj->ic", by_column, self.v_, dtype=np.float64) + self.intercept_

    def _checked(self, X: Any, reset: bool) -> Any:
        X = validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=np.float32, order="C", allow_nd=True
        )
        if X.ndim > 3 or 0 in X.shape:
            raise ValueError(f"X must have shape (samples, rows, columns); got {X.shape}")
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.three_d_array = True
        tags.classifier_tags.multi_label = True
        return tags


def _is_binary(targets: Targets) -> bool:
    return len(targets.classes) == 2 and not targets.multilabel


def held_out_scores(
    kernel: np.ndarray, members: np.ndarray, train: np.ndarray, test: np.ndarray, C: float
) -> np.ndarray:
    known, across = kernel[np.ix_(train, train)], kernel[np.ix_(train, test)]
    signs = list(np.where(members[train].T, 1, -1))
    duals, biases = zip(*parallel_map(lambda y: solve_svm(known, y, C), signs), strict=True)
    return (sparse.vstack(duals) @ across).T + biases


def _far_mean(X: Any) -> np.ndarray | None:
    """The mean of dense samples, if it is over ten times their spread.

    A float32 kernel would then lose their differences. The free bias makes up for taking it off.
    """
    if sparse.issparse(X):
        return None
    rows, mean = X.reshape(len(X), -1), X.mean(axis=0, dtype=np.float64)
    mean_square = np.einsum("ij,ij->", rows, rows, dtype=np.float64) / len(X)
    return mean.astype(np.float32) if np.square(mean).sum() > 0.99 * mean_square else None


def _stored(X: Any) -> Matrices:
    return _StoredMatrices(X) if X.ndim == 3 else _SingleColumns(X)


class _StoredMatrices:
    def __init__(self, X: Any) -> None:
        self._X, self.shape = X, X.shape

    def pool(self, v: np.ndarray) -> np.ndarray:
        n, rows, columns = self.shape
        return kernels.linear(v, self._X.reshape(n * rows, columns)).reshape(len(v), n, rows)

    def score(self, u: np.ndarray) -> np.ndarray:
        return np.stack(parallel_map(lambda X: kernels.linear(u, X.T), list(self._X)), axis=1)


class _SingleColumns:
    """Rows as matrices of one column, whose v is always 1. They are never copied or made dense."""

    def __init__(self, X: Any) -> None:
        self._X, self.shape = X, (X.shape[0], X.shape[1], 1)

    def pool(self, v: np.ndarray) -> Any:
        return [self._X] * len(v)

    def score(self, u: np.ndarray) -> np.ndarray:
        return kernels.linear(u, self._X)[:, :, None]
