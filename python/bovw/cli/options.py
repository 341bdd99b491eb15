"""The arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class ErrorPolicy(StrEnum):
    STOP = "stop"
    SKIP = "skip"


DEFAULT_SEED = 0
DEFAULT_RECIPE = "default"

Data = Annotated[
    Path, Argument(metavar="DATA", help="A folder with one folder per class, or a label table.")
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model file from 'bovw train'.")]
Inputs = Annotated[
    list[Path],
    Argument(metavar="IMAGE_OR_FOLDER...", help="Images, .npy or .npz files, or folders of them."),
]
Images = Annotated[
    Path | None,
    Option("--images", metavar="DIR", help="Where a table's files are, if not beside it."),
]
Recipe = Annotated[
    str, Option("--recipe", metavar="NAME|FILE", help="A name from 'bovw recipes', or a TOML file.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change the recipe, as in coder.vocabulary=64."),
]
Seed = Annotated[
    int, Option("--seed", min=0, max=(1 << 32) - 1, metavar="N", help="Seeds all random choices.")
]
Threads = Annotated[
    int | None,
    Option("--threads", min=1, metavar="N", help="Default: the CPUs that the process may use."),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress, only warnings.")]
OnError = Annotated[
    ErrorPolicy,
    Option("--on-error", case_sensitive=False, help="What to do about unreadable files."),
]
