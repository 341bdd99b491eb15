"""From a recipe's tables to estimators, with errors that name the key."""

from collections.abc import Collection
from inspect import Parameter
from pathlib import Path
from typing import Any

import numpy as np

from bovw.catalog import find_class
from bovw.classify.expansion import KERNELS
from bovw.io.inputs import is_descriptor_file, read_descriptors
from bovw.recipes.tables import (
    ENCODER_KEYS,
    ENCODER_STAGES,
    STAGE_KEYS,
    Table,
    class_named,
    parameters_of,
)
from bovw.stage import Stage
from bovw.validation import check_choice, suggest

MODELS = ("ImageClassifier", "GeometricPoolingClassifier")


def build_model(table: Table, folder: Path) -> Any:
    """The model of a normalised recipe. Files that it names are sought in `folder`."""
    if not table:
        raise ValueError("it is empty; 'bovw recipes default' prints one to start from")
    table = dict(table)
    cls = class_named(table.pop("type", MODELS[0]))
    check_choice("type", cls.__name__, MODELS)
    if cls.__name__ != "ImageClassifier" or "channels" not in table:
        return _Builder(folder).with_encoder(cls, table, "")
    builder = _Builder(folder)
    channels = [
        builder.with_encoder(find_class("Channel"), channel, f"channels.{index}.")
        for index, channel in enumerate(table.pop("channels"))
    ]
    return builder.estimator(cls, table, "", encoder=channels)


class _Builder:
    """Each method's `where` is the dotted path of its table, ending in a dot unless it is empty."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def with_encoder(self, cls: type[Any], table: Table, where: str) -> Any:
        """An estimator whose `encoder`, if it takes one, is spread over tables beside its keys."""
        if "encoder" not in parameters_of(cls):
            return self.estimator(cls, table, where)
        others = ["channels", "type"] if cls.__name__ == "ImageClassifier" else []
        _check_keys(table, [*ENCODER_KEYS, *parameters_of(cls), *others], where)
        stages = {key: self.value(table.get(key), where + key) for key in ENCODER_STAGES}
        options = table.get("encoder") or {}
        if not isinstance(options, dict):
            raise ValueError(f"{where}encoder must be a table; got {options!r}")
        stages["preprocess"] = stages["preprocess"] or ()
        encoder = self.estimator(find_class("Encoder"), options, f"{where}encoder.", **stages)
        own = {key: value for key, value in table.items() if key not in ENCODER_KEYS}
        return self.estimator(cls, own, where, encoder=encoder)

    def estimator(self, cls: type[Any], table: Table, where: str, **built: Any) -> Any:
        parameters = {key: found for key, found in parameters_of(cls).items() if key not in built}
        _check_keys(table, parameters, where, cls.__name__)
        for key, parameter in parameters.items():
            if key in table:
                built[parameter.name] = self.value(_folded(table[key], parameter), where + key)
            elif parameter.default is parameter.empty:
                raise ValueError(f"{where}{key} is missing; {cls.__name__} needs it")
        estimator = cls(**built)
        try:
            if isinstance(estimator, Stage):
                estimator.check_params()
        except (ValueError, TypeError) as error:
            if str(error).partition(" ")[0].rstrip(",") in parameters:
                raise ValueError(f"{where}{error}") from error
            place = where.removesuffix("encoder.").rstrip(".")
            raise ValueError(f"{place}: {error}" if place else str(error)) from error
        return estimator

    def value(self, value: Any, key: str) -> Any:
        name = key.rpartition(".")[2]
        if isinstance(value, dict) and name != "class_weight":
            return self.stage(value, key)
        if isinstance(value, list) and name == "vocabulary":
            is_mixture = bool(value) and np.ndim(value[0]) == 2
            return tuple(value) if is_mixture else np.array(value)
        if isinstance(value, list):
            return tuple(self.value(item, f"{key}.{index}") for index, item in enumerate(value))
        if name == "vocabulary" and is_descriptor_file(value):
            return np.array(read_descriptors(self.folder / value).descriptors)
        if name in STAGE_KEYS and isinstance(value, int | float):
            raise ValueError(f"{key} must be a table with a type; got {value!r}")
        return value

    def stage(self, table: Table, key: str) -> Any:
        if "type" not in table:
            near = [name for name in table if suggest(name, ["type"])]
            hint = f" (is {near[0]!r} meant to be 'type'?)" if near else ""
            raise ValueError(f"{key}.type is missing{hint}")
        try:
            cls = class_named(table["type"])
        except ValueError as error:
            raise ValueError(f"{key}.type: {error}") from error
        rest = {name: value for name, value in table.items() if name != "type"}
        return self.estimator(cls, rest, f"{key}.")


def _folded(value: Any, parameter: Parameter) -> Any:
    """`value` in lower case if it is one of a parameter's fixed words, and not a name or a path."""
    is_choice = isinstance(parameter.default, str) and parameter.default.isidentifier()
    if isinstance(value, str) and (is_choice or value.lower() in ("auto", *KERNELS)):
        return value.lower()
    return value


def _check_keys(table: Table, valid: Collection[str], where: str, owner: str = "") -> None:
    for key in table:
        if key not in valid:
            choices = ", ".join(dict.fromkeys(valid)) or "no other keys"
            raise ValueError(
                f"unknown key {where + key!r}{suggest(key, valid)}; "
                f"{owner or where.rstrip('.') or 'a recipe'} takes {choices}"
            )
