"""The whole model, from images to labels."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.svm import SVC
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from bovw.classify.batches import scores_in_chunks, with_mirror_images
from bovw.classify.calibrated import CalibratedClassifier
from bovw.classify.channel import Channel, choose_weights, mean_kernel
from bovw.classify.discriminant import kernel_bytes
from bovw.classify.expansion import linear_weights, training_kernel
from bovw.classify.kda import KDA
from bovw.classify.scores import ScoreClassifier
from bovw.classify.targets import Targets, as_groups, as_targets
from bovw.encoder import Encoder, fit_encoders, transform_encoders
from bovw.io.inputs import as_items
from bovw.memory import require_memory
from bovw.stage import Stage, draw_seed, seeded_clone
from bovw.validation import check_flag


class ImageClassifier(ScoreClassifier):
    """Encoders and a classifier: learns from images, or from descriptor sets, and labels new ones.

    Parameters
    ----------
    encoder : Encoder, Channel, or a list of them
        Each channel has its own vocabulary and kernel. Equal extractors extract once.
    classifier : KDA or a scikit-learn classifier, default KDA()
        KDA, and an SVC whose kernel is "linear" or "precomputed", get the weighted mean of the
        channels' kernels. Any other gets what `transform` gives. The probabilities of
        scikit-learn's classifiers are calibrated by cross-validation.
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
        self, X: Any, y: Any, groups: Any = None, label_names: Sequence[str] | None = None
    ) -> Self:
        """Learn from paths, arrays or Pillow images.

        `y` has a label per image, or is a 0/1 matrix whose columns `label_names` may name. Images
        of one of the `groups` stay together in any validation.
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
        self._require_memory(channels, len(rows))

        encoders = [channel.encoder for channel in channels]
        fit_encoders(encoders, items)
        signatures = transform_encoders(encoders, mirrored)
        classifier = self._fit_classifier(
            channels, signatures, targets.take(rows), groups[rows], seed
        )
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

    def _require_memory(self, channels: list[Channel], n_rows: int) -> None:
        dense = [channel.encoder for channel in channels if channel.encoder.output == "dense"]
        length = sum(encoder.signature_length() or 0 for encoder in dense)
        signatures = 4 * n_rows * length
        if not self._takes_kernel():
            # liblinear and libsvm work on a wider copy of their own, beside a fold's rows.
            signatures, kernel, what = 4 * signatures, 0, "signatures"
        else:
            extra_matrices = len(channels) + 1 if len(channels) > 1 else 0
            kernel, what = (
                kernel_bytes(n_rows) + 4 * extra_matrices * n_rows**2,
                "signatures and kernel",
            )
        remedy = "train on fewer images" + (" or without flip" if self.flip else "")
        if signatures > kernel:
            remedy = f"use fewer words or regions, give the encoder output='csr', or {remedy}"
        require_memory(signatures + kernel, f"the {what} of {n_rows:,} images", remedy)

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
