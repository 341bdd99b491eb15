"""bovw explain"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bovw.cli import inputs, options, terminal

FORMATS = ("png", "jpg", "jpeg", "pdf", "svg")


def command(
    model_file: options.Model,
    image: Annotated[Path, Argument(metavar="IMAGE", help="The image to explain.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="PICTURE", help="A .png, .jpg, .pdf or .svg file.")
    ],
    label: Annotated[
        str | None, Option("--label", metavar="CLASS", help="Default: the most likely class.")
    ] = None,
    seed: options.Seed = options.DEFAULT_SEED,
    threads: options.Threads = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Show which parts of an image spoke for a linear model's choice."""
    from bovw import explain, load, plot
    from bovw.io.inputs import is_descriptor_file
    from bovw.io.output import atomic_write

    inputs.check_output(output, [model_file, image])
    file_format = output.suffix[1:].lower()
    if file_format not in FORMATS:
        raise ValueError(f"cannot write {output}: its name must end in .png, .jpg, .pdf or .svg")
    if is_descriptor_file(image):
        raise ValueError(f"{image} has no pixels to draw on; in Python, bovw.explain takes it")
    with terminal.running(threads, quiet):
        found = explain(load(model_file), image, label)
        figure = plot.evidence(found, image)
        with atomic_write(output) as file:
            figure.savefig(file, format=file_format, dpi=130)
    if as_json:
        figures = {"probability": found.probability, "score": found.score, "bias": found.bias}
        terminal.print_json({"label": str(found.label)} | figures)
    else:
        print(f"{found.label} (probability {found.probability:.4f})")
