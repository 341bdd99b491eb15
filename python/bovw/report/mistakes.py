"""The test images that a model got most wrong."""

from base64 import b64encode
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from bovw.evaluation import Evaluation
from bovw.io.images import as_image
from bovw.io.inputs import is_descriptor_file

THUMBNAIL_SIDE = 240


@dataclass(frozen=True)
class Mistake:
    name: str
    truth: list[str]
    predicted: list[str]
    #: A JPEG in base 64.
    thumbnail: str | None


def worst_mistakes(result: Evaluation, count: int) -> list[Mistake]:
    """By how far a wrong class led the true one, or a label lay on the wrong side of zero.

    An image that was tested in several splits comes once.
    """
    rows = np.concatenate([split.test for split in result.splits])
    truth = np.vstack([split.truth for split in result.splits])
    scores = np.vstack([split.scores for split in result.splits])
    if result.multilabel:
        given, gaps = scores > 0, np.where(truth, -scores, scores).max(axis=1)
    else:
        given = np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
        gaps = scores[given] - scores[truth]
    wrong = np.flatnonzero((given != truth).any(axis=1))
    worst: dict[int, int] = {}
    for index in wrong[np.argsort(-gaps[wrong], kind="stable")]:
        worst.setdefault(rows[index], index)

    names, paths = result.classes.astype(str), result.paths
    return [
        Mistake(
            _short_name(paths[row]) if paths else f"input {row}",
            names[truth[index]].tolist(),
            names[given[index]].tolist(),
            _thumbnail(paths[row]) if paths else None,
        )
        for row, index in list(worst.items())[:count]
    ]


def _short_name(path: str) -> str:
    """The file and its folder. A page is passed around, so it leaves out the folders above."""
    return Path(Path(path).parent.name, Path(path).name).as_posix()


def _thumbnail(path: str) -> str | None:
    if is_descriptor_file(path):
        return None
    pixels, file = as_image(path, max_side=THUMBNAIL_SIDE), BytesIO()
    Image.fromarray(np.rint(255 * pixels).astype(np.uint8)).save(file, "JPEG", quality=80)
    return b64encode(file.getvalue()).decode()
