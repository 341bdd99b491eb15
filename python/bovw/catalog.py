"""The only classes that a model file or a recipe may build."""

from pkgutil import resolve_name
from typing import Any

import bovw

_NOT_ESTIMATORS = ("Dataset", "Features", "SignatureStore")

CLASSES: dict[str, str] = {
    **{
        name: f"bovw:{name}"
        for name in dir(bovw)
        if name[0].isupper() and name not in _NOT_ESTIMATORS
    },
    "CalibratedClassifier": "bovw.classify.calibrated:CalibratedClassifier",
    "FrozenEstimator": "sklearn.frozen:FrozenEstimator",
    "LinearSVC": "sklearn.svm:LinearSVC",
    "SVC": "sklearn.svm:SVC",
}


def find_class(name: str) -> type[Any]:
    """The listed class of that name; any other name is a ValueError."""
    from sklearn.base import BaseEstimator

    from bovw.validation import suggest

    found = resolve_name(CLASSES[name]) if isinstance(name, str) and name in CLASSES else None
    if not (isinstance(found, type) and issubclass(found, BaseEstimator)):
        raise ValueError(f"unknown type {name!r}{suggest(name, CLASSES.keys() - {str(name)})}")
    return found


def is_listed(cls: type) -> bool:
    """Whether `cls` is itself listed, and not a subclass or another library's namesake."""
    return cls.__name__ in CLASSES and cls is find_class(cls.__name__)
