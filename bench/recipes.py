"""What the recipes cost, and what a network's tokens give: ``python -m bench.recipes --help``."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

import bovw
from bench.corpus import Corpus
from bench.race import best_times
from bovw.runtime import parallel_map

app = typer.Typer(add_completion=False)
PROTOCOL = {"train_per_class": 100, "splits": 3}


@app.command()
def speed(folder: Path, recipes: str = "default,accurate,spm,fisher,deep") -> None:
    """Images a second, from files to signatures, on all threads."""
    print("| Recipe | Images a second |\n|---|---|")
    for name in recipes.split(","):
        paths = Corpus(folder).paths(40 if name == "deep" else 200)
        model = bovw.recipe(name, {"random_state": 0}).fit(paths, np.arange(len(paths)) % 2)
        works = {name: partial(model.transform, paths)}
        if name == "deep":
            works["class token"] = partial(parallel_map, model.encoder.extractor.last_layer, paths)
        for label, seconds in best_times(works, seconds=5).items():
            print(f"| {label} | {len(paths) / seconds:.3g} |", flush=True)


@app.command()
def tokens(folder: Path) -> None:
    """The accuracy of `deep` and of its network's class token, from one pass of the network."""
    data, model = bovw.read_dataset(folder), bovw.recipe("deep")
    extractor = model.encoder.extractor
    positions = extractor.extract(data.paths[0]).positions
    with TemporaryDirectory() as scratch:
        files = [f"{scratch}/{index}.npz" for index in range(len(data))]

        def keep_tokens(index: int) -> np.ndarray:
            layer = extractor.last_layer(data.paths[index])
            np.savez(files[index], descriptors=layer[-len(positions) :], positions=positions)
            return layer[0] / np.linalg.norm(layer[0])

        class_tokens = parallel_map(keep_tokens, range(len(data)))
        results = {
            "deep": bovw.evaluate(model, files, data.labels, **PROTOCOL),
            "class token": bovw.evaluate(bovw.KDA(), class_tokens, data.labels, **PROTOCOL),
        }
    for name, result in results.items():
        print(f"{name}: {100 * result.mean:.1f} ± {100 * result.std:.1f}")


if __name__ == "__main__":
    app()
