"""A matrix that is only ever read a chunk of rows at a time, from memory or from disk."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, TypeVar

import numpy as np
from scipy import sparse

from bovw.io.store.encoding import default_chunk_size
from bovw.memory import format_bytes
from bovw.runtime import one_blas_thread, parallel_map, thread_count, threads, tiles

Result = TypeVar("Result")
Reader = Callable[[], Any]

# Results wait in memory until those before them are done.
WAITING_BYTES = 256 << 20
MORE_ROOM = "set TMPDIR to a folder with more room"


@dataclass(frozen=True)
class Chunked:
    """Each of `chunks` is a number of rows, and a function that gives them, dense or CSR."""

    chunks: Sequence[tuple[int, Reader]]
    width: int

    def map(self, function: Callable[[Any, slice], Result], result_bytes: int) -> Iterator[Result]:
        """``function(matrix, its rows)`` of each chunk: computed in parallel, given in order."""
        stops = np.cumsum([n_rows for n_rows, _ in self.chunks]).tolist()

        def run(index: int) -> Result:
            n_rows, read = self.chunks[index]
            return function(read(), slice(stops[index] - n_rows, stops[index]))

        at_once = int(np.clip(WAITING_BYTES // result_bytes, 1, 16 * thread_count()))
        for batch in tiles(len(self.chunks), at_once):
            indices = range(batch.start, batch.stop)
            # With fewer items than threads, `parallel_map` would run them one after another.
            with (
                threads(len(indices) if len(indices) < thread_count() else None),
                one_blas_thread(),
            ):
                results = parallel_map(run, indices)
            yield from results
            del results


def row_tiles(shape: tuple[int, int]) -> list[slice]:
    return tiles(shape[0], default_chunk_size(shape[1]))


def in_memory(matrix: Any) -> Chunked:
    chunks = [(t.stop - t.start, partial(matrix.__getitem__, t)) for t in row_tiles(matrix.shape)]
    return Chunked(chunks, matrix.shape[1])


def require_spool_room(n_bytes: int, what: str) -> None:
    folder = tempfile.gettempdir()
    if n_bytes > (free := shutil.disk_usage(folder).free):
        raise OSError(
            f"{what} would take {format_bytes(n_bytes)} in {folder}, but {format_bytes(free)} is "
            f"free; give the encoder output='csr', or {MORE_ROOM}"
        )


@contextmanager
def spooled(matrices: Iterable[Any]) -> Iterator[Chunked]:
    """`matrices` in a temporary file. It has no name, so even a killed process leaves nothing."""
    with tempfile.TemporaryFile(buffering=0) as file:
        chunks = []
        for matrix in matrices:
            chunks.append((matrix.shape[0], _write_matrix(file, matrix)))
            width = matrix.shape[1]
        del matrix
        yield Chunked(chunks, width)


def _write_matrix(file: IO[bytes], matrix: Any) -> Reader:
    if not sparse.issparse(matrix):
        return _write_array(file, matrix)
    parts = [_write_array(file, part) for part in (matrix.data, matrix.indices, matrix.indptr)]
    shape = matrix.shape
    return lambda: sparse.csr_array(tuple(read() for read in parts), shape=shape)


def _write_array(file: IO[bytes], array: np.ndarray) -> Reader:
    if not array.size:
        return array.copy
    offset = file.seek(-file.tell() % 64, 1)
    try:
        array.tofile(file)
    except OSError as error:
        raise OSError(
            f"cannot keep the signatures in {tempfile.gettempdir()} ({error}); {MORE_ROOM}"
        ) from error
    return partial(np.memmap, file, array.dtype, "r", offset, array.shape)
