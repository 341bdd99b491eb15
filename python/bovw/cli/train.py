"""bovw train"""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from bovw.cli import inputs, options, terminal


def command(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    recipe: options.Recipe = options.DEFAULT_RECIPE,
    settings: options.Settings = None,
    images: options.Images = None,
    store: Annotated[
        Path | None,
        Option("--store", metavar="STORE", help="Keep the signatures here, and use them again."),
    ] = None,
    on_error: options.OnError = options.ErrorPolicy.STOP,
    seed: options.Seed = options.DEFAULT_SEED,
    threads: options.Threads = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Learn a classifier from labelled images, and save it."""
    from bovw import ImageClassifier, save
    from bovw.io.models import fingerprint
    from bovw.stage import seeded_clone

    start = time.perf_counter()
    with terminal.running(threads, quiet):
        inputs.check_output(output, [data, recipe])
        # This fails at once if the recipe is wrong, or its model could not be saved.
        fingerprint(model := inputs.trial_model(recipe, settings))
        if store and not isinstance(model, ImageClassifier):
            raise ValueError(f"a {type(model).__name__} has no signatures to keep in a --store")
        if store and output.resolve().is_relative_to(store.resolve()):
            raise ValueError(f"cannot write {output}: the model must lie outside the store")
        dataset, skipped = inputs.readable_dataset(data, images, on_error)
        inputs.check_output(output, [*dataset.paths, *skipped])
        model = seeded_clone(inputs.model_from_recipe(recipe, settings, dataset.paths), seed)
        names = dataset.label_names if dataset.multilabel else None
        kept = {"store": store} if store else {}
        model.fit(dataset.paths, dataset.labels, groups=dataset.groups, label_names=names, **kept)
        save(model, output)
    seconds = time.perf_counter() - start
    if as_json:
        terminal.print_json(
            {
                "model": str(output),
                "images": len(dataset),
                "classes": model.classes_,
                "multilabel": dataset.multilabel,
                "skipped": skipped,
                "seconds": seconds,
            }
        )
    else:
        kind = "labels" if dataset.multilabel else "classes"
        learned = f"{len(model.classes_):,} {kind} from {len(dataset):,} images"
        print(f"Learned {learned} in {seconds:.1f} s, and wrote {output}")
