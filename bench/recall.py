"""Plot speed against recall: ``python -m bench.recall FOLDER_OF_JPEGS docs/recall.png``."""

from functools import partial
from pathlib import Path

import typer
from matplotlib.figure import Figure

import bovw
from bench.corpus import Corpus
from bench.peers.neighbours import ApproximateIndexes, flat_search, recall
from bench.race import Work, best_times, equal_threads

DILATIONS = (128, 256, 512, 1024, 2048, None)
# The fastest index of each kind, as the races find it.
INDEXES = {
    "IVF256,Flat": ("nprobe", (2, 4, 8, 16, 32)),
    "HNSW16": ("efSearch", (4, 8, 16, 32)),
    "PCA32,PQ32x4fs,RFlat": ("k_factor_rf", (1, 2, 4, 8)),
}


def main(folder: Path, output: Path) -> None:
    corpus = Corpus(folder)
    X, words = corpus.descriptors(10_000), corpus.words(4096)
    truth = bovw.NearestWords(5).fit(words).search(X)[1]

    def microseconds(work: Work) -> float:
        with equal_threads(1):
            return 1e6 * best_times({"": work}, seconds=0.3)[""] / len(X)

    ours = []
    for dilation in DILATIONS:
        coder = bovw.LcSA(words, 5, 1e3, dilation, random_state=0).fit(X)
        found = coder.transform(X).indices.reshape(-1, 5)
        ours.append((recall(found, truth), microseconds(partial(coder.transform, X))))
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(
        *zip(*ours, strict=True), "o-", linewidth=2.5, label="bovw LcSA, dilation 128 to exact"
    )
    indexes = ApproximateIndexes(words)
    for name, (knob, steps) in INDEXES.items():
        works = [partial(indexes.search, name, f"{knob}={step}", X, 5) for step in steps]
        points = [(recall(work(), truth), microseconds(work)) for work in works]
        axes.plot(*zip(*points, strict=True), ".--", label=f"faiss {name}")
    axes.plot(1, microseconds(flat_search(X, words, 5)), "ks", label="faiss flat")
    axes.set(xlabel="Recall of the 5 nearest of 4,096 words", ylabel="µs a descriptor, one thread")
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(output, dpi=110)


if __name__ == "__main__":
    typer.run(main)
