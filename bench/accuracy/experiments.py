"""The papers' experiments, as data. Settings are changes to a named recipe, as by ``--set``."""

from dataclasses import dataclass, field, replace
from typing import Any

from bench.accuracy.protocols import FLOWERS, MULTILABEL, Protocol

Settings = dict[str, Any]


@dataclass(frozen=True)
class Method:
    """A coder with its layout, and the grids that `tune` takes in turn for what a paper leaves out.

    Each grid is crossed with the `poolings`. With `like`, the search starts from what was chosen
    for that method, of the `inherited` stages.
    """

    recipe: str
    settings: Settings
    grids: tuple[Settings, ...] = ()
    poolings: tuple[Settings, ...] = ()
    like: "Method | None" = None
    inherited: tuple[str, ...] = ("extractor", "preprocess")


@dataclass(frozen=True)
class Cell:
    """One figure: the tuned method with its best pooling of this type, changed by `settings`.

    `paper` is the published mean and deviation, in percent. A `target` replaces the floor that
    would follow from it.
    """

    row: str
    column: str
    method: Method
    pooling: str | None = None
    settings: Settings = field(default_factory=dict)
    paper: tuple[float, float | None] | None = None
    train_per_class: int | None = None
    with_error: bool = False
    target: float | None = None


@dataclass(frozen=True)
class Table:
    title: str
    protocol: Protocol
    cells: list[Cell]
    #: Of the paper's data. A run on any other is not held to its figures.
    n_classes: int


def pooling(kind: str, **parameters: Any) -> Settings:
    return {"type": kind, **parameters}


def top(n: int, *betas: float) -> tuple[Settings, ...]:
    return tuple(pooling("AxMin", top_n=n, beta=beta) for beta in betas)


MAX = pooling("Max")
WHOLE = {"preprocess": "none"}
PYRAMID = {"type": "SpatialPyramid", "levels": [1, 2, 3, 4]}
SPM = WHOLE | {"layout": PYRAMID, "encoder.output": "csr"}
OMEGA = {"preprocess.0.weight": [0.15, 0.3, 0.5]}
ALPHA = {"coder.alpha": [0.15, 0.3, 0.5]}
SIFT = {"extractor.smoothing": [0.04, 0.08]}, {"extractor.contrast_threshold": [0.002, 0.005]}
CODERS = {
    "SC": ({"coder.alpha": 0.5}, {"coder.alpha": [0.3, 0.7]}),
    "LcSA": ({"coder.type": "LcSA"}, {"coder.n_neighbors": [5, 10, 20]}),
    "LLC": ({"coder.type": "LLC"}, {"coder.n_neighbors": [5, 10]}),
    "SA": ({"coder.type": "SoftAssignment", "encoder.output": "dense"}, {}),
}


def coders(
    settings: Settings, poolings: tuple[Settings, ...], like: Method | None = None
) -> dict[str, Method]:
    """Each coder's method. All take the SIFT and the ω of LcSA, which is the quickest to tune.

    LcSA in turn takes its SIFT from `like`.
    """
    methods = {
        name: Method("small-data", settings | own | {"pooling": MAX}, (grid,), poolings)
        for name, (own, grid) in CODERS.items()
    }
    grids = (*(() if like else SIFT), *(() if "preprocess" in settings else (OMEGA,)))
    lcsa = replace(methods["LcSA"], grids=(*grids, *methods["LcSA"].grids), like=like)
    return {name: replace(method, like=lcsa) for name, method in methods.items()} | {"LcSA": lcsa}


def caltech() -> dict[str, dict[str, Method]]:
    spm = coders(SPM, (MAX, *top(3, 1, 1.8, 2.4, 3)))
    return {"SCC": coders({}, (MAX, *top(15, 1, 2, 3, 4, 6, 8)), like=spm["LcSA"]), "SPM": spm}


def table_3() -> Table:
    columns = ["SA AxMin", "LcSA AxMin", "LcSA Max", "LLC AxMin", "SC AxMin", "SC Max"]
    paper = {
        ("SCC", 15): [(67.8, 0.6), (68.1, 0.5), (66.3, 0.3), (68.3, 0.4), (71.6, 0.4), (68.0, 0.5)],
        ("SPM", 15): [(71.6, 0.4), (71.9, 0.4), (70.1, 0.4), (72.4, 0.5), (74.6, 0.4), (74.0, 0.3)],
        ("SPM", 30): [(78.6, 0.5), (78.8, 0.4), (77.8, 0.3), (79.5, 0.5), (81.3, 0.6), (80.4, 0.6)],
    }
    cells = []
    for (bias, n), figures in paper.items():
        for column, figure in zip(columns, figures, strict=True):
            coder, kind = column.split()
            cells.append(Cell(f"{bias} ({n})", column, caltech()[bias][coder], kind, {}, figure, n))
    return Table("Koniusz et al., Table 3: Caltech101", Protocol(pool=80), cells, 102)


