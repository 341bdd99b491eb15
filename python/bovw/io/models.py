"""Model files: a zip of ``model.json`` and ``arrays/<sha256>.npy``. Loading one runs no code."""

import hashlib
import json
import math
import os
import zipfile
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from bovw import __version__
from bovw.io.inputs import DAMAGE_IN_ZIP
from bovw.io.output import atomic_write
from bovw.io.state import ARRAY_KINDS, array_digest, from_tree, to_tree
from bovw.limits import MAX_MANIFEST_BYTES, MAX_MODEL_BYTES
from bovw.memory import format_bytes, require_memory

FORMAT = "bovw-model"
FORMAT_VERSION = 1
_MANIFEST = "model.json"


def fingerprint(estimator: Any) -> str:
    """A SHA-256 of all parameters and fitted state, which saving and loading do not change.

    Compare only those of one process: a class's parameters differ from version to version.
    """
    return _tree_digest(to_tree(estimator)[0])


def _tree_digest(tree: Any) -> str:
    return hashlib.sha256(json.dumps(tree, sort_keys=True).encode()).hexdigest()


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model, or any single stage, to `path`. An old file stays whole until the new one is.

    The same model always gives the same bytes.
    """
    if not hasattr(model, "get_params"):
        raise ValueError(f"expected a model, then a path; got {type(model).__name__} first")
    tree, arrays = to_tree(model)
    header = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": f"bovw {__version__}"}
    manifest = json.dumps({**header, "sha256": _tree_digest(tree), "model": tree}, indent=1)
    _check_size(len(manifest), sum(array.nbytes for array in arrays.values()))
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_member(_MANIFEST), manifest)
        for digest, array in arrays.items():
            with archive.open(_member(f"arrays/{digest}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)  # dated 1980, not now
    member.external_attr = 0o644 << 16
    return member


def _check_size(manifest_bytes: int, total_bytes: int) -> None:
    for what, size, limit in (
        ("the model's description", manifest_bytes, MAX_MANIFEST_BYTES),
        ("the model", total_bytes, MAX_MODEL_BYTES),
    ):
        if size > limit:
            raise ValueError(
                f"{what} takes {format_bytes(size)} unpacked; the limit is {format_bytes(limit)}"
            )


def check_format(manifest: Any, name: str, version: int) -> None:
    """Require the manifest of a model file or of a store to be of a format that can be read."""
    if not isinstance(manifest, dict) or manifest.get("format") != name:
        raise ValueError(f"its format is not {name}")
    if (found := manifest.get("version")) != version:
        is_newer = isinstance(found, int) and found > version
        advice = "; it needs a newer bovw" if is_newer else ""
        raise ValueError(f"it has format version {found!r}, and this bovw reads {version}{advice}")


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote. Only the classes of `bovw.catalog` are built."""
    return load_with_fingerprint(path)[0]


def load_with_fingerprint(path: str | os.PathLike[str]) -> tuple[Any, str]:
    """The model, and the fingerprint that it had in the version that saved it."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read_model(archive)
        except (*DAMAGE_IN_ZIP, OSError, AttributeError, IndexError) as error:
            cause = str(error).partition("\n")[0]
            if type(error) is not ValueError:
                cause = f"it is cut short, damaged or not a model file ({cause})"
            raise ValueError(f"cannot load {os.fspath(path)}: {cause}") from error


def _read_model(archive: zipfile.ZipFile) -> tuple[Any, str]:
    members = archive.infolist()
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise zipfile.BadZipFile("unknown compression")  # zipfile unpacks the others unbounded
    unpacked = sum(member.file_size for member in members)
    manifest_bytes = archive.getinfo(_MANIFEST).file_size
    _check_size(manifest_bytes, unpacked)
    require_memory(unpacked, "the model", "load it on a machine with more memory")
    with archive.open(_MANIFEST) as member:
        manifest = json.loads(member.read(manifest_bytes))
    check_format(manifest, FORMAT, FORMAT_VERSION)
    if _tree_digest(manifest["model"]) != manifest["sha256"]:
        raise ValueError("it was altered or damaged: the description fails its checksum")
    if manifest["model"]["kind"] != "estimator":
        raise ValueError("it holds no model")
    return from_tree(manifest["model"], cache(partial(_read_array, archive))), manifest["sha256"]


def _read_array(archive: zipfile.ZipFile, digest: str) -> np.ndarray:
    info = archive.getinfo(f"arrays/{digest}.npy")
    with archive.open(info) as member:
        # NumPy allocates what the header claims, so hold that to the member's size first.
        is_plain = np.lib.format.read_magic(member) == (1, 0)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        claimed = member.tell() + math.prod(shape) * dtype.itemsize
        if is_plain and dtype.kind in ARRAY_KINDS and dtype.itemsize and claimed == info.file_size:
            member.seek(0)
            array = np.lib.format.read_array(member, allow_pickle=False)
            if array_digest(array) == digest:
                return array
    raise ValueError("it was altered or damaged: an array fails its checksum")
