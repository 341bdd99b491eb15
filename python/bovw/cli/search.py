"""bovw search"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bovw.cli import options, terminal
from bovw.cli.inputs import check_output, readable_files

_COLUMNS = ("query", "rank", "similarity", "path")


def command(
    store: Annotated[Path, Argument(metavar="STORE", help="A folder from 'bovw encode'.")],
    inputs: options.Inputs,
    top: Annotated[int, Option(min=1, metavar="K", help="Matches for each image.")] = 10,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="CSV", help="Write the matches to this file.")
    ] = None,
    on_error: options.OnError = options.ErrorPolicy.STOP,
    seed: options.Seed = options.DEFAULT_SEED,
    threads: options.Threads = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Find the stored images that are most like the given ones."""
    from bovw import SignatureStore
    from bovw.io.output import write_csv

    if output is not None:
        check_output(output, [*store.glob("manifest.json"), *store.glob("model.bovw")])
    with terminal.running(threads, quiet):
        opened = SignatureStore(store)
        queries, skipped = readable_files(inputs, on_error)
        if output is not None and output.exists():
            check_output(output, [*queries, *skipped, *opened.paths, *store.glob("chunks/*")])
        found = opened.search(queries, top)
    rows = [
        (query, rank, round(float(similarity), 6), path)
        for query, paths, similarities in zip(queries, found.paths, found.similarities, strict=True)
        for rank, (path, similarity) in enumerate(zip(paths, similarities, strict=True), 1)
    ]
    if output is not None:
        write_csv([_COLUMNS, *rows], output)
    if as_json:
        matches = [dict(zip(_COLUMNS, row, strict=True)) for row in rows]
        terminal.print_json({"matches": matches, "skipped": skipped})
    elif output is None:
        terminal.print_table(rows, _COLUMNS)
