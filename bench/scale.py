"""Print bovw's memory and cost at scale: ``python -m bench.scale FOLDER_OF_JPEGS``.

Peak memory is the largest resident size of a real command. Training runs on made-up descriptor
files, which are quick to encode; the rest runs on the photographs. It needs a POSIX system, and
about 4 GB in the temporary folder.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

MEMORY_TARGET = 2e9
# How much more memory ten times the images may take.
GROWTH_TARGET = 1.1
N_CLASSES, N_TOPICS, DIM, N_TESTS = 10, 300, 8, 200

LIGHT_RECIPE = """
extractor = { type = "DenseSIFT", size = [64, 64], steps = [8] }
coder = { type = "HardAssignment", vocabulary = 64 }
layout = { type = "SpatialPyramid", levels = [8] }
"""
DESCRIPTOR_RECIPE = """
coder = { type = "LcSA", vocabulary = { type = "KMeans", n_words = 4096, max_iter = 3 } }
pooling = { type = "Max" }
classifier = { type = "KDA" }
"""


class Line(NamedTuple):
    work: str
    measured: str
    target: str = ""
    missed: bool = False


@dataclass(frozen=True)
class Case:
    n_rows: int
    n_descriptors: int
    kind: str
    settings: tuple[str, ...] = ()


PYRAMID = 'layout={type="SpatialPyramid", levels=[1, 2, 3, 4]}'
CASES = (Case(100_000, 64, "dense"), Case(30_000, 128, "sparse", (PYRAMID, "encoder.output=csr")))


def run(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak bytes of a bovw command.

    A child's peak starts at its parent's, so this process stays small until all have run.
    """
    start = time.perf_counter()
    command = [sys.executable, "-m", "bovw", *map(str, arguments), "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def write_descriptors(folder: Path, n_files: int, n_descriptors: int, seed: int) -> None:
    """Each file mixes topics, some far commoner than others, in shares that its class sways."""
    world, rng = np.random.default_rng(0), np.random.default_rng(seed)
    topics = world.normal(size=(N_TOPICS, DIM))
    tastes = world.normal(size=N_TOPICS) + 0.4 * world.normal(size=(N_CLASSES, N_TOPICS))
    for label in range(N_CLASSES):
        (folder / str(label)).mkdir(parents=True)
        for index in range(n_files // N_CLASSES):
            shares = np.exp(tastes[label] + rng.normal(size=N_TOPICS))
            drawn = topics[rng.choice(N_TOPICS, n_descriptors, p=shares / shares.sum())]
            drawn += 0.3 * rng.normal(size=drawn.shape)
            grid = drawn.astype(np.float32).reshape(8, -1, DIM)  # a grid gives them positions
            np.save(folder / str(label) / f"{index}.npy", grid)


def train(case: Case, size: float, folder: Path) -> tuple[int, float, float]:
    n_rows = max(round(case.n_rows * size / N_CLASSES), 10) * N_CLASSES
    write_descriptors(folder / "train", n_rows, case.n_descriptors, seed=1)
    write_descriptors(folder / "test", N_TESTS, case.n_descriptors, seed=2)
    (folder / "recipe.toml").write_text(DESCRIPTOR_RECIPE)
    # At full size the solver is left to choose itself.
    settings = [*case.settings, *["classifier.solver=primal"] * (size < 1)]
    options = ["--recipe", folder / "recipe.toml", *(f"--set={setting}" for setting in settings)]
    return n_rows, *run("train", folder / "train", "-o", folder / "model.bovw", *options)


def training_line(case: Case, folder: Path, n_rows: int, seconds: float, peak: float) -> Line:
    import bovw

    model, test = bovw.load(folder / "model.bovw"), bovw.read_dataset(folder / "test")
    filled = (model.transform(test.paths) != 0).sum() / len(test)
    return Line(
        f"`bovw train`, {n_rows:,} {case.kind} signatures of {model.n_features_out_:,} "
        f"({filled:,.0f} non-zeros each), {N_CLASSES} classes",
        f"{peak / 1e9:.2f} GB, {seconds:.0f} s; {model.classifier_.solver_} solver, "
        f"{model.score(test.paths, test.labels):.0%} of new files right",
        f"under {MEMORY_TARGET / 1e9:g} GB",
        peak >= MEMORY_TARGET,
    )


def link_photos(photos: list[Path], n: int, folder: Path) -> Path:
    """`n` links to the photographs, in ten classes that mean nothing."""
    for index, photo in zip(range(n), cycle(photos)):
        (folder / str(index % 10)).mkdir(parents=True, exist_ok=True)
        (folder / str(index % 10) / f"{index}.jpg").symlink_to(photo)
    return folder


def streaming_line(photos: list[Path], size: float, folder: Path) -> Line:
    model, recipe = folder / "light.bovw", folder / "light.toml"
    recipe.write_text(LIGHT_RECIPE)
    run("train", link_photos(photos, 100, folder / "seen"), "-o", model, "--recipe", recipe)
    counts = [max(round(4000 * size), 1) * factor for factor in (1, 10)]
    few, many = (
        run("encode", model, link_photos(photos, n, folder / str(n)), "-o", folder / f"s{n}")[1]
        for n in counts
    )
    return Line(
        f"`bovw encode`, {counts[0]:,} and {counts[1]:,} images, signatures of 4,096",
        f"{few / 1e6:.0f} MB and {many / 1e6:.0f} MB",
        f"within {GROWTH_TARGET - 1:.0%}",
        many > GROWTH_TARGET * few,
    )


def cost_lines(name: str, photos: list[Path], size: float, folder: Path) -> Iterator[Line]:
    import bovw
    from bench.speed import duration

    model = bovw.recipe(name, {"random_state": 0}).fit(photos[-100:], np.arange(100) % 2)
    paths, seconds = photos[: max(round(600 * size), 20)], []
    for _ in range(2):
        start = time.perf_counter()
        with bovw.threads(1):
            store = bovw.SignatureStore.encode(model, paths, folder / name)
        seconds.append(time.perf_counter() - start)
    n_bytes = sum(path.stat().st_size for path in (store.path / "chunks").iterdir())
    n_chunks = sum(1 for _ in store.chunks())
    work = f"Encoding by `{name}` on one core, signatures of {store.shape[1]:,}"
    for part, count in (
        (f"{work}: an image", len(paths)),
        (f"The same: a chunk, of {len(paths) / n_chunks:.0f} images on average", n_chunks),
    ):
        first, again = (duration(total / count) for total in seconds)
        yield Line(part, f"{first}, {n_bytes / count / 1e3:,.0f} kB; {again} to verify on resuming")
    core_hours, terabytes = 1e8 * seconds[0] / len(paths) / 3600, 1e-4 * n_bytes / len(paths)
    yield Line("So 100 million images", f"{core_hours:,.0f} core-hours, {terabytes:.1f} TB")


def main(
    folder: Path,
    size: Annotated[float, typer.Option(min=0, help="Scales every number of images.")] = 1.0,
) -> None:
    """Exit with 1 if a target is missed."""
    photos = sorted(folder.resolve().rglob("*.jpg"))
    if not photos:
        raise SystemExit(f"no .jpg file under {folder}")
    photos = [photos[index] for index in np.random.default_rng(0).permutation(len(photos))]
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        trained = {case: train(case, size, work / case.kind) for case in CASES}
        streaming = streaming_line(photos, size, work)
        lines = [training_line(case, work / case.kind, *found) for case, found in trained.items()]
        lines.append(streaming)
        for recipe in ("default", "fast"):
            lines += cost_lines(recipe, photos, size, work)
    print("| Work | Measured | Target |\n|---|---|---|")
    for line in lines:
        print(f"| {line.work} | {line.measured}{' MISSED' * line.missed} | {line.target} |")
    raise typer.Exit(int(any(line.missed for line in lines)))


if __name__ == "__main__":
    typer.run(main)
