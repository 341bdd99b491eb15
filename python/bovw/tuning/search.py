"""The search: rounds of changes to the best model so far, judged on held-out training inputs."""

import logging
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np

from bovw.classify.discriminant import kernel_bytes
from bovw.classify.folds import N_FOLDS, Split, even_sample, most_folds, stratified_folds
from bovw.classify.kda import KDA
from bovw.classify.scores import brier_score, fit_softmax
from bovw.classify.targets import Targets, as_groups
from bovw.evaluation.protocol import labelled_items
from bovw.evaluation.results import mean_score
from bovw.memory import require_memory
from bovw.pipeline.base import WholeModel
from bovw.progress import step
from bovw.stage import draw_seed, seeded_clone
from bovw.tuning.grids import Grid, Settings, combinations, default_rounds, with_settings
from bovw.tuning.passes import Passes, parts_of
from bovw.tuning.scoring import Scorer
from bovw.validation import check_integer

MAX_IMAGES = 2000

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Trial:
    """The changes to the given model, the unfitted model that they make, and how it did.

    `score` is the held-out mean accuracy over classes, or mean average precision. `loss` is the
    Brier score with classes equal, or one minus the mean average precision.
    """

    settings: Settings
    model: Any = field(repr=False)
    score: float
    loss: float


@dataclass(frozen=True, eq=False)
class Tuning:
    """The result of `tune`. ``trials[0]`` is the given model.

    The `best` trial has the lowest loss of those that score no lower than the given model.
    """

    metric: str
    n_images: int
    trials: list[Trial] = field(repr=False)

    def ranked(self) -> list[Trial]:
        return sorted(self.trials, key=lambda t: (t.score < self.trials[0].score, t.loss))

    @property
    def best(self) -> Trial:
        return self.ranked()[0]

    @property
    def model(self) -> Any:
        """The best model, unfitted."""
        return self.best.model


def tune(
    model: Any,
    data: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    grid: Grid | Sequence[Grid] | None = None,
    max_images: int = MAX_IMAGES,
    random_state: Any = 0,
) -> Tuning:
    """Choose the coder's, pooling's, kernel's and classifier's parameters on training data.

    KDA is judged by leave-one-out, and other classifiers in three folds. Groups, and an image and
    its mirror image, are left out together. Vocabularies see no labels, and learn from all inputs.

    Parameters
    ----------
    model : ImageClassifier or GeometricPoolingClassifier
    data, labels, groups : as in `evaluate`
    grid : dict, or a list of them, optional
        Try every combination of these values, instead of the default search. The keys are those of
        `recipe`'s settings: ``{"coder.alpha": [0.2, 0.4], "pooling": ["Max", "Gamma"]}``. Each grid
        of a list starts from the best model so far.
    max_images : int
        Use at most this many inputs, shared evenly among the classes.
    random_state : int
        Seeds that choice, the folds, and a model that has no seed.
    """
    if not isinstance(model, WholeModel):
        name = type(model).__name__
        raise ValueError(f"tune needs an ImageClassifier or GeometricPoolingClassifier; got {name}")
    model.check_params()
    check_integer("max_images", max_images, 4)
    rounds = None if grid is None else _given_rounds(model, grid)
    items, targets, groups = labelled_items(data, labels, groups)
    seed = random_state if isinstance(random_state, int) else draw_seed(random_state)
    rows, targets, groups = _validation_set(
        targets, as_groups(groups, len(items)), max_images, seed
    )
    if len(rows) < len(items):
        log.info("Tuning on %d of the %d images", len(rows), len(items))
    n_rows = len(rows) * (1 + model.flip)
    n_bytes = kernel_bytes(n_rows) + 8 * len(parts_of(model)) * n_rows**2
    require_memory(n_bytes, f"the kernels of {n_rows:,} images", "lower max_images")

    with closing(Passes([items[row] for row in rows])) as passes:
        search = _Search(model, passes, targets, groups, seed)
        for changes in default_rounds(model, passes) if rounds is None else rounds:
            search.run(changes)
    return search.result


