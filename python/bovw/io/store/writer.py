"""Bringing a store up to date with a collection of files, in memory that does not grow with it."""

import logging
import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from bovw.io.datasets import AnyPath, Dataset, is_folder
from bovw.io.folders import STORE_CHUNKS, STORE_MANIFEST, STORE_MODEL, is_input_name, walk
from bovw.io.inputs import as_items
from bovw.io.models import fingerprint, save
from bovw.io.store import files
from bovw.io.store.encoding import Job, Outcome, cut_into_chunks, default_chunk_size, encode_chunk
from bovw.io.store.identity import check_model, intact_model
from bovw.io.store.lock import writing
from bovw.io.tables import read_table
from bovw.progress import step
from bovw.validation import check_choice, check_integer

_logger = logging.getLogger(__name__)


def write_store(
    model: Any,
    data: Any,
    folder: Path,
    *,
    images: AnyPath | None,
    on_error: str,
    scheduler: Any,
    chunk_size: int | None,
    mirrored: bool = False,
) -> None:
    """See `SignatureStore.encode`. With `mirrored`, the images are encoded flipped."""
    check_choice("on_error", on_error, ("stop", "skip"))
    _check_encodes(model)
    if chunk_size is None:
        chunk_size = default_chunk_size(model.n_features_out_)
    check_integer("chunk_size", chunk_size)
    if scheduler is not None:
        from bovw.io.store.cluster import encode_on_cluster
    fingerprint(model)  # fails now if it could not be stored
    if isinstance(data, str | os.PathLike) and Path(data).resolve() == folder.resolve():
        raise ValueError(f"{folder} cannot be both the data and the store")
    paths = _listing(data, images, keep_missing=on_error == "skip")
    if next(paths(), None) is None:
        raise ValueError(f"{data if isinstance(data, str | os.PathLike) else 'data'} has no images")

    with writing(folder):
        total = sum(1 for _ in paths())
        job = Job(Path(_absolute(folder)), _claim(folder, model), on_error == "skip", mirrored)
        chunks = cut_into_chunks(map(_absolute, paths()), chunk_size)
        outcomes: Generator[Outcome, None, None]
        if scheduler is None:
            outcomes = (encode_chunk(model, job, chunk) for chunk in chunks)
        else:
            outcomes = encode_on_cluster(scheduler, job, chunks)
        with closing(outcomes):
            content = _collect(outcomes, total, is_remote=scheduler is not None)
        files.write_manifest(folder, job.model, **content)
        files.remove_unused(folder, {entry["name"] for entry in content["chunks"]})


@contextmanager
def replacing(folder: Path, items: Any) -> Iterator[None]:
    """Hold `folder`, if it can be the store of `items` and lose no existing file's signature."""
    wanted = set(map(_absolute, _listing(items, None, keep_missing=False)()))
    with writing(folder):
        for path in files.recorded_paths(folder):
            if path not in wanted and Path(path).exists():
                raise ValueError(
                    f"the store {folder} also holds other files, such as {path}, which it would "
                    "lose; use another folder, or drop them first by encoding this data into it"
                )
        yield


def _check_encodes(model: Any) -> None:
    if hasattr(model, "transform"):
        check_is_fitted(model)
    if not (hasattr(model, "transform") and hasattr(model, "n_features_out_")):
        raise ValueError(
            f"a {type(model).__name__} gives no signature for an image; "
            "a store needs a fitted Encoder or ImageClassifier"
        )


def _listing(data: Any, images: AnyPath | None, keep_missing: bool) -> Callable[[], Iterator[str]]:
    """A function that goes through the files of `data`. A folder is never listed whole."""
    if isinstance(data, str | os.PathLike):
        path = os.fspath(data)
        if is_folder(path, images):
            return lambda: walk(path, [])
        data = [path] if is_input_name(path) else read_table(path).files(images, keep_missing)
    items = data.paths if isinstance(data, Dataset) else as_items(data)
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise ValueError(f"a store is made from files; got a {type(item).__name__}")
    return lambda: (os.fspath(item) for item in items)


def _absolute(path: AnyPath) -> str:
    # Links keep their names, unless one could change the meaning of "..".
    absolute = Path(path).absolute()
    return str(absolute.parent.resolve() / absolute.name if ".." in absolute.parts else absolute)


def _claim(folder: Path, model: Any) -> str:
    """Make sure that `folder` is this model's store, and return the fingerprint in its manifest."""
    manifest = files.read_manifest(folder) if (folder / STORE_MANIFEST).is_file() else None
    has_content = any((folder / name).exists() for name in (STORE_MODEL, STORE_CHUNKS))
    if manifest and (has_content or manifest["complete"]):
        check_model(folder, recorded := manifest["model"], model)
    else:
        files.write_manifest(folder, recorded := fingerprint(model))
    if intact_model(folder, recorded) is None:
        save(model, folder / STORE_MODEL)
    (folder / STORE_CHUNKS).mkdir(exist_ok=True)
    return recorded


def _collect(outcomes: Iterable[Outcome], total: int, is_remote: bool) -> dict[str, Any]:
    """The content of the manifest, once all chunks are written."""
    chunks: list[dict[str, Any]] = []
    layout, n_features, n_reused = None, 0, 0
    with step("Encoding", total) as advance:
        for name, record, reused in outcomes:
            n_rows = len(record["paths"])
            chunks.append({"name": name, "rows": n_rows})
            n_reused += n_rows * reused
            if n_rows:
                layout, n_features = record["layout"], record["n_features"]
            for path, cause in record["skipped"].items():
                _logger.warning("skipped %s: %s", path, cause)
            if is_remote or reused:  # otherwise the encoder has just said so
                for path in record["blank"]:
                    warnings.warn(
                        f"{path} is blank or too small: its signature is zero", stacklevel=4
                    )
            advance(n_rows + len(record["skipped"]))
    if layout is None:
        raise ValueError("none of the files can be read")
    n_rows = sum(entry["rows"] for entry in chunks)
    if n_reused:
        _logger.info(f"{n_reused:,} of {n_rows:,} signatures were in the store already")
    return {"layout": layout, "shape": [n_rows, n_features], "chunks": chunks}
