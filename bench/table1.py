"""Koniusz et al.'s Table 1 on this machine: ``python -m bench.table1 FOLDER_OF_JPEGS``."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import typer

import bovw
from bench.corpus import Corpus
from bench.peers.lasso import spams_codes
from bench.peers.neighbours import flat_search
from bench.race import Work, best_times, equal_threads
from bench.races.coding import ALPHA, LOCAL, SIGMA, N
from bovw.reference.search import nearest

SMALL, LARGE = (4096, "grey"), (16_384, "opponent")
# Words and descriptors, coder, dilation, and the paper's seconds per 1,000 descriptors.
CELLS = [
    (SMALL, "SA", None, 2.26),
    (SMALL, "LcSA", None, 0.24),
    (SMALL, "LLC", None, 0.44),
    (SMALL, "SC", None, 3.61),
    (SMALL, "LcSA", 256, 0.036),
    (SMALL, "LcSA", 512, 0.046),
    (SMALL, "LcSA", 1024, 0.074),
    (SMALL, "LcSA", 2048, 0.136),
    (LARGE, "SA", None, 13.8),
    (LARGE, "LcSA", None, 1.06),
    (LARGE, "LLC", None, 1.55),
    (LARGE, "SC", None, 32.5),
    (LARGE, "SC", 1024, 3.69),
    (LARGE, "SC", 2048, 8.74),
    (LARGE, "SC", 3072, 14.7),
    (LARGE, "SC", 4096, 21.8),
]
CODERS = {
    "SA": partial(bovw.SoftAssignment, sigma=SIGMA),
    "LcSA": LOCAL["LcSA"][0],
    "LLC": LOCAL["LLC"][0],
    "SC": partial(bovw.SparseCoding, alpha=ALPHA),
}


def peer_of(name: str, coder: Any, X: np.ndarray) -> tuple[str, Work]:
    """With dilation, the peer gets each cluster's descriptors and words ready made."""
    words = coder.words_
    if name == "SA":
        out = np.ones((len(X), len(words)), np.float32)
        return "one SGEMM", partial(np.matmul, X, words.T, out=out)
    parts = [(X, words)]
    if coder.dilation:
        owners = bovw.NearestWords().fit(coder.parents_).search(X)[1].ravel()
        clusters = nearest(coder.parents_, coder.vocabulary_, coder.dilation)
        parts = [(X[owners == p], words[clusters[p]]) for p in np.unique(owners)]
    if name == "SC":
        label, works = "SPAMS", [partial(spams_codes, *part, ALPHA) for part in parts]
    else:
        label, works = "faiss flat", [flat_search(*part, 5) for part in parts]
    return label + " per cluster" * bool(coder.dilation), lambda: [work() for work in works]


def main(folder: Path) -> None:
    corpus = Corpus(folder)
    print("Seconds per 1,000 descriptors on one thread. The paper's are from a 2.3 GHz Opteron in")
    print("2013: history, not a fair ratio. The ratio is to the peer, on this machine.\n")
    print("| Words | Coder | Dilation | Paper | bovw | Peer | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for (n_words, color), name, dilation, paper in CELLS:
        X = corpus.descriptors(N if name != "SA" else N // 8, color)
        options = {"dilation": dilation} if dilation else {}
        coder = CODERS[name](corpus.words(n_words, color), random_state=0, **options).fit(X)
        label, peer = peer_of(name, coder, X)
        with equal_threads(1):
            times = best_times({"ours": partial(coder.transform, X), "peer": peer}, seconds=1.5)
        ours, theirs = (1000 * times[who] / len(X) for who in ("ours", "peer"))
        print(
            f"| {n_words:,} x {X.shape[1]} | {name} | {dilation or ''} | {paper} | {ours:.2g} "
            f"| {label} {theirs:.2g} | {theirs / ours:.3g}x |",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
