"""KDA with a linear kernel, solved without the kernel matrix.

With K = X Xᵀ, the weights W = Xᵀ (K + δI)⁻¹ Y also solve (XᵀX + δI) W = Xᵀ Y. Conjugate gradients
need only products with XᵀX, and each is one pass over the rows. All responses share their search
directions (Ji and Li's breakdown-free block method), which takes far fewer passes than solving for
each alone. Leave-one-out has no closed form here, so a held-out part of the rows stands in for it.
"""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from bovw.classify.chunked import Chunked
from bovw.classify.discriminant import Discriminant, choose_delta, join_copies, judge, responses_of
from bovw.classify.folds import one_in
from bovw.classify.targets import Targets
from bovw.memory import require_memory
from bovw.progress import Advance, step
from bovw.runtime import one_blas_thread

HELD_OUT_ONE_IN = 5
# A solve ends when its last few passes together have moved the fit by under this share of its size.
TOLERANCE = 1e-3
LAST_PASSES = 3
MAX_PASSES = 1000


def require_primal_memory(n_rows: int, width: int, n_classes: int) -> None:
    """Refuse a problem whose weights and responses, with their working copies, cannot fit."""
    require_memory(
        8 * n_classes * (9 * width + 5 * n_rows),
        f"the weights of {n_classes:,} classes for {n_rows:,} signatures of length {width:,}",
        "use fewer words or regions, or fewer classes",
    )


def fit_primal(
    X: Chunked, targets: Targets, groups: np.ndarray, delta: float | None
) -> Discriminant:
    """The discriminant, whose `coef` multiplies signatures.

    δ, the class means and the scale of the scores come from a fit without the held-out rows. W is
    then fitted to all rows.
    """
    n_rows, n_classes = targets.members.shape
    require_primal_memory(n_rows, X.width, n_classes)
    with one_blas_thread(), step("Fitting the classifier") as advance:
        diagonal, variance, first_copy = _survey(X)
        groups = join_copies(groups, first_copy)
        held = one_in(HELD_OUT_ONE_IN, targets, groups)
        ridge = Ridge(X, responses_of(targets), advance)

        def attempt(delta: float) -> Discriminant:
            ridge.solve(delta, ~held)
            return _judge_part(delta, ridge.values(), targets, groups, held)

        best = attempt(delta) if delta else choose_delta(attempt, n_rows, diagonal, variance)
        assert best is not None
        ridge.solve(best.delta, np.ones(n_rows, dtype=bool))
        return replace(best, coef=ridge.weights @ best.coef)


