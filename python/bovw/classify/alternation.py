"""Weng et al.'s eq. 8, solved by SVMs in u and in v in turn.

The factor that is held fixed has unit length. Then ‖u vᵀ‖ is the length of the other, and each half
step is an ordinary SVM with the same C.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy import sparse
from sklearn.svm import SVC

from bovw import kernels
from bovw.memory import require_memory
from bovw.progress import Advance, step
from bovw.runtime import parallel_map, thread_count

# Each pass over the matrices serves as many classes as have their products in this much memory.
BATCH_BYTES = 1 << 30


class Matrices(Protocol):
    """Equally shaped matrices X, known by their products. `shape` is (samples, rows, columns)."""

    shape: tuple[int, int, int]

    def pool(self, v: np.ndarray) -> np.ndarray:
        """X v, as (len(v), samples, rows)."""

    def score(self, u: np.ndarray) -> np.ndarray:
        """uᵀX, as (len(u), samples, columns)."""


@dataclass
class Machine:
    """The rule uᵀX v + bias for one class against the rest, with the objective after each step."""

    signs: np.ndarray
    u: np.ndarray
    v: np.ndarray
    bias: float = 0.0
    objectives: list[float] = field(default_factory=list)


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.sqrt(np.square(vector).sum()) or 1)


def solve_svm(kernel: np.ndarray, signs: np.ndarray, C: float) -> tuple[sparse.csr_array, float]:
    """The dual coefficients, as a sparse row, and the bias."""
    if np.ptp(signs) == 0:
        return sparse.csr_array((1, len(signs)), dtype=np.float32), float(signs[0])
    svm = SVC(C=C, kernel="precomputed").fit(kernel, signs)
    row = (svm.dual_coef_[0].astype(np.float32), svm.support_, [0, len(svm.support_)])
    return sparse.csr_array(row, shape=(1, len(signs))), float(svm.intercept_[0])


def require_room(shape: tuple[int, int, int], n_machines: int) -> None:
    """Refuse matrices whose products and kernels cannot fit."""
    n, rows, columns = shape
    one = 4 * n * max(rows, columns)
    products = 0 if columns == 1 else min(n_machines * one, max(one, BATCH_BYTES))
    # Each thread has a kernel, and libsvm's wider copy of it.
    needed = products + 12 * n * n * min(n_machines, thread_count())
    require_memory(needed, f"training on {n:,} samples", "use fewer samples, words or threads")


def first_step(
    matrices: Matrices, members: np.ndarray, C: float
) -> tuple[list[Machine], np.ndarray]:
    """A machine for each column of `members`, with equal weights v; and the kernel they share."""
    _, rows, columns = matrices.shape
    v = unit(np.ones(columns))
    machines = [Machine(np.where(column, 1, -1), np.zeros(rows), v) for column in members.T]
    pooled = matrices.pool(v[None])[0]
    kernel = kernels.linear(pooled)
    parallel_map(lambda machine: _improve(machine, pooled, C, "u", kernel), machines)
    return machines, kernel


def alternate(
    matrices: Matrices, machines: list[Machine], C: float, max_iter: int, tol: float
) -> None:
    """Up to `max_iter` rounds of v and then u. A machine stops after a round that gains little."""
    active = [machine for machine in machines if machine.u.any()]
    with step("Learning the pooling", 2 * max_iter * len(machines)) as advance:
        for _ in range(max_iter):
            advance(2 * (len(machines) - len(active)))
            _half_step(matrices.score, matrices.shape[::2], active, C, "v", advance)
            _half_step(matrices.pool, matrices.shape[:2], active, C, "u", advance)
            active = [m for m in active if m.objectives[-1] < (1 - tol) * m.objectives[-3]]


def _half_step(
    product: Callable[[np.ndarray], np.ndarray],
    shape: tuple[int, ...],
    machines: list[Machine],
    C: float,
    factor: str,
    advance: Advance,
) -> None:
    def improve(pair: tuple[Machine, np.ndarray]) -> None:
        _improve(*pair, C, factor)
        advance(1)

    most = max(1, BATCH_BYTES // (4 * shape[0] * shape[1]))
    for start in range(0, len(machines), most):
        batch = machines[start : start + most]
        fixed = np.array([machine.v if factor == "u" else unit(machine.u) for machine in batch])
        parallel_map(improve, list(zip(batch, product(fixed), strict=True)))


def _improve(
    machine: Machine, features: np.ndarray, C: float, factor: str, kernel: np.ndarray | None = None
) -> None:
    """Fit `factor`, u or v, to `features`. Keep it unless the objective would rise."""
    dual, bias = solve_svm(kernels.linear(features) if kernel is None else kernel, machine.signs, C)
    weights = dual @ features
    weights = (weights.toarray() if sparse.issparse(weights) else weights).astype(np.float64)
    scores = kernels.linear(features, weights)[:, 0].astype(np.float64) + bias
    squared_length = np.square(weights).sum()
    objective = float(squared_length / 2 + C * np.maximum(0, 1 - machine.signs * scores).sum())
    if machine.objectives and objective > machine.objectives[-1]:
        objective = machine.objectives[-1]
    elif factor == "u":
        machine.u, machine.bias = weights[0], bias
    else:
        # v stays of unit length and, since -u and -v give the same rule, mostly positive.
        length = np.copysign(np.sqrt(squared_length), weights.sum())
        machine.u, machine.bias = unit(machine.u) * length, bias
        machine.v = weights[0] / length if length else machine.v
    machine.objectives.append(objective)
