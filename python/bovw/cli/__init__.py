"""The command line.

A module of this package that defines a function ``command`` is the command of its name. Modules
import NumPy and the library inside their functions, so that ``bovw --help`` answers at once.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from pkgutil import iter_modules

import typer

from bovw import __version__
from bovw.cli.terminal import say

USER_ERRORS = (ValueError, OSError, MemoryError, ImportError)
INTERRUPTED = 130


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # file names reach a pipe as they are on disk
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    sys.exit(run(sys.argv[1:]))


def run(arguments: Sequence[object]) -> int:
    """Run one command and return its exit status."""
    arguments = [str(argument) for argument in arguments]
    if arguments == ["--version"]:
        print(f"bovw {__version__}")
        return 0
    try:
        status = _application()(arguments or ["--help"], prog_name="bovw", standalone_mode=False)
    except typer.TyperException as error:
        say(f"error: {error.format_message()}")
        return error.exit_code
    except USER_ERRORS as error:
        say(f"error: {_cause(error)}")
        return 1
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED:
        say("interrupted")
    return status or 0


def _application() -> typer.Typer:
    application = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,  # Rich's help page would double the time to start.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    application.callback(help="Classify, encode and search images by their visual words.")(
        lambda: None
    )
    for found in iter_modules(__path__):
        module = import_module(f"{__name__}.{found.name}")
        if hasattr(module, "command"):
            application.command(found.name)(module.command)
    return application


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__
