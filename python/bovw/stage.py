"""What every estimator of the package has in common."""

from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, check_random_state

from bovw.validation import as_descriptors

Estimator = TypeVar("Estimator")


class Stage(BaseEstimator):
    """A scikit-learn estimator whose parameters can be checked before it sees any data.

    Its whole state is its parameters and its fitted attributes, whose names end in ``_``. Anything
    else, such as a handle into the core, is a ``cached_property`` and is never stored.
    """

    def check_params(self) -> None:
        """Raise a ValueError that names the first parameter that is out of range."""

    def _cached_names(self) -> list[str]:
        cls = type(self)
        return [name for name in vars(self) if isinstance(getattr(cls, name, 0), cached_property)]

    def _clear_caches(self) -> None:
        for name in self._cached_names():
            del self.__dict__[name]

    def __getstate__(self) -> dict[str, Any]:
        cached = self._cached_names()
        return {key: value for key, value in super().__getstate__().items() if key not in cached}


def draw_seed(random_state: Any) -> int:
    """A seed for the core, or for a nested stage, from a `random_state` parameter."""
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


def seeded_clone(estimator: Estimator, seed: int) -> Estimator:
    """A clone of `estimator` that uses `seed`, unless it has a `random_state` of its own."""
    copy: Any = clone(estimator, safe=False)
    is_seedable = isinstance(copy, BaseEstimator) and not isinstance(copy, FrozenEstimator)
    if is_seedable and getattr(copy, "random_state", 0) is None:
        copy.set_params(random_state=seed)
    return copy


def check_stage(name: str, stage: Any, kind: type[Stage], example: str) -> None:
    """Check the parameter `name` of a composite, which must be a valid stage of this `kind`."""
    if not isinstance(stage, kind):
        is_foreign = isinstance(stage, BaseEstimator) and not isinstance(stage, Stage)
        got = f"scikit-learn's {stage!r}" if is_foreign else repr(stage)
        raise ValueError(f"{name} must be a stage such as bovw.{example}; got {got}")
    stage.check_params()


class DescriptorStage(Stage):
    """A stage that is fitted on an (n, D) array of descriptors, and then takes more of them."""

    def fit(self, X: Any, y: None = None) -> Self:
        """Learn from (n, D) descriptors or `Features`. A failure leaves the stage unfitted."""
        self.check_params()
        X = as_descriptors(getattr(X, "descriptors", X), min_rows=1, learned_from=True)
        self._clear_caches()
        self.__dict__.pop("n_features_in_", None)
        self._learn(X)
        self.n_features_in_ = X.shape[1]
        return self

    def _learn(self, X: np.ndarray) -> None:
        """Set the fitted attributes, if there are any."""

    def _checked(self, X: Any) -> np.ndarray:
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        X = as_descriptors(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return X


class TransformerStage(TransformerMixin, DescriptorStage):
    """A stage that maps descriptors to float32 rows."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