def _given_rounds(model: Any, grid: Any) -> list[list[Settings]]:
    """The rounds of a user's grid. A bad key or value is an error before any work is done."""
    is_many = isinstance(grid, Iterable) and not isinstance(grid, Mapping | str)
    rounds = [combinations(one) for one in (grid if is_many else [grid])] or [[{}]]
    for changes in rounds:
        for settings in changes:
            with_settings(model, settings)
    return rounds


def _validation_set(
    targets: Targets, groups: np.ndarray, max_images: int, seed: int
) -> tuple[np.ndarray, Targets, np.ndarray]:
    """The inputs to use, with their targets and groups."""
    rows, kept = even_sample(targets, groups, max_images, seed)
    if not kept.can_be_learned():
        remedy = "; raise max_images" if max_images < len(targets) else ""
        raise ValueError(f"tuning needs classes with two images or more, in two groups{remedy}")
    if len(dropped := np.setdiff1d(targets.classes, kept.classes)):
        names = ", ".join(f"'{name}'" for name in dropped[:5])
        log.warning("too few images or groups to validate %d classes: %s", len(dropped), names)
    return rows, kept, as_groups(groups[rows], len(rows))


class _Search:
    def __init__(
        self, model: Any, passes: Passes, targets: Targets, groups: np.ndarray, seed: int
    ) -> None:
        self.passes, self.targets, self.groups, self.seed = passes, targets, groups, seed
        metric = "mean_average_precision" if targets.multilabel else "mean_accuracy"
        self.result = Tuning(metric, len(targets), [])
        self._start = model
        self._tried: set[Hashable] = set()

    def run(self, changes: list[Settings]) -> None:
        trials = self.result.trials
        start, so_far = (
            (self.result.model, self.result.best.settings) if trials else (self._start, {})
        )
        candidates = []
        for settings in [{}, *changes]:
            model = with_settings(start, settings)
            seeded = seeded_clone(model, self.seed)
            if (key := _model_key(seeded)) not in self._tried:
                self._tried.add(key)
                candidates.append((so_far | settings, model, seeded))
        with step("Trying settings", len(candidates)) as advance:
            for index, parts in self.passes.visit([seeded for *_, seeded in candidates]):
                settings, model, seeded = candidates[index]
                scorer = Scorer(seeded, parts, self.passes, self.targets, self.groups)
                trials.append(Trial(settings, model, *self._judge(scorer)))
                if self.result.best is trials[-1]:
                    self.passes.kept = parts
                advance(1)

    def _judge(self, scorer: Scorer) -> tuple[float, float]:
        truth = self.targets.members
        if isinstance(scorer.classifier, KDA):
            scores = scorer.leave_one_out()
        else:
            folds = self._folds()
            scores = np.vstack(list(scorer.test_scores(folds)))
            truth = truth[np.concatenate([test for _, test in folds])]
        score = mean_score(truth, scores, self.targets.multilabel)
        if self.targets.multilabel:
            return score, 1 - score
        return score, brier_score(fit_softmax(scores, truth) * scores, truth)

    def _folds(self) -> list[Split]:
        n_folds = max(2, min(N_FOLDS, most_folds(self.targets, self.groups)))
        folds = [
            (train, test)
            for train, test in stratified_folds(self.targets, self.groups, n_folds, self.seed)
            if self.targets.multilabel or self.targets.members[train].any(axis=0).all()
        ]
        if not folds:
            raise ValueError("no fold has every class to train on; add groups, or use KDA")
        return folds


def _model_key(model: Any) -> Hashable:
    channels = [(p.key, p.channel.kernel, p.channel.rho, p.channel.weight) for p in parts_of(model)]
    classifier = model.chosen_classifier()
    rest = classifier.delta if isinstance(classifier, KDA) else joblib.hash(classifier)
    return *channels, rest
