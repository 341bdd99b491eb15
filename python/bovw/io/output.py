"""Writing files so that nothing is lost, and tables so that text stays text."""

import csv
import errno
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import StringIO, TextIOWrapper
from pathlib import Path
from typing import IO, Any, BinaryIO

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_PARTIAL = re.compile(r"\.bovw-[0-9a-f]{16}\.partial")


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise the OSError that writing `path` would, without touching it."""
    try:
        if Path(path).is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise OSError(errno.EISDIR, "it is a folder")
        if Path(path).exists() and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, "it is read-only")
        if not _is_stream(path):
            folder = Path(os.path.realpath(path)).parent
            if not folder.is_dir():
                raise OSError(errno.ENOENT, f"there is no folder {folder}")
            tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise type(error)(f"cannot write {os.fspath(path)}: {error.strerror}") from error


def _is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a pipe or a device, which must be written to and not replaced."""
    return Path(path).exists() and not Path(path).is_file()


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` once it is whole and on disk, or not at all."""
    check_writable(path)
    if _is_stream(path):
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".bovw-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.filename not in (None, str(partial)):
            raise
        raise type(error)(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)
    _sync_folder(target.parent)


def is_partial(name: str) -> bool:
    """Whether a file of this name is what a killed `atomic_write` leaves behind."""
    return _PARTIAL.fullmatch(name) is not None


def _sync_folder(folder: Path) -> None:
    if os.name == "posix" and os.access(folder, os.R_OK):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network file systems
                raise
        finally:
            os.close(descriptor)


def write_csv(rows: Iterable[Iterable[Any]], target: str | os.PathLike[str] | IO[str]) -> None:
    """Write `rows`, the header first, to a path (atomically, as UTF-8) or to a text stream.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    if not isinstance(target, str | os.PathLike):
        for row in rows:
            line = StringIO()
            # Only with its default line ending does the writer quote both CR and LF in a cell.
            csv.writer(line).writerow(map(_as_text, row))
            target.write(line.getvalue().removesuffix("\r\n") + "\n")
        return
    with atomic_write(target) as file:
        stream = TextIOWrapper(file, encoding="utf-8", errors="surrogateescape", newline="")
        write_csv(rows, stream)
        stream.detach()


def from_cell(cell: str) -> str:
    """The text that `write_csv` wrote as `cell`."""
    return cell[1:] if cell.startswith("'") and _as_text(cell[1:]) == cell else cell


def _as_text(value: Any) -> Any:
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value
