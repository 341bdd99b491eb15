"""Weng et al.'s whole model: where to pool is learned together with the classifier."""

import logging
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from bovw.classify.alternation import require_room
from bovw.classify.targets import as_groups, as_targets
from bovw.classify.tensor_machine import SupportTensorMachine
from bovw.encoder import Encoder
from bovw.extract.dense import DenseExtractor
from bovw.io.inputs import as_items, name_of
from bovw.pipeline.base import WholeModel
from bovw.pipeline.batches import scores_in_chunks, with_mirror_images
from bovw.pipeline.channel import Channel
from bovw.pooling.geometric import GeometricMatrices
from bovw.pooling.layouts import (
    RandomPartitions,
    ReceptiveFields,
    paint,
    pixel_centres,
)
from bovw.pooling.poolings import Avg, Max
from bovw.stage import draw_seed
from bovw.validation import check_integer

GRID_SIZE = (256, 256)
MAX_MAP_SIDE = 1024

log = logging.getLogger(__name__)


class GeometricPoolingClassifier(WholeModel):
    """Learns, for each class, weights v on places in the image and weights u on words.

    An image's codes make a matrix X, which is scored by uᵀX v + b. The encoder's layout chooses the
    form, by the sections of Weng et al.:

    ====================  =====  ===========================  ================================
    layout                       v weighs                     u weighs
    ====================  =====  ===========================  ================================
    None                  2.2    each descriptor of the grid  each word
    `SpatialPyramid`      2.3    each descriptor of the grid  each word in each cell
    `ReceptiveFields`     2.4    each max-pooled field        each word
    `RandomPartitions`    2.5    each max-pooled partition    each word in each of its cells
    ====================  =====  ===========================  ================================

    The first two need one grid for all images. If a dense extractor has no `size`, they resize
    images to 256 x 256 pixels; with other features, the positions must already be the same.

    Parameters
    ----------
    encoder : Encoder
        With a sparse coder, and no pooling: the form fixes that. Under its `normalize`, each X is
        scaled so that equal weights v pool it to a signature of unit length.
    classifier : SupportTensorMachine, default SupportTensorMachine(C=10)
    flip : bool
        Also train on each image's left-right mirror image.
    random_state : int, optional
        Seeds every stage that has no seed of its own.

    Attributes
    ----------
    classes_ : array
    encoder_, classifier_ : fitted estimators
        ``classifier_.objectives_`` has the history of eq. 8.
    word_weights_ : (classes, cells, words) array
        u. There is one cell without a pyramid or partitions.
    pooling_weights_ : (classes, descriptors, fields or partitions) array
        v. `weight_maps` draws it.
    regions_ : (cells, 6) or (fields or partitions, cells, 6) array
        The layout's boxes.
    positions_ : (descriptors, 2) array or None
        The grid, in the first two forms.
    """

    def __init__(
        self,
        encoder: Encoder,
        classifier: SupportTensorMachine | None = None,
        flip: bool = False,
        random_state: Any = None,
    ) -> None:
        self.encoder = encoder
        self.classifier = classifier
        self.flip = flip
        self.random_state = random_state

    def check_params(self) -> None:
        if not isinstance(self.encoder, Encoder):
            raise ValueError(f"encoder must be an Encoder; got {type(self.encoder).__name__}")
        if not isinstance(self.classifier, SupportTensorMachine | None):
            name = type(self.classifier).__name__
            raise ValueError(f"classifier must be a SupportTensorMachine; got {name}")
        self.chosen_classifier().check_params()
        super().check_params()
        coder = self.encoder.chosen_coder
        if coder.is_dense or coder.signed_signatures:
            raise ValueError(
                "geometric pooling needs a sparse coder, such as SparseCoding or LcSA; "
                f"got {type(coder).__name__}"
            )
        pooling, own = self.encoder.pooling, Avg() if self._needs_grid() else Max()
        if not (
            pooling is None
            or (type(pooling), pooling.get_params()) == (type(own), own.get_params())
        ):
            raise ValueError(
                f"with this layout, geometric pooling weighs {own!r} pooling, not {pooling!r}; "
                "leave the pooling out"
            )

    def fit(
        self, X: Any, y: Any, groups: Any = None, label_names: Sequence[str] | None = None
    ) -> Self:
        """Learn from paths, arrays or Pillow images; the arguments are as in `ImageClassifier`."""
        self.check_params()
        items = as_items(X)
        targets, groups = as_targets(y, len(items), label_names), as_groups(groups, len(items))
        rows, mirrored = with_mirror_images(items, self.flip)
        encoder = self.seeded_channels(draw_seed(self.random_state))[0].encoder
        if self._resizes():
            log.info("Images are resized to %d x %d pixels, so that all have one grid", *GRID_SIZE)
        require_room((len(rows), 1, 1), len(targets.classes))

        regions = regions_of(encoder.fit(items))
        coded = encoder.codes(mirrored)
        positions = self.shared_grid(coded, mirrored)
        matrices = GeometricMatrices(coded, regions, encoder.normalize)
        del coded
        classifier = clone(self.chosen_classifier())
        classifier.fit_matrices(matrices, targets.take(rows), groups[rows])
        self.encoder_, self.classifier_ = encoder, classifier
        self.regions_, self.positions_ = regions, positions
        self.classes_, self.multilabel_ = targets.classes, targets.multilabel
        self.slope_ = classifier.slope_
        return self

    @property
    def word_weights_(self) -> np.ndarray:
        check_is_fitted(self, "classes_")
        u = self.classifier_.u_
        return u.reshape(len(u), -1, self.regions_.shape[-2]).swapaxes(1, 2)

    @property
    def pooling_weights_(self) -> np.ndarray:
        check_is_fitted(self, "classes_")
        return self.classifier_.v_

    def weight_maps(self, side: int = 64) -> np.ndarray:
        """How much each part of an image counts for each class, as (classes, side, side) pictures.

        A point's weight is v times the length of a cell's u, summed over the cells that hold the
        point. On a grid, v is that of the nearest descriptor.
        """
        check_integer("side", side, 1, MAX_MAP_SIDE)
        v, lengths = self.pooling_weights_, np.linalg.norm(self.word_weights_, axis=2)
        if self.regions_.ndim == 3:
            weights = (v[:, :, None] * lengths[:, None]).reshape(len(v), -1)
            return np.array([paint(self.regions_, of_class, side) for of_class in weights])
        if self.positions_ is None:
            raise ValueError("there is no map to draw: the descriptors had no positions")
        centres = pixel_centres(side)
        nearest = KDTree(self.positions_).query(np.dstack(np.meshgrid(centres, centres)))[1]
        return (
            np.array([paint(self.regions_, of_class, side) for of_class in lengths]) * v[:, nearest]
        )

    def chosen_classifier(self) -> SupportTensorMachine:
        return SupportTensorMachine(C=10.0) if self.classifier is None else self.classifier

    def chosen_channels(self) -> list[Channel]:
        """One, with one image size if the form needs that."""
        if self._resizes():
            return [Channel(clone(self.encoder).set_params(extractor__size=GRID_SIZE))]
        return [Channel(self.encoder)]

    def _needs_grid(self) -> bool:
        return not isinstance(self.encoder.layout, ReceptiveFields | RandomPartitions)

    def _resizes(self) -> bool:
        extractor = self.encoder.extractor
        return (
            self._needs_grid() and isinstance(extractor, DenseExtractor) and extractor.size is None
        )

    def shared_grid(self, coded: list[Any], items: Sequence[Any]) -> np.ndarray | None:
        """The positions that all training images must have, if the form has any."""
        if not self._needs_grid():
            return None
        _check_grid(coded, items, 0, coded[0].codes.shape[0], coded[0].positions)
        return coded[0].positions

    def column_scores(self, X: Any) -> np.ndarray:
        def score(batch: list[Any], start: int) -> np.ndarray:
            coded = self.encoder_.codes(batch, start)
            if self.regions_.ndim == 2:
                _check_grid(coded, batch, start, self.pooling_weights_.shape[1], self.positions_)
            matrices = GeometricMatrices(coded, self.regions_, self.encoder_.normalize)
            return self.classifier_.score_matrices(matrices)

        # A megabyte is room for the codes of a large image.
        row_bytes = self.pooling_weights_.nbytes + (1 << 20)
        return scores_in_chunks(score, as_items(X), len(self.classes_), row_bytes)


def regions_of(encoder: Encoder) -> np.ndarray:
    """A fitted encoder's boxes, in the shape that tells `GeometricMatrices` the form."""
    if isinstance(encoder.layout_, RandomPartitions):
        return encoder.regions.reshape(encoder.layout_.n_partitions, -1, 6)
    if isinstance(encoder.layout_, ReceptiveFields):
        return encoder.regions[:, None]
    return encoder.regions


def _check_grid(
    coded: list[Any], items: Sequence[Any], start: int, size: int, positions: Any
) -> None:
    for index, features in enumerate(coded):
        count, found = features.codes.shape[0], features.positions
        if count != size:
            cause = f"has {count:,} descriptors and the grid has {size:,}"
        elif positions is not None and (
            found is None or not np.allclose(found, positions, atol=1e-5)
        ):
            cause = "has its descriptors at other positions"
        elif count == 0:
            cause = "has no descriptors"
        else:
            continue
        raise ValueError(
            f"this form of geometric pooling needs one grid for all images, but "
            f"{name_of(items[index], start + index)} {cause}; give all images one size, or use "
            "ReceptiveFields or RandomPartitions"
        )
