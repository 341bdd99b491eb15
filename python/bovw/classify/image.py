"""The whole model, from images to labels."""

import logging
import os
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.svm import SVC
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from bovw import kernels
from bovw.classify.batches import encoded_chunks, scores_in_chunks, with_mirror_images
from bovw.classify.calibrated import CalibratedClassifier
from bovw.classify.channel import Channel, choose_weights, mean_kernel
from bovw.classify.chunked import Chunked, require_spool_room, spooled
from bovw.classify.discriminant import kernel_bytes
from bovw.classify.expansion import (
    MAP_WIDTHS,
    feature_map,
    linear_weights,
    rho_rows,
    training_kernel,
)
from bovw.classify.kda import KDA
from bovw.classify.primal import require_primal_memory
from bovw.classify.scores import ScoreClassifier
from bovw.classify.stored import TrainingStores
from bovw.classify.targets import Targets, as_groups, as_targets
from bovw.encoder import Encoder, fit_encoders, transform_encoders
from bovw.io.inputs import as_items
from bovw.memory import require_memory
from bovw.stage import Stage, draw_seed, seeded_clone
from bovw.validation import check_flag

log = logging.getLogger(__name__)


class ImageClassifier(ScoreClassifier):
    """Encoders and a classifier: learns from images, or from descriptor sets, and labels new ones.

    Parameters
    ----------
    encoder : Encoder, Channel, or a list of them
        Each channel has its own vocabulary and kernel. Equal extractors extract once.
    classifier : KDA or a scikit-learn classifier, default KDA()
        KDA, and an SVC whose kernel is "linear" or "precomputed", get the weighted mean of the
        channels' kernels. Any other gets what `transform` gives. The probabilities of
        scikit-learn's classifiers are calibrated by cross-validation. Past the kernel matrix's
        limit (see KDA's `solver`), KDA learns from signatures on disk.
    flip : bool
        Also train on each image's left-right mirror image. The two stay together in validation.
    random_state : int, optional
        Seeds every stage that has no seed of its own.

    Attributes
    ----------
    classes_ : array
        The classes, or the labels of a multi-label problem.
    channels_ : list of Channel
        With the fitted encoders, and the weights in use.
    classifier_ : estimator
    """

    def __init__(
        self,
        encoder: Encoder | Channel | Sequence[Encoder | Channel],
        classifier: Any = None,
        flip: bool = False,
        random_state: Any = None,
    ) -> None:
        self.encoder = encoder
        self.classifier = classifier
        self.flip = flip
        self.random_state = random_state

    def check_params(self) -> None:
        check_flag("flip", self.flip)
        classifier = self._classifier()
        if not (isinstance(classifier, BaseEstimator) and is_classifier(classifier)):
            raise ValueError(f"classifier must be KDA or a classifier; got {classifier!r}")
        if isinstance(classifier, Stage):
            classifier.check_params()
        elif hasattr(classifier, "_parameter_constraints"):
            classifier._validate_params()
        channels = self._channels()
        if not channels:
            raise ValueError("encoder must be an Encoder or at least one Channel; got none")
        for channel in channels:
            channel.check_params()
            if self.flip and channel.encoder.extractor is None:
                raise ValueError("flip needs an extractor: descriptors cannot be mirrored")
            if not self._takes_kernel() and (
                channel.kernel != "linear" or channel.weight == "auto"
            ):
                raise ValueError(
                    f"{type(classifier).__name__} takes signatures, so channels need the linear "
                    "kernel and a given weight; use KDA or SVC(kernel='precomputed')"
                )

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        label_names: Sequence[str] | None = None,
        store: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Learn from paths, arrays or Pillow images.

        `y` has a label per image, or is a 0/1 matrix whose columns `label_names` may name. Images
        of one of the `groups` stay together in any validation.

        `store` is a folder in which to keep the signatures of files. If it holds a store made by an
        encoder of the same settings, its vocabulary and its up-to-date signatures are used again.
        """
        self.check_params()
        items = as_items(X)
        targets = as_targets(y, len(items), label_names)
        groups = as_groups(groups, len(items))
        rows, mirrored = with_mirror_images(items, self.flip)
        channels = self._channels()
        # One seed for all, so that channels with equal coders share a vocabulary.
        seed = draw_seed(self.random_state)
        for channel in channels:
            channel.encoder = seeded_clone(channel.encoder, seed)
        is_primal = self._plan(channels, len(rows), len(targets.classes), store is not None)

        stores = None
        if store is None:
            fit_encoders([channel.encoder for channel in channels], items)
        else:
            flipped = [items[row] for row in rows[len(items) :]]
            any_seed = self.random_state is None
            stores = TrainingStores(Path(store), channels, items, flipped, any_seed)
        encoders = [channel.encoder for channel in channels]
        targets, groups = targets.take(rows), groups[rows]
        if is_primal:
            classifier = clone(self._classifier()).set_params(kernel="linear")
            with _primal_features(channels, mirrored, stores) as features:
                classifier._fit_primal(features, targets, groups)
        else:
            signatures = stores.read() if stores else transform_encoders(encoders, mirrored)
            classifier = self._fit_classifier(channels, signatures, targets, groups, seed)
        self.channels_, self.classifier_ = channels, classifier
        self.n_features_out_ = sum(encoder.n_features_out_ for encoder in encoders)
        self.classes_, self.multilabel_ = targets.classes, targets.multilabel
        self.slope_ = classifier.slope_
        return self

    def transform(self, X: Any) -> Any:
        """The signatures of all channels side by side, each times the root of its weight.

        Their dot product is the weighted mean of the channels' linear kernels.
        """
        check_is_fitted(self, "classes_")
        encoders = [channel.encoder for channel in self.channels_]
        return _side_by_side(self.channels_, transform_encoders(encoders, as_items(X)))

    def _classifier(self) -> Any:
        if isinstance(self.classifier, SVC) and self.classifier.kernel == "linear":
            return clone(self.classifier).set_params(kernel="precomputed")  # ours is far faster
        return KDA() if self.classifier is None else self.classifier

    def _takes_kernel(self) -> bool:
        classifier = self._classifier()
        return isinstance(classifier, KDA) or get_tags(classifier).input_tags.pairwise

    def _channels(self) -> list[Channel]:
        """New channels, with the classifier's kernel and ρ wherever they name none."""
        kda = self.classifier if isinstance(self.classifier, KDA) else KDA()
        kernel = "linear" if kda.kernel == "precomputed" else kda.kernel
        parts: Any = self.encoder if isinstance(self.encoder, list | tuple) else [self.encoder]
        given = [part if isinstance(part, Channel) else Channel(part) for part in parts]
        return [
            Channel(
                channel.encoder,
                kernel if channel.kernel is None else channel.kernel,
                channel.weight,
                kda.rho if channel.rho is None else channel.rho,
            )
            for channel in given
        ]

    def _plan(self, channels: list[Channel], n_rows: int, n_classes: int, has_store: bool) -> bool:
        """Whether to solve in the primal. What cannot fit is refused before any file is read."""
        lengths = np.array([channel.encoder.signature_length() or 0 for channel in channels])
        is_dense = [channel.encoder.output == "dense" for channel in channels]
        signatures = 4 * n_rows * int(lengths[is_dense].sum())
        if not self._takes_kernel():
            # liblinear and libsvm work on a wider copy of their own, beside a fold's rows.
            signatures, kernel, what = 4 * signatures, 0, "signatures"
        else:
            extra_matrices = len(channels) + 1 if len(channels) > 1 else 0
            kernel, what = (
                kernel_bytes(n_rows) + 4 * extra_matrices * n_rows**2,
                "signatures and kernel",
            )
        classifier, in_use = self._classifier(), [str(channel.kernel) for channel in channels]
        if isinstance(classifier, KDA) and classifier._goes_primal(
            in_use, n_rows, signatures + kernel
        ):
            lengths *= [MAP_WIDTHS[name] for name in in_use]
            require_primal_memory(n_rows, int(lengths.sum()), n_classes)
            if not (has_store and in_use == ["linear"]):
                on_disk = 4 * n_rows * int(lengths[is_dense].sum())
                require_spool_room(on_disk, f"the signatures of {n_rows:,} images")
            return True
        remedy = "train on fewer images" + (" or without flip" if self.flip else "")
        if signatures > kernel:
            remedy = f"use fewer words or regions, give the encoder output='csr', or {remedy}"
        require_memory(signatures + kernel, f"the {what} of {n_rows:,} images", remedy)
        return False

    def _fit_classifier(
        self,
        channels: list[Channel],
        signatures: list[Any],
        targets: Targets,
        groups: np.ndarray,
        seed: int,
    ) -> Any:
        """The fitted classifier. `channels` get their weights, and what they need to predict."""
        classifier = self._classifier()
        is_kda, takes_kernel = isinstance(classifier, KDA), self._takes_kernel()
        matrices = []
        for channel, training in zip(channels, signatures, strict=True):
            if takes_kernel:
                matrix, channel.rho = training_kernel(training, str(channel.kernel), channel.rho)
                matrices.append(matrix)
        delta = classifier.delta if is_kda and classifier.delta != "auto" else None
        given = [channel.weight for channel in channels]
        weights = choose_weights(given, matrices, targets, groups, delta)
        for channel, weight in zip(channels, weights, strict=True):
            channel.weight = float(weight)

        data = (
            mean_kernel(matrices, weights) if takes_kernel else _side_by_side(channels, signatures)
        )
        matrices.clear()
        if is_kda:
            classifier = clone(classifier).set_params(kernel="precomputed")
        elif isinstance(classifier, ScoreClassifier):
            classifier = seeded_clone(classifier, seed)
        else:
            classifier = CalibratedClassifier(classifier, random_state=seed)
        if targets.multilabel:
            classifier.fit(data, targets.members, groups, targets.classes)
        else:
            classifier.fit(data, targets.classes[targets.members.argmax(axis=1)], groups)

        for channel, training in zip(channels, signatures, strict=True):
            if is_kda and channel.kernel == "linear":
                channel.coef_ = linear_weights(channel.weight * classifier.dual_coef_, training)
            elif takes_kernel:
                channel.signatures_ = training
        return classifier

    def _scores(self, X: Any) -> np.ndarray:
        stored = [c.signatures_.shape[0] for c in self.channels_ if hasattr(c, "signatures_")]
        row_bytes = 4 * (self.n_features_out_ + sum(stored))
        return scores_in_chunks(self._batch_scores, as_items(X), len(self.classes_), row_bytes)

    def _batch_scores(self, batch: list[Any], start: int) -> np.ndarray:
        encoders = [channel.encoder for channel in self.channels_]
        signatures = transform_encoders(encoders, batch, start=start)
        classifier = self.classifier_
        pairs = list(zip(self.channels_, signatures, strict=True))
        if getattr(classifier, "solver_", None) == "primal":
            return classifier._scores(_mapped(self.channels_, signatures))
        if isinstance(classifier, KDA):
            parts = (channel._kda_scores(rows, classifier.dual_coef_) for channel, rows in pairs)
            return sum(parts, classifier.intercept_)
        if hasattr(self.channels_[0], "signatures_"):
            return classifier._scores(sum(channel._kernel_rows(rows) for channel, rows in pairs))
        return classifier._scores(_side_by_side(self.channels_, signatures))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags


