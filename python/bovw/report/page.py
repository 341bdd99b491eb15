"""The figures that page.html shows. The template escapes every name."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from sklearn.metrics import precision_recall_curve

from bovw import __version__
from bovw.evaluation import Evaluation
from bovw.io.output import atomic_write
from bovw.recipes import recipe_text
from bovw.report.mistakes import worst_mistakes

N_MISTAKES = 24
N_CONFUSIONS = 10


def write_report(
    result: Evaluation, path: str | os.PathLike[str], title: str, unit: str, skipped: int
) -> None:
    """`unit` is what to call the splits, and `skipped` counts the files that were left out."""
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = _percent
    page = environment.get_template("page.html").render(
        result=result,
        title=title,
        unit=unit,
        skipped=skipped,
        version=__version__,
        classes=_classes(result),
        confusion=None if result.multilabel else _confusion(result),
        curves=[list(_curves(result, i)) for i in range(len(result.classes)) if result.multilabel],
        mistakes=worst_mistakes(result, N_MISTAKES),
        seconds=sorted(result.seconds.items(), key=lambda pair: -pair[1]),
        identical=sum(len(split.identical) for split in result.splits),
        recipe=recipe_text(result.model),
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))  # a file's name need not be valid text


def _percent(value: float) -> str:
    return "not tested" if np.isnan(value) else f"{value:.1%}"


def _classes(result: Evaluation) -> list[dict[str, Any]]:
    """Each class's mean, and its values in the splits that tested it. The weakest come first."""
    rows = []
    for column in np.argsort(result.per_class, kind="stable"):
        values = result.values[:, column]
        name, mean = result.classes[column], result.per_class[column]
        rows.append({"name": name, "mean": mean, "splits": values[~np.isnan(values)].tolist()})
    return rows


def _confusion(result: Evaluation) -> dict[str, Any]:
    counts = np.asarray(result.confusion)
    totals, names = counts.sum(axis=1), result.classes.astype(str).tolist()
    cells = [
        {"row": row, "column": column, "count": count, "share": count / totals[row]}
        for row, column, count in zip(*counts.nonzero(), counts[counts > 0], strict=True)
    ]
    errors = [cell for cell in cells if cell["row"] != cell["column"]]
    errors.sort(key=lambda cell: (-cell["count"], -cell["share"]))
    return {"names": names, "cells": cells, "commonest": errors[:N_CONFUSIONS]}


def _curves(result: Evaluation, column: int) -> Iterator[str]:
    """A label's precision over recall in each split, as the points of a line in a 100 x 100 box."""
    for split in result.splits:
        if split.truth[:, column].any():
            precision, recall, _ = precision_recall_curve(
                split.truth[:, column], split.scores[:, column]
            )
            # A level step wherever recall moves, so that the area is the average precision.
            moves = np.flatnonzero(np.diff(recall))
            x = 100 * np.column_stack([recall[moves], recall[moves + 1]]).ravel()
            y = 100 - 100 * precision[moves].repeat(2)
            yield " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x, y, strict=True))
