"""Discriminant analysis of a kernel matrix by spectral regression, judged by leave-one-out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax
from sklearn.metrics import average_precision_score

from bovw.classify.ridge import one_blas_thread, solve_ridge, tiles
from bovw.classify.scores import balanced_weights, fit_sigmoids, fit_softmax
from bovw.classify.targets import Targets
from bovw.progress import step

# δ and channel weights move in steps of this factor.
STEP = math.sqrt(10)
# δ is the kernel's variance times STEP to one of these powers.
DELTA_POWERS = range(-8, 7)
FIRST_POWER = -1
# With this many other groups in a class, its mean rests half on their held-out embeddings.
HALF_TRUST = 15


@dataclass(frozen=True)
class Discriminant:
    """scores = kernel rows @ coef + intercept. `loss` is what δ minimises; lower is better."""

    delta: float
    coef: np.ndarray
    intercept: np.ndarray
    held_out: np.ndarray
    loss: float


def kernel_bytes(n: int) -> int:
    """The memory that fitting n rows takes: the float32 kernel and its float64 factor."""
    return 12 * n * n


def descend(loss: Callable[[int], float], start: int, allowed: range) -> int:
    """Walk from `start` for as long as each step makes `loss` noticeably lower."""
    loss = cache(loss)
    for direction in (1, -1):
        best = start
        while best + direction in allowed and (
            loss(best) == math.inf or loss(best + direction) < loss(best) * (1 - 1e-4)
        ):
            best += direction
        if best != start:
            return best
    return start


def fit_discriminant(
    kernel: np.ndarray, targets: Targets, groups: np.ndarray, delta: float | None
) -> Discriminant:
    """The discriminant for `delta`, or for the δ that does best when groups are left out."""
    diagonal = float(kernel.diagonal().mean(dtype=np.float64))
    variance = diagonal - float(kernel.mean(dtype=np.float64))
    groups = _join_copies(kernel, groups, 1e-5 * variance)
    # Below this, δ would be lost in the float32 rounding of the kernel.
    floor = 1e-6 * math.sqrt(len(kernel)) * diagonal if diagonal > 0 else 1.0
    fit = _fit_labels if targets.multilabel else _fit_classes

    with one_blas_thread(), step("Fitting the classifier") as advance:

        @cache
        def attempt(delta: float) -> Discriminant | None:
            try:
                return fit(kernel, targets.members, groups, delta)
            except np.linalg.LinAlgError:
                return None
            finally:
                advance(1)

        def delta_at(power: int) -> float:
            return max(variance, floor / STEP**FIRST_POWER) * STEP**power

        def loss(power: int) -> float:
            found = attempt(delta_at(power)) if delta_at(power) >= 0.99 * floor else None
            return found.loss if found else math.inf

        best = attempt(delta or delta_at(descend(loss, FIRST_POWER, DELTA_POWERS)))
    if best is None:
        remedy = f" with delta={delta:g}; raise delta, or leave it 'auto'" if delta else ""
        raise ValueError(f"the kernel matrix is not positive definite{remedy}")
    return best


def calibrate_labels(
    discriminant: Discriminant, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The slope and the threshold of each label of a multi-label discriminant."""
    with one_blas_thread():
        return fit_sigmoids(discriminant.held_out, members)


def _join_copies(kernel: np.ndarray, groups: np.ndarray, tolerance: float) -> np.ndarray:
    """Merge the groups of equal rows, since a row's copy would give its label away."""
    lengths = kernel.diagonal()
    first_copy = np.concatenate(
        [
            (np.abs(lengths[tile, None] + lengths - 2 * kernel[tile]) <= abs(tolerance)).argmax(1)
            for tile in tiles(len(kernel))
        ]
    )
    links = sparse.coo_array((np.ones(len(groups)), (groups, groups[first_copy])), kernel.shape)
    return np.unique(connected_components(links)[1][groups], return_inverse=True)[1]


def _fit_labels(
    kernel: np.ndarray, members: np.ndarray, groups: np.ndarray, delta: float
) -> Discriminant:
    """One centred response a label. The loss is one minus the mean average precision."""
    coef, held_out = solve_ridge(kernel, members - members.mean(axis=0), delta, groups)
    judged = [
        average_precision_score(present, scores)
        for present, scores in zip(members.T, held_out.T, strict=True)
        if len(np.unique(groups[present])) > 1
    ]
    loss = 1 - float(np.mean(judged)) if judged else 0.0
    return Discriminant(delta, coef, np.zeros(coef.shape[1]), held_out, loss)


def _fit_classes(
    kernel: np.ndarray, members: np.ndarray, groups: np.ndarray, delta: float
) -> Discriminant:
    """The nearest class mean in the embedding. The loss is the Brier score, classes equal.

    The responses span the vectors that are constant within classes and orthogonal to the ones
    vector, with the distances of an orthonormal basis. Scores come out as log-probabilities, up to
    a constant in each row.
    """
    sizes, own = members.sum(axis=0), members.argmax(axis=1)
    responses = (members - members.mean(axis=0)) / np.sqrt(sizes)
    coef, held_out = solve_ridge(kernel, responses, delta, groups)
    fitted = responses - delta * coef

    # A cell is the rows that share a class and a group.
    cell = np.unique(own * len(groups) + groups, return_inverse=True)[1]
    cell_sizes = np.bincount(cell)[cell]
    other_groups = np.bincount(own, 1 / cell_sizes).round()[own] - 1
    judged = other_groups > 0
    places = _expected_places(fitted, held_out, members, other_groups)
    means = members.T @ places / sizes[:, None]
    intercept = -0.5 * (means**2).sum(axis=1)

    scores = (held_out if judged.any() else fitted) @ means.T + intercept
    if judged.any():
        # A row must not meet a mean that its own group helped to make.
        cell_sums = np.zeros_like(places)
        np.add.at(cell_sums, cell, places)
        others = (sizes[own, None] * means[own] - cell_sums[cell])[judged]
        others /= (sizes[own] - cell_sizes)[judged, None]
        scores[judged, own[judged]] = ((held_out[judged] - 0.5 * others) * others).sum(axis=1)
    rows = judged if judged.any() else ~judged
    slope = fit_softmax(scores[rows], members[rows])
    errors = ((softmax(slope * scores[rows], axis=1) - members[rows]) ** 2).sum(axis=1)
    loss = float(balanced_weights(members[rows]) @ errors) if judged.any() else 0.0
    return Discriminant(delta, slope * coef @ means.T, slope * intercept, slope * scores, loss)


def _expected_places(
    fitted: np.ndarray, held_out: np.ndarray, members: np.ndarray, other_groups: np.ndarray
) -> np.ndarray:
    """Where each training row would lie in the embedding, had it been new.

    Training rows lie much farther from the origin than new ones, and small classes farthest, so
    their plain means would hand most new rows to the largest class. Held-out embeddings have no
    such bias, but in a small class they are noisy. So they are blended with the fitted ones, scaled
    to the same size.
    """
    counted = members & (other_groups > 0)[:, None]
    shares = counted / np.maximum(counted.sum(axis=0), 1)
    fitted_means, held_out_means = shares.T @ fitted, shares.T @ held_out
    size = np.vdot(fitted_means, fitted_means)
    scale = np.clip(np.vdot(held_out_means, fitted_means) / size, 0.01, 1) if size else 1
    # If a class's rows nearly cancel, one left out lands opposite the rest; a new row does not.
    agrees = members @ ((held_out_means * fitted_means).sum(axis=1) > 0)
    trust = (agrees * other_groups / (other_groups + HALF_TRUST))[:, None]
    return trust * held_out + (1 - trust) * scale * fitted
