"""Compare the kernels on 64-bit Arm, emulated, with the installed x86-64 core.

    python tests/arm/check.py

It needs CMake, Ninja, and Debian's g++-aarch64-linux-gnu and qemu-user. The Arm build has NEON and
no OpenMP, so it also runs the std::thread loop. The calls here mirror those of kernels.cpp.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import bovw
from bovw import _core as core

SOURCE = Path(__file__).resolve().parent
BUILD = SOURCE.parents[1] / "build" / "arm"
# The largest difference allowed, as a share of a result's largest value.
TOLERANCE = 2e-5


def make_inputs():
    rng = np.random.default_rng(0)
    # A decaying spectrum, as SIFT has, so that the search rotates and screens.
    rows = rng.normal(size=(2000, 128)) / np.arange(1, 129) ** 0.8
    rows = rows @ np.linalg.qr(rng.normal(size=(128, 128)))[0]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    signatures = rng.random((70, 1001))
    inputs = {
        "image": rng.random((70, 70, 3)),
        "descriptors": rows[:1000],
        "words": rows[1000:],
        "positions": rng.random((1000, 2)),
        "variances": rng.uniform(0.05, 0.1, (10, 128)),
        "weights": rng.dirichlet(np.full(10, 5)),
        "signatures": np.where(signatures < 0.3, 0, signatures),
    }
    return {name: array.astype(np.float32) for name, array in inputs.items()}


def native_results(image, descriptors, words, positions, variances, weights, signatures):
    sifts = {
        "sift grey": (128, False, False),
        "sift opponent root": (192, True, False),
        "sift rotated": (128, False, True),
    }
    for name, (dim, root, rotated) in sifts.items():
        sift = core.extract.DenseSift([4, 7], [5, 6], dim, 0.25, 1e-4, root, rotated)
        yield name, sift.source(image).read()[0]
    yield "resized", (resized := core.extract.render_floats(image, 50, 37, False))
    yield "colors", core.extract.DenseColor([1, 3], [4, 2]).source(resized).read()[0]

    few, index = words[:10], core.search.WordIndex(words, None)
    dilated = core.search.WordIndex(words, core.search.Clusters(words, few, 200))
    for name, searched in (("exact", index), ("dilated", dilated)):
        distances, nearest = searched.nearest(descriptors, 5)
        yield f"{name} distances", distances
        yield f"{name} words", nearest

    coding, pooling, mixture = core.coding, core.pooling, (few, variances, weights)
    local, soft = coding.lcsa(index, 5, 0.25), coding.soft_assignment(words, 0.25)
    coders = {
        "hard": coding.hard_assignment(index),
        "soft": soft,
        "lcsa": local,
        "llc simplex": coding.llc(index, 5, coding.LlcVariant.simplex),
        "llc signed": coding.llc(index, 5, coding.LlcVariant.signed),
        "sparse": coding.sparse_coding(words, None, 0.3, 1, False),
        "sparse signed": coding.sparse_coding(words, None, 0.3, 1, True),
    }
    for name, coder in coders.items():
        yield name, coder.code_densely(descriptors)

    nearest_of_few = coding.hard_assignment(core.search.WordIndex(few, None))
    poolings = {
        "avg": (local, pooling.average(0)),
        "avg of soft": (soft, pooling.average(0)),
        "lp norm": (local, pooling.lp_norm(3, 0)),
        "max exp": (local, pooling.max_exp(50, 0)),
        "exa pro": (local, pooling.exa_pro(0)),
        "gamma": (local, pooling.gamma_correction(0.5, 0)),
        "ax min": (local, pooling.ax_min(2, 3)),
        "mix ord": (local, pooling.mixed_order([1, 3])),
        "fisher": (core.mixture.posteriors(*mixture), core.mixture.fisher_pooling(*mixture, False)),
        "vlad": (nearest_of_few, core.mixture.vlad_pooling(few, True)),
    }
    regions = np.float32([[0, 1, 0, 1, -1, 7], [0, 0.5, 0, 1, -1, 7]])
    for name, (coder, summary) in poolings.items():
        encoder = core.encoder.Encoder([], coder)
        spec = pooling.SignatureSpec(regions, summary, True)
        out = np.empty(encoder.length(spec), np.float32)
        encoder.encode(core.source.ArrayFeatures(descriptors, positions, None), [spec], [out])
        yield name, out

    measures = {"linear": "linear", "intersection": "intersection", "chi2": "chi2_distances"}
    for name, function in measures.items():
        yield name, getattr(bovw.kernels, function)(signatures)
        yield f"{name} query", getattr(bovw.kernels, function)(signatures, signatures[:1])


def main():
    subprocess.run(["cmake", "-S", SOURCE, "-B", BUILD, "-G", "Ninja"], check=True)
    subprocess.run(["cmake", "--build", BUILD, "--parallel", "1"], check=True)
    inputs, failed = make_inputs(), False
    with tempfile.TemporaryDirectory() as folder:
        for name, array in inputs.items():
            array.tofile(Path(folder, name))
        subprocess.run(["qemu-aarch64", BUILD / "kernels"], cwd=folder, check=True, timeout=600)
        for name, native in native_results(**inputs):
            emulated = np.fromfile(Path(folder, name), np.float32).reshape(native.shape)
            difference = np.abs(emulated - native).max() / np.abs(native).max()
            agrees = difference <= TOLERANCE
            failed |= not agrees
            print(f"{name:20} {difference:8.1e}  {'agrees' if agrees else 'DIFFERS'}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
