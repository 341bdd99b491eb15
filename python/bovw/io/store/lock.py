"""One writer at a time. The lock is the operating system's, so it ends when its process does."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bovw.io.folders import STORE_LOCK, STORE_MANIFEST
from bovw.io.output import is_partial
from bovw.io.store import files


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Hold a store, or a new or empty folder, against all other threads and processes."""
    _check_is_ours(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # A singleton can be taken again by the thread that holds it. A soft lock would outlive a kill.
    lock = FileLock(folder.resolve() / STORE_LOCK, is_singleton=True, fallback_to_soft=False)
    try:
        held = lock.acquire(blocking=False)
    except Timeout as error:
        raise BlockingIOError(
            f"another run is writing the store {folder}; wait for it to end, or use another folder"
        ) from error
    except OSError as error:
        raise type(error)(f"cannot lock the store {folder}: {error.strerror or error}") from error
    with held:
        yield


def _check_is_ours(folder: Path) -> None:
    """Leave any other folder as it is, without so much as a lock file."""
    is_free = not folder.exists() or (
        folder.is_dir()
        and all(path.name == STORE_LOCK or is_partial(path.name) for path in folder.iterdir())
    )
    if is_free:
        return
    if not (folder / STORE_MANIFEST).is_file():
        raise FileExistsError(
            f"{folder} exists and is not a signature store; choose a new or empty folder"
        )
    files.read_manifest(folder)
