"""bovw check"""

from typing import Any

from bovw.cli import options, terminal

# A longer list of files is cut short, except in JSON.
_SHOWN = 50


def command(
    data: options.Data,
    images: options.Images = None,
    seed: options.Seed = options.DEFAULT_SEED,
    threads: options.Threads = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Show a data set's classes, sizes and faulty files, without training.

    The exit status is 1 if a file cannot be read.
    """
    from bovw import read_dataset
    from bovw.io.survey import survey

    with terminal.running(threads, quiet):
        found = survey(read_dataset(data, images=images, keep_missing=True))
    if as_json:
        terminal.print_json(found)
    else:
        _print_survey(found)
    if unreadable := found["unreadable"]:
        raise ValueError(
            f"{len(unreadable):,} of {found['files']:,} files cannot be read, "
            f"such as {next(iter(unreadable))}"
        )


def _print_survey(found: dict[str, Any]) -> None:
    kind = "label" if found["multilabel"] else "class"
    groups = f", groups: {found['groups']:,}" if found["groups"] else ""
    plural = "labels" if found["multilabel"] else "classes"
    print(f"files: {found['files']:,}, {plural}: {len(found['classes']):,}{groups}\n")
    terminal.print_table(found["classes"].items(), (kind, "files"))
    print()
    sizes = [(axis, *spread.values()) for axis, spread in found["sizes"].items()]
    terminal.print_table(sizes, ("size", "min", "median", "max"))
    for title, lines in (
        ("unreadable", [f"{path}: {cause}" for path, cause in found["unreadable"].items()]),
        ("skipped", found["skipped"]),
        ("sets of identical files", [" = ".join(group) for group in found["identical"]]),
    ):
        print(f"\n{title}: {len(lines):,}")
        more = [f"and {len(lines) - _SHOWN:,} more; --json lists all"] if lines[_SHOWN:] else []
        if lines:
            terminal.print_table([f"  {line}"] for line in lines[:_SHOWN] + more)
