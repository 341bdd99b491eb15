"""A recipe as nested dictionaries: its spelling, and changes to it by dotted keys."""

import inspect
import tomllib
from collections.abc import Mapping
from typing import Any

from bovw.catalog import CLASSES, find_class
from bovw.validation import suggest

Table = dict[str, Any]

# These parameters of an Encoder are top-level tables; its others are under [encoder].
ENCODER_STAGES = ("extractor", "preprocess", "coder", "pooling", "layout")
ENCODER_KEYS = (*ENCODER_STAGES, "encoder")
# Where a bare name stands for a table with that type.
STAGE_KEYS = (*ENCODER_STAGES, "classifier")


def normalized(value: Any, key: str = "") -> Any:
    """`value` with keys in lower case, "none" as None, and every stage as a table."""
    if isinstance(value, Mapping) and key == "class_weight":
        return dict(value)  # its keys are the user's labels
    if isinstance(value, Mapping):
        table = {}
        for name, item in value.items():
            if (plain := plain_key(name)) in table:
                raise ValueError(f"the key {name!r} is given twice")
            table[plain] = normalized(item, plain)
        value = table
    elif isinstance(value, list | tuple):
        return [_normalized_item(item, key) for item in value]
    elif isinstance(value, str) and (value := value.strip()).lower() == "none":
        return [] if key == "preprocess" else None
    elif isinstance(value, str) and key in STAGE_KEYS:
        value = {"type": value}
    # [preprocess] where [[preprocess]] was meant
    return [value] if key in ("preprocess", "channels") and value is not None else value


def _normalized_item(item: Any, key: str) -> Any:
    return normalized({"type": item} if key == "preprocess" and isinstance(item, str) else item)


def plain_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def class_named(name: Any) -> type[Any]:
    """The catalogue's class, in whatever letter case it is written."""
    by_lower_case = {known.lower(): known for known in CLASSES}
    return find_class(by_lower_case.get(str(name).lower(), name))


def parameters_of(cls: type[Any]) -> dict[str, inspect.Parameter]:
    """The constructor's parameters, under their keys in a recipe."""
    return {plain_key(name): found for name, found in inspect.signature(cls).parameters.items()}


def parse_setting(text: str) -> tuple[str, Any]:
    """KEY=VALUE. The value is TOML, but words need no quotes and lists no brackets."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals and value):
        raise ValueError(f"a setting is KEY=VALUE, as in coder.vocabulary=64; got {text!r}")
    literal = value.replace("(", "[").replace(")", "]")
    literal = literal.lower() if literal.lower() in ("true", "false") else literal
    literal = f"0{literal}" if literal.startswith(".") else literal
    for attempt in (literal, f"[{literal}]"):
        try:
            return key, tomllib.loads(f"value = {attempt}")["value"]
        except tomllib.TOMLDecodeError:
            continue
    return key, value


def apply_settings(table: Table, settings: Mapping[str, Any]) -> Table:
    """A copy of `table` in which each channel has all its stages, changed by `settings`.

    A stage's key without ``channels.N`` before it changes that stage in every channel; or, if
    only some have that parameter, in those.
    """
    table = _with_whole_channels(_copied(table))
    paths = [([plain_key(part) for part in key.split(".")], item) for key, item in settings.items()]
    # Whole stages and their types come first, so that their parameters may be given in any order.
    paths.sort(key=lambda setting: len(setting[0]) - (setting[0][-1] == "type"))
    for path, value in paths:
        channels = table.get("channels") if path[0] in ENCODER_KEYS else None
        for holder in _meant(channels, path) if channels else [table]:
            _assign(holder, path, value)
        table = _with_whole_channels(table)
    return table


def _meant(channels: list[Table], path: list[str]) -> list[Table]:
    """The channels whose stage has the parameter; or else, for the error, one spelt alike."""
    exact, alike = [], []
    for channel in channels:
        stage = channel.get(path[0])
        if isinstance(stage, dict) and "type" in stage and len(path) > 1:
            names = parameters_of(class_named(stage["type"]))
            exact += [channel] * (path[1] in names)
            alike += [channel] * (path[1] != "type" and bool(suggest(path[1], names)))
    return exact or alike or channels


def _copied(value: Any) -> Any:
    """New tables and lists. An object in them, such as a user's extractor, may allow no copy."""
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list) else value


def _with_whole_channels(table: Table) -> Table:
    """Move the top-level stages into the channels that have none of their own."""
    channels = table.get("channels")
    if channels is None:
        return table
    if not channels or not all(isinstance(channel, dict) for channel in channels):
        raise ValueError("channels must be one or more [[channels]] tables")
    shared = {key: table.pop(key) for key in ENCODER_KEYS if key in table}
    return table | {"channels": [_copied(shared) | channel for channel in channels]}


def _assign(holder: Any, path: list[str], value: Any) -> None:
    key: Any
    for depth, key in enumerate(path):
        above, is_last = ".".join(path[:depth]), depth == len(path) - 1
        if isinstance(holder, list) and len(holder) == 1 and not key.isdecimal():
            holder = holder[0]
        if isinstance(holder, list):
            if not (key.isdecimal() and int(key) < len(holder)):
                raise ValueError(
                    f"cannot set {'.'.join(path)}: {above} is a list of {len(holder)}, "
                    f"whose items are {above}.0 and so on"
                )
            key = int(key)
        elif not isinstance(holder, dict):
            raise ValueError(f"cannot set {'.'.join(path)}: {above} is {holder!r}, not a table")
        elif not is_last and holder.get(key) is None:
            holder[key] = {}
        if not is_last:
            holder = holder[key]
    if key == "type":
        _keep_what_fits(holder, value)
    holder[key] = normalized(value, path[-1])


def _keep_what_fits(table: Table, new_type: Any) -> None:
    """A stage that changes its type keeps the parameters that both types have."""
    if "type" in table:
        old, new = (parameters_of(class_named(name)) for name in (table["type"], new_type))
        for key in old.keys() - new.keys():
            table.pop(key, None)
