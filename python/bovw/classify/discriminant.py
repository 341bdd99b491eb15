"""Discriminant analysis of a kernel matrix by spectral regression, judged by leave-one-out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize

from bovw.classify.ridge import solve_ridge
from bovw.classify.scores import brier_score, fit_softmax
from bovw.classify.targets import Targets
from bovw.progress import step
from bovw.runtime import one_blas_thread, tiles

# δ and channel weights move in steps of this factor.
STEP = math.sqrt(10)
# δ is the kernel's variance times STEP to one of these powers.
DELTA_POWERS = range(-8, 7)
FIRST_POWER = -1
# With this many other groups in a class, its mean rests half on their held-out embeddings.
HALF_TRUST = 15

# The weights and intercepts of scores that rise as a row nears each of some means.
Nearness = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Discriminant:
    """scores = kernel rows @ coef + intercept. `loss` is what δ minimises; lower is better.

    With several labels a sample, each still needs a threshold, to be found from the `held_out`
    scores of some rows and those rows' `members`.
    """

    delta: float
    coef: np.ndarray
    intercept: np.ndarray
    held_out: np.ndarray
    members: np.ndarray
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
    groups = join_copies(groups, _first_copies(kernel, 1e-5 * variance))
    responses = responses_of(targets)

    with one_blas_thread(), step("Fitting the classifier") as advance:

        def attempt(delta: float) -> Discriminant | None:
            try:
                coef, held_out = solve_ridge(kernel, responses, delta, groups)
            except np.linalg.LinAlgError:
                return None
            finally:
                advance(1)
            return judge(delta, coef, responses - delta * coef, held_out, targets, groups)

        best = attempt(delta) if delta else choose_delta(attempt, len(kernel), diagonal, variance)
    if best is None:
        remedy = f" with delta={delta:g}; raise delta, or leave it 'auto'" if delta else ""
        raise ValueError(f"the kernel matrix is not positive definite{remedy}")
    return best


def choose_delta(
    attempt: Callable[[float], Discriminant | None], n: int, diagonal: float, variance: float
) -> Discriminant | None:
    """The best attempt, for a kernel of `n` rows with this mean diagonal and variance."""
    # Below this, δ would be lost in the float32 rounding of the kernel.
    floor = 1e-6 * math.sqrt(n) * diagonal if diagonal > 0 else 1.0

    @cache
    def attempt_at(power: int) -> Discriminant | None:
        delta = max(variance, floor / STEP**FIRST_POWER) * STEP**power
        return attempt(delta) if delta >= 0.99 * floor else None

    def loss(power: int) -> float:
        return found.loss if (found := attempt_at(power)) else math.inf

    return attempt_at(descend(loss, FIRST_POWER, DELTA_POWERS))


def responses_of(targets: Targets) -> np.ndarray:
    """One centred response a label or class.

    Those of classes span the vectors that are constant within classes and orthogonal to the ones
    vector, with the distances of an orthonormal basis.
    """
    centred = targets.members - targets.members.mean(axis=0)
    return centred if targets.multilabel else centred / np.sqrt(targets.members.sum(axis=0))


def judge(
    delta: float,
    coef: np.ndarray,
    fitted: np.ndarray,
    held_out: np.ndarray,
    targets: Targets,
    groups: np.ndarray,
) -> Discriminant:
    """The discriminant of a regression, from the rows' values in it and when they were left out."""
    if targets.multilabel:
        loss = _ranking_loss(held_out, targets.members, groups)
        return Discriminant(delta, coef, np.zeros(coef.shape[1]), held_out, targets.members, loss)
    return _nearest_mean(delta, coef, fitted, held_out, targets.members, groups)


def join_copies(groups: np.ndarray, first_copy: np.ndarray) -> np.ndarray:
    """Merge the groups of equal rows, since a row's copy would give its label away."""
    n = len(groups)
    links = sparse.coo_array((np.ones(n), (groups, groups[first_copy])), (n, n))
    return np.unique(connected_components(links)[1][groups], return_inverse=True)[1]


def _first_copies(kernel: np.ndarray, tolerance: float) -> np.ndarray:
    lengths = kernel.diagonal()
    return np.concatenate(
        [
            (np.abs(lengths[tile, None] + lengths - 2 * kernel[tile]) <= abs(tolerance)).argmax(1)
            for tile in tiles(len(kernel))
        ]
    )


def _ranking_loss(held_out: np.ndarray, members: np.ndarray, groups: np.ndarray) -> float:
    """One minus the mean average precision."""
    judged = [
        average_precision_score(present, scores)
        for present, scores in zip(members.T, held_out.T, strict=True)
        if len(np.unique(groups[present])) > 1
    ]
    return 1 - float(np.mean(judged)) if judged else 0.0


def _nearest_mean(
    delta: float,
    coef: np.ndarray,
    fitted: np.ndarray,
    held_out: np.ndarray,
    members: np.ndarray,
    groups: np.ndarray,
) -> Discriminant:
    """The nearest class mean in the embedding, by distance or by angle, whichever loses less.

    The loss is the Brier score, classes equal. Scores come out as log-probabilities, up to a
    constant in each row.
    """
    sizes, own = members.sum(axis=0), members.argmax(axis=1)
    # A cell is the rows that share a class and a group.
    cell = np.unique(own * (groups.max() + 1) + groups, return_inverse=True)[1]
    cell_sizes = np.bincount(cell)[cell]
    other_groups = np.bincount(own, 1 / cell_sizes).round()[own] - 1
    judged = other_groups > 0
    places = _expected_places(fitted, held_out, members, other_groups)
    means = members.T @ places / sizes[:, None]
    # A row must not meet a mean that its own group helped to make.
    cell_sums = np.zeros_like(places)
    np.add.at(cell_sums, cell, places)
    others = (sizes[own, None] * means[own] - cell_sums[cell])[judged]
    others /= (sizes[own] - cell_sizes)[judged, None]

    def under(nearness: Nearness) -> Discriminant:
        weights, intercept = nearness(means)
        scores = (held_out if judged.any() else fitted) @ weights.T + intercept
        if judged.any():
            own_weights, own_intercept = nearness(others)
            scores[judged, own[judged]] = (held_out[judged] * own_weights).sum(1) + own_intercept
        rows = judged if judged.any() else ~judged
        slope = fit_softmax(scores[rows], members[rows])
        loss = brier_score(slope * scores[rows], members[rows]) if judged.any() else 0.0
        return Discriminant(
            delta, slope * coef @ weights.T, slope * intercept, slope * scores, members, loss
        )

    rules: list[Nearness] = [_by_distance]
    # Two means have one boundary under both. Harm to a class that is not judged would go unseen.
    if len(means) > 2 and judged.all():
        rules.append(partial(_by_angle, centre=means.mean(axis=0)))
    return min(map(under, rules), key=lambda found: found.loss)


def _by_distance(means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return means, -0.5 * (means**2).sum(axis=1)


def _by_angle(means: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hard classes have short means, so by distance they take every doubtful row. By angle not."""
    directions = normalize(means - centre)
    return directions, -directions @ centre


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
