"""bovw predict"""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from bovw.cli import inputs, options, terminal

COLUMNS = ("path", "label", "probability")


def command(
    model_file: options.Model,
    files: options.Inputs,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="CSV", help="Write the table to a file.")
    ] = None,
    on_error: options.OnError = options.ErrorPolicy.STOP,
    seed: options.Seed = options.DEFAULT_SEED,
    threads: options.Threads = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Label new images with a trained model.

    The result is CSV with a row per image. A multi-label model separates its labels, and their
    probabilities, by semicolons.
    """
    from bovw import load
    from bovw.io.output import write_csv

    with terminal.running(threads, quiet):
        if output:
            inputs.check_output(output, [model_file])
        model = load(model_file)
        if not (hasattr(model, "multilabel_") and hasattr(model, "encoder")):
            raise ValueError(f"{model_file} holds no trained image classifier; see 'bovw train'")
        paths, skipped = inputs.readable_files(files, on_error)
        if output:
            inputs.check_output(output, [*paths, *skipped])
        probabilities = model.predict_proba(paths)

    names = [str(name) for name in model.classes_]
    pairs = list(zip(paths, probabilities, strict=True))
    if output or not as_json:
        rows = [(path, *_cells(names, row, model.multilabel_)) for path, row in pairs]
        write_csv([COLUMNS, *rows], output or sys.stdout)
    if as_json:
        entries = [{"path": path} | _entry(names, row, model.multilabel_) for path, row in pairs]
        terminal.print_json({"predictions": entries, "skipped": skipped})


def _given(row: Any, multilabel: bool) -> list[int]:
    """The columns of the predicted labels, the most likely first."""
    return (
        [i for i in (-row).argsort(kind="stable") if row[i] > 0.5] if multilabel else [row.argmax()]
    )


def _cells(names: list[str], row: Any, multilabel: bool) -> tuple[str, str]:
    given = _given(row, multilabel)
    return ";".join(names[i] for i in given), ";".join(f"{row[i]:.4f}" for i in given)


def _entry(names: list[str], row: Any, multilabel: bool) -> dict[str, Any]:
    given = _given(row, multilabel)
    labels, values = [names[i] for i in given], row[given].tolist()
    return {
        "label": labels if multilabel else labels[0],
        "probability": values if multilabel else values[0],
        "probabilities": dict(zip(names, row.tolist(), strict=True)),
    }
