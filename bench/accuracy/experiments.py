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
    inherited: tuple[str, ...] = ("preprocess",)


@dataclass(frozen=True)
class Cell:
    """One figure: the tuned method with its best pooling of this type, changed by `settings`.

    `paper` is the published mean and deviation, in percent.
    """

    row: str
    column: str
    method: Method
    pooling: str | None = None
    settings: Settings = field(default_factory=dict)
    paper: tuple[float, float | None] | None = None
    train_per_class: int | None = None
    with_error: bool = False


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
CODERS = {
    "SC": ({"coder.alpha": 0.3}, ALPHA),
    "LcSA": ({"coder.type": "LcSA"}, {"coder.n_neighbors": [5, 10]}),
    "LLC": ({"coder.type": "LLC"}, {"coder.n_neighbors": [5, 10]}),
    "SA": ({"coder.type": "SoftAssignment", "encoder.output": "dense"}, {}),
}


def coders(settings: Settings, poolings: tuple[Settings, ...]) -> dict[str, Method]:
    """Each coder's method. With coordinates, all take the ω of LcSA, the quickest to tune."""
    methods = {
        name: Method("small-data", settings | own | {"pooling": MAX}, (grid,), poolings)
        for name, (own, grid) in CODERS.items()
    }
    if "preprocess" in settings:
        return methods
    lcsa = replace(methods["LcSA"], grids=(OMEGA, *methods["LcSA"].grids))
    return {name: replace(method, like=lcsa) for name, method in methods.items()} | {"LcSA": lcsa}


def caltech() -> dict[str, dict[str, Method]]:
    return {
        "SCC": coders({}, (MAX, *top(15, 1, 2, 4, 8))),
        "SPM": coders(SPM, (MAX, *top(3, 1, 1.8, 3))),
    }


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


def curves() -> Table:
    """Figures 7 to 11 and 14, around the settings of Table 3. A row is a curve."""
    scc, spm = caltech().values()
    cells = []

    def curve(row: str, method: Method, kind: str, key: str, values: Any, **fixed: Any) -> None:
        """`kind` of pooling, with its `fixed` parameters, against the setting `key`."""
        is_coding = key.startswith("coder")
        for value in values:
            settings = {"pooling": pooling(kind, **fixed), key: value}
            column = f"{key.partition('.')[2] or key}={value}"
            cells.append(Cell(row, column, method, None, settings, None, 15, is_coding))

    def pooling_curves(name: str, method: Method, n: int, counts: tuple[int, ...]) -> None:
        curve(f"{name} Max", method, "Max", "pooling", ["Max"])
        curve(f"{name} MaxExp", method, "MaxExp", "pooling.n_bar", counts)
        curve(f"{name} AxMin", method, "AxMin", "pooling.beta", counts)
        curve(f"{name} Gamma", method, "Gamma", "pooling.gamma", (0.1, 0.2, 0.32, 0.5))
        betas = (1, n / 2, n)
        curve(f"{name} AxMin@{n}", method, "AxMin", "pooling.beta", betas, top_n=n)
        curve(f"{name} ExaPro", method, "ExaPro", "pooling.top_n", (2, 3, 7, 15))

    plain = Method("small-data", WHOLE | CODERS["LcSA"][0] | {"pooling": MAX})
    pooling_curves("7: LcSA", plain, 15, (500, 1000, 2000, 4000, 8000))
    curve("7: LcSA Avg", plain, "Avg", "pooling", ["Avg"])
    curve("8a: LcSA Max", spm["LcSA"], "Max", "coder.sigma", (0.05, 0.1, 0.2, 0.4))
    curve("8b: LcSA Max", spm["LcSA"], "Max", "coder.n_neighbors", (2, 5, 10, 20))
    for name in ("SC", "LLC", "LcSA"):
        pooling_curves(f"9: SCC {name}", scc[name], 15, (1000, 3000, 9000))
        pooling_curves(f"10: SPM {name}", spm[name], 3, (100, 500, 3000))
    for row, method, change in [
        ("9f: SCC SC_PN", scc["SC"], {"coder.signed": True}),
        ("10f: SPM SC_PN", spm["SC"], {"coder.signed": True}),
        ("10f: SPM LLC_PN", spm["LLC"], {"coder.variant": "signed"}),
    ]:
        signed = Method(
            method.recipe, method.settings | change, (), (), method, ("preprocess", "coder")
        )
        curve(f"{row} ExaPro", signed, "ExaPro", "pooling.top_n", (2, 3, 7, 15))
    orders = ([1, 3, 5], [1, 3, 5, 7, 9], [1, 3, 5, 7, 9, 11, 13])
    curve("9g: SCC LcSA MixOrd", scc["LcSA"], "MixOrd", "pooling.orders", orders)
    # Soft assignment's signatures are dense, so each point costs gigabytes of disk.
    curve("11: SPM SA Max", spm["SA"], "Max", "pooling", ["Max"])
    curve("11: SPM SA MaxExp", spm["SA"], "MaxExp", "pooling.n_bar", (500,))
    curve("11: SPM SA AxMin", spm["SA"], "AxMin", "pooling.beta", (500,))
    curve("11: SPM SA Gamma", spm["SA"], "Gamma", "pooling.gamma", (0.32,))
    curve("11: SPM SA AxMin@3", spm["SA"], "AxMin", "pooling.beta", (1.8,), top_n=3)
    sizes = (128, 512, 1024, 4096)
    curve("14a: LcSA Max", spm["LcSA"], "Max", "coder.vocabulary", sizes)
    curve("14a: LcSA Gamma", spm["LcSA"], "Gamma", "coder.vocabulary", sizes, gamma=0.32)
    for n in (3, 7, 15):
        row = f"14a, c: LcSA AxMin@{n}"
        curve(row, spm["LcSA"], "AxMin", "coder.vocabulary", sizes, top_n=n, beta=1.8)
    words = {"coder.vocabulary": {"type": "HierarchicalKMeans", "n_parents": 64, "n_children": 64}}
    fast = Method("small-data", spm["LcSA"].settings | words, (), (), spm["LcSA"], ("coder",))
    curve("14a: hierarchical AxMin@3", fast, "AxMin", "coder.dilation", sizes, top_n=3, beta=1.8)
    protocol = Protocol(pool=30, n_splits=3)
    return Table("Koniusz et al., figures 7 to 11 and 14: Caltech101", protocol, cells, 102)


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


TABLES = {"table3": table_3, "table5": table_5, "table6": table_6, "curves": curves, "weng": weng}
