"""An estimator as a tree of JSON values, with its arrays set apart under their digests.

Lists, strings, finite numbers, booleans and null stand for themselves. Anything else is an object
whose ``kind`` says how to build it. Estimators are numbered as they are finished, and one that is
met again is written as its number, so that what was one object stays one.
"""

import hashlib
import math
import os
from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from bovw.catalog import find_class, is_listed
from bovw.io.svm_state import check_svm_state
from bovw.stage import Stage

ARRAY_KINDS = "biufSU"
_SPARSE = {"csr_array": sparse.csr_array, "csr_matrix": sparse.csr_matrix}


def array_digest(array: np.ndarray) -> str:
    """SHA-256 of the type, shape, order and bytes of a contiguous array."""
    is_fortran = not array.flags.c_contiguous
    digest = hashlib.sha256(f"{array.dtype.str} {array.shape} {is_fortran}".encode())
    digest.update(array.ravel(order="A").view(np.uint8).data)
    return digest.hexdigest()


def to_tree(model: Any) -> tuple[Any, dict[str, np.ndarray]]:
    """The tree of `model`, and its distinct arrays by their digests."""
    arrays: dict[str, np.ndarray] = {}
    return _to_tree(model, "model", arrays, {}), arrays


def _to_tree(value: Any, where: str, arrays: dict[str, np.ndarray], numbers: dict[int, int]) -> Any:
    def branch(item: Any, step: str = "") -> Any:
        return _to_tree(item, where + step, arrays, numbers)

    def branches(values: Any) -> list[Any]:
        return [branch(item, f"[{index}]") for index, item in enumerate(values)]

    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return {"kind": "scalar", "dtype": value.dtype.name, "value": branch(value.item())}
    if isinstance(value, float) and not math.isfinite(value):
        return {"kind": "float", "value": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list):
        return branches(value)
    if isinstance(value, tuple | range):
        return {"kind": "tuple", "items": branches(value)}
    if isinstance(value, dict):
        return {"kind": "dict", "keys": branches(value), "values": branches(value.values())}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"kind": "objects", "shape": list(value.shape), "items": branches(value.ravel())}
    if isinstance(value, np.ndarray) and value.dtype.kind in ARRAY_KINDS:
        array = np.asarray(value, order="F" if value.flags.f_contiguous else "C")
        arrays[digest := array_digest(array)] = array
        return {"kind": "array", "sha256": digest}
    if type(value) in _SPARSE.values():
        parts = branches([value.data, value.indices, value.indptr])
        return {"kind": type(value).__name__, "shape": list(map(int, value.shape)), "parts": parts}
    if isinstance(value, np.random.RandomState):
        return {"kind": "random_state", "state": branches(value.get_state())}
    if id(value) in numbers:
        return {"kind": "same", "number": numbers[id(value)]}
    if not is_listed(type(value)):
        raise ValueError(
            f"cannot store {where}, a {type(value).__module__}.{type(value).__qualname__}: a model "
            "file holds no code, so it can hold only bovw's own stages and scikit-learn's SVMs"
        )
    params, fitted = (
        {key: branch(part[key], f".{key}") for key in sorted(part)} for part in _state_of(value)
    )
    numbers[id(value)] = len(numbers)
    return {"kind": "estimator", "type": type(value).__name__, "params": params, "fitted": fitted}


def _state_of(estimator: BaseEstimator) -> tuple[dict[str, Any], dict[str, Any]]:
    params = estimator.get_params(deep=False)
    fitted = {
        name: value
        for name, value in vars(estimator).items()
        if name not in params and _is_fitted_name(type(estimator), name)
    }
    return params, fitted


def _is_fitted_name(cls: type, name: str) -> bool:
    """Whether `name` can be learned state, and not something that hides a part of the class."""
    if issubclass(cls, Stage):
        is_code = hasattr(getattr(cls, name, None), "__get__")  # a method or a cached property
        return name.endswith("_") and not name.startswith("__") and not is_code
    return (name.endswith("_") or name.startswith("_")) and not hasattr(cls, name)


def from_tree(tree: Any, array_of: Callable[[str], np.ndarray]) -> Any:
    """The value of `tree`. `array_of` gives the array that has a digest."""
    return _from_tree(tree, array_of, [])


def _from_tree(tree: Any, array_of: Callable[[str], np.ndarray], estimators: list[Any]) -> Any:
    def build(branch: Any) -> Any:
        return _from_tree(branch, array_of, estimators)

    match tree:
        case None | bool() | int() | float() | str():
            return tree
        case list():
            return [build(item) for item in tree]
        case {"kind": "scalar", "dtype": str(dtype), "value": value} if (
            np.dtype(dtype).kind in "biuf"
        ):
            return np.dtype(dtype).type(build(value))
        case {"kind": "float", "value": str(value)}:
            return float(value)
        case {"kind": "tuple", "items": list(items)}:
            return tuple(build(items))
        case {"kind": "dict", "keys": list(keys), "values": list(values)}:
            return dict(zip(build(keys), build(values), strict=True))
        case {"kind": "objects", "shape": list(shape), "items": list(items)}:
            return np.fromiter(build(items), dtype=object).reshape(shape)
        case {"kind": "array", "sha256": str(digest)}:
            return array_of(digest)
        case {"kind": str(kind), "shape": list(shape), "parts": list(parts)} if kind in _SPARSE:
            return checked_csr(build(parts), shape, _SPARSE[kind])
        case {"kind": "random_state", "state": list(items)}:
            return _random_state(*build(items))
        case {"kind": "estimator", "type": name, "params": dict(params), "fitted": dict(fitted)}:
            state = ({key: build(part[key]) for key in sorted(part)} for part in (params, fitted))
            estimators.append(_estimator(find_class(name), *state))
            return estimators[-1]
        case {"kind": "same", "number": int(number)} if 0 <= number < len(estimators):
            return estimators[number]
    raise ValueError(f"unknown entry {str(tree)[:60]}")


def checked_csr(parts: Any, shape: Any, cls: Any = sparse.csr_array) -> Any:
    """A CSR matrix from (data, indices, indptr), none of whose indices points outside it."""
    data, indices, indptr = parts
    if indices.dtype.kind != "i" or indptr.dtype.kind != "i" or (indptr[1:] < indptr[:-1]).any():
        raise ValueError("a sparse matrix has invalid indices")
    matrix = cls((data, indices, indptr), shape=tuple(shape))
    matrix.check_format(full_check=True)
    if indices.dtype == indptr.dtype == np.int64:  # SciPy narrows them, which a fingerprint sees
        matrix.indices, matrix.indptr = indices[: matrix.nnz], indptr
    return matrix


def _random_state(name: str, key: np.ndarray, position: int, *rest: Any) -> np.random.RandomState:
    if not 0 <= position <= 624 or key.shape != (624,):  # NumPy indexes with it unchecked
        raise ValueError("a random state is invalid")
    generator = np.random.RandomState(0)
    state: Any = (name, key, position, *rest)
    generator.set_state(state)
    return generator


def _estimator(cls: type[Any], params: dict[str, Any], fitted: dict[str, Any]) -> Any:
    if not issubclass(cls, Stage):
        # scikit-learn retires parameters, and the file must outlive them.
        params = {name: params[name] for name in params.keys() & signature(cls).parameters}
    estimator = cls(**params)
    for name, value in fitted.items():
        if not _is_fitted_name(cls, name):
            raise ValueError(f"{cls.__name__} has no fitted attribute {name!r}")
        vars(estimator)[name] = value
    if fitted:
        check_svm_state(estimator)
    return estimator
