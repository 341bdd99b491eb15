"""The files of a store.

A chunk is named by a digest of all that its signatures depend on, and its record is written after
its arrays. So a chunk with a record is whole, and is right for whoever asks for that name. The
manifest lists the chunks, and is replaced in one step when all are there.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from bovw.io.folders import STORE_CHUNKS, STORE_MANIFEST
from bovw.io.inputs import DAMAGE
from bovw.io.models import check_format
from bovw.io.output import atomic_write, is_partial
from bovw.io.state import checked_csr
from bovw.io.survey import file_digest

FORMAT = "bovw-store"
FORMAT_VERSION = 1
NAME_LENGTH = 32

_SUFFIXES = {"dense": (".npy",), "csr": (".data.npy", ".indices.npy", ".indptr.npy")}
_NAME = re.compile(f"[0-9a-f]{{{NAME_LENGTH}}}")
_CHUNK_FILE = re.compile(rf"({_NAME.pattern})(\.json|(\.data|\.indices|\.indptr)?\.npy)")


def _write_json(content: Any, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(content, indent=1).encode())


def write_manifest(folder: Path, model: str, **content: Any) -> None:
    """Without `content`, the manifest only claims the folder for the model's fingerprint."""
    header = {"format": FORMAT, "version": FORMAT_VERSION, "model": model}
    _write_json({**header, "complete": bool(content), **content}, folder / STORE_MANIFEST)


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / STORE_MANIFEST).is_file():
        cause = f"it has no {STORE_MANIFEST}" if folder.exists() else "there is no such folder"
        raise ValueError(f"{folder} is not a signature store: {cause}")
    try:
        manifest = json.loads((folder / STORE_MANIFEST).read_bytes())
        check_format(manifest, FORMAT, FORMAT_VERSION)
        if not _is_well_formed(manifest):
            raise ValueError("its manifest is damaged")
    except DAMAGE as error:
        raise ValueError(f"cannot open {folder} as a signature store: {error}") from error
    return manifest


def _is_well_formed(manifest: dict[str, Any]) -> bool:
    match manifest:
        case {"model": str(), "complete": False}:
            return True
        case {
            "model": str(),
            "complete": True,
            "layout": "dense" | "csr",
            "shape": [int(n_rows), int(n_features)],
            "chunks": list(chunks),
        }:
            rows = [_rows_of(entry) for entry in chunks]
            return min(n_rows, n_features) > 0 and min(rows, default=0) >= 0 and sum(rows) == n_rows
    return False


def _rows_of(entry: Any) -> int:
    match entry:
        case {"name": str(name), "rows": int(rows)} if _NAME.fullmatch(name):
            return rows
    return -1


def write_chunk(folder: Path, name: str, signatures: Any, **content: Any) -> dict[str, Any]:
    """Write a chunk and return its record. `signatures` is None if all its files were skipped."""
    record: dict[str, Any] = {**content, "sha256": {}}
    if signatures is not None:
        layout = "csr" if sparse.issparse(signatures) else "dense"
        record |= {"layout": layout, "n_features": int(signatures.shape[1])}
        arrays = [signatures]
        if layout == "csr":
            arrays = [signatures.data, signatures.indices, signatures.indptr]
        for suffix, array in zip(_SUFFIXES[layout], arrays, strict=True):
            path = folder / STORE_CHUNKS / (name + suffix)
            with atomic_write(path) as file:
                np.save(file, array, allow_pickle=False)
            record["sha256"][path.name] = file_digest(path)
    _write_json(record, folder / STORE_CHUNKS / f"{name}.json")
    return record


def read_record(folder: Path, name: str, n_rows: int | None = None) -> dict[str, Any]:
    with _reporting_damage(folder):
        record = json.loads((folder / STORE_CHUNKS / f"{name}.json").read_bytes())
        match record:
            case {"paths": list(paths), "skipped": dict(), "blank": list(), "sha256": dict()}:
                if n_rows in (None, len(paths)):
                    return dict(record)
        raise ValueError(f"the record of chunk {name} is invalid")


def whole_record(folder: Path, name: str) -> dict[str, Any] | None:
    """The record of a chunk, if it is there and all its arrays pass their checksums."""
    try:
        record = read_record(folder, name)
    except ValueError:
        return None
    files = [name + suffix for suffix in _SUFFIXES.get(str(record.get("layout")), ())]
    digests = {file: file_digest(folder / STORE_CHUNKS / file) for file in files}
    return record if digests == record["sha256"] else None


def recorded_paths(folder: Path) -> Iterator[str]:
    """The files of all readable chunks, also of those that an unfinished run has written."""
    for path in (folder / STORE_CHUNKS).glob("*.json"):
        with suppress(ValueError):
            yield from read_record(folder, path.stem)["paths"]


def read_signatures(folder: Path, name: str, layout: str, shape: tuple[int, int]) -> Any:
    """A chunk's signatures, mapped from their files. Changing them leaves the files alone."""
    with _reporting_damage(folder):
        arrays = [
            np.asarray(np.lib.format.open_memmap(folder / STORE_CHUNKS / (name + suffix), mode="c"))
            for suffix in _SUFFIXES[layout]
        ]
        signatures = checked_csr(arrays, shape) if layout == "csr" else arrays[0]
        if signatures.shape != shape or signatures.dtype != np.float32:
            raise ValueError(f"chunk {name} is not {shape[0]} x {shape[1]} float32")
        return signatures


@contextmanager
def _reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, FileNotFoundError) as error:
        raise ValueError(
            f"the store {folder} is damaged or has changed ({error}); encoding it again mends it"
        ) from error


def remove_unused(folder: Path, used: set[str]) -> None:
    """Delete other chunks and half-written files. Files of any other name are not ours."""
    for path in [*folder.iterdir(), *(folder / STORE_CHUNKS).iterdir()]:
        chunk = _CHUNK_FILE.fullmatch(path.name) if path.parent != folder else None
        if is_partial(path.name) or (chunk and chunk[1] not in used):
            path.unlink(missing_ok=True)
