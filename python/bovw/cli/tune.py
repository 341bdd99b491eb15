"""bovw tune"""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from bovw.cli import inputs, options, terminal

SHOWN_TRIALS = 10


def command(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The recipe to write.")],
    recipe: options.Recipe = options.DEFAULT_RECIPE,
    settings: options.Settings = None,
    grid: Annotated[
        list[str] | None,
        Option(
            "--grid",
            metavar="KEY=VALUES",
            help="Try these instead of the default search, as in coder.vocabulary=64,256.",
        ),
    ] = None,
    max_images: Annotated[
        int, Option("--max-images", min=4, metavar="N", help="Validate on at most this many.")
    ] = 2000,
    images: options.Images = None,
    on_error: options.OnError = options.ErrorPolicy.STOP,
    seed: options.Seed = options.DEFAULT_SEED,
    threads: options.Threads = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Choose a recipe's parameters by validation inside the data, and write the new recipe."""
    from bovw import tune
    from bovw.io.output import atomic_write
    from bovw.recipes import recipe_text

    with terminal.running(threads, quiet):
        inputs.check_output(output, [data, recipe])
        axes = _parse_grid(grid) if grid else None
        given = recipe_text(inputs.trial_model(recipe, settings))
        if '"<array' in given or any(".np" in text.lower() for text in grid or ()):
            raise ValueError("a written recipe cannot hold given words; use bovw.tune in Python")
        dataset, skipped = inputs.readable_dataset(data, images, on_error)
        inputs.check_output(output, [*dataset.paths, *skipped])
        model = inputs.model_from_recipe(recipe, settings, dataset.paths)
        tuning = tune(model, dataset, grid=axes, max_images=max_images, random_state=seed)
        with atomic_write(output) as file:
            heading = f"# Tuned by validation on {tuning.n_images:,} images.\n\n"
            file.write((heading + recipe_text(tuning.model)).encode())
    start, best, name = tuning.trials[0], tuning.best, tuning.metric
    if as_json:
        trials = [{"settings": t.settings, name: t.score, "loss": t.loss} for t in tuning.trials]
        summary = {"recipe": str(output), "images": tuning.n_images, "skipped": skipped}
        terminal.print_json(summary | trials[tuning.trials.index(best)] | {"trials": trials})
        return
    rows = [
        (f"{trial.score:.2%}", f"{trial.loss:.4f}", _described(trial.settings))
        for trial in dict.fromkeys([*tuning.ranked()[:SHOWN_TRIALS], start])
    ]
    terminal.print_table(rows, (name.replace("_", " "), "loss", "changes"))
    print(f"Wrote {output}, the best of {len(tuning.trials):,} settings.")
    print("Its score is flattered by the choice: test it on other images.")


def _parse_grid(texts: list[str]) -> dict[str, list[Any]]:
    from bovw.recipes import parse_setting
    from bovw.recipes.tables import plain_key

    grid: dict[str, list[Any]] = {}
    for key, values in map(parse_setting, texts):
        if isinstance(values, str):  # words, perhaps among numbers
            values = [parse_setting(f"{key}={word}")[1] for word in values.strip("[]").split(",")]
        grid.setdefault(plain_key(key), []).extend(values if isinstance(values, list) else [values])
    return grid


def _described(settings: dict[str, Any]) -> str:
    def text(value: Any) -> str:
        if not isinstance(value, dict):
            return value if isinstance(value, str) else json.dumps(value)
        rest = ", ".join(f"{key}={text(item)}" for key, item in value.items() if key != "type")
        return f"{value.get('type', '')}({rest})"

    return " ".join(f"{key}={text(value)}" for key, value in settings.items()) or "none"
