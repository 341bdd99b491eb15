"""What to try: the default grid of each stage, and the models that a grid stands for."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.svm import SVC, LinearSVC

from bovw import kernels
from bovw.classify.kda import KDA
from bovw.classify.tensor_machine import SupportTensorMachine
from bovw.coding.base import Coder
from bovw.coding.lcsa import LcSA
from bovw.coding.llc import LLC
from bovw.coding.residual import ResidualCoder
from bovw.coding.soft import SoftAssignment
from bovw.coding.sparse import SparseCoding
from bovw.pipeline.training import takes_kernel
from bovw.preprocess import SpatialCoordinates
from bovw.recipes.building import build_model
from bovw.recipes.tables import apply_settings, normalized
from bovw.recipes.writing import recipe_table
from bovw.tuning.passes import Part, Passes, parts_of

Settings = dict[str, Any]
Grid = Mapping[str, Sequence[Any]]

MAX_CANDIDATES = 10_000
POOLINGS = (
    {"type": "Max"},
    {"type": "AxMin", "top_n": 3, "beta": 1.5},
    {"type": "AxMin", "top_n": 7, "beta": 2},
    {"type": "AxMin", "top_n": 15, "beta": 2},
    {"type": "Gamma", "gamma": 0.3},
    {"type": "Gamma", "gamma": 0.5},
    {"type": "MaxExp"},
)
COSTS = (0.1, 1.0, 10.0, 100.0)
NEIGHBOR_COUNTS = (3, 5, 10)


def with_settings(model: Any, settings: Settings) -> Any:
    """A new model like `model`, changed as ``--set`` changes a recipe."""
    # What a recipe cannot hold is carried over as the object that it is.
    table = normalized(recipe_table(model, lambda value: value))
    if model.classifier is None:
        table["classifier"] = normalized(recipe_table(model.chosen_classifier()))
    return build_model(apply_settings(table, settings), Path())


def combinations(grid: Grid) -> list[Settings]:
    if not isinstance(grid, Mapping):
        raise ValueError(f"a grid is like {{'coder.alpha': [0.2, 0.4]}}; got {grid!r}")
    for key, values in grid.items():
        if not isinstance(values, list | tuple | range | np.ndarray) or not len(values):
            raise ValueError(f"the grid needs a list of values for {key}; got {values!r}")
    if (count := np.prod([len(values) for values in grid.values()], dtype=float)) > MAX_CANDIDATES:
        raise ValueError(f"the grid has {count:,.0f} combinations; the most is {MAX_CANDIDATES:,}")
    axes = [v.tolist() if isinstance(v, np.ndarray) else v for v in grid.values()]
    return [dict(zip(grid, values, strict=True)) for values in product(*axes)]


def default_rounds(model: Any, passes: Passes) -> Iterator[list[Settings]]:
    """Rounds of changes to the best model so far, whose parts are ``passes.kept``."""
    has_channels = "channels" in recipe_table(model)
    classifier = model.chosen_classifier()
    has_kernel = isinstance(classifier, KDA) or (has_channels and takes_kernel(classifier))
    for index, part in enumerate(parts_of(model)):
        stage = f"channels.{index}." if has_channels else ""
        kernel = stage if has_channels else "classifier."
        # Each choice starts with {}, which leaves things as they are.
        poolings: list[Settings] = [{}]
        after: list[Settings] = [{}]
        if part.pooled and not part.channel.encoder.signed:
            poolings += [{f"{stage}pooling": pooling} for pooling in POOLINGS]
            if has_kernel:
                after += [{f"{kernel}kernel": name} for name in ("linear", "chi2_rbf")]
        changes = _classifier_changes(classifier, part)
        after = [one | other for one in after for other in [{}, *changes]]
        yield [pooling | rest for pooling in poolings for rest in after]

        # A new coder may want another pooling, and a pooling costs no pass of its own.
        for key, values in _coding_axes(passes.kept[index], passes).items():
            yield [{stage + key: value} | pooling for value in values for pooling in poolings]
        yield after
        best = passes.kept[index]
        if best.channel.kernel == "chi2_rbf":
            rho = kernels.default_rho(passes.matrix(best))
            yield [{f"{kernel}rho": value} for value in _times(rho, 0.5, 0.7, 1.4, 2)]


def _classifier_changes(classifier: Any, part: Part) -> list[Settings]:
    if isinstance(classifier, KDA):
        return [{"classifier.delta": "auto"}]
    if not part.pooled:
        return combinations({"classifier.C": COSTS[1:], "classifier.max_iter": (1, 4)})
    if isinstance(classifier, SVC | LinearSVC | SupportTensorMachine):
        return combinations({"classifier.C": COSTS})
    return []


def _coding_axes(part: Part, passes: Passes) -> dict[str, Sequence[Any]]:
    """The values around those in use, of the parameters that each take a pass over the inputs."""
    encoder = passes.encoder(part)
    axes: dict[str, Sequence[Any]] = {
        f"preprocess.{index}.weight": [min(w, 0.9) for w in _times(step.weight or 0.2, 0.5, 1.6)]
        for index, step in enumerate(encoder.steps)
        if isinstance(step, SpatialCoordinates)
    }
    return axes | {f"coder.{key}": values for key, values in _coder_axes(encoder.coder_).items()}


def _coder_axes(coder: Coder) -> dict[str, Sequence[Any]]:
    n_words = len(coder.words_)
    searched = min(n_words, getattr(coder, "dilation", None) or n_words)
    counts: dict[str, Sequence[Any]]
    counts = {"n_neighbors": [n for n in NEIGHBOR_COUNTS if n <= searched]}
    if isinstance(coder, SparseCoding):
        return {"alpha": _times(coder.alpha_ * coder.scale_, 0.5, 1.6)}
    if isinstance(coder, LcSA):
        return counts | {"sigma": _times(coder.sigma_, 0.7, 1.4)}
    if isinstance(coder, SoftAssignment):
        return {"sigma": _times(coder.sigma_, 0.7, 1.4)}
    if isinstance(coder, LLC):
        return {"alpha": _times(coder.alpha_, 0.1, 10)} if coder.is_dense else counts
    if isinstance(coder, ResidualCoder) and isinstance(coder.vocabulary, int):
        return {"vocabulary": [max(n_words // 2, 1), 2 * n_words]}
    return {}


def _times(value: float, *factors: float) -> list[float]:
    return [float(f"{value * factor:.3g}") for factor in factors]
