"""How commands take in files: every one is checked before the heavy work starts."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bovw.cli.options import DEFAULT_RECIPE, ErrorPolicy
from bovw.cli.terminal import say

if TYPE_CHECKING:
    from bovw import Dataset

DESCRIPTOR_RECIPE = "spm"


def unreadable(paths: Sequence[str], on_error: ErrorPolicy) -> dict[str, str]:
    """The files to leave out, each with its cause; or an error, if the policy is to stop."""
    from bovw.io.survey import find_unreadable

    causes = find_unreadable(paths)
    lines = [f"{path}: {cause}" for path, cause in causes.items()]
    if causes and len(causes) == len(set(paths)):
        raise ValueError(f"cannot read {lines[0]}" + (", nor any other file" if lines[1:] else ""))
    if causes and on_error is ErrorPolicy.STOP:
        others = f" (and {len(lines) - 1:,} more)" if lines[1:] else ""
        raise ValueError(f"cannot read {lines[0]}{others}; --on-error skip leaves such files out")
    for line in lines:
        say(f"skipped {line}")
    return causes


def readable_files(
    inputs: Sequence[Path], on_error: ErrorPolicy
) -> tuple[list[str], dict[str, str]]:
    """The files in `inputs`, with folders expanded, and those that were skipped."""
    from bovw.io.datasets import find_inputs

    paths = find_inputs(inputs)
    skipped = unreadable(paths, on_error)
    return [path for path in paths if path not in skipped], skipped


def readable_dataset(
    data: Path, images: Path | None, on_error: ErrorPolicy
) -> tuple["Dataset", dict[str, str]]:
    """The labelled files of `data`, and those that were skipped."""
    from bovw import read_dataset

    dataset = read_dataset(data, images=images, keep_missing=on_error is ErrorPolicy.SKIP)
    skipped = unreadable(dataset.paths, on_error)
    if skipped:
        dataset = dataset.subset([i for i, path in enumerate(dataset.paths) if path not in skipped])
    return dataset, skipped


def model_from_recipe(
    recipe: str, settings: Sequence[str] | None, paths: Sequence[str] = ()
) -> Any:
    """The unfitted model of --recipe and --set.

    The default recipe is for images. If any of `paths` hold descriptors, another stands in for it,
    and does without its pyramid if no input has positions.
    """
    from bovw import recipes
    from bovw.io.inputs import is_descriptor_file, read_descriptors

    changes = dict(map(recipes.parse_setting, settings or ()))
    if recipe != DEFAULT_RECIPE or not any(map(is_descriptor_file, paths)):
        return recipes.recipe(recipe, changes)
    note = f"There are files of descriptors: using the {DESCRIPTOR_RECIPE} recipe"
    is_open = not any("layout" in key.lower() for key in changes)
    unplaced = (is_descriptor_file(p) and read_descriptors(p).positions is None for p in paths)
    if is_open and all(unplaced):
        changes["layout"] = "none"
        note += ", and pooling each set whole, as they have no positions"
    logging.getLogger(__name__).info(note)
    return recipes.recipe(DESCRIPTOR_RECIPE, changes)


def trial_model(recipe: str, settings: Sequence[str] | None) -> Any:
    """A model to check before any file is read. Settings need only suit images or descriptors."""
    try:
        return model_from_recipe(recipe, settings)
    except ValueError:
        if recipe == DEFAULT_RECIPE:
            with suppress(ValueError):
                return model_from_recipe(DESCRIPTOR_RECIPE, settings)
        raise


def check_output(output: Path, sources: Iterable[str | Path]) -> None:
    """Refuse an output that cannot be written, or that would replace one of the inputs."""
    from bovw.io.output import check_writable

    check_writable(output)
    if output.is_file() and any(Path(path).is_file() and output.samefile(path) for path in sources):
        raise ValueError(f"cannot write {output}: it is one of the inputs")
