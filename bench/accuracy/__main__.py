"""Measure one of the papers' tables, and print it beside the published figures.

Run it again to resume. The status is 1 if a cell is further under the paper's than 1 point or two
of its deviations, whichever is more. Delete the work folder after a change to bovw itself.
"""

import argparse
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.accuracy.curves import curves, plot
from bench.accuracy.experiments import Cell, recipes, table_3, table_5, table_6, weng
from bench.accuracy.running import Run
from bovw.cli import terminal

TABLES = {"table3": table_3, "table5": table_5, "table6": table_6, "curves": curves, "weng": weng}
TABLES |= {name.lower(): partial(recipes, name) for name in ("Scene15", "Caltech101", "Flowers17")}
TINY_TRAINING = {None: None, 15: 2, 30: 3, 100: 3}
HEADER = ("", "", "ours", "paper", "floor", "met", "quantisation error")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m bench.accuracy", description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("data", type=Path, help="the table's images, or their label table")
    parser.add_argument("--images", type=Path, help="where a label table's files are")
    parser.add_argument("--test", type=Path, help="Flowers17's splits, or ImageCLEF11's test table")
    parser.add_argument("--work", type=Path, default=Path("build/accuracy"), help="for the results")
    parser.add_argument("--only", default="", metavar="REGEX", help="of 'row, column'")
    parser.add_argument("--tiny", action="store_true", help="only check that everything runs")
    parser.add_argument("--json", action="store_true", help="with every split and recipe")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw the curves")
    options = parser.parse_args(arguments)
    if options.plot and options.table != "curves":
        parser.error("only the curves can be plotted")
    table = TABLES[options.table]()
    protocol, cells = table.protocol, table.cells
    if options.tiny:
        protocol = protocol.tiny()
        cells = list({(c.row, c.paper): c for c in cells}.values())  # a curve keeps one point
        cells = [replace(c, train_per_class=TINY_TRAINING[c.train_per_class]) for c in cells]
    cells = [cell for cell in cells if re.search(options.only, f"{cell.row}, {cell.column}")]
    if not cells:
        parser.error(f"no cell matches {options.only!r}")
    try:
        sizes = {cell.train_per_class for cell in cells}
        plan = protocol.plan(options.data.resolve(), options.images, options.test, sizes)
        with terminal.running(quiet=not sys.stderr.isatty()):
            results = Run(plan, options.work, options.tiny).results(cells)
    except (ValueError, OSError, MemoryError) as error:
        parser.exit(2, f"error: {error}\n")

    judged = not options.tiny and len(plan.data.label_names) == table.n_classes
    rows = [summary(cell, result, judged) for cell, result in zip(cells, results, strict=True)]
    note = plan.note if judged else f"Not the paper's experiment, so not judged. {plan.note}"
    if options.plot:
        plot(rows, options.plot)
    if options.json:
        terminal.print_json({"title": table.title, "protocol": note, "cells": rows})
    else:
        print(f"{table.title}\n{note}\n")
        lines = [HEADER, *map(_line, rows)]
        shown = [index for index in range(len(HEADER)) if any(line[index] for line in lines[1:])]
        terminal.print_table([line[index] for index in shown] for line in lines)
    return int(any(row["met"] is False for row in rows))


def summary(cell: Cell, result: dict[str, Any], judged: bool) -> dict[str, Any]:
    values = result["per_split"]
    mean, std = float(np.mean(values)), float(np.std(values, ddof=1)) if values[1:] else None
    floor = cell.paper[0] - max(1, 2 * (cell.paper[1] or 0)) if cell.paper and judged else None
    floor = cell.target if cell.target and judged else floor
    figures = {"mean": mean, "std": std, "paper": cell.paper, "floor": floor}
    met = None if floor is None else mean >= floor
    return {"row": cell.row, "column": cell.column, **figures, "met": met, **result}


def _line(row: dict[str, Any]) -> tuple[str, ...]:
    def figure(mean: float | None = None, std: float | None = None) -> str:
        return " ± ".join(f"{value:.2f}" for value in (mean, std) if value is not None)

    error = f"{row['quantisation_error']:.4f}" if "quantisation_error" in row else ""
    met = {None: "", True: "yes", False: "NO"}[row["met"]]
    ours, paper = figure(row["mean"], row["std"]), figure(*row["paper"] or ())
    return row["row"], row["column"], ours, paper, figure(row["floor"]), met, error


if __name__ == "__main__":
    sys.exit(main())