def _primal_features(
    channels: list[Channel], items: Sequence[Any], stores: TrainingStores | None
) -> AbstractContextManager[Chunked]:
    """What the primal solver learns from. `channels` get their weights and their ρ."""
    if len(channels) > 1 and any(channel.weight == "auto" for channel in channels):
        log.warning("automatic channel weights need the kernel matrix, so each counts as 1")
    weights = [1.0 if channel.weight == "auto" else float(channel.weight) for channel in channels]
    for channel, weight in zip(channels, weights, strict=True):
        channel.weight = weight / sum(weights)
        if channel.kernel == "chi2_rbf" and channel.rho is None:
            with warnings.catch_warnings(action="ignore"):  # they come when all are encoded
                sample = channel.encoder.transform([items[row] for row in rho_rows(len(items))])
            channel.rho = kernels.default_rho(kernels.chi2_distances(sample))
    if stores and [channel.kernel for channel in channels] == ["linear"]:
        return nullcontext(stores.first_channel())
    encoders = [channel.encoder for channel in channels]
    chunks = stores.chunks() if stores else encoded_chunks(encoders, items)
    return spooled(_mapped(channels, signatures) for signatures in chunks)


def _mapped(channels: list[Channel], signatures: list[Any]) -> Any:
    pairs = zip(channels, signatures, strict=True)
    return _side_by_side(channels, [feature_map(X, str(c.kernel), c.rho) for c, X in pairs])


def _side_by_side(channels: list[Channel], signatures: list[Any]) -> Any:
    if len(channels) == 1:
        return signatures[0]
    roots = np.sqrt(np.array([channel.weight for channel in channels], dtype=np.float32))
    scale = np.repeat(roots, [matrix.shape[1] for matrix in signatures])
    if any(map(sparse.issparse, signatures)):
        joined = sparse.hstack([sparse.csr_array(matrix) for matrix in signatures], format="csr")
        joined.data *= scale[joined.indices]
    else:
        joined = np.hstack(signatures)
        joined *= scale
    return joined
