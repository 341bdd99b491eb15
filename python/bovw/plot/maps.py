"""Where in an image a model looks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from bovw.explanation.parts import Explanation, class_column
from bovw.io.images import as_image
from bovw.pipeline.geometric import GeometricPoolingClassifier
from bovw.plot.panels import VERBATIM, fitted_name, panels
from bovw.pooling.layouts import ReceptiveFields, paint

PICTURE_SIDE = 640
PICTURE_INCHES = 4.5
MOST_CLASSES = 256
BLUE, RED = (0.0, 0.3, 0.85), (0.85, 0.05, 0.05)
FOR_AND_AGAINST = LinearSegmentedColormap.from_list(
    "for_and_against", [(0, (*BLUE, 0.9)), (0.5, (*BLUE, 0)), (0.5, (*RED, 0)), (1, (*RED, 0.9))]
)


def evidence(explanation: Explanation, image: Any) -> Figure:
    """`image`, and beside it the parts that spoke for the class in red, and against it in blue."""
    pixels = as_image(image, max_side=PICTURE_SIDE)
    height, width = pixels.shape[:2]
    heat = explanation.heat_map(height, width)
    limit = abs(heat).max() or 1.0

    inches = PICTURE_INCHES * np.array([width, height]) / max(width, height)
    figure = Figure((max(2 * inches[0], 6) + 0.3, inches[1] + 1.3), layout="constrained")
    plain, marked = figure.subplots(1, 2, subplot_kw={"xticks": [], "yticks": []})
    plain.imshow(pixels, cmap="gray", vmin=0, vmax=1)
    marked.imshow(as_image(pixels, grey=True), cmap="gray", vmin=-0.7, vmax=1)
    shown = marked.imshow(heat, cmap=FOR_AND_AGAINST, vmin=-limit, vmax=limit)
    bar = figure.colorbar(shown, ax=[plain, marked], location="bottom", shrink=0.5, aspect=30)
    bar.set_ticks([-limit, 0, limit], labels=["against", "neutral", "for"])
    parts = explanation.parts
    bar.set_label(
        f"score {explanation.score:.3g} = {parts[parts > 0].sum():.3g} for "
        f"− {abs(parts[parts < 0].sum()):.3g} against "
        f"{'−' if explanation.bias < 0 else '+'} {abs(explanation.bias):.3g} bias"
    )
    name = fitted_name(explanation.label, 40)
    figure.suptitle(f"{name} (probability {explanation.probability:.0%})", **VERBATIM)
    return figure


def geometric_weights(model: Any, classes: Sequence[Any] | None = None) -> Figure:
    """The `weight_maps` of a `GeometricPoolingClassifier`, for all its classes or for `classes`.

    Each map has its own scale, from its least weight to its greatest. Receptive fields crowd the
    centre whatever is learned, so a point's weight is divided by the number that hold it.
    """
    if not isinstance(model, GeometricPoolingClassifier):
        raise ValueError(
            "only a GeometricPoolingClassifier learns where to pool, as in the recipe "
            f"receptive-fields; got {type(model).__name__}"
        )
    maps = model.weight_maps()
    if isinstance(model.encoder_.layout_, ReceptiveFields):
        coverage = paint(model.regions_, np.ones(len(model.regions_)), maps.shape[1])
        maps = maps / np.ma.masked_equal(coverage, 0)
    names = model.classes_ if classes is None else np.atleast_1d(classes)
    if not 1 <= len(names) <= MOST_CLASSES:
        raise ValueError(f"choose 1 to {MOST_CLASSES} classes to draw; got {len(names)}")
    columns = max(5, int(np.ceil(np.sqrt(len(names)))))
    figure, cells = panels(len(names), columns, 1.6, least_width=4)
    for axes, name in zip(cells, names, strict=True):
        shown = axes.imshow(maps[class_column(model, name)], cmap="viridis")
        axes.set_title(fitted_name(name, 18), fontsize=9, **VERBATIM)
    bar = figure.colorbar(shown, ax=cells, shrink=min(0.7, 3 / figure.get_figheight()), aspect=25)
    bar.set_ticks(shown.get_clim(), labels=["least", "most"])
    figure.suptitle("Where each class pools")
    return figure
