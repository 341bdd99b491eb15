"""A store as its users see it."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bovw.io.datasets import AnyPath
from bovw.io.inputs import as_items
from bovw.io.store import files
from bovw.io.store.encoding import default_chunk_size, signatures_of
from bovw.io.store.identity import check_model, stored_model
from bovw.io.store.search import Matches, nearest
from bovw.io.store.writer import write_store
from bovw.memory import require_memory
from bovw.progress import step
from bovw.validation import check_integer

# A match has a row, a similarity and a path, and is copied while it is sorted.
_BYTES_PER_MATCH = 64


class Chunk(NamedTuple):
    """Consecutive `rows` of a store. `signatures` is a float32 array or a CSR array."""

    rows: slice
    paths: list[str]
    signatures: Any


class SignatureStore:
    """A folder of signatures, with the paths of their images and the model that made them.

    `encode` writes one; the constructor opens one.

    Parameters
    ----------
    path : str or Path
    model : fitted estimator, optional
        Refuse the store unless this very model made it.

    Attributes
    ----------
    shape : (number of signatures, their length)
    layout : "dense" or "csr"
    """

    def __init__(self, path: AnyPath, model: Any = None) -> None:
        self.path = Path(path).absolute()
        self._manifest = files.read_manifest(Path(path))
        if model is not None:
            check_model(Path(path), self._manifest["model"], model)
        if not self._manifest["complete"]:
            raise ValueError(f"the store {path} is unfinished; encode again to resume it")
        self.shape: tuple[int, int] = tuple(self._manifest["shape"])
        self.layout: str = self._manifest["layout"]

    @classmethod
    def encode(
        cls,
        model: Any,
        data: Any,
        path: AnyPath,
        *,
        images: AnyPath | None = None,
        on_error: str = "stop",
        scheduler: Any = None,
        chunk_size: int | None = None,
    ) -> "SignatureStore":
        """Make the store at `path` hold the signatures of exactly the files in `data`, in order.

        Chunks that are already there, for files with the same bytes, are kept. So calling this
        again resumes an interrupted run, or follows changes to the files.

        Parameters
        ----------
        model : a fitted `Encoder` or `ImageClassifier`
        data : a folder, a table, a `Dataset` or a list of files
        path : a new or empty folder, or a store of the same model
        images : the folder of a table's files, if they are not beside it
        on_error : "stop" or "skip", for unreadable files
        scheduler : the address of a Dask scheduler, or a Dask client, to do the work
        chunk_size : the most files in a chunk; by default 64 to 512, by the signatures' length
        """
        write_store(
            model,
            data,
            Path(path),
            images=images,
            on_error=on_error,
            scheduler=scheduler,
            chunk_size=chunk_size,
        )
        return cls(path)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"SignatureStore({str(self.path)!r})"

    @cached_property
    def model(self) -> Any:
        """The model that made the signatures."""
        return stored_model(self.path, self._manifest["model"])

    @cached_property
    def paths(self) -> list[str]:
        """The absolute path of each row's file."""
        return [path for name, rows in self._spans() for path in self._paths(name, rows)]

    @property
    def skipped(self) -> dict[str, str]:
        """The files that were left out, each with the cause."""
        records = (
            files.read_record(self.path, entry["name"]) for entry in self._manifest["chunks"]
        )
        return {path: cause for record in records for path, cause in record["skipped"].items()}

    def chunks(self) -> Iterator[Chunk]:
        """All rows in order, a chunk at a time. Only the chunks that you keep stay in memory."""
        for name, rows in self._spans():
            yield Chunk(rows, self._paths(name, rows), self._signatures(name, rows))

    def readers(self) -> list[tuple[int, Callable[[], Any]]]:
        """For each chunk, its number of rows and a function that reads their signatures.

        Unlike `chunks`, they can be called in any order, repeatedly and from several threads.
        """
        return [(r.stop - r.start, partial(self._signatures, name, r)) for name, r in self._spans()]

    def read(self) -> Any:
        """All signatures as one array, or as one CSR array."""
        what, remedy = "the store's signatures", "go through its chunks() instead"
        if self.layout == "csr":
            require_memory(sum(24 * chunk.signatures.nnz for chunk in self.chunks()), what, remedy)
            return sparse.vstack([chunk.signatures.copy() for chunk in self.chunks()], format="csr")
        require_memory(4 * self.shape[0] * self.shape[1], what, remedy)
        signatures = np.empty(self.shape, np.float32)
        for chunk in self.chunks():
            signatures[chunk.rows] = chunk.signatures
        return signatures

    def search(self, queries: Any, top: int = 10) -> Matches:
        """The `top` stored images nearest to each of a batch of images or descriptor sets.

        The search is exact, by the cosine of the signatures. For signatures of unit length, that
        is also the order of Euclidean distance.
        """
        check_integer("top", top)
        items = as_items(queries)
        if not len(items):
            raise ValueError("there is no image to search for")
        top = min(top, len(self))
        require_memory(_BYTES_PER_MATCH * len(items) * top, "the matches", "ask for fewer")
        size = default_chunk_size(self.shape[1])
        found = [
            nearest(signatures_of(self.model, items[start : start + size]), self._scan(), top)
            for start in range(0, len(items), size)
        ]
        similarities, rows = (np.vstack(part) for part in zip(*found, strict=True))
        return Matches(self._paths_at(rows), similarities, rows)

    def _scan(self) -> Iterator[Any]:
        with step("Searching", len(self)) as advance:
            for name, rows in self._spans():
                yield self._signatures(name, rows)
                advance(rows.stop - rows.start)

    def _paths_at(self, rows: np.ndarray) -> list[list[str]]:
        wanted = np.unique(rows)
        paths = {}
        for name, span in self._spans():
            first, last = np.searchsorted(wanted, (span.start, span.stop))
            if first < last:
                listed = self._paths(name, span)
                paths.update({row: listed[row - span.start] for row in wanted[first:last].tolist()})
        return [[paths[row] for row in line] for line in rows.tolist()]

    def _spans(self) -> Iterator[tuple[str, slice]]:
        start = 0
        for entry in self._manifest["chunks"]:
            if entry["rows"]:
                yield entry["name"], slice(start, start := start + entry["rows"])

    def _paths(self, name: str, rows: slice) -> list[str]:
        return files.read_record(self.path, name, rows.stop - rows.start)["paths"]

    def _signatures(self, name: str, rows: slice) -> Any:
        shape = (rows.stop - rows.start, self.shape[1])
        return files.read_signatures(self.path, name, self.layout, shape)
