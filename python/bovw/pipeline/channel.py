"""A channel is one kind of signature with its kernel; a model averages its channels' kernels."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from bovw import kernels
from bovw.classify.discriminant import STEP, descend, fit_discriminant
from bovw.classify.expansion import (
    KERNELS,
    NEEDS_NON_NEGATIVE,
    cross_kernel,
    dual_scores,
    feature_map,
)
from bovw.classify.targets import Targets
from bovw.encoder import Encoder
from bovw.progress import step
from bovw.stage import Stage
from bovw.validation import check_choice, check_positive_or_auto, check_real

# An automatic weight is STEP to one of these powers, beside the given weights.
WEIGHT_POWERS = range(-4, 5)
# Words learned from so few images can set those of one class against each other. Equal weights then
# do no better than chance, and no small step helps.
FEW_ROWS = 100


class Channel(Stage):
    """An encoder with its own kernel and weight, for `ImageClassifier`.

    Parameters
    ----------
    encoder : Encoder
    kernel : "linear", "chi2_rbf" or "intersection", optional
        By default KDA's, or else linear.
    weight : float or "auto"
        The model's kernel is the weighted mean of its channels'. "auto" starts at 1, and moves for
        as long as KDA's leave-one-out loss falls.
    rho : float, optional
        ρ of "chi2_rbf". By default KDA's, or else from the training distances.

    Attributes
    ----------
    The channels in a fitted model's ``channels_`` have a fitted encoder, the kernel and ρ in use,
    weights that sum to 1, and, if the classifier was given a kernel matrix, one of:

    coef_ : (n_classes, D) array
        For a linear kernel under KDA. The channel adds ``signatures @ coef_.T`` to the scores.
    signatures_ : array or CSR matrix
        The training signatures, for any other kernel.
    """

    coef_: np.ndarray
    signatures_: Any

    def __init__(
        self,
        encoder: Encoder,
        kernel: str | None = None,
        weight: float | str = 1.0,
        rho: float | None = None,
    ) -> None:
        self.encoder = encoder
        self.kernel = kernel
        self.weight = weight
        self.rho = rho

    def check_params(self) -> None:
        if not isinstance(self.encoder, Encoder):
            raise ValueError(f"encoder must be an Encoder; got {type(self.encoder).__name__}")
        self.encoder.check_params()
        if self.kernel is not None:
            check_choice("kernel", self.kernel, KERNELS)
        check_positive_or_auto("weight", self.weight)
        if self.rho is not None:
            check_real("rho", self.rho, above=True)
        if self.kernel in NEEDS_NON_NEGATIVE and self.encoder.signed:
            raise ValueError(
                f"the {self.kernel} kernel needs signatures that are never negative, but those of "
                f"{type(self.encoder.coder).__name__} are signed; use the linear kernel"
            )

    def kernel_rows(self, signatures: Any) -> np.ndarray:
        """A fitted channel's part of the kernel between `signatures` and the training set."""
        rows = cross_kernel(signatures, self.signatures_, str(self.kernel), self.rho)
        rows *= float(self.weight)
        return rows

    def kda_scores(self, signatures: Any, dual_coef: np.ndarray) -> np.ndarray:
        """A fitted channel's part of KDA's scores."""
        if self.kernel == "linear":
            return kernels.linear(signatures, self.coef_)
        return dual_scores(self.kernel_rows(signatures), dual_coef)


def given_weights(channels: Sequence[Channel]) -> np.ndarray:
    """The channels' weights, with 1 for "auto"."""
    return np.array([1 if c.weight == "auto" else c.weight for c in channels], dtype=float)


def has_weights_to_choose(channels: Sequence[Channel]) -> bool:
    return len(channels) > 1 and any(channel.weight == "auto" for channel in channels)


def side_by_side(signatures: Sequence[Any], weights: np.ndarray) -> Any:
    """The channels' signatures joined, each times the root of its weight. The weights sum to 1."""
    if len(signatures) == 1:
        return signatures[0]
    scale = np.repeat(np.sqrt(weights.astype(np.float32)), [X.shape[1] for X in signatures])
    if any(map(sparse.issparse, signatures)):
        joined = sparse.hstack([sparse.csr_array(X) for X in signatures], format="csr")
        joined.data *= scale[joined.indices]
    else:
        joined = np.hstack(signatures)
        joined *= scale
    return joined


def taken_apart(joined: Any, channels: Sequence[Channel]) -> list[Any]:
    """Each fitted channel's signatures, from what `side_by_side` made of them."""
    parts, start = [], 0
    for channel in channels:
        part = joined[:, start : (start := start + channel.encoder.n_features_out_)]
        if sparse.issparse(part) and channel.encoder.output == "dense":
            part = part.toarray()
        parts.append(part / np.sqrt(np.float32(channel.weight)))
    return parts


def mapped_side_by_side(channels: Sequence[Channel], signatures: Sequence[Any]) -> Any:
    """Features whose dot products stand in for the mean of fitted channels' kernels."""
    pairs = zip(channels, signatures, strict=True)
    mapped = [feature_map(X, str(channel.kernel), channel.rho) for channel, X in pairs]
    return side_by_side(mapped, given_weights(channels))


def mean_kernel(matrices: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    if len(matrices) == 1:
        return matrices[0]
    total = np.zeros_like(matrices[0])
    for matrix, weight in zip(matrices, weights / weights.sum(), strict=True):
        total += np.float32(weight) * matrix
    return total


def choose_weights(
    channels: Sequence[Channel],
    matrices: Sequence[np.ndarray],
    targets: Targets,
    groups: np.ndarray,
    delta: float | None,
) -> np.ndarray:
    """The channels' weights, with each "auto" chosen in turn by leave-one-out. They sum to 1."""
    weights = given_weights(channels)
    free = [index for index, channel in enumerate(channels) if channel.weight == "auto"]
    if has_weights_to_choose(channels):
        with step("Weighing the channels"):
            best = fit_discriminant(mean_kernel(matrices, weights), targets, groups, delta)
            losses = {tuple(weights): best.loss}

            def loss(index: int, power: int) -> float:
                trial = weights.copy()
                trial[index] = STEP**power
                if tuple(trial) not in losses:
                    kernel = mean_kernel(matrices, trial)
                    losses[tuple(trial)] = fit_discriminant(
                        kernel, targets, groups, best.delta
                    ).loss
                return losses[tuple(trial)]

            starts, top = dict.fromkeys(free, 0), WEIGHT_POWERS[-1]
            if len(groups) < FEW_ROWS:
                leader = min(free, key=lambda index: loss(index, top))
                if loss(leader, top) < best.loss / 2:
                    starts[leader], weights[leader] = top, STEP**top
            for index, start in starts.items():
                weights[index] = STEP ** descend(partial(loss, index), start, WEIGHT_POWERS)
    return weights / weights.sum()
