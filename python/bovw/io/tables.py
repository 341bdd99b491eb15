"""A table of files as people save it, reduced to a header, rows of text and a column of paths."""

import csv
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path

from bovw.io.folders import is_input_name
from bovw.io.output import from_cell
from bovw.io.table_paths import locate_files

_SEPARATORS = ",;\t| "
_PATH_HEADER = re.compile(r"((image|img|file|photo|picture)s?)?(path|file|name|filename|id)?s?")
# The separator and the header are found in this many first rows.
_OPENING_ROWS = 100


@dataclass(frozen=True)
class Table:
    """Rows of up to `width` cells. `lines` has each one's number in the file."""

    name: str
    header: list[str] | None
    rows: list[list[str]]
    lines: list[int]
    width: int
    path_column: int

    def column(self, index: int) -> list[str]:
        return [row[index] if index < len(row) else "" for row in self.rows]

    def where(self, row: int) -> str:
        return f"{self.name}, row {self.lines[row]}"

    def files(self, images: str | os.PathLike[str] | None, keep_missing: bool) -> list[str]:
        """The file of each row, in `images` or else beside the table."""
        if images is not None and not Path(images).is_dir():
            raise FileNotFoundError(f"there is no folder {os.fspath(images)}")
        names = self.column(self.path_column)
        if "" in names:
            raise ValueError(f"{self.where(names.index(''))}: the file name is empty")
        beside = Path(self.name).parent
        paths, missing = locate_files(
            names, [Path(images)] if images else [beside, beside / "images"]
        )
        if missing and (not keep_missing or len(missing) == len(paths)):
            others = f" (and {len(missing) - 1:,} more)" if missing[1:] else ""
            hint = "; --images DIR says where the files are" if len(missing) == len(paths) else ""
            raise FileNotFoundError(
                f"{self.where(missing[0])}: there is no file {paths[missing[0]]!r}{others}{hint}"
            )
        return paths


def header_key(cell: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", cell).casefold()


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{os.fspath(path)} is not a table in UTF-8 text; save it as 'CSV UTF-8'"
        ) from error


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read a table, whatever its separator, and whatever stands above its header."""
    name = os.fspath(path)
    if is_input_name(name):
        raise ValueError(f"{name} is a single image; expected a folder or a table")
    text = read_text(path)
    separator = max(_SEPARATORS, key=lambda separator: _fitness(text, separator))
    try:
        numbered = list(_rows(text, separator))
    except csv.Error as error:
        raise ValueError(f"{name}, {error}") from error
    first = next((i for i, (_, row) in enumerate(numbered) if any(map(is_input_name, row))), None)
    if first is None:
        raise ValueError(f"{name} has no row with a file name, such as photo.jpg or tokens.npy")
    candidates = [index for index, cell in enumerate(numbered[first][1]) if is_input_name(cell)]
    start, header = _find_header([row for _, row in numbered[:first]], candidates)
    body = [
        (line, row)
        for line, row in numbered[start:]
        if row != header and not (row[0].startswith("#") and not any(map(is_input_name, row)))
    ]
    width = len(header or numbered[first][1])
    for line, row in body:
        if len(row) > width:
            raise ValueError(
                f"{name}, row {line}: {len(row)} cells, but the first row has {width}; "
                f"put a value that contains {separator!r} in double quotes"
            )
    if len(candidates) > 1 and header:
        candidates = [index for index in candidates if header_key(header[index]) == "path"] or [
            index for index in candidates if _is_path_header(header[index])
        ]
    if len(candidates) != 1:
        raise ValueError(f"{name} has several columns of file names; name the right one 'path'")
    rows, lines = [row for _, row in body], [line for line, _ in body]
    return Table(name, header, rows, lines, width, candidates[0])


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, with their numbers, and without empty cells at the end."""
    line = 0
    try:
        reader = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True)
        for line, cells in enumerate(reader, 1):
            row = [from_cell(cell.strip()) for cell in cells]
            while row and not row[-1]:
                row.pop()
            if row:
                yield line, row
    except csv.Error as error:
        raise csv.Error(f"row {line + 1}: {error}; is a double quote left open?") from error


def _fitness(text: str, separator: str) -> tuple[int, int]:
    """How well `separator` sets file names apart: in how many rows, and how cleanly."""
    try:
        rows = [row for _, row in islice(_rows(text, separator), _OPENING_ROWS)]
    except csv.Error:
        return 0, 0
    names = [next(filter(is_input_name, row)) for row in rows if any(map(is_input_name, row))]
    # Spaces are common in names, so only the other separators count against one.
    return len(names), sum(not set(name).intersection(_SEPARATORS.strip(" ")) for name in names)


def _is_path_header(cell: str) -> bool:
    return bool(header_key(cell) and _PATH_HEADER.fullmatch(header_key(cell)))


def _find_header(above: list[list[str]], columns: list[int]) -> tuple[int, list[str] | None]:
    """Where the data starts, and the header among the rows `above` the first file name."""
    for index, row in reversed(list(enumerate(above))):
        if any(_is_path_header(row[column]) for column in columns if column < len(row)):
            return index + 1, row
    is_header = above and len(above[-1]) > max(1, columns[0])
    return len(above), above[-1] if is_header else None
