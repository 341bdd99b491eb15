"""A class's score as a bias and a part for each descriptor."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter
from sklearn.utils.validation import check_is_fitted

from bovw.coding.residual import ResidualCoder
from bovw.encoder.estimator import CodedFeatures, Encoder
from bovw.explanation.credit import share_out
from bovw.explanation.linear import linear_form
from bovw.explanation.residuals import share_out_residuals
from bovw.pipeline.geometric import GeometricPoolingClassifier
from bovw.pipeline.image import ImageClassifier
from bovw.pooling.geometric import GeometricMatrices
from bovw.pooling.poolings import Max
from bovw.validation import suggest

# The deviation of the blur in a map, over the root of its area.
BLUR = 0.025

Parts = list[tuple[np.ndarray, CodedFeatures]]


@dataclass(frozen=True, eq=False)
class Explanation:
    """The result of `explain`.

    Attributes
    ----------
    label, probability
        The class, and the model's probability for it.
    parts : (n,) array
        What each descriptor added to the class's score, channel after channel.
    positions : (n, 2) array or None
        Each descriptor's (x, y) in [0, 1].
    bias : float
        The score of an image with no descriptors.
    """

    label: Any
    probability: float
    parts: np.ndarray
    positions: np.ndarray | None
    bias: float

    @property
    def score(self) -> float:
        """As in `decision_function`, which for two classes is the second's less the first's."""
        return self.bias + float(self.parts.sum())

    def heat_map(self, height: int, width: int) -> np.ndarray:
        """The parts at their positions, blurred. The pixels add up to the parts."""
        if self.positions is None:
            raise ValueError("there is no map to draw: the descriptors have no positions")
        x, y = self.positions.T
        sums = np.histogram2d(y, x, (height, width), [(0, 1), (0, 1)], weights=self.parts)[0]
        return gaussian_filter(sums, BLUR * np.sqrt(height * width), mode="reflect")


def explain(model: Any, image: Any, label: Any = None) -> Explanation:
    """Split a linear model's score for one image, or descriptor set, among its descriptors.

    `label` is a class of the model, by default the most likely. A model whose score is not linear
    in its signatures is refused.
    """
    if not isinstance(model, ImageClassifier | GeometricPoolingClassifier):
        raise ValueError(f"only an image classifier can be explained; got {type(model).__name__}")
    check_is_fitted(model, "classes_")
    probabilities = model.predict_proba([image])[0]
    column = int(probabilities.argmax()) if label is None else class_column(model, label)
    split = _split_channels if isinstance(model, ImageClassifier) else _split_geometric
    found, bias = split(model, image, column)
    places: list[Any] = [coded.positions for parts, coded in found if len(parts)]
    has_positions = all(positions is not None for positions in places)
    return Explanation(
        model.classes_[column],
        float(probabilities[column]),
        np.concatenate([parts for parts, _ in found]),
        np.vstack([np.empty((0, 2)), *places]) if has_positions else None,
        bias,
    )


def class_column(model: Any, label: Any) -> int:
    names = [str(name) for name in model.classes_]
    if str(label) not in names:
        hint = suggest(str(label), names) or f"; its first classes are {', '.join(names[:5])}"
        raise ValueError(f"the model has no class {str(label)!r}{hint}")
    return names.index(str(label))


def _split_channels(model: ImageClassifier, image: Any, column: int) -> tuple[Parts, float]:
    weights, bias = linear_form(model, column)
    pairs = zip(model.channels_, weights, strict=True)
    with warnings.catch_warnings():  # predicting has warned, if every channel is blank
        warnings.filterwarnings("ignore", "no descriptors")
        return [_split_signature(channel.encoder, image, part) for channel, part in pairs], bias


def _split_signature(
    encoder: Encoder, image: Any, weights: np.ndarray
) -> tuple[np.ndarray, CodedFeatures]:
    signature, coded = encoder.transform([image]), encoder.codes([image])[0]
    earned = (signature.toarray() if sparse.issparse(signature) else signature)[0] * weights
    coder, pooling, regions = encoder.coder_, encoder.pooling_, encoder.regions
    if isinstance(coder, ResidualCoder):
        earned = earned.reshape(len(regions), coder.n_moments, *coder.words_.shape)
        return share_out_residuals(earned, coded, regions, encoder, image), coded
    earned = earned.reshape(pooling.n_blocks, len(regions), -1)
    return share_out(earned, coded, regions, pooling), coded


def _split_geometric(
    model: GeometricPoolingClassifier, image: Any, column: int
) -> tuple[Parts, float]:
    coded, machine, regions = model.encoder_.codes([image])[0], model.classifier_, model.regions_
    matrices = GeometricMatrices([coded], regions, model.encoder_.normalize)
    u, v = machine.u_[column], machine.v_[column]
    if regions.ndim == 2:  # on a grid, each column is a descriptor
        parts = matrices.score(u[None])[0, 0].astype(float) * v
    else:
        columns = matrices.pool(np.diag(v))[:, 0] * u
        earned = columns.reshape(len(v), -1, regions.shape[1]).swapaxes(1, 2)
        boxes = regions.reshape(-1, 6)
        parts = share_out(earned.reshape(1, len(boxes), -1), coded, boxes, Max())
    return [(parts, coded)], float(machine.intercept_[column])
