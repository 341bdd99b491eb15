"""Where a batch's signatures go: an array, a CSR matrix, or a file until they are wanted."""

from io import BytesIO
from typing import IO, Any, Protocol

import numpy as np
from scipy.sparse import csr_matrix

from bovw._core.encoder import compress
from bovw.memory import require_memory


class Rows(Protocol):
    """Threads call `room_for` and `keep` for the inputs of a chunk; then one calls `flush`."""

    #: The most entries of one row that wait for `flush`.
    waiting_entries: int

    def room_for(self, index: int) -> np.ndarray: ...
    def keep(self, index: int, row: np.ndarray) -> None: ...
    def flush(self) -> None: ...
    def result(self) -> Any: ...


class DenseRows:
    waiting_entries = 0

    def __init__(self, n: int, length: int) -> None:
        _require_dense(n, length)
        self._rows = np.empty((n, length), dtype=np.float32)

    def room_for(self, index: int) -> np.ndarray:
        return self._rows[index]

    def keep(self, index: int, row: np.ndarray) -> None:
        """The core wrote it in place."""

    def flush(self) -> None:
        """Nothing waits."""

    def result(self) -> np.ndarray:
        return self._rows


class SparseRows:
    """Non-zeros are appended to two streams, which grow in place and become the matrix."""

    def __init__(self, n: int, length: int) -> None:
        self.shape = n, length
        self.waiting_entries = length
        self._waiting: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._offsets = [0]
        self._indices, self._values = BytesIO(), BytesIO()

    def room_for(self, index: int) -> np.ndarray:
        return np.empty(self.shape[1], dtype=np.float32)

    def keep(self, index: int, row: np.ndarray) -> None:
        self._waiting[index] = compress(row)

    def flush(self) -> None:
        is_first = len(self._offsets) == 1
        for index in sorted(self._waiting):
            indices, values = self._waiting.pop(index)
            self._offsets.append(self._offsets[-1] + len(indices))
            self._append(indices, values)
        if is_first:
            done = len(self._offsets) - 1
            self._foresee(self._offsets[-1] * (self.shape[0] - done) // done)

    def result(self) -> Any:
        indices = np.frombuffer(self._indices.getbuffer(), dtype=np.int32)
        values = np.frombuffer(self._values.getbuffer(), dtype=np.float32)
        return csr_matrix((values, indices, self._offsets), shape=self.shape)

    def _append(self, indices: np.ndarray, values: np.ndarray) -> None:
        self._indices.write(indices.data)
        self._values.write(values.data)

    def _foresee(self, entries: int) -> None:
        what = f"{self.shape[0]:,} sparse signatures"
        require_memory(8 * entries, what, "write them to a store with bovw encode")


class SpooledRows(SparseRows):
    """Non-zeros wait in a file, which several of these may share."""

    def __init__(self, n: int, length: int, file: IO[bytes], dense: bool) -> None:
        super().__init__(n, length)
        if dense:
            _require_dense(n, length)
        self._file, self._dense = file, dense
        self._places: list[int] = []

    def result(self) -> Any:
        rows = DenseRows(*self.shape) if self._dense else SparseRows(*self.shape)
        for index, place in enumerate(self._places):
            self._file.seek(place)
            n_bytes = 4 * (self._offsets[index + 1] - self._offsets[index])
            indices = np.frombuffer(self._file.read(n_bytes), dtype=np.int32)
            row = rows.room_for(index)
            row[:] = 0
            row[indices] = np.frombuffer(self._file.read(n_bytes), dtype=np.float32)
            rows.keep(index, row)
            rows.flush()
        return rows.result()

    def _append(self, indices: np.ndarray, values: np.ndarray) -> None:
        self._places.append(self._file.tell())
        self._file.writelines([indices.data, values.data])


def _require_dense(n: int, length: int) -> None:
    what = f"{n:,} signatures of {length:,} dimensions"
    require_memory(4 * n * length, what, 'use output="csr", fewer words or regions, or a store')
