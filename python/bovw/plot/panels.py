"""Rows of small pictures, with titles that are shown as they are."""

from textwrap import wrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

#: Without these, Matplotlib reads what lies between dollar signs as a formula.
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}
TITLE_INCHES = 0.35


def panels(
    count: int, columns: int, inches: float, least_width: float = 0
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` square panels that have no ticks."""
    columns = min(columns, count)
    rows = -(-count // columns)
    size = max(columns * inches, least_width), rows * (inches + TITLE_INCHES) + TITLE_INCHES
    figure = Figure(size, layout="constrained")
    cells = [figure.add_subplot(rows, columns, i + 1, xticks=[], yticks=[]) for i in range(count)]
    return figure, cells


def fitted_name(name: Any, width: int) -> str:
    """A name on at most two lines. Bytes of a file name that are not text become question marks."""
    text = str(name).encode(errors="replace").decode()
    lines = wrap(text, width)
    return "\n".join(lines[:2]) + ("…" if lines[2:] else "")
