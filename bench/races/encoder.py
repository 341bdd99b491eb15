"""The fused encoder: the cost of pooling, threads, batch size, and files to signatures."""

import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import bovw
from bench.corpus import PAPER_SIFT, Corpus
from bench.peers import glued
from bench.race import Race, race
from bench.races.coding import ALPHA, SIGMA
from bovw.io.images import as_image

PYRAMID = bovw.SpatialPyramid(glued.LEVELS)
TOP_3 = bovw.AxMin(top_n=3)


def features_of(corpus: Corpus, n: int, **options: Any) -> list[bovw.Features]:
    return [bovw.DenseSIFT(**PAPER_SIFT, **options).extract(path) for path in corpus.paths(n)]


def coded_rows(features: list[bovw.Features]) -> np.ndarray:
    return np.concatenate([f.descriptors[f.descriptors.any(axis=1)] for f in features])


@race("soft assignment with pooling", pooling=TOP_3, target=1 / 1.3, goal=1)
@race("breadth soft assignment, Avg", pooling=bovw.Avg(), target=1 / 1.3)
@race("breadth soft assignment, Max", pooling=bovw.Max(), target=1 / 1.3)
def soft_assignment(corpus: Corpus, pooling: Any, target: float, goal: float | None = None) -> Race:
    features, words = features_of(corpus, 3), corpus.words(4096)
    encoder = bovw.Encoder(None, bovw.SoftAssignment(words, SIGMA), pooling, PYRAMID).fit(features)
    X = coded_rows(features)
    product = partial(np.matmul, X, words.T, out=np.ones((len(X), len(words)), np.float32))
    ours = partial(encoder.transform, features)
    return Race(ours, {"one SGEMM": product}, len(X), "descriptor", target, goal)


@race("LcSA with top-3 pooling over 1-2-3-4", pooling=TOP_3, target=1 / 1.15, goal=1 / 1.05)
@race("breadth pooling, AxMin@15", pooling=bovw.AxMin(top_n=15))
@race("breadth pooling, Avg", pooling=bovw.Avg())
@race("breadth pooling, Max", pooling=bovw.Max())
@race("breadth pooling, LpNorm", pooling=bovw.LpNorm(3))
@race("breadth pooling, MixOrd", pooling=bovw.MixOrd((1, 3, 5)))
@race("breadth pooling, MaxExp", pooling=bovw.MaxExp())
@race("breadth pooling, ExaPro@3", pooling=bovw.ExaPro(3))
@race("breadth pooling, Gamma", pooling=bovw.Gamma(0.32))
@race("breadth pooling, angle pyramid", layout=bovw.AnglePyramid())
@race("breadth pooling, 100 receptive fields", layout=bovw.ReceptiveFields(100))
@race("breadth pooling, 5 random partitions", layout=bovw.RandomPartitions(n_partitions=5))
def pooling_cost(
    corpus: Corpus,
    pooling: Any = TOP_3,
    layout: Any = PYRAMID,
    target: float = 1 / 2,
    goal: float | None = None,
) -> Race:
    """Coding and pooling against coding alone, so 0.87x is pooling at 15% of the coding's time."""
    features = features_of(corpus, 8, rotation_invariant=layout.needs_angles)
    coder = bovw.LcSA(corpus.words(4096), 5, SIGMA)
    encoder = bovw.Encoder(None, coder, pooling, layout, random_state=0).fit(features)
    alone = {"our LcSA alone": partial(encoder.coder_.transform, coded_rows(features))}
    return Race(partial(encoder.transform, features), alone, len(features), "image", target, goal)


def paper_encoder(corpus: Corpus, **sift: Any) -> bovw.Encoder:
    coder = bovw.SparseCoding(corpus.words(4096), ALPHA)
    extractor = bovw.DenseSIFT(**(PAPER_SIFT | sift))
    return bovw.Encoder(extractor, coder, bovw.Max(), PYRAMID).fit(corpus.paths(2))


@race("two threads, a batch of files", large=False)
@race("two threads, one large image", large=True)
def two_threads(corpus: Corpus, large: bool) -> Race:
    encoder = paper_encoder(corpus, max_side=None if large else 300)
    inputs = (
        [as_image(corpus.paths(1)[0], size=(1200, 900), grey=True)] if large else corpus.paths(40)
    )

    def one_thread() -> None:
        with bovw.threads(1):
            encoder.transform(inputs)

    ours = partial(encoder.transform, inputs)
    return Race(ours, {"one thread": one_thread}, len(inputs), "image", 1.85, 2, threads=2)


@race("ten times the images")
def ten_times(corpus: Corpus) -> Race:
    encoder, paths = bovw.recipe("spm").encoder.fit(corpus.paths(30)), corpus.paths(30)
    tenth = {"a tenth of them": partial(encoder.transform, paths)}
    ours = partial(encoder.transform, paths * 10)
    return Race(ours, tenth, 300, "image", 10 / 11, peer_units=30)


@race("JPEG files to signatures, two threads")
def command_line(corpus: Corpus, n: int = 600, batch: int = 12) -> Race:
    """Our whole command, with its start-up and the writing of the store. The peer has neither."""
    encoder, paths, scratch = paper_encoder(corpus), corpus.paths(n), TemporaryDirectory()
    folder, words = Path(scratch.name), encoder.coder_.words_
    (folder / "images").mkdir()
    for index, path in enumerate(paths):
        shutil.copy(path, folder / "images" / f"{index}.jpg")
    bovw.save(encoder, folder / "model.bovw")
    cosine = np.median(
        (glued.signatures(paths[:3], words, ALPHA) * encoder.transform(paths[:3])).sum(1)
    )
    if not cosine > 0.98:
        raise AssertionError(f"the glued pipeline's signatures have a cosine of {cosine} with ours")

    def ours() -> None:
        shutil.rmtree(folder / "store", ignore_errors=True)
        arguments = "encode model.bovw images -o store --threads 2 --quiet"
        command = [sys.executable, "-m", "bovw", *arguments.split()]
        subprocess.run(command, cwd=scratch.name, check=True, capture_output=True)

    def peer() -> None:
        encode = partial(glued.signatures, words=words, alpha=ALPHA)
        list(workers.map(encode, [paths[:batch], paths[batch : 2 * batch]]))

    def descriptors_in(some: list[Path]) -> int:
        return sum(len(coded_rows([encoder.extractor.extract(path)])) for path in some)

    workers = ProcessPoolExecutor(2, get_context("spawn"))
    list(workers.map(partial(glued.signatures, words=words[:8], alpha=ALPHA), [paths[:1]] * 2))
    # The peer's few images count by their descriptors, and by its busier process alone.
    busier = max(descriptors_in(paths[:batch]), descriptors_in(paths[batch : 2 * batch]))
    peer_units = 2 * busier * n / descriptors_in(paths)
    peers = {"VLFeat, SPAMS and NumPy": peer}
    return Race(ours, peers, n, "image", 12, 20, threads=2, peer_units=peer_units)