def table_5() -> Table:
    sift = {"extractor.color": "opponent", "extractor.max_side": "none"}
    gammas = [pooling("Gamma", gamma=gamma) for gamma in (0.2, 0.32, 0.5)]
    methods = coders(
        sift | {"extractor.steps": [8, 14, 20, 26]}, (MAX, *gammas, *top(5, 1, 2, 3.5))
    )
    paper = {
        "Max": [(90.0, 0.2), (89.4, 1.6), (93.4, 0.3)],
        "Gamma": [(93.1, 1.1), (92.5, 1.1), (93.9, 1.6)],
        "AxMin": [(93.3, 0.5), (92.8, 0.8), (94.4, 0.4)],
    }
    cells = [
        Cell(kind, coder, methods[coder], kind, paper=figure)
        for kind, figures in paper.items()
        for coder, figure in zip(("LcSA", "LLC", "SC"), figures, strict=True)
    ]
    return Table("Koniusz et al., Table 5: Flowers17", FLOWERS, cells, 17)


def table_6() -> Table:
    """The recipe has the paper's two channels, SPM and DoPM; a single column keeps one of them."""
    sift = {"type": "DenseSIFT", "color": "opponent", "max_side": 500}
    sift |= {"bin_sizes": [8, 12, 16, 20], "steps": [8, 12, 16, 20]}
    words = {"type": "HierarchicalKMeans", "n_parents": 128, "n_children": 128}
    shared = {"extractor": sift, "coder.vocabulary": words, "coder.dilation": 2048, "flip": True}
    shared |= {"coder.alpha": 0.3, "pooling": top(7, 2)[0], "encoder.output": "csr"}
    scc = Method("small-data", shared, (OMEGA, ALPHA), top(7, 1, 2, 4))
    angles = {"type": "AnglePyramid", "levels": [1, 3, 6, 9, 12]}
    dopm = WHOLE | {"layout": angles, "extractor.rotation_invariant": True}
    like = {"like": scc, "inherited": ("coder", "pooling")}
    methods = {
        "SCC": scc,
        "SPM": Method("small-data", shared | SPM, **like),
        "DoPM": Method("small-data", shared | dopm, **like),
        "Comb.": Method("large-data", {"coder.alpha": 0.3, "pooling": shared["pooling"]}, **like),
    }
    paper = {"linear": (35.1, 35.2, 35.3, 36.6), "chi2_rbf": (37.0, 36.7, 36.8, 38.4)}
    cells = [
        Cell(kernel, column, method, None, {"classifier.kernel": kernel}, (figure, None))
        for kernel, figures in paper.items()
        for (column, method), figure in zip(methods.items(), figures, strict=True)
    ]
    return Table("Koniusz et al., Table 6: several labels", MULTILABEL, cells, 99)


def weng() -> Table:
    costs = {"classifier.C": [1, 3, 10, 30, 100, 300]}
    pyramid = Method("spm-svm", {}, (ALPHA | costs,))

    def method(recipe: str, settings: Settings, grid: Settings) -> Method:
        return Method(recipe, settings, (grid,), like=pyramid, inherited=("coder",))

    learned = {"classifier.C": [1, 3, 10, 30]}
    rows = [
        ("Dense grid", "Avg", method("spm-svm", {"layout": "none", "pooling": "Avg"}, costs)),
        ("Dense grid", "Max", method("spm-svm", {"layout": "none"}, costs)),
        ("Dense grid", "Geo", method("geo-grid", {}, learned)),
        ("Pyramid", "Avg", method("spm-svm", {"pooling": "Avg"}, costs)),
        ("Pyramid", "Max", pyramid),
        ("Pyramid", "Geo", method("geo-pyramid", {}, learned)),
        ("Receptive fields", "Geo", method("receptive-fields", {}, learned)),
        ("Random partitions", "Geo", method("random-partitions", {}, {"classifier.C": [3, 10]})),
    ]
    paper = [
        (65.46, 0.94),
        (64.72, 0.49),
        (67.07, 0.53),
        (66.63, 0.71),
        (78.77, 0.39),
        (70.39, 0.73),
        (71.96, 0.65),
        (81.05, 0.83),
    ]
    cells = [
        Cell(*row, paper=figure, train_per_class=100)
        for row, figure in zip(rows, paper, strict=True)
    ]
    return Table("Weng et al., Table 1: Scene15", Protocol(tune_per_class=100), cells, 15)


def recipes(name: str) -> Table:
    """Our own recipes, untuned, beside the best figure of either paper."""
    protocol, n_classes, n, paper, targets = {
        "Scene15": (Protocol(), 15, 100, (81.05, 0.83), (88.5, 89.5)),
        "Caltech101": (Protocol(pool=80), 102, 30, (81.3, 0.6), (79.0, 82.0)),
        "Flowers17": (FLOWERS, 17, None, (94.4, 0.4), (93.0, 95.0)),
    }[name]
    cells = [
        Cell(recipe, name, Method(recipe, {}), paper=paper, train_per_class=n, target=target)
        for recipe, target in zip(("default", "accurate"), targets, strict=True)
    ]
    return Table(f"The named recipes: {name}", protocol, cells, n_classes)
