"""What every estimator of the package has in common."""

from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_random_state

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