class Ridge:
    """Ridge regression of `responses` on the rows of X. Each solve starts from the one before."""

    def __init__(self, X: Chunked, responses: np.ndarray, advance: Advance) -> None:
        self.X, self.responses, self.advance = X, responses, advance
        self.weights = np.zeros((X.width, responses.shape[1]))

    def values(self) -> np.ndarray:
        """X W."""
        weights = self.weights.astype(np.float32)
        return np.vstack(list(self.X.map(lambda matrix, _: matrix @ weights, 1)))

    def solve(self, delta: float, used: np.ndarray) -> None:
        """Fit the weights to the `used` rows, on which the responses are centred again."""
        responses = self.responses - self.responses[used].mean(axis=0)
        residual = -self._pass(self.weights, used, responses) - delta * self.weights
        enough = TOLERANCE**2 * np.square(responses[used]).sum(axis=0)
        directions, gains = residual, []
        for _ in range(MAX_PASSES):
            directions = _orthonormal(directions)
            if not directions.size:
                return
            images = self._pass(directions, used)
            images += delta * directions
            inverse = np.linalg.pinv(directions.T @ images, hermitian=True)
            slopes = directions.T @ residual
            steps = inverse @ slopes
            self.weights += directions @ steps
            residual -= images @ steps
            # A step lowers the objective by |X ΔW|² + δ |ΔW|².
            gains.append((steps * slopes).sum(axis=0))
            is_settled = (sum(gains[-LAST_PASSES:]) <= enough) | (enough == 0)
            if len(gains) >= LAST_PASSES and is_settled.all():
                return
            directions = residual - directions @ (inverse @ (images.T @ residual))
        warnings.warn(
            f"the classifier has not settled after {MAX_PASSES:,} passes at delta={delta:g}; "
            "a larger delta settles sooner",
            ConvergenceWarning,
            stacklevel=2,
        )

    def _pass(
        self, vectors: np.ndarray, used: np.ndarray, responses: np.ndarray | None = None
    ) -> np.ndarray:
        """Xᵀ (X `vectors` − `responses`) over the `used` rows, summed in a fixed order."""
        vectors = np.ascontiguousarray(vectors, dtype=np.float32)

        def product(matrix: Any, rows: slice) -> np.ndarray:
            values = matrix @ vectors
            if responses is not None:
                values -= responses[rows]
            values[~used[rows]] = 0
            return matrix.T @ values

        total = np.zeros(vectors.shape)
        for part in self.X.map(product, vectors.nbytes):
            total += part
        self.advance(1)
        return total


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis of the columns, without those directions that only float32 rounding puts there."""
    gram = columns.T @ columns
    lengths = np.sqrt(gram.diagonal())
    scale = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    sizes, axes = np.linalg.eigh(gram * scale * scale[:, None])
    kept = sizes > 1e-10 * sizes[-1]
    return columns @ (scale[:, None] * axes[:, kept] / np.sqrt(sizes[kept]))


def _survey(X: Chunked) -> tuple[float, float, np.ndarray]:
    """The mean diagonal and the variance of X Xᵀ, and for each row the first that equals it."""

    def summarise(matrix: Any, _: slice) -> tuple[float, np.ndarray, list[int]]:
        if sparse.issparse(matrix):
            values, cuts = matrix.data, matrix.indptr[1:-1]
            rows = zip(np.split(values, cuts), np.split(matrix.indices, cuts), strict=True)
            keys = [hash((row.tobytes(), at.astype(np.int32).tobytes())) for row, at in rows]
        else:
            values, keys = matrix.ravel(), [hash(row.tobytes()) for row in matrix]
        squares = np.einsum("i,i", values, values, dtype=np.float64)
        return squares, np.ravel(matrix.sum(axis=0, dtype=np.float64)), keys

    squares, sums, keys = 0.0, np.zeros(X.width), []
    for chunk_squares, chunk_sums, chunk_keys in X.map(summarise, sums.nbytes):
        squares += chunk_squares
        sums += chunk_sums
        keys += chunk_keys
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    diagonal = float(squares) / len(keys)
    return diagonal, diagonal - float(sums @ sums) / len(keys) ** 2, first[inverse]


def _judge_part(
    delta: float, values: np.ndarray, targets: Targets, groups: np.ndarray, held: np.ndarray
) -> Discriminant:
    """The discriminant of a fit without the `held` rows. Its `coef` is to multiply W."""
    identity = np.eye(values.shape[1])
    if targets.multilabel:
        rows = held if held.any() else ~held
        return judge(delta, identity, values[rows], values[rows], targets.take(rows), groups[rows])
    # A held-out row has no fitted value, so its class's mean is taken for that. A class with no
    # held-out row enters by one other row, which is then alone in its class and is not judged.
    members, own = targets.members, targets.members.argmax(axis=1)
    seen = (members & ~held[:, None]).astype(np.float32)
    fitted_means = seen.T @ values / np.maximum(seen.sum(axis=0), 1)[:, None]
    rows = np.union1d(np.flatnonzero(held), members.argmax(axis=0)[~members[held].any(axis=0)])
    fitted, held_out = fitted_means[own[rows]].astype(float), values[rows].astype(float)
    return judge(delta, identity, fitted, held_out, targets.take(rows), groups[rows])
