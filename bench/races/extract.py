"""Dense SIFT against VLFeat's fast mode, from decoded pixels to an array of descriptors."""

from collections import deque
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import clone

import bovw
from bench.corpus import PAPER_SIFT, Corpus
from bench.peers import vlfeat
from bench.race import Race, race
from bovw.io.images import as_image
from bovw.reference.extract import opponent_channels

LEAST_COSINE = 0.999
PHOW_THRESHOLD = 0.005
ONE_SCALE = {"bin_sizes": (8,), "steps": (4,)}


def median_cosine(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Over the patches that are not flat."""
    ours, theirs = (rows[ours.any(axis=1)] for rows in (ours, theirs))
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    return float(np.median(np.einsum("nd,nd->n", ours, theirs) / lengths))


def check_contrast(sift: bovw.DenseSIFT, image: np.ndarray) -> None:
    """At PHOW's threshold, both must call the same patches flat."""
    contrasts = vlfeat.dense_sift([image], sift.bin_sizes, sift.steps)[1] / PHOW_THRESHOLD
    strict = clone(sift).set_params(contrast_threshold=PHOW_THRESHOLD)
    differ = strict.extract(image).descriptors.any(axis=1) != (contrasts >= 1)
    if (abs(contrasts[differ] - 1) > 0.01).any():
        raise AssertionError("the scale of contrast is not VLFeat's")


@race("dense SIFT, grey", **PAPER_SIFT)
@race("dense SIFT, opponent 192-D", color="opponent", **PAPER_SIFT)
@race("dense SIFT, opponent 384-D", color="opponent384", **PAPER_SIFT)
@race("breadth dense SIFT, bins 2 to 12 at step 4", bin_sizes=(2, 4, 6, 8, 12), steps=(4,) * 5)
@race("breadth dense SIFT, 16 px patches at step 6", bin_sizes=(4,), steps=(6,), size=(256, 256))
@race("breadth dense SIFT, bin 20 at step 3", bin_sizes=(20,), steps=(3,))
@race("breadth dense SIFT, 64 px", n_images=200, size=(64, 64), **ONE_SCALE)
@race("breadth dense SIFT, 12 megapixels", n_images=1, size=(4000, 3000), **ONE_SCALE)
def dense_sift(corpus: Corpus, n_images: int = 16, **parameters: Any) -> Race:
    sift = bovw.DenseSIFT(**parameters)
    grey = sift.color == "grey"
    decoded = (
        as_image(path, max_side=sift.max_side, size=sift.size, grey=grey)
        for path in corpus.paths(4 * n_images)
    )
    images = list(islice((image for image in decoded if grey or image.ndim == 3), n_images))
    # The peer is given its channels ready made.
    channels = [
        [image] if grey else [channel.astype(np.float32) for channel in opponent_channels(image)]
        for image in images
    ]

    def peer(planes: list[np.ndarray]) -> np.ndarray:
        return vlfeat.dense_sift(planes, sift.bin_sizes, sift.steps, sift.dim)[0]

    # VLFeat's nearest thing to our 2 x 2 colour bins has another shape, so it is only timed.
    compared = slice(128 if sift.color == "opponent" else None)
    ours = np.concatenate([sift.extract(image).descriptors[:, compared] for image in images])
    cosine = median_cosine(ours, np.concatenate([peer(planes)[:, compared] for planes in channels]))
    if not cosine >= LEAST_COSINE:
        raise AssertionError(f"the median cosine with VLFeat is {cosine}, under {LEAST_COSINE}")
    is_papers = PAPER_SIFT.items() <= parameters.items()
    if is_papers and grey:
        for image in images:
            check_contrast(sift, image)
    return Race(
        ours=lambda: deque(map(sift.extract, images), maxlen=0),
        peers={"VLFeat": lambda: deque(map(peer, channels), maxlen=0)},
        units=len(images),
        unit="image",
        target=10 if is_papers else 1,
        goal=15 if is_papers else None,
        note=f"{len(ours) // len(images):,} descriptors an image; median cosine {cosine:.6f}"
        + (" on intensity" if sift.color == "opponent" else ""),
    )
