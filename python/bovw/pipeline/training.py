"""Fitting a classifier to channels: on all signatures at once, or on chunks of them from disk.

Both ways complete the channels in place, with their weights, their ρ and what they need to predict.
"""

import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from bovw import kernels
from bovw.classify.calibrated import CalibratedClassifier
from bovw.classify.chunked import require_spool_room, spooled
from bovw.classify.discriminant import kernel_bytes
from bovw.classify.expansion import MAP_WIDTHS, linear_weights, rho_rows, training_kernel
from bovw.classify.folds import even_sample
from bovw.classify.kda import KDA
from bovw.classify.primal import require_primal_memory
from bovw.classify.scores import ScoreClassifier
from bovw.classify.targets import Targets, as_groups
from bovw.memory import require_memory
from bovw.pipeline.batches import encoded_chunks
from bovw.pipeline.channel import (
    Channel,
    choose_weights,
    given_weights,
    has_weights_to_choose,
    mapped_side_by_side,
    mean_kernel,
    side_by_side,
)
from bovw.pipeline.stored import TrainingStores
from bovw.stage import seeded_clone

WEIGHING_ROWS = 2000

log = logging.getLogger(__name__)


def takes_kernel(classifier: Any) -> bool:
    """Whether it is given the mean of the channels' kernels, and not their signatures."""
    return isinstance(classifier, KDA) or get_tags(classifier).input_tags.pairwise


def plan_training(
    classifier: Any,
    channels: list[Channel],
    n_rows: int,
    n_classes: int,
    flip: bool,
    has_store: bool,
) -> bool:
    """Whether to solve in the primal. What cannot fit is refused, before any file is read."""
    lengths = np.array([channel.encoder.signature_length() or 0 for channel in channels])
    is_dense = [channel.encoder.output == "dense" for channel in channels]
    signatures = 4 * n_rows * int(lengths[is_dense].sum())
    kernel = 0
    if takes_kernel(classifier) or has_weights_to_choose(channels):
        extra_matrices = len(channels) + 1 if len(channels) > 1 else 0
        kernel = kernel_bytes(n_rows) + 4 * extra_matrices * n_rows**2
    if not takes_kernel(classifier):
        # liblinear and libsvm work on a wider copy of their own, beside a fold's rows.
        signatures *= 4
    in_use = [str(channel.kernel) for channel in channels]
    if isinstance(classifier, KDA) and classifier.goes_primal(in_use, n_rows, signatures + kernel):
        lengths *= [MAP_WIDTHS[name] for name in in_use]
        require_primal_memory(n_rows, int(lengths.sum()), n_classes)
        if not (has_store and in_use == ["linear"]):
            on_disk = 4 * n_rows * int(lengths[is_dense].sum())
            require_spool_room(on_disk, f"the signatures of {n_rows:,} images")
        return True
    remedy = "train on fewer images" + (" or without flip" if flip else "")
    if signatures > kernel:
        remedy = f"use fewer words or regions, give the encoder output='csr', or {remedy}"
    what = "signatures and kernel" if kernel else "signatures"
    require_memory(signatures + kernel, f"the {what} of {n_rows:,} images", remedy)
    return False


def train_in_memory(
    classifier: Any,
    channels: list[Channel],
    signatures: list[Any],
    targets: Targets,
    groups: np.ndarray,
    seed: int,
) -> Any:
    """A copy of `classifier`, fitted to each channel's `signatures`."""
    is_kda, on_kernel = isinstance(classifier, KDA), takes_kernel(classifier)
    pairs, matrices = list(zip(channels, signatures, strict=True)), []
    for channel, training in pairs if on_kernel or has_weights_to_choose(channels) else ():
        matrix, channel.rho = training_kernel(training, str(channel.kernel), channel.rho)
        matrices.append(matrix)
    delta = classifier.given_delta if is_kda else None
    weights = choose_weights(channels, matrices, targets, groups, delta)
    _set_weights(channels, weights)
    data = mean_kernel(matrices, weights) if on_kernel else side_by_side(signatures, weights)
    matrices.clear()

    if is_kda:
        classifier = clone(classifier).set_params(kernel="precomputed")
    elif isinstance(classifier, ScoreClassifier):
        classifier = seeded_clone(classifier, seed)
    else:
        classifier = CalibratedClassifier(classifier, random_state=seed)
    classifier.fit(data, targets.labels(), groups, targets.classes if targets.multilabel else None)

    for channel, training in pairs:
        if is_kda and channel.kernel == "linear":
            channel.coef_ = linear_weights(channel.weight * classifier.dual_coef_, training)
        elif on_kernel:
            channel.signatures_ = training
    return classifier


def train_in_primal(
    classifier: KDA,
    channels: list[Channel],
    items: Sequence[Any],
    stores: TrainingStores | None,
    targets: Targets,
    groups: np.ndarray,
) -> KDA:
    """A copy of `classifier`, fitted to the `stores`, or else to `items` as they are encoded."""
    _set_weights(channels, _weights_from_sample(channels, items, targets, groups))
    for channel in channels:
        if channel.kernel == "chi2_rbf" and channel.rho is None:
            with warnings.catch_warnings(action="ignore"):  # they come when all are encoded
                sample = channel.encoder.transform([items[row] for row in rho_rows(len(items))])
            channel.rho = kernels.default_rho(kernels.chi2_distances(sample))

    classifier = clone(classifier).set_params(kernel="linear")
    if stores and [channel.kernel for channel in channels] == ["linear"]:
        return classifier.fit_chunked(stores.first_channel(), targets, groups)
    encoders = [channel.encoder for channel in channels]
    chunks = stores.chunks() if stores else encoded_chunks(encoders, items)
    with spooled(mapped_side_by_side(channels, signatures) for signatures in chunks) as features:
        return classifier.fit_chunked(features, targets, groups)


def _weights_from_sample(
    channels: list[Channel], items: Sequence[Any], targets: Targets, groups: np.ndarray
) -> np.ndarray:
    """The channels' weights, with each "auto" chosen on as many rows as suit a kernel matrix."""
    weights = given_weights(channels)
    if not has_weights_to_choose(channels):
        return weights / weights.sum()
    rows, targets = even_sample(targets, groups, WEIGHING_ROWS, seed=0)
    if not targets.can_be_learned():
        log.warning("too few images in each class to weigh the channels, so each counts as 1")
        return weights / weights.sum()
    sample = [items[row] for row in rows]
    with warnings.catch_warnings(action="ignore"):  # they come when all are encoded
        matrices = [
            training_kernel(channel.encoder.transform(sample), str(channel.kernel), channel.rho)[0]
            for channel in channels
        ]
    return choose_weights(channels, matrices, targets, as_groups(groups[rows], len(rows)), None)


def _set_weights(channels: list[Channel], weights: np.ndarray) -> None:
    for channel, weight in zip(channels, weights, strict=True):
        channel.weight = float(weight)
