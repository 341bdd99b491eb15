"""The labels and groups in a table's columns."""

import re
import warnings
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from bovw.io.tables import Table, header_key, read_text
from bovw.memory import require_memory

_LIST_HEADERS = ("labels", "tags", "classes", "categories", "concepts")
_LABEL_HEADERS = (*_LIST_HEADERS, "label", "tag", "class", "classname", "category", "target")
_GROUP_HEADERS = ("group", "groups", "groupid")
_ASIDE_HEADER = re.compile("(image)?id|index|unnamed0|(remark|comment|note|description)s?")
_FLAG_WORDS = {"true": 1, "false": 0, "yes": 1, "no": 0}

Labels = tuple[np.ndarray, list[str]]


def read_labels(table: Table) -> tuple[np.ndarray, list[str], np.ndarray | None]:
    """The labels, their sorted names, and the groups if there are any."""
    columns = [index for index in range(table.width) if index != table.path_column]
    if table.header is None:
        columns = [index for index in columns if any(table.column(index))]
        if len(columns) > 1:
            return *_from_flags(table, columns, _concepts(table, len(columns))), None
        return *_from_text(table, _only(table, columns, "label"), ""), None
    header = table.header
    keys = [header_key(name) for name in header]
    # A nameless column before the paths holds row numbers.
    columns = [
        index
        for index in columns
        if header[index] or (index > table.path_column and any(table.column(index)))
    ]
    groups = None
    if grouping := [index for index in columns if keys[index] in _GROUP_HEADERS]:
        groups = _as_array(_filled(table, _only(table, grouping, "group"), "group"))
        columns.remove(grouping[0])
    # A column of 0 and 1 named "note" is a label like any other.
    columns = [
        index
        for index in columns
        if not _ASIDE_HEADER.fullmatch(keys[index]) or None not in map(_flag, table.column(index))
    ] or columns
    named = [index for index in columns if keys[index] in ("label", "labels")]
    named = named or [index for index in columns if keys[index] in _LABEL_HEADERS]
    if not named and len(columns) > 1:
        return *_from_flags(table, columns, [header[index] for index in columns]), groups
    column = _only(table, named or columns, "label")
    if unused := [repr(header[index]) for index in columns if index != column]:
        warnings.warn(
            f"{table.name}: the labels are in {header[column]!r}; not used: {', '.join(unused)}",
            stacklevel=4,
        )
    return *_from_text(table, column, keys[column]), groups


def _only(table: Table, columns: list[int], what: str) -> int:
    if len(columns) != 1:
        raise ValueError(f"{table.name} must have one {what} column; it has {len(columns)}")
    return columns[0]


def _filled(table: Table, column: int, what: str) -> list[str]:
    cells = table.column(column)
    for row, cell in enumerate(cells):
        if not cell:
            raise ValueError(f"{table.where(row)}: the {what} is empty")
        if "\n" in cell or "\0" in cell:
            raise ValueError(
                f"{table.where(row)}: the {what} holds a line break or NUL; "
                "is a double quote left open?"
            )
    return [_tidy(cell) for cell in cells]


def _tidy(name: str) -> str:
    """One spelling for names that look the same: plain single spaces, and composed accents."""
    return normalize("NFC", " ".join(name.split()))


def _as_array(cells: list[str]) -> np.ndarray:
    size = 4 * len(cells) * max(map(len, cells))
    require_memory(size, "the table's labels", "shorten the longest one")
    return np.array(cells)


def _from_text(table: Table, column: int, key: str) -> Labels:
    cells = _filled(table, column, "label")
    lists = {cell: _split(cell) for cell in dict.fromkeys(cells)}
    uses = Counter(name for names in lists.values() for name in names)
    has_lists = any(len(names) != 1 for names in lists.values())
    is_bracketed = all(cell[0] + cell[-1] == "[]" for cell in lists)
    # "tench, Tinca tinca" is one class; the parts of real lists turn up in other company.
    if is_bracketed or (has_lists and (key in _LIST_HEADERS or max(uses.values(), default=0) > 1)):
        names = _sorted_names(table, list(uses))
        require_memory(len(cells) * len(names), "the table's labels", "use fewer labels")
        positions = {name: index for index, name in enumerate(names)}
        flags = np.zeros((len(cells), len(names)), np.uint8)
        for row, cell in enumerate(cells):
            flags[row, [positions[name] for name in lists[cell]]] = 1
        return flags, names
    if key in _LIST_HEADERS:
        _refuse_spaced_lists(table, cells)
    return _as_array(cells), _sorted_names(table, list(lists))


def _split(cell: str) -> set[str]:
    if cell[0] + cell[-1] == "[]":  # a list as Python or JSON prints it
        return {part.strip().strip("'\"") for part in cell[1:-1].split(",")} - {""}
    return {part.strip() for part in re.split("[,;|]", cell)} - {""}


def _refuse_spaced_lists(table: Table, cells: list[str]) -> None:
    uses = Counter(word for cell in set(cells) for word in set(cell.split()))
    for row, cell in enumerate(cells):
        if " " in cell and all(uses[word] > 1 for word in cell.split()):
            raise ValueError(
                f"{table.where(row)}: {cell!r} may be one label or several; separate several "
                "with commas, or name the column 'label'"
            )


def _sorted_names(table: Table, names: list[str]) -> list[str]:
    if not names:
        raise ValueError(f"{table.name} has no labels")
    seen: dict[str, str] = {}
    for name in sorted(names):
        # Single letters are spared: in a set of characters, 'a' and 'A' are two classes.
        folded = name.casefold() if len(name) > 1 else name
        if folded in seen:
            raise ValueError(
                f"{table.name} has the labels {seen[folded]!r} and {name!r}; spell one label "
                "in one way, and give different labels names that differ in more than case"
            )
        seen[folded] = name
    return list(seen.values())


@lru_cache(maxsize=64)
def _flag(cell: str) -> int | None:
    try:
        return {0.0: 0, 1.0: 1}.get(float(cell.replace(",", ".")))
    except ValueError:
        return _FLAG_WORDS.get(cell.lower())


def _from_flags(table: Table, columns: list[int], names: list[str]) -> Labels:
    names = [_tidy(name) for name in names]
    flags = np.empty((len(table.rows), len(columns)), np.uint8)
    for row, given in enumerate(table.rows):
        cells = given + [""] * (table.width - len(given))
        values: list[Any] = [_flag(cells[column]) for column in columns]
        if None in values:
            bad = values.index(None)
            raise ValueError(
                f"{table.where(row)}: expected 0 or 1 under {names[bad]!r}; got "
                f"{cells[columns[bad]]!r}. If one column holds the labels, name it 'label'"
            )
        flags[row] = values
    if "" in names:
        raise ValueError(f"{table.name}: column {columns[names.index('')] + 1} has no name")
    order = sorted(range(len(names)), key=names.__getitem__)
    return np.ascontiguousarray(flags[:, order]), _sorted_names(table, names)


def _concepts(table: Table, count: int) -> list[str]:
    """The column names of ImageCLEF's ground truth, from the numbered list beside it."""
    for path in sorted(Path(table.name).parent.glob("[Cc]oncepts*.txt")):
        entries = re.findall(r"^[ \t]*(\d+)[ \t,;]+(\S.*)$", read_text(path), re.MULTILINE)
        if len(entries) == count:
            return [name.strip() for _, name in sorted(entries, key=lambda entry: int(entry[0]))]
    raise ValueError(
        f"{table.name} has {count} columns besides the file names, but no header; add one, "
        f"or put a concepts*.txt with {count} numbered names beside it"
    )
