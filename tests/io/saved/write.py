"""Write what a user of this version would keep: ``python tests/io/saved/write.py NAME``.

Add an archive whenever a stored format or a class's state changes, and never replace one. Each has
models of every class, their recipes and stores, made-up inputs, and what the models gave for those.
"""

import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from sklearn.frozen import FrozenEstimator
from sklearn.svm import SVC, LinearSVC

import bovw
from bovw.recipes import recipe_text

CLASSES = ["a", "b", "c"] * 3
TAGS = np.array([[1, 0], [0, 1], [1, 1]] * 3)


def encoder(coder, pooling=None, layout=None, **options):
    return bovw.Encoder(None, coder, pooling, layout, **options)


def models():
    """For each name, an unfitted model, the folder of its inputs, and their labels."""
    sift = bovw.DenseSIFT(bin_sizes=2, steps=5)
    turned = bovw.DenseSIFT(bin_sizes=2, steps=5, color="opponent", rotation_invariant=True)
    reduced = [bovw.PCA(2, whiten=True), bovw.UnitLength(), bovw.SpatialCoordinates()]
    pyramid = bovw.SpatialPyramid((1, (1, 2)))
    pixels = bovw.Encoder(sift, bovw.SparseCoding(4), bovw.Max(), pyramid)
    angles = bovw.Encoder(turned, bovw.LLC(3, 2), bovw.ExaPro(), bovw.AnglePyramid((2,)), reduced)
    colours = bovw.Encoder(bovw.DenseColor(2, 3, min_side=16), bovw.FisherVector(1))
    dilated = bovw.LcSA(bovw.HierarchicalKMeans(2, 2), 2, dilation=3)
    channels = [
        bovw.Channel(encoder(dilated, bovw.AxMin(top_n=2), output="csr"), "chi2_rbf", "auto"),
        bovw.Channel(encoder(bovw.SoftAssignment(3), bovw.LpNorm()), "intersection"),
        bovw.Channel(encoder(bovw.FisherVector(2)), weight=0.5),
    ]
    mapped = encoder(bovw.HardAssignment(4), bovw.Gamma())
    signed = encoder(bovw.LLC(3, variant="full"), bovw.MixOrd((1, 2)))
    fields = encoder(bovw.HardAssignment(4), layout=bovw.ReceptiveFields(3))
    partitions = encoder(bovw.LcSA(4, 2), layout=bovw.RandomPartitions((2,), 2))
    grid = encoder(bovw.SparseCoding(4, signed=True), layout=pyramid)
    counts = encoder(bovw.HardAssignment(4), bovw.MaxExp(), output="csr")
    plain, geometric = bovw.ImageClassifier, bovw.GeometricPoolingClassifier
    return {
        "pixels": (plain(pixels, flip=True), "images", CLASSES),
        "colours": (plain(colours), "images", CLASSES),
        "angles": (plain(angles, bovw.SupportTensorMachine()), "images", CLASSES),
        "channels": (plain(channels), "sets", TAGS),
        "primal": (plain(mapped, bovw.KDA("chi2_rbf", solver="primal")), "sets", CLASSES),
        "svc": (plain(signed, SVC(kernel="linear")), "sets", CLASSES),
        "linear-svc": (plain(encoder(bovw.VLAD(2)), LinearSVC()), "sets", TAGS),
        "fields": (geometric(fields), "sets", CLASSES),
        "partitions": (geometric(partitions), "sets", TAGS),
        "grid": (geometric(grid), "sets", CLASSES),
        "counts": (plain(counts, bovw.KDA("intersection")), "sets", CLASSES),
    }


def write_all():
    rng = np.random.default_rng(0)
    for folder in ("images", "sets", "models", "recipes", "expected"):
        Path(folder).mkdir()
    for index in range(len(CLASSES)):
        Image.fromarray(rng.integers(256, size=(12, 12, 3), dtype="u1")).save(f"images/{index}.png")
        np.save(
            f"sets/{index}.npy", rng.random((3, 3, 3), np.float32) + np.eye(3, dtype="f")[index % 3]
        )
    for name, (model, folder, labels) in models().items():
        paths = sorted(Path(folder).iterdir())
        Path(f"recipes/{name}.toml").write_text(recipe_text(model.set_params(random_state=0)))
        bovw.save(model.fit(paths, labels), f"models/{name}.bovw")
        outputs = {"probabilities": model.predict_proba(paths), "labels": model.predict(paths)}
        np.savez(f"expected/{name}.npz", inputs=list(map(str, paths)), **outputs)
        if name in ("counts", "primal"):
            bovw.SignatureStore.encode(model, paths, f"stores/{name}", chunk_size=5)
    words = np.eye(2)
    frozen = FrozenEstimator(bovw.GaussianMixture(1, random_state=0).fit(words))
    bovw.save(bovw.Encoder(bovw.PatchTokens(), bovw.FisherVector(frozen)), "models/unfitted.bovw")
    bovw.save(bovw.NearestWords().fit(words), "models/words.bovw")
    bovw.save(bovw.Avg(), "models/pooling.bovw")


if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name(sys.argv[1])
    if Path(f"{archive}.tar.xz").exists():
        sys.exit(f"{archive}.tar.xz exists, and must stay as it is")
    with TemporaryDirectory() as scratch, chdir(scratch):
        write_all()
        shutil.make_archive(str(archive), "xztar", owner="root", group="root")
