"""Whole pipelines as TOML. The files beside this one are the named recipes."""

import os
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from bovw.recipes.building import build_model
from bovw.recipes.tables import apply_settings, normalized, parse_setting
from bovw.recipes.writing import recipe_table, recipe_text
from bovw.validation import suggest

__all__ = ["list_recipes", "parse_setting", "read_recipe", "recipe", "recipe_table", "recipe_text"]

MAX_RECIPE_BYTES = 1 << 20


def recipe(
    name: str | os.PathLike[str] = "default", settings: Mapping[str, Any] | None = None
) -> Any:
    """An unfitted model, from a named recipe or a TOML file.

    `settings` changes it, as in ``{"coder.vocabulary": 64, "flip": True}``.
    """
    text = read_recipe(name)
    try:
        table = normalized(tomllib.loads(text))
        return build_model(apply_settings(table, settings or {}), Path(name).parent)
    except (ValueError, RecursionError) as error:
        syntax = "not valid TOML: " if isinstance(error, tomllib.TOMLDecodeError) else ""
        raise ValueError(f"recipe {os.fspath(name)}: {syntax}{error}") from error


def list_recipes() -> dict[str, str]:
    """The named recipes, each with the comment that opens it."""
    return {name: text.partition("\n")[0].lstrip("# ") for name, text in _named().items()}


def read_recipe(name: str | os.PathLike[str]) -> str:
    """The text of a named recipe or of a file."""
    named = _named()
    key = name.strip().lower().replace("_", "-") if isinstance(name, str) else ""
    if key in named:
        return named[key]
    path = Path(name)
    if not path.exists() or path.is_dir():
        hint = suggest(name, named) or f"; the named ones are {', '.join(named)}"
        raise ValueError(f"there is no recipe or file {os.fspath(name)!r}{hint}")
    if path.stat().st_size > MAX_RECIPE_BYTES:
        raise ValueError(f"{path} is over 1 MB, too large for a recipe")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"recipe {path} is not UTF-8 text; save it as UTF-8") from None


def _named() -> dict[str, str]:
    return {
        file.name.removesuffix(".toml"): file.read_text(encoding="utf-8")
        for file in sorted(files(__name__).iterdir(), key=lambda file: file.name)
        if file.name.endswith(".toml")
    }
