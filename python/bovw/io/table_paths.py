"""Finding the files that a table names, although it may have been written on another machine."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

# The folder is chosen by this many names, spread over the table.
_SAMPLE = 64
_DEEPEST_CUT = 32

Placement = Callable[[str], Path]


def locate_files(names: Sequence[str], folders: Sequence[Path]) -> tuple[list[str], list[int]]:
    """The path for each name, and the indices of those that do not exist.

    All names are placed in the same way, so that a missing file is never mistaken for one of the
    same name elsewhere.
    """
    listing = cache(_listing)

    def find(path: Path) -> Path | None:
        if os.path.isfile(path):  # noqa: PTH113, as Path.is_file raises on overlong names
            return path
        found = Path(path.anchor)
        for part in path.parts[bool(path.anchor) :]:
            if not os.path.lexists(found / part):
                matches = listing(found).get(_folded(part), [])
                if len(matches) != 1:
                    return None
                part = matches[0]
            found /= part
        return found if found.is_file() else None

    sample = names[:: 1 + len(names) // _SAMPLE]
    placements = list(_placements(names, folders))
    place = next(
        (place for place in placements if any(find(place(name)) for name in sample)), placements[0]
    )
    paths, missing = [], []
    for index, path in enumerate(map(place, names)):
        if (found := find(path)) is None:
            missing.append(index)
        paths.append(str(found or path))
    return paths, missing


def _placements(names: Sequence[str], folders: Sequence[Path]) -> Iterator[Placement]:
    """Names as they are; then, if all are absolute, without ever more of their common start."""

    def placement(folder: Path, cut: int) -> Placement:
        if cut:
            return lambda name: folder.joinpath(*PureWindowsPath(name).parts[cut:])
        return lambda name: folder / name.replace("\\", "/")

    yield from (placement(folder, 0) for folder in folders)
    if all(PureWindowsPath(name).root for name in names):
        parents = {PureWindowsPath(name).parent.parts for name in names}
        for cut, level in enumerate(islice(zip(*parents, strict=False), _DEEPEST_CUT), 1):
            if len(set(level)) > 1:
                break
            yield from (placement(folder, cut) for folder in folders)


def _folded(name: str) -> str:
    """A name as Windows and macOS compare it."""
    return normalize("NFC", name).casefold()


def _listing(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    if folder.is_dir() and os.access(folder, os.R_OK):
        for entry in folder.iterdir():
            names.setdefault(_folded(entry.name), []).append(entry.name)
    return names
