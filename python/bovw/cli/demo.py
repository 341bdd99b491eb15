"""bovw demo"""

import csv
import shlex
from contextlib import chdir, nullcontext
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from typer import Option

from bovw.cli import options, run, terminal

# Classes, and the photographs of scikit-image that they are cut from. All come with the package.
PHOTOGRAPHS = {
    "brick": "brick",
    "coins": "coins",
    "grass": "grass",
    "gravel": "gravel",
    "print": "page",
    "tissue": "immunohistochemistry",
}
TILE = 96
# The folder, the share of each photograph's width that it is cut from, and its tiles a class.
PARTS = (("photos", (0.0, 0.6), 20), ("new", (0.6, 1.0), 8))

NEXT_STEPS = """
To do the same with your own images, put them in a folder per class, as in photos/cats/ and
photos/dogs/, and run:

    bovw train photos/ -o model.bovw
    bovw predict model.bovw new/

'bovw evaluate photos/' measures the accuracy, and 'bovw recipes' lists other pipelines."""


def command(
    keep: Annotated[
        Path | None, Option("--keep", metavar="DIR", help="Work in this new folder, and keep it.")
    ] = None,
    seed: options.Seed = options.DEFAULT_SEED,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
) -> None:
    """Train and predict on sample photographs, with no download."""
    try:
        from skimage import data
    except ImportError:
        raise ImportError(
            """the demo needs scikit-image; in bovw's folder, run: pip install ".[demo]\""""
        ) from None
    if keep and keep.exists() and any(keep.iterdir()):
        raise ValueError(f"{keep} is not empty; give --keep a new folder")
    shared = [*(["--threads", str(threads)] if threads else []), *(["--quiet"] if quiet else [])]

    with nullcontext(str(keep)) if keep else TemporaryDirectory() as folder:
        Path(folder).mkdir(parents=True, exist_ok=True)
        with chdir(folder):
            for name, source in PHOTOGRAPHS.items():
                _cut_tiles(getattr(data, source)(), name)
            print(
                f"Cut tiles from {len(PHOTOGRAPHS)} of scikit-image's photographs: photos/<class>/ "
                "from the left of each,\nand new/ from the right, which training never sees."
            )
            _show_and_run("train", "photos/", "-o", "model.bovw", "--seed", str(seed), *shared)
            _show_and_run("predict", "model.bovw", "new/", "-o", "labels.csv", *shared)
            rows = list(csv.reader(Path("labels.csv").read_text("utf-8").splitlines()))
    terminal.print_table(rows[1 :: PARTS[1][2]], header=rows[0])
    right = sum(Path(path).name.startswith(f"{label}-") for path, label, _ in rows[1:])
    print(f"...\n{right} of {len(rows) - 1} new tiles got the right label.\n{NEXT_STEPS}")


def _cut_tiles(photograph: Any, name: str) -> None:
    from PIL import Image

    height, width = photograph.shape[:2]
    for part, (left, right), count in PARTS:
        folder = Path(part, name) if part == "photos" else Path(part)
        folder.mkdir(parents=True, exist_ok=True)
        columns = _spread(round(left * width), round(right * width) - TILE, count // 4)
        for index, (x, y) in enumerate(product(columns, _spread(0, height - TILE, 4))):
            tile = Image.fromarray(photograph[y : y + TILE, x : x + TILE])
            tile.save(folder / f"{name}-{index:02}.png")


def _spread(first: int, last: int, count: int) -> list[int]:
    return [first + (last - first) * index // (count - 1) for index in range(count)]


def _show_and_run(*arguments: str) -> None:
    print(f"\n$ bovw {shlex.join(arguments)}", flush=True)
    if status := run(arguments):
        raise SystemExit(status)  # its message has been shown
