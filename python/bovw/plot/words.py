"""What a vocabulary's words stand for, and how much each is used."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.sparse import csr_matrix
from scipy.stats import entropy

from bovw.encoder import Encoder
from bovw.explanation.residuals import coders_input
from bovw.extract.dense import DenseExtractor
from bovw.extract.features import Features
from bovw.io.images import as_image
from bovw.io.inputs import as_items, is_descriptor_file
from bovw.pipeline.geometric import GeometricPoolingClassifier
from bovw.pipeline.image import ImageClassifier
from bovw.plot.panels import panels
from bovw.validation import check_integer

MOST_PATCHES = 256
# A vocabulary has collapsed if its use is as uneven as that of this share of its words alone.
COLLAPSED_SHARE = 0.2
# Where an extractor does not say how large its patches are: their side, over the image's longer.
UNKNOWN_PATCH = 1 / 8


def word_patches(model: Any, images: Any, word: int, n_patches: int = 24) -> Figure:
    """The patches nearest to a word among those that activate it, at most one from each image.

    Each is stretched to full contrast. `model` is a fitted `Encoder`, or a classifier that has one.
    """
    encoder, items = _encoder_of(model), as_items(images)
    check_integer("word", word, 0, len(encoder.coder_.words_) - 1)
    check_integer("n_patches", n_patches, 1, MOST_PATCHES)
    if encoder.extractor is None or any(
        isinstance(item, Features) or is_descriptor_file(item) for item in items
    ):
        raise ValueError("patches are cut from images, and descriptor sets have no pixels")
    found = []
    for index, rows, features, codes in _coded(encoder, items):
        active = codes[:, word].nonzero()[0]
        if len(active):
            if features.positions is None:
                raise ValueError("patches cannot be cut: the extractor gives no positions")
            offsets = features.descriptors[active] - encoder.coder_.words_[word]
            distances = np.linalg.norm(offsets, axis=1)
            best = active[distances.argmin()]
            found.append((distances.min(), index, rows[best], tuple(features.positions[best])))
    if not found:
        raise ValueError(f"no patch of these images activates word {word}")

    nearest = sorted(found)[:n_patches]
    figure, cells = panels(len(nearest), 8, 1.0, least_width=4)
    figure.set_figheight(0.5 + -(-len(nearest) // 8))
    for axes, (_, index, row, position) in zip(cells, nearest, strict=True):
        patch = _cut(encoder.extractor, items[index], row, position)
        axes.imshow((patch - patch.min()) / (np.ptp(patch) or 1), "gray", vmin=0, vmax=1)
    figure.suptitle(f"Word {word}, in {len(found):,} of {len(items):,} images")
    return figure


def word_usage(model: Any, images: Any) -> Figure:
    """Each word's share of all the codes of `images`, the most used first.

    It warns if the vocabulary has collapsed: if the effective number of words, the exponential of
    the shares' entropy, is under a fifth of the words (or of the descriptors, if they are fewer).
    """
    encoder = _encoder_of(model)
    n_words, n_descriptors = len(encoder.coder_.words_), 0
    usage = np.zeros(n_words)
    for _, rows, _, codes in _coded(encoder, as_items(images)):
        usage += np.bincount(codes.indices, abs(codes.data), n_words)
        n_descriptors += len(rows)
    if not usage.any():
        raise ValueError("no patch of these images activates any word")
    shares = 100 * np.sort(usage)[::-1] / usage.sum()
    effective = np.exp(entropy(shares))

    figure = Figure((7, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.stairs(shares, np.arange(n_words + 1) + 0.5, fill=True)
    axes.axhline(100 / n_words, color="black", linestyle="--", linewidth=1, label="even use")
    axes.set(xlabel="Words, the most used first", ylabel="Share of all codes (%)")
    axes.margins(x=0.01)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper right", frameon=False)
    summary = f"{effective:,.0f} effective words of {n_words:,}; {(usage == 0).sum():,} unused"
    if effective < COLLAPSED_SHARE * min(n_words, n_descriptors):
        axes.set_title(f"Collapsed vocabulary: {summary}", color="firebrick")
        warnings.warn(
            f"the vocabulary has collapsed on these images: {summary}; learn it from images like "
            "them, and check that descriptors have the same scale",
            stacklevel=2,
        )
    else:
        axes.set_title(summary)
    return figure


def _encoder_of(model: Any) -> Encoder:
    if isinstance(model, ImageClassifier) and hasattr(model, "channels_"):
        if len(model.channels_) > 1:
            raise ValueError("the model has several channels; give model.channels_[i].encoder")
        return model.channels_[0].encoder
    if isinstance(model, GeometricPoolingClassifier) and hasattr(model, "encoder_"):
        return model.encoder_
    if isinstance(model, Encoder) and hasattr(model, "coder_"):
        return model
    raise ValueError("model must be a fitted Encoder or image classifier")


def _coded(
    encoder: Encoder, items: Sequence[Any]
) -> Iterator[tuple[int, np.ndarray, Features, csr_matrix]]:
    """An input's index; the rows that are not flat; those as the coder sees them; their codes."""
    for index, item in enumerate(items):
        rows, features = coders_input(encoder, item, index)
        if len(rows):
            yield index, rows, features, csr_matrix(encoder.coder_.transform(features))


def _cut(extractor: Any, item: Any, row: int, position: tuple[float, ...]) -> np.ndarray:
    """The pixels of an image's descriptor number `row`."""
    if isinstance(extractor, DenseExtractor):
        pixels, (bins, steps) = extractor.pixels(item), extractor.scales()
        counts = [
            np.prod([len(range(span - 1, length, step)) for length in pixels.shape[:2]])
            for span, step in zip(map(extractor.patch_span, bins), steps, strict=True)
        ]
        half = 2 * bins[np.searchsorted(np.cumsum(counts), row, side="right")]
    else:
        pixels = as_image(item)
        half = int(np.ceil(UNKNOWN_PATCH * max(pixels.shape[:2]) / 2))
    x, y = np.floor(np.multiply(position, pixels.shape[1::-1]) + 0.25).astype(int)
    around = np.arange(-half, half)
    return pixels.take(y + around, axis=0, mode="clip").take(x + around, axis=1, mode="clip")
