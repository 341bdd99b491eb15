"""A model's scores for inputs that it did not train on, from the work that `Passes` has done."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from bovw import kernels
from bovw.classify.calibrated import uncalibrated_scores
from bovw.classify.discriminant import fit_discriminant
from bovw.classify.folds import Split
from bovw.classify.kda import KDA
from bovw.classify.targets import Targets
from bovw.classify.tensor_machine import SupportTensorMachine, held_out_scores
from bovw.pipeline.channel import (
    choose_weights,
    given_weights,
    has_weights_to_choose,
    mean_kernel,
    side_by_side,
)
from bovw.pipeline.geometric import regions_of
from bovw.pipeline.training import takes_kernel
from bovw.pooling.geometric import GeometricMatrices
from bovw.tuning.passes import Part, Passes, seed_of


class Scorer:
    """One model, while `passes` visits it."""

    def __init__(
        self, model: Any, parts: list[Part], passes: Passes, targets: Targets, groups: np.ndarray
    ) -> None:
        self.model, self.parts, self.passes = model, parts, passes
        self.classifier = clone(model.chosen_classifier())
        self.owners, self.inputs = passes.rows(model.flip)
        self.targets, self.groups = targets.take(self.owners), groups[self.owners]
        weights = given_weights([part.channel for part in parts])
        self.weights = weights / weights.sum()

    def leave_one_out(self) -> np.ndarray:
        """KDA's scores for each item, when its group and their mirror images are left out.

        An "auto" channel weight counts as 1 here.
        """
        rows = np.arange(len(self.owners))
        kernel = mean_kernel(self._kernels(rows, rows), self.weights)
        found = fit_discriminant(kernel, *self._training(rows))
        scores = found.held_out[: len(self.passes.items)]
        # If a setting makes the signatures equal, KDA can leave nothing out and reports no loss.
        return scores if found.loss or self.targets.multilabel else np.zeros_like(scores)

    def test_scores(self, splits: Sequence[Split]) -> Iterator[np.ndarray]:
        """For each split, whose training part must have every class, the test items' scores."""
        score: Callable[[np.ndarray, np.ndarray], np.ndarray]
        if not self.parts[0].pooled:
            score = self._geometric_scores
        elif isinstance(self.classifier, SupportTensorMachine) or takes_kernel(self.classifier):
            score = self._kernel_scores
        else:
            score = self._signature_scores
        return (score(np.flatnonzero(np.isin(self.owners, train)), test) for train, test in splits)

    def _kernels(self, rows: np.ndarray, train: np.ndarray) -> list[np.ndarray]:
        """Each channel's, between `rows` and `train`. A ρ that is not given comes from `train`."""
        matrices = []
        for part in self.parts:
            whole = self.passes.matrix(part)
            matrix = whole[np.ix_(rows, train)]
            if part.channel.kernel == "chi2_rbf":
                rho = part.channel.rho or kernels.default_rho(whole[np.ix_(train, train)])
                kernels.rbf_in_place(matrix, rho)
            matrices.append(matrix)
        return matrices

    def _training(self, train: np.ndarray) -> tuple[Targets, np.ndarray, float | None]:
        """The targets and groups of some rows, and δ if it is given."""
        delta = self.classifier.given_delta if isinstance(self.classifier, KDA) else None
        return (
            self.targets.take(train),
            np.unique(self.groups[train], return_inverse=True)[1],
            delta,
        )

    def _kernel_scores(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        matrices, channels = self._kernels(train, train), [part.channel for part in self.parts]
        weights = choose_weights(channels, matrices, *self._training(train))
        known = mean_kernel(matrices, weights)
        across = mean_kernel(self._kernels(test, train), weights)
        if isinstance(self.classifier, SupportTensorMachine):
            rows, n = np.concatenate([train, test]), len(train)
            places, members = np.arange(len(rows)), self.targets.members[rows]
            kernel = np.vstack([known, across]).T
            return held_out_scores(kernel, members, places[:n], places[n:], self.classifier.C)
        if not isinstance(self.classifier, KDA):
            return self._scikit_scores(known, across, train)
        found = fit_discriminant(known, *self._training(train))
        return across @ found.coef + found.intercept

    def _signature_scores(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        channels = [part.channel for part in self.parts]
        matrices = self._kernels(train, train) if has_weights_to_choose(channels) else []
        weights = choose_weights(channels, matrices, *self._training(train))
        joined = side_by_side(list(map(self.passes.signatures, self.parts)), weights)
        return self._scikit_scores(joined[train], joined[test], train)

    def _scikit_scores(self, known: Any, new: Any, train: np.ndarray) -> np.ndarray:
        """Without the calibration, which would take three more fits and change no ranking."""
        seed = seed_of(self.model)
        return uncalibrated_scores(self.classifier, known, self.targets.take(train), new, seed)

    def _geometric_scores(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        encoder, coded = self.passes.encoder(self.parts[0]), self.passes.codes(self.parts[0])
        self.model.shared_grid(coded, self.inputs)

        def matrices(rows: np.ndarray) -> GeometricMatrices:
            chosen = [coded[row] for row in rows]
            return GeometricMatrices(chosen, regions_of(encoder), encoder.normalize)

        self.classifier.fit_matrices(matrices(train), self.targets.take(train), self.groups[train])
        return self.classifier.score_matrices(matrices(test))
