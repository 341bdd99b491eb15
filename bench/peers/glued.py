"""The paper's Caltech101 pipeline as people glue it together: Pillow, VLFeat, SPAMS and NumPy."""

from pathlib import Path

import numpy as np
from PIL import Image

from bench.corpus import PAPER_SIFT
from bench.peers import vlfeat
from bench.peers.lasso import spams_codes

LEVELS = (1, 2, 3, 4)


def signatures(paths: list[Path], words: np.ndarray, alpha: float) -> np.ndarray:
    """Max-pooled pyramids. One call of SPAMS codes all the images, to spread its set-up."""
    descriptors, positions = zip(*map(_features, paths), strict=True)
    codes = spams_codes(np.concatenate(descriptors), words, alpha).tocsr()
    pooled = np.zeros((len(paths), sum(n * n for n in LEVELS), len(words)), np.float32)
    first_row = 0
    for regions, places in zip(pooled, positions, strict=True):
        entries = codes[first_row : first_row + len(places)].tocoo()
        first_row += len(places)
        first_region = 0
        for n in LEVELS:
            cells = first_region + (places * n).astype(int) @ [1, n]
            np.maximum.at(regions, (cells[entries.row], entries.col), entries.data)
            first_region += n * n
    flat = pooled.reshape(len(paths), -1)
    return flat / np.linalg.norm(flat, axis=1, keepdims=True)


def _features(path: Path) -> tuple[np.ndarray, np.ndarray]:
    image = Image.open(path).convert("L")
    image.thumbnail((PAPER_SIFT["max_side"],) * 2)
    scales = PAPER_SIFT["bin_sizes"], PAPER_SIFT["steps"]
    descriptors, contrasts = vlfeat.dense_sift([np.asarray(image, np.float32) / 255], *scales)
    centres = [
        np.meshgrid(
            *((np.arange(0, n - 3 * size, step) + 1.5 * size + 0.5) / n for n in image.size)
        )
        for size, step in zip(*scales, strict=True)
    ]
    positions = np.concatenate([np.stack(grid, axis=-1).reshape(-1, 2) for grid in centres])
    kept = contrasts >= 1e-4
    return descriptors[kept], positions[kept]
