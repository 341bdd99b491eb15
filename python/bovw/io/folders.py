"""Finding images and descriptor files in folders, among the junk that gathers there."""

import os
from collections.abc import Iterator
from pathlib import Path

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".j2k", ".tga", ".avif", ".heic", ".heif"),
)
DESCRIPTOR_SUFFIXES = (".npy", ".npz")

STORE_MANIFEST, STORE_MODEL, STORE_CHUNKS = "manifest.json", "model.bovw", "chunks"
STORE_LOCK = ".bovw-lock"

_SYSTEM_FOLDERS = ("__macosx", "__pycache__", "@eadir", "$recycle.bin", "lost+found")


def is_input_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES + DESCRIPTOR_SUFFIXES)


def _is_store(folder: Path) -> bool:
    """Whether `folder` is a signature store, whose .npy files are no descriptor sets."""
    parts = STORE_MANIFEST, STORE_MODEL, STORE_CHUNKS
    return (folder / STORE_LOCK).exists() or all((folder / name).exists() for name in parts)


def list_folder(folder: str, skipped: list[str]) -> tuple[list[str], list[str]]:
    """The inputs and the subfolders right inside `folder`, sorted. The rest joins `skipped`."""
    inputs: list[str] = []
    subfolders: list[str] = []
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            # A broken link with an image's name stays in, so that reading it reports it.
            is_broken = entry.is_symlink() and not os.path.exists(entry)  # noqa: PTH110
            if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FOLDERS:
                skipped.append(entry.path)
            elif not is_broken and entry.is_dir():
                (skipped if _is_store(Path(entry)) else subfolders).append(entry.path)
            elif is_input_name(entry.name) and (is_broken or entry.is_file()):
                inputs.append(entry.path)
            else:
                skipped.append(entry.path)
    return inputs, subfolders


def walk(folder: str, skipped: list[str], inside: str | None = None) -> Iterator[str]:
    """The inputs at any depth under `folder`, which may itself be listed `inside` another.

    Links are followed, but no folder is entered twice, and none that contains the start.
    """
    start = Path(folder).resolve()
    seen = set(start.parents)
    if inside is not None:
        seen.update([Path(inside).resolve(), *Path(inside).resolve().parents])
    pending = [folder]
    while pending:
        current = pending.pop()
        if (real := Path(current).resolve()) in seen:
            skipped.append(current)
            continue
        seen.add(real)
        inputs, subfolders = list_folder(current, skipped)
        yield from inputs
        pending.extend(reversed(subfolders))
