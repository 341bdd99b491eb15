"""Koniusz et al.'s figures 7 to 11 and 14: their points, as data, and their plot."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.accuracy.experiments import (
    CODERS,
    MAX,
    WHOLE,
    Cell,
    Method,
    Table,
    caltech,
    pooling,
)
from bench.accuracy.protocols import Protocol
from bovw.encoder.sources import grouped

N_COLUMNS = 5
AXES = {
    "n_bar": "N̄",
    "beta": "β",
    "gamma": "γ",
    "top_n": "n",
    "sigma": "σ",
    "n_neighbors": "l",
    "vocabulary": "words",
    "dilation": "dilation",
}
COLOURS = {"SC": "C3", "LLC": "C4", "LcSA": "C9", "SA": "C5"}  # the same in every panel
SIZES = 128, 512, 1024, 4096
FEWER = {"coder.vocabulary": 1024}


def curve(
    panel: str, line: str, method: Method, kind: str, key: str, values: Any, **fixed: Any
) -> Iterator[Cell]:
    """`kind` of pooling, with its `fixed` parameters, against the setting `key`."""
    for value in values:
        settings = {"pooling": pooling(kind, **fixed), key: value}
        column = f"{key.rpartition('.')[2]}={value}"
        is_coding = key.startswith("coder")
        yield Cell(f"{panel}: {line}", column, method, None, settings, None, 15, is_coding)


def pooling_curves(
    figure: str, line: str, method: Method, n: int, counts: tuple[int, ...]
) -> Iterator[Cell]:
    for name, key, values, fixed in [
        ("MaxExp", "n_bar", counts, {}),
        ("AxMin", "beta", counts, {}),
        ("Gamma", "gamma", (0.15, 0.32, 0.5), {}),
        (f"AxMin@{n}", "beta", sorted({1, 3, n / 2, n}), {"top_n": n}),
        ("Avg@n", "top_n", (1, 3, 7, 15), {}),  # at 1 it is Max
    ]:
        kind = name.partition("@")[0]
        yield from curve(f"{figure}, {name}", line, method, kind, f"pooling.{key}", values, **fixed)


def curves() -> Table:
    """Around the settings of Table 3, but on fewer words, for speed. A row is a curve."""
    scc, spm = (
        {name: _changed(method, FEWER) for name, method in methods.items()}
        for methods in caltech().values()
    )
    lcsa = spm["LcSA"]
    plain = Method("small-data", WHOLE | FEWER | CODERS["LcSA"][0] | {"pooling": MAX}, like=lcsa)
    cells = [*pooling_curves("7, no layout", "LcSA", plain, 15, (125, 500, 2000, 8000))]
    for name in ("SC", "LLC", "LcSA"):
        cells += pooling_curves("9, coordinates", name, scc[name], 15, (100, 300, 1000, 3000, 9000))
    for name in ("SC", "LLC", "LcSA"):
        cells += pooling_curves("10 and 11, pyramid", name, spm[name], 3, (100, 500, 3000))
    # Soft assignment's signatures are dense, so each point costs gigabytes of disk.
    soft = pooling_curves("10 and 11, pyramid", "SA", spm["SA"], 3, (500,))
    points = "n_bar=500", "beta=500", "gamma=0.32", "beta=1.5", "top_n=1", "top_n=3"
    cells += [cell for cell in soft if cell.column in points]

    cells += curve("8a, Max", "LcSA", lcsa, "Max", "coder.sigma", (0.05, 0.1, 0.2, 0.4))
    cells += curve("8b, Max", "LcSA", lcsa, "Max", "coder.n_neighbors", (2, 5, 10, 20))
    words, top = "coder.vocabulary", {"top_n": 3, "beta": 1.8}
    cells += curve("14a, LcSA", "Max", lcsa, "Max", words, SIZES)
    cells += curve("14a, LcSA", "Gamma", lcsa, "Gamma", words, SIZES, gamma=0.32)
    cells += curve("14a, LcSA", "AxMin@3", lcsa, "AxMin", words, SIZES, **top)
    for size in SIZES[::3]:
        sized = _changed(lcsa, {words: size})
        line = f"{size:,} words"
        cells += curve(
            "14c, AxMin@n", line, sized, "AxMin", "pooling.top_n", (2, 3, 7, 15), beta=1.8
        )
    tree = _changed(
        lcsa, {words: {"type": "HierarchicalKMeans", "n_parents": 64, "n_children": 64}}
    )
    cells += curve("14a, hierarchical", "LcSA", tree, "AxMin", "coder.dilation", SIZES, **top)
    protocol = Protocol(pool=20, n_splits=3)
    return Table("Koniusz et al., figures 7 to 11 and 14: Caltech101", protocol, cells, 102)


def _changed(method: Method, settings: dict[str, Any]) -> Method:
    """With the coding that was tuned for `method`, and no tuning of its own."""
    inherited = "extractor", "preprocess", "coder"
    changed = replace(method, settings=method.settings | settings, grids=())
    return replace(changed, like=method, inherited=inherited)


def plot(rows: list[dict[str, Any]], path: Path) -> None:
    """A panel for each figure and parameter. The quantisation error is dashed."""
    from matplotlib.figure import Figure

    panels = grouped(rows, lambda row: row["row"].partition(": ")[0])
    n_rows = -(-len(panels) // N_COLUMNS)
    figure = Figure((3.1 * N_COLUMNS, 2.6 * n_rows), layout="constrained")
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(n_rows, N_COLUMNS, index + 1, xscale="log")
        for line in grouped(panel, lambda row: row["row"]):
            x = [float(row["column"].partition("=")[2]) for row in line]
            title, _, name = line[0]["row"].partition(": ")
            y = [row["mean"] for row in line]
            axes.plot(x, y, "o-", markersize=4, label=name, color=COLOURS.get(name))
        if "quantisation_error" in line[0]:
            errors = axes.twinx()
            errors.plot(x, [row["quantisation_error"] for row in line], "--", color="grey")
            errors.set_ylabel("quantisation error", color="grey")
        ticks = sorted({float(row["column"].partition("=")[2]) for row in panel})
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.minorticks_off()
        axes.set_title(f"Fig. {title}", fontsize=10)
        axes.set_xlabel(AXES[line[0]["column"].partition("=")[0]])
        axes.set_ylabel("" if index % N_COLUMNS else "accuracy, %")
        if index % N_COLUMNS == 0 or name not in COLOURS:
            axes.legend(fontsize=8, frameon=False)
    figure.savefig(path, dpi=80)
