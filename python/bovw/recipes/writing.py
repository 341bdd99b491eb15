"""From a model back to its recipe."""

import inspect
import json
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from bovw.catalog import is_listed
from bovw.recipes.tables import ENCODER_STAGES, Table
from bovw.stage import Stage


def _note(value: Any) -> str:
    is_array = isinstance(value, np.ndarray)
    return f"<array of shape {value.shape}>" if is_array else f"<{type(value).__name__}>"


def recipe_table(model: Any, stand_in: Callable[[Any], Any] = _note) -> Table:
    """A model's parameters in the shape of a recipe. Nothing that it has learned is included.

    What a recipe cannot hold, such as given words or one's own extractor, goes through `stand_in`.
    By default it becomes a note in angle brackets, which `recipe` refuses by its key.
    """
    table = _value(model, stand_in)
    if not isinstance(table, dict):
        raise ValueError(f"a {type(model).__name__} cannot be written as a recipe")
    encoder = table.pop("encoder", None)
    if table["type"] == "ImageClassifier":
        del table["type"]
    if isinstance(encoder, dict) and encoder["type"] == "Encoder":
        return _encoder_tables(encoder) | table
    if isinstance(encoder, dict | list):
        parts = encoder if isinstance(encoder, list) else [encoder]
        return {"channels": [_channel_table(part) for part in parts]} | table
    return table


def recipe_text(model: Any) -> str:
    """`recipe_table` as TOML."""
    return "\n".join(_lines(recipe_table(model), "")).lstrip() + "\n"


def _channel_table(part: Table) -> Table:
    if part["type"] == "Encoder":
        return _encoder_tables(part)
    own = {key: value for key, value in part.items() if key not in ("type", "encoder")}
    return own | _encoder_tables(part["encoder"])


def _encoder_tables(encoder: Table) -> Table:
    options = {key: value for key, value in encoder.items() if key not in ("type", *ENCODER_STAGES)}
    return {key: encoder[key] for key in ENCODER_STAGES if encoder.get(key)} | {"encoder": options}


def _value(value: Any, stand_in: Callable[[Any], Any]) -> Any:
    if is_listed(type(value)) and not isinstance(value, FrozenEstimator):
        return {"type": type(value).__name__} | _value(dict(_parameters(value)), stand_in)
    if isinstance(value, dict):
        return {str(key): _value(item, stand_in) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_value(item, stand_in) for item in value]
    if isinstance(value, np.ndarray | np.generic) and value.ndim <= 1:
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None:
        return "none"
    return value if isinstance(value, bool | int | float | str) else stand_in(value)


def _parameters(estimator: BaseEstimator) -> Iterator[tuple[str, Any]]:
    """All that are set, for our own stages; for scikit-learn's, those that are not the default."""
    for parameter in inspect.signature(type(estimator)).parameters.values():
        value, default = getattr(estimator, parameter.name), parameter.default
        is_implied = value is None or not isinstance(estimator, Stage)
        if not (is_implied and type(value) is type(default) and value == default):
            yield parameter.name, value


def _lines(table: Table, prefix: str) -> Iterator[str]:
    nested = []
    for name, value in table.items():
        key = name if name.isascii() and name.isidentifier() else _literal(name)
        if isinstance(value, dict):
            nested.append((f"[{prefix}{key}]", key, value))
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            nested += [(f"[[{prefix}{key}]]", key, item) for item in value]
        else:
            yield f"{key} = {_literal(value)}"
    for header, key, value in nested:
        yield from ("", header, *_lines(value, f"{prefix}{key}."))


def _literal(value: Any) -> str:
    # JSON's strings, numbers, booleans and lists are TOML's too.
    return json.dumps(value, ensure_ascii=False)
