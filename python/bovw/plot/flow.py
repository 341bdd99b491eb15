"""How coders move points of the plane: Koniusz et al., figure 4."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone

from bovw.coding.base import Coder
from bovw.coding.lcsa import LcSA
from bovw.coding.llc import LLC
from bovw.coding.soft import SoftAssignment
from bovw.coding.sparse import SparseCoding
from bovw.plot.panels import VERBATIM, fitted_name, panels
from bovw.stage import check_stage

TRIANGLE = np.array([[0, 1], [-np.sqrt(0.75), -0.5], [np.sqrt(0.75), -0.5]], np.float32)
REACH = 1.3
# Even, so that no point is the origin, which would count as a flat patch.
POINTS_A_SIDE = 12


def quantisation_flow(coders: Mapping[str, Coder] | None = None) -> Figure:
    """Arrows from points of a grid to their reconstructions Σₖ codeₖ wordₖ, a panel a coder.

    `coders` maps titles to coders, which are fitted to the grid: it spans ±1.3 in two dimensions.
    By default, the paper's four coders work on three words, at several settings.
    """
    coders = _papers_coders() if coders is None else coders
    if not (isinstance(coders, Mapping) and coders):
        raise ValueError("coders must be a dict from titles to coders, and not empty")
    ticks = np.linspace(-REACH, REACH, POINTS_A_SIDE, dtype=np.float32)
    points = np.dstack(np.meshgrid(ticks, ticks)).reshape(-1, 2)
    figure, cells = panels(len(coders), 3, 3.0)
    for axes, (title, given) in zip(cells, coders.items(), strict=True):
        check_stage("each of coders", given, Coder, "LLC(3, n_neighbors=2)")
        coder = clone(given).fit(points)
        words = coder.reconstruction_words()
        moved = coder.transform(points) @ words
        arrows = (*points.T, *(moved - points).T)
        axes.quiver(*arrows, angles="xy", scale_units="xy", scale=1, width=0.004, color="C0")
        axes.plot(*points.T, ".", color="grey", markersize=2)
        axes.plot(*words.T, "o", color="C3", markeredgecolor="white", markersize=8)
        axes.set_aspect("equal")
        axes.set_title(fitted_name(title, 34), fontsize=10, **VERBATIM)
        axes.set_xlabel(f"ξ² = {coder.quantisation_error(points):.3f}")
    return figure


def _papers_coders() -> dict[str, Coder]:
    return {
        **{f"Soft assignment, σ = {s}": SoftAssignment(TRIANGLE, sigma=s) for s in (0.1, 0.7, 4)},
        **{f"LLC, {n} neighbours": LLC(TRIANGLE, n_neighbors=n) for n in (2, 3)},
        "LcSA, 2 neighbours, σ = 0.7": LcSA(TRIANGLE, n_neighbors=2, sigma=0.7),
        **{f"Sparse coding, α = {a}": SparseCoding(TRIANGLE, alpha=a) for a in (1, 0.3, 0.03)},
    }
