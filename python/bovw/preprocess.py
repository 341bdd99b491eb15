"""Steps between the extractor and the coder. An encoder applies them before it learns its words."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn import decomposition

from bovw._core import preprocess as core
from bovw.extract.features import Features
from bovw.limits import MAX_DIMENSIONS
from bovw.memory import require_memory
from bovw.runtime import one_blas_thread
from bovw.stage import TransformerStage
from bovw.validation import check_flag, check_integer, check_real

# Whitening raises any variance to at least this share of the largest.
LEAST_VARIANCE = 1e-8


class Step(TransformerStage):
    """A map of single descriptors. It takes an (n, D) array or `Features`, and gives the same."""

    needs_positions = False

    def fit(self, X: Any, y: None = None) -> Self:
        super().fit(X)
        _ = self._kernel
        return self

    def transform(self, X: Any) -> Any:
        positions = X.positions if isinstance(X, Features) else None
        if self.needs_positions and positions is None:
            raise ValueError(f"{type(self).__name__} needs Features with positions")
        if not isinstance(X, Features):
            X = self._checked(X)
            return self.kernel.apply(X, None)
        descriptors = self._checked(X.descriptors)
        return Features(self.kernel.apply(descriptors, positions), positions, X.angles)

    def output_dim(self, dim: int | None) -> int | None:
        return dim

    @property
    def kernel(self) -> core.Step:
        return self._kernel

    @cached_property
    def _kernel(self) -> core.Step:
        return self._make_kernel()

    def _make_kernel(self) -> core.Step:
        raise NotImplementedError


class UnitLength(Step):
    """x / ‖x‖, so that nearness is by cosine. Zero stays zero."""

    def _make_kernel(self) -> core.Step:
        return core.unit_length()


class SpatialCoordinates(Step):
    """(√(1 − ω) x, √ω position), with ω the `weight` (Koniusz et al., sec. 4.1).

    Words then have a place as well as an appearance, and no pyramid is needed. The weight assumes
    descriptors of unit length; put `UnitLength` first if they are not.
    """

    needs_positions = True

    def __init__(self, weight: float = 0.3) -> None:
        self.weight = weight

    def check_params(self) -> None:
        check_real("weight", self.weight, 0, 1)

    def output_dim(self, dim: int | None) -> int | None:
        return dim and dim + 2

    def _make_kernel(self) -> core.Step:
        return core.spatial_coordinates(self.weight)


class PCA(Step):
    """Coordinates on the leading principal axes.

    Parameters
    ----------
    n_components : int, optional
        All of them by default.
    whiten : bool
        Give each coordinate unit variance.

    Attributes
    ----------
    mean_, components_, explained_variance_ : as in scikit-learn's PCA.
    """

    def __init__(self, n_components: int | None = None, whiten: bool = False) -> None:
        self.n_components = n_components
        self.whiten = whiten

    def check_params(self) -> None:
        if self.n_components is not None:
            check_integer("n_components", self.n_components, 1, MAX_DIMENSIONS)
        check_flag("whiten", self.whiten)

    def output_dim(self, dim: int | None) -> int | None:
        return self.n_components or dim

    def _learn(self, X: np.ndarray) -> None:
        n, dim = X.shape
        n_components = self.n_components or dim
        if n_components > min(n, dim) or n < 2:
            raise ValueError(
                f"PCA cannot find {n_components} components "
                f"with n_samples = {n} and n_features = {dim}"
            )
        # Evenly spaced rows settle the axes as well as all would.
        sample = X[:: max(1, n // max(30_000, 10 * dim))]
        n_bytes = 8 * (sample.size + 4 * dim**2)  # the covariance, its axes and LAPACK's room
        require_memory(n_bytes, f"PCA of {dim:,} dimensions", "use shorter descriptors")
        sample = sample.astype(np.float64)
        mean = sample.mean(axis=0)
        sample -= mean
        with one_blas_thread(), np.errstate(invalid="ignore"):
            found = decomposition.PCA(n_components, svd_solver="covariance_eigh").fit(sample)
        self.mean_ = mean.astype(np.float32)
        self.components_ = found.components_.astype(np.float32)
        self.explained_variance_ = found.explained_variance_.astype(np.float32)

    def _make_kernel(self) -> core.Step:
        if not self.whiten:
            return core.projection(self.mean_, self.components_)
        floor = self.explained_variance_.max() * LEAST_VARIANCE or 1
        deviations = np.sqrt(np.maximum(self.explained_variance_, floor))
        return core.projection(self.mean_, self.components_ / deviations[:, None])
