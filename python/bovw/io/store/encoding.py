"""Cutting a stream of files into chunks, and encoding one chunk, here or on a worker."""

import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextvars import Context
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bovw import __version__
from bovw.io.images import Flipped
from bovw.io.store import files
from bovw.io.survey import file_digest, find_unreadable
from bovw.runtime import parallel_map

_CHUNK_BYTES = 64 << 20
_FEWEST_ROWS, _MOST_ROWS = 64, 512


@dataclass(frozen=True)
class Job:
    """All that a worker needs besides the paths. `model` is the manifest's fingerprint."""

    folder: Path
    model: str
    skip_unreadable: bool
    mirrored: bool = False
    version: str = __version__


class Outcome(NamedTuple):
    name: str
    record: dict[str, Any]
    reused: bool


def default_chunk_size(n_features: int) -> int:
    return min(max(_CHUNK_BYTES // (4 * n_features), _FEWEST_ROWS), _MOST_ROWS)


def cut_into_chunks(paths: Iterable[str], size: int) -> Iterator[list[str]]:
    """Runs of `size` / 2 to `size` paths.

    A run ends where a path's own hash says so. One file more or less then moves only the cuts near
    it, where cutting by count would move all later ones and have their chunks encoded again.
    """
    chunk: list[str] = []
    for path in paths:
        chunk.append(path)
        is_mark = zlib.crc32(os.fsencode(path)) % (size // 4 + 1) == 0
        if len(chunk) == size or (is_mark and 2 * len(chunk) >= size):
            yield chunk
            chunk = []
    if chunk:
        yield chunk


def encode_chunk(model: Any, job: Job, paths: list[str]) -> Outcome:
    """See to it that the store has the chunk of `paths` as they are now."""
    # An empty context has no listeners: progress is told for the whole job, not for each chunk.
    return Context().run(_encode_chunk, model, job, paths)


def _encode_chunk(model: Any, job: Job, paths: list[str]) -> Outcome:
    stamps = [_stamp(path) for path in paths]
    digests = parallel_map(file_digest, paths)
    content = json.dumps([job.version, job.model, job.mirrored, paths, digests])
    name = hashlib.sha256(content.encode()).hexdigest()[: files.NAME_LENGTH]
    record = files.whole_record(job.folder, name)
    if record is not None and _would_skip_again(job, record["skipped"]):
        return Outcome(name, record, reused=True)

    signatures, skipped = _transform(model, paths, job)
    for path, stamp in zip(paths, stamps, strict=True):
        if _stamp(path) != stamp:
            raise OSError(f"{path} changed while it was being encoded; run again to resume")
    kept = [path for path in paths if path not in skipped]
    blank = [kept[row] for row in _zero_rows(signatures)] if kept else []
    record = files.write_chunk(
        job.folder, name, signatures, paths=kept, skipped=skipped, blank=blank
    )
    return Outcome(name, record, reused=False)


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = Path(path).stat()
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns


def _would_skip_again(job: Job, skipped: dict[str, str]) -> bool:
    return not skipped or (job.skip_unreadable and find_unreadable(list(skipped)) == skipped)


def _transform(model: Any, paths: list[str], job: Job) -> tuple[Any, dict[str, str]]:
    """The signatures and the skipped files. Files are tried singly only after a failure."""

    def encode(some: list[str]) -> Any:
        return signatures_of(model, list(map(Flipped, some)) if job.mirrored else some)

    try:
        return encode(paths), {}
    except (ValueError, OSError) as error:
        if not (skipped := find_unreadable(paths)):
            raise
        if not job.skip_unreadable:
            path, cause = next(iter(skipped.items()))
            raise ValueError(
                f"cannot read {path}: {cause}; finished chunks are kept, and --on-error skip "
                "leaves such files out"
            ) from error
    kept = [path for path in paths if path not in skipped]
    return encode(kept) if kept else None, skipped


def signatures_of(model: Any, items: Any) -> Any:
    """What `model` makes of `items`, as a C-ordered array or a CSR matrix of float32."""
    signatures = model.transform(items)
    if sparse.issparse(signatures):
        return sparse.csr_array(signatures, dtype=np.float32)
    return np.ascontiguousarray(signatures, dtype=np.float32)


def _zero_rows(signatures: Any) -> np.ndarray:
    if sparse.issparse(signatures):
        return np.flatnonzero((signatures != 0).sum(axis=1) == 0)
    return np.flatnonzero(~signatures.any(axis=1))
