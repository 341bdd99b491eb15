"""bovw encode"""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bovw.cli import options, terminal


def command(
    model: options.Model,
    data: Annotated[
        Path,
        Argument(metavar="DATA", help="A folder of images, at any depth, or a table of files."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="STORE", help="A new folder, or this model's store.")
    ],
    images: options.Images = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Encode on the workers of this Dask scheduler.")
    ] = None,
    chunk_size: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The most files in a chunk. Default: 64 to 512."),
    ] = None,
    on_error: options.OnError = options.ErrorPolicy.STOP,
    seed: options.Seed = options.DEFAULT_SEED,
    threads: options.Threads = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Write the signatures of images to a store.

    The same command resumes an interrupted run, and brings the store up to date with DATA.
    """
    from bovw import SignatureStore, load

    # Dask logs a traceback for a lost connection, which then reaches us as an error anyway.
    logging.getLogger("distributed.client").addFilter(lambda record: not record.exc_info)
    with terminal.running(threads, quiet):
        store = SignatureStore.encode(
            load(model),
            data,
            output,
            images=images,
            on_error=on_error.value,
            scheduler=scheduler,
            chunk_size=chunk_size,
        )
    n_rows, length = store.shape
    if as_json:
        summary = {"signatures": n_rows, "length": length, "layout": store.layout}
        terminal.print_json({"store": str(output), **summary, "skipped": store.skipped})
    else:
        print(f"{output} holds {n_rows:,} signatures of length {length:,}")
