"""The whole model, from images to labels."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from bovw.classify.kda import KDA
from bovw.classify.targets import as_groups, as_targets
from bovw.encoder import Encoder, fit_encoders, transform_encoders
from bovw.io.inputs import as_items
from bovw.pipeline.base import WholeModel
from bovw.pipeline.batches import scores_in_chunks, with_mirror_images
from bovw.pipeline.channel import Channel, given_weights, mapped_side_by_side, side_by_side
from bovw.pipeline.stored import TrainingStores
from bovw.pipeline.training import plan_training, takes_kernel, train_in_memory, train_in_primal
from bovw.stage import Stage, draw_seed


class ImageClassifier(WholeModel):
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
        classifier = self.chosen_classifier()
        if not (isinstance(classifier, BaseEstimator) and is_classifier(classifier)):
            raise ValueError(f"classifier must be KDA or a classifier; got {classifier!r}")
        if isinstance(classifier, Stage):
            classifier.check_params()
        elif hasattr(classifier, "_parameter_constraints"):
            classifier._validate_params()
        super().check_params()
        for channel in self.chosen_channels():
            if not takes_kernel(classifier) and channel.kernel != "linear":
                raise ValueError(
                    f"{type(classifier).__name__} takes signatures, so channels need the linear "
                    "kernel; use KDA or SVC(kernel='precomputed')"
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
        seed = draw_seed(self.random_state)
        channels, classifier = self.seeded_channels(seed), self.chosen_classifier()
        is_primal = plan_training(
            classifier, channels, len(rows), len(targets.classes), self.flip, store is not None
        )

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
            classifier = train_in_primal(classifier, channels, mirrored, stores, targets, groups)
        else:
            signatures = stores.read() if stores else transform_encoders(encoders, mirrored)
            classifier = train_in_memory(classifier, channels, signatures, targets, groups, seed)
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
        signatures = transform_encoders(encoders, as_items(X))
        return side_by_side(signatures, given_weights(self.channels_))

    def chosen_classifier(self) -> Any:
        if isinstance(self.classifier, SVC) and self.classifier.kernel == "linear":
            return clone(self.classifier).set_params(kernel="precomputed")  # ours is far faster
        return KDA() if self.classifier is None else self.classifier

    def chosen_channels(self) -> list[Channel]:
        """With the classifier's kernel and ρ wherever they name none."""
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

    def column_scores(self, X: Any) -> np.ndarray:
        stored = [c.signatures_.shape[0] for c in self.channels_ if hasattr(c, "signatures_")]
        row_bytes = 4 * (self.n_features_out_ + sum(stored))
        return scores_in_chunks(self._batch_scores, as_items(X), len(self.classes_), row_bytes)

    def _batch_scores(self, batch: list[Any], start: int) -> np.ndarray:
        encoders = [channel.encoder for channel in self.channels_]
        signatures = transform_encoders(encoders, batch, start=start)
        classifier = self.classifier_
        pairs = list(zip(self.channels_, signatures, strict=True))
        if getattr(classifier, "solver_", None) == "primal":
            return classifier.column_scores(mapped_side_by_side(self.channels_, signatures))
        if isinstance(classifier, KDA):
            parts = (channel.kda_scores(rows, classifier.dual_coef_) for channel, rows in pairs)
            return sum(parts, classifier.intercept_)
        if hasattr(self.channels_[0], "signatures_"):
            return classifier.column_scores(
                sum(channel.kernel_rows(rows) for channel, rows in pairs)
            )
        return classifier.column_scores(side_by_side(signatures, given_weights(self.channels_)))
