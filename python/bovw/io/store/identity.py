"""Which model a store belongs to.

The manifest has the fingerprint that the model had in the version that began the store. A later
version, whose classes have other parameters, gives the same model another one. But the store's copy
of the model records the first, and loads as any other file of that model does.
"""

from pathlib import Path
from typing import Any

from bovw.io.folders import STORE_MODEL
from bovw.io.models import fingerprint, load_with_fingerprint


def stored_model(folder: Path, recorded: str) -> Any:
    """The store's copy of its model. `recorded` is the fingerprint in its manifest."""
    model, written = load_with_fingerprint(folder / STORE_MODEL)
    if written != recorded:
        raise ValueError(
            f"the store {folder} was made with another model than its {STORE_MODEL}; "
            "encoding it again mends it"
        )
    return model


def intact_model(folder: Path, recorded: str) -> Any:
    """As `stored_model`, but None if the copy is missing, damaged or of another model."""
    try:
        return stored_model(folder, recorded)
    except (FileNotFoundError, ValueError):
        return None


def check_model(folder: Path, recorded: str, model: Any) -> None:
    """Refuse a model that is not the store's."""
    if (given := fingerprint(model)) == recorded:
        return
    if (own := intact_model(folder, recorded)) is None:
        raise ValueError(
            f"the store {folder} was made with another model or version, and has lost its own "
            f"model; copy the model file that made it to {folder / STORE_MODEL}, or use another "
            "folder"
        )
    if given != fingerprint(own):
        raise ValueError(
            f"the store {folder} was made with another model, and signatures of two models cannot "
            "be compared; use that model, or another folder"
        )
