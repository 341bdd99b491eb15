"""From a model back to its recipe."""

import inspect
import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from bovw.catalog import CLASSES
from bovw.recipes.tables import ENCODER_STAGES, Table
from bovw.stage import Stage


def recipe_table(model: Any) -> Table:
    """A model's parameters in the shape of a recipe. Nothing that it has learned is included.

    What a recipe cannot hold, such as given words or one's own extractor, becomes a note in angle
    brackets, which `recipe` refuses by its key.
    """
    table = _value(model)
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


def _value(value: Any) -> Any:
    name = type(value).__name__
    if (
        isinstance(value, BaseEstimator)
        and name in CLASSES
        and not isinstance(value, FrozenEstimator)
    ):
        return {"type": name} | {key: _value(item) for key, item in _parameters(value)}
    if isinstance(value, list | tuple | range):
        return [_value(item) for item in value]
    if isinstance(value, np.ndarray) and value.ndim > 1:
        return f"<array of shape {value.shape}>"
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None:
        return "none"
    return value if isinstance(value, bool | int | float | str) else f"<{name}>"


def _parameters(estimator: BaseEstimator) -> Iterator[tuple[str, Any]]:
    """All that are set, for our own stages; for scikit-learn's, those that are not the default."""
    for parameter in inspect.signature(type(estimator)).parameters.values():
        value, default = getattr(estimator, parameter.name), parameter.default
        is_implied = value is None or not isinstance(estimator, Stage)
        if not (is_implied and type(value) is type(default) and value == default):
            yield parameter.name, value


def _lines(table: Table, prefix: str) -> Iterator[str]:
    nested = []
    for key, value in table.items():
        if isinstance(value, dict):
            nested.append((f"[{prefix}{key}]", key, value))
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            nested += [(f"[[{prefix}{key}]]", key, item) for item in value]
        else:
            # JSON's strings, numbers, booleans and lists are TOML's too.
            yield f"{key} = {json.dumps(value, ensure_ascii=False)}"
    for header, key, value in nested:
        yield from ("", header, *_lines(value, f"{prefix}{key}."))
